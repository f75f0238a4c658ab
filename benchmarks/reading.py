"""Time `read_table` and `select` on a million rows, beside `pandas.read_csv` at the same precision."""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from numeric.tables import read_table, select

# Name: numeric columns, decimals kept, and the kind of text column.
CASES = {
    "3 columns": (3, 17, None),
    "3 columns, 2 decimals": (3, 2, None),
    "3 columns and categories": (3, 17, "categories"),
    "3 columns and quoted free text": (3, 17, "free"),
    "30 columns": (30, 6, None),
    "30 columns and categories": (30, 6, "categories"),
}


def write(path: Path, rows: int, width: int, decimals: int, text: str | None) -> None:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, width)).round(decimals)).add_prefix("x")
    if text == "categories":
        frame.insert(0, "region", random.choice(["north", "south", "east", "west", "centre"], rows))
    elif text == "free":
        frame.insert(0, "remark", [f"case {row}, as filed" for row in range(rows)])
    frame.to_csv(path, index=False)


def medians(path: Path, repeats: int) -> list[float]:
    """Seconds for Derivant and for pandas, run in turn so that both meet the same load."""
    readers: list[Callable[[], object]] = [
        lambda: select(read_table(path), labels=False),
        lambda: pd.read_csv(path, float_precision="round_trip"),
    ]
    times: list[list[float]] = [[], []]
    for _ in range(repeats):
        for reader, record in zip(readers, times, strict=True):
            start = time.perf_counter()
            reader()
            record.append(time.perf_counter() - start)
    return [statistics.median(record) for record in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The 'float_precision' argument")
    print(f"{'Median seconds':32}{'Derivant':>10}{'pandas':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, case in CASES.items():
            write(path, options.rows, *case)
            ours, theirs = medians(path, options.repeats)
            print(f"{name:32}{ours:10.2f}{theirs:10.2f}{ours / theirs:8.2f}", flush=True)


if __name__ == "__main__":
    main()
