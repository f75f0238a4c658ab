"""Backpropagation through a network of two layers."""

import numpy as np

import reports
from derive import Objective

loss = Objective(
    r"z_1 = W_1 x + b_1; a_1 = \sigma(z_1); z_2 = W_2 a_1 + b_2; a_2 = \sigma(z_2); \frac12 \|a_2 - y\|^2",
    wrt=["W_1", "b_1", "W_2", "b_2"],
)
reports.write(loss.gradients(), "network.html")

random = np.random.default_rng(0)
shapes = {"x": 4, "y": 2, "W_1": (3, 4), "b_1": 3, "W_2": (2, 3), "b_2": 2}
arrays = {name: random.normal(size=shape) for name, shape in shapes.items()}
found = loss.compile().gradient(**arrays)
print("The gradient by b_1:", found["b_1"].round(4))
