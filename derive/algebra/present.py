"""From the canonical form back to an expression as a person would write it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import groupby
from operator import mul

from derive.algebra import canonical as c
from derive.algebra.sums import is_anonymous, renamed
from derive.core import indices, nodes
from derive.core.indices import Bound, Entry, Index, Kronecker, SumOver
from derive.core.nodes import (
    HALF,
    ONE,
    TWO,
    Add,
    Apply,
    Delta,
    Diag,
    Diagonal,
    Div,
    Eye,
    Hadamard,
    Inverse,
    MapRows,
    MatrixPower,
    Mul,
    Neg,
    Node,
    Num,
    Power,
    Reduce,
    ReduceRows,
    Rows,
    Size,
    Sym,
    Transpose,
)
from derive.notation.text import decimal, text, tokens
from derive.operations import is_linear

_SMALL_DENOMINATOR = 16  # up to this, a number is written as a fraction even if it has a decimal
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_COMPLEMENT = re.compile(r"1 - \w+($|\(|\.?\^)")  # 1 - p, 1 - σ(z) and 1 - x² are read as one thing


class Presenter:
    """Where the `models` hold the same sum or scalar, their spelling and their order of factors are kept.

    A minus sign travels as a `Neg` at the front, which the operators of nodes move outward.
    """

    def __init__(self, *models: Node, by_rows: bool = False) -> None:
        self.spelled: dict[Node, Node] = {}
        self.rank: dict[Node, int] = {}
        self.norms: set[Node] = set()
        parts = list(nodes.walk(*models))
        self.letters = [part for part in parts if isinstance(part, Index) and not is_anonymous(part)]
        self._sums = [part for part in parts if isinstance(part, Add) and part.indices]
        self._products = [part for part in parts if isinstance(part, Mul) and part.order[0] == 3]
        self.taken = nodes.names_in(*models)
        # A reader who writes functions of rows has no use for vectors of ones.
        self.by_rows = by_rows or any(isinstance(p, Rows | MapRows | ReduceRows) for p in parts)
        for node in parts:
            form = c.canonical(node)
            self.rank.setdefault(form, len(self.rank))
            if isinstance(node, Reduce) and node.name == "norm2":
                self.norms.add(c.base_and_exponent(form)[0])
            elif isinstance(node, nodes.Relation) or (
                isinstance(node, Add | Reduce | Mul | Bound)
                and (isinstance(form, Add | Reduce | Bound) or c.is_closed(form))
            ):
                self.spelled.setdefault(form, node)
        self.show = lru_cache(1 << 15)(self._show)
        self._atom = lru_cache(1 << 15)(self._show_atom)
        self._scalars = lru_cache(1 << 15)(self._show_scalars)

    def __call__(self, node: Node) -> Node:
        """`node` is canonical. The result has the same shape."""
        return self.show(node)

    def model(self, form: Node) -> Node | None:
        """The models' spelling of it, if they have one. A sum may have other letters there."""
        if form not in self.spelled and form.indices and isinstance(form, Add):
            alike = (model for model in self._sums if model.symbols == form.symbols)
            found = (other for model in alike for other in indices.relettered(model, form))
            return next((other for other in found if c.canonical(other) is form), None)
        return self.spelled.get(form)

    def _show(self, node: Node) -> Node:
        own = self._sum(node) if isinstance(node, Add) else self._term(node)
        model = self.model(node)
        return model if model is not None and tokens(model) <= tokens(own) + 2 else own

    def _sum(self, node: Node) -> Node:
        if not node.scalar and (value := c.uniform(node)) is not None:
            return self(value) * nodes.ones(node.shape)

        def place(part: tuple[Node, Node]) -> tuple[bool, int, int, int, list[int]]:
            term, shown = part
            _, scalars, word = c.split(term)
            first = sorted(self.rank.get(symbol, 0) for symbol in term.symbols)
            constant = shown.scalar or isinstance(word[0], Eye) if word else not scalars
            return (
                isinstance(shown, Neg),
                -1 if shown is ONE else constant,
                -arrays(term),
                tokens(shown),
                first,
            )

        parts = [(term, self(c.uniform(term) or term)) for term in node.args]
        terms = [shown for _, shown in sorted(parts, key=place)]
        rows = list(map(_as_rows, terms)) if self.by_rows else terms
        return Add(
            *(rows if any(a is b and not a.scalar for a, b in zip(terms, rows, strict=True)) else terms)
        )

    def _term(self, node: Node) -> Node:
        coefficient, scalars, word = c.split(node)
        if not coefficient:
            return node
        above, below = _coefficient(coefficient)
        top, bottom = self._scalars(scalars)
        numerator, body = _product([above, *top]), self._word(word)
        whole = numerator * body.top / body.bottom if isinstance(body, Div) else numerator * body
        whole = whole / _product([below, *bottom])
        whole = -whole if coefficient.numerator < 0 else whole
        return (self._absorb(whole.arg) if isinstance(whole, Neg) else None) or whole

    def _absorb(self, node: Node) -> Node | None:
        """Minus `node`, with the sign taken into a difference that reads as well either way round."""
        if isinstance(node, Add):
            form = c.canonical(node)
            return self(c.scale(-1, form)) if isinstance(form, Add) and self._gain(form) >= 0 else None
        if c.is_choice(node):
            other = node.func(node.args[0], *(self(c.scale(-1, c.canonical(b))) for b in node.args[1:]))
            return (
                other if tokens(other) < tokens(node) + (c.canonical(other.args[1]) in self.spelled) else None
            )
        if isinstance(node, SumOver):
            negated = self._absorb(node.arg)
            return negated and node.func(node.index, negated, *node.conditions)
        if is_linear(node) or isinstance(node, Mul | Hadamard | Div | Transpose):
            for k, arg in enumerate(node.args[:1] if isinstance(node, Div) else node.args):
                if node.args.count(arg) == 1 and (negated := self._absorb(arg)) is not None:
                    return node.func(*node.args[:k], negated, *node.args[k + 1 :])
        return None

    def _gain(self, total: Node) -> int:
        """How much better a sum reads with the other sign."""

        def score(form: Node) -> int:
            shown = text(self(form))
            return (
                4 * (self.model(form) is not None)
                - 2 * shown.startswith("-")
                + bool(_COMPLEMENT.match(shown))
            )

        return score(c.scale(-1, total)) - score(total)

    def _place(self, node: Node) -> tuple[bool, int, int]:
        """Sorts factors: the differential last, the rest short before long, then as in the models."""
        base = c.base_and_exponent(node)[0]
        length = -1 if isinstance(base, Num | Size | nodes.Pi) else 8 * arrays(base) + min(base.order[0], 7)
        length = (
            10_000 if isinstance(node, Bound) else length + 1000 * (_is_data(node) and node not in self.rank)
        )
        return _moves(node), length, self.rank.get(base, len(self.rank))

    def _show_scalars(self, scalars: Sequence[Node]) -> tuple[list[Node], list[Node]]:
        """The factors above and below the line. A sum that is divided by its count is a mean."""
        sizes = {factor for factor in scalars if isinstance(c.base_and_exponent(factor)[0], Size)}
        means: dict[Node, Node] = {}
        for factor in filter(c.is_closed, sorted(scalars, key=self._place)):
            sign, shown = _unsigned(self._atom(factor))
            if isinstance(shown, Reduce) and shown.name == "sum":
                counts = [c.reciprocal(Size(dim)) for dim in shown.arg.shape if dim != 1]
                if len(set(counts)) == len(counts) and sizes.issuperset(counts):
                    means |= {factor: Reduce("mean", shown.arg) * sign, **dict.fromkeys(counts, ONE)}
                    sizes -= set(counts)
        return self._fraction(scalars, means)

    def _fraction(self, factors: Iterable[Node], given: dict[Node, Node]) -> tuple[list[Node], list[Node]]:
        top, bottom = [], []
        for factor in sorted(factors, key=self._place):
            base, exponent = (factor.base, factor.exponent) if isinstance(factor, Power) else (factor, ONE)
            if factor in given:
                top.append(given[factor])
            elif isinstance(exponent, Num) and exponent.value < 0:
                bottom.append(self._power(base, Num(-exponent.value)))
            else:
                top.append(self._power(base, exponent))
        return _under_one_root(top), _under_one_root(bottom)

    def _power(self, base: Node, exponent: Node) -> Node:
        if (norm := self._norm(base, exponent)) is not None:
            return norm
        if not isinstance(exponent, Num) or exponent.value.denominator != 1:
            return Apply("sqrt", self(base)) if exponent is HALF else Power(self(base), self(exponent))
        sign, shown = _unsigned(self._atom(base) if exponent is ONE or isinstance(base, Add) else self(base))
        return shown**exponent * (sign if exponent.value % 2 else 1)

    def _norm(self, base: Node, exponent: Node) -> Node | None:
        """A power of u'u or of tr(U'U) as a power of a norm."""
        traced = isinstance(base, Reduce) and base.name == "tr"
        word = c.split(base.args[0]).word if traced else base.args if c.is_closed(base) else ()
        if not word or len(word) % 2 or not isinstance(exponent, Num) or _moves(base):
            return None
        halves = [c.chain(turned[len(word) // 2 :]) for turned in (c.turns(word) if traced else [word])]
        shown = [self(c.scale(k, h)) for h in halves if c.total(c.power(h, TWO)) is base for k in (1, -1)]
        half = min(shown, key=lambda n: (c.canonical(n) not in self.spelled, tokens(n)), default=None)
        as_product = base not in self.norms and (base in self.spelled or isinstance(half, Sym))
        if half is None or (exponent.value % 1 == 0 and as_product):
            return None
        return Reduce("norm2", half) ** Num(2 * exponent.value)

    def _is_by_rows(self, matrix: Node) -> bool:
        return (
            1 not in matrix.shape
            and not isinstance(matrix, Transpose)
            and (self.by_rows or any(isinstance(p, MapRows) for p in nodes.walk(matrix)))
        )

    def _word(self, word: Iterable[Node]) -> Node:
        factors: list[Node] = []
        for atom, run in groupby(word):
            times = len(list(run))
            if isinstance(atom, nodes.Ones) and factors and self._is_by_rows(factors[-1]):
                sign, shown = _unsigned(factors.pop())
                factors.append(ReduceRows("rowsum", shown) * sign)
                continue
            sign, shown = _unsigned(self._atom(atom))
            factors.append(sign**times * (MatrixPower(times, shown) if times > 1 else shown))
        return _product(factors)

    def _show_atom(self, node: Node) -> Node:
        if isinstance(node, Mul) and not c.is_closed(node):
            return self(node)
        if _is_flipped(node):
            return self._word([c.transpose(node)]).T
        match node:
            case Add():
                return -self(c.scale(-1, node)) if self._gain(node) > 0 else self(node)
            case Hadamard() | Power():
                top, bottom = self._fraction(c.entry_factors(node), {})
                return reduce(nodes.hadamard, top, ONE) / reduce(nodes.hadamard, bottom, ONE)
            case Mul():
                return self.spelled.get(node) or self._closed(node.args)
            case Reduce("tr", matrix):
                word = c.split(matrix).word
                forms = [_unsigned(self._word(t)) for w in (word, tuple(c.flip(word))) for t in c.turns(w)]
                traces = [Reduce("tr", form) * sign for sign, form in forms]
                return self.spelled.get(node) or _best(traces, self._splits)
            case Reduce(name, matrix):
                return self.spelled.get(node) or _best(
                    Reduce(name, self(m)) for m in (matrix, c.transpose(matrix))
                )
            case Diagonal(matrix):
                return _best(Diagonal(self(m)) for m in (matrix, c.transpose(matrix)))
            case Entry(array, subscripts):
                return Entry(self(array) if array.args else array, *map(self._subscript, subscripts))
            case Kronecker():
                return Kronecker(
                    *sorted(map(self._subscript, node.args), key=lambda s: (isinstance(s, Index), text(s)))
                )
            case Bound():
                return self.spelled.get(node) or self._bound(node)
            case nodes.Combine(name="where", args=(nodes.Relation() as holds, nodes.ONE, nodes.ZERO)):
                return self(holds)
            case nodes.Combine(name="where", args=(nodes.Relation() as holds, nodes.ZERO, nodes.ONE)):
                return nodes.Relation(_OPPOSITE[holds.sign], *self(holds).args)
            case Diag() | Inverse() | nodes.Call() | nodes.Relation():
                return self.spelled.get(node) or nodes.reassemble(node, list(map(self, node.args)))
        return node

    def _splits(self, form: Node) -> int:
        """Less for each of the models' products that it keeps whole, then for starting as tr(A'B)."""
        first = next(nodes.walk(form))
        kept = sum(text(product) in text(form) for product in self._products)
        return -2 * kept - (kept > 0 and text(form).startswith(f"tr({first}'"))

    def _subscript(self, node: Node) -> Node:
        shifted = indices.offset(node)
        return shifted[0] + shifted[1] if shifted else self(node)

    def _bound(self, node: Bound) -> Node:
        """With the letter that the reader runs over this size, if that is free."""
        taken = self.taken | {index.name for index in indices.free(node)}
        like = [own for own in self.letters if (own.dim, own.first) == (node.index.dim, node.index.first)]
        name = nodes.fresh_name("i j k l r s t p q", taken | {own.name for own in self.letters})
        index = next((own for own in like if own.name not in taken), [*like, node.index][0].but(name=name))
        body, *conditions = (renamed(part, node.index, index) for part in node.args[1:])
        body = self._atom(body) if isinstance(body, Add) and isinstance(node, SumOver) else self(body)
        whole = node.func(index, body, *map(self, conditions))
        return nodes.reassemble(whole, whole.args)

    def _closed(self, word: c.Word) -> Node:
        forms = []
        for atoms in (word, tuple(c.flip(word))):
            if (
                len(atoms) > 2
                and c.is_ones(atoms[-1])
                and not c.is_ones(atoms[0])
                and isinstance(atoms[-2], Sym)
                and self.by_rows
            ):
                return self._word(atoms)
            if c.is_ones(atoms[0]):
                inside = atoms[1:-1] if len(atoms) > 2 and c.is_ones(atoms[-1]) else atoms[1:]
                sign, shown = _unsigned(self._word(inside))
                forms.append(Reduce("sum", shown) * sign)
            elif not c.is_ones(atoms[-1]):
                forms.append(self._word(atoms))
        if len(word) == 2 and not _moves(Mul(*word)) and any(isinstance(atom, Power) for atom in word):
            sign, shown = _unsigned(self(c.hadamard(c.transpose(word[0]), word[1])))
            forms.append(Reduce("sum", shown) * sign)
        return _best(forms)


def _as_rows(term: Node) -> Node:
    match term:
        case Neg(inside):
            return -_as_rows(inside)
        case Mul(args=(nodes.Ones() as column, row)) if not row.scalar:
            return Rows(column.shape[0], row)
    return term


def _is_data(node: Node) -> bool:
    """Is it such as xᵢⱼ, which books write last?"""
    return isinstance(node, Entry) and len(node.subscripts) > 1


def _product(factors: Sequence[Node]) -> Node:
    return reduce(mul, factors, ONE)


def _unsigned(node: Node) -> tuple[int, Node]:
    return (-1, node.arg) if isinstance(node, Neg) else (1, node)


def _moves(node: Node) -> bool:
    return any(isinstance(symbol, Delta) for symbol in node.symbols)


def _best(forms: Iterable[Node], tie: Callable[[Node], int] = lambda form: 0) -> Node:
    """Of equal spellings: one that ends in the differential, then the shortest."""

    def cost(form: Node) -> tuple[int, int, int, bool, str]:
        last = form
        while isinstance(last, Neg | Reduce | Mul):
            last = last.args[-1]
        return (
            (0 if isinstance(last, Delta) else 1 if _moves(last) else 2),
            tokens(form),
            tie(form),
            not isinstance(last, nodes.Call | Delta),
            text(form).swapcase(),
        )

    return min(forms, key=cost)


def _coefficient(value: Fraction) -> tuple[Node, Node]:
    """Its size, above and below the line."""
    if value.denominator > _SMALL_DENOMINATOR and decimal(value) is not None:
        return Num(abs(value)), ONE
    return Num(abs(value.numerator)), Num(value.denominator)


def _under_one_root(factors: list[Node]) -> list[Node]:
    roots = [factor.arg for factor in factors if isinstance(factor, Apply) and factor.name == "sqrt"]
    others = [factor for factor in factors if not (isinstance(factor, Apply) and factor.name == "sqrt")]
    return [*others, Apply("sqrt", reduce(nodes.hadamard, roots))] if len(roots) > 1 else factors


@c.cached
def arrays(node: Node) -> int:
    """How many times arrays are named in it."""
    return (isinstance(node, Sym) and not node.scalar) + sum(map(arrays, node.args))


@c.cached
def _transposes(node: Node) -> int:
    return isinstance(node, Transpose) + sum(map(_transposes, node.args))


def _is_flipped(atom: Node) -> bool:
    """Does it read better as the transpose of something?"""
    if atom.scalar or not isinstance(atom, nodes.Entrywise | Inverse | Transpose | SumOver):
        return False
    if isinstance(atom, Transpose):
        return not isinstance(atom.arg, Sym)
    if 1 in atom.shape:
        return atom.shape[0] == 1
    return not isinstance(atom, SumOver) and _transposes(c.transpose(atom)) < _transposes(atom)


plainly = Presenter()
