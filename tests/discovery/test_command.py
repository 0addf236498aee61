"""`discover` as a person runs it."""

from pathlib import Path

import pytest

from rollwright.discovery import writing
from rollwright.policy.load import parse_policy
from tests.cli.running import document, run
from tests.discovery.drafts import discover, placed
from tests.fleets import writes


@pytest.fixture
def fleet(sandbox):
    sandbox.seed_groups(["web-staging", "web"], sandbox.seed_image("web-20250101"))
    sandbox.gcp.seed.fleet(["web"], sandbox.gcp.seed.image("loose-1"))
    return sandbox


def test_it_lists_both_clouds_and_only_reads(fleet):
    seen = len(fleet.calls)

    shown = run("discover").stdout

    assert "Groups: 3. Enrolled now: 0. In the draft: 2. Left out: 1. Channels: 1." in shown
    assert "NamedGroups=web,web-staging" in shown
    assert "rollwright discover --write rollwright.yaml" in shown
    fleet.calls[seen:] = [call | {"caller": "discover"} for call in fleet.calls[seen:]]
    assert (writes(fleet, seen), list(Path().iterdir())) == ([], [])


def test_an_entry_for_one_cloud_leaves_a_namesake_on_the_other_alone(fleet):
    assert [group["cloud"] for group in discover()["groups"].values() if group["draft"]] == ["aws", "aws"]


def test_it_fits_a_narrow_terminal(fleet, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")

    lines = run("discover").stdout.splitlines()

    assert "web on aws, wave 1 (staging)" in lines
    assert max(map(len, lines)) <= 50


def test_the_draft_can_go_to_standard_output(fleet):
    assert run("discover", "--write", "-").stdout == document("discover")["policy"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mine.yaml", "never overwrites"),
        ("link", "never overwrites"),
        ("no/draft.yaml", "no folder"),
        ("", "is empty"),
    ],
)
def test_write_refuses_before_it_reads_and_loses_nothing(fleet, name, words):
    Path("mine.yaml").write_text("mode: apply\n")
    Path("link").symlink_to("elsewhere")
    seen = len(fleet.calls)

    assert words in run("discover", "--write", name, code=2).stderr

    assert (Path("mine.yaml").read_text(), Path("elsewhere").exists()) == ("mode: apply\n", False)
    assert fleet.calls[seen:] == []


def test_with_no_group_nothing_is_written(sandbox):
    assert "No group was found" in run("discover", "--write", "draft.yaml", code=2).stderr
    assert not Path("draft.yaml").exists()


def test_a_present_policy_says_who_is_enrolled(fleet):
    Path("rollwright.yaml").write_text("groups: [{match: web-staging, channel: mine}]")

    report = discover("--cloud", "aws")

    assert [group["name"] for group in report["groups"].values() if group["enrolled"]] == ["web-staging"]
    assert placed(report) == {"web-staging": ("web", 1), "web": ("web", 2)}
    assert "does not build on your present policy" in report["notes"][0]


@pytest.mark.parametrize("command", ["plan", "doctor"])
def test_with_nothing_enrolled_other_commands_point_to_it(fleet, command):
    assert "run: rollwright discover" in run(command).stdout


@pytest.mark.parametrize("cloud", ["aws", "gcp"])
def test_its_calls_do_not_grow_with_the_groups_or_the_lineages(sandbox, cloud):
    for number in range(60):
        name = f"{chr(97 + number // 26)}{chr(97 + number % 26)}-app"
        if cloud == "aws":
            sandbox.seed_groups([name], sandbox.seed_image(f"{name}-1"), size=1)
        else:
            sandbox.gcp.seed.fleet([name], sandbox.gcp.seed.image(f"{name}-1", family=name), size=1)
    seen = len(sandbox.calls)

    assert len(document("discover", "--cloud", cloud)["channels"]) == 60
    assert len(sandbox.calls) - seen <= 12


def test_a_draft_that_would_be_too_large_says_the_same_in_brief(fleet, monkeypatch):
    fleet.seed_groups(["web-*", "web-b"], fleet.seed_image("web-20250102"))
    whole = discover()["policy"]
    monkeypatch.setattr(writing, "MAX_BYTES", len(whole) - 1)

    brief = discover()["policy"]

    assert brief.count("{<<: *") == 2
    assert parse_policy(brief.encode()) == parse_policy(whole.encode())


def test_a_drafted_pattern_can_be_rehearsed(sandbox):
    sandbox.seed_groups(["api"], sandbox.seed_image("api-v1.2.3-a94f3c1"), size=1)
    run("discover", "--write", "rollwright.yaml", "--cloud", "aws")

    assert "1 of 1 group" in run("rehearse", "api", "--cloud", "aws").stdout


def test_rehearse_names_the_policy_that_took_the_place_of_the_draft(fleet, monkeypatch):
    run("discover", "--write", "rollwright.yaml", "--cloud", "aws")
    Path("other.yaml").write_text("mode: observe")
    monkeypatch.setenv("ROLLWRIGHT_POLICY", "other.yaml")

    said = " ".join(run("rehearse", "web", "--cloud", "aws", code=2).stderr.split())

    assert "Rehearsing with the policy in other.yaml." in said
    assert "Name another policy with --policy." in said


def test_a_name_that_cannot_be_printed_is_escaped_in_the_draft_and_can_be_rehearsed(sandbox):
    names = ["a\x9bb\x85c", "d\N{RIGHT-TO-LEFT OVERRIDE}"]
    sandbox.seed_groups(names, sandbox.seed_image("web-1"), size=1)

    draft = document("discover", "--write", "rollwright.yaml", "--cloud", "aws")["policy"]

    assert draft.replace("\n", "").isprintable()
    assert sorted(g["name"] for g in document("rehearse", "web", "--cloud", "aws")["groups"]) == names
