"""`minimize` and `maximize`, for any objective. Every method runs code that `derive` generated."""

from numeric.solvers.result import Record, Result
from numeric.solvers.solve import maximize, minimize

__all__ = ["Record", "Result", "maximize", "minimize"]
