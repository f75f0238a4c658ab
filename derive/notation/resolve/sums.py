"""Which indices a sum binds, between which limits, and how far its body runs."""

from __future__ import annotations

from collections.abc import Collection, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache

from derive.notation.syntax.scripts import PRIME
from derive.notation.syntax.tree import Syntax, fault, is_name, whole

OVER = ("sum_over", "product_over")
USUAL = frozenset("ijk")  # indices even where nothing binds them
SPARE = frozenset("lrstpq")  # in a result, indices too unless they name something: they follow i, j and k
_UNMARKED = "ijknt"  # those that a sum with nothing below it may run over
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def is_letter(tree: Syntax) -> bool:
    return tree.kind == "name" and tree.style != "word" and "_" not in tree.token


def offset(tree: Syntax) -> tuple[Syntax | None, int] | None:
    """n - 1 as n and -1, and 2 as nothing and 2. None if it has another form."""
    if (number := whole(tree)) is not None:
        return None, number
    terms = tree.parts if tree.kind == "+" else (tree,)
    numbers = [number for term in terms if (number := whole(term)) is not None]
    others = [term for term in terms if whole(term) is None]
    return (others[0], sum(numbers)) if len(others) == 1 and others[0].kind in ("name", "subscript") else None


def subscripted(tree: Syntax) -> set[str]:
    """The letters in its subscripts that none of its own sums binds. A bare i or j counts too."""
    return set(_subscripted(tree))


@lru_cache(maxsize=4096)
def _subscripted(tree: Syntax) -> Set[str]:
    if tree.kind == "name":
        stem, _, suffix = tree.token.rpartition("_")
        if stem and not tree.style:
            return {suffix, *suffix} if len(suffix) <= 3 and suffix != "hat" != suffix != "bar" else {suffix}
        return {tree.token} & {"i", "j"}
    found = {letter for part in tree.parts for letter in _subscripted(part)}
    if tree.kind == "subscript":
        found |= {name.token for item in tree.parts[1:] for name in item.walk() if is_letter(name)}
    elif tree.kind == "^" and tree.parts[1].grouped and is_letter(tree.parts[1]):
        found.add(tree.parts[1].token)
    return found - set(named_below(tree, found)) if tree.kind in OVER else found


def named_below(over: Syntax, inside: Collection[str]) -> list[str]:
    """The letters that a sum may bind, in order. `inside` are the subscripts of its body."""
    if not (items := over.parts[0].parts):
        return [letter for letter in _UNMARKED if letter in inside]
    letters = []
    for item in items:
        sides = item.parts if item.kind == "relation" else (item,)
        if item.kind == "relation" and item.token in ("=", "∈"):
            sides = sides[:1]
        elif len(sides) > 2 and whole(sides[0]) is not None:  # 1 <= i < j <= n
            sides = sides[1:-1]
        elif sides[1:] and not (is_letter(sides[1]) and sides[1].token in inside):  # i <= n
            sides = sides[:1] if is_letter(sides[0]) else sides[1:]
        letters += [name.token for side in sides for name in _side_by_side(side) if is_letter(name)]
    return list(dict.fromkeys(letters))


def is_paired(tree: Syntax, letter: str) -> bool:
    """Is it the l of a sum over k != l or k > l?"""
    below = (item for part in tree.walk() if part.kind in OVER for item in part.parts[0].parts)
    return any(item.kind == "relation" and is_name(item.parts[-1], letter) for item in below)


def _side_by_side(tree: Syntax) -> list[Syntax]:
    return [name for part in tree.parts for name in _side_by_side(part)] if tree.kind == "*" else [tree]


def with_bodies(terms: tuple[Syntax, ...], bound: Collection[str]) -> list[Syntax]:
    """A sum takes in the later terms up to the last in which its index would otherwise be free."""
    result, k, letters = [], 0, list[set[str]]()
    while k < len(terms):
        term, end = terms[k], k + 1
        if sums := _open_sums(term):
            letters = letters or [subscripted(each) - set(bound) for each in terms]
            own = {letter for over in sums for letter in named_below(over, subscripted(over.parts[2]))}
            own -= letters[k]  # free before the sum, as the l of y_l sum_{k != l} is
            end = max((j + 1 for j in range(k + 1, len(terms)) if letters[j] & own), default=end)
        result.append(_extended(term, terms[k + 1 : end]) if end > k + 1 else term)
        k = end
    return result


