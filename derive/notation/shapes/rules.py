"""The rules of shape, applied to a program with a guess at how many axes each unknown array has."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from derive.core import nodes
from derive.core.indices import axes, shape_with
from derive.core.nodes import SCALAR
from derive.message import Message
from derive.notation.functions import FILLED, SQUARE
from derive.notation.program import IDENTITY, Program
from derive.notation.syntax.tree import Syntax, whole
from derive.operations import OPERATIONS

AS_IDENTITY = -1  # in place of a number of axes, for an I in plain text
MAX_CALLS = 2000  # of defined functions, with those inside them counted at each call
Open = tuple[Any, ...]  # a shape in which a size may be `Unknown`


def describe(shape: Open) -> str:
    return Message("notation.scalar") if shape == SCALAR else "×".join(map(str, shape))


def is_flipped(derivative: Syntax, operand: Open, by: Open) -> bool:
    """Does its layout transpose ours, where a gradient is a column and a Jacobian has a row per value?"""
    return by != SCALAR and derivative.style == ("numerator" if operand == SCALAR else "denominator")


class Unknown(NamedTuple):
    """A size that nothing has named yet: an axis of an array or of one I, or the range of an index."""

    owner: Hashable
    axis: int = 0


class Conflict(Exception):
    """The catalogue's error `key` at a place, with the shapes that it shows."""

    def __init__(self, at: Syntax, key: str, *shapes: Open, hint: str = "", **arguments: Any) -> None:
        self.at, self.key, self.shapes, self.hint, self.arguments = at, key, shapes, hint, arguments
        self.text = ""


@dataclass(frozen=True)
class Oddity:
    """What fits the rules, but is seldom meant. `kind` is a key of the conventions' table of them."""

    kind: str
    at: Syntax


def _reduces(tree: Syntax) -> bool:
    return any(part.kind in ("'", "^T", "inner", "call", "sum_over") for part in tree.walk())


