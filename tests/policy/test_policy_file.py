"""The policy file, as people really write and save it."""

from datetime import datetime, timedelta

import pytest

from rollwright.errors import BadInputError
from rollwright.policy.load import MAX_BYTES, load_policy, parse_policy
from rollwright.policy.values import Window

TEXT = """\
# Équipe plateforme
mode: Observe
channels:
  Web:
    aws: {name: "café-*", owners: [012345678901], tags: {approved: true}}
    waves:
      01: {soak: 1h 30m}
groups:
  - match: api-*
    channel: WEB
    wave: 02
drift:
  accept:
    - {type: "AWS::ECS::Service", path: /DesiredCount, reason: autoscaled, expires: 2027-06-30}
"""


def test_values_are_read_as_they_were_meant():
    policy = parse_policy(TEXT.encode())

    source = policy.channel("web").aws
    assert (policy.mode, source.owners, source.tags) == ("observe", ("012345678901",), {"approved": "true"})
    assert (policy.channel("web").wave(1).soak, policy.groups[0].wave) == (timedelta(minutes=90), 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "  \n"])
def test_every_way_of_saving_gives_the_same_policy(encoding, newline):
    assert parse_policy(TEXT.replace("\n", newline).encode(encoding)) == parse_policy(TEXT.encode())


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "channels:\n  # web: {}\n"])
def test_an_empty_file_means_the_defaults(text):
    assert parse_policy(text.encode()) == parse_policy(None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max_paralel: 3", "nearest is 'max_parallel'"),
        ("soak: 3m", "does not belong here"),
        ("channels: {web: {waves: {1: {mode_: 1}}}}", "The keys here are soak, window, approval"),
        ("groups: [{match: a, max_paralel: 1}]", "The keys here are match, tags, account"),
        ("freezes: [{from: 2028-01-03, to: 2027-12-18}]", "ends before it starts"),
        ("freezes: [{from: 2027-12-18}]", "needs both `from` and `to`"),
        ("freezes: [{from: 2027-12-18, to: 2027-12-20, calendar: a}]", "not both"),
        (
            "freezes:\n- to: 2027-12-18\n  from: 18/12/2027",
            r"line 3, freezes\[0\].from: '18/12/2027' is not a date",
        ),
        ("freezes: [{from: 2027-02-30, to: 2027-12-18}]", "day is out of range"),
        ("freezes: [{from: 2027-12-18 17:00, to: 2027-12-20}]", "names no time zone"),
        ("freezes: [{calendar: a, waves: [prod]}]\nchannels: {a: {waves: {2: {name: prod1}}}}", "is 'prod1'"),
        ("channels: {web: {waves: {1: {name: a}, 2: {name: A}}}}", "Two waves have the name"),
        ("channels: {web: {waves: {1: {name: 2}}}}", "must not be a number"),
        ("channels: {web: {waves: {1: {checks: [smoke test]}}}}", "not a check's name"),
        ("groups: [{match: '*', tags: {env: }, channel: web}]", "needs a value for each tag"),
        ("groups: [{match: '*', tags: {}, channel: web}]", "needs a value for each tag"),
        ("groups: [{match: a, one_at_a_time: true}]", "is a name that the groups share"),
        ("groups: [{match: a, one_at_a_time: off}]", "is a name that the groups share"),
        ("freezes:\n- calendar: a\n  channels: web, api", "'web, api' is not one channel"),
        ("freezes: [{calendar: a, channels: ['*']}]", "is not one channel"),
        ("groups: [{match: a, on_tags: often}]", "Write refresh or retag"),
        ("groups: [{match: a, max_instance_age: 30m}]", "at least 1d, or else null. Note that 30m is"),
        ("channels: {web: {patch_within: 7m}}", "`patch_within` must be at least 1h"),
        ("channels: {web: {patch_within: 1d, min_age: 2d}}", "no less than `min_age`"),
        ("max_parallel: !!int x", "Remove the tag"),
        ("mode: dry-run", "line 1, mode: 'dry-run' is not allowed. Write apply or observe"),
        ("channels: {web: {waves: {1: {approval: yes}}}}", "Write true or false"),
        ("channels: {web: {waves: {01: {soak: 1m}, 1: {soak: 2m}}}}", "wave 1 is given twice"),
        ("channels:\n web:\n  waves:\n   1: {}\n   2:\n    soak: 3", "line 6, channels.web.waves.2.soak:"),
        ("channels:\n web:\n  waves:\n   last: {}", "line 4, channels.web.waves.last: 'last' is not a wave"),
        ("groups:\n- match: a\n- channel: web", r"line 3, groups\[1\]: `match` is missing"),
        ("groups: [{match: a, refresh: {alarms: b}}]", "alarms: Expected a list, not 'b'"),
        ("mode: apply\nmode: observe", "given twice"),
        ("channels: {web: {}, Web: {}}", "given twice"),
        ("channels:\n\tweb: {}", "line 2"),
        ("max_parallel:\xa03\nmode: apply", "no-break space"),
        ("channels: {web: {min_age: 30}}", "Give a unit"),
        ("channels: {web: {aws: {name: web-*}}}", "needs `owners`"),
        ("channels: {web: {aws: {parameter: /a, image_builder: b}}}", "one source"),
        ("channels: {web: {aws: {name: a, owners: [1234]}}}", "12-digit"),
        ("channels: {web: {waves: {1: {window: '9:00-17:00'}}}}", "no time zone"),
        ("channels: {web: {waves: {1: {window: '9:00-17:00 Europe/Londn'}}}}", "Europe/London"),
        ("groups: [{match: a, refresh: {min_healthy: 101}}]", "min_healthy"),
        ("groups: [{match: a, refresh: {min_healthy: 50, max_healthy: 200}}]", "at most 100 above"),
        ("groups: [{match: a, refresh: {checkpoints: [50, 20]}}]", "ascend"),
        ("groups: [{match: a, refresh: {bake_time: 3d}}]", "48h"),
        ("groups: [{channel: web}]", "match"),
        ("[" * 5000, "nested too deeply"),
        ("#" * (MAX_BYTES + 1), "over the limit"),
        (
            "a: &a [x,x,x,x,x,x,x,x,x]\n"
            + "".join(f"{n}: &{n} [{f'*{chr(ord(n) - 1)},' * 9}]\n" for n in "bcdefgh"),
            "aliases",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_with_its_cause(text, words):
    with pytest.raises(BadInputError, match=words):
        parse_policy(text.encode())


def test_a_legacy_encoding_is_named():
    with pytest.raises(BadInputError, match="Save it as UTF-8"):
        parse_policy(TEXT.encode("cp1252"))


def test_a_file_that_would_be_overlooked_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rollwright.yml").write_text("mode: observe")

    with pytest.raises(BadInputError, match="Rename it"):
        load_policy()
    with pytest.raises(BadInputError, match="Cannot read"):
        load_policy(tmp_path / "missing.yaml")


@pytest.mark.parametrize(
    ("window", "moment", "is_open"),
    [
        ("Tue-Thu 09:00-15:00 Europe/London", "2027-01-05T09:00Z", True),
        ("Tue-Thu 09:00-15:00 Europe/London", "2027-01-05T15:00Z", False),
        ("Tue-Thu 09:00-15:00 Europe/London", "2027-01-08T10:00Z", False),
        ("Tue-Thu 09:00-15:00 europe/london", "2027-07-06T08:00Z", True),
        ("Tue-Thu 09:00-15:00 Europe/London", "2027-07-06T14:30Z", False),
        # Over midnight, it belongs to the day on which it opens.
        ("Fri 22:00-02:00 UTC", "2027-01-09T01:59Z", True),
        ("Fri 22:00-02:00 UTC", "2027-01-08T01:00Z", False),
        ("Sat-Mon 00:00-24:00 UTC", "2027-01-03T23:59Z", True),
        # The night when the clocks go forward, and the hour that happens twice when they go back.
        ("Sat 23:00-03:00 Europe/London", "2027-03-28T01:30Z", True),
        ("Sat 23:00-03:00 Europe/London", "2027-03-28T02:00Z", False),
        ("Sun 01:00-02:00 Europe/London", "2027-10-31T00:30Z", True),
        ("Sun 01:00-02:00 Europe/London", "2027-10-31T01:30Z", True),
    ],
)
def test_a_window_follows_its_local_clock(window, moment, is_open):
    assert Window.parse(window).is_open(datetime.fromisoformat(moment)) is is_open
