"""Convex, concave, neither or unknown: argued from structure, or shown by witness points. Never guessed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from derive.algebra import canonical as c
from derive.algebra import identities
from derive.algebra.factoring import expand
from derive.algebra.forms import matrix_form
from derive.algebra.signs import is_positive, sign_of
from derive.algebra.simplify import Simplifier, everywhere
from derive.calculus.adjoint import Pairing
from derive.calculus.curvature import Curvature, combined, curvature, has_convex_domain, is_smooth, on_domain
from derive.calculus.differential import differential, per_unit
from derive.calculus.hessian import directions
from derive.calculus.problem import AT_LEAST, AT_MOST, EQUALS, Claim, Piece, Problem, Writer, formula
from derive.check.chords import Chord, chords, spelled
from derive.conditions import stated
from derive.core import indices, nodes
from derive.core.nodes import ZERO, D, Node, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.step import Step

Kind = Literal["convex", "concave", "neither", "unknown"]
_KINDS: dict[int, Kind] = {0: "convex", 1: "convex", -1: "concave"}
_MOST_CONDITIONS = 6
_CONSTANT = Math("+ const", r"+ \mathrm{const}")


@dataclass(frozen=True)
class Convexity:
    """`argument` is the conclusion in words and `steps` are its lines.

    For `neither`, `witnesses` are a chord that the objective rises above and one that it dips below.
    """

    kind: Kind
    argument: Message
    steps: tuple[Step, ...] = ()
    witnesses: tuple[Chord, ...] = ()

    @property
    def verified(self) -> bool:
        return all(step.status not in ("failed", "not checked") for step in self.steps)

    def __str__(self) -> str:
        return str(self.argument)


@dataclass(frozen=True)
class _Part:
    """A part of the objective with its curvature, and its second differential if that is what shows it."""

    form: Node
    sign: int
    second: Node | None


def convexity(problem: Problem) -> Convexity:
    # An argument can take long, so a first look asks whether it is neither, even with positive data.
    composed = curvature(c.canonical(problem.expression), problem.variables) is not None
    positive = {s: Sym(s.name, s.shape, "positive") for s in _signless(problem)}
    if not composed and (found := chords(nodes.replace(problem.expression, positive), problem.variables, 1)):
        return _neither(found)
    parts = _argue(problem)
    if parts is None and (matrices := matrix_form(problem.expression)) not in (None, problem.expression):
        problem = replace(problem, expression=matrices, written=problem.expression)
        parts = _argue(problem)
    if parts is not None:
        sign = combined([part.sign for part in parts]) or 0
        steps = _write(problem, parts)
        if all(step.status != "failed" for step in steps):
            key = "steps.is-affine" if sign == 0 else f"steps.is-{_KINDS[sign]}"
            return Convexity(_KINDS[sign], Message(key), steps)
        return Convexity("unknown", Message("steps.some-failed"), steps)
    if condition := _condition(problem):
        return Convexity("unknown", condition)
    if found := chords(problem.expression, problem.variables):
        return _neither(found)
    return Convexity("unknown", Message("steps.is-unknown"))


def curvature_sign(problem: Problem) -> Curvature:
    """What the structure alone shows, with no lines and no search for witnesses."""
    parts = _argue(problem)
    if parts is None and (matrices := matrix_form(problem.expression)) not in (None, problem.expression):
        parts = _argue(replace(problem, expression=matrices))
    return None if parts is None else combined([part.sign for part in parts])


def _neither(found: tuple[Chord, ...]) -> Convexity:
    ends = [spelled(end) for chord in found for end in (chord.start, chord.end)]
    return Convexity(
        "neither", Message("steps.is-neither", **dict(zip("abcd", ends, strict=True))), (), found
    )


def _signless(problem: Problem) -> list[Sym]:
    plain = (s for s in problem.arrays if type(s) is Sym and s not in problem.variables)
    return [s for s in plain if s.assumption is None and 1 in s.shape]


def _argue(problem: Problem) -> list[_Part] | None:
    """The whole by its Hessian, or else term by term."""
    variables, simplifier = problem.variables, Simplifier(problem.expression)
    if not has_convex_domain(problem.expression, variables):
        return None
    whole = simplifier.recognise(c.canonical(problem.expression))
    split = expand(simplifier.recognise(everywhere(whole, identities.logarithms)))
    for pieces in dict.fromkeys([(whole,), *map(c.terms, (whole, expand(whole, simplifier.kept), split))]):
        parts = [_settle(problem, piece) for piece in pieces if not piece.symbols.isdisjoint(variables)]
        if all(parts) and combined([part.sign for part in parts if part]) is not None:
            return [part for part in parts if part]
    return None


def _settle(problem: Problem, form: Node) -> _Part | None:
    for second in _second_differentials(problem, form) if is_smooth(form, problem.variables) else ():
        sign: Curvature = 0 if nodes.is_zero(second) else sign_of(on_domain(second, form)) or None
        if sign is not None:
            return _Part(form, sign, second)
    sign = curvature(form, problem.variables)
    return None if sign is None else _Part(form, sign, None)


def _second_differentials(problem: Problem, form: Node) -> Iterator[Node]:
    """Spellings of the curvature along the problem's directions. One of them may show its sign."""
    simplifier = Simplifier(problem.expression)
    along = {nodes.delta(variable): direction for variable, direction in directions(problem).items()}

    def move(node: Node) -> Node:
        return c.canonical(nodes.replace(differential(node, *problem.variables), along))

    def spellings(second: Node) -> Iterator[Node]:
        yield second
        yield simplifier(second)
        yield expand(simplifier(second), simplifier.kept)
        if len(along) > 1:
            yield _completed_squares(expand(second), [v for v in along.values() if v.scalar])

    if len(problem.variables) == 1 and not indices.has_indices(form):
        ((moved, direction),) = along.items()
        g = simplifier(Pairing.of(differential(form, *problem.variables)).coefficient(moved))
        yield from spellings(c.total(c.hadamard(direction, simplifier(move(g)))))
    yield from spellings(move(simplifier(move(simplifier(form)))))


