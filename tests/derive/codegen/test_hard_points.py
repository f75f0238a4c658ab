"""Random expressions in float64 against the exact evaluator: far from the origin, saturated, or at zeros."""

import random

import numpy as np
import pytest

from derive import Objective
from derive.check.draws import Style
from derive.check.point import Point
from derive.codegen.program import Program
from derive.codegen.singular import TURN
from derive.notation.parse import parse
from tests.derive import expressions
from tests.derive.codegen.exact import computed, exactly

SHAPES = {"X": ("n", "d"), "w": ("d",), "y": ("n",)}
# Functions into (0, 1), and ways to make another such function of them.
SHARES = ("sigmoid({})", "1./(1 + exp({}))", "normcdf({}/4)", "(1 + tanh({}))/2", "exp(-softplus({}))")
BLENDS = ("{0}", "(1 - {0})", "({0}).*({1})", "({0}).^2", "(1 - ({0}).*({1}))", "({0} + {1})/2", "sqrt({0})")


def saturating(rng):
    def share():
        return rng.choice(SHARES).format(rng.choice(["(X*w)", "(-X*w)", "(X*w - 1)", "(2*X*w)"]))

    p = rng.choice(BLENDS).format(share(), share())
    return rng.choice(["sum(log({0}))", "y'*log({0})", "log(y'*({0}))", "sum(y.*log(y./({0})))"]).format(p)


def centred(rng):
    scores = rng.choice(["(X*w - mean(X*w))", "((eye(n) - ones(n)*ones(n)'/n)*X*w)", "(X*w - sum(X*w)/n)"])
    forms = [
        "norm2({0} - y)^2",
        "sum(sqrt(1 + ({0} - y).^2))",
        "y'*{0}/norm2({0})",
        "mean({0}.^2)",
        "sum(tanh({0}))",
    ]
    return rng.choice(forms).format(scores)


def pooled(rng):
    terms = rng.choice(["exp(X*w)", "y.*exp(X*w)", "cosh(X*w)", "exp(-X*w).^2", "softplus(X*w)"])
    forms = [
        "log(sum({0}))",
        "sum(log(cumsum({0} + exp(X*w - 900))))",
        "y'*({0})/sum({0})",
        "log(norm2({0}))",
    ]
    return rng.choice(forms).format(terms)


def hard_point(kind, rng):
    """Whole numbers and halves, so that X*w is exact and every digit that is lost is the code's."""
    X = rng.integers(-3, 4, (5, 2)) + np.array([1e7 if kind is centred else 0, 0.5])
    size = 1 if kind is centred else rng.choice([1, 8, 100])
    return {"X": X, "w": size * rng.choice([-1, -0.5, 0.5, 1], 2), "y": rng.permutation([0, 0, 0.25, 1, 2])}


def compare(kind, seed):
    text = kind(random.Random(seed))
    arrays = hard_point(kind, np.random.default_rng(seed))
    arrays = {name: array for name, array in arrays.items() if name in text.replace("eye", "")}
    objective, direction = Objective(text, "w", {name: SHAPES[name] for name in arrays}), np.array([1, -0.5])
    found = computed(objective.compile(), arrays, direction)
    # The evaluator gives 0 × log 0 no value, so it gets a y that is 0 but for 10^-300.
    near = arrays | {"y": arrays["y"] + 1e-300} if "log(y./" in text else arrays
    reach = np.abs(arrays["X"] @ arrays["w"]).max() * (kind is not centred)
    expected = exactly(objective, near, direction, 100 + 8 * int(reach))
    for order, (ours, exact) in enumerate(zip(found, expected, strict=True)):
        size = max(np.abs(each).max() for each in [1, *expected[min(order, 1) : order + 1]])
        tolerance = 1e-7 if kind is centred else 1e-10  # the mean of X*w is rounded, to 1e-16 × 1e7
        np.testing.assert_allclose(
            ours, exact, rtol=0, atol=tolerance * size, err_msg=f"{text}, order {order}"
        )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [saturating, centred, pooled])
@pytest.mark.parametrize("seed", range(8))
def test_float64_agrees_with_the_exact_value(kind, seed):
    compare(kind, seed)


@pytest.mark.parametrize("seed", range(40))
def test_fast_and_careful_code_both_give_the_exact_value(seed):
    """At an ordinary point, where nothing would otherwise run the careful code."""
    rng = random.Random(seed)
    text = expressions.draw(rng, rng.choice([(1, 1), ("n", 1), ("n", "d"), ("d", "d")]), 4)
    node = parse(text, expressions.SHAPES, expressions.ASSUME)[0]
    point, program = Point(seed, {"n": 4, "d": 3}, Style(0.4)), Program([node])
    given = {a.name: np.squeeze(point.array(a).astype(float)) for a in program.arrays} | dict(point.sizes)
    exact = np.squeeze(point.evaluate(node).astype(float))
    for code in (program.fast, program.careful):
        with np.errstate(all="ignore"):
            (found,) = code.run(*(given[key] for key in program.keys), *[0] * (TURN in code.parameters))
        np.testing.assert_allclose(
            found, exact, rtol=1e-8, atol=1e-9 * max(1, np.abs(exact).max()), err_msg=text
        )
