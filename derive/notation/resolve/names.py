"""What a name means: an array, an index, a definition or a constant."""

from __future__ import annotations

import difflib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.core.indices import axes
from derive.core.nodes import SCALAR
from derive.errors import NotationError
from derive.message import Code, Message
from derive.notation.functions import CALLS, arities
from derive.notation.latex import symbol
from derive.notation.program import IDENTITY, Program, Range
from derive.notation.resolve.sums import plain_letter
from derive.notation.syntax.tree import Place, Syntax, fault

ONES = "𝟙"
Bound = Mapping[str, str]  # the letters that are indices here, and their keys in the program's ranges


@dataclass
class Survey:
    """What is known of all the formulas before one is resolved."""

    words: set[str]  # the names that are known to be one
    letters: set[str]  # those that some sum binds
    values: set[str] = field(default_factory=set)  # names that stand somewhere with no bracket after them
    defined: dict[str, int | None] = field(default_factory=dict)  # with their numbers of parameters
    families: dict[str, int] = field(default_factory=dict)  # arrays with an index, and its first value
    sizes: set[str] = field(default_factory=set)  # upper limits
    matrices: set[str] = field(default_factory=set)  # arrays with two subscripts
    barred: set[str] = field(default_factory=set)  # names that stand only between bars


def split(tree: Syntax) -> tuple[Syntax, list[Syntax]]:
    """A base and its subscripts, which in plain text follow the name's last underscore."""
    if tree.kind == "subscript":
        return tree.parts[0], list(tree.parts[1:])
    stem, _, suffix = tree.token.rpartition("_")
    if tree.kind != "name" or tree.style or not stem or not suffix or suffix in ("hat", "bar"):
        return tree, []
    letters = [suffix] if len(suffix) > 3 or suffix.isdecimal() else list(suffix)
    items = [tree.to("number" if letter.isdecimal() else "name", token=letter) for letter in letters]
    return tree.to("name", token=stem), items


def bare(item: Syntax) -> Syntax:
    return item.parts[0] if item.kind == "raised" else item


def joined(base: Syntax, items: Sequence[Syntax]) -> str | None:
    """The one name that a base makes with subscripts that are only letters and digits."""
    if base.kind != "name" or any(bare(item).kind not in ("name", "number") for item in items):
        return None
    suffix = "".join(bare(item).token for item in items)
    return f"{base.token}_{suffix}".replace(".", "_") if items else base.token


def as_product(word: str, names: Sequence[str]) -> str:
    """The hint for two names that were run together, as in Xw."""
    cuts = (k for k in range(1, len(word)) if word[k] != "_" and len({word[:k], word[k:]} & set(names)) == 2)
    return next((Message("notation.run-together", text=Code(f"{word[:k]}*{word[k:]}")) for k in cuts), "")


