"""Plays six weeks in the sandbox, and draws docs/report.png from the report on them. It needs Chromium.

uv run python scripts/draw_report.py [PAGE.html]   # the argument keeps the page too
"""

import os
import shutil
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.sandbox.server import Sandbox

PICTURE = Path(__file__).parents[1] / "docs/report.png"
MINUTE, HOUR, DAY = 60, 3600, 86400
POLICY = """
channels:
  web:
    patch_within: 7d
    waves:
      1: {name: staging, soak: 30m, checks: [smoke]}
      2: {name: production, soak: 15m, approval: true}
  site: {patch_within: 7d}
groups:
  - {match: "*", max_instance_age: 30d}
  - {match: batch, max_instance_age: 14d}
freezes:
  - {from: %s, to: %s, reason: Winter sale}
"""


def skip(sandbox: Sandbox, seconds: float) -> None:
    """Days in which nothing happens pass without their sweeps."""
    sandbox.deliver = False
    sandbox.advance(seconds)
    sandbox.deliver = True
    sandbox.advance(15 * MINUTE)


def release(aws: AwsUser, image: str) -> None:
    aws.publish(image)
    aws.sandbox.advance(70 * MINUTE)
    aws.command(action="check", channel="web", check="smoke", image=image, passed=True, by="ci")
    aws.sandbox.advance(30 * MINUTE)
    aws.command(action="approve", channel="web", image=image, by="release-manager")
    aws.sandbox.advance(3 * HOUR)


def play(sandbox: Sandbox) -> None:
    aws, gcp, today = AwsUser(sandbox), GcpUser(sandbox), sandbox.world.clock.now.date()
    sandbox.set_policy(POLICY % (today + timedelta(days=17), today + timedelta(days=19)))
    aws.publish("web-41")
    for name, size, wave in (("staging", 2, 1), ("api", 12, 2), ("billing", 2, 2), ("batch", 4, 2)):
        aws.group(name, "web-41", size, {"rollwright-channel": "web", "rollwright-wave": str(wave)}, True)
    gcp.group("frontend", gcp.publish("site-7", "site"), 6, {"rollwright-channel": "site"}, True)
    sandbox.advance(HOUR)
    skip(sandbox, 10 * DAY)
    release(aws, "web-42")
    skip(sandbox, 11 * DAY)
    aws.command(action="pause", group="billing", by="database-team", reason="Database migration")
    gcp.publish("site-8", "site")
    release(aws, "web-43")
    skip(sandbox, 6 * DAY)
    sandbox.break_image(aws.publish("web-44"))
    sandbox.advance(3 * HOUR)
    aws.command(action="pin", group="batch", by="finance-team", reason="Year-end run")
    skip(sandbox, DAY)
    release(aws, "web-45")
    skip(sandbox, 4.5 * DAY)


def photograph(browser: str, page: Path) -> bytes:
    """Chromium does not run as root, so root starts it as nobody."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = ["--headless", "--hide-scrollbars", "--disable-background-networking"]
        options += ["--window-size=1240,860", f"--screenshot={folder}/report.png"]
        command = [browser, *options, Path(shutil.copy(page, f"{folder}/report.html")).as_uri()]
        environment = {"PATH": os.environ["PATH"], "HOME": folder}
        subprocess.run(command, env=environment, user=user, check=True, capture_output=True)
        return Path(folder, "report.png").read_bytes()


def main() -> None:
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        sys.exit("Install Chromium, which takes the picture.")
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        page = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/report.html").resolve()
        play(sandbox)
        command = [Path(sys.executable).with_name("rollwright"), "report", "--output", page]
        subprocess.run(command, env={"PATH": os.environ["PATH"], **sandbox.environment()}, check=True)
        PICTURE.write_bytes(photograph(browser, page))


if __name__ == "__main__":
    main()
