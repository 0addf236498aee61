"""Sends a command to the clouds that it is for, and joins the answers."""

import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

from rollwright.cli.options import leading_to
from rollwright.cli.reaching import Reply, chosen, local_deployment, reach
from rollwright.commands.applying import Applies, command_applies
from rollwright.commands.command import LATEST_ENTRIES, Command, parse_command
from rollwright.commands.places import ENVIRONMENT, Places
from rollwright.commands.reports import Report
from rollwright.commands.unused import unused
from rollwright.errors import BadInputError, CloudError, RollwrightError, UnknownNameError, explain
from rollwright.notices.suggestions import aimed

T = TypeVar("T")

# These lift nothing, so a cloud that has the names may be meant even where nothing would change.
_BY_NAME = ("pin", "rollback", "expedite")


class Round(Generic[T]):
    """One question to each cloud. Whatever goes wrong with one, the others are still asked."""

    def __init__(self, clouds: Iterable[str], question: Callable[[str], T]) -> None:
        self.answers: dict[str, T] = {}
        self.failures: dict[str, Exception] = {}
        self._unknown: list[UnknownNameError] = []
        for cloud in clouds:
            try:
                self.answers[cloud] = question(cloud)
            except UnknownNameError as error:
                self._unknown.append(error)
            except Exception as error:
                self.failures[cloud] = error

    @property
    def problems(self) -> list[str]:
        return [f"{cloud}: {explain(error)}" for cloud, error in self.failures.items()]

    def failure(self, before: str = "", after: str = "") -> CloudError:
        passing = all(isinstance(error, CloudError) and error.transient for error in self.failures.values())
        sentences = (f"{problem.rstrip('.')}." for problem in self.problems)
        return CloudError(" ".join((before, *sentences, after)).strip(), transient=passing)

    def refusal(self) -> Exception:
        """Why no cloud answered."""
        nearest = max(self._unknown, key=lambda error: error.likeness, default=None)
        # A cloud that refuses for another cause has found the name.
        if nearest and not any(isinstance(error, BadInputError) for error in self.failures.values()):
            return self.failure(str(nearest)) if self.failures else nearest
        first, *others = self.failures.values()
        return first if all(str(other) == str(first) for other in others) else self.failure()


def ask(
    typed: dict[str, Any],
    cloud: str | None,
    name: str,
    policy: Path | None = None,
    *,
    whole: bool = False,
    places: Places = ENVIRONMENT,
) -> Report:
    """A name need be known to only one of the clouds. With `whole`, every cloud must answer."""
    typed = {key: value for key, value in typed.items() if value is not None}
    command, clouds = parse_command(typed), chosen(cloud, places)
    has_choice = len(clouds) > 1

    def question(each: str, **fields: bool) -> Reply:
        options = leading_to(each if has_choice else cloud, name)
        try:
            reply = reach(each, name, typed | fields, policy, places)
        except RollwrightError as error:
            error.args = (aimed(str(error), options),)
            raise
        return reply._replace(report=_aimed(reply.report, options)) if options else reply

    if has_choice and command.is_for_one_cloud:
        replies = _on_one(clouds, name, command, question)
    else:
        fields = {"every_cloud": True} if has_choice else {}
        replies = Round(clouds, lambda each: question(each, **fields))
    if not replies.answers:
        raise replies.refusal()
    if whole and replies.failures:
        raise replies.failure(after="To leave that cloud out, name the other with --cloud.")
    joined = _joined({each: reply.report for each, reply in replies.answers.items()}, command)
    joined["problems"] += replies.problems
    if command.action == "status":
        joined["spare_gaps"] = [*joined.get("spare_gaps", ()), *replies.problems]
    if command.action == "plan":
        joined["notes"] += _policy_notes(replies.answers, joined)
    return joined


def _on_one(clouds: list[str], name: str, command: Command, question: Callable[..., Reply]) -> Round[Reply]:
    """Stored state nearly always tells which cloud is meant. Where it does not, a dry run on each does."""
    cannot_tell = (
        "Nothing was changed, because it is not clear which cloud is meant.",
        "Name it with --cloud.",
    )
    stored = Round(clouds, lambda each: command_applies(local_deployment(each, name), command))
    if stored.failures:
        raise stored.failure(*cannot_tell)
    meant = [each for each in clouds if stored.answers[each] is not Applies.NO]
    if {*stored.answers.values()} == {Applies.AS_SHARED_PAUSE}:
        return Round(clouds, question)
    if len(meant) != 1:
        trials = Round(clouds, lambda each: question(each, every_cloud=True, dry_run=True))
        if not all(isinstance(error, BadInputError) for error in trials.failures.values()):
            raise trials.failure(*cannot_tell)
        changing = (each for each, reply in trials.answers.items() if reply.report["changed"])
        meant = sorted({*trials.failures, *(trials.answers if command.action in _BY_NAME else changing)})
        if not meant:
            return trials
    if len(meant) > 1:
        words = shlex.join(filter(None, (command.action, command.named)))
        choices = " or ".join(f"--cloud {each}" for each in meant)
        raise BadInputError(f"`{words}` applies on both clouds, so nothing was changed. Add {choices}.")
    return Round(meant, question)


def _aimed(value: Any, options: list[str]) -> Any:
    """Make each remedy name the deployment that it came from, so that it is safe to paste."""
    if isinstance(value, str):
        return aimed(value, options)
    if isinstance(value, list):
        return [_aimed(each, options) for each in value]
    if isinstance(value, dict):
        texts = ("groups", "quarantine", "history", "detail", "message")
        return value | {key: _aimed(value[key], options) for key in texts if key in value}
    return value


def _policy_notes(replies: dict[str, Reply], joined: Report) -> list[str]:
    policies = [reply.policy for reply in replies.values() if reply.policy]
    if not any(policy.channels or policy.freezes for policy in policies):
        return []
    read = [cloud for cloud, reply in replies.items() if not reply.report["problems"]]
    return [each.note for each in unused(policies, joined["followed"], read, {*chosen(None), *replies})]


def _joined(reports: dict[str, Report], command: Command) -> Report:
    changed = [cloud for cloud, report in reports.items() if report.get("changed")]
    joined: Report = {"problems": [], "notes": [], "clouds": changed or list(reports)}
    for cloud, report in reports.items():
        for key, value in report.items():
            if isinstance(value, list):
                joined[key] = [*joined.get(key, ()), *value]
            elif key != "message":
                joined[key] = joined.get(key) or value
            elif cloud in joined["clouds"] and value not in joined.setdefault(key, ""):
                joined[key] = f"{joined[key]} {value}".strip()
    if "history" in joined:
        _limit_history(joined, command)
    return joined


def _limit_history(joined: Report, command: Command) -> None:
    entries = sorted(joined["history"], key=lambda entry: entry["time"])
    if not command.since:
        joined["history"] = entries[-(command.limit or LATEST_ENTRIES) :]
        return
    joined["history"] = entries[: command.limit]
    joined["more"] = joined["more"] or len(joined["history"]) < len(entries)
    if joined["more"]:
        joined["notes"].append(f"These are the first {command.limit} entries. For all, leave out --limit.")
