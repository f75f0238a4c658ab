"""A derivative as the rules give it, wherever simplifying it would cost digits.

The simplifier multiplies out differences. On data far from the origin, or where a function has settled, that
leaves a small result as the difference of large ones. So where a difference is gone, both spellings are run
at such points, and the exact value decides between them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from derive.algebra import canonical as c
from derive.algebra.simplify import Simplifier
from derive.calculus.adjoint import Pairing
from derive.calculus.differential import differential, per_unit
from derive.calculus.hessian import directions
from derive.calculus.jacobian import NoFormula, jacobian
from derive.calculus.problem import Problem
from derive.check.draws import Style
from derive.check.point import Point
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.indices import has_indices
from derive.core.nodes import Add, Node, Sym
from derive.operations import is_linear

_FAR = Style(centre=1e7)
_SATURATED = (Style(centre=12), Style(centre=-12))  # scores at which functions have all but settled
_ROUNDING = 1e-12  # a relative error that is no loss
_HOPELESS = 1e-3  # where both have a larger one, the probe itself is ill-conditioned
_MARGIN = 100  # by which the errors must fall, over all the probes together
_SIZES = (7, 5, 6, 3)  # of a probe: no power of 2, by which a mean would be exact
_LARGEST = 8


class Differences:
    """Each method takes a derivative in its simplest form, and returns the form to generate code from."""

    def __init__(self, problem: Problem, value: Node) -> None:
        self.problem, self.value = problem, value
        # A difference that is only summed, as the terms of an objective are, is no matter.
        inner = (arg for part in nodes.walk(self.value) if _is_nonlinear(part) for arg in part.args)
        self._at_risk = not has_indices(self.value) and any(map(_has_difference, inner))

    def gradient(self, simple: Node, variable: Sym) -> Node:
        return self._better(simple, lambda: self._gradient(variable))

    def hvp(self, simple: Node, variable: Sym) -> Node:
        along: dict[Node, Node] = {nodes.delta(v): u for v, u in directions(self.problem).items()}
        return self._better(
            simple, lambda: c.substitute(self._second(variable, *self.problem.variables), along)
        )

    def hessian(self, simple: Node, variable: Sym, by: Sym) -> Node:
        with suppress(NoFormula):
            return self._better(simple, lambda: jacobian(self._second(variable, by), nodes.delta(by)))
        return simple

    def _gradient(self, variable: Sym) -> Node:
        moved = differential(self.value, variable)
        if variable.scalar:
            return per_unit(moved, variable)
        g = Pairing.of(moved).coefficient(nodes.delta(variable))
        return c.product(nodes.HALF, c.add(g, c.transpose(g))) if variable.symmetric else g

    def _second(self, variable: Sym, *by: Sym) -> Node:
        return c.canonical(differential(self._gradient(variable), *by))

    def _better(self, simple: Node, derive: Callable[[], Node]) -> Node:
        if not self._at_risk or has_indices(simple):
            return simple
        form = Simplifier().recognise(derive())
        if _differences(form) <= _differences(c.canonical(simple), root=True):
            return simple
        plain = self.problem.present(form)
        errors = [pair for pair in self._errors(simple, plain) if min(pair) < _HOPELESS]
        gains = sum(ours for ours, _ in errors) > _MARGIN * sum(other for _, other in errors)
        return plain if gains and self.problem.checker.equal(simple, plain).passed else simple

    def _errors(self, simple: Node, plain: Node) -> Iterator[tuple[float, ...]]:
        """Of each, at those points where they differ: with each array far out, with all, and saturated."""
        names = {array.name for array in self.problem.arrays if not array.symmetric}
        simple, plain = _resizable(simple), _resizable(plain)
        variables = [_resizable(variable) for variable in self.problem.variables]
        program = Program([simple, plain], None, variables)
        dims = nodes.dimensions(simple, plain)
        sizes = {dim: dim if isinstance(dim, int) else _SIZES[k % len(_SIZES)] for k, dim in enumerate(dims)}
        movable = [array for array in program.arrays if array.name in names]
        probes = [(far, _FAR) for far in [*([array] for array in movable), movable]]
        if any(isinstance(node, nodes.Apply) for node in nodes.walk(simple)):
            probes += [(variables, style) for style in _SATURATED]
        for far, style in probes:
            point = Point(0, sizes, styles=dict.fromkeys(far, style))
            if not point.has_value(*program.arrays):
                return
            given = {a.name: np.squeeze(point.array(a).astype(float))[()] for a in program.arrays}
            try:
                results = program.kernel(*((sizes | given)[key] for key in program.keys))
            except np.linalg.LinAlgError:
                continue
            if _error(*results) > _ROUNDING and point.has_value(simple):
                exact = np.squeeze(point.evaluate(simple).astype(float))
                yield tuple(max(_error(result, exact), _ROUNDING) for result in results)


def _resizable(root: Any) -> Any:
    """With a name for each literal size that is too large to probe at."""

    def renamed(field: Any) -> Any:
        if isinstance(field, tuple):
            return tuple(map(renamed, field))
        return f"size {field}" if isinstance(field, int) and field > _LARGEST else field

    def rule(node: Node, args: list[Node]) -> Node:
        data = node.fields[: len(node.fields) - len(args)]
        return type(node)(*(data if isinstance(node, nodes.MatrixPower) else map(renamed, data)), *args)

    return nodes.rewrite(root, rule)


def _error(found: np.ndarray, exact: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.abs(found - exact).max() / (np.abs(exact).max() or 1), nan=np.inf))


def _is_nonlinear(node: Node) -> bool:
    if isinstance(node, nodes.Mul | nodes.Hadamard):
        return sum(not arg.scalar for arg in node.args) > 1
    return not isinstance(node, Add | nodes.Neg | nodes.Div | nodes.Named) and not is_linear(node)


def _is_difference(node: Node) -> bool:
    return isinstance(node, Add) and sum(bool(term.symbols) or not term.scalar for term in node.args) > 1


def _has_difference(node: Node) -> bool:
    return any(map(_is_difference, nodes.walk(node)))


def _differences(form: Node, root: bool = False) -> set[Node]:
    """Those in a canonical expression, each in the one form that its multiples and its transpose share."""
    found = (node for node in nodes.walk(form) if isinstance(node, Add) and (root or node is not form))
    turned = (min(node, c.transpose(node), key=lambda x: (x.shape[0] == 1, x.order)) for node in found)
    return {c.scale(1 / c.split(c.terms(node)[0]).coefficient, node) for node in turned}
