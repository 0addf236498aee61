"""Storms of unrelated events: what they cost, and that they hold up no event that matters."""

from datetime import timedelta

import pytest

from rollwright.gcp.access import open_store
from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.gcp_user import GcpUser
from rollwright.state.control import StoredState
from scripts.benchmark.fleets import FUNCTIONS
from scripts.benchmark.noise import KINDS, calls_during, settled_fleet

MIXED = "all of these in turn"
WEB = {"rollwright-channel": "web"}
BATCH = 18
"""The queue's window, and a little more."""


@pytest.mark.parametrize(("cloud", "kind"), [(cloud, kind) for cloud in KINDS for kind in KINDS[cloud]])
def test_a_storm_costs_at_most_350_calls_an_hour(sandbox, cloud, kind):
    change = settled_fleet(sandbox, cloud, 10)[kind]

    first = calls_during(sandbox, cloud, change, 300)
    later = calls_during(sandbox, cloud, change, 300, first_number=1000)

    assert first + 11 * later <= 350
    assert sandbox.functions.failures == []


class Storm:
    """Every kind of noise, for long enough to spend the allowance. It begins just after a sweep."""

    def __init__(self, sandbox, cloud, policy=""):
        self.sandbox, self.cloud, self._number = sandbox, cloud, 0
        self._change = settled_fleet(sandbox, cloud, 3)[MIXED]
        self.user = (AwsUser if cloud == "aws" else GcpUser)(sandbox)
        sandbox.set_policy(policy)
        self.user.command(action="sync")

    def rage(self, seconds):
        calls_during(self.sandbox, self.cloud, self._change, seconds, first_number=self._number)
        self._number += seconds

    def makes_a_pass(self, change, within):
        """With no sweep in that time. Only a pass reads the control record."""
        self.rage(65)
        seen = len(self.sandbox.calls)
        change()
        self.rage(within)
        calls = (call for call in self.sandbox.calls[seen:] if call["caller"] == FUNCTIONS[self.cloud])
        return any("control" in str(call["params"]) for call in calls)


def image_id(user, name):
    (found,) = user.ec2.describe_images(Filters=[{"Name": "name", "Values": [name]}])["Images"]
    return found["ImageId"]


def tag_image(user, name, **tags):
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    user.ec2.create_tags(Resources=[image_id(user, name)], Tags=pairs)


PUBLISHED = [{"ResourceType": "image", "Tags": [{"Key": "rollwright-publish", "Value": "web"}]}]
BY_NAME = "channels: {web: {aws: {name: web-*, owners: [self]}}}"
BY_TAG = "channels: {web: {aws: {tags: {tested: 'yes'}}}}"
ON_TAGS = "groups: [{match: group-0, on_tags: retag, tag_keys: [team]}]"
ON_AWS = {
    "published": ("", lambda user: user.publish("web-2")),
    "born with its tag": ("", lambda user: user.publish("web-2", None, TagSpecifications=PUBLISHED)),
    "named for a channel": (BY_NAME, lambda user: user.publish("web-2", None)),
    "copied": (
        "",
        lambda user: user.ec2.copy_image(
            Name="copy", SourceImageId=image_id(user, "web-1"), SourceRegion=user.region
        ),
    ),
    "admitted by a tag": (BY_TAG, lambda user: tag_image(user, "web-1", tested="yes")),
    "refused by a tag": (BY_TAG, lambda user: tag_image(user, "web-1", tested="no")),
    "disabled": ("", lambda user: user.ec2.disable_image(ImageId=image_id(user, "web-1"))),
    "deleted": ("", lambda user: user.ec2.deregister_image(ImageId=image_id(user, "web-1"))),
    "enrolled": ("", lambda user: user.set_tags("other-0", {" Rollwright-Channel": "web"})),
    "enrolled by the policy's tag": (
        "groups: [{tags: {Team: shop}, channel: web}]",
        lambda user: user.set_tags("other-0", {"team": "shop"}),
    ),
    "left": ("", lambda user: user.delete_tags("group-0", "rollwright-channel")),
    "a followed tag": (ON_TAGS, lambda user: user.set_tags("group-0", {"team": "shop"})),
    "its template": ("", lambda user: user.new_version("group-0", KeyName="new")),
}


