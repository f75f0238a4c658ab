"""The functions of one number. SymPy differentiates them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy

from derive.core.nodes import ONE, TWO, ZERO, Apply, Combine, Node, Pi, Relation, hadamard
from derive.operations.exact import above, moderate
from derive.operations.operation import NoValue, Operation


@dataclass(frozen=True, eq=False, kw_only=True)
class Function(Operation):
    """Smooth but for its kink, with the chain rule as its rule.

    `derivative` is a plainer spelling of SymPy's. It is used only if SymPy confirms it.
    """

    node: type[Node] = field(default=Apply)
    symbolic: Callable[..., Any]
    derivative: Callable[..., Node] | None = None


def _f(name: str, u: Node) -> Node:
    return Apply(name, u)


def _positive(u: Node) -> Node:
    return Relation(">", u, ZERO)


def _itself(u: Node) -> Node:
    return u


def _root(mp: Any, u: Any) -> Any:
    if u < 0:
        raise NoValue("outside")
    return mp.sqrt(u)


def _hypot(width: Node, u: Node) -> Node:
    return _f("sqrt", u**2 + width**2)


def _normal_cdf(u: Any) -> Any:
    return (1 + sympy.erf(u / sympy.sqrt(2))) / 2


def _log_normal_cdf(mp: Any, u: Any) -> Any:
    return mp.log1p(-mp.ncdf(-u)) if moderate(u) > 0 else mp.ln(mp.ncdf(u))


_HALF_LINE = (0.0, math.inf)

ELEMENTWISE = (
    Function(
        name="exp", exact=lambda mp, u: mp.exp(moderate(u)), symbolic=sympy.exp,
        values=_HALF_LINE, positive=True, increasing=True, curvature=1,
        latex=r"\exp", numpy="np.exp", logarithm=_itself,
    ),
    Function(
        name="log", exact=lambda mp, u: mp.ln(above(0, u)), symbolic=sympy.log, domain=_positive,
        increasing=True, curvature=-1, latex=r"\log", aliases=("ln",), numpy="np.log",
    ),
    Function(
        name="expm1", exact=lambda mp, u: mp.expm1(moderate(u)), symbolic=lambda u: sympy.exp(u) - 1,
        definition=lambda u: _f("exp", u) - 1, values=(-1, math.inf), increasing=True, curvature=1,
        numpy="np.expm1",
    ),
    Function(
        name="log1p", exact=lambda mp, u: mp.log1p(above(-1, u)), symbolic=lambda u: sympy.log(1 + u),
        definition=lambda u: _f("log", ONE + u), domain=lambda u: _positive(ONE + u),
        increasing=True, curvature=-1, numpy="np.log1p",
    ),
    Function(
        name="sqrt", exact=_root, symbolic=sympy.sqrt, domain=lambda u: Relation(">=", u, ZERO),
        values=_HALF_LINE, increasing=True, curvature=-1, latex=r"\sqrt", numpy="np.sqrt",
    ),
    Function(
        name="abs", exact=lambda mp, u: abs(u), symbolic=sympy.Abs, kink=_itself, rounded=_hypot,
        values=_HALF_LINE, curvature=1, parity=1, numpy="np.abs",
    ),
    Function(
        name="sign", exact=lambda mp, u: mp.sign(u), symbolic=sympy.sign, kink=_itself, jumps=True,
        rounded=lambda width, u: u / _hypot(width, u),
        values=(-1, 1), increasing=True, parity=-1, aliases=("sgn",), numpy="np.sign",
    ),
    Function(
        name="relu", exact=lambda mp, u: max(u, mp.zero), symbolic=lambda u: sympy.Max(u, 0),
        kink=_itself, rounded=lambda width, u: (u + _hypot(width, u)) / 2,
        values=_HALF_LINE, increasing=True, curvature=1, aliases=("ReLU",), numpy="relu",
    ),
    Function(
        name="step", exact=lambda mp, u: mp.mpf(u > 0), symbolic=lambda u: sympy.Heaviside(u, 0),
        kink=_itself, jumps=True, rounded=lambda width, u: (ONE + u / _hypot(width, u)) / 2,
        values=(0, 1), increasing=True, numpy="step",
    ),
    Function(
        name="tanh", exact=lambda mp, u: mp.tanh(moderate(u)), symbolic=sympy.tanh,
        values=(-1, 1), increasing=True, parity=-1, latex=r"\tanh", numpy="np.tanh",
    ),
    Function(
        name="cosh", exact=lambda mp, u: mp.cosh(moderate(u)), symbolic=sympy.cosh,
        values=(1, math.inf), positive=True, curvature=1, parity=1, latex=r"\cosh", numpy="np.cosh",
        logarithm=lambda u: _f("abs", u) + _f("softplus", -TWO * _f("abs", u)) - _f("log", TWO),
    ),
    Function(
        name="sinh", exact=lambda mp, u: mp.sinh(moderate(u)), symbolic=sympy.sinh,
        increasing=True, parity=-1, latex=r"\sinh", numpy="np.sinh",
    ),
    Function(
        name="sin", exact=lambda mp, u: mp.sin(moderate(u)), symbolic=sympy.sin,
        values=(-1, 1), parity=-1, latex=r"\sin", numpy="np.sin",
    ),
    Function(
        name="cos", exact=lambda mp, u: mp.cos(moderate(u)), symbolic=sympy.cos,
        values=(-1, 1), parity=1, latex=r"\cos", numpy="np.cos",
    ),
    Function(
        name="atan", exact=lambda mp, u: mp.atan(moderate(u)), symbolic=sympy.atan,
        increasing=True, parity=-1, latex=r"\arctan", aliases=("arctan",), numpy="np.arctan",
    ),
    Function(
        name="sigmoid", exact=lambda mp, u: 1 / (1 + mp.exp(-moderate(u))),
        symbolic=lambda u: 1 / (1 + sympy.exp(-u)),
        derivative=lambda u: hadamard(_f("sigmoid", u), ONE - _f("sigmoid", u)),
        values=(0, 1), positive=True, increasing=True, latex=r"\sigma", aliases=("expit", "logistic"),
        numpy="sigmoid", logarithm=lambda u: -_f("softplus", -u),
    ),
    Function(
        name="softplus", exact=lambda mp, u: mp.log1p(mp.exp(moderate(u))),
        symbolic=lambda u: sympy.log(1 + sympy.exp(u)), derivative=lambda u: _f("sigmoid", u),
        values=_HALF_LINE, positive=True, increasing=True, curvature=1, numpy="softplus",
    ),
    Function(
        name="erf", exact=lambda mp, u: mp.erf(moderate(u)), symbolic=sympy.erf,
        values=(-1, 1), increasing=True, parity=-1, numpy="special.erf",
    ),
    Function(
        name="erfc", exact=lambda mp, u: mp.erfc(moderate(u)), symbolic=sympy.erfc,
        values=(0, 2), positive=True, log_curvature=-1, numpy="special.erfc",
        logarithm=lambda u: _f("log", TWO) + _f("lognormcdf", -(_f("sqrt", TWO) * u)),
    ),
    Function(
        name="normpdf", exact=lambda mp, u: mp.npdf(moderate(u)),
        symbolic=lambda u: sympy.exp(-(u**2) / 2) / sympy.sqrt(2 * sympy.pi),
        definition=lambda u: _f("exp", -(u**2) / 2) / _f("sqrt", TWO * Pi()),
        derivative=lambda u: -hadamard(u, _f("normpdf", u)),
        values=(0, 1), positive=True, log_curvature=-1, parity=1, latex=r"\varphi", numpy="normpdf",
        logarithm=lambda u: -(u**2) / 2 - _f("log", TWO * Pi()) / 2,
    ),
    Function(
        name="normcdf", exact=lambda mp, u: mp.ncdf(moderate(u)), symbolic=_normal_cdf,
        derivative=lambda u: _f("normpdf", u),
        values=(0, 1), positive=True, increasing=True, log_curvature=-1, latex=r"\Phi", aliases=("ndtr",),
        numpy="special.ndtr", logarithm=lambda u: _f("lognormcdf", u),
    ),
    Function(
        name="lognormcdf", exact=_log_normal_cdf,
        symbolic=lambda u: sympy.log(_normal_cdf(u)), definition=lambda u: _f("log", _f("normcdf", u)),
        derivative=lambda u: _f("normpdf", u) / _f("normcdf", u),
        values=(-math.inf, 0), increasing=True, curvature=-1, aliases=("log_ndtr",), numpy="special.log_ndtr",
    ),
    Function(
        name="lgamma", exact=lambda mp, u: mp.loggamma(above(0, u)), symbolic=sympy.loggamma,
        domain=_positive, curvature=1, latex=r"\log\Gamma", aliases=("gammaln", "loggamma"),
        numpy="special.gammaln",
    ),
    Function(
        name="digamma", exact=lambda mp, u: mp.digamma(above(0, u)), symbolic=lambda u: sympy.polygamma(0, u),
        domain=_positive, increasing=True, curvature=-1, latex=r"\psi", numpy="special.digamma",
    ),
    Function(
        name="polygamma", node=Combine, arity=2, exact=lambda mp, k, u: mp.polygamma(int(k), above(0, u)),
        symbolic=sympy.polygamma, domain=lambda k, u: _positive(u), numpy="special.polygamma",
    ),
)  # fmt: skip
