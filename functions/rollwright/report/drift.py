"""The drift function's open findings. Its records hold paths and hashes, so no value can show."""

from datetime import datetime, timedelta

from rollwright.drift.memory import KIND, Record
from rollwright.drift.model import Verdict, stack_name
from rollwright.drift.recording import INCOMPLETE
from rollwright.report.document import Drift, DriftedStack, DriftFinding
from rollwright.state.store import Document, Store


def read_drift(store: Store, now: datetime, every: timedelta) -> Drift:
    """`every` is the time between two detections of a stack."""
    stored = store.scan(KIND)
    records = {name: Document(store, KIND, name, Record, stored[name]).value for name in sorted(stored)}
    stacks = [
        _stack(name, record, now - 2 * every)
        for name, record in records.items()
        if record.scope and record.scope != name
    ]
    unknown = [name for name, record in records.items() if record.scope == name and record.unknown]
    shown = [stack for stack in stacks if stack.findings or not stack.complete]
    return Drift(len(stacks), sorted(shown, key=lambda stack: -len(stack.findings)), unknown)


def _stack(stack_id: str, record: Record, stale_before: datetime) -> DriftedStack:
    findings = []
    # `runs` also has what came back after it was resolved, of which people have yet to be told.
    for key in {*record.told, *record.runs} - {INCOMPLETE}:
        resource, slash, path = record.places.get(key, "").partition("/")
        verdict = Verdict.UNVERIFIED if key in record.doubted else Verdict.REAL
        findings.append(DriftFinding(resource, slash + path, verdict))
    findings.sort(key=lambda finding: (finding.resource, finding.path))
    is_complete = not record.incomplete and bool(record.detected and record.detected >= stale_before)
    return DriftedStack(stack_name(stack_id), stack_id, record.scope, record.detected, is_complete, findings)
