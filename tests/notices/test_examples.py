"""The GitHub Actions example and the documented event rule, run against the sandbox."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from rollwright.sandbox.aws.region import ACCOUNT, REGION
from rollwright.sandbox.aws.stack_template import StackTemplate
from tests.cli.running import run
from tests.fleets import MINUTE, fleet, images, quarantined, reasons, settle, until
from tests.permissions.policies import actions, roles, statements
from tests.permissions.test_calls import NEEDS_NO_PERMISSION, action

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "infra/examples/github-actions"
WORKFLOW = yaml.safe_load((EXAMPLE / "roll-out.yml").read_text())
POLICY = "channels: {web: {waves: {1: {checks: [smoke], soak: 1m, steps: []}, 2: {soak: 1m, steps: []}}}}"
# For a machine without the AWS CLI.
AWS = f"""#!{sys.executable}
import re, sys, boto3
found = re.fullmatch("ec2 create-tags --resources (.+) --tags Key=(.+),Value=(.+)", " ".join(sys.argv[1:]))
boto3.client("ec2").create_tags(Resources=[found[1]], Tags=[dict(Key=found[2], Value=found[3])])
"""


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def user(aws_user):
    fleet(aws_user, POLICY, a=1, b=2)
    return aws_user


@pytest.fixture
def play(user, tmp_path):
    """Runs the `run:` steps as GitHub would, while time passes. Returns the first that fails."""
    script(tmp_path / "pipx", "#!/bin/sh\n")
    if not shutil.which("aws"):
        script(tmp_path / "aws", AWS)
    output = tmp_path / "output"
    runner = os.environ | {
        "PATH": os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "GITHUB_OUTPUT": str(output),
        "GITHUB_SERVER_URL": "https://github.example",
        "GITHUB_REPOSITORY": "acme/web",
        "GITHUB_RUN_ID": "7",
    }

    def finish(command, variables):
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", command]
        deadline = time.monotonic() + 120
        with subprocess.Popen(shell, cwd=tmp_path, env=runner | variables) as process:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.2)
                user.sandbox.advance(MINUTE * command.startswith("rollwright wait"))
        return process.returncode

    def play(image):
        known = {"inputs.image": image, "vars.ROLLWRIGHT_SOURCE": "file:///unused"}

        def evaluated(values):
            return {k: re.sub(r"\$\{\{ (\S+) \}\}", lambda m: known[m[1]], v) for k, v in values.items()}

        for name, job in WORKFLOW["jobs"].items():
            for step in (step for step in job["steps"] if "run" in step):
                output.write_text("")
                if code := finish(step["run"], evaluated(WORKFLOW["env"] | step.get("env", {}))):
                    return step["name"], code
                pairs = (line.split("=", 1) for line in output.read_text().splitlines())
                known |= {f"steps.{step['id']}.outputs.{key}": value for key, value in pairs}
            known |= {f"needs.{name}.outputs.{k}": v for k, v in evaluated(job.get("outputs", {})).items()}
        return None

    return play


def example_role(sandbox):
    template = StackTemplate(sandbox.aws.region(), EXAMPLE / "role.yaml", {"Subject": "repo:acme/web"})
    return template.resources("AWS::IAM::Role")["Role"]


def test_a_passing_smoke_test_rolls_the_image_out_with_the_roles_permissions(user, sandbox, play, tmp_path):
    image, seen = user.ids[user.publish("v02", None)], len(sandbox.calls)
    script(tmp_path / "smoke-test.sh", f'#!/bin/sh\n[ "$1" = {image} ]')

    assert play(image) is None

    made = {action(c["service"], c["operation"]) for c in sandbox.calls[seen:] if c.get("caller") == "user"}
    assert made - NEEDS_NO_PERMISSION - {"lambda:Invoke"} <= actions(*statements(example_role(sandbox)))
    assert images(user, "a", "b") == {"v02"}


def test_a_failing_smoke_test_fails_the_workflow_and_takes_the_canary_back(user, play, tmp_path):
    script(tmp_path / "smoke-test.sh", "#!/bin/sh\nexit 22")

    assert play(user.ids[user.publish("v02", None)]) == ("Wait for the end", 1)

    settle(user)
    assert (quarantined(user), images(user, "a", "b"), user.updates("b")) == (["v02"], {"v01"}, 0)
    assert "https://github.example/acme/web/actions/runs/7" in json.dumps(user.command(action="history"))


def test_a_smoke_test_that_cannot_run_gives_no_verdict(user, play):
    assert play(user.ids[user.publish("v02", None)]) == ("Run the smoke test", 2)
    assert (quarantined(user), user.updates("b")) == ([], 0)


def test_an_input_is_never_code(play, tmp_path):
    assert play('"; touch ran; "$(touch ran)') == ("Publish the image", 2)

    assert not (tmp_path / "ran").exists()
    steps = [step for job in WORKFLOW["jobs"].values() for step in job["steps"]]
    assert [step for step in steps if "${{" in step.get("run", "")] == []


def test_the_examples_role_reads_what_the_function_reads(sandbox):
    theirs, ours = (
        [each for each in statements(role) if each.get("Sid") == "Read"]
        for role in (example_role(sandbox), roles(sandbox)["RolloutRole"])
    )

    assert theirs == ours != []


def test_the_documented_rule_gets_one_event_that_is_enough_to_report_the_check(user):
    manual = (ROOT / "docs/reference/notices.md").read_text()
    rule = yaml.load(re.search("SmokeTestRule:\n(.*?)```", manual, re.DOTALL)[1], yaml.BaseLoader)[
        "Properties"
    ]
    queue = user.client("sqs").create_queue(QueueName="smoke")["QueueUrl"]
    user.client("events").put_rule(Name="smoke", EventPattern=json.dumps(rule["EventPattern"]))
    target = {"Id": "1", "Arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:smoke"}
    user.client("events").put_targets(Rule="smoke", Targets=[target])
    user.publish("v02")
    until(user, lambda: "needs-check" in reasons(user).values())
    user.sandbox.advance(20 * MINUTE)

    (message,) = user.client("sqs").receive_message(QueueUrl=queue, MaxNumberOfMessages=9)["Messages"]
    values = {}
    for name, path in rule["Targets"][0]["InputTransformer"]["InputPathsMap"].items():
        values[name] = json.loads(message["Body"])
        for key in re.findall(r"\w+", path):
            values[name] = values[name][int(key) if key.isdigit() else key]
    assert values == {"image": user.ids["v02"], "wave": 1}
    run("check", "web", "smoke", "--image", values["image"], "--wave", str(values["wave"]), "--pass")

    settle(user)
    assert images(user, "a", "b") == {"v02"}