def aws_storm(sandbox, policy):
    storm = Storm(sandbox, "aws", policy)
    # The storm's own deletions get a pass while there are calls to spare, which would hide the answer.
    storm.rage(20)
    return storm


@pytest.mark.parametrize("what", ON_AWS)
def test_on_aws_a_change_that_matters_gets_a_pass_with_its_own_batch(sandbox, what):
    policy, change = ON_AWS[what]
    storm = aws_storm(sandbox, policy)

    assert storm.makes_a_pass(lambda: change(storm.user), BATCH)


@pytest.mark.parametrize("policy", ["", BY_NAME, BY_TAG, ON_TAGS])
def test_on_aws_the_storm_alone_gets_no_pass_in_that_time(sandbox, policy):
    assert not aws_storm(sandbox, policy).makes_a_pass(lambda: None, BATCH)


def label_group(user, name, labels):
    body = {"allInstancesConfig": {"properties": {"labels": labels}}}
    user.call("PATCH", f"zones/us-central1-a/instanceGroupManagers/{name}", body)


def label_image(user, name, labels):
    path = f"global/images/{name}"
    user.call(
        "POST",
        f"{path}/setLabels",
        {"labels": labels, "labelFingerprint": user.call("GET", path)["labelFingerprint"]},
    )


def make_image(user, name):
    user.call("POST", "global/images", {"name": name, "family": "web"})


def make_group(user):
    template = user.sandbox.gcp.seed.template("new", "global/images/web-1", labels=WEB)
    body = {"name": "new", "targetSize": 0, "instanceTemplate": template}
    user.call("POST", "zones/us-central1-a/instanceGroupManagers", body)


AT_ONCE, NEXT_LOOK = 6, 54
ON_GOOGLE = {
    "named like the last": ("", AT_ONCE, lambda user: make_image(user, "web-2")),
    "named otherwise": ("", NEXT_LOOK, lambda user: make_image(user, "surprise")),
    "deprecated": (
        "",
        AT_ONCE,
        lambda user: user.call("POST", "global/images/web-1/deprecate", {"state": "DEPRECATED"}),
    ),
    "labelled": ("", AT_ONCE, lambda user: label_image(user, "web-1", {"tested": "yes"})),
    "enrolled": ("", NEXT_LOOK, lambda user: label_group(user, "other-0", WEB)),
    "made": ("", NEXT_LOOK, make_group),
    "paused": ("", NEXT_LOOK, lambda user: label_group(user, "group-0", {"rollwright-paused": "true"})),
    "a followed label": (
        "groups: [{match: group-0, on_tags: retag, tag_keys: [team]}]",
        NEXT_LOOK,
        lambda user: label_group(user, "group-0", {"team": "shop"}),
    ),
}


@pytest.mark.parametrize("what", ON_GOOGLE)
def test_on_google_cloud_a_change_that_matters_does_not_wait_for_the_sweep(sandbox, what):
    policy, within, change = ON_GOOGLE[what]
    storm = Storm(sandbox, "gcp", policy)

    assert storm.makes_a_pass(lambda: change(storm.user), within)


@pytest.mark.parametrize("policy", ["", ON_TAGS])
def test_on_google_cloud_the_storm_alone_gets_no_pass_in_that_time(sandbox, policy):
    assert not Storm(sandbox, "gcp", policy).makes_a_pass(lambda: None, NEXT_LOOK)


def test_a_label_that_waits_when_the_storm_ends_still_says_when_its_image_was_published(sandbox):
    storm = Storm(sandbox, "gcp", "channels: {web: {patch_within: 2d, gcp: {labels: {tested: 'yes'}}}}")
    label_image(storm.user, "web-1", {"tested": "yes"})
    storm.rage(270)
    sandbox.gcp.seed.image("surprise", family="web")
    sandbox.advance(2)
    label_image(storm.user, "surprise", {"tested": "yes"})
    labelled, seen = sandbox.world.clock.now, len(sandbox.calls)
    sandbox.advance(1)
    assert sandbox.calls[seen:] == []

    sandbox.advance(120)

    tracks = StoredState(open_store("rollwright"), "gcp", lambda: labelled).control.value.tracks
    (joined,) = (time for track in tracks.values() for id_, time in track.joined.items() if "surprise" in id_)
    assert abs(joined - labelled) < timedelta(seconds=1)
