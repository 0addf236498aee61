"""State that an earlier version stored opens whole. The fixtures come from record.py, and never change."""

import gzip
import json
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from rollwright.aws.rollout.groups import cached_summaries
from rollwright.aws.rollout.templates.aliases import SavedAlias
from rollwright.aws.rollout.updates import tokens as aws_tokens
from rollwright.drift.memory import Record
from rollwright.errors import RollwrightError
from rollwright.gcp.rollout.restore import restore_of
from rollwright.gcp.rollout.updates import tokens as gcp_tokens
from rollwright.model.opaque import unpack
from rollwright.model.phases import Active, Idle, Soaked, Soaking, Starting, UntilSettingsChange
from rollwright.model.records import Records
from rollwright.policy.load import parse_policy
from rollwright.state import history
from rollwright.state.control import StoredState, read_control
from rollwright.state.deployed import read_policy
from rollwright.state.records import StoredRecords
from rollwright.state.store import FORMAT, Document
from tests.memory_store import MemoryStore

TIME = "2027-01-02T07:00:00Z"
RENAMED = {"update_policy": "loan", "min_ready": "pace", "version": "detour"}


def fixture(format, cloud):
    return Path(__file__).with_name(f"format-{format}-{cloud}.json")


def store_of(documents):
    store = MemoryStore()
    for kind, named in documents.items():
        for name, document in named.items():
            store.put(kind, name, gzip.compress(json.dumps(document).encode()), None)
    return store


def load(format, cloud):
    """A store with the fixture in it, and the data of each document."""
    documents = json.loads(fixture(format, cloud).read_text())
    data = {kind: {name: each["data"] for name, each in named.items()} for kind, named in documents.items()}
    return store_of(documents), data


def upgraded(control, **shard):
    """The state that format 1 gives, with this control record and this one shard."""
    name = "shared" if "memo" in shard else "00"
    documents = {
        "control": {"control": {"format": 1, "data": control}},
        "groups": {name: {"format": 1, "data": shard}},
    }
    return StoredState(store_of(documents), "aws", None).value


def plain(value):
    return json.loads(msgspec.json.encode(value))


def without(document, *keys):
    return {key: value for key, value in document.items() if key not in keys}


def with_old_names(value):
    return {RENAMED.get(key, key): each for key, each in plain(value).items()}


def records_in(data):
    return {
        key: record for shard in data["groups"].values() for key, record in shard.get("groups", {}).items()
    }


@pytest.fixture(params=["aws", "gcp"])
def cloud(request):
    return request.param


def test_the_present_format_has_a_fixture(cloud):
    assert fixture(FORMAT, cloud).exists()


def test_the_fixtures_of_format_1_are_as_they_were_released(cloud):
    released = {"aws": "5a932db42a25070a", "gcp": "433ebe9a0a534901"}

    assert sha256(fixture(1, cloud).read_bytes()).hexdigest()[:16] == released[cloud]


def test_format_2_loses_no_field(cloud):
    store, data = load(2, cloud)

    state = StoredState(store, cloud, None).value

    assert plain(state.control) == data["control"]["control"]
    assert plain(state.records.groups) == records_in(data)
    assert plain(state.control).keys() >= {
        "lease",
        "groups",
        "tracks",
        "quarantine",
        "pauses",
        "pins",
        "outbox",
    }
    assert {type(each.phase) for each in state.control.groups.values()} >= {Idle, Starting, Soaking}


def test_the_adapters_lose_no_field_of_format_2(cloud):
    state = StoredState(load(2, cloud)[0], cloud, None).value
    token_of = {"aws": aws_tokens, "gcp": gcp_tokens}[cloud].token_of
    operations = [
        each.phase.operation for each in state.control.groups.values() if isinstance(each.phase, Active)
    ]
    records = state.records.groups.values()

    assert [plain(token_of(each)) for each in operations] == [plain(each.token) for each in operations] != []
    assert [plain(restore_of(each.restore)) for each in records] == [plain(each.restore) for each in records]
    assert [plain(cached_summaries(each.cache)) for each in records] == [
        plain(each.cache) for each in records
    ]


