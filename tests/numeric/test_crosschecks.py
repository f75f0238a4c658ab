"""The checks on numbers pass on right code, and can fail."""

import numpy as np

from derive import Objective
from numeric import crosschecks

rng = np.random.default_rng(0)
DATA = {"X": rng.normal(size=(20, 3)), "y": rng.normal(size=20), "w": rng.normal(size=3)}


def test_complex_steps_notice_a_gradient_that_is_slightly_off(monkeypatch):
    loss = Objective("sum(softplus(X*w)) - y'*X*w", "w")
    assert max(crosschecks.slope_error(loss, DATA, order) for order in (1, 2)) < 1e-14
    right = loss.compile().gradient
    monkeypatch.setattr(loss.compile(), "gradient", lambda **arrays: right(**arrays) * (1 + 1e-9))
    assert min(crosschecks.slope_error(loss, DATA, order) for order in (1, 2)) > 1e-11


def test_stationarity_tells_the_optimum_from_a_point_near_it():
    loss, best = Objective("norm2(X*w - y)^2", "w"), np.linalg.lstsq(DATA["X"], DATA["y"])[0]
    assert crosschecks.stationarity(loss, DATA | {"w": best}) < 1e-13
    assert crosschecks.stationarity(loss, DATA | {"w": best * 1.001}) > 1e-4
