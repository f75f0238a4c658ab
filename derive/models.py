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
    "P": ("m", "d"),
    "W": ("d", "k"),
    "Y": ("n", "k"),
    "Z": ("n", "k"),
    "c": ("n",),
    "M": ("k", "d"),
    "S_b": ("d", "d"),
    "S_w": ("d", "d"),
    **dict.fromkeys(("x", "s", "mu", "mu_0", "mu_1"), ("d",)),
}
_ASSUMED = {"lam": "positive", "D": "positive-semidefinite", "S_b": "symmetric", "S_w": "positive-definite"}

# The ridge penalty. As textbooks write it, D = diag(0, 1, ..., 1) spares the intercept. A solver that
# changes coordinates takes the factored form, D = P'P, which does not square their condition number.
# The centred form ignores what all classes' coefficients have in common, as the softmax itself does.
Penalty = Literal[None, "textbook", "factored", "centred"]
_OF_VECTOR = {"textbook": "lam*w'*D*w", "factored": "lam*norm2(P*w)^2"}
_OF_MATRIX = {
    "textbook": "lam*tr(W'*D*W)",
    "factored": "lam*norm2(P*W)^2",
    "centred": "lam*norm2(P*(W - W*ones(k)*ones(k)'/k))^2",
}

_SQUARES = "norm2(X*w - y)^2"
_SOFTMAX = "sum(Y.*{0}) - sum(log(exp{0}*ones(k)))"


@cache
def _objective(text: str, wrt: str, name: str = "J") -> Objective:
    names = set(re.findall(r"\w+", text))
    shapes = {key: shape for key, shape in _SHAPES.items() if key in names}
    return Objective(text, wrt, shapes, {key: kind for key, kind in _ASSUMED.items() if key in names}, name)


def least_squares(penalty: Penalty = None, halved: bool = False) -> Objective:
    """The mean squared error, or the half of it that courses descend."""
    total = f"({_SQUARES} + {_OF_VECTOR[penalty]})" if penalty else _SQUARES
    return _objective(f"{total}/(2*n)" if halved else f"{total}/n", "w")


def absolute_error() -> Objective:
    return _objective("norm1(X*w - y)/n", "w")


def logistic(penalty: Penalty = None, loss: bool = False) -> Objective:
    """The log-likelihood of labels y in {0, 1}; or the mean log `loss`, which is that over -n."""
    return _likelihood("y'*X*w - sum(log(1 + exp(X*w)))", "w", penalty and _OF_VECTOR[penalty], loss)


def softmax(penalty: Penalty = None, loss: bool = False) -> Objective:
    """`logistic` for k classes. Row i of Y has a 1 in the column of its class."""
    return _likelihood(_SOFTMAX.format("(X*W)"), "W", penalty and _OF_MATRIX[penalty], loss)


def _likelihood(text: str, wrt: str, penalty: str | None, loss: bool) -> Objective:
    text += f" - {penalty}/2" if penalty else ""
    return _objective(f"-({text})/n", wrt) if loss else _objective(text, wrt, "ell")


def softmax_of_scores() -> Objective:
    """`softmax` as a function of Z = XW. Its curvature in Z weighs the rows in each block of the Hessian."""
    return _objective(_SOFTMAX.format("(Z)"), "Z", "ell")


def weighted_squares() -> Objective:
    """Its Hessian is that of any function of Xw whose curvature in row i is c_i."""
    return _objective("c'*(X*w).^2/2", "w")


def ridge_penalty() -> Objective:
    """What the likelihoods lose for each class."""
    return _objective(_OF_VECTOR["factored"] + "/2", "w")


def class_means() -> Objective:
    """Least when the rows of M are the means of the classes that Y marks."""
    return _objective("norm2(X - Y*M)^2", "M")


def within_spread() -> Objective:
    """Half the scatter of the projections Xw about their class means. Its Hessian is S_w."""
    return _objective("norm2((X - Y*M)*w)^2/2", "w")


def rayleigh() -> Objective:
    """Between-class over within-class scatter, along w."""
    return _objective("(w'*S_b*w)/(w'*S_w*w)", "w")


def fisher() -> Objective:
    """`rayleigh` for two classes: the squared gap between the projected means over the scatter."""
    return _objective("(w'*(mu_1 - mu_0))^2/(w'*S_w*w)", "w")


def gaussian() -> Objective:
    """The log-density, but for a constant, of independent normal variables with variances s."""
    return _objective("-sum((x - mu).^2./s)/2", "x", "ell")
