"""Keeps track of changes, other than the image, that have not reached a group's instances."""

from collections.abc import Mapping
from datetime import timedelta

from rollwright.model.operations import TagChange
from rollwright.model.records import Sighting, TagWatch
from rollwright.normalize.digest import value_digest
from rollwright.planner.group_view import GroupView
from rollwright.planner.view import View
from rollwright.policy.enrolment import is_own_tag

QUIET = timedelta(seconds=60)
"""Edits come in bursts, and a changed tag can arrive as a delete and a create."""


def notice_changes(view: View, group: GroupView) -> None:
    record = group.record
    if not group.settings.on_tags or group.listed.tags is None:
        record.tags = None
    elif record.tags is None:
        # Enrolment itself changes nothing.
        record.tags = TagWatch(_digests(group, group.listed.first_tags))
    if not (tag_change(group) or has_launch_drift(group)):
        record.unapplied = None
    elif not record.unapplied or record.unapplied.digest != group.fingerprint:
        record.unapplied = Sighting(group.fingerprint, view.now)
        view.wake_in(QUIET)
    elif view.now - record.unapplied.since >= QUIET:
        notice_passing(group)


def notice_passing(group: GroupView) -> None:
    """Remember the present tag values. New instances may get them, so undoing the edit is a change too."""
    if watch := group.record.tags:
        now = _digests(group)
        caught = {
            key: sorted({*watch.passing.get(key, ()), now.get(key, "")}) for key in _changed_keys(group)
        }
        group.record.tags = TagWatch(watch.settled, watch.passing | caught)


def settle_tags(group: GroupView) -> None:
    """Every instance has the group's tags."""
    if group.listed.tags is not None:
        group.record.tags = TagWatch(_digests(group))


def has_launch_drift(group: GroupView) -> bool:
    return bool(group.settings.on_drift) and any(i.stale and not i.spared for i in group.listed.instances)


def tag_change(group: GroupView) -> TagChange | None:
    watch, tags = group.record.tags, group.listed.tags
    if not watch or tags is None:
        return TagChange() if group.settings.on_tags and group.listed.tags_pending else None
    keys = _changed_keys(group) | watch.passing.keys()
    wanted = {key: tags[key] for key in keys if key in tags}
    removed = {key: [watch.settled.get(key, ""), *watch.passing.get(key, ())] for key in keys - tags.keys()}
    return TagChange(wanted, removed) if keys else None


def _changed_keys(group: GroupView) -> set[str]:
    assert group.record.tags
    settled, now, listed = group.record.tags.settled, _digests(group), group.settings.tag_keys
    changed = {key for key in settled.keys() | now.keys() if settled.get(key) != now.get(key)}
    return changed if listed is None else changed.intersection(listed)


def _digests(group: GroupView, instead: Mapping[str, str] | None = None) -> dict[str, str]:
    tags = (group.listed.tags if instead is None else instead) or {}
    return {key: value_digest(value) for key, value in tags.items() if not is_own_tag(key)}
