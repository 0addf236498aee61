"""Changes that go through templates, aliases and stacks. Each yields once its fleet stands."""

from functools import partial

from tests.aws.test_aliases import DRIFT, edit
from tests.aws.test_shapes import mixed
from tests.deadlines.ageing import limited_to, skip
from tests.fleets import HOUR, MINUTE, WEB, in_wave, kinds, until
from tests.organisation import stacks


def release(user, bad):
    user.sandbox.advance(MINUTE)
    yield
    user.publish("v02")
    if bad:
        user.sandbox.break_image("v02")


def shared(user, alias, bad=False, tags=None):
    spec = user.template("shared", "v01", alias)
    for wave, name in enumerate("ab", 1):
        user.group(name, "", 1, in_wave(wave) | (tags or {}), LaunchTemplate=spec)
    yield from release(user, bad)
    return spec


def edited(user, alias, bad=False, source="1"):
    spec = yield from shared(user, alias, bad, DRIFT)
    until(user, lambda: user.updates("a"), 15)
    edit(user, spec, source, InstanceType="m6i.xlarge")


def rolled_back(user, fleet):
    list(fleet(user))
    until(user, lambda: "finished" in kinds(user))
    yield
    # Through the queue, which delivers it again after a crash, as an operator would.
    body = '{"action": "rollback", "channel": "web"}'
    user.client("sqs").send_message(
        QueueUrl=user.sandbox.function_environment("rollwright")["ROLLWRIGHT_QUEUE"], MessageBody=body
    )
    until(user, lambda: user.command(action="status")["quarantine"], 5 * MINUTE)


def two_templates(user, bad=False):
    other = {
        "InstanceType": "m5.large",
        "LaunchTemplateSpecification": user.template("other", "v01", "$Default"),
    }
    policy = mixed(user.template("main", "v01", "$Latest"), {"InstanceType": "m6i.large"}, other)
    user.group("a", "", 2, WEB, MixedInstancesPolicy=policy)
    yield from release(user, bad)


def by_attributes(user, alias, bad=False):
    wanted = {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}}}
    user.group("a", "", 2, WEB, MixedInstancesPolicy=mixed(user.template("main", "v01", alias), wanted))
    yield from release(user, bad)


def through_stack(user, policy=None, bad=False):
    stacks.create(user, size=2, Group=stacks.group("app", policy=policy))
    yield from release(user, bad)


def tagged(user, how, image=False):
    user.group("a", "v01", 2, WEB | {"rollwright-on-tags": how, "team": "shop"}, version="$Latest")
    user.sandbox.advance(MINUTE)
    yield
    user.set_tags("a", {"team": "pay"})
    if image:
        user.publish("v02")


def renewal(user):
    user.group("a", "v01", 2, WEB, version="$Latest")
    skip(user, 23 * HOUR + 10 * MINUTE)
    yield
    user.sandbox.set_policy(limited_to("1d"))


def twins(user):
    spec = user.template("main", "v01", "$Latest")
    user.group("a", "", 1, LaunchTemplate=spec)
    edit(user, spec, "1", KeyName="on-call")
    user.resize("a", 3)
    edit(user, spec, "1", KeyName="on-call")
    yield
    user.set_tags("a", WEB | DRIFT)


SCENARIOS = {
    "latest": partial(shared, alias="$Latest"),
    "default": partial(shared, alias="$Default"),
    "latest-bad": partial(shared, alias="$Latest", bad=True),
    "default-bad": partial(shared, alias="$Default", bad=True),
    "latest-edited": partial(edited, alias="$Latest"),
    "default-edited": partial(edited, alias="$Default"),
    "latest-edited-bad": partial(edited, alias="$Latest", bad=True, source="$Latest"),
    "default-edited-bad": partial(edited, alias="$Default", bad=True, source="$Latest"),
    "latest-rollback": partial(rolled_back, fleet=partial(shared, alias="$Latest")),
    "default-rollback": partial(rolled_back, fleet=partial(shared, alias="$Default")),
    "mixed": two_templates,
    "mixed-bad": partial(two_templates, bad=True),
    "attributes": partial(by_attributes, alias="$Latest"),
    "attributes-bad": partial(by_attributes, alias="$Latest", bad=True),
    "attributes-rollback": partial(rolled_back, fleet=partial(by_attributes, alias="$Latest")),
    "stack-rollback": partial(rolled_back, fleet=through_stack),
    "stack": through_stack,
    "stack-bad": partial(through_stack, bad=True),
    "stack-rolling-bad": partial(through_stack, policy=stacks.ROLLING, bad=True),
    "tags": partial(tagged, how="refresh"),
    "tags-and-image": partial(tagged, how="refresh", image=True),
    "retag": partial(tagged, how="retag"),
    "renewal": renewal,
    "twins": twins,
}
