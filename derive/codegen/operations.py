"""Array operations: the language between expressions and NumPy.

A row or a column is a one-dimensional array. An operand that is constant along an axis has size 1 there,
and is broadcast.
"""

from __future__ import annotations

from fractions import Fraction

from derive.core.nodes import ONE, SCALAR, Dim, Node, Num, Shape, Size


class Op(Node):
    """`Op(name, shape, *operands)`. The name is an operator, or the function that is called."""

    __match_args__ = ("name",)

    @property
    def name(self) -> str:
        return self.fields[0]

    def _shape(self) -> Shape:
        return self.fields[1]


# Operations that remove an axis, and how their results on blocks of rows combine.
REDUCING = {"@": "add", "sum": "add", "weighted_gram": "add", "max": "maximum"}


def is_matrix(value: Node) -> bool:
    return 1 not in value.shape


def is_op(value: Node, name: str) -> bool:
    return isinstance(value, Op) and value.name == name


def transpose(value: Node) -> Node:
    if value.scalar or is_op(value, "T"):
        return value if value.scalar else value.args[0]
    return Op("T", value.shape[::-1], value)


def each(name: str, *operands: Node) -> Node:
    """An elementwise operation. One on rows is done on their columns, so that both share it."""
    rows, columns = (next((x.shape[axis] for x in operands if x.shape[axis] != 1), 1) for axis in (0, 1))
    if rows == 1 and columns != 1:
        return transpose(each(name, *map(transpose, operands)))
    return Op(name, (rows, columns), *operands)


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


def subtract(left: Node, right: Node) -> Node:
    return add(left, negative(right))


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
    return (
        ONE
        if base is ONE
        else each("np.sqrt", base)
        if exponent is Num(Fraction(1, 2))
        else each("**", base, exponent)
    )


def full(value: Node, shape: Shape) -> Node:
    """The array itself, where `value` was only to be broadcast."""
    for axis in (0, 1):
        if value.shape[axis] != shape[axis]:
            column = Op("np.ones", (shape[axis], 1))
            value = multiply(value, transpose(column) if axis else column)
    return value


def reduce_axis(name: str, value: Node, axis: int) -> Node:
    """The sum or the maximum along one axis."""
    if value.shape[axis] == 1:
        return value
    if is_op(value, "T"):
        return transpose(reduce_axis(name, value.args[0], 1 - axis))
    shape: Shape = (1, value.shape[1]) if axis == 0 else (value.shape[0], 1)
    if shape == SCALAR and is_op(value, name):
        value = value.args[0]
    return Op(name, shape, value)


def total(value: Node, axis: int, dim: Dim) -> Node:
    """The sum along an axis of size `dim`."""
    if value.shape[axis] == 1:
        return value if dim == 1 else multiply(Size(dim), value)
    return reduce_axis("sum", value, axis)


def matmul(left: Node, right: Node) -> Node:
    """Both are full. A row times a matrix is done as the transposed matrix times a column."""
    if left.shape[0] == 1 and right.shape[1] != 1:
        return transpose(matmul(transpose(right), transpose(left)))
    return Op("@", (left.shape[0], right.shape[1]), left, right)


def solve(matrix: Node, right: Node) -> Node:
    return Op("np.linalg.solve", right.shape, matrix, right)
