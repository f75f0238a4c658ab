"""Non-negative least squares beside SciPy's nnls, and the derived SVM dual beside CVXPY."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cvxpy
import numpy as np
from scipy.optimize import nnls

from benchmarks.timing import error, features, race, table, targets
from derive import Objective
from numeric import maximize, minimize

SOFT_MARGIN = r"\frac12\|w\|^2 + C\sum_{i=1}^m \xi_i"
MARGINS = [r"y_i(w^Tx_i+b) \ge 1-\xi_i", r"\xi_i \ge 0"]


def _cpu_seconds(runner: Callable[[], Any]) -> float:
    start = time.process_time()
    runner()
    return time.process_time() - start


def rows(runners: Mapping[str, Callable[[], Any]], first: float) -> Iterator[list[str]]:
    """The answers are compared with the first runner's."""
    results = race(runners, repeats=7)
    cpu = {name: min(_cpu_seconds(runner) for _ in range(5)) for name, runner in runners.items()}
    ours = next(iter(results.values()))[1]
    for k, (name, (seconds, answer)) in enumerate(results.items()):
        yield [
            name,
            f"{1000 * seconds:.0f}",
            f"{1000 * cpu[name]:.0f}",
            f"{error(answer, ours):.0e}" if k else "",
            "" if k else f"{1000 * first:.0f}",
        ]


def least_squares() -> Iterator[list[str]]:
    X = features(100_000, 50)
    y, start = targets(X)[0], time.process_time()
    loss = Objective("norm2(X*w - y)^2", "w", subject_to="w >= 0")
    runners = {
        "minimize": lambda: minimize(loss, {"X": X, "y": y}).solution["w"],
        "SciPy nnls": lambda: nnls(X, y)[0],
    }
    runners["minimize"]()
    return rows(runners, time.process_time() - start)


def by_cvxpy(X: np.ndarray, y: np.ndarray, gram: bool, solver: str | None = None) -> np.ndarray:
    alpha, signed = cvxpy.Variable(len(y)), X * y[:, None]
    square = (
        cvxpy.quad_form(alpha, signed @ signed.T, assume_PSD=True)
        if gram
        else cvxpy.sum_squares(signed.T @ alpha)
    )
    cvxpy.Problem(
        cvxpy.Maximize(cvxpy.sum(alpha) - square / 2), [alpha >= 0, alpha <= 1, y @ alpha == 0]
    ).solve(solver)
    return signed.T @ alpha.value


def support_vectors() -> Iterator[list[str]]:
    X = features(1000, 20)
    data, start = {"x": X, "y": 2 * targets(X)[1] - 1, "C": 1}, time.process_time()
    dual = Objective(SOFT_MARGIN, ["w", "b", "xi"], subject_to=MARGINS).dual()
    assert dual is not None
    runners = {
        "maximize": lambda: dual.evaluate(**data, **maximize(dual.objective, data).solution)["w"],
        "CVXPY, with the squared norm": lambda: by_cvxpy(X, data["y"], gram=False),
        "CVXPY and Clarabel, with the squared norm": lambda: by_cvxpy(X, data["y"], False, "CLARABEL"),
        "CVXPY and Clarabel, with the Gram matrix": lambda: by_cvxpy(X, data["y"], True, "CLARABEL"),
    }
    runners["maximize"]()
    return rows(runners, time.process_time() - start)


def main() -> None:
    header = ["", "ms", "ms of CPU", "difference in w", "ms of CPU the first time, with the derivation"]
    table("Non-negative least squares, 100,000 × 50", header, least_squares())
    table("The dual of a soft-margin SVM, 1,000 × 20", header, support_vectors())


if __name__ == "__main__":
    main()
