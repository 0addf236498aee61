"""What the core relies on from an Adapter."""

import msgspec
import pytest
from msgspec.structs import replace

from rollwright.errors import CloudError
from rollwright.events import Hint
from rollwright.model.groups import Group, InstanceState
from rollwright.model.operations import Blame, Kind, TagChange
from rollwright.model.reasons import Action, Reason
from rollwright.model.records import GroupRecord
from rollwright.model.updates import UpdateState
from rollwright.planner.health import tally
from rollwright.planner.patience import wait_or_hold
from tests.contract.core import Core, names, running
from tests.fleets import MINUTE, WEB


@pytest.fixture
def core(rig):
    """The group runs v01, and v02 is out."""
    rig.user.publish("v01")
    rig.user.group("web", "v01", 2, WEB | {"rollwright-on-tags": "retag"}, signal=True)
    rig.world.advance(10 * MINUTE)
    rig.user.publish("v02")
    return Core(rig)


def test_a_survey_has_the_enrolled_groups_as_they_are(core):
    core.user.group("bystander", "v01")

    (group,) = (survey := core.survey()).groups

    assert (group.key, group.settings.channel) == (f"{group.scope}/web", "web")
    assert (names(group.launches), running(group)) == (["v01"], ["v01", "v01"])
    assert {(instance.state, instance.stale) for instance in group.instances} == {
        (InstanceState.HEALTHY, False)
    }
    assert (group.blocker, group.has_signal, survey.unreachable) == (None, True, {})
    assert any(f"{group.scope}/".startswith(f"{scope}/") for scope in survey.listed)


def test_a_survey_has_a_group_that_is_not_enrolled_if_it_has_a_record(core):
    core.user.group("former", "v01")
    scope = core.group().scope
    core.records.groups.setdefault(f"{scope}/former", GroupRecord("former", scope))

    assert {g.name: g.settings.enrolled for g in core.survey().groups} == {"web": True, "former": False}


def test_a_catalogue_ranks_the_channels_images_by_age_without_those_withdrawn(core):
    for name, channel in (("v03", "web"), ("v04", "web"), ("other", "api")):
        core.rig.world.advance(MINUTE)
        core.user.publish(name, channel)
    core.user.withdraw("v03")

    releases = core.survey().catalogues["web"].releases

    assert [release.label for release in sorted(releases, key=lambda r: r.rank)] == ["v01", "v02", "v04"]


def test_a_scope_that_cannot_be_listed_is_unreachable_and_not_empty(core):
    scope = core.group().scope
    core.rig.cut_off()

    survey = core.survey()

    assert survey.groups == ()
    assert any(f"{scope}/".startswith(f"{failed}/") for failed in survey.unreachable)


def test_a_snapshot_holds_only_data(core):
    core.start("v02")

    assert [type(group) for group in (core.group(), core.status().group)] == [Group, Group]
    assert b"v02" in msgspec.json.encode(core.reader.snapshot)


def test_reading_changes_nothing_and_an_operation_that_was_only_stored_is_not_found(core):
    core.group()
    changes, records = core.rig.changes(), msgspec.json.encode(core.records)

    reader = core.adapter.survey(core.records, Hint())
    reader.health(core.key, None, thorough=True)
    reader.lacks_tags(core.key, TagChange({"team": "shop"}))
    assert msgspec.json.encode(core.records) == records
    core.prepare("v02")

    assert (core.status().state, core.rig.changes()) == (UpdateState.NOT_FOUND, changes)


@pytest.mark.parametrize("token_is_lost", [False, True])
def test_a_step_starts_one_update_which_ends_with_healthy_instances_on_the_image(core, token_is_lost):
    operation = core.prepare("v02")
    token = core.write("advance", operation)
    core.operation = operation if token_is_lost else replace(operation, token=token)

    assert core.status().state is UpdateState.RUNNING
    ended = core.follow()

    assert (core.failure(ended), names(ended.group.launches), running(ended.group)) == (
        None,
        ["v02"],
        ["v02"] * 2,
    )
    assert (len(core.tally().serving), core.tally().failing) == (2, [])
    assert (core.user.updates("web"), core.status().state) == (1, UpdateState.ENDED)


