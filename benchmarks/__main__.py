"""Run every benchmark, or those that are named. Each prints Markdown tables."""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version

BENCHMARKS = (
    "accuracy",
    "fits",
    "likelihoods",
    "wide",
    "small",
    "objectives",
    "indices",
    "constraints",
    "engine",
    "page",
    "nonlinear",
    "reading",
    "notes",
)
NEED_REFERENCE = ("accuracy", "nonlinear", "notes")
LIBRARIES = ("numpy", "scipy", "scikit-learn", "glum", "statsmodels", "jax", "cvxpy")


def run(name: str) -> int:
    if name in NEED_REFERENCE and not os.path.isdir(os.environ.get("DERIVANT_REFERENCE", "")):
        print(f"Skipped {name}: DERIVANT_REFERENCE does not name the folder of reference data.\n", flush=True)
        return 0
    # A process each, so that no library's thread pool or memory is left to slow the next.
    return subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"There is no benchmark {unknown[0]}. Choose from {', '.join(BENCHMARKS)}.")
    try:
        versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    except PackageNotFoundError as error:
        parser.error(f"{error.name} is not installed. Install the peers with: pip install -e '.[bench]'")
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    print(f"{machine}, {versions}\n", flush=True)
    failed = [name for name in names if run(name)]
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
