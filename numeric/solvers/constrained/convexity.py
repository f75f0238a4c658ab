"""Where the Lagrangian is convex at its multipliers, a KKT point is the global minimum."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from derive import Objective
from derive.calculus.convexity import curvature_sign
from derive.core import nodes
from derive.core.nodes import Sym
from numeric.solvers.constrained.kkt import Iterate

_PROBES, _MOST_PROBED = 3, 20  # points, and coordinates


def is_convex(at: Iterate) -> bool:
    """The Hessian at one point can refute that, but shows it only for a quadratic."""
    surface, semidefinite = at.programme.surface, at.hessian.convex is at.hessian
    if surface.quadratic or not semidefinite:
        return semidefinite
    if not surface.large and _bends_down_nearby(at):
        return False
    problem = surface.objective.problem
    constraints = (part.constraint for part in at.programme.parts)
    positive = {each.multiplier.name for each in constraints if not each.is_equation}
    positive |= {
        symbol.name
        for symbol in problem.arrays
        if 1 in symbol.shape and symbol not in problem.variables
        if np.all(np.asarray(surface.values.get(symbol.name, 0)) > 0)
    }
    return _curvature(surface.objective, frozenset(positive)) in (0, surface.sign)


def _bends_down_nearby(at: Iterate) -> bool:
    """A few Hessians cost far less than an attempt at a proof that is bound to fail."""
    if at.x.size > _MOST_PROBED:
        return False
    programme, random = at.programme, np.random.default_rng(0)
    for _ in range(_PROBES):
        x = at.x + (np.abs(at.x).max() or 1) * random.uniform(-1, 1, at.x.size)
        other = Iterate(programme, programme.at(x), at.y)
        if other.finite and other.hessian.convex is not other.hessian:
            return True
    return False


@lru_cache(maxsize=64)
def _curvature(lagrangian: Objective, positive: frozenset[str]) -> int | None:
    problem = lagrangian.problem
    signed = {
        symbol: Sym(symbol.name, symbol.shape, "positive")
        for symbol in problem.arrays
        if symbol.name in positive and type(symbol) is Sym and symbol.assumption is None
    }
    return curvature_sign(replace(problem, expression=nodes.replace(problem.expression, signed)))
