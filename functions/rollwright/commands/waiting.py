"""Whether a rollout has ended, judged from status reports."""

from typing import NamedTuple

from rollwright.commands.reports import OBSERVING, ON_A_BAD_IMAGE, Report
from rollwright.model.control import Stage
from rollwright.model.reasons import Action, Reason
from rollwright.policy.values import capitalised

Awaited = dict[tuple[str, str], Report]
"""By cloud and track, the release that is waited for. Newer ones may come meanwhile."""
_DONE = (Stage.DONE, ON_A_BAD_IMAGE)


class Verdict(NamedTuple):
    outcome: str
    """running, finished or failed."""
    detail: str


def awaited(status: Report, image: str | None) -> Awaited:
    """The newest release of each track, or only the one that is named."""
    releases = {(t["cloud"], t["track"]): t["named" if image else "newest"] for t in status["channels"]}
    return {track: release for track, release in releases.items() if release}


def verdict(status: Report, releases: Awaited) -> Verdict:
    running = [track["problem"] for track in status["channels"] if track["problem"]]
    behind, passed = {}, set()
    for track in status["channels"]:
        if not (release := releases.get((track["cloud"], track["track"]))):
            continue
        course = _Course(status, track, release)
        for group in course.groups:
            is_failing = (group["action"], group["reason"]) == (Action.HOLD, Reason.FAILING)
            if is_failing and not course.is_superseded:
                return Verdict("failed", f"{group['name']}: {group['detail']}")
        match course.end():
            case Verdict("failed") as failure:
                return failure
            case Verdict(_, detail):
                running.append(detail)
            case last:
                passed.add((release["name"], last["name"]))
        if not course.is_superseded:
            behind.update({group["key"]: group for group in course.groups if group["behind"]})
    moving = (group for group in behind.values() if group["action"] not in (Action.HOLD, Action.NONE))
    running += (f"{group['name']}: {group['detail']}" for group in moving)
    if running:
        return Verdict("running", running[0])
    for group in behind.values():
        if group["reason"] != Reason.PAUSED:
            return Verdict("failed", f"{group['name']} did not get the image. {group['detail']}")
    if not passed:
        sources = " or ".join(sorted({track["source"] for track in status["channels"]}))
        return Verdict("failed", f"There is no image to roll out{f' among {sources}' * bool(sources)}.")
    names = (last if last == name else f"{last}, which supersedes {name}," for name, last in passed)
    where = f" up to {status['last_wave']}" if "last_wave" in status else ""
    pinned = sorted(group["name"] for group in status["groups"] if group["reason"] == Reason.PINNED)
    stay = f" Pinned, and left as they are: {', '.join(pinned)}." if pinned and not _is_pinned(status) else ""
    verb = "are" if len(passed) > 1 else "is"
    return Verdict("finished", f"{' and '.join(sorted(names))} {verb} rolled out{where}.{stay}")


def passes_that_count(track: Report, wave: Report, release: Report) -> list[Report]:
    """For the newest release only the wave's last promotion counts, since this may be its second rollout."""
    is_superseded = (track["newest"] or release)["id"] != release["id"]
    return list(filter(None, wave["passed"] if is_superseded else [wave["promoted"]]))


def _is_pinned(status: Report) -> bool:
    return any(track["pinned"] for track in status["channels"])


class _Course:
    """One release's way through the waves of one track."""

    def __init__(self, status: Report, track: Report, release: Report) -> None:
        self.track, self.release, cloud = track, release, track["cloud"]
        self.groups = [g for g in status["groups"] if g["cloud"] == cloud and track["track"] in g["tracks"]]
        self.quarantined = {entry["id"]: entry["detail"] for entry in status["quarantine"]}
        self.is_observing = status["mode"] == "observe"
        self.newest = track["newest"] or release
        self.is_superseded = self.newest["id"] != release["id"]

    def end(self) -> Verdict | Report:
        """The release that has passed the last wave, this one or a newer one. Or else, why none has."""
        if self.release["id"] in self.quarantined:
            return Verdict("failed", self.quarantined[self.release["id"]])
        waves = self.track["waves"]
        if self.is_superseded and (last := self._passed(waves[-1])):
            return last
        first = waves[0]
        is_begun = self._covers(first["image"]) or self._passed(first)
        if not is_begun and (why := self._why_barred(first) or self._why_not_begun(first)):
            return why
        last = self.release
        for wave in waves:
            if passed := self._passed(wave):
                last = passed
            elif wave["stage"] in _DONE and self._covers(wave["image"]):
                # It is done without proof when no later group needs the image, and then no wave follows.
                last = wave["image"]
                if not any(group["behind"] for group in self.groups):
                    break
            else:
                is_overtaken = self._covers(first["image"]) and first["image"]["id"] != self.release["id"]
                return (None if is_overtaken else self._why_barred(wave)) or self._waiting_at(wave)
        return last

    def _covers(self, other: Report | None) -> bool:
        if not other or other["id"] in self.quarantined:
            return False
        counts = "rank" in other and (not self.track["pinned"] or other["id"] == self.newest["id"])
        return bool(other["id"] == self.release["id"] or (counts and other["rank"] > self.release["rank"]))

    def _passed(self, wave: Report) -> Report | None:
        passed = passes_that_count(self.track, wave, self.release)
        covering = [other for other in passed if self._covers(other)]
        if any(other["id"] == self.release["id"] for other in covering):
            return self.release
        return covering[-1] if covering else None

    def _why_barred(self, wave: Report) -> Verdict | None:
        """By `max_severity`. A scan may yet come, but a finding stays."""
        barred = (each for each in wave.get("barred", ()) if each["id"] == self.release["id"])
        return next((Verdict("failed" if b["finding"] else "running", b["cause"]) for b in barred), None)

    def _why_not_begun(self, first: Report) -> Verdict | None:
        name, newest = self.release["name"], self.newest["name"]
        if self.track["pinned"]:
            pin = f"{name} waits, because {self.track['name']} is pinned to {newest}."
            return Verdict("running", pin) if self.is_superseded and not self._covers(self.newest) else None
        if (cause := self.quarantined.get(self.newest["id"])) and self.newest["rank"] > self.release["rank"]:
            return Verdict("failed", f"{name} was passed over for {newest}, which is quarantined. {cause}")
        if first["stage"] in (*_DONE, Stage.WAITING):
            detail = f"{name} waits for the channel's min_age, or for {first['label']}."
            return Verdict("running", self._pause() or detail)
        return None

    def _waiting_at(self, wave: Report) -> Verdict:
        where = f"{capitalised(wave['label'])} of {self.track['name']}"
        if wave["stage"] == Stage.BLOCKED:
            return Verdict("failed", f"{where} is blocked: no group there can test the image.")
        pause = self._pause()
        progress = (
            f"{where}: {'paused' if pause else wave['stage']}, {wave['done']} of {wave['groups']} groups."
        )
        return Verdict("running", f"{progress} {pause}".strip())

    def _pause(self) -> str:
        """Or a freeze. A group that is paused by itself is held, and stops no other."""
        if self.is_observing:
            return OBSERVING
        stops = (Reason.PAUSED, Reason.FROZEN)
        paused = (g for g in self.groups if g["action"] == Action.WAIT and g["reason"] in stops)
        return next((str(group["detail"]) for group in paused), "")
