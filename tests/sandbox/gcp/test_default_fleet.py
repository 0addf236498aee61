import re
from pathlib import Path

from rollwright.sandbox.demo.fleet import seed
from rollwright.sandbox.demo.gcp_user import GcpUser

PAGE = (Path(__file__).parents[3] / "docs/reference/sandbox-gcp.md").read_text()


def test_the_default_fleet_has_what_the_gcloud_examples_name(sandbox):
    seed(sandbox)
    user = GcpUser(sandbox)
    ((name, zone),) = set(re.findall(r"^gcloud .* (\S+) --zone (\S+)", PAGE, re.MULTILINE))
    (template,) = re.findall(r"--version template=(\S+)", PAGE)

    assert user.call("GET", f"zones/{zone}/instanceGroupManagers/{name}")["status"]["isStable"]
    assert user.call("GET", f"global/instanceTemplates/{template}")["name"] == template
    assert [group["name"] for group in user.command(action="plan")["groups"]] == [name]
