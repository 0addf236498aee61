"""No test has real credentials. Those that need a cloud get the sandbox."""

import gc
import os
import re
import socket
import sys
from functools import cache
from importlib import import_module

import pytest

from rollwright.memory import collect_rarely
from rollwright.sandbox.world import SAFETY

# These folders' scenarios make thousands of invocations. All other tests give each function its own process.
_IN_PROCESS = ("aws", "deadlines", "gates", "gcp", "images", "organisation", "rollout", "verdicts")


def pytest_configure():
    collect_rarely()
    # Containers often turn bytecode off. Every worker and command would then compile the SDKs again.
    sys.dont_write_bytecode = False
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    # One more than there are cores, as some tests wait for an SDK's pauses or a rate limit.
    return (yield) + 1


def pytest_collection_finish():
    # The modules and tests that are loaded by now last for the whole run.
    gc.freeze()


def pytest_sessionfinish():
    # Freeing the SDKs' models at exit would take seconds.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _no_real_cloud():
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        # Nothing listens there, so a test that forgets the sandbox fails without leaving the machine.
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for name in list(os.environ):
            if name.startswith(("AWS_", "GOOGLE_", "CLOUDSDK_", "ROLLWRIGHT_", "COLUMNS")):
                patch.delenv(name)
        dummies = {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": nowhere,
            "ROLLWRIGHT_GCP_ENDPOINT": nowhere,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        for name, value in (SAFETY | dummies).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session", autouse=True)
def _models_read_once():
    """Each of botocore's sessions would otherwise parse and keep its own copy of every service's model."""
    import botocore.session

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield


@pytest.fixture(scope="session")
def _running_sandbox(_no_real_cloud):
    from rollwright.sandbox.server import Sandbox

    with Sandbox() as running:
        yield running


@pytest.fixture
def sandbox(_running_sandbox, monkeypatch, request, tmp_path_factory):
    """A fresh deployment with an empty policy. This process sees what `set_policy` writes, too."""
    _running_sandbox.reset()
    _running_sandbox.set_policy("")
    _running_sandbox.aws.names_images = False
    for name, value in _running_sandbox.environment().items():
        monkeypatch.setenv(name, value)
    if request.path.parent.name in _IN_PROCESS and not request.node.get_closest_marker("own_processes"):
        from tests.in_process import functions_here

        with functions_here(_running_sandbox, str(tmp_path_factory.getbasetemp()), monkeypatch):
            yield _running_sandbox
    else:
        yield _running_sandbox


@pytest.fixture
def aws(sandbox):
    """aws("ec2"), or aws("ec2", region, account)."""
    return sandbox.client


@pytest.fixture
def aws_user(sandbox):
    from rollwright.sandbox.demo.aws_user import AwsUser

    yield AwsUser(sandbox)
    _assert_no_crash(sandbox)


@pytest.fixture(params=["aws", "gcp"])
def user(request, sandbox):
    """The same test, on each cloud."""
    module = import_module(f"rollwright.sandbox.demo.{request.param}_user")
    yield getattr(module, f"{request.param.title()}User")(sandbox)
    _assert_no_crash(sandbox)


def _assert_no_crash(sandbox):
    """A passing fault is raised on purpose. Anything else is a defect, even if it was caught."""
    assert [error for _, error in sandbox.functions.failures if error["errorType"] != "CloudError"] == []
    logged = "\n".join(line for lines in sandbox.function_logs.values() for line in lines)
    assert '"cause": "lasting-error"' not in logged
    assert re.findall(r"(?:^|\\n)[A-Z]\w*Error: .*", logged, re.MULTILINE) == []
