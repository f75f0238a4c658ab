"""A differential as a line: the same terms, with constants at the front and what plainly cancels gone."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from derive.algebra import canonical as c
from derive.calculus.adjoint import is_linear
from derive.calculus.differential import entry_factors
from derive.core import nodes
from derive.core.indices import Entry, SumOver
from derive.core.nodes import ONE, Add, Combine, D, Delta, Div, Eye, Mul, Neg, Node, Num

Present = Callable[[Node], Node]


def scaled(present: Present, scalars: list[Node], body: Node) -> Node:
    """`body` times canonical scalars, which are set out as a coefficient is."""
    slot = Delta("·")
    frame = present(c.product(*scalars, slot))
    return nodes.rewrite(
        frame,
        lambda node, args: (
            body if node is slot else nodes.reassemble(node, args) if slot in node.symbols else node
        ),
    )


def positives_first(parts: list[Node]) -> Node:
    return nodes.plus(nodes.ZERO, *sorted(parts, key=lambda part: isinstance(part, Neg)))


def _is_plain(node: Node) -> bool:
    return not node.indices and all(
        part.scalar and not isinstance(part, Delta | D) for part in nodes.walk(node)
    )


def _cancelled(node: Node) -> Node:
    """Without an identity in a matrix product, or a factor that is both above and below the line."""
    if isinstance(node, Mul) and not any(arg.scalar for arg in node.args):
        kept = [_without_identity(arg) for arg in node.args]
        return reduce(Node.__mul__, kept) if Mul(*kept).shape == node.shape else node
    factors = entry_factors(node)
    above, below = ([factor for sign, factor in factors if sign == side] for side in (1, -1))
    if not (common := [factor for factor in below if factor in above]):
        return node
    for factor in (factor for factor in common if factor in above):
        above.remove(factor)
        below.remove(factor)
    return nodes.spread(reduce(nodes.hadamard, above, ONE) / reduce(nodes.hadamard, below, ONE), node.shape)


def _without_identity(factor: Node) -> Node:
    rest = [part for sign, part in entry_factors(factor) if sign > 0 and not isinstance(part, Eye)]
    whole = len(rest) == len(entry_factors(factor)) - 1 and all(part.scalar for part in rest)
    return reduce(Node.__mul__, rest, ONE) if whole and not isinstance(factor, Div) else factor


def neaten(present: Present, line: Node) -> Node:
    scalars: list[Node] = []

    def bare(node: Node) -> Node:
        node = _cancelled(node) if is_linear(node) else node
        if _is_plain(node):
            scalars.append(c.canonical(node))
            return ONE
        if isinstance(node, Div) and _is_plain(node.bottom):
            scalars.append(c.reciprocal(c.canonical(node.bottom)))
            return bare(node.top)
        if (
            isinstance(node, Mul)
            and node.indices
            and not is_linear(node)
            and all(arg.scalar for arg in node.args)
        ):
            return nodes.reassemble(node, list(map(bare, node.args)))
        if not is_linear(node):
            leading = isinstance(node, Mul) and not node.scalar
            return nodes.reassemble(node, [bare(node.args[0]), *node.args[1:]]) if leading else node
        match node:
            case Add():
                terms = [neaten(present, term) for term in node.args]
                if all(isinstance(term, Neg) for term in terms) and node is not line:
                    scalars.append(c.MINUS_ONE)
                    return nodes.plus(*(-term for term in terms))
                return positives_first(terms) if isinstance(terms[0], Neg) else nodes.plus(*terms)
            case Combine():
                return node.func(node.args[0], *(neaten(present, branch) for branch in node.args[1:]))
            case SumOver(index, body):
                return nodes.reassemble(node, [index, bare(body), *node.conditions])
            case Div(top, Mul(args=(Num() as number, rest))):
                scalars.append(c.reciprocal(number))
                return bare(top) / rest
            case Div(top, bottom):
                return bare(top) / bottom
            case Delta() | D() | Entry():
                return node
        return nodes.reassemble(node, [bare(arg) for arg in node.args])

    body = bare(line) if is_linear(line) else line
    return scaled(present, scalars, body)
