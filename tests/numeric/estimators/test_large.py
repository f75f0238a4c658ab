"""Data of many blocks: in memory and memory-mapped."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

from derive.codegen import blocks, support
from derive.errors import InputError
from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.solvers.linear.bordered import Bordered
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights

ROWS, COLUMNS = 50_001, 20


def large(classes):
    X, y = sample(classes, ROWS, COLUMNS)
    return X + 10, y


def numbers(model):
    summary = model.summary()
    names = ("stderr", "mse", "mae", "r2", "loglik", "confusion", "directions", "means", "within_scatter")
    return [weights(model), *(getattr(summary, name) for name in names if hasattr(summary, name))]


def test_the_bordered_matrix_acts_as_the_one_that_it_stands_for():
    random = np.random.default_rng(0)
    B, shift, W, c = (
        random.normal(size=(9, 3)),
        random.normal(size=3),
        random.normal(size=(4, 2)),
        random.random(9),
    )
    for use in (
        lambda X: X @ W,
        lambda X: X @ W[:, 0],
        lambda X: X.T @ c,
        lambda X: X.T @ B,
        lambda X: X.T @ X,
        lambda X: c @ X,
        lambda X: X - 1,
        lambda X: support.weighted_gram(X, c),
        lambda X: support.weighted_gram(X, c - 0.5),
    ):
        assert_close(use(Bordered.of(shift, B)), use(np.column_stack([np.ones(9), B - shift])), 1e-14)


@pytest.mark.parametrize("name", MODELS)
def test_blocks_equal_the_whole(name, monkeypatch):
    kind, classes = MODELS[name]
    X, y = large(classes)
    found = [
        numbers(fit(kind(), layout, y)) for layout in (X, np.asfortranarray(X), np.repeat(X, 2, 1)[:, ::2])
    ]
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 30)
    monkeypatch.setattr(blocks, "_MOST_ROWS", ROWS)
    for whole, *others in zip(numbers(fit(kind(), X, y)), *found, strict=True):
        for other in others:
            assert_close(other, whole, 1e-7 if kind is LogisticRegression else 1e-10)


@pytest.mark.parametrize("classes, closeness", [(0, 1), (0, 1e-2), (0, 1e-6), (2, 1), (2, 1e-2)])
def test_a_large_fit_against_statsmodels(classes, closeness):
    X, y = large(classes)
    X[:, 1] = X[:, 0] + closeness * (X[:, 1] - 10)
    summary = fit((LogisticRegression if classes else LinearRegression)(), X, y).summary()
    Z = sm.add_constant(X - 10)
    result = sm.Logit(y, Z).fit(disp=0) if classes else sm.OLS(y, Z).fit(method="qr")
    assert_close(summary.coef[1:], result.params[1:], 1e-14 / closeness**0.75 * 100)
    assert_allclose(
        summary.stderr[1:], result.bse[1:], rtol=1e-7 if classes else 1e-3 if closeness < 1e-4 else 1e-9
    )


def test_many_columns():
    X, y = sample(2, 1500, 160)
    assert_close(
        weights(fit(LogisticRegression(), X, y)), sm.Logit(y, sm.add_constant(X)).fit(disp=0).params, 1e-10
    )


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_memory_maps_change_no_bit(name, monkeypatch, tmp_path):
    kind, classes = MODELS[name]
    X, y = large(classes)
    np.save(tmp_path / "X.npy", X)
    found = []
    for threads, rows in ((1, X), (3, X), (2, np.load(tmp_path / "X.npy", mmap_mode="r"))):
        monkeypatch.setenv("DERIVANT_THREADS", str(threads))
        with threadpool_limits(min(threads, 2)):
            found.append([np.asarray(each).tobytes() for each in numbers(fit(kind(), rows, y))])
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("name", ["linear", "logistic", "lda"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_x_is_never_copied(name, dtype, monkeypatch):
    kind, classes = MODELS[name]
    X, y = sample(classes, 100_000, COLUMNS)
    X = X.astype(dtype)
    kind().fit(X[:500], y[:500])
    monkeypatch.setenv("DERIVANT_THREADS", "1")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 18)
    tracemalloc.start()
    try:
        kind().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 0.15 * 8 * X.size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["linear", "logistic", "lda"])
def test_diagnoses_look_at_every_row(name):
    kind, classes = MODELS[name]
    X, y = large(classes)
    X[:, 3] = X[:, 0] - 2 * X[:, 1]
    assert "x4 = x1 - 2*x2." in fit(kind(), X, y, "collinear").findings_[0].message
    X[[-1, -2, -3, -4, -5, -6], 3] += 1
    y[-6:] = [0, 1] * 3
    assert fit(kind(), X, y).converged_
    X[-1, 5] = np.nan
    with pytest.raises(InputError, match="x6 of X has NaN, first in row 50000"):
        kind().fit(X, y)


def test_a_large_singular_scatter():
    X, y = large(2)
    X[:, 2] = 10 + y
    assert fit(LinearDiscriminantAnalysis(), X, y, "singular-scatter").findings_[0].columns == ("x3",)
