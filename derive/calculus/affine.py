"""Expressions that are affine or quadratic in a variable, and their matrices."""

from __future__ import annotations

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.simplify import Simplifier
from derive.calculus.adjoint import Pairing
from derive.calculus.differential import differential
from derive.calculus.jacobian import NoFormula, jacobian
from derive.core import nodes
from derive.core.nodes import ONE, Add, Node, Sym
from derive.operations import said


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
    constants = frozenset(n for n in nodes.walk(form) if isinstance(n, Add) and variable not in n.symbols)
    rest = c.scale(-1, expand(c.substitute(form, {variable: nodes.zero(variable.shape)}), constants))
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


def is_identity(node: Node) -> bool:
    return node is ONE or isinstance(node, nodes.Eye)


def quadratic_form(form: Node, variable: Sym) -> Node | None:
    """The symmetric A of x'Ax or tr(X'AX)."""
    gradient = Pairing.of(differential(form, variable)).coefficient(nodes.delta(variable))
    found = affine(gradient, variable)
    at_zero = c.substitute(form, {variable: nodes.zero(variable.shape)})
    if found and is_identity(found[1]) and nodes.is_zero(found[2]) and nodes.is_zero(at_zero):
        return c.product(nodes.HALF, found[0])
    return None
