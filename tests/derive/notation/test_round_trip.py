"""What is printed, as text or as LaTeX, reads back to the same values."""

import random

import numpy as np
import pytest

from derive.notation.latex import latex
from derive.notation.parse import parse
from derive.notation.text import text
from derive.operations import FUNCTIONS
from tests.derive.expressions import ASSUME, SHAPES, draw
from tests.derive.notation.values import drawn, value

FAMILIES = {
    "a": (), "lam": (), "w": ("d",), "y": ("n",), "y_hat": ("n",), "x": ("n", "d"), "mu": ("K", "d"),
    "r": ("n", "K"), "A": ("d", "d"), "S_w": ("d", "d"), "P": ("K", "d", "d"), "b1": ("K",), "c": ("n",),
}  # fmt: skip
TOTAL = [name for name, function in FUNCTIONS.items() if not function.domain]


def indexed(rng, depth, bound=(), vector=False):
    """A scalar, or a vector of length d, in which the letters of `bound` are free."""
    own = {dim: [letter for letter, runs in bound if runs == dim] for dim in "ndK"}

    def part(of=vector, inside=bound):
        return indexed(rng, depth - 1, inside, of)

    def over():
        letter, dim = next(x for x in "ijkl" if x not in dict(bound)), rng.choice("ndK")
        anchor = {"n": "y", "d": "w", "K": "b1"}[dim]
        limits = [letter, f"{{{letter}=1}}^{dim}", f"{{{letter}=2}}^{dim}", f"{{{letter}=1}}^{{{dim}-1}}"]
        limits += [f"{{{letter}{sign}{other}}}" for other in own[dim] for sign in ("<", "!=", ">=")]
        sign = "sum" if vector or rng.random() < 0.8 else "prod"
        return f"({sign}_{rng.choice(limits)} ({anchor}[{letter}]*{part(inside=(*bound, (letter, dim)))}))"

    if depth <= 0:
        i, j, k = (rng.choice(own[dim] or [""]) for dim in "ndK")
        vectors = ["w", i and f"x_{i}", k and f"mu_{k}", i and f"mu[c[{i}]]", "x[1]"]
        scalars = ["a", "lam", "2", "n", "w[1]", "y[n]", i, i and f"y_hat_{i}", k and f"b1[{k}]"]
        scalars += [i and j and f"x_{i}{j}", i and k and f"r[{i},{k}]", i and f"y^({i})"]
        return rng.choice([leaf for leaf in (vectors if vector else scalars) if leaf])
    options = [
        lambda: f"({part()} {rng.choice('+-')} {part()})",
        lambda: f"({part(False)}*{part()})",
        lambda: f"({part()}/(1 + ({part(False)})^2))",
        lambda: f"{rng.choice(TOTAL)}({part()})",
        lambda: f"(-{part()})",
        lambda: f"{rng.choice(['max', 'min'])}({part()}, {part()})",
        lambda: f"where({part(False)} {rng.choice(['<', '>='])} 0.3, {part()}, {part()})",
        *[over] * 4 * (len(bound) < 3),
    ]
    if vector:
        matrices = ["A", "S_w'", *(f"P_{k}" for k in own["K"])]
        options += [lambda: f"({rng.choice(matrices)}*{part()})", lambda: f"softmax({part()})"]
    else:
        options += [lambda: f"({part(True)}'*{part(True)})", lambda: f"norm2({part(True)})^2"]
        options += [lambda: f"(2*({part()} > 0.3))", lambda: f"({part()})^2"]
    return rng.choice(options)()


def reads_back(typed, shapes, assume=None):
    node, scope = parse(typed, shapes, assume)
    arrays = drawn(np.random.default_rng(0), *scope.names.values())
    expected = value(node, arrays, *scope.names.values())
    for spelled in (text(node), f"${latex(node)}$"):
        for again in (scope.parse(spelled, node.shape), parse(spelled, shapes, assume)[0]):
            np.testing.assert_allclose(
                value(again, arrays, *scope.names.values()), expected, 1e-12, 1e-20, err_msg=spelled
            )


@pytest.mark.parametrize("seed", range(100))
def test_matrix_form_reads_back(seed):
    rng = random.Random(seed)
    reads_back(draw(rng, rng.choice([(1, 1), ("d", 1), ("n", "d"), ("d", "d")])), SHAPES, ASSUME)


@pytest.mark.parametrize("seed", range(100))
def test_index_form_reads_back(seed):
    rng = random.Random(seed)
    reads_back(indexed(rng, 4, vector=seed % 3 == 0), FAMILIES)
