"""Run a script around a library that has no build for our Python.

The process of its own can also be stopped, and its crashes end nothing else.
"""

import os
import subprocess
import time
from contextlib import suppress
from math import inf
from pathlib import Path

from brevilex.core.context import Context
from brevilex.core.errors import InputError

VARIABLE = "BREVILEX_OLDER_PYTHON"


class ScriptError(Exception):
    def __init__(self, status: int, output: str) -> None:
        self.status, self.output = status, output


def run_script(script: Path, folder: Path, library: str, context: Context, seconds: float = inf) -> None:
    """The script gets `folder`, with its inputs, as its argument. Past `seconds` there is a TimeoutError."""
    missing = InputError(
        f"This needs {library}, which has no build for Python 3.14. Run `python3.12 -m venv older` and "
        f"`older/bin/pip install {library}`, and set {VARIABLE} to the full path of older/bin/python."
    )
    log, deadline = folder / "log", time.monotonic() + seconds
    with log.open("wb") as stream:
        try:
            command = [os.environ[VARIABLE], "-I", str(script), str(folder)]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
        except KeyError, OSError:
            raise missing from None
    with child:
        try:
            while child.poll() is None:
                context.check_cancelled()
                if time.monotonic() > deadline:
                    raise TimeoutError
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.1)
        finally:
            child.kill()
    if child.returncode:
        output = log.read_text("utf-8", "replace").strip()
        if output.endswith(f"No module named '{library}'"):
            raise missing
        raise ScriptError(child.returncode, output)
