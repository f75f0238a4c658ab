"""Expression trees: SymPy nodes that have a shape of symbolic size and stay as they were written.

SymPy's own matrix classes reorder sums, tell a 1×1 matrix from a scalar and accept mismatched symbolic
sizes, so the engine works on these and `notation.sympy_bridge` converts at the edge. Equal trees are one
object, which makes comparing and caching them free.

An expression is a matrix that may depend on free indices (see `indices`), so matrix algebra works unchanged
inside a sum. A shape is rows and columns, after any further axes of a family.

The classes build exactly the node that is asked for. The operators also drop zeros and ones and move a
minus sign to the front, so that a rule can be written as its formula.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache, partial, reduce
from operator import eq, ge, gt, le, lt, ne
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary
from zlib import crc32

import sympy

Dim = str | int
Shape = tuple[Dim, ...]
SCALAR: Shape = (1, 1)
SYMMETRIES = ("symmetric", "positive-semidefinite", "positive-definite")  # each implies those before it
LABELS = {"binary": (0, 1), "sign": (-1, 1)}
DISTRIBUTIONS = ("probability", "one-hot")  # of a vector, or of each row of a matrix
ASSUMPTIONS = ("full-rank", "invertible", "orthonormal", *SYMMETRIES, "positive", *LABELS, *DISTRIBUTIONS)

_interned: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_NOTHING: frozenset[Node] = frozenset()


def _field(index: int) -> Any:
    return cached_property(lambda self: self.fields[index])


def _union(sets: list[frozenset[Node]]) -> frozenset[Node]:
    """One of the sets, where that holds the others: most nodes then have none of their own to make."""
    whole = _NOTHING
    for each in sets:
        if not each <= whole:
            whole = each if whole <= each else whole | each
    return whole


@lru_cache(maxsize=1 << 10)
def _label(*data: Any) -> int:
    return crc32(repr(data).encode())


class Node(sympy.Basic):
    """`fields` are the constructor's arguments: plain data first, then the operands, which are `args`."""

    fields: tuple[Any, ...]
    args: tuple[Node, ...] = ()
    shape: Shape
    scalar: bool
    symbols: frozenset[Node]
    indices: frozenset[Node]  # those that are free
    form: Node | None = None  # its canonical form, once the algebra has found it
    linear: ClassVar[bool] = False  # in its one operand
    spell: ClassVar[Callable[[Node], str]]  # the printer, which sets this when it is loaded
    order: tuple[int, int]  # a sort key that is the same in every run: the tree's size, then a digest

    def __new__(cls, *fields: Any) -> Self:
        key = (cls, *fields)
        if (known := _interned.get(key)) is not None:
            return known
        args = tuple([field for field in fields if isinstance(field, Node)])
        self = super().__new__(cls, *args)
        self.fields, self.args = fields, args
        self.shape = self._shape()
        self.scalar = self.shape == SCALAR
        self.symbols, self.indices = self._symbols(), self._indices()
        size, digests = 1, [_label(cls.__name__, fields[: len(fields) - len(args)])]
        for arg in args:
            size += arg.order[0]
            digests.append(arg.order[1])
        self.order = (size, hash(tuple(digests)))
        return _interned.setdefault(key, self)

    def _shape(self) -> Shape:
        return SCALAR

    def _symbols(self) -> frozenset[Node]:
        return _union([arg.symbols for arg in self.args])

    def _indices(self) -> frozenset[Node]:
        return _union([arg.indices for arg in self.args])

    @property
    def dims(self) -> tuple[Dim, ...]:
        """The sizes that it brings into an expression."""
        return self.shape

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), self.fields

    @property
    def func(self) -> Callable[..., Node]:
        """The constructor, waiting for operands."""
        return partial(type(self), *self.fields[: len(self.fields) - len(self.args)])

    @property
    def T(self) -> Node:
        match self:
            case Transpose(inner):
                return inner
            case Neg(inner):
                return -inner.T
            case Zero():
                return Zero(self.shape[::-1])
        return self if self.scalar else Transpose(self)

    def __neg__(self) -> Node:
        if isinstance(self, Add) and isinstance(self.args[0], Neg):
            return Add(*(-term for term in self.args))
        return self.args[0] if isinstance(self, Neg) else self if is_zero(self) else Neg(self)

    def __add__(self, other: Node | int) -> Node:
        return plus(self, _node(other))

    def __sub__(self, other: Node | int) -> Node:
        return plus(self, -_node(other))

    def __rsub__(self, other: int) -> Node:
        return plus(_node(other), -self)

    def __mul__(self, other: Node | int) -> Node:
        return _scaled(Mul, self, _node(other))

    def __rmul__(self, other: int) -> Node:
        return _node(other) * self

    def __truediv__(self, other: Node | int) -> Node:
        return _scaled(Div, self, _node(other))

    def __pow__(self, other: Node | int) -> Node:
        return self if _node(other) is ONE else Power(self, _node(other))

    def _sympystr(self, printer: Any) -> str:
        return Node.spell(self)


