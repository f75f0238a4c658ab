"""The notation: what it means, what it infers, and how it refuses."""

import pickle
import random

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import Formula, InputError, NotationError, Objective, ShapeError
from derive.check.checker import Checker
from derive.notation.parse import parse
from derive.notation.text import text as spelled
from tests.derive.expressions import ASSUME, SHAPES, draw


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2", -4), ("a^3^2", 512), ("a^-1", 0.5), ("8/a/a", 2), ("8/a*a", 8), ("a - 1 - 1", 0),
        ("sum(1./x)", 1.25), ("sum(2.^x)", 18), ("sum(-x.^2)", -17), ("x'*x/a", 8.5), (".5*a + 1e-3", 1.001),
        ("sum(x + a)", 9), ("sum(x)/d", 2.5), ("tr(A^2)", 29), ("sum(A.^2)", 30), ("x'*A'*diag(A)", 85),
        ("norm1(-A)", 10), ("norm2(A)^2", 30), ("det(A)", -2), ("tr(diag(x)*A)", 17), ("sum(A^-1)", 0),
    ],
)  # fmt: skip
def test_precedence_and_meaning(text, expected):
    formula = Formula(text, {"a": (), "x": ("d",), "A": ("d", "d")})
    arrays = {"a": 2, "x": [1, 4], "A": [[1, 2], [3, 4]]}
    result = formula(**{symbol.name: arrays[symbol.name] for symbol in formula.node.symbols})
    assert result == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_printed_text_parses_back_to_an_equal_expression(seed):
    rng = random.Random(seed)
    node = parse(draw(rng, rng.choice([(1, 1), ("d", 1), ("n", "d")])), SHAPES, ASSUME)[0]
    assert Checker(node).equal(node, parse(spelled(node), SHAPES, ASSUME)[0]).passed


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("norm2(X*w - y)^2 + lam*w'*w", {"X": ("n", "d"), "w": ("d",), "y": ("n",), "lam": ()}),
        ("w'*A*w", {"w": ("d",), "A": ("d", "d")}),
        ("w'*w + C*norm2(X*w - y)^2", {"w": ("d",), "C": (), "X": ("n", "d"), "y": ("n",)}),
        ("sum(relu(1 - y.*(X*w + b)))", {"w": ("d",), "b": (), "X": ("n", "d"), "y": ("n",)}),
        ("norm2(A*w - b)^2", {"w": ("d",), "b": ("n",), "A": ("n", "d")}),
        ("w'*(X'*X + lam*I)*w", {"w": ("d",), "lam": (), "X": ("n", "d")}),
        ("norm2(W*w + b - y)^2", {"w": ("d",), "b": ("n",), "W": ("n", "d"), "y": ("n",)}),
        ("norm2(t*x + (1 - t)*y - w)", {"w": ("d",), "t": (), "x": ("d",), "y": ("d",)}),
        ("w'*I*w", {"w": ("d",), "I": ("d", "d")}),
        ("sum(log(1 + e^(-X*w)))", {"w": ("d",), "X": ("n", "d")}),
        ("sum(e.^2.*w)", {"w": ("d",), "e": ("d",)}),
        ("c*w'*w", {"c": (), "w": ("d",)}),
    ],
)
def test_shapes_are_inferred_and_stated(text, shapes):
    loss = Objective(text, "w")
    assert loss.shapes == shapes
    assert set(loss.inferred) == set(shapes)
    assert "w is d×1" in " ".join(loss.gradient().setting)


def test_a_greek_name_after_a_matrix_is_a_vector():
    assert Objective("norm2(K*alpha - y)^2", "alpha").gradient().text == "2*K'*(K*alpha - y)"


@pytest.mark.parametrize(
    ("text", "wrt"),
    [
        ("sum((y - (a*x + b)).^2)", "a b"),
        ("sum((y - (w*x + b)).^2)", "b"),
        ("sum((y - m*x - c).^2)", "c"),
        ("sum((y - (a*exp(-k*x) + c)).^2)", "a k c"),
        ("sum((y - a*x./(b + x)).^2)", "a b"),
        ("norm2(y - L./(1 + exp(-k*(x - x0))))^2", "L k x0"),
    ],
)
def test_the_parameters_of_a_curve_are_scalars(text, wrt):
    shapes = Objective(text, wrt.split()).shapes
    assert {name for name, shape in shapes.items() if shape} == {"x", "y"}


def test_labels_are_not_made_a_scalar_to_excuse_a_missing_dot():
    with pytest.raises(ShapeError, match=r"write \.\*"):
        Objective("sum(log(1 + exp(-y*(X*w))))", "w")


def test_an_array_that_does_not_fit_an_inferred_shape_is_told_so():
    with pytest.raises(InputError, match="shape of c was inferred"):
        Objective("c*w'*w", "w").compile().value(c=[1, 2], w=[1, 2])


def test_the_mean_of_observations_is_a_scalar():
    assert Objective("sum((x - mu).^2)/sigma^2", "mu").stationary_point().text == "mean(x)"


