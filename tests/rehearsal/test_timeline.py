"""How a rehearsal is drawn."""

import click
import pytest
from rich.cells import cell_len

from rollwright.cli.layout import Page
from rollwright.cli.timeline import lines
from tests.fleets import HOUR, MINUTE

WEEKEND = 60 * HOUR


def group(name, wave, *spans, detail="It runs the image."):
    timeline = [{"state": state, "start": start, "end": end} for state, start, end in spans]
    updated = spans[-1][0] != "hold"
    facts = {"tried": updated, "updated": updated, "reason": "alarm", "detail": detail}
    return {"name": name, "key": f"us-east-1/{name}", "wave": wave, "timeline": timeline} | facts


def drawn(page, held="held", remedy="", image="web-rehearsal"):
    end = WEEKEND + HOUR
    groups = [
        group("canary", 1, ("step", 0, 30 * MINUTE), ("soak", 30 * MINUTE, HOUR), ("done", HOUR, end)),
        group(
            "shop",
            2,
            ("wait", 0, HOUR),
            ("freeze", HOUR, HOUR + 1),
            ("approval", HOUR, HOUR),
            ("window", HOUR, WEEKEND),
            ("update", WEEKEND, end),
        ),
        group(held, 2, ("hold", 0, end), detail=f"The alarm {held} is firing.{remedy}"),
    ]
    report = {"published": "2027-01-01T21:00:00+00:00", "images": [image], "broken": False}
    report |= {"outcome": "partial", "seconds": end, "until_seconds": end, "peak_extra_instances": 3}
    return [click.unstyle(line) for line in lines(report | {"groups": groups, "assumptions": ["All."]}, page)]


def test_a_weekend_is_drawn_short_and_what_stays_behind_is_explained():
    text = drawn(Page(60))

    assert text[3:11] == [
        "          Fri 21:00                     Mon 09:00  Mon 10:00",
        "          |-------------------~~~~~~~~~~|------------------|",
        "Wave 1",
        "  canary  ssssssssss----------",
        "Wave 2",
        "  shop    ....................Awwwwwwwww####################",
        "  held    !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!",
        "",
    ]
    said = " ".join(" ".join(text).split())
    assert ". wait w window ! hold - soak s step # update A approval ~ drawn short" in said
    assert "takes 2d13h, until Mon 2027-01-04 at 10:00 UTC. 2 of 3 groups get the image." in said
    assert "3 extra instances run. These groups stay behind: held (alarm) The alarm held is firing." in said


@pytest.mark.parametrize("width", [30, 80])
def test_any_name_stays_text_and_fits(width):
    text = drawn(Page(width), held="\x1b[2J[red]\N{CJK UNIFIED IDEOGRAPH-7DB2}" + "x" * 100)

    assert max(map(cell_len, text)) <= width
    assert all(line.isprintable() for line in text)
    assert "[red]" in "".join(text)


@pytest.mark.parametrize(("image", "is_shown"), [("web-20000000", False), ("web-rehearsal", True)])
def test_no_command_is_offered_that_names_the_stand_in(image, is_shown):
    text = drawn(
        Page(80), remedy=" Publish again, or run: rollwright retry web --image web-20000000", image=image
    )

    assert ("rollwright retry" in "".join(text)) is is_shown
