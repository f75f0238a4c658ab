"""Typed objectives beside JAX's `jit`, both in float64."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import error, features, race, table, targets
from derive import Objective

jax.config.update("jax_enable_x64", True)

# Name: the objective as typed, and one row's loss in JAX.
CASES = {
    "logistic": ("sum(log(1 + exp(X*w)) - y.*(X*w))", lambda z, y: jnp.logaddexp(0, z) - y * z),
    "Poisson": ("sum(exp(X*w)) - y'*X*w", lambda z, y: jnp.exp(z) - y * z),
    "pseudo-Huber": ("sum(sqrt(1 + (X*w - y).^2) - 1)", lambda z, y: jnp.sqrt(1 + (z - y) ** 2) - 1),
}


def compare(name: str, arrays: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    text, row_loss = CASES[name]
    ours = Objective(text, "w", {"X": ("n", "d"), "w": ("d",), "y": ("n",)}).compile()
    on_device = [jnp.asarray(arrays[key]) for key in "wXy"]
    for work, mine, transform in (
        ("value and gradient", ours.value_and_gradient, jax.value_and_grad),
        ("Hessian", ours.hessian, jax.hessian),
    ):
        theirs = jax.jit(transform(lambda w, X, y: row_loss(X @ w, y).sum()))
        runners = {
            "Derivant": lambda f=mine: f(**arrays),
            "JAX": lambda f=theirs: jax.block_until_ready(f(*on_device)),
        }
        race(runners, 1)  # Both generate their code on the first call.
        (a, answer), (b, expected) = race(runners, 5).values()
        gap = max(map(error, jax.tree.leaves(answer), jax.tree.leaves(expected)))
        yield name, work, f"{a:.3f}", f"{b:.3f}", f"{b / a:.2f}", f"{gap:.0e}"


def main() -> None:
    X = features(1_000_000, 50)
    arrays = {"X": X, "y": targets(X)[1], "w": np.random.default_rng(2).normal(size=50) / 20}
    header = ("Objective", "Work", "Derivant, s", "JAX, s", "Times faster", "Difference")
    table(
        "Typed objectives, 1,000,000 × 50", header, (row for name in CASES for row in compare(name, arrays))
    )


if __name__ == "__main__":
    main()
