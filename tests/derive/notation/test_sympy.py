"""SymPy's expressions go in with every argument, and come out with the same values."""

import numpy as np
import pytest
import sympy as sp

from derive import InputError, Objective
from derive.core import indices
from derive.notation.parse import parse
from derive.notation.sympy_bridge import to_sympy
from tests.derive.notation.values import value

t, a = sp.symbols("t a")
i, j = sp.symbols("i j", integer=True)
w, A = sp.MatrixSymbol("w", 3, 1), sp.MatrixSymbol("A", 3, 3)
AT = {"t": 0.0, "a": 3.0, "w": np.array([1.0, -2, 4]), "A": np.array([[1.0, 2, 0], [3, 5, 1], [-1, 2, 7]])}


def by_sympy(expression):
    numbers = {str(s): sp.ImmutableMatrix(AT[s.name]) if s.is_Matrix else AT[s.name] for s in (t, a, w, A)}
    done = expression.doit().replace(sp.Trace, lambda matrix: matrix.as_explicit().trace())
    return float(done.xreplace({s: sp.sympify(numbers[str(s)]) for s in done.free_symbols}).doit())


@pytest.mark.parametrize(
    "expression",
    [
        sp.log(a, 2, evaluate=False),
        sp.log(a + 1, a, evaluate=False),
        a * sp.Heaviside(t),
        a * sp.Heaviside(t, 0) + a * sp.Heaviside(t, 1) + sp.Heaviside(t, a) + sp.Heaviside(a, 7),
        sp.Max(t, a, 4) + sp.Min(t, a, 1) + sp.Max(0, a),
        sp.polygamma(2, a) + sp.digamma(a) + sp.loggamma(a) + sp.log(sp.gamma(a)) + sp.erf(a),
        sp.Piecewise((a, (t > -1) & (t < 0)), (2 * a, sp.Eq(t, 0)), (1, True)),
        (sp.Trace(A.inv()) + sp.Trace(A**2)) * a,
        a * (sp.Matrix([[1, 2, a]]) * w)[0, 0] + w[1, 0] * A[0, 2],
        a * sp.Trace(w.T * sp.ImmutableMatrix([[4, 1, 0], [1, 6, 0], [0, 0, 1]]) * w),
        a * sp.Sum(w[i, 0] ** 2, (i, 1, 2)),
        a * sp.Sum(w[i, 0], (i, 0, 1)),
        a * sp.Sum(i * w[i, 0], (i, 0, 2)),
        a * sp.Sum((w[i + 1, 0] - w[i, 0]) ** 2, (i, 0, 1)),
        a * sp.Sum(sp.KroneckerDelta(i, j) * A[i, j], (i, 0, 2), (j, 0, 2)),
        a * sp.Product(w[i, 0], (i, 0, 2)),
    ],
    ids=str,
)
def test_no_argument_is_dropped(expression):
    loss, expected = Objective(expression, a), by_sympy(expression)
    assert value(loss.reading.node, AT) == pytest.approx(expected, rel=1e-12)
    assert by_sympy(loss.expression) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "expression",
    [sp.atan2(t, a), sp.LambertW(a, -1), sp.Mod(a, 2), a * sp.KroneckerDelta(i, j, (0, 1)), sp.zeta(a, 2)],
    ids=str,
)
def test_what_has_no_rule_is_refused_by_name(expression):
    with pytest.raises(InputError, match="no rule for SymPy's"):
        Objective(expression, a)


def test_a_limit_may_be_another_index():
    typed = a * sp.Sum(A[i, j] * w[j, 0], (j, 0, i), (i, 0, 2))
    loss = Objective(typed, a)
    assert value(loss.reading.node, AT) == pytest.approx(3 * (np.tril(AT["A"]) @ AT["w"]).sum())
    assert loss.expression == typed


def test_a_plain_product_has_no_indices():
    node = Objective((w.T * A * w)[0, 0], w).reading.node
    assert not any(isinstance(part, indices.Index) for part in sp.preorder_traversal(node))


def test_indexed_arrays_keep_their_own_numbering():
    x, n = sp.IndexedBase("x"), sp.Symbol("n", integer=True)
    typed = sp.Sum(i * (x[i] - a) ** 2, (i, 1, n))
    loss = Objective(typed, a)
    assert loss.shapes == {"x": ("n",), "a": ()}
    assert sp.expand((loss.expression - typed).subs(n, 3).doit()) == 0


@pytest.mark.parametrize(
    "typed",
    [
        "sum_{i<j} A_ij*w_i*j",
        "p_i = exp(w_i/a); sum_i p_i*w'*A_i",
        "sum(where(w > 0, w, a)) + sum(max(w, a))",
        "w'*softmax(A + w')*cumsum(w) + logsumexp(w)",
        "norm2(sum_i w_i*A_i)",
    ],
)
def test_the_new_notation_comes_out(typed):
    node = parse(typed, {"w": (3,), "A": (3, 3), "a": ()})[0]
    assert by_sympy(to_sympy(node)) == pytest.approx(value(node, AT), rel=1e-12)
