"""Objectives that are written by index go through `minimize` like any other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import Objective
from derive.errors import InputError
from numeric import LogisticRegression, maximize, minimize
from numeric.solvers.linear.structure import structure_of
from tests.cases import INDEXED

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

MAXIMISED = {
    "gaussian_product",
    "gaussian_mu",
    "svm_dual",
    "negative_binomial",
    "probit",
    "process_noise",
    "dirichlet",
}


@pytest.mark.parametrize(
    "case", [case for case in INDEXED if case["id"] != "two_layers"][::2], ids=lambda case: case["id"]
)
def test_what_is_called_an_extreme_is_one(case):
    name, sign, random = case["wrt"], -1 if case["id"] in MAXIMISED else 1, np.random.default_rng(0)
    loss = Objective(case["expr"], name, assume=case.get("assume"))
    result = (minimize if sign > 0 else maximize)(loss, case["point"])
    assert sign * result.value < sign * case["value"]
    assert result.converged or result.findings[-1].kind in ("not-converged", "separation")
    for _ in range(5 * result.converged):
        near = result.solution[name] + 1e-4 * random.normal(size=np.shape(result.solution[name]))
        assert sign * loss.compile().value(**case["point"] | {name: near}) >= sign * result.value - 1e-10


def test_softmax_by_index_is_solved_in_matrix_form(sample):
    y = np.digitize(sample.y + 3 * np.random.default_rng(0).normal(size=60), [-1, 1])
    loss = Objective("-sum_i sum_k t_ik*log(exp(w_k'*x_i)/sum_j exp(w_j'*x_i))", "w")
    result = minimize(loss, {"X": sample.X, "t": np.eye(3)[y]})
    assert result.converged and structure_of(loss).transposed and result.shapes["w"] == (3, 4)
    assert_allclose(result.solution["w"], LogisticRegression(fit_intercept=False).fit(sample.X, y).coef_)


def test_a_family_of_covariances(sample):
    text = r"\sum_n\sum_k \gamma_{nk}\left(\log\det\Sigma_k + x_n^T\Sigma_k^{-1}x_n\right)"
    shares = np.random.default_rng(0).dirichlet([1, 1], 60)
    result = minimize(
        Objective(text, "Sigma", assume={"Sigma": "positive-definite"}), {"x": sample.X, "gamma": shares}
    )
    assert result.converged
    assert_allclose(
        result.solution["Sigma"], [sample.X.T * s @ sample.X / s.sum() for s in shares.T], atol=1e-8
    )


def test_a_kink_between_neighbours():
    loss = Objective("sum_{t=1}^T (u_t - y_t)^2/2 + sum_{t=2}^T abs(u_t - u_{t-1})", "u")
    result = minimize(loss, {"y": [0, 0.2, 0.1, 10, 10.3]})
    assert result.converged
    assert_allclose(result.solution["u"], [1.3 / 3] * 3 + [9.65] * 2, rtol=1e-7)


def test_a_far_well_by_index():
    result = minimize(
        Objective("-sum_i sum_j exp(-(m_j - x_ij)^2)", "m"), {"x": [[500.0, -90], [500.2, -90]]}
    )
    assert result.converged
    assert_allclose(result.solution["m"], [500.1, -90])


def test_the_degree_of_a_polynomial_is_given_as_its_limit():
    x = np.linspace(0, 1, 9)
    loss = Objective("sum_n (sum_{j=0}^M w_j*x_n^j - t_n)^2", "w")
    assert_allclose(minimize(loss, {"x": x, "t": 1 - 2 * x + 3 * x**2, "M": 2}).solution["w"], [1, -2, 3])


def test_missing_entries_are_taken_just_under_a_zero_mask():
    table, loss = np.outer([1.0, 2, 3], [1, 2, 4]), Objective("sum_{i,j} m_ij*(r_ij - u_i*v_j)^2", ["u", "v"])
    data = {"r": np.where(np.eye(3), np.nan, table), "m": 1 - np.eye(3)}
    result = minimize(loss, data, {"u": np.ones(3), "v": np.ones(3)})
    assert result.converged
    assert_allclose(np.outer(*result.solution.values()), table, rtol=1e-7)
    with pytest.raises(InputError, match="r has a missing"):
        minimize(loss, data | {"m": np.ones((3, 3))})
