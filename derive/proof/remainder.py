"""What is left of a difference once the identities between its variables are used."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import sympy

from derive.core.indices import axes
from derive.core.nodes import Delta
from derive.proof.derivatives import Differential
from derive.proof.factoring import Bracket, factors, substituted, without
from derive.proof.functions import Function, evaluated, placeholder
from derive.proof.matrices import Inverse
from derive.proof.polynomials import Factor, Head, Indices, Number, Poly, Ring, Term, lone
from derive.proof.signs import is_zero
from derive.proof.sums import Element, Sum, element, flattened, index_at, total

_SYMPY_TERMS, _SYMPY_DEGREE = 24, 6  # SymPy's expansions have no bound of their own


def remainder(poly: Poly) -> Poly:
    poly = _reduced(poly)
    tried: set[tuple[Head, Indices]] = set()
    while poly and (places := [place for place in _places(poly) if place not in tried]):
        tried.add(place := max(places))
        poly = _reduced(_eliminated(poly, *place))
    return poly


def is_linear_and_zero(poly: Poly) -> bool:
    """A form that is linear in a differential is zero if the coefficient of its general entry is.

    That compares sums which differ by a shift of their index.
    """
    ring = poly.ring
    moves = [head for head in poly.heads() if isinstance(head, Element) and isinstance(head.symbol, Delta)]
    if len({head.data for head in moves}) != 1 or moves[0].assumption:
        return False
    symbol = moves[0].symbol
    if all(lone(at) for head in moves for at in head.args):
        return False
    if (Differential([symbol], lambda head, at: element(ring, symbol, None, at))(poly) - poly).terms:
        return False
    place = [ring.position(ring.index(dim)) for dim in axes(symbol.shape)]

    def unit(head: Element, at: list[Poly]) -> Poly:
        return ring.multiply(is_zero(a - b) for a, b in zip(at, place, strict=True))

    return not remainder(Differential([symbol], unit)(poly))


def _flat(ring: Ring, term: Term) -> tuple[Poly, set[int], list[Factor]]:
    flat, bound = flattened(term, ring)
    return flat, bound, list(flat.factors()) if len(flat.terms) == 1 else []


def _shallow(head: Head, exponent: Number) -> Iterator[Factor]:
    """The factors under a sum sign."""
    return head.args[0].factors() if isinstance(head, Sum) and exponent > 0 else iter(())


def _has_identity(head: Head, exponent: Number) -> bool:
    orthonormal = isinstance(head, Element) and head.assumption == "orthonormal"
    return orthonormal or isinstance(head, Inverse) or (isinstance(head, Bracket | Sum) and exponent < 0)


def _reduced(poly: Poly) -> Poly:
    """Use b·(1/b) = 1, A·A⁻¹ = I and U'·U = I, each to remove its leading term, until none applies."""
    ring, done = poly.ring, set[Term]()
    while terms := [term for term in poly.terms if term not in done]:
        parts = [poly]
        for term in terms:
            if (found := _step(ring, term)) is None:
                done.add(term)
            else:
                parts.append((found - Poly(ring, {term: 1})) * poly.terms[term])
        poly = ring.add(parts)
    return poly


def _step(ring: Ring, term: Term) -> Poly | None:
    if not any(_has_identity(h, e) for factor in term for h, _, e in (factor, *_shallow(*factor[::2]))):
        return None
    flat, bound, found = _flat(ring, term)
    for head, subscripts, exponent in found:
        if not _has_identity(head, exponent):
            continue
        for lead, value, opened in _identities(head, subscripts, flat.indices(), bound):
            grouped = total(flat, bound - opened)
            if len(grouped.terms) != 1 or len(lead.terms) != 1:
                continue
            ((pattern, scale),) = lead.terms.items()
            powers = {(h, s): e for h, s, e in grouped.factors()}
            if all(powers.get((h, s), 0) / e >= 1 for h, s, e in pattern):
                rest = without(grouped, scale, pattern)
                if (changed := total(rest * value, bound & opened)).terms != {term: 1}:
                    return changed
    return None


