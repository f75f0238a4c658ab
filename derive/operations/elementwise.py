"""The functions of one number. SymPy differentiates them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy

from derive.core.nodes import HALF, ONE, TWO, ZERO, Apply, Combine, Node, Num, Pi, Relation, hadamard
from derive.operations.exact import above, moderate
from derive.operations.operation import Coded, Limit, NoValue, Operation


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


def _asinh(mp: Any, u: Any) -> Any:
    return mp.sign(u) * mp.log1p(abs(moderate(u)) + u**2 / (1 + mp.sqrt(1 + u**2)))


def _where(condition: Node, chosen: Node, otherwise: Node) -> Node:
    return Combine("where", condition, chosen, otherwise)


def _small(u: Node) -> Node:
    return Relation("<", _f("abs", u), HALF)


def _both_ends(u: Node, top: Node, gap: Callable[[Node], Node]) -> tuple[Limit, ...]:
    """Of an odd function that is top - gap(u) for large u."""
    return Limit(Relation(">", u, ONE), top, -gap(u)), Limit(Relation("<", u, -ONE), -top, gap(-u))


def _extremes(own: Node, other: Node) -> tuple[Limit, ...]:
    """Of a sine or a cosine, whose squares add up to 1."""
    gap = other**2 / (ONE + _f("abs", own))
    return Limit(Relation(">", own, HALF), ONE, -gap), Limit(Relation("<", own, -HALF), -ONE, gap)


def _cumulative(name: str, middle: Callable[[Node], Node]) -> Callable[[Node], tuple[Limit, ...]]:
    """Of a symmetric distribution function, which is 1/2 + middle(u)."""
    return lambda u: (Limit(_positive(u), ONE, -_f(name, -u)), Limit(_small(u), HALF, middle(u)))


def _log_cosh(u: Node) -> Node:
    far = _f("abs", u) + _f("softplus", -TWO * _f("abs", u)) - _f("log", TWO)
    return _where(_small(u), Coded("np.log1p", TWO * Coded("np.sinh", u / 2) ** 2), far)


def _factored_erfc(u: Node, square: Node) -> tuple[Node, Node]:
    """erfc(u) = erfcx(u) exp(-u²). Its scale is then the very one that its derivative has."""
    mantissa = _where(_positive(u), Coded("special.erfcx", u), Coded("special.erfc", u))
    return mantissa, _where(_positive(u), -square, ZERO)


def _factored_normcdf(u: Node) -> tuple[Node, Node]:
    mantissa, scale = _factored_erfc(-u / _f("sqrt", TWO), u**2 / 2)
    return mantissa / 2, scale


def _factored_expm1(u: Node) -> tuple[Node, Node]:
    return _where(_positive(u), -Coded("np.expm1", -u), Coded("np.expm1", u)), _f("relu", u)


def _factored_sinh(u: Node) -> tuple[Node, Node]:
    return hadamard(_f("sign", -u), Coded("np.expm1", -TWO * _f("abs", u))) / 2, _f("abs", u)


def _factored_softplus(u: Node) -> tuple[Node, Node]:
    far = Relation("<", u, -Num(40))  # there it is exp(u), to rounding
    return _where(far, ONE, Coded("softplus", u)), _where(far, u, ZERO)


_HALF_LINE = (0.0, math.inf)

ELEMENTWISE = (
    Function(
        name="exp", exact=lambda mp, u: mp.exp(moderate(u)), symbolic=sympy.exp,
        values=_HALF_LINE, positive=True, increasing=True, curvature=1,
        latex=r"\exp", numpy="np.exp", logarithm=_itself,
        limits=lambda u: (Limit(_small(u), ONE, _f("expm1", u)),),
        complements=lambda u: {_f("exp", u): -_f("expm1", u)},
    ),
    Function(
        name="log", exact=lambda mp, u: mp.ln(above(0, u)), symbolic=sympy.log, domain=_positive,
        increasing=True, curvature=-1, latex=r"\log", aliases=("ln",), numpy="np.log",
    ),
    Function(
        name="expm1", exact=lambda mp, u: mp.expm1(moderate(u)), symbolic=lambda u: sympy.exp(u) - 1,
        definition=lambda u: _f("exp", u) - 1, values=(-1, math.inf), increasing=True, curvature=1,
        numpy="np.expm1", factored=_factored_expm1,
        limits=lambda u: (Limit(Relation("<", u, -ONE), -ONE, _f("exp", u)),),
    ),
    Function(
        name="log1p", exact=lambda mp, u: mp.log1p(above(-1, u)), symbolic=lambda u: sympy.log(1 + u),
        definition=lambda u: _f("log", ONE + u), domain=lambda u: _positive(ONE + u),
        increasing=True, curvature=-1, numpy="np.log1p",
    ),
    Function(
        name="sqrt", exact=_root, symbolic=sympy.sqrt, domain=lambda u: Relation(">=", u, ZERO),
        values=_HALF_LINE, increasing=True, curvature=-1, latex=r"\sqrt", numpy="np.sqrt",
        homogeneous=HALF.value,
    ),
    Function(
        name="abs", exact=lambda mp, u: abs(u), symbolic=sympy.Abs, kink=_itself, rounded=_hypot,
        values=_HALF_LINE, curvature=1, parity=1, numpy="np.abs", homogeneous=1,
    ),
    Function(
        name="sign", exact=lambda mp, u: mp.sign(u), symbolic=sympy.sign, kink=_itself, jumps=True,
        rounded=lambda width, u: u / _hypot(width, u),
        values=(-1, 1), increasing=True, parity=-1, aliases=("sgn",), numpy="np.sign", homogeneous=0,
    ),
    Function(
        name="relu", exact=lambda mp, u: max(u, mp.zero), symbolic=lambda u: sympy.Max(u, 0),
        kink=_itself, rounded=lambda width, u: (u + _hypot(width, u)) / 2,
        values=_HALF_LINE, increasing=True, curvature=1, aliases=("ReLU",), numpy="relu", homogeneous=1,
    ),
    Function(
        name="step", exact=lambda mp, u: mp.mpf(u > 0), symbolic=lambda u: sympy.Heaviside(u, 0),
        kink=_itself, jumps=True, rounded=lambda width, u: (ONE + u / _hypot(width, u)) / 2,
        values=(0, 1), increasing=True, numpy="step", homogeneous=0,
    ),
    Function(
        name="tanh", exact=lambda mp, u: mp.tanh(moderate(u)), symbolic=sympy.tanh,
        values=(-1, 1), increasing=True, parity=-1, latex=r"\tanh", numpy="np.tanh",
        limits=lambda u: _both_ends(u, ONE, lambda v: TWO * _f("sigmoid", -TWO * v)),
        complements=lambda u: {_f("tanh", u) ** 2: _f("cosh", u) ** -TWO},
    ),
    Function(
        name="cosh", exact=lambda mp, u: mp.cosh(moderate(u)), symbolic=sympy.cosh,
        values=(1, math.inf), positive=True, curvature=1, parity=1, latex=r"\cosh", numpy="np.cosh",
        logarithm=_log_cosh, limits=lambda u: (Limit(_small(u), ONE, TWO * _f("sinh", u / 2) ** 2),),
    ),
    Function(
        name="sinh", exact=lambda mp, u: mp.sinh(moderate(u)), symbolic=sympy.sinh,
        increasing=True, parity=-1, latex=r"\sinh", numpy="np.sinh",
        factored=_factored_sinh,
    ),
    Function(
        name="asinh", exact=_asinh, symbolic=sympy.asinh,
        increasing=True, parity=-1, aliases=("arcsinh", "arsinh"), numpy="np.arcsinh",
    ),
    Function(
        name="sin", exact=lambda mp, u: mp.sin(moderate(u)), symbolic=sympy.sin,
        values=(-1, 1), parity=-1, latex=r"\sin", numpy="np.sin",
        limits=lambda u: _extremes(_f("sin", u), _f("cos", u)),
    ),
    Function(
        name="cos", exact=lambda mp, u: mp.cos(moderate(u)), symbolic=sympy.cos,
        values=(-1, 1), parity=1, latex=r"\cos", numpy="np.cos",
        limits=lambda u: _extremes(_f("cos", u), _f("sin", u)),
        complements=lambda u: {_f("cos", u): TWO * _f("sin", u / 2) ** 2},
    ),
    Function(
        name="atan", exact=lambda mp, u: mp.atan(moderate(u)), symbolic=sympy.atan,
        increasing=True, parity=-1, latex=r"\arctan", aliases=("arctan",), numpy="np.arctan",
        limits=lambda u: _both_ends(u, Pi() / 2, lambda v: _f("atan", ONE / v)),
    ),
    Function(
        name="sigmoid", exact=lambda mp, u: 1 / (1 + mp.exp(-moderate(u))),
        symbolic=lambda u: 1 / (1 + sympy.exp(-u)),
        derivative=lambda u: hadamard(_f("sigmoid", u), ONE - _f("sigmoid", u)),
        values=(0, 1), positive=True, increasing=True, latex=r"\sigma", aliases=("expit", "logistic"),
        numpy="sigmoid", logarithm=lambda u: -_f("softplus", -u),
        limits=_cumulative("sigmoid", lambda u: _f("tanh", u / 2) / 2),
        complements=lambda u: {_f("sigmoid", u): _f("sigmoid", -u)},
    ),
    Function(
        name="softplus", exact=lambda mp, u: mp.log1p(mp.exp(moderate(u))),
        symbolic=lambda u: sympy.log(1 + sympy.exp(u)), derivative=lambda u: _f("sigmoid", u),
        values=_HALF_LINE, positive=True, increasing=True, curvature=1, numpy="softplus",
        factored=_factored_softplus, limits=lambda u: (Limit(_positive(u), u, _f("softplus", -u)),),
    ),
    Function(
        name="erf", exact=lambda mp, u: mp.erf(moderate(u)), symbolic=sympy.erf,
        values=(-1, 1), increasing=True, parity=-1, numpy="special.erf",
        limits=lambda u: _both_ends(u, ONE, lambda v: _f("erfc", v)),
        complements=lambda u: {_f("erf", u): _f("erfc", u)},
    ),
    Function(
        name="erfc", exact=lambda mp, u: mp.erfc(moderate(u)), symbolic=sympy.erfc,
        values=(0, 2), positive=True, log_curvature=-1, numpy="special.erfc",
        factored=lambda u: _factored_erfc(u, u**2),
        limits=lambda u: (Limit(_positive(-u), TWO, -_f("erfc", -u)), Limit(_small(u), ONE, -_f("erf", u))),
    ),
    Function(
        name="normpdf", exact=lambda mp, u: mp.npdf(moderate(u)),
        symbolic=lambda u: sympy.exp(-(u**2) / 2) / sympy.sqrt(2 * sympy.pi),
        definition=lambda u: _f("exp", -(u**2) / 2) / _f("sqrt", TWO * Pi()),
        derivative=lambda u: -hadamard(u, _f("normpdf", u)),
        values=(0, 1), positive=True, log_curvature=-1, parity=1, latex=r"\varphi",
    ),
    Function(
        name="normcdf", exact=lambda mp, u: mp.ncdf(moderate(u)), symbolic=_normal_cdf,
        derivative=lambda u: _f("normpdf", u),
        values=(0, 1), positive=True, increasing=True, log_curvature=-1, latex=r"\Phi", aliases=("ndtr",),
        numpy="special.ndtr", logarithm=lambda u: _f("lognormcdf", u), factored=_factored_normcdf,
        limits=_cumulative("normcdf", lambda u: _f("erf", u / _f("sqrt", TWO)) / 2),
        complements=lambda u: {_f("normcdf", u): _f("normcdf", -u)},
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
        numpy="special.gammaln", continued=True,
    ),
    Function(
        name="digamma", exact=lambda mp, u: mp.digamma(above(0, u)), symbolic=lambda u: sympy.polygamma(0, u),
        domain=_positive, increasing=True, curvature=-1, latex=r"\psi",
        numpy="special.digamma", continued=True,
    ),
    Function(
        name="polygamma", node=Combine, arity=2, exact=lambda mp, k, u: mp.polygamma(int(k), above(0, u)),
        symbolic=sympy.polygamma, domain=lambda k, u: _positive(u), numpy="special.polygamma", continued=True,
    ),
)  # fmt: skip
