"""From a file of a million rows to the arrays of a fit, beside `pandas.read_csv` at the same precision."""

from __future__ import annotations

import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import race, table
from numeric.tables import read_table, select

ROWS, REPEATS = 1_000_000, 9


@dataclass(frozen=True)
class Form:
    width: int
    decimals: int
    text: str | None = None
    encoding: str = "utf-8"

    def write(self, path: Path) -> None:
        random = np.random.default_rng(0)
        frame = pd.DataFrame(random.normal(size=(ROWS // 10, self.width)).round(self.decimals)).add_prefix(
            "x"
        )
        if self.text == "categories":
            frame.insert(0, "region", random.choice(["north", "south", "east", "west", "centre"], len(frame)))
        elif self.text == "free":
            frame.insert(0, "remark", [f"case {row}, as filed" for row in range(len(frame))])
        elif self.text == "classes":
            frame["class"] = random.choice(["是", "否"], len(frame))
        # pandas takes far longer to write rows than to read them, so they are repeated.
        header, rows = frame.to_csv(index=False, lineterminator="\n").split("\n", 1)
        path.write_bytes(f"{header}\n{rows * 10}".encode(self.encoding))


FORMS = {
    "3 columns": Form(3, 17),
    "3 columns, 2 decimals": Form(3, 2),
    "3 columns and categories": Form(3, 17, "categories"),
    "3 columns and quoted free text": Form(3, 17, "free"),
    "3 columns and Chinese classes, with a BOM": Form(3, 17, "classes", "utf-8-sig"),
    "3 columns and Chinese classes, in GBK": Form(3, 17, "classes", "gbk"),
    "30 columns": Form(30, 6),
    "30 columns and categories": Form(30, 6, "categories"),
}


def clocked(read: Callable[[], object]) -> Callable[[], float]:
    """Each call returns the median CPU time so far, which a busy machine disturbs less than the clock's."""
    times = []

    def run() -> float:
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
        return statistics.median(times)

    return run


def compare(form: Form, path: Path) -> list[str]:
    form.write(path)
    readers = {
        "Derivant": lambda: select(read_table(path), labels=form.text == "classes"),
        "pandas": lambda: pd.read_csv(path, float_precision="round_trip", encoding=form.encoding),
    }
    results = race({name: clocked(read) for name, read in readers.items()}, REPEATS)
    (ours, our_work), (theirs, their_work) = results.values()
    return [f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}", f"{our_work / their_work:.2f}"]


def rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, form in FORMS.items():
            yield [name, *compare(form, Path(folder, "table.csv"))]


def main() -> None:
    warnings.filterwarnings("ignore", "The 'float_precision' argument")
    table("Reading a million rows", ["Table", "Derivant", "pandas", "Ratio", "Ratio of CPU time"], rows())


if __name__ == "__main__":
    main()
