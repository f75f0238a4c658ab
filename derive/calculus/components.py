"""A gradient entry by entry, with its sums written out."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra import canonical as c
from derive.algebra.entries import Picker
from derive.algebra.present import Presenter
from derive.calculus.problem import EQUALS, Claim, Problem, Writer
from derive.core import indices, nodes
from derive.core.indices import Entry, Index, Stack, SumOver
from derive.core.nodes import Grad, Node, Sym
from derive.derivation import Derivation
from derive.message import Message
from derive.notation.latex import math


def components(problem: Problem, gradient: Derivation, variable: Sym) -> Derivation | None:
    """None unless the variable is a vector and its gradient holds a sum over the rows of a matrix."""
    if variable.shape[1:] != (1,) or variable.scalar:
        return None
    whole = problem.definitions.hide(gradient.expression)
    j = (
        whole.index
        if isinstance(whole, Stack)
        else Index(nodes.fresh_name("j k l", problem.taken), variable.shape[0])
    )
    entry = Picker(taken=problem.taken | {j.name}).entry(whole, j)
    sums = [node for node in nodes.walk(entry) if isinstance(node, SumOver)]
    if not any(isinstance(node, Entry) and len(node.subscripts) == 2 for node in nodes.walk(*sums)):
        return None
    if not indices.has_indices(whole):
        problem = replace(problem, written=problem.written or problem.expression)
        residuals = (node for node in nodes.walk(entry) if isinstance(node, nodes.Add | Index))
        entry = Presenter(*residuals)(c.canonical(entry))
    writer, subject = Writer(problem), math(Grad(problem.named, Entry(variable, j)))
    reason = Message("steps.by-component-rows" if _rows_are_apart(entry) else "steps.by-component")
    claim = Claim((gradient.expression, Stack(j, entry)))
    writer.write(reason, subject, EQUALS, entry, claims=[claim], rules=["components"])
    return writer.finish(Message("steps.components", name=math(variable)), subject, Stack(j, entry))


def _rows_are_apart(entry: Node) -> bool:
    """Is it one sum over rows, each term of which needs only its own row?"""
    total, *others = (node for node in nodes.walk(entry) if isinstance(node, SumOver))
    picked = {node for node in nodes.walk(entry) if isinstance(node, Entry) and isinstance(node.arg, Sym)}
    return not others and all(total.index.dim not in node.shape for node in nodes.walk(entry, skip=picked))
