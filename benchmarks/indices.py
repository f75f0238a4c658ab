"""Objectives written with sums: beside their matrix form, and in memory where they have none."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import error, features, race, table, targets
from derive import Objective

FORMS = {
    "sums": "sum_i (log(1 + exp(w'*x_i)) - y_i*w'*x_i)",
    "matrices": "sum(log(1 + exp(X*w)) - y.*(X*w))",
}
THREE_AXES = {
    "k-means": "sum_i sum_k r_ik*norm2(x_i - mu_k)^2",
    "Gaussian mixture": "sum_i log(sum_k p_k*exp(-norm2(x_i - mu_k)^2/2))",
    "softmax with labels": "-sum_i log(exp(mu[y_i]'*x_i)/sum_k exp(mu_k'*x_i))",
}
CLASSES = 10


def forms(arrays: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    compiled = {name: Objective(text, "w").compile() for name, text in FORMS.items()}
    for work, wanted in (("value and gradient", ("value", "gradient")), ("Hessian", ("hessian",))):
        runners = {name: partial(f.evaluate, wanted, arrays) for name, f in compiled.items()}
        race(runners, 1)  # Code is generated on the first call.
        (a, answer), (b, expected) = race(runners, 9).values()
        yield work, f"{a:.3f}", f"{b:.3f}", f"{a / b:.2f}", f"{max(map(error, answer, expected)):.0e}"


def three_axes(X: np.ndarray) -> Iterator[tuple[str, ...]]:
    labels = np.random.default_rng(3).integers(CLASSES, size=len(X))
    arrays = {"x": X, "mu": X[:CLASSES], "y": labels, "r": np.eye(CLASSES)[labels], "p": np.ones(CLASSES)}
    for name, text in THREE_AXES.items():
        objective = Objective(text, "mu")
        run = partial(
            objective.compile().value_and_gradient, **{key: arrays[key] for key in objective.shapes}
        )
        run()
        seconds = race({name: run}, 3)[name][0]
        tracemalloc.start()
        run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield name, f"{seconds:.2f}", f"{peak / 1e6:.0f}"


def main() -> None:
    X = features(1_000_000, 50)
    arrays = {"X": X, "y": targets(X)[1], "w": np.random.default_rng(2).normal(size=50) / 20}
    header = ("Work", "Sums, s", "Matrices, s", "Ratio", "Difference")
    table("The logistic loss in both forms, 1,000,000 × 50", header, forms(arrays))
    header = ("Objective", "Value and gradient, s", "Peak memory beyond the data, MB")
    table(f"With no matrix form, 1,000,000 × 50 and {CLASSES} classes", header, three_axes(X))


if __name__ == "__main__":
    main()
