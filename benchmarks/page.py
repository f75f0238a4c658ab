"""How soon the local page answers, once it is running, beside the time that it takes to import SymPy."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import time
from http.client import HTTPConnection
from string import ascii_uppercase
from urllib.parse import urlencode

from benchmarks.timing import table

REPEATS = 9
MSE = "norm2({}*w - y)^2/n"


def answer(connection: HTTPConnection, objective: str) -> tuple[float, float]:
    """Seconds until the gradient has come, and until closed form, Hessian, convexity and code have too."""
    start = time.perf_counter()
    connection.request("POST", "/run", f"{urlencode({'objective': objective})}\n[]\n")
    parts = [(json.loads(line), time.perf_counter() - start) for line in connection.getresponse()]
    results = [seconds for part, seconds in parts if part.get("region") == "results"]
    if len(results) < 5 or any("problem" in part for part, _ in parts):
        raise SystemExit(f"{objective} was not answered in full")
    return results[0], results[-1]


def importing() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import sympy"], check=True)
    return time.perf_counter() - start


def main() -> None:
    command = [sys.executable, "-m", "reports", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            connection = HTTPConnection(re.findall(r"127[\d.:]+", server.stdout.readline())[0])
            answer(connection, MSE.format("X"))
            time.sleep(2)  # for the second worker to start
            # No answer is stored, but the algebra remembers expressions. Another letter makes them all new.
            rows = [
                (
                    *answer(connection, MSE.format("X")),
                    *answer(connection, MSE.format(f"X{letter}")),
                    importing(),
                )
                for letter in ascii_uppercase[:REPEATS]
            ]
        finally:
            server.terminate()
    *medians, sympy = map(statistics.median, zip(*rows, strict=True))
    names = [
        f"The MSE {when}: {what}"
        for when in ("again", "in new letters")
        for what in ("its gradient", "the whole answer")
    ]
    table(
        f"The local page, beside `import sympy` at {sympy:.2f} s",
        ["Answer", "Time", "Ratio"],
        ([name, f"{each:.3f} s", f"{each / sympy:.2f}"] for name, each in zip(names, medians, strict=True)),
    )


if __name__ == "__main__":
    main()
