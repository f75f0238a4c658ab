"""A canonical form in which like terms meet and cancel. Nothing is multiplied out.

A canonical expression is a sum of terms. A term is a rational coefficient, times powers of scalars, times
a word: a matrix product of atoms. Transposes are pushed down to symbols, a scalar that is broadcast is
written with ones, and a sum that is a factor has a positive first term. The functions here take and return
canonical expressions; `canonical` converts any other.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, singledispatch
from typing import NamedTuple

import sympy

from derive.core import nodes
from derive.core.indices import Entry, Kronecker, SumOver, offset
from derive.core.nodes import (
    HALF,
    ONE,
    SCALAR,
    TWO,
    ZERO,
    Add,
    Apply,
    Combine,
    Diag,
    Diagonal,
    Div,
    Eye,
    Hadamard,
    Inverse,
    MapRows,
    Mul,
    Named,
    Neg,
    Node,
    Num,
    Ones,
    Power,
    Reduce,
    ReduceRows,
    Shape,
    Size,
    Sym,
    Transpose,
    is_zero,
    zero,
)
from derive.operations import FUNCTIONS, record, said

Word = tuple[Node, ...]
UNIT = Fraction(1)
MINUS_ONE = Num(-1)
_MAX_BITS = 4096  # a power of a number that would be longer stays a power

cached = lru_cache(maxsize=1 << 15)


class Term(NamedTuple):
    coefficient: Fraction
    scalars: tuple[Node, ...]
    word: Word


def order(node: Node) -> tuple[int, int]:
    return node.order


def is_closed(node: Node) -> bool:
    """Is it a word that starts with a row and ends with a column, and so is one scalar?"""
    return isinstance(node, Mul) and node.scalar and not node.args[0].scalar


def is_ones(node: Node) -> bool:
    return isinstance(node.arg if isinstance(node, Transpose) else node, Ones)


@cached
def split(node: Node) -> Term:
    if is_zero(node):
        return Term(Fraction(0), (), () if node.scalar else (node,))
    factors = node.args if isinstance(node, Mul) and not is_closed(node) else (node,)
    first = factors[0]
    coefficient, factors = (first.value, factors[1:]) if isinstance(first, Num) else (UNIT, factors)
    return Term(coefficient, tuple(f for f in factors if f.scalar), tuple(f for f in factors if not f.scalar))


def join(coefficient: Fraction, scalars: Sequence[Node], word: Sequence[Node]) -> Node:
    """The inverse of `split`."""
    factors = [*sorted(scalars, key=order), *word]
    number = Num(coefficient)
    if number is MINUS_ONE and len(factors) == 1 and isinstance(factors[0], Add):
        return scale(-1, factors[0])
    if number is not ONE or not factors:
        factors.insert(0, number)
    return factors[0] if len(factors) == 1 else Mul(*factors)


def chain(word: Sequence[Node]) -> Node:
    """A part of a word as an expression of its own."""
    return product(*word)


def terms(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Add) else () if is_zero(node) else (node,)


def base_and_exponent(node: Node) -> tuple[Node, Node]:
    return (
        (node.base, node.exponent)
        if isinstance(node, Power) and node.base.shape == node.shape
        else (node, ONE)
    )


def entry_factors(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Hadamard) else (node,)


@cached
def filled(shape: Shape) -> Node:
    rows, columns = shape
    return join(UNIT, (), [Ones(rows)] * (rows != 1) + [Transpose(Ones(columns))] * (columns != 1))


def broadcast(node: Node, shape: Shape) -> Node:
    return (
        node if node.shape == shape else add(*(product(t, filled(shape)) for t in terms(node)), zero(shape))
    )


@cached
def uniform(node: Node) -> Node | None:
    """The one value that every entry has, if the form shows it."""
    parts = [split(term) for term in terms(node)]
    if all(is_ones(atom) for part in parts for atom in part.word):
        return add(ZERO, *(join(part.coefficient, part.scalars, ()) for part in parts))
    return None


@cached
def _digest(node: Node) -> int:
    """A number that a node shares with its transpose."""
    if isinstance(node, Transpose) or not node.args:
        return _digest(node.arg) if node.args else node.order[1]
    return hash((len(type(node).__name__), *sorted(map(_digest, node.args))))


@cached
def _body(term: Node) -> tuple[int, list[tuple[int, int]]]:
    """Orders terms so that a sum and its transpose start with the same one, and so take the same sign."""
    factors = split(term).word + split(term).scalars
    return sum(map(_digest, factors)), list(map(order, factors))


@cached
def add(*summands: Node) -> Node:
    shape = next((node.shape for node in summands if not node.scalar), SCALAR)
    collected: dict[tuple[tuple[Node, ...], Word], Fraction] = {}
    for summand in summands:
        for term in terms(broadcast(summand, shape)):
            coefficient, scalars, word = split(term)
            known = collected.get((scalars, word))
            collected[scalars, word] = coefficient if known is None else known + coefficient
    result = [join(coefficient, *body) for body, coefficient in collected.items() if coefficient]
    if any(isinstance(term, Add) for term in result):
        return add(*result)
    return Add(*sorted(result, key=_body)) if len(result) > 1 else result[0] if result else zero(shape)


@cached
def scale(factor: Fraction | int, node: Node) -> Node:
    """A rational multiple, multiplied into a sum."""
    parts = map(split, terms(node))
    return add(zero(node.shape), *(join(factor * c, scalars, word) for c, scalars, word in parts if factor))


def subtract(left: Node, right: Node) -> Node:
    return add(left, scale(-1, right))


def leading_sign(node: Node) -> int:
    return -1 if terms(node) and split(terms(node)[0]).coefficient < 0 else 1


@cached
def factored(node: Node) -> Term:
    """`split`, for use as a factor: a sum gives up its sign, and a sum of scalars its broadcast."""
    if isinstance(node, Add) and not node.scalar and (value := uniform(node)) is not None:
        return factored(value)._replace(word=split(filled(node.shape)).word)
    if isinstance(node, Add) and leading_sign(node) < 0:
        return split(scale(-1, node))._replace(coefficient=Fraction(-1))
    return split(node)


def _merge(factors: Iterable[Node]) -> list[Node] | None:
    """Add the exponents of like bases, or return None if there are none."""
    powers: dict[Node, list[Node]] = {}
    for factor in factors:
        base, exponent = base_and_exponent(factor)
        powers.setdefault(base, []).append(exponent)
    if all(len(exponents) == 1 for exponents in powers.values()):
        return None
    return [power(base, add(*exponents)) for base, exponents in powers.items()]


@cached
def product(*factors: Node) -> Node:
    """The matrix product, in which a scalar scales."""
    if any(map(is_zero, factors)):
        return zero(Mul(*factors).shape)
    coefficient = UNIT
    scalars: list[Node] = []
    word: Word = ()
    for factor in factors:
        part = factored(factor)
        coefficient = coefficient if part.coefficient is UNIT else coefficient * part.coefficient
        scalars += part.scalars
        for atom in part.word:
            word = (*word, atom)
            rows = [k for k, other in enumerate(word) if other.shape[0] == 1]
            if atom.shape[1] == 1 and rows:
                closed = factored(_close(word[rows[-1] :]))
                coefficient *= closed.coefficient
                scalars += closed.scalars
                word = word[: rows[-1]]
    if not coefficient:
        return zero(Mul(*factors).shape)
    if (shorter := _shorten(word)) is not None:
        return product(Num(coefficient), *scalars, *shorter)
    if (merged := _merge(scalars)) is not None:
        return product(Num(coefficient), *merged, *word)
    if any(map(is_choice, scalars)) and (masked := _masked([*scalars, *[join(UNIT, (), word)] * bool(word)])):
        return product(Num(coefficient), *masked)
    return join(coefficient, scalars, word)


def _shorten(word: Word) -> Word | None:
    """The word with one identity, inverse pair or diagonal taken out."""
    for k, atom in enumerate(word):
        before, after = word[:k], word[k + 1 :]
        if isinstance(atom, Eye) and len(word) > 1:
            return before + after
        if isinstance(atom, Inverse):
            inside = split(atom.arg).word
            if before[-len(inside) :] == inside:
                return (*before[: -len(inside)], Eye(atom.shape[0]), *after)
            if after[: len(inside)] == inside:
                return (*before, Eye(atom.shape[0]), *after[len(inside) :])
        if isinstance(atom, Diag):
            if after and isinstance(after[0], Diag):
                return (*before, diag(hadamard(atom.arg, after[0].arg)), *after[1:])
            for end in (j + 1 for j, other in enumerate(after) if other.shape[1] == 1):
                return (*before, hadamard(atom.arg, chain(after[:end])), *after[end:])
            for start in (j for j, other in enumerate(before) if other.shape[0] == 1):
                return (*before[:start], hadamard(transpose(atom.arg), chain(before[start:])), *after)
    return None


def flip(word: Word) -> list[Node]:
    """The factors of a word's transpose."""
    return [transpose(atom) for atom in reversed(word)]


