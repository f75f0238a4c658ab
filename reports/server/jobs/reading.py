"""The objective in the page's fields, and the table of its names in which the reading is corrected."""

from __future__ import annotations

import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from functools import cached_property

from derive import InputError, NotationError, Objective
from derive.calculus.problem import EQUALS, formula
from derive.claims.parts import claimed_variables
from derive.core.nodes import ASSUMPTIONS, Dim
from derive.message import LANGUAGES, Math, Message, translate
from derive.notation.latex import symbol
from derive.notation.parse import setting_for
from derive.notation.program import Program, Source
from derive.notation.resolve import resolve
from derive.notation.syntax import read
from reports.pages import optima
from reports.pages.objectives import where
from reports.server import views
from reports.server.form import Form

# Until the user chooses, the variables are all the weights, or else the first of these names to occur.
_WEIGHTS = re.compile(r"([wWθΘβ]|[tT]heta|beta)_?\d*")
_UNKNOWNS = ("mu", "μ", "u", "x", "v", "z", "alpha", "α", "p", "a", "Sigma", "Σ", "X")
_TIMES = re.compile(r"[\s,×*]+|(?<=\d)x(?=\d)|(?<=^\w)x(?=\w$)")
_SCALAR = {translate(Message("page.scalar"), lang) for lang in LANGUAGES}


@dataclass(frozen=True)
class Name:
    """A row of the table. `typed` is its shape as the user gave it, and `shape` as it was read."""

    text: str
    variable: bool
    typed: str
    shape: tuple[Dim, ...] | None
    assumption: str

    @property
    def symbol(self) -> Math:
        return Math(self.text, symbol(self.text))


class Reading:
    """The address may hold choices for names that have since been deleted. Those are passed over."""

    def __init__(
        self, form: Form, text: str, constraints: str = "", single: bool = False, claim: str = ""
    ) -> None:
        """`constraints` has one on each line. With `single`, there is only one variable: by default the
        one on the left side of `claim`.
        """
        self.form, self.text, self.single, self.claim = form, text, single, claim
        self.constraints = list(filter(str.strip, constraints.splitlines()))

    @cached_property
    def _program(self) -> Program:
        sources = [Source(self.text, read(self.text), "objective")]
        sources += [Source(line, read(line), "relation") for line in self.constraints]
        return resolve(sources, setting_for(sources, {}, {}))

    @cached_property
    def variables(self) -> list[str]:
        program, names = self._program, self._program.unknown
        if not names:
            raise InputError(Message("page.no-names"))
        whole = [name for name in names if 0 in program.subscripts[name]]  # x_i is likelier to be data
        if len(claimed := claimed_variables(self.claim, names)) > 1:
            return claimed
        chosen = (
            [name for name in names if name in self.form.fields.get("wrt", ())]
            or claimed
            or [name for name in program.arguments if name in names]
            or list(filter(_WEIGHTS.fullmatch, names))
            or [next(name for group in (whole, names) for name in (*_UNKNOWNS, *group) if name in group)]
        )
        return chosen[:1] if self.single else chosen

    def declared(self, prefix: str) -> dict[str, str]:
        return {
            name: value for name, value in self.form.under(prefix).items() if name in self._program.unknown
        }

    @cached_property
    def objective(self) -> Objective:
        shapes = {name: _sizes(typed) for name, typed in self.declared("shape.").items()}
        return Objective(
            self.text, self.variables, shapes, self.declared("assume."), subject_to=self.constraints
        )

    def parts(self) -> Generator[bytes, None, Objective]:
        """The table is shown even if the shapes do not fit, since that is where they are put right."""
        _ = self.variables
        try:
            objective = self.objective
        except InputError:
            yield self._table({})
            raise
        yield self._table(objective.reading.shapes)
        try:
            problem = objective.problem
        except NotationError as doubt:
            raise NotationError(
                doubt.problem, doubt.text, doubt.start, doubt.end, Message("page.give-shape")
            ) from None
        yield views.region(
            "reading",
            "reading",
            self.form.lang,
            formula=formula(problem.named, EQUALS, problem.expression),
            blocks=[
                *optima.constraints(objective),
                *where(problem.expression, *(c.relation for c in objective.constraints)),
            ],
        )
        return objective

    def _table(self, shapes: Mapping[str, tuple[Dim, ...]]) -> bytes:
        form = self.form
        names = [
            Name(
                name, name in self.variables, form[f"shape.{name}"], shapes.get(name), form[f"assume.{name}"]
            )
            for name in self._program.unknown
            if not shapes or name in shapes or form[f"shape.{name}"] or form[f"assume.{name}"]
        ]
        return views.region(
            "names", "names", form.lang, names=names, single=self.single, assumptions=ASSUMPTIONS
        )


def maximize(form: Form) -> bool | None:
    """None asks for any stationary point."""
    goal = form.choice("goal", ("minimum", "maximum"))
    return goal == "maximum" if goal else None


def _sizes(typed: str) -> tuple[str, ...]:
    """From n × d, n x d, nxd, (n, d) and the like."""
    return (
        ()
        if typed in _SCALAR
        else tuple(size for size in _TIMES.split(typed.strip("()[] ")) if size not in "x")
    )
