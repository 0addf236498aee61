"""The document that a rehearsal answers with. Its keys are public."""

from collections.abc import Iterator

from rollwright.sandbox.rehearsal.launching import Request
from rollwright.sandbox.rehearsal.timeline import Line, Timeline
from rollwright.snapshot.model import Json
from rollwright.snapshot.policies import parsed, shortcomings

LONGEST_TIMER = 900
"""In seconds. A lifecycle hook that continues by itself within this time is waited out."""
_AT_WORK = ("step", "update", "going-back")


def report(timeline: Timeline, request: Request, peak: int, failures: list[str]) -> Json:
    events = sorted(timeline.events.values(), key=lambda event: event["seconds"])
    promotions = [event["seconds"] for event in events if event["event"] == "promoted"]
    end = max((timeline.seconds(timeline.changed), *promotions))
    groups = [_group(line, end) for line in timeline.lines.values()]
    groups.sort(key=lambda g: (g["wave"], g["started"] is None, g["started"], g["name"], g["key"]))
    unread = (
        f"{scope} cannot be read: {error}"
        for view in timeline.views.values()
        for scope, error in view.snapshot.unreachable.items()
    )
    crashes = (f"A function failed during the rehearsal: {message}" for message in dict.fromkeys(failures))
    fleet = request.fleet
    return {
        "channel": timeline.channel,
        "images": sorted(set(timeline.stand_ins.values())),
        "broken": request.breaks,
        "published": timeline.began.isoformat(),
        "outcome": _outcome(events, groups),
        "seconds": max(promotions, default=None),
        "until_seconds": end,
        "peak_extra_instances": peak,
        "groups": groups,
        "events": events,
        "assumptions": list(_assumptions(timeline, request)),
        "notes": [
            *["The rehearsal was stopped after a year."] * timeline.is_cut_short,
            *fleet.notes,
            *shortcomings(fleet, request.policy),
            *_undeclared_places(timeline, request),
        ],
        "problems": [*(fleet.problems or unread), *list(crashes)[:3]],
    }


def _outcome(events: list[Json], groups: list[Json]) -> str:
    if any(event["event"] == "quarantined" for event in events):
        return "quarantined"
    updated = sum(group["updated"] for group in groups)
    return "finished" if updated == len(groups) else "partial" if updated else "blocked"


def _group(line: Line, end: int) -> Json:
    member = line.member
    assert member.decision
    ends = [*(span["start"] for span in line.spans[1:]), end]
    spans = [span | {"end": stop} for span, stop in zip(line.spans, ends, strict=False)]
    # A state that the next pass of the same second has replaced was never seen.
    spans = [span for span in spans[:-1] if span["end"] > span["start"]] + spans[-1:]
    work = [span for span in spans if span["state"] in _AT_WORK]
    return {
        "name": member.listed.name,
        "key": member.key,
        "cloud": line.cloud,
        "wave": member.settings.wave,
        "instances": member.listed.size,
        "tried": line.tried,
        "updated": line.updated,
        "started": work[0]["start"] if work else None,
        "finished": work[-1]["end"] if work else None,
        "reason": str(member.decision.reason),
        "detail": member.decision.detail,
        "timeline": sorted((*spans, *line.marks), key=lambda span: (span["start"], span["end"])),
    }


def _assumptions(timeline: Timeline, request: Request) -> Iterator[str]:
    yield "Approvals and checks are given at once."
    if parsed(request.policy).mode != "apply":
        yield "The policy says `mode: observe`, and is played as if it said `mode: apply`."
    if request.fleet.aws and parsed(request.policy).channel(timeline.channel).max_severity:
        yield "On AWS, the image is scanned at once and has no finding."
    if request.breaks:
        yield "Every instance of the image fails as soon as it has booted."
    places = request.fleet.aws.places if request.fleet.aws else ()
    names = {line.member.listed.name for line in timeline.lines.values()}
    if any(
        asg.get("LifecycleHooks") for p in places for asg in p.groups if asg["AutoScalingGroupName"] in names
    ):
        minutes = LONGEST_TIMER // 60
        yield f"A lifecycle hook is answered at once, unless it continues by itself within {minutes} minutes."
    yield "An instance boots in 30 seconds, and the image is at hand in every account and Region."


def _undeclared_places(timeline: Timeline, request: Request) -> Iterator[str]:
    """Where the options found groups that a deployment with this policy would not."""
    policy, fleet = parsed(request.policy), request.fleet
    declared = {*policy.projects, *(fleet.gcp.projects[:1] if fleet.gcp else ())}
    if fleet.aws:
        home = fleet.aws.places[0]
        declared |= {f"{a.id}/{region}" for a in policy.accounts for region in a.regions or [home.region]}
        declared.add(f"{home.account}/{home.region}")
    listed = (line.member.listed for line in timeline.lines.values())
    places = {"/".join(filter(None, (group.owner, group.region))) for group in listed}
    if others := sorted(places - declared):
        yield f"The policy's `accounts` and `projects` lack {', '.join(others)}. Add that before you deploy."
