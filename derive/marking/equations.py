"""Marks for equalities that are no identities: each must follow from the conditions, or solve them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from derive.check.checker import Check, Checker
from derive.claims.judge import Misfit, Side
from derive.claims.solutions import Equation
from derive.core import nodes
from derive.core.nodes import ZERO, Node, Relation, Sym
from derive.marking.chain import ADRIFT, CARRIED, Chain, Kind, Mark, equation, mark_of
from derive.marking.diagnosis import wrong_equation
from derive.marking.knowledge import Condition, Knowledge
from derive.message import Message
from derive.notation.latex import math

Conditions = Mapping[Sym, Condition]
CONSTRAINT = Mark("definition", note=Message("marking.constraint"), kind="condition")


class Step:
    """The claim that left = right. If it is a step in solving, it is for `variable`, under `conditions`."""

    def __init__(
        self,
        known: Knowledge,
        chain: Chain,
        left: Side,
        right: Side,
        variable: Sym | None,
        conditions: Conditions,
    ) -> None:
        self.known, self.chain, self.left, self.right = known, chain, left, right
        self.variable, self.conditions = variable, conditions
        self.sides = [side for side in (left, right) if isinstance(side, Node)]
        self.relation = equation(*self.sides) if len(self.sides) == 2 else None
        self.objectives = [each.objective for each in conditions.values() if each.objective]
        self.true = [*(each.true for each in conditions.values()), *known.constraints]
        self.held = {k: v for k, v in known.held(chain.objective).items() if v not in known.constraints}
        self.solves = left is variable and all(variable not in side.symbols for side in self.sides[1:])
        self.solution: Relation | None = None  # set once the line is found to be one

    def holds(self, checker: Checker) -> Check:
        left, right = self.sides
        if self.chain.proportional and left.shape == right.shape:
            return Check("not checked") if left.scalar else checker.proportional(right, left)
        return checker.equal(*((ZERO, left) if right is ZERO else (left, right)))

    def under(self, relations: list[Relation]) -> Checker:
        return self.known.checker(relations, *self.sides, within=self.objectives)

    def confirmed(self, vanishing: bool = True) -> Mark | None:
        """Its mark, if it is right. Two sides that are both zero here are equal only if `vanishing`."""
        if self.relation is None:
            return None
        if self.solves and (mark := self._as_solution()):
            return mark
        if self.solves and self._equation(self._own.equation).kinks:
            return None  # the equation does not describe the optima that lie on a kink
        if self.true and self._follows(self.true, vanishing):
            return self._right(self.under(self.true), self.holds, "consequence")
        if vanishing and (source := self._multiple_of()) is not None:
            note = Message("marking.follows", items=[self.known.show(source)])
            return Mark("checked", True, note=note, kind="consequence")
        for constraint in self.held.values():
            if (
                self.holds(self.under([constraint])).passed
                and self.under([self.relation]).holds(constraint).passed
            ):
                self.known.constraints.append(self.relation)
                return CONSTRAINT
        if self.held and self._follows(relations := [*self.true, *self.held.values()], vanishing):
            checker = self.under(relations)
            # A multiplier with a sign belongs to an inequality, which need not be active.
            bounds = [self.held[s] for s in self.held if s.assumption == "positive"]
            if needed := [math(each) for each in checker.used(self.holds) if each in bounds]:
                return Mark(
                    "not checked", note=Message("marking.if-active", items=needed), kind="consequence"
                )
            return self._right(checker, self.holds, "consequence")
        return None

    def _multiple_of(self) -> Relation | None:
        """An equation whose only solution is zero has no points, but its multiples still follow from it."""
        if self.variable is None or self.relation is None or self.relation.scalar:
            return None
        source, free = self._own.equation, self.known.checker([], self._own.equation, self.relation)
        if source.shape != self.relation.shape or self.under(self.true).satisfiable:
            return None
        gaps = (each.left - each.right for each in (source, self.relation))
        return source if free.proportional(*gaps).passed else None

    def _follows(self, relations: list[Relation], vanishing: bool) -> bool:
        checker = self.under(relations)
        return self.holds(checker).passed and (vanishing or not checker.equal(ZERO, self.sides[0]).passed)

    def is_vacuous(self) -> bool:
        """Are both sides zero under the conditions?"""
        return bool(self.true) and all(self.under(self.true).equal(ZERO, side).passed for side in self.sides)

    def _right(self, checker: Checker, holds: Callable[[Checker], Check], kind: Kind) -> Mark:
        items = self.known.uses(checker, holds, *self.sides)
        return Mark(
            "checked", True, note=Message("marking.follows", items=items) if items else None, kind=kind
        )

    @property
    def _own(self) -> Condition:
        assert self.variable is not None
        return self.conditions[self.variable]

    def _equation(self, own: Relation, believed: bool = False) -> Equation:
        """For the variable alone, where the other variables meet their own conditions."""
        assert self.variable is not None
        others = [
            (believed and each.stated) or each.true
            for v, each in self.conditions.items()
            if v is not self.variable
        ]
        others += [each for each in self.known.constraints if each not in self._bounds]
        checker = self.known.checker(others, own, *self.sides, within=self.objectives)
        objective = self._own.objective if own is self._own.equation else None
        return Equation(own.left - own.right, self.variable, checker, objective)

    @property
    def _bounds(self) -> list[Relation]:
        """The equations that a solution must meet too. They may not be made to hold by moving the data."""
        others = set(self.known.variables) - {self.variable}
        relations = self.known.constraints
        return [
            each for each in relations if self.variable in each.symbols and others.isdisjoint(each.symbols)
        ]

    def _as_solution(self) -> Mark | None:
        variable, value = self.sides
        posed = self._equation(self._own.equation)
        check = posed.solved_by(value)
        if check.status == "not checked" and posed.kinks and check.points:
            return Mark("not checked", note=Message("claims.at-kink"), kind="solution")
        bounds = [] if self.chain.proportional else self._bounds
        bounds += [each for each in self.held.values() if not value.symbols and each.symbols <= {variable}]
        if (
            not check.passed
            or posed.is_narrow(value)
            or not all(posed.at(value).holds(b).passed for b in bounds)
        ):
            return None
        scale = Sym(nodes.fresh_name("c", nodes.names_in(*self.true, *self.sides)))
        self.solution = Relation("=", variable, scale * value if self.chain.proportional else value)
        checker = posed.at(value).but(thorough=False)
        used = checker.used(lambda each: each.equal(ZERO, posed.residual)) if len(checker.given) > 1 else ()
        items = [
            self.known.show(each) for each in (self._own.equation, *used) if each is not checker.given[0]
        ]
        return Mark("checked", True, note=Message("marking.solves", items=items), kind="solution")

    def faulted(self) -> Mark:
        """Its mark, given that it is not confirmed: it follows from a slip, is wrong, or cannot be told."""
        kind: Kind = "solution" if self.solves else "consequence"
        if (carried := self.carried()) is not None:
            return replace(carried, kind=kind)
        if self.solves and not self.chain.proportional and [len(world) for world in self._worlds] == [1]:
            own = self._own.equation if self._own.sound else self._believed[0]
            return mark_of(self._equation(own).verdict(self.right), kind)
        worlds = (world for world in self._worlds if self.under(world).satisfiable)
        checker = self.under(world := next(worlds, self.true))
        if self.relation is not None and self.holds(checker).status != "failed":
            return Mark("not checked", note=Message("marking.no-point"), kind=kind)
        if self.solves and self.relation is not None and self._lacks_scale():
            return Mark("not checked", note=Message("marking.direction"), kind=kind)
        source = self._own.stated if self.variable in self.conditions else None
        shown = [self.known.show(each) for each in world]
        return mark_of(wrong_equation(self.left, self.right, checker, source, shown, self.holds), kind)

    def _lacks_scale(self) -> bool:
        """Is it the right direction, where the equation fixes no more than that?"""
        (variable, value), checker = self.sides, self.under(self.true)
        doubled = nodes.replace(self._own.equation, {variable: nodes.TWO * variable})
        assert isinstance(doubled, Relation)
        if (
            variable.scalar
            or variable.shape != value.shape
            or variable in nodes.walk(*self.known.constraints)
        ):
            return False
        return checker.proportional(value, variable).passed and checker.holds(doubled).passed

    @property
    def _believed(self) -> list[Relation]:
        """A wrong line takes the place of its equation, or joins it if it is about a multiplier alone."""
        found = []
        for variable, each in self.conditions.items():
            stated = each.stated or each.true
            found += [stated] if variable in stated.symbols or each.sound else [each.true, stated]
        return found

    @property
    def _worlds(self) -> list[list[Relation]]:
        """What the writer believes, with as many of the constraints as a slip may have left room for."""
        stated = [*self._believed, *self.known.constraints]
        worlds = ([*stated, *self.held.values()], stated, self._believed)
        return [list(world) for world in dict.fromkeys(map(tuple, worlds))]

    def carried(self) -> Mark | None:
        """Its mark, if it builds on an earlier line that was wrong."""
        if all(each.sound for each in self.conditions.values()):
            return None
        if any(each.stated is None for each in self.conditions.values()):
            return ADRIFT
        if isinstance(self.left, Misfit) or isinstance(self.right, Misfit) or self.relation is None:
            return None
        if (
            self.solves
            and self._equation(self._own.stated or self._own.true, True).solved_by(self.right).passed
        ):
            return CARRIED
        checkers = (self.known.checker(world, *self.sides) for world in reversed(self._worlds))
        return CARRIED if any(self.holds(checker).passed for checker in checkers) else None

    def record(self, mark: Mark) -> None:
        """Later lines are judged under its conditions, and build on it."""
        if self.variable is None or mark is CONSTRAINT:
            return
        own = replace(self._own, solution=self.solution) if self.solution else self._own
        if mark.status != "not checked" or mark.right is False:
            own = replace(own, stated=own.true if mark.right else self.relation)
        for variable, condition in {**self.conditions, self.variable: own}.items():
            self.known.conditions[variable] = condition
