"""`minimize` and `maximize`, for any objective. Every method runs code that `derive` generated."""

from numeric.solvers.driver import maximize, minimize, solve
from numeric.solvers.fit import Fit
from numeric.solvers.linear.features import DesignMatrix
from numeric.solvers.linear.fitting import LinearFit
from numeric.solvers.result import Record, Result
from numeric.solvers.settings import Settings

__all__ = [
    "DesignMatrix",
    "Fit",
    "LinearFit",
    "Record",
    "Result",
    "Settings",
    "maximize",
    "minimize",
    "solve",
]
