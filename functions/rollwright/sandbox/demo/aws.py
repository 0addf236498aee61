"""The demo's scenes on AWS: a good image, a bad one, and a changed tag."""

from rollwright.sandbox.demo.aws_user import AwsUser
from rollwright.sandbox.demo.fleet import BYSTANDER, ENROLLED
from rollwright.sandbox.demo.stage import Stage, expect, let_it_run


def new_image(user: AwsUser, say: Stage) -> None:
    say(
        "staging is in wave 1. api follows $Latest, and workers has a mixed instances policy: both in wave 2."
    )
    say(f"{BYSTANDER} has not opted in. All run web-1, and web-2 is published.")
    user.publish("web-2")
    let_it_run(user.sandbox, say, user.command)
    _read_back(user, say, "web-2")
    expect("the refreshes of each group", [user.updates(name) for name in ENROLLED], [1, 1, 1])
    expect("api's version", user.describe("api")["LaunchTemplate"]["Version"], "$Latest")


def bad_image(user: AwsUser, say: Stage) -> None:
    say("web-3 is published. Its instances never pass their health checks.")
    seen, serving = len(user.sandbox.notifications()), [user.instance_ids(name) for name in ENROLLED]
    user.sandbox.break_image(user.publish("web-3"))
    let_it_run(user.sandbox, say, user.command)
    for notice in user.sandbox.notifications()[seen:]:
        if notice["attributes"]["kind"] == "failed":
            say("The team is told:")
            for line in filter(None, notice["message"].splitlines()):
                say(f"  | {line}")
    _read_back(user, say, "web-2")
    expect("the instances of each group", [user.instance_ids(name) for name in ENROLLED], serving)
    expect("the refreshes of wave 2", [user.updates(name) for name in ENROLLED[1:]], [1, 1])
    say("web-4 has the fix, and needs no command.")
    user.publish("web-4")
    let_it_run(user.sandbox, say, user.command, step=600)
    _read_back(user, say, "web-4")


def changed_tags(user: AwsUser, say: Stage) -> None:
    say("A cost tag is added to api, which asks for a refresh, and workers, which asks for a retag.")
    before = {name: user.instance_ids(name) for name in ENROLLED}
    for name in ("api", "workers"):
        user.set_tags(name, {"cost-centre": "4410"})
    let_it_run(user.sandbox, say, user.command)
    for name in ("api", "workers"):
        expect(f"the tag in {name}", {tags.get("cost-centre") for tags in user.instance_tags(name)}, {"4410"})
    replaced = [name for name in ENROLLED if user.instance_ids(name) != before[name]]
    expect("the groups with new instances", replaced, ["api"])
    say("Read back from EC2: all their instances have the tag, and only those of api are new.")


SCENES = (
    ("A new AMI goes through the waves", new_image),
    ("A broken AMI stops at the canary", bad_image),
    ("A changed tag reaches the running instances", changed_tags),
)


def _read_back(user: AwsUser, say: Stage, image: str) -> None:
    running = [each for name in ENROLLED for each in user.running(name)]
    expect("the image of the enrolled groups", set(running), {image})
    expect(f"the image of {BYSTANDER}", user.running(BYSTANDER), ["web-1"])
    say(f"Read back from EC2: {len(running)} enrolled instances run {image}. {BYSTANDER} is untouched.")
