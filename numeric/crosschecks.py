"""Checks of generated code and of fits on actual numbers, by routes that use no derived formula."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from derive import Objective
from derive.core.nodes import walk
from derive.operations import said
from numeric.solvers.smoothing import kinks

_DIRECTIONS = 4


def relative_error(computed: Any, expected: Any) -> float:
    computed, expected = np.asarray(computed, dtype=float), np.asarray(expected, dtype=float)
    return float(np.abs(computed - expected).max() / (np.abs(expected).max() or 1))


def angle(a: np.ndarray, b: np.ndarray) -> float:
    """The distance between the unit vectors along two lines, which for a small angle is that angle."""
    u, v = a / np.linalg.norm(a), b / np.linalg.norm(b)
    return float(min(np.linalg.norm(u - v), np.linalg.norm(u + v)))


def is_analytic(objective: Objective) -> bool:
    """Can its code be differentiated by complex steps? Not with a kink, even in a function's stable form."""
    (value,) = objective.compile().formulas("value")
    parts = walk(value, *filter(None, (said(node, "logarithm") for node in walk(value))))
    return not any(said(n, "kink") and not n.symbols.isdisjoint(objective.problem.variables) for n in parts)


def is_smooth(objective: Objective) -> bool:
    """At a kink the gradient need not vanish, and the Hessian says nothing."""
    return not kinks(objective)


def slope_error(objective: Objective, arrays: Mapping[str, Any], order: int = 1) -> float:
    """How far the generated gradient, or with `order` 2 the Hessian's products, are from complex steps.

    Im f(w + ihv)/h is the slope along v with no subtraction, and so to full precision. The error is
    relative to the terms of that slope. It is NaN outside the domain, where a complex logarithm or root has
    a value, and if a special function takes no complex numbers.
    """
    compiled, name = objective.compile(), objective.wrt[0]
    w, rng, errors = np.asarray(arrays[name], dtype=float), np.random.default_rng(0), []
    if not _has_value(objective, arrays) or not _has_value(objective, {**arrays, name: w + 0j}):
        return np.nan
    for _ in range(_DIRECTIONS):
        v = rng.normal(size=w.shape) * (np.abs(w) if w.any() else 1)
        moved = {**arrays, name: w + 1e-30j * v}
        if order == 1:
            terms, slope = _gradient(objective, arrays) * v, compiled.value(**moved).imag / 1e-30
        else:
            terms, slope = compiled.hvp(v, **arrays) * v, np.sum(compiled.gradient(**moved).imag * v) / 1e-30
        errors.append(abs(terms.sum() - slope) / (np.abs(terms).sum() or 1))
    return float(np.max(errors))


def _gradient(objective: Objective, arrays: Mapping[str, Any]) -> np.ndarray:
    """By the first variable."""
    found = objective.compile().gradient(**arrays)
    return found[objective.wrt[0]] if isinstance(found, dict) else found


def _has_value(objective: Objective, arrays: Mapping[str, Any]) -> bool:
    try:
        with np.errstate(all="ignore"):
            return bool(np.isfinite(objective.compile().value(**arrays)))
    except TypeError:
        return False


def stationarity(objective: Objective, arrays: Mapping[str, Any]) -> float:
    """The gradient at a fit, as a share of the gradient halfway to it from zero, each weighted by the fit.

    Weighting by the coefficients makes the measure independent of the columns' units.
    """
    w = np.asarray(arrays[objective.wrt[0]], dtype=float)
    here, away = (np.abs(_gradient(objective, at) * w).sum() for at in (arrays, displaced(objective, arrays)))
    return float(here / away) if away else 0.0


def displaced(objective: Objective, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays at a point of the fit's own scale that is no optimum, even if the length of w is free.

    It lies in the domain, which from a fit on its edge only some directions enter; or else it is the fit.
    """
    name = objective.wrt[0]
    w = np.asarray(arrays[name], dtype=float)
    factors = np.linspace(0.3, 0.7, w.size)
    for shares in (factors, factors[::-1], 1 + (factors - 1) / 100, 1 + (factors[::-1] - 1) / 100):
        if _has_value(objective, moved := {**arrays, name: w * shares.reshape(w.shape)}):
            return moved
    return dict(arrays)
