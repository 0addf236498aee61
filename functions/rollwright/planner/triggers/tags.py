"""The group's instances lack a change to its tags."""

from rollwright.model.evidence import Priority, ReadTags
from rollwright.model.operations import Kind, TagChange
from rollwright.model.reasons import Decision, Reason
from rollwright.planner.changes import has_launch_drift, settle_tags, tag_change
from rollwright.planner.gates import edits_have_settled
from rollwright.planner.group_view import GroupView
from rollwright.planner.proposals import Proposal, new_operation
from rollwright.planner.view import View
from rollwright.policy.model import OnTags


def propose_tag_change(view: View, group: GroupView) -> Proposal | Decision | None:
    if not group.record.unapplied or not (change := tag_change(group)):
        return None
    if settling := edits_have_settled(view, group):
        return settling
    if group.listed.tags is not None:
        lacking = view.read(ReadTags(group.key, Priority.START, change), bool)
        if isinstance(lacking, Decision):
            return lacking
        if not lacking:
            settle_tags(group)
            group.record.unapplied = group.record.unapplied if has_launch_drift(group) else None
            return None
    keys = ", ".join(sorted({*change.wanted, *change.removed}))
    kind, done = (
        (Kind.RETAG, "retagged") if group.settings.on_tags is OnTags.RETAG else (Kind.REFRESH, "replaced")
    )
    # The operation is stored, and only a retag needs the values.
    tags = change if kind is Kind.RETAG else TagChange()
    operation = new_operation(view, group, kind, Reason.TAGS_CHANGED, group.launches, tags=tags)
    return Proposal(
        group, operation, f"The group's tags changed{f' ({keys})' * bool(keys)}, so its instances are {done}."
    )
