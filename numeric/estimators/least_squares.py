"""The derived normal equation, solved and then refined until rounding no longer shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from derive.codegen.blocks import BLOCK_BYTES, Mapped
from numeric.doubledouble import DoubleDouble
from numeric.estimators import generated, rank
from numeric.estimators.basis import LARGE, Arrays, Basis, survey
from numeric.estimators.design import middle, reciprocal_power_of_two, shifted
from numeric.estimators.inputs import extremes

_EPS = 2.0**-53
# The estimated relative error of a coefficient above which double-double is worth its cost.
_TOLERANCE, _TOLERANCE_OF_LARGE = 3e-14, 1e-11
_MOST_REFINEMENTS = 10


@dataclass(frozen=True)
class Target:
    """y, shifted and scaled as the columns are."""

    y: Any
    shift: np.ndarray
    scale: float

    @classmethod
    def of(cls, y: Any, basis: Basis) -> Target:
        (low,), (high,) = extremes(y, ())
        shift = middle(np.asarray(y[basis.data.sampled])[:, None]) * basis.design.terms.first
        return cls(y, shift, float(reciprocal_power_of_two(max(high - shift[0], shift[0] - low))))

    def rounded(self) -> Any:
        values = Mapped(partial(_rounded, self.shift, self.scale), self.y)
        return values.whole() if 8 * values.size <= BLOCK_BYTES else values

    def exact(self) -> Mapped:
        return Mapped(partial(_exact, self.shift, self.scale), self.y)


def _rounded(shift: np.ndarray, scale: float, block: np.ndarray) -> np.ndarray:
    return shifted(block, shift) * scale


def _exact(shift: np.ndarray, scale: float, block: np.ndarray) -> DoubleDouble:
    difference = DoubleDouble.of(block) - DoubleDouble.of(shift)
    return DoubleDouble(difference.hi * scale, difference.lo * scale)


@dataclass(frozen=True)
class Solution:
    """θ has the covariance σ² `root` `root`'. `baseline` is the RMSE of the intercept alone."""

    basis: Basis
    root: np.ndarray
    working: np.ndarray
    user: np.ndarray
    rmse: float
    mae: float
    baseline: float


def solve(basis: Basis, y: Any) -> Solution:
    target = Target.of(y, basis)
    rounded, first, rows = target.rounded(), basis.design.terms.first, basis.data.rows
    basis, root, (left, right, hessian, at_zero) = survey(basis, partial(_normal_equation, rounded))
    # The left side is a multiple of the Hessian, so one factorisation serves both.
    newton = root * np.sqrt(left[0, 0] / hessian[0, 0])
    theta = root @ (right @ root)
    gradient, mse, mae = _misfit({**basis.arrays, "y": rounded, "w": theta})
    working = basis.working(theta - newton @ (gradient @ newton))
    user = basis.design.change @ working
    user[:first] += target.shift * target.scale

    small = max(rows, basis.size) * basis.size < LARGE
    allowed = np.abs(user) * (_TOLERANCE if small else _TOLERANCE_OF_LARGE)
    if basis.mix is not None or np.any(_rounding(basis, root, left, theta, mse) > allowed):
        working, user, mse, mae = _refine(basis, target, newton, working)
    working = working / target.scale
    working[:first] += target.shift
    explained = right[0] ** 2 / left[0, 0] / rows if first else 0
    errors = np.array([np.sqrt(mse), mae, np.sqrt(max(at_zero - explained, 0))]) / target.scale
    # The log-likelihood is -n × MSE / 2σ², and its Hessian's inverse is the covariance.
    return Solution(basis, newton * np.sqrt(2 / rows), working, user / target.scale, *errors)


def _normal_equation(y: Any, arrays: Arrays) -> tuple[Any, ...]:
    return generated.run(generated.normal_equation(generated.penalty(arrays)), {**arrays, "y": y})


def _misfit(arrays: Arrays) -> tuple[Any, ...]:
    return generated.run(generated.misfit(generated.penalty(arrays)), arrays)


def _rounding(basis: Basis, root: np.ndarray, gram: np.ndarray, theta: np.ndarray, mse: float) -> np.ndarray:
    """The likely error in each of the user's coefficients, from rounding the residuals and the gradient."""
    sizes, carried = np.sqrt(basis.handled(gram.diagonal())), basis.user(root)
    in_residual = np.linalg.norm(sizes * theta) / np.sqrt(basis.data.rows) + np.sqrt(mse)
    in_gradient = np.sqrt(mse) * np.linalg.norm(carried @ (root.T * sizes), axis=1)
    in_change = abs(basis.design.change) @ np.abs(theta)
    return _EPS * (in_residual * np.linalg.norm(carried, axis=1) + in_gradient + in_change)


def _refine(basis: Basis, target: Target, newton: np.ndarray, start: np.ndarray) -> tuple[Any, ...]:
    """Newton's steps with the gradient in double-double. Each gains the digits that the factorisation has."""
    design, first = basis.design, basis.design.terms.first
    arrays = {"X": Mapped(design.exact, basis.data.X, (design.width,)), "y": target.exact()}
    if basis.ridge:
        arrays |= {"lam": basis.ridge, "P": design.to_user[first:]}  # type: ignore[dict-item]
    offset = DoubleDouble(np.zeros(design.width))
    offset[:first] = _exact(np.zeros(1), target.scale, target.shift)
    reach, root = rank.norms(basis.user(newton), 1), basis.working(newton)
    # A step leaves at most this share of the error: QR's goes by the condition number, not its square.
    contraction = (
        1e-8
        if basis.noise is None
        else min(1.0, float(basis.noise @ rank.norms(basis.working(np.eye(basis.size)), 1)))
    )
    working, previous = DoubleDouble(start), np.inf
    for _ in range(_MOST_REFINEMENTS):
        gradient, mse, mae = _misfit({**arrays, "w": working})
        step = gradient.hi @ root
        working, size = working - root @ step, float(np.linalg.norm(step))
        user = (design.exactly_to_user(working) + offset).hi
        error = contraction * size
        settled = np.all(error * reach <= _EPS * np.abs(user) + 1e-30 * reach)
        if (settled and size**2 <= _EPS * mse.hi) or size <= 1e-28 or size > previous / 2:
            break
        previous = size
    # Below what double-double resolves a coefficient is zero, unless a penalty is what made it small.
    user[(np.abs(user) <= 1e-29 * reach) & (not basis.ridge)] = 0
    return working.hi, user, float(mse.hi), float(mae.hi)
