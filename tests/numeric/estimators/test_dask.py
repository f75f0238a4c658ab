"""Objectives, `minimize` and the estimators on a Dask cluster of two processes on the loopback interface."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from derive.errors import InputError
from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression, minimize
from tests.derive.codegen.test_blocks import LOGISTIC, PASSES, assert_same, data, objective, results
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample
from tests.numeric.estimators.test_large import large, numbers


@pytest.fixture(scope="module", autouse=True)
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Without an address of its own, the scheduler serves its status pages on the fixed port 8787.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, scheduler_kwargs=scheduler, **options
        ) as local,
        Client(local) as client,
    ):
        yield client


@pytest.mark.parametrize("text", [LOGISTIC, list(PASSES)[-1]])
def test_objectives(text):
    arrays = data(1000)
    lazy = {
        "X": da.from_array(arrays["X"], chunks=((600, 0, 399, 1), 5)),
        "y": da.from_array(arrays["y"], 300),
    }
    assert_same(results(text, arrays | lazy), results(text, arrays))


# Dask warns when a NumPy function that it lacks brings a whole array home.
@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("text", list(PASSES)[:2])
def test_minimize(text):
    X, y, _ = data(1000, 4).values()
    result = minimize(objective(text), {"X": da.from_array(X, (500, 4)), "y": y})
    assert result.converged
    assert_allclose(
        result.solution["w"], minimize(objective(text), {"X": X, "y": y}).solution["w"], rtol=1e-8
    )


def test_only_sums_come_back_from_the_workers(cluster):
    home = os.getpid()

    def stay_away(chunk):
        assert os.getpid() != home
        return chunk

    arrays = data(20_000)
    X = da.from_array(arrays["X"], (5000, 12)).map_blocks(stay_away, meta=np.empty((0, 0))).persist()
    X.sum().compute()

    def sent():
        return sum(cluster.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    before = sent()
    assert_same(results(LOGISTIC, arrays | {"X": X}), results(LOGISTIC, arrays))
    assert 0 < sent() - before < arrays["X"].nbytes / 5


@pytest.mark.parametrize("name", MODELS)
def test_estimators(name):
    kind, classes = MODELS[name]
    X, y = (
        large(classes) if name in ("linear", "lda") else sample(classes, 9000 if name == "logistic" else 300)
    )
    y = np.array(["a", "b", "c"])[y] if classes else y
    lazy = da.from_array(X, chunks=(len(X) // 2 + 1, 2 if len(X) < 1000 else 12)).persist()
    model, local = fit(kind(), lazy, da.from_array(y, chunks=len(X) // 3)), fit(kind(), X, y)
    for ours, expected in zip(numbers(model), numbers(local), strict=True):
        assert_close(ours, expected, 1e-7 if kind is LogisticRegression else 1e-10)
    predicted = model.predict(lazy)
    assert isinstance(predicted, da.Array) and predicted.shape == y.shape
    assert model.score(lazy, y) == pytest.approx(local.score(X, y))


def test_diagnoses_on_dask():
    X, y = sample(2)
    twice = da.from_array(np.column_stack([X, 2 * X[:, 0]]), chunks=(120, 4))
    assert "x4 = 2*x1." in fit(LinearRegression(), twice, y, "collinear").findings_[0].message
    model = fit(LogisticRegression(), twice[:, :3], X[:, 1] > 0, "separation")
    assert model.findings_[0].columns == ("x2",)
    with pytest.raises(InputError, match="x2 of X has infinity, first in row 150"):
        X[150, 1] = np.inf
        LinearDiscriminantAnalysis().fit(da.from_array(X, chunks=(120, 3)), y)
