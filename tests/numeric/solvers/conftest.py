import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from derive import Objective

SHAPES = {
    **dict.fromkeys(["x", "z", "b", "m", "s", "lam"], ()),
    **dict.fromkeys(["w", "c", "p"], ("d",)),
    **dict.fromkeys(["A", "B", "S", "P"], ("d", "d")),
    **dict.fromkeys(["y", "q"], ("n",)),
    **dict.fromkeys(["U", "Y"], ("n", "k")),
    **dict.fromkeys(["V", "W"], ("d", "k")),
    "X": ("n", "d"),
    "M": ("n", "n"),
    "v": ("k",),
}


@cache
def _objective(text, wrt="w", **assume):
    shapes = {name: SHAPES[name] for name in re.findall(r"\w+", text) if name in SHAPES}
    return Objective(text, wrt.split(), shapes, assume)


@pytest.fixture(scope="session")
def objective():
    """Builds an objective once, with shapes by the letter."""
    return _objective


@pytest.fixture(scope="session")
def sample():
    """A regression on read-only arrays, with its least-squares answer."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4))
    y = X @ [1, 0, -2, 0] + 0.3 * rng.normal(size=60)
    labels = (y + 2 * rng.normal(size=60) > 0) * 1.0
    root = rng.normal(size=(4, 4))
    for array in (X, y, labels):
        array.flags.writeable = False
    return SimpleNamespace(
        X=X,
        y=y,
        labels=labels,
        data={"X": X, "y": y},
        fit=np.linalg.lstsq(X, y)[0],
        definite=root @ root.T + np.eye(4),
        indefinite=root + root.T,
    )