def test_no_call_is_sent_once_the_lease_is_too_short(core):
    def too_late():
        raise CloudError("The lease is running out.", transient=True)

    operation = core.prepare("v02")

    with pytest.raises(CloudError, match="lease is running out"):
        core.write("advance", operation, before_call=too_late)

    assert (core.user.updates("web"), core.status().state) == (0, UpdateState.NOT_FOUND)


def test_a_refresh_whose_token_was_lost_is_recognised_although_the_image_stays(core):
    core.user.set_tags("web", {"team": "shop"})
    config = core.group().config
    operation = core.prepare("v01", Kind.REFRESH, tags=TagChange({"team": "shop"}))
    assert core.status().state is UpdateState.NOT_FOUND

    core.group()
    core.write("advance", operation)

    assert (core.failure(core.follow()), core.user.updates("web")) == (None, 1)
    assert core.group().config == config


def test_the_facts_show_a_bad_image_while_it_runs_and_after_a_stop_the_group_can_go_back(core):
    core.rig.world.break_image("v02")
    core.start("v02")

    failed = core.follow(until=core.failure)
    assert failed.state is UpdateState.RUNNING
    # A VM that fails again after its repair has failed twice, which is conclusive.
    assert core.failure(failed).blame in (Blame.SUSPECTED, Blame.IMAGE)
    assert tally(failed.old_instances, core.adapter.now()).serving
    assert core.status(stopping=True).state is UpdateState.RUNNING
    core.write("stop", core.operation)
    if "v02" in names(core.follow(stopping=True, stop_sent=True).group.images):
        core.start("v01", Kind.ROLL_BACK)
        assert core.failure(core.follow()) is None

    assert (core.user.launches("web"), core.user.running("web")) == ("v01", ["v01", "v01"])


def test_health_shows_instances_that_fail_after_they_were_healthy(core):
    core.rig.world.break_image("v02", 20 * MINUTE)
    core.start("v02")
    core.follow()
    since = core.adapter.now()
    assert core.tally(since).failing == []

    core.rig.world.advance(25 * MINUTE)
    core.group()

    assert core.tally(since).failing != []


def test_someone_elses_update_blocks_for_a_while_and_is_never_taken_for_ours(core):
    core.prepare("v02")
    core.user.start_foreign_update("web")

    blocker = core.prepare("v02")

    assert wait_or_hold(blocker, core.adapter.now())[:2] == (Action.WAIT, Reason.FOREIGN_UPDATE)
    assert core.status().state is UpdateState.NOT_FOUND


def test_stopping_an_operation_that_has_ended_leaves_someone_elses_update_running(core):
    core.start("v02")
    core.follow()
    core.user.start_foreign_update("web")

    core.group()
    core.write("stop", core.operation)

    assert core.prepare("v01", Kind.ROLL_BACK).reason is Reason.FOREIGN_UPDATE


def test_there_is_no_way_back_to_an_image_that_is_gone(core):
    back = core.prepare("v01", Kind.ROLL_BACK)
    core.start("v02")
    core.follow()
    core.user.delete("v01")

    core.group()
    blocker = core.reader.preflight(core.key, back)

    assert (blocker.reason, blocker.since) == (Reason.NO_WAY_BACK, None)


def test_a_retag_brings_the_tags_and_is_no_update(core):
    change = TagChange({"team": "shop"})
    core.user.set_tags("web", change.wanted)
    group = core.group()
    assert core.reader.lacks_tags(core.key, change)
    assert group.tags_pending or (group.tags.items() >= change.wanted.items())

    core.start("v01", Kind.RETAG, tags=change)
    failure = core.failure(core.follow())

    core.group()
    assert (failure, core.reader.lacks_tags(core.key, change), core.user.updates("web")) == (None, False, 0)
    assert [tags["team"] for tags in core.user.instance_tags("web")] == ["shop", "shop"]


def test_a_cleanup_leaves_nothing_to_do_and_changes_nothing_when_it_is_repeated(core):
    core.start("v02")
    core.follow()
    changes = []

    for _ in range(2):
        core.group()
        core.records.groups[core.key].restore = core.write("clean_up", (), None)
        changes.append(core.rig.changes())

    assert (changes[0], core.group().needs_cleanup, core.group().blocker) == (changes[1], False, None)
