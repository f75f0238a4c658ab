import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

gc.set_threshold(200_000, 50, 100)  # as the command does: expressions are many and live long

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data with published answers."""
    folder = os.environ.get("DERIVANT_REFERENCE", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("DERIVANT_REFERENCE does not name the folder of reference data")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything that a test needs is there, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("DERIVANT_NO_SKIPS"):
        report.outcome = "failed"
    return report
