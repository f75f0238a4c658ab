"""The mean and the covariance of a Gaussian, by maximum likelihood."""

import numpy as np

import reports
from derive import Objective

likelihood = Objective(
    r"\ell = -\frac{N}{2} \ln|\Sigma| - \frac12 \sum_{n=1}^N (x_n - \mu)^T \Sigma^{-1} (x_n - \mu)",
    wrt=["mu", "Sigma"],
    assume={"Sigma": "positive-definite"},
)
reports.write(likelihood, "gaussian.html")

x = np.random.default_rng(0).multivariate_normal([1, 2], [[2, 1], [1, 1]], size=1000)
found = likelihood.stationary_point().evaluate(x=x)
print("mu =", found["mu"].round(2), "and Sigma =", found["Sigma"].round(2).tolist())
