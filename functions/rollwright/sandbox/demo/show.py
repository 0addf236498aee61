"""The demo's running order."""

from rollwright.sandbox.demo import aws, drift, gcp
from rollwright.sandbox.demo.fleet import seed
from rollwright.sandbox.demo.stage import Stage, expect
from rollwright.sandbox.server import Sandbox

_ON_FRESH_CLOUDS = (
    ("A good image on Google Cloud", gcp.play),
    ("Only real CloudFormation drift alerts anyone", drift.play),
)


def perform(stage: Stage) -> None:
    stage("This is Rollwright's real code, on simulated clouds with a simulated clock.")
    with Sandbox() as sandbox:
        # Neither a policy file in the working directory nor $ROLLWRIGHT_POLICY has a part in this.
        sandbox.set_policy(aws.POLICY)
        user = seed(sandbox)
        for title, on_aws in aws.SCENES:
            stage.title(title)
            on_aws(user, stage)
        for title, scene in _ON_FRESH_CLOUDS:
            expect("the list of failed invocations", sandbox.functions.failures, [])
            sandbox.reset()
            sandbox.set_policy("")
            stage.title(title)
            scene(sandbox, stage)
    stage.title("Every scene ended as it should.")
