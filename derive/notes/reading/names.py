"""What a symbol means in one reading of a step: an index, a constant, an array, an entry or a definition."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.documents.formulas.symbols import is_symbol, name_of, spelled, subscripts_of
from derive.message import Message
from derive.notation.program import Defined
from derive.notation.resolve import sums
from derive.notation.resolve.names import ONES, Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.arrays import APART
from derive.notes.reading.choices import Unread
from derive.notes.reading.glossary import Meaning, indices_of, key_of
from derive.notes.reading.members import Members

_IDENTITY = re.compile(r"I(?:_(?:[A-Za-z]{1,2}|\d+)(?:[-+]\w)?)?")  # with any size below it


class Names(Members):
    def named(self, tree: Syntax, bound: Bound) -> Syntax:
        if not is_symbol(tree):
            subscripts = [self.subscript(item, bound) for item in tree.parts[1:]]
            return self.picked(tree, self.tree(tree.parts[0], bound), subscripts)
        name, items = name_of(tree), list(subscripts_of(tree))
        if name in self.arguments_of:
            letters, value = self.arguments_of[name]
            if [spelled(item) for item in items[: len(letters)]] == letters:
                rest = [self.subscript(item, bound) for item in items[len(letters) :]]
                return self.inlined(tree, self.picked(tree, value, rest))
        if not items and (name in self.letters or name in bound or name in self.loose):
            return self.letters.get(name) or self.index(tree, bound)
        subscripts = [self.subscript(item, bound) for item in items]
        if (member := bound.get(f"∈{name}")) and name not in self.plan.meanings:
            subscripts = [tree.to("index", token=key) for key in member.split()] + subscripts
            return self.array(tree, name + APART, subscripts, written=name)
        return self.symbol(tree, name, subscripts, bound)

    def symbol(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax:
        plan = self.plan
        if name in self.sizes and not subscripts:
            self.program.sizes.add(name)
            return self.array(tree, name, [])
        mixed = (
            name[0].isupper()
            and len(subscripts) == 1
            and {(False, 1)} < plan.forms[name] & {(False, 0), (False, 1), (False, 2)}
            and name_of(tree) == name
        )
        if mixed and (
            way := self.choose("capital", name, options=3)
        ):  # it is a column of the matrix, or a row as a row
            matrix = self.symbol(replace(tree, kind="name", parts=(), style="latex"), name, [], bound)
            return (
                tree.to("entry", tree.to("'", matrix), *subscripts)
                if way == 1
                else tree.to("'", self.picked(tree, matrix, subscripts))
            )
        if name not in plan.meanings:
            if constant := self.constant(tree, name, subscripts):
                return constant
            if other := self.other_spelling(tree, name, subscripts, bound):
                return other
        if name in plan.meanings and name not in self.opening:
            return self.defined(tree, plan.meanings[name], subscripts, bound)
        if plan.dependence.get(name) and name not in self.opening:
            return self.dependent(tree, name, subscripts, bound)
        raised = any(item.kind == "raised" for item in subscripts_of(tree))
        return self.array(tree, name + APART * self.is_apart(name, raised, len(subscripts)), subscripts, name)

    def is_apart(self, name: str, raised: bool, count: int) -> bool:
        """Beside a vector x, is xᵢ another vector, and not an entry of it?"""
        forms, bold = self.plan.forms[name], self.plan.bold
        if (
            name in self.context.shapes
            or len({own for _, own in forms}) == len({own for own, _ in forms}) == 1
        ):
            return False
        if len({own for own, _ in forms}) > 1:
            samples = name == "x" or any(count for high, count in forms if not high)
            return raised and samples != bool(self.choose("apart", name))
        if not any(own == 0 for _, own in forms):
            return False
        usual = (name, 1) in bold or 0 not in self.context.ranks.get((name, 1), (0,))
        usual = usual and name not in ("W", "X", "U", "V")  # beside these, Wᵢ is a row or a column
        return usual != bool(self.choose("apart", name)) and count > 0

    def constant(self, tree: Syntax, name: str, subscripts: list[Syntax]) -> Syntax | None:
        if name == "delta" and len(subscripts) == 2 and not self.choose("array", name):
            return tree.to("kronecker", *subscripts)
        if (
            _IDENTITY.fullmatch(name)
            and name not in self.plan.variables
            and bool(self.plan.offered(name) or subscripts[1:]) == bool(self.choose("array", name))
            and not any(self.context.is_near(m) for m in self.plan.offered(name))
        ):
            return self.picked(tree, tree.to("identity"), subscripts)
        if subscripts or name in self.plan.variables:
            return None
        if name.partition("_")[0] == ONES:
            size = next((size for size in ("n", "N", "m") if self.plan.forms.get(size) == {(False, 0)}), None)
            if size is None or size in {*self.sizes, *self.plan.meanings} or self.choose("length", name):
                return tree.to("ones")
            self.program.sizes.add(size)  # as in the mean 𝟙ᵀx/n
            return tree.to("call", tree.to("size", token=size), token="ones")
        if name == "pi" and self.plan.forms[name] == {(False, 0)} and not self.choose("array", name):
            return tree.to("pi")
        return None

    def defined(self, tree: Syntax, meaning: Meaning, subscripts: list[Syntax], bound: Bound) -> Syntax:
        """It keeps its name, for a derivative to be taken by, unless it leans on the letters around it."""
        key, letters = meaning.key, meaning.letters
        self.used += [meaning] * (meaning not in self.used)
        if key not in self.program.definitions:
            state = self.arguments_of, self.letters, self.loose
            stray = self.free_letters(meaning) - set(letters)
            self.opening.add(key)
            if (
                stray
                or len(set(letters)) < len(letters)
                or meaning.keys & self.arguments_of.keys()
                or any(k[0] == "∈" for k in bound)
            ):
                if len(subscripts) < len(letters):
                    raise Unread(Message("notes.subscript"))
                self.letters = self.letters | dict(zip(letters, subscripts, strict=False))
                value = self.tree(meaning.body, bound)
                self.arguments_of, self.letters, _ = state
                self.opening.remove(key)
                return self.inlined(tree, self.picked(tree, value, subscripts[len(letters) :]))
            self.arguments_of, self.letters = {}, {}
            own = self.opened(letters, meaning.target)
            self.program.definitions[key] = Defined("", self.tree(meaning.body, own), tuple(own.values()))
            del self.active[len(self.active) - len(own) :]
            self.arguments_of, self.letters, _ = state
            self.opening.remove(key)
        return self.picked(tree, tree.to("defined", token=key), subscripts)

    def free_letters(self, meaning: Meaning, depth: int = 0) -> set[str]:
        found = _free(meaning.body)
        for key in meaning.keys & self.plan.meanings.keys() if depth < 4 else ():
            inner = self.plan.meanings[key]
            found |= (
                self.free_letters(inner, depth + 1)
                - {*inner.letters, *(spelled(i) for p in inner.parameters for i in indices_of(p))}
                - bound_in(meaning.body)
            )
        return found

    def dependent(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax:
        """A name that has a derivative and no definition is some function of what it is differentiated by."""
        if name not in self.program.definitions:
            self.opening.add(name)
            state, self.arguments_of, self.letters = (self.arguments_of, self.letters), {}, {}
            count = max(own for _, own in self.plan.forms[name] or {(False, 0)})
            keys = list(self.opened(["pqr"[k % 3] * (1 + k // 3) for k in range(count)], tree).values())
            own = [spelled(item) for item in subscripts_of(tree)]
            wholes = []
            for by in self.plan.dependence[name].values():  # in ∂aⱼ/∂zⱼ, each entry depends on its own alone
                matched = own and [spelled(item) for item in indices_of(by)][:count] == own
                indexed = (
                    matched
                    and self.plan.letters_of(name, key_of(by)) == {tuple(own)}
                    and not self.choose("entrywise", name)
                )
                wholes.append(
                    self.picked(
                        tree, self.whole_of(by), [tree.to("index", token=key) for key in keys if indexed]
                    )
                )
            value = self.general(tree, name, [tree.to("index", token=key) for key in keys], wholes)
            self.program.definitions[name] = Defined("", value, tuple(keys))
            del self.active[len(self.active) - count :]
            self.arguments_of, self.letters = state
            self.opening.remove(name)
        return self.picked(tree, tree.to("defined", token=name), subscripts)

    def whole_of(self, variable: Syntax) -> Syntax:
        """The array of which the variable may be one entry."""
        loose = dict(self.loose)
        value = self.tree(variable, {})
        for key in set(self.loose.values()) - set(loose.values()) if value.kind == "entry" else ():
            del self.program.ranges[key]
        self.loose = loose if value.kind == "entry" else self.loose
        return value.parts[0] if value.kind == "entry" else value

    def general(
        self, tree: Syntax, name: str, subscripts: Sequence[Syntax], arguments: Sequence[Syntax]
    ) -> Syntax:
        """A smooth, positive function of the arguments, which has nothing special about it."""
        self.stand_ins.add(name)
        count = len(subscripts)
        array = self.array(tree, f"{name}()", subscripts, name)
        self.ranks.setdefault(f"{name}()", {count, count + 1})
        return wavy(tree.to("*", tree.to("generic", *arguments, token=name), array))


def wavy(tree: Syntax) -> Syntax:
    """exp(sin u − 1), which lies between 0 and 1, so that it may stand for a probability."""
    less_one = tree.to("+", tree.to("call", tree, token="sin"), tree.to("neg", tree.to("number", token="1")))
    return tree.to("call", less_one, token="exp")


def bound_in(tree: Syntax) -> set[str]:
    return {
        x
        for p in tree.walk()
        if p.kind in (*sums.OVER, "stack")
        for x in sums.named_below(p, sums.subscripted(p.parts[2]))
    }


def _free(tree: Syntax) -> set[str]:
    """The index letters that no sum in it binds."""
    items = (item for part in tree.walk() if part.kind == "subscript" for item in part.parts[1:])
    return {name.token for item in items for name in item.walk() if name.kind == "name"} - bound_in(tree)
