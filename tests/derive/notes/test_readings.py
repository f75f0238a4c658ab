"""Each way of reading confirms a right step, and none of that step's wrong twins."""

import re
from pathlib import Path

import pytest

from derive.notes import check_text

CHOICE = re.compile(r"⟦(.*?)⟧", re.DOTALL)
NOTES = re.findall(
    r"^== ([^\n]+)\n(.*?)(?=^==|\Z)",
    Path(__file__).with_name("readings.txt").read_text(encoding="utf-8"),
    re.MULTILINE | re.DOTALL,
)


def version(text, number):
    return CHOICE.sub(lambda found: found[1].split("¦")[number], text)


def ticks(notes):
    return sum(line.status == "checked" and line.right for line in notes.lines)


@pytest.mark.parametrize("text", [pytest.param(text, id=title) for title, text in NOTES])
def test_only_the_right_version_is_confirmed(text):
    right, *twins = (check_text(version(text, k)) for k in range(CHOICE.search(text)[1].count("¦") + 1))
    assert right.correct is True and twins
    assert [k for k, twin in enumerate(twins, 1) if ticks(twin) >= ticks(right)] == []


def test_what_was_taken_for_granted_is_shown():
    (line,) = check_text(r"$\theta_0 + \theta_1 x_1 + \theta_2 x_2 = \theta^T x$").lines
    assert "the first entry of each input is 1" in line.reading


def test_a_reading_that_takes_something_for_granted_finds_no_fault():
    text = r"$a = \sigma(z)$, $L = -y \log a - (1 - y) \log(1 - a)$, $dz = \frac12 (a - y)$"
    assert check_text(text).lines[-1].status == "not checked"
