"""The shape solver: what it infers, what outranks a name, and when it asks."""

import pickle

import numpy as np
import pytest

from derive import InputError, NotationError, Objective, ShapeError
from derive.message import translate
from derive.notation.parse import parse, readings
from derive.notation.shapes import Mismatch
from derive.notation.text import text

X, Y = np.ones((5, 2)), np.ones(5)


def ranks(objective):
    return {name: len(shape) for name, shape in objective.shapes.items()}


@pytest.mark.parametrize("name", ["b", "c", "k", "mu0", "offset"])
@pytest.mark.parametrize(
    "typed",
    [
        "norm2(X*w + {} - y)^2 + lam*w'*w",
        "norm2(A*w + {} - y)^2",
        "sum(relu(1 - y.*(X*w + {})))",
        "sum((x - {}).^2) + w",
        "mean(abs({} - y))/w",
        "sum((y - {}.*exp(-w*x)).^2)",
    ],
)
def test_a_variable_does_not_get_an_entry_for_each_row_by_its_letter(typed, name):
    assert Objective(typed.format(name), ["w", name]).shapes[name] == ()


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("norm2(X*w + c - y)^2 + norm1(c)", "c"),
        ("norm2(X*w + c - y)^2 + c'*c", "c"),
        ("sum((c - y).^2) + norm2(D*c)^2", "c"),
        ("norm2(W*x + c - y)^2", "c"),
        ("norm2(x - c)", "c"),
        ("sum(p.*log(p./q))", "q"),
        ("sum((y - yhat).^2)", "yhat"),
    ],
)
def test_a_variable_that_is_used_or_named_as_a_vector_is_one(typed, name):
    assert ranks(Objective(typed, name))[name] == 1


@pytest.mark.parametrize(
    ("typed", "name"),
    [("sum((a - b).^2)", "b"), ("mean((h - y).^2)", "h"), ("w'*w + sum(alpha.*(1 - y.*(X*w)))", "alpha")],
)
def test_two_readings_are_a_question_that_shapes_or_a_start_answer(typed, name):
    loss = Objective(typed, name)
    with pytest.raises(
        NotationError, match=rf"--shape {name}= for one number, or --shape {name}=\w "
    ) as raised:
        loss.gradient()
    assert typed[raised.value.start : raised.value.end] == name
    assert Objective(typed, name, {name: ()}).gradient().verified
    assert loss.with_arrays({}, {name: 0}).shapes[name] == ()
    assert len(loss.with_arrays({}, {name: Y}).shapes[name]) == 1


def test_a_scalars_name_before_a_dotted_product_has_a_rival():
    loss = Objective("w'*w/2 + sum(alpha.*(1 - y.*(X*w)))", "w")
    assert loss.shapes["alpha"] == ()
    assert loss.rivals["alpha"].shapes["alpha"] == ("n",)
    assert Objective("alpha*sum(w) + sum(alpha.*w)", "w").rivals == {}


@pytest.mark.parametrize(
    ("typed", "data", "expected"),
    [
        ("sum(alpha.*(X*w))", {"alpha": Y, "X": X}, {"alpha": 1, "X": 2, "w": 1}),
        ("norm2(X*w - y - c)^2", {"c": 2.0, "X": X, "y": Y}, {"c": 0, "X": 2, "y": 1, "w": 1}),
        ("norm2(x*w - y)^2", {"x": X, "y": Y}, {"x": 2, "w": 1, "y": 1}),
        ("norm2(X*w - Y)^2", {"X": Y, "Y": Y}, {"X": 1, "w": 0, "Y": 1}),
        ("norm2(X*w - y)^2", {"X": X, "y": X}, {"X": 2, "w": 2, "y": 2}),
        ("norm2(X*w - y)^2", {"X": X[:, :1], "y": Y[:, None]}, {"X": 2, "w": 1, "y": 1}),
        (r"\sum_i (y_i - w \cdot x_i)^2", {"x": Y, "y": Y}, {"x": 1, "w": 0, "y": 1}),
        (r"\sum_i (y_i - w \cdot x_i)^2", {"X": X, "y": Y}, {"x": 2, "w": 1, "y": 1}),
    ],
)
def test_arrays_outrank_names(typed, data, expected):
    loss = Objective(typed, "w").with_arrays(data)
    assert ranks(loss) == expected == ranks(pickle.loads(pickle.dumps(loss)))


