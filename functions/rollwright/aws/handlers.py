"""The Lambda entry points. Each imports its work late, so that an unrelated event loads no SDK."""

from typing import Any

from rollwright.memory import collect_rarely

collect_rarely()


def rollout(event: Any, context: Any) -> dict[str, Any]:
    from rollwright.aws.entry import handle

    return handle(event, context)


def drift(event: Any, context: Any) -> dict[str, Any]:
    from rollwright.aws.drift.handler import handle

    return handle(event, context)
