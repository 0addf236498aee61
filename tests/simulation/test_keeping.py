"""Nothing that matters is dropped to make room, and a damaged document loses nothing else."""

import gzip

import pytest

from rollwright.engine import outbox
from rollwright.errors import CloudError
from rollwright.model.control import Quarantine
from rollwright.model.events import Event
from rollwright.notices.notice import Notice
from rollwright.policy.load import parse_policy
from rollwright.state import history
from rollwright.state.control import read_control
from rollwright.state.store import DamagedError
from tests.fleets import HOUR, MINUTE
from tests.simulation.calls import Faults
from tests.simulation.scenes import events, fleet, kinds, reasons
from tests.simulation.simulation import Simulation
from tests.simulation.world import moment

DAMAGE = {
    "cut short": lambda body: body[:-9],
    "no gzip": lambda body: b"{}",
    "empty": lambda body: b"",
    "another shape": lambda body: gzip.compress(b'{"format": 2, "data": {"groups": 1, "entries": 1}}'),
    "another shape in format 1": lambda body: gzip.compress(b'{"format": 1, "data": []}'),
}


def damage(simulation, kind, name, how="cut short"):
    """Returns a function that restores the document."""
    documents, whole = simulation.store.documents, simulation.store.get(kind, name)
    documents[kind, name] = whole._replace(body=DAMAGE[how](whole.body))
    return lambda: documents.update({(kind, name): whole})


def edit_control(simulation, change):
    read_control(simulation.store).update(change)


def refuse_notices(simulation, times, transient=True):
    told, left = simulation.oracle.told, iter(range(times))

    def refusing(calls, notice):
        if next(left, None) is not None:
            raise CloudError("Rate exceeded.", transient=transient)
        told(calls, notice)

    simulation.oracle.told = refusing


@pytest.mark.parametrize(("waiting", "refusals"), [(100, 1), (350, 3), (99, 1)])
def test_every_waiting_notice_is_sent_once_and_in_order_after_throttling(waiting, refusals):
    simulation, _ = fleet("aws", a=1)
    notices = [Notice("held", f"Notice {number}") for number in range(waiting)]
    edit_control(simulation, lambda control: control.outbox.extend(notices))
    refuse_notices(simulation, refusals)

    simulation.sweep()
    assert len(simulation.control.outbox) < outbox.PAGE_SIZE
    simulation.run_for(10 * MINUTE)

    assert simulation.oracle.notices == notices
    assert (simulation.control.outbox, simulation.control.overflow) == ([], [])


def test_an_image_stays_quarantined_however_many_others_fail(cloud):
    simulation, world = fleet(cloud, a=1)
    world.publish("v2")
    simulation.run_for(HOUR)
    simulation.command(action="rollback", channel="web")
    later = {
        f"api{n}": Quarantine(f"api{n}", "api", moment(world.now + n), "It failed.") for n in range(1, 302)
    }
    edit_control(simulation, lambda control: control.quarantine.update(later))
    world.group("other", world.publish("api0", "api"), 1, {"rollwright-channel": "api"})
    world.advance(HOUR)
    world.break_image(world.publish("bad", "api"))
    world.group("new", "v1", 2, {"rollwright-channel": "web"})

    simulation.run_for(2 * HOUR)

    assert (world.updates("new"), len(simulation.control.quarantine)) == (0, 303)


def test_a_command_that_is_delivered_again_after_many_others_acts_once():
    simulation, _ = fleet("aws", a=1)
    simulation.invoke(pause := simulation.typed(action="pause")).go()
    for _ in range(120):
        simulation.command(action="resume")

    assert not simulation.invoke(pause).go().report["changed"]


