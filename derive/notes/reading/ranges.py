"""What a sum, a product or an array with dots runs over: a range, the observations or a set."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from derive.documents.formulas.symbols import (
    is_symbol,
    name_of,
    spelled,
    subscripts_of,
    values,
)
from derive.message import Message
from derive.notation.program import Defined
from derive.notation.resolve import sums
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Unread
from derive.notes.reading.counts import class_mean, counted, group_of
from derive.notes.reading.functions import Functions
from derive.notes.reading.glossary import indices_of

_LATENT = ("z", "Z", "h")
_LENGTHS = ("n", "N", "m", "M")


class Ranges(Functions):
    def stack(self, tree: Syntax, bound: Bound) -> Syntax:
        """An array that is written with dots is a definition with no name."""
        if inner := [part for part in tree.parts[2:] if part.kind == "stack"]:
            rows = [*sums.limits("", tree, bound, ()), *sums.limits("", inner[0], bound, ())]
        else:
            rows = sums.limits("", tree, bound, ())
        keys, inside = self.ranges(tree, rows, {})
        body = (inner[0] if inner else tree).parts[2]
        value = self.tree(body.parts[0] if body.kind == "'" and tree.style == "down" else body, inside)
        del self.active[-len(keys) :]
        self.program.definitions[name := f"[{len(self.program.definitions)}]"] = Defined(
            "", value, tuple(keys)
        )
        array = tree.to("defined", token=name)
        across = (tree.style == "across") != bool(tree.style and self.choose("column"))
        return self.inlined(tree, tree.to("'", array) if across else array)

    def ranges(self, tree: Syntax, own: list[sums.Limits], bound: Bound) -> tuple[list[str], Bound]:
        keys = []
        for each in own:
            keys.append(key := self.new_range(each.letter, tree, bound))
            self.active.append(key)
            if each.upper is None and not each.conditions and (size := self.length(each.letter)):
                each.upper = tree.to("name", token=size, style="latex")
            self.note_split(each, bound)
            name, shift = (each.upper and sums.offset(each.upper)) or (None, 0)
            if name and shift < 0 and name.token not in {*self.plan.forms, *bound, *self.tops} and each.upper:
                each.upper = name.to("name", token=f"{name.token}{shift}", style="latex")  # a size of its own
            self.limit(key, each, bound)
            bound = {**bound, each.letter: key}
        return keys, bound

    def note_split(self, limits: sums.Limits, bound: Bound) -> None:
        """Where one sum ends at q and another starts at q + 1, q is any position along their axis."""
        for end in filter(None, (limits.lower, limits.upper)):
            name = (sums.offset(end) or (None,))[0]
            if name and name.token in self.splits and name.token not in self.letters:
                self.index(name, bound)
                self.survey.sizes.discard(name.token)

    def length(self, letter: str) -> str | None:
        """The size that a sum without limits runs to, if the step uses that as a number."""
        usual = self.divisors.get(letter) or self.context.lettering.sizes.get(letter)
        wishes = [usual] if usual else _LENGTHS if letter == "i" else ("N",) if letter == "n" else ()
        size = next((size for size in wishes if self.plan.forms.get(size) == {(False, 0)}), None)
        if size is None or size in self.plan.meanings or self.choose("length", letter):
            return None
        return size

    @cached_property
    def divisors(self) -> dict[str, str]:
        """The N of a mean (1/N) Σⱼ, by the letter of its sum."""
        products = (part.parts for tree in self.plan.trees for part in tree.walk() if part.kind == "*")
        means = (
            (weight, over) for weight, over in products if weight.kind == "/" and over.kind == "sum_over"
        )
        return {
            below.token: weight.parts[1].token
            for weight, over in means
            for below in over.parts[0].parts
            if below.kind == "name" and weight.parts[1].token in _LENGTHS
        }

    def over(self, tree: Syntax, bound: Bound) -> Syntax:
        below, above, body = tree.parts
        outer = self.letters
        if found := self.over_set(tree, bound):
            return found
        free = self.context.lettering.indices & {
            *self.loose,
            *self.letters,
            *(
                spelled(i)
                for t in self.plan.sides
                for by in self.plan.variables_in(t)
                for i in indices_of(by)
            ),
        }
        if not below.parts:
            inside = [x for x in "ijknt" if x in sums.subscripted(body) and x not in free]
            letters = [x for x in inside if x not in bound] or inside  # as in Σyᵢ(Σxᵢ)
            if not letters:
                return self.over_members(tree, bound)
            own = [sums.Limits(letters[0], upper=above.parts[0] if above.parts else None)]
        else:
            own = sums.limits("", tree, {*bound, *free}, ())
            if len(own) == 2 and len(below.parts) == 1 and below.parts[0].token == "!=":
                own = [replace(own[0], conditions=[*own[0].conditions, *own[1].conditions])]
        self.letters = {k: v for k, v in outer.items() if all(k != each.letter for each in own)}
        keys, bound = self.ranges(tree, own, bound)
        value = self.tree(body, bound)
        for key, each in reversed(list(zip(keys, own, strict=True))):
            conditions = [holds for chain in each.conditions for holds in self.relations(chain, bound)]
            size = self.program.ranges[key].size
            if size and not conditions and all(part.token != key for part in value.walk()):
                value = tree.to("*", self.one(tree, size, key), value)
                self.assumptions += [Message("readings.same-terms")] * bool(self.opening)
            value = tree.to(tree.kind, value, *conditions, token=key)
        del self.active[-len(keys) :]
        self.letters = outer
        return value

    def over_members(self, tree: Syntax, bound: Bound) -> Syntax:
        """Σxy, with no index at all, runs over the observations."""
        data = {name_of(each) for each in values(tree) if stem_is_data(name_of(each))}
        size = tree.to("name", token=name, style="latex") if (name := self.length("i")) else None
        means = all(name_of(each).endswith("_bar") for each in values(tree))
        if size and means and tree.kind == "sum_over":  # Σx̄² is n x̄²
            return tree.to("*", self.tree(size, bound), self.tree(tree.parts[2], bound))
        if not data:
            raise Unread(Message("notes.no-index"))
        self.limit(key := self.new_range("i", tree, bound), sums.Limits("i", upper=size), bound)
        return tree.to(
            tree.kind, self.tree(tree.parts[2], {**bound, **{f"∈{name}": key for name in data}}), token=key
        )

    @cached_property
    def overs(self) -> list[Syntax]:
        return [part for tree in self.plan.trees for part in tree.walk() if part.kind in sums.OVER]

    @cached_property
    def groups(self) -> list[Syntax]:
        return list(filter(None, map(group_of, self.overs)))

    def of_group(self, tree: Syntax, bound: Bound) -> Syntax | None:
        """The size or the mean of one, under its usual name."""
        if group := counted(tree, self.groups):
            self.active.append(member := self.new_range("s", tree, bound))
            return tree.to("sum_over", self.belongs(group, member, bound), token=self.active.pop())
        mean = class_mean(tree, self.overs) if name_of(tree) not in self.plan.variables else None
        if mean and self.choose("class mean"):
            self.assumptions.append(Message("readings.class-mean"))
            return self.tree(mean, bound)
        return None

    def is_everything(self, group: Syntax) -> bool:
        """As the outputs are, where a derivative is taken by one of them."""
        by_entry = any(indices_of(by) for side in self.plan.sides for by in self.plan.variables_in(side))
        alone = (
            len(self.groups) == 1 and not indices_of(group) and not any(map(self.has_group, self.plan.sides))
        )
        return by_entry and alone and bool(self.choose("whole set"))

    def has_group(self, side: Syntax) -> bool:
        return any(part.kind in sums.OVER and group_of(part) for part in side.walk())

    def belongs(self, group: Syntax, key: str, bound: Bound) -> Syntax:
        """The weight with which the member that an index picks belongs to a group."""
        name, own = (
            f"∈{name_of(group) or spelled(group)}",
            [self.subscript(i, bound) for i in indices_of(group)],
        )
        self.stand_ins.add(name)
        self.assume[name], self.ranks[name] = "positive", {len(own) + 1}
        return self.array(group, name, [*own, group.to("index", token=key)])

    def over_set(self, tree: Syntax, bound: Bound) -> Syntax | None:
        """A sum over a set runs over everything, with a weight for belonging.

        Σ_z runs over the values of z.
        """
        below, above, body = tree.parts
        group = group_of(tree)
        if not below.parts or (above.parts and group is None):
            return None
        *listed, last = below.parts
        members = last.parts[0] if group and last.kind == "relation" else last
        members_list = [*listed, *(members.parts if members.kind == "list" else [members])]
        if not all(map(is_symbol, members_list)):
            return None
        for member in members_list if group is None else ():
            uses = {spelled(each) for each in values(body) if name_of(each) == name_of(member)}
            if subscripts_of(member) and uses and spelled(member) not in uses:
                raise Unread(Message("notes.subscript"))
        inside = sums.subscripted(body)
        letters = [_running(member, bound, group is None) for member in members_list]
        indexed = [letter in inside or letter in sums.USUAL for letter in letters]
        if group is None and all(indexed) and not any(map(subscripts_of, members_list)):
            return None
        keys, own = (
            list[str](),
            [self.subscript(item, bound) for item in indices_of(group)] if group is not None else [],
        )
        for letter, is_index in dict(zip(letters, indexed, strict=True)).items():
            if is_index or not keys or group is None:
                keys.append(self.new_range(letter if is_index else "s", tree, bound))
                self.active.append(keys[-1])
            family = " ".join([*(each.token for each in own if each.kind == "index"), keys[-1]])
            bound = {**bound, letter: keys[-1]} if is_index else {**bound, f"∈{letter}": family}
        value = self.tree(body, bound)
        for key in reversed(keys):
            if group is not None and not self.is_everything(group):
                weight = self.belongs(group, key, bound)
                value = (
                    tree.to("*", weight, value) if tree.kind == "sum_over" else tree.to("^", value, weight)
                )
            value = tree.to(tree.kind, value, token=key)
        del self.active[-len(keys) :]
        return value


def _running(member: Syntax, bound: Bound, alone: bool) -> str:
    """A sum over xᵢ runs over i, unless that is fixed: it then runs over the values of the variable."""
    own = [spelled(item) for item in subscripts_of(member)]
    latent = alone and (name_of(member) in _LATENT or (own and own[0] in bound))
    return own[0] if own and not latent else name_of(member)


def stem_is_data(name: str) -> bool:
    return name.removesuffix("_hat") in ("x", "y", "X", "Y", "t", "e")
