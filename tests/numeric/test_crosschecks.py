"""The checks on numbers pass on right code, and can fail."""

import numpy as np
import pytest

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


@pytest.mark.parametrize("text", ["sum(X*w) - y'*log(X*w)", "sum((y - sqrt(X*w)).^2)"])
@pytest.mark.parametrize("w", [[3.0, -1], [0, 1]])
def test_a_fit_on_the_edge_of_its_domain_passes_the_gradient_check(text, w):
    X = np.c_[np.ones(20), np.linspace(1e-9, 3 - 1e-9, 20)]
    loss, arrays = Objective(text, "w"), {"X": X, "y": np.arange(20.0), "w": np.array(w)}
    assert crosschecks.slope_error(loss, crosschecks.displaced(loss, arrays)) < 1e-12
    assert np.isnan(crosschecks.slope_error(loss, arrays | {"w": -arrays["w"]}))


def test_kinks_rule_out_complex_steps_and_squared_norms_are_smooth():
    texts = ["norm2(X*w - y)^2", "sum(abs(y).*exp(X*w))", "norm1(X*w - y)", "sum(log(cosh(X*w)))"]
    found = [
        (crosschecks.is_analytic(o), crosschecks.is_smooth(o)) for o in (Objective(t, "w") for t in texts)
    ]
    assert found == [(True, True), (True, True), (False, False), (False, True)]