class Num(Node):
    __match_args__ = ("value",)
    value: Fraction = _field(0)

    def __new__(cls, value: Fraction | int) -> Self:
        return _interned_number(value.numerator, value.denominator)


@lru_cache(maxsize=1 << 12)
def _interned_number(numerator: int, denominator: int) -> Any:
    """A Fraction is slow to make and to hash, and numbers are the commonest nodes."""
    return Node.__new__(Num, Fraction(numerator, denominator))


class Pi(Node):
    pass


class Size(Node):
    """A dimension used as a number."""

    __match_args__ = ("dim",)
    dim: Dim = _field(0)

    @property
    def dims(self) -> tuple[Dim, ...]:
        return (self.dim,)


class Sym(Node):
    __match_args__ = ("name",)
    name: str = _field(0)
    assumption: str | None = _field(2)

    def __new__(cls, name: str, shape: Shape = SCALAR, assumption: str | None = None) -> Self:
        return super().__new__(cls, name, shape, assumption)

    def _shape(self) -> Shape:
        return self.fields[1]

    def _symbols(self) -> frozenset[Node]:
        return frozenset([self])

    @property
    def symmetric(self) -> bool:
        return self.assumption in SYMMETRIES


class Delta(Sym):
    """The differential of the variable of this name: one more free symbol."""


class Zero(Node):
    def _shape(self) -> Shape:
        return self.fields[0]


class Ones(Node):
    """A column of ones."""

    def _shape(self) -> Shape:
        return (self.fields[0], 1)


class Eye(Node):
    def _shape(self) -> Shape:
        return (self.fields[0], self.fields[0])


class Entrywise(Node):
    """An operation on matching entries, in which a scalar operand is broadcast."""

    def _shape(self) -> Shape:
        shapes = {arg.shape for arg in self.args} - {SCALAR}
        if len(shapes) > 1:
            raise TypeError(f"{type(self).__name__} of unlike shapes {shapes}")
        return shapes.pop() if shapes else SCALAR


class Add(Entrywise):
    pass


class Hadamard(Entrywise):
    pass


class Neg(Entrywise):
    __match_args__ = ("arg",)
    arg: Node = _field(0)


class Div(Entrywise):
    __match_args__ = ("top", "bottom")
    top: Node = _field(0)
    bottom: Node = _field(1)


class Power(Entrywise):
    __match_args__ = ("base", "exponent")
    base: Node = _field(0)
    exponent: Node = _field(1)


class Relation(Entrywise):
    """`Relation(sign, left, right)`, with one of `RELATIONS`. As a number it is 1 where it holds, else 0."""

    __match_args__ = ("sign", "left", "right")
    sign: str = _field(0)
    left: Node = _field(1)
    right: Node = _field(2)


