"""What the page's examples put in its fields. Each is a link, since the address holds the input."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlencode

from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.parse import parse

_RIDGE = r"""# Ridge regression

With $X \in \mathbb{R}^{n \times d}$ and $\lambda > 0$, the loss is

$$J(w) = \|Xw - y\|^2 + \lambda \|w\|^2$$

Multiplying out,

$$
\begin{aligned}
J(w) &= (Xw - y)^T (Xw - y) + \lambda w^T w \\
     &= w^T X^T X w - 2 y^T X w + y^T y + \lambda w^T w
\end{aligned}
$$

so the gradient is

$$\nabla_w J = 2 X^T X w - 2 X^T y + \lambda w$$

Setting it to zero gives

$$w = (X^T X + \tfrac{\lambda}{2} I)^{-1} X^T y$$
"""
_HOMEWORK = r"""\section*{Problem 1}
The logistic loss is
\[ L(w) = \sum_{i=1}^n \log(1 + e^{-y_i w^T x_i}) \]
By the chain rule,
\begin{align*}
\nabla_w L
  &= \sum_{i=1}^n \frac{-y_i e^{-y_i w^T x_i}}{1 + e^{-y_i w^T x_i}} x_i \\
  &= -\sum_{i=1}^n \frac{y_i}{1 + e^{-y_i w^T x_i}} x_i
\end{align*}
"""
_LEAST_SQUARES = """X: n x d, w: d, y: n
let r = X*w - y

J(w) = r'*r
dJ = 2*r'*dr
   = 2*r'*X*dw

grad J = 2*X'*r = 0
w = inv(X'*X)*X'*y
"""

# The catalogue's entry page.example-KEY names each. A claim here is a student's attempt, and may be wrong.
EXAMPLES: dict[str, dict[str, dict[str, Any]]] = {
    "derive": {
        "least-squares": {"objective": "norm2(X*w - y)^2/n"},
        "latex": {"objective": r"J(\theta) = \frac{1}{2m} \sum_{i=1}^m (\theta^T x^{(i)} - y^{(i)})^2"},
        "logistic": {"objective": "p = sigmoid(X*w); -y'*log(p) - (1 - y)'*log(1 - p)"},
        "gaussian": {
            "objective": r"\frac{n}{2} \log\det\Sigma"
            r" + \frac{1}{2} \sum_{i=1}^n (x_i - \mu)^T \Sigma^{-1} (x_i - \mu)",
            "wrt": "Sigma",
            "assume.Sigma": "positive-definite",
        },
        "network": {"objective": "h = tanh(W1*x + b1); norm2(W2*h - y)^2/2", "wrt": ["W1", "b1", "W2"]},
        "pca": {"objective": "u'*S*u", "assume.S": "symmetric", "constraints": "u'*u = 1", "goal": "maximum"},
        "svm": {
            "objective": r"\frac{1}{2} \|w\|^2",
            "wrt": ["w", "b"],
            "constraints": r"y_i (w^T x_i + b) \ge 1",
            "dual": 1,
        },
    },
    "claim": {
        "quadratic": {"objective": "x'*A*x", "claim": "2*A*x"},
        "chain-rule": {"objective": "sum(log(1 + exp(X*w)))", "claim": "X'*(1./(1 + exp(X*w)))"},
        "normal-equations": {
            "objective": r"\|Xw - y\|^2",
            "of": "solution",
            "claim": r"(X^T X)^{-1} X^T y",
        },
    },
    "notes": {
        "markdown": {"notes": _RIDGE},
        "homework": {"notes": _HOMEWORK, "question": "sum_i log(1 + exp(-y_i*w'*x_i))"},
        "plain": {"notes": _LEAST_SQUARES},
    },
    "fit": {
        "diabetes": {"sample": "diabetes"},
        "iris": {"sample": "iris", "model": "lda"},
    },
}

_NOTATION = (
    "A*x", "x'*y", "u.*v", "norm2(x)^2", "norm1(x)", "inv(A)", "tr(A'*B)", "log(det(S))", "sigmoid(z)",
    "sum_i (y_i - w'*x_i)^2", r"\frac12 x^T A x", r"\|X - UV\|_F^2",
)  # fmt: skip


def notation() -> list[tuple[str, Math]]:
    """Things to type, each with what the reader makes of it."""
    return [(typed, math(parse(typed)[0])) for typed in _NOTATION]


def shown() -> dict[str, list[tuple[Message, str]]]:
    """For each job, the name and the address of each example."""
    return {
        job: [
            (Message(f"page.example-{key}"), "#" + urlencode({"job": job, **fields}, doseq=True))
            for key, fields in examples.items()
        ]
        for job, examples in EXAMPLES.items()
    }
