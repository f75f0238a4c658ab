"""Shapes: checking that they fit, and unifying the sizes that have no name yet."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from derive.core.nodes import SCALAR, Dim, Shape, fresh_name
from derive.errors import NotationError
from derive.notation.syntax import Syntax
from derive.operations import FUNCTIONS, reductions

REDUCTIONS = tuple(each.name for each in reductions.REDUCTIONS)
CALLS = (*FUNCTIONS, *REDUCTIONS, "inv", "diag", "ones", "eye")
SQUARE = ("tr", "det", "logdet", "inv")

_OTHER_NAMES = {
    "norm": "norm2(x) or norm1(x)", "trace": "tr(A)", "ln": "log(x)", "transpose": "X'", "inverse": "inv(A)",
    "max": "relu(x) for max(x, 0), or a + relu(b - a) for max(a, b)", "min": "a - relu(a - b) for min(a, b)",
    "maximum": "relu(x) for max(x, 0)", "dot": "x'*y", "square": "x.^2", "pow": "x.^p", "power": "x.^p",
    "softmax": "exp(z)/sum(exp(z))", "logsumexp": "log(sum(exp(z)))", "log1p": "log(1 + x)",
    "tan": "sin(x)./cos(x)", "arctan": "atan(x)", "expit": "sigmoid(x)", "logistic": "sigmoid(x)",
    "sigma": "sigmoid(x)", "σ": "sigmoid(x)", "prod": "exp(sum(log(x)))", "sgn": "sign(x)",
}  # fmt: skip


def describe(shape: Shape) -> str:
    return "a scalar" if shape == SCALAR else f"{shape[0]}×{shape[1]}"


@dataclass(frozen=True)
class _Unknown:
    """A size that nothing has named yet: one axis of one undeclared name."""

    name: str
    axis: int


_Open = tuple[Dim | _Unknown, ...]


class Conflict(Exception):
    def __init__(self, at: Syntax, problem: str, mend: str, *shapes: _Open) -> None:
        self.at, self.problem, self.mend, self.shapes = at, problem, mend, shapes


class Trial:
    """One pass over the tree, with a guess of how many axes each undeclared name has."""

    def __init__(self, known: Mapping[str, Shape], axes: Mapping[str, int], square: set[str]) -> None:
        self.links: dict[_Unknown, Dim | _Unknown] = {}
        self.names: dict[str, _Open] = dict(known)
        for name, rank in axes.items():
            rows, columns = _Unknown(name, 0), _Unknown(name, int(name not in square))
            self.names[name] = (rows if rank else 1, columns if rank == 2 else 1)
        self.idle: list[Syntax] = []  # transposes and reductions of what is already a scalar
        self.summed = False  # whether the nearest reduction around the part at hand adds up entries

    def find(self, dim: Dim | _Unknown) -> Dim | _Unknown:
        while isinstance(dim, _Unknown) and dim in self.links:
            dim = self.links[dim]
        return dim

    def unify(self, left: Dim | _Unknown, right: Dim | _Unknown) -> bool:
        left, right = self.find(left), self.find(right)
        if left == right or 1 in (left, right):
            return left == right
        if isinstance(right, _Unknown):
            self.links[right] = left
        elif isinstance(left, _Unknown):
            self.links[left] = right
        return self.find(left) == self.find(right)

    def shape(self, tree: Syntax) -> _Open:
        if tree.kind in ("number", "name"):
            return self.names.get(tree.token, SCALAR)
        if tree.token in ("ones", "eye"):
            dims = [dimension(part) for part in tree.parts]
            return (dims[0], dims[-1] if tree.token == "eye" or dims[1:] else 1)
        outer = self.summed
        self.summed = tree.token in ("sum", "mean") if tree.token in REDUCTIONS else outer
        shapes = [self.shape(part) for part in tree.parts]
        self.summed = outer
        if shapes == [SCALAR] and (tree.kind == "'" or tree.token in ("sum", "mean", "norm1", "norm2")):
            self.idle.append(tree)
        match tree.kind:
            case "'":
                return shapes[0][::-1]
            case "together":  # formulas that share only their names
                return SCALAR
            case "call":
                return self.call(tree, shapes[0])
            case "*":
                return self.product(tree, *shapes)
            case "/" if shapes[1] != SCALAR:
                mend = "Write ./ to divide entry by entry, or inv(A) for an inverse."
                raise Conflict(tree.parts[1], "/ needs a scalar divisor, but this is {}.", mend, shapes[1])
            case "^":
                return self.power(tree, *shapes)
        return self.entrywise(tree, shapes)

    def entrywise(self, tree: Syntax, shapes: list[_Open]) -> _Open:
        arrays = [shape for shape in shapes if shape != SCALAR]
        for other in arrays[1:]:
            if not all(map(self.unify, arrays[0], other)):
                verb = {"+": "add", ".*": "multiply", "./": "divide"}.get(tree.kind, "match")
                flipped = list(map(self.find, arrays[0])) == list(map(self.find, other[::-1]))
                mend = "Transpose one side." if flipped else "The shapes must be equal, or one a scalar."
                raise Conflict(tree, f"Cannot {verb} {{}} and {{}} entry by entry.", mend, arrays[0], other)
        return arrays[0] if arrays else SCALAR

    def product(self, tree: Syntax, left: _Open, right: _Open) -> _Open:
        if SCALAR in (left, right):
            return right if left == SCALAR else left
        if self.unify(left[1], right[0]):
            return (left[0], right[1])
        (a, b), (c, d) = map(self.find, left), map(self.find, right)
        columns = b == d == 1 and any(isinstance(length, _Unknown) for length in (a, c))
        mends = {
            "write .* to multiply entry by entry": (a, b) == (c, d) or columns,
            "transpose the left factor": a == c or columns,
            "swap the factors": a == d != 1,
            "transpose the right factor": b == d != 1,
        }
        fitting = ", or ".join(mend for mend, fits in mends.items() if fits)
        mend = "The inner sizes must be equal" + (f": {fitting}." if fitting else ".")
        raise Conflict(tree, "{} times {} is undefined.", mend, left, right)

    def power(self, tree: Syntax, base: _Open, exponent: _Open) -> _Open:
        # In sum(A^2) the writer most likely means .^, so that is no reason to take A for square.
        square = self.find(base[0]) == self.find(base[1]) if self.summed else self.unify(*base)
        if exponent == SCALAR and (base == SCALAR or (square and whole(tree.parts[1]) is not None)):
            return base
        if exponent != SCALAR:
            mend = "Write .^ for the power of each entry."
            raise Conflict(tree.parts[1], "^ needs a scalar exponent, but this is {}.", mend, exponent)
        mend = "Write .^ for the power of each entry, or norm2(...)^2 for a sum of squares."
        problem = "^ needs a scalar, or a square matrix and a whole number, but the base is {}."
        raise Conflict(tree, problem, mend, base)

    def call(self, tree: Syntax, shape: _Open) -> _Open:
        name = tree.token
        if name == "diag" and 1 in shape:
            size = shape[0] if shape[1] == 1 else shape[1]
            return (size, size)
        if name in (*SQUARE, "diag") and not self.unify(*shape):
            mend = "Check the order of the factors and their transposes."
            raise Conflict(tree, f"{name} needs a square matrix, but this is {{}}.", mend, shape)
        return SCALAR if name in REDUCTIONS else (shape[0], 1) if name == "diag" else shape

    def name_sizes(self, variables: tuple[str, ...], taken: set[str], rows_wanted: bool) -> None:
        """Call the rows of the data n and the variable's length d, as textbooks do."""
        unknown = [self.find(dim) for shape in self.names.values() for dim in shape]
        free = [dim for dim in dict.fromkeys(unknown) if isinstance(dim, _Unknown)]
        own = [self.find(dim) for name in variables for dim in self.names.get(name, ())]
        rows = [
            self.find(r) for r, c in self.names.values() if 1 not in (r, c) and self.find(r) != self.find(c)
        ]
        first = [dim for dim in rows + free if dim in free and (dim not in own or dim in rows[:1])]
        first = sorted(first, key=lambda dim: dim in own) or (free if rows_wanted else [])
        for dim in dict.fromkeys(first[:1] + [dim for dim in own + free if dim in free]):
            assert isinstance(dim, _Unknown)
            self.links[dim] = name = fresh_name("n m k" if dim in first[:1] else "d k m p q", taken)
            taken.add(name)

    def closed(self, shape: _Open) -> Shape:
        rows, columns = map(self.find, shape)
        assert not isinstance(rows, _Unknown) and not isinstance(columns, _Unknown)
        return rows, columns


