"""Typed objectives as estimators: what they may say, data frames, pickles and scikit-learn's tools."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from derive import InputError, Objective
from numeric import LinearRegression, Model
from tests.numeric.models.samples import design, sample

POISSON = "sum(exp(X*w)) - y'*X*w"
STUDENT = (
    r"\sum_i \left(\log\Gamma(\frac{\nu + 1}{2}) - \log\Gamma(\frac{\nu}{2}) - \frac12\log\nu - \log\sigma"
    r" - \frac{\nu + 1}{2}\log(1 + \frac{(y_i - w^T x_i)^2}{\nu\sigma^2})\right)"
)


@pytest.fixture(scope="module")
def frame():
    X, y, *_ = sample("poisson")
    sizes = pd.Categorical.from_codes(np.arange(len(y)) % 3, ["small", "medium", "large", "unseen"])
    return pd.DataFrame({"town": np.where(X[:, 0] > 0, "b", "a"), "age": X[:, 1], "size": sizes}), pd.Series(
        y
    )


@pytest.mark.parametrize("maximize", [True, None])
def test_a_typed_likelihood_with_parameters_is_the_named_one(maximize):
    X, y, *_ = sample("student-t")
    typed = Model(STUDENT, parameters=["sigma", "nu"], maximize=maximize, likelihood=True).fit(X, y).summary()
    named = Model("student-t").fit(X, y).summary()
    assert typed.terms == ("intercept", "x1", "x2", "x3", "sigma", "nu") and typed.maximized
    assert_allclose([typed.coef, typed.stderr], [named.coef, named.stderr], rtol=1e-6)


def test_a_loss_and_its_negative_give_one_fit_though_neither_is_convex():
    X, y, *_ = sample("student-t")
    down, up = (Model(f"{sign}sum(log(1 + (y - X*w).^2))").fit(X, y) for sign in ("", "-"))
    assert (down.maximized_, up.maximized_, up.converged_) == (False, True, True)
    assert_allclose(up.coef_, down.coef_, rtol=1e-7)


@pytest.mark.parametrize(
    ("objective", "formula"),
    [
        (POISSON, "exp(X*w)"),
        (Objective("sum(exp(X*b)) - y'*X*b", "b"), "exp(X*b)"),
        (r"\sum_i e^{\beta^T x_i} - y_i \beta^T x_i", r"e^{\beta^T x_i}"),
    ],
)
def test_predictions_follow_the_formula_and_survive_a_pickle(objective, formula):
    X, y, _, offset = sample("poisson", offset=True)
    model = clone(Model(objective, predict=formula, degree=2)).fit(X, y, offset=offset)
    stored = pickle.dumps(model)
    assert b"numeric.models" not in stored and offset[:4].tobytes() not in stored
    expected = sm.Poisson(y, model.design_matrix(X), offset=offset).fit(disp=False)
    assert_allclose(pickle.loads(stored).predict(X, offset), expected.predict(), rtol=1e-6)
    assert pickle.loads(stored).summary().text() == model.summary().text()


def test_a_further_column_gives_a_censored_model():
    X, y, *_ = sample("gamma")
    seen, time = y < 2, np.minimum(y, 2)
    model = Model("event'*X*w - y'*exp(X*w)", likelihood=True).fit(X, time, data={"event": seen})
    expected = sm.Poisson(1 * seen, design(X), exposure=time).fit(disp=False)
    assert_allclose(
        [model.summary().coef, model.summary().stderr], [expected.params, expected.bse], rtol=1e-6
    )


def test_a_second_vector_of_coefficients():
    X, y, *_ = sample("lasso")
    model = Model("sum(X*v) + sum(exp(-X*v).*(y - X*w).^2)", "exp(X*v)", ["v"]).fit(X, y)
    expected = sm.WLS(y, design(X), 1 / model.predict(X)).fit(cov_type="HC0")
    assert model.summary().terms[4:6] == ("v[intercept]", "v[x1]")
    assert_allclose(model.summary().coef[:4], expected.params, rtol=1e-7)
    assert_allclose(model.summary().stderr[:4], expected.bse, rtol=0.1)


def test_a_data_frame_brings_its_names_and_categories(frame):
    X, y = frame
    model = pickle.loads(pickle.dumps(Model("poisson").fit(X, y)))
    dummies = pd.get_dummies(X, drop_first=True, dtype=float).drop(columns="size_unseen")
    expected = sm.Poisson(y, sm.add_constant(dummies)).fit(disp=False)
    assert model.terms_ == ("intercept", *dummies.columns) and list(model.feature_names_in_) == list(X)
    assert_allclose(model.predict(X[4:5].astype({"size": str})), expected.predict()[4:5], rtol=1e-7)
    assert "town_b^2" not in Model("poisson", degree=2).fit(X, y).terms_
    assert_allclose(Model("poisson", fit_intercept=False).fit(X, y).predict(X), expected.predict(), rtol=1e-7)
    for new, said in [
        (X.assign(town="c"), "'c'"),
        (X.assign(town=None), "missing"),
        (X.to_numpy(), "data frame"),
    ]:
        with pytest.raises(InputError, match=said):
            model.predict(new)


def test_text_that_is_no_category_is_refused(frame):
    X, y = frame
    for column, said in [
        (["?", *map(str, range(299))], "must hold numbers"),
        ([f"p{k}" for k in range(300)], "seldom"),
    ]:
        with pytest.raises(InputError, match=said):
            Model("poisson").fit(X.assign(other=column), y)


def test_dask_data_frames(frame):
    X, y = frame
    lazy, target = dd.from_pandas(X, 3), dd.from_pandas(y, 2)
    model, expected = Model("poisson").fit(lazy, target), Model("poisson").fit(X, y)
    assert_allclose(model.summary(robust=True).stderr, expected.summary(robust=True).stderr, rtol=1e-8)
    predicted = model.predict(lazy)
    assert isinstance(predicted, da.Array)
    assert_allclose(predicted, expected.predict(X), rtol=1e-8)
    assert_allclose(LinearRegression().fit(lazy[["age"]], target).coef_, np.polyfit(X.age, y, 1)[0])
    with pytest.raises(InputError, match="column town"):
        LinearRegression().fit(lazy, target)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [Model("poisson"), Model("norm2(X*w - y)^2", predict="X*w")], ids=repr)
def test_scikit_learns_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 40


def test_in_ransac_and_in_a_grid_search():
    X, *_ = sample("lasso")
    y = X @ [1, 2, 3] + 50 * (np.arange(len(X)) < 30)
    assert_allclose(
        RANSACRegressor(Model("huber"), min_samples=8, random_state=0).fit(X, y).estimator_.coef_, [1, 2, 3]
    )
    search = GridSearchCV(Model("lasso"), {"values": [{"lam": 5}, {"lam": 0.01}]}, cv=2).fit(X[30:], y[30:])
    assert search.best_params_ == {"values": {"lam": 0.01}}


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (Model("poison"), "Did you mean poisson"),
        (Model("quantile", values={"tau": 1}), "between 0 and 1"),
        (Model("huber", values={"tau": 0.5}), "It has delta"),
        (Model("poisson", maximize=False), "always maximised"),
        (Model("huber", parameters=["delta"]), "cannot fit delta"),
        (Model("w'*w"), "does not use X"),
        (Model("norm2(X*w - y)^2/s"), "--parameter s"),
        (Model(POISSON, parameters=["s"]), "s is given, but"),
        (Model(POISSON, values={"y": 1}), "own arrays"),
        (Model(POISSON, values=[1]), "dict"),
        (Model(POISSON, predict="sum(X*w)"), "each row"),
        (Model("norm2(X*w - log(y))^2"), r"log\(y\) has no value"),
        (Model(3), "int"),
        (Model(Objective(POISSON, "w", subject_to=["w >= 0"])), "no constraints"),
    ],
    ids=str,
)
def test_a_faulty_model_names_its_fault(model, said):
    with pytest.raises(InputError, match=said):
        model.fit(*sample("poisson")[:2])


def test_weights_are_refused_where_the_rows_meet():
    X, y, weights, _ = sample("lasso")
    with pytest.raises(InputError, match="cannot be weighted"):
        Model("norm2(X'*(X*w - y))^2").fit(X, y, weights)
