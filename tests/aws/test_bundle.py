"""The Lambda bundle, as `sam build` makes it, under Lambda's own runtime client and nothing else."""

import json
import os
import platform
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import Queue

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.fleets import SAMPLES, WEB

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not (shutil.which("uv") and shutil.which("make")),
    reason="needs Linux, uv and make",
)


def build(folder, policy):
    (folder / "policy.yaml").write_text(policy)
    settings = {
        "ARTIFACTS_DIR": folder / "task",
        "PYTHON": sys.executable,
        "PLATFORM": f"{platform.machine()}-unknown-linux-gnu",
    }
    command = [
        "make",
        "-f",
        "functions/Makefile",
        "build-Rollout",
        *(f"{k}={v}" for k, v in settings.items()),
    ]
    environment = os.environ | {"ROLLWRIGHT_POLICY": str(folder / "policy.yaml")}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lambda")
    built = build(folder, "groups: [{match: api, refresh: {warmup: 7s}}]")
    assert built.returncode == 0, built.stderr
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", folder / "runtime"]
    subprocess.run([*install, "awslambdaric"], check=True)
    return folder


def answers(bundle, handler, environment, events):
    """Plays the Runtime API to one process."""
    waiting, replies = Queue(), Queue()

    @Request.application
    def runtime_api(request):
        if request.method == "POST":
            replies.put((request.path.rpartition("/")[2], json.loads(request.get_data())))
            return Response(status=202)
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(time.time_ns()),
            "Lambda-Runtime-Deadline-Ms": str(int(time.time() + 180) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:123456789012:function:test",
        }
        return Response(json.dumps(waiting.get()), headers=headers, content_type="application/json")

    server = make_server("127.0.0.1", 0, runtime_api, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = {key: value for key, value in environment.items() if key != "ROLLWRIGHT_POLICY"} | {
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}",
        "PYTHONPATH": f"{bundle / 'task'}:{bundle / 'runtime'}",
    }
    command = [sys.executable, "-S", "-m", "awslambdaric", f"rollwright.aws.handlers.{handler}"]
    with subprocess.Popen(command, cwd=bundle / "task", env=environment) as process:
        try:
            return [waiting.put(event) or replies.get(timeout=60) for event in events]
        finally:
            process.kill()
            waiting.put(None)
            server.shutdown()


def test_the_rollout_handler_starts_a_refresh_with_the_bundled_policy(bundle, aws_user):
    aws_user.group("api", aws_user.publish("web-1"), tags=WEB)
    aws_user.publish("web-2")
    record = {"messageId": "1", "eventSource": "aws:sqs", "body": json.dumps(SAMPLES["ami-tagged"])}
    events = [
        {"source": "aws.s3", "detail-type": "Object Created"},
        {"Records": [record]},
        {"action": "status"},
    ]

    ignored, batch, status = answers(
        bundle, "rollout", aws_user.sandbox.function_environment("rollwright"), events
    )

    assert (ignored, batch) == (("response", {"ignored": True}), ("response", {"batchItemFailures": []}))
    assert status[1]["groups"][0]["reason"] == "in-progress"
    assert aws_user.refreshes("api")[0]["Preferences"]["InstanceWarmup"] == 7
    assert list((bundle / "task/rollwright/planner/__pycache__").glob("plan.*.pyc"))


def test_the_drift_handler_triages_a_stack(bundle, sandbox):
    resources = {
        "Orders": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "orders", "DelaySeconds": 1}}
    }
    stacks, queues = sandbox.client("cloudformation"), sandbox.client("sqs")
    stacks.create_stack(StackName="shop", TemplateBody=json.dumps({"Resources": resources}))
    queues.set_queue_attributes(
        QueueUrl=queues.get_queue_url(QueueName="orders")["QueueUrl"], Attributes={"DelaySeconds": "9"}
    )
    sandbox.deliver = False
    stacks.detect_stack_drift(StackName="shop")
    sandbox.advance(60)

    ((kind, report),) = answers(
        bundle,
        "drift",
        sandbox.function_environment("rollwright-drift"),
        [{"action": "drift", "stack": "shop"}],
    )

    assert (kind, [resource["verdict"] for resource in report["resources"]]) == ("response", ["real"])


def test_a_bad_policy_stops_the_build(tmp_path):
    built = build(tmp_path, "max_paralel: 3")

    assert built.returncode != 0
    assert "The nearest is 'max_parallel'" in built.stderr
