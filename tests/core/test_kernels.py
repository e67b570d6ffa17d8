"""Kernels are compiled once, wherever the package lies, and never outlive their source."""

import os
import subprocess
import sys

import pytest

KERNEL = """
from brevilex.core.kernels import kernel
from brevilex.trial.constants import STEP

@kernel
def step(number):
    return number + STEP
"""


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "site/brevilex/trial").mkdir(parents=True)
    (folder / "kernels.py").write_text(KERNEL)
    (folder / "constants.py").write_text("STEP = 1")
    return folder


def run(package, home):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    done = subprocess.run(
        [sys.executable, "-B", "-c", "from brevilex.trial.kernels import step; print(step(1))"],
        env={**environment, "PYTHONPATH": str(package.parents[1]), "HOME": str(home)},
        capture_output=True,
        text=True,
        check=True,
    )
    return int(done.stdout), done.stderr


def make_read_only(package):
    """Permissions would not stop root, but a file where the cache's folder should be stops anyone."""
    (package / "__pycache__").touch()


@pytest.mark.parametrize("read_only", [False, True])
def test_compiling_is_announced_and_happens_once(package, tmp_path, read_only):
    if read_only:
        make_read_only(package)
    answer, said = run(package, tmp_path)
    assert (answer, said.count("Compiling")) == (2, 1)
    assert run(package, tmp_path) == (2, "")


def test_kernels_run_where_nothing_can_be_written(package):
    make_read_only(package)
    answer, said = run(package, package / "__pycache__")
    assert answer == 2
    assert "NUMBA_CACHE_DIR" in said


def test_a_constant_changed_in_another_file_takes_effect(package, tmp_path):
    run(package, tmp_path)
    (package / "constants.py").write_text("STEP = 5")
    assert run(package, tmp_path)[0] == 6
