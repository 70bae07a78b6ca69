import os
from pathlib import Path

import pytest
from hypothesis import settings

import stc

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return Path(stc.__file__).parent / "sample"


@pytest.fixture
def workspace(sample, tmp_path):
    return stc.index(sample, tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared_workspace(sample, tmp_path_factory):
    """Read only, with R1 to R3 ready."""
    workspace = stc.index(sample, tmp_path_factory.mktemp("shared") / "workspace")
    workspace.train("R1")
    return workspace


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    required = os.environ.get("STC_TEST_EVERYTHING") and any(map(item.get_closest_marker, ("server", "browser")))
    if report.skipped and required:
        report.outcome, report.longrepr = "failed", f"Skipped, though CI must run it: {report.longrepr}"
    return report
