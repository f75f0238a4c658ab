"""A scalar expression with its variables, and the writer that turns lines about it into checked steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any

from derive.algebra.definitions import Definitions
from derive.algebra.entries import pushed_down
from derive.algebra.forms import aliased
from derive.algebra.naming import Names
from derive.algebra.present import Presenter
from derive.check.checker import Check, Checker, Status, combine
from derive.conditions import stated
from derive.core import indices, nodes
from derive.core.indices import Alias, Index, definition
from derive.core.nodes import Named, Node, Sym
from derive.derivation import Derivation, assumptions_of
from derive.message import Math, Message
from derive.notation.latex import math, symbol
from derive.notation.shapes import describe
from derive.proof import Proof
from derive.step import Step

EMPTY = Math("", "")
EQUALS = Math("=", "=")
IMPLIES = Math("=>", r"\;\Longrightarrow\;")
IFF = Math("<=>", r"\;\Longleftrightarrow\;")
AT_LEAST = Math(">=", r"\ge")
AT_MOST = Math("<=", r"\le")
PROPORTIONAL = Math("∝", r"\propto")
COMMA = Math(";", r",\quad")

Piece = Node | Math


@dataclass(frozen=True, eq=False)
class Problem:
    expression: Node
    variables: tuple[Sym, ...]
    label: str = "J"
    inferred: tuple[str, ...] = ()
    symbols: Mapping[str, Any] = field(default_factory=dict)  # the user's own SymPy symbols, by name
    written: Node | None = None  # the objective as the reader wrote it, if this is another form

    @property
    def named(self) -> Named:
        return Named(self.label, self.expression)

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.expression)

    @cached_property
    def present(self) -> Presenter:
        return Presenter(*self.models)

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.expression)

    @cached_property
    def hidden(self) -> Node:
        """The objective, with a symbol for each definition."""
        return self.definitions.hide(self.expression)

    @cached_property
    def models(self) -> tuple[Node, ...]:
        """What the reader wrote, whose spelling is kept."""
        return (self.hidden, *self.definitions.bodies.values())

    @cached_property
    def parts(self) -> list[Node]:
        return list(nodes.walk(*(pushed_down(m) if indices.has_indices(m) else m for m in self.models)))

    def result(self, node: Node) -> Node:
        """As it is printed on its own, where a free index must be i, j or k, and those are in order."""
        own, body = indices.opened(node)
        names = [index.name for index in own]
        if names != sorted(set(names) & set("ijk")) and len(own) <= 3:
            letters = [index.but(name=name) for index, name in zip(own, "ijk"[len(own) < 3 :], strict=False)]
            node = indices.closed(indices.put(body, dict(zip(own, letters, strict=True))), letters)
        return indices.with_limits(self.spelled(node))

    def varies(self, node: Node) -> bool:
        return not node.symbols.isdisjoint((*self.variables, *self.definitions.depending_on(*self.variables)))

    def spelled(self, node: Node, around: Iterable[Index] = ()) -> Node:
        """As it is printed: with the reader's definitions, distinct letters, and X for the rows xᵢ."""
        node = self.definitions.show(node)
        if not indices.has_indices(self.expression, node):
            return node
        return aliased(
            indices.unshadowed(node, around), self.written or self.expression, self.taken, self.variables
        )

    @cached_property
    def arrays(self) -> tuple[Sym, ...]:
        """The symbols in reading order."""
        return tuple(node for node in nodes.walk(self.expression) if isinstance(node, Sym))

    @cached_property
    def taken(self) -> set[str]:
        return nodes.names_in(self.named) | indices.letters(self.named)

    @cached_property
    def reserved(self) -> set[str]:
        """Names that nothing new may have: also X, where there is a family xᵢ."""
        families = (node.arg for node in self.parts if isinstance(node, indices.Entry))
        return self.taken | {str(array).capitalize() for array in families if 1 not in array.shape}

    @cached_property
    def setting(self) -> tuple[Message, ...]:
        """The shapes, and which of them were inferred."""
        groups = {
            key: [shape_of(s) for s in self.arrays if (s.name in self.inferred) == guessed]
            for key, guessed in (("steps.shapes", False), ("steps.inferred", True))
        }
        return tuple(Message(key, shapes=shapes) for key, shapes in groups.items() if shapes)

    def operator(self, sign: str, variable: Sym) -> Math:
        """∇J or H, with the variable below it where there are several."""
        plain, typeset = {
            "gradient": ("∇", r"\nabla"),
            "hessian": ("H", "H") if "H" not in self.taken else ("∇²", r"\nabla^2"),
        }[sign]
        if len(self.variables) > 1:
            plain, typeset = f"{plain}_{variable.name} ", f"{typeset}_{{{symbol(variable.name)}}}"
        of = EMPTY if plain.startswith("H") else math(self.named)
        return Math((plain + of).strip(), f"{typeset} {of.latex}".strip())


def shape_of(array: Sym) -> Message:
    if array.scalar:
        return Message("steps.is-scalar", name=math(array))
    size = Math(describe(array.shape), r" \times ".join(symbol(str(dim)) for dim in array.shape))
    return Message("steps.has-shape", name=math(array), shape=size)


def formula(*pieces: Piece) -> Math:
    parts = [math(piece) if isinstance(piece, Node) else piece for piece in pieces]
    return Math(" ".join(parts).replace(" ;", ";"), " ".join(part.latex for part in parts))


