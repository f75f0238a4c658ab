import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.nonlinear import cases
from derive.calculus import differential
from derive.calculus.squares import sum_of_squares
from derive.derivation import DerivationError
from numeric import minimize
from numeric.solvers.arguments import read
from numeric.solvers.residuals import Residuals

SPELLINGS = ["sum(({}).^2)", "norm2({})^2/2", "1e-9*mean(({}).^2)"]
NIST = [
    *("Bennett5", "BoxBOD", "Chwirut1", "Chwirut2", "DanWood", "ENSO", "Eckerle4", "Gauss1", "Gauss2"),
    *("Gauss3", "Hahn1", "Kirby2", "Lanczos1", "Lanczos2", "Lanczos3", "MGH09", "MGH10", "MGH17", "Misra1a"),
    *("Misra1b", "Misra1c", "Misra1d", "Nelson", "Rat42", "Rat43", "Roszman1", "Thurber"),
]


@pytest.mark.parametrize("name", NIST)
def test_a_nist_nonlinear_set_to_nine_digits_from_both_starts(reference, name):
    case = {case.name: case for case in cases(reference)}[name]
    objective = case.objective(SPELLINGS[NIST.index(name) % len(SPELLINGS)])
    results = [minimize(objective, case.data, start) for start in case.starts]
    assert [result.converged for result in results] == [True, True]
    assert min(case.digits(list(result.solution.values())) for result in results) >= 9


@pytest.mark.parametrize(
    ("curve", "values"),
    [
        ("b*q./(m + q)", lambda q: 300 * q / (2 + q)),
        ("b./(1 + exp(-3*(q - m)))", lambda q: 300 / (1 + np.exp(6 - 3 * q))),
    ],
)
def test_a_curve_is_fitted_without_a_start(objective, curve, values):
    q = np.linspace(0.1, 5, 50)
    result = minimize(objective(f"sum((y - {curve}).^2)", "b m"), {"q": q, "y": values(q)})
    assert result.converged and result.solution == pytest.approx({"b": 300, "m": 2})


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
    surface = read(loss, data, None, 1).surface
    point, residuals = (
        surface.point(np.random.default_rng(0).normal(size=surface.layout.size)),
        Residuals.of(surface),
    )
    assert residuals(point.x) @ residuals(point.x) == pytest.approx(point.value)
    assert_allclose(2 * residuals(point.x) @ residuals.jacobian(point.x), point.gradient)


@pytest.mark.parametrize("text", ["sum((X*w - y).^3)", "norm2(X*w)^2 - y'*X*w", "sum(log(1 + (X*w).^2))"])
def test_other_objectives_are_not_taken_for_squares(objective, text):
    assert sum_of_squares(objective(text).problem) is None


def test_a_wrong_jacobian_is_caught(objective, monkeypatch):
    monkeypatch.setattr(differential, "derivative", lambda function, u: u)
    with pytest.raises(DerivationError):
        sum_of_squares(objective("sum((y - sin(X*w)).^2)").problem)


def test_a_wrong_derivative_by_a_scalar_is_caught(objective, monkeypatch):
    monkeypatch.setattr(differential, "derivative", lambda function, u: u)
    with pytest.raises(DerivationError):
        minimize(objective("cos(x) + sin(3*z)", "x z"))
