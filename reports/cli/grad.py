"""derivant grad"""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from derive import Derivation, InputError, Objective
from derive.message import Message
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
    return Objective(text, names, shapes, assignments(options.assume, "--assume", "S=symmetric"))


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


def run(options: Namespace) -> Outcome:
    if options.code:
        check_writable(options.code)
        if options.code.suffix != ".py":
            raise InputError(Message("command.code-name", path=str(options.code)))
    loss = objective(options.objective, options)
    shown = objective_document(loss, options.hessian, listing=False)
    page = objective_document(loss) if options.output else shown
    kinds = {"gradient": loss.gradient, "stationary_point": loss.stationary_point} | (
        {"hessian": loss.hessian} if options.hessian else {}
    )
    found = {kind: {name: derive(name) for name in loss.wrt} for kind, derive in kinds.items()}
    data: dict[str, Any] = {
        "objective": loss.text,
        "wrt": loss.wrt,
        "shapes": loss.shapes,
        "inferred": loss.inferred,
    }
    for kind, each in found.items():
        texts = {name: derivation and derivation.text for name, derivation in each.items()}
        data[kind] = texts if len(texts) > 1 else texts[loss.wrt[0]]
    if options.hessian:
        data["convexity"] = loss.convexity().kind
    data["verified"] = page.passed
    data["derivations"] = [
        {"kind": kind, "wrt": name, **_as_data(d)}
        for kind, each in found.items()
        for name, d in each.items()
        if d
    ]
    code = {options.code: loss.compile().source} if options.code and page.passed else {}
    return Outcome(shown, data, page.passed, page, code)