def _upright(word: Word, flipped: Sequence[Node]) -> tuple[Fraction, Word]:
    """Of a word and its transpose, which are equal here, the one that sorts first."""
    parts = [factored(atom) for atom in flipped]
    other = tuple(atom for part in parts for atom in part.word)
    if any(part.scalars for part in parts) or list(map(order, word)) <= list(map(order, other)):
        return UNIT, word
    return Fraction((-1) ** sum(part.coefficient < 0 for part in parts)), other


@cached
def _close(word: Word) -> Node:
    """The scalar of a word that runs from a row to a column. A scalar equals its transpose."""
    if (shorter := _shorten(word)) is not None:
        return product(*shorter)
    first, last = word[0], word[-1]
    if len(word) == 2 or (isinstance(first, Hadamard | Power) and not isinstance(last, Hadamard | Power)):
        return total(hadamard(transpose(first), chain(word[1:])))
    if isinstance(last, Hadamard | Power) and not isinstance(first, Hadamard | Power):
        return total(hadamard(chain(flip(word[:-1])), last))
    if len(word) == 3 and is_ones(first) and is_ones(last) and isinstance(word[1], Hadamard | Power):
        return total(word[1])
    return _seal(word)


def _seal(word: Word) -> Node:
    sign, word = _upright(word, flip(word))
    return join(sign, [Mul(*word)], ())


