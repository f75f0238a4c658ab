"""The curvature of a function that is given piece by piece, as Huber's loss is. SymPy examines the pieces."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import sympy

from derive.algebra import canonical as c
from derive.algebra.signs import is_positive
from derive.core.nodes import Node
from derive.operations.scalars import to_scalar

_LARGEST = 150  # nodes


def curvature_in_pieces(
    node: Node, varies: Callable[[Node], bool], is_affine: Callable[[Node], bool]
) -> int | None:
    """Of an entrywise function of one affine expression: 1 if it is convex, -1 if concave, or else None.

    It is convex if each piece is, the pieces meet, and the derivative never falls where they do.
    """
    atoms: dict[Node, Any] = {}

    def atom(part: Node) -> Any:
        if (value := c.uniform(part)) is not None and value is not part:
            return to_scalar(value, atom)
        coefficient, scalars, word = c.split(part)
        if word and (scalars or coefficient != 1):
            return to_scalar(c.join(coefficient, scalars, ()), atom) * to_scalar(c.chain(word), atom)
        return atoms.setdefault(
            part, sympy.Dummy(**{"positive" if is_positive(part) and not varies(part) else "real": True})
        )

    if node.order[0] > _LARGEST:
        return None
    whole, inner = to_scalar(node, atom), [part for part in atoms if varies(part)]
    if len(inner) != 1 or not is_affine(inner[0]):
        return None
    t, whole = atoms[inner[0]], sympy.piecewise_fold(whole.rewrite(sympy.Piecewise))
    if (ends := _breakpoints(whole, t)) is None:
        return None
    inside = [ends[0] - 1, *((a + b) / 2 for a, b in pairwise(ends)), ends[-1] + 1]
    relations = whole.atoms(sympy.Rel)
    pieces = [
        whole.xreplace({r: r.func((r.lhs - r.rhs).subs(t, at).expand(), 0) for r in relations})
        for at in inside
    ]
    if any(piece.has(sympy.Piecewise) or not piece.is_polynomial(t) for piece in pieces):
        return None
    steps = [(after - before, end) for (before, after), end in zip(pairwise(pieces), ends, strict=True)]
    if any(step.subs(t, end).expand() != 0 for step, end in steps):
        return None
    bends = [*(piece.diff(t, 2) for piece in pieces), *(step.diff(t).subs(t, end) for step, end in steps)]
    return next(
        (sign for sign in (1, -1) if all((sign * bend).expand().is_nonnegative for bend in bends)), None
    )


def _breakpoints(whole: Any, t: Any) -> list[Any] | None:
    """In order; None unless each condition is an inequality that is linear in t, and their order is known."""
    gaps = {
        (r.lhs - r.rhs).expand(): isinstance(r, sympy.Eq | sympy.Ne)
        for r in whole.atoms(sympy.Rel)
        if r.has(t)
    }
    if not gaps or any(gaps.values()) or not all(gap.diff(t).is_number and gap.diff(t) != 0 for gap in gaps):
        return None
    ends = {(t - gap / gap.diff(t)).expand() for gap in gaps}
    ranked = sorted(ends, key=lambda end: sum(bool((end - other).is_positive) for other in ends))
    return ranked if all((b - a).is_positive for a, b in pairwise(ranked)) else None
