"""The role of each chain and of each name: what is defined, what is a variable, and what is the objective."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.message import Code, Message
from derive.notation.shapes import CALLS
from derive.notation.syntax import NAME, Syntax
from derive.worksheets.declarations import Declarations
from derive.worksheets.prose import formulas_in, is_instruction
from derive.worksheets.reading import Chain, Reading
from derive.worksheets.source import Span
from derive.worksheets.spellings import DERIVATIVES, OBJECTIVE, Spelling, is_call

_HEAD = re.compile(rf"({NAME})\s*(?:\(\s*({NAME}(?:\s*[,;]\s*{NAME})*)\s*\))?")
_OPERATORS = re.compile(r"(?i)(?:grad|gradient|hess|hessian|nabla)(?:_\w+)?|d")
_OPTIMUM = r"_?(?:hat|star|opt|min|ols|ls|mle?|map|ridge)|\u0302"
_BY = rf"(?:\bd\w+?_d|\bd|∂|(?:∇|grad|nabla|hess)\S*?_\{{?)\s*({NAME})|\b(?:grad|hess)\w*\(.*,\s*({NAME})\)"
_USUAL_VARIABLES = ("w", "theta", "θ", "beta", "β", "W", "x")


@dataclass(frozen=True)
class Formula:
    span: Span
    tree: Syntax


@dataclass(frozen=True)
class Statement:
    """A chain, parsed. With `defines`, its first two formulas are a name and that name's meaning."""

    chain: Chain
    formulas: list[Formula]
    defines: str | None
    objective: str | None


def undefined(name: str) -> tuple[Message, Message]:
    return Message("worksheets.undefined", name=name), Message("worksheets.define", name=name)


def names_in(tree: Syntax) -> list[str]:
    return [part.token for part in tree.walk() if part.kind == "name"]


def differentials(tree: Syntax) -> list[str]:
    return [
        part.parts[0].token for part in tree.walk() if is_call(part, "d") and part.parts[0].kind == "name"
    ]


