"""Marks for chains. Each formula is held to the start of its chain, under what is known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.check.checker import Check, Checker
from derive.claims.check import along_symmetric_directions
from derive.claims.judge import Judge, Misfit, Side
from derive.claims.unfold import differentiated, has_derivative
from derive.core import nodes
from derive.core.nodes import ZERO, D, Derivative, Grad, Named, Node, Relation, Sym
from derive.marking.beliefs import carried_out
from derive.marking.chain import ADRIFT, CARRIED, DEFINITION, Chain, Mark, mark_of
from derive.marking.equations import Step
from derive.marking.knowledge import Condition, Knowledge
from derive.marking.updates import is_update, update
from derive.message import Message

CONDITION = Mark("definition", note=Message("marking.condition"), kind="condition")
ASSUMPTION = Mark("definition", note=Message("marking.assumption"), kind="condition")
PREMISE = Mark("not checked", note=Message("marking.premise"), kind="condition")
UNANSWERED = Mark("not checked", note=Message("marking.unanswered"), kind="condition")


@dataclass
class _Run:
    """Formulas that should all equal `truth`. `held` is the writer's last value, if it had a meaning."""

    truth: Node | None
    held: Node | None
    checker: Checker

    def check(self, expected: Node, claim: Node) -> Check:
        return self.checker.equal(carried_out(expected), carried_out(claim))

    def same(self, expected: Node | None, claim: Node | None) -> bool:
        return expected is not None and claim is not None and self.check(expected, claim).passed


