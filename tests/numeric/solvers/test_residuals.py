import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.nonlinear import cases
from derive.calculus import differential
from derive.calculus.squares import sum_of_squares
from derive.derivation import DerivationError
from numeric import minimize
from numeric.solvers.residuals import Residuals
from numeric.solvers.start import prepare

SPELLINGS = ["sum(({}).^2)", "norm2({})^2/2", "1e-9*mean(({}).^2)"]


def test_nist_nonlinear_sets_to_six_digits_from_both_starts(reference):
    digits = {}
    for count, case in enumerate(cases(reference)):
        objective = case.objective(SPELLINGS[count % len(SPELLINGS)])
        for number, start in enumerate(case.starts):
            result = minimize(objective, case.data, start)
            digits[case.name, number] = result.converged * case.digits(list(result.solution.values()))
    assert len(digits) == 54
    assert not {key: count for key, count in digits.items() if count < 6}


@pytest.mark.parametrize(
    ("text", "wrt"),
    [
        ("sum(q.*(y - tanh(X*w + b)).^2)/n + 2*w'*w", "w b"),
        ("sum(((y - exp(X*w))./q).^2)", "w"),
        ("(y - exp(X*w))'*M*(y - exp(X*w))", "w"),
        ("3*(norm2(X - U*V')^2 + mean(U.^2))", "U V"),
        ("(1 - x)^2 + 100*(z - x^2)^2", "x z"),
    ],
)
def test_residuals_give_the_value_and_their_jacobian_the_gradient(objective, sample, text, wrt):
    loss = objective(text, wrt)
    arrays = sample.data | {"q": np.linspace(1, 2, 60), "M": np.eye(60) + np.tri(60) / 60}
    data = {name: arrays[name] for name in loss.shapes if name in arrays} | ({"k": 2} if "U" in text else {})
    with np.errstate(all="ignore"):
        surface, start = prepare(loss, data, None, 1, 0)
    point, residuals = (
        surface.point(np.random.default_rng(0).normal(size=start.x.size)),
        Residuals.of(surface),
    )
    assert residuals(point.x) @ residuals(point.x) == pytest.approx(point.value)
    assert_allclose(2 * residuals(point.x) @ residuals.jacobian(point.x), point.gradient)


@pytest.mark.parametrize("text", ["sum((X*w - y).^3)", "norm2(X*w)^2 - y'*X*w", "sum(log(1 + (X*w).^2))"])
def test_other_objectives_are_not_taken_for_squares(objective, text):
    assert sum_of_squares(objective(text).problem) is None


def test_a_wrong_jacobian_is_caught(objective, monkeypatch):
    monkeypatch.setitem(differential.RULES, "chain", lambda d, name, u: d(u))
    with pytest.raises(DerivationError):
        sum_of_squares(objective("sum((y - sin(X*w)).^2)").problem)
