"""NIST's certified values, and the fits of textbooks and courses."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.exact import digits
from tests.numeric.estimators.samples import fit, weights

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_digits(reference, name):
    case = json.loads((reference / "nist_linear/certified.json").read_text())[name]
    data = np.loadtxt(reference / "nist_linear" / case["file"], delimiter=",", skiprows=1)
    model = LinearRegression(degree=case["degree"] or 1, fit_intercept=case["intercept"])
    summary = fit(model, data[:, 1:], data[:, 0]).summary()
    assert digits(summary.coef, case["coef"]) >= 13
    assert digits(summary.stderr, case["stderr"]) >= 10
    assert digits([summary.residual_sd, summary.r2], [case["residual_sd"], case["r2"]]) >= 12


def textbook(reference):
    for name, case in json.loads((reference / "textbook/expected.json").read_text("utf-8")).items():
        frame = pd.read_csv(reference / "textbook" / case["file"])
        X = frame[case["features"]].astype(dict.fromkeys(case.get("categorical", []), "category"))
        yield name, case, pd.get_dummies(X, drop_first=True), frame[case["target"]]


def figures(name, case, X, y):
    """What the reference has for this case, under its names."""
    rows = case["rows"]
    if case["model"] == "linear":
        model = fit(LinearRegression(), X[:rows], y[:rows])
        found = vars(model.summary()).copy()
        if rows < len(X):
            found["test_mse"] = np.mean((model.predict(X[rows:]) - y[rows:]) ** 2)
            found["test_r2"] = model.score(X[rows:], y[rows:])
        return found
    if case["model"] == "lda":
        summary = fit(LinearDiscriminantAnalysis(), X, y).summary()
        signs = np.sign(summary.directions[:, :1] * np.array(case["computed"]["directions"])[:, :1])
        gap = np.linalg.solve(summary.within_scatter, summary.means[0] - summary.means[1])
        extra = {"training_errors": summary.training_errors, "w_Sw_inv_mu0_minus_mu1 (numpy)": gap}
        return vars(summary) | extra | {"directions": signs * summary.directions}
    if name == "ng_ex2data2":
        model = fit(LogisticRegression(degree=6, ridge=1), X, y)
        cost = (np.sum(model.coef_**2) / 2 - model.summary().loglik) / rows
        return {"coef": weights(model), "cost": cost, "accuracy": model.score(X, y)}
    if name == "endometrial":  # The reference is the limit of the finite coefficients.
        model = fit(LogisticRegression(), X, y, "separation")
        summary = model.summary()
        assert model.findings_[0].columns == ("NV",) and not model.converged_ and np.isnan(summary.stderr[1])
        finite = {key: np.delete(getattr(summary, key), 1) for key in ("coef", "stderr")}
        return finite | {"loglik": summary.loglik, "converged": True}
    model = fit(LogisticRegression(), X, y)
    assert model.classes_[-1] == case["positive"] and list(model.terms_) == case["computed"]["terms"]
    return vars(model.summary())


def test_every_textbook_fit(reference):
    cases = list(textbook(reference))
    assert len(cases) >= 15
    for name, case, X, y in cases:
        found = figures(name, case, X, y)
        for key in case["computed"].keys() - {"source", "terms", "note"}:
            assert_allclose(found[key], case["computed"][key], rtol=1e-6, err_msg=f"{name}: {key}")


def test_a_course_run_is_reproduced(reference):
    _, case, X, y = next(each for each in textbook(reference) if each[0] == "ng_ex1data1")
    model = fit(LinearRegression("gd", learning_rate=0.01, max_iter=1500), X, y, "not-converged")
    course = case["published"]["course"]
    assert [f"{w:.4f}" for w in weights(model)] == course["gradient_descent_theta"]
    assert f"{model.history_[0].value:.2f}" == course["cost_at_zero"]
