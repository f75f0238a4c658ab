"""What is known at a place in a derivation, and what its writer takes to be known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from derive.calculus.problem import EQUALS, formula
from derive.check.checker import Check, Checker
from derive.check.relations import connected
from derive.conditions import stated
from derive.core.nodes import ZERO, Grad, Node, Relation, Sym
from derive.marking.beliefs import Beliefs, carried_out
from derive.marking.chain import shown
from derive.marking.constraints import held_constraints
from derive.message import Math, Message
from derive.notation.latex import math


@dataclass(frozen=True)
class Condition:
    """The equation for one variable. `stated` is the writer's last form of it, if that had a meaning.

    `solution` stands for the equation, once one has been chosen.
    """

    equation: Relation
    stated: Relation | None
    objective: Node | None = None  # whose gradient it sets to zero
    solution: Relation | None = None

    @property
    def true(self) -> Relation:
        return self.solution or self.equation

    @property
    def sound(self) -> bool:
        return self.stated is self.true


class Knowledge:
    """`assumed` holds from the start. `constraints` and `conditions` are set along the way."""

    def __init__(self, variables: Sequence[Sym], assumed: Sequence[Relation], domain: Sequence[Node]) -> None:
        self.variables, self.domain = tuple(variables), tuple(domain)
        self.assumed: list[Relation] = []
        self.standing: list[Relation] = []  # the constraints that were given, and not found in a Lagrangian
        self.beliefs = Beliefs()
        self.constraints: list[Relation] = []
        self.conditions: dict[Sym, Condition] = {}  # the latest last
        self.objectives: dict[
            Sym, Node
        ] = {}  # what was last differentiated by each variable, the latest last
        self._shown: dict[Relation, Math] = {}
        self._checkers: dict[tuple[object, ...], Checker] = {}
        for relation in assumed:
            self.assume(relation)

    def assume(self, relation: Relation) -> None:
        """An equation about a variable is a constraint: a derivative is still taken in every direction."""
        constrains = relation.sign == "=" and not relation.symbols.isdisjoint(self.variables)
        for known in (self.standing, self.constraints) if constrains else (self.assumed,):
            known += [relation] if relation not in known else []

    def is_constrained(self, variable: Sym, objective: Node) -> bool:
        """Then its optimum need be no stationary point, unless the objective is a Lagrangian."""
        bound = any(variable in each.symbols for each in self.standing)
        return bound and not held_constraints(objective, self.variables)

    def notice(self, objective: Node, variable: Sym) -> None:
        """A derivative of something else starts another problem."""
        if variable in self.conditions and self.conditions[variable].objective is not objective:
            del self.conditions[variable]
            self.constraints = [
                each for each in self.constraints if each in self.standing or variable not in each.symbols
            ]
        self.objectives.pop(variable, None)
        self.objectives[variable] = objective

    def stationarity(self, objective: Node, variable: Sym) -> Condition:
        gradient = Grad(objective, variable)
        true = Relation("=", carried_out(gradient), ZERO)
        self._shown[true] = formula(shown(gradient), EQUALS, ZERO)
        held = self.beliefs.applied(gradient)
        return Condition(true, None if held is None else Relation("=", carried_out(held), ZERO), objective)

    def set(self, variable: Sym, condition: Condition) -> None:
        self.conditions.pop(variable, None)
        self.conditions[variable] = condition

    def held(self, objective: Node | None) -> dict[Sym, Relation]:
        """The constraints in the Lagrangians at hand, by multiplier."""
        objectives = dict.fromkeys([*self.objectives.values(), *filter(None, [objective])])
        return {k: v for each in objectives for k, v in held_constraints(each, self.variables).items()}

    def checker(self, relations: Iterable[Relation], *sides: Node, within: Iterable[Node] = ()) -> Checker:
        """Where the assumptions and `relations` hold, and all that is `within` has a value."""
        within = tuple(dict.fromkeys((*self.domain, *within)))
        given = connected(list(dict.fromkeys([*self.assumed, *relations])), *sides, *within)
        symbols = {symbol for root in (*sides, *given) for symbol in root.symbols}
        anchors = (*within, *sorted(symbols, key=lambda symbol: symbol.order))
        if (key := (anchors, given)) not in self._checkers:
            unknowns = (*self.variables, *self.held(None)) if given else ()
            self._checkers[key] = Checker(*anchors, given=given, unknowns=unknowns)
        return self._checkers[key]

    def show(self, relation: Relation) -> Math:
        return self._shown.get(relation) or math(relation)

    def uses(self, checker: Checker, holds: Callable[[Checker], Check], *sides: Node) -> list[Math | Message]:
        """What a true line cannot do without."""
        relations = checker.used(holds) if checker.given else ()
        enough = checker.but(given=relations) if relations != checker.given else checker
        items: list[Math | Message] = [*map(self.show, relations)]
        if any(relation.sign == "=" for relation in relations):
            return items + [math(Relation("!=", symbol, ZERO)) for symbol in enough.nonzero(holds)]
        return [*items, *stated(enough.needed(holds, *sides))]
