"""The manual stays true: its examples load and run, and its tables are whole."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from rollwright.cli.main import main
from rollwright.model.reasons import Reason
from rollwright.policy.load import parse_policy
from rollwright.policy.model import Policy
from rollwright.policy.schema import json_schema
from rollwright.policy.values import Section
from tests.fleets import settle

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}
TEXT = "\n".join(PAGES.values())
POLICIES = [
    block
    for block in re.findall(r"```yaml\n(.*?)```", TEXT, re.DOTALL)
    if re.search(rf"^({'|'.join(Policy.__struct_fields__)}):", block, re.MULTILINE)
]
NEED_AN_ARGUMENT = ("approve", "retry", "rollback", "wait", "expedite")
OWN_TESTS = ("demo", "sandbox", "drift", "doctor", "rehearse", "snapshot")
# The tutorials' commands need the tutorials' own group. tests/tutorial runs them.
EXAMPLES = "\n".join(text for page, text in PAGES.items() if not page.name.startswith("tutorial"))
COMMANDS = sorted(
    {
        line.strip()
        for line in re.findall(r"(?:^|`)(?:uv run )?rollwright ([a-z][^`\n#|]*)", EXAMPLES, re.MULTILINE)
        if not re.search(r"\b[A-Z]{3,}\b|\[|--watch", line)
    }
)


@pytest.mark.parametrize("example", POLICIES, ids=range(len(POLICIES)))
def test_a_policy_example_loads_and_passes_the_schema(example):
    assert parse_policy(example.encode()) != Policy()
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(example), default=str)), json_schema())


def test_the_schema_is_current_and_refuses_an_unknown_key():
    assert json.loads((ROOT / "docs/policy.schema.json").read_text()) == json_schema()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"max_paralel": 3}, json_schema())


def test_every_command_example_runs(sandbox, tmp_path, monkeypatch):
    from rollwright.sandbox.demo.fleet import seed

    monkeypatch.chdir(tmp_path)
    user = seed(sandbox)
    sandbox.advance(60)
    user.publish("web-2")
    settle(user)
    # With the gates that the examples answer. The image is past them, so each finds its work done.
    waves = "1: {checks: [smoke], approval: true}, 2: {approval: true}"
    sandbox.set_policy(f"channels: {{web: {{waves: {{{waves}}}}}}}")
    sandbox.advance(300)
    # A command that is named without its argument is prose, not an example.
    examples = [shlex.split(line) for line in COMMANDS if line not in NEED_AN_ARGUMENT]
    assert {words[0] for words in examples} == main.commands.keys()

    for words in sorted(examples, key=lambda words: words[0] not in ("wait", "check")):
        if words[0] not in OWN_TESTS:
            result = CliRunner().invoke(main, words)
            assert result.exit_code == 0, (words, result.output)


def test_every_reason_code_is_explained():
    assert set(
        re.findall(r"^\| `([a-z-]+)` \|", PAGES[ROOT / "docs/reference/reasons.md"], re.MULTILINE)
    ) == set(Reason)


def test_every_policy_key_is_documented():
    keys = {key for section in Section.__subclasses__() for key in section.__struct_encode_fields__}

    assert [key for key in sorted(keys) if not re.search(rf"[`.]{key}\b|\b{key}: ", TEXT)] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_page_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", PAGES[page])

    assert [link for link in links if not leads_somewhere(page, link)] == []