def equation(*sides: Piece) -> Math:
    return formula(*[piece for side in sides for piece in (EQUALS, side)][1:])


@dataclass(frozen=True)
class Claim:
    """What a line asserts. `relation` is the checker's method: equal, proportional or nonnegative."""

    sides: tuple[Node, ...]
    relation: str = "equal"


@dataclass(frozen=True)
class _Line:
    lead: Piece
    pieces: tuple[Piece, ...]
    reason: Message
    claims: tuple[Claim, ...]
    rules: tuple[str, ...]
    status: Status | None
    checker: Checker | None
    uses: Mapping[str, str] = field(default_factory=dict)


class Writer:
    """Collects lines. `steps` then names what they repeat, and checks them as they will be printed."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.lines: list[_Line] = []
        self.last: Node = problem.hidden
        self.lead: Node | None = None  # of the next line, if that starts a chain
        self.checker: Checker | None = None  # if the lines hold only on a part of the objective's domain
        self.notes: list[Message] = []
        self.defined = {problem.label}  # names that need no "where"

    def state(self, status: Status, reason: Message, lead: Piece, *pieces: Piece) -> None:
        """A definition or a cited theorem."""
        self.lines.append(_Line(lead, pieces, reason, (), (), status, None))

    def write(
        self,
        reason: Message,
        lead: Piece,
        *pieces: Piece,
        claims: Sequence[Claim],
        rules: Sequence[str] = (),
        checker: Checker | None = None,
        uses: Mapping[str, str] | None = None,
    ) -> None:
        """`uses` are assumptions that the argument rests on, whether or not the checker finds a need."""
        rules = tuple(dict.fromkeys(rules))
        self.lines.append(
            _Line(lead, pieces, reason, tuple(claims), rules, None, checker or self.checker, uses or {})
        )

    def restart(self, lead: Node) -> None:
        self.lead = self.last = lead

    def equals(self, reason: Message, after: Node, rules: Sequence[str] = ()) -> None:
        """Continue a chain of equalities."""
        self.write(reason, self.lead or EMPTY, EQUALS, after, claims=[Claim((self.last, after))], rules=rules)
        self.lead, self.last = None, after

    def steps(self) -> tuple[Step, ...]:
        derived = [line for line in self.lines if line.status is None]
        shown = [piece for line in derived for piece in line.pieces if isinstance(piece, Node)]
        names = Names(shown, self.problem.reserved | nodes.names_in(*shown))
        defined = set(self.defined)
        return tuple(
            self._step(line, names if line.status is None else lambda node: node, defined)
            for line in self.lines
        )

    def _step(self, line: _Line, name: Callable[[Node], Node], defined: set[str]) -> Step:
        around = indices.free(*(side for claim in line.claims for side in claim.sides))

        def spelled(node: Node) -> Node:
            return (
                self.problem.spelled(name(node), around)
                if line.status is None
                else self.problem.definitions.show(node)
            )

        lead, *pieces = (spelled(p) if isinstance(p, Node) else p for p in (line.lead, *line.pieces))
        shown = [piece for piece in (lead, *pieces) if isinstance(piece, Node)]
        if isinstance(lead, Named) and line.status == "definition":
            defined.add(lead.name)
        new = {
            node.name: node
            for node in nodes.walk(*shown)
            if isinstance(node, Named) and not isinstance(node, Alias) and node.name not in defined
        }
        defined.update(new)
        where = tuple(equation(*definition(named)) for named in new.values())
        if line.status is not None:
            return Step(formula(lead), formula(*pieces), line.reason, Check(line.status), where=where)

        claims = [
            Claim(
                tuple(indices.closed(spelled(side), indices.free(*claim.sides)) for side in claim.sides),
                claim.relation,
            )
            for claim in line.claims
        ]

        def holds(checker: Checker) -> Check:
            return combine(*(getattr(checker, claim.relation)(*claim.sides) for claim in claims))

        checker = line.checker or self.problem.checker
        check = holds(checker)
        used = (
            checker.needed(holds, *(side for claim in claims for side in claim.sides)) if check.passed else {}
        )
        used |= line.uses
        before, after = claims[0].sides[0], claims[0].sides[-1]
        found = Step(
            formula(lead), formula(*pieces), line.reason, check, line.rules, before, after, used, where
        )
        return replace(found, prove=partial(_proof, checker.anchors, checker.assume, checker.given, claims))

    def finish(
        self,
        title: Message,
        subject: Piece,
        result: Node,
        notes: Sequence[Message] = (),
        left: Node | None = None,
    ) -> Derivation:
        steps = self.steps()
        used = stated(assumptions_of(steps))
        uses = [Message("steps.uses", assumptions=used)] if used else []
        problem, notes = self.problem, [*self.notes, *notes]
        result = problem.result(result)
        return Derivation(
            title, formula(subject), result, steps, (*uses, *notes), problem.setting, left, problem.symbols
        )


def _proof(
    anchors: Sequence[Node],
    assume: Mapping[str, str | None],
    given: Sequence[nodes.Relation],
    claims: list[Claim],
) -> Proof:
    """It takes a checker's settings, so that a step keeps no points alive."""
    if any(claim.relation != "equal" for claim in claims):
        return Proof()
    checker = Checker(*anchors, assume=assume, given=given)
    return reduce(Proof.__and__, (checker.proof(*claim.sides) for claim in claims))


def sentences(*messages: Message) -> Message:
    return messages[0] if len(messages) == 1 else Message("steps.sentences", items=messages)
