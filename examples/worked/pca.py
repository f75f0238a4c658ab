"""Principal components: the direction of unit length along which centred rows vary most."""

import numpy as np

import reports
from derive import Objective

variance = Objective(r"S = \frac1n \sum_{i=1}^n x_i x_i^T; u^T S u", wrt="u", subject_to=r"u^T u = 1")
reports.write(variance, "pca.html")

x = np.random.default_rng(0).normal(size=(500, 2)) @ [[2, 2], [0.3, -0.3]]
found = variance.stationary_point().evaluate(x=x - x.mean(axis=0))
print("The first component:", found["u"].round(3))