class Outline:
    def __init__(self, reading: Reading) -> None:
        mentions = [(word, side) for chain in reading.chains for side in chain.sides for word in _words(side)]
        self.words, self._first = [word for word, _ in mentions], dict(reversed(mentions))
        self.declared = Declarations(set(self.words))
        self.reading = reading
        claims = [chain.numbers[-1] for chain in reading.chains if self._claims(chain)]
        for remark in reading.remarks:
            late = remark.number >= min(claims, default=remark.number + 1)
            self.declared.read(remark, remark.number in reading.hedged, late)
        self.names = {word for word in self.words if not self._is_derivative(word)}
        chains = [chain for chain in reading.chains if not self._is_aside(chain)]
        self.parameters: dict[str, tuple[str, ...]] = {}
        self.variables = self._variables(chains)
        defined: list[str | None] = []
        for k, chain in enumerate(chains):
            above = list(zip(chains[:k], defined, strict=True))
            defined.append(None if self._solves(chain, above) else self._defines(chain))
        self.definitions: dict[str, Formula] = {}
        euler = "e" not in (*self.declared.shapes, *self.parameters, *self.variables)
        self._spelling = Spelling(self.names, self.parameters, euler)
        parsed = [self._parse(chain, name) for chain, name in zip(chains, defined, strict=True)]
        self.objective = self._first_objective()
        self.differentiates = False
        self.statements = list(map(self._statement, chains, parsed, defined))

    def _claims(self, chain: Chain) -> bool:
        head = _HEAD.fullmatch(chain.sides[0].text)
        return chain.mood != "assume" and (not head or head[1] == "H" or self._is_derivative(head[1]))

    @property
    def unjudged(self) -> dict[int, Message]:
        """By line, the formulas that stand in sentences. A title or an instruction may quote one."""
        chains, used = self.reading.chains, self.declared.used
        quotable = [side.text.replace(" ", "") for chain in chains for side in chain.sides]
        start = min((chain.numbers[0] for chain in chains), default=0)
        found: dict[int, Message] = {}
        for span, formulas in (
            *self.declared.unread,
            *((s, formulas_in(s.text, used)) for s in self.reading.lead_ins),
        ):
            quoted = all(any(each.replace(" ", "") in side for side in quotable) for each in formulas)
            introduces = span.number <= start or span in self.reading.lead_ins
            if (
                formulas
                and not (quoted and introduces)
                and not is_instruction(span.source.lines[span.number - 1])
            ):
                found[span.number] = Message("worksheets.in-a-sentence", formula=Code(formulas[0]))
        for name, span in self.declared.places.items():
            if (
                name in self.definitions
                and name in self.declared.afterthoughts
                and re.search("[>≥]", span.text)
            ):
                found[span.number] = Message("worksheets.inequality")
        return found

    def is_used(self, name: str) -> bool:
        """Is it in any formula, or are its derivatives, but where it is defined?"""
        return sum(word in (name, f"d{name}") for word in self.words) > 1

    def _is_derivative(self, word: str) -> bool:
        if word in self.declared.shapes or word in CALLS:
            return False
        if (quotient := re.fullmatch(rf"d({NAME}?)_?d({NAME})", word)) and {
            *quotient.groups()
        } <= self.declared.used:
            return True
        stem = re.sub(r"^(?:d2?|[Gg]rad_?|[Hh]ess_?)", "", word)
        return bool(_OPERATORS.fullmatch(word)) or (stem != word and stem in self.declared.used)

    def _is_aside(self, chain: Chain) -> bool:
        """dX = 0 says that X is constant and n = 100 gives a size, and a check needs neither."""
        if len(chain.sides) != 2:
            return False
        lead, value = (side.text for side in chain.sides)
        sizes = {"n", *(str(dim) for shape in self.declared.shapes.values() for dim in shape)}
        heads = {head[1] for each in self.reading.chains if (head := _HEAD.fullmatch(each.sides[0].text))}
        constant = (
            lead[:1] == "d"
            and lead[1:] in self.names - heads
            and value == "0"
            and self.words.count(lead) == 1
        )
        return (constant and chain.mood != "set") or (
            lead in sizes and value.isdigit() and value not in sizes
        )

    def _variables(self, chains: list[Chain]) -> list[str]:
        """Those declared or named by derivatives; else functions' arguments; else the one solved for."""
        named, arguments, solved = list[str](), list[str](), list[str]()
        defined, derived = set(), False
        for chain in chains:
            if (head := _HEAD.fullmatch(chain.sides[0].text)) and (name := head[1]) in self.names:
                early = not (derived or chain.announced or name in (*arguments, *self.declared.variables))
                if chain.defining or early or self._first[name] is chain.sides[0]:
                    defined.add(name)
                elif chain.announced:
                    solved = [name]
                arguments += re.findall(NAME, head[2] or "") if name not in CALLS else []
            for side in chain.sides:
                named += [a or b for a, b in re.findall(_BY, side.text) if f"d{a}" not in self.names]
                derived |= bool(re.search("[∇∂]", side.text)) or not self.names.issuperset(_words(side))
        free = self.names - defined
        usual = [name for name in _USUAL_VARIABLES if name in free][:1]
        choices = ([*self.declared.variables, *named], arguments, solved, usual)
        return next(filter(None, ([name for name in dict.fromkeys(c) if name in free] for c in choices)), [])

    def _solves(self, chain: Chain, above: list[tuple[Chain, str | None]]) -> bool:
        """Does it give the value of a name in the objective, such as a multiplier, in terms of the others?

        That is a claim. A definition that comes late brings in names of its own.
        """
        if chain.defining or len(chain.sides) < 2 or not any(self._claims(each) for each, _ in above):
            return False
        known = {word for each, name in above if name for word in _words(each.sides[1])}
        known |= {name for _, name in above if name}
        value = set(_words(chain.sides[1])) - {*CALLS, "I"}
        sizes = {"n", "d", *(str(dim) for shape in self.declared.shapes.values() for dim in shape)}
        posed = any(side.text == "0" for each, _ in above for side in each.sides)
        return chain.sides[0].text in known and value <= known | sizes and (posed or bool(value))

    def _defines(self, chain: Chain) -> str | None:
        head = _HEAD.fullmatch(chain.sides[0].text)
        if not head or head[1] not in self.names or (head[2] and head[1] in CALLS) or len(chain.sides) < 2:
            return None
        name = head[1]
        if name in self.parameters and chain.defining:
            raise chain.sides[0].refuse(
                Message("worksheets.defined-twice", name=name), Message("worksheets.rename")
            )
        new = [w for w in _words(chain.sides[1]) if self._first[w] is chain.sides[1] and w in self.names]
        if (
            name in self.parameters
            and head[2]
            and (new := [w for w in new if w not in ("n", "d", "I", "pi")])
        ):
            problem = Message("worksheets.redefined", name=name, new=new[0])
            raise chain.sides[0].refuse(problem, Message("worksheets.another-objective", name=name))
        if name in self.parameters or name in self.variables or self.optimum(name):
            return None
        if name in _words(chain.sides[1]) and not chain.defining:
            return None
        self.parameters[name] = tuple(re.findall(NAME, head[2] or ""))
        return name

    def optimum(self, name: str) -> str | None:
        """The variable whose best value is called w_hat, w* or the like."""
        spelled = unicodedata.normalize("NFD", name)
        return next(
            (v for v in self.variables if re.fullmatch(f"{re.escape(v)}(?:{_OPTIMUM})", spelled, re.I)), None
        )

    def _parse(self, chain: Chain, name: str | None) -> list[Formula]:
        formulas = [Formula(*self._spelling.tree(side, not k)) for k, side in enumerate(chain.sides)]
        if name:
            self.definitions[name] = formulas[1]
        return formulas

    def _first_objective(self) -> str | None:
        """A definition that no other uses, or by preference one that is written as a function."""
        plain = {
            name: f.tree
            for name, f in self.definitions.items()
            if not any(is_call(p, *DERIVATIVES) for p in f.tree.walk())
        }
        inner = {part.token for tree in plain.values() for part in tree.walk()}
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
            and self._first["H"] is chain.sides[0]
            and not self._inverts_anew(formulas[1])
        ):
            defines, formulas[0] = None, self._derivative(lead, "hess")
            self.definitions["H"] = replace(lead, tree=self._resolved(formulas[0].tree, lead.span))
        elif is_call(lead.tree, "d") and lead.tree.parts[0].token in self.variables and self.objective:
            formulas[0] = self._derivative(lead, "grad", lead.tree.parts[0])  # dW for dJ/dW, as in programs
        for part in (part for formula in formulas for part in formula.tree.walk()):
            if (
                is_call(part, "grad", "hess")
                and part.parts[0].token in self.definitions
                and part is formulas[0].tree
            ):
                self.objective = part.parts[0].token
            self.differentiates |= is_call(part, *DERIVATIVES)
        formulas = [replace(formula, tree=self._resolved(formula.tree, formula.span)) for formula in formulas]
        if defines and defines.startswith("d") and defines[1:2].isupper() and differentials(formulas[1].tree):
            raise lead.span.refuse(*undefined(defines[1:]))
        if defines:
            self.definitions[defines] = formulas[1]
            if self.differentiates and self.objective and self._succeeds(defines, self.objective):
                self.objective = defines
        elif self.optimum(name := lead.tree.token) and name not in self.definitions and len(formulas) > 1:
            self.definitions[name], self.parameters[name] = formulas[1], ()
        return Statement(chain, formulas, defines, self.objective)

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

    @staticmethod
    def _derivative(lead: Formula, operator: str, *variable: Syntax) -> Formula:
        objective = replace(lead.tree, kind="name", token=OBJECTIVE, parts=())
        return replace(
            lead, tree=replace(lead.tree, kind="call", token=operator, parts=(objective, *variable))
        )

    def _resolved(self, tree: Syntax, span: Span) -> Syntax:
        """With the objective and the variable filled in where the text leaves them out."""
        tree = replace(tree, parts=tuple(self._resolved(part, span) for part in tree.parts))
        if tree.kind == "name" and tree.token not in self.definitions:
            if tree.token == OBJECTIVE and not self.objective:
                raise span.refuse(
                    Message("worksheets.no-objective"), Message("worksheets.define", name="J(w)")
                )
            name = self.objective if tree.token == OBJECTIVE else self.optimum(tree.token)
            return replace(tree, token=name or tree.token)
        if tree.kind == "call" and self._spelling.is_plain(tree):
            return replace(tree, kind="name", parts=())
        if is_call(tree, "grad", "hess") and len(tree.parts) == 1:
            if tree.parts[0].token in self.variables and self.objective:  # grad(w), as a function of w
                return replace(tree, parts=(replace(tree.parts[0], token=self.objective), tree.parts[0]))
            inside = set(self.reach(tree.parts[0]))
            wanted = [name for name in self.variables if name in inside] or self.variables
            if len(wanted) != 1:
                problem, mend = Message("worksheets.which-variable"), Message("worksheets.name-variable")
                raise span.refuse(problem, mend, tree.start, tree.end)
            return replace(tree, parts=(*tree.parts, replace(tree, kind="name", token=wanted[0], parts=())))
        return tree

    def reach(self, tree: Syntax) -> Iterator[str]:
        """The names in a tree and in the definitions that it uses."""
        found = dict.fromkeys(part.token for part in tree.walk())
        waiting = list(found)
        for name in waiting:
            inner = (
                [part.token for part in self.definitions[name].tree.walk()]
                if name in self.definitions
                else []
            )
            waiting += [token for token in dict.fromkeys(inner) if token not in found]
            found |= dict.fromkeys(inner)
        return iter(found)


def _words(side: Span) -> list[str]:
    return re.findall(rf"(?<![\d.]){NAME}", side.text)