class Marker:
    """Marks chains in the order in which they were written.

    Throughout, the `assumed` relations hold and all of `domain` has a value. An equals sign is a definition,
    a condition, an identity, a consequence of the conditions, a solution of them, or an update.
    """

    def __init__(
        self, variables: Sequence[Sym], assumed: Sequence[Relation] = (), domain: Sequence[Node] = ()
    ) -> None:
        self.known = Knowledge(variables, assumed, domain)

    def marks(self, chain: Chain) -> list[Mark]:
        """One for each equals sign."""
        return list(self._marks(chain))

    def _marks(self, chain: Chain) -> Iterator[Mark]:
        sides = chain.sides
        lead, *rest = [sides[1], ZERO, *sides[2:]] if sides[0] is ZERO and len(sides) > 1 else sides
        run, previous, gradient = self._run(lead, rest), lead, _gradient(lead)
        for part in nodes.walk(lead) if isinstance(lead, Node) else ():
            if (found := _gradient(part)) is not None:
                for variable in found.variables:
                    self.known.notice(found.arg, variable)
        mark = DEFINITION
        for index, side in enumerate(rest):
            if not index and chain.role != "claim" and (opening := self._opening(chain, lead, side)):
                mark = opening
            elif (
                gradient is not None
                and side is ZERO
                and not any(run.same(v, ZERO) for v in (run.truth, run.held))
            ):
                for variable in gradient.variables:
                    self.known.set(variable, self.known.stationarity(gradient.arg, variable))
                yield UNANSWERED if chain.last and chain.role != "condition" else CONDITION
                continue
            elif mark.kind in ("update", "solution", "consequence") and self._rewrites(previous, side):
                if mark.status != "not checked":
                    mark = replace(mark, note=None) if mark.right else replace(CARRIED, kind=mark.kind)
            else:
                mark = self._link(chain, run, lead, previous, side)
            yield mark
            previous = side

    def _opening(self, chain: Chain, lead: Side, side: Side) -> Mark | None:
        """The mark for a first sign that claims nothing, if this is one."""
        if chain.role == "definition":
            condition = chain.updates and self._condition(chain.updates, chain)
            if chain.updates and condition and isinstance(side, Node) and side.shape == chain.updates.shape:
                return update(self.known, chain.updates, side, condition)
            if isinstance(lead, Node) and lead is chain.objective:
                for differentiated_by in [v for v in self.known.objectives if v in lead.symbols]:
                    self.known.notice(lead, differentiated_by)
            return DEFINITION
        if isinstance(lead, Misfit) or isinstance(side, Misfit) or (_gradient(lead) and side is ZERO):
            return None
        if (relation := chain.relation) is None:
            return None
        if chain.role == "premise":
            step = self._steps(chain, lead, side)[0][0]
            if self._run(lead, [side]).same(lead, side) or step.confirmed(False) or step.carried():
                return None
        if chain.role in ("assumption", "premise"):
            self.known.assume(relation)
            return ASSUMPTION if chain.role == "assumption" else PREMISE
        variable = self._variable(lead, side)
        # Where there is a gradient to set to zero, an equation after the word set must come from it.
        if variable is None or (
            self._condition(variable, chain) and (side is ZERO or not has_derivative(lead))
        ):
            return None
        if _gradient(lead) and self._run(lead, [side]).same(lead, side):
            return None
        self.known.set(variable, Condition(relation, relation))
        return CONDITION

    def _run(self, lead: Side, rest: Sequence[Side]) -> _Run:
        formed = [side for side in (lead, *rest) if isinstance(side, Node)]
        if isinstance(lead, Misfit):
            return _Run(None, None, self.known.checker([], *formed).but(thorough=True))
        checker = self.known.checker([], *formed, within=[*differentiated(lead), carried_out(lead)])
        return _Run(lead, self.known.beliefs.applied(lead), checker.but(thorough=True))

    def _rewrites(self, previous: Side, side: Side) -> bool:
        """Is it the side before, wherever the inverses in both exist?"""
        if isinstance(previous, Misfit) or isinstance(side, Misfit) or previous.shape != side.shape:
            return False
        before, after = carried_out(previous), carried_out(side)
        inverses = [node for node in nodes.walk(after) if isinstance(node, nodes.Inverse)]
        checker = self.known.checker([], before, after, within=[before, *inverses])
        return checker.but(thorough=True).equal(before, after).passed

    def _variable(self, left: Side, right: Side) -> Sym | None:
        """The one that an equation between these sides would be solved for."""
        known, formed = self.known, [side for side in (left, right) if isinstance(side, Node)]
        ranked = [*reversed(known.conditions), *reversed(known.objectives), *known.variables]
        if isinstance(left, Sym) and left in ranked:
            return left
        # A derivative that was taken since the last condition is the one at hand.
        latest = [v for v in list(known.objectives)[-1:] if v not in known.conditions]
        inside = (
            v for v in (*latest, *ranked) if len(formed) < 2 or any(v in side.symbols for side in formed)
        )
        return next(inside, None)

    def _condition(self, variable: Sym, chain: Chain) -> Condition | None:
        """The one that was set, or else the one that goes without saying: the gradient is zero."""
        if variable in self.known.conditions:
            return self.known.conditions[variable]
        objective = self.known.objectives.get(variable, chain.objective)
        if objective is None or not objective.scalar or variable not in objective.symbols:
            return None
        return (
            None
            if self.known.is_constrained(variable, objective)
            else self.known.stationarity(objective, variable)
        )

    def _steps(self, chain: Chain, lead: Side, side: Side) -> tuple[list[Step], bool]:
        """The line under the conditions that were set, then under those it implies. And is it solving?"""
        known = self.known
        left, right = (carried_out(each) if isinstance(each, Node) else each for each in (lead, side))
        formed = [each for each in (lead, side) if isinstance(each, Node)]
        variable = self._variable(left, right) or next(reversed(known.conditions), None)
        condition = variable and self._condition(variable, chain)
        named = isinstance(lead, Named) or any(isinstance(n, D | nodes.Delta) for n in nodes.walk(*formed))
        derivative = isinstance(lead, Node) and has_derivative(lead) and side is not ZERO
        if variable is None or condition is None or derivative or (named and side is not ZERO):
            return [Step(known, chain, left, right, None, known.conditions)], False
        marked = left is variable or side is ZERO or chain.solving or chain.role == "condition"
        fitting = variable in known.objectives and all(each.shape == variable.shape for each in formed)
        if not (marked or fitting or variable in known.conditions):
            return [Step(known, chain, left, right, None, known.conditions)], False
        own = {**known.conditions, variable: condition}
        # Several gradients are often set to zero in one breath, or with no word at all.
        others = {v: self._condition(v, chain) for v in (*known.objectives, *known.variables) if v not in own}
        every = own | {v: each for v, each in others.items() if each}
        sets = [own, every] if len(every) > len(own) else [own]
        return [Step(known, chain, left, right, variable, each) for each in sets], True

    def _link(self, chain: Chain, run: _Run, lead: Side, previous: Side, side: Side) -> Mark:
        known, truth = self.known, run.truth
        if isinstance(lead, Sym) and isinstance(side, Node) and lead in (*known.variables, *known.objectives):
            condition = self._condition(lead, chain)
            if condition and is_update(lead, side, condition):
                return update(known, lead, side, condition)
        if not chain.proportional and (mark := self._identity(run, side)):
            return self._learnt(run, lead, mark)
        steps, solving = self._steps(chain, lead, side)
        # That a condition makes both sides zero is no reason, unless the chain says that they are 0.
        vanishing = (
            ZERO in chain.sides and isinstance(lead, Node) and (side is ZERO or not has_derivative(lead))
        )
        if solving or not self._is_carried(run, previous, side):
            for step in steps:
                if mark := step.confirmed(vanishing):
                    step.record(mark)
                    run.held = truth
                    return self._learnt(run, lead, mark)
            vacuous = steps[0].relation is not None and not vanishing and steps[0].is_vacuous()
            if solving and not vacuous and not self._is_carried(run, previous, side):
                step = next((each for each in steps if each.carried()), steps[0])
                step.record(mark := step.faulted())
                return mark
            if not vacuous and steps[0].carried() is CARRIED:
                return CARRIED
            if (
                not vacuous
                and not isinstance(lead, Named | Derivative)
                and self._lacks_lagrangian(chain, steps[0])
            ):
                return Mark("not checked", note=Message("marking.no-lagrangian"), kind="consequence")
        return self._learnt(run, lead, self._wrong(run, previous, side))

    def _lacks_lagrangian(self, chain: Chain, step: Step) -> bool:
        variable = self._variable(step.left, step.right)
        objective = variable and self.known.objectives.get(variable, chain.objective)
        return bool(variable and objective and self.known.is_constrained(variable, objective))

    def _learnt(self, run: _Run, lead: Side, mark: Mark) -> Mark:
        if isinstance(lead, Node):
            self.known.beliefs.learn(lead, run.held, mark.right is not False)
        return mark

    def _identity(self, run: _Run, side: Side) -> Mark | None:
        """The mark, if the sides are equal under the assumptions alone."""
        if (truth := run.truth) is None or isinstance(side, Misfit):
            return None
        if not run.same(truth, side):
            judge = self._judge(truth, run)
            if not (isinstance(truth, Grad) and along_symmetric_directions(judge, side, truth.variables[0])):
                return None
            side = (side + side.T) / 2
        run.held = truth
        if (proof := run.checker.proof(truth, side)).differs:
            return Mark("not checked", note=Message("proofs.doubt"))
        if proof:  # which names its own conditions
            return Mark("checked", True, proof=proof)
        # The sides as they were written: a derivative's formula may have used an assumption already.
        items = self.known.uses(run.checker, lambda each: each.equal(truth, side), truth, side)
        return Mark(
            "checked", True, note=Message("marking.uses", items=items) if items else None, proof=proof
        )

    def _is_carried(self, run: _Run, previous: Side, side: Side) -> bool:
        """Does it equal what the writer had before?"""
        beliefs = self.known.beliefs
        if run.truth is None or isinstance(side, Misfit):
            return False
        before = [run.held, *([previous, beliefs.applied(previous)] if isinstance(previous, Node) else [])]
        before += [run.truth + error for error in beliefs.errors(run.truth.shape)]
        after = dict.fromkeys([side, beliefs.applied(side)])
        return any(run.same(a, b) for a in dict.fromkeys(before) for b in after)

    def _wrong(self, run: _Run, previous: Side, side: Side) -> Mark:
        """The mark for what is no identity, and no consequence either."""
        held, carried = run.held, self._is_carried(run, previous, side)
        if isinstance(side, Misfit):
            run.held = None
            lost = held is None and not (run.truth is None and isinstance(previous, Misfit))
            return ADRIFT if lost else mark_of(self._judge(held or ZERO, run).verdict(side))
        if run.truth is None:  # nothing so far had a meaning, so the chain starts here
            run.truth = run.held = side
            return mark_of(self._judge(side, run).verdict(previous))
        if run.check(run.truth, side).status == "not checked":
            return Mark("not checked", note=Message("claims.no-point"))
        run.held = self.known.beliefs.applied(side) or side
        if carried or held is None:
            return CARRIED if carried else ADRIFT
        return mark_of(self._judge(held, run).verdict(side))

    def _judge(self, source: Node, run: _Run) -> Judge:
        source = source.arg if isinstance(source, Named) else source
        return Judge(source, carried_out(source), self.known.variables, run.checker)


def _gradient(lead: Side) -> Derivative | None:
    """The first derivative of a scalar that `lead` is or names."""
    node = lead.arg if isinstance(lead, Named) else lead
    return node if isinstance(node, Derivative) and node.arg.scalar and not has_derivative(node.arg) else None
