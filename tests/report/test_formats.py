"""The four formats, and bad input."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from msgspec import Struct

from rollwright.commands import compliance
from rollwright.commands.compliance import Instances
from rollwright.report import document, words
from rollwright.report.document import Summary
from tests.cli.running import run
from tests.deadlines.ageing import DAY, skip
from tests.fleets import WEB, fleet, settle

MARKUP = '<b id="x">*a*|`b`\\|[c](d)&amp;{{ 7*7 }}'
FORMULAS = ("=1+1", "+1", "-1", "@SUM(A1)", " =1", "a;=1+1")
MANUAL = Path(__file__).parents[2] / "docs/reference/report.md"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def written(form, *words):
    return run("report", "--cloud", "aws", "--format", form, *words).stdout


def test_users_text_stays_text_on_the_page_and_in_markdown(aws_user):
    user = aws_user
    waves = {1: {"name": f"wave{MARKUP}", "soak": "1m", "steps": []}}
    user.sandbox.set_policy(json.dumps({"channels": {"web": {"patch_within": "1h", "waves": waves}}}))
    user.publish("v01")
    for name in (f"group{MARKUP}", "plain"):
        user.group(name, "v01", tags=WEB, LaunchTemplate=user.template(name[:5], "v01"))
    user.command(action="pause", group=f"group{MARKUP}", by="who<i>", reason="why<i>*|\u202e")
    user.sandbox.advance(300)
    user.publish(f"image{MARKUP}")
    settle(user)
    skip(user, DAY)

    page, markdown = written("html"), Page(MarkdownIt().enable("table").render(written("md")))

    for shown in (Page(page), markdown):
        text = "".join(shown.texts)
        assert [kind for kind in ("group", "image", "wave") if kind + MARKUP not in text] == []
        assert ("who<i>" in text, "why<i>*|\\u202e" in text, "\u202e" in text) == (True, True, False)
        assert ("id", "x") not in shown.attributes
    assert "\\\\|" not in written("md")
    assert markdown.tags.isdisjoint({"a", "b", "i", "em"})
    addresses = [value for name, value in Page(page).attributes if name in ("href", "src")]
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert not re.search(r"<script|url\(|@import", page)


def test_no_cell_becomes_a_formula(aws_user):
    aws_user.publish("=image")
    for number, name in enumerate(FORMULAS):
        aws_user.group(name, "=image", 1, WEB, LaunchTemplate=aws_user.template(f"t-{number}", "=image"))

    text = written("csv")

    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["name"] for row in rows} == {"'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "a;=1+1"}
    assert {(row["image"], row["instances_total"], row["state"]) for row in rows} == {
        ("'=image", "1", "no-deadline")
    }
    assert '"a;=1+1"' in text
    assert [column for column in rows[0] if f"`{column}`" not in MANUAL.read_text()] == []


def test_the_manual_explains_every_field():
    shapes = {
        shape
        for module in (document, compliance)
        for shape in vars(module).values()
        if isinstance(shape, type) and issubclass(shape, Struct) and shape.__module__ == module.__name__
    } - {compliance.Compliance}
    fields = {name for shape in shapes for name in shape.__struct_fields__}

    assert sorted(name for name in fields if f"`{name}`" not in MANUAL.read_text()) == []


def test_the_name_of_the_file_gives_the_format(aws_user, tmp_path):
    fleet(aws_user, a=1)
    starts = {"r.HTML": "<!DOCTYPE html>", "r.csv": '"cloud",', "r.json": "{", "r.txt": "# Patch"}

    for name, start in starts.items():
        assert run("report", "--cloud", "aws", "--output", str(tmp_path / name)).stdout == ""
        assert (tmp_path / name).read_text().lstrip().startswith(start)


def test_an_empty_fleet_has_no_share(sandbox):
    assert json.loads(written("json"))["summary"]["share_within"] is None
    assert all("No group is enrolled." in written(form) for form in ("html", "md"))


@pytest.mark.parametrize(("within", "shown"), [(100_000, "100%"), (99_999, "99.9%"), (50_000, "50%")])
def test_the_share_is_never_rounded_up(within, shown):
    assert words.share(Summary(None, Instances(100_000, within), {}, None)) == shown


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--since yesterday", "a date such as"),
        ("--since 2027-02-30", "is not a date"),
        ("--since 9000-01-01", "in the future"),
        ("--format pdf", "is not one of"),
        ("--json --format csv", "contradict"),
        ("--output no/such/folder/r.html", "there is no folder"),
    ],
)
def test_bad_input_is_refused(sandbox, arguments, said):
    assert said in " ".join(run("report", *arguments.split(), code=2).stderr.split())


def test_an_earlier_report_is_kept_when_nothing_can_be_read(sandbox, tmp_path):
    (file := tmp_path / "report.html").write_text("last month")
    sandbox.fail("dynamodb", "*", "AccessDeniedException", times=9)

    assert "AccessDenied" in run("report", "--cloud", "aws", "--output", str(file), code=2).stderr
    assert file.read_text() == "last month"