@pytest.mark.parametrize(
    "text",
    ["sum((X*w - y)^2)", "1/(2*m)*sum((X*w - y)^2)", "mean(0.5*(y - X*w)^2)", "sum((X*W - Y)^2) + w'*w"],
)
def test_shapes_are_not_bent_to_excuse_a_missing_dot(text):
    with pytest.raises(ShapeError, match=r"Write \.\^"):
        Objective(text, "w")


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ("np.sum(w)", ".s", "no methods"),
        ("sum(X\\y)*sum(w)", "\\", "inv(A)*b"),
        ("sum(2w)", "w", "Write a product with *"),
        ("norm2(X*w - y", "(", "never closed"),
        ("w'*w +", "+", "ends too early"),
        ("sum(sigmod(w))", "sigmod", "sigmoid"),
        ("sum(inverse(w*w'))", "inverse", "inv(A)"),
        ("sum(X*y)", "X*y", "n×d"),
        ("sum(w + y)", "w + y", "n×1"),
        ("X*w - y", "X*w - y", "must be a scalar"),
        ("sum(w)/0", "0", "divides by zero"),
        ("log(-1)*sum(w)", "log(-1)", "no real value"),
        ("9^9^9^9*sum(w)", "9^9^9", "limit"),
        ("1e999999999*sum(w)", "1e999999999", "limit"),
        ("sum(w)^100000", "100000", "limit"),
        ("tr((w*w')^17)", "(w*w')^17", "limit"),
        ("tr(((w*w')^16 + 1)^16)", "((w*w')^16 + 1)^16", "limit"),
        ("(" * 60 + "w'*w" + ")" * 60, "(", "limit is 50"),
        ("-" * 5000 + "sum(w)", "-", "limit is 50"),
        ("__import__('os').system('x')", "'", "operand is missing"),
    ],
)
def test_bad_text_gets_a_caret_and_a_mend(text, marked, said):
    with pytest.raises(NotationError) as raised:
        Objective(text, "w", {"X": ("n", "d"), "w": ("d",), "y": ("n",)})
    error = raised.value
    assert text[error.start : error.end] == marked
    assert said in str(error)
    assert "^" * len(marked) in {line.strip() for line in str(error).splitlines()}


def test_a_mismatch_gives_both_shapes():
    with pytest.raises(ShapeError, match=r"n×d.*n×1"):
        Objective("sum(X*y)", "y", {"X": ("n", "d"), "y": ("n",)})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("", "w"), "empty"),
        (("w'*w" + " " * 20_000, "w"), "limit is 20,000"),
        (("+".join(["w'*w"] * 900), "w"), "too long"),
        (("x'*x", "w"), "w is not in the objective"),
        (("W'*W", "w", {"W": ("d",)}), "Did you mean W"),
        (("norm2(Xw - y)", "w"), r"as in X\*w"),
        ((3, "w"), "text or a SymPy expression"),
        (("w'*w", []), "one or more variables"),
        (("w'*w", "w", {"w": 3}), "shape of w"),
        (("w'*w", "w", {"w": (-1,)}), "positive whole number"),
        (("w'*w", "w", {"w; import os": ()}), "not a valid name"),
        (("w'*w", "w", {}, {"w": "nice"}), "cannot be assumed"),
        (("sum(X*w)", "w", {"X": ("n", "d")}, {"X": "symmetric"}), "not square"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_name_their_cause(arguments, said):
    with pytest.raises(InputError, match=said):
        Objective(*arguments)


PIECES = [*"wXyab2n()'*+-/^,. ", ".*", ".^", "sum(", "log(", "inv(", "diag(", "ones(", "tr(", "0", "1e9"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=8))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        loss = Objective(f"sum(w) + {text}", "w")
    except InputError as error:
        assert str(error).strip()
    else:
        assert not loss.gradient().failed


@pytest.mark.parametrize(
    "name", ["lambda", "numpy", "np", "E", "I", "θ", "S_w", "self", "value", "None", "J", "v", "ﬁ", "密度"]
)
def test_awkward_names_break_nothing(name):
    loss = Objective(f"sum(exp({name}).*fi)", name, {name: ("d",), "fi": ("d",)})
    module, arrays = {}, {name: np.array([0.0, 1.0]), "fi": np.array([2.0, 3.0])}
    exec(loss.compile().source, module)
    for gradient in (loss.compile().gradient, module["gradient"]):
        np.testing.assert_allclose(gradient(**arrays), [2, 3 * np.e])
    np.testing.assert_allclose(module["hvp"](np.ones(2), **arrays), [2, 3 * np.e])


def test_sympy_goes_in_and_comes_out():
    n, d = sympy.symbols("n d", positive=True, integer=True)
    X, w, y = sympy.MatrixSymbol("X", n, d), sympy.MatrixSymbol("w", d, 1), sympy.MatrixSymbol("y", n, 1)
    result = Objective((X * w - y).T * (X * w - y) / n, w).gradient().result
    assert result.free_symbols >= {X, w, y}
    at = {X: sympy.Matrix([[1, 0], [1, 1], [1, 2]]), w: sympy.zeros(2, 1), y: sympy.Matrix([1, 2, 4]), n: 3}
    assert sympy.Matrix(result.xreplace(at).doit()) == sympy.Matrix([-14, -20]) / 3


def test_a_scalar_sympy_objective_agrees_with_sympys_own_derivative():
    x, a = sympy.symbols("x a")
    expression = sympy.exp(-a * x**2) * sympy.sin(x) / (1 + x**2)
    assert sympy.simplify(Objective(expression, x).gradient().result - expression.diff(x)) == 0


def test_a_sympy_function_without_a_rule_is_named():
    x = sympy.Symbol("x")
    with pytest.raises(InputError, match="gamma"):
        Objective(sympy.gamma(x), x)


def test_objectives_and_their_code_survive_pickling():
    f = pickle.loads(pickle.dumps(Objective("w'*w", "w").compile()))
    np.testing.assert_array_equal(f.gradient(w=[1.0, 2.0]), [2, 4])
