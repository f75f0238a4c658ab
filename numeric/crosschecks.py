"""Checks of generated code and of fits on actual numbers, by routes that use no derived formula."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from derive import Objective

_DIRECTIONS = 4
_NOT_ANALYTIC = ("np.abs", "np.sign", "step")


def relative_error(computed: Any, expected: Any) -> float:
    computed, expected = np.asarray(computed, dtype=float), np.asarray(expected, dtype=float)
    return float(np.abs(computed - expected).max() / (np.abs(expected).max() or 1))


def angle(a: np.ndarray, b: np.ndarray) -> float:
    """The distance between the unit vectors along two lines, which for a small angle is that angle."""
    u, v = a / np.linalg.norm(a), b / np.linalg.norm(b)
    return float(min(np.linalg.norm(u - v), np.linalg.norm(u + v)))


def is_analytic(objective: Objective) -> bool:
    """Can its code be differentiated by complex steps?"""
    source = objective.compile().program("value").kernel.source("value")
    return not any(f"{name}(" in source for name in _NOT_ANALYTIC)


def is_smooth(objective: Objective) -> bool:
    """At a kink the gradient need not vanish, and the Hessian says nothing."""
    return not any(note.key.endswith("kink") for note in objective.gradient().notes)


def slope_error(objective: Objective, arrays: Mapping[str, Any], order: int = 1) -> float:
    """How far the generated gradient, or with `order` 2 the Hessian's products, are from complex steps.

    Im f(w + ihv)/h is the slope along v with no subtraction, and so to full precision. The error is
    relative to the terms of that slope.
    """
    compiled, (name,) = objective.compile(), objective.wrt
    w, rng, errors = np.asarray(arrays[name], dtype=float), np.random.default_rng(0), []
    for _ in range(_DIRECTIONS):
        v = rng.normal(size=w.shape) * (np.abs(w) if w.any() else 1)
        moved = {**arrays, name: w + 1e-30j * v}
        if order == 1:
            terms, slope = compiled.gradient(**arrays) * v, compiled.value(**moved).imag / 1e-30
        else:
            terms, slope = compiled.hvp(v, **arrays) * v, np.sum(compiled.gradient(**moved).imag * v) / 1e-30
        errors.append(abs(terms.sum() - slope) / (np.abs(terms).sum() or 1))
    return float(np.max(errors))


def stationarity(objective: Objective, arrays: Mapping[str, Any]) -> float:
    """The gradient at a fit, as a share of the gradient halfway to it from zero, each weighted by the fit.

    Weighting by the coefficients makes the measure independent of the columns' units.
    """
    compiled, (name,) = objective.compile(), objective.wrt
    w = np.asarray(arrays[name], dtype=float)
    here, away = (np.abs(compiled.gradient(**{**arrays, name: at}) * w).sum() for at in (w, displaced(w)))
    return float(here / away) if away else 0.0


def displaced(w: np.ndarray) -> np.ndarray:
    """A point of the fit's own scale that is no optimum, even where the length of w does not matter."""
    return w * np.linspace(0.3, 0.7, w.size).reshape(w.shape)
