"""Run every benchmark, or those that are named."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from importlib.metadata import version

BENCHMARKS = ("accuracy", "fits", "objectives", "engine", "nonlinear", "reading")
LIBRARIES = ("numpy", "scipy", "scikit-learn", "glum", "statsmodels", "jax")


def main() -> int:
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n",
        flush=True,
    )
    # A process each, so that no library's thread pool or memory is left to slow the next.
    runs = [
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]) for name in sys.argv[1:] or BENCHMARKS
    ]
    return int(any(run.returncode for run in runs))


if __name__ == "__main__":
    sys.exit(main())
