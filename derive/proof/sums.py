"""Entries of arrays, and sums over indices: deltas are contracted and bound indices are named canonically."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from derive.core.indices import Labels, axes
from derive.core.nodes import DISTRIBUTIONS, LABELS, SYMMETRIES, Dim, Node, Sym
from derive.proof.factoring import size, substituted, termwise
from derive.proof.polynomials import Factor, Head, Indices, Number, Poly, Position, Ring, Spelling, Term, lone
from derive.proof.signs import IsZero, is_within, is_zero


class Element(Head):
    """An entry of a symbol. Its operands are positions, and `data` is the symbol with its assumption."""

    @property
    def symbol(self) -> Sym:
        return self.data[0]

    @property
    def assumption(self) -> str | None:
        return self.data[1]

    @cached_property
    def reals(self) -> frozenset[Node]:
        return frozenset([] if self.whole else [self.symbol])

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return _element(self.ring, type(self), self.symbol, self.assumption, tuple(args))


class Label(Element):
    """A position along the dimension of classes."""

    sign, whole = 1, True


class TwoValued(Element):
    """0 or 1, or else -1 or 1."""

    special = whole = True

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        reduced = 1 if self.assumption == "binary" else exponent % 2
        return None if exponent == 1 else self.ring.term([(self, subscripts, reduced), *rest])


def element(ring: Ring, symbol: Sym, assumption: str | None, positions: Sequence[Poly]) -> Poly:
    """A one-hot row is the Kronecker delta of a label."""
    if assumption == "one-hot" and positions:
        return is_zero(positions[-1] - _element(ring, Label, symbol, assumption, tuple(positions[:-1])))
    kind = Label if isinstance(symbol, Labels) else TwoValued if assumption in LABELS else Element
    return _element(ring, kind, symbol, assumption, tuple(positions))


def _element(ring: Ring, kind: type[Element], symbol: Sym, assumed: str | None, at: tuple[Poly, ...]) -> Poly:
    mirrored = [(*at[:-2], at[-1], at[-2])] if assumed in SYMMETRIES and len(at) > 1 else []
    found = ring.variable(kind, (symbol, assumed), *((1, each, ()) for each in (at, *mirrored)))
    ((head, _, _),) = found.factors()
    if kind is Label:
        head.limit = symbol.classes if isinstance(symbol, Labels) else axes(symbol.shape)[-1]
    diagonal = assumed in SYMMETRIES[1:] and (len(at) < 2 or at[-1].terms == at[-2].terms)
    if diagonal or assumed in ("positive", "binary", *DISTRIBUTIONS):
        head.sign = 1
    head.nonzero |= assumed in ("positive", "sign") or (diagonal and assumed == "positive-definite")
    return found


class Sum(Head):
    """Of one product, which its bound indices hold together."""

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return total(args[0], bound)

    def signed(self) -> tuple[int, bool]:
        sign, nonzero = termwise(self.args[0])
        return self.sign or sign or self._of_squares, self.nonzero or (nonzero and sign != 0)

    @cached_property
    def _of_squares(self) -> int:
        """Its sign, if it is a sum of squares over one or two of its indices."""
        (body,), bound = self.opened(self.slots)
        for outer in (*combinations(bound, 1), *combinations(bound, 2)):
            inner = total(body, {*bound} - {*outer})
            if len(inner.terms) == 1 and all(e % 2 == 0 or h.sign > 0 for h, _, e in inner.factors()):
                return termwise(inner)[0]
        return 0


def flattened(term: Iterable[Factor], ring: Ring) -> tuple[Poly, set[int]]:
    """The product without its sum signs, and the indices that they bound."""
    parts, kept, bound = [], [], set[int]()
    for head, subscripts, exponent in term:
        if isinstance(head, Sum) and exponent > 0:
            for _ in range(int(exponent)):
                (body,), own = head.opened(subscripts)
                parts.append(body)
                bound.update(own)
        else:
            kept.append((head, subscripts, exponent))
    return ring.multiply([ring.term(kept), *parts]), bound


def total(poly: Poly, indices: Iterable[int]) -> Poly:
    """The sum over all values of the indices."""
    ring, bound = poly.ring, set(indices)
    for index in sorted(bound):
        if isinstance(dim := ring.dims[index], int) and dim <= ring.unrolled:
            poly = ring.add(substituted(poly, {index: ring.number(k)}) for k in range(dim))
            bound.remove(index)
    return ring.add(_summed(ring, term, bound) * c for term, c in poly.terms.items()) if bound else poly


def _summed(ring: Ring, term: Term, bound: set[int]) -> Poly:
    inside = [factor for factor in term if not bound.isdisjoint(factor[1])]
    outside = Poly(ring, {tuple(factor for factor in term if factor not in inside): 1})
    if any(isinstance(head, Sum) and exponent > 0 for head, _, exponent in inside):
        flat, inner = flattened(inside, ring)
        return outside * total(flat, bound | inner)
    for factor in inside:
        rest = Poly(ring, {tuple(other for other in inside if other is not factor): 1})
        if found := _contracted(factor, rest, bound):
            return outside * total(found[0], bound - {found[1]})
    idle = [size(outside, ring.dims[k]) for k in bound if all(k not in own for _, own, _ in inside)]
    sums = [ring.canonical(Sum, None, _spellings(ring, part, bound)) for part in _connected(inside, bound)]
    return ring.multiply([outside, *idle, *sums])


def _contracted(factor: Factor, rest: Poly, bound: set[int]) -> tuple[Poly, int] | None:
    """The product summed over one index, which a delta fixes or over which probabilities add up to 1."""
    (head, subscripts, exponent), dims = factor, rest.ring.dims
    if isinstance(head, IsZero):
        for solved, own, value in head.solutions(subscripts):
            if isinstance(solved, Position) and own[0] in bound:
                return substituted(rest, {own[0]: value}) * is_within(value, dims[own[0]]), own[0]
    if isinstance(head, Element) and head.assumption == "probability" and exponent == 1:
        *rows, last = head.opened(subscripts)[0]
        index = index_at(last, axes(head.symbol.shape)[-1])
        if index in bound and not any(index in part.indices() for part in (rest, *rows)):
            return rest, index
    return None


def index_at(position: Poly, dim: Dim) -> int:
    """The index over `dim` that this position is, or else -1."""
    found = lone(position)
    return found[1][0] if found and isinstance(found[0], Position) and found[0].data == dim else -1


def _connected(factors: list[Factor], bound: set[int]) -> list[list[Factor]]:
    groups: list[tuple[set[int], list[Factor]]] = []
    for factor in factors:
        indices, members = bound.intersection(factor[1]), [factor]
        for group in [group for group in groups if group[0] & indices]:
            groups.remove(group)
            indices, members = indices | group[0], members + group[1]
        groups.append((indices, members))
    return [members for _, members in groups]


def _spellings(ring: Ring, factors: list[Factor], bound: set[int]) -> Iterator[Spelling]:
    body = Poly(ring, {tuple(sorted(factors)): 1})
    odd = any(sign < 0 for head, _, _ in factors for _, sign in head.symmetries)
    for order in _orders(ring, factors, {k: (k in bound, repr(ring.dims[k])) for k in body.indices()}):
        free = tuple(k for k in order if k not in bound)
        yield 1, (body,), free, order[len(free) :]
        if odd:
            yield -1, (-body,), free, order[len(free) :]


def _orders(ring: Ring, factors: list[Factor], colours: dict[int, tuple[object, ...]]) -> Iterator[Indices]:
    """The orders of the indices that their places in the product do not tell apart, by colour refinement."""
    while True:
        ring.spend()
        palette = sorted(set(colours.values()))
        rank = {index: palette.index(colour) for index, colour in colours.items()}
        if len(palette) == len(rank):
            yield tuple(sorted(rank, key=rank.__getitem__))
            return
        colours = {index: (rank[index], _neighbours(index, factors, rank)) for index in rank}
        if len(set(colours.values())) == len(palette):
            break
    tied = min(r for r in rank.values() if list(rank.values()).count(r) > 1)
    for first in (index for index in rank if rank[index] == tied):
        yield from _orders(ring, factors, {index: (rank[index], index != first) for index in rank})


def _neighbours(index: int, factors: list[Factor], rank: dict[int, int]) -> tuple[object, ...]:
    places = (
        (head, exponent, head.oriented(tuple(-1 if k == index else rank[k] for k in subscripts))[0])
        for head, subscripts, exponent in factors
        if index in subscripts
    )
    return tuple(sorted(places))
