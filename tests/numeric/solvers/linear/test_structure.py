"""What is read as a sum over the rows of a function of the scores, and what is not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import Objective
from numeric.solvers.arguments import read
from numeric.solvers.linear.basis import centred
from numeric.solvers.linear.coordinates import Coordinates
from numeric.solvers.linear.fitting import as_design
from numeric.solvers.linear.structure import structure_of


@pytest.mark.parametrize(
    ("text", "wrt", "intercept"),
    [
        ("norm2(y - X*w - b)^2/(2*n) + lam*w'*w", "w b", "b"),
        ("(y - X*w)'*(y - X*w)", "w", None),
        ("w'*X'*X*w - 2*y'*X*w", "w", None),
        ("mean(q.*(exp(b + X*w) - y.*(X*w + b)))/sum(q)", "b w", "b"),
        ("sum(exp(X*w + b)) - y'*X*w", "w b", None),
        ("n*log(s) + sum((y - X*w - b).^2)/(2*s^2)", "w b s", "b"),
        ("norm2(X*w + b - y)^2 + b^2", "w b", None),
        ("(sum(log(exp(X*W)*ones(k))) - tr(Y'*X*W) + norm2(W)^2)/n", "W", None),
        ("norm2(X*W + ones(n)*v' - Y)^2", "W v", "v"),
    ],
)
def test_new_coordinates_leave_the_value_and_the_hessian_as_they_were(
    objective, sample, text, wrt, intercept
):
    loss, random = objective(text, wrt), np.random.default_rng(0)
    found = structure_of(loss)
    assert (found.intercept and found.intercept.name) == intercept
    arrays = {
        "X": sample.X + 3,
        "y": sample.y,
        "q": np.linspace(1, 2, 60),
        "Y": random.random((60, 3)),
        "lam": 2,
    }
    task = read(loss, {name: arrays[name] for name in loss.shapes if name in arrays}, None, 1)
    design = as_design(found, task)
    frame = Coordinates.of(found, task.surface, centred(design.data, design.terms))
    x = random.uniform(0.1, 0.3, task.surface.layout.size)
    surface, moved = frame.surface, frame.from_caller(x)
    assert surface.value(moved) == pytest.approx(task.surface.value(x), rel=1e-12)
    assert_allclose(task.surface.layout.pack(list(frame.to_caller(moved).values())), x)
    products = np.array(list(map(surface.products(moved), np.eye(x.size))))
    assert_allclose(surface.hessian(surface.point(moved)), products, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "log(sum(exp(X*w))) - y'*X*w",
        "norm2(X*w - y)",
        "(y - X*w)'*M*(y - X*w)",
        "norm2(X*w)^2/(w'*w)",
        "sum(X*w)*(y'*X*w)",
        "sum((X*w - mean(X*w)).^2)",
        "norm2(cumsum(X*w) - y)^2",
        "sum((X*w - cumsum(y)).^2)",
        "-y'*log(softmax(X*w))",
        "norm2(X*w - X*c)^2",
        "sum(exp(X*w))*(w'*w)",
    ],
)
def test_rows_that_meet_are_no_such_sum(objective, text):
    assert structure_of(objective(text)) is None


def test_definitions_are_seen_through():
    found = structure_of(
        Objective("z = X*w + b; p = sigmoid(z); -y'*log(p) - (1 - y)'*log(1 - p)", ["w", "b"])
    )
    assert (found.weights.name, found.intercept.name) == ("w", "b")
