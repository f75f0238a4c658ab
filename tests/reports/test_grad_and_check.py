"""derivant grad and derivant check."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "derivations"


def test_grad_prints_the_steps_and_what_it_assumed(derivant):
    run = derivant("grad", "norm2(X*w - y)^2", "--wrt", "w", "--hessian")
    assert (run.status, run.err) == (0, "")
    for expected in ("∇J = 2*X'*(X*w - y)", "H = 2*X'*X", "w = inv(X'*X)*X'*y", "X is n×d", "Product rule"):
        assert expected in run.out


def test_grad_takes_shapes_assumptions_and_a_leading_minus(derivant):
    words = ["-w'*S*w+b", "--wrt", "w", "--shape", "S=d,d", "--shape", "b=", "--assume", "S=symmetric"]
    data = derivant("grad", *words, "--json").json
    assert (data["gradient"], data["verified"], data["shapes"]["b"]) == ("-2*S*w", True, [])


def test_grad_by_several_variables(derivant):
    data = derivant("grad", "(a*b)^2", "--wrt", "a", "b", "--shape", "a=", "b=", "--json").json
    assert data["gradient"] == {"a": "2*a*b^2", "b": "2*a^2*b"}


def test_grad_writes_a_report_and_code(derivant):
    run = derivant("grad", "sum(exp(X*w))", "--wrt", "w", "-o", "out.html", "--code", "loss.py")
    assert run.status == 0 and "<math" in Path("out.html").read_text(encoding="utf-8")
    gradient = runpy.run_path("loss.py")["gradient"](X=[[1, 2], [3, 4]], w=[0, 0])
    np.testing.assert_array_equal(gradient, [4, 6])


def test_reasons_are_translated(derivant):
    out = derivant("grad", "w'*A*w", "--wrt", "w", "--lang", "zh").out
    assert "乘积法则" in out and "rule" not in out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["grad", "X @ w", "--wrt", "w"], "^"),
        (["grad", "w'*w"], "--wrt"),
        (["grad", "w'*w", "--wrt", "w", "--shape", "w"], "--shape X=n,d"),
        (["grad", "w'*w", "--wrt", "w", "-o", "out.pdf"], ".html, .md or .tex"),
        (["grad", "w'*w", "--wrt", "w", "-o", "no/out.html"], "no folder"),
        (["grad", "w'*w", "--wrt", "w", "--lang", "fr"], "fr"),
        (["check", "w'*w", "--wrt", "w"], "--claim"),
        (["check", "w'*w", "--wrt", "w", "--claim", "2*q"], "q is not defined"),
        (["check", "missing.txt"], "missing.txt"),
        (["solve"], "solve"),
    ],
)
def test_bad_input_has_status_2_and_writes_nothing(derivant, words, said):
    run = derivant(*words)
    assert (run.status, run.out, list(Path().iterdir())) == (2, "", [])
    assert said in run.err
    assert said in derivant(*words, "--json").json["error"]


@pytest.mark.parametrize(
    ("claim", "status", "mistake"),
    [("-(A + A')*w", 0, None), ("-2*A*w", 1, "symmetry"), ("(A+A')*w", 1, "sign")],
)
def test_a_claim_sets_the_exit_status(derivant, claim, status, mistake):
    run = derivant("check", "-w'*A*w", "--wrt", "w", "--claim", claim, "--json", "-o", "verdict.md")
    assert (run.status, run.json["correct"], run.json["mistake"]) == (status, not status, mistake)
    assert "$" in Path("verdict.md").read_text(encoding="utf-8")


def test_many_files_get_a_row_each_and_an_unreadable_one_stops_nothing(derivant):
    files = sorted(EXAMPLES.glob("*.txt"))
    Path("broken.txt").write_text("J = sum(w @ w)\n")
    run = derivant("check", "broken.txt", *files, "-o", "marked.html", "--json")
    assert run.status == 2 and "broken.txt" in run.err
    assert [row["correct"] for row in run.json["files"]] == [None, *("wrong" not in f.name for f in files)]
    assert 'class="line failed"' in Path("marked.html").read_text(encoding="utf-8")
    assert derivant("check", *files).status == 1
    assert derivant("check", files[0]).status == 0


def test_every_line_of_a_file_is_shown_and_its_text_stays_text(derivant):
    Path("a.txt").write_text("A <b>title</b>\nJ(w) = w'*w\ndJ/dw = <i>w\nhess J = 2*I\n")
    run = derivant("check", "a.txt", "-o", "a.html")
    assert run.status == 0 and "A <b>title</b>" in run.out and "? dJ/dw = <i>w" in run.out
    page = Path("a.html").read_text(encoding="utf-8")
    assert "A &lt;b&gt;title" in page and "&lt;i&gt;w" in page
    (data,) = derivant("check", "a.txt", "--json").json["files"]
    assert data["remarks"] == [{"line": 1, "text": "A <b>title</b>"}]
    assert "Cannot read" in data["lines"][1]["reason"] and data["lines"][-1]["status"] == "checked"
