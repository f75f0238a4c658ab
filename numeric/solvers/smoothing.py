"""An objective's kinks, and a smooth stand-in for one with kinks or with variables that stay positive."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, reduce

from derive import Objective
from derive.algebra.canonical import canonical
from derive.algebra.forms import matrix_form
from derive.codegen.program import Program
from derive.core import indices, nodes
from derive.core.nodes import Apply, Named, Node, Power, Reduce, Sym
from derive.operations import call, record, said
from derive.operations.operation import operands
from numeric.solvers.formulas import objective_of, summands

_BARRIERS = {
    "positive": lambda x: call("sum", Apply("log", x)),
    "positive-definite": lambda x: call("logdet", x),
}


@dataclass(frozen=True)
class Smoothed:
    """`objective` tends to the original as its `widths` and `barrier` go to 0.

    `sizes` computes, for each width, the mean size of the argument that it is to be small against.
    """

    objective: Objective
    widths: tuple[str, ...]
    sizes: Program
    barrier: str


def argument(node: Node) -> Node | None:
    """What is 0 where `node` has no derivative: in an entry, or for a norm, as a whole."""
    norm = isinstance(node, Reduce) and getattr(record(node), "rounded", None)
    return node.args[0] if norm else said(node, "kink")


def _is_norm(node: Node) -> bool:
    """Does it have a kink, and yet the sum of its operand's squares as its square?"""
    if argument(node) is None or len(node.args) > 1:
        return False
    u = Sym("u", node.args[0].shape)
    return canonical(node.func(u) ** 2) is canonical(Reduce("sum", u**2) if node.shape != u.shape else u**2)


def _as_meant(expression: Node) -> Node:
    """With a squared norm or a squared abs spelled so that it shows no kink."""

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Power) and node.exponent is nodes.TWO and _is_norm(node.base):
            squares = args[0].args[0] ** 2
            return squares if squares.shape == node.shape else Reduce("sum", squares)
        return node.func(*args)

    return nodes.rewrite(expression, rule)


@lru_cache(maxsize=64)
def in_matrix_form(objective: Objective) -> Node:
    """For reading its structure: with its definitions written out, and no index where it can do without."""
    written = nodes.rewrite(
        objective.problem.expression,
        lambda node, args: args[node.args.index(node.arg)] if isinstance(node, Named) else node.func(*args),
    )
    if indices.has_indices(written):
        form = nodes.plus(*(matrix_form(term) or term for term in summands(written)))
        same = form.symbols == written.symbols and objective.problem.checker.equal(written, form).passed
        written = form if same else written
    return _as_meant(written)


def averaged(entries: Node, part: Node, whole: Node) -> Node:
    """The mean of `entries`, also over the indices that are bound around `part` in `whole`."""
    mean = call("mean", entries)
    for node in nodes.walk(whole):
        if isinstance(node, indices.Bound) and node.index in mean.indices and part in nodes.walk(node):
            mean = indices.SumOver(node.index, mean, *node.conditions) / nodes.Size(node.index.dim)
    return mean


@lru_cache(maxsize=64)
def kinks(objective: Objective) -> tuple[Node, ...]:
    """The parts that have no derivative at some values of the variables."""
    parts = ((node, argument(node)) for node in nodes.walk(in_matrix_form(objective)))
    return tuple(node for node, u in parts if u and not u.symbols.isdisjoint(objective.problem.variables))


def _wall(variable: Sym) -> Node:
    """For a family of matrices, the sum of their own."""
    along: list[indices.Index] = []
    for dim in variable.shape[:-2]:
        along.append(indices.fresh_index(dim, variable, *along))
    wall = _BARRIERS[variable.assumption or ""](indices.entry(variable, *along) if along else variable)
    return reduce(lambda body, index: indices.SumOver(index, body), along, wall)


@lru_cache(maxsize=32)
def smoothed(objective: Objective) -> Smoothed | None:
    """None if there is nothing to smooth."""
    problem, taken = objective.problem, set(objective.problem.taken)

    def fresh() -> Sym:
        taken.add(name := nodes.fresh_name("width", taken))
        return Sym(name)

    def rule(old: Node, args: list[Node]) -> Node:
        """A choice whose condition is rounded is rounded with it, and becomes a blend."""
        new, rounded = old.func(*args), getattr(record(old), "rounded", None)
        width = widths.get(old) or (widths.get(old.args[0]) if rounded and argument(old) is None else None)
        return rounded(width, *operands(new)) if rounded and width else new

    barrier, widths = fresh(), {kink: fresh() for kink in kinks(objective)}
    walls = [_wall(v) for v in problem.variables if v.assumption in _BARRIERS]
    if not (widths or walls):
        return None
    node = nodes.rewrite(whole := in_matrix_form(objective), rule)
    sizes = [averaged(Apply("abs", u), kink, whole) for kink in widths if (u := argument(kink))]
    return Smoothed(
        objective_of(node - barrier * nodes.plus(*walls) if walls else node, problem.variables),
        tuple(width.name for width in widths.values()),
        Program(sizes, None, problem.variables),
        barrier.name,
    )
