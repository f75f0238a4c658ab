"""A homogeneous system with a free scalar, A x = λ B x, and the constraint that gives x its length."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from derive.algebra import canonical as c
from derive.algebra.factoring import content, expand
from derive.algebra.present import plainly
from derive.algebra.signs import definiteness
from derive.calculus.affine import affine, is_identity
from derive.calculus.problem import EMPTY, EQUALS, Claim, formula, sentences
from derive.core import nodes
from derive.core.nodes import ONE, Add, Node, Num, Reduce, Relation, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.optima.rearranging import is_mostly_negative, multiplied_out
from derive.optima.system import Equation, Line, System


@dataclass(frozen=True)
class Eigenproblem:
    """A x = λ B x, or A W = B W Λ, with all its parts as they are shown.

    `length` is the constraint that scales the vector. Without one it has unit length.
    """

    vector: Sym
    value: Sym
    a: Node
    b: Node
    length: Relation | None = None

    @property
    def relation(self) -> Relation:
        left, right = (self.vector if is_identity(m) else m * self.vector for m in (self.a, self.b))
        return Relation("=", left, self.value * right if self.value.scalar else right * self.value)

    @property
    def relations(self) -> tuple[Relation, ...]:
        return (self.relation, *filter(None, [self.length]))


@dataclass(frozen=True)
class Pencil:
    """`value` is what the eigenvalue is in the equation's own scalars."""

    eigenproblem: Eigenproblem
    value: Node
    lines: tuple[Line, ...]
    free: Collection[Node]


def pencil(system: System, equation: Equation, vector: Sym, free: Collection[Node]) -> Pencil | None:
    """The eigenproblem, if the terms fall into two linear groups by the `free` symbols that scale them."""
    if vector.scalar or vector.symmetric or equation.form.indices or equation.form.shape != vector.shape:
        return None
    groups: dict[Node, list[Node]] = {}
    for term in c.terms(multiplied_out(equation.form, vector, *(s for s in free if isinstance(s, Sym)))):
        coefficient, scalars, word = c.split(term)
        own = [s for s in scalars if not s.symbols.isdisjoint(free)]
        cut = len(word) - (word[-1] in free)
        rest = c.product(Num(coefficient), *(s for s in scalars if s not in own), *word[:cut])
        if rest.shape != vector.shape or not rest.symbols.isdisjoint(free):
            return None
        groups.setdefault(c.product(ONE, *own, *word[cut:]), []).append(rest)
    if len(groups) != 2:
        return None
    # The side whose scalars hold fewer symbols above the line is that of A.
    first, second = sorted(groups, key=_degree)
    a, b = (_matrix(c.add(*groups[key]), vector) for key in (first, second))
    if a is None or b is None or not first.scalar or vector in first.symbols | second.symbols:
        return None
    # first A x + second B x = 0
    (k, b), (j, a) = _normalised(system, b), _normalised(system, a)
    value = c.product(c.MINUS_ONE, k, c.reciprocal(j), c.reciprocal(first), second)
    ratio, rest = c.split(value).coefficient, c.join(c.UNIT, *c.split(value)[1:])
    if isinstance(rest, Sym) and ratio > 0 and isinstance(a, Add):
        a, j, value = c.product(Num(1 / ratio), a), c.scale(ratio, j), rest  # (A + A')/2 keeps its half
    if value.scalar and definiteness(c.add(a, c.product(c.MINUS_ONE, value, b))) == 2:
        return None  # as with a ridge penalty: only 0 solves it
    if c.transpose(a) is not a or c.transpose(b) is not b:
        return None
    name = nodes.fresh_name("rho theta tau" if value.scalar else "D E", system.problem.taken)
    symbol = (
        value if isinstance(value, Sym) else Sym(name, value.shape, None if value.scalar else "symmetric")
    )
    present = system.problem.present
    found = Eigenproblem(vector, symbol, present(a), present(b))
    left, right = (nodes.replace(side, {symbol: present(value)}) for side in found.relation.args)
    key = "optima.eigenproblem" if value.scalar else "optima.eigenspace"
    reasons = [Message(key, name=math(vector), value=math(present(value)), matrix=system.math(found.a))]
    if not is_identity(b):
        reasons = [Message(f"{key}-generalised", **reasons[0].arguments, other=system.math(found.b))]
    before = equation.residual / present(c.product(j, first))
    return Pencil(
        found, present(value), equation.then(sentences(*reasons), left, right, before, before).lines, free
    )


def _degree(scalars: Node) -> float:
    exponents = (
        c.base_and_exponent(factor)[1] for factor in (*c.split(scalars).scalars, *c.split(scalars).word)
    )
    return sum(float(k.value) if isinstance(k, Num) else 1 for k in exponents)


