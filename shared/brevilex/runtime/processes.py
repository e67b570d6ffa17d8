"""Run jobs on this machine, each in a process of its own, so that a job can only crash itself."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from brevilex.core.context import Context, usable_cores
from brevilex.runtime.status import CrashError, ExhaustedError, obstacle_of

_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_REUSED_BELOW_BYTES = 2**30
_GRACE_SECONDS = 0.5
_KILLED = -9
_CALL = 0  # the attempts of jobs count from 1


class _Worker:
    def __init__(self, arguments: Sequence[str], on_change: Callable[[], None]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "brevilex.runtime.worker", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "BREVILEX_TOKEN": ""},
            start_new_session=True,
        )
        self.idle = threading.Event()
        self.failure: Exception | None = None
        threading.Thread(target=self._listen, args=[on_change], daemon=True).start()

    def give(self, name: str, threads: int) -> None:
        assert self.process.stdin
        self.idle.clear()
        with contextlib.suppress(OSError, ValueError):  # it has died, which `failure` will say
            self.process.stdin.write(json.dumps([name, threads]).encode() + b"\n")

    def _listen(self, on_change: Callable[[], None]) -> None:
        assert self.process.stdout
        with self.process:
            for _ in self.process.stdout:
                self.idle.set()
                on_change()
        self.failure = self.failure or _cause(self.process.returncode)
        on_change()


class Processes:
    """A `Runner`. Processes are used again, since loading the kernels takes longer than many jobs."""

    def __init__(
        self,
        location: str,
        services: Sequence[str],
        on_change: Callable[[], None],
        *,
        threads: int | None = None,
        memory: int | None = None,
    ) -> None:
        self._arguments, self._on_change = [location, *services], on_change
        self._threads = threads or usable_cores()
        self._spare: list[_Worker] = []
        self._busy: dict[tuple[str, int], _Worker] = {}
        self._closed = threading.Event()
        if memory := memory or _container_memory():
            threading.Thread(target=self._guard, args=[memory], daemon=True).start()

    def warm_up(self) -> None:
        """Have a process ready for the first job."""
        self._spare.append(_Worker(self._arguments, self._on_change))

    def run(self, name: str, context: Context) -> None:
        """Run a call's job to its end, from any thread."""
        self.start(name, _CALL)
        try:
            while not (worker := self._busy[name, _CALL]).idle.wait(0.05):
                context.check_cancelled()
                if worker.failure:
                    raise worker.failure
        finally:
            self.stop(name, _CALL)

    def check_ready(self) -> None:
        """This machine always is."""

    def start(self, name: str, attempt: int) -> None:
        worker = self._take()
        worker.give(name, self._threads)
        self._busy[name, attempt] = worker

    def is_running(self, name: str, attempt: int) -> bool:
        worker = self._busy.get((name, attempt))
        return worker is not None and not worker.idle.is_set() and not worker.failure

    def failure(self, name: str, attempt: int) -> Exception | None:
        worker = self._busy.get((name, attempt))
        return worker.failure if worker else None

    def stop(self, name: str, attempt: int) -> None:
        if worker := self._busy.pop((name, attempt), None):
            ended = not worker.failure and worker.idle.wait(_GRACE_SECONDS)
            if ended and not self._closed.is_set() and _resident(worker.process.pid) < _REUSED_BELOW_BYTES:
                self._spare.append(worker)
            else:
                worker.process.kill()

    def close(self) -> list[tuple[str, int]]:
        self._closed.set()
        # Calls are left to finish within the server's grace.
        jobs = {key: worker for key, worker in self._busy.copy().items() if key[1] != _CALL}
        for worker in [*self._spare, *jobs.values()]:
            worker.process.kill()
        return list(jobs)

    def _take(self) -> _Worker:
        try:
            while (worker := self._spare.pop()).failure:
                pass
        except IndexError:
            return _Worker(self._arguments, self._on_change)
        return worker

    def _guard(self, limit: int) -> None:
        """At a container's limit the system may end every process in it, so end the largest job first."""
        while not self._closed.wait(0.1):
            workers = [worker for worker in [*self._spare, *self._busy.copy().values()] if not worker.failure]
            sizes = {worker: _resident(worker.process.pid) for worker in workers}
            if sizes and _resident(os.getpid()) + sum(sizes.values()) > limit:
                largest = max(sizes, key=lambda worker: (worker.idle.is_set(), sizes[worker]))
                largest.failure = ExhaustedError(
                    f"The job ran out of memory: it held {sizes[largest] >> 20:,} MiB, and the limit for all "
                    f"jobs and their server is {limit >> 20:,} MiB."
                )
                largest.process.kill()


def _cause(status: int) -> Exception:
    if status == _KILLED:
        return ExhaustedError("The job's process was killed, most likely for want of memory.")
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return obstacle_of(status) or CrashError(f"The job's process crashed ({cause}).")


def _resident(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def _container_memory() -> int | None:
    for path in _LIMIT_FILES:
        with contextlib.suppress(OSError, ValueError):
            if (limit := int(Path(path).read_text())) < psutil.virtual_memory().total:
                return limit * 9 // 10
    return None
