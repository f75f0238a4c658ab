"""The conventions that rank the readings which fit. The one that costs least is taken."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from derive.notation.program import IDENTITY
from derive.notation.shapes.rules import AS_IDENTITY
from derive.notation.shapes.usage import Usage

_SCALARS = re.compile(
    r"(lam|lamb|lambda|lambd|lmbda|alpha|gamma|delta|eps|epsilon|eta|sigma|tau|rho|nu|kappa|ell|lr|reg"
    r"|[λαγδεηστρνκℓ])(_\w*|\d*)|n"
)
_VECTORS = re.compile(r"[xy]_?\d*|[wztuv]|theta|beta|mu|[θβμ]")
_OUTPUTS = re.compile(r"[pq]|xi|ξ|ŷ|[xyzw]_?(hat|pred|star|new)|pred\w*|out\w*|logits?|scores?|probs?")
_PREDICTIONS = re.compile(r"[afhos]_?\d*")
_POINTS = ("w", "u", "v", "theta", "beta", "θ", "β")
_INTERCEPTS = re.compile(r"b|bias|intercept|(b|w|beta|theta|β|θ)_?0")

# What it costs to go against a convention, from one that is easily given up to one that is not.
SLIGHT, SMALL, FAIR, LARGE, GREAT, NEVER = 1, 2, 5, 8, 12, math.inf

# What it costs that a reading...
ODDITIES = {
    "idle": 15,  # transposes, sums or takes the norm of a scalar: more than to make one name a vector
    "idle square": 3,  # takes the trace or determinant of a scalar
    "power of T": 3,  # takes ^T for a power
    "unmarked": 3,  # takes a power or a fraction of a vector in LaTeX, or the Frobenius norm of one
    "broadcast": 3,  # in a book's notation, adds a scalar name to an array
    "scalar last": 3,  # in a book's notation, has a scalar name to the right of a matrix or a row
    "many bounds": 14,  # compares a sum or an inner product with an array, as if t were a vector in w'*w <= t
    "row": 1,  # broadcasts a row
}
IN_BOOKS = ("idle square", "broadcast", "scalar last")


@dataclass(frozen=True)
class Name:
    """One name, as a program uses it."""

    text: str
    usage: Usage

    def used(self, *ways: str) -> bool:
        return not self.usage.uses[self.text].isdisjoint(ways)

    def like(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(self.text))

    @property
    def capital(self) -> bool:
        return self.text[0].isupper()

    @property
    def subscripts(self) -> int:
        return min(self.usage.program.subscripts[self.text])

    @property
    def variable(self) -> bool:
        return self.text in self.usage.setting.variables

    @property
    def unmarked(self) -> bool:
        """Is it a variable of which neither the name nor the use says that it is a vector?"""
        named = self.capital or self.like(_VECTORS) or self.like(_OUTPUTS) or self.like(_SCALARS)
        return self.variable and not (named or self.subscripts or self.used("as vector", "operand", "bold"))

    @property
    def plain(self) -> bool:
        return not (self.subscripts or self.used("bold"))

    @property
    def only_dotted(self) -> bool:
        return self.used("dotted") and not self.used("undotted")

    @property
    def book(self) -> bool:
        return self.usage.book

    @property
    def observed(self) -> bool:
        """Is it an unmarked variable in a sum over observations?"""
        return self.unmarked and self.usage.observations

    @property
    def centre(self) -> bool:
        """Is it a variable that is taken from each observation, in a sum that is no distance?"""
        summed = self.variable and self.usage.observations and "norm2" not in self.usage.reductions
        return summed and (self.text in ("mu", "μ") or (self.unmarked and self.used("beside data")))

    @property
    def unexplained(self) -> bool:
        """Is it a variable that would have an entry for each observation, with nothing to say so?"""
        usage = self.usage
        reason = usage.data or self.used("dotted") or "norm2" in usage.reductions
        return self.observed and (bool(usage.setting.given) or not reason)

    @property
    def weight(self) -> bool:
        """In a curve, is it a vector that multiplies or divides each observation?"""
        if self.text in _POINTS and not self.used("undotted"):
            return True
        return self.used("dotted", "dotted divisor") and not self.variable


@dataclass(frozen=True)
class Convention:
    """The costs of reading a name, with its subscripts, as a scalar, a vector and a matrix.

    Where one that is not `firm` decides about a variable, and another shape fits as well, the user is asked.
    """

    about: str
    applies: Callable[[Name], bool]
    costs: tuple[float, float, float]
    firm: bool = True


_SCALAR, _MATRIX = (0, GREAT, NEVER), (NEVER, NEVER, 0)

# The first that applies to a name is used.
CONVENTIONS = tuple(Convention(*row) for row in (
    ("a square matrix", lambda n: n.used("square"), _MATRIX),
    ("the design matrix", lambda n: n.text == "X" and n.used("applied"), _MATRIX),
    ("a divisor", lambda n: n.used("divisor") and n.plain, _SCALAR),
    ("a capital before a name", lambda n: n.used("applied") and not n.book, _MATRIX),
    # So y*(X*w) is taken for a slip for y.*(X*w).
    ("the targets", lambda n: n.text == "y" and n.usage.design and not n.subscripts, (NEVER, 0, NEVER)),
    ("an intercept", lambda n: n.like(_INTERCEPTS) and n.used("offset") and n.plain, _SCALAR),
    ("a variable added to the scores", lambda n: n.unmarked and n.used("beside scores"), _SCALAR),
    ("a curve's parameter", lambda n: n.usage.curve and n.text not in n.usage.data and not n.weight, _SCALAR),
    ("a coefficient of observations", lambda n: n.observed and len(n.usage.data) > 1, _SCALAR),
    ("a centre, or predictions", lambda n: n.centre and n.like(_PREDICTIONS), (0, SMALL, NEVER), False),
    ("a centre", lambda n: n.centre, _SCALAR),
    ("bold", lambda n: n.used("bold") and not n.capital, (FAIR, 0, LARGE)),
    ("an entry", lambda n: n.subscripts > (n.text[0] not in "XYZNT"), (0, SLIGHT, LARGE)),
    ("one of a family of matrices", lambda n: n.subscripts and n.capital, (SMALL, SMALL, 0)),
    ("one of a family", lambda n: n.subscripts, (0, SLIGHT, GREAT)),
    ("a count", lambda n: n.text == "N" and n.book, (0, GREAT, FAIR)),
    ("the targets, as a capital", lambda n: n.text == "Y" and n.usage.design, (LARGE, SMALL, 0)),
    ("a capital in a book", lambda n: n.capital and n.book, (SMALL + SLIGHT, FAIR, 0)),
    ("a capital", lambda n: n.capital, (LARGE, NEVER, 0)),
    ("a scalar's name after a matrix", lambda n: n.like(_SCALARS) and n.used("operand"), (0, SLIGHT, NEVER)),
    ("a scalar's name with .*", lambda n: n.like(_SCALARS) and n.only_dotted, _SCALAR, False),
    ("a scalar's name", lambda n: n.like(_SCALARS), _SCALAR),
    ("a vector's name in a book", lambda n: n.like(_VECTORS) and n.book, (SMALL, 0, GREAT)),
    ("any other name in a book", lambda n: n.book, (0, SLIGHT, GREAT)),
    ("a vector's name", lambda n: n.like(_VECTORS), (FAIR, 0, NEVER)),
    ("a variable for each observation", lambda n: n.unexplained, (SMALL, 0, NEVER), False),
    ("any other name", lambda n: True, (SMALL, 0, NEVER)),
))  # fmt: skip


def options(text: str, usage: Usage) -> tuple[dict[int, float], bool]:
    """The cost of each number of axes that the name may have, cheapest first, and whether that is firm."""
    name, given = Name(text, usage), usage.setting.given
    convention = next(each for each in CONVENTIONS if each.applies(name))
    least = max(usage.program.subscripts[text])
    costs = {
        name.subscripts + k: cost for k, cost in enumerate(convention.costs) if name.subscripts + k >= least
    }
    if text in given:  # an array outranks any name
        costs = {rank: min(costs.get(rank, NEVER), GREAT) for rank in given[text]}
    elif name.variable and name.used("operand") and any(2 in ranks for ranks in given.values()):
        costs[2] = min(convention.costs[2], SLIGHT)  # as w is in X*w - y, where y has several columns
    elif text == IDENTITY and name.used("term") and not (least or text in usage.setting.words):
        costs = {AS_IDENTITY: 0} | {rank: cost + SLIGHT for rank, cost in costs.items()}
    possible = {rank: cost for rank, cost in costs.items() if cost < NEVER} or {least: 0}
    cheapest = min(possible.values())
    ranked = sorted(possible, key=possible.__getitem__)
    return {rank: possible[rank] - cheapest for rank in ranked}, convention.firm or text in given
