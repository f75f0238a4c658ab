"""The part that each name plays: a variable, something defined, or the optimum of a variable."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace

from derive.documents.unreadable import Unreadable
from derive.documents.words.declarations import Declarations
from derive.message import Message
from derive.notation.shapes import CALLS
from derive.notation.syntax import NAME
from derive.notation.syntax.derivatives import Known
from derive.worksheets.formulas import Formula, differentials
from derive.worksheets.script import Chain, Script

_OPTIMA = (
    "hat",
    "star",
    "opt",
    "min",
    "ols",
    "ls",
    "ml",
    "mle",
    "map",
    "ridge",
    "\N{COMBINING CIRCUMFLEX ACCENT}",
)
_USUAL_VARIABLES = ("w", "theta", "θ", "beta", "β", "W", "x")


@dataclass(frozen=True, eq=False)
class Equation:
    """A chain, parsed before it is known which names are defined."""

    chain: Chain
    formulas: list[Formula]

    @property
    def name(self) -> str | None:
        return head[0] if (head := self.formulas[0].head) else None

    @property
    def arguments(self) -> tuple[str, ...]:
        return head[1] if (head := self.formulas[0].head) else ()

    @property
    def claims(self) -> bool:
        return self.chain.mood != "assume" and self.name in (None, "H")


class Cast:
    """`defined` has, for each equation, the name that it defines. `parameters` are those names' own."""

    def __init__(self, script: Script) -> None:
        words = {
            word for chain in script.chains for side in chain.sides for word in re.findall(NAME, side.text)
        }
        self.declared = declared = Declarations(words)
        leads = (Equation(chain, [Formula.of(chain.sides[0], Known(words))]) for chain in script.chains)
        claimed = min((script.number(each.chain.sides[-1]) for each in leads if each.claims), default=None)
        for sentence in script.sentences:
            declared.read(sentence, claimed is not None and script.number(sentence.excerpt) >= claimed)
        self.known = Known(words, declared.shapes)
        equations = [
            Equation(chain, [Formula.of(side, self.known, not k) for k, side in enumerate(chain.sides)])
            for chain in script.chains
        ]
        mentions = [(name, f) for each in equations for f in each.formulas for name in f.mentions]
        self.mentions, self._first = [name for name, _ in mentions], dict(reversed(mentions))
        self._varied = [name for each in equations for f in each.formulas for name in differentials(f.tree)]
        self._heads = {each.name for each in equations}
        self.equations = [self._as_update(each) for each in equations if not self._is_aside(each)]
        self.variables = self._variables()
        self.parameters: dict[str, tuple[str, ...]] = {}
        self.defined: list[str | None] = []
        for equation in self.equations:
            self.defined.append(None if self._solves(equation) else self._defines(equation))

    @property
    def sizes(self) -> set[str]:
        return {"n", *(str(dim) for shape in self.declared.shapes.values() for dim in shape)}

    def is_used(self, name: str) -> bool:
        """Is it in any formula but where it is defined?"""
        return self.mentions.count(name) > 1

    def is_first(self, name: str, formula: Formula) -> bool:
        return self._first[name].excerpt is formula.excerpt

    def optimum(self, name: str) -> str | None:
        """The variable whose best value is called w_hat, w* or the like."""
        spelled = unicodedata.normalize("NFD", name)
        own = (v for v in self.variables if spelled.startswith(v))
        return next((v for v in own if spelled[len(v) :].removeprefix("_").lower() in _OPTIMA), None)

    def _is_aside(self, equation: Equation) -> bool:
        """dX = 0 says that X is constant and n = 100 gives a size, and a check needs neither."""
        lead, value, *rest = equation.formulas
        if rest or value.tree.kind != "number":
            return False
        if lead.tree.kind == "differential" and (name := lead.tree.parts[0].token) not in self._heads:
            once = lead.tree.parts[0].kind == "name" and self._varied.count(name) == 1
            return value.tree.token == "0" and once and equation.chain.mood != "set"
        return lead.excerpt.text in self.sizes and value.tree.token not in self.sizes

    def _as_update(self, equation: Equation) -> Equation:
        """w_new = w - ... is w = w - ..., unless another line uses w_new."""
        (lead, value, *_), name = equation.formulas, updated(equation.name or "")
        first = value.tree.parts[0] if value.tree.kind == "+" else value.tree
        if not name or self.is_used(equation.name or "") or (first.kind, first.token) != ("name", name):
            return equation
        side = lead.excerpt[: len(name)]
        chain = replace(equation.chain, sides=[side, *equation.chain.sides[1:]], mood="")
        return Equation(chain, [Formula.of(side, self.known), *equation.formulas[1:]])

    def _variables(self) -> list[str]:
        """Those declared or named by derivatives; else functions' arguments; else the one solved for."""
        named, arguments, solved = list[str](), list[str](), list[str]()
        defined, derived = set(), False
        for each in self.equations:
            if name := each.name:
                announced = each.chain.announced
                early = not (derived or announced or name in (*arguments, *self.declared.variables))
                if each.chain.defining or early or self.is_first(name, each.formulas[0]):
                    defined.add(name)
                elif announced:
                    solved = [name]
                arguments += each.arguments if name not in CALLS else ()
            for part in (part for formula in each.formulas for part in formula.derivatives):
                named += [p.token for p in part.parts[part.kind == "derivative" :] if p.kind == "name"]
                derived = True
        free = set(self.mentions) - defined
        usual = [name for name in _USUAL_VARIABLES if name in free][:1]
        choices = ([*self.declared.variables, *named], arguments, solved, usual)
        return next(filter(None, ([name for name in dict.fromkeys(c) if name in free] for c in choices)), [])

    def _solves(self, equation: Equation) -> bool:
        """Does it give the value of a name in the objective, such as a multiplier, in terms of the others?

        That is a claim. A definition that comes late brings in names of its own.
        """
        above, (lead, value, *_) = list(zip(self.equations, self.defined, strict=False)), equation.formulas
        if equation.chain.defining or value.derivatives or not any(each.claims for each, _ in above):
            return False
        known = {word for each, name in above if name for word in (name, *each.formulas[1].mentions)}
        names = set(value.mentions) - {*CALLS, "I"}
        posed = any(side.text == "0" for each, _ in above for side in each.chain.sides)
        return lead.excerpt.text in known and names <= known | self.sizes | {"d"} and (posed or bool(names))

    def _defines(self, equation: Equation) -> str | None:
        name, (lead, value, *_) = equation.name, equation.formulas
        if not name or (equation.arguments and name in CALLS):
            return None
        if name in self.parameters and equation.chain.defining:
            problem = Message("worksheets.defined-twice", name=name)
            raise Unreadable(lead.excerpt, problem, Message("worksheets.rename"))
        new = [
            w for w in value.mentions if self.is_first(w, value) and w not in ("n", "d", "I", "pi", *CALLS)
        ]
        if name in self.parameters and equation.arguments and new:
            problem = Message("worksheets.redefined", name=name, new=new[0])
            raise Unreadable(lead.excerpt, problem, Message("worksheets.another-objective", name=name))
        if name in self.parameters or name in self.variables or self.optimum(name):
            return None
        if name in value.mentions and not equation.chain.defining:
            return None
        self.parameters[name] = equation.arguments
        return name


def updated(name: str) -> str:
    """The w of w_new or w_next, or else nothing."""
    ending = next((each for each in ("new", "next") if name.endswith(each)), None)
    return name.removesuffix(ending).removesuffix("_") if ending else ""
