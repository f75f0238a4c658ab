"""Claims of a solution under constraints, and of a dual."""

import pytest

from derive import Objective
from derive.worksheets import check_text

DEFINITE = {"S": "positive-definite"}
PROBLEMS = {
    "shortest": Objective("x'*x", "x", subject_to="A*x = b"),
    "portfolio": Objective("w'*S*w", "w", assume=DEFINITE, subject_to="sum(w) = 1"),
    "weights": Objective(r"\sum_k c_k \log p_k", "p", subject_to=[r"\sum_k p_k = 1", r"p_k \ge 0"]),
    "sphere": Objective("c'*x", "x", subject_to="x'*x = 1"),
    "fisher": Objective("(m'*w)^2", "w", assume=DEFINITE, subject_to="w'*S*w = 1"),
    "ball": Objective("norm2(X*w - y)^2", "w", subject_to="w'*w <= t"),
    "nonnegative": Objective("norm2(X*w - y)^2", "w", subject_to="w >= 0"),
    "margin": Objective(r"\frac12\|w\|^2", ["w", "b"], subject_to=r"y_i(w^Tx_i+b) \ge 1"),
    "noise": Objective("-n*log(sigma) - norm2(y - X*w)^2/(2*sigma^2)", ["sigma", "w"]),
}


@pytest.mark.parametrize(
    ("name", "of", "claim", "correct", "words"),
    [
        ("shortest", "solution", "A'*inv(A*A')*b", True, "Right"),
        ("shortest", "solution", "0", False, "does not meet the constraint"),
        ("shortest", "solution", "2*A'*inv(A*A')*b", False, "factor"),
        ("shortest", "solution", "A'*lambda/2", True, "Lagrangian"),
        ("shortest", "solution", "b", False, "must be"),
        ("portfolio", "solution", "inv(S)*ones(d)/(ones(d)'*inv(S)*ones(d))", True, "Right"),
        ("portfolio", "solution", "ones(d)/d", False, ""),
        ("weights", "solution", "c_k/sum_j c_j", True, "Right"),
        ("weights", "solution", "c_k", False, "constraint"),
        ("sphere", "solution", "-c/norm2(c)", True, "Right"),
        ("fisher", "solution", "inv(S)*m/sqrt(m'*inv(S)*m)", True, "Right"),
        ("fisher", "solution", "m/sqrt(m'*S*m)", False, ""),
        ("ball", "solution", "inv(X'*X + alpha*I)*X'*y", True, "Lagrangian"),
        ("nonnegative", "solution", "inv(X'*X)*X'*y", False, "w >= 0"),
        ("nonnegative", "solution", "relu(inv(X'*X)*X'*y)", None, "Cannot tell"),
        ("noise", "solution", "norm2(y - X*inv(X'*X)*X'*y)/sqrt(n)", True, "Right"),
        ("noise", "solution", "norm2(y - X*inv(X'*X)*X'*y)/sqrt(n - 1)", False, ""),
        ("margin", "dual", r"\sum_i\alpha_i - \sum_i\sum_j\alpha_i\alpha_j y_i y_j x_i^Tx_j/2", True, ""),
        ("margin", "dual", r"\sum_i\alpha_i + \frac12\|\sum_i\alpha_i y_i x_i\|^2", False, "sign"),
        ("shortest", "dual", "-lambda'*A*A'*lambda/4 - b'*lambda", True, "other convention"),
        ("shortest", "dual", "b'*lambda - lambda'*A*A'*lambda/2", False, "factor"),
        ("sphere", "dual", "lambda", None, "no dual"),
    ],
)  # fmt: skip
def test_verdicts(name, of, claim, correct, words):
    verdict = PROBLEMS[name].check(claim, PROBLEMS[name].wrt[0], of)
    assert verdict.correct is correct and words in verdict.message


@pytest.mark.parametrize(("sign", "correct"), [("-", True), ("+", False)])
def test_a_file_states_a_constraint_and_reaches_its_dual(sign, correct):
    sheet = check_text(f"""
        X: n x d, y: n, alpha: n, w: d, b: scalar
        J(w, b) = w'*w/2
        subject to y.*(X*w + b) >= 1
        L(w, b) = w'*w/2 + alpha'*(1 - y.*(X*w + b))
        dL/dw = w - X'*(alpha.*y) = 0
        dL/db = -alpha'*y = 0
        L = sum(alpha) {sign} (alpha.*y)'*X*X'*(alpha.*y)/2
    """)
    assert sheet.correct is correct
