"""Scalar factors on a claim or its terms: measured at the checker's points, then recognised as formulas."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from derive.algebra import canonical as c
from derive.algebra.present import plainly
from derive.check.evaluate import Evaluator, Undefined
from derive.check.point import Point
from derive.claims.dispute import CLOSE, Dispute
from derive.core import nodes
from derive.core.nodes import ONE, Add, Apply, Div, Mul, Neg, Node, Num, Reduce, Size, Sym

_MOST_ATOMS = 14
_MOST_TERMS = 6


@dataclass(frozen=True)
class Scaling:
    """Parts of a claim in which it is affine. `put` gives the claim with others in their place."""

    parts: tuple[Node, ...]
    put: Callable[..., Node]

    def by(self, factors: Sequence[Node]) -> Node:
        return self.put(*map(scaled, factors, self.parts))


def scalings(dispute: Dispute) -> Iterator[Scaling]:
    """The whole claim, each term by itself, and all the terms of each sum."""
    linear = [place for place in dispute.places if place.linear]
    yield from (Scaling((p.node,), p.put) for p in linear if p.term or p.parent is None)
    for place in linear:
        if isinstance(place.node, Add) and len(place.node.args) <= _MOST_TERMS:
            yield Scaling(place.node.args, lambda *terms, put=place.put: put(nodes.plus(*terms)))


def scaled(factor: Node, node: Node) -> Node:
    """`factor` times `node`, merged with the scalars that `node` has already."""
    if factor is ONE:
        return node
    coefficient, rest = _coefficient(node)
    match plainly(c.canonical(factor * coefficient)):
        case Div(nodes.ONE, bottom):
            return rest / bottom
        case Neg(Div(nodes.ONE, bottom)):
            return -(rest / bottom)
        case merged:
            return merged * rest


def _coefficient(node: Node) -> tuple[Node, Node]:
    """The numbers, sizes and scalar names in a product, and the rest."""
    if _is_plain(node):
        return node, ONE
    if isinstance(node, Div) and _is_plain(node.bottom):
        coefficient, rest = _coefficient(node.top)
        return coefficient / node.bottom, rest
    if not isinstance(node, Mul | Neg):
        return ONE, node
    coefficients, rests = zip(*map(_coefficient, node.args), strict=True)
    whole = nodes.reassemble(node, coefficients)
    return whole, rests[0] if isinstance(node, Neg) else nodes.reassemble(node, rests)


def _is_plain(node: Node) -> bool:
    kinds = Num | Size | Sym | Mul | Div | Neg | nodes.Power
    return all(
        part.scalar and isinstance(part, kinds) and not isinstance(part, nodes.Delta)
        for part in nodes.walk(node)
    )


def measure(dispute: Dispute, scaling: Scaling, constant: bool) -> dict[Point, list[Any]]:
    """At each point, the factors that make the claim right; nothing if at some point none do.

    `constant` factors must also serve when the variables move.
    """
    zeros = [nodes.zero(part.shape) for part in scaling.parts]
    rest = scaling.put(*zeros)
    alone = [scaling.put(*zeros[:k], part, *zeros[k + 1 :]) for k, part in enumerate(scaling.parts)]
    found = {}
    for point in dispute.checker.usual:
        try:
            near = [point.evaluate, *(_moved(dispute, point) if constant else ())]
            columns = [np.concatenate([(at(n) - at(rest)).ravel() for at in near]) for n in alone]
            target = np.concatenate([(at(dispute.expected) - at(rest)).ravel() for at in near])
            if any(len(column) != len(target) for column in columns):
                return {}  # they have different free indices
            factors = _solve(point.evaluate.mp, np.column_stack(columns), target)
        except (Undefined, ZeroDivisionError):
            continue
        if factors is None:
            return {}
        found[point] = factors
    return found if len(found) >= 3 else {}


def _moved(dispute: Dispute, point: Point) -> Iterator[Evaluator]:
    at = point.evaluate
    for step in (1e-3, 3e-3):
        yield at.at({v: at(v) + at(nodes.delta(v)) * step for v in dispute.variables})


def _solve(mp: Any, columns: np.ndarray, target: np.ndarray) -> list[Any] | None:
    """The combination of the columns that is the target, if there is one in which each takes part."""
    norms = np.abs(columns).max(axis=0)
    unit, size = columns / norms, np.abs(target).max()
    if not size:
        raise ZeroDivisionError
    weights = np.array(list(mp.lu_solve(mp.matrix((unit.T @ unit).tolist()), list(unit.T @ target))))
    fits = np.abs(unit @ weights - target).max() <= CLOSE * size
    return list(weights / norms) if fits and np.abs(weights).min() > CLOSE**2 * size else None


def recognise(dispute: Dispute, values: dict[Point, Any], constant: bool) -> Node | None:
    """A rational times powers of up to three of the objective's scalars, which has these values."""
    atoms = [atom for atom in _atoms(dispute, list(values)) if not (constant and dispute.depends(atom))]
    logarithms = {a: _centred([p.evaluate(a)[0, 0] for p in values], values) for a in atoms[:_MOST_ATOMS]}
    target = _centred(list(values.values()), values)
    # Any two scalars are multiples of each other, so between them only the plainest factor is evidence.
    most = 1 if dispute.claim.scalar and not constant else min(3, len(values) - 2)
    for chosen in (group for k in range(most + 1) for group in combinations(logarithms, k)):
        matrix = np.array([logarithms[atom] for atom in chosen]).reshape(len(chosen), len(values)).T
        halves = np.round(2 * np.linalg.lstsq(matrix, target)[0])
        if np.abs(matrix @ halves / 2 - target).max() < 1e-11 and all(0 < abs(k) <= 12 for k in halves):
            powers = [
                c.power(c.canonical(a), Num(Fraction(int(k), 2))) for a, k in zip(chosen, halves, strict=True)
            ]
            return _with_rational(c.product(ONE, *powers), values)
    return None


def _atoms(dispute: Dispute, points: list[Point]) -> list[Node]:
    roots = dispute.objectives or [dispute.expected]
    parts = sorted(
        (n for n in nodes.walk(*roots) if n.scalar and n.symbols and not n.indices),
        key=lambda node: node.order,
    )
    kept = (
        n
        for n in parts
        if isinstance(n, Sym | Add | Apply | Reduce) or (isinstance(n, Mul) and not n.args[-1].scalar)
    )
    atoms = [*map(Size, nodes.dimensions(*roots)), *(n for n in kept if n is not dispute.expected)]
    return [a for a in atoms if all(p.has_value(a) and p.evaluate(a)[0, 0] for p in points)]


def _centred(numbers: list[Any], points: dict[Point, Any]) -> np.ndarray:
    logarithms = np.array([float(p.evaluate.mp.ln(abs(x))) for p, x in zip(points, numbers, strict=True)])
    return logarithms - logarithms.mean()


def _with_rational(monomial: Node, values: dict[Point, Any]) -> Node | None:
    point, value = next(iter(values.items()))
    if not point.has_value(plainly(monomial)):
        return None
    mp, ratio = point.evaluate.mp, value / point.evaluate(plainly(monomial))[0, 0]
    unit = Fraction(10) ** int(mp.log10(abs(ratio)))
    rational = (Fraction(mp.nstr(ratio, 45)) / unit).limit_denominator(10**12) * unit
    return plainly(c.scale(rational, monomial))
