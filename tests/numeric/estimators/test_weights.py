"""A weight counts repeats of its row."""

import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import RANSACRegressor

from derive.errors import InputError
from numeric import LinearDiscriminantAnalysis, LinearRegression
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("variant", ["plain", "ridge", "gd", "collinear"])
def test_weights_are_repeats(name, variant):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    options = {"ridge": {"ridge": 3} if "lda" not in name else {"degree": 2}, "gd": {"solver": "gd"}}.get(
        variant, {}
    )
    kinds = ["collinear"] * (variant == "collinear")
    X = np.c_[X, np.where(counts, 2 * X[:, 0], 1)] if kinds else X
    model = fit(kind(**options), X, y, *kinds, sample_weight=counts)
    repeated = fit(kind(**options), X.repeat(counts, axis=0), y.repeat(counts), *kinds)
    assert_close(weights(model), weights(repeated), 1e-6)
    ours, theirs = pickle.loads(pickle.dumps(model)).summary(), repeated.summary()
    for field in {field.name for field in fields(ours)} - {"findings", "terms"}:
        assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-5, atol=1e-7, err_msg=field)
    assert model.score(X, y, counts) == pytest.approx(
        repeated.score(X.repeat(counts, axis=0), y.repeat(counts))
    )
    assert np.abs(model.objective_.compile().gradient(**model.objective_data(X, y, counts))).max() < 1e-5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1, -1, 1, 1], "negative in row 1"),
        ([1, 1, np.nan, 1], "sample_weight has NaN, first in row 2"),
        ([1, 1], "sample_weight has 2"),
        ([0, 0, 0, 0], "Every sample weight is zero"),
        (np.ones((4, 2)), "one value for each row"),
    ],
)
def test_bad_weights(given, message):
    with pytest.raises(InputError, match=message):
        LinearRegression().fit(*sample(rows=4, columns=1), sample_weight=given)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_target_whose_square_is_out_of_range(unit):
    X, y = sample()
    model, plain = fit(LinearRegression(), X, y * unit).summary(), LinearRegression().fit(X, y).summary()
    assert_allclose([model.coef / unit, model.stderr / unit], [plain.coef, plain.stderr], rtol=1e-12)
    assert model.r2 == pytest.approx(plain.r2)


def test_ransac_passes_a_generator():
    X, y = sample()
    y[:10] += 1000
    model = RANSACRegressor(LinearRegression(), min_samples=20, random_state=0).fit(X, y)
    assert not model.inlier_mask_[:10].any()


def test_discriminants_as_a_frame():
    X, y = sample(3)
    frame = pd.DataFrame(X, index=np.arange(200) * 2)
    found = clone(LinearDiscriminantAnalysis().set_output(transform="pandas")).fit_transform(frame, y)
    assert list(found) == ["LD1", "LD2"] and found.index.equals(frame.index)
    assert_allclose(found, LinearDiscriminantAnalysis().fit_transform(X, y))
