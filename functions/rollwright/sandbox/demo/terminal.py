"""Runs the real command line against the sandbox, as someone at a terminal would."""

import shlex
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from rollwright.errors import RollwrightError
from rollwright.sandbox.demo.stage import Stage
from rollwright.sandbox.functions import bare_environment

if TYPE_CHECKING:
    from rollwright.sandbox.server import Sandbox

_PROGRAM = "from rollwright.cli.main import main; main()"


def run_on_aws(sandbox: "Sandbox", stage: Stage, *words: str) -> str:
    """Shows the command, and returns what it prints. It sees none of the user's files or credentials."""
    stage.command(typed := shlex.join(("rollwright", *words)))
    with tempfile.TemporaryDirectory(prefix="rollwright-demo-") as home:
        environment = bare_environment(home) | sandbox.environment()
        del environment["GOOGLE_CLOUD_PROJECT"]
        done = subprocess.run(
            [sys.executable, "-X", "utf8", "-c", _PROGRAM, *words],
            env=environment,
            cwd=home,
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        raise RollwrightError(f"The demo failed: `{typed}` exited with {done.returncode}. {done.stderr}")
    return done.stdout
