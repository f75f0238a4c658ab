"""The elementwise functions. Everything that is known about one is in its entry."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import sympy


@dataclass(frozen=True)
class Function:
    derivative: str  # in the notation, as a function of u
    numpy: str  # the name of its stable form: in NumPy, or in codegen/support.py
    latex: str
    exact: Callable[[Any, Any], Any]  # for the checker: takes an mpmath context and a number
    symbolic: Callable[[Any], Any]  # as a scalar SymPy expression
    domain: Literal["positive", "nonnegative"] | None = None
    kink: bool = False  # it has no derivative at 0
    values: tuple[float, float] = (-float("inf"), float("inf"))  # bounds of its range
    positive: bool = False  # it never reaches 0
    increasing: bool = False
    curvature: Literal[1, -1] | None = None  # convex or concave
    parity: Literal[1, -1] | None = None  # even or odd
    logarithm: str | None = None  # of a function that can overflow or underflow: log f(u), stably


_HALF_LINE = (0.0, float("inf"))

FUNCTIONS = {
    "exp": Function(
        "exp(u)", "np.exp", r"\exp", lambda mp, u: mp.exp(u), sympy.exp,
        values=_HALF_LINE, positive=True, increasing=True, curvature=1, logarithm="u",
    ),
    "log": Function(
        "1./u", "np.log", r"\log", lambda mp, u: mp.ln(u), sympy.log,
        domain="positive", increasing=True, curvature=-1,
    ),
    "sqrt": Function(
        "1./(2*sqrt(u))", "np.sqrt", r"\sqrt", lambda mp, u: mp.sqrt(u), sympy.sqrt,
        domain="nonnegative", values=_HALF_LINE, increasing=True, curvature=-1,
    ),
    "abs": Function(
        "sign(u)", "np.abs", r"\operatorname{abs}", lambda mp, u: abs(u), sympy.Abs,
        kink=True, values=_HALF_LINE, curvature=1, parity=1,
    ),
    "sign": Function(
        "0", "np.sign", r"\operatorname{sign}", lambda mp, u: mp.sign(u), sympy.sign,
        kink=True, values=(-1, 1), increasing=True, parity=-1,
    ),
    "tanh": Function(
        "1 - tanh(u).^2", "np.tanh", r"\tanh", lambda mp, u: mp.tanh(u), sympy.tanh,
        values=(-1, 1), increasing=True, parity=-1,
    ),
    "cosh": Function(
        "sinh(u)", "np.cosh", r"\cosh", lambda mp, u: mp.cosh(u), sympy.cosh,
        values=(1, float("inf")), positive=True, curvature=1, parity=1,
        logarithm="abs(u) + softplus(-2*abs(u)) - log(2)",
    ),
    "sinh": Function(
        "cosh(u)", "np.sinh", r"\sinh", lambda mp, u: mp.sinh(u), sympy.sinh, increasing=True, parity=-1,
    ),
    "sin": Function(
        "cos(u)", "np.sin", r"\sin", lambda mp, u: mp.sin(u), sympy.sin, values=(-1, 1), parity=-1,
    ),
    "cos": Function(
        "-sin(u)", "np.cos", r"\cos", lambda mp, u: mp.cos(u), sympy.cos, values=(-1, 1), parity=1,
    ),
    "atan": Function(
        "1./(1 + u.^2)", "np.arctan", r"\arctan", lambda mp, u: mp.atan(u), sympy.atan,
        increasing=True, parity=-1,
    ),
    "sigmoid": Function(
        "sigmoid(u).*(1 - sigmoid(u))", "sigmoid", r"\sigma",
        lambda mp, u: 1 / (1 + mp.exp(-u)), lambda u: 1 / (1 + sympy.exp(-u)),
        values=(0, 1), positive=True, increasing=True, logarithm="-softplus(-u)",
    ),
    "softplus": Function(
        "sigmoid(u)", "softplus", r"\operatorname{softplus}",
        lambda mp, u: mp.log1p(mp.exp(u)), lambda u: sympy.log(1 + sympy.exp(u)),
        values=_HALF_LINE, positive=True, increasing=True, curvature=1,
    ),
    "relu": Function(
        "step(u)", "relu", r"\operatorname{relu}", lambda mp, u: max(u, mp.zero), lambda u: sympy.Max(u, 0),
        kink=True, values=_HALF_LINE, increasing=True, curvature=1,
    ),
    "step": Function(
        "0", "step", r"\operatorname{step}", lambda mp, u: mp.mpf(u > 0), lambda u: sympy.Heaviside(u, 0),
        kink=True, values=(0, 1), increasing=True,
    ),
}  # fmt: skip
