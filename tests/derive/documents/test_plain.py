"""Formulas and words in plain text, which derivation files and notes share."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import InputError
from derive.documents.excerpt import Excerpt
from derive.documents.formats import read_document
from derive.documents.formulas.typed import spelling_for
from derive.documents.statements import sections
from derive.sheets import mark


def statements(text):
    (section,) = sections(read_document(text, "a.txt"))
    return [each for each in section.statements if each.signs]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write p = sigmoid(z).", ["p = sigmoid(z)"]),
        ("The closed-form loss = resid'*resid - reg, as before", ["loss = resid'*resid - reg"]),
        ("This gives -2*x = b and so x = -b/2", ["-2*x = b", "x = -b/2"]),
        ("the sample mean m = mean(x)", ["m = mean(x)"]),
        ("scaling - x = w - eta*grad loss", ["scaling - x = w - eta*grad loss"]),
        ("so log L = a + b", ["log L = a + b"]),
        ("(iii) f = max(0, loss) ✓", ["f = max(0, loss)"]),
        ("① e = y - X*b    // 残差", ["e = y - X*b"]),
        ("* u = v  (b is a scalar)", ["u = v"]),
        ("u = v (as p = q shows)", ["u = v", "p = q"]),
        ("u = v    <- since p = q", ["u = v"]),
        ("w ← (1 - a)*w", ["w = (1 - a)*w"]),
        ("f = where(x > 0, x, 0)", ["f = where(x > 0, x, 0)"]),
        ("u = a +\n  b*(c\n - e)\n - f\n- a bullet of words", ["u = a + b*(c - e) - f"]),
        ("u\n\n = v, where v = p\n = q", ["u = v = q", "v = p"]),
        ("Expanding\n = q", [" = q"]),
        ("set u = v to zero", ["u = v = 0"]),
        ("The gradient is 2*x.", ["grad = 2*x"]),
        ("minimize x'*x subject to sum(x) = 1", ["J = x'*x", "sum(x) = 1"]),
        ("S = Σ i=1..n xi", ["S = Σ i=1..n xi"]),
        ("x_i in R^d for i = 1..N", []),
        ("W = diagonal matrix of weights", []),
        ("shapes: X=n,d w=d", []),
        ("==== Part 2 ====", []),
    ],
)
def test_the_formulas_of_a_line(text, expected):
    found = [
        " = ".join(" ".join(side.typed.text.split()) for side in each.sides) for each in statements(text)
    ]
    assert found == expected


@pytest.mark.parametrize(
    ("text", "moods"),
    [
        ("Let u = v, where v = p and p = q, so u = q", ["let", "where", "where", ""]),
        ("Assume u = v, p = q\nr = s", ["assume", "assume", ""]),
        ("Since u = v, p = q", ["since", ""]),
        ("Since A is symmetric, p = q", [""]),
        ("Step 2: setting u = 0 => p = q", ["set", "implies"]),
        ("Plug into the constraint: u = v", [""]),
        ("The derivative with respect to w is u = v", [""]),
        ("令 u = v，其中 v = p", ["let", "where"]),
    ],
)
def test_the_words_before_a_formula_give_its_mood(text, moods):
    assert [each.mood for each in statements(text)] == moods


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("Σ(xi - x̄)", r"\sum(x_{i}-\bar{x})"),
        ("Σᵢ xᵢ", r"\sum_{i}x_{i}"),
        ("uᵀΣu", "u^{T}Σu"),
        ("λ^xi / xi!", "λ^{x_{i}}/x_{i}!"),
        ("yi wTxi + xij", "y_{i}w^Tx_{i}+x_{ij}"),
        ("2*pi*risk + sin(obj)", r"2*\pi*risk+\sin(obj)"),
        ("(xj(i) - y)2", "(x_{j}^{(i)}-y)^{2}"),
        ("nk + k/2", "nk+k/2"),
        ("Σ_k θ_k", r"\sum_kθ_k"),
        ("Σi pi", r"\sum_ip_{i}"),
        ("∂ ln L(θ)/∂θⱼ", r"\frac{\partial\lnL(θ)}{\partialθ_{j}}"),
        ("∂²ℓ/∂βj∂βk", r"\frac{\partial^2ℓ}{\partialβ_{j}\partialβ_{k}}"),
        ("f″(c*)", "f''(c^*)"),
        ("β̂ + ŷ", r"\hat{β}+\hat{y}"),
    ],
)
def test_unicode_math_is_spelled_in_latex(typed, latex):
    assert spelling_for(typed)(Excerpt(typed, range(len(typed)))).text.replace(" ", "") == latex


PIECES = [
    "J",
    "w",
    "X",
    "y",
    "=",
    "=",
    "=",
    ":=",
    "∝",
    "=>",
    "<-",
    "←",
    "+",
    "-",
    "*",
    "/",
    "'",
    "(",
    ")",
    "[",
    ",",
    ";",
    ":",
    ".",
    "#",
    "$",
    "`",
    "\n",
    "\n",
    "\n",
    "d",
    "dJ",
    "dw",
    "∇",
    "∂",
    "²",
    "grad",
    "where",
    "so",
    "let",
    "assume\n",
    "",
    "",
    "",
    "is",
    "n",
    "x",
    ">",
    "0",
    "1",
    "2",
    "gradient",
    "minimize",
    "wrt",
    "symmetric",
    "令",
    "的",
    "to",
    "zero",
    "_",
    "{",
    "}",
    "\\",
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["", " "]))
def test_any_text_is_marked_or_refused_and_every_line_is_shown(pieces, space):
    text = space.join(pieces)
    with contextlib.suppress(InputError):
        sheet = mark(text, "a.txt")
        assert all(1 <= line.number <= text.count("\n") + 1 for line in sheet.lines)
        if hasattr(sheet, "rows"):
            assert bool(sheet.rows) == bool(text.strip())
