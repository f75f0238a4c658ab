"""Reductions of a whole array. On a short one, NumPy's own spend several times as long in being set up."""

from __future__ import annotations

from typing import Any

import numpy as np


def largest(array: np.ndarray) -> Any:
    """NaN if any entry is."""
    return array.flat[array.argmax()]


def smallest(array: np.ndarray) -> Any:
    return array.flat[array.argmin()]


def is_zero(array: np.ndarray) -> bool:
    return not np.count_nonzero(array)


def is_finite(array: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.isfinite(array)) == array.size)
