import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from brevilex.core.services import service_modules
from tests.interfaces import running_server

settings.register_profile(
    "brevilex", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("brevilex")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips((yield))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers and compiled kernels, so one worker runs them all."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


def _without_skips(report):
    if report.skipped and os.environ.get("BREVILEX_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip counts as a failure here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BREVILEX_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the reference data: set BREVILEX_REFERENCE_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def inputs():
    """Small files as people really save them, with their right readings in expected.json."""
    return Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"needs the program {name}")


@pytest.fixture(scope="session")
def older_python():
    return os.environ.get("BREVILEX_OLDER_PYTHON") or pytest.skip(
        "needs kenlm and stitch_core: run `make .venv-older/installed`"
    )


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    """The address of a real `brevilex serve`, with only the service under test if there is one."""
    services = service_modules().keys() & {request.path.parent.name.replace("_", "-")}
    with running_server(tmp_path_factory.mktemp("store"), *services) as (address, _):
        yield address
