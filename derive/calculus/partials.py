"""What a derivative is taken by, and how its lines show it: as differentials, or as partial derivatives."""

from __future__ import annotations

from functools import reduce

from derive.calculus.adjoint import Pairing, is_differential
from derive.calculus.problem import Problem
from derive.core import indices, nodes
from derive.core.indices import Entry, Index, Kronecker
from derive.core.nodes import ONE, D, Delta, Grad, Mul, Node, Sym, Transpose


class Differentials:
    """Lines in the differentials of `variables`. Those of the definitions in `varying` follow from them."""

    def __init__(self, problem: Problem, *variables: Sym) -> None:
        self.problem, self.variables = problem, variables
        self.varying = problem.definitions.depending_on(*variables)

    def of(self, node: Node) -> Node:
        return D(node, *self.variables)

    def shown(self, line: Node) -> Node:
        def rule(node: Node, args: list[Node]) -> Node:
            if isinstance(node, D):
                return self.of(node.arg)
            if is_differential(node) and (symbol := self._defined(node)) is not None:
                return self.of(indices.entry(symbol, *args[1:]))
            return node.func(*args)

        return nodes.rewrite(line, rule) if self.varying or type(self) is not Differentials else line

    def _defined(self, differential: Node) -> Sym | None:
        return next((symbol for symbol in self.varying if nodes.delta(symbol) in differential.symbols), None)

    def resolved(self, line: Node) -> Node:
        return line


class Partials(Differentials):
    """Lines in the derivatives by one number, the `target`: a scalar variable, or a general entry."""

    def __init__(self, problem: Problem, target: Node) -> None:
        self.target, self.variable = target, next(s for s in target.symbols if isinstance(s, Sym))
        super().__init__(problem, self.variable)
        self.moved = nodes.delta(self.variable)

    def of(self, node: Node) -> Node:
        return Grad(node, self.target)

    def shown(self, line: Node) -> Node:
        return super().shown(self._leaves(line, waiting=True))

    def resolved(self, line: Node) -> Node:
        return self._leaves(line, waiting=False)

    def _is_linear_array(self, node: Node) -> bool:
        return (
            not node.scalar
            and self.moved in node.symbols
            and (node is self.moved or any(map(self._is_linear_array, node.args)))
        )

    def _leaves(self, node: Node, waiting: bool) -> Node:
        """The derivative of θ'xᵢ or of θₖ may be left `waiting`, for a line of its own."""
        if self.moved not in node.symbols or isinstance(node, D):
            return node
        if node is self.moved:
            return ONE if node.scalar else self.of(self.variable) if waiting else node
        settled = not any(
            isinstance(part, D) or self._defined(part)
            for part in nodes.walk(node)
            if isinstance(part, D | Delta)
        )
        if not (node.scalar and settled and any(map(self._is_linear_array, node.args))):
            return nodes.reassemble(node, [self._leaves(arg, waiting) for arg in node.args])
        if waiting and node.symbols.isdisjoint((self.variable, *self.varying)):
            return self.of(nodes.replace(node, {self.moved: self.variable}))
        own = indices.free(self.target)
        if is_differential(node):
            return reduce(Node.__mul__, map(Kronecker, node.args[1:], own))
        return self.problem.present(Pairing.of(node).entry(self.moved, own))


def general_entry(problem: Problem, variable: Sym, around: Node = ONE) -> Node:
    """The variable with as many subscripts as the reader gives it, or one if it only meets other vectors."""
    parts = problem.parts
    uses = [node.subscripts for node in parts if isinstance(node, Entry) and node.arg is variable]
    dims, depth = indices.axes(variable.shape), max(map(len, uses), default=0)
    picked = (node.arg for node in parts if isinstance(node, Entry) and variable in node.arg.symbols)
    if len(dims) > 1 and any(array.shape[0] == dims[0] != dims[1] for array in picked):
        depth = max(depth, 1)  # as in softmax(Wx)ₖ, whose derivative has a row of W
    if variable.symmetric and depth > len(dims) - 2:
        depth = len(dims)
    elif len(dims) == 1 and not depth and indices.has_indices(problem.expression):
        depth = all(
            _is_multiple(node, variable)
            for node in parts
            if variable in node.symbols and not node.scalar and not isinstance(node, indices.Stack)
        )
    own: list[Index] = []
    scalar = depth == len(dims) and not variable.symmetric
    for axis, dim in enumerate(dims[:depth]):
        used = [subscripts[axis] for subscripts in uses if len(subscripts) > axis]
        like = [node for node in (*used, *parts) if isinstance(node, Index) and node.dim == dim]
        taken = indices.letters(around, *own)
        mine = next((k for k in used if isinstance(k, Index) and k.name in set("ijk") - taken), None)
        others = (problem.expression,) if scalar else ()
        fresh = indices.fresh_index(
            [*like, dim][0], around, *own, *others, wishes="j k i l p q r s" if scalar else "k j i l"
        )
        own.append((fresh if scalar or mine is None else mine).but(limits=False))
    return indices.entry(variable, *own)


def _is_multiple(node: Node, variable: Sym) -> bool:
    arrays = [arg for arg in node.args if not arg.scalar]
    return node is variable or (
        isinstance(node, Transpose | Mul) and len(arrays) == 1 and _is_multiple(arrays[0], variable)
    )


def view_by(problem: Problem, target: Node) -> Differentials:
    variable = next(s for s in target.symbols if isinstance(s, Sym))
    by_number = target.scalar and indices.has_indices(problem.expression) and not variable.symmetric
    return Partials(problem, target) if by_number else Differentials(problem, variable)
