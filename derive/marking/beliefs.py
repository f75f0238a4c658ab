"""What the writer takes things to be after a slip, so that the slip is counted once."""

from __future__ import annotations

from functools import lru_cache

from derive.check.checker import Checker
from derive.claims.unfold import has_derivative, unfolded
from derive.core import nodes
from derive.core.nodes import D, Derivative, Grad, Node

_MOST_PARTS = 8_000  # of a formula, once the wrong values are put into it


class Beliefs:
    """The wrong value that was last given to each subject; None if that had no meaning."""

    def __init__(self) -> None:
        self.values: dict[Node, Node | None] = {}

    def learn(self, subject: Node, value: Node | None, right: bool) -> None:
        stated = [subject, *([subject.arg] if isinstance(subject, nodes.Named) else [])]
        for node in stated[: 1 + isinstance(stated[-1], Derivative)]:
            self.values.pop(node, None)
            if not right and node.args:
                self.values[node] = value

    def errors(self, shape: nodes.Shape) -> list[Node]:
        """By how much the latest wrong values of this shape are off."""
        known = [(subject, value) for subject, value in self.values.items() if value is not None]
        return [value - subject for subject, value in known if subject.shape == value.shape == shape][-3:]

    def applied(self, root: Node) -> Node | None:
        """`root` as the writer has it. None if a part of it was given a value that does not fit there."""
        if root in self.values:
            return self.values[root]
        changes: dict[Node, Node] = {}
        for node in nodes.walk(root):
            value = self.values[node] if node in self.values else self._read_off(node)
            if value is None or (value.shape != node.shape and not nodes.is_zero(value)):
                return None
            changes |= {node: nodes.spread(value, node.shape)} if value is not node else {}
        result = nodes.replace(root, changes)
        return result if result.order[0] <= _MOST_PARTS else None

    def _read_off(self, node: Node) -> Node | None:
        """The gradient is the coefficient of dw in the differential."""
        for subject, value in reversed(self.values.items()) if isinstance(node, Grad) else ():
            assert isinstance(node, Grad)
            if (
                isinstance(subject, D)
                and _core(subject.arg) is _core(node.arg)
                and node.variables[0] in subject.variables
            ):
                fits = value is not None and value.shape == subject.shape
                return Grad(value, nodes.delta(node.variables[0])) if fits else None
        return node


def _core(node: Node) -> Node:
    return _core(node.arg) if isinstance(node, nodes.Named) else node


@lru_cache(maxsize=256)
def carried_out(root: Node) -> Node:
    """A formula is quicker to evaluate than differences, and stands in once it agrees with them."""

    def rule(node: Node, args: list[Node]) -> Node:
        node = node.func(*args)
        return _formula(node) if isinstance(node, Derivative) else node

    return nodes.rewrite(root, rule) if has_derivative(root) else root


@lru_cache(maxsize=256)
def _formula(derivative: Derivative) -> Node:
    formula = unfolded(derivative)
    checker = Checker(derivative.arg, *derivative.variables, points=3)
    return formula if checker.equal(formula, derivative).passed else derivative
