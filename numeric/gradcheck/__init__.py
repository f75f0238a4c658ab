"""Check a gradient written in Python against the values of its function.

`program` calls the user's code, `slopes` measures a derivative with its error, `probes` chooses the
lines to measure along, `readings` sets the claim against one of them, `survey` gathers readings at several
points, `mistakes` tests repairs, and `check` gives the verdict.
"""

from numeric.gradcheck.check import GradientVerdict, check_gradient

__all__ = ["GradientVerdict", "check_gradient"]