def test_the_control_record_of_format_1_keeps_everything_that_concerns_no_single_group(cloud):
    store, data = load(1, cloud)
    old, control = data["control"]["control"], read_control(store).value

    kept = without(plain(control), "groups", "pauses", "commands")

    assert kept == without(old, "jobs", "holds", "stalls", "pauses", "commands")
    assert {subject: str(pause) for subject, pause in control.pauses.items()} == old["pauses"]
    assert control.commands.keys() == set(old["commands"])
    assert parse_policy(read_policy(store)).channel("web").wave(2).approval


def test_the_jobs_soaks_holds_and_stalls_of_format_1_become_the_groups_states(cloud):
    store, data = load(1, cloud)
    old, records = data["control"]["control"], records_in(data)

    states = read_control(store).value.groups

    for key, job in old["jobs"].items():
        operation = states[key].phase.operation
        assert without(plain(operation), "kind", "token") == without(job, "work", "ticket", "applies")
        token = (
            plain(aws_tokens.token_of(operation))
            if cloud == "aws"
            else with_old_names(gcp_tokens.token_of(operation))
        )
        # The schedule takes the deadline's place, and is worked out at the next look.
        assert (operation.kind, without(token, "type")) == (job["work"], without(job["ticket"], "deadline"))
    soaks = {key: record["soak"] for key, record in records.items() if "soak" in record}
    assert {key: without(plain(states[key].phase), "phase") for key in soaks} == soaks != {}
    assert {key: without(plain(each.hold), "hold") for key, each in states.items() if each.hold} == old[
        "holds"
    ]
    assert {key: plain(each.stall) for key, each in states.items() if each.stall} == old["stalls"]
    assert {key for key, each in states.items() if each.cleanup_due} == {
        k for k, r in records.items() if r.get("untidy")
    }


def test_the_groups_records_of_format_1_lose_no_field(cloud):
    store, data = load(1, cloud)
    old = records_in(data)

    records = StoredRecords(store).value.groups

    assert {key: without(plain(each), "cache", "restore") for key, each in records.items()} == {
        key: without(each, "memo", "soak", "untidy") for key, each in old.items()
    }
    for key, record in records.items():
        own = (
            plain(cached_summaries(record.cache))
            if cloud == "aws"
            else with_old_names(restore_of(record.restore))
        )
        assert own == old[key]["memo"]


@pytest.mark.parametrize(
    ("job", "phase", "token"),
    [
        ({}, {"phase": "starting"}, aws_tokens.RetagToken()),
        ({"ticket": {"retagged": True}, "ended": TIME}, {"phase": "verifying"}, aws_tokens.RetagToken(True)),
        ({"ticket": {"stack": "s"}, "missed": TIME}, {"missing_since": TIME}, aws_tokens.StackToken("s")),
        (
            {"ticket": {"stack": "s", "created": True}, "failure": {"blame": "group", "detail": "No."}},
            {"phase": "starting", "refused": {"words": "No."}},
            aws_tokens.StackToken("s", True),
        ),
        (
            {
                "ticket": {
                    "stack": "s",
                    "group": "g",
                    "after": "",
                    "preferences": {},
                    "desired": False,
                    "twins": {},
                },
                "failure": {"blame": "image", "detail": "Ill."},
                "judged": True,
                "stopped": True,
            },
            {"phase": "stopping", "failure": {"blame": "image", "detail": "Ill."}, "sent": True},
            aws_tokens.StackToken("s", refresh=aws_tokens.RefreshToken("g", "", {}, False, {})),
        ),
    ],
)
def test_each_state_of_a_job_has_its_phase(job, phase, token):
    job = {"id": "1", "work": "roll", "reason": "", "created": TIME, "images": {}} | job
    soak = {"releases": ["v2"], "since": TIME, "passed": True, "confirmed": True}

    found = upgraded(
        {"jobs": {"a": job}}, groups={"a": {"name": "a", "scope": "", "soak": soak}}
    ).control.groups["a"]

    assert plain(found.phase).items() >= phase.items()
    assert (aws_tokens.token_of(found.phase.operation), type(found.phase.interrupted)) == (token, Soaked)


