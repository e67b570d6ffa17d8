"""A sweep as the store holds it: the names of its runs, and a heartbeat while it goes on."""

import contextlib
import functools
import hashlib
import itertools
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

from brevilex.runtime.formats import FormatError, stamped
from brevilex.runtime.heartbeat import heartbeat
from brevilex.runtime.records import Record
from brevilex.runtime.store import NotFoundError, Store, StoreError, read_record
from brevilex.v1.common_pb2 import Progress

RunJobs = Callable[[Sequence[Record]], Iterator[Record]]
"""Runs jobs, and yields each when it has ended."""

PATIENCE_SECONDS = 3600
"""How long a sweep waits for Ray or the store, and so how long a silent one may still be alive."""
_FORGOTTEN_SECONDS = 24 * 3600
_RUNS_ASKED_FOR_LOSS = 8


@dataclass(frozen=True)
class Plan:
    store: Store
    runs: Sequence[Record]

    @classmethod
    def load(cls, store: Store, name: str) -> Plan:
        if not (names := read_record(store, f"{name}/runs")):
            raise NotFoundError(
                f"{store.location} has no {name}. Use s3://, or a folder that all nodes share."
            )
        return cls(store, [Record(store, run) for run in names.decode().split()])

    @functools.cached_property
    def name(self) -> str:
        return f"sweeps/{hashlib.sha256(self._listing()).hexdigest()[:32]}"

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Store the plan. While it is held, no server deletes its inputs or its runs' results."""
        self.store.put(f"{self.name}/runs", [stamped(self._listing())])
        self._report(Progress(state="queued"))
        try:
            yield
        finally:
            self.store.delete(f"running-{self.name}")

    def note_driver(self, attempt: int) -> None:
        self.store.put(f"{self.name}/driver", [stamped(b"%d" % attempt)])

    def latest_driver(self) -> int:
        """The attempt that was last submitted to Ray."""
        return int(read_record(self.store, f"{self.name}/driver") or 0)

    def unfinished(self) -> list[Record]:
        return [run for run in self.runs if not run.final()]

    def progress(self) -> Progress:
        return _progress(self.store, self.name)

    def run(self, run_jobs: RunJobs) -> Generator[Record]:
        """Run what has not ended. The heartbeat is for the metrics of any server on this store."""
        left, total = dict.fromkeys(self.unfinished()), len(self.runs)

        def beat(state: str = "running") -> None:
            first_runs = (run.progress() for run in itertools.islice(list(left), _RUNS_ASKED_FOR_LOSS))
            loss = next((run.loss for run in first_runs if run.HasField("loss")), None)
            self._report(Progress(state=state, done=total - len(left), total=total, loss=loss))

        try:
            with heartbeat(beat):
                for run in run_jobs(list(left)) if left else ():
                    left.pop(run, None)
                    yield run
        finally:
            with contextlib.suppress(StoreError):
                beat("finished")

    def _report(self, progress: Progress) -> None:
        progress.command = "sweep"
        progress.heartbeat_time.GetCurrentTime()
        self.store.put(f"running-{self.name}", [stamped(progress.SerializeToString())])

    def _listing(self) -> bytes:
        return "\n".join(run.name for run in self.runs).encode()


def running_sweeps(store: Store) -> Iterator[Progress]:
    """One that died counts as running, and so as stalled, for a day."""
    for name in _held_sweeps(store):
        with contextlib.suppress(FormatError):
            if _silence(progress := _progress(store, name)) < _FORGOTTEN_SECONDS:
                yield progress


def needed_items(store: Store) -> dict[str, str]:
    """The inputs and results of the sweeps that are going on, each with the reason to keep it."""
    reason = "a sweep needs it. Let the sweep end, or stop it first. One that was killed counts for an hour."
    needed: dict[str, str] = {}
    for name in _held_sweeps(store):
        if _silence(_progress(store, name)) < PATIENCE_SECONDS:
            for run in Plan.load(store, name).runs:
                with contextlib.suppress(NotFoundError):  # not stored yet
                    needed |= dict.fromkeys([*run.job().input_ids, run.result().folder_id], reason)
    return needed


def _held_sweeps(store: Store) -> list[str]:
    return [f"sweeps/{name}" for name in store.names("running-sweeps")]


def _progress(store: Store, name: str) -> Progress:
    return Progress.FromString(read_record(store, f"running-{name}") or b"")


def _silence(progress: Progress) -> float:
    return time.time() - progress.heartbeat_time.seconds
