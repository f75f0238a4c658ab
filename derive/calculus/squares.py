"""An objective as a weighted sum of squares: its residuals, and their differentials, all checked."""

from __future__ import annotations

from dataclasses import dataclass

from derive.algebra import canonical as c
from derive.calculus.direct import holds, slope
from derive.calculus.problem import Problem
from derive.core import nodes
from derive.core.nodes import ONE, Node, Num, Reduce


@dataclass(frozen=True)
class Square:
    """sum(weight .* residual.^2), or with `metric`, residual' * weight * residual. The weight is constant.

    `slope` is the residual's Jacobian times the `directions` of the variables.
    """

    weight: Node
    residual: Node
    slope: Node
    metric: bool = False


def sum_of_squares(problem: Problem) -> tuple[Square, ...] | None:
    """Squares whose sum rises and falls with the objective, or None.

    Added constants are dropped, and so is a root or a logarithm of the whole. The signs of the weights
    depend on the data, and are for the caller to look at.
    """
    terms = _moving_terms(problem, c.canonical(problem.expression))
    outer: Node = ONE
    while len(terms) == 1 and not _match(problem, terms[0]) and (peeled := _peel(problem, terms[0])):
        outer, terms = c.product(outer, peeled[0]), _moving_terms(problem, peeled[1])
    matches = [_match(problem, term) for term in terms]
    if not matches or None in matches:
        return None
    squares = []
    for term, (weight, r, metric) in zip(terms, filter(None, matches), strict=True):
        whole = r.T * weight * r if metric else Reduce("sum", nodes.hadamard(weight, r**2))
        if not holds(problem, term, whole) or (along := slope(problem, r)) is None:
            return None
        squares.append(Square(problem.present(c.product(outer, weight)), problem.present(r), along, metric))
    return tuple(squares)


def _moves(problem: Problem, node: Node) -> bool:
    return not node.symbols.isdisjoint(problem.variables)


def _moving_terms(problem: Problem, form: Node) -> list[Node]:
    """The terms that hold a variable, with constant factors multiplied into sums."""
    found = []
    for term in c.terms(form):
        constant, moving = _separate(problem, term)
        if len(moving) == 1 and isinstance(moving[0], nodes.Add):
            found += [c.product(constant, part) for part in _moving_terms(problem, moving[0])]
        elif moving:
            found.append(term)
    return found


def _separate(problem: Problem, term: Node) -> tuple[Node, list[Node]]:
    coefficient, scalars, _ = c.split(term)
    constant = c.product(Num(coefficient), *(s for s in scalars if not _moves(problem, s)))
    return constant, [s for s in scalars if _moves(problem, s)]


def _peel(problem: Problem, term: Node) -> tuple[Node, Node] | None:
    """k and u, if the term is k times an increasing function of u."""
    constant, moving = _separate(problem, term)
    match moving:
        case [nodes.Apply("log", inner)]:
            return constant, inner
        case [nodes.Power(inner, Num(exponent))] if 0 < exponent < 1:
            return constant, inner
    return None


def _match(problem: Problem, term: Node) -> tuple[Node, Node, bool] | None:
    """The weight, the residual and whether the weight is a metric."""
    constant, moving = _separate(problem, term)
    if found := _root(problem, c.product(*moving)):
        return c.product(constant, found[0]), found[1], False
    if len(moving) > 1:
        return None
    word = c.split(moving[0].arg).word if _is_trace(moving[0]) else moving[0].args * c.is_closed(moving[0])
    if len(word) == 3 and c.is_ones(word[0]) and c.is_ones(word[2]) and (found := _root(problem, word[1])):
        return c.product(constant, found[0]), found[1], False
    for turned in c.turns(word) if _is_trace(moving[0]) else [word]:
        for k in range(1, len(word)):
            left, right = c.transpose(c.chain(turned[:k])), c.chain(turned[k:])
            if found := _root(problem, c.hadamard(left, right)):
                return c.product(constant, found[0]), found[1], False
            middle = turned[k:-k]
            mirrored = middle and left.shape[1] == 1 and left is c.chain(turned[-k:])
            if mirrored and len(middle) == 1 and not _moves(problem, middle[0]):
                return c.product(constant, middle[0]), left, True
    return None


def _is_trace(node: Node) -> bool:
    return isinstance(node, Reduce) and node.name == "tr"


def _root(problem: Problem, entries: Node) -> tuple[Node, Node] | None:
    """The weight and the residual, if `entries` is a constant times even powers, entry by entry."""
    coefficient, scalars, word = c.split(entries)
    weights: list[Node] = [Num(coefficient)]
    roots = []
    for factor in (*scalars, *(c.entry_factors(c.chain(word)) if word else ())):
        base, exponent = c.base_and_exponent(factor)
        if not _moves(problem, factor):
            weights.append(factor)
        elif isinstance(exponent, Num) and exponent.value % 2 == 0:
            roots.append(c.power(base, Num(exponent.value / 2)))
        else:
            return None
    return (c.hadamard(*weights), c.broadcast(c.hadamard(*roots), entries.shape)) if roots else None
