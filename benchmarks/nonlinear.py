"""Certified digits on NIST's nonlinear regression sets: `minimize` beside SciPy's `least_squares`.

DERIVANT_REFERENCE names the folder that holds `nist_nonlinear/`.
"""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from benchmarks.timing import table
from derive import Objective
from derive.calculus.squares import sum_of_squares
from derive.codegen.program import Program
from numeric import minimize

CERTIFIED_DIGITS = 11


@dataclass(frozen=True)
class Case:
    name: str
    residual: str
    data: dict[str, np.ndarray]
    starts: list[dict[str, float]]
    certified: np.ndarray

    def objective(self, spelling: str = "sum(({}).^2)") -> Objective:
        shapes = dict.fromkeys(self.data, ("n",)) | dict.fromkeys(self.starts[0], ())
        return Objective(spelling.format(self.residual), list(self.starts[0]), shapes)

    def digits(self, found: object) -> float:
        """Those of the worst coefficient."""
        worst = np.abs(np.asarray(found) / self.certified - 1).max()
        return float(np.clip(-np.log10(worst + 1e-300), 0, CERTIFIED_DIGITS))


def cases(reference: Path) -> Iterator[Case]:
    folder = reference / "nist_nonlinear"
    for name, entry in json.loads((folder / "certified.json").read_text(encoding="utf-8")).items():
        columns = np.genfromtxt(folder / entry["file"], delimiter=",", names=True)
        model = re.sub(
            r"\*\*|[*/]", lambda sign: " .^" if sign[0] == "**" else f" .{sign[0]}", entry["model"]
        )
        yield Case(
            name,
            f"{entry['response']} - ({model})",
            {column: columns[column] for column in columns.dtype.names},
            [{f"b{k}": float(b) for k, b in enumerate(entry[s], 1)} for s in ("start1", "start2")],
            np.array(entry["coef"], dtype=float),
        )


def with_scipy(case: Case, start: dict[str, float]) -> np.ndarray:
    """`least_squares` with its defaults, on the same residuals."""
    (square,) = sum_of_squares(case.objective().problem)
    program = Program([square.residual])
    return least_squares(
        lambda b: program(**case.data, **dict(zip(start, b, strict=True)))[0], list(start.values())
    ).x


def rows(reference: Path) -> Iterator[list[object]]:
    digits = []
    for case in cases(reference):
        objective = case.objective()
        ours = [list(minimize(objective, case.data, start).solution.values()) for start in case.starts]
        digits.append([case.digits(b) for b in (*ours, *(with_scipy(case, start) for start in case.starts))])
        yield [case.name, *(f"{count:.1f}" for count in digits[-1])]
    yield ["Fewest digits", *(f"{count:.1f}" for count in np.min(digits, axis=0))]
    yield ["At least 6 digits", *(np.array(digits) >= 6).sum(axis=0)]


def main() -> None:
    if "DERIVANT_REFERENCE" not in os.environ:
        print("Nonlinear sets skipped: set DERIVANT_REFERENCE to the folder that holds nist_nonlinear/.\n")
        return
    warnings.simplefilter("ignore")
    header = ["Set", "Derivant, start 1", "Start 2", "SciPy, start 1", "Start 2"]
    table("Certified digits on NIST's nonlinear sets", header, rows(Path(os.environ["DERIVANT_REFERENCE"])))


if __name__ == "__main__":
    main()
