"""What Terraform's own tests cannot see of infra/gcp: the order of a first apply, and what alerts match."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

from tests.gcp.alerts import FILTERS, alerts_for

ROOT = Path(__file__).parents[2]
SOURCE = "".join(path.read_text() for path in (ROOT / "infra/gcp").glob("*.tf"))
RESOURCES = {
    f"{kind}.{name}": body
    for kind, name, body in re.findall(r'^resource "(\w+)" "(\w+)" \{(.*?)^\}', SOURCE, re.M | re.S)
}


def made_before(resource):
    direct = RESOURCES.keys() & set(re.findall(r"\b(?:google|time)_\w+\.\w+", RESOURCES[resource]))
    return direct.union(*map(made_before, direct))


@pytest.mark.parametrize(
    "order",
    [
        "google_project_iam_member.build time_sleep.grants google_cloudfunctions2_function.command",
        "google_project_iam_member.build_source time_sleep.grants",
        "google_project_iam_member.functions time_sleep.grants",
        "google_storage_bucket_iam_member.functions time_sleep.grants",
        "google_cloudfunctions2_function.command google_cloudfunctions2_function.rollout",
        "google_service_account_iam_member.push google_pubsub_subscription.rollout",
        "google_cloud_run_service_iam_member.trigger google_pubsub_subscription.rollout",
        "google_pubsub_subscription.rollout google_cloud_scheduler_job.sweep",
        "google_cloud_scheduler_job.sweep google_monitoring_alert_policy.no_sweep",
    ],
)
def test_a_first_apply_makes_things_in_this_order(order):
    names = order.split()

    assert all(earlier in made_before(later) for earlier, later in pairwise(names))


def test_everything_waits_for_the_apis():
    early = {name for name in RESOURCES if "time_sleep.apis" not in made_before(name)}

    assert early == {"google_project_service.needed", "time_sleep.apis"}


@pytest.mark.parametrize(
    ("kind", "alerts"),
    [
        ("started", []),
        ("finished", []),
        ("failed", ["an update failed"]),
        ("failing", ["a group is failing"]),
        ("damaged", ["the state is damaged"]),
        ("superseded", []),
        ("back", ["a group is back"]),
        ("check", ["a check is wanted"]),
        ("pause", ["someone gave a command"]),
        ("expedited", ["someone gave a command"]),
        ("reminder", ["a rollout needs a person"]),
        ("approval", ["a rollout needs a person"]),
        ("a-kind-of-the-future", ["a rollout needs a person"]),
    ],
)
def test_a_notice_uses_the_allowance_of_one_policy_at_most(kind, alerts):
    assert alerts_for({"severity": "INFO", "message": "web-2 failed on web", "notice": kind}) == alerts


def test_a_failed_rollback_does_not_share_a_policy_with_the_failure_before_it(gcp):
    gcp.enrol(size=1)
    gcp.roll()
    gcp.sandbox.fail("compute", "instanceGroupManagers.patch", "forbidden")

    gcp.command(action="rollback", channel="web")
    gcp.sandbox.advance(240)

    assert [alert for entry in gcp.log() for alert in alerts_for(entry)] == [
        "someone gave a command",
        "a group cannot go back",
    ]


def test_the_dashboard_shows_figures_that_a_sweep_logs(gcp):
    gcp.tune(max_instance_age="30d")
    gcp.enrol()
    gcp.sandbox.advance(240)

    shown = re.findall(r"^ +(\w+) += \{ name = ", SOURCE, re.M)
    logged = [entry["sweep"] for entry in gcp.log() if "sweep" in entry][-1]

    assert {"GroupsPastDeadline", "OldestInstanceDays"} <= set(shown) <= logged.keys()


def test_the_other_words_that_the_policy_looks_for_are_the_planners():
    planner = "".join(path.read_text() for path in (ROOT / "functions/rollwright/planner").glob("*.py"))
    _, _, *phrases = re.findall('"(.*?)"', FILTERS["a group cannot go back"])

    assert [phrase in planner for phrase in phrases] == [True, True]
