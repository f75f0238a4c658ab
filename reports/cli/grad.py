"""derivant grad"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from derive import Derivation, InputError, Objective
from derive.message import Message
from derive.notation.text import text as as_text
from reports.cli.arguments import assignments
from reports.cli.outcome import Outcome
from reports.files import check_writable
from reports.pages.objectives import objective_document


def objective(text: str, options: Namespace) -> Objective:
    names = [name.strip() for word in options.wrt for name in word.split(",")]
    if not names:
        raise InputError(Message("command.no-variable"))
    shapes = {
        name: dims.strip("()[]").replace("×", ",")
        for name, dims in assignments(options.shape, "--shape", "X=n,d").items()
    }
    assumed = assignments(options.assume, "--assume", "S=symmetric")
    return Objective(text, names, shapes, assumed, subject_to=options.subject_to)


def _as_data(derivation: Derivation) -> dict[str, Any]:
    steps = [
        {
            "text": s.text,
            "latex": s.latex,
            "where": s.where,
            "reason": s.reason,
            "status": s.status,
            "proved": s.proved,
            "remarks": s.remarks,
            "assumptions": dict(s.assumptions),
        }
        for s in derivation.steps
    ]
    return {
        "text": derivation.text,
        "latex": derivation.latex,
        "verified": derivation.verified,
        "notes": derivation.notes,
        "steps": steps,
    }


def _results(loss: Objective, options: Namespace) -> dict[str, Any]:
    """A result by one variable is text, and by several a mapping from their names."""
    form, maximize = options.form, options.maximize
    kinds: dict[str, Callable[[str], Derivation | None]] = {
        "gradient": partial(loss.gradient, form=form),
        "stationary_point": partial(loss.stationary_point, form=form, maximize=maximize),
    }
    kinds |= {"hessian": partial(loss.hessian, form=form)} if options.hessian else {}
    data: dict[str, Any] = {
        "objective": loss.text,
        "wrt": loss.wrt,
        "shapes": loss.shapes,
        "inferred": loss.inferred,
    }
    found = {kind: {name: derive(name) for name in loss.wrt} for kind, derive in kinds.items()}
    for kind, each in found.items():
        texts = {name: derivation and derivation.text for name, derivation in each.items()}
        data[kind] = texts if len(texts) > 1 else texts[loss.wrt[0]]
    if options.hessian:
        data["convexity"] = loss.convexity().kind
    whole: dict[str, Derivation | None] = {"solution": loss.stationary_point(None, form, maximize)}
    data["no_solution"] = getattr(loss.stationary_equations(None, form, maximize), "reason", None)
    if loss.constraints:
        data["subject_to"] = [as_text(each.relation) for each in loss.constraints]
        data["multipliers"] = [each.multiplier.name for each in loss.constraints]
        data["lagrangian"] = loss.lagrangian(bool(maximize)).text
        whole["conditions"] = loss.conditions(bool(maximize))
    if options.dual:
        whole["dual"] = dual = loss.dual(bool(maximize))
        data["dual_subject_to"] = dual and dual.constraints
    data |= {kind: derivation and derivation.text for kind, derivation in whole.items()}
    listed: list[tuple[str, str | None, Derivation | None]] = [
        (kind, name, d) for kind, each in found.items() for name, d in each.items()
    ]
    listed += [(kind, None, d) for kind, d in whole.items() if kind != "solution" or len(loss.wrt) > 1]
    data["derivations"] = [{"kind": kind, "wrt": name, **_as_data(d)} for kind, name, d in listed if d]
    return data


def run(options: Namespace) -> Outcome:
    if options.code:
        check_writable(options.code)
        if options.code.suffix != ".py":
            raise InputError(Message("command.code-name", path=str(options.code)))
    loss = objective(options.objective, options)
    if options.dual and not loss.constraints:
        raise InputError(Message("optima.no-constraints-flag"))
    document = partial(
        objective_document, loss, form=options.form, maximize=options.maximize, dual=options.dual
    )
    shown = document(options.hessian, listing=False)
    page = document() if options.output else shown
    data = _results(loss, options) | {"verified": page.passed} if options.json else {}
    code = {options.code: loss.compile().source} if options.code and page.passed else {}
    return Outcome(shown, data, page.passed, page, code)
