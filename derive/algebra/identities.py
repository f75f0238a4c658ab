"""Identities of the elementwise functions, on canonical expressions.

Each takes a node and returns an equal one, or None where it does not apply. They hold wherever the node
is defined.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise, permutations

from derive.algebra import canonical as c
from derive.algebra.signs import is_nonnegative, is_positive
from derive.core import nodes
from derive.core.indices import Entry, Kronecker, ProductOver, SumOver
from derive.core.nodes import HALF, ONE, TWO, Add, Apply, Hadamard, Mul, Node, Num, Power, Reduce, Sym
from derive.operations import FUNCTIONS, call, record
from derive.operations.rows import across

# f(u) g(u)^k = h(u), where an empty name stands for u itself.
_PRODUCTS = {
    ("sign", "", 1): "abs",
    ("sign", "abs", 1): "",
    ("step", "", 1): "relu",
    ("", "abs", -1): "sign",
}


def _argument(node: Node, name: str) -> Node | None:
    return node.arg if isinstance(node, Apply) and node.name == name else None


@c.cached
def _exponentials(node: Node) -> list[tuple[Fraction, Node]] | None:
    """A sum of two multiples of exponentials, as their coefficients and exponents. 1 is exp(0)."""
    pairs = []
    for term in c.terms(node):
        coefficient, scalars, word = c.split(term)
        rest = [factor for factor in scalars + word if not c.is_ones(factor)]
        exponent = _argument(rest[0], "exp") if len(rest) == 1 else None if rest else nodes.ZERO
        if exponent is None or (rest and rest[0].shape != node.shape):
            return None
        pairs.append((coefficient, exponent))
    return sorted(pairs, key=lambda pair: pair[1] is not nodes.ZERO) if len(pairs) == 2 else None


def _one_plus_exp(node: Node) -> tuple[Fraction, Node] | None:
    """a and z, for a(1 + exp(z))."""
    match _exponentials(node):
        case [(a, nodes.ZERO), (b, z)] if a == b:
            return a, z
    return None


def _one_minus_sigmoid(node: Node) -> Node | None:
    return (
        _argument(c.subtract(ONE, node), "sigmoid") if isinstance(node, Add) and len(node.args) == 2 else None
    )


def _negated(node: Node) -> Node:
    return c.scale(-1, node)


def sigmoid(node: Node) -> Node | None:
    """1/(1 + exp(z)) = σ(-z), and exp(z)σ(-z) = σ(z)."""
    match node:
        case Power(base, Num(k)) if k < 0 and k.denominator == 1 and (found := _one_plus_exp(base)):
            inverse = c.product(Num(1 / found[0]), c.apply("sigmoid", _negated(found[1])))
            return c.power(inverse, _negated(node.exponent))
    for (first, j), (second, k) in _pairs(node):
        z = _argument(first, "exp")
        if z is not None and second is c.apply("sigmoid", _negated(z)) and j >= 1 and k >= 1:
            return c.hadamard(node, c.reciprocal(first), c.reciprocal(second), c.apply("sigmoid", z))
    return None


def softplus(node: Node) -> Node | None:
    """log(1 + exp(z)) = softplus(z) = -log σ(-z) = -log(1 - σ(z))."""
    inside = _argument(node, "log")
    if inside is None:
        return None
    if (found := _one_plus_exp(inside)) and found[0] > 0:
        return c.add(c.apply("softplus", found[1]), c.apply("log", Num(found[0])))
    if (z := _argument(inside, "sigmoid")) is not None:
        return _negated(c.apply("softplus", _negated(z)))
    z = _one_minus_sigmoid(inside)
    return None if z is None else _negated(c.apply("softplus", z))


def tanh(node: Node) -> Node | None:
    """(exp(a) - exp(b))/(exp(a) + exp(b)) = tanh((a - b)/2), and sinh(u)/cosh(u) = tanh(u)."""
    for (top, j), (bottom, k) in _pairs(node):
        if (u := _argument(top, "sinh")) is not None and _argument(bottom, "cosh") is u and min(j, -k) >= 1:
            return _exchange(node, [top, c.reciprocal(bottom)], c.apply("tanh", u))
        above, below = _exponentials(top), _exponentials(bottom)
        if above and below and j >= 1 and k <= -1 and {z for _, z in above} == {z for _, z in below}:
            (p, a), (q, b) = above
            if p == -q and below[0][0] == below[1][0]:
                ratio = c.product(
                    Num(p / below[0][0]), c.apply("tanh", c.scale(HALF.value, c.subtract(a, b)))
                )
                return c.hadamard(node, c.reciprocal(top), bottom, ratio)
    return None


def inverses(node: Node) -> Node | None:
    """log and exp undo each other."""
    match node:
        case Apply("log", Apply("exp", inside)) | Apply("exp", Apply("log", inside)):
            return inside
    return None


def logdet(node: Node) -> Node | None:
    inside = _argument(node, "log")
    return Reduce("logdet", inside.arg) if isinstance(inside, Reduce) and inside.name == "det" else None


def kinks(node: Node) -> Node | None:
    """Products and powers of abs, sign, step and relu."""
    match node:
        case Apply("abs" | "relu", u) if is_nonnegative(u):
            return u
        case Apply("sign" | "step", u) if is_positive(u):
            return c.filled(node.shape)
        case Power(Apply("abs", u), Num(k)) if k % 2 == 0:
            return c.power(u, node.exponent)
        case Power(Apply("step"), Num(k)) if k > 0:
            return node.base
    for (first, _), (second, k) in _pairs(node):
        if (z := _argument(first, "step")) is not None and _argument(second, "relu") is z and k > 0:
            return _exchange(node, [first], ONE)
    for (first, j), (second, k) in _pairs(node):
        for (f, g, sign), h in _PRODUCTS.items():
            z = _argument(first, f) if f else first
            if z is not None and j >= 1 and k * sign >= 1 and second is (c.apply(g, z) if g else z):
                return _exchange(node, [first, c.power(second, Num(sign))], c.apply(h, z) if h else z)
    return None


def labels(node: Node) -> Node | None:
    """Powers of what takes two values."""
    if not isinstance(node, Power) or not isinstance(node.exponent, Num):
        return None
    array, k = (
        node.base.arg if isinstance(node.base, Entry | nodes.Transpose) else node.base,
        node.exponent.value,
    )
    match array:
        case Sym(assumption="binary" | "one-hot") | Kronecker() | nodes.Relation() if k > 0:
            return node.base
        case Sym(assumption="sign") if k.denominator == 1:
            return node.base if k % 2 else c.filled(node.shape)
    return None


def cases(node: Node) -> Node | None:
    """log f(y) = y log f(1) + (1 - y) log f(0), where y is only ever 0 or 1."""
    inside = _argument(node, "log")
    if not isinstance(inside, Add):
        return None
    for y in sorted(inside.symbols, key=c.order):
        if y.assumption == "binary" and y.shape == node.shape and _entrywise_in(inside, y):
            one, zero = (c.substitute(inside, {y: end}) for end in (c.filled(y.shape), nodes.zero(y.shape)))
            if all(is_positive(end) or _one_minus_sigmoid(end) is not None for end in (one, zero)):
                weights = (y, one), (c.subtract(ONE, y), zero)
                return c.add(*(c.hadamard(weight, c.apply("log", end)) for weight, end in weights))
    return None


def _entrywise_in(node: Node, y: Node) -> bool:
    """Does each entry depend on y through the matching entry of y alone?"""
    if node is y or y.scalar or y not in node.symbols:
        return True
    passes = isinstance(node, nodes.Entrywise) or (isinstance(node, Mul) and len(c.split(node).word) == 1)
    return passes and node.shape == y.shape and all(_entrywise_in(arg, y) for arg in node.args)


def _exchange(node: Node, factors: list[Node], replacement: Node) -> Node:
    return c.hadamard(node, *map(c.reciprocal, factors), replacement)


def _factors(node: Node) -> tuple[Node, ...]:
    """Those that multiply entry by entry."""
    if isinstance(node, Mul) and not c.is_closed(node):
        return c.split(node).scalars
    return node.args if isinstance(node, Hadamard) else ()


def _pairs(node: Node) -> Iterator[tuple[tuple[Node, Fraction], ...]]:
    """Each ordered pair of factors that hold a function or are its argument, as bases and exponents."""
    powers = [(b, e.value) for b, e in map(c.base_and_exponent, _factors(node)) if isinstance(e, Num)]
    arguments = {base.arg for base, _ in powers if isinstance(base, Apply)}
    return permutations(
        [(b, k) for b, k in powers if isinstance(b, Apply) or b in arguments or _exponentials(b)], 2
    )


def _totals_of(array: Node) -> Node:
    return c.total(array) if 1 in array.shape else c.product(array, nodes.Ones(array.shape[1]))


def softmax(node: Node) -> Node | None:
    """exp(z)/sum(exp(z)) = softmax(z), for a vector or for each row of a matrix."""
    word = c.split(node).word
    if any(isinstance(b, nodes.Diag) and isinstance(a, nodes.Entrywise) for a, b in pairwise(word)):
        turned = _softmax(c.transpose(node))
        return _softmax(node) if turned is None else c.transpose(turned)
    return _softmax(node)


def _softmax(node: Node) -> Node | None:
    coefficient, scalars, word = c.split(node)
    for k, atom in enumerate(word if isinstance(node, Mul) else ()):
        weights = c.entry_factors(word[k - 1].arg) if k and isinstance(word[k - 1], nodes.Diag) else ()
        divisors = dict(map(c.base_and_exponent, (*scalars, *weights)))
        for base, j in map(c.base_and_exponent, c.entry_factors(atom)):
            z = _argument(base, "exp")
            own = None if z is None else divisors.get(whole := _totals_of(base))
            if z is not None and isinstance(j, Num) and isinstance(own, Num) and own.value / j.value <= -1:
                share = c.power(c.hadamard(c.canonical(call("softmax", z)), c.reciprocal(base)), j)
                middle = c.diag(c.power(whole, j)), c.hadamard(atom, share)
                return c.product(Num(coefficient), *scalars, *word[:k], *middle, *word[k + 1 :])
    return None


def logsumexp(node: Node) -> Node | None:
    """log(sum(exp(z))) = logsumexp(z), likewise."""
    inside = _argument(node, "log")
    for atom in inside.args if isinstance(inside, Mul) else ():
        if (z := _argument(atom, "exp")) is not None and inside is _totals_of(atom):
            return c.canonical(call("logsumexp", z))
    return None


def _row_total(array: Node) -> int | None:
    if isinstance(array, Entry):
        return _row_total(array.arg)
    if isinstance(array, Sym):
        return 1 if array.assumption in nodes.DISTRIBUTIONS else None
    return known.total if (known := record(array)) else None


def totals(node: Node) -> Node | None:
    """Probabilities add up to 1."""
    if (
        isinstance(node, SumOver)
        and isinstance(body := node.arg, Entry)
        and body.scalar
        and not node.conditions
    ):
        along = [part for part in body.args if node.index in part.indices] == [node.index] == [body.args[-1]]
        total = _row_total(body) if along else None
        return None if total is None else Num(total)
    factors = node.args if isinstance(node, Mul) else ()
    for k, (left, right) in enumerate(pairwise(factors)):
        if not (c.is_ones(left) or c.is_ones(right)) or left.shape[1] == 1:
            continue
        array = left if isinstance(right, nodes.Ones) else c.transpose(right)
        if (total := _row_total(c.transpose(array) if array.shape[0] == 1 else array)) is not None:
            return c.product(*factors[:k], Num(total), c.filled(Mul(left, right).shape), *factors[k + 2 :])
    return None


def branches(node: Node) -> Node | None:
    """a where(c, 1, 0) + b where(c, 0, 1) = where(c, a, b)."""
    groups: dict[Node, dict[Node, list[Node]]] = {}
    for term in node.args if isinstance(node, Add) else ():
        coefficient, scalars, word = c.split(term)
        factors = [Num(coefficient), *scalars, *(c.entry_factors(c.chain(word)) if word else ())]
        for mask in (f for f in factors if c.is_choice(f) and f.shape == node.shape):
            others = [factor for factor in factors if factor is not mask]
            groups.setdefault(mask.args[0], {})[term] = [c.hadamard(b, *others) for b in mask.args[1:]]
    for condition, members in groups.items():
        if len(members) > 1:
            whole = c.choice(condition, *(c.add(*each) for each in zip(*members.values(), strict=True)))
            return c.add(whole, *(term for term in node.args if term not in members))
    return None


# These make an expression shorter and its code stable, so they are always applied.
ALWAYS: dict[str, Callable[[Node], Node | None]] = {
    "sigmoid": sigmoid,
    "softplus": softplus,
    "tanh": tanh,
    "inverses": inverses,
    "log-det": logdet,
    "kinks": kinks,
    "labels": labels,
    "cases": cases,
    "softmax": softmax,
    "logsumexp": logsumexp,
    "totals": totals,
    "join-branches": branches,
}


def exponentials(node: Node) -> Node | None:
    """exp(a)^j exp(b)^k = exp(ja + kb)."""
    powers = [c.base_and_exponent(factor) for factor in _factors(node) or (node,)]
    found = [(base, k) for base, k in powers if _argument(base, "exp") is not None and isinstance(k, Num)]
    # With other indices, they could no longer be parted when one is summed over.
    found = [(base, k) for base, k in found if base.indices == found[0][0].indices]
    if len(found) < 2 and all(k.value > 0 for _, k in found):
        return None
    exponent = c.add(*(c.scale(k.value, base.args[0]) for base, k in found))
    return _exchange(node, [c.power(base, k) for base, k in found], c.apply("exp", exponent))


def logarithm_of_product(node: Node) -> Node | None:
    """log Πaᵢ = Σ log aᵢ, for positive aᵢ."""
    inside = _argument(node, "log")
    if isinstance(inside, ProductOver):
        term = c.apply("log", inside.arg)
        return c.canonical(SumOver(inside.index, logarithm_of_product(term) or term, *inside.conditions))
    factors = map(c.base_and_exponent, c.split(inside).scalars if inside else ())
    for base, k in ((base, k) for base, k in factors if isinstance(base, ProductOver)):
        rest = c.apply("log", _exchange(node.args[0], [c.power(base, k)], ONE))
        return c.add(
            logarithm_of_product(rest) or rest, c.product(k, logarithm_of_product(Apply("log", base)) or ONE)
        )
    return None


def logarithms(node: Node, positive: bool = False) -> Node | None:
    """log(ab) = log a + log b and log(a^k) = k log a, where a is shown or taken to be `positive`."""
    inside = _argument(node, "log")
    if inside is None or isinstance(inside, Add):
        return None
    if isinstance(inside, nodes.Transpose):
        return (split := logarithms(c.transpose(node))) and c.transpose(split)
    if isinstance(inside, nodes.MapRows) and inside.name == "softmax":
        return c.canonical(inside.arg - across(call("logsumexp", inside.arg), inside.arg))
    coefficient, scalars, word = c.split(inside)
    factors = [Num(abs(coefficient)), *scalars, *(c.entry_factors(word[0]) if len(word) == 1 else ())]
    powers = [c.base_and_exponent(factor) for factor in factors if factor is not ONE]
    taken = [(b, k) for b, k in powers if positive or is_positive(b) or _one_minus_sigmoid(b) is not None]
    taken = [(base, k) for base, k in taken if base.symbols or not positive]
    if not taken or taken == [(inside, ONE)]:
        return None
    rest = _exchange(inside, [c.power(base, k) for base, k in taken], ONE)
    parts = [(k, c.apply("log", base)) for base, k in taken]
    return c.add(c.apply("log", rest), *(c.hadamard(k, logarithms(part) or part) for k, part in parts))


def reflected(node: Node, sign: int) -> Node | None:
    """f(u) in terms of f(-u), if the first term of u has the sign `sign`."""
    if not isinstance(node, Apply) or c.leading_sign(node.arg) != sign:
        return None
    mirror = c.apply(node.name, _negated(node.arg))
    if parity := FUNCTIONS[node.name].parity:
        return c.scale(parity, mirror)
    match node.name:
        case "sigmoid":
            return c.subtract(ONE, mirror)
        case "softplus":
            return c.add(mirror, node.arg)
    return None


def pythagoras(node: Node) -> Node | None:
    """cos² = 1 - sin², and cosh² = 1 + sinh²."""
    match node:
        case Power(Apply("cos" | "cosh" as name, u), nodes.TWO):
            square = c.power(c.apply(name.replace("cos", "sin"), u), TWO)
            return c.add(ONE, c.scale(-1 if name == "cos" else 1, square))
    return None


def row_sums(node: Node) -> Node | None:
    """diag(AB') = (A ⊙ B)1, in which entries may cancel."""
    word = c.split(node.arg).word if isinstance(node, nodes.Diagonal) else ()
    if len(word) != 2:
        return None
    return c.product(c.hadamard(word[0], c.transpose(word[1])), nodes.Ones(word[0].shape[1]))


def outer_products(node: Node) -> Node | None:
    """(ab') ⊙ M = diag(a) M diag(b)."""
    for factor in node.args if isinstance(node, Hadamard) else ():
        word = c.split(factor).word
        for k in (k for k, atom in enumerate(word) if k and atom.shape[0] == 1):
            rest = c.hadamard(*(other for other in node.args if other is not factor))
            return c.product(c.diag(c.chain(word[:k])), rest, c.diag(c.chain(c.flip(word[k:]))))
    return None
