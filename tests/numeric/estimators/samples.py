"""Data and shorthands for the estimators' tests."""

import io
import warnings

import numpy as np
import pandas as pd

from numeric import FindingWarning, LinearDiscriminantAnalysis, LinearRegression, LogisticRegression

# An estimator, and the number of classes in its target.
MODELS = {
    "linear": (LinearRegression, 0),
    "logistic": (LogisticRegression, 2),
    "softmax": (LogisticRegression, 3),
    "lda": (LinearDiscriminantAnalysis, 2),
    "lda-3": (LinearDiscriminantAnalysis, 3),
}


def sample(classes=0, rows=200, columns=3, seed=0):
    """Correlated columns, and a noisy response or overlapping classes."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    y = X @ random.normal(size=columns) / columns**0.5 + 1.5 * random.normal(size=rows) + 1
    return X, np.digitize(y, np.quantile(y, np.linspace(0, 0.9, classes + 1)[1:-1])) if classes else y


def table(text):
    frame = pd.read_csv(io.StringIO(text))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def fit(model, X, y, *kinds, **options):
    """The fitted model, which must have findings of just these kinds, and have raised each as a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y, **options)
    assert [finding.kind for finding in model.findings_] == list(kinds)
    assert [(w.category, str(w.message)) for w in caught] == [
        (FindingWarning, str(f)) for f in model.findings_
    ]
    return model


def weights(model):
    """The intercept and then the coefficients; for more than two classes, a row of them for each."""
    return np.squeeze(np.column_stack([model.intercept_, np.atleast_2d(model.coef_)]))


def assert_close(actual, expected, tolerance):
    """Relative to the largest entry."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))
