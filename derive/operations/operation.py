"""What is known about an operation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from derive.core.nodes import Call, Entrywise, Node

Inward = Callable[[Node], Node]  # takes the differential of an operand
Varies = Callable[[Node], bool]  # says whether an operand depends on the variables


class NoValue(Exception):
    """The operands are `outside` the domain, at a `pole`, or too `large` to compute with."""

    def __init__(self, reason: Literal["outside", "pole", "large"]) -> None:
        self.reason = reason


@dataclass(frozen=True)
class Rule:
    """One step of the differential: `formula(d, *operands)`, wherever `when(varies, *operands)` allows.

    A reader takes in a `linear` rule at once, so it gets no line of its own. The reason of another is the
    catalogue's entry `name`, which may show the rule at work on the `sample`.
    """

    name: str
    formula: Callable[..., Node]
    when: Callable[..., bool] | None = None
    linear: bool = False
    sample: Node | None = None


@dataclass(frozen=True)
class Adjoint:
    """⟨G, operation⟩ holds the term ⟨formula(G), operand⟩."""

    name: str
    operand: Node
    formula: Callable[[Node], Node]


class Limit(NamedTuple):
    """Where the relation `near` holds, a function is `head` plus a small `tail`, which has all its digits."""

    near: Node
    head: Node
    tail: Node


class Coded(Entrywise):
    """`Coded(code, *operands)`: for generated code alone, a call of the function that `code` names."""

    @property
    def code(self) -> str:
        return self.fields[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Operation:
    """Each callable takes the node's fields: its plain data, such as a power's exponent, then its operands.

    A function's name is not passed. Its curvature is in all its operands together.
    """

    name: str
    node: type[Node]  # the class of its nodes, which gives their shape
    arity: int = 1
    # The value, from an mpmath context and the operands: numbers if it is entrywise, otherwise arrays.
    exact: Callable[..., Any] | None = None
    # The same in plainer operations. Whatever has no better way with the operation falls back on this.
    definition: Callable[..., Node] | None = None
    abbreviation: bool = False  # the algebra always writes out its definition
    symbolic: Callable[..., Any] | None = None  # of an entrywise one, as a scalar SymPy expression

    rules: tuple[Rule, ...] = ()  # the first that applies is used
    # Of one that is linear in those operands for which its first argument is true.
    adjoint: Callable[..., Iterable[Adjoint]] | None = None

    domain: Callable[..., Node] | None = None  # the relation that holds wherever it has a value
    kink: Callable[..., Node] | None = None  # it has no derivative where an entry of this is 0
    jumps: bool = False  # nor need it be continuous there
    rounded: Callable[..., Node] | None = None  # from a width and the operands: smooth, and tends to it

    values: tuple[float, float] = (-math.inf, math.inf)  # bounds of its range
    positive: bool = False  # it never reaches 0
    increasing: bool = False
    curvature: Literal[1, 0, -1] | None = None  # convex, affine or concave
    log_curvature: Literal[1, -1] | None = None  # that of its logarithm
    parity: Literal[1, -1] | None = None  # even or odd
    total: int | None = None  # what each row of its value adds up to

    latex: str = ""  # its name in LaTeX, if \operatorname will not do
    aliases: tuple[str, ...] = ()  # what else people call it

    # The name of its stable code: in NumPy, SciPy or codegen/support.py. Without one, its definition is run.
    numpy: str = ""
    numpy_scaled: str = ""  # of a linear one along rows: its code for a mantissa and a scale
    continued: bool = False  # its code gives a number outside its domain too
    homogeneous: Fraction | int | None = None  # the k of f(cu) = c^k f(u), for c > 0
    # Of one that can overflow or underflow: log f, stably; or m and s, where f = m·exp(s).
    logarithm: Callable[..., Node] | None = None
    factored: Callable[..., tuple[Node, Node]] | None = None
    limits: Callable[..., tuple[Limit, ...]] | None = None  # where it settles, so that differences cancel
    complements: Callable[..., dict[Node, Node]] | None = None  # for p, which is f or a power of it: 1 - p


def operands(node: Node) -> tuple[Any, ...]:
    """What a record's callables are given."""
    return node.fields[isinstance(node, Call) :]
