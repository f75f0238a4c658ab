"""Pages on an objective and on a single derivation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive import Derivation, Objective
from derive.calculus.backpropagation import Gradients, is_layered
from derive.calculus.passage import Form
from derive.calculus.problem import EQUALS, equation, formula, sentences
from derive.core.indices import definitions, has_indices
from derive.core.nodes import Node
from derive.message import Math, Message
from derive.optima.dual import Dual
from reports.document import Block, Document, Heading, Lines, Listing, Notes, Paragraph, Result, Section
from reports.pages import optima


def result(derivation: Derivation) -> Math:
    """The result, complete in itself."""
    return optima.results(derivation)[0]


def where(*roots: Node) -> list[Block]:
    """The definitions of the names in a formula that stands apart from its lines."""
    found = [equation(*sides) for sides in definitions(*roots)]
    return [Paragraph(Message("steps.where", definitions=found))] if found else []


def derived(derivation: Derivation, boxed: bool = True) -> list[Block]:
    results = derivation.parts.values() if isinstance(derivation, Gradients) else [derivation]
    boxes: list[Block] = [Result(part) for each in results for part in optima.results(each)]
    boxes = optima.dual_problem(derivation) if isinstance(derivation, Dual) else boxes
    return [Lines.of(derivation.steps), *boxes * boxed, Notes(derivation.notes)]


def tally(sections: Sequence[Section]) -> Notes:
    """What the checks of a whole document found."""
    statuses = [
        item.status
        for section in sections
        for items in (section.lines, section.measurements)
        for item in items
    ]
    checked, failed, unchecked = (statuses.count(status) for status in ("checked", "failed", "not checked"))
    if failed or unchecked:
        return Notes(
            [Message("report.some-failed", failed=failed, unchecked=unchecked, passed=checked)], "bad"
        )
    said = Message("report.all-passed", passed=checked)
    if proved := sum(line.proved for section in sections for line in section.lines):
        said = sentences(said, Message("proofs.tally", proved=proved))
    return Notes([said], "good")


def convexity(objective: Objective) -> list[Block]:
    found = objective.convexity()
    data = (
        [Message("report.witness-data", data=found.witnesses[0].setting)]
        if found.witnesses and found.witnesses[0].data
        else []
    )
    return [Lines.of(found.steps), Paragraph(found.argument), Notes(data)]


def code(objective: Objective, *functions: str) -> Listing:
    from derive.codegen.module import kernel_source

    return Listing("\n\n".join(kernel_source(objective.compile(), name, name) for name in functions))


def parts(
    objective: Objective,
    second_order: bool = True,
    boxed: bool = True,
    form: Form = None,
    maximize: bool | None = None,
    dual: bool = False,
) -> Iterator[Section]:
    """Everything that can be derived from an objective. A section is derived only when it is asked for."""
    if objective.constraints:
        yield optima.lagrangian(objective, bool(maximize), form)
        if not all(each.is_equation for each in objective.constraints):
            yield optima.conditions(objective, bool(maximize))
        yield from optima.solutions(objective, maximize, form, boxed, separately=False)
        yield from [optima.dual(objective, bool(maximize))] if dual else ()
        return
    together = not form and len(objective.wrt) > 1 and is_layered(objective.problem)
    if together:
        yield Section(
            objective.gradients().title, derived(objective.gradients(), boxed), objective.gradients()
        )
    for name in () if together else objective.wrt:
        gradient = objective.gradient(name, form)
        components = None if has_indices(gradient.expression) else objective.components(name)
        lines = Lines.of(gradient.steps, components.steps if components else ())
        yield Section(gradient.title, [lines, *derived(gradient, boxed)[1:]], gradient)
    yield from optima.solutions(objective, maximize, form, boxed and len(objective.wrt) > 1, not together)
    if second_order:
        for name in objective.wrt:
            hessian = objective.hessian(name, form=form)
            yield Section(hessian.title, derived(hessian, boxed=False), hessian)
        yield Section(Message("steps.convexity"), convexity(objective))


def under_headings(sections: Sequence[Section]) -> list[Block]:
    return [block for section in sections for block in (Heading(section.title), *section.blocks)]


def objective_document(
    objective: Objective,
    second_order: bool = True,
    listing: bool = True,
    form: Form = None,
    maximize: bool | None = None,
    dual: bool = False,
) -> Document:
    sections, problem = (
        list(parts(objective, second_order, form=form, maximize=maximize, dual=dual)),
        objective.problem,
    )
    if listing and not objective.constraints and all(section.passed for section in sections):
        sections.append(Section(Message("report.generated-code"), [code(objective, "value", "gradient")]))
    opening = [
        Result(formula(problem.named, EQUALS, problem.expression)),
        *optima.constraints(objective),
        *where(problem.expression, *(each.relation for each in objective.constraints)),
        Notes(objective.lagrangian(bool(maximize)).problem.setting),
        tally(sections),
    ]
    return Document(
        Message("optima.title" if objective.constraints else "report.objective-title"), opening, sections
    )


def derivation_document(derivation: Derivation) -> Document:
    sections = [Section(Message("report.derivation"), derived(derivation))]
    return Document(derivation.title, [Notes(derivation.setting), tally(sections)], sections)
