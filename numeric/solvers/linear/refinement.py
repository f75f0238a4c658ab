"""A quadratic in Xw, solved in one step and then refined until rounding no longer shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from math import sqrt
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen.blocks import Mapped
from derive.codegen.program import Program
from numeric.doubledouble import DoubleDouble
from numeric.solvers.curvature import WEAK, curvature, inverse_root, length
from numeric.solvers.formulas import formulas
from numeric.solvers.linear import rank
from numeric.solvers.linear.basis import LARGE
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.structure import Structure, with_scores
from numeric.solvers.reductions import is_zero
from numeric.solvers.run import Run
from numeric.solvers.smoothing import in_matrix_form
from numeric.solvers.surface import Point

_EPS = 2.0**-53
# The estimated relative error of a coefficient above which double-double is worth its cost.
_TOLERANCE, _TOLERANCE_OF_LARGE = 3e-14, 1e-11
_CHOLESKY_CONTRACTION = 1e-8  # the share of the error that a step leaves, with a safe Gram matrix
_RESOLVED = 1e-29  # by double-double, as a share of the whole fit
_TEMPORARIES = 8  # floats for each entry of a block, in double-double
_MOST_REFINEMENTS = 10


@dataclass
class Refined:
    """The coefficients of the design's monomials and of the user's, and the `measures` of the fit."""

    working: np.ndarray
    user: np.ndarray
    measures: tuple[float, ...]


@lru_cache(maxsize=32)
def _program(found: Structure, measures: tuple[Objective, ...]) -> Program:
    """The value, the gradient and the measures, in one pass."""
    compiled, theta = formulas(found.objective), found.coordinates
    scored = (
        with_scores(in_matrix_form(each), found.design, found.weights, found.scores) for each in measures
    )
    results = [
        *compiled.formulas("value"),
        *compiled.formulas("gradient"),
        *map(found.in_coordinates, scored),
    ]
    return Program(results, None, [theta])


def refine(run: Run, frame: Coordinates, measures: tuple[Objective, ...]) -> Refined | None:
    """Moves `run` to the minimum. None unless θ is the one variable, a vector, and the Hessian definite."""
    surface, start, basis = run.surface, run.point, frame.basis
    if frame.structure.others or frame.structure.by_class or run.over:
        return None
    model = curvature(surface, start)
    root = model.unscaled_root
    if root is None and model.scaled is not None and (weak := inverse_root(model.scaled)) is not None:
        root = weak / model.scale[:, None]
    if root is None or not model.definite:
        return None
    program = _program(frame.structure, measures)
    x = start.x - root.dot(start.gradient.dot(root))
    value, gradient, *measured = surface.run(program, surface.at(x))
    value, gradient = surface.sign * float(value), surface.sign * gradient
    point = Point(x - root.dot(gradient.dot(root)), value, gradient, start.hessian, model)
    found = Refined(basis.working(point.x), basis.user(point.x), tuple(map(float, measured)))
    small = max(basis.data.rows, basis.size) * basis.size < LARGE
    allowed = np.abs(found.user) * (_TOLERANCE if small else _TOLERANCE_OF_LARGE)
    # Residuals that are all but rounding say nothing of the value, or of the last digits of an exact fit.
    exact = small and sqrt(abs(value)) < WEAK * length(point.x * model.scale)
    if exact or basis.mix is not None or not is_zero(_rounding(frame, root, point) > allowed):
        try:
            found, point.value = _in_double_double(frame, program, root, point)
        except TypeError:  # The formula has an operation that double-double lacks.
            return None
    run.advance(point)
    return found


def _rounding(frame: Coordinates, root: np.ndarray, point: Point) -> np.ndarray:
    """The likely error in each of the user's coefficients, from rounding the residuals and the gradient.

    Residuals are in the units in which the Hessian is a Gram matrix.
    """
    basis, rows = frame.basis, frame.basis.data.rows
    sizes, carried = point.curvature.scale * basis.handled**0.5, basis.user(root)
    residual = sqrt(2 * abs(point.value) / rows)
    in_residual = length(sizes * point.x) / sqrt(rows) + residual
    inverse = carried.dot(root.T * sizes)
    by_residual, by_gradient = np.sqrt(np.vecdot(carried, carried)), np.sqrt(np.vecdot(inverse, inverse))
    in_change = abs(basis.design.change).dot(np.abs(point.x))
    return _EPS * (in_residual * by_residual + residual * by_gradient + in_change)


def _exact_arrays(frame: Coordinates) -> dict[Any, Any]:
    """In the design's own monomials, unmixed, and with any numbers that float64 would round."""
    found, design = frame.structure, frame.basis.design
    arrays = frame.surface.values | {
        name: Mapped(DoubleDouble.of, array)
        for name, array in frame.caller.given.items()
        if getattr(array, "ndim", 0) == 1 and array.dtype != float and array.itemsize >= 8
    }
    return arrays | {
        found.design.name: Mapped(design.exact, frame.basis.data.X, (design.width,), _TEMPORARIES),
        found.change.name: design.to_user[bool(found.intercept) :],
        found.coordinates.shape[0]: design.width,
    }


def _in_double_double(
    frame: Coordinates, program: Program, root: np.ndarray, point: Point
) -> tuple[Refined, float]:
    """Newton's steps with the gradient in double-double. Each gains the digits that the factorisation has."""
    basis, arrays, sign = frame.basis, _exact_arrays(frame), frame.caller.sign
    reach, root = rank.norms(basis.user(root), 1), basis.working(root)
    whole = np.linalg.norm(point.x * point.curvature.scale) + np.sqrt(abs(point.value))
    contraction = _CHOLESKY_CONTRACTION
    if basis.noise is not None:  # QR's goes by the condition number, and not by its square.
        contraction = min(1.0, float(basis.noise @ rank.norms(basis.working(np.eye(basis.size)), 1)))
    working, previous = DoubleDouble(basis.working(point.x)), np.inf
    for _ in range(_MOST_REFINEMENTS):
        results = program.run(arrays | {frame.structure.coordinates.name: working})
        value, gradient, *measured = (DoubleDouble.of(result).hi for result in results)
        step = sign * gradient @ root
        working, size = working - root @ step, float(np.linalg.norm(step))
        user = basis.design.exactly_to_user(working).hi
        settled = np.all(contraction * size * reach <= _EPS * np.abs(user) + _RESOLVED * whole * reach / 10)
        if (settled and size**2 <= _EPS * abs(value)) or size <= _RESOLVED * whole or size > previous / 2:
            break
        previous = size
    # Below what double-double resolves a coefficient is zero, unless a penalty is what made it small.
    user[(np.abs(user) <= _RESOLVED * whole * reach) & (not frame.structure.penalties)] = 0
    return Refined(working.hi, user, tuple(map(float, measured))), sign * float(value)