def _completed_squares(form: Node, scalars: list[Sym]) -> Node:
    """av² + bv = (2av + b)²/4a - b²/4a, for each scalar direction v in turn."""

    def by(node: Node, v: Sym) -> Node:
        return expand(per_unit(differential(node, v), v))

    squares = []
    for v in scalars:
        slope = by(form, v)
        twice = by(slope, v)
        if is_positive(twice) or is_positive(c.scale(-1, twice)):
            squares.append(c.product(nodes.HALF, c.reciprocal(twice), c.power(slope, nodes.TWO)))
            form = expand(c.subtract(form, squares[-1]))
    return c.add(form, *squares)


def _write(problem: Problem, parts: list[_Part]) -> tuple[Step, ...]:
    writer, present = Writer(problem), problem.present
    along = {nodes.delta(variable): direction for variable, direction in directions(problem).items()}
    if len(parts) > 1:
        terms = nodes.plus(*(present(part.form) for part in parts))
        slopes = (D(side, *problem.variables) for side in (problem.expression, terms))
        writer.write(
            Message("steps.term-by-term"),
            problem.named,
            EQUALS,
            terms,
            _CONSTANT,
            claims=[Claim(tuple(slopes))],
        )
    for part in parts:
        term = problem.expression if len(parts) == 1 else present(part.form)
        if part.second is None:
            kind = Message(f"steps.{_KINDS[part.sign]}")
            writer.state("theorem", Message("steps.composition", kind=kind), Math("", ""), term)
            continue
        shown = present(part.second)
        # The checker moves along dw, so the claim is made with dw in place of the direction.
        moving = nodes.replace(shown, {direction: moved for moved, direction in along.items()})
        claims = [Claim((D(D(term, *problem.variables), *problem.variables), moving))]
        claims += [Claim((shown * part.sign,), "nonnegative")] * abs(part.sign)
        bound: list[Piece] = [AT_LEAST if part.sign > 0 else AT_MOST, ZERO] * abs(part.sign)
        reason = Message(
            "steps.squares" if part.sign else "steps.no-curvature",
            term=math(problem.named if len(parts) == 1 else term),
        )
        pieces = _quadratic_form(problem), EQUALS, shown, *bound
        writer.write(reason, *pieces, claims=claims, rules=["curvature"], uses=_signs_used(part.second, part))
    return writer.steps()


def _signs_used(second: Node, part: _Part) -> dict[str, str]:
    """The assumptions without which the form no longer shows its sign. Random points often miss these."""

    def shows_sign(symbol: Sym, assumption: str | None) -> bool:
        changes: dict[Node, Node] = {symbol: Sym(symbol.name, symbol.shape, assumption)}
        return sign_of(on_domain(*(c.substitute(node, changes) for node in (second, part.form)))) == part.sign

    return {
        symbol.name: symbol.assumption
        for symbol in nodes.walk(second)
        if isinstance(symbol, Sym)
        and symbol.assumption not in (None, "symmetric")
        and not shows_sign(symbol, "symmetric" if symbol.symmetric else None)
    }


def _quadratic_form(problem: Problem) -> Math:
    """v'Hv."""
    (first, v), *others = directions(problem).items()
    if others or first.shape[1:] != (1,):
        return Math(
            "<v, H v>" if others else f"<{v}, H[{v}]>",
            r"\langle v, H v \rangle" if others else rf"\langle {math(v).latex}, H[{math(v).latex}] \rangle",
        )
    hessian = problem.operator("hessian", first)
    return Math(f"{math(v.T)}*{hessian}*{v}", formula(v.T, hessian, v).latex)


def _condition(problem: Problem) -> Message | None:
    """Data, such as a penalty weight, whose being positive would let the structure settle it."""

    def argue(chosen: list[Sym]) -> list[_Part] | None:
        changes = {s: Sym(s.name, s.shape, "positive") for s in chosen}
        return _argue(replace(problem, expression=nodes.replace(problem.expression, changes)))

    chosen = _signless(problem)
    parts = argue(chosen) if 0 < len(chosen) <= _MOST_CONDITIONS else None
    if not parts:
        return None
    for symbol in list(chosen):
        fewer = [other for other in chosen if other is not symbol]
        chosen = fewer if fewer and argue(fewer) else chosen
    kind = Message(f"steps.{_KINDS[combined([part.sign for part in parts]) or 0]}")
    return Message(
        "steps.is-conditional", kind=kind, assumptions=stated({s.name: "positive" for s in chosen})
    )
