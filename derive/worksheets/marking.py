"""The marks for a derivation's chains. Each formula is held to the truth, and then to the one before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive import nodes
from derive.check.checker import Checker
from derive.claims.check import along_symmetric_directions
from derive.claims.equations import Equation
from derive.claims.judge import Judge, Misfit
from derive.claims.unfold import has_derivative
from derive.message import Message
from derive.nodes import ZERO, D, Derivative, Grad, Named, Node, Sym
from derive.worksheets.beliefs import ADRIFT, CARRIED, RIGHT, Beliefs, Mark, carried_out, mark_of
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Statement
from derive.worksheets.solving import Solving

Side = Node | Misfit
CONDITION = Mark("definition", note=Message("worksheets.condition"))
UNANSWERED = Mark("not checked", note=Message("worksheets.unanswered"))


@dataclass
class _Run:
    """Formulas that should all equal `truth`. `held` is the writer's last value, and None if it had no meaning."""

    truth: Node | None
    held: Node | None
    checker: Checker

    def same(self, expected: Node | None, claim: Node | None) -> bool:
        if expected is None or claim is None:
            return False
        return self.checker.equal(carried_out(expected), carried_out(claim)).passed


class Marker:
    def __init__(self, meaning: Meaning) -> None:
        self.meaning, self.beliefs = meaning, Beliefs()
        self.systems: dict[Sym, Solving] = {}
        self.solved: dict[Sym, Node] = {}
        self.gradients: dict[Sym, Node] = {}  # the last that was taken by each variable, the latest last

    def marks(self, statement: Statement, sides: list[Side], last: bool) -> Iterator[Mark]:
        """One for each equals sign. `last` says that nothing is claimed after this chain."""
        if sides[0] is ZERO and len(sides) > 1:
            sides = [sides[1], ZERO, *sides[2:]]
        lead, previous = sides[0], sides[0]
        run, subject = self._run(lead, sides), lead if isinstance(lead, Node) else None
        self._notice(lead)
        for index, side in enumerate(sides[1:]):
            if statement.defines and not index:
                yield Mark("definition")
            elif (
                side is ZERO
                and _is_slope(lead)
                and not run.same(run.truth, ZERO)
                and not run.same(run.held, ZERO)
            ):
                yield UNANSWERED if last and statement.mood != "set" else CONDITION
                continue
            elif (equation := self._equation(statement, run, previous, side)) is not None:
                yield equation
                run, subject = self._after_equation(previous, side, equation), None
            else:
                yield (mark := self._link(run, previous, side))
                if subject is not None:
                    self.beliefs.learn(subject, run.held, mark.right is not False)
            previous = side

    def _run(self, lead: Side, sides: list[Side]) -> _Run:
        formed = [side for side in sides if isinstance(side, Node)]
        arrays = [node for node in nodes.walk(*formed) if isinstance(node, Sym)]
        if isinstance(lead, Misfit):
            return _Run(None, None, Checker(*self.meaning.domain, *arrays, thorough=True))
        operands = [
            n.arg for n in nodes.walk(lead) if isinstance(n, Derivative) and not has_derivative(n.arg)
        ]
        checker = Checker(*self.meaning.domain, *operands, carried_out(lead), *arrays, thorough=True)
        return _Run(lead, self.beliefs.applied(lead), checker)

    def _link(self, run: _Run, previous: Side, side: Side) -> Mark:
        held, truth = run.held, run.truth
        if (
            truth is None and isinstance(previous, Misfit) and isinstance(side, Node)
        ):  # the lead has no meaning
            run.truth = run.held = side
            return mark_of(self._judge(side, run).verdict(previous))
        if isinstance(side, Misfit):
            run.held = None
            repeated = isinstance(previous, Misfit) and truth is not None
            verdict = self._judge(held or truth or ZERO, run).verdict(side)
            return ADRIFT if repeated or (held is None and truth is not None) else mark_of(verdict)
        run.held = self.beliefs.applied(side) or side
        if run.same(truth, side) or self._symmetric_part(run, side):
            run.held = truth
            return RIGHT
        if (
            run.same(held, run.held)
            or run.same(held, side)
            or (isinstance(previous, Node) and run.same(previous, side))
        ):
            return CARRIED
        if held is None:
            return ADRIFT
        return mark_of(self._judge(held, run).verdict(side))

    def _judge(self, source: Node, run: _Run) -> Judge:
        source = source.arg if isinstance(source, Named) else source
        return Judge(source, carried_out(source), self.meaning.variables, run.checker)

    def _symmetric_part(self, run: _Run, side: Node) -> bool:
        truth = run.truth
        return isinstance(truth, Grad) and bool(
            along_symmetric_directions(self._judge(truth, run), side, truth.variables[0])
        )

    def _notice(self, lead: Side) -> None:
        """A new first derivative of a scalar is the one that later equations set to zero."""
        slope = lead.arg if isinstance(lead, Named) else lead
        if _is_slope(lead) and isinstance(slope, Derivative):
            for variable in slope.variables:
                self.gradients.pop(variable, None)
                self.gradients[variable] = Grad(slope.arg, variable)
                self.systems.pop(variable, None)

    def _system(self, variable: Sym, statement: Statement) -> Solving | None:
        if variable not in self.systems:
            gradient = self.gradients.get(variable)
            objective = self.meaning.named(statement.objective) if statement.objective else None
            if (
                gradient is None
                and objective is not None
                and objective.scalar
                and variable in objective.symbols
            ):
                gradient = Grad(objective, variable)
            if gradient is None:
                return None
            held = self.beliefs.applied(gradient)
            true = Equation(carried_out(gradient), variable, (*self.meaning.domain, gradient.args[0]))
            self.systems[variable] = Solving(true, None if held is None else carried_out(held))
        return self.systems[variable]

    def _equation(self, statement: Statement, run: _Run, left: Side, right: Side) -> Mark | None:
        """The mark for left = right as a step in solving; None if it is to be read as an identity."""
        lead = statement.formulas[0].tree
        formed = [side for side in (left, right) if isinstance(side, Node)]
        solution = next((v for v in self.meaning.variables if v is left), None)
        present = [v for v in self.meaning.variables if any(v in side.symbols for side in formed)]
        if not solution:
            opens = left is run.truth or (isinstance(left, Misfit) and run.truth is None) or right is ZERO
            tied = (
                lead.kind == "name"
                or any(isinstance(n, D | nodes.Delta) for n in nodes.walk(*formed))
                or lead.token in ("d", "grad", "hess")
            )
            if tied or not opens or (len(formed) == 2 and (not present or run.same(*formed))):
                return None
        order = [*reversed(self.gradients), *self.meaning.variables]
        variables = (
            [solution] if solution else [v for v in dict.fromkeys(order) if v in present or len(formed) < 2]
        )
        systems = [(v, v in self.systems, self._system(v, statement)) for v in variables]
        if not any(system for _, _, system in systems):
            return self._given(statement, variables, left, right)
        variable, started, system = next(entry for entry in systems if entry[2])
        assert system
        left, right = (carried_out(side) if isinstance(side, Node) else side for side in (left, right))
        mark = system.mark(left, right, self.solved)
        fitting = bool(self.gradients) and all(side.shape == variable.shape for side in formed)
        if mark.status != "checked" and not (
            solution or started or fitting or statement.mood or ZERO in (left, right)
        ):
            del self.systems[variable]
            return None
        if (
            solution
            and isinstance(right, Node)
            and right.shape == solution.shape
            and solution not in right.symbols
        ):
            self.solved[solution] = right
        return mark

    def _given(self, statement: Statement, variables: list[Sym], left: Side, right: Side) -> Mark | None:
        """With no objective, an equation after the word solve is the one to be solved."""
        if statement.mood != "set" or not variables or isinstance(left, Misfit) or isinstance(right, Misfit):
            return None
        if left.shape != right.shape and right is not ZERO:
            return None
        equation = Equation(left - right, variables[0], self.meaning.domain)
        self.systems[variables[0]] = Solving(equation, equation.residual)
        return CONDITION

    def _after_equation(self, left: Side, right: Side, mark: Mark) -> _Run:
        """What follows on the right of an equation rewrites that side."""
        held = right if isinstance(right, Node) else None
        system = self.systems.get(left) if isinstance(left, Sym) else None
        truth = held if mark.right else system.true.root if system else None
        anchors = [node for node in (truth, held) if node is not None]
        return _Run(truth, held, Checker(*self.meaning.domain, *anchors))


def _is_slope(lead: Side) -> bool:
    slope = lead.arg if isinstance(lead, Named) else lead
    return isinstance(slope, Derivative) and slope.arg.scalar and not has_derivative(slope.arg)
