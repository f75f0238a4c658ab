"""The general entry of an expression, for symbolic sizes, as a polynomial."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, reduce
from typing import Any, NamedTuple

import sympy

from derive.core import indices, nodes
from derive.core.indices import Bound, Entry, Index, Kronecker, axes
from derive.core.nodes import SYMMETRIES, Derivative, Named, Node, Sym
from derive.operations import record, said
from derive.operations.operation import Operation, operands
from derive.proof.derivatives import Differential
from derive.proof.factoring import Substitution, raised, size, substituted
from derive.proof.functions import evaluated, placeholder, product
from derive.proof.matrices import delta, determinant, inverse
from derive.proof.polynomials import Head, Indices, NoProof, Poly, Ring
from derive.proof.signs import is_whole, is_zero
from derive.proof.sums import Element, element, total


class Array(NamedTuple):
    """`axes` has an index for each axis of the shape that is not 1."""

    entry: Poly
    axes: Indices = ()

    def at(self, own: Sequence[int]) -> Poly:
        """At other indices, all distinct. A scalar is broadcast."""
        return self.entry.renamed(dict(zip(self.axes, own, strict=True))) if self.axes else self.entry


@cache
def _formula(operation: Operation, data: tuple[Any, ...], arity: int) -> Any:
    assert operation.symbolic
    return operation.symbolic(*data, *map(placeholder, range(arity)))


def is_choice(node: Node) -> bool:
    return isinstance(node, nodes.Combine) and node.name == "where"


class Entries:
    """`assumptions` are by name, and no others are used."""

    def __init__(self, ring: Ring, assumptions: Mapping[str, str]) -> None:
        self.ring, self.assumptions = ring, assumptions
        self.known: dict[Node, Array] = {}
        self._indices: dict[Node, int] = {}

    def __call__(self, node: Node) -> Array:
        if node not in self.known:
            self.ring.spend()
            self.known[node] = self._array(node)
        return self.known[node]

    def axes(self, node: Node) -> Indices:
        return tuple(map(self.ring.index, axes(node.shape)))

    def index(self, index: Index) -> int:
        if index not in self._indices:
            self._indices[index] = self.ring.index(index.dim)
        return self._indices[index]

    def position(self, subscript: Node) -> Poly:
        if isinstance(subscript, Index):
            return self.ring.position(self.index(subscript))
        if isinstance(subscript, nodes.Add | nodes.Neg):
            found = self.ring.add(map(self.position, subscript.args))
            return -found if isinstance(subscript, nodes.Neg) else found
        if not is_whole(found := self(subscript).entry):
            raise NoProof
        return found

    def truth(self, condition: Node, own: Indices = ()) -> Poly:
        """1 where it is not zero."""
        value = self(condition).at(own)
        return 1 - is_zero(value) if value * value - value else value

    def _array(self, node: Node) -> Array:
        ring, own = self.ring, self.axes(node)
        match node:
            case Sym():
                return Array(self._element(node, [ring.position(k) for k in own]), own)
            case nodes.Num(value):
                return Array(ring.number(value))
            case nodes.Pi():
                return Array(evaluated(ring, sympy.pi, ()))
            case nodes.Size(dim):
                return Array(size(ring.number(1), dim))
            case nodes.Zero() | nodes.Ones():
                return Array(ring.number(int(isinstance(node, nodes.Ones))), own)
            case nodes.Eye():
                return Array(delta(ring, *own) if own else ring.number(1), own)
            case Named():
                return self(node.arg)
            case nodes.Transpose():
                return Array(self(node.arg).at(own[::-1]), own)
            case nodes.Add():  # A SymPy sum would load `sympy.tensor`, which takes longer than a proof.
                return Array(ring.add([self(term).at(own) for term in node.args]), own)
            case nodes.Mul():
                return self._product(node.args)
            case nodes.Diag():
                return Array(self(node.arg).at(own[:1]) * delta(ring, *own), own) if own else self(node.arg)
            case nodes.Diagonal():
                matrix = self(node.arg)
                return Array(substituted(matrix.entry, {k: ring.position(own[0]) for k in matrix.axes}), own)
            case nodes.Matrix():
                return Array(self._written(node, own), own)
            case nodes.Inverse():
                return self._inverse(node.arg, own)
            case nodes.Reduce("det"):
                return Array(self._determinant(node.arg))
            case nodes.Reduce("sum"):
                return Array(total(self(node.arg).at(inner := self.axes(node.arg)), inner))
            case Index():
                return Array(self.position(node) + node.first)
            case Kronecker():
                return Array(is_zero(self.position(node.args[0]) - self.position(node.args[1])))
            case Entry():
                array, places = (
                    self(node.arg),
                    [*map(self.position, node.subscripts), *map(ring.position, own)],
                )
                return Array(substituted(array.entry, dict(zip(array.axes, places, strict=True))), own)
            case Bound():
                return Array(self._bound(node, own), own)
            case Derivative():
                return Array(self._derivative(node, own), own)
        return self._operation(node, own)

    def _operation(self, node: Node, own: Indices) -> Array:
        """From its record."""
        known = record(node)
        if known and known.symbolic and isinstance(node, nodes.Entrywise):
            args = [self(arg).at(own) for arg in node.args]
            args[0] = self.truth(node.args[0], own) if is_choice(node) else args[0]
            formula = _formula(known, operands(node)[: -len(args)], len(args))
            return Array(evaluated(self.ring, formula, args), own)
        if (definition := said(node, "definition")) is None:
            raise NoProof
        return Array(self(definition).at(own), own)

    def _element(self, symbol: Sym, positions: Sequence[Poly]) -> Poly:
        assumption = self.assumptions.get(symbol.name)
        if isinstance(symbol, nodes.Delta):
            assumption = "symmetric" if assumption in SYMMETRIES and symbol.symmetric else None
        return element(self.ring, symbol, assumption, positions)

    def _product(self, factors: Sequence[Node]) -> Array:
        found, shape = self(factors[0]), factors[0].shape
        for factor in factors[1:]:
            own = self.axes(factor)
            if shape == nodes.SCALAR or factor.scalar:
                found = Array(found.entry * self(factor).at(own), found.axes + own)
                shape = shape if factor.scalar else factor.shape
                continue
            if len(shape) > 2 or len(factor.shape) > 2:
                raise NoProof
            shared = found.axes[-1:] if shape[1] != 1 else ()
            entry = total(found.entry * self(factor).at(shared + own[len(shared) :]), shared)
            found = Array(entry, found.axes[: len(found.axes) - len(shared)] + own[len(shared) :])
            shape = (shape[0], factor.shape[1])
        return found

    def _written(self, matrix: Node, own: Indices) -> Poly:
        ring, parts = self.ring, []
        for k, entry in enumerate(matrix.args):
            place = zip(divmod(k, int(matrix.shape[1])), matrix.shape, strict=True)
            at = zip(own, [position for position, dim in place if dim != 1], strict=True)
            parts.append(ring.multiply([self(entry).entry, *(is_zero(ring.position(i) - r) for i, r in at)]))
        return ring.add(parts)

    def _square_factors(self, matrix: Node) -> tuple[Node, ...]:
        while isinstance(matrix, Named):
            matrix = matrix.arg
        square = isinstance(matrix, nodes.Mul) and all(each.shape == matrix.shape for each in matrix.args)
        return matrix.args if square else (matrix,)

    def _inverse(self, matrix: Node, own: Indices) -> Array:
        if not own:
            return Array(raised(self(matrix).entry, -1))
        match self._square_factors(matrix):
            case [nodes.Inverse(inner)]:
                return self(inner)
            case [_]:
                inner_axes = self.axes(matrix)
                return Array(
                    inverse(self(matrix).at(inner_axes), inner_axes, *map(self.ring.position, own)), own
                )
            case factors:
                return self._product([nodes.Inverse(factor) for factor in reversed(factors)])

    def _determinant(self, matrix: Node) -> Poly:
        if matrix.scalar:
            return self(matrix).entry
        match self._square_factors(matrix):
            case [nodes.Inverse(inner)]:
                return raised(self._determinant(inner), -1)
            case [_]:
                return determinant(self(matrix).at(own := self.axes(matrix)), own)
            case factors:
                return self.ring.multiply(map(self._determinant, factors))

    def _bound(self, node: Bound, own: Indices) -> Poly:
        ring, index = self.ring, self.index(node.index)
        if isinstance(node, indices.Stack):
            if node.conditions or node.index.dim == 1:
                raise NoProof
            return self(node.arg).at(own[1:]).renamed({index: own[0]})
        taken, body = ring.multiply(map(self.truth, node.conditions)), self(node.arg).at(own)
        if isinstance(node, indices.SumOver):
            return total(taken * body, [index])
        return product(taken * body + 1 - taken, index)

    def _derivative(self, node: Derivative, own: Indices) -> Poly:
        if not isinstance(node, nodes.Grad):
            if not all(isinstance(variable, Sym) for variable in node.variables):
                raise NoProof
            along = Differential(node.variables, lambda head, at: self._element(nodes.delta(head.symbol), at))
            return along(self(node.arg).at(own))
        whole, picked = (node.by.arg, node.by.subscripts) if isinstance(node.by, Entry) else (node.by, ())
        split = len(axes(node.arg.shape))
        if split + len(axes(node.by.shape)) != len(own):
            raise NoProof
        place = [*map(self.position, picked), *map(self.ring.position, own[split:])]
        if isinstance(whole, Sym):
            return self._partial(self(node.arg).at(own[:split]), whole, place)
        # A name stands in as a symbol of its own, and then gets its value back.
        if whole.indices or any(isinstance(part, Derivative) for part in nodes.walk(node.arg)):
            raise NoProof
        stand_in = Sym(f" {len(self.ring.dims)}", whole.shape)
        body = self(nodes.replace(node.arg, {whole: stand_in})).at(own[:split])
        return _Filling(stand_in, self(whole))(self._partial(body, stand_in, place))

    def _partial(self, poly: Poly, variable: Sym, place: list[Poly]) -> Poly:
        """A symmetric matrix moves in two mirrored entries at once, by half in each."""
        places = [place, [*place[:-2], *place[-2:][::-1]]] if variable.symmetric else [place]

        def direction(head: Element, at: list[Poly]) -> Poly:
            hits = ([is_zero(a - b) for a, b in zip(at, each, strict=True)] for each in places)
            return reduce(Poly.__add__, map(self.ring.multiply, hits)) * Fraction(1, len(places))

        return Differential([variable], direction)(poly)


class _Filling(Substitution):
    """Puts an array in the place of a symbol."""

    def __init__(self, symbol: Sym, array: Array) -> None:
        super().__init__({})
        self.symbol, self.array = symbol, array

    def touches(self, head: Head, subscripts: Indices) -> bool:
        return any(isinstance(each, Element) and each.symbol is self.symbol for each in head.inside)

    def value(self, head: Head, subscripts: Indices) -> Poly | None:
        if not (isinstance(head, Element) and head.symbol is self.symbol):
            return None
        return substituted(
            self.array.entry, dict(zip(self.array.axes, head.opened(subscripts)[0], strict=True))
        )
