"""What `wait` waits for: the end of a rollout, one wave's promotion, or a check that is wanted."""

from rollwright.commands.reports import Report
from rollwright.commands.waiting import Awaited, Verdict, passes_that_count, verdict
from rollwright.errors import UnknownNameError, unknown
from rollwright.policy.values import folded, wave_word


def judge(
    status: Report, releases: Awaited, image: str | None, wave: str | None, check: str | None
) -> Verdict:
    """An unknown wave or check is refused at once, even before the image is published."""
    status = _up_to_wave(status, wave) if wave else status
    checked = _waves_with_check(status, check) if check else []
    if image and not releases:
        return _unlisted(status, image)
    return _check_verdict(status, releases, checked, folded(check)) if check else verdict(status, releases)


def _unlisted(status: Report, image: str) -> Verdict:
    """For an image that no track has. A failed one may have been deleted since."""
    for entry in status["quarantine"]:
        if image in (entry["id"], entry["name"]):
            return Verdict("failed", entry["detail"])
    channel = next((track["name"] for track in status["channels"]), "the channel")
    return Verdict("running", f"{image} is not yet an image of {channel}.")


def _up_to_wave(status: Report, typed: str) -> Report:
    """The status as if the channel ended with this wave, which is named by its number or its name."""
    waves = [wave for track in status["channels"] for wave in track["waves"]]
    named = [wave for wave in waves if wave_word(typed) in (str(wave["wave"]), folded(wave["name"]))]
    if not named:
        known = ", ".join(dict.fromkeys(wave["label"] for wave in waves))
        raise UnknownNameError(f"The channel has no wave {typed}. Its waves are: {known}.")
    last = named[0]["wave"]
    tracks = [t | {"waves": [w for w in t["waves"] if w["wave"] <= last]} for t in status["channels"]]
    return status | {
        "channels": [track for track in tracks if track["waves"] and track["waves"][-1]["wave"] == last],
        "groups": [group for group in status["groups"] if group["wave"] <= last],
        "last_wave": named[0]["label"],
    }


def _waves_with_check(status: Report, name: str) -> list[tuple[Report, Report]]:
    """Each with its track. Of a status that ends with one wave, only that wave counts."""
    tracks = status["channels"]
    waves = [(t, wave) for t in tracks for wave in t["waves"][-1 if "last_wave" in status else 0 :]]
    names = {check["name"] for _, wave in waves for check in wave["checks"]}
    if folded(name) not in names:
        raise unknown("check", name, names)
    return [(t, wave) for t, wave in waves if any(check["name"] == folded(name) for check in wave["checks"])]


def _check_verdict(
    status: Report, releases: Awaited, waves: list[tuple[Report, Report]], name: str
) -> Verdict:
    """It has finished once the check is wanted, or when no wave will want it again."""
    ahead = []
    for track, wave in waves:
        if not (release := releases.get((track["cloud"], track["track"]))):
            continue
        result = next(check["result"] for check in wave["checks"] if check["name"] == name)
        is_there = wave["image"] and wave["image"]["id"] == release["id"]
        if is_there and result == "wanted":
            return Verdict("finished", f"{release['name']} needs the check {name} in {wave['label']}.")
        passed = [each["id"] for each in passes_that_count(track, wave, release)]
        is_past = result != "later" if is_there else release["id"] in passed
        if not is_past or any(entry["id"] == release["id"] for entry in status["quarantine"]):
            ahead.append(release["name"])
    whole = verdict(status, releases)
    if not ahead and releases:
        return Verdict("finished", f"No wave needs the check {name} of that image any more.")
    if whole.outcome == "finished":
        return Verdict("failed", f"{ahead[0]} will never need the check {name}. {whole.detail}")
    return whole
