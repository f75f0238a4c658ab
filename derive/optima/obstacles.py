"""Why equations that are left have no closed form."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.calculus.affine import affine
from derive.calculus.differential import differential
from derive.core import nodes
from derive.core.nodes import Call, Inverse, Node, Sym
from derive.message import Message
from derive.operations import OPERATIONS, said
from derive.optima.elimination import Branch
from derive.optima.system import System


def obstacle(system: System, end: Branch) -> Message:
    names = [system.math(unknown) for unknown in end.unknowns]
    # After dividing by what might be 0, a contradiction does not show that there is no solution.
    certain = not any(root.notes for root in end.roots)
    unknown = Message(
        "optima.not-separable",
        names=[system.math(each) for each in system.problem.variables if each in system.unknowns],
    )
    if end.outside:
        return Message("optima.all-outside") if certain else unknown
    forms = [
        form for each in end.equations if not nodes.is_zero(form := system.simplified(expand(each.form)))
    ]
    if any(form.symbols.isdisjoint(end.unknowns) for form in forms):
        return Message("optima.constant-gradient") if certain else unknown
    if not forms:
        return Message("optima.not-unique", names=names)
    parts = [part for part in nodes.walk(*forms) if not part.symbols.isdisjoint(end.unknowns)]
    functions = [part for part in parts if isinstance(part, Call) and OPERATIONS[part.name].curvature != 0]
    for part in functions:
        if said(part, "kink") is not None or (
            c.is_choice(part) and not part.args[0].symbols.isdisjoint(end.unknowns)
        ):
            return Message("optima.jumps", function=part.name, names=_held(system, part, end.unknowns))
    for part in sorted(filterfalse(c.is_choice, functions), key=lambda part: part.name in ("log", "exp"))[:1]:
        return Message("optima.inside-function", function=part.name, names=_held(system, part, end.unknowns))
    for part in (part for part in parts if isinstance(part, Inverse)):
        return Message(
            "optima.inside-inverse",
            matrix=system.math(system.problem.present(part.arg)),
            names=_held(system, part, end.unknowns),
        )
    if not any(
        expand(c.canonical(differential(form, *end.unknowns))).symbols.intersection(end.unknowns)
        for form in forms
    ):
        whole = len(forms) == len(end.unknowns) == 1 and not forms[0].indices
        singular = whole and forms[0].shape == end.unknowns[0].shape and affine(forms[0], end.unknowns[0])
        return Message("optima.singular" if singular else "optima.linear-system", names=names)
    return Message("optima.not-separable", names=names)


def _held(system: System, part: Node, unknowns: Sequence[Sym]) -> list[object]:
    return [system.math(unknown) for unknown in unknowns if unknown in c.canonical(part).symbols]