class Trial:
    """One pass over a program. It stops at the first conflict."""

    def __init__(self, program: Program, ranks: Mapping[str, int], square: Sequence[str] | set[str]) -> None:
        self.program, self.ranks = program, ranks
        self.links: dict[Unknown, Any] = {}
        self.names: dict[str, Open] = dict(program.setting.shapes)
        for name, rank in ranks.items():
            dims = [Unknown(name, min(axis, rank - 2) if name in square else axis) for axis in range(rank)]
            self.names[name] = shape_with(dims)  # type: ignore[arg-type]
        self.defined: dict[str, Open] = {}
        self.arguments: dict[str, Open] = {}  # of the function at hand
        self.identities: list[tuple[Syntax, Open]] = []
        self.labels: dict[str, Any] = {}  # the axis along which each array of labels picks
        self.positions: list[tuple[Syntax, Any]] = []  # subscripts that are numbers, with their axes
        self.from_zero: list[Any] = []  # axes whose positions are counted from 0
        self.oddities: list[Oddity] = []
        self.results: list[Open] = []
        self.summed = False  # whether the nearest reduction around the part at hand adds up entries
        self.progress = self.calls = 0
        self.text = ""

    def find(self, dim: Any) -> Any:
        while dim in self.links:
            dim = self.links[dim]
        return dim

    def unify(self, left: Any, right: Any) -> bool:
        left, right = self.find(left), self.find(right)
        if left == right or left == 1 or right == 1:
            return bool(left == right)
        if isinstance(right, Unknown):
            self.links[right] = left
        elif isinstance(left, Unknown):
            self.links[left] = right
        return bool(self.find(left) == self.find(right))

    def matches(self, left: Open, right: Open) -> bool:
        return len(left) == len(right) and all(map(self.unify, left, right))

    def closed(self, shape: Open) -> Open:
        return tuple(map(self.find, shape))

    def run(self) -> None:
        for name, each in self.program.definitions.items():
            self.text = each.text
            if not each.parameters:
                shape = self.shape(each.tree)
                family = shape_with((*map(Unknown, each.indices), *axes(shape)))  # type: ignore[arg-type]
                self.defined[name] = shape = family if each.indices else shape
                if not self.matches(self.program.setting.shapes.get(name, shape), shape):
                    raise Conflict(each.tree, "not-as-declared", shape, self.names[name], name=name)
        for source in self.program.sources:
            self.text = source.text
            self.results.append(shape := self.shape(source.tree))
            if source.role == "objective" and shape != SCALAR:
                raise Conflict(source.tree, "not-scalar", shape)
        for at, (rows, columns) in self.identities:
            if self.find(rows) != self.find(columns):
                raise Conflict(at, "needs-square", (rows, columns), name=IDENTITY)

    def shape(self, tree: Syntax) -> Open:
        if len(shape := self.family(tree)) > 2:
            raise Conflict(tree, "needs-subscript", shape)
        return shape

    def family(self, tree: Syntax) -> Open:
        """The shape, which may have more than two axes."""
        self.progress += 1
        match tree.kind:
            case "name" if self.ranks.get(tree.token) == AS_IDENTITY:
                self.identities.append((tree, (Unknown(tree), Unknown(tree, 1))))
                return self.identities[-1][1]
            case "name":
                return self.names.get(tree.token, SCALAR)
            case "number" | "index" | "shifted" | "pi":
                return SCALAR
            case "list" if not tree.parts:
                return SCALAR
            case "identity" | "ones":
                return (Unknown(tree), Unknown(tree) if tree.kind == "identity" else 1)
            case "defined" | "parameter":
                return (self.defined if tree.kind == "defined" else self.arguments)[tree.token]
            case "entry":
                return self.entry(tree)
            case "kronecker":
                for part in tree.parts:
                    self.pick(part, Unknown(tree))
                return SCALAR
            case "call" if tree.token in FILLED:
                dims = [int(size.token) if size.token.isdecimal() else size.token for size in tree.parts]
                return (dims[0], dims[-1] if tree.token == "eye" or dims[1:] else 1)
        outer, known = self.summed, OPERATIONS.get(tree.token) if tree.kind == "call" else None
        self.summed = tree.token in ("sum", "mean") if known and known.node is nodes.Reduce else outer
        shapes = list(map(self.shape, tree.parts))
        self.summed = outer
        return self.operation(tree, shapes)

    def operation(self, tree: Syntax, shapes: list[Open]) -> Open:
        first = shapes[0]
        match tree.kind:
            case "'" | "^T":
                self.odd(first == SCALAR, "idle" if tree.kind == "'" else "power of T", tree)
                if tree.kind == "^T" and tree.parts[1].kind == "neg":
                    self.square(tree, first, "inv")
                return first[::-1]
            case "call":
                return self.call(tree, shapes)
            case "*":
                return self.product(tree, *shapes)
            case "/" if shapes[1] != SCALAR:
                if not tree.style:
                    raise Conflict(tree.parts[1], "divisor", shapes[1])
                self.odd(True, "unmarked", tree.parts[1])
            case "^":
                return self.power(tree, *shapes)
            case "bars" if 1 not in first:
                return self.square(tree, first, "det") and SCALAR
            case "inner":
                self.odd(first == SCALAR, "idle", tree)
                if not self.matches(*shapes):
                    raise Conflict(tree, "inner", *shapes)
                return SCALAR
            case "weighted":
                self.odd(first == SCALAR, "idle", tree)
                if first[1] != 1 or not self.matches(shapes[1], (first[0], first[0])):
                    raise Conflict(tree, "weighted", *shapes)
                return SCALAR
            case "as_matrix":
                if 1 in first:
                    raise Conflict(tree, "too-many-subscripts", first, count=2)
                return first
            case "pinv":
                return first if tree.style == "+" and 1 in first else first[::-1]
            case "normal":
                fits = first[1] == 1 and self.matches(shapes[2], (first[0], first[0]))
                if not (fits and (shapes[1] == SCALAR or self.matches(first, shapes[1]))):
                    raise Conflict(tree, "normal", *shapes)
                self.odd(first != shapes[1] == SCALAR, "broadcast", tree.parts[1])
                return SCALAR
            case "sum_over" | "product_over":
                for part, shape in zip(tree.parts, shapes, strict=True):
                    if shape != SCALAR and (tree.kind == "product_over" or part is not tree.parts[0]):
                        raise Conflict(part, "needs-scalar", shape)
                return first
            case "derivative":
                return self.derivative(tree, shapes)
            case "invoked":
                return self.invoked(tree, shapes)
            case "list" | "generic":
                return SCALAR
            case "matrix":
                return self.matrix(tree)
            case "relation":
                self.compare(tree)
        return self.entrywise(tree, shapes)

    def odd(self, holds: bool, kind: str, at: Syntax) -> None:
        if holds:
            self.oddities.append(Oddity(kind, at))

    def square(self, tree: Syntax, shape: Open, name: str) -> Open:
        if not self.unify(*shape):
            raise Conflict(tree, "needs-square", shape, name=name)
        return shape

    def entrywise(self, tree: Syntax, shapes: list[Open]) -> Open:
        if not (arrays := [shape for shape in shapes if shape != SCALAR]):
            return SCALAR
        whole_shape = next((shape for shape in arrays if 1 not in shape), arrays[0])
        for k, other in enumerate(arrays):
            is_row = other[0] == 1 and 1 not in whole_shape
            self.odd(is_row, "row", tree)
            if not self.matches(whole_shape[is_row:], other[is_row:]):
                pair = (whole_shape, other) if arrays.index(whole_shape) < k else (other, whole_shape)
                flipped = self.closed(whole_shape) == self.closed(other[::-1])
                verb = {"+": "add", ".*": "multiply", "./": "divide"}.get(tree.kind, "match")
                raise Conflict(tree, verb, *pair, hint=Message(f"notation.{'flip' if flipped else 'equal'}"))
        pairs = list(zip(tree.parts, shapes, strict=True)) if tree.kind in ("+", ".*", "relation") else []
        for part, shape in pairs:
            self.odd(shape == SCALAR, "broadcast", part)
        if tree.kind == "relation" and any(shape == SCALAR and _reduces(part) for part, shape in pairs):
            for part, shape in pairs:
                self.odd(shape != SCALAR, "many bounds", part)
        return whole_shape

    def product(self, tree: Syntax, left: Open, right: Open) -> Open:
        if SCALAR in (left, right):
            self.odd(left[1] != 1 and right == SCALAR, "scalar last", tree.parts[1])
            return right if left == SCALAR else left
        if tree.style == "dot" and left[1] == right[1] == 1 and self.unify(left[0], right[0]):
            return SCALAR
        if self.unify(left[1], right[0]):
            return (left[0], right[1])
        (a, b), (c, d) = self.closed(left), self.closed(right)
        columns = b == d == 1 and any(isinstance(length, Unknown) for length in (a, c))
        ways = {
            "dots": (a, b) == (c, d) or columns,
            "left": a == c or columns,
            "swap": a == d != 1,
            "right": b == d != 1,
        }
        fitting = [Message(f"notation.way-{way}") for way, fits in ways.items() if fits]
        hint = Message("notation.ways", ways=fitting) if fitting else Message("notation.no-way")
        raise Conflict(tree, "product", left, right, hint=hint)

    def power(self, tree: Syntax, base: Open, exponent: Open) -> Open:
        if tree.style and 1 in base and (base, exponent) != (SCALAR, SCALAR):
            self.odd(True, "unmarked", tree)
            return self.entrywise(tree, [base, exponent])
        if exponent != SCALAR:
            raise Conflict(tree.parts[1], "exponent", exponent)
        # In sum(A^2) the writer most likely means .^, so that is no reason to take A for square.
        square = self.find(base[0]) == self.find(base[1]) if self.summed else self.unify(*base)
        if base != SCALAR and not (square and whole(tree.parts[1]) is not None):
            raise Conflict(tree, "power", base)
        return base

    def call(self, tree: Syntax, shapes: list[Open]) -> Open:
        name, shape = tree.token, shapes[0]
        if name == "diag" and 1 in shape:
            return (shape[0] if shape[1] == 1 else shape[1],) * 2
        if name in (*SQUARE, "diag"):
            self.square(tree, shape, name)
        if name not in OPERATIONS:
            return (shape[0], 1) if name == "diag" else shape
        if issubclass(kind := OPERATIONS[name].node, nodes.Entrywise):
            return self.entrywise(tree, shapes)
        if tree.style == "2" and 1 not in shape:
            raise Conflict(tree, "spectral", shape)
        self.odd(shape == SCALAR, "idle square" if name in SQUARE else "idle", tree)
        self.odd(tree.style == "F" and 1 in shape, "unmarked", tree.parts[0])
        if kind is nodes.ReduceRows:
            return SCALAR if 1 in shape else (shape[0], 1)
        return SCALAR if kind is nodes.Reduce else shape

    def derivative(self, tree: Syntax, shapes: list[Open]) -> Open:
        shape = shapes[0]
        for by in shapes[1:]:
            if SCALAR not in (shape, by) and not (1 in shape and 1 in by):
                raise Conflict(tree, "no-jacobian", shape, by)
            flipped = is_flipped(tree, shape, by)
            shape = by if shape == SCALAR else shape if by == SCALAR else (axes(shape)[0], axes(by)[0])
            shape = shape[::-1] if flipped else shape
        return shape

    def matrix(self, tree: Syntax) -> Open:
        for row in tree.parts:
            if len(row.parts) != len(tree.parts[0].parts):
                raise Conflict(row, "ragged")
            for cell in row.parts:
                if (shape := self.shape(cell)) != SCALAR:
                    raise Conflict(cell, "needs-scalar", shape)
        return (len(tree.parts), len(tree.parts[0].parts))

    def invoked(self, tree: Syntax, shapes: list[Open]) -> Open:
        self.calls += 1
        if self.calls > MAX_CALLS:
            raise Conflict(tree, "too-many-calls", limit=MAX_CALLS)
        if tree.token not in self.program.definitions:
            known = self.program.setting.functions[tree.token]
            for part, shape, parameter in zip(tree.parts, shapes, known.parameters, strict=True):
                if not self.matches(shape, parameter.shape):
                    raise Conflict(part, "not-as-declared", shape, parameter.shape, name=parameter.name)
            return known.body.shape
        each, outer = self.program.definitions[tree.token], (self.arguments, self.text)
        self.arguments, self.text = dict(zip(each.parameters, shapes, strict=True)), each.text
        shape = self.shape(each.tree)
        self.arguments, self.text = outer
        return shape

    def entry(self, tree: Syntax) -> Open:
        array, *subscripts = tree.parts
        if len(own := axes(shape := self.family(array))) < len(subscripts):
            raise Conflict(tree, "too-many-subscripts", shape, count=len(subscripts))
        for subscript, dim in zip(subscripts, own, strict=False):
            self.pick(subscript, dim)
        self.from_zero += own[: len(subscripts)] if tree.style == "0" else ()
        return shape_with(own[len(subscripts) :])

    def pick(self, subscript: Syntax, dim: Any) -> None:
        if subscript.kind == "position":
            self.positions.append((subscript, dim))
            return
        if subscript.kind == "entry":
            if (shape := self.shape(subscript)) != SCALAR:
                raise Conflict(subscript, "needs-scalar", shape)
            own = self.labels.setdefault(subscript.parts[0].token, dim)
        else:
            own = Unknown((subscript.parts or (subscript,))[0].token)
        if not self.unify(own, dim):
            raise Conflict(subscript, "two-lengths", (own,), (dim,))

    def compare(self, relation: Syntax) -> None:
        """Indices that are compared run along one axis, if they can."""
        sides = [
            [p for p in (side, *side.parts * (side.kind in ("+", "shifted"))) if p.kind == "index"]
            for side in relation.parts
        ]
        if all(sides):
            self.unify(*(Unknown(side[0].token) for side in sides))
        elif any(sides) and relation.token in ("=", "!=") and any(p.kind == "entry" for p in relation.parts):
            (index,) = [side[0] for side in sides if side]
            if self.program.ranges[index.token].lower is None:  # it is compared with labels
                self.from_zero.append(Unknown(index.token))
