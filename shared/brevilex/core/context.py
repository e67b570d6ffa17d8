"""What a running analysis may ask of its surroundings."""

import functools
import hashlib
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from brevilex.core.errors import CancelledError

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


ProgressListener = Callable[[str, int, int], None]
"""Told a step's label, how much of it is done, and its total."""
MetricListener = Callable[[str, float], None]
"""Told a measure of a run in progress, such as `loss`."""


class Checkpoints(Protocol):
    """Where one run keeps its latest state, so that it can go on after an interruption."""

    def load(self, name: str) -> bytes | None: ...
    def save(self, name: str, data: bytes) -> None: ...


class Cluster(Protocol):
    """Other machines that can run shards."""

    def map[Shard, Outcome](
        self, function: Callable[[Shard], Outcome], shards: Sequence[Shard], advance: Callable[[int], None]
    ) -> list[Outcome]: ...


@functools.cache
def usable_cores() -> int:
    """A container sees all of its node's cores, but may use only its quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except OSError, ValueError:  # no such file, or "max"
        return cores
    return min(cores, math.ceil(quota / period))


@dataclass(frozen=True)
class Context:
    """Random streams, parallel shards, progress, cancellation and warnings for one run.

    A result must not depend on `threads`. So shards have a fixed size, draw from their own
    `rng(name, index)` and are combined in order, and warnings are given outside them.
    """

    seed: int = 0
    threads: int = field(default_factory=usable_cores)
    on_progress: ProgressListener | None = None
    on_metric: MetricListener | None = None
    checkpoints: Checkpoints | None = None
    cluster: Cluster | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    warnings: list[str] = field(default_factory=list)
    _abandoned: threading.Event = field(default_factory=threading.Event)
    _worker: threading.local = field(default_factory=threading.local)

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine, a shard has the random streams and nothing else."""
        return Context, (self.seed, 1)

    def for_run(self, *, seed: int, threads: int) -> Context:
        """A fresh context with this one's listener and cancel switch."""
        return replace(self, seed=seed, threads=threads, warnings=[], _abandoned=threading.Event())

    def rng(self, *keys: int | str) -> np.random.Generator:
        """A random stream that depends only on the seed and the keys."""
        digest = hashlib.sha256(repr((self.seed, *map(str, keys))).encode()).digest()
        return np.random.default_rng(int.from_bytes(digest))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def check_cancelled(self) -> None:
        if self.cancelled.is_set() or self._abandoned.is_set():
            raise CancelledError

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Show a step. The function yielded advances it, from any thread, and stops a cancelled run."""
        lock = threading.Lock()
        done = 0

        def advance(amount: int) -> None:
            nonlocal done
            self.check_cancelled()
            if self.on_progress:
                with lock:
                    done += amount
                    self.on_progress(label, done, total)

        advance(0)
        yield advance
        advance(total - done)

    def map[Shard, Outcome](
        self,
        function: Callable[[Shard], Outcome],
        shards: Sequence[Shard],
        label: str | None = None,
        *,
        portable: bool = False,
    ) -> list[Outcome]:
        """Apply a function to independent shards, in parallel, keeping their order.

        A label shows the shards' progress. A map inside a shard runs on that shard's thread. A `portable`
        function has no effect but its outcome, so a copy of it may run on the cluster's other machines.
        """
        cluster = self.cluster if portable and not getattr(self._worker, "busy", False) else None
        run = cluster.map if cluster else self._map
        if label is None:
            return run(function, shards, lambda _: self.check_cancelled())
        with self.progress(label, len(shards)) as advance:
            return run(function, shards, advance)

    def _map[Shard, Outcome](
        self, function: Callable[[Shard], Outcome], shards: Sequence[Shard], advance: Callable[[int], None]
    ) -> list[Outcome]:
        def run(shard: Shard) -> Outcome:
            self.check_cancelled()
            outcome = function(shard)
            advance(1)
            return outcome

        if self.threads == 1 or len(shards) < 2 or getattr(self._worker, "busy", False):
            return [run(shard) for shard in shards]
        pool = ThreadPoolExecutor(self.threads, initializer=setattr, initargs=(self._worker, "busy", True))
        try:
            futures = [pool.submit(run, shard) for shard in shards]
            # Windows delivers Ctrl-C only between waits.
            for future in futures:
                while not wait([future], timeout=0.2).done:
                    pass
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            self._abandoned.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
