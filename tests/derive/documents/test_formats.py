"""Finding the math, and its places."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import InputError
from derive.documents import limits
from derive.notes import check_file, check_text

WRONG = "(a + b)^2 = a^2 - 2ab + b^2"


def places(notes):
    return [(line.place.cell, line.place.line, line.place.column) for line in notes.lines]


FORMS = [
    "${}$",
    "$${}$$",
    r"\({}\)",
    r"\[{}\]",
    r"\\({}\\)",
    "$`{}`$",
    r"\begin{{equation}}{}\end{{equation}}",
]


@pytest.mark.parametrize("form", FORMS)
def test_each_delimiter_gives_the_column_in_characters(form):
    text = "# 标题\n\n可得" + form.format(WRONG) + "，完。"
    notes = check_text(text, "a.md")
    assert places(notes) == [(None, 3, text.split("\n")[2].index("a^2") + 1)] and notes.slips


@pytest.mark.parametrize(
    "form",
    ["```\n${}$\n```", "`${}$`", "<!-- ${}$ -->", "<script>${}$</script>", r"\${}\$", "    x = 1  # {}"],
)
def test_code_and_comments_are_passed_over(form):
    assert not check_text("Text.\n\n" + form.format(WRONG), "a.md").lines


def test_prices_are_no_math():
    assert len(check_text(f"It costs $5 or more, and ${WRONG}$.", "a.md").slips) == 1


def test_a_fence_and_a_quotation_hold_math():
    text = f"```math\n{WRONG}\n```\n\n> $$\n> {WRONG}\n> $$\n"
    assert [line.number for line in check_text(text, "a.md").slips] == [2, 6]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("gb18030", "\r")])
def test_a_file_as_it_is_saved(tmp_path, encoding, ending):
    path = tmp_path / "a.md"
    path.write_bytes(f"# 线性回归的推导{ending}展开可得 ${WRONG}$".encode(encoding))
    assert places(check_file(path)) == [(None, 2, 19)]


def test_a_notebook_counts_all_cells_and_runs_none(tmp_path):
    flag = tmp_path / "ran"
    cells = [
        {"cell_type": "markdown", "source": r"$\newcommand{\sq}[1]{#1^2}$"},
        {"cell_type": "code", "source": [f"open({str(flag)!r}, 'w')\n", "x = 1"]},
        {"cell_type": "markdown", "source": ["So\n", r"$\sq{(a + b)} = \sq a + 2ab + \sq b$"]},
    ]
    notes = check_text(json.dumps({"cells": cells}))
    assert places(notes) == [(3, 2, 21)] and notes.correct and not flag.exists()


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"cells": [3]}', '{"cells": [{"cell_type": "code", "source": 1}]}']
)
def test_a_broken_notebook_is_refused(text):
    with pytest.raises(InputError, match="not a Jupyter notebook"):
        check_text(text, "a.ipynb")


def test_latex_comments_code_and_macros():
    text = rf"""\newcommand{{\be}}{{\begin{{equation}}}} \def\ee{{\end{{equation}}}}
    \DeclareMathOperator{{\Tr}}{{tr}} \newcommand{{\pow}}[2][2]{{#2^#1}} \begin{{document}} 100\% % ${WRONG}$
    \begin{{verbatim}} ${WRONG}$ \end{{verbatim}}
    \be \Tr(AB) = \Tr(BA) \ee $\pow{{x}} x = \pow[3]{{x}}$
    % derivant: skip
    ${WRONG}$ \end{{document}} ${WRONG}$"""
    assert [(x.number, x.status) for x in check_text(text, "a.tex").lines] == [
        (4, "checked"),
        (4, "checked"),
        (6, "not checked"),
    ]


def test_input_is_followed_only_inside_the_folder(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (tmp_path / "outside.tex").write_text(f"${WRONG}$")
    (folder / "link.tex").symlink_to(tmp_path / "outside.tex")
    (folder / "part.tex").write_text(f"\n${WRONG}$ \\input{{main}}")
    text = rf"\input{{part}} \input{{../outside}} \input{{link}} \input{{{tmp_path}/outside}}"
    (folder / "main.tex").write_text(text)
    notes = check_file(folder / "main.tex")
    assert [(line.place.file, line.number) for line in notes.lines] == [(str(folder / "part.tex"), 2)]
    assert len(notes.warnings) == 4
    assert not check_text(text, str(folder / "main.tex")).lines


@pytest.mark.parametrize("macro", [r"\def\a{\a}", r"\def\a{\a\a}", r"\def\b#1{\b{#1#1}} \def\a{\b x}"])
def test_a_runaway_macro_is_cut_off(macro):
    runaway, sound = check_text(rf"${macro}$ $\a + 1 = 2$ $x + x = 2x$", "a.md").lines
    assert (runaway.status, sound.status) == ("not checked", "checked") and "macro" in runaway.note


@pytest.mark.parametrize(("form", "name"), [*((form, "a.md") for form in FORMS), (r"\[{}\]", "a.tex")])
def test_a_formula_past_the_limit_is_listed(form, name):
    notes = check_text(form.format("x + " * 30_000 + "x = 2x") + "\n\n$u + u = 2u$", name)
    assert [(line.number, line.status) for line in notes.lines] == [(1, "not checked"), (3, "checked")]
    assert notes.correct is None and f"{limits.FORMULA:,}" in notes.lines[0].note


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("```math\n{}", "a.md"),
        (r"    \({}\)", "a.md"),
        (r"$$\displaylines{{{}}}$$", "a.md"),
        (r"\begin{{IEEEeqnarray}}{{rCl}}{}\end{{IEEEeqnarray}}", "a.tex"),
        (r"\begin{{dmath*}}{}\end{{dmath*}}", "a.tex"),
        (r"\iffalse old \else ${}$ \fi", "a.tex"),
    ],
)
def test_a_slip_is_found_in_a_rarer_setting(form, name):
    assert len(check_text("Text.\n\n" + form.format(WRONG), name).slips) == 1


@pytest.mark.parametrize(
    "form",
    [
        "$${}",
        "${}",
        r"\[{}",
        r"\begin{{equation}}{}\end{{align}}",
        r"\begin{{mine}} x &= 2x \end{{mine}}",
        r"$\left[{}\right]$",
        r"$\mathbf{{{}}}$",
        r"$$\begin{{mine}}{}\end{{mine}}$$",
    ],
)
def test_an_equation_that_is_not_read_leaves_a_trace(form):
    notes = check_text("$u + u = 2u$\n\n" + form.format(WRONG), "a.md")
    (trace,) = notes.diagnostics(unchecked=True)
    assert notes.correct is None and trace.startswith("a.md:3:")


@pytest.mark.parametrize(
    "text",
    [r"$\sum_{i=1}^n x_i$", r"$P(y = 1 \mid x)$", r"$\{i : y_i = 1\}$", "Set n = 3 for $5.", "$(i = 1, 2)$"],
)
def test_an_equals_sign_that_claims_nothing_leaves_none(text):
    assert check_text(f"$u + u = 2u$\n\n{text}", "a.md").correct


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(InputError, match=f"{limits.CHARACTERS:,}"):
        check_text("x" * (limits.CHARACTERS + 1), "a.md")


PIECES = r"""x y_i w^T X \sum_i \sum \frac \partial { } ( ) = = + - ^ _ \\ & , | ' 2 0 \log \nabla f(x)
    \dots d \in [ ] E \int"""


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=2, max_size=12))
def test_no_formula_stops_the_rest(pieces):
    assert (
        check_text(f"$$ {' '.join(pieces)} $$\n\n# Next\n$u + u = 2u$", "a.md").lines[-1].status == "checked"
    )


@pytest.mark.parametrize(
    ("formula", "statuses"),
    [
        (r"\begin{aligned} x + x &= 2x & y + y &= 3y \end{aligned}", ["checked", "failed"]),
        (r"\begin{eqnarray} x + x &=& 2x \\ &=& 3x - x \end{eqnarray}", ["checked", "checked"]),
        (r"\text{count(a)} = 2, \text{count(b)} = 1", ["definition", "definition"]),
    ],
)
def test_the_equations_of_a_row_are_parted(formula, statuses):
    assert [line.status for line in check_text(f"$${formula}$$", "a.md").lines] == statuses


@pytest.mark.parametrize(
    "words",
    [
        r"Let $A$ and $B$ be $n \times n$ matrices.",
        "Take two square matrices $A, B$.",
        "设 $A, B$ 为 $n$ 阶方阵，则",
    ],
)
def test_what_is_said_to_be_a_matrix_does_not_commute(words):
    assert check_text(f"{words} $AB = BA$", "a.md").lines[0].status in ("failed", "not checked")