def _pair(word: Word) -> tuple[Node, Node] | None:
    """The two factors of an elementwise product or square."""
    if len(word) == 1 and isinstance(word[0], Power) and word[0].exponent is TWO:
        return word[0].base, word[0].base
    if len(word) == 1 and isinstance(word[0], Hadamard) and len(word[0].args) == 2:
        return word[0].args[0], word[0].args[1]
    return None


@cached
def total(node: Node) -> Node:
    """The sum of the entries. That of an elementwise product of two is an inner product."""
    coefficient, scalars, word = factored(node)
    if node.scalar or not coefficient:
        return node if node.scalar else ZERO
    rows, columns = node.shape
    if rows == 1:
        return total(transpose(node))
    left, right = Transpose(Ones(rows)), Ones(columns)
    if (pair := _pair(word)) and columns != 1:
        inside = trace(product(transpose(pair[0]), pair[1]))
    elif pair:
        sign, _, row = factored(transpose(pair[0]))
        whole = row + split(pair[1]).word
        # A matrix between a vector and an elementwise product belongs with the vector.
        ends = [factor for factor in pair if isinstance(split(factor).word[-1], Hadamard | Power)]
        hidden = len(ends) == 1 and isinstance(ends[0], Mul)
        inside = product(Num(sign), _close(whole) if hidden else _seal(whole))
    elif columns != 1:
        lone = len(word) == 1 and isinstance(word[0], Hadamard | Power)
        inside = _seal((left, *word, right)) if lone else product(left, *word, right)
    elif len(word) == 1 and isinstance(word[0], Diagonal):
        inside = trace(word[0].arg)
    elif len(word) > 1 and isinstance(word[-1], Hadamard | Power):
        inside = product(left, *word)
    else:
        inside = Size(rows) if is_ones(word[0]) else _seal((left, *word))
    return product(Num(coefficient), *scalars, inside)


def is_symmetric(node: Node) -> bool:
    """Is it a symbol, or a member of a family, that is assumed to be?"""
    array = node.arg if isinstance(node, Entry) and 1 not in node.shape else node
    return isinstance(array, Sym) and array.symmetric


@cached
def transpose(node: Node) -> Node:
    if node.scalar or isinstance(node, Eye | Diag) or is_symmetric(node):
        return node
    match node:
        case SumOver(index, body):
            return rebuild(node, [index, transpose(body), *node.conditions])
        case Add():
            return add(*map(transpose, node.args))
        case Mul():
            coefficient, scalars, word = split(node)
            return product(Num(coefficient), *scalars, *flip(word))
        case nodes.Entrywise():
            return rebuild(node, [transpose(arg) for arg in node.args])
        case Inverse(arg):
            return inverse(transpose(arg))
    return node.T


