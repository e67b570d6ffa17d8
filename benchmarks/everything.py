"""Time every analysis through Python, the command line and gRPC, on three sizes of input.

The first run is the small job in a new process, with no compiled kernels. Later runs of Python and gRPC are
calls to a process that has run the small job already; the command line always starts a process. Seconds are
by the clock, without a report, and memory is the peak of all the processes that take part.
"""

import importlib
import multiprocessing
import os
import pkgutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args
from unittest import mock

import cyclopts
import psutil

from benchmarks import cases
from benchmarks.cases import Job, Size
from brevilex.results.analysis import describe
from brevilex.results.result import Result
from brevilex.runtime.client import Client
from tests.interfaces import brevilex, command_line, running_server

Interface = Literal["python", "cli", "grpc"]
Function = Callable[..., Result]
Runner = Callable[[Job], object]

_latest: list[Result] = []


def _call(function: Function, job: Job) -> None:
    _latest[:] = [function(*job.inputs, **job.options)]


def _report_bytes() -> int:
    return len(_latest[0].to_files()["report.html"])


@contextmanager
def python(function: Function, folder: Path) -> Iterator[tuple[Runner, Callable[[], int] | None]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield (
            lambda job: pool.submit(_call, function, job).result(),
            lambda: pool.submit(_report_bytes).result(),
        )


@contextmanager
def cli(function: Function, folder: Path) -> Iterator[tuple[Runner, None]]:
    def run(job: Job) -> None:
        out = tempfile.mkdtemp(dir=folder)
        brevilex(*command_line(function, *job.inputs, **job.options), "--no-report", "--out", out)

    yield run, None


@contextmanager
def grpc(function: Function, folder: Path) -> Iterator[tuple[Runner, None]]:
    services = {describe(function).service} - {"check"}
    with (
        running_server(tempfile.mkdtemp(dir=folder), *services, stderr=subprocess.DEVNULL) as (address, _),
        Client(address) as client,
    ):
        yield lambda job: client.run(function, *job.inputs, **job.options), None


INTERFACES: dict[Interface, Any] = {"python": python, "cli": cli, "grpc": grpc}


def measure(work: Callable[[], object]) -> str:
    """The seconds, and the most MiB that this process's descendants held together."""
    ended, peak = threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while True:
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                peak = max(peak, sum(child.memory_info().rss for child in children))
            if ended.wait(0.05):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        work()
        seconds = time.perf_counter() - start
    finally:
        ended.set()
        watcher.join()
    return f"{seconds:.3f}\t{peak >> 20}"


def first_run(function: Function, interface: Interface, job: Job, folder: Path) -> str:
    with (
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
        INTERFACES[interface](function, folder) as (run, _),
    ):
        return measure(partial(run, job))


def time_analysis(
    function: Function,
    make: Callable[[Size, Path], Job],
    interfaces: Sequence[Interface],
    sizes: Sequence[Size],
    first: bool,
    folder: Path,
) -> Iterator[tuple[str, ...]]:
    jobs = {size: make(size, Path(tempfile.mkdtemp(dir=folder))) for size in dict.fromkeys(["small", *sizes])}
    small = jobs["small"]
    for interface in interfaces:
        if first:
            yield interface, "first", small.about, first_run(function, interface, small, folder)
        if not sizes:
            continue
        with INTERFACES[interface](function, folder) as (run, _):
            run(small)  # compiling leaves memory behind, so it is done in a process of its own
        with INTERFACES[interface](function, folder) as (run, report):
            run(small)
            for size in sizes:
                yield interface, size, jobs[size].about, measure(partial(run, jobs[size]))
            if report:
                page: list[int] = []
                figures = measure(lambda: page.append(report()))  # noqa: B023 (called at once)
                yield "report", sizes[-1], f"a page of {page[0] // 1000:,} kB", figures


def main(
    *names: str,
    interfaces: tuple[Interface, ...] = get_args(Interface),
    sizes: tuple[Size, ...] = get_args(Size),
    first: bool = True,
) -> None:
    """Print a row of tab-separated values for each measurement.

    Args:
        names: Services, or analyses such as morphology.entropy; all by default.
    """
    wanted = [name.replace("-", "_").partition(".") for name in names]
    print("command\tinterface\trun\tinput\tseconds\tmib")
    for module in pkgutil.iter_modules(cases.__path__):
        chosen = [analysis for service, _, analysis in wanted if service == module.name]
        if wanted and not chosen:
            continue
        for function, make in importlib.import_module(f"{cases.__name__}.{module.name}").CASES.items():
            if not wanted or {"", function.__name__} & {*chosen}:
                with tempfile.TemporaryDirectory() as folder:
                    for row in time_analysis(function, make, interfaces, sizes, first, Path(folder)):
                        print(describe(function).command, *row, sep="\t", flush=True)


if __name__ == "__main__":
    app = cyclopts.App(default_parameter=cyclopts.Parameter(consume_multiple=True))
    app.default(main)
    app()
