"""The M-step of a Gaussian mixture, given each row's responsibilities gamma."""

import numpy as np

import reports
from derive import Objective

expected = Objective(
    r"""Q = \sum_n \sum_k \gamma_{nk} \left( \ln \pi_k - \frac12 \ln|\Sigma_k|
        - \frac12 (x_n - \mu_k)^T \Sigma_k^{-1} (x_n - \mu_k) \right)""",
    wrt=["mu", "Sigma", "pi"],
    assume={"Sigma": "positive-definite", "gamma": "probability"},
    subject_to=r"\sum_k \pi_k = 1",
)
reports.write(expected, "mixture.html")

x = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0, 0], [5, 5]], [100, 200], axis=0)
gamma = np.where(x[:, :1] < 2.5, [0.99, 0.01], [0.01, 0.99])
found = expected.stationary_point().evaluate(x=x, gamma=gamma)
print("pi =", found["pi"].round(2), "and mu =", found["mu"].round(1).tolist())
