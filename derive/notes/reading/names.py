"""What a symbol means in one reading of a step: an index, a constant, an array, an entry or a definition."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from derive.message import Message
from derive.notation.program import Defined, Program
from derive.notation.resolve import sums
from derive.notation.resolve.expressions import Expressions
from derive.notation.resolve.names import ONES, Bound, Survey, bare
from derive.notation.syntax.tree import Syntax
from derive.notes import limits
from derive.notes.reading import intercepts
from derive.notes.reading.choices import Unread
from derive.notes.reading.ellipses import LETTER
from derive.notes.reading.glossary import Meaning, indices_of, key_of
from derive.notes.reading.plan import ESTIMATES, Plan
from derive.notes.reading.symbols import is_symbol, name_of, spelled, subscripts_of

APART = "∙"  # tells the samples x_i from an x that has nothing to do with them
_IDENTITY = re.compile(r"I(?:_(?:[A-Za-z]{1,2}|\d+)(?:[-+]\w)?)?")  # with any size below it
_WRITTEN_OUT = 10  # subscripts of one digit


class Names(Expressions):
    """`stand_ins` are the things that the document leaves open, for which something general stands."""

    def __init__(self, program: Program, plan: Plan) -> None:
        super().__init__(program, Survey(set(), set()), "")
        self.plan, self.context, self.choose = plan, plan.context, plan.choose
        self.arguments_of: dict[str, tuple[list[str], Syntax]] = {}  # a parameter's letters, and its value
        self.letters: dict[str, Syntax] = {}  # the subscripts that a definition's own letters stand for
        self.active: list[str] = []
        self.ranks: dict[str, set[int]] = {}
        self.assume: dict[str, str] = {}
        self.stand_ins: set[str] = set()
        self.constants: set[str] = set()  # taken to be so, though they stand only inside expectations
        self.used: list[Meaning] = []
        self.assumptions: list[Message] = []  # what the document did not say outright
        self.lengths: dict[str, int] = {}  # of the vectors whose entries are all written out
        self.opening: set[str] = set()
        self.parts = 0
        tops = [
            p.parts[1].parts for tree in plan.trees for p in tree.walk() if p.kind in (*sums.OVER, "stack")
        ]
        self.sizes = {name.token for top in tops if top and (name := (sums.offset(top[0]) or (None,))[0])}
        self.tops = {top[0].token for top in tops if top}
        self.sizes |= {dim for shape in self.context.shapes.values() for dim in shape if isinstance(dim, str)}
        self.sizes -= {*sums.USUAL, *self.context.shapes}

    @property
    def tentative(self) -> bool:
        """If so, it may confirm a step but not fault it."""
        return bool(self.assumptions) or any(meaning.assumed for meaning in self.used)

    @cached_property
    def splits(self) -> set[str]:
        """The names at which a sum starts."""
        overs = (part for tree in self.plan.trees for part in tree.walk() if part.kind in sums.OVER)
        starts = (sums.offset(i.parts[1]) for over in overs for i in over.parts[0].parts if i.token == "=")
        return {start[0].token for start in starts if start and start[0] and start[0].kind == "name"}

    def spend(self) -> None:
        self.parts += 1
        if self.parts > limits.PARTS:
            raise Unread(Message("notes.too-long", limit=limits.PARTS))

    def new_range(self, letter: str, place: Syntax, bound: Bound) -> str:
        """A definition's index must not be taken for one that is bound where the definition is used."""
        return super().new_range(letter, place, {key: key for key in self.active})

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

    def subscript(self, item: Syntax, bound: Bound) -> Syntax:
        letter, shift = sums.offset(bare(item)) or (item, 0)
        if letter is None:
            return item.to("position", token=str(shift))
        if letter.kind != "name":
            if (label := self.tree(bare(item), bound)).kind == "entry" and label.parts[0].kind == "name":
                self.ranks[label.parts[0].token] = {len(label.parts) - 1}
                return label
            raise Unread(Message("notes.subscript"))
        free = letter.token not in {*bound, *self.letters, *self.splits}
        if free and letter.token in self.tops & sums.USUAL and not self.choose("last", letter.token):
            return item.to("position", letter, token=str(shift))  # there are k classes, and this is the last
        index = self.letters.get(letter.token) or self.index(letter, bound)
        if shift and index.kind != "index":
            raise Unread(Message("notes.subscript"))
        if index.kind == "index":
            self.program.ranges[index.token].shifts.add(shift)
        return item.to("shifted", index, token=str(shift)) if shift else index

    def picked(self, tree: Syntax, array: Syntax, subscripts: Sequence[Syntax]) -> Syntax:
        if not subscripts:
            return array
        if array.kind == "entry":
            array, subscripts = array.parts[0], [*array.parts[1:], *subscripts]
        if array.kind == "name":
            self.program.subscripts[array.token].add(len(subscripts))
            if array.token in self.ranks and max(self.ranks[array.token]) < len(subscripts):
                self.ranks[array.token] = {len(subscripts), len(subscripts) + 1}
        return tree.to("entry", array, *subscripts)

    def inlined(self, tree: Syntax, value: Syntax) -> Syntax:
        """A sum of one term marks where the text of a definition begins."""
        return (
            tree.to("+", value, style="inlined") if value.kind not in ("name", "entry", "defined") else value
        )

    def symbol(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax:
        plan = self.plan
        if name in self.sizes and not subscripts:
            self.program.sizes.add(name)
            return self.array(tree, name, [])
        mixed = (
            name[0].isupper()
            and len(subscripts) == 1
            and {(False, 0), (False, 1)} <= plan.forms[name]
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
            return tree.to("ones")
        if name == "pi" and self.plan.forms[name] == {(False, 0)} and not self.choose("array", name):
            return tree.to("pi")
        return None

    def other_spelling(
        self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound
    ) -> Syntax | None:
        """The array that it is under another name: x₁ of x, xᵢ of X, ŵ for w, and x̄ as the mean of x."""
        plan, forms = self.plan, self.plan.forms
        upper, lower = name[:1].upper() + name[1:], name[:1].lower() + name[1:]
        found = re.fullmatch(r"(.+)_(\d|[nNmdDK])", name)
        if found and (self.is_written_out(found[1]) or self.is_family(found[1], len(subscripts))):
            numbered, usual = found[2].isdigit(), found[2] != "0" or self.has_intercept
            if (numbered or found[2] in self.sizes) and usual != bool(self.choose("entry", name)):
                size = () if numbered else (tree.to("name", token=found[2]),)
                position = tree.to("position", *size, token=found[2] if numbered else "0")
                return self.symbol(tree, found[1], [*subscripts, position], bound)
        if (plain := ESTIMATES.sub("", name)) != name and plain in forms:
            apart = any({name, plain} <= keys for keys in plan.keys) or name in plan.dependence
            if apart == bool(self.choose("estimate", name)):
                return self.symbol(tree, plain, subscripts, bound)
        if name == "Lambda" and not subscripts and (False, 1) in forms.get(lower, ()):  # the eigenvalues
            return tree.to("call", self.symbol(tree, lower, [], bound), token="diag")
        sample = name.partition("_bar")[0]
        only = [other for other in forms if other.startswith(f"{sample}_bar")] == [name]
        if only and not subscripts and (sample in forms) and not self.choose("array", name):
            return self.mean(tree, sample, bound)
        upper = (
            upper if upper in forms or name[0] in forms else upper.removesuffix("_hat").removesuffix("_tilde")
        )
        whole_array = (
            upper in forms and upper != "Lambda" and upper not in self.sizes and upper not in plan.dependence
        )
        if name != upper and whole_array and subscripts and name not in plan.dependence:
            way = self.choose("members", name, options=3)  # they are its rows, its columns, or neither
            way = 1 - way if way < 2 and upper in self.context.columns else way
            if way == 1 and len(subscripts) == 1:
                whole_of = self.symbol(replace(tree, kind="name", parts=(), style="latex"), upper, [], bound)
                return tree.to("entry", tree.to("'", whole_of), *subscripts)
            if way < 2:
                return self.symbol(tree, upper, subscripts[:: -1 if way else 1], bound)
        if name != lower and lower in plan.meanings and plan.meanings[lower].letters:
            return self.symbol(tree, lower, subscripts, bound) if not self.choose("members", lower) else None
        return None

    @cached_property
    def has_intercept(self) -> bool:
        """Are θ₀ and x₀ = 1 the first entries of θ and x? Not if θ₀ stands beside θᵀx."""
        totals = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "+")
        return any(map(intercepts.with_first_entry, totals)) and bool(self.choose("intercept"))

    def is_written_out(self, name: str) -> bool:
        """Beside wᵀx, w₁ and w₂ may be all the entries of w."""
        numbers = [k for k in range(_WRITTEN_OUT) if f"{name}_{k}" in self.plan.forms]
        numbers = numbers[numbers[:1] == [0] and not self.has_intercept :]
        whole_array = self.plan.forms.get(name) == {(False, 0)} and name[0].islower()
        if not (whole_array and numbers[1:] and numbers[0] < 2 and numbers[-1] - numbers[0] < len(numbers)):
            return False
        if name in self.context.shapes or any(f"{name}_{k}" in self.plan.meanings for k in numbers):
            return False
        if self.has_intercept or self.choose("written out"):
            self.lengths[name] = len(numbers) + (self.has_intercept and numbers[0])
        return name in self.lengths

    def is_family(self, name: str, count: int) -> bool:
        forms, upper = self.plan.forms, name[:1].upper() + name[1:]
        if name not in forms:
            return upper in forms and count > 0
        return (
            any(own > count for _, own in forms[name])
            or (name, count) in self.plan.bold
            or 0 not in self.context.ranks.get((name, count), (0,))
        )

    def mean(self, tree: Syntax, name: str, bound: Bound) -> Syntax:
        def total(one: bool) -> Syntax:
            key = self.new_range("s", tree, bound)
            each = tree.to("name", token=name, style="latex"), tree.to("name", token=LETTER, style="latex")
            member = self.named(tree.to("subscript", *each, style="_"), {**bound, LETTER: key})
            return tree.to("sum_over", tree.to("generic", member, style="one") if one else member, token=key)

        return self.inlined(tree, tree.to("/", total(False), total(True)))

    def one(self, tree: Syntax, name: str, key: str) -> Syntax:
        """The number 1, as the entry of an array that gives the index an axis to run along."""
        self.ranks[name := f"#{name}"] = {1}
        self.program.ranges[key].shifts.add(0)
        return tree.to("generic", self.array(tree, name, [tree.to("index", token=key)]), style="one")

    def array(self, tree: Syntax, name: str, subscripts: Sequence[Syntax], written: str = "") -> Syntax:  # type: ignore[override]
        count, written = len(subscripts), written or name
        self.program.subscripts.setdefault(name, set()).add(count)
        own = len(subscripts_of(tree)) if name_of(tree) == written else count
        bold = (written, own) in self.plan.bold and count == own and name_of(tree) == written
        firm = bold and not count and ((2, 1) if written[0].isupper() else (1, 2))
        if members := firm or (
            self.context.ranks.get((written, count))
            and ((written, count) in self.context.matrices or not self.choose("shapes"))
            and self.context.ranks[written, count]
        ):
            ranks = {count + rank for rank in members}
            self.ranks[name] = self.ranks.get(name, ranks) & ranks or ranks
        if "²" in name:
            self.assume[name] = "positive"
        array = tree.to("name", token=name, style="bold" if bold else "latex")
        return tree.to("entry", array, *subscripts) if subscripts else array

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
            own = {letter: self.new_range(letter, meaning.target, {}) for letter in letters}
            self.active += own.values()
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
                - _bound(meaning.body)
            )
        return found

    def dependent(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax:
        """A name that has a derivative and no definition is some function of what it is differentiated by."""
        if name not in self.program.definitions:
            self.opening.add(name)
            state, self.arguments_of, self.letters = (self.arguments_of, self.letters), {}, {}
            count = max(own for _, own in self.plan.forms[name] or {(False, 0)})
            keys = [self.new_range("pqr"[k % 3] * (1 + k // 3), tree, {}) for k in range(count)]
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


def _bound(tree: Syntax) -> set[str]:
    return {
        x
        for p in tree.walk()
        if p.kind in (*sums.OVER, "stack")
        for x in sums.named_below(p, sums.subscripted(p.parts[2]))
    }


def _free(tree: Syntax) -> set[str]:
    """The index letters that no sum in it binds."""
    items = (item for part in tree.walk() if part.kind == "subscript" for item in part.parts[1:])
    return {name.token for item in items for name in item.walk() if name.kind == "name"} - _bound(tree)