def _margins(word: Word) -> tuple[Node | None, Node | None, Node | None]:
    """A matrix word as diag(left)*middle*diag(right). None stands for ones."""
    if len(word) > 1 and is_ones(word[-1]) and word[-1].shape[0] == 1:
        return chain(word[:-1]), None, None
    if len(word) > 1 and isinstance(word[0], Ones):
        return None, None, chain(flip(word[1:]))
    left = word[0].arg if len(word) > 1 and isinstance(word[0], Diag) else None
    word = word[1:] if left else word
    right = word[-1].arg if len(word) > 1 and isinstance(word[-1], Diag) else None
    return left, chain(word[:-1] if right else word), right


@cached
def hadamard(*factors: Node) -> Node:
    """The elementwise product, in which a scalar scales."""
    shape = Hadamard(*factors).shape
    if any(map(is_zero, factors)):
        return zero(shape)
    outside: list[Node] = []
    lefts: list[Node] = []
    rights: list[Node] = []
    inside: list[Node] = []
    for factor in factors:
        coefficient, scalars, word = factored(factor)
        outside += [Num(coefficient), *scalars]
        if not all(map(is_ones, word)):
            left, middle, right = _margins(word)
            lefts += [diag(left)] if left else []
            rights += [diag(right)] if right else []
            inside += entry_factors(middle) if middle else []
    if (merged := _merge(inside)) is not None:
        whole = hadamard(*merged, filled(shape))
    elif (masked := _masked(inside)) is not None:
        whole = hadamard(*masked)
    elif len(inside) > 1 and any(isinstance(factor, Eye | Diag) for factor in inside):
        whole = diag(hadamard(*map(diagonal, inside)))
    else:
        whole = (
            Hadamard(*sorted(inside, key=order))
            if len(inside) > 1
            else inside[0]
            if inside
            else filled(shape)
        )
    return product(*outside, *lefts, whole, *rights)


@singledispatch
def shows_nonnegative(node: object) -> bool:
    """`signs`, which works on canonical forms, registers the test."""
    return False


def _number_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    """An exact power, if there is one of a sensible length."""
    length = max(base.numerator.bit_length(), base.denominator.bit_length()) * abs(exponent)
    if (length > _MAX_BITS and abs(base) != 1) or (not base and exponent < 0):
        return None
    if exponent.denominator == 1:
        return base**exponent.numerator
    if base < 0 or max(base.numerator, base.denominator) > 1e15 or exponent.denominator > 64:
        return None
    top, bottom = (round(part ** (1 / exponent.denominator)) for part in base.as_integer_ratio())
    return (
        Fraction(top, bottom) ** exponent.numerator
        if Fraction(top, bottom) ** exponent.denominator == base
        else None
    )


@cached
def power(base: Node, exponent: Node) -> Node:
    """The elementwise power. (ab)^k = a^k b^k and (a^p)^k = a^(pk) need a whole k or nonnegative factors."""
    shape = Power(base, exponent).shape
    exponent = uniform(exponent) or exponent
    if exponent is ONE or is_zero(exponent):
        return broadcast(base if exponent is ONE else ONE, shape)
    if shape != SCALAR and (value := uniform(base)) is not None:
        return broadcast(power(value, exponent), shape) if exponent.scalar else Power(value, exponent)
    if isinstance(base, Num) and isinstance(exponent, Num):
        exact = _number_power(base.value, exponent.value)
        return Power(base, exponent) if exact is None else Num(exact)
    whole = isinstance(exponent, Num) and exponent.value.denominator == 1
    coefficient, scalars, word = factored(base) if whole else split(base)
    left, middle, right = _margins(word) if word else (None, None, None)
    parts = (
        [Num(coefficient)] * (coefficient != 1)
        + list(scalars)
        + list(entry_factors(middle) if middle else ())
    )
    if whole and (left or right):
        margins = [diag(power(side, exponent)) if side else ONE for side in (left, right)]
        return product(margins[0], hadamard(filled(shape), *(power(p, exponent) for p in parts)), margins[1])
    if (
        len(parts) > 1
        and not (left or right)
        and exponent.scalar
        and (whole or all(map(shows_nonnegative, parts)))
    ):
        return hadamard(*(power(part, exponent) for part in parts))
    if isinstance(base, Power):
        root = isinstance(base.exponent, Num) and base.exponent.value.denominator > 1
        if whole or root or shows_nonnegative(base.base):
            return power(base.base, hadamard(base.exponent, exponent))
    if isinstance(base, Eye | Diag) and isinstance(exponent, Num) and exponent.value > 0:
        return diag(power(diagonal(base), exponent))
    return Power(base, exponent)


def reciprocal(node: Node) -> Node:
    return power(node, MINUS_ONE)


