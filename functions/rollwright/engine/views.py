"""The fleet as commands see it, before anything is planned."""

from rollwright.engine.deployment import Deployment, new_seed
from rollwright.engine.loop import Surveyed
from rollwright.model.control import State
from rollwright.model.evidence import Snapshot
from rollwright.model.records import Records
from rollwright.planner.inventory import take_inventory
from rollwright.planner.view import View
from rollwright.state.control import StoredState


def surveyed_view(deployment: Deployment, surveyed: Surveyed) -> View:
    return take_inventory(surveyed.reader.snapshot, surveyed.stored.value, deployment.policy, new_seed())


def stored_view(deployment: Deployment, stored: StoredState) -> View:
    """From the groups' records, with no call to list the groups."""
    scopes = frozenset(record.scope for record in stored.records.value.groups.values())
    return _unlisted(deployment, stored.value, scopes)


def control_view(deployment: Deployment, stored: StoredState) -> View:
    """It has no groups, so it needs nothing but the control record. Its `state` must not be stored."""
    return _unlisted(deployment, State(stored.control.value, Records()), frozenset())


def _unlisted(deployment: Deployment, state: State, skipped: frozenset[str]) -> View:
    snapshot = Snapshot(deployment.adapter.name, deployment.adapter.now(), skipped=skipped)
    return take_inventory(snapshot, state, deployment.policy, new_seed())
