import numpy as np
import pytest

from derive import Objective
from derive.errors import InputError
from numeric.gradcheck import check_gradient
from numeric.testing import assert_gradient

rng = np.random.default_rng(0)
X, y, w = rng.normal(size=(7, 3)), rng.normal(size=7), rng.normal(size=3)


def d_squares(w):
    return 2 * X.T @ (X @ w - y)


def test_against_a_derived_gradient():
    shapes = {"X": ("n", "d"), "w": ("d",), "y": ("n",)}
    loss, data = Objective("norm2(X*w - y)^2 + 10^18", wrt="w", shapes=shapes), {"X": X, "y": y}
    for point in (w, w[:, None], [0, 0, 0], np.linalg.lstsq(X, y)[0]):
        assert_gradient(loss, lambda w: d_squares(w.ravel()), point, data=data)
        assert check_gradient(loss, lambda w: -d_squares(w.ravel()), point, data=data).mistake == "sign"
    assert check_gradient(loss, lambda w: d_squares(w) + 1e-8 * w, w, data=data).mistake == "missing-term"


def test_against_one_of_several_variables():
    shapes = {"X": ("n", "d"), "w": ("d",), "y": ("n",), "b": ()}
    loss = Objective("norm2(X*w + b - y)^2", wrt=["w", "b"], shapes=shapes)
    assert_gradient(loss, lambda b: 2 * np.sum(X @ w + b - y), 0.3, data={"X": X, "y": y, "w": w})
    assert_gradient(loss, d_squares, w, data={"X": X, "y": y, "w": w, "b": 0.0}, wrt="w")
    with pytest.raises(InputError, match="which of w, b"):
        check_gradient(loss, d_squares, w, data={"X": X, "y": y})
