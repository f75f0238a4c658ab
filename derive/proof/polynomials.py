"""The normal form: polynomials with rational coefficients, in variables that have subscripts.

A variable is a `Head` with distinct indices for its slots: an entry, a function of a polynomial, a sum.
A head names its own indices canonically, so that equal variables are equal tuples. An index is a number.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, groupby, permutations, product
from operator import itemgetter
from typing import Any, ClassVar

from derive.core.nodes import Dim, Node

WORK = 60_000  # terms that one attempt at a proof may build, which is about a second
LONGEST_NUMBER = 20_000  # bits

Number = int | Fraction
Indices = tuple[int, ...]
Factor = tuple["Head", Indices, Number]  # a variable and its exponent
Term = tuple[Factor, ...]
Key = tuple[tuple[Term, Number], ...]
# One way to write a variable: its sign, its operands, and its free and its bound indices in order.
Spelling = tuple[int, tuple["Poly", ...], Indices, Indices]


class NoProof(Exception):
    """The work ran out, or a step would not be valid everywhere."""


class Head(int):
    """A variable without its subscripts. Heads are numbered, and so sorted, in the order of their making."""

    ring: Ring
    data: Any
    args: tuple[Poly, ...]
    slots: Indices
    bound: Indices
    symmetries: list[tuple[Indices, int]]  # the orders of its slots that change at most its sign

    # What is known of its value, for all subscripts.
    sign = 0  # 1 if it is never negative, -1 if never positive
    nonzero = False
    whole = False  # it is an integer
    limit: Dim | None = None  # it is a position along this dimension

    steps: ClassVar[bool] = False  # it is constant between jumps
    special: ClassVar[bool] = False  # it has a `simplified`

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        """The whole term, if this factor is not in normal form beside the `rest`."""
        return None

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        """The same operation on other operands."""
        raise NotImplementedError

    def signed(self) -> tuple[int, bool]:
        """`sign` and `nonzero`, with what follows from its operands."""
        return self.sign, self.nonzero

    @cached_property
    def inside(self) -> frozenset[Head]:
        """Itself, and the heads in its operands at any depth."""
        return frozenset([self]).union(*(arg.heads() for arg in self.args))

    @cached_property
    def reals(self) -> frozenset[Node]:
        """The real symbols with which it varies continuously."""
        inner = (head.reals for arg in self.args for head, _, _ in arg.factors())
        return frozenset() if self.steps else frozenset().union(*inner)

    def at(self, subscripts: Indices, exponent: Number = 1) -> Poly:
        return self.ring.term([(self, subscripts, exponent)])

    def opened(self, subscripts: Indices) -> tuple[list[Poly], Indices]:
        """Its operands at these subscripts, and new indices for those that it binds."""
        bound = tuple(map(self.ring.like, self.bound))
        names = dict(zip(self.slots + self.bound, subscripts + bound, strict=True))
        return [arg.renamed(names) for arg in self.args], bound

    def oriented(self, subscripts: Indices) -> tuple[Indices, int]:
        entry = subscripts.__getitem__
        return min([(tuple(map(entry, order)), sign) for order, sign in self.symmetries])


class Position(Head):
    """An index as a number, from 0."""

    sign, whole = 1, True


class Poly:
    """It is never changed."""

    __slots__ = ("_key", "ring", "terms")

    def __init__(self, ring: Ring, terms: dict[Term, Number]) -> None:
        self.ring, self.terms = ring, terms
        self._key: Key | None = None

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Poly | Number) -> Poly:
        return self.ring.add([self, other if isinstance(other, Poly) else self.ring.number(other)])

    def __neg__(self) -> Poly:
        return Poly(self.ring, {term: -c for term, c in self.terms.items()})

    def __sub__(self, other: Poly | Number) -> Poly:
        return self + -other

    def __rsub__(self, other: Number) -> Poly:
        return -self + other

    def __mul__(self, other: Poly | Number) -> Poly:
        if not isinstance(other, Poly):
            if other == 1:
                return self
            scaled = {term: plain(c * other) for term, c in self.terms.items()} if other else {}
            return Poly(self.ring, scaled)
        term = self.ring.term
        return self.ring.add(
            [term(a + b, c * k) for a, c in self.terms.items() for b, k in other.terms.items()]
        )

    @property
    def constant(self) -> Number | None:
        """Its value, if it is a number."""
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def key(self) -> Key:
        """Of a polynomial and its negative, the one that starts with a positive term has the smaller key."""
        if self._key is None:
            self._key = tuple(sorted([(term, -c) for term, c in self.terms.items()]))
        return self._key

    def factors(self) -> Iterator[Factor]:
        return chain.from_iterable(self.terms)

    def indices(self) -> set[int]:
        return {index for term in self.terms for _, subscripts, _ in term for index in subscripts}

    def heads(self) -> frozenset[Head]:
        """At any depth."""
        return frozenset().union(*(head.inside for head, _, _ in self.factors()))

    def renamed(self, names: Mapping[int, int]) -> Poly:
        """With other indices. No two may become one."""
        if list(names) == list(names.values()):
            return self
        terms, new = [], names.get
        for term, coefficient in self.terms.items():
            factors = []
            for head, old, exponent in term:
                subscripts = tuple(map(new, old, old))
                if len(head.symmetries) > 1:
                    subscripts, sign = head.oriented(subscripts)
                    coefficient *= sign if exponent % 2 else 1
                factors.append((head, subscripts, exponent))
            terms.append(self.ring.term(factors, coefficient))
        return self.ring.add(terms)


def plain(number: Number) -> Number:
    """Integers are far quicker than fractions."""
    return number if type(number) is int or number.denominator != 1 else number.numerator


def merged(factors: Iterable[Factor]) -> list[Factor]:
    """With each variable once."""
    powers: dict[tuple[Head, Indices], Number] = {}
    for head, subscripts, exponent in factors:
        powers[head, subscripts] = powers.get((head, subscripts), 0) + exponent
    return [(*variable, plain(e)) for variable, e in powers.items() if e]


class Ring:
    """The indices and heads of one proof, and the work that it has left."""

    def __init__(self, unrolled: int = 0) -> None:
        self.unrolled = unrolled  # the largest literal size over which sums are written out
        self.kinks = False  # was a step valid only away from kinks?
        self.dims: list[Dim] = []
        self.heads: dict[tuple[Any, ...], Head] = {}
        self.deltas: dict[tuple[Head, Head], tuple[int, int, Poly]] = {}  # each with the indices that it has
        self._slots: dict[tuple[int, Dim], int] = {}
        self._positions: dict[int, Poly] = {}
        self._work = WORK

    def close(self) -> None:
        """Heads and their ring hold each other, and would otherwise wait for the garbage collector."""
        for head in self.heads.values():
            vars(head).clear()
        vars(self).clear()

    def spend(self, work: int = 1) -> None:
        self._work -= work
        if self._work < 0:
            raise NoProof

    def index(self, dim: Dim) -> int:
        self.dims.append(dim)
        return len(self.dims) - 1

    def like(self, index: int) -> int:
        return self.index(self.dims[index])

    def number(self, value: Number) -> Poly:
        return Poly(self, {(): plain(value)} if value else {})

    def position(self, index: int) -> Poly:
        if index not in self._positions:
            dim = self.dims[index]
            head = self._head(Position, dim, (), (self._slot(0, dim),), (), [((0,), 1)])
            head.limit = dim
            self._positions[index] = Poly(self, {((head, (index,), 1),): 1})
        return self._positions[index]

    def add(self, parts: Iterable[Poly]) -> Poly:
        if len(parts := list(parts)) == 1 and all(parts[0].terms.values()):
            return parts[0]
        terms: dict[Term, Number] = {}
        for part in parts:
            for term, coefficient in part.terms.items():
                terms[term] = terms[term] + coefficient if term in terms else coefficient
        return Poly(self, {term: plain(c) for term, c in terms.items() if c})

    def multiply(self, parts: Iterable[Poly]) -> Poly:
        found = None
        for part in parts:
            found = part if found is None else found * part
        return self.number(1) if found is None else found

    def term(self, factors: Iterable[Factor], coefficient: Number = 1) -> Poly:
        """Their product."""
        self.spend()
        if coefficient.numerator.bit_length() + coefficient.denominator.bit_length() > LONGEST_NUMBER:
            raise NoProof
        ordered, last, special = sorted(factors), None, False
        for head, subscripts, exponent in ordered:
            if not exponent or type(exponent) is not int or (last == (last := (head, subscripts))):
                return self._simplified(tuple(merged(ordered)), coefficient)
            special |= head.special
        term = tuple(ordered)
        return self._simplified(term, coefficient) if special else Poly(self, {term: plain(coefficient)})

    def _simplified(self, term: Term, coefficient: Number) -> Poly:
        for k, (head, subscripts, exponent) in enumerate(term):
            if head.special:
                found = head.simplified(subscripts, exponent, term[:k] + term[k + 1 :])
                if found is not None:
                    return found * coefficient
        return Poly(self, {term: plain(coefficient)})

    def variable(self, kind: type[Head], data: Any, *forms: tuple[int, tuple[Poly, ...], Indices]) -> Poly:
        """The variable that equals each of the `forms`: a sign, operands, and the indices that it binds."""
        return self.canonical(
            kind,
            data,
            ((sign, args, free, bound) for sign, args, bound in forms for free in self._orders(args, bound)),
        )

    def canonical(self, kind: type[Head], data: Any, spellings: Iterable[Spelling]) -> Poly:
        """The variable, under the least of its spellings. Those that tie with that give its symmetries."""
        keyed = []
        for sign, args, free, bound in spellings:
            self.spend()
            names = {index: self._slot(k, self.dims[index]) for k, index in enumerate(free + bound)}
            own = tuple([arg.renamed(names) for arg in args])
            keyed.append(((tuple([arg.key for arg in own]), tuple(names.values())), own, free, sign))
        (keys, slots), own, first, sign = min(keyed, key=itemgetter(0))
        ties = {(free, other) for key, _, free, other in keyed if key == (keys, slots)}
        if (first, -sign) in ties:
            return self.number(0)
        symmetries = sorted((tuple(map(first.index, free)), sign * other) for free, other in ties)
        head = self._head(kind, data, own, slots[: len(first)], slots[len(first) :], symmetries)
        subscripts, turn = head.oriented(first)
        return Poly(self, {((head, subscripts, 1),): sign * turn})

    def _orders(self, args: Sequence[Poly], bound: Indices) -> Iterator[Indices]:
        def dim(index: int) -> str:
            return repr(self.dims[index])

        free = sorted({index for arg in args for index in arg.indices()} - {*bound}, key=dim)
        alike = [list(group) for _, group in groupby(free, dim)]
        self.spend(sum([len(group) ** len(group) for group in alike]))
        return (tuple(chain(*orders)) for orders in product(*map(permutations, alike)))

    def _slot(self, place: int, dim: Dim) -> int:
        if (place, dim) not in self._slots:
            self._slots[place, dim] = self.index(dim)
        return self._slots[place, dim]

    def _head(
        self,
        kind: type[Head],
        data: Any,
        args: tuple[Poly, ...],
        slots: Indices,
        bound: Indices,
        symmetries: list[tuple[Indices, int]],
    ) -> Head:
        key = (kind, data, tuple([arg.key for arg in args]), slots, bound)
        if key not in self.heads:
            head = self.heads[key] = kind(len(self.heads))
            head.ring, head.data, head.args, head.symmetries = self, data, args, symmetries
            head.slots, head.bound = slots, bound
        return self.heads[key]


def lone(poly: Poly) -> tuple[Head, Indices] | None:
    """The variable, if the polynomial is no more than one."""
    if len(poly.terms) == 1:
        ((term, coefficient),) = poly.terms.items()
        if len(term) == 1 and coefficient == term[0][2] == 1:
            return term[0][:2]
    return None
