"""The models that have names. Each is an objective as a user would type it, and a few facts about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Range:
    """The numbers for which `holds` is true. The catalogue's entry `models.NAME` describes them."""

    name: str
    holds: Callable[[Any], Any]


POSITIVE = Range("positive", lambda u: u > 0)
NOT_NEGATIVE = Range("not-negative", lambda u: u >= 0)
BINARY = Range("binary", lambda u: (u == 0) | (u == 1))
SHARE = Range("share", lambda u: (u > 0) & (u < 1))


@dataclass(frozen=True)
class Named:
    """A `likelihood` is a whole log-likelihood, which is maximised. Any other objective is a loss.

    `values` have defaults and ranges. `parameters` are positive, and are fitted unless given a value.
    The fit starts from that of a `simpler` model, which this one becomes where a parameter is at its `limit`.
    If that model passes through every row, there is no maximum, and the first parameter tends to `exact`.
    """

    objective: str
    predict: str = "X*w"
    likelihood: bool = False
    target: Range | None = None
    values: Mapping[str, tuple[float, Range]] = field(default_factory=dict)
    parameters: tuple[str, ...] = ()
    simpler: str | None = None
    limit: tuple[str, float] | None = None
    exact: float | None = None


NAMED = {
    "poisson": Named(
        "y'*X*w - sum(exp(X*w)) - sum(lgamma(y + 1))", "exp(X*w)", likelihood=True, target=NOT_NEGATIVE
    ),
    "gamma": Named(
        "n*(shape*log(shape) - lgamma(shape)) + (shape - 1)*sum(log(y)) - shape*sum(X*w + y.*exp(-X*w))",
        "exp(X*w)", likelihood=True, target=POSITIVE, parameters=("shape",),
        simpler="exponential", exact=math.inf,
    ),
    "negative-binomial": Named(
        "z = X*w + log(alpha); sum(lgamma(y + 1/alpha) - lgamma(1/alpha))"
        " + y'*z - (y + 1/alpha)'*softplus(z) - sum(lgamma(y + 1))",
        "exp(X*w)", likelihood=True, target=NOT_NEGATIVE, parameters=("alpha",),
        simpler="poisson", limit=("alpha", 0.0),
    ),
    "probit": Named("sum(lognormcdf((2*y - 1).*(X*w)))", "normcdf(X*w)", likelihood=True, target=BINARY),
    "student-t": Named(
        "n*(lgamma((nu + 1)/2) - lgamma(nu/2) - log(nu*pi)/2 - log(sigma))"
        " - (nu + 1)/2*sum(log1p((y - X*w).^2/(nu*sigma^2)))",
        likelihood=True, parameters=("sigma", "nu"), simpler="normal", limit=("nu", math.inf), exact=0.0,
    ),
    "huber": Named(
        "r = y - X*w; sum(where(abs(r) <= delta, r.^2/2, delta*(abs(r) - delta/2)))",
        values={"delta": (1.0, POSITIVE)},
    ),
    "quantile": Named("r = y - X*w; sum(relu(r)) + (tau - 1)*sum(r)", values={"tau": (0.5, SHARE)}),
    "lasso": Named("norm2(X*w - y)^2/(2*n) + lam*norm1(D*w)", values={"lam": (1.0, NOT_NEGATIVE)}),
    "linear": Named("norm2(X*w - y)^2/2"),
    "logistic": Named("y'*X*w - sum(softplus(X*w))", "sigmoid(X*w)", likelihood=True, target=BINARY),
    "normal": Named(
        "-n*(log(2*pi)/2 + log(sigma)) - norm2(X*w - y)^2/(2*sigma^2)",
        likelihood=True, parameters=("sigma",), simpler="linear", exact=0.0,
    ),
    "exponential": Named("-sum(X*w + y.*exp(-X*w))", "exp(X*w)", likelihood=True, target=NOT_NEGATIVE),
}  # fmt: skip
