"""Why equations that are left have no closed form."""

from __future__ import annotations

from collections.abc import Sequence

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.affine import affine
from derive.core import indices, nodes
from derive.core.nodes import Call, Inverse, Node, Power, Sym
from derive.message import Message
from derive.operations import OPERATIONS, said
from derive.optima.elimination import Branch
from derive.optima.system import System


def obstacle(system: System, end: Branch) -> Message:
    names = [system.math(unknown) for unknown in end.unknowns]
    if end.outside:
        return Message("optima.all-outside")
    forms = [
        form for each in end.equations if not nodes.is_zero(form := system.simplified(expand(each.form)))
    ]
    if any(form.symbols.isdisjoint(end.unknowns) for form in forms):
        return Message("optima.constant-gradient")
    if not forms:
        return Message("optima.not-unique", names=names)
    parts = [part for part in nodes.walk(*forms) if not part.symbols.isdisjoint(end.unknowns)]
    functions = [part for part in parts if isinstance(part, Call) and OPERATIONS[part.name].curvature != 0]
    for part in functions:
        if said(part, "kink") is not None:
            return Message("optima.jumps", function=part.name, names=_held(system, part, end.unknowns))
    for part in sorted(functions, key=lambda part: part.name in ("log", "exp"))[:1]:
        return Message("optima.inside-function", function=part.name, names=_held(system, part, end.unknowns))
    for part in (part for part in parts if isinstance(part, Inverse)):
        return Message(
            "optima.inside-inverse",
            matrix=system.math(system.problem.present(part.arg)),
            names=_held(system, part, end.unknowns),
        )
    single = len(forms) == len(end.unknowns) == 1 and not indices.has_indices(forms[0])
    if single and not any(isinstance(part, Power) for part in parts) and affine(forms[0], end.unknowns[0]):
        return Message("optima.singular", names=names)
    return Message("optima.not-separable", names=names)


def _held(system: System, part: Node, unknowns: Sequence[Sym]) -> list[object]:
    return [system.math(unknown) for unknown in unknowns if unknown in c.canonical(part).symbols]
