"""The data that a formula compares with an index, as y in 1{yᵢ = k}, and the values that it may take."""

from __future__ import annotations

from derive.core import indices, nodes
from derive.core.indices import Entry, Labels
from derive.core.nodes import Dim, Node, Relation, Sym

Compared = tuple[str, Dim, int, int, list[float]]  # as `arrays.check_compared` takes them


def compared_with_indices(*roots: Node) -> list[Compared]:
    """An index that runs to K - 1 leaves out a class of reference, which may be the first or the last."""
    equations = (p for p in nodes.walk(*roots) if isinstance(p, Relation) and p.sign in ("=", "!="))
    pairs = [
        (side.arg.name, other)
        for each in equations
        for side, other in (each.args, each.args[::-1])
        if isinstance(side, Entry) and isinstance(side.arg, Sym) and not isinstance(side.arg, Labels)
    ]
    found = list[Compared]()
    for name, other in pairs:
        if shifted := indices.offset(other):
            index, shift = shifted
            numbers = (nodes.rational(number) for own, number in pairs if own == name)
            spare = max(0, -nodes.parted(index.dim)[1]) if isinstance(index.dim, str) else 0
            item = (name, index.dim, index.first + shift, spare, [float(n) for n in numbers if n is not None])
            found += [item] * (item not in found)
    return found
