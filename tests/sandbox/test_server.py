import json
import subprocess
import sys
from datetime import timedelta
from email.utils import parsedate_to_datetime

import pytest
import requests
from click.testing import CliRunner

from rollwright.cli.main import main
from rollwright.sandbox.breakages import Breakage


def test_replies_are_dated_by_the_simulated_clock(sandbox, aws):
    sandbox.deliver = False
    start = sandbox.world.clock.now
    requests.post(f"{sandbox.url}/advance", json={"seconds": 86400}).raise_for_status()

    for reply in (aws("sts").get_caller_identity(), aws("dynamodb").list_tables()):
        assert parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"]) == start + timedelta(
            days=1
        )


def test_calls_are_listed_and_an_image_is_broken_by_name(sandbox, aws):
    aws("ec2").register_image(Name="web")
    requests.post(
        f"{sandbox.url}/break-image", json={"image": "web", "after_seconds": 300}
    ).raise_for_status()

    (call,) = requests.get(f"{sandbox.url}/calls").json()
    assert call.items() >= {"service": "ec2", "operation": "RegisterImage", "params": {"Name": "web"}}.items()
    assert sandbox.world.breakages.of(("web",)) == [Breakage("web", after_seconds=300)]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("advance", "", "Send JSON"),
        ("advance", "{}", "seconds"),
        ("advance", '{"seconds": -1}', ">= 0"),
        ("advance", '{"seconds": "60"}', "str"),
        ("advance", '{"seconds": 1e30}', "<="),
        ("advance", '{"seconds": 1, "minutes": 1}', "minutes"),
        ("break-image", '{"image": "nothing"}', "'nothing'"),
        ("scan-image", '{"image": "nothing"}', "'nothing'"),
        ("scan-image", '{"image": "nothing", "findings": {"hihg": true}}', "'high'"),
        ("scan-image", '{"image": "nothing", "findings": ["high"]}', "Send JSON"),
    ],
)
def test_bad_control_request_names_the_cause_and_changes_nothing(sandbox, path, body, cause):
    before = sandbox.world.clock.now
    reply = requests.post(f"{sandbox.url}/{path}", data=body)

    assert reply.status_code == 400
    assert cause in reply.json()["error"]
    assert (sandbox.world.clock.now, sandbox.world.breakages.images) == (before, set())


def test_reset_leaves_only_the_deployment(sandbox, aws):
    aws("ec2").register_image(Name="web")
    aws("sqs").create_queue(QueueName="mine")
    sandbox.reset()

    assert sandbox.calls == []
    assert aws("ec2").describe_images(Owners=["self"])["Images"] == []
    assert "QueueUrls" not in aws("sqs").list_queues(QueueNamePrefix="mine")
    assert (
        sandbox.function_environment("rollwright")["ROLLWRIGHT_TABLE"]
        in aws("dynamodb").list_tables()["TableNames"]
    )


def test_command_prints_its_environment_and_serves_until_stopped(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("mode: observe\n")
    command = [sys.executable, "-c", "from rollwright.cli.main import main; main()", "sandbox"]
    with subprocess.Popen(
        [*command, "--empty", "--json", "--policy", policy], stdout=subprocess.PIPE
    ) as process:
        try:
            environment = json.loads(process.stdout.readline())
            assert requests.get(f"{environment['ROLLWRIGHT_SANDBOX']}/calls").json() == []
        finally:
            process.terminate()

    assert process.returncode == 0
    assert environment["ROLLWRIGHT_POLICY"] == str(policy)
    assert environment["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")


def test_command_refuses_a_bad_policy_before_it_serves(tmp_path):
    (tmp_path / "policy.yaml").write_text("max_paralel: 3\n")
    result = CliRunner().invoke(main, ["sandbox", "--empty", "--policy", str(tmp_path / "policy.yaml")])

    assert result.exit_code == 2
    assert "max_paralel" in result.stderr
