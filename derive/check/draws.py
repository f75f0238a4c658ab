"""Random values for one symbol, which meet its assumption exactly."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.core.nodes import LABELS, SYMMETRIES

SINGULAR = "singular"  # no assumption of a user's: what a matrix is tried as, once full rank is dropped
_SHARES = 1 << 40  # probabilities are whole multiples of 1/_SHARES, so that their sum is exactly 1


@dataclass(frozen=True)
class Style:
    """How one symbol is drawn. `sign` 0 is mixed; a `dominant` diagonal makes a determinant positive."""

    scale: float = 1.0
    sign: int = 0
    dominant: bool = False
    centre: float = 0.0


@dataclass(frozen=True)
class Draw:
    """With `whole`, values are round numbers. `mp` is the mpmath context for those that no float holds."""

    rng: random.Random
    style: Style
    whole: bool
    mp: Any

    def labels(self, values: tuple[int, ...], sizes: tuple[int, ...]) -> np.ndarray:
        """Each value occurs, if there is room for them all."""
        count = math.prod(sizes)
        drawn = [*self.rng.sample(values, len(values)), *self.rng.choices(values, k=count)]
        return np.array(drawn[:count], dtype=float).reshape(sizes)

    def array(self, sizes: tuple[int, ...], assumption: str | None) -> np.ndarray:
        """The assumption holds for each member of a family."""
        if assumption in LABELS:
            return self.labels(LABELS[assumption], sizes)
        *family, rows, columns = sizes
        members = [self._matrix(rows, columns, assumption) for _ in range(math.prod(family))]
        return np.array(members).reshape(sizes)

    def _entries(self, rows: int, columns: int, sign: int) -> np.ndarray:
        rng = self.rng
        values = [
            (sign or rng.choice((-1, 1))) * (rng.randint(1, 3) if self.whole else rng.uniform(0.15, 1.5))
            for _ in range(rows * columns)
        ]
        return np.array(values).reshape(rows, columns)

    def _matrix(self, rows: int, columns: int, assumption: str | None) -> np.ndarray:
        style = self.style
        if assumption in ("probability", "one-hot"):
            count, length = (1, rows) if columns == 1 else (rows, columns)
            if assumption == "one-hot":
                hot = self.labels(tuple(range(length)), (count,)).astype(int)
                return np.eye(length)[hot].reshape(rows, columns)
            return np.array([self._probabilities(length) for _ in range(count)]).reshape(rows, columns)
        if assumption == "orthonormal":
            return self._orthonormal(rows, columns) if rows >= columns else self._orthonormal(columns, rows).T
        values = self._entries(rows, columns, 1 if assumption == "positive" else style.sign)
        if definite := assumption in SYMMETRIES[1:]:
            values = values @ values.T + np.eye(rows)
            if assumption == "positive-semidefinite" and self.rng.random() < 0.4:
                values[0] = 0  # exactly singular, once it is mirrored
        elif style.dominant and rows == columns:
            np.fill_diagonal(values, np.abs(values).sum(axis=1) + np.abs(values).sum(axis=0))
        if assumption in SYMMETRIES:
            values = np.triu(values) + np.triu(values, 1).T
        if assumption == SINGULAR:
            values[:, 0] = values[0] = 0
        if definite or assumption == SINGULAR:
            return values * style.scale
        return values * style.scale + (abs(style.centre) if assumption == "positive" else style.centre)

    def _probabilities(self, length: int) -> np.ndarray:
        total = 1 << (2 * length).bit_length() if self.whole else _SHARES
        weights = self._entries(length, 1, 1).ravel()
        shares = np.maximum(1, np.floor(weights / weights.sum() * total))
        shares[np.argmax(shares)] += total - shares.sum()
        return shares / total

    def _orthonormal(self, rows: int, columns: int) -> np.ndarray:
        """By Gram-Schmidt, in full precision."""
        mp, basis = self.mp, list[np.ndarray]()
        for _ in range(columns):
            column = np.array([mp.mpf(self.rng.gauss(0, 1)) for _ in range(rows)])
            for earlier in basis:
                column = column - earlier * mp.fdot(earlier, column)
            basis.append(column / mp.sqrt(mp.fdot(column, column)))
        return np.column_stack(basis)


def admits(values: np.ndarray, assumption: str | None) -> bool:
    """Do values that were computed, and not drawn, meet the assumption? Judged in float64."""
    values = np.asarray(values, dtype=float)
    if assumption is None or not np.isfinite(values).all():
        return assumption is None
    mirrored = values.swapaxes(-1, -2)
    if assumption in SYMMETRIES:
        rounding = 1e-12 * np.abs(values).max()
        if np.abs(values - mirrored).max() > rounding:
            return False
        least = np.linalg.eigvalsh(values).min()
        return bool(
            least > rounding
            if assumption == SYMMETRIES[2]
            else least >= -rounding or assumption == SYMMETRIES[0]
        )
    if assumption in LABELS:
        return bool(np.isin(values, LABELS[assumption]).all())
    if assumption in ("probability", "one-hot"):
        totals = values.sum(axis=-2 if values.shape[-1] == 1 else -1)
        entries = values >= 0 if assumption == "probability" else np.isin(values, (0, 1))
        return bool(entries.all() and np.allclose(totals, 1, rtol=0, atol=1e-12))
    if assumption == "orthonormal":
        return np.allclose(np.linalg.svd(values, compute_uv=False), 1, rtol=0, atol=1e-12)
    if assumption in ("invertible", "full-rank"):
        return bool((np.linalg.matrix_rank(values) == min(values.shape[-2:])).all())
    return assumption != "positive" or bool((values > 0).all())
