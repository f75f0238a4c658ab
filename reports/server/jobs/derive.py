"""Derive: the sections of the report on an objective, each with its result first and ready to copy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from derive import Derivation, Objective
from derive.calculus.backpropagation import Gradients
from derive.calculus.gradient import Gradient
from derive.calculus.problem import COMMA, equation, formula
from derive.codegen.module import functions_source
from derive.codegen.program import Program
from derive.core.nodes import Node
from derive.display import aligned
from derive.message import Math, Message
from derive.optima.dual import Dual
from derive.optima.solution import Solution, Statements
from reports.document import Document, Heading, Lines, Listing, Result, Section
from reports.pages import objectives, optima
from reports.server import views
from reports.server.form import Form
from reports.server.jobs.reading import Reading, maximize


def parts(form: Form) -> Iterator[bytes]:
    objective = yield from _reading(form).parts()
    passed = True
    for number, section in enumerate(objectives.parts(objective, boxed=False, **_choices(form))):
        passed &= section.passed
        yield views.region(
            "results", "derived", form.lang, number=number, **_laid_out(section, objective, not number)
        )
    if passed and not objective.constraints:
        compiled = objective.compile()
        source = functions_source({name: compiled.program(name) for name in ("value", "gradient")})
        code: dict[str, Any] = {"title": Message("report.generated-code"), "copies": {"python": source}}
        yield views.region(
            "results", "derived", form.lang, results=(), remarks=[Listing(source)], lines=(), **code
        )


def report(form: Form) -> Document:
    return objectives.objective_document(_reading(form).objective, **_choices(form))


def module(form: Form) -> str:
    return _reading(form).objective.compile().source


def _reading(form: Form) -> Reading:
    return Reading(form, form["objective"], form["constraints"])


def _choices(form: Form) -> dict[str, Any]:
    return {
        "form": form.choice("form", ("index", "matrix")) or None,
        "maximize": maximize(form),
        "dual": bool(form["dual"]),
    }


def _laid_out(section: Section, objective: Objective, first: bool) -> dict[str, Any]:
    """The lines may be folded away. The result's conditions and the outcome of the checks never are."""
    derivation = section.derivation
    each = _results(derivation) if derivation else []
    in_lines = (
        isinstance(derivation, Solution) and derivation.kind == "eigenproblem"
    )  # which say what solves it
    return {
        "title": section.title,
        "results": [Result(shown) for part in each for shown in _roots(part) or optima.results(part)],
        "remarks": [
            *objectives.where(*(part.expression for part in each)),
            *(block for block in section.blocks if not isinstance(block, Lines | Heading | Result)),
        ],
        "lines": [block for block in section.blocks if isinstance(block, Lines | Heading)]
        if section.lines
        else [],
        "open": first or in_lines or not section.passed,
        "passed": section.passed,
        "tally": _tally(section),
        "copies": _copies(section, objective) if section.passed else {},
    }


def _results(derivation: Derivation) -> list[Derivation]:
    return list(derivation.parts.values()) if isinstance(derivation, Gradients) else [derivation]


def _roots(derivation: Derivation) -> list[Math]:
    """Each solution where there are several, since the derivation's own result is only the first."""
    points = derivation.points if isinstance(derivation, Solution) else ()
    if len(points) < 2 or any(point.eigenproblem for point in points):
        return []
    return [
        formula(*[piece for pair in point.values.items() for piece in (COMMA, equation(*pair))][1:])
        for point in points
    ]


def _tally(section: Section) -> str:
    if not section.passed:
        return objectives.tally([section]).items[0]
    checked = [line for line in section.lines if line.status == "checked"]
    proved = sum(line.proved for line in checked)
    key = (
        "page.all-proved" if proved == len(checked) else "page.some-proved" if proved else "page.all-checked"
    )
    return Message(key, checked=len(checked), proved=proved) if checked else ""


def _copies(section: Section, objective: Objective) -> dict[str, str]:
    steps = {"steps": aligned(section.lines)} if section.lines else {}
    if (derivation := section.derivation) is None:
        return steps
    copies = {"latex": derivation.latex, **steps, "text": derivation.text}
    if roots := _roots(derivation):
        copies |= {
            "latex": r" \quad\text{or}\quad ".join(root.latex for root in roots),
            "text": "\n".join(roots),
        }
    if computed := _computed(derivation, objective):
        name, results = computed
        copies["python"] = functions_source({name: Program(results, None, objective.problem.variables)})
    return copies


def _computed(derivation: Derivation, objective: Objective) -> tuple[str, list[Node]] | None:
    """The name of its function, and what that returns. Equations, such as an eigenproblem, have none."""
    variables = objective.problem.variables
    if isinstance(derivation, Solution):
        point, *others = derivation.points
        values = [point.values[variable] for variable in variables if variable in point.values]
        return ("solution", values) if values and not others and not point.eigenproblem else None
    if isinstance(derivation, Statements | Dual):
        return None
    results = [each.expression for each in _results(derivation)]
    if isinstance(derivation, Gradient | Gradients):
        return "gradient", results
    has_direction = not derivation.expression.symbols <= objective.problem.expression.symbols
    return "hvp" if has_direction else "hessian", results
