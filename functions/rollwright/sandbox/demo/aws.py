"""The demo's scenes on AWS. Each begins where the one before it ended."""

from datetime import timedelta
from typing import NamedTuple

from rollwright.policy.values import spoken
from rollwright.sandbox.demo import audit
from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.fleet import BYSTANDER, ENROLLED
from rollwright.sandbox.demo.stage import Stage, expect, let_it_run
from rollwright.sandbox.demo.terminal import run_on_aws

POLICY = """\
channels: {web: {patch_within: 7d}}
groups: [{tags: {rollwright-channel: web}, max_instance_age: 30d}]
"""
_CANARY, *_LATER = ENROLLED


class _Target(NamedTuple):
    instance: str
    image: str
    health: str


def new_image(user: AwsUser, say: Stage) -> None:
    say("Three Auto Scaling groups run the image web-1: staging in wave 1, then api and workers in wave 2.")
    say("In each wave, one group goes first as the canary. An updated group soaks: its health is watched.")
    say("A build publishes web-2. Nobody runs a command.")
    user.publish("web-2")
    took = let_it_run(user.sandbox, say, user.command)
    say(f"After {spoken(took)}, all {_count_running(user, 'web-2')} instances run web-2.")
    say(f"A fourth group, {BYSTANDER}, has not opted in, and still runs web-1.")
    expect("the refreshes of each group", [user.updates(name) for name in ENROLLED], [1, 1, 1])
    expect("api's version", user.describe("api")["LaunchTemplate"]["Version"], "$Latest")


def bad_image(user: AwsUser, say: Stage) -> None:
    say("The next build, web-3, never passes a health check. The first step tries it on one extra instance.")
    seen, serving = len(user.sandbox.notifications()), [user.instance_ids(name) for name in ENROLLED]
    user.sandbox.break_image(user.publish("web-3"))
    looks: list[list[_Target]] = []
    let_it_run(user.sandbox, say, user.command, step=30, watch=lambda: looks.append(_targets(user)))

    failing = [look for look in looks if any(target.health == "unhealthy" for target in look)]
    most_bad = max(sum(target.image == "web-3" for target in look) for look in looks)
    fewest_well = min(sum(target.health == "healthy" for target in look) for look in looks)
    expect("the most instances on web-3 at once", most_bad, 1)
    expect("the fewest healthy instances", fewest_well, len(serving[0]))
    expect("the instances of each group", [user.instance_ids(name) for name in ENROLLED], serving)
    expect("the refreshes of wave 2", [user.updates(name) for name in _LATER], [1, 1])
    say(f"What {_CANARY}'s load balancer saw when web-3 failed:")
    say.table([("Instance", "Image", "Health"), *failing[0]])
    for notice in user.sandbox.notifications()[seen:]:
        if notice["attributes"]["kind"] == "failed":
            say("The team is told:")
            say.quote(notice["message"])
    say(f"Auto Scaling replaced each failed instance, so only {most_bad} ran web-3 at any time.")
    say(f"The {fewest_well} old instances of {_CANARY} stayed healthy, and kept serving throughout.")
    say(f"Wave 2 never got web-3. The same {_count_running(user, 'web-2')} instances run web-2 as before.")


def urgent_fix(user: AwsUser, say: Stage) -> None:
    say("A change freeze begins. Then web-4 is published: it repairs web-3, and has an urgent security fix.")
    now, updates = user.sandbox.world.clock.now, user.updates(_CANARY)
    start, end = (f"'{moment:%Y-%m-%d %H:%M} UTC'" for moment in (now, now + timedelta(days=3)))
    user.sandbox.set_policy(f"{POLICY}freezes: [{{reason: sales week, from: {start}, to: {end}}}]")
    user.publish("web-4")
    user.sandbox.advance(300)
    (canary,) = (group for group in user.command(action="plan")["groups"] if group["name"] == _CANARY)
    expect("the refreshes during the freeze", user.updates(_CANARY), updates)
    say.quote(f"{_CANARY}: {canary['detail']}")
    answer = run_on_aws(user.sandbox, say, "expedite", "web", "--image", "web-4", "--reason", "CVE-2027-1234")
    say.quote(answer.partition("\n\n")[0])
    took = let_it_run(user.sandbox, say, user.command)
    count = _count_running(user, "web-4")
    first = min(ENROLLED, key=lambda name: user.refreshes(name)[0]["StartTime"])
    expect("the first group to get the fix", first, _CANARY)
    say(f"After {spoken(took)}, all {count} instances run web-4. It still went to {first} first.")


def changed_tags(user: AwsUser, say: Stage) -> None:
    user.sandbox.set_policy(POLICY)
    say("After the freeze, someone adds a cost tag to two groups. AWS gives it only to future instances.")
    say("api has asked Rollwright to replace its instances in that case, and workers to tag them in place.")
    before = {name: user.instance_ids(name) for name in ENROLLED}
    for name in _LATER:
        user.set_tags(name, {"cost-centre": "4410"})
    let_it_run(user.sandbox, say, user.command)
    for name in _LATER:
        expect(f"the tag in {name}", {tags.get("cost-centre") for tags in user.instance_tags(name)}, {"4410"})
    replaced = [name for name in ENROLLED if user.instance_ids(name) != before[name]]
    expect("the groups with new instances", replaced, ["api"])
    say("Every instance of both groups has the tag, and only api's instances are new.")


MAIN_SCENES = (
    ("A good image goes through the waves", new_image),
    ("A bad image stops at the first step", bad_image),
    ("An urgent fix is expedited", urgent_fix),
    ("An auditor gets a report", audit.report),
)
SCENES = (*MAIN_SCENES, ("A changed tag reaches the running instances", changed_tags))


def _count_running(user: AwsUser, image: str) -> int:
    """Asks EC2, and fails unless every enrolled instance runs the image."""
    running = [each for name in ENROLLED for each in user.running(name)]
    expect("the image of the enrolled groups", set(running), {image})
    expect(f"the image of {BYSTANDER}", user.running(BYSTANDER), ["web-1"])
    return len(running)


def _targets(user: AwsUser) -> list[_Target]:
    """The canary's instances, as its load balancer sees them."""
    (balancer,) = user.describe(_CANARY)["TargetGroupARNs"]
    listed = user.client("elbv2").describe_target_health(TargetGroupArn=balancer)["TargetHealthDescriptions"]
    health = {each["Target"]["Id"]: each["TargetHealth"]["State"] for each in listed}
    images = user.images(_CANARY).items()
    targets = (_Target(instance, image, health.get(instance, "starting")) for instance, image in images)
    return sorted(targets, key=lambda target: target.image)
