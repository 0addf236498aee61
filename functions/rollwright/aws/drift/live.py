"""Asks the owning service about what CloudFormation could not read. A failed read settles nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from rollwright.aws.drift import cloud_control
from rollwright.aws.drift.reads import reads_for
from rollwright.aws.drift.reads.fitting import answer_of
from rollwright.aws.drift.reads.row import Read, Target, action_named
from rollwright.aws.session import Aws, Json
from rollwright.drift.confirm import LIVE_READ, Answer, confirm
from rollwright.drift.coverage import failed_call
from rollwright.drift.model import Difference, Finding, Verdict
from rollwright.errors import MISSHAPEN, CloudError
from rollwright.normalize.arns import Arn

# The member of a reply that says there is more, and the parameter that asks for it.
_TOKENS = {
    "NextToken": "NextToken",
    "nextToken": "nextToken",
    "NextMarker": "Marker",
    "Marker": "Marker",
    "NextContinuationToken": "ContinuationToken",
}
_KMS_ALIAS, _THROTTLE = "kms-alias", "account-throttle"

Notes = dict[str, list[str]]
"""For each property, why the reads so far have not settled it."""


@dataclass
class LiveReader:
    aws: Aws
    _keys: dict[str, str] = field(default_factory=dict)

    def settle(self, finding: Finding) -> None:
        drift, stack = finding.drift, Arn.parse(finding.drift.stack_id)
        if not (stack and drift.physical_resource_id):
            return
        notes: Notes = {}
        finding.differences = [self._resolved(d, notes) for d in finding.differences]
        target = Target(drift.resource_type, drift.physical_resource_id, finding.declared, stack)
        outcomes: dict[int, str] = {}
        passing: list[CloudError] = []
        for name in _names(_doubts(finding)):
            for read, params in reads_for(target, name):
                if name not in _names(_doubts(finding)):
                    break
                key = id(read)
                if key not in outcomes:
                    ask = partial(self._answer, read, params, target)
                    outcomes[key] = self._use(finding, action_of(read), ask, notes, passing)
                notes.setdefault(name, []).append(outcomes[key])
        if doubts := _doubts(finding):
            outcome = cloud_control.obstacle(target, doubts) or self._use(
                finding, cloud_control.ACTION, partial(cloud_control.answer, self.aws, target), notes, passing
            )
            for name in _names(doubts):
                notes.setdefault(name, []).append(outcome)
        finding.differences = [_noted(d, notes) for d in finding.differences]
        if passing:
            finding.gaps += (
                failed_call((name,), passing[0], "A live read") for name in _names(_doubts(finding))
            )

    def _use(
        self,
        finding: Finding,
        action: str,
        ask: Callable[[], Answer],
        notes: Notes,
        passing: list[CloudError],
    ) -> str:
        """Apply one read. Returns the note for what it leaves in doubt, and keeps an error that may pass."""
        try:
            answer = ask()
        except CloudError as error:
            passing += [error] * error.transient
            return _failure(action, error)
        except MISSHAPEN:
            return f"{action} did not return the value."
        confirm(finding, answer, partial(self._resolved, notes=notes))
        return f"{action} did not return the value."

    def _answer(self, read: Read, params: Json, target: Target) -> Answer:
        try:
            reply = self._whole(read.call, **params)
        except CloudError as error:
            if error.code and error.code == read.unset:
                return answer_of(read, {}, target)
            raise
        target = target._replace(then=partial(self._whole, read.then))
        return answer_of(read, read.described(reply, target), target)

    def _whole(self, call: str, /, **params: object) -> Json:
        """A reply whose lists have the entries of every page."""
        service, _, operation = call.partition(":")
        page = self.aws.call(service, operation, **params)
        reply = {key: value for key, value in page.items() if key != "ResponseMetadata"}
        while token := next((name for name in _TOKENS if page.get(name)), None):
            if params.get(_TOKENS[token]) == page[token]:
                raise LookupError
            params[_TOKENS[token]] = page[token]
            page = self.aws.call(service, operation, **params)
            reply |= {key: reply.get(key, []) + more for key, more in page.items() if isinstance(more, list)}
        return reply

    def _resolved(self, difference: Difference, notes: Notes) -> Difference:
        """Judge a difference whose rule names the one fact that it needs."""
        if difference.verdict is not Verdict.UNVERIFIED or difference.rule not in (_KMS_ALIAS, _THROTTLE):
            return difference
        is_key = difference.rule == _KMS_ALIAS
        action = "kms:DescribeKey" if is_key else "apigateway:GetAccount"
        try:
            return self._same_key(difference) if is_key else self._at_account_limit(difference)
        except CloudError as error:
            note = _failure(action, error)
        except MISSHAPEN:
            note = f"{action} did not return the value."
        notes.setdefault(difference.steps[0], []).append(note)
        return difference

    def _same_key(self, difference: Difference) -> Difference:
        declared = Arn.parse(difference.expected)
        if not (declared.resource if declared else str(difference.expected)).startswith("alias/"):
            reason = "The template names a key, and an alias can be pointed at another one."
            return difference.judged(Verdict.REAL, LIVE_READ, reason)
        if self._key_arn(difference.expected) == self._key_arn(difference.actual):
            return difference.judged(Verdict.NOISE, LIVE_READ, "KMS says that both name the same key.")
        return difference.judged(Verdict.REAL, LIVE_READ, "KMS says that these are different keys.")

    def _at_account_limit(self, difference: Difference) -> Difference:
        limit = self._throttle["burstLimit" if "Burst" in difference.steps[-1] else "rateLimit"]
        if limit == difference.actual:
            return difference.judged(Verdict.NOISE, LIVE_READ, "This is the account's own limit.")
        return difference.judged(Verdict.REAL, LIVE_READ, "This is not the account's limit.")

    @cached_property
    def _throttle(self) -> Json:
        limits: Json = self.aws.call("apigateway", "get_account")["throttleSettings"]
        return limits

    def _key_arn(self, key: object) -> str:
        name = str(key)
        if name not in self._keys:
            self._keys[name] = self.aws.call("kms", "describe_key", KeyId=name)["KeyMetadata"]["Arn"]
        return self._keys[name]


def action_of(read: Read) -> str:
    return action_named(read.call)


def _doubts(finding: Finding) -> list[Difference]:
    """The unverified differences that another reading of the resource could settle."""
    return [
        d
        for d in finding.differences
        if d.verdict is Verdict.UNVERIFIED and d.rule not in (_KMS_ALIAS, _THROTTLE)
        if d.steps and d.steps[0] in finding.declared
    ]


def _names(doubts: list[Difference]) -> list[str]:
    return list(dict.fromkeys(d.steps[0] for d in doubts))


def _failure(action: str, error: CloudError) -> str:
    """An error's message can quote a value, so only its code is passed on."""
    return f"{action} failed ({error.code or 'no code'})."


def _noted(difference: Difference, notes: Notes) -> Difference:
    if difference.verdict is not Verdict.UNVERIFIED or not difference.steps:
        return difference
    reason = " ".join(dict.fromkeys([difference.reason, *notes.get(difference.steps[0], ())]))
    return difference.judged(difference.verdict, difference.rule, reason)
