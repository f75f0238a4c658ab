"""One equation is solved for one unknown: as a linear system, or else entry by entry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.algebra import canonical as c
from derive.algebra.present import Presenter
from derive.algebra.signs import definiteness, is_positive, sign_of
from derive.calculus.affine import affine, is_identity
from derive.calculus.problem import EQUALS, Claim, sentences
from derive.core import indices, nodes
from derive.core.nodes import ONE, Add, Node, Num, Sym
from derive.message import Message
from derive.notation.text import text, tokens
from derive.optima import scalars
from derive.optima.rearranging import Cleared, cleared, is_mostly_negative, multiplied_out, target_in
from derive.optima.system import Equation, Line, Root, System


@dataclass(frozen=True)
class Isolated:
    """The `lines` that all the roots share, and each root with the line that gives it."""

    lines: tuple[Line, ...]
    roots: tuple[tuple[Root, tuple[Line, ...]], ...]


class Isolator:
    """`unknowns` are all that are still to be found. A general member is solved for as one symbol."""

    def __init__(self, system: System, equation: Equation, unknown: Sym, unknowns: Sequence[Sym]) -> None:
        self.system, self.equation, self.unknown, self.unknowns = system, equation, unknown, unknowns
        self.opened = multiplied_out(equation.form, unknown)
        self.target = target_in(self.opened, unknown) or unknown
        self.possible = target_in(self.opened, unknown) is not None
        self.symbol = Sym("the unknown", self.target.shape, unknown.assumption)

    def _cleared(self, denominators: bool) -> Cleared:
        form = c.substitute(self.opened, {self.target: self.symbol})
        doubtful = set(self.unknowns) - self.system.positive
        return cleared(form, self.symbol, {*doubtful, self.symbol}, denominators)

    def _restored(self, form: Node) -> Node:
        return c.substitute(form, {self.symbol: self.target})

    @property
    def others(self) -> set[Node]:
        """The other unknowns that the solution would depend on."""
        return set(self._cleared(True).form.symbols.intersection(self.unknowns))

    def linear(self, denominators: bool = False) -> Isolated | None:
        clear, system = self._cleared(denominators), self.system
        if (found := affine(clear.form, self.symbol)) is None:
            return None
        a, b, rhs = (
            system.simplified(part) for part in (_as_scalar(found[0]), _as_scalar(found[1]), found[2])
        )
        if nodes.is_zero(a) or nodes.is_zero(b):
            return None
        number = abs(c.split(a).coefficient) * (-1 if is_mostly_negative(_bracket(a)) else 1)
        a, rhs = (c.product(Num(1 / number), part) for part in (a, rhs))
        present = system.problem.present
        left, right = present(a) * self.target * present(b), present(rhs)
        whole = system.simplified(c.product(c.inverse(a), rhs, c.inverse(b)))
        value = Presenter(*system.problem.models, left, right)(whole)
        if isinstance(value, nodes.Neg) and isinstance(_bracket(a), Add) and is_identity(b):
            value = right / present(a) if a.scalar else nodes.Inverse(present(a)) * right
        notes = [
            note
            for part in (a, b)
            for note in _invertibility(system, part, self.equation.source in system.problem.variables)
        ]
        root = Root(self.unknown, self.target, value, tuple(notes), (present(a), present(b), right))
        if not all(part.scalar for part in (a, b)) and not system.checker([root.definition]).satisfiable:
            return None  # such as the inverse of an outer product
        equation = self._gathered(replace(clear, scale=c.scale(1 / number, clear.scale)), left, right)
        if left is self.target and equation.lines:
            return Isolated(equation.lines, ((replace(root, value=right), ()),))
        divisor = system.math(present(a) * present(b)) if a.scalar and b.scalar else None
        reason = Message("optima.divide", divisor=divisor) if divisor else Message("optima.invert")
        return Isolated(equation.lines, ((root, (_giving(reason, root, equation),)),))

    def entrywise(self) -> Isolated | None:
        clear = self._cleared(True)
        if not (found := scalars.roots(clear.form, self.symbol)):
            return None
        equation = self._separated(clear)
        roots = [
            Root(self.unknown, self.target, _as_radical(self.system.shown(form), equation)) for form in found
        ]
        faults = {root: self._fault(root) for root in roots}
        if not (kept := [root for root, fault in faults.items() if fault is None]):
            return Isolated(equation.lines, ())
        name, branches = self.system.math(self.target), []
        for k, root in enumerate(kept):
            key = "solve" if len(kept) == 1 else "another-root" if k else "first-root"
            reasons = [Message(f"optima.{key}", name=name)]
            reasons += [] if k else filter(None, faults.values())
            each = len(kept) > 1 and not self.unknown.scalar
            root = replace(
                root, notes=(Message("optima.each-entry", name=self.system.math(self.unknown)),) * each
            )
            branches.append((root, (_giving(sentences(*reasons), root, equation),)))
        return Isolated(equation.lines, tuple(branches))

    def _fault(self, root: Root) -> Message | None:
        """None if it is in the domain, and a root of the equation as it was before anything was cleared."""
        if self.unknown.assumption == "positive" and sign_of(c.canonical(root.value)) < 0:
            return Message("optima.outside", root=self.system.math(root.value))  # no point need be sought
        residual = indices.closed(self.system.problem.definitions.show(self.equation.residual))
        checker = self.system.checker([root.definition], [residual])
        if checker.satisfiable and checker.equal(nodes.ZERO, residual).passed:
            return None
        key = "optima.extraneous" if checker.satisfiable else "optima.outside"
        return Message(key, root=self.system.math(root.value))

    def _separated(self, clear: Cleared) -> Equation:
        """With the unknown on the left alone, and a lone term of it free of constants."""
        terms = c.terms(clear.form)
        left = c.add(*(term for term in terms if self.symbol in term.symbols))
        right, factor = c.subtract(left, clear.form), Num(-1 if is_mostly_negative(left) else 1)
        if not isinstance(left, Add):
            coefficient, own, _ = c.split(left)
            factor = c.reciprocal(c.join(coefficient, [s for s in own if self.symbol not in s.symbols], ()))
        left, right = (self._restored(c.product(factor, side)) for side in (left, right))
        scaled = replace(clear, scale=c.product(factor, clear.scale))
        return self._gathered(scaled, self.system.problem.present(left), self.system.shown(right))

    def _gathered(self, clear: Cleared, left: Node, right: Node) -> Equation:
        equation, system = self.equation, self.system
        if (text(left), text(right)) == (text(equation.left), text(equation.right)):
            return equation
        scale = self._restored(clear.scale)
        on_left, factor, on_right = (
            system.problem.present(self._restored(part)) for part in (clear.left, scale, clear.right)
        )
        before = on_left * nodes.hadamard(factor, equation.residual) * on_right
        reasons = [*_scaling(system, scale), *_sides(system, on_left, on_right)]
        reasons.append(Message("optima.gather", name=system.math(self.target)))
        return equation.then(sentences(*reasons), left, right, before, before)


def _as_radical(root: Node, equation: Equation) -> Node:
    """The root of uᵏ = a as a power of a, where that is no longer."""
    if isinstance(root, nodes.Neg):
        return -_as_radical(root.arg, equation)
    if not isinstance(power := equation.left, nodes.Power) or not isinstance(power.base, Sym | indices.Entry):
        return root
    k, a = power.exponent, equation.right
    radical = nodes.Apply("sqrt", a) if k is nodes.TWO else a ** (ONE / k)
    return radical if radical.shape == root.shape and tokens(radical) <= tokens(root) else root


def _giving(reason: Message, root: Root, equation: Equation) -> Line:
    claim = Claim((nodes.zero(equation.residual.shape), equation.residual))
    return Line(reason, root.target, (EQUALS, root.value), (claim,), (root.definition,))


def _scaling(system: System, scale: Node) -> list[Message]:
    scale = c.scale(c.leading_sign(scale), scale) if not isinstance(scale, Add) else scale
    shown = system.problem.present(scale)
    shown = shown.arg if isinstance(shown, nodes.Neg) else shown
    if isinstance(shown, nodes.Div) and shown.top is ONE:
        return [Message("optima.divide", divisor=system.math(shown.bottom))]
    return [] if shown is ONE else [Message("optima.multiply", factor=system.math(shown))]


def _sides(system: System, left: Node, right: Node) -> list[Message]:
    if left is right and left is not ONE:
        return [Message("optima.multiply-both", factor=system.math(left))]
    sides = (("optima.multiply-left", left), ("optima.multiply-right", right))
    return [Message(key, factor=system.math(factor)) for key, factor in sides if factor is not ONE]


def _bracket(form: Node) -> Node:
    """A scalar times a sum as that sum, with the scalar's sign."""
    coefficient, own, word = c.split(form)
    sums = [factor for factor in (*own, *word) if isinstance(factor, Add)]
    return c.scale(coefficient, sums[0]) if len(sums) == 1 and not isinstance(form, Add) else form


def _as_scalar(matrix: Node) -> Node:
    """A multiple of the identity as that multiple."""
    parts = [c.split(term) for term in c.terms(matrix)]
    if all(len(part.word) == 1 and is_identity(part.word[0]) for part in parts):
        return c.add(nodes.ZERO, *(c.join(part.coefficient, part.scalars, ()) for part in parts))
    return matrix


def _invertibility(system: System, form: Node, of_gradient: bool) -> list[Message]:
    _, scalars, word = c.split(form)
    if word and scalars:
        parts = (c.join(c.UNIT, scalars, ()), c.chain(word))
        return [note for part in parts for note in _invertibility(system, part, of_gradient)]
    shown = system.math(system.problem.present(form))
    if form.scalar:
        return [] if is_positive(form) else [Message("steps.nonzero", matrix=shown)]
    if definiteness(form) == 2:
        return [Message("optima.always-invertible", matrix=shown)]
    if of_gradient and len(word) == 2 and c.transpose(word[0]) is word[1]:
        factor = system.math(system.problem.present(word[1]))
        return [Message("steps.needs-full-rank", matrix=shown, factor=factor)]
    return [Message("steps.must-be-invertible", matrix=shown)]
