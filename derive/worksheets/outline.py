"""The role of each chain: what it defines, and which objective it is about."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.documents.excerpt import Excerpt
from derive.documents.unreadable import Unreadable
from derive.documents.words.sentences import is_instruction
from derive.message import Code, Message
from derive.notation.syntax import Syntax, with_exp
from derive.notation.syntax.derivatives import UNSAID
from derive.worksheets.cast import Cast
from derive.worksheets.formulas import Formula, differentials
from derive.worksheets.script import Chain, Script


@dataclass(frozen=True)
class Statement:
    """A chain, parsed. With `defines`, its first two formulas are a name and that name's meaning."""

    chain: Chain
    formulas: list[Formula]
    defines: str | None
    objective: str | None
    tacit: bool  # its left side does not say what it is the derivative of


def undefined(name: str) -> tuple[Message, Message]:
    return Message("worksheets.undefined", name=name), Message("worksheets.define", name=name)


class Outline:
    def __init__(self, script: Script) -> None:
        self.script, self.cast = script, (cast := Cast(script))
        self.declared, self.variables, self.parameters = cast.declared, cast.variables, cast.parameters
        self.definitions: dict[str, Formula] = {}
        chains = [each.chain for each in cast.equations]
        parsed = list(map(self._parse, chains, cast.defined))
        self.objective = self._first_objective()
        self.differentiates = False
        self.statements = list(map(self._statement, chains, parsed, cast.defined))

    @property
    def unjudged(self) -> dict[int, Message]:
        """By line, the formulas that stand in sentences. A title or an instruction may quote one."""
        script, found = self.script, dict[int, Message]()
        quotable = [side.text.replace(" ", "") for chain in script.chains for side in chain.sides]
        start = min((script.number(chain.sides[0]) for chain in script.chains), default=0)
        for sentence, formulas in self.declared.unread:
            number = script.number(sentence.excerpt)
            quoted = all(any(each.replace(" ", "") in side for side in quotable) for each in formulas)
            introduces = number <= start or sentence.introduces
            if not (quoted and introduces) and not sentence.reason and not is_instruction(sentence.line):
                found[number] = Message("worksheets.in-a-sentence", formula=Code(formulas[0]))
        for name in self.declared.afterthoughts & self.definitions.keys():
            if {">", "≥"} & set((place := self.declared.places[name]).text):
                found[script.number(place)] = Message("worksheets.inequality")
        return found

    def _parse(self, chain: Chain, name: str | None) -> list[Formula]:
        known = replace(self.cast.known, functions=self.parameters)
        formulas = [Formula.of(side, known, not k) for k, side in enumerate(chain.sides)]
        if "e" not in (*self.declared.shapes, *self.parameters, *self.variables):
            formulas = [replace(formula, tree=with_exp(formula.tree)) for formula in formulas]
        if name:
            self.definitions[name] = formulas[1]
        return formulas

    def _first_objective(self) -> str | None:
        """A definition that no other uses, or by preference one that is written as a function."""
        plain = {name: formula for name, formula in self.definitions.items() if not formula.derivatives}
        inner = {name for formula in plain.values() for name in formula.mentions}
        return min(
            plain,
            key=lambda name: (name not in ("J", "L", "loss"), name in inner, not self.parameters[name]),
            default=None,
        )

    def _statement(self, chain: Chain, formulas: list[Formula], defines: str | None) -> Statement:
        lead = formulas[0]
        if (
            defines == "H"
            and not chain.defining
            and self.differentiates
            and self.cast.is_first("H", lead)
            and not self._inverts_anew(formulas[1])
        ):
            defines, formulas[0] = None, _derivative(lead, "∇²")
            self.definitions["H"] = replace(lead, tree=self._resolved(formulas[0].tree, lead.excerpt))
        elif (
            lead.tree.kind == "differential" and lead.tree.parts[0].token in self.variables and self.objective
        ):
            formulas[0] = _derivative(lead, "∇", lead.tree.parts[0])  # dW for dJ/dW, as in programs
        tacit = UNSAID in formulas[0].mentions
        if lead.tree.kind == "derivative" and lead.tree.parts[0].token in self.definitions:
            self.objective = lead.tree.parts[0].token
        self.differentiates |= any(formula.derivatives for formula in formulas)
        formulas = [replace(each, tree=self._resolved(each.tree, each.excerpt)) for each in formulas]
        if defines and defines.startswith("d") and defines[1:2].isupper() and differentials(formulas[1].tree):
            raise Unreadable(lead.excerpt, *undefined(defines[1:]))
        if defines:
            self.definitions[defines] = formulas[1]
            if self.differentiates and self.objective and self._succeeds(defines, self.objective):
                self.objective = defines
        elif self.cast.optimum(name := lead.tree.token) and name not in self.definitions:
            self.definitions[name], self.parameters[name] = formulas[1], ()
        return Statement(chain, formulas, defines, self.objective, tacit)

    def _succeeds(self, name: str, objective: str) -> bool:
        """Is it the next objective, as J2(w) is after J(w)?"""
        return (
            name[0] in (objective[0], "J", "L") and () != self.parameters[name] == self.parameters[objective]
        )

    def _inverts_anew(self, formula: Formula) -> bool:
        """No Hessian has an inverse that its objective did not bring, but the hat matrix has."""
        objective = self.definitions.get(self.objective or "")
        brought = objective is not None and not {"inv", "det", "logdet"}.isdisjoint(
            self.reach(objective.tree)
        )
        return "inv" in self.reach(formula.tree) and not brought

    def _resolved(self, tree: Syntax, excerpt: Excerpt) -> Syntax:
        """With the objective and the variable filled in where the text leaves them out."""
        tree = replace(tree, parts=tuple(self._resolved(part, excerpt) for part in tree.parts))
        if tree.kind == "name" and tree.token not in self.definitions:
            if tree.token == UNSAID and not self.objective:
                mend = Message("worksheets.define", name="J(w)")
                raise Unreadable(excerpt, Message("worksheets.no-objective"), mend)
            name = self.objective if tree.token == UNSAID else self.cast.optimum(tree.token)
            return replace(tree, token=name or tree.token)
        if tree.kind == "call" and self._is_plain(tree):
            return replace(tree, kind="name", parts=())
        if tree.kind == "derivative" and len(tree.parts) == 1:
            if tree.parts[0].token in self.variables and self.objective:  # grad(w), as a function of w
                return replace(tree, parts=(replace(tree.parts[0], token=self.objective), tree.parts[0]))
            inside = set(self.reach(tree.parts[0]))
            wanted = [name for name in self.variables if name in inside] or self.variables
            if len(wanted) != 1:
                problem, mend = Message("worksheets.which-variable"), Message("worksheets.name-variable")
                raise Unreadable(excerpt, problem, mend, tree.start, tree.end)
            return replace(tree, parts=(*tree.parts, tree.to("name", token=wanted[0])))
        return tree

    def _is_plain(self, call: Syntax) -> bool:
        """Is it J(w), where J was defined as J(w) or with no arguments at all?"""
        if call.token not in self.parameters or any(part.kind != "name" for part in call.parts):
            return False
        return self.parameters[call.token] in ((), tuple(part.token for part in call.parts))

    def reach(self, tree: Syntax) -> Iterator[str]:
        """The names in a tree and in the definitions that it uses."""
        waiting = list(dict.fromkeys(part.token for part in tree.walk()))
        found = set(waiting)
        for name in waiting:
            inner = self.definitions[name].mentions if name in self.definitions else []
            waiting += [token for token in dict.fromkeys(inner) if token not in found]
            found.update(inner)
        return iter(waiting)


def _derivative(lead: Formula, order: str, *variable: Syntax) -> Formula:
    objective = lead.tree.to("name", token=UNSAID)
    return replace(lead, tree=lead.tree.to("derivative", objective, *variable, token=order))