def test_the_rarer_fields_of_format_1_are_kept():
    refusal = "Its failed update could not be stopped: Denied: no. Mend that; each sweep tries again."
    control = {
        "holds": {
            "a": {"reason": "refresh-failed", "detail": "No.", "settings": "0123"},
            "b": {"reason": "rolled-back", "detail": "", "releases": ["v2"], "go_back": True, "lifted": True},
        },
        "uncontested": {"a": ["v1"]},
        "refusals": {"a": refusal},
        "stalls": {"eu-west-1": {"since": TIME, "told": True}},
    }
    memo = {
        "lineage": {"i": ["j", TIME]},
        "aliases": {"r/a b": {"lt": ["$Latest", 3, "x"]}},
        "left_to": {"lt": "a"},
    }

    state = upgraded(control, memo=memo)

    a, b = state.control.groups["a"], state.control.groups["b"]
    assert (a.hold, a.may_replace, a.refusal.words) == (
        UntilSettingsChange("refresh-failed", "No."),
        ("v1",),
        "Denied: no.",
    )
    assert (b.hold.must_leave, b.hold.lifted, list(state.control.outages)) == (True, True, ["eu-west-1"])
    assert unpack(state.records.shared["alias lt r/a b"], SavedAlias) == ("$Latest", 3, "x")
    assert without(plain(state.records.shared), "alias lt r/a b") == {
        "lineage": memo["lineage"],
        "left-to lt": "a",
    }


@pytest.mark.parametrize(
    "tail",
    [
        "",
        " by me",
        " (why)",
        " by a (b) (c)",
        ", for every cloud",
        " by me (a\nb, for every cloud), for every cloud",
    ],
)
def test_a_pause_of_format_1_reads_as_before(tail):
    note = f"on 2027-01-02 at 06:13 UTC{tail}"

    pause = upgraded({"pauses": {"*": note}}).control.pauses["*"]

    assert (str(pause), pause.every_cloud) == (note, tail.endswith("cloud"))


def test_the_first_pass_stores_format_2_even_if_nothing_has_changed(cloud):
    store, _ = load(1, cloud)
    stored = StoredState(store, cloud, None)

    stored.save_control(stored.control.value)

    assert read_control(store).is_current


def test_a_crash_between_the_writes_of_an_upgrade_loses_no_soak(cloud):
    store, _ = load(1, cloud)
    stored = StoredState(store, cloud, None)
    before = stored.control.value.groups

    stored.save_records(
        Records({key: replace(each, wave=9) for key, each in stored.records.value.groups.items()})
    )

    assert read_control(store).value.groups == before


@pytest.mark.parametrize("format", [1, 2])
def test_the_history_loses_no_field(format, cloud):
    store, data = load(format, cloud)

    entries = {event.id: plain(event) for event in history.read(store).events}

    assert entries == {entry["id"]: entry for page in data["history"].values() for entry in page["entries"]}
    assert {entry["event"] for entry in entries.values()} >= {"roll", "failed", "pause", "promoted"}


@pytest.mark.parametrize("format", [1, 2])
def test_the_drift_records_lose_no_field(format):
    store, data = load(format, "aws")

    records = {name: Document.read(store, "drift", name, Record).value for name in data["drift"]}

    assert plain(records) == data["drift"]
    assert any(record.told and record.known for record in records.values())


def test_a_later_format_is_refused_with_the_remedy():
    store = store_of({"control": {"control": {"format": FORMAT + 1, "data": {}}}})

    with pytest.raises(RollwrightError, match="Upgrade Rollwright"):
        read_control(store)
