"""The names of the functions, as their records spell them."""

from __future__ import annotations

import difflib

from derive.message import Code, Message
from derive.operations import OPERATIONS

FILLED = ("ones", "eye")  # these take sizes
CALLS = (*OPERATIONS, "inv", "diag", *FILLED)
SQUARE = ("tr", "det", "logdet", "inv")
CLIPS = ("clip", "clamp")
_REWRITTEN = (*CLIPS, "pinv")  # they have no record, and are read as what they stand for

_NAMES = {name: name for name in CALLS} | {
    alias: name for name, known in OPERATIONS.items() for alias in known.aliases
}
_NAMES |= {name.title(): name for name in CALLS if name.title() not in _NAMES}  # Softmax and Diag

# What other notations have a function for, in this one.
_WRITTEN = {
    "transpose": "X'", "inverse": "inv(A)", "dot": "x'*y", "square": "x.^2", "pow": "x.^p", "power": "x.^p",
    "tan": "sin(x)./cos(x)", "sigma": "sigmoid(x)", "σ": "sigmoid(x)", "prod": "prod_i x_i",
    "gamma": "exp(lgamma(x))", "factorial": "x!", "log2": "log(x)/log(2)", "log10": "log(x)/log(10)",
    "outer": "x*y'", "solve": "inv(A)*b", "hinge": "relu(1 - z)", "logit": "log(p./(1 - p))",
    "var": "mean((x - mean(x)).^2)", "std": "sqrt(mean((x - mean(x)).^2))",
    "kl": "sum(p.*log(p./q))", "d_kl": "sum(p.*log(p./q))",
}  # fmt: skip


def function_named(word: str) -> str | None:
    return _NAMES.get(word)


def is_function(word: str) -> bool:
    return word in _NAMES or word in _REWRITTEN


def arities(name: str) -> tuple[int, ...]:
    return (OPERATIONS[name].arity,) if name in OPERATIONS else (1, 2) if name == "ones" else (1,)


def written_for(name: str) -> Message | None:
    """How a function of another notation is written in this one."""
    written = _WRITTEN.get(name.lower())
    return Message("notation.write", text=Code(written)) if written else None


def instead_of(name: str) -> Message:
    """What to write for an unknown function. A near name is offered only where this one is a slip for it."""
    if written := written_for(name):
        return written
    # A short name that is one letter off is another function, as asin and sinc are beside sin.
    near = [other for other in difflib.get_close_matches(name.lower(), _NAMES, 3, 0.85) if _slip(name, other)]
    if near:
        return Message("notation.did-you-mean", name=_NAMES[near[0]])
    return Message("notation.functions", name=name, functions=" ".join(CALLS))


def _slip(name: str, other: str) -> bool:
    name = name.lower()
    inner = len(other) > 4 and name[0] == other[0] and name[-1] == other[-1] and len(name) != len(other)
    return name == other or inner or sorted(name) == sorted(other)
