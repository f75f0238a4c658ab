"""Convexity by composition, for what a Hessian cannot settle: corners, and log-sum-exp.

Each function takes a canonical expression, and speaks of all its entries at once.
"""

from __future__ import annotations

from fractions import Fraction

from derive.algebra import canonical as c
from derive.algebra.signs import definiteness, is_nonnegative, is_positive, sign_of
from derive.algebra.simplify import Simplifier
from derive.calculus.pieces import curvature_in_pieces
from derive.core import nodes
from derive.core.indices import Entry, SumOver
from derive.core.nodes import HALF, Add, Apply, Call, Hadamard, Inverse, Mul, Node, Num, Power, Reduce, Sym
from derive.operations import OPERATIONS, said

# 0 is affine, 1 convex, -1 concave, and None unknown.
Curvature = int | None


def combined(curvatures: list[Curvature]) -> Curvature:
    kinds = set(curvatures) - {0}
    return kinds.pop() if len(kinds) == 1 else None if kinds else 0


def curvature(node: Node, variables: tuple[Sym, ...]) -> Curvature:
    if node.symbols.isdisjoint(variables) or isinstance(node, Sym):
        return 0
    match node:
        case Add():
            return combined([curvature(term, variables) for term in node.args])
        case nodes.Transpose(u) | nodes.Diag(u) | nodes.Diagonal(u) | Entry(u) | SumOver(_, u):
            return curvature(u, variables)
        case Mul() | Hadamard():
            return _product(node, variables)
        case Apply("log", u) if _log_convex(u, variables):
            return 1
        case Apply("log", Call(name, u)) if (outer := OPERATIONS[name].log_curvature) is not None:
            return _composed(outer, OPERATIONS[name].increasing, curvature(u, variables))
        case Call("where") if node.args[0].symbols.isdisjoint(variables):
            return combined([curvature(branch, variables) for branch in node.args[1:]])
        case Call("where"):
            return curvature_in_pieces(
                node,
                lambda part: not part.symbols.isdisjoint(variables),
                lambda part: curvature(part, variables) == 0,
            )
        case Call(name):
            known, inner = OPERATIONS[name], combined([curvature(u, variables) for u in node.args])
            return inner if known.curvature == 0 else _composed(known.curvature, known.increasing, inner)
        case Power(base, Num(k)):
            return _power(base, k, variables)
    return None


def _composed(outer: Curvature, increasing: bool, inner: Curvature) -> Curvature:
    return outer if inner == 0 or (increasing and inner == outer) else None


def _power(base: Node, exponent: Fraction | int, variables: tuple[Sym, ...]) -> Curvature:
    inner = curvature(base, variables)
    if exponent >= HALF.value and _is_squared_norm(base, variables):
        return 1
    if exponent > 1 and (exponent % 2 == 0 or is_nonnegative(base)):
        return _composed(1, is_nonnegative(base), inner)
    if 0 < exponent < 1:
        return _composed(-1, True, inner)
    return 1 if exponent < 0 and is_positive(base) and inner in (0, -1) else None


def _is_squared_norm(node: Node, variables: tuple[Sym, ...]) -> bool:
    """Is it a constant that is not negative, plus squared norms of affine expressions?"""
    return all(
        is_nonnegative(term) and (term.symbols.isdisjoint(variables) or _is_square(term, variables))
        for term in c.terms(node)
    )


def _is_square(term: Node, variables: tuple[Sym, ...]) -> bool:
    moving = [f for f in c.split(term).scalars + c.split(term).word if not f.symbols.isdisjoint(variables)]
    match moving:
        case [Power(base, nodes.TWO)]:
            return curvature(base, variables) == 0
        case [Mul() as square] | [Reduce("tr", Mul() as square)]:
            ends = [f for f in square.args if not f.symbols.isdisjoint(variables)]
            return (
                len(ends) == 2
                and definiteness(square) > 0
                and c.transpose(ends[0]) is ends[1]
                and curvature(ends[1], variables) == 0
            )
    return False


def _product(node: Node, variables: tuple[Sym, ...]) -> Curvature:
    moving = [arg for arg in node.args if not arg.symbols.isdisjoint(variables)]
    if len(moving) == 2 and c.is_closed(node) and len(node.args) == 2 and c.transpose(moving[0]) is moving[1]:
        return _power(moving[1], 2, variables)
    inner = curvature(moving[0], variables) if len(moving) == 1 else None
    for constant in (arg for arg in node.args if arg not in moving and inner):
        inner = (inner or 0) * sign_of(constant) or None
    return inner


