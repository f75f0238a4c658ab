"""Submissions against the question that was set."""

import pytest

from derive.notes import Question
from derive.sheets import mark

RIDGE = "norm2(X*w - y)^2 + lam*w'*w"
LOSS = r"$J(w) = \|Xw - y\|^2 + \lambda w^T w$ "

GRADIENT = r"$$\nabla J = 2X^T(Xw - y) + 2\lambda w$$ "


@pytest.mark.parametrize(
    ("of", "text", "correct"),
    [
        ("gradient", LOSS + r"$\nabla J = 2X^T(Xw - y) + 2\lambda w$", True),
        ("gradient", r"$\nabla_w L = 2X^T(Xw - y) + 2\lambda w = 0$", True),
        ("gradient", LOSS + r"$\frac{\partial J}{\partial w} = 2(Xw - y)^T X + 2\lambda w^T$", True),
        ("gradient", LOSS + r"$\frac{\partial J}{\partial w} = 2(Xw - y)^T X + 2\lambda w$", False),
        (
            "gradient",
            LOSS + r"$\frac{\partial J}{\partial w_j} = 2\sum_i (w^T x_i - y_i) x_{ij} + 2\lambda w_j$",
            True,
        ),
        ("gradient", r"$J(w) = \|Xw - y\|^2$, $\nabla J = 2X^T(Xw - y)$", False),
        ("gradient", LOSS + r"$\nabla J = \nabla_w \|Xw - y\|^2 + 2\lambda w$", False),
        ("gradient", LOSS + r"$= (Xw - y)^T(Xw - y) + \lambda w^T w$", False),
        ("gradient", "", False),
        ("gradient", "let r = X*w - y\nJ(w) = r'*r + lam*w'*w\ngrad J = 2*X'*r + 2*lam*w", True),
        ("gradient", "J(w) = norm2(X*w - y)^2 + lam*w'*w\ndJ/dw = 2*(X*w - y)'*X + 2*lam*w'", True),
        ("gradient", "J(w) = norm2(X*w - y)^2\ngrad J = 2*X'*(X*w - y)", False),
        ("gradient", r"The gradient is $$\boxed{2X^T(Xw - y) + 2\lambda w}$$", True),
        ("gradient", r"So the gradient with respect to $w$ is $2X^T(Xw - y) + \lambda w$.", False),
        ("gradient", LOSS + GRADIENT + r"Final answer: $$\boxed{2X^TXw + 2X^Ty + 2\lambda w}$$", False),
        ("gradient", LOSS + GRADIENT + r"Check: for $\lambda = 0$ we get $\nabla J = 2X^T(Xw - y)$.", True),
        ("gradient", LOSS + GRADIENT + r"The Hessian is $2X^TX + 2\lambda I$.", True),
        ("gradient", LOSS + r"$$2X^T(Xw - y) + 2\lambda w$$", None),
        ("gradient", "gradient = 2X^T(Xw - y) + 2 lambda*w", True),
        ("gradient", "The gradient is 2X'(Xw - y) + 2 lambda*w", True),
        ("solution", r"The minimiser is $(X^TX + \lambda I)^{-1}X^Ty$.", True),
        ("hessian", LOSS + r"$\nabla^2 J = 2X^TX + 2\lambda I$", True),
        ("hessian", LOSS + r"$\nabla J = 2X^T(Xw - y) + 2\lambda w$", False),
        (
            "solution",
            LOSS + r"$\nabla J = 2X^T(Xw - y) + 2\lambda w = 0$, $w^* = (X^TX + \lambda I)^{-1}X^Ty$",
            True,
        ),
        ("solution", r"$\hat w = (X^TX)^{-1}X^Ty$", False),
    ],
)
def test_only_the_answer_to_the_question_is_right(of, text, correct):
    assert mark(text, "submission", Question(RIDGE, "w", of)).correct is correct


def test_a_markdown_submission_may_leave_its_math_unmarked():
    assert mark("grad J = 2 X^T (Xw - y) + 2 lambda w", "a.md", Question(RIDGE, "w")).correct


def test_the_questions_assumptions_hold_and_no_others():
    text = r"For a symmetric matrix, $\nabla_x f = 2Ax$"
    assert mark(text, "a.md", Question("x'*A*x", "x", assume={"A": "symmetric"})).correct is True
    assert mark(text, "a.md", Question("x'*A*x", "x")).correct is False
