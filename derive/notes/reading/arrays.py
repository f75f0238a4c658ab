"""The arrays and the indices of one reading of a step."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from derive.documents.formulas.symbols import name_of, subscripts_of
from derive.message import Message
from derive.notation.program import Program
from derive.notation.resolve import sums
from derive.notation.resolve.expressions import Expressions
from derive.notation.resolve.names import Bound, Survey, bare
from derive.notation.syntax.tree import Syntax
from derive.notes import limits
from derive.notes.reading.choices import Unread
from derive.notes.reading.counts import group_of
from derive.notes.reading.glossary import Meaning
from derive.notes.reading.plan import Plan

APART = "∙"  # tells the samples x_i from an x that has nothing to do with them


class Arrays(Expressions):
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
        overs = [p for tree in plan.trees for p in tree.walk() if p.kind in (*sums.OVER, "stack")]
        tops = [over.parts[1].parts for over in overs if not group_of(over)]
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

    def opened(self, letters: Sequence[str], place: Syntax) -> dict[str, str]:
        """A range for each letter. They are active from now on, so that no two get the same name."""
        for letter in letters:
            self.active.append(self.new_range(letter, place, {}))
        return dict(zip(letters, self.active[len(self.active) - len(letters) :], strict=True))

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
