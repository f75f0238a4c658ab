"""The data, the clock and the tables that the benchmarks share."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np


def rows_wanted() -> int:
    """A million, unless DERIVANT_ROWS asks for a quicker run."""
    return int(os.environ.get("DERIVANT_ROWS", 1_000_000))


def features(rows: int, columns: int) -> np.ndarray:
    """Normal columns with unit variance, mean 1, and correlation 0.7^|i - j|."""
    random, X = np.random.default_rng(0), np.empty((rows, columns))
    root = np.linalg.cholesky(0.7 ** np.abs(np.subtract.outer(*[np.arange(columns)] * 2))).T
    for start in range(0, rows, 50_000):
        block = X[start : start + 50_000]
        block[:] = random.standard_normal(block.shape) @ root + 1
    return X


def targets(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linear response with unit noise, and 0/1 labels from a logistic model with the same scores."""
    random = np.random.default_rng(1)
    scores = X @ random.standard_normal(X.shape[1])
    scores = 1.5 * (scores - scores.mean()) / scores.std() + 0.3
    return scores + random.standard_normal(len(X)), 1.0 * (random.logistic(size=len(X)) < scores)


def race(
    runners: Mapping[str, Callable[[], Any]], repeats: int, calls: int = 1
) -> dict[str, tuple[float, Any]]:
    """Each runner's median seconds and its answer. They take turns, so that all meet the same load."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    answers = {}
    for _ in range(repeats):
        for name, runner in runners.items():
            time.sleep(0.15)  # for the last runner's BLAS threads to stop spinning
            start = time.perf_counter()
            for _ in range(calls):
                answers[name] = runner()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: (statistics.median(times[name]), answers[name]) for name in runners}


def error(answer: Any, truth: Any) -> float:
    """The largest error, relative to the largest entry."""
    return float(np.abs(np.subtract(answer, truth)).max() / np.abs(truth).max())


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Markdown, printed as the rows come."""
    header = list(header)
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
