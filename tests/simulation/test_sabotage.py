"""Proof that the oracle can fail: each test takes one safeguard out of the product."""

import pytest
from msgspec.structs import replace

from rollwright.engine import lease
from rollwright.model.control import Lease
from rollwright.model.operations import Blame
from rollwright.model.phases import IDLE, Active
from rollwright.model.steps import Steps
from rollwright.model.updates import Cause
from rollwright.planner import admission, blame, failures, gates, pauses, second_tries, updating, waves
from rollwright.planner.closing import Conclusion
from rollwright.planner.triggers import image as roll
from rollwright.state.control import StoredState
from tests.fleets import HOUR, MINUTE
from tests.simulation.histories import failure_of
from tests.simulation.ledger import BrokenPromiseError
from tests.simulation.scenes import NO_STEPS, edit, fleet


def without_the_lease(monkeypatch):
    monkeypatch.setattr(lease, "time_left", lambda *_: None)
    monkeypatch.setattr(lease, "Lease", lambda holder, until, dead_by: Lease(holder, until))


def without_the_stored_intent(monkeypatch):
    """A new operation is not stored before the cloud is changed."""
    save = StoredState.save_control

    def save_without_new_operations(stored, control):
        def is_new(phase):
            return (
                control.lease
                and isinstance(phase, Active)
                and phase.operation.id.startswith(control.lease.holder)
            )

        older = {
            key: replace(state, phase=IDLE) if is_new(state.phase) else state
            for key, state in control.groups.items()
        }
        save(stored, replace(control, groups=older))
        stored.control.value = control

    monkeypatch.setattr(StoredState, "save_control", save_without_new_operations)


def without_the_quarantine(monkeypatch):
    monkeypatch.setattr(failures, "quarantine", lambda *_: None)


def promoting_after_the_canary(monkeypatch):
    monkeypatch.setattr(waves, "is_through", lambda view, wave, release: wave.state.proven)


def trusting_the_api(monkeypatch):
    monkeypatch.setattr(updating, "result_of", lambda *_: Conclusion.DONE)


def without_the_last_look(monkeypatch):
    monkeypatch.setattr(waves, "take_last_look", lambda *_: True)


def without_a_limit_on_failures(monkeypatch):
    def is_tolerated(view, group, images):
        return view.policy.channel(group.record.channel).max_failures and all(
            w.state.proven for w in group.waves
        )

    monkeypatch.setattr(failures, "_is_tolerated", is_tolerated)


def without_the_health_check_before_a_start(monkeypatch):
    for kind in gates.GATES_THAT_READ:
        monkeypatch.setitem(gates.GATES_THAT_READ, kind, (gates.the_cloud_can_do_it,))


def blaming_the_image_for_any_failure(monkeypatch):
    monkeypatch.setattr(blame, "_AGAINST_THE_IMAGE", dict.fromkeys(Cause, Blame.IMAGE))


def without_steps(monkeypatch):
    monkeypatch.setattr(roll, "steps_for", lambda *_, **__: Steps())


def without_a_second_try(monkeypatch):
    monkeypatch.setattr(failures, "has_a_way_back", lambda *_: False)


def trying_again_for_ever(monkeypatch):
    monkeypatch.setattr(roll, "first_try", lambda *_: None)


def starting_others_beside_a_second_try(monkeypatch):
    monkeypatch.setattr(second_tries, "trying_again", lambda *_: None)


def pausing_the_way_back(monkeypatch):
    propose = admission.propose_rollback
    monkeypatch.setattr(
        admission,
        "propose_rollback",
        lambda view, group: (group.must_leave and pauses.pause_on(view, group)) or propose(view, group),
    )


def emptying_a_group_for_anothers_lack_of_capacity(monkeypatch):
    image_failed = failures._image_failed

    def also_takes_empty_groups_back(view, group, images, *rest):
        for other, unproven in failures._emptied_canaries(group, {image.release for image in images}).items():
            failures.hold_back(view, other, unproven, "group-failed", "", must_leave=True)
        image_failed(view, group, images, *rest)

    monkeypatch.setattr(failures, "_image_failed", also_takes_empty_groups_back)


@pytest.mark.parametrize(
    ("sabotage", "promises"),
    [
        (without_the_lease, {"one notice"}),
        (without_the_stored_intent, {"max_parallel", "one roll per change"}),
        (without_the_quarantine, {"a bad image stops"}),
        (promoting_after_the_canary, {"the whole wave"}),
        (trusting_the_api, {"done means done"}),
        (without_the_last_look, {"a last look"}),
        (without_a_limit_on_failures, {"a bad image stops"}),
        (without_the_health_check_before_a_start, {"well beforehand"}),
        (blaming_the_image_for_any_failure, {"blame needs evidence"}),
        (without_steps, {"steps"}),
        (without_a_second_try, {"a second try"}),
        (trying_again_for_ever, {"a bad image stops"}),
        (starting_others_beside_a_second_try, {"a second try"}),
        (pausing_the_way_back, {"goes back"}),
    ],
)
def test_the_random_histories_notice_a_safeguard_that_is_taken_away(sabotage, promises, monkeypatch):
    sabotage(monkeypatch)

    # A fault that shows in few histories is looked for first where it was last found, to save time.
    likely = {
        without_the_last_look: [241],
        starting_others_beside_a_second_try: [49],
        blaming_the_image_for_any_failure: [24],
        without_the_stored_intent: [18],
        without_a_limit_on_failures: [922],
        without_the_health_check_before_a_start: [211],
        pausing_the_way_back: [1303],
        trusting_the_api: [15],
        without_a_second_try: [25],
        trying_again_for_ever: [13],
    }
    errors = (failure_of(seed)[1] for seed in (*likely.get(sabotage, ()), *range(600)))

    assert any(getattr(error, "promise", None) in promises for error in errors)


def test_the_oracle_notices_an_empty_group_that_goes_back_for_anothers_lack_of_capacity(cloud, monkeypatch):
    emptying_a_group_for_anothers_lack_of_capacity(monkeypatch)
    simulation, world = fleet(cloud, NO_STEPS, a=1, b=1)
    edit(simulation, "b", capacity=False)
    world.publish("v2")
    simulation.run_for(6 * MINUTE)
    edit(simulation, "a", vms=())

    with pytest.raises(BrokenPromiseError, match="never older: a has not failed"):
        simulation.run_for(HOUR)
