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


LAGRANGIAN = (
    r"L(w, b) = \frac12 \|w\|^2 - \sum_{i=1}^n \alpha_i (y_i (w^T x_i + b) - 1)$ "
    r"$\frac{\partial L}{\partial w} = 0 \Rightarrow "
)


@pytest.mark.parametrize(
    "slip",
    [
        LAGRANGIAN + r"w = -\sum_{i=1}^n \alpha_i y_i x_i",
        LAGRANGIAN + r"w = \sum_{i=1}^n \alpha_i x_i",
        r"\exp(\sum_{k=1}^K u_k) = \exp(u_2) \exp(u_3) \cdots \exp(u_K)",
        r"\log (q_1 q_2 \cdots q_n) = \prod_{i=1}^n \log q_i",
        r"(x_1 x_2 \cdots x_n)^T = x_1^T x_2^T \cdots x_n^T",
        r"\sigma'(z) = \sigma(z) + \sigma^2(z)",
        r"E[u^2] + E^2[u] = Var[u]",
        r"Var[au + b] = a Var[u]",
        r"Var[au + b] = a^2 Var[u] + b",
        r"Var[a + b] = Var[a] + Var[b]",
        r"E[ab] = E[a] E[b]",
        r"Var[u + v] = Var[u]",
        r"\frac{d \log(1 + x^2)}{d(1 + x^2)} = \frac{2x}{1 + x^2}",
        r"\frac{d (x^2 \cdot x)}{d(x^2)} = x",
        r"\|X w\|^2 = w^t X X^t w + w^t w",
        r"k(u, u') = \|u - u'\|^2 = u^T u - u^T u' + u'^T u'",
    ],
)
def test_a_slip_in_a_rarer_notation_is_not_passed(slip):
    assert check_text(f"${slip}$").lines[-1].status in ("failed", "not checked")


def test_a_gradient_by_a_formula_is_not_called_wrong():
    assert not check_text(r"$\frac{\partial \|Xw - y\|^2}{\partial (Xw - y)} = 2(Xw - y)$").slips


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
