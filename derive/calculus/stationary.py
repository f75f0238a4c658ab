"""Where the gradient vanishes: linear equations solved, and quotients of quadratic forms as eigenproblems."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from derive.algebra import canonical as c
from derive.algebra.factoring import content, expand
from derive.algebra.present import Presenter
from derive.algebra.signs import definiteness, is_positive
from derive.algebra.simplify import Simplifier, cost
from derive.calculus.adjoint import Pairing
from derive.calculus.differential import differential
from derive.calculus.jacobian import NoFormula, jacobian
from derive.calculus.problem import (
    EMPTY,
    EQUALS,
    IFF,
    PROPORTIONAL,
    Claim,
    Problem,
    Writer,
    formula,
)
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.indices import Stack
from derive.core.nodes import ONE, ZERO, Node, Num, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math
from derive.operations import said


@dataclass(frozen=True, repr=False)
class Solution(Derivation):
    """A closed form of `system` = (A, B, C), which stands for A X B = C, or the eigenproblem of (A, B).

    An absent factor is 1. An eigenproblem whose A has rank one also has a `direction`.
    """

    kind: Literal["closed-form", "eigenproblem"] = "closed-form"
    system: tuple[Node, ...] = field(default_factory=tuple)
    direction: Node | None = None


def stationary_point(problem: Problem, gradient: Derivation, variable: Sym) -> Solution | None:
    if isinstance(gradient.expression, Stack):
        return None
    solution = _linear(problem, gradient, variable) or _eigenproblem(problem, gradient, variable)
    # A formula with no value at any point, such as the inverse of an outer product, is no solution.
    return solution if solution and (solution.verified or solution.failed) else None


def affine(form: Node, variable: Sym) -> tuple[Node, Node, Node] | None:
    """A, B and C, if `form` is A X B - C for constant A, B and C."""
    moved = nodes.delta(variable)
    linear = Simplifier(form).recognise(c.canonical(differential(form, variable)))
    linear = linear if variable not in linear.symbols else expand(linear)
    if (
        variable in linear.symbols
        or nodes.is_zero(linear)
        or any(_is_jump(n, variable) for n in nodes.walk(form))
    ):
        return None
    rest = c.scale(-1, expand(c.substitute(form, {variable: nodes.zero(variable.shape)})))
    if variable.shape[1] == 1:
        try:
            return jacobian(linear, moved), ONE, rest
        except NoFormula:
            return None
    sides = [_around(term, moved) for term in c.terms(expand(linear))]
    if None in sides:
        return None
    pairs = [side for side in sides if side]
    if len({right for _, _, right in pairs}) == 1:
        return c.add(*(c.product(s, left) for s, left, _ in pairs)), pairs[0][2], rest
    if len({left for _, left, _ in pairs}) == 1:
        return pairs[0][1], c.add(*(c.product(s, right) for s, _, right in pairs)), rest
    return None


def _is_jump(node: Node, variable: Sym) -> bool:
    """sign and step have the derivative 0, yet are not constant."""
    return isinstance(node, nodes.Entrywise) and said(node, "kink") is not None and variable in node.symbols


def _around(term: Node, moved: Node) -> tuple[Node, Node, Node] | None:
    coefficient, scalars, word = c.split(term)
    if moved not in word:
        return None
    k = word.index(moved)
    left, right = (
        c.product(nodes.eye(dim), *part)
        for dim, part in zip(moved.shape, (word[:k], word[k + 1 :]), strict=True)
    )
    return c.join(coefficient, scalars, ()), left, right


def _is_identity(node: Node) -> bool:
    return node is ONE or isinstance(node, nodes.Eye)


def _linear(problem: Problem, gradient: Derivation, variable: Sym) -> Solution | None:
    g = c.canonical(gradient.expression)
    # A factor that only divides the whole gradient cannot make it vanish.
    divisors = [s for s in c.split(g).scalars if variable not in s.symbols and _divides(s)]
    found = affine(c.product(g, *map(c.reciprocal, divisors)), variable)
    if found is None:
        return None
    simplifier, present = Simplifier(problem.expression), problem.present
    a, b, rhs = (simplifier(part) for part in found)
    common = c.product(_scale_of(a), _scale_of(b))
    a, b = (simplifier(_divided(part, _scale_of(part))) for part in (a, b))
    rhs = simplifier(_divided(rhs, common))
    whole = simplifier(c.product(c.inverse(a), rhs, c.inverse(b)))
    factors = [present(part) for part in (a, b)]
    lhs = (ONE if _is_identity(a) else factors[0]) * variable * (ONE if _is_identity(b) else factors[1])
    solution = Presenter(problem.expression, lhs, present(rhs))(whole)

    writer = Writer(problem)
    scale = present(c.product(common, *divisors))
    claim = Claim((gradient.expression, scale * (lhs - present(rhs))))
    fraction = isinstance(scale.arg if isinstance(scale, nodes.Neg) else scale, nodes.Div)
    key = "steps.set-to-zero" if scale is ONE else "steps.multiply-out" if fraction else "steps.divide-out"
    factor = present(c.reciprocal(c.canonical(scale))) if fraction else scale
    reason = Message(
        key, gradient=formula(gradient.subject, EQUALS, gradient.expression), factor=math(factor)
    )
    writer.write(
        reason,
        formula(gradient.subject, EQUALS, ZERO, IFF),
        lhs,
        EQUALS,
        present(rhs),
        claims=[claim],
        rules=["linear-system"],
    )
    notes = [
        note for part in (a, b) if not _is_identity(part) for note in _invertibility(part, present(part))
    ]
    if lhs is not variable:
        back = Claim((nodes.zero(variable.shape), nodes.replace(gradient.expression, {variable: solution})))
        claims = [Claim((present(rhs), nodes.replace(lhs, {variable: solution}))), back]
        writer.write(
            Message("steps.solve"),
            variable,
            EQUALS,
            solution,
            claims=claims,
            rules=["solve"],
            checker=Checker(problem.expression, solution),
        )
    done = writer.finish(Message("steps.stationary", name=math(variable)), variable, solution, notes)
    return Solution(**vars(done), system=(present(a), present(b), present(rhs)))


def _divides(factor: Node) -> bool:
    exponent = c.base_and_exponent(factor)[1]
    return is_positive(factor) or (isinstance(exponent, Num) and exponent.value < 0)


def _scale_of(matrix: Node) -> Node:
    """The signed constant by which both sides can be divided."""
    common, rest = content(matrix)
    coefficient, scalars, _ = c.split(common)
    negative = 2 * sum(c.split(term).coefficient < 0 for term in c.terms(rest)) > len(c.terms(rest))
    return c.join(-coefficient if negative else coefficient, [s for s in scalars if _divides(s)], ())


def _divided(total: Node, factor: Node) -> Node:
    return c.add(nodes.zero(total.shape), *(c.product(term, c.reciprocal(factor)) for term in c.terms(total)))


def _invertibility(form: Node, shown: Node) -> list[Message]:
    word = c.split(form).word
    if definiteness(form) == 2:
        return [Message("steps.always-invertible", matrix=math(shown))] if not form.scalar else []
    if len(word) == 2 and c.transpose(word[0]) is word[1]:
        return [Message("steps.needs-full-rank", matrix=math(shown), factor=math(word[1]))]
    return [Message("steps.nonzero" if form.scalar else "steps.must-be-invertible", matrix=math(shown))]


def quadratic_form(form: Node, variable: Sym) -> Node | None:
    """The symmetric A of x'Ax or tr(X'AX)."""
    slope = Pairing.of(differential(form, variable)).coefficient(nodes.delta(variable))
    found = affine(slope, variable)
    at_zero = c.substitute(form, {variable: nodes.zero(variable.shape)})
    if found and _is_identity(found[1]) and nodes.is_zero(found[2]) and nodes.is_zero(at_zero):
        return c.product(nodes.HALF, found[0])
    return None


def _eigenproblem(problem: Problem, gradient: Derivation, variable: Sym) -> Solution | None:
    whole = c.canonical(problem.expression)
    bottoms = [s for s in c.split(whole).scalars if variable in s.symbols and _is_denominator(s)]
    if not bottoms or variable.scalar or variable.symmetric:
        return None
    bottom = c.reciprocal(c.product(*bottoms))
    forms = [quadratic_form(part, variable) for part in (c.product(whole, bottom), bottom)]
    if forms[0] is None or forms[1] is None:
        return None
    simplifier, present = Simplifier(problem.expression), problem.present
    # (A + A')/2 and (B + B')/2 have the same eigenproblem without their halves.
    halves = all(c.split(content(form)[0]).coefficient == nodes.HALF.value for form in forms if form)
    a, b = (simplifier(c.scale(1 + halves, form)) for form in forms if form)
    left, right = (present(c.product(matrix, variable)) for matrix in (a, b))
    j, value = problem.named, Sym(nodes.fresh_name("lambda mu nu", problem.taken))

    writer = Writer(problem)
    top = nodes.Num(2 - halves) * (left - j * right)
    rewritten = top / present(bottom)
    writer.write(
        Message("steps.common-denominator"),
        gradient.subject,
        EQUALS,
        rewritten,
        claims=[Claim((gradient.expression, rewritten))],
        rules=["eigenproblem"],
    )
    claim = Claim((gradient.expression * present(bottom), top))
    writer.write(
        Message("steps.eigenproblem", value=math(j)),
        formula(gradient.subject, EQUALS, ZERO, IFF),
        left,
        EQUALS,
        j * right,
        claims=[claim],
        rules=["eigenproblem"],
    )
    extremes = [Math(f"{value}_{end}", rf"{math(value).latex}_{{\{end}}}") for end in ("min", "max")]
    bounds = formula(extremes[0], Math("<=", r"\le"), j, Math("<=", r"\le"), extremes[1])
    writer.state("theorem", Message("steps.rayleigh", matrix=math(present(b))), EMPTY, bounds)
    direction = _direction(writer, gradient, a, b, variable)
    notes = [] if definiteness(b) == 2 else [Message("steps.must-be-definite", matrix=math(present(b)))]
    done = writer.finish(
        Message("steps.stationary", name=math(variable)), variable, value * right, notes, left
    )
    return Solution(**vars(done), kind="eigenproblem", system=(present(a), present(b)), direction=direction)


def _is_denominator(factor: Node) -> bool:
    exponent = c.base_and_exponent(factor)[1]
    return isinstance(exponent, Num) and exponent.value < 0


def _direction(writer: Writer, gradient: Derivation, a: Node, b: Node, variable: Sym) -> Node | None:
    """If A = uu', then Aw points along u whatever w is, and the one eigenvector that counts is B⁻¹u."""
    word = c.split(a).word
    cuts = [k for k, atom in enumerate(word) if k and atom.shape[0] == 1]
    if not cuts or variable.shape[1] != 1:
        return None
    present = writer.problem.present
    u = min(
        (c.scale(sign, c.chain(word[: cuts[0]])) for sign in (1, -1)),
        key=lambda form: (form not in present.spelled, cost(form)),
    )
    image, direction = present(c.product(a, variable)), present(c.product(c.inverse(b), u))
    claims = [Claim((present(u), image), "proportional")]
    writer.write(
        Message("steps.rank-one"), image, PROPORTIONAL, present(u), claims=claims, rules=["rank-one"]
    )
    back = Claim((nodes.zero(variable.shape), nodes.replace(gradient.expression, {variable: direction})))
    writer.write(
        Message("steps.direction"),
        variable,
        PROPORTIONAL,
        direction,
        claims=[back],
        rules=["rank-one"],
        checker=Checker(writer.problem.expression, direction),
    )
    return direction
