"""The search for the readings that fit, likeliest first.

It starts from each name's cheapest shape. A conflict can be removed only by another shape for a name inside
it, so only those are tried, in the order of their cost.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from derive.core.indices import Index
from derive.core.nodes import Reduce, Shape
from derive.errors import NotationError, ShapeError
from derive.message import Message
from derive.notation.program import Program
from derive.notation.shapes.conventions import IN_BOOKS, ODDITIES, options
from derive.notation.shapes.rules import AS_IDENTITY, Conflict, Trial, describe
from derive.notation.shapes.sizes import Sizes
from derive.notation.shapes.usage import Usage
from derive.notation.syntax import Syntax, fault
from derive.operations import OPERATIONS

_MAX_WORK = 30_000  # parts visited in the order of cost, and as many again in going for any reading that fits
_NOT_OF_SHAPE = ("too-many-calls", "no-length", "before-first", "ragged", "spectral")
_TO_SCALAR = {name for name, known in OPERATIONS.items() if known.node is Reduce}

Ranks = dict[str, int]  # how many axes each unknown array has
Changes = frozenset[tuple[str, int]]  # from the cheapest ranks


class Mismatch(ShapeError):
    """`rule` is "product" for a matrix product, and `shapes` are those of the operands that do not fit."""

    rule: str
    shapes: tuple[Shape, ...]


@dataclass(frozen=True)
class Reading:
    """Shapes under which a program fits. `doubtful` are the names that no firm convention decided."""

    program: Program
    shapes: dict[str, Shape]  # of the arrays that were unknown
    cost: float
    oddness: float  # the part of the cost that is for oddities
    doubtful: tuple[str, ...]
    indices: dict[str, Index]
    sizes: Sizes


def readings(program: Program, most: int = _MAX_WORK, margin: float = math.inf) -> Iterator[Reading]:
    """Every reading that fits, likeliest first. With none, the error is that of the likeliest shapes.

    `most` limits the work, and `margin` how much more than the first a reading may cost.
    """
    return _Search(program).readings(most, margin)


def rivals(reading: Reading) -> Iterator[tuple[str, Reading]]:
    """For each doubtful name, the reading with its other shape, if that fits as well."""
    if reading.doubtful:
        search, ranks = _Search(reading.program), dict(reading.sizes.trial.ranks)
        for name in reading.doubtful:
            for rank in (0, 1):
                if rank != ranks[name] and rank in search.options[name]:
                    other = search.attempt(ranks | {name: rank})[0]
                    if other is not None and other.oddness <= reading.oddness:
                        yield name, other


class _Guess(NamedTuple):
    priority: tuple[float, ...]
    order: int
    changes: Changes
    promise: tuple[float, ...]  # how well the guess that it came from did


class _Search:
    def __init__(self, program: Program) -> None:
        self.program, self.options, self.doubtful = program, dict[str, dict[int, float]](), list[str]()
        self.square: set[str] = set()
        self.book = False
        if unknown := program.unknown:
            usage = Usage(program)
            self.square = {name for name in unknown if "square" in usage.uses[name]}
            self.book = usage.book
            for name in unknown:
                self.options[name], firm = options(name, usage)
                self.doubtful += [] if firm else [name]
        self.first = {name: next(iter(costs)) for name, costs in self.options.items()}
        self.failure: tuple[Trial, Conflict] | None = None

    def cost(self, ranks: Ranks) -> float:
        return sum(self.options[name][rank] for name, rank in ranks.items())

    def readings(self, most: int, margin: float) -> Iterator[Reading]:
        order, seen, work, any_fits = count(), set[Changes](), 0, False
        waiting = [_Guess((0,), next(order), frozenset(), ())]
        found: list[tuple[float, int, Reading]] = []
        dearest = math.inf
        while waiting and work < 2 * most and self.cost(self.first | dict(waiting[0].changes)) <= dearest:
            changes = heapq.heappop(waiting).changes
            reading, blamed, trial = self.attempt(ranks := self.first | dict(changes))
            if reading is not None:
                heapq.heappush(found, (reading.cost, next(order), reading))
            # With too many guesses to take by cost, go on from the one that got furthest.
            promise = (-trial.progress, reading.cost if reading else math.inf, -len(changes))
            exact, work, cost = work <= most, work + trial.progress + len(ranks), self.cost(ranks)
            for name in (name for name in blamed if ranks[name] == self.first[name]):
                for rank, more in list(self.options[name].items())[1:]:
                    if (guess := changes | {(name, rank)}) not in seen:
                        seen.add(guess)
                        priority = (cost + more,) if exact else (*promise, cost + more)
                        heapq.heappush(waiting, _Guess(priority, next(order), guess, promise))
            if exact and work > most:
                waiting = sorted(each._replace(priority=(*each.promise, *each.priority)) for each in waiting)
            while found and work <= most and (not waiting or found[0][0] <= waiting[0].priority[0]):
                any_fits, work = True, 0
                cost, _, best = heapq.heappop(found)
                if cost <= (dearest := min(dearest, cost + margin)):
                    yield best
        yield from (reading for cost, _, reading in sorted(found) if cost <= dearest)
        if not found and not any_fits:
            raise self.error()

    def attempt(self, ranks: Ranks) -> tuple[Reading | None, list[str], Trial]:
        """The reading if it fits, and the names whose other shapes are worth trying."""
        trial = Trial(self.program, ranks, self.square)
        try:
            trial.run()
            oddness, blamed = self.oddness(trial)
            sizes = Sizes(trial)
            sizes.settle()
            sizes.name_the_rest()
            wanted = next((source.shape[0] for source in self.program.sources if source.shape), None)
            indices = {key: sizes.index(key, wanted) for key in self.program.ranges}
        except Conflict as conflict:
            conflict.text = trial.text
            self.failure = self.failure or (trial, conflict)
            # Sizes can meet through any name, but a number of axes shows only outside the reductions.
            sized = any(isinstance(trial.find(dim), str) for shape in conflict.shapes for dim in shape)
            return None, self.inside(conflict.at, sized), trial
        arrays = (name for name, rank in ranks.items() if rank != AS_IDENTITY and name not in sizes.counts)
        shapes = {name: trial.closed(trial.names[name]) for name in arrays}
        cost = self.cost(ranks) + oddness
        reading = Reading(self.program, shapes, cost, oddness, tuple(self.doubtful), indices, sizes)
        return reading, list(dict.fromkeys([*blamed, *ranks])), trial

    def oddness(self, trial: Trial) -> tuple[float, list[str]]:
        total, blamed = 0, []
        for oddity in trial.oddities if trial.ranks else ():
            names = self.inside(oddity.at, False)
            plain = all(self.member(name, trial.ranks[name]) == 0 for name in names)
            scalars = oddity.kind not in (
                "unmarked",
                "row",
                "many bounds",
            )  # the others need all to be scalars
            if not names or (oddity.kind in IN_BOOKS and not self.book) or (scalars and not plain):
                continue
            # A name is not made a scalar where that would leave nothing to transpose or to sum.
            if oddity.kind == "idle" and any(self.first[name] > trial.ranks[name] for name in names):
                raise Conflict(oddity.at, "needs-array")
            total += ODDITIES[oddity.kind]
            blamed += names
        return total, blamed

    def member(self, name: str, rank: int) -> int:
        return rank - min(self.program.subscripts[name])

    def inside(self, root: Syntax, deep: bool) -> list[str]:
        """The unknown names in it, through its definitions; unless `deep`, not those inside a reduction."""
        found, stack, seen = [], [root], set()
        while stack:
            tree = stack.pop()
            if tree.kind == "name" and tree.token in self.options:
                found.append(tree.token)
            elif tree.kind in ("defined", "invoked", "parameter") and tree.token not in seen:
                seen.add(tree.token)
                stack += self.sources_of(tree)
            if deep or tree is root or not (tree.kind == "call" and tree.token in _TO_SCALAR):
                stack += reversed(tree.parts[:1] if tree.kind == "entry" and not deep else tree.parts)
        return list(dict.fromkeys(found))

    def sources_of(self, tree: Syntax) -> list[Syntax]:
        definitions = self.program.definitions
        if tree.kind != "parameter":
            return [definitions[tree.token].tree] if tree.token in definitions else []
        calls = (part for part in self.program.walk() if part.kind == "invoked" and part.token in definitions)
        return [
            part for call in calls if tree.token in definitions[call.token].parameters for part in call.parts
        ]

    def error(self) -> NotationError:
        assert self.failure
        trial, conflict = self.failure
        sizes = Sizes(trial)
        if not self.program.setting.closed and (idle := sizes.idle_range()):
            return fault(idle.text, idle.place, "no-length", letter=idle.letter)
        sizes.name_the_rest()

        def named(shape: Shape) -> Shape:
            return tuple(sizes.size(dim, "k") for dim in shape)

        shapes = tuple(map(named, conflict.shapes))
        slots = dict(zip(("shape", "other", "third"), map(describe, shapes), strict=False))
        error = fault(conflict.text, conflict.at, conflict.key, conflict.hint, **slots, **conflict.arguments)
        if conflict.key in _NOT_OF_SHAPE:
            return error
        guesses = [
            Message("notation.is", name=name, shape=describe(named(trial.names[name])))
            for name in self.inside(conflict.at, True)
            if trial.ranks[name] != AS_IDENTITY
        ]
        hint = Message("notation.inferred", hint=error.mend, shapes=guesses) if guesses else error.mend
        mismatch = Mismatch(error.problem, error.text, error.start, error.end, hint)
        mismatch.rule, mismatch.shapes = conflict.key, shapes
        return mismatch
