"""The quadratic model at a point: Newton's step, and from it the test of the gradient.

Each coordinate is measured in the unit in which its own curvature is 1. So nothing here changes when the
objective or a variable is rescaled.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite, sqrt

import numpy as np
from scipy.linalg import lapack

from numeric.cached import cached_property
from numeric.solvers.reductions import largest, smallest
from numeric.solvers.surface import Point, Surface

EPS = float(np.finfo(float).eps)
_SMALL_SHARE = 1e-3  # a coordinate smaller than this share of the largest is measured against that share
WEAK = 1e-6  # curvature below this, in these units, proves nothing
HIDDEN = 1e-6  # the share of the value that the rounding of terms which cancel may hide
_UNDERFLOWING = 1e-290
_COLLAPSED = 1e-11  # curvature that is this share of what it was is lost in rounding
_KRYLOV_SIZE, _KRYLOV_ENTRIES, _KRYLOV_RESIDUAL = 200, 20_000_000, 1e-8


@dataclass(eq=False)
class Curvature:
    """The Hessian is S V diag(values) V' S, for S = diag(scale); if it is large, on a Krylov subspace.

    Often only the scale is wanted, so `decompose` is called when the eigenpairs first are. A formed Hessian
    is `scaled` between the two S, and needs no eigenpairs if it is well conditioned.
    """

    scale: np.ndarray
    decompose: Callable[[], tuple[np.ndarray, np.ndarray]]
    scaled: np.ndarray | None = None
    least: float = -np.inf  # No step is taken along an eigenvector whose value is below this.

    @cached_property
    def root(self) -> np.ndarray | None:
        """F with FF' the inverse of `scaled`, if no eigenvalue is weak: the trace of FF' bounds them."""
        root = None if self.scaled is None else inverse_root(self.scaled)
        return root if root is not None and np.vdot(root.T, root.T) < 1 / WEAK else None

    @cached_property
    def unscaled_root(self) -> np.ndarray | None:
        """The same for the Hessian itself."""
        return None if self.root is None else self.root / self.scale[:, None]

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.decompose()

    @property
    def values(self) -> np.ndarray:
        return self._pairs[0]

    @property
    def vectors(self) -> np.ndarray:
        return self._pairs[1]

    @cached_property
    def resolution(self) -> float:
        """The size below which an eigenvalue is rounding."""
        if self.root is not None and self.scaled is not None:
            return 8 * EPS * length(self.scaled.ravel())
        return 8 * EPS * max(np.abs(self.values).max(), 1)

    @property
    def definite(self) -> bool:
        return self.root is not None or bool(self.values[0] > self.resolution or self.least > 0)

    def reach(self, point: Point) -> float:
        """The length, in these units, of a move that is large for this point."""
        return length(point.x * self.scale) + length(point.gradient / self.scale) + sqrt(abs(point.value))

    def noise(self, point: Point) -> float:
        """A slope, in these units, that may be no more than rounding."""
        return 2 * self.resolution * (length(point.x * self.scale) + sqrt(abs(point.value)))

    def step(self, point: Point, significant: bool = False, damping: float = 0) -> np.ndarray:
        """Newton's step, downhill along negative curvature too.

        A slope that is only rounding is ignored along flat directions; with `significant`, along all.
        """
        if (root := self.unscaled_root) is not None:
            slopes = point.gradient
            slopes = slopes * (np.abs(slopes / self.scale) > self.noise(point)) if significant else slopes
            return -root.dot(slopes.dot(root))
        slopes = point.gradient / self.scale @ self.vectors
        sizes = np.maximum(np.abs(self.values), self.resolution)
        slopes[(np.abs(slopes) <= self.noise(point)) & (significant | (sizes < 100 * self.resolution))] = 0
        slopes[self.values < self.least] = 0
        return -(self.vectors @ (slopes / (sizes + damping))) / self.scale


def length(vector: np.ndarray) -> float:
    return sqrt(vector.dot(vector))


def relative_change(step: np.ndarray, x: np.ndarray) -> float:
    sizes = np.abs(x)
    return float(largest(np.abs(step) / np.maximum(sizes, _SMALL_SHARE * largest(sizes) + 1e-300)))


def inverse_root(matrix: np.ndarray) -> np.ndarray | None:
    """The upper triangular F with FF' the inverse of `matrix`, if that is positive definite."""
    factor, failed = lapack.dpotrf(matrix)
    return None if failed or not isfinite(factor[-1, -1]) else lapack.dtrtri(factor, overwrite_c=True)[0]


def curvature(surface: Surface, point: Point) -> Curvature:
    if point.curvature is None and surface.constant:
        point.hessian, point.curvature = surface.constant.hessian, surface.constant.curvature
    elif point.curvature is None:
        point.curvature = (_dense if surface.dense else _projected)(surface, point)
        if (
            surface.dense
            and surface.quadratic
            and np.count_nonzero(surface.hessian(point).diagonal()) == point.x.size
        ):
            surface.constant = point
    return point.curvature


