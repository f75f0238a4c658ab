"""The sections on an optimum: the Lagrangian, the KKT conditions, the closed form and the dual."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive import Derivation, Objective
from derive.calculus.passage import Form
from derive.calculus.problem import EQUALS, formula
from derive.message import Math, Message
from derive.notation.latex import math
from derive.optima.dual import Dual
from derive.optima.solution import Solution, Statements
from derive.step import Step
from reports.document import Block, Heading, Lines, Notes, Paragraph, Result, Section


def results(derivation: Derivation) -> Sequence[Math]:
    """Each formula of its result."""
    if isinstance(derivation, Statements) and derivation.statements:
        return derivation.statements
    return [formula(derivation.left or derivation.subject, EQUALS, derivation.expression)]


def constraints(objective: Objective) -> list[Block]:
    listed = [math(each.relation) for each in objective.constraints]
    return [Paragraph(Message("optima.subject-to", constraints=listed))] if listed else []


def _unrepeated(derivation: Derivation, known: Sequence[Step]) -> Lines:
    """Without the lines that an earlier section has."""
    shown = {step.text for step in known}
    return Lines.of(step for step in derivation.steps if step.text not in shown)


def lagrangian(objective: Objective, maximize: bool, form: Form) -> Section:
    """Its definition, and its gradient by each variable."""
    whole, conditions = objective.lagrangian(maximize), objective.conditions(maximize)
    gradients = [whole.gradient(name, form) for name in objective.wrt]
    blocks: list[Block] = [Lines.of(conditions.steps[:1])]
    blocks += [block for each in gradients for block in (Heading(each.title), Lines.of(each.steps[1:]))]
    notes = dict.fromkeys(note for each in gradients for note in each.notes)
    return Section(Message("optima.the-lagrangian"), [*blocks, Notes(list(notes))])


def conditions(objective: Objective, maximize: bool) -> Section:
    found = objective.conditions(maximize)
    return Section(found.title, [Lines.of(found.steps[1:]), Notes(found.notes)], found)


def solutions(
    objective: Objective, maximize: bool | None, form: Form, boxed: bool, separately: bool
) -> Iterator[Section]:
    """For all the variables together. Where there is none: why, and if wanted `separately` for each."""
    found = objective.stationary_equations(form=form, maximize=maximize)
    known = objective.conditions(bool(maximize)).steps[:1] if objective.constraints else ()
    if isinstance(found, Solution):
        boxes = [Result(each) for each in results(found)] if boxed and len(found.points) == 1 else []
        yield Section(found.title, [_unrepeated(found, known), *boxes, Notes(found.notes)], found)
        return
    yield Section(found.title, [*[_unrepeated(found, known)] * found.advanced, Notes([found.reason])])
    for name in objective.wrt if separately and len(objective.wrt) > 1 else ():
        if solution := objective.stationary_point(name, form, maximize):
            yield Section(solution.title, [Lines.of(solution.steps), Notes(solution.notes)], solution)


def dual_problem(found: Dual) -> list[Block]:
    goal = f"{'maximise' if found.maximize else 'minimise'}-{'over' if found.constraints else 'freely'}"
    names = [math(variable) for variable in found.objective.problem.variables]
    task = Message(f"optima.{goal}", names=names, constraints=found.constraints)
    return [*map(Result, results(found)), Paragraph(task)]


def dual(objective: Objective, maximize: bool) -> Section:
    if (found := objective.dual(maximize)) is None:
        return Section(Message("optima.dual"), [Notes([Message("optima.no-dual")])])
    return Section(found.title, [Lines.of(found.steps[1:]), *dual_problem(found), Notes(found.notes)], found)