def _matrix(linear: Node, vector: Sym) -> Node | None:
    found = affine(linear, vector)
    return found[0] if found and is_identity(found[1]) and nodes.is_zero(found[2]) else None


def _normalised(system: System, matrix: Node) -> tuple[Node, Node]:
    """A number, and the matrix that is left."""
    number = c.split(content(matrix)[0]).coefficient * (-1 if is_mostly_negative(matrix) else 1)
    return Num(number), system.simplified(c.scale(1 / number, matrix))


def scaled(found: Eigenproblem, equations: Sequence[Equation]) -> tuple[Eigenproblem, Equation | None]:
    """With the equation among these that sets x'Bx, or W'BW, to a constant."""
    x = found.vector
    square = c.canonical(x.T * found.b * x)
    square = expand(c.trace(square) if found.value.scalar else square)
    for equation in equations:
        terms = c.terms(expand(equation.form))
        moving = c.add(nodes.zero(equation.form.shape), *(term for term in terms if x in term.symbols))
        constant = c.subtract(moving, expand(equation.form))
        if moving.shape != square.shape or nodes.is_zero(moving) or nodes.is_zero(constant):
            continue
        (j, own), (k, wanted) = (_constant_factor(each, x) for each in (moving, square))
        sign = next((sign for sign in (1, -1) if c.scale(sign, own) is wanted), 0)
        size = c.product(Num(sign), k, c.reciprocal(j), constant)
        if sign and all(map(is_identity, c.split(size).word)) and (size.scalar or not isinstance(size, Add)):
            left = x.T * (x if is_identity(found.b) else found.b * x)
            left = left if left.shape == size.shape else Reduce("tr", left)
            return replace(found, length=Relation("=", left, plainly(size))), equation
    return found, None


def _constant_factor(total: Node, vector: Sym) -> tuple[Node, Node]:
    coefficient, scalars, _ = c.split(content(total)[0])
    factor = c.join(coefficient, [s for s in scalars if vector not in s.symbols], ())
    return factor, c.add(*(c.product(term, c.reciprocal(factor)) for term in c.terms(total)))


def narrated(system: System, pencil: Pencil, equation: Equation, length: Equation | None) -> list[Line]:
    """From the equation and the constraint on its `length`, to which eigenvector is the maximum."""
    found, lines = pencil.eigenproblem, list(pencil.lines)

    def restated(reason: Message, relation: Relation, before: Equation, *given: Relation) -> Line:
        claim = Claim((nodes.zero(before.form.shape), before.residual))
        return Line(reason, relation.left, (EQUALS, relation.right), (claim,), (*found.relations, *given))

    if pencil.value is not found.value:
        reason = Message("optima.name-eigenvalue", name=math(found.value), value=math(pencil.value))
        lines.append(restated(reason, found.relation, equation, Relation("=", found.value, pencil.value)))
    if length is not None and found.length is not None:
        reason = Message("optima.not-zero", name=math(found.vector))
        line = restated(reason, found.length, length)
        same = c.canonical(found.length.left - found.length.right) is length.form
        lines += [*length.lines, replace(line, claims=(), restates=True) if same else line]
        lines += _extremes(system, found, found.length)
    return lines


def _extremes(system: System, found: Eigenproblem, length: Relation) -> list[Line]:
    """What the quadratic form is at an eigenvector, and so which of them is the maximum."""
    x, present = found.vector, system.problem.present
    form, value = x.T * found.relation.left, c.canonical(found.value * length.right)
    form, shown = form if form.scalar else Reduce("tr", form), present(c.trace(value))
    reason = Message("optima.rayleigh-value", row=math(x.T))
    lines = [Line(reason, form, (EQUALS, shown), (Claim((form, shown)),), found.relations)]
    if not found.value.scalar:
        return [
            *lines,
            Line(
                Message(
                    "optima.ky-fan", name=math(x), value=math(found.value), count=math(nodes.Size(x.shape[1]))
                ),
                x,
                (_columns(x),),
            ),
        ]
    return [
        *lines,
        Line(
            Message("optima.rayleigh", form=system.math(form)),
            EMPTY,
            (between_extremes(found.value, found.value),),
        ),
    ]


def _columns(matrix: Sym) -> Math:
    count = math(nodes.Size(matrix.shape[1]))
    return Math(f"= [v_1, ..., v_{count}]", rf"= [v_1, \ldots, v_{{{count.latex}}}]")


def between_extremes(middle: Node, value: Sym) -> Math:
    low, high = (Math(f"{value}_{end}", rf"{math(value).latex}_{{\{end}}}") for end in ("min", "max"))
    return formula(low, Math("<=", r"\le"), middle, Math("<=", r"\le"), high)
