"""Array operations: the language between expressions and NumPy.

An array has an axis for each free index, in alphabetical order, and then those of its shape that are not 1.
So a row or a column is one-dimensional. An operand that is constant along an axis lacks it, and is broadcast.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_letters
from typing import Any, NamedTuple

from derive.core.nodes import HALF, ONE, SCALAR, TWO, Dim, Node, Shape, Size


class Axis(NamedTuple):
    """That of an index, or with a name such as "#0" that of a place in the shape."""

    name: str
    dim: Dim

    @property
    def place(self) -> int | None:
        return int(self.name[1:]) if self.name.startswith("#") else None


Axes = tuple[Axis, ...]
Along = int | Axis  # a place in the shape, or an index
Term = tuple[Node, Axes]  # an array, with a label for each of its axes

EACH = "each"


class Op(Node):
    """`Op(name, shape, batch, detail, *operands)`. The name is an operator, or the function that is called.

    `batch` are the axes of its free indices. `detail` is EACH if it works entry by entry, the subscripts of
    an einsum, the number of an axis that it removes, or the `Axis` along which it moves or counts entries.
    """

    __match_args__ = ("name",)

    @property
    def name(self) -> str:
        return self.fields[0]

    @property
    def detail(self) -> Any:
        return self.fields[3]

    def _shape(self) -> Shape:
        return self.fields[1]


# Operations that remove an axis, and how their results on blocks of rows combine.
REDUCING = dict.fromkeys(("@", "sum", "weighted_gram", "einsum", "absorbing"), "add") | {
    "max": "maximum",
    "prod": "multiply",
}


def op(name: str, shape: Shape, *operands: Node, detail: Any = None) -> Node:
    """One that has the indices of all its operands."""
    return Op(name, shape, tuple(sorted({axis for x in operands for axis in batch(x)})), detail, *operands)


def placed(name: str, axes: Iterable[Axis], *operands: Node, detail: Any = None, rank: int = 2) -> Node:
    """One that has these axes."""
    axes = ordered(axes)
    dims = {axis.place: axis.dim for axis in axes}
    shape = tuple(dims.get(place, 1) for place in range(rank))
    return Op(name, shape, tuple(axis for axis in axes if axis.place is None), detail, *operands)


def ordered(axes: Iterable[Axis]) -> Axes:
    return tuple(sorted(set(axes), key=lambda axis: (axis.place is not None, axis.name, str(axis.dim))))


def batch(value: Node) -> Axes:
    return value.fields[2] if isinstance(value, Op) else ()


def places(shape: Shape) -> Axes:
    return tuple(Axis(f"#{place}", dim) for place, dim in enumerate(shape) if dim != 1)


def layout(value: Node) -> Axes:
    """The axes of its array."""
    return batch(value) + places(value.shape)


def axis_of(value: Node, along: Along) -> Axis | None:
    """None if it is constant along there."""
    return next((axis for axis in layout(value) if along in (axis, axis.place)), None)


def no_value() -> Node:
    return op("np.nan", SCALAR)


def is_matrix(value: Node) -> bool:
    return len(layout(value)) > 1


def is_op(value: Node, *names: str) -> bool:
    return isinstance(value, Op) and value.name in names


def is_entrywise(value: Node) -> bool:
    return isinstance(value, Op) and value.detail == EACH


def is_view(value: Node) -> bool:
    """Does it only reorder or relabel the axes of its operand?"""
    return is_op(value, "T", "view")


def viewed(value: Node) -> Node:
    return viewed(value.args[0]) if is_view(value) else value


def transpose(value: Node) -> Node:
    if value.scalar or is_op(value, "T"):
        return value if value.scalar else value.args[0]
    if is_op(value, "view"):
        return relabelled(
            value, {axis: Axis(f"#{1 - (axis.place or 0)}", axis.dim) for axis in places(value.shape)}
        )
    return op("T", value.shape[::-1], value)


def each(name: str, *operands: Node) -> Node:
    """An elementwise operation. One on rows is done on their columns, so that both share it."""
    shapes = [x.shape for x in operands if not x.scalar] or [SCALAR]
    shape = tuple(next((dim for dim in dims if dim != 1), 1) for dims in zip(*shapes, strict=True))
    if shape[0] == 1 and shape != SCALAR:
        return transpose(each(name, *map(transpose, operands)))
    return op(name, shape, *operands, detail=EACH)


def is_negated(value: Node) -> bool:
    return is_op(value.args[0] if is_op(value, "T") else value, "neg")


def negative(value: Node) -> Node:
    if is_op(value, "T"):
        return transpose(negative(value.args[0]))
    return value.args[0] if is_op(value, "neg") else each("neg", value)


def add(left: Node, right: Node) -> Node:
    if is_negated(right):
        return each("-", left, negative(right))
    return each("-", right, negative(left)) if is_negated(left) else each("+", left, right)


def _is_reciprocal(value: Node) -> bool:
    return is_op(value, "/") and value.args[0] is ONE


def multiply(left: Node, right: Node) -> Node:
    if ONE in (left, right):
        return right if left is ONE else left
    if _is_reciprocal(left) or _is_reciprocal(right):
        return divide(left, right.args[1]) if _is_reciprocal(right) else divide(right, left.args[1])
    return each("*", left, right)


def divide(left: Node, right: Node) -> Node:
    return left if right is ONE else each("/", left, right)


def power(base: Node, exponent: Node) -> Node:
    if is_op(exponent, "neg") and exponent.args[0] in (ONE, TWO):  # NumPy squares quickly
        return divide(ONE, base if exponent.args[0] is ONE else power(base, TWO))
    return ONE if base is ONE else each("np.sqrt", base) if exponent is HALF else each("**", base, exponent)


def select(condition: Node, chosen: Node, otherwise: Node) -> Node:
    test = condition.args[0] if is_op(condition, "floats") else condition
    if chosen is otherwise:
        return chosen
    result = each("np.where", test, chosen, otherwise)
    whole_numbers = not (chosen.symbols or otherwise.symbols)
    return each("floats", result) if whole_numbers else result


def ones(*axes: Axis, rank: int = 2) -> Node:
    return placed("np.ones", axes, rank=rank)


def full(value: Node, shape: Shape) -> Node:
    """The array itself, where `value` was only to be broadcast."""
    for axis in places(shape):
        if axis not in layout(value):
            row = len(shape) == 2 and axis.place == 1
            value = multiply(
                value, transpose(ones(Axis("#0", axis.dim))) if row else ones(axis, rank=len(shape))
            )
    return value


def operand_terms(value: Node, labels: Axes, summed: Iterable[Axis] = ()) -> list[Term]:
    """The operands of a view or an einsum whose own axes have `labels`. `summed` label those it removes."""
    assert isinstance(value, Op)
    if value.name == "T":
        swap = 1 not in value.shape
        return [(value.args[0], (*labels[:-2], labels[-1], labels[-2]) if swap else labels)]
    inputs, output = value.detail.split("->")
    known, spare = dict(zip(output, labels, strict=True)), iter(summed)
    terms = []
    for operand, letters in zip(value.args, inputs.split(","), strict=True):
        for letter, own in zip(letters, layout(operand), strict=True):
            if letter not in known:
                known[letter] = next(spare)._replace(dim=own.dim)
        terms.append((operand, tuple(known[letter] for letter in letters)))
    return terms


def einsum(terms: Sequence[Term], kept: Iterable[Axis], rank: int = 2) -> Node:
    """The product of the terms, summed over the labels that are not `kept`."""
    terms, output = list(terms), ordered(kept)
    for k in range(len(terms)):
        while is_view(terms[k][0]):
            (terms[k],) = operand_terms(*terms[k])
    (first, own), *others = terms
    if not others and own == output == layout(first):
        return first
    labels = list(dict.fromkeys(label for _, axes in terms for label in axes))
    *inputs, result = (
        "".join(ascii_letters[labels.index(label)] for label in axes)
        for axes in (*(axes for _, axes in terms), output)
    )
    name = "einsum" if others or len(own) > len(output) else "view"
    return placed(name, output, *(x for x, _ in terms), detail=f"{','.join(inputs)}->{result}", rank=rank)


def relabelled(value: Node, changes: Mapping[Axis, Axis], rank: int = 2) -> Node:
    """Two axes that get one label leave their diagonal."""
    labels = tuple(changes.get(axis, axis) for axis in layout(value))
    return einsum([(value, labels)], labels, rank)


def take(array: Node, axis: Axis, positions: Node) -> Node:
    """The entries at `positions` along the axis of an index."""
    if axis not in batch(array):
        return array
    axes = [own for own in layout(array) if own != axis] + list(batch(positions))
    return placed("take", axes, array, positions, detail=axis, rank=len(array.shape))


def reduce_axis(name: str, value: Node, along: Along) -> Node:
    """The sum, product or maximum along one axis."""
    if (axis := axis_of(value, along)) is None:
        return value
    if is_op(value, "T") and isinstance(along, int):
        return transpose(reduce_axis(name, value.args[0], 1 - along))
    rest = [own for own in layout(value) if own != axis]
    if not rest:
        return placed(name, (), value.args[0] if is_op(value, name) else value)
    return placed(name, rest, value, detail=layout(value).index(axis))


def total(value: Node, along: Along, dim: Dim) -> Node:
    """The sum along an axis of size `dim`."""
    if (axis := axis_of(value, along)) is None:
        return value if dim == 1 else multiply(Size(dim), value)
    if batch(value):
        return einsum([(value, layout(value))], set(layout(value)) - {axis})
    return reduce_axis("sum", value, along)


def matmul(left: Node, right: Node) -> Node:
    """Both are full. A row times a matrix is done as the transposed matrix times a column."""
    if batch(left) or batch(right):
        inner = Axis("inner axis", left.shape[1])
        terms = [
            (x, tuple(inner if axis.place == place else axis for axis in layout(x)))
            for x, place in ((left, 1), (right, 0))
        ]
        return einsum(terms, {axis for _, axes in terms for axis in axes} - {inner})
    if left.shape[0] == 1 and right.shape[1] != 1:
        return transpose(matmul(transpose(right), transpose(left)))
    return op("@", (left.shape[0], right.shape[1]), left, right)


def solve(matrix: Node, right: Node) -> Node:
    """Under an index, one inverse serves all the right-hand sides."""
    if batch(matrix) or batch(right):
        return matmul(op("np.linalg.inv", matrix.shape, matrix), right)
    return op("np.linalg.solve", right.shape, matrix, right)