@cached
def apply(name: str, argument: Node) -> Node:
    if name == "sqrt":
        return power(argument, HALF)
    if not argument.scalar and (value := uniform(argument)) is not None:
        return broadcast(apply(name, value), argument.shape)
    if argument in (ZERO, ONE):
        known = FUNCTIONS[name].symbolic(sympy.Integer(int(argument is ONE)))
        if known.is_Rational:
            return Num(Fraction(known.p, known.q))
    return Apply(name, argument)


@cached
def inverse(node: Node) -> Node:
    coefficient, scalars, word = factored(node)
    if node.scalar or not coefficient:
        return reciprocal(node) if node.scalar else Inverse(node)
    if len(word) > 1:
        inside: Node = Inverse(chain(word))
    elif isinstance(word[0], Eye | Diag):
        inside = diag(reciprocal(diagonal(word[0])))
    else:
        inside = word[0].arg if isinstance(word[0], Inverse) else Inverse(word[0])
    return product(reciprocal(join(coefficient, scalars, ())), inside)


@cached
def diag(column: Node) -> Node:
    coefficient, scalars, word = factored(column)
    if column.scalar or not coefficient:
        return column if column.scalar else zero((column.shape[0], column.shape[0]))
    return join(
        coefficient, scalars, [Eye(column.shape[0]) if all(map(is_ones, word)) else Diag(chain(word))]
    )


@cached
def diagonal(matrix: Node) -> Node:
    coefficient, scalars, word = factored(matrix)
    if matrix.scalar or not coefficient:
        return matrix if matrix.scalar else zero((matrix.shape[0], 1))
    return product(Num(coefficient), *scalars, _diagonal(word))


def _diagonal(word: Word) -> Node:
    if len(word) == 1 and isinstance(word[0], nodes.Entrywise):
        return rebuild(word[0], [diagonal(arg) for arg in word[0].args])
    for k, atom in enumerate(word):
        before, after = word[:k], word[k + 1 :]
        if atom.shape[0] == 1:  # diag(ab') = a ⊙ b
            return hadamard(chain(before), chain(flip(word[k:])))
        if isinstance(atom, Eye):
            return Ones(atom.shape[0])
        if isinstance(atom, Diag) and before and after:  # diag(A diag(x) B) = (A ⊙ B')x
            return product(hadamard(chain(before), chain(flip(after))), atom.arg)
        if isinstance(atom, Diag):
            return hadamard(atom.arg, diagonal(chain(before + after))) if len(word) > 1 else atom.arg
    sign, word = _upright(word, flip(word))
    return join(sign, (), [Diagonal(chain(word))])


@cached
def trace(matrix: Node) -> Node:
    coefficient, scalars, word = factored(matrix)
    if matrix.scalar or not coefficient:
        return matrix if matrix.scalar else ZERO
    return product(Num(coefficient), *scalars, _trace(word))


def turns(word: Word) -> list[Word]:
    """The cyclic shifts of a word, which all have one trace."""
    return [word[k:] + word[:k] for k in range(len(word))]


def _trace(word: Word) -> Node:
    for turned in turns(word):
        if turned[0].shape[0] == 1:
            return product(*turned)
    for turned in turns(word):
        if isinstance(turned[0], Eye | Diag):
            return total(_diagonal(turned))
        if (shorter := _shorten(turned)) is not None:
            return trace(product(*shorter))
    flipped = factored(product(*flip(word)))
    choices = [(turned, UNIT) for turned in turns(word)]
    choices += [(turned, flipped.coefficient) for turned in turns(flipped.word) if not flipped.scalars]
    word, sign = min(choices, key=lambda choice: list(map(order, choice[0])))
    return join(sign, [Reduce("tr", chain(word))], ())


def _determinant(name: str, matrix: Node) -> Node:
    if isinstance(matrix, Eye):
        return ONE if name == "det" else ZERO
    if isinstance(matrix, Inverse):
        inside = _determinant(name, matrix.arg)
        return reciprocal(inside) if name == "det" else scale(-1, inside)
    return Reduce(name, min(matrix, transpose(matrix), key=order))


def is_choice(node: Node) -> bool:
    return isinstance(node, Combine) and node.name == "where"


