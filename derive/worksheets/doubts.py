"""Marks that are withheld, because the file may mean something other than what was read."""

from __future__ import annotations

from derive.core import nodes
from derive.core.nodes import Derivative, Grad, Named, Node, Sym
from derive.documents.words.descriptions import INVERTIBLE
from derive.marking import Chain, Mark
from derive.marking.chain import shown
from derive.message import Code, Message
from derive.notation.latex import math
from derive.notation.parse import IDENTITY
from derive.worksheets.formulas import names_in
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Statement
from derive.worksheets.salvage import Salvage


def doubted(
    marks: list[Mark], statement: Statement, chain: Chain, meaning: Meaning, salvage: Salvage
) -> list[Mark]:
    """The marks of a chain, with "not checked" for each that is in doubt."""

    def doubt(position: int, mark: Mark) -> Message | None:
        if statement.chain.skipped:
            return Message("notes.skipped")
        if position == 0 and statement.defines and _is_loose(statement, chain, meaning):
            return Message("worksheets.loose", name=shown(chain.sides[0]))
        if mark.status == "failed":
            unread = _unread(mark, statement, chain, salvage)
            return unread or _glued(mark, chain, meaning) or _unaccounted(statement, chain, meaning)
        return _glued(mark, chain, meaning) if mark.status == "checked" else None

    return [
        Mark("not checked", note=note) if (note := doubt(k, mark)) else mark for k, mark in enumerate(marks)
    ]


def _unread(mark: Mark, statement: Statement, chain: Chain, salvage: Salvage) -> Message | None:
    """Something that was not read, or not assumed, may make the line right."""
    lead, formed = chain.sides[0], [side for side in chain.sides if isinstance(side, Node)]
    anchored = isinstance(lead, Named | Derivative) and mark.kind == "identity" and not statement.tacit
    names = {node.name for node in nodes.walk(*formed) if isinstance(node, Sym | Named)}
    # A solution is judged only where its inverses exist, so a condition that they do changes nothing.
    line = salvage.script.sources.line(statement.chain.sides[0].origins[0])
    if statement.chain.conditional and not (mark.kind == "solution" and INVERTIBLE.within(line)):
        return Message("worksheets.conditional")
    if names & salvage.doubted or (salvage.lost and not anchored):
        return Message("worksheets.doubted", numbers=sorted(salvage.errors))
    return None


def _glued(mark: Mark, chain: Chain, meaning: Meaning) -> Message | None:
    """Xw is one name here. Where X times w may be meant, no slip rests on that, nor a gradient of 0."""
    formed = [side for side in (*chain.sides, chain.objective) if isinstance(side, Node)]
    names = {node.name for node in nodes.walk(*formed) if isinstance(node, Sym)} & meaning.inferred.keys()
    for variable in meaning.variables:
        absent = chain.objective is not None and variable not in chain.objective.symbols
        for name in sorted(names - {variable.name}):
            factor = name.removesuffix(variable.name)
            known = factor in meaning.arrays and mark.status == "failed"
            if factor != name and not factor.endswith("_") and (absent or known):
                return Message("worksheets.glued", name=name, product=Code(f"{factor}*{variable.name}"))
    return None


def _unaccounted(statement: Statement, chain: Chain, meaning: Meaning) -> Message | None:
    """Its left side has a name that nothing else has, or is a derivative by what is not in its operand.

    Or it has a name such as p_k, which was read apart from the p that a sum runs over.
    """
    lead, outline = chain.sides[0], meaning.outline
    if isinstance(lead, Grad) and lead.variables[0] not in lead.arg.symbols:
        return Message("worksheets.absent", name=math(lead.variables[0]), operand=shown(lead.arg))
    own = statement.formulas[0]
    for name in (name for formula in statement.formulas for name in names_in(formula.tree)):
        base, _, index = name.rpartition("_")
        if len(index) == 1 and name in meaning.inferred and base in meaning.arrays and meaning.indexed:
            return Message("worksheets.entry", name=name, entry=Code(f"{base}[{index}]"))
    strangers = [name for name in names_in(own.tree) if not outline.cast.is_used(name) and name != IDENTITY]
    if strangers and outline.definitions and not own.derivatives and not isinstance(lead, Named):
        return Message("worksheets.only-here", name=strangers[0])
    return None


def _is_loose(statement: Statement, chain: Chain, meaning: Meaning) -> bool:
    """Is it unused, and shaped like a gradient or a Hessian? Then it may be meant as the answer."""
    outline, value, objective = meaning.outline, chain.sides[0], chain.objective
    name = statement.defines or ""
    if not isinstance(value, Named) or objective is None or chain.updates or statement.chain.defining:
        return False
    if outline.parameters[name] or value is objective or outline.cast.is_used(name) or not value.arg.symbols:
        return False
    if any(isinstance(side, Node) and isinstance(side, Derivative) for side in (value.arg, *chain.sides)):
        return False
    variables = [v for v in meaning.variables if v in objective.symbols]
    return any(value.shape in (v.shape, v.shape[::-1], (v.shape[0],) * 2) for v in variables)