class Names(ABC):
    """Resolves one formula. `free` are the letters that are indices in it though no sum binds them."""

    def __init__(self, program: Program, survey: Survey, text: str, free: Collection[str] = ()) -> None:
        self.program, self.setting, self.survey = program, program.setting, survey
        self.text, self.free = text, free
        self.parameters: tuple[str, ...] = ()
        self.loose: dict[str, str] = {}  # the free indices that were met
        self.subscripted: Collection[str] = ()  # the letters in its subscripts that no sum binds
        self.defining = False  # it is the body of a definition, which may leave no index free

    @abstractmethod
    def tree(self, tree: Syntax, bound: Bound) -> Syntax: ...

    def fault(self, place: Place, key: str, hint: str = "", /, **arguments: Any) -> NotationError:
        return fault(self.text, place, key, hint, **arguments)

    def new_range(self, letter: str, place: Syntax, bound: Bound) -> str:
        ranges = self.program.ranges
        outer = {ranges[key].letter for key in (*bound.values(), *self.loose.values())}
        taken = outer | (self.survey.letters | self.survey.words | self.survey.values) - {letter}
        ranges[key := f"{letter}#{len(ranges)}"] = Range(plain_letter(letter, taken), self.text, place)
        return key

    def known(self, name: str) -> bool:
        return name in self.parameters or name in self.survey.words or name in self.survey.defined

    def is_size(self, name: str, bound: Bound) -> bool:
        """In a subscript, where a free index may have the name of a size. It is the size only of x[k]."""
        free = self.setting.closed and name in self.free and name not in self.setting.ends
        return name in self.survey.sizes and name not in bound and not free

    def respelled(self, name: str, tree: Syntax) -> str:
        """In LaTeX, the known name that prints as this one does: lam for λ, or Sw for S_w."""
        if not tree.style or self.known(name):
            return name
        return next((word for word in sorted(self.survey.words) if symbol(word) == symbol(name)), name)

    def index(self, name: Syntax, bound: Bound) -> Syntax:
        if name.token not in bound and name.token not in self.loose:
            self.loose[name.token] = self.new_range(name.token, name, {})
            self.program.ranges[self.loose[name.token]].free = True
        return name.to("index", token=bound.get(name.token) or self.loose[name.token])

    def alias(self, base: Syntax) -> str:
        """The rows xᵢ are those of X, if that is the name in use."""
        name = self.respelled(base.token, base)
        upper = name[:1].upper() + name[1:]
        in_use = self.known(upper) or (name == "x" and upper in self.survey.values)
        return upper if not self.known(name) and in_use and upper not in self.survey.sizes else name

    def array(self, tree: Syntax, name: str, subscripts: int, again: bool = False) -> Syntax:
        """A name that is no index, written with this many subscripts."""
        if name in self.parameters:
            return tree.to("parameter", token=name)
        if name in self.survey.defined or name in self.setting.functions:
            if self.survey.defined.get(name, 0) is not None:
                raise self.fault(tree, "is-function", name=name)
            return tree.to("defined", token=name)
        if not self.known(name) and not subscripts:
            if name == ONES:
                return tree.to("ones")
            if name == IDENTITY and (tree.style or self.setting.closed):
                return tree.to("identity")
            if name == "pi" and not (tree.style == "bold" or name in self.survey.families):
                return tree.to("pi")
            if name in CALLS and arities(name) == (1,):
                raise self.fault(tree, "is-function", name=name)
            lower = name[:1].lower() + name[1:]
            name = lower if self.known(lower) and self.is_rows(lower) else name
        if self.setting.closed and not self.known(name) and name not in self.survey.sizes:
            if name.endswith("_bar") and not subscripts and (mean := self.mean_of(tree, name[:-4])):
                return mean
            raise self.undefined(tree, name)
        if again:
            self.program.subscripts[name].discard(0)
        self.program.subscripts.setdefault(name, set()).add(subscripts)
        return tree.to("name", token=name, style=tree.style)

    def mean_of(self, tree: Syntax, stem: str) -> Syntax | None:
        """The mean of the numbers or the vectors xᵢ, which a result may call x̄ if nothing else is."""
        name = self.alias(replace(tree, token=stem))
        name = name if self.known(name) else name[:1].lower() + name[1:]
        if not (own := axes(self.setting.shapes.get(name, SCALAR))) or own[2:]:
            return None
        array = self.array(tree, name, 0)
        if not own[1:]:
            return tree.to("call", array, token="mean")
        ones = tree.to("call", tree.to("size", token=str(own[0])), token="ones")
        named = self.setting.counts.get(str(own[0])) == (own[0], 0)
        count = self.array(tree, str(own[0]), 0) if named else tree.to("call", ones, token="sum")
        return tree.to("/", tree.to("*", tree.to("'", array), ones), count)

    def is_rows(self, name: str) -> bool:
        """Is it a family of vectors, which in matrix form has the capital letter?"""
        shape = self.setting.shapes.get(name, ())
        return self.setting.closed and bool(self.setting.indices) and len(shape) == 2 and 1 not in shape

    def undefined(self, tree: Syntax, name: str) -> NotationError:
        allowed = sorted(word for word in {*self.survey.words, *self.survey.defined} if word.isidentifier())
        near = difflib.get_close_matches(name, allowed, 1)
        listed = Message("notation.names", names=", ".join(allowed))
        hint = as_product(name, allowed) or (
            Message("notation.did-you-mean", name=near[0]) if near else listed
        )
        return self.fault(tree, "undefined", hint, name=name)