def choice(condition: Node, *branches: Node) -> Node:
    """where(condition, a, b), with a branch that is one number throughout as that number."""
    shape = Combine("where", condition, *branches).shape
    if isinstance(condition, Num):
        return broadcast(branches[not condition.value], shape)
    if branches[0] is branches[1]:
        return broadcast(branches[0], shape)
    parts = [(b.args if isinstance(b, Mul) and not is_closed(b) else (b,)) for b in branches]
    held = [part for part, branch in zip(parts, branches, strict=True) if not is_zero(branch)]
    if shared := [f for f in held[0] if isinstance(f, Kronecker) and f in held[-1] and shape == SCALAR]:
        rests = (product(ONE, *(f for f in part if f not in shared)) for part in parts)
        return product(*shared, choice(condition, *rests))
    live = [factored(branch) for branch in branches if not is_zero(branch)]
    word = live[0].word
    if condition.scalar and word and word == live[-1].word and not any(map(_is_partial, word)):
        weights = (ZERO if is_zero(b) else join(*factored(b)[:2], ()) for b in branches)
        return broadcast(product(choice(condition, *weights), *word), shape)
    plain = [
        (uniform(branch) or branch) if condition.shape == shape else broadcast(branch, shape)
        for branch in branches
    ]
    return Combine("where", condition, *plain)


def _masked(factors: Sequence[Node]) -> list[Node] | None:
    """A factor that may have no value goes inside a choice whose other branch is 0."""
    for mask in factors:
        if is_choice(mask) and any(map(is_zero, mask.args[1:])):
            inside = [f for f in factors if f is not mask and _is_partial(f) and not _holds_delta(f)]
            if inside:
                whole = choice(mask.args[0], *(hadamard(branch, *inside) for branch in mask.args[1:]))
                return [whole, *(f for f in factors if f is not mask and f not in inside)]
    return None


def _is_shifted(node: Node) -> bool:
    return isinstance(node, Entry) and any((offset(each) or (0, 0))[1] for each in node.subscripts)


@cached
def _is_partial(node: Node) -> bool:
    """Does it have a domain, or take an entry that may be past the end?"""
    match node:
        case Power(_, k) if node.symbols and not (isinstance(k, Num) and k.value % 1 == 0 and k.value > 0):
            return True
        case _ if is_choice(node):  # Its condition may guard only one end.
            return any(map(_is_shifted, nodes.walk(node)))
        case _ if _is_shifted(node):
            return True
    return isinstance(node, Inverse) or said(node, "domain") is not None or any(map(_is_partial, node.args))


def _holds_delta(node: Node) -> bool:
    return any(isinstance(symbol, nodes.Delta) for symbol in node.symbols)


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    """The canonical form of the operation `node` on the canonical operands `args`."""
    match node:
        case Add():
            return add(*args)
        case Mul():
            return product(*args)
        case Neg():
            return scale(-1, args[0])
        case Div():
            return hadamard(args[0], reciprocal(args[1]))
        case Hadamard():
            return hadamard(*args)
        case Power():
            return power(*args)
        case Apply(name):
            return apply(name, args[0])
        case Reduce("sum"):
            return total(args[0])
        case Reduce("tr"):
            return trace(args[0])
        case Reduce("det" | "logdet" as name):
            return _determinant(name, args[0])
        case Combine("where"):
            return choice(*args)
        case MapRows() | ReduceRows() if args[0].shape[0] == 1 and not _is_abbreviation(node):
            return transpose(rebuild(node, [transpose(args[0])]))
        case Transpose():
            return transpose(args[0])
        case Inverse():
            return inverse(args[0])
        case Diag():
            return diag(args[0])
        case Diagonal():
            return diagonal(args[0])
        case Named():
            return args[0]
    return extended(node, args)


@singledispatch
def extended(node: Node, args: Sequence[Node]) -> Node:
    """`rebuild` for the other operations. `sums` registers those of indices."""
    node = node.func(*args)
    return canonical(said(node, "definition") or node) if _is_abbreviation(node) else node


def _is_abbreviation(node: Node) -> bool:
    return (known := record(node)) is not None and known.abbreviation


def canonical(node: Node) -> Node:
    for part in () if node.form else nodes.walk(node, skip=_Formed()):
        part.form = rebuild(part, [arg.form or arg for arg in part.args])
    return node.form or node


class _Formed:
    def __contains__(self, node: object) -> bool:
        return getattr(node, "form", None) is not None


def substitute(node: Node, changes: dict[Node, Node]) -> Node:
    """Replace parts of a canonical expression by other canonical expressions."""

    def rule(old: Node, args: list[Node]) -> Node:
        return (
            changes[old] if old in changes else old if tuple(args) == old.args else rebuild(old, tuple(args))
        )

    return nodes.rewrite(node, rule)
