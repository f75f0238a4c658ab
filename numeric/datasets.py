"""The bundled data. `data/README.md` gives its sources."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np


class Dataset(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    names: tuple[str, ...]  # of the columns of X


def diabetes() -> Dataset:
    """442 patients, in scikit-learn's scaling. y is the disease's progression after a year."""
    return _load("diabetes", float)


def iris() -> Dataset:
    """150 flowers. y is the name of the species."""
    return _load("iris", str)


def _load(name: str, target: type) -> Dataset:
    cells = np.loadtxt(Path(__file__).with_name("data") / f"{name}.csv", dtype=str, delimiter=",")
    return Dataset(cells[1:, :-1].astype(float), cells[1:, -1].astype(target), tuple(cells[0, :-1].tolist()))
