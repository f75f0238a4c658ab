"""Text to shape-checked expressions, in a scope of declared and inferred names."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from derive.check.evaluate import Undefined, constant
from derive.core import nodes
from derive.core.nodes import (
    ASSUMPTIONS,
    SCALAR,
    Add,
    Dim,
    Div,
    Hadamard,
    Inverse,
    MatrixPower,
    Mul,
    Neg,
    Node,
    Num,
    Pi,
    Power,
    Shape,
    Size,
    Sym,
)
from derive.errors import InputError, NotationError
from derive.notation import shapes as shaping
from derive.notation.inference import infer
from derive.notation.syntax import NAME, Syntax, read, with_exp
from derive.operations import call

MAX_MAGNITUDE = 300  # numbers lie between 1e-300 and 1e300, as float64 needs
MAX_DIGITS = 100
MAX_EXPONENT = 1000
MAX_MATRIX_POWER = 16
IDENTITY = "I"

Shapes = Mapping[str, Sequence[Dim] | str]


@dataclass(frozen=True)
class Scope:
    """What names stand for. `inferred` lists the names whose shapes nobody declared."""

    names: Mapping[str, Node] = field(default_factory=dict)
    inferred: tuple[str, ...] = ()

    @property
    def sizes(self) -> set[str]:
        return {dim for dim in nodes.dimensions(*self.names.values()) if isinstance(dim, str)}

    def parse(self, text: str) -> Node:
        """Read text that may use only the names of this scope."""
        return self.build(text, read(text))

    def build(self, text: str, tree: Syntax) -> Node:
        """Check and build a syntax tree. Errors point into `text`."""
        known = {name: node.shape for name, node in self.names.items()}
        tree = tree if "e" in known else with_exp(tree)
        shaping.check_calls(text, tree, known)
        allowed = sorted({*known, *self.sizes})
        for part in tree.walk():
            if part.kind == "name" and part.token not in (*allowed, "pi"):
                near = difflib.get_close_matches(part.token, allowed, 1)
                mend = f"Did you mean {near[0]}?" if near else f"The names are {', '.join(allowed)}."
                mend = as_product(part.token, allowed) or mend
                raise NotationError(f"{part.token} is not defined.", text, part.start, part.end, mend)
        infer(text, tree, known, set())
        return _Builder(text, self.names).node(tree)


def parse(
    text: str,
    shapes: Shapes | None = None,
    assume: Mapping[str, str] | None = None,
    variables: tuple[str, ...] = (),
    scalar: bool = False,
) -> tuple[Node, Scope]:
    """Read text in which undeclared names may appear. With `scalar`, the whole must be a scalar."""
    tree, known, assume = read(text), declared(shapes or {}), _mapping(assume or {}, "assume")
    tree = tree if "e" in (*known, *assume, *variables) else with_exp(tree)
    shaping.check_calls(text, tree, known)
    sizes = {dim for shape in known.values() for dim in shape} | shaping.sizes_named(tree)
    for name in sorted(known.keys() & sizes):
        if known.pop(name) != SCALAR:
            raise InputError(f"{name} is the name of both an array and a size. Rename one of them.")
    square = {name for name, kind in assume.items() if kind in nodes.SYMMETRIES}
    inferred = infer(text, tree, known, square, variables, scalar)
    names = symbols(known | inferred, assume)
    whole = _Builder(text, names).node(tree)
    if IDENTITY in inferred.keys() - {*assume, *variables} and _is_added(identity := names[IDENTITY], whole):
        whole = nodes.replace(whole, {identity: nodes.eye(identity.shape[0])})
        del names[IDENTITY], inferred[IDENTITY]
    counts = {dim: Size(dim) for dim in nodes.dimensions(whole) if isinstance(dim, str)}
    return whole, Scope(counts | names, tuple(inferred))


def _is_added(matrix: Node, root: Node) -> bool:
    """Is it square, and a term of a sum but for scalar factors, as I is in X'*X + lam*I?"""

    def scaled(term: Node) -> bool:
        arrays = [arg for arg in term.args if not arg.scalar]
        return term is matrix or (
            isinstance(term, Neg | Mul | Div) and len(arrays) == 1 and scaled(arrays[0])
        )

    terms = (term for node in nodes.walk(root) if isinstance(node, Add) for term in node.args)
    return matrix.shape[0] == matrix.shape[1] != 1 and any(map(scaled, terms))


def as_product(word: str, names: Sequence[str]) -> str:
    """The mend for two names that were run together, as in Xw."""
    cuts = (k for k in range(1, len(word)) if len({word[:k], word[k:]} & set(names)) == 2)
    return next((f"Write a product with *, as in {word[:k]}*{word[k:]}." for k in cuts), "")


def declared(shapes: Shapes) -> dict[str, Shape]:
    """Users' shapes, such as ("n", "d"), ("d",) and (), as rows and columns."""
    result: dict[str, Shape] = {}
    for name, given in _mapping(shapes, "shapes").items():
        dims = given.replace(",", " ").split() if isinstance(given, str) else given
        if not isinstance(dims, tuple | list) or len(dims) > 2:
            raise InputError(f'The shape of {name} is {given!r}. Give (), ("d",) or ("n", "d").')
        rows, columns, *_ = [*(_dimension(name, dim) for dim in dims), 1, 1]
        result[check_name(name)] = (rows, columns)
    return result