def _identities(
    head: Head, subscripts: Indices, indices: set[int], bound: set[int]
) -> Iterator[tuple[Poly, Poly, set[int]]]:
    """Products that hold this variable, each with its value and the indices that are free in it."""
    ring = head.ring
    if isinstance(head, Sum):
        yield ring.number(1), ring.number(1), {*subscripts}  # its own powers cancel once they are grouped
        return
    args, own = head.opened(subscripts)
    if isinstance(head, Bracket):
        first = max(head.args[0].terms, key=lambda term: term[::-1])
        lead = Poly(ring, {first: head.args[0].terms[first]}).renamed(
            dict(zip(head.slots, subscripts, strict=True))
        )
        below = head.at(subscripts, -1)
        yield lead * below, 1 - (args[0] - lead) * below, {*subscripts}
        return
    dims = [ring.dims[k] for k in own] or axes(head.data[0].shape)
    if len(args) != (3 if own else len(dims)) or not 0 < len(dims) < 3:
        return
    if not own:  # of a matrix with orthonormal columns, or a unit vector
        if (row := index_at(args[0], dims[0])) in bound:
            columns = [[ring.position(k)] for k in indices - {row} if ring.dims[k] == dims[-1]]
            for other in columns if args[1:] else [[]]:
                lead = total(head.at(subscripts) * head.rebuilt([args[0], *other], ()), [row])
                yield lead, is_zero(args[1] - other[0]) if other else ring.number(1), lead.indices()
        return
    whole = [term for term in head.args[0].terms if {*head.bound} <= {k for _, s, _ in term for k in s}]
    if not (
        whole := [term for term in whole if not any(h.steps and {*s} == {*head.bound} for h, s, _ in term)]
    ):
        return
    first = max(whole, key=lambda term: (sum(len(h.bound) + 1 for h, _, _ in term), term[::-1]))
    names = dict(zip(head.slots + head.bound, subscripts + own, strict=True))
    leading = Poly(ring, {first: head.args[0].terms[first]}).renamed(names)
    for (near, far), (i, j) in zip(permutations(args[1:]), permutations(own), strict=True):
        if (inner := index_at(near, dims[0])) not in bound or inner in far.indices() | args[0].indices():
            continue
        for outer in sorted(k for k in indices - {inner} if ring.dims[k] == dims[0]):
            at = {i: ring.position(outer), j: near}
            lead, rest = (
                total(substituted(part, at) * head.at(subscripts), [inner])
                for part in (leading, args[0] - leading)
            )
            yield lead, is_zero(ring.position(outer) - far) - rest, {outer, *subscripts} - {inner}


def _places(poly: Poly) -> set[tuple[Head, Indices]]:
    """Its denominators and special functions, with -1 for each subscript that a sum binds."""
    found = set[tuple[Head, Indices]]()
    for head, subscripts, exponent in poly.factors():
        names = dict(zip(head.slots, subscripts, strict=True))
        inner = [(h, tuple(names.get(k, -1) for k in s)) for h, s, _ in _shallow(head, exponent)]
        found |= {
            (h, s) for h, s in [(head, subscripts), *inner] if isinstance(h, Bracket | Function) and h.args
        }
    return found


def _eliminated(poly: Poly, head: Head, place: Indices) -> Poly:
    """The terms that hold this variable are put under one sum, where SymPy may find that it drops out."""
    ring = poly.ring
    shared = tuple(ring.like(slot) if k < 0 else k for k, slot in zip(place, head.slots, strict=True))
    summed = [k for k, old in zip(shared, place, strict=True) if old < 0]
    kept, opened = {}, []
    for term, coefficient in poly.terms.items():
        flat, bound, found = _flat(ring, term)
        alike = [
            (e, s)
            for h, s, e in found
            if _is_kin(h, head) and tuple(-1 if k in bound else k for k in s) == place
        ]
        if not alike:
            kept[term] = coefficient
            continue
        own = min(alike)[1]
        opened.append(total(flat, bound - {*own}).renamed(dict(zip(own, shared, strict=True))) * coefficient)
    body = ring.add(opened)
    if isinstance(head, Function):
        body = _by_sympy(body)
    else:
        coefficient, cancelled = factors(body)
        body = ring.term(cancelled) * coefficient
    if any(h == head and s == head.oriented(shared)[0] for h, s, _ in body.factors()):
        return poly
    return Poly(ring, kept) + total(body, summed)


def _is_kin(head: Head, other: Head) -> bool:
    """An identity may join several special functions of the same indices."""
    return head == other or (
        isinstance(head, Function) and isinstance(other, Function) and head.slots == other.slots
    )


def _by_sympy(poly: Poly) -> Poly:
    """Simplified with what SymPy knows of the special functions, if they all cancel."""
    symbols: dict[Factor, Any] = {}

    def written(part: Poly) -> Any:
        numbers = [*part.terms.values(), *(e for _, _, e in part.factors())]
        if len(part.terms) > _SYMPY_TERMS or (part is not poly and not all(map(_is_small, numbers))):
            raise _TooLarge
        return sympy.Add(
            *(sympy.Mul(sympy.S(c), *(factor(*f) for f in term)) for term, c in part.terms.items())
        )

    def factor(head: Head, subscripts: Indices, exponent: Number) -> Any:
        if not _is_small(exponent):
            raise _TooLarge
        if isinstance(head, Function) and not head.data.is_Pow and not _is_nested(head):
            args = map(written, head.opened(subscripts)[0])
            return head.data.xreplace({placeholder(k): arg for k, arg in enumerate(args)}) ** exponent
        unit = exponent if exponent % 1 else -1 if exponent < 0 else 1
        return symbols.setdefault((head, subscripts, unit), placeholder(len(symbols))) ** (exponent // unit)

    poly.ring.spend(100 * len(poly.terms))
    try:
        found = sympy.expand(sympy.expand_func(written(poly)).rewrite(sympy.exp))
    except _TooLarge:
        return poly
    if found.has(sympy.I) or found.atoms(sympy.Function):
        return poly
    return evaluated(poly.ring, found, [head.at(subscripts, e) for head, subscripts, e in symbols])


def _is_small(number: Number) -> bool:
    return -_SYMPY_DEGREE <= number <= _SYMPY_DEGREE


def _is_nested(head: Head) -> bool:
    return any(isinstance(h, Function) and h.args for arg in head.args for h, _, _ in arg.factors())


class _TooLarge(Exception):
    pass
