"""A quick set of random histories, and proof that they can fail. scripts/simulate.py plays more."""

import pytest

from rollwright.rollout import failures, following, loop, planner, starting, waves
from rollwright.state.store import Document
from tests.simulation.histories import failure_of, shrunk


def test_a_finished_rollout_is_not_announced_again_while_its_group_is_unreachable():
    assert failure_of(20128)[1] is None


@pytest.mark.parametrize("first", range(0, 160, 40))
def test_the_promises_hold_and_the_fleet_settles(first):
    for seed in range(first, first + 40):
        if failure_of(seed)[1]:
            history, error = shrunk(seed)
            pytest.fail("\n".join([f"With the seed {seed}: {error!r}", *history.oracle.trace[-200:]]))


def test_a_seed_repeats_its_history():
    one, other = (failure_of(7)[0].oracle.trace for _ in range(2))

    assert one == other
    assert len(one) > 50


def without_the_lease(monkeypatch):
    monkeypatch.setattr(loop, "_is_leased", lambda deployment, control: False)


def without_the_stored_intent(monkeypatch):
    """A new job is stored only with its result, after the cloud has been changed."""
    save = Document.save

    def save_without_new_jobs(document):
        jobs, lease = getattr(document.value, "jobs", None), getattr(document.value, "lease", None)
        if not lease:
            return save(document)
        document.value.jobs = {key: job for key, job in jobs.items() if not job.id.startswith(lease.holder)}
        try:
            return save(document)
        finally:
            document.value.jobs = jobs

    monkeypatch.setattr(Document, "save", save_without_new_jobs)


def without_the_quarantine(monkeypatch):
    monkeypatch.setattr(failures, "quarantine", lambda *_: None)


def promoting_after_the_canary(monkeypatch):
    def is_through(fleet, lane):
        return lane.release and lane.wave.proven and not lane.wave.done

    monkeypatch.setattr(waves, "is_through", is_through)


def trusting_the_api(monkeypatch):
    monkeypatch.setattr(following, "_verified", lambda *_: True)


def without_the_last_look(monkeypatch):
    monkeypatch.setattr(waves, "unconfirmed", lambda *_: [])
    monkeypatch.setattr(planner, "confirm", lambda *_: [])


def without_a_limit_on_failures(monkeypatch):
    def tolerated(fleet, member, images):
        allowed = fleet.policy.channel(member.record.channel).max_failures
        return allowed and all(lane.wave.proven for lane in member.lanes)

    monkeypatch.setattr(failures, "_tolerated", tolerated)


def without_the_health_check_before_a_start(monkeypatch):
    monkeypatch.setattr(starting, "_unwell", lambda *_: None)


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
    ],
)
def test_the_simulation_notices_a_safeguard_that_is_taken_away(sabotage, promises, monkeypatch):
    sabotage(monkeypatch)

    errors = (failure_of(seed)[1] for seed in range(400))

    assert any(getattr(error, "promise", None) in promises for error in errors)
