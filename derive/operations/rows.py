"""The functions of a vector, or of each row of a matrix."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any

from derive.core import indices, nodes
from derive.core.indices import Stack, SumOver
from derive.core.nodes import Apply, Diag, MapRows, Node, Ones, Reduce, ReduceRows, Relation, hadamard
from derive.operations.arithmetic import COLUMN, passing
from derive.operations.exact import along_rows, moderate
from derive.operations.operation import Adjoint, Inward, Operation, Rule


def _totals(a: Node) -> Node:
    return Reduce("sum", a) if 1 in a.shape else ReduceRows("rowsum", a)


def across(each: Node, a: Node) -> Node:
    """A number for each row of `a`, at all the entries of that row."""
    return each if each.scalar else each * Ones(a.shape[1]).T


def _average(p: Node, a: Node) -> Node:
    """Of each row of `a`, with the weights p."""
    return nodes.inner(p, a) if 1 in a.shape else _totals(hadamard(p, a))


def _softmax(d: Inward, z: Node) -> Node:
    p = MapRows("softmax", z)
    mean = _average(p, d(z))
    return hadamard(p, d(z) - mean) if mean.scalar else hadamard(p, d(z)) - Diag(mean) * p


def _shares(mp: Any, row: list[Any]) -> list[Any]:
    powers = [mp.exp(moderate(u)) for u in row]
    whole = mp.fsum(powers)
    return [power / whole for power in powers]


def _running(sign: str) -> Callable[[Node], Node]:
    """Entry j is the sum of the entries l for which l `sign` j."""

    def definition(a: Node) -> Node:
        own: list[indices.Index] = []
        for dim in (*indices.axes(a.shape), indices.axes(a.shape)[-1]):
            own.append(indices.fresh_index(dim, a, *own))
        *rows, j, summed = own
        body = SumOver(summed, indices.entry(a, *rows, summed), Relation(sign, summed, j))
        return Stack(j, body).T if a.shape[0] == 1 else indices.closed(body, [*rows, j])

    return definition


def _reversal(name: str) -> Callable[..., list[Adjoint]]:
    return lambda linear, a: [Adjoint("running-sum", a, lambda g: MapRows(name, g))]


ALONG_ROWS = (
    Operation(
        name="rowsum",
        node=ReduceRows,
        exact=along_rows(lambda mp, row: mp.fsum(row)),
        definition=lambda a: Reduce("sum", a) if 1 in a.shape else a * Ones(a.shape[1]),
        abbreviation=True,
        rules=passing("linear-reduction", lambda a: ReduceRows("rowsum", a)),
        adjoint=lambda linear, a: [Adjoint("row-weights", a, lambda g: nodes.spread(across(g, a), a.shape))],
        increasing=True,
        curvature=0,
    ),
    Operation(
        name="logsumexp",
        node=ReduceRows,
        exact=along_rows(lambda mp, row: mp.ln(mp.fsum(mp.exp(moderate(u)) for u in row))),
        definition=lambda z: Apply("log", _totals(Apply("exp", z))),
        rules=(
            Rule(
                "logsumexp",
                lambda d, z: _average(MapRows("softmax", z), d(z)),
                sample=ReduceRows("logsumexp", COLUMN),
            ),
        ),
        increasing=True,
        curvature=1,
        aliases=("lse", "LSE"),
    ),
    Operation(
        name="softmax",
        node=MapRows,
        exact=along_rows(_shares),
        definition=lambda z: Apply("exp", z) / across(_totals(Apply("exp", z)), z),
        rules=(Rule("softmax", _softmax, sample=MapRows("softmax", COLUMN)),),
        values=(0, 1),
        positive=True,
        total=1,
        log_curvature=-1,
    ),
    Operation(
        name="cumsum",
        node=MapRows,
        exact=along_rows(lambda mp, row: list(accumulate(row))),
        definition=_running("<="),
        rules=passing("running-sum", lambda a: MapRows("cumsum", a)),
        adjoint=_reversal("revcumsum"),
        numpy="cumsum",
        numpy_scaled="scaled_cumsum",
        increasing=True,
        curvature=0,
    ),
    Operation(
        name="revcumsum",
        node=MapRows,
        exact=along_rows(lambda mp, row: list(accumulate(row[::-1]))[::-1]),
        definition=_running(">="),
        rules=passing("running-sum", lambda a: MapRows("revcumsum", a)),
        adjoint=_reversal("cumsum"),
        numpy="revcumsum",
        numpy_scaled="scaled_revcumsum",
        increasing=True,
        curvature=0,
    ),
)