def _log_convex(node: Node, variables: tuple[Sym, ...]) -> bool:
    """Sums and products of exponentials of convex functions have convex logarithms."""
    if node.symbols.isdisjoint(variables):
        return is_nonnegative(node)
    if isinstance(node, Apply):
        return node.name == "exp" and curvature(node.arg, variables) in (0, 1)
    if isinstance(node, SumOver):
        return _log_convex(node.arg, variables)
    return isinstance(node, Add | Mul | Hadamard | nodes.Transpose) and all(
        _log_convex(arg, variables) for arg in node.args
    )


def has_convex_domain(expression: Node, variables: tuple[Sym, ...]) -> bool:
    """Does every condition for being defined hold always, or say that a concave function is positive?"""
    recognise = Simplifier().recognise
    for node in nodes.walk(expression):
        if node.symbols.isdisjoint(variables):
            continue
        operand = node.args[-1 if isinstance(node, nodes.Div | Call) else 0] if node.args else node
        form = recognise(c.canonical(operand))
        match node:
            case _ if form.symbols.isdisjoint(variables):
                fine = True
            case Apply() | nodes.Combine() if isinstance(holds := said(node, "domain"), nodes.Relation):
                form = recognise(c.canonical(holds.left - holds.right))
                form = _without_positive_factors(form)
                fine = is_positive(form) or curvature(form, variables) in (0, -1) or _below_one(form)
                fine = fine or (holds.sign == ">=" and is_nonnegative(form))
            case Power(_, exponent):
                k = c.canonical(exponent)
                whole = isinstance(k, Num) and k.value.denominator == 1
                root = (
                    isinstance(k, Num)
                    and k.value > 0
                    and (is_nonnegative(form) or curvature(form, variables) in (0, -1))
                )
                fine = is_positive(form) or root or (whole and is_nonnegative(k))
            case nodes.Div():
                fine = is_positive(form)
            case Inverse() | Reduce("logdet"):
                fine = definiteness(form) == 2
            case _:
                fine = True
        if not fine:
            return False
    return True


def _without_positive_factors(form: Node) -> Node:
    if not (isinstance(form, Mul) and form.scalar and not c.is_closed(form)):
        return form
    return c.product(nodes.ONE, *(factor for factor in form.args if not is_positive(factor)))


def _below_one(form: Node) -> bool:
    """Is it 1 - σ(u), which is never 0?"""
    rest = c.subtract(nodes.ONE, form)
    return isinstance(rest, Apply) and rest.name == "sigmoid"


def is_smooth(form: Node, variables: tuple[Sym, ...]) -> bool:
    """A Hessian says nothing about a corner, and a root of something that can be 0 may hide one."""
    for node in nodes.walk(form):
        if not node.symbols.isdisjoint(variables):
            if said(node, "kink") is not None:
                return False
            root = isinstance(node, Power) and not (
                isinstance(node.exponent, Num) and node.exponent.value.denominator == 1
            )
            if root and not is_positive(node.args[0]) and curvature(node.args[0], variables) != 0:
                return False
    return True


def on_domain(expression: Node, form: Node) -> Node:
    """`expression`, with a positive symbol for each part that must be positive for `form` to be defined."""
    changes: dict[Node, Node] = {}
    for node in nodes.walk(form):
        unary = isinstance(node, Apply) and node.symbols
        if unary and said(node, "domain") is nodes.Relation(">", node.arg, nodes.ZERO):
            open_signs = [f for f in c.entry_factors(node.arg) if not is_positive(f)]
            part = c.base_and_exponent(open_signs[0]) if len(open_signs) == 1 else (node.arg, nodes.ONE)
            if part[1] in (nodes.ONE, c.MINUS_ONE):
                positive = Sym(f"positive {len(changes)}", part[0].shape, "positive")
                for sign in (1, -1):
                    old, new = c.scale(sign, part[0]), c.scale(sign, positive)
                    changes |= {c.transpose(old): c.transpose(new), old: new}
    return c.substitute(expression, changes)
