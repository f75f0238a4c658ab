"""The lines through a point along which a gradient is measured."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from numeric.gradcheck.slopes import WIDEST


@dataclass(frozen=True)
class Probe:
    """The direction that has `weights` at the components `where`, and zeros elsewhere."""

    where: slice
    weights: np.ndarray

    @classmethod
    def axis(cls, index: int) -> Probe:
        return cls(slice(index, index + 1), np.ones(1))

    @property
    def index(self) -> int | None:
        """The component, if the probe moves only one."""
        return self.where.start if self.weights.size == 1 else None

    def moved(self, x: np.ndarray, t: complex) -> np.ndarray:
        point = x.astype(type(t))
        point[self.where] += t * self.weights
        return point

    def along(self, gradient: np.ndarray) -> float:
        return float((gradient[self.where] * self.weights).sum())

    def size(self, gradient: np.ndarray) -> float:
        """What `along` typically comes to, had the weights other signs."""
        terms = np.abs(gradient[self.where] * self.weights)
        return float(terms.max() and terms.max() * np.linalg.norm(terms / terms.max()))

    def scales(self, x: np.ndarray) -> tuple[float, float]:
        """The finest step that x's digits resolve, and the step that changes x by about its own size."""
        scale = float(np.median(np.abs(x[self.where] / self.weights)))
        return (1e-14 * scale, scale) if scale > 1e-280 else (1 / WIDEST, 1.0)

    def halves(self) -> tuple[Probe, Probe]:
        start, half = self.where.start, self.weights.size // 2
        return (
            Probe(slice(start, start + half), self.weights[:half]),
            Probe(slice(start + half, self.where.stop), self.weights[half:]),
        )


def random_directions(x: np.ndarray, claim: np.ndarray, rng: np.random.Generator) -> list[Probe]:
    """Directions in which a component counts by its size, equally, and against its claimed slope."""
    return [
        Probe(slice(0, x.size), scale * rng.uniform(0.5, 1, x.size) * rng.choice([-1, 1], x.size))
        for scale in (_magnitudes(x), 1.0, 1 / _magnitudes(claim))
    ]


def _magnitudes(vector: np.ndarray) -> np.ndarray:
    sizes = np.abs(vector)
    usable = (sizes > 1e-150) & np.isfinite(sizes)
    return np.where(usable, sizes, np.median(sizes[usable]) if usable.any() else 1.0)
