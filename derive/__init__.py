"""Notation, differentiation rules, checking and code generation."""

from derive.derivation import Derivation, DerivationError
from derive.errors import InputError, NotationError, ShapeError
from derive.formula import Formula
from derive.objective import Objective
from derive.step import Step
from derive.verdict import Verdict

__all__ = [
    "Derivation",
    "DerivationError",
    "Formula",
    "InputError",
    "NotationError",
    "Objective",
    "ShapeError",
    "Step",
    "Verdict",
]
