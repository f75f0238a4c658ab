"""The objectives of the standard models. Each is typed here once, and the estimators run what it yields.

X has a first column of ones where the model has an intercept.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Literal

from derive.objective import Objective

_SHAPES = {
    "X": ("n", "d"),
    "y": ("n",),
    "w": ("d",),
    "lam": (),
    "D": ("d", "d"),
    "W": ("d", "k"),
    "Y": ("n", "k"),
    "c": ("n",),
    "M": ("k", "d"),
    "S_b": ("d", "d"),
    "S_w": ("d", "d"),
    **dict.fromkeys(("x", "s", "mu", "mu_0", "mu_1"), ("d",)),
}
_ASSUMED = {"lam": "positive", "D": "positive-semidefinite", "S_b": "symmetric", "S_w": "positive-definite"}

# The ridge penalty. As textbooks write it, D = diag(0, 1, ..., 1) spares the intercept. The solvers take the
# masked form, with s the diagonal of D, which needs no d×d matrix.
Penalty = Literal[None, "textbook", "masked"]
_OF_VECTOR = {"textbook": "lam*w'*D*w", "masked": "lam*norm2(s.*w)^2"}
_OF_MATRIX = {"textbook": "lam*tr(W'*D*W)", "masked": "lam*norm2(diag(s)*W)^2"}


@cache
def _objective(text: str, wrt: str, name: str = "J") -> Objective:
    names = set(re.findall(r"\w+", text))
    shapes = {key: shape for key, shape in _SHAPES.items() if key in names}
    return Objective(text, wrt, shapes, {key: kind for key, kind in _ASSUMED.items() if key in names}, name)


def _rows(weighted: bool) -> str:
    """The weights c count repeats of each row."""
    return "sum(c)" if weighted else "n"


def least_squares(penalty: Penalty = None, halved: bool = False, weighted: bool = False) -> Objective:
    """The mean squared error, or the half of it that courses descend."""
    squares, rows = "c'*(X*w - y).^2" if weighted else "norm2(X*w - y)^2", _rows(weighted)
    total = f"({squares} + {_OF_VECTOR[penalty]})" if penalty else squares
    return _objective(f"{total}/(2*{rows})" if halved else f"{total}/{rows}", "w")


def absolute_error(weighted: bool = False) -> Objective:
    return _objective("c'*abs(X*w - y)/sum(c)" if weighted else "norm1(X*w - y)/n", "w")


def logistic(penalty: Penalty = None, loss: bool = False, weighted: bool = False) -> Objective:
    """The log-likelihood of labels y in {0, 1}; or the mean log `loss`, which is that over -n."""
    text = "c'*(y.*(X*w) - log(1 + exp(X*w)))" if weighted else "y'*X*w - sum(log(1 + exp(X*w)))"
    return _likelihood(text, "w", penalty and _OF_VECTOR[penalty], loss and _rows(weighted))


def softmax(penalty: Penalty = None, loss: bool = False, weighted: bool = False) -> Objective:
    """`logistic` for k classes. Row i of Y has a 1 in the column of its class."""
    text = "sum(Y.*(X*W)) - sum(log(exp(X*W)*ones(k)))"
    text = "c'*((Y.*(X*W))*ones(k) - log(exp(X*W)*ones(k)))" if weighted else text
    return _likelihood(text, "W", penalty and _OF_MATRIX[penalty], loss and _rows(weighted))


def _likelihood(text: str, wrt: str, penalty: str | None, over: str | Literal[False]) -> Objective:
    text += f" - {penalty}/2" if penalty else ""
    return _objective(f"-({text})/{over}", wrt) if over else _objective(text, wrt, "ell")


def weighted_squares() -> Objective:
    """Its Hessian is the scatter of rows with the weights c."""
    return _objective("c'*(X*w).^2/2", "w")


def class_means(weighted: bool = False) -> Objective:
    """Least when the rows of M are the means of the classes that Y marks."""
    return _objective("tr((X - Y*M)'*diag(c)*(X - Y*M))" if weighted else "norm2(X - Y*M)^2", "M")


def within_spread(weighted: bool = False) -> Objective:
    """Half the scatter of the projections Xw about their class means. Its Hessian is S_w."""
    return _objective("c'*((X - Y*M)*w).^2/2" if weighted else "norm2((X - Y*M)*w)^2/2", "w")


def rayleigh() -> Objective:
    """Between-class over within-class scatter, along w."""
    return _objective("(w'*S_b*w)/(w'*S_w*w)", "w")


def fisher() -> Objective:
    """`rayleigh` for two classes: the squared gap between the projected means over the scatter."""
    return _objective("(w'*(mu_1 - mu_0))^2/(w'*S_w*w)", "w")


def gaussian() -> Objective:
    """The log-density, but for a constant, of independent normal variables with variances s."""
    return _objective("-sum((x - mu).^2./s)/2", "x", "ell")