def test_no_event_is_dropped_while_the_history_cannot_be_written(monkeypatch):
    simulation, world = fleet("aws", a=1)
    waiting = [Event(f"event-{number}", moment(world.now), "sync", "") for number in range(1500)]
    edit_control(simulation, lambda control: control.journal.extend(waiting))

    def refuse(*_):
        raise CloudError("Access denied.")

    monkeypatch.setattr(history, "append", refuse)
    simulation.sweep()

    assert simulation.control.journal == waiting


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_page_of_history_blocks_no_notice_and_is_set_aside(how):
    simulation, world = fleet("aws", "channels: {web: {waves: {1: {soak: 0}}}}", a=1)
    damage(simulation, "history-open", "page", how)
    damaged = simulation.store.get("history-open", "page").body
    assert "history-open/page is damaged" in simulation.command(action="history")["problems"][0]

    world.publish("v2")
    simulation.run_for(HOUR)

    assert sorted(kinds(simulation)) == ["damaged", "finished", "started"]
    assert [each.body for each in simulation.store.scan("damaged").values()] == [damaged]
    assert events(simulation, channel="web")[-2:] == ["promoted", "finished"]


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize(("kind", "name"), [("control", "control"), ("groups", "00")])
def test_any_other_damage_stops_everything_with_an_error_that_names_the_document(kind, name, how):
    simulation, world = fleet("aws", a=1)
    restore = damage(simulation, kind, name, how)
    world.publish("v2")

    with pytest.raises(
        DamagedError, match=f"document {kind}/{name} cannot .* earlier copy .* nothing can start"
    ):
        simulation.sweep()

    restore()
    simulation.sweep()
    assert world.updates("a") == 1


def test_pause_stops_the_fleet_although_a_groups_record_is_damaged():
    simulation, world = fleet("aws", a=1)
    restore = damage(simulation, "groups", "00")

    assert simulation.command(action="pause")["changed"]

    restore()
    world.publish("v2")
    simulation.run_for(HOUR)
    assert reasons(simulation) == {"a": "paused"}


def test_pause_says_that_nothing_can_start_if_the_control_record_is_damaged():
    simulation, _ = fleet("aws", a=1)
    damage(simulation, "control", "control")

    with pytest.raises(DamagedError, match="nothing can start"):
        simulation.command(action="pause")


@pytest.mark.parametrize("first", ["", "mode: observe"])
def test_with_the_control_record_lost_nothing_starts_and_people_are_told_once(cloud, first):
    simulation, world = fleet(cloud, a=1)
    world.publish("v2")
    simulation.run_for(HOUR)
    simulation.command(action="rollback", channel="web")
    simulation.run_for(HOUR)
    policy, told = simulation.policy, len(simulation.oracle.notices)
    # The oracle would go on to demand the quarantine that has been lost.
    simulation.oracle.stopped.clear()

    del simulation.store.documents["control", "control"]
    assert reasons(simulation) == {"a": "paused"}
    simulation.policy = parse_policy(first.encode())
    simulation.run_for(10 * MINUTE)
    simulation.policy = policy
    simulation.run_for(HOUR)

    assert (world.running("a"), kinds(simulation)[told:]) == (["v1", "v1"], ["damaged"])


def test_the_very_first_pass_can_die_at_any_write_without_looking_like_a_loss(cloud):
    for write in range(1, 4):
        simulation = Simulation(cloud)
        simulation.world.group("a", simulation.world.publish("v1"), 2, {"rollwright-channel": "web"})
        assert simulation.sweep(Faults(crash_at=("write", write), after=True)).error

        simulation.run_for(5 * MINUTE)

        assert (simulation.control.pauses, kinds(simulation)) == ({}, [])


def test_a_soak_goes_on_when_its_groups_record_is_lost_and_people_are_told(cloud):
    simulation, world = fleet(cloud, "channels: {web: {waves: {1: {soak: 2h}}}}", a=1, b=1, late=2)
    world.publish("v2")
    simulation.run_for(2 * HOUR + 40 * MINUTE, step=5 * MINUTE)

    del simulation.store.documents["groups", "00"]
    simulation.run_for(HOUR, step=5 * MINUTE)

    assert (reasons(simulation)["b"], world.updates("late"), kinds(simulation).count("damaged")) == (
        "soaking",
        0,
        1,
    )