def rounding(point: Point) -> float:
    """A change in the value that may be no more than rounding, that of terms which cancel included."""
    terms = length(point.x * point.curvature.scale) if point.curvature else 0
    return 64 * EPS * (abs(point.value) + sqrt(abs(point.value)) * terms + 64 * EPS * terms * terms)


def _scale(diagonal: np.ndarray, point: Point) -> np.ndarray:
    """A coordinate with no curvature takes the unit in which its slope matches its size."""
    if smallest(diagonal) > _UNDERFLOWING:
        return np.sqrt(diagonal)
    sloped = np.abs(point.gradient) / np.where(point.x == 0, 1, np.abs(point.x))
    other = np.where(sloped > 0, sloped, diagonal.max() or 1)
    return np.sqrt(np.where(diagonal > _UNDERFLOWING, diagonal, other))


def _finite(array: np.ndarray) -> np.ndarray:
    return array if isfinite(array.sum()) else np.where(np.isfinite(array), array, 0)


def _dense(surface: Surface, point: Point) -> Curvature:
    hessian = surface.hessian(point)
    if (fixed := surface.fixed_scale) is not None:
        return Curvature(
            fixed, lambda: np.linalg.eigh(_finite(hessian) / fixed / fixed[:, None]), least=_COLLAPSED
        )
    scale, scaled = _equilibrated(hessian, point)
    model = _decomposable(scale, scaled)
    if model.root is not None or largest(np.abs(scaled)) <= 1 + WEAK:
        return model
    scale, scaled = _equilibrated(hessian := _finite(hessian), point)
    # Only an indefinite matrix can have an entry above its diagonal ones. Its rows are evened out.
    if not largest(sizes := np.abs(scaled)) <= 1 + WEAK:
        scale *= np.sqrt(np.maximum(sizes.max(axis=0), 1))
        scaled = _finite(hessian / scale / scale[:, None])
    return _decomposable(scale, scaled)


def _equilibrated(hessian: np.ndarray, point: Point) -> tuple[np.ndarray, np.ndarray]:
    scale = _scale(np.abs(hessian.diagonal()), point)
    return scale, hessian / scale / scale[:, None]


def _decomposable(scale: np.ndarray, scaled: np.ndarray) -> Curvature:
    return Curvature(scale, lambda: np.linalg.eigh(scaled), scaled)


def _projected(surface: Surface, point: Point) -> Curvature:
    times, rng, size = surface.products(point.x), np.random.default_rng(0), point.x.size
    # |Hz| for random signs z stands in for the diagonal, which products do not give.
    diagonal = np.sqrt(np.mean([times(rng.choice([-1.0, 1.0], size)) ** 2 for _ in range(8)], axis=0))
    scale = _scale(_finite(diagonal), point)
    seeds = [point.gradient / scale, rng.normal(size=size)]
    return Curvature(scale, lambda: _ritz(lambda v: times(v / scale) / scale, seeds))


def _ritz(
    times: Callable[[np.ndarray], np.ndarray], seeds: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs within the Krylov space of `seeds`: Lanczos, with full reorthogonalisation."""
    size = seeds[0].size
    most = min(max(_KRYLOV_ENTRIES // size, 20), _KRYLOV_SIZE)
    basis, projected, count, waiting = np.empty((most, size)), np.zeros((most, most)), 0, list(seeds)
    while waiting and count < most:
        v = waiting.pop(0)
        before = np.linalg.norm(v)
        for _ in range(2):
            v = v - (basis[:count] @ v) @ basis[:count]
        if np.linalg.norm(v) > 1e-12 * before:
            basis[count] = v / np.linalg.norm(v)
            waiting.append(_finite(times(basis[count])))
            projected[count, : count + 1] = basis[: count + 1] @ waiting[-1]
            count += 1
            if count % 10 == 0 and _solves_seeds(projected[:count, :count], waiting, len(seeds)):
                break
    values, vectors = np.linalg.eigh(projected[:count, :count])
    return values, basis[:count].T @ vectors


def _solves_seeds(projected: np.ndarray, waiting: list[np.ndarray], seeds: int) -> bool:
    """Is Hx = seed solved within the space? A random seed's is not while negative curvature lies outside.

    The first vectors of the basis span the seeds, and only the products that wait leave the space.
    """
    values, vectors = np.linalg.eigh(projected)
    if values[0] <= 0 or not waiting:
        return False
    last = vectors[-len(waiting) :] / values @ vectors[:seeds].T
    return bool(np.abs(last).max() * max(map(np.linalg.norm, waiting)) < _KRYLOV_RESIDUAL)


def spectrum(surface: Surface, point: Point) -> np.ndarray:
    """The sizes of the Hessian's eigenvalues in the caller's units, ascending; of some, if it is large."""
    if surface.dense:
        return np.sort(np.abs(np.linalg.eigvalsh(_finite(surface.hessian(point)))))
    seed = np.random.default_rng(0).normal(size=point.x.size)
    return np.sort(np.abs(_ritz(surface.products(point.x), [seed])[0]))
