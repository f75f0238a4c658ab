"""What subscripts mean: part of a name, or the entry, row or column that they pick."""

from __future__ import annotations

import re
from dataclasses import replace

from derive.core.indices import axes
from derive.core.nodes import SCALAR
from derive.message import Message
from derive.notation.program import IDENTITY
from derive.notation.resolve.names import ONES, Bound, Names, bare, joined, split
from derive.notation.resolve.sums import USUAL, is_letter, offset
from derive.notation.syntax.tree import Syntax, is_name, whole

_EXPLICIT = ("[", "0")  # styles of subscripts that cannot be part of a name; the latter count from 0


class Entries(Names):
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


def _is_axis(item: Syntax) -> bool:
    return item.kind == "other" and item.token == "axis"


def _letters(item: Syntax) -> list[Syntax]:
    """Its parts, with those that plain text holds inside a name."""
    return [each for part in item.walk() for each in (part, *(split(part)[1] if part.kind == "name" else ()))]
