"""The soft-margin support vector machine: its dual is derived, and then solved."""

import numpy as np

import reports
from derive import Objective
from numeric import maximize

svm = Objective(
    r"\frac12 \|w\|^2 + C \sum_{i=1}^m \xi_i",
    wrt=["w", "b", "xi"],
    subject_to=[r"y_i (w^T x_i + b) \ge 1 - \xi_i", r"\xi_i \ge 0"],
)
reports.write(svm, "svm_dual.html")

y = np.repeat([-1, 1], 50)
data = {"x": np.random.default_rng(0).normal(size=(100, 2)) + y[:, None], "y": y, "C": 1}
result = maximize(svm.dual().objective, data)
found = svm.dual().evaluate(**data, **result.solution)
print("w =", found["w"].round(3), "from", np.count_nonzero(result.solution["alpha"]), "support vectors")
