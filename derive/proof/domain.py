"""Where expressions have a value: what a proof may take as known, and the conditions that it must name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from derive.core import nodes
from derive.core.indices import Bound, Entry, Index, ProductOver, SumOver, axes
from derive.core.nodes import ZERO, Derivative, Node, Reduce, Relation
from derive.operations import record, said
from derive.proof.entries import Entries, is_choice
from derive.proof.factoring import factors, rarely_zero, sign_of, termwise
from derive.proof.functions import Root
from derive.proof.polynomials import Factor, Head, NoProof, Poly
from derive.proof.signs import is_whole, is_within

Role = Literal["given", "left", "right"]
Guards = tuple[Node, ...]  # the conditions under which a part is evaluated at all


def _parts(root: Node) -> Iterator[tuple[Node, Guards]]:
    """Each part, after its operands."""
    seen: set[tuple[Node, Guards]] = set()

    def visit(node: Node, guards: Guards) -> Iterator[tuple[Node, Guards]]:
        if (node, guards) in seen:
            return
        seen.add((node, guards))
        inner = [(arg, guards) for arg in node.args]
        if is_choice(node):
            condition, chosen, otherwise = node.args
            unmet = (
                nodes.ONE - condition if isinstance(condition, Relation) else Relation("=", condition, ZERO)
            )
            inner = [(condition, guards), (chosen, (*guards, condition)), (otherwise, (*guards, unmet))]
        elif isinstance(node, Bound):
            inner = [
                (part, guards + node.conditions[:k]) for k, part in enumerate((*node.conditions, node.arg))
            ]
        for part in inner:
            yield from visit(*part)
        yield node, guards

    return visit(root, ())


class Domain:
    """Reads the objective, then the left side, then the right.

    The first two are taken to have a value. The right side may add only that something is not zero which is
    zero by coincidence. What the sides need beyond the objective is named in `conditions`.
    """

    def __init__(self, entries: Entries) -> None:
        self.entries, self.ring = entries, entries.ring
        self.conditions: list[Relation] = []
        self.restricted = False  # does any inequality bound it?
        self._granted: set[tuple[Node, Guards]] = set()
        self._signs: dict[Node, int] = {}

    def read(self, root: Node, role: Role) -> None:
        for node, guards in _parts(root):
            if (node, guards) not in self._granted:
                self._granted.add((node, guards))
                self._part(node, guards, role)

    def _part(self, node: Node, guards: Guards, role: Role) -> None:
        known = record(node)
        if known and known.kink and not guards:
            self._note(said(node, "kink"))
        match node:
            case nodes.Div(_, bottom):
                self._require("!=", bottom, guards, role)
            case nodes.Inverse(matrix):
                self._require("!=", Reduce("det", matrix), guards, role)
            case nodes.Power():
                self._power(node, guards, role)
            case Entry() if role == "right":
                self._subscripts(node, guards)
            case Derivative():
                self._derivative(node, guards, role)
        if (needed := said(node, "domain")) is not None:
            if not isinstance(needed, Relation) or needed.sign not in (">", ">=", "!="):
                raise NoProof
            self._require(needed.sign, needed.left - needed.right, guards, role)
        elif known and not known.symbolic and (definition := said(node, "definition")):
            # It has a value everywhere, and so has all that its definition is made of.
            for part in nodes.walk(definition, skip=node.args):
                if isinstance(own := said(part, "domain"), Relation) and own.sign in (">", ">="):
                    self._learn(">=" if guards else own.sign, self.entries(own.left - own.right).entry)

    def _power(self, node: nodes.Power, guards: Guards, role: Role) -> None:
        exponent = self.entries(node.exponent).entry
        if (number := exponent.constant) is not None:
            if sign := [["", "!="], [">=", ">"]][number.denominator > 1][number < 0]:
                self._require(sign, node.base, guards, role)
            return
        if is_whole(exponent) and termwise(exponent)[0] > 0:
            return
        if not guards:
            self._note(node.base)
        base = self.entries(node.base).entry
        if self._holds(">", base):
            return
        if _rarely_zero(base) and any(head.reals for head in exponent.heads()) and _rarely_zero(exponent):
            # A real power of a negative number has a value only by coincidence.
            self._require(">", node.base, guards, "left" if role == "given" else role)
        elif role == "right":
            raise NoProof

    def _subscripts(self, node: Entry, guards: Guards) -> None:
        for subscript, dim in zip(node.subscripts, axes(node.arg.shape), strict=False):
            plain = isinstance(subscript, Index) and subscript.dim == dim
            if not plain and not self._always(is_within(self.entries.position(subscript), dim), guards):
                raise NoProof

    def _derivative(self, node: Derivative, guards: Guards, role: Role) -> None:
        moved = frozenset().union(*(variable.symbols for variable in node.variables))
        for part in nodes.walk(node.arg) if role != "given" else ():
            if part.symbols & moved:
                self.ring.kinks |= said(part, "kink") is not None
                if isinstance(part, Reduce) and part.name == "det":
                    self._require("!=", part, guards, "right")

    def _always(self, holds: Poly, guards: Guards, own: tuple[int, ...] = ()) -> bool:
        dims = tuple(self.ring.dims[k] for k in own)
        fitting = [guard for guard in guards if guard.scalar or axes(guard.shape) == dims]
        return not self.ring.multiply([1 - holds, *(self.entries.truth(guard, own) for guard in fitting)])

    def _require(self, sign: str, node: Node, guards: Guards, role: Role) -> None:
        relation = Relation(sign, node, ZERO)
        if not guards:
            self._note(node)
        value = self.entries(node).entry
        if self._holds(sign, value) or (relation, guards) in self._granted:
            return
        self._granted.add((relation, guards))
        self.restricted |= sign != "!=" or not _rarely_zero(value)
        if guards:
            # The algebra divides by it, or takes its logarithm, whether or not the guards hold.
            holds = self.entries(relation)
            if role == "right" and sign != "!=" and not self._always(holds.entry, guards, holds.axes):
                raise NoProof
            if sign != ">=" and not self._holds("!=", value):
                if not _rarely_zero(value):
                    raise NoProof
                self.conditions += [Relation("!=", part, ZERO) for part in _vanishing(node)]
            return
        if role == "right" and not (_rarely_zero(value) and (sign == "!=" or self._holds(">=", value))):
            raise NoProof
        if role != "given":
            self.conditions.append(relation)
        self._learn(sign, value)

    def _note(self, node: Node | None) -> None:
        """Keep what its form shows, which multiplying out would hide."""
        if node is not None and (strength := self._positivity(node)):
            self._learn(">" if strength > 1 else ">=", self.entries(node).entry)

    def _positivity(self, root: Node) -> int:
        """2 if it is positive, 1 if it is never negative, and otherwise 0."""
        signs = self._signs
        for node in nodes.walk(root, skip=signs):
            known, args = record(node), [signs[arg] for arg in node.args]
            match node:
                case nodes.Num(value):
                    signs[node] = 2 if value > 0 else int(value == 0)
                case nodes.Pi() | nodes.Size() | nodes.Ones():
                    signs[node] = 2
                case nodes.Power(_, exponent):
                    number = nodes.rational(exponent)
                    signs[node] = args[0] or int(number is not None and number % 2 == 0)
                case nodes.Add():
                    signs[node] = min(args) and max(args)
                case nodes.Mul() if node.scalar and len(args) == 2 and node.args[0] is node.args[1].T:
                    signs[node] = max(min(args), 1)
                case nodes.Mul() | nodes.Hadamard() | nodes.Div():
                    signs[node] = min(args)
                case nodes.Named() | nodes.Transpose() | Entry():
                    signs[node] = signs[node.arg]
                case SumOver() | ProductOver():
                    signs[node] = min(signs[node.arg], 1 if node.conditions else 2)
                case _ if known and known.increasing and known.curvature == 0:
                    signs[node] = args[-1]
                case _:
                    signs[node] = 1 + known.positive if known and known.values[0] >= 0 else 0
        return signs[root]

    def _undecided(self, value: Poly) -> tuple[int, Head | None]:
        """Its sign is this number times that of this head, which is made of the factors of unknown sign."""
        coefficient, found = factors(value)
        unknown: list[Factor] = [(h, s, 1) for h, s, e in found if not sign_of(1, [(h, s, e)])[0]]
        sign = sign_of(coefficient, [factor for factor in found if sign_of(1, [factor])[0]])[0]
        if len(unknown) < 2:
            return sign, unknown[0][0] if unknown else None
        joint = Poly(self.ring, {tuple(sorted(unknown)): 1})
        for ((head, _, _),), turn in self.ring.variable(_Joint, None, (1, (joint,), ())).terms.items():
            return sign * int(turn), head
        raise NoProof

    def _holds(self, relation: str, value: Poly) -> bool:
        if relation != ">=" and not sign_of(*factors(value))[1]:
            return False
        if relation == "!=":
            return True
        sign, head = self._undecided(value)
        return sign * (1 if head is None else head.sign) > 0

    def _learn(self, relation: str, value: Poly) -> None:
        coefficient, found = factors(value)
        if relation != ">=":
            if not coefficient:
                raise NoProof
            for head, subscripts, _ in found:
                head.nonzero = True
                if isinstance(head, Root):
                    self._learn("!=", head.opened(subscripts)[0][0])
        if relation == "!=" or not coefficient:
            return
        sign, unknown = self._undecided(value)
        if unknown is None:
            if sign < 0:
                raise NoProof
        elif all(head.signed()[1] for head, s, e in found if sign_of(1, [(head, s, e)])[0]):
            stale = not unknown.sign and any(head.steps for head in self.ring.heads.values())
            unknown.sign = sign
            if stale:
                self.entries.known.clear()


class _Joint(Head):
    """Holds what is known of the sign of a product."""


def _rarely_zero(value: Poly) -> bool:
    coefficient, found = factors(value)
    return bool(coefficient) and all(rarely_zero(head) for head, _, e in found if e > 0)


def _vanishing(node: Node) -> list[Node]:
    """The simplest parts of which one is zero wherever it is."""
    if isinstance(node, nodes.Mul) and all(factor.scalar for factor in node.args):
        return [part for factor in node.args for part in _vanishing(factor)]
    root = isinstance(node, nodes.Apply) and node.name == "sqrt"
    if root or (isinstance(node, nodes.Power | nodes.Neg) and node.scalar):
        return _vanishing(node.args[0])
    return [] if nodes.rational(node) else [node]
