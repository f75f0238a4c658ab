"""The marks for a derivation's chains. Each formula is held to the truth, and then to the one before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive.check.checker import Checker
from derive.claims.check import along_symmetric_directions
from derive.claims.judge import Judge, Misfit, Side
from derive.claims.unfold import differentiated, has_derivative
from derive.core import nodes
from derive.core.nodes import ZERO, D, Derivative, Grad, Named, Node, Sym
from derive.message import Message
from derive.worksheets.beliefs import ADRIFT, CARRIED, RIGHT, Beliefs, Mark, carried_out, mark_of
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Statement
from derive.worksheets.solving import CONDITION, Equations

UNANSWERED = Mark("not checked", note=Message("worksheets.unanswered"))


@dataclass
class _Run:
    """Formulas that should all equal `truth`. `held` is the writer's last value, if it had a meaning."""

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
        self.equations = Equations(meaning, self.beliefs)

    def marks(self, statement: Statement, sides: list[Side], last: bool) -> Iterator[Mark]:
        """One for each equals sign. `last` says that nothing is claimed after this chain."""
        lead, *rest = [sides[1], ZERO, *sides[2:]] if sides[0] is ZERO and len(sides) > 1 else sides
        run, previous, slope = self._run(lead, rest), lead, _slope(lead)
        subject = lead if isinstance(lead, Node) else None
        if slope is not None:
            self.equations.notice(slope)
        for index, side in enumerate(rest):
            if statement.defines and not index:
                yield Mark("definition")
            elif (
                slope is not None
                and side is ZERO
                and not any(run.same(v, ZERO) for v in (run.truth, run.held))
            ):
                self.equations.posed.update(slope.variables)
                yield UNANSWERED if last and statement.chain.mood != "set" else CONDITION
                continue
            elif self._may_be_equation(run, lead, previous, side) and (
                mark := self.equations.mark(statement, previous, side)
            ):
                yield mark
                run, subject = self._run_on(previous, side, mark), None
            else:
                yield (mark := self._link(run, previous, side))
                if subject is not None:
                    self.beliefs.learn(subject, run.held, mark.right is not False)
            previous = side

    def _run(self, lead: Side, rest: list[Side]) -> _Run:
        formed = [side for side in (lead, *rest) if isinstance(side, Node)]
        anchors = [*self.meaning.domain, *(node for node in nodes.walk(*formed) if isinstance(node, Sym))]
        if isinstance(lead, Misfit):
            return _Run(None, None, Checker(*anchors, thorough=True))
        checker = Checker(*anchors, *differentiated(lead), carried_out(lead), thorough=True)
        return _Run(lead, self.beliefs.applied(lead), checker)

    def _run_on(self, left: Side, right: Side, mark: Mark) -> _Run:
        """What follows an equation rewrites its right side."""
        held = right if isinstance(right, Node) else None
        truth = held if mark.right else self.equations.root(left) or held
        return _Run(truth, held, Checker(*self.meaning.domain, *filter(None, (truth, held))))

    def _may_be_equation(self, run: _Run, lead: Side, left: Side, right: Side) -> bool:
        """A chain that starts with a defined name or a derivative is of identities, as is one that holds."""
        if left is lead and left in self.meaning.variables:
            return True
        formed = [side for side in (left, right) if isinstance(side, Node)]
        moving = any(isinstance(node, D | nodes.Delta) for node in nodes.walk(*formed))
        if isinstance(lead, Named | Derivative) or moving or not (left is lead or right is ZERO):
            return False
        return len(formed) < 2 or not run.same(*formed)

    def _link(self, run: _Run, previous: Side, side: Side) -> Mark:
        held, truth = run.held, run.truth
        if isinstance(side, Misfit):
            run.held = None
            lost = held is None and not (truth is None and isinstance(previous, Misfit))
            return ADRIFT if lost else mark_of(self._judge(held or ZERO, run).verdict(side))
        if truth is None:  # nothing so far had a meaning, so the chain starts here
            run.truth = run.held = side
            return mark_of(self._judge(side, run).verdict(previous))
        if run.same(truth, side) or self._symmetric_part(run, side):
            run.held = truth
            return RIGHT
        run.held = self.beliefs.applied(side) or side
        before = [held, previous, self.beliefs.applied(previous)] if isinstance(previous, Node) else [held]
        before += [truth + error for error in self.beliefs.errors(truth.shape)]
        if any(run.same(a, b) for a in dict.fromkeys(before) for b in dict.fromkeys([side, run.held])):
            return CARRIED
        return ADRIFT if held is None else mark_of(self._judge(held, run).verdict(side))

    def _judge(self, source: Node, run: _Run) -> Judge:
        source = source.arg if isinstance(source, Named) else source
        return Judge(source, carried_out(source), self.meaning.variables, run.checker)

    def _symmetric_part(self, run: _Run, side: Node) -> bool:
        if not isinstance(run.truth, Grad):
            return False
        return bool(along_symmetric_directions(self._judge(run.truth, run), side, run.truth.variables[0]))


def _slope(lead: Side) -> Derivative | None:
    """The first derivative of a scalar that `lead` is or names."""
    node = lead.arg if isinstance(lead, Named) else lead
    return node if isinstance(node, Derivative) and node.arg.scalar and not has_derivative(node.arg) else None
