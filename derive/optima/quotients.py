"""Objectives that ignore a vector's length: Rayleigh quotients, and others with quadratic divisors."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from derive.algebra import canonical as c
from derive.algebra.factoring import content
from derive.algebra.signs import definiteness, is_nonnegative
from derive.algebra.simplify import Simplifier, cost
from derive.calculus.affine import quadratic_form
from derive.calculus.problem import EMPTY, EQUALS, IFF, PROPORTIONAL, Claim, Problem, Writer, formula
from derive.check.checker import Checker
from derive.core import nodes
from derive.core.indices import Stack
from derive.core.nodes import ONE, ZERO, Node, Num, Relation, Sym
from derive.derivation import Derivation
from derive.message import Message
from derive.notation.latex import math
from derive.optima.eigenproblems import Eigenproblem, between_extremes
from derive.optima.solution import Point, Solution


def rayleigh_quotient(problem: Problem, gradient: Derivation, variable: Sym) -> Solution | None:
    whole = c.canonical(problem.expression)
    bottoms = [s for s in c.split(whole).scalars if variable in s.symbols and _is_denominator(s)]
    if not bottoms or variable.scalar or variable.symmetric or isinstance(gradient.expression, Stack):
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
    writer.state(
        "theorem", Message("steps.rayleigh", matrix=math(present(b))), EMPTY, between_extremes(j, value)
    )
    direction = _direction(writer, gradient, a, b, variable)
    notes = [] if definiteness(b) == 2 else [Message("steps.must-be-definite", matrix=math(present(b)))]
    done = writer.finish(
        Message("steps.stationary", name=math(variable)), variable, value * right, notes, left
    )
    system = present(a), present(b)
    point = Point({variable: variable}, Eigenproblem(variable, value, *system))
    return Solution(
        **vars(done),
        kind="eigenproblem",
        system=system,
        direction=direction,
        points=(point,),
        objective=problem,
    )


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


def with_unit_divisors(problem: Problem, variables: tuple[Sym, ...]) -> tuple[Problem, list[Relation]] | None:
    """The numerator, and constraints that set each divisor to 1, if scaling a variable changes nothing."""
    whole, stretch = c.canonical(problem.expression), Sym("stretch", assumption="positive")
    divisors = {}
    for factor in filter(_is_denominator, c.split(whole).scalars):
        inside = c.split(base := c.base_and_exponent(factor)[0])
        rooted = c.base_and_exponent(factor)[1] is Num(Fraction(-1, 2))
        for part in inside.scalars if inside.coefficient == 1 and len(inside.scalars) > 1 else (base,):
            own = [v for v in variables if v in part.symbols and not v.scalar]
            if (
                len(own) == 1
                and (rooted or is_nonnegative(part))
                and quadratic_form(part, own[0]) is not None
            ):
                divisors[own[0]] = part
    stretched = (nodes.replace(problem.expression, {v: stretch * v}) for v in divisors)
    if not divisors or not all(problem.checker.equal(problem.expression, each).passed for each in stretched):
        return None
    numerator = problem.present(c.substitute(whole, dict.fromkeys(divisors.values(), ONE)))
    relations = [Relation("=", problem.present(part), ONE) for part in divisors.values()]
    return replace(problem, expression=numerator), relations
