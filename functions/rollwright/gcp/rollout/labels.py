"""The all-instances configuration: the policy's labels in it, and what has not reached the VMs."""

from rollwright.gcp.api import Json
from rollwright.gcp.rollout.migs import Manager
from rollwright.gcp.rollout.restore import Restore
from rollwright.normalize.digest import value_digest
from rollwright.policy.enrolment import Settings, is_own_tag

_METADATA = "metadata:"


def note_config(manager: Manager, settings: Settings, restore: Restore) -> None:
    """`restore` is stored before any label is written, so a key that Rollwright set is never forgotten."""
    present = manager.config.get("labels", {})
    lingering = (key for key in restore.labels if key in present or not manager.effective)
    restore.labels = sorted({*lingering, *(settings.mig.labels or ())})
    if manager.effective:
        restore.applied = _digests(manager.config)


def label_edits(manager: Manager, settings: Settings, restore: Restore) -> dict[str, str | None]:
    """What brings the group's labels in line with the policy. None removes a key."""
    if not settings.enrolled or settings.problem:
        return {}
    present, wanted = manager.config.get("labels", {}), settings.mig.labels or {}
    return {key: wanted.get(key) for key in restore.labels if present.get(key) != wanted.get(key)}


def as_patch(edits: dict[str, str | None]) -> Json:
    return {"allInstancesConfig": {"properties": {"labels": edits}}} if edits else {}


def is_pending(manager: Manager, settings: Settings, restore: Restore) -> bool:
    """Whether some VMs lack a change that matters. Compute Engine says only that they lack something."""
    if manager.effective:
        return False
    now = _digests(manager.config)
    if not now and not restore.applied:
        # Something was removed before the group was first seen.
        return True
    changed = {key for key in now.keys() | restore.applied.keys() if now.get(key) != restore.applied.get(key)}
    changed = {key for key in changed if not is_own_tag(key)}
    if not settings.on_tags:
        return bool(changed.difference(restore.labels))
    return any(
        settings.tag_keys is None or key.removeprefix(_METADATA) in settings.tag_keys for key in changed
    )


def _digests(config: Json) -> dict[str, str]:
    metadata = {_METADATA + key: value for key, value in config.get("metadata", {}).items()}
    return {key: value_digest(value) for key, value in (config.get("labels", {}) | metadata).items()}