def dimension(tree: Syntax) -> Dim:
    return int(tree.token) if tree.kind == "number" else tree.token


def whole(tree: Syntax) -> int | None:
    """The value of a literal whole number, with or without a minus sign."""
    if tree.kind == "neg":
        value = whole(tree.parts[0])
        return None if value is None else -value
    return int(tree.token) if tree.kind == "number" and re.fullmatch(r"\d{1,9}", tree.token) else None


def check_calls(text: str, tree: Syntax, known: Mapping[str, Shape]) -> None:
    """Refuse unknown functions and wrong numbers of arguments."""
    for part in tree.walk():
        name, span = part.token, (part.start, part.end)
        if part.kind == "^" and part.parts[1].token == "T" and "T" not in known:
            raise NotationError("^T is not in this notation.", text, *span, "Write the transpose as X'.")
        if part.kind == "name" and name in CALLS and name not in known:
            mend = f"Write {name}(...), or give {name} a shape to use it as a name."
            raise NotationError(f"{name} is a function.", text, *span, mend)
        if part.kind != "call":
            continue
        if name not in CALLS:
            start = text.index(name, part.start)
            raise NotationError(
                f"There is no function {name}.", text, start, start + len(name), _instead(name)
            )
        if len(part.parts) > 1 + (name == "ones"):
            raise NotationError(f"{name} takes one argument.", text, *span, "Remove the others.")
        if name in ("ones", "eye") and not all(p.kind == "name" or (whole(p) or 0) > 0 for p in part.parts):
            raise NotationError(f"{name} takes the name of a size.", text, *span, f"Write {name}(n).")


def _instead(name: str) -> str:
    if name.lower() in _OTHER_NAMES:
        return f"Write {_OTHER_NAMES[name.lower()]}."
    if near := difflib.get_close_matches(name.lower(), CALLS, 1):
        return f"Did you mean {near[0]}?"
    return f"For a product write {name}*(...). The functions are {' '.join(CALLS)}."


def sizes_named(tree: Syntax) -> set[str]:
    calls = (part for part in tree.walk() if part.kind == "call" and part.token in ("ones", "eye"))
    return {size.token for call in calls for size in call.parts if size.kind == "name"}
