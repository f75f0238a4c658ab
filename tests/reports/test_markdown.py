"""Markdown's formulas survive a Markdown pass, as on GitHub, and pandoc converts them all."""

import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

import reports
from derive import Objective
from derive.markdown import markdown
from derive.message import Math, Message
from reports import formats

AWKWARD = [
    r"\Bigl( \frac{a}{b} \Bigr) \bigl\| x \bigr\|",
    r"\|x\|_2^2 + \left|a\right|_{1}\,\operatorname{tr}(A)\;\{b\}\!",
    r"\mathbf{a}_i * \mathbf{b}_{j} * x_{k} + [a](b) < c~d",
    r"\text{2*a\_1*b\_ <c> |d| 5\%}",
    r"\begin{cases}a & \text{if } b \\ c &d \end{cases}",
]


def tokens(parser, text):
    return [part for token in parser.enable("table").parse(text) for part in token.children or [token]]


def formulas(text):
    found = tokens(MarkdownIt().use(dollarmath_plugin, allow_space=False), text)
    return [token.content.strip() for token in found if token.type.startswith("math")]


@pytest.fixture(scope="module", params=["en", "zh"])
def text(request, standard, tmp_path_factory):
    """The standard report, a page with awkward names, and a notebook's display."""
    path, lang = tmp_path_factory.mktemp("markdown") / "out.md", request.param
    loss = Objective("sum(abs(X_all*w_new - y)) + lam_two*norm2(w_new)^2", "w_new")
    awkward = Message("gradcheck.sentences", parts=[[Math("", latex) for latex in AWKWARD], "1"])
    parts = [
        formats.render(standard, path, lang)[path],
        reports.write(loss, path, lang).read_text(encoding="utf-8"),
        loss.gradient()._repr_markdown_(),
        markdown(awkward, lang),
    ]
    return "\n\n".join(parts)


def test_a_markdown_pass_leaves_every_formula_whole_and_apart(text):
    passed = tokens(MarkdownIt(), text)
    plain = "".join({"text": t.content, "softbreak": " "}.get(t.type, "\n") for t in passed)
    found = re.findall(r"(?<![^\s(])(\$\$?) ?([^$\n]+?) ?\1(?![^\s.,:;?)])", plain)
    expected = [formula.replace("\\\\\\ ", "\\\\ ") for formula in formulas(text)]
    assert [formula for _, formula in found] == expected
    assert len(expected) > 150


def test_pandoc_converts_every_formula(text):
    if not shutil.which("pandoc"):
        pytest.skip("pandoc is not installed")
    run = subprocess.run(["pandoc", "--mathml"], input=text, capture_output=True, encoding="utf-8")
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.count("<math") == len(formulas(text))
