"""Equations in some unknowns, the lines that are written about them, and the algebra that those share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.simplify import Simplifier, cost, everywhere
from derive.calculus.isolate import over
from derive.calculus.problem import AT_LEAST, AT_MOST, EQUALS, Claim, Piece, Problem, Writer
from derive.check.checker import Checker
from derive.core import indices, nodes
from derive.core.indices import Alias, Index, SumOver
from derive.core.nodes import ZERO, D, Grad, Named, Node, Relation, Sym
from derive.derivation import Derivation
from derive.message import Message
from derive.notation.latex import math
from derive.optima.constraints import Constraint
from derive.optima.domain import positive_variables
from derive.optima.scalars import respelled

_SIGNS = {"=": EQUALS, "<=": AT_MOST, ">=": AT_LEAST}


@dataclass(frozen=True)
class Line:
    """Its claims are checked wherever the `anchors` have a value and the `given` relations hold.

    One without claims is a cited theorem, or else `restates` what was given.
    """

    reason: Message
    lead: Piece
    pieces: tuple[Piece, ...]
    claims: tuple[Claim, ...] = ()
    given: tuple[Relation, ...] = ()
    anchors: tuple[Node, ...] = ()
    restates: bool = False


@dataclass(frozen=True)
class Equation:
    """It holds at each value of its free indices. `source` is the unknown whose derivative it came from.

    `lines` lead up to it, and are written when it is used.
    """

    left: Node
    right: Node
    source: Sym
    lines: tuple[Line, ...] = ()

    @property
    def residual(self) -> Node:
        return self.left - self.right

    @cached_property
    def form(self) -> Node:
        return c.canonical(self.residual)

    def then(self, reason: Message, left: Node, right: Node, before: Node, *anchors: Node) -> Equation:
        """The next line, whose residual is claimed to equal `before`."""
        line = Line(reason, left, (EQUALS, right), (Claim((before, left - right)),), anchors=anchors)
        return Equation(left, right, self.source, (*self.lines, line))


@dataclass(frozen=True)
class Root:
    """`target` is the unknown, or its general member, and `value` is what that equals, as it is shown.

    `system` is (A, B, C) if the equation was A X B = C.
    """

    unknown: Sym
    target: Node
    value: Node
    notes: tuple[Message, ...] = ()
    system: tuple[Node, ...] = ()

    def __post_init__(self) -> None:
        # Otherwise it would be checked as an equation on the data, and not as the unknown's definition.
        assert self.value.indices <= self.target.indices and self.unknown not in self.value.symbols

    @property
    def array(self) -> Node:
        return indices.closed(self.value, [] if self.target is self.unknown else list(self.target.args[1:]))

    @property
    def definition(self) -> Relation:
        return Relation("=", self.unknown, self.array)


@dataclass(frozen=True, eq=False)
class System:
    """The reader's definitions of constants stand as symbols, until they are printed or checked."""

    problem: Problem
    unknowns: tuple[Sym, ...]
    _checkers: dict[tuple[Node, ...], Checker] = field(default_factory=dict)

    def hidden(self, node: Node) -> Node:
        constants = {
            part: self.problem.definitions.hide(part)
            for part in nodes.walk(node)
            if isinstance(part, Named) and not isinstance(part, Alias) and not part.indices
            if part.symbols.isdisjoint(self.unknowns)
        }
        return nodes.replace(node, constants)

    def vanishing(self, gradient: Derivation, variable: Sym) -> Equation:
        own, body = indices.opened(_relettered(self.hidden(gradient.expression), self.problem))
        member = indices.entry(variable, *own)
        along = over(own, nodes.inner(body, indices.entry(nodes.delta(variable), *own)))
        reason = Message(
            "optima.set-to-zero" if body.scalar else "optima.gradient-to-zero", name=math(member)
        )
        subject = math(Grad(self.problem.named, member)) if own or variable.scalar else gradient.subject
        claim = Claim((D(self.problem.expression, variable), along))
        line = Line(reason, subject, (EQUALS, body, EQUALS, ZERO), (claim,))
        return Equation(body, nodes.zero(body.shape), variable, (line,))

    def binding(self, constraint: Constraint) -> Equation:
        left, right = (self.hidden(side) for side in constraint.relation.args)
        return Equation(left, right, constraint.multiplier)

    def simplified(self, form: Node) -> Node:
        simplifier = Simplifier(*self.problem.models)
        swapped = simplifier.recognise(everywhere(form, _swapped_sums))
        starts = dict.fromkeys([form, expand(form), *respelled(simplifier.recognise(form)), swapped])
        # X'(I - 11'/n)X is short, but its code would hold an n × n matrix.
        allowed = {nodes.Eye(dim) for dim in form.shape} | set(nodes.walk(form))
        options = (each for each in (*map(simplifier, starts), *starts) if _identities(each) <= allowed)
        return min(options, key=cost)

    def shown(self, form: Node) -> Node:
        present = self.problem.present
        match shown := present(self.simplified(form)):
            case nodes.Neg(nodes.Div(top, nodes.Add() as bottom)):
                return top / present(c.scale(-1, c.canonical(bottom)))
        return shown

    def checker(self, given: Sequence[Relation] = (), anchors: Sequence[Node] = ()) -> Checker:
        if not (given or anchors):
            return self.problem.checker
        if (key := (*given, *anchors)) not in self._checkers:
            show = self.problem.definitions.show
            relations = [Relation(each.sign, show(each.left), show(each.right)) for each in given]
            moving = sorted({*self.unknowns, *symbols_of(*given)} - set(self.data), key=c.order)
            self._checkers[key] = Checker(
                self.problem.expression, *map(show, anchors), given=relations, unknowns=moving
            )
        return self._checkers[key]

    @cached_property
    def data(self) -> tuple[Sym, ...]:
        return tuple(array for array in self.problem.arrays if array not in self.unknowns)

    @cached_property
    def positive(self) -> set[Node]:
        return set(positive_variables(self.problem))

    def write(self, writer: Writer, lines: Iterable[Line]) -> None:
        for line in lines:
            if line.claims:
                checker = self.checker(line.given, line.anchors)
                writer.write(line.reason, line.lead, *line.pieces, claims=line.claims, checker=checker)
            else:
                writer.state(
                    "definition" if line.restates else "theorem", line.reason, line.lead, *line.pieces
                )

    def math(self, node: Node) -> Piece:
        """For a reason or a note."""
        return math(self.problem.spelled(node))


