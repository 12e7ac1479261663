import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from medleaf.settings import Settings

if "PYTEST_XDIST_WORKER" in os.environ:
    # Set before torch is imported. If each worker and its servers took every core, they would slow one another down.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.support.captions", "tests.support.store", "tests.support.tagger"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

DEAD_PORT = "http://127.0.0.1:9/"


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test sees the developer's settings or models, and none can reach NLM."""
    with pytest.MonkeyPatch.context() as patch:
        for name, field in Settings.model_fields.items():
            patch.delenv(f"MEDLEAF_{name.upper()}", raising=False)
            if str(field.default).startswith("https://"):
                patch.setenv(f"MEDLEAF_{name.upper()}", DEAD_PORT)
        patch.setenv("MEDLEAF_HOME", str(tmp_path_factory.mktemp("empty-home")))
        yield


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("MEDLEAF_TEST_DATA"):
        pytest.skip("needs the public data sets: set MEDLEAF_TEST_DATA to their folder")
    return Path(os.environ["MEDLEAF_TEST_DATA"]).resolve()


def pytest_make_parametrize_id(val, argname):
    """Every xdist worker must collect the same names, and the bytes of a gzip or zip file include the time."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, everything but a GPU is there, so any other skip is a fault."""
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
