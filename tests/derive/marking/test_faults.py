"""The shared faults, and others of each kind."""

from pathlib import Path

import pytest

from derive import Objective
from derive.core.nodes import ZERO, Grad, Named, Sym
from derive.marking import Chain, Marker
from derive.notation.parse import Scope
from derive.worksheets import check_text
from tests.cases import faults

NAMED = {  # the conditions that the last line uses
    "unit_eigenvector": "∇_u L = 0 and u'*u = 1",
    "fisher_direction": "lambda != 0",
    "svm_dual": "w = X'*(alpha.*y) and ∇_b L = 0",
    "weighted_covariance": "∇_S L = 0",
    "one_hot": "one-hot",
    "orthonormal_columns": "U'*U = eye(k)",
}
ALLOWED = {True: [True], False: [False], "not true": [False, None], "not false": [True, None]}
SIGNS = {"checked": "+", "failed": "x", "not checked": "?", "definition": "="}
MARKED = Path(__file__).with_name("marked.txt").read_text(encoding="utf-8").split("\n@ ")[1:]
LS = "J(w) = norm2(X*w - y)^2\ndJ/dw = 2*X'*(X*w - y)"


@pytest.mark.parametrize("case", faults("derivation"), ids=lambda case: case["id"])
def test_a_derivation(case):
    sheet = check_text(case["text"])
    assert sheet.correct in ALLOWED[case["correct"]]
    assert case["id"] not in NAMED or NAMED[case["id"]] in " ".join(sheet.lines[-1].remarks)


@pytest.mark.parametrize("case", MARKED, ids=map(str, range(len(MARKED))))
def test_each_line_gets_its_mark(case):
    marks, text = case.split("\n", 1)
    sheet = check_text(text)
    assert "".join(SIGNS[line.status] for line in sheet.lines) == marks, str(sheet)


@pytest.mark.parametrize("case", faults("claim"), ids=lambda case: case["id"])
def test_a_claim(case):
    verdict = Objective(case["expr"], case["wrt"], assume=case.get("assume")).check(
        case["claim"], of=case["of"]
    )
    assert verdict.correct in ALLOWED[case["correct"]]
    assert verdict.mistake != case.get("mistake_is_not", "")


@pytest.mark.parametrize(
    ("formula", "assume", "claim", "correct"),
    [
        ("w^2 - 8*log(w)", {}, "2", True),
        ("w^2 - 8*log(w)", {}, "-2", False),
        ("w + a^2/w", {"w": "positive", "a": "positive"}, "-a", False),
        ("(w - a)^2/2 + lam*abs(w)", {"lam": "positive"}, "a - lam*sign(a)", False),
        ("(w - a)^2/2 + lam*abs(w)", {"lam": "positive"}, "relu(a - lam)", False),
        ("(w - a)^2/2 + lam*abs(w)", {"lam": "positive"}, "0", False),
        ("norm2(w - u)^2/2 + lam*norm1(w)", {"lam": "positive"}, "sign(u).*relu(abs(u) - lam)", True),
        ("norm2(w - u)^2/2 + lam*norm2(w)", {"lam": "positive"}, "relu(1 - lam/norm2(u))*u", None),
        ("norm2(w - u)^2", {}, "exp(log(u))", False),
    ],
)
def test_a_solution_lies_in_the_domain_or_on_a_kink(formula, assume, claim, correct):
    shapes = {"w": "d"} if "norm" in formula else {"w": ()}
    assert Objective(formula, "w", shapes, assume).check(claim, of="solution").correct is correct


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "y, z: k\nL(z) = -y'*log(exp(z)/sum(exp(z)))\ndL/dz = exp(z)/sum(exp(z)) - y",
            "if y is made of prob",
        ),
        ("U: d x k\nJ(z) = norm2(U*z)^2\ndJ/dz = 2*z", "if U has orthonormal columns"),
        ("J(w) = norm2(X*w - y)^2\ndJ/dw = 2*X'*X*(w - inv(X'*X)*X'*y)", "if X is of full rank"),
        ("lam > 0\nL(w) = u'*w + lam*(w'*w - 1)\ndL/dw = u + 2*lam*w = 0\nu'*w = -2*lam", "only if w'*w = 1"),
        ("J(w) = w'*w + sum(alpha.*(X*w))\ndJ/dw = 2*w + alpha*X'*ones(n)", "only if alpha is a scalar"),
    ],
)
def test_the_condition_that_would_make_a_line_right_is_named(text, said):
    sheet = check_text(text)
    assert sheet.correct is not True
    assert said in sheet.lines[-1].remarks[0]