def _swapped_sums(node: Node) -> Node | None:
    """The other sum may be the one that is known, as that of probabilities is."""
    match node:
        case SumOver(outer, SumOver(inner, body) as inside) if not (node.conditions or inside.conditions):
            return c.canonical(SumOver(inner, SumOver(outer, body)))
    return None


def _identities(form: Node) -> set[Node]:
    return {part for part in nodes.walk(form) if isinstance(part, nodes.Eye)}


def _relettered(general: Node, problem: Problem) -> Node:
    """With the letters that the reader gives its axes."""
    own, body = indices.opened(general)
    letters: list[Index] = []
    for index in own:
        taken = (indices.letters(body) - indices.letters(*own)) | indices.letters(*letters)
        like = (k for k in problem.present.letters if (k.dim, k.first) == (index.dim, index.first))
        fresh = index if index.name not in taken else indices.fresh_index(index, body, *letters)
        letters.append(next((k.but(limits=False) for k in like if k.name not in taken), fresh))
    return indices.closed(indices.put(body, dict(zip(own, letters, strict=True))), letters)


def symbols_of(*roots: Node) -> list[Sym]:
    return [node for node in nodes.walk(*roots) if isinstance(node, Sym)]


def put_in(node: Node, roots: Iterable[Root]) -> Node:
    values: Mapping[Node, Node] = {root.unknown: root.array for root in roots}
    return nodes.replace(node, values)


def halves(relation: Relation) -> tuple[Piece, Piece, Piece]:
    """As the pieces of a line, which is aligned at its sign."""
    return relation.left, _SIGNS[relation.sign], relation.right
