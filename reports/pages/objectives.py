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
from reports.document import Block, Document, Heading, Lines, Listing, Notes, Paragraph, Result, Section


def result(derivation: Derivation) -> Math:
    """The result, complete in itself."""
    return formula(derivation.left or derivation.subject, EQUALS, derivation.expression)


def where(*roots: Node) -> list[Block]:
    """The definitions of the names in a formula that stands apart from its lines."""
    found = [equation(*sides) for sides in definitions(*roots)]
    return [Paragraph(Message("steps.where", definitions=found))] if found else []


def derived(derivation: Derivation, boxed: bool = True) -> list[Block]:
    results = derivation.parts.values() if isinstance(derivation, Gradients) else [derivation]
    boxes = [Result(result(each)) for each in results] if boxed else []
    return [Lines.of(derivation.steps), *boxes, Notes(derivation.notes)]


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
    objective: Objective, second_order: bool = True, boxed: bool = True, form: Form = None
) -> Iterator[Section]:
    """Everything that can be derived from an objective. A section is derived only when it is asked for."""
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
    for name in objective.wrt:
        if solution := objective.stationary_point(name, form):
            yield Section(solution.title, derived(solution, boxed=False), solution)
    if second_order:
        for name in objective.wrt:
            hessian = objective.hessian(name, form=form)
            yield Section(hessian.title, derived(hessian, boxed=False), hessian)
        yield Section(Message("steps.convexity"), convexity(objective))


def under_headings(sections: Sequence[Section]) -> list[Block]:
    return [block for section in sections for block in (Heading(section.title), *section.blocks)]


def objective_document(
    objective: Objective, second_order: bool = True, listing: bool = True, form: Form = None
) -> Document:
    sections, problem = list(parts(objective, second_order, form=form)), objective.problem
    if listing and all(section.passed for section in sections):
        sections.append(Section(Message("report.generated-code"), [code(objective, "value", "gradient")]))
    opening = [
        Result(formula(problem.named, EQUALS, problem.expression)),
        *where(problem.expression),
        Notes(problem.setting),
        tally(sections),
    ]
    return Document(Message("report.objective-title"), opening, sections)


def derivation_document(derivation: Derivation) -> Document:
    sections = [Section(Message("report.derivation"), derived(derivation))]
    return Document(derivation.title, [Notes(derivation.setting), tally(sections)], sections)