RELATIONS = {"=": eq, "!=": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Call(Node):
    """`Call(name, *operands)`: the function whose record has this name. Each subclass is a rule of shape."""

    __match_args__ = ("name", "arg")
    name: str = _field(0)
    arg: Node = _field(-1)


class Apply(Call, Entrywise):
    """A function of one number, at each entry."""


class Combine(Call, Entrywise):
    """A function of several numbers, at matching entries."""


class Reduce(Call):
    """From an array to a scalar."""


class MapRows(Call):
    """From a vector to a vector like it; of a matrix, from each row."""

    def _shape(self) -> Shape:
        return self.arg.shape


class ReduceRows(Call):
    """From a vector to a scalar; of a matrix, from each row, which gives a column."""

    def _shape(self) -> Shape:
        return SCALAR if 1 in self.arg.shape else (self.arg.shape[0], 1)


class Mul(Node):
    """Matrix products and scalings, taken from left to right."""

    def _shape(self) -> Shape:
        return reduce(_product_shape, [arg.shape for arg in self.args])


class Unary(Node):
    __match_args__ = ("arg",)
    arg: Node = _field(-1)


class Transpose(Unary):
    def _shape(self) -> Shape:
        return self.arg.shape[::-1]


class Inverse(Unary):
    def _shape(self) -> Shape:
        return self.arg.shape


class MatrixPower(Unary):
    __match_args__ = ("times", "arg")
    times: int = _field(0)

    def _shape(self) -> Shape:
        return self.arg.shape


class Diag(Unary):
    """The diagonal matrix made from a column."""

    linear = True

    def _shape(self) -> Shape:
        return (self.arg.shape[0], self.arg.shape[0])


class Diagonal(Unary):
    """The column taken from the diagonal of a square matrix."""

    linear = True

    def _shape(self) -> Shape:
        return (self.arg.shape[0], 1)


class Rows(Unary):
    """`Rows(dim, row)`: a row that is broadcast over the `dim` rows of a matrix."""

    def _shape(self) -> Shape:
        return (self.fields[0], self.arg.shape[1])


class Matrix(Node):
    """`Matrix(shape, *entries)`: written out, row by row."""

    def _shape(self) -> Shape:
        return self.fields[0]


class Derivative(Node):
    """A derivative that no rule has been applied to yet. The checker takes it as a difference."""

    __match_args__ = ("arg",)
    arg: Node = _field(0)

    @property
    def variables(self) -> tuple[Sym, ...]:
        return self.fields[1:]


class D(Derivative):
    """`D(expression, *variables)`: the differential."""

    def _shape(self) -> Shape:
        return self.arg.shape

    def _symbols(self) -> frozenset[Node]:
        return super()._symbols() | {delta(variable) for variable in self.variables}


class Grad(Derivative):
    """`Grad(expression, by)`: a gradient, a derivative by a scalar, or the Jacobian of a column by a column.

    `by` is a variable, a name that was defined, or an entry of either.
    """

    by: Node = _field(1)

    def _shape(self) -> Shape:
        if self.arg.scalar or self.by.scalar:
            return self.by.shape if self.arg.scalar else self.arg.shape
        return (self.arg.shape[0], self.by.shape[0])


class Named(Unary):
    """An expression that prints as a name."""

    __match_args__ = ("name", "arg")
    name: str = _field(0)

    def _shape(self) -> Shape:
        return self.arg.shape


ZERO, ONE, TWO, HALF = Num(0), Num(1), Num(2), Num(Fraction(1, 2))


def _product_shape(left: Shape, right: Shape) -> Shape:
    if SCALAR in (left, right):
        return right if left == SCALAR else left
    if left[1] != right[0]:
        raise TypeError(f"product of shapes {left} and {right}")
    return (left[0], right[1])


def _node(value: Node | int) -> Node:
    return value if isinstance(value, Node) else number(value)


def _scaled(kind: type[Node], left: Node, right: Node) -> Node:
    if isinstance(left, Neg):
        return -_scaled(kind, left.arg, right)
    if isinstance(right, Neg):
        return -_scaled(kind, left, right.arg)
    if right is ONE:
        return left
    if left is ONE and kind is not Div:
        return right
    whole = kind(left, right)
    return zero(whole.shape) if is_zero(left) or (is_zero(right) and kind is not Div) else whole


def number(value: Fraction | int) -> Node:
    return Neg(Num(-value)) if value < 0 else Num(value)


def rational(node: Node) -> Fraction | None:
    """The value of a number as it may be typed: 2, -1 or 3/2."""
    if isinstance(node, Num):
        return node.value
    values = [rational(arg) for arg in node.args] if isinstance(node, Neg | Div) else []
    match values:
        case [Fraction() as value]:
            return -value
        case [Fraction() as top, Fraction() as bottom] if bottom:
            return top / bottom
    return None


def parted(dim: str | int) -> tuple[str, int]:
    """The name in a size, and what is added to it: "M+1" is M and 1, and "M-1" is M and -1."""
    name = str(dim).replace("-", "+").partition("+")[0]
    return name, int(str(dim)[len(name) :] or 0)


def zero(shape: Shape) -> Node:
    return ZERO if shape == SCALAR else Zero(shape)


def is_zero(node: Node) -> bool:
    return node is ZERO or isinstance(node, Zero)


def ones(shape: Shape) -> Node:
    rows, columns = (ONE if dim == 1 else Ones(dim) for dim in shape)
    return rows * columns.T


def eye(dim: Dim) -> Node:
    return ONE if dim == 1 else Eye(dim)


def count(shape: Shape) -> Node:
    """The number of entries."""
    return reduce(Node.__mul__, (Size(dim) for dim in shape if dim != 1), ONE)


def spread(node: Node, shape: Shape) -> Node:
    """`node` at the shape that it is broadcast to."""
    return node if node.shape == shape else node * ones(shape)


def plus(*nodes: Node) -> Node:
    shape = Add(*nodes).shape
    terms = [t for n in nodes for t in (n.args if isinstance(n, Add) else [n]) if not is_zero(t)]
    return spread(Add(*terms) if len(terms) > 1 else terms[0] if terms else ZERO, shape)


def hadamard(left: Node, right: Node) -> Node:
    if right.scalar and not left.scalar:
        left, right = right, left
    return _scaled(Mul if left.scalar else Hadamard, left, right)


def inner(left: Node, right: Node) -> Node:
    """The inner product of two arrays of one shape, as it is usually written."""
    if left.shape[1] == 1:
        return left.T * right
    return left * right.T if left.shape[0] == 1 else Reduce("tr", left.T * right)


def declared(array: Sym) -> tuple[Dim, ...]:
    """A shape as users give it: (), (d,), (n, d) or (K, d, d)."""
    return () if array.scalar else array.shape[:1] if array.shape[1:] == (1,) else array.shape


def delta(variable: Sym) -> Delta:
    """A symmetric matrix can move only in symmetric directions."""
    return Delta(variable.name, variable.shape, "symmetric" if variable.symmetric else None)


def walk(*roots: Node, skip: Container[Node] = ()) -> Iterator[Node]:
    """Each distinct node once, in reading order, with operands before their operation.

    The trees in `skip` are passed over.
    """
    seen: set[Node] = set()
    waiting: list[tuple[Node, Iterator[Node]]] = []  # operations, each with the siblings that follow it
    siblings = iter(roots)
    while True:
        for node in siblings:
            if node not in seen and node not in skip:
                seen.add(node)
                if node.args:
                    waiting.append((node, siblings))
                    siblings = iter(node.args)
                    break
                yield node
        else:
            if not waiting:
                return
            node, siblings = waiting.pop()
            yield node


def rewrite(root: Node, rule: Callable[[Node, list[Node]], Node]) -> Node:
    """Rebuild a tree from the leaves up. `rule` gets each old node and its new operands."""
    done: dict[Node, Node] = {}
    for node in walk(root):
        done[node] = rule(node, [done[arg] for arg in node.args])
    return done[root]


def reassemble(node: Node, args: Sequence[Node]) -> Node:
    """The operation `node` on other operands, built with the operators."""
    match node:
        case Add():
            return plus(*args)
        case Mul():
            return reduce(Node.__mul__, args)
        case Hadamard():
            return reduce(hadamard, args)
        case Div():
            return args[0] / args[1]
        case Neg():
            return -args[0]
        case Transpose():
            return args[0].T
        case Power() if isinstance(args[0], Neg) and args[1] is TWO:
            return Power(args[0].arg, TWO)
    if node.linear or (isinstance(node, Reduce) and node.name in ("sum", "mean", "tr")):
        place = node.args.index(node.arg)
        if is_zero(operand := args[place]):
            return zero(node.shape)
        if isinstance(operand, Neg):
            return -node.func(*args[:place], operand.arg, *args[place + 1 :])
    return node.func(*args)


def replace(root: Node, changes: Mapping[Any, Node]) -> Node:
    done = dict(changes)
    for node in walk(root, skip=changes):
        args = tuple([done[arg] for arg in node.args])
        done[node] = node if args == node.args else node.func(*args)
    return done[root]


def dimensions(*roots: Node) -> list[Dim]:
    """The dimensions other than 1, in reading order."""
    found = (dim for node in walk(*roots) for dim in node.dims)
    return [dim for dim in dict.fromkeys(found) if dim != 1]


def names_in(*roots: Node) -> set[str]:
    """Every name that is taken: of a symbol, a named part or a dimension."""
    names = {node.name for node in walk(*roots) if isinstance(node, Sym | Named)}
    return names | {str(dim) for dim in dimensions(*roots)}


def fresh_name(wishes: str, taken: set[str]) -> str:
    """The first free one of the space-separated `wishes`, or else the first with a number."""
    names = wishes.split()
    numbered = (f"{names[0]}{k}" for k in range(1, len(taken) + 2))
    return next(name for name in (*names, *numbered) if name not in taken)
