"""What a name means, with its subscripts: an array, an entry, an index, a definition or a constant."""

from __future__ import annotations

import difflib
import re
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
from derive.notation.resolve.sums import USUAL, is_letter, offset, plain_letter
from derive.notation.syntax.tree import Place, Syntax, fault, is_name, whole

ONES = "𝟙"
_EXPLICIT = ("[", "0")  # styles of subscripts that cannot be part of a name; the latter count from 0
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

    def named(self, tree: Syntax, bound: Bound) -> Syntax:
        base, items = split(tree)
        if not items:
            loose = tree.token in self.loose or (self.setting.closed and tree.token in self.free)
            if tree.token in bound or (loose and not self.known(tree.token)):
                return self.index(tree, bound)
            return self.array(tree, self.respelled(tree.token, tree), 0)
        if any(map(_is_axis, items)):
            return self.sliced(tree, base, items, bound)
        whole_name = joined(base, items) if tree.style not in _EXPLICIT else None
        whole_name = whole_name and self.respelled(whole_name, base)
        letters = {*bound, *(() if whole_name and self.known(whole_name) else self.free)}
        indexed = [any(is_letter(p) and p.token in letters for p in _letters(item)) for item in items]
        is_word = len(items) > 2 and not all(indexed) and all(map(is_letter, items))
        if whole_name and (is_word or whole_name in self.parameters or not any(indexed)):
            if special := self.sized(tree, base, items):
                return special
            if is_word or not self.is_position(base, items, whole_name):
                self.check_unbound(tree, base, items, whole_name)
                return self.array(replace(tree, style=base.style), whole_name, 0)
        elif is_name(base, ONES) and items[0].kind == "relation":
            return self.tree(replace(items[0], grouped=True), bound)
        if base.kind == "name" and tree.style not in _EXPLICIT and any(indexed):
            base, items = self.without_labels(base, items, indexed)
        if (
            whole_name
            and self.setting.closed
            and not (self.known(self.alias(base)) or self.is_kronecker(base, items))
        ):
            raise self.undefined(tree, whole_name)
        return self.entry(tree, base, items, bound)

    def sliced(self, tree: Syntax, base: Syntax, items: list[Syntax], bound: Bound) -> Syntax:
        """B_{j,:} is a row and B_{:,j} a column. What stands before the last two subscripts picks B."""
        *outer, row, column = items if items[1:] else [*items, *items]
        if any(map(_is_axis, outer)) or not items[1:]:
            raise self.fault(tree, "bad-subscript")
        if outer:
            matrix = self.named(tree.to("subscript", base, *outer, style=tree.style), bound)
        else:
            matrix = self.tree(base, bound)
        matrix = tree.to("as_matrix", matrix)
        if _is_axis(row) and _is_axis(column):
            return matrix
        if _is_axis(row):
            return tree.to("entry", tree.to("'", matrix), self.subscript(column, bound))
        return tree.to("'", tree.to("entry", matrix, self.subscript(row, bound)))

    def sized(self, tree: Syntax, base: Syntax, items: list[Syntax]) -> Syntax | None:
        """The identity and the vector of ones, with their size below them."""
        is_identity = base.token == IDENTITY and base.style and not self.known(IDENTITY)
        if not (base.token == ONES or is_identity) or self.known(joined(base, items) or ""):
            return None
        sizes = items[:1] if is_identity else items
        return self.tree(tree.to("call", *sizes, token="eye" if is_identity else "ones"), {})

    def is_position(self, base: Syntax, items: list[Syntax], name: str) -> bool:
        """Is w_1 or u_T an entry of an array that has an index elsewhere? A w_0 before its first is not."""
        stem = self.alias(base)
        first = self.survey.families.get(stem)
        if (
            first is None
            and (self.setting.closed or base.style)
            and self.setting.shapes.get(stem, (1, 1)) != (1, 1)
        ):
            first = int(self.setting.shapes[stem][0] not in self.setting.from_zero)
        numbers = [whole(bare(item)) for item in items]
        return (
            first is not None
            and not self.known(name)
            and all(
                item.token in self.survey.sizes if number is None else number >= first
                for item, number in zip(items, numbers, strict=True)
            )
        )

    def check_unbound(self, tree: Syntax, base: Syntax, items: list[Syntax], name: str) -> None:
        """Beside a family zₖ, z_y or z_i may be a member. As a name of its own, it would not vary with z."""
        stem, letter = self.alias(base), bare(items[0]).token
        if (
            self.setting.closed
            or self.setting.calculus
            or self.known(name)
            or stem not in self.survey.families
        ):
            return
        usual = letter in self.survey.letters | USUAL
        varies = stem in self.setting.variables and len(letter) == 1 and letter.islower()
        if len(items) == 1 and (usual or varies):
            raise self.fault(tree, "member-or-name", name=name, family=stem, letter=letter)

    def without_labels(
        self, base: Syntax, items: list[Syntax], indexed: list[bool]
    ) -> tuple[Syntax, list[Syntax]]:
        """In W^{(1)}_{ij} and S_{w,k}, what is no index belongs to the name."""
        labels = [
            item
            for k, item in enumerate(items)
            if not indexed[k]
            and item.token not in self.survey.sizes
            and (bare(item).kind == "name" or (bare(item).kind == "number" and not any(indexed[:k])))
        ]
        name = self.respelled(joined(base, labels) or "", base)
        if self.setting.closed and not self.known(name):
            return base, items
        return replace(base, token=name), [item for item in items if item not in labels]

    def alias(self, base: Syntax) -> str:
        """The rows xᵢ are those of X, if that is the name in use."""
        name = self.respelled(base.token, base)
        upper = name[:1].upper() + name[1:]
        in_use = self.known(upper) or (name == "x" and upper in self.survey.values)
        return upper if not self.known(name) and in_use and upper not in self.survey.sizes else name

    def is_kronecker(self, base: Syntax, items: list[Syntax]) -> bool:
        """In a result, δᵢⱼ is Kronecker's unless there is such an array. In an objective it is data."""
        data = self.setting.shapes.get(base.token, (1, 1)) != (1, 1) or base.token in self.survey.families
        return bool(self.free) and not data and is_name(base, "delta", "δ") and len(items) == 2

    def entry(self, tree: Syntax, base: Syntax, items: list[Syntax], bound: Bound) -> Syntax:
        items = self.digits(tree, base, items)
        is_delta = is_name(base, "delta", "δ") and len(items) == 2 and not self.known(base.token)
        if is_delta and not self.free and any(item.kind == "subscript" for item in items):  # of a label
            return self.tree(tree.to("relation", *items, token="="), bound)
        subscripts = [self.subscript(item, bound) for item in items]
        if self.is_kronecker(base, items):
            return tree.to("kronecker", *subscripts)
        if base.kind == "name" and (tree.style not in _EXPLICIT or not split(base)[1]):
            array = self.array(base, self.alias(base), len(items))
        else:
            array = self.tree(base, bound)
            if array.kind == "name":
                array = self.array(base, array.token, len(items), again=True)
        if array.kind == "name" and subscripts[0].kind in ("index", "shifted"):
            lower = self.program.ranges[(subscripts[0].parts or subscripts)[0].token].lower
            first = 0 if lower == 0 else 1
            self.survey.families[array.token] = min(first, self.survey.families.get(array.token, 1))
        return tree.to("entry", array, *subscripts, style=tree.style)

    def digits(self, tree: Syntax, base: Syntax, items: list[Syntax]) -> list[Syntax]:
        """Of a matrix, A_{12} is in row 1 and column 2."""
        name, number = self.alias(base), items[0].token
        if len(items) == 2:
            self.survey.matrices.add(name)
        matrix = name in self.survey.matrices or len(axes(self.setting.shapes.get(name, SCALAR))) == 2
        if items[1:] or tree.style in _EXPLICIT or not matrix or not re.fullmatch("[1-9]{2}", number):
            return items
        return [items[0].to("number", token=digit) for digit in number]

    def subscript(self, item: Syntax, bound: Bound) -> Syntax:
        if (form := offset(bare(item))) is not None:
            name, shift = form
            if name is None and shift >= 0:
                return item.to("position", token=str(shift))
            if name is not None and self.is_size(name.token, bound):
                return item.to("position", name, token=str(shift))
            if name is not None and is_letter(name) and (name.token in bound or name.token in self.free):
                index = self.index(name, bound)
                own = self.program.ranges[index.token]
                own.shifts.add(shift)
                own.raised |= item.kind == "raised"
                return item.to("shifted", index, token=str(shift)) if shift else index
            if name is not None and is_letter(name):
                raise self.fault(name, "unbound-index", letter=name.token)
            label = self.tree(name, bound) if name is not None and not shift else item
            if label.kind == "entry" and label.parts[0].kind == "name":
                return label
        lagged = item.kind == "+" and sum(is_name(part, *bound) for part in item.walk()) > 1
        raise self.fault(item, "bad-subscript", Message("notation.lags") if lagged else "")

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


def _is_axis(item: Syntax) -> bool:
    return item.kind == "other" and item.token == "axis"


def _letters(item: Syntax) -> list[Syntax]:
    """Its parts, with those that plain text holds inside a name."""
    return [each for part in item.walk() for each in (part, *(split(part)[1] if part.kind == "name" else ()))]
