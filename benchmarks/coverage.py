"""How often the 95% intervals of `Model` hold the true coefficients: python -m benchmarks.coverage"""

import warnings

import numpy as np
from scipy import stats

from numeric import FindingWarning, Model

FITS, ROWS, SLOPES = 500, (100, 1000), np.array([0.3, 0.2, -0.4])
# Each model, and a draw of y for which its true scores are z.
CASES = [
    (Model("gamma"), lambda rng, z: rng.gamma(3, np.exp(z) / 3)),
    (Model("student-t"), lambda rng, z: z + rng.standard_t(3, z.size)),
    (Model("huber"), lambda rng, z: z + rng.standard_t(3, z.size)),
    (Model("huber", values={"delta": 0.1}), lambda rng, z: z + rng.standard_t(3, z.size)),
    (Model("quantile"), lambda rng, z: z + np.exp(z) * rng.normal(size=z.size)),
    (Model("quantile", values={"tau": 0.9}), lambda rng, z: z + rng.normal(-stats.norm.ppf(0.9), 1, z.size)),
]


def coverage(model, draw, rows):
    rng, truth, held = np.random.default_rng(0), np.append(0, SLOPES), []
    for _ in range(FITS):
        X = rng.normal(size=(rows, len(SLOPES)))
        low, high = model.fit(X, draw(rng, X @ SLOPES)).summary().intervals[: len(truth)].T
        held.append((low < truth) & (truth < high))
    return np.mean(held)


if __name__ == "__main__":
    warnings.simplefilter("ignore", FindingWarning)
    for model, draw in CASES:
        print(
            model, *(f"{rows} rows: {coverage(model, draw, rows):.1%}" for rows in ROWS), sep="  ", flush=True
        )
