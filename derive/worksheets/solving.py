"""Where a derivation sets a gradient to zero and solves, each equation must follow from the last."""

from __future__ import annotations

from dataclasses import dataclass, replace

from derive.claims.equations import Equation
from derive.claims.judge import Side
from derive.core import nodes
from derive.core.nodes import ZERO, Derivative, Grad, Node, Sym
from derive.message import Message
from derive.worksheets.beliefs import ADRIFT, CARRIED, RIGHT, Beliefs, Mark, carried_out, mark_of
from derive.worksheets.consequence import follows, residual_of
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Statement
from derive.worksheets.updates import update

CONDITION = Mark("definition", note=Message("worksheets.condition"))


@dataclass(frozen=True)
class _System:
    """`true` is the equation to be solved, and `stated` the writer's last: None if that had no meaning."""

    true: Equation
    stated: Node | None
    sound: bool  # the two are equivalent
    objective: Node | None = None  # whose gradient the equation sets to zero

    def mark(self, left: Side, right: Side, others: dict[Sym, Node]) -> Mark:
        """`others` holds the values found for other variables, which the writer may have put in."""
        verdict = follows(self.true, left, right)
        if others and not verdict and isinstance(left, Node) and isinstance(right, Node):
            joint = replace(self.true, residual=nodes.replace(self.true.residual, others))
            verdict = follows(joint, nodes.replace(left, others), nodes.replace(right, others)) or verdict
        if verdict or (self.sound and verdict.correct is False):
            return mark_of(verdict)
        if self.stated is None:
            return ADRIFT
        verdict = follows(replace(self.true, residual=self.stated), left, right)
        return CARRIED if verdict and not self.sound else mark_of(verdict)


class Equations:
    def __init__(self, meaning: Meaning, beliefs: Beliefs) -> None:
        self.meaning, self.beliefs = meaning, beliefs
        self.gradients: dict[Sym, Grad] = {}  # the last that was taken by each variable, the latest last
        self.systems: dict[Sym, _System] = {}
        self.solved: dict[Sym, Node] = {}
        self.posed: set[Sym] = set()  # those whose latest derivative was set to zero

    def notice(self, slope: Derivative) -> None:
        """The latest derivative is the one that later equations set to zero."""
        for variable in slope.variables:
            self.systems.pop(variable, None)
            self.posed.discard(variable)
            self.gradients.pop(variable, None)
            self.gradients[variable] = Grad(slope.arg, variable)

    def root(self, variable: Side) -> Node | None:
        return (
            self.systems[variable].true.root
            if isinstance(variable, Sym) and variable in self.systems
            else None
        )

    def mark(self, statement: Statement, left: Side, right: Side) -> Mark | None:
        """The mark for left = right as a step in solving; None if it is better read as a false identity."""
        left, right = (carried_out(side) if isinstance(side, Node) else side for side in (left, right))
        formed = [side for side in (left, right) if isinstance(side, Node)]
        variables = sorted([*reversed(self.gradients), *self.meaning.variables], key=lambda v: v is not left)
        variable = next(
            (v for v in variables if len(formed) < 2 or any(v in s.symbols for s in formed)), None
        )
        if variable is None:
            return None
        if (system := self.systems.get(variable) or self._stationarity(variable, statement)) is None:
            return self._given(variable, residual_of(left, right)) if statement.chain.mood == "set" else None
        mark = system.mark(left, right, {v: value for v, value in self.solved.items() if v is not variable})
        marked = left is variable or ZERO in formed or statement.chain.mood or statement.chain.announced
        fitting = variable in self.gradients and all(side.shape == variable.shape for side in formed)
        if mark.status != "checked" and not (marked or fitting or variable in (*self.systems, *self.posed)):
            return None
        if left is variable and isinstance(right, nodes.Add) and right.args[0] is variable:
            return update(system.true, system.objective, nodes.plus(*right.args[1:]), mark)
        self.systems[variable] = replace(system, stated=residual_of(left, right), sound=mark is RIGHT)
        if (
            left is variable
            and isinstance(right, Node)
            and right.shape == variable.shape
            and variable not in right.symbols
        ):
            self.solved[variable] = right
        return mark

    def _stationarity(self, variable: Sym, statement: Statement) -> _System | None:
        gradient = self.gradients.get(variable)
        objective = self.meaning.definitions.get(statement.objective or "")
        if gradient is None and objective is not None and objective.scalar and variable in objective.symbols:
            gradient = Grad(objective, variable)
        if gradient is None:
            return None
        held = self.beliefs.applied(gradient)
        true = Equation(carried_out(gradient), variable, (*self.meaning.domain, gradient.arg))
        return _System(true, None if held is None else carried_out(held), held is gradient, gradient.arg)

    def _given(self, variable: Sym, residual: Node | None) -> Mark | None:
        """With no objective, the equation after the word solve is taken as it stands."""
        if residual is None:
            return None
        self.systems[variable] = _System(Equation(residual, variable, self.meaning.domain), residual, True)
        return CONDITION
