"""Sums over rows, taken in blocks: on threads, and from a memory map."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from derive import Objective
from derive.codegen import blocks
from numeric import minimize

SHAPES = {"X": ("n", "d"), "w": ("d",), "y": ("n",)}
LOGISTIC = "sum(log(1 + exp(X*w)) - y.*(X*w))"
# An objective, and the passes over the rows that its value and gradient take.
PASSES = {
    LOGISTIC: 1,
    "norm2(X*w - y)^2/n + w'*w": 1,
    "sum(exp(X*w)) - y'*X*w": 1,
    "mean(sqrt(1 + (X*w - y).^2))": 1,
    "sum(sin(X*w - y))": 1,
    "norm2(X*w - y)": 1,
    "norm2(X*w - mean(X*w) - y)^2": 3,
    "log(sum(exp(X*w + 800))) - y'*X*w/n": 3,
}
WANTED = ("value", "gradient", "hessian")


@cache
def objective(text):
    return Objective(text, "w", SHAPES)


def data(rows, columns=12):
    random = np.random.default_rng(0)
    X, w = random.normal(size=(rows, columns)), random.normal(size=columns) / 4
    return {"X": X, "y": 1.0 * (random.logistic(size=rows) < X @ w), "w": w}


def results(text, arrays):
    f = objective(text).compile()
    return [*f.evaluate(WANTED, arrays), f.hvp(np.ones(len(arrays["w"])), **arrays)]


def assert_same(found, expected):
    for a, b in zip(found, expected, strict=True):
        assert_allclose(a, b, rtol=0, atol=1e-11 * np.abs(b).max())


@pytest.mark.parametrize("text", PASSES)
@pytest.mark.parametrize("rows", [30, 31, 3001])
def test_blocks_equal_the_whole(text, rows, monkeypatch):
    arrays, folds, fold = data(rows, 2), [], blocks.fold
    whole = results(text, arrays)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 240)
    assert_same(results(text, arrays), whole)
    monkeypatch.setattr(blocks, "fold", lambda *arguments: folds.append(1) or fold(*arguments))
    objective(text).compile().value_and_gradient(**arrays)
    assert len(folds) == PASSES[text]


def test_rows_that_meet_each_other_are_not_split(monkeypatch):
    X, y, w = data(50, 3).values()
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 240)
    value = objective("sum(tanh(X*w*y'))").compile().value(X=X, y=y, w=w)
    assert value == pytest.approx(np.tanh(np.outer(X @ w, y)).sum())


@pytest.mark.parametrize("text", list(PASSES)[::3])
@pytest.mark.parametrize("rows", [40_000, 70_001])
def test_threads_change_no_bit(text, rows, monkeypatch):
    """Both below and above the size at which blocks begin."""
    arrays, found = data(rows), set()
    for threads in (1, 2, 5):
        monkeypatch.setenv("DERIVANT_THREADS", str(threads))
        with threadpool_limits(min(threads, 2)):
            before = threadpool_info()
            found.add(b"".join(np.asarray(result).tobytes() for result in results(text, arrays)))
            assert threadpool_info() == before
    assert len(found) == 1


@pytest.mark.parametrize("setting", ["0", "-1", "many"])
def test_a_bad_number_of_threads(setting, monkeypatch):
    monkeypatch.setenv("DERIVANT_THREADS", setting)
    with pytest.raises(ValueError, match="DERIVANT_THREADS must be a positive whole number"):
        results(LOGISTIC, data(70_000))


def test_a_memory_map_is_never_loaded(tmp_path, monkeypatch):
    arrays = data(100_000)
    np.save(tmp_path / "X.npy", arrays["X"].astype("float32"))
    mapped = arrays | {"X": np.load(tmp_path / "X.npy", mmap_mode="r")}
    loaded = arrays | {"X": np.array(mapped["X"], dtype=float)}
    expected = results(LOGISTIC, loaded)
    best = minimize(objective(LOGISTIC), {"X": loaded["X"], "y": arrays["y"]})
    monkeypatch.setenv("DERIVANT_THREADS", "1")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 18)
    tracemalloc.start()
    try:
        found = results(LOGISTIC, mapped)
        result = minimize(objective(LOGISTIC), {"X": mapped["X"], "y": arrays["y"]})
        assert tracemalloc.get_traced_memory()[1] < 0.15 * loaded["X"].nbytes
    finally:
        tracemalloc.stop()
    assert result.converged
    assert_same([*found, result.solution["w"]], [*expected, best.solution["w"]])


def test_fits_in_two_threads_leave_blas_as_it_was():
    X, y, _ = data(6000, 3).values()
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]  # so ill-conditioned that the fit factorises it in blocks
    squares = objective("norm2(X*w - y)^2")
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
        list(pool.map(lambda _: minimize(squares, {"X": X, "y": y}), range(4)))
        after = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    assert before.items() <= after.items()
