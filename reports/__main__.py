"""The process of the `derivant` command."""

import gc
import os


def launch() -> int:
    # Fits hold BLAS to one thread, so its others would only be started, and spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules and expressions live to the end, and searching them for cycles takes a quarter of a run.
    gc.disable()
    from reports.cli import cores, main

    gc.freeze()
    gc.set_threshold(200_000, 50, 100)
    gc.enable()
    status = main(cores=cores.available())
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(launch())
