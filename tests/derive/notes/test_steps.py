"""What each equals sign is taken to mean, and what is said of it."""

import re
from pathlib import Path

import pytest

from derive.notes import check_file, check_text, limits

MARKS = {"definition": ".", "checked": "+", "not checked": "?"}
CASES = [
    pytest.param(text, marks.split(), id=title)
    for marks, title, text in re.findall(
        r"^=== ([^|]+) \| ([^\n]+)\n(.*?)(?=^===|\Z)",
        Path(__file__).with_name("steps.txt").read_text(encoding="utf-8"),
        re.MULTILINE | re.DOTALL,
    )
]


def marks(notes):
    return [MARKS.get(line.status) or line.verdict.mistake for line in notes.lines]


def corrected_text(text, slip):
    lines, start = text.split("\n"), slip.place.column - 1
    line = lines[slip.number - 1]
    lines[slip.number - 1] = line[:start] + line[start:].replace(slip.source, slip.verdict.mend, 1)
    return "\n".join(lines)


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_marks(text, expected):
    notes = check_text(text)
    assert marks(notes) == expected
    assert all(line.note for line in notes.lines if line.status == "not checked")
    assert notes.correct is not True or set(expected) <= {".", "+"}
    if notes.slips and notes.slips[0].verdict.mend:
        slip = notes.slips[0]
        corrected = check_text(corrected_text(text, slip))
        assert corrected.lines[notes.lines.index(slip)].status != "failed"


def test_a_correction_keeps_the_authors_macros():
    text = r"""\documentclass{article} \newcommand{\vw}{\mathbf{w}} \def\pd[#1]{\frac{\partial}{\partial #1}}
    \begin{document} $\pd[\vw] (\vw^\top \vw + b^\top \vw) = 2\vw - b$ \end{document}"""
    (slip,) = check_text(text).slips
    assert (slip.source, slip.verdict.mend) == (r"2\vw - b", r"2\vw + b")


def test_a_counterexample_has_the_values_of_both_sides():
    (slip,) = check_text(r"$\frac{d}{dx} (a x^2) = a x$").slips
    example = slip.verdict.counterexample
    a, x = example.point["a"], example.point["x"]
    assert (example.expected, example.claimed) == pytest.approx((2 * a * x, a * x))


def test_the_reason_names_the_comment_that_settles_it():
    text = r"$\nabla_x x^T A x = 2Ax$"
    comment = re.search(r"derivant: A is \w+", check_text(text).lines[0].note)[0]
    (line,) = check_text(f"<!-- {comment} -->\n{text}").lines
    assert line.status == "checked" and "A is symmetric" in line.reading


def test_an_identity_is_proved_and_what_needs_a_constraint_is_not():
    notes = check_text(r"$(a + b)^2 = a^2 + 2ab + b^2$. Let $a b = 1$, so $(a + b)^2 = a^2 + 2 + b^2$.")
    assert [(line.status, line.proved) for line in notes.lines[::2]] == [
        ("checked", True),
        ("checked", False),
    ]


def test_a_comment_that_is_not_understood_is_reported():
    notes = check_text("<!-- derivant: frobnicate -->\n$(a + b) c = ac + bc$")
    assert notes.correct is None and notes.warnings[0].startswith("notes:1:16: warning")


def test_a_step_that_takes_too_much_work_is_cut_off():
    sums = "".join(rf"\sum_{letter} " for letter in "abcdefghijkl")
    body = " ".join(f"x_{letter}" for letter in "abcdefghijkl")
    notes = check_text(rf"${sums} \sin({body}) = 2 {sums} \sin({body}) / 2$, $x + x = 2x$")
    assert marks(notes) == ["?", "+"] and f"{limits.WORK:,}" in notes.lines[0].note


def test_the_example_has_its_two_slips():
    notes = check_file("examples/notes/ridge.md")
    assert [(line.number, line.verdict.mistake) for line in notes.slips] == [(19, "factor"), (38, "sign")]
