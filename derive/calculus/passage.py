"""The passage between forms: an objective as sums, and a result from its entries to matrices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from derive.algebra import canonical as c
from derive.algebra.entries import index_form
from derive.algebra.forms import NoMatrixForm, as_matrices, stacked
from derive.algebra.present import Presenter
from derive.algebra.simplify import Simplifier
from derive.calculus.problem import EMPTY, EQUALS, Claim, Piece, Problem, Writer
from derive.calculus.simplify import simplified
from derive.core import indices, nodes
from derive.core.indices import Entry, Index
from derive.core.nodes import Node, Sym
from derive.errors import InputError
from derive.message import Message
from derive.notation.latex import math

Form = Literal["index", "matrix"] | None


def checked_form(form: Form) -> Form:
    if form not in (None, "index", "matrix"):
        raise InputError(Message("steps.no-form", form=repr(form)))
    return form


def by_index(problem: Problem) -> Problem:
    """The same problem, with its objective written with sums."""
    if indices.has_indices(problem.expression):
        return problem
    plain = nodes.rewrite(
        problem.expression, lambda node, args: args[0] if isinstance(node, nodes.Named) else node.func(*args)
    )
    sums = index_form(plain, problem.variables)
    return replace(problem, expression=sums, written=problem.expression) if sums is not plain else problem


def to_vector(
    writer: Writer, subject: Piece, variable: Sym, own: Sequence[Index], entry: Node
) -> Node | None:
    """Write a vector from its general entry, if the reader wrote the variable whole. It is canonical."""
    problem = writer.problem
    whole = any(variable in node.args for node in problem.parts if not isinstance(node, Entry))
    if len(own) != 1 or not entry.scalar or not whole:
        return None
    try:
        vector = simplified(problem, stacked(own[0], entry))[0]
    except NoMatrixForm:
        return None
    shown = problem.present(vector)
    claim = Claim((indices.closed(problem.present(entry), own), shown))
    writer.write(Message("steps.stack"), subject, EQUALS, shown, claims=[claim], rules=["stack"])
    return vector


def in_matrices(problem: Problem, node: Node) -> Node | None:
    """Its matrix form, simplified and as it is shown."""
    form = as_matrices(problem.definitions.written_out(node))
    if form is None:
        return None
    # The reader's sums keep their signs.
    sums = (part for part in nodes.walk(problem.expression) if isinstance(part, nodes.Add) and part.symbols)
    forms = (as_matrices(c.canonical(indices.closed(part)), multiply_out=False) for part in sums)
    models = [problem.written] if problem.written else list(map(Presenter(by_rows=True), filter(None, forms)))
    return Presenter(*models, by_rows=True)(problem.definitions.fold(Simplifier(*models)(form)))


def to_matrices(writer: Writer, subject: Piece, result: Node, form: Form) -> Node | None:
    """Write a result that has indices in matrix form, if it has one."""
    problem = writer.problem
    if not indices.has_indices(result):
        return None
    if (shown := in_matrices(problem, result)) is None:
        writer.notes += [Message("steps.no-matrix-form")] * (form == "matrix")
        return None
    shown = shown if shown.shape == result.shape else shown.T
    summed = any(
        isinstance(node, nodes.Reduce) and node.name in ("sum", "mean") for node in nodes.walk(shown)
    )
    if result.scalar and summed and form != "matrix":  # it would be typeset as the same sum again
        return shown
    entries = (node for node in nodes.walk(result) if isinstance(node, Entry) and node.arg in shown.symbols)
    families = {node.arg: node for node in entries if len(node.arg.shape) == 2 and 1 not in node.arg.shape}
    clauses = [
        Message(
            "steps.has-entries" if member.scalar else "steps.has-rows",
            matrix=math(problem.spelled(array)),
            part=math(problem.spelled(member.T)),
        )
        for array, member in families.items()
    ]
    reason = Message("steps.as-matrices", clauses=clauses) if clauses else Message("steps.as-vectors")
    lead = subject if isinstance(result, indices.Stack) else EMPTY
    writer.write(reason, lead, EQUALS, shown, claims=[Claim((result, shown))], rules=["matrix-form"])
    return shown
