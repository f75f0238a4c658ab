"""Derivatives carried out, so that a claim can be compared with the terms and factors of the answer."""

from __future__ import annotations

from functools import lru_cache

from derive.algebra import canonical as c
from derive.algebra.present import Presenter
from derive.algebra.simplify import Simplifier
from derive.calculus.adjoint import Pairing
from derive.calculus.differential import differential
from derive.calculus.jacobian import NoFormula, jacobian
from derive.core import nodes
from derive.core.nodes import D, Delta, Derivative, Grad, Named, Node, Sym


def has_derivative(*roots: Node) -> bool:
    return any(isinstance(node, Derivative) for node in nodes.walk(*roots))


def differentiated(root: Node) -> list[Node]:
    """The operands of the innermost derivatives."""
    operands = (node.arg for node in nodes.walk(root) if isinstance(node, Derivative))
    return list(dict.fromkeys(operand for operand in operands if not has_derivative(operand)))


def written_out(root: Node) -> Node:
    return nodes.rewrite(root, lambda node, args: args[0] if isinstance(node, Named) else node.func(*args))


def tidied(node: Node, *models: Node) -> Node:
    """In its shortest spelling, which follows that of the `models`."""
    plain = [written_out(model) for model in models if not has_derivative(model)]
    return Presenter(*plain)(Simplifier(*plain)(c.canonical(written_out(node))))


@lru_cache(maxsize=256)
def unfolded(root: Node) -> Node:
    """A derivative that has no formula stays as it is, and the checker takes it as a difference."""

    def rule(node: Node, args: list[Node]) -> Node:
        node = node.func(*args)
        if not isinstance(node, Derivative) or has_derivative(node.arg):
            return node
        try:
            return nodes.spread(_carried_out(node), node.shape)
        except NoFormula:
            return node

    return nodes.rewrite(root, rule)


def _carried_out(node: Derivative) -> Node:
    inside, variable = written_out(node.arg), node.variables[0]
    if isinstance(node, D):
        return differential(inside, *node.variables)
    if isinstance(variable, Delta):  # the gradient that is read off a differential
        plain = Sym(nodes.fresh_name("step", nodes.names_in(inside)), variable.shape, variable.assumption)
        gradient = _carried_out(Grad(nodes.replace(inside, {variable: plain}), plain))
        return nodes.replace(gradient, {plain: variable})
    line, moved = differential(inside, variable), nodes.delta(variable)
    if nodes.is_zero(line):
        return nodes.zero(node.shape)
    if not inside.scalar:
        return tidied(jacobian(c.canonical(line), moved), inside)
    gradient = Pairing.of(line).coefficient(moved)
    return tidied((gradient + gradient.T) / 2 if variable.symmetric else gradient, inside)