def test_arrays_change_neither_a_declared_shape_nor_a_reading_that_fits():
    loss = Objective("norm2(X*w - y - c)^2", "w", {"c": ("n",)})
    assert loss.with_arrays({"X": X, "y": Y, "c": 1.0}) is loss


def test_a_supplied_divisor_is_a_number_and_not_the_length():
    loss = Objective("sum_i (y_i - w)^2/n", "w")
    assert loss.shapes == {"y": ("n",), "w": ()}
    assert loss.with_arrays({"y": Y, "n": 4}).shapes == {"y": ("m",), "w": (), "n": ()}


def test_the_readings_come_likeliest_first():
    found = list(readings("sum(a.*x)", scalar=True))
    assert [each.shapes for each in found] == [
        {"a": ("n",), "x": ("n",)}, {"a": (), "x": ("n",)}, {"a": ("n",), "x": ()},
    ]  # fmt: skip
    assert found[0].cost < found[1].cost < found[2].cost


def test_formulas_are_solved_together():
    best = next(readings("c'*x", variables=("x",), relations=["A*x = b", "0 <= x_j <= u_j"]))
    assert best.shapes == {"c": ("d",), "x": ("d",), "A": ("n", "d"), "b": ("n",), "u": ("d",)}
    assert [list(map(text, chain)) for chain in best.relations] == [["A*x = b"], ["0 <= x_j", "x_j <= u_j"]]


def test_many_names_that_must_change_are_found():
    loss = Objective("+".join(f"c{k}*norm2(A{k}*w - y)" for k in range(40)), "w")
    assert {loss.shapes[f"c{k}"] for k in range(40)} == {()}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("norm2(W'*W - I) + norm2(W*W' - I)", "norm2(W'*W - eye(d)) + norm2(W*W' - eye(n))"),
        ("norm2(I - W*H)", "norm2(I - W*H)"),
        (r"\|W^T I W\|", "norm2(W'*eye(n)*W)"),
    ],
)
def test_each_identity_has_its_own_size(typed, expected):
    assert Objective(typed, "W").text == expected


def test_the_wanted_shape_sizes_a_lone_identity():
    scope = parse("norm2(X*w)")[1]
    assert [text(scope.parse("2*I", (dim, dim))) for dim in ("n", "d")] == ["2*eye(n)", "2*eye(d)"]


def test_a_row_is_broadcast_but_never_meets_a_column():
    assert Objective("sum(exp(X*W + b').*s')", "W").shapes["b"] == ("k",)
    with pytest.raises(ShapeError, match="Cannot add n×1 and 1×d"):
        Objective("sum(y + w')", "w", {"y": "n", "w": "d"})
    with pytest.raises(ShapeError, match="Cannot add n×d and n×1"):
        Objective("sum(X + y)", "X", {"X": "n d", "y": "n"})


def test_a_mismatch_carries_its_data_and_is_translated():
    with pytest.raises(Mismatch) as raised:
        Objective("sum(X*y)", "y", {"X": "n d", "y": "n"})
    assert (raised.value.rule, raised.value.shapes) == ("product", (("n", "d"), ("n", 1)))
    assert "n×d 乘 n×1" in raised.value.worded(lambda message: translate(message, "zh"))


def test_a_family_may_be_declared():
    shapes = {"S": ("K", "d", "d")}
    assert Objective("sum_k tr(S_k)", "S", shapes, {"S": "symmetric"}).shapes == shapes
    with pytest.raises(InputError, match="needs a subscript"):
        Objective("tr(S)", "S", shapes)
