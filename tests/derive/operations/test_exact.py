"""The checker's linear algebra, beside exact fractions."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

from derive.check.evaluate import context
from derive.operations import exact
from derive.operations.operation import NoValue

MP = context(100)


def drawn(rng, rows, columns, spread=0):
    values = [
        MP.ldexp(MP.mpf(rng.randint(-9, 9)) / 7, rng.randint(-spread, spread)) for _ in range(rows * columns)
    ]
    return np.array(values).reshape(rows, columns)


def fractions(array):
    return np.vectorize(lambda x: int(MP.sign(x)) * x.man * Fraction(2) ** x.exp, [object])(array)


@pytest.mark.parametrize("spread", [0, 100, 5000])
def test_a_product_is_rounded_once_at_any_scale(spread):
    rng = random.Random(spread)
    for _ in range(10):
        left, right = drawn(rng, 3, 4, spread), drawn(rng, 4, 2, spread)
        expected = fractions(left).dot(fractions(right))
        errors = abs(fractions(exact.product(MP, left, right)) - expected)
        assert (errors <= abs(expected) / 2**MP.prec).all()


def test_a_product_takes_floats_and_keeps_what_is_not_finite():
    row, column = np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]])
    assert exact.product(mpmath.fp, row, column).item() == 11
    assert exact.product(MP, np.array([[MP.inf, MP.one]]), exact.numbers(MP, column)).item() == MP.inf


@pytest.mark.parametrize("seed", range(8))
def test_determinant_and_inverse(seed):
    matrix = drawn(random.Random(seed), size := 2 + seed % 4, size)
    matrix[0, 0] = MP.zero  # so that rows are exchanged
    expected = sympy.Matrix(fractions(matrix))
    assert abs(fractions(exact.determinant(MP, matrix)).item() - expected.det()) < 1e-95
    assert max(abs(sympy.Matrix(fractions(exact.inverse(MP, matrix))) - expected.inv())) < 1e-90


def test_a_singular_matrix_has_no_inverse():
    matrix = exact.product(MP, *(drawn(random.Random(1), *shape) for shape in ((3, 2), (2, 3))))
    assert exact.determinant(MP, matrix) == 0
    with pytest.raises(NoValue):
        exact.inverse(MP, matrix)
