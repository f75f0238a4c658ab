"""Is a remainder visibly not zero? Then its line is false, however well its sides agree at sampled points."""

from __future__ import annotations

from derive.core.nodes import SYMMETRIES
from derive.proof.factoring import Size, Substitution
from derive.proof.functions import Exp
from derive.proof.polynomials import Head, Indices, Poly, Position, lone
from derive.proof.signs import IsZero, Side, Sign
from derive.proof.sums import Element, Sum

# The numerical check sees differences down to 1e-35 of a side, and rounds a margin more.
_RESOLVED = 10**30
_FREE = (None, "positive", "invertible", "full-rank", *SYMMETRIES)  # these leave the entries independent


def differs(remainder: Poly, restricted: bool) -> bool:
    """`restricted` says that inequalities bound the domain, so that a region may lie outside it."""
    if _has_long_numbers(remainder):
        return True
    if not restricted:
        remainder = _LargeSizes({})(remainder)
    heads = remainder.heads()
    sides = [head for head in heads if isinstance(head, Side)]
    if sides and (restricted or len(sides) > 1 or not _crosses_zero(sides[0].args[0])):
        return False
    return bool(remainder) and all(isinstance(head, Side) or _is_independent(head) for head in heads)


def _has_long_numbers(poly: Poly) -> bool:
    """Then it may be too small for the check to see, or begin beyond all its points."""
    parts = [poly, *(arg for head in poly.heads() for arg in head.args)]
    numbers = (k for part in parts for k in (*part.terms.values(), *(e for _, _, e in part.factors())))
    return any(max(abs(k.numerator), k.denominator) > _RESOLVED for k in numbers)


def _is_independent(head: Head) -> bool:
    """No polynomial identity holds between such variables at all sizes."""
    if isinstance(head, Element):
        plain = all((found := lone(at)) and isinstance(found[0], Position) for at in head.args)
        return type(head) is Element and head.assumption in _FREE and plain
    if isinstance(head, Sum):
        symbolic = all(isinstance(head.ring.dims[k], str) for k in head.bound)
        return symbolic and all(e > 0 and not isinstance(h, Position) for h, _, e in head.args[0].factors())
    if isinstance(head, Exp):
        return not any(each.steps for each in head.inside)
    return isinstance(head, Size) or (isinstance(head, Position) and isinstance(head.data, str))


def _crosses_zero(poly: Poly) -> bool:
    """Is one term the entry of a symbol of any sign, which no other term has?"""
    for term in poly.terms:
        head = term[0][0] if len(term) == 1 and term[0][2] == 1 else None
        if not isinstance(head, Element) or head.assumption or head.sign:
            continue
        if sum(head.symbol in each.reals for each, _, _ in poly.factors()) == 1:
            return True
    return False


class _LargeSizes(Substitution):
    """Gives each comparison of a size with a number the value that it has from some size on."""

    def touches(self, head: Head, subscripts: Indices) -> bool:
        inner = head.inside - {head}
        return isinstance(head, Sign | IsZero) and [type(each) for each in inner] == [Size]

    def value(self, head: Head, subscripts: Indices) -> Poly:
        _, leading = max(head.args[0].terms.items())
        return head.ring.number(0 if isinstance(head, IsZero) else 1 if leading > 0 else -1)