def symbols(shapes: Mapping[str, Shape], assume: Mapping[str, str]) -> dict[str, Sym]:
    sizes = {dim for shape in shapes.values() for dim in shape}
    for name, kind in assume.items():
        if kind not in ASSUMPTIONS:
            raise InputError(f"{name} cannot be assumed {kind!r}. Choose from {', '.join(ASSUMPTIONS)}.")
        if name not in shapes and not (name in sizes and kind == "positive"):
            raise InputError(f"There is an assumption about {name}, but the names are {', '.join(shapes)}.")
        if kind in nodes.SYMMETRIES and shapes[name][0] != shapes[name][1]:
            raise InputError(f"{name} cannot be {kind}: it is {shaping.describe(shapes[name])}, not square.")
    scalars = {"symmetric": None, "positive-semidefinite": None, "positive-definite": "positive"}
    kinds = {name: scalars.get(k, k) if shapes.get(name) == SCALAR else k for name, k in assume.items()}
    return {name: Sym(name, shape, kinds.get(name)) for name, shape in shapes.items()}


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        raise InputError(f"{name!r} is not a valid name. Use letters, digits and _, and start with a letter.")
    return name


def _mapping(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict keyed by name, not {type(given).__name__}.")
    return {str(name): value for name, value in given.items()}


def _dimension(owner: str, dim: Any) -> Dim:
    spelled = str(dim)
    if re.fullmatch(r"[1-9][0-9]{0,11}", spelled):
        return int(spelled)
    if dim is None or not re.fullmatch(NAME, spelled):
        raise InputError(
            f"The shape of {owner} has the size {dim!r}. Give a name or a positive whole number."
        )
    return spelled


def _is_constant(node: Node) -> bool:
    return not node.symbols and not nodes.dimensions(node)


def _multiplicity(node: Node) -> int:
    """The most times that any part is repeated once the powers of matrices are written out."""
    times = node.times if isinstance(node, MatrixPower) else 1
    return times * max(map(_multiplicity, node.args), default=1)


class _Builder:
    """Builds a tree whose shapes have been checked."""

    def __init__(self, text: str, names: Mapping[str, Node]) -> None:
        self.text, self.names = text, names
        self.built: dict[Syntax, Node] = {}

    def refuse(self, tree: Syntax, problem: str, mend: str = "") -> NotationError:
        return NotationError(problem, self.text, tree.start, tree.end, mend)

    def node(self, tree: Syntax) -> Node:
        node = self.operation(tree)
        if tree.parts and _is_constant(node):
            self.check_constant(tree, node)
        last = self.built[tree.parts[-1]] if tree.kind in ("/", "./", "^", ".^") else None
        if last is not None and _is_constant(last):
            if "/" in tree.kind and constant(last) == 0:
                raise self.refuse(tree.parts[1], "This divides by zero.")
            if "^" in tree.kind and abs(constant(last)) > MAX_EXPONENT:
                raise self.refuse(tree.parts[1], f"This exponent is too large; the limit is {MAX_EXPONENT}.")
        self.built[tree] = node
        return node

    def check_constant(self, tree: Syntax, node: Node) -> None:
        try:
            size = abs(constant(node))
        except Undefined as undefined:
            if undefined.reason != "large":
                raise self.refuse(tree, "This has no real value.") from None
            size = float("inf")
        if size > 10**MAX_MAGNITUDE or 0 < size < 10.0**-MAX_MAGNITUDE:
            raise self.out_of_range(tree)

    def out_of_range(self, tree: Syntax) -> NotationError:
        limits = f"1e-{MAX_MAGNITUDE} to 1e{MAX_MAGNITUDE}, with at most {MAX_DIGITS} digits"
        return self.refuse(tree, f"This number is too large or too small; the limit is {limits}.")

    def number(self, tree: Syntax) -> Node:
        try:
            value = Decimal(tree.token)
        except InvalidOperation:
            raise self.out_of_range(tree) from None
        if len(value.as_tuple().digits) > MAX_DIGITS or abs(value.adjusted()) > MAX_MAGNITUDE:
            raise self.out_of_range(tree)
        return Num(Fraction(value))

    def operation(self, tree: Syntax) -> Node:
        if tree.kind == "number":
            return self.number(tree)
        if tree.kind == "name":
            return self.names.get(tree.token, Pi() if tree.token == "pi" else Size(tree.token))
        if tree.token in ("ones", "eye"):
            return self.filled(tree)
        args = [self.node(part) for part in tree.parts]
        match tree.kind:
            case "call":
                return call(tree.token, args[0])
            case "'":
                return args[0].T
            case "neg":
                return Neg(args[0])
            case "+":
                return Add(*args)
            case "^" if not args[0].scalar:
                return self.matrix_power(tree, args[0])
            case "^" | ".^":
                return Power(*args)
        left, right = args
        entrywise = tree.kind == ".*" and not left.scalar and not right.scalar
        kind = Div if "/" in tree.kind else Hadamard if entrywise else Mul
        return Neg(kind(left.arg, right)) if isinstance(left, Neg) else kind(left, right)

    def filled(self, tree: Syntax) -> Node:
        dims = [shaping.dimension(part) for part in tree.parts]
        for dim, part in zip(dims, tree.parts, strict=True):
            if isinstance(dim, str) and not isinstance(self.names.get(dim, Size(dim)), Size):
                raise self.refuse(part, f"{dim} is not a size.", "Give the name of a size, as in ones(n).")
        return nodes.eye(dims[0]) if tree.token == "eye" else nodes.ones((dims[0], [*dims, 1][1]))

    def matrix_power(self, tree: Syntax, base: Node) -> Node:
        times = shaping.whole(tree.parts[1]) or 0
        if abs(times) * _multiplicity(base) > MAX_MATRIX_POWER:
            limit = f"the limit is {MAX_MATRIX_POWER}, with the powers inside it multiplied in"
            raise self.refuse(tree, f"This power of a matrix is too high; {limit}.")
        base = Inverse(base) if times < 0 else base
        return (
            MatrixPower(abs(times), base) if abs(times) > 1 else base if times else nodes.eye(base.shape[0])
        )
