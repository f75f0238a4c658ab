"""scikit-learn's tools, pandas, pickling, and input that must be refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from derive.errors import InputError
from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights

KINDS = [LinearRegression, LogisticRegression, LinearDiscriminantAnalysis]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) > 40


def test_grid_search_over_a_pipeline():
    X, y = sample(rows=40, columns=8)
    scores = [
        GridSearchCV(make_pipeline(StandardScaler(), model), {key: [0.1, 10, 1000]}).fit(X, y).cv_results_
        for model, key in [
            (LinearRegression(), "linearregression__ridge"),
            (linear_model.Ridge(), "ridge__alpha"),
        ]
    ]
    assert_close(scores[0]["mean_test_score"], scores[1]["mean_test_score"], 1e-10)
    X, y = sample(3)
    steps = make_pipeline(LinearDiscriminantAnalysis(n_components=1), LogisticRegression()).fit(X, y)
    assert steps[-1].coef_.shape == (3, 1) and steps[:-1].get_feature_names_out().tolist() == ["LD1"]


@pytest.mark.parametrize("name", MODELS)
def test_frames_pickles_and_display(name):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    frame = pd.DataFrame(X, columns=["<script>", "$x$", "密度"]).assign(one=1).astype({"one": "Int64"})
    model = fit(kind(), frame, pd.Series(y), "constant")
    copy = pickle.loads(pickle.dumps(model))
    assert copy.feature_names_in_.tolist() == list(frame) and copy.findings_ == model.findings_
    assert np.array_equal(copy.predict(frame), model.predict(frame.to_numpy(float)))
    assert copy.summary().text("zh") == model.summary().text("zh") != str(model.summary())
    assert "&lt;script&gt;" in model._repr_html_() and "<script>" not in model._repr_html_()
    with pytest.raises(InputError, match="same order"):
        model.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 1],
        [0.5, 2.5],
        ["否", "是"],
        ["a", "b", "c"],
        [(1, 2), (1, 3)],
        [(0, 1), (1, 0), (1, 1)],
    ],
    ids=str,
)
def test_labels_of_any_type(kind, labels):
    X, codes = sample(len(labels))
    y = pd.Series([labels[code] for code in codes])
    model, plain = fit(kind(), X, y), fit(kind(), X, codes)
    assert model.classes_.tolist() == labels and np.array_equal(weights(model), weights(plain))
    assert model.predict(X).tolist() == [labels[code] for code in plain.predict(X)]
    assert model.score(X, y) == plain.score(X, codes) == pytest.approx(model.summary().accuracy)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_the_callers_arrays_are_neither_changed_nor_kept(name, solver):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    X.flags.writeable = y.flags.writeable = False
    model = fit(kind(solver), X, y)
    before, rows = (model.predict(X), str(model.summary())), X.copy()
    X.flags.writeable = y.flags.writeable = True
    X[:], y[:] = 0, 0
    assert np.array_equal(model.predict(rows), before[0]) and str(model.summary()) == before[1]
    assert np.array_equal(model.sample_.X, rows)


def spoiled(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


X, y = sample(2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "X, y, message",
    [
        (spoiled(X, (7, 1), np.nan), y, "Column x2 of X has NaN, first in row 7"),
        (spoiled(X, (0, 2), -np.inf), y, "Column x3 of X has infinity, first in row 0"),
        (pd.DataFrame({"age": [1, None, 3, 4]}, dtype="Int64"), [0, 1, 0, 1], "Column age of X has NaN"),
        (pd.DataFrame({"a": [1, 2], "town": ["u", "v"]}), [0, 1], "column town does not"),
        (X, spoiled(y, 9, np.nan), "y has NaN, first in row 9"),
        (X[:0], y[:0], "no rows"),
        (X[:, :0], y, "0 feature"),
        (X, y[1:], "200 rows but y has 199"),
        (X[:, 0], y, "reshape"),
        (X, np.column_stack([y, y]), "one value for each row"),
        ([[1, 2], [3]], [0, 1], "not all of the same length"),
        (X * 1j, y, "Complex"),
        (sparse.csr_array(X), y, "sparse"),
        (np.ma.masked_greater(X, 2), y, "masked"),
        (np.zeros((4, 5001)), [0, 1, 0, 1], "more than 5,000 terms"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data(kind, X, y, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X, y)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize(
    "labels, message",
    [(["a"] * 200, "only one class, a"), (["a", None] * 100, "missing"), (X[:, 0], "continuous")],
    ids=["one", "missing", "continuous"],
)
def test_bad_labels(kind, labels, message):
    with pytest.raises(InputError, match=message):
        kind().fit(X, labels)


@pytest.mark.parametrize(
    "model, message",
    [
        (LinearRegression(degree=0), "degree must be"),
        (LinearRegression(degree=31), "from 1 to 30"),
        (LinearRegression(degree=30), "more than 5,000 terms"),
        (LinearRegression(ridge=-1), "ridge must be"),
        (LinearRegression(fit_intercept="no"), "fit_intercept must be True or False"),
        (LinearRegression(tol=-1), "tol must be"),
        (LinearRegression(max_iter=2.5), "max_iter must be"),
        (LinearRegression(scale="yes"), "scale must be"),
        (LinearRegression("sgd", random_state="a"), "random_state must be"),
        (LinearRegression("gd", start="a"), "start must hold numbers"),
        (LinearRegression("gd", start=[1, 2]), "a finite number for each term"),
        (LinearRegression("gd", batch_size=8), 'solver="minibatch"'),
        (LinearRegression("normal", learning_rate=0.1), "setting of descent"),
        (LogisticRegression("newton", loss_below=0.1), "setting of descent"),
        (LogisticRegression("normal"), "no solver 'normal'"),
        (LinearDiscriminantAnalysis(priors=[1, 0]), "2 positive numbers"),
        (LinearDiscriminantAnalysis(n_components=2), "from 1 to 1"),
    ],
    ids=str,
)
def test_bad_parameters(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


def test_limits_on_classes():
    rows = np.random.default_rng(0).normal(size=(3000, 10))
    with pytest.raises(InputError, match="over 1,000 classes"):
        LinearDiscriminantAnalysis().fit(rows, np.arange(3000) // 2)
    with pytest.raises(InputError, match="over 5,000 coefficients"):
        LogisticRegression().fit(rows, np.arange(3000) // 5)
