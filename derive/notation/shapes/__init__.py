"""The shape solver: rules that a reading must fit, conventions that rank the readings, and the search."""

from derive.notation.functions import CALLS
from derive.notation.shapes.rules import describe
from derive.notation.shapes.solver import Mismatch, Reading, readings, rivals

__all__ = ["CALLS", "Mismatch", "Reading", "describe", "readings", "rivals"]
