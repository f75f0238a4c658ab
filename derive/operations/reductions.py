"""The functions from an array to a scalar."""

from __future__ import annotations

import math

from derive.core import nodes
from derive.core.nodes import ZERO, Apply, Eye, Inverse, Mul, Node, Reduce, Relation, inner
from derive.operations import exact
from derive.operations.arithmetic import COLUMN, SQUARE, passing
from derive.operations.operation import Adjoint, Operation, Rule


def _linear(name: str) -> tuple[Rule]:
    return passing("linear-reduction", lambda u: Reduce(name, u))


def _hypot(width: Node, squares: Node) -> Node:
    return Apply("sqrt", squares + width**2)


REDUCTIONS = (
    Operation(
        name="sum",
        node=Reduce,
        exact=lambda mp, a: mp.fsum(a.flat),
        rules=_linear("sum"),
        adjoint=lambda linear, a: [Adjoint("ones", a, lambda g: Mul(g, nodes.ones(a.shape)))],
        increasing=True,
        curvature=0,
    ),
    Operation(
        name="mean",
        node=Reduce,
        exact=lambda mp, a: mp.fsum(a.flat) / a.size,
        rules=_linear("mean"),
        definition=lambda a: Reduce("sum", a) / nodes.count(a.shape),
        abbreviation=True,
        adjoint=lambda linear, a: [
            Adjoint("average", a, lambda g: g / nodes.count(a.shape) * nodes.ones(a.shape))
        ],
        increasing=True,
        curvature=0,
    ),
    Operation(
        name="tr",
        node=Reduce,
        exact=lambda mp, a: mp.fsum(a.diagonal()),
        rules=_linear("tr"),
        definition=lambda a: Reduce("sum", nodes.Diagonal(a)),
        adjoint=lambda linear, a: [Adjoint("trace", a, lambda g: Mul(g, Eye(a.shape[0])))],
        increasing=True,
        curvature=0,
        aliases=("trace", "Tr"),
    ),
    Operation(
        name="det",
        node=Reduce,
        exact=exact.determinant,
        rules=(
            Rule(
                "det",
                lambda d, a: Reduce("det", a) * Reduce("tr", Inverse(a) * d(a)),
                sample=Reduce("det", SQUARE),
            ),
        ),
    ),
    Operation(
        name="logdet",
        node=Reduce,
        exact=lambda mp, a: mp.ln(exact.above(0, exact.determinant(mp, a))),
        definition=lambda a: Apply("log", Reduce("det", a)),
        rules=(
            Rule("logdet", lambda d, a: Reduce("tr", Inverse(a) * d(a)), sample=Reduce("logdet", SQUARE)),
        ),
        domain=lambda a: Relation(">", Reduce("det", a), ZERO),
        latex=r"\log\det",
    ),
    Operation(
        name="norm1",
        node=Reduce,
        exact=lambda mp, a: mp.fsum(a.flat, absolute=True),
        definition=lambda a: Reduce("sum", Apply("abs", a)),
        abbreviation=True,
        rules=(Rule("norm1", lambda d, a: inner(Apply("sign", a), d(a)), sample=Reduce("norm1", COLUMN)),),
        kink=lambda a: a,
        rounded=lambda width, a: Reduce("sum", _hypot(width, a**2)),
        values=(0, math.inf),
        curvature=1,
    ),
    Operation(
        name="norm2",
        node=Reduce,
        exact=lambda mp, a: mp.sqrt(mp.fsum(a.flat, squared=True)),
        definition=lambda a: Apply("sqrt", Reduce("sum", a**2)),
        abbreviation=True,
        rules=(
            Rule("norm2", lambda d, a: inner(a, d(a)) / Reduce("norm2", a), sample=Reduce("norm2", COLUMN)),
        ),
        rounded=lambda width, a: _hypot(width, Reduce("sum", a**2)),
        values=(0, math.inf),
        curvature=1,
        aliases=("norm",),
    ),
)