def _open_sums(term: Syntax) -> list[Syntax]:
    """The sums whose bodies run to its end, outermost first."""
    sums = []
    while term.parts and not term.grouped and term.parts[-1].end == term.end:
        sums += [term] if term.kind in OVER else []
        term = term.parts[-1]
    return sums


def _extended(term: Syntax, later: tuple[Syntax, ...]) -> Syntax:
    *rest, last = term.parts
    end = later[-1].end
    inner = Syntax("+", last.start, end, (last, *later)) if term.kind in OVER else _extended(last, later)
    return replace(term, end=end, parts=(*rest, inner))


@dataclass
class Limits:
    """Of one index. Those that are neither a number nor a size plus a number are among the conditions."""

    letter: str
    lower: Syntax | None = None
    upper: Syntax | None = None
    conditions: list[Syntax] = field(default_factory=list)


def limits(text: str, over: Syntax, bound: Collection[str], free: Collection[str]) -> list[Limits]:
    """For each index that the sum binds. `free` are the letters that the formula may leave free."""
    below, above, body = over.parts
    inside = subscripted(body)
    for item in below.parts:
        if item.kind == "relation" and "∈" in item.token:
            raise fault(text, item, "over-a-set")
    if not (own := [Limits(letter) for letter in _binds(text, over, inside, bound, free)]):
        if below.parts:
            raise fault(text, below, "no-index")
        return own
    by_letter = {each.letter: each for each in own}
    for item in below.parts:
        if item.kind != "relation":
            if not all(map(is_letter, _side_by_side(item))):
                raise fault(text, item, "no-index")
            continue
        for sign, left, right in zip(item.token.split(), item.parts, item.parts[1:], strict=False):
            if sign not in _MIRRORED:
                raise fault(text, item, "over-a-set")
            _place(item.to("relation", left, right, token=sign), by_letter)
    first = next((each.lower for each in own if each.lower), None)
    listed = not any(each.conditions for each in own) and sum(bool(each.lower) for each in own) == 1
    for each in own:
        each.lower = each.lower or (first if listed else None)  # as in i, j = 1
        each.upper = each.upper or (above.parts[0] if above.parts else None)
    return own


def _binds(
    text: str, over: Syntax, inside: set[str], bound: Collection[str], free: Collection[str]
) -> list[str]:
    letters, items = named_below(over, inside), over.parts[0].parts
    if not items:
        letters = [letter for letter in letters if letter not in bound]
        if letters[1:] and not (free and letters[0] == "i"):
            raise fault(text, over, "which-index", letters=letters)
        return letters[:1]
    stated = [
        name.token
        for item in items
        for name in _side_by_side(item.parts[0] if item.token == "=" else item)
        if is_letter(name)
    ]
    if stated and not (free and len(items) == 1 and items[0].token not in ("", "=")):
        return list(dict.fromkeys(stated))
    # In i < j both run, unless one is bound already. Where j may be free, so it is in k != j and in k < j.
    unbound = [letter for letter in letters if letter not in bound] or letters[:1]
    one = unbound[1:] and unbound[1] in free and ("!=" in items[0].token or unbound[0] > unbound[1])
    return unbound[:1] if one else unbound


def _place(relation: Syntax, own: dict[str, Limits]) -> None:
    """Make it a limit of the index on one side, or else a condition of the innermost sum that it names."""
    sign, (left, right) = relation.token, relation.parts
    if not (is_letter(left) and left.token in own):
        sign, left, right = _MIRRORED[sign], right, left
    named = {part.token for part in right.walk()} | subscripted(right)
    if is_letter(left) and left.token in own and offset(right) and not named & own.keys():
        each = own[left.token]
        start = sign == "=" and left is relation.parts[0]
        if not each.lower and (start or (sign == ">=" and whole(right) is not None)):
            each.lower = right
            return
        if sign == "<=" and not each.upper and right.token not in USUAL:
            each.upper = right
            return
    letters = {part.token for part in relation.walk()} | subscripted(relation)
    [*own.values()][max((k for k, x in enumerate(own) if x in letters), default=-1)].conditions.append(
        relation
    )


def plain_letter(letter: str, taken: Collection[str]) -> str:
    """The letter, or another where it has a prime or is in use."""
    wishes = [letter] * (PRIME not in letter) + list("jklrspqtuv")
    return next((wish for wish in wishes if wish not in taken), f"{letter[0]}{len(taken)}")
