"""Robust regression with the pseudo-Huber loss, from its formula to a fit and a report."""

import numpy as np

import reports
from derive import Objective
from numeric import check_gradient, minimize

loss = Objective("delta^2*sum(sqrt(1 + ((X*w - y)/delta).^2) - 1)", wrt="w", assume={"delta": "positive"})
print(loss.gradient(), end="\n\n")  # in a notebook, loss.gradient() shows as typeset math
print(loss.convexity())

# The line y = 2 + 3x, with every tenth value far too high.
rng = np.random.default_rng(0)
X = np.column_stack([np.ones(100), rng.uniform(0, 5, 100)])
y = X @ [2, 3] + rng.normal(0, 0.3, 100) + 40 * (np.arange(100) % 10 == 0)
data = {"X": X, "y": y, "delta": 0.5}

robust = minimize(loss, data)
plain = minimize(Objective("norm2(X*w - y)^2", wrt="w"), {"X": X, "y": y})
print(f"pseudo-Huber, by {robust.method}: {robust.solution['w'].round(2)}")
print(f"least squares, by {plain.method}: {plain.solution['w'].round(2)}")

# A gradient written by hand, first as a formula and then as code. Both have a slip.
print(loss.check("X'*((X*w - y)./sqrt(1 + ((X*w - y)/delta).^2))/delta").message)
print(check_gradient(loss, lambda w: X.T @ (y - X @ w), np.zeros(2), data=data).message)

print("Wrote", reports.write(loss, "pseudo-huber.html"))
