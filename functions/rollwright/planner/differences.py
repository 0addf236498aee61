"""What differs between the image that a wave's groups run and the one that waits for approval."""

from collections import Counter
from collections.abc import Callable, Iterator

from rollwright.model.image_facts import ImageFacts, Scan
from rollwright.model.images import Image
from rollwright.notices.notice import printable, shorten
from rollwright.planner.relation import is_behind
from rollwright.planner.view import View
from rollwright.planner.wave_view import WaveView
from rollwright.policy.values import spoken

FactsOf = Callable[[Image], ImageFacts | None]
"""None if the survey has not read the image. It makes no call."""

_TEXT_LIMIT, _TAGS_LISTED = 120, 12


def describe_differences(view: View, wave: WaveView, facts_of: FactsOf) -> str:
    """It compares with the image that most of the groups run. Each line has the old value, then the new."""
    assert wave.release
    if not (running := _running(view, wave)):
        return ""
    (old, groups), new = running.most_common(1)[0], wave.release.images[0]
    heading = "What changes:"
    if len(running) > 1:
        heading = f"The groups run {len(running)} images. What changes for {groups} of {running.total()}:"
    before, after = facts_of(old), facts_of(new)
    lines = [
        *_line("Name", _text(old.label), _text(new.label)),
        *_line("Age", _age(view, old), _age(view, new)),
    ]
    if before and after:
        lines += _line("Source", _source(old, before), _source(new, after))
        lines += _line("Description", *(_quoted(f.description or None) for f in (before, after)))
        lines += _tag_lines(before.tags, after.tags)
    else:
        lines.append(
            f"- {_text((new if before else old).label)} cannot be read, so only names and ages are compared."
        )
    if after and after.scan:
        lines += _scan_lines(before.scan if before else None, after.scan)
    return "\n".join((heading, *lines))


def _running(view: View, wave: WaveView) -> Counter[Image]:
    """How many of the groups that need the release run each image. A copy counts as its original."""
    found, originals = Counter[Image](), dict[str, Image]()
    for group in (each for each in wave.groups if is_behind(view, each, wave.release)):
        has = [instance.image for instance in group.listed.instances] + list(group.listed.launches)
        older = Counter(
            i for i in has if i.architecture == wave.architecture and i.release != wave.state.release
        )
        image = older.most_common(1)[0][0]
        listed = view.release_of(group, image)
        found[originals.setdefault(image.release, listed.images[0] if listed else image)] += 1
    return found


def _line(what: str, old: str, new: str) -> list[str]:
    return [f"- {what}: was {old}, now {new}"] * (old != new)


def _text(text: str) -> str:
    return shorten(printable(text), _TEXT_LIMIT)


def _quoted(text: str | None) -> str:
    return "none" if text is None else f'"{_text(text)}"'


def _age(view: View, image: Image) -> str:
    return spoken(view.now - image.created) if image.created else "unknown"


def _source(image: Image, facts: ImageFacts) -> str:
    return f"owned by {_text(image.owner)}" + f" and made from {_text(facts.made_from)}" * bool(
        facts.made_from
    )


def _tag_lines(old: dict[str, str] | None, new: dict[str, str] | None) -> Iterator[str]:
    if old is None or new is None:
        yield "- Tags: not compared, since another account's image hides them."
        return
    changed = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    for key in changed[:_TAGS_LISTED]:
        values = _quoted(old.get(key)), _quoted(new.get(key))
        yield f"- Tag {_text(key)}: was {values[0]}, now {values[1]}"
    if more := len(changed[_TAGS_LISTED:]):
        yield f"- Further tags that differ: {more}"


def _scan_lines(old: Scan | None, new: Scan) -> list[str]:
    """A finding is worth knowing even if the old image has it too."""
    before, after = _result(old) if old else "unknown", _result(new)
    return _line("Scan", before, after) or [f"- Scan: {after}, as before"] * bool(new.time)


def _result(scan: Scan) -> str:
    if not scan.time:
        return "not scanned"
    fixes = f"fixes exist for {', '.join(scan.fixable)}" if scan.fixable else "no fixes yet"
    return f"{_text(scan.worst)} at worst ({fixes})" if scan.worst else "no findings"
