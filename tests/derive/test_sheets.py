"""Homework in plain text, as `derivant check` marks it: as a derivation file, or as notes."""

import pytest

from derive.sheets import mark
from derive.worksheets import check_text

QUADRATIC = "f(x) = x'*A*x\ndf/dx = 2*A*x"
SOFTMAX = "X: n x d, W: d x k, Y: n x k\nL(W) = -sum(Y.*log(softmax(X*W)))\ndL/dW = X'*(softmax(X*W) - Y)"


@pytest.mark.parametrize(
    ("sentence", "correct"),
    [
        ("The Gram matrix A is symmetric and positive definite.", True),
        ("A, the error covariance, is n x n and positive definite.", True),
        ("Throughout, A = A'.", True),
        ("A is diagonal (n by n) with positive weights", True),
        ("A = diagonal matrix of weights", True),
        ("已知：A 是对称矩阵。", True),
        ("Take x and A the (positive definite) scatter.", None),
        ("The symmetric part of A is what matters", None),
        ("The inverse of A is symmetric", None),
        ("A is skew-symmetric", False),
        ("A is block-diagonal", None),
        ("The matrix A is not symmetric", False),
        ("A symmetric argument follows", False),
    ],
)
def test_a_line_is_not_called_wrong_against_what_the_prose_says(sentence, correct):
    assert check_text(f"{sentence}\n{QUADRATIC}").correct is correct


@pytest.mark.parametrize(
    ("text", "correct"),
    [
        (f"{QUADRATIC}   (A is symmetric)", True),
        (f"{QUADRATIC}   since A is symmetric", True),
        (f"{QUADRATIC}   by the product rule", False),
        (f"{QUADRATIC} plus a correction", None),
        (f"{QUADRATIC} 除以 2", None),
        (f"{QUADRATIC}  # derivant: skip", None),
        (f"# derivant: A is symmetric\n{QUADRATIC}", True),
        (f"Each row of Y is one-hot.\n{SOFTMAX}", True),
        (f"Each row of Y has 3 entries.\n{SOFTMAX}", False),
        ("U is d x k and U'*U = I.\nJ = norm2(U*z)^2\n= z'*z", None),
        ("Take a scalar c and a: n\nJ(x) = c*a'*x\ndJ/dx = c*a", True),
        ("y: k (one-hot)\nL(z) = -y'*log(softmax(z))\ndL/dz = softmax(z) - y   QED", True),
        ("g(X) = tr(X'*X)\nD_X g = 2*X", None),
        ("E(w) = Σn (tn − wTxn)²\n∇E(w) = −2 Σn (tn − wTxn) xn", True),
        ("E(w) = Σn (tn − wTxn)²\n∇E(w) = 2 Σn (tn − wTxn) xn", False),
        ("v(h) = h²b² − 2hab\ndv/dh = 2hb² − 2ab = 0\nh* = b/2ab", None),
        ("∇_A tr(AB) = Bᵀ", True),
        ("∇_A tr(AB) = 2Bᵀ", False),
        ("hθ(x) = θ0 + θ1x1\nJ = (hθ(x) - y)^2 / 2\n∂J/∂θ1 = (hθ(x) - y)·x1", True),
        ("hθ(x) = θ0 + θ1x1\nJ = (hθ(x) - y)^2 / 2\n∂J/∂θ1 = (hθ(x) - y)·θ1", False),
        ("r = X @ w - y\nloss = np.sum(r ** 2)\ngrad = 2 * X.T @ r", None),
        ("J(w) = w'*w/2 - u'*w\nw ← (1 + eta)*w + eta*u", False),
    ],
)
def test_homework(text, correct):
    assert mark(text, "homework.txt").correct is correct


def test_a_line_whose_sides_have_different_indices_gets_a_mark():
    text = (
        "Counts n_k > 0 with total N = Σ_k n_k; probabilities θ_k > 0 subject to Σ_k θ_k = 1.\n"
        "Λ = Σ_k n_k log θ_k + λ(1 − Σ_k θ_k)\n∂Λ/∂θ_k = n_k/θ_k − λ = 0\nθ_k = n_k/λ\nλ = N\nθ_k = n_k/N"
    )
    assert mark(text).correct is not False


def test_a_line_of_a_derivation_file_has_the_column_of_its_right_side():
    text = "let r = X*w - y; J(w) = r'*r\nSetting n = 3, so dJ/dw = X'*r"
    (slip,) = [line for line in mark(text).lines if line.status == "failed"]
    assert (slip.number, slip.column) == (2, text.split("\n")[1].index("X'") + 1)
