"""Whole commands and single derivations, beside the time that it takes to import what they build on."""

from __future__ import annotations

import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import race, table
from tests.cases import OBJECTIVES

SYMPY = "import sympy"
PACKAGES = "import sympy, scipy, matplotlib"
MODULES = "import sympy, scipy.linalg, scipy.optimize, matplotlib.pyplot"


def process(folder: str, *words: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)


def derivations() -> list[float]:
    """Seconds to parse, derive, check and prove each objective, the first time that this process meets it."""
    from derive import Objective

    seconds = []
    for case in OBJECTIVES:
        start = time.perf_counter()
        gradient = Objective(case["expr"], case["wrt"], case["shapes"], case.get("assume")).gradient()
        if not gradient.verified or not [step for step in gradient.steps if step.proved]:
            raise SystemExit(f"{case['id']} was not verified and proved")
        seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    for package in ("derive", "numeric", "reports"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as folder:
        runners = {code: process(folder, "-c", code) for code in (SYMPY, PACKAGES, MODULES)}
        runners["grad"] = process(folder, "-m", "reports", "grad", "norm2(X*w - y)^2/n", "--wrt", "w")
        runners["report"] = process(folder, "-m", "reports", "report")
        medians = {name: seconds for name, (seconds, _) in race(runners, 5).items()}
    each = derivations()
    rows = [
        ("`derivant grad` on the MSE", medians["grad"], SYMPY),
        (f"One of {len(each)} objectives, median", statistics.median(each), SYMPY),
        (f"One of {len(each)} objectives, worst", max(each), SYMPY),
        ("`derivant report`", medians["report"], MODULES),
        ("`derivant report`", medians["report"], PACKAGES),
    ]
    table(
        "Deriving, checking and proving",
        ["Work", "Time", "Beside", "Its time", "Ratio"],
        (
            [
                work,
                f"{seconds:.2f} s",
                f"`{code}`",
                f"{medians[code]:.2f} s",
                f"{seconds / medians[code]:.2f}",
            ]
            for work, seconds, code in rows
        ),
    )


if __name__ == "__main__":
    main()
