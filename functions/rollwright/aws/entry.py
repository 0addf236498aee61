"""The rollout function's entry. It sorts the event before anything heavy is imported."""

from typing import Any

from rollwright.aws.events import is_batch, sort, sort_record
from rollwright.errors import BadInputError
from rollwright.events import ignore


def handle(event: Any, context: Any) -> dict[str, Any]:
    if is_batch(event):
        if all(map(_is_unrelated, event["Records"])):
            ignore(f"a batch of {len(event['Records'])} unrelated events")
            return {"batchItemFailures": []}
    elif _is_unrelated(event, sort):
        return ignore(f"{event.get('source', 'an event')} {event.get('detail-type', '')}")
    from rollwright.aws.invocation import serve

    return serve(event, context)


def _is_unrelated(event: Any, sorter: Any = sort_record) -> bool:
    try:
        return sorter(event) is None
    except BadInputError:
        return False
