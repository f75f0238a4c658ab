"""Seeded data from each named model."""

import numpy as np

TRUTH = np.array([0.5, 0.3, 0.2, -0.4])
DRAWS = {
    "poisson": lambda rng, z: rng.poisson(np.exp(z)),
    "gamma": lambda rng, z: rng.gamma(3, np.exp(z) / 3),
    "negative-binomial": lambda rng, z: rng.negative_binomial(2, 2 / (2 + np.exp(z))),
    "probit": lambda rng, z: 1 * (z + rng.normal(size=z.size) > 0),
    "student-t": lambda rng, z: z + 0.7 * rng.standard_t(3, z.size),
    "huber": lambda rng, z: z + rng.standard_t(3, z.size),
    "quantile": lambda rng, z: z + rng.normal(size=z.size),
    "lasso": lambda rng, z: z + rng.normal(size=z.size),
}
VALUES = {"quantile": {"tau": 0.8}, "lasso": {"lam": 0.25}, "huber": {"delta": 0.9}}


def sample(name, rows=300, seed=0, offset=False):
    """X, y, whole weights with some zeros, and the offset."""
    rng = np.random.default_rng(seed)
    X, shift = rng.normal(size=(rows, 3)), rng.normal(size=rows) * 0.3 * offset
    return X, DRAWS[name](rng, design(X) @ TRUTH + shift), rng.integers(0, 4, rows), shift


def design(X):
    return np.column_stack([np.ones(len(X)), X])
