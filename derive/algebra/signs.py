"""What the form of an expression shows about the signs of its entries, and about definiteness."""

from __future__ import annotations

import math
from functools import lru_cache, reduce
from typing import NamedTuple

from derive.algebra.canonical import shows_nonnegative, transpose
from derive.core import indices, nodes
from derive.core.nodes import SYMMETRIES, Node, Num, Sym
from derive.operations import OPERATIONS

_INF = math.inf


class Bounds(NamedTuple):
    """Every entry lies in [low, high]. With `nonzero`, none is 0."""

    low: float = -_INF
    high: float = _INF
    nonzero: bool = False


_POSITIVE, _NONNEGATIVE = Bounds(0, _INF, True), Bounds(0, _INF)


@shows_nonnegative.register
def is_nonnegative(node: Node) -> bool:
    return bounds(node).low >= 0


def is_positive(node: Node) -> bool:
    return bounds(node).low >= 0 and bounds(node).nonzero


def sign_of(node: Node) -> int:
    """1 if no entry is negative, -1 if none is positive, and 0 if the form does not tell."""
    return 1 if bounds(node).low >= 0 else -1 if bounds(node).high <= 0 else 0


def _times(a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y if x and y else 0 for x in a[:2] for y in b[:2]]
    return Bounds(min(corners), max(corners), a.nonzero and b.nonzero)


def _plus(a: Bounds, b: Bounds) -> Bounds:
    low, high = a.low + b.low, a.high + b.high
    same_side = (a.low >= 0 and b.low >= 0) or (a.high <= 0 and b.high <= 0)
    return Bounds(low, high, low > 0 or high < 0 or (same_side and (a.nonzero or b.nonzero)))


def _summed(a: Bounds) -> Bounds:
    """A sum of any number of such entries."""
    one_sided = a.low >= 0 or a.high <= 0
    return Bounds(0 if a.low >= 0 else -_INF, 0 if a.high <= 0 else _INF, a.nonzero and one_sided)


def _power(base: Bounds, exponent: Node) -> Bounds:
    value = exponent.value if isinstance(exponent, Num) else None
    if base.low >= 0 or (value is not None and value % 2 != 1):
        within_one = value is not None and value > 0 and max(-base.low, base.high) <= 1
        return Bounds(0, 1 if within_one else _INF, base.nonzero or (value is not None and value < 0))
    return _summed(base) if value is not None else Bounds()


@lru_cache(maxsize=1 << 15)
def bounds(node: Node) -> Bounds:
    """Bounds that hold wherever a canonical expression is defined."""
    match node:
        case Num(value) if 1e-300 < abs(value) < 1e300:
            # A number that float64 cannot hold exactly is widened, so that rounding proves nothing.
            slack = 0 if float(value) == value else abs(float(value)) * 1e-12
            return Bounds(float(value) - slack, float(value) + slack, True)
        case Sym():
            known = {"positive": _POSITIVE, "binary": Bounds(0, 1), "sign": Bounds(-1, 1, True)}
            known |= dict.fromkeys(nodes.DISTRIBUTIONS, Bounds(0, 1))
            return known.get(node.assumption or "", Bounds())
        case nodes.Pi() | nodes.Size():
            return Bounds(1, _INF, True)
        case nodes.Ones():
            return Bounds(1, 1, True)
        case nodes.Eye():
            return Bounds(0, 1)
        case nodes.Transpose(arg) | nodes.Diagonal(arg):
            return bounds(arg)
        case nodes.Diag(arg):
            return _times(bounds(arg), Bounds(0, 1))
        case nodes.Add():
            return reduce(_plus, map(bounds, node.args))
        case nodes.Power(base, exponent):
            return _power(bounds(base), exponent)
        case nodes.Combine("max" | "min" | "where" as name):
            lows, highs, _ = zip(*map(bounds, node.args[-2:]), strict=True)
            return Bounds((max if name == "max" else min)(lows), (min if name == "min" else max)(highs))
        case nodes.Apply("log", arg) if bounds(arg).low > 1:
            return _POSITIVE
        case nodes.Call(name, arg) if OPERATIONS[name].curvature == 0 and name != "tr":
            return _summed(bounds(arg))
        case nodes.Call(name) if not isinstance(node, nodes.Reduce):
            return Bounds(*OPERATIONS[name].values, OPERATIONS[name].positive)
        case nodes.Relation() | indices.Kronecker():
            return Bounds(0, 1)
        case indices.Entry(arg) | indices.Stack(_, arg):
            return bounds(arg)
        case indices.SumOver(_, arg):
            return _summed(bounds(arg))._replace(**{"nonzero": False} if node.conditions else {})
        case nodes.Reduce("det" | "tr", arg) if definiteness(arg):
            return _POSITIVE if definiteness(arg) == 2 else _NONNEGATIVE
        case nodes.Reduce("tr", nodes.Mul(args=word)) if any(
            _sandwich(word[k:] + word[:k]) or _semidefinite_pair(word[k:] + word[:k])
            for k in range(len(word))
        ):
            return _NONNEGATIVE
        case nodes.Reduce("tr", arg):
            return _summed(bounds(arg))
        case nodes.Mul() if node.scalar and not node.args[0].scalar and _sandwich(node.args):
            return _NONNEGATIVE._replace(nonzero=all(map(is_positive, node.args)))
        case nodes.Mul() | nodes.Hadamard():
            entries = reduce(_times, map(bounds, node.args))
            contracted = isinstance(node, nodes.Mul) and any(a.shape[1] != 1 for a in node.args[:-1])
            return _summed(entries) if contracted else entries
    return Bounds(0, 0) if nodes.is_zero(node) else Bounds()


def _sandwich(word: tuple[Node, ...]) -> bool:
    """Is the word B'MB, with M positive semidefinite or absent?"""
    half = len(word) // 2
    mirrored = all(transpose(a) is b for a, b in zip(word[:half], reversed(word), strict=False))
    return mirrored and (len(word) % 2 == 0 or definiteness(word[half]) > 0)


def _semidefinite_pair(word: tuple[Node, ...]) -> bool:
    """tr(AB) ≥ 0 for two positive semidefinite matrices."""
    first, *rest = word
    return first.shape[0] == first.shape[1] and definiteness(first) > 0 and _sandwich(tuple(rest))


@lru_cache(maxsize=1 << 12)
def definiteness(node: Node) -> int:
    """2 if the form shows a square matrix to be positive definite, 1 if semidefinite, and otherwise 0."""
    if node.scalar:
        return is_nonnegative(node) + is_positive(node)
    match node:
        case Sym():
            return SYMMETRIES.index(node.assumption) if node.assumption in SYMMETRIES else 0
        case indices.Entry(Sym() as family):
            return definiteness(family)
        case indices.SumOver(_, arg):
            return min(definiteness(arg), 1 if node.conditions else 2)
        case nodes.Eye():
            return 2
        case nodes.Diag(arg):
            return is_nonnegative(arg) + is_positive(arg)
        case nodes.Inverse(arg):
            return 2 * (definiteness(arg) > 0)
        case nodes.Add():
            levels = [definiteness(term) for term in node.args]
            return max(levels) if min(levels) else 0
        case nodes.Hadamard():  # Schur's product theorem
            return min(map(definiteness, node.args))
        case nodes.Mul():
            word = tuple(arg for arg in node.args if not arg.scalar)
            matrix = definiteness(word[0]) if len(word) == 1 else int(_sandwich(word))
            return min(matrix, *(definiteness(arg) for arg in node.args if arg.scalar), 2)
    return 0
