"""The search for a small edit that makes a step hold. Finding one is the best evidence of a slip."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from derive.core import nodes
from derive.core.nodes import Node
from derive.documents.statements import Side
from derive.errors import InputError
from derive.notes.reading.choices import Choices
from derive.notes.reading.readings import Wording, Wordings
from derive.notes.steps import copies, edits
from derive.notes.steps.comparison import Comparison, agree
from derive.notes.steps.edits import Edit
from derive.notes.steps.places import Place, places
from derive.notes.steps.search import Search
from derive.notes.steps.senses import senses
from derive.notes.steps.transposes import transposes

_EVALUATED = 90  # edits whose value is computed, for one reading of one side
_READ = 16  # edits that have to be read before anything is known of them
_PARTS = 600  # that those may have in all
_TRANSPOSE = re.compile(r"\^\s*(?:T|\\top|\\intercal|\{[^{}]*(?:\{T\}|T|\\top)\s*\})")


@dataclass(frozen=True)
class Correction:
    """`side` is 0 for the left and 1 for the right. `passed` is the comparison after the edit."""

    edit: Edit
    side: int
    passed: Comparison
    failed: Comparison | None


@dataclass
class Corrector:
    search: Search
    sides: tuple[Side, Side]
    allows: Callable[[Edit], bool]

    def of_value(self, failed: Comparison, side: int, scaling: bool = False) -> Iterator[Correction]:
        """Edits that keep the shapes are first tried at one point, where most values are known.

        With `scaling`, only those that put in a sign, a constant factor or a square, which cost the least.
        """
        wording, parts = failed.reading.wording, failed.reading.parts
        own, other = (places(wording.equations[0][k], parts, self.sides[k].text) for k in (side, 1 - side))
        defined = ((wording.program.definitions.get(m.key), m.text) for m in wording.resolver.used)
        given = [p for each, text in defined if each for p in places(each.tree, parts, text)]
        earlier = edits.symbols_in(given)
        screen = _Screen(failed, side)
        kinds = (
            edits.signs(own),
            edits.constant_factors(own),
            edits.squares(own),
            edits.sums(own, other),
            copies.distributed(own, other),
            edits.other_numbers(own),
            edits.other_symbols(own, other, earlier),
            edits.lost_parts(own, other, earlier),
            copies.miscopied(own, [*given, *other]),
            edits.stray_parts(own),
        )
        for edit in filter(self.allows, chain(*kinds[: 3 if scaling else None])):
            if screen.passes(edit) and (passed := self._read(edit, side, wording, failed)):
                yield Correction(edit, side, passed, failed)

    def of_shape(self, wording: Wording, side: int, failed: Comparison | None) -> Iterator[Correction]:
        own = self.sides[side]
        mark = next(filter(None, (_TRANSPOSE.search(each.text) for each in self.sides)), None)
        assert own.tree
        for edit in islice(
            filter(self.allows, transposes(own.tree, own.text, mark[0] if mark else "^T")),
            min(_READ, _PARTS // wording.resolver.parts),
        ):
            if passed := self._read(edit, side, wording, failed):
                yield Correction(edit, side, passed, failed)

    def _read(self, edit: Edit, side: int, wording: Wording, failed: Comparison | None) -> Comparison | None:
        """The step with the edit made in its text, if that holds with the same reading of the names."""
        search, trees = self.search, [each.tree for each in self.sides]
        trees[side] = self.sides[side].edited(edit.applied(self.sides[side].text)).tree
        if trees[0] is None or trees[1] is None:
            return None
        for equation, sense in senses(trees[0], trees[1], search.sense.variables):
            edited = Wordings([equation, *search.equations[1:]], search.context).worded(
                Choices(wording.choices.taken)
            )
            for reading in islice(edited.readings(), 2) if edited and sense == search.sense else ():
                for comparison in search.comparisons(reading) if not reading.is_idle else ():
                    comparison = (
                        replace(comparison, assume=failed.assume) if failed and edit.place else comparison
                    )
                    if comparison.check.passed:
                        return comparison
        return None


class _Screen:
    def __init__(self, failed: Comparison, side: int) -> None:
        self.failed, self.side, self.left = failed, side, _EVALUATED
        (self._value,) = failed.witness
        self.wanted, self.actual = failed.values[1 - side], failed.values[side]
        self.shares: dict[Place, np.ndarray | None] = {}

    def _with(self, place: Place, value: Node) -> np.ndarray | None:
        self.left -= 1
        try:
            found = self._value(self.failed.compared(place.side_with(value), self.side))
        except (TypeError, InputError, OverflowError):
            return None
        return found if found.shape == self.wanted.shape else None

    @np.errstate(all="ignore")
    def passes(self, edit: Edit) -> bool:
        place = edit.place
        if place is None or edit.value is None:
            return True
        if edit.scale is not None and place.linear and self.failed.views[0].__name__ == "_same":
            if place not in self.shares:
                rest = self._with(place, nodes.zero(place.value.shape))
                self.shares[place] = None if rest is None else self.actual - rest
            share = self.shares[place]
            found = None if share is None else self.actual + (self._value(edit.scale).item() - 1) * share
        else:
            found = self._with(place, edit.value) if self.left > 0 else None
        return found is not None and agree(self.wanted, found)
