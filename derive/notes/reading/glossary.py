"""What a document has said that its names stand for. A name may have been given several meanings."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from derive.documents.formulas.symbols import (
    is_symbol,
    name_of,
    spelled,
    stem,
    subscripts_of,
    unprimed,
    values,
)
from derive.message import Message
from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax, is_name, whole

PROBABILITIES = ("p", "P", "q", "Q", "Pr")
_RESIDUALS = ("e", "r", "epsilon")  # of which a square may be all that is defined
MOMENTS = ("Var", "var", "Cov", "cov")
_OPTIMISED = ("b", "w", "beta", "theta", "Theta")  # a Q of these is an objective
_LOSSES = ("l", "ell", "j", "c", "e", "loss", "cost")
_KEPT = 4  # meanings of one name that are tried, the latest first
_COUNTER = re.compile(r"(?<=\^\()([a-z]|ell|L|\d)([-+]\d)?(?=\))|(?<=_)([tT]|\d)([-+]\d)?$")


def is_probability(tree: Syntax) -> bool:
    return (
        tree.kind == "apply"
        and stem(name := name_of(tree.parts[0])) in PROBABILITIES
        and not name[-1].isdigit()
        and not (name == "Q" and stem(name_of(tree.parts[1])) in _OPTIMISED)
    )


def is_moment(tree: Syntax) -> bool:
    """Is it an expectation, a variance or a covariance?"""
    name = name_of(tree.parts[0]) if tree.kind == "apply" else ""
    return stem(name) == "𝔼" or name in MOMENTS


@lru_cache(maxsize=1024)
def key_of(tree: Syntax) -> str:
    """The name by which a symbol, a function, a probability or a derivative could be defined."""
    if is_probability(tree):
        marks = [*tree.token, ")"]
        listed = "".join(f"{_event(part)}{mark}" for part, mark in zip(tree.parts[1:], marks, strict=False))
        return f"{name_of(tree.parts[0])}({listed}"
    if tree.kind == "apply" and stem(name_of(tree.parts[0])) in ("𝔼", *MOMENTS):
        return f"{name_of(tree.parts[0])}[{','.join(map(_event, tree.parts[1:]))}]"
    if tree.kind == "apply" or (tree.kind == "subscript" and tree.parts[0].kind == "apply"):
        return key_of(tree.parts[0])
    if tree.kind == "'" and tree.style != "T" and is_symbol(unprimed(tree)):
        return f"{key_of(tree.parts[0])}′"
    if tree.kind in ("derivative", "differential") and all(keys := [key_of(part) for part in tree.parts]):
        return (
            f"d{keys[0]}"
            if tree.kind == "differential"
            else "/".join(f"∂{key}" for key in keys) + "²" * ("²" in tree.token)
        )
    return name_of(tree)


def _event(tree: Syntax) -> str:
    return "=".join(map(_event, tree.parts)) if tree.kind == "relation" else name_of(tree) or spelled(tree)


def indices_of(tree: Syntax) -> list[Syntax]:
    """The subscripts of something that has a key, in the order in which they are written."""
    if is_symbol(tree):
        return list(subscripts_of(tree))
    if tree.kind == "apply":
        return indices_of(tree.parts[0])
    if tree.kind == "subscript":
        return [*indices_of(tree.parts[0]), *tree.parts[1:]]
    return [index for part in tree.parts for index in indices_of(part)]


def arguments_of(tree: Syntax) -> tuple[Syntax, ...]:
    tree = tree.parts[0] if tree.kind == "subscript" else tree
    return tree.parts[1:] if tree.kind == "apply" else ()


def can_be_defined(tree: Syntax) -> bool:
    """Is it a name, perhaps with letters for its indices and its parameters?"""
    own = arguments_of(tree)
    if len(own) == 2 and stem(key_of(tree)).lower() in _LOSSES:  # in L(y, f(x)), f(x) is a parameter
        own = tuple(each for part in own for each in arguments_of(part) or (part,))
    plain = all(is_symbol(part) or part.kind == "relation" for part in own)
    return bool(key_of(tree)) and plain and all(sums.is_letter(bare(index)) for index in indices_of(tree))


@lru_cache(maxsize=1024)
def keys_in(tree: Syntax) -> set[str]:
    """The names that it mentions."""
    compound = {
        key_of(part) for part in tree.walk() if part.kind in ("apply", "derivative", "differential", "'")
    }
    return ({name_of(symbol) for symbol in values(tree)} | compound) - {""}


@dataclass(eq=False)
class Meaning:
    """target = body, as said by the statement that is number `order`.

    It is not `sound` if that was a slip.
    """

    target: Syntax
    body: Syntax
    order: int
    section: int
    line: int
    sound: bool | None = True
    text: str = ""  # that the body was read from
    assumed: Message | None = None  # what has to be taken for granted, if the document did not say just this

    @cached_property
    def key(self) -> str:
        return key_of(self.target)

    @cached_property
    def letters(self) -> list[str]:
        return [bare(index).token for index in indices_of(self.target)]

    @cached_property
    def parameters(self) -> tuple[Syntax, ...]:
        return arguments_of(self.target)

    @cached_property
    def keys(self) -> set[str]:
        return keys_in(self.body)

    @property
    def is_value(self) -> bool:
        """Is it a number, as in "when y = 1"? That seldom holds for long."""
        return not self.keys and self.body.kind not in ("matrix", "list")

    @property
    def is_vague(self) -> bool:
        """Is it only another thing that has no value of its own, as log p(y | x) is?"""
        body = self.body
        return is_probability(body.parts[0] if body.kind == "call" and body.parts else body)


@dataclass
class Glossary:
    meanings: defaultdict[str, list[Meaning]] = field(default_factory=lambda: defaultdict(list))
    later: list[Meaning] = field(default_factory=list)  # those that the next few statements give
    ahead: list[Meaning] = field(default_factory=list)  # likewise with no "where", for names that are new
    densities: dict[str, Meaning] = field(default_factory=dict)
    _errors: dict[str, Meaning] = field(default_factory=dict)  # patterns that name a derivative
    _patterns: defaultdict[str, list[Meaning]] = field(default_factory=lambda: defaultdict(list))

    def add(self, meaning: Meaning) -> None:
        if meaning.key == "delta" and len(meaning.letters) == 2 and len(meaning.keys) == 1:
            return  # uᵢᵀuⱼ = δᵢⱼ is about u
        for name in map(name_of, meaning.parameters):  # it is a variable again, whatever it was solved to be
            self.meanings[name] = [
                old for old in self.meanings[name] if old.section == meaning.section or old.letters
            ]
        own = self.meanings[meaning.key]
        own[:] = [meaning, *(old for old in own if spelled(old.body) != spelled(meaning.body))][:_KEPT]
        if (found := _COUNTER.search(meaning.key)) and not found[0][0].isdigit():
            self._patterns[_COUNTER.sub("#", meaning.key)] = [meaning]
            if meaning.body.kind == "derivative" and is_symbol(meaning.target):
                self._errors[_COUNTER.sub("#", meaning.key)] = meaning

    def of(self, key: str) -> list[Meaning]:
        """First one that follows with a "where", then the latest, and last a slip or a number."""
        own = [*(each for each in self.later if each.key == key), *self.meanings.get(key, ())]
        return sorted(own, key=lambda each: (each.sound is False, each.is_value, each.is_vague))

    def by_case(self, key: str, written: set[str]) -> list[Meaning]:
        """What was said of a batch, Z = WA + b, holds for one sample, z = Wa + b; and the other way round."""

        def recased(tree: Syntax) -> Syntax:
            twin = tree.kind == "name" and tree.token not in written and _twin(tree.token) in written
            return replace(
                tree, token=_twin(tree.token) if twin else tree.token, parts=tuple(map(recased, tree.parts))
            )

        own = [] if _twin(key) in written else self.of(_twin(key))[:1] or self.by_pattern(_twin(key))
        return [
            replace(m, target=recased(m.target), body=recased(m.body))
            for m in own
            if not m.parameters and is_symbol(m.target)
        ]

    def by_pattern(self, key: str) -> list[Meaning]:
        """What was said of a^(l) holds for a^(l+1) and for a^(2). And y ~ N(m, v) says what p(y | ...) is."""
        if (event := re.fullmatch(r"[pP]r?\((\w+)(?:[|;]([\w,;]+))?\)", key)) and (
            density := self.densities.get(event[1])
        ):
            given = (
                density.body.to("name", token=name, style="latex")
                for name in re.findall(r"\w+", event[2] or "")
            )
            marks = "".join(re.findall("[|,;]", key))
            head = density.body.to("name", token=key.partition("(")[0], style="latex")
            return [
                replace(density, target=density.body.to("apply", head, density.target, *given, token=marks))
            ]
        return [m for general in self._patterns.get(_COUNTER.sub("#", key), ()) for m in _moved(general, key)]

    def as_error(self, key: str) -> list[Meaning]:
        """δ^(L) = ∂J/∂z^(L) says what δ^(l) is, though a recurrence for that has been given since."""
        general = self._errors.get(_COUNTER.sub("#", key))
        return _moved(general, key) if general and general.key != key else []


def _moved(general: Meaning, key: str) -> list[Meaning]:
    own, wanted = _COUNTER.search(general.key), _COUNTER.search(key)
    assert own and wanted
    old, new = _count(own), _count(wanted)
    moved = replace(
        general, target=_recounted(general.target, old, new), body=_recounted(general.body, old, new)
    )
    return [moved] if moved.key == key else []


def _twin(name: str) -> str:
    return name[:1].swapcase() + name[1:]


def solved(left: Syntax, right: Syntax) -> tuple[Syntax, Syntax]:
    """An equation for log L(θ), −J, S⁻¹ or dᵀ defines the name in it."""
    inner = left.parts[0] if left.parts else left
    if left.kind == "call" and left.token in ("log", "ln") and _is_likelihood(inner, right):
        return inner, right.to("call", right, token="exp")
    if left.kind == right.kind == "^" and whole(left.parts[1]) == whole(right.parts[1]) == 2:
        named = (
            is_symbol(inner) and stem(name_of(inner)) in _RESIDUALS and not keys_in(inner) & keys_in(right)
        )
        return (inner, right.parts[0]) if named else (left, right)
    if (
        left.kind == "neg"
        or (left.kind, left.style) == ("'", "T")
        or (left.kind == "^" and whole(left.parts[1]) == -1)
    ):
        name, value = solved(inner, replace(left, parts=(replace(right, grouped=True), *left.parts[1:])))
        return (name, value) if can_be_defined(name) and not keys_in(name) & keys_in(right) else (left, right)
    return left, right


def _is_likelihood(name: Syntax, logarithm: Syntax) -> bool:
    others = keys_in(logarithm)
    return name.kind == "apply" or (is_name(name, "L", "pi") and len(others) > 1 and name.token not in others)


def _count(found: re.Match[str]) -> tuple[str, int]:
    letter, shift = found[1] or found[3], int(found[2] or found[4] or 0)
    return ("", int(letter) + shift) if letter.isdigit() else (letter, shift)


def _recounted(tree: Syntax, old: tuple[str, int], new: tuple[str, int]) -> Syntax:
    def moved(found: re.Match[str]) -> str:
        letter, shift = _count(found)
        shift += new[1] - old[1]
        return found[0] if letter != old[0] else f"{new[0]}{shift:+}".removesuffix("+0").lstrip("+") or "0"

    token = _COUNTER.sub(moved, tree.token) if tree.kind == "name" else tree.token
    return replace(tree, token=token, parts=tuple(_recounted(part, old, new) for part in tree.parts))