@pytest.mark.parametrize(
    "doubt",
    [
        *("A isn't symmetric", "A is asymmetric", "A is non-symmetric", "A is never symmetric"),
        *("A may be symmetric", "Is A symmetric?", "Perhaps, A is symmetric", "A is almost symmetric"),
        *("A is symmetric if B is", "A is symmetric or triangular", "Do not assume A is symmetric"),
        *("It is false that A is symmetric", "A 不是对称矩阵", "A 未必对称", "若 A 对称", "A 是反对称矩阵"),
    ],
)
def test_a_sentence_in_doubt_assumes_nothing(doubt):
    assert check_text(f"{doubt}\nf(x) = x'*A*x\ndf/dx = 2*A*x").correct is not True


@pytest.mark.parametrize(
    "line",
    [
        *(
            "The minimiser is therefore inv(X'*X)*y.",
            "Result: y",
            "最优解为 inv(X)*y",
            "w is the vector X'*y",
        ),
        *("\n - y", "dJ/dw != X'*y", "w'*X'*X*w <= 0", "J < 0", "J > 0", "deriv = X'*(X*w - y)"),
        *("variables w; dJ/dw = X'*y", "dJdw = X'*y", "H = 2 X' X )", "so X'*y is the answer: J = J"),
        *("Multiplying out gives X'*X*w - y", "w_new = w + eta*dJ/dw", "Since (X*w)' = X'*w', we are done"),
    ],
)
def test_no_formula_is_skipped_in_silence(line):
    assert check_text(LS).correct
    assert check_text(f"{LS}\n{line}").correct is not True


@pytest.mark.parametrize(
    "line",
    [
        *("Homework 2, due 3/4", "So w* is the minimum of J(w).", "Now compute dJ/dw again", "# X'*y"),
        *("Multiply both sides by inv(X'*X)", "- X is the design matrix", "Newton's method uses X's rows"),
        *("X in R^(n x d), y in R^n", "X: n*d", "n > d", "This proves part (a).", "**Done**"),
    ],
)
def test_prose_is_shown_and_spoils_nothing(line):
    sheet = check_text(f"Gradient of norm2(X*w - y)^2\n{LS}\n\n{line}")
    assert sheet.correct
    assert [row.number for row in sheet.rows] == [1, 2, 3, 5]
    assert sheet.remarks[-1].text == line


def test_a_slip_inside_a_sum_is_named():
    loss = Objective("sum_i (y_i - w'*x_i)^2", "w")
    for claim, kind in (("2*sum_i (w'*x_i + y_i)*x_i", "sign"), ("2*sum_i (w'*x_i - 3*y_i)*x_i", "factor")):
        verdict = loss.check(claim)
        assert verdict.mistake == kind
        assert loss.check(verdict.mend).correct


def test_chains_need_no_text():
    X, w, y = Sym("X", ("n", "d")), Sym("w", ("d", 1)), Sym("y", ("n", 1))
    parse = Scope({"X": X, "w": w, "y": y}).parse
    loss, marker = Named("J", parse("norm2(X*w - y)^2")), Marker([w])
    chains = [
        Chain([loss, loss.arg], "definition"),
        Chain([Grad(loss, w), parse("2*X'*(X*w - y)"), ZERO]),
        Chain([parse("X'*X*w"), parse("X'*y")]),
        Chain([w, parse("inv(X'*X)*X'*y")]),
        Chain([loss, parse("y'*y")]),
    ]
    assert [(mark.kind, mark.status) for chain in chains for mark in marker.marks(chain)] == [
        ("definition", "definition"),
        ("identity", "checked"),
        ("condition", "definition"),
        ("consequence", "checked"),
        ("solution", "checked"),
        ("identity", "failed"),
    ]
