"""See that every accepted job runs to its end, whichever replica accepted it and whatever dies.

A lease that stays the same for too long, by the onlooker's own clock, lets another attempt start.
"""

import threading
import time
import uuid
from contextlib import suppress
from typing import Protocol

from brevilex.core.errors import ServerError
from brevilex.runtime.formats import FormatError
from brevilex.runtime.job_queue import Queue, attempt_key
from brevilex.runtime.logs import log
from brevilex.runtime.records import Record
from brevilex.runtime.status import CrashError, VersionError
from brevilex.runtime.store import NotFoundError, StoreError

MAX_LOSSES = 5
_LEASE_SECONDS = 15
_RENEWAL_SECONDS = 2
_ROUND_SECONDS = 1
_RELEASED = b"released"
_ORPHAN_SECONDS = 600


class Runner(Protocol):
    """Where attempts run. An attempt leaves its outcome in the store."""

    def check_ready(self) -> None: ...
    def start(self, name: str, attempt: int) -> None: ...
    def is_running(self, name: str, attempt: int) -> bool: ...
    def stop(self, name: str, attempt: int) -> None: ...

    def failure(self, name: str, attempt: int) -> Exception | None:
        """Why an attempt died, if another would fare no better just now."""

    def close(self) -> list[tuple[str, int]]:
        """The attempts that this cuts short."""


class Dispatcher:
    def __init__(self, queue: Queue, runner: Runner, slots: int, wake: threading.Event) -> None:
        self._queue, self._store, self._runner, self._slots = queue, queue.store, runner, slots
        self.wake = wake
        self.round_ended = threading.Event()  # a new one for each round
        self.trouble: Exception | None = None
        self._watched: dict[tuple[str, int], float] = {}  # and when each lease was renewed
        self._leases: dict[str, tuple[bytes | None, float]] = {}  # and since when each is the same
        self._unreadable: set[str] = set()
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._loop, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Hand the jobs that run here to another replica, or to the next start."""
        self.stopping.set()
        self.wake.set()
        self._thread.join(5)

    def _loop(self) -> None:
        while not self.stopping.is_set():
            self.wake.clear()
            try:
                self._round()
                self.trouble = None
            except FormatError as error:  # the job stays in the queue, for a newer replica
                self._unreadable.add(name := error.key.rpartition("/")[0])
                log.error("%s", error, extra={"operation": name})
                continue
            except Exception as error:
                self._leases.clear()  # their holders may be held up just as this replica is
                if str(error) != str(self.trouble):
                    log.error("Jobs are held up: %s", error, exc_info=not isinstance(error, ServerError))
                self.trouble = error
            ended, self.round_ended = self.round_ended, threading.Event()
            ended.set()
            self.wake.wait(_ROUND_SECONDS)
        for name, attempt in self._runner.close():
            with suppress(StoreError):  # then the lease runs out instead
                self._store.put(attempt_key(name, attempt), [_RELEASED])

    def _round(self) -> None:
        began = time.monotonic()
        jobs = {name: attempt for name, attempt in self._queue.scan().items() if name not in self._unreadable}
        if time.monotonic() - began > _RENEWAL_SECONDS:  # the store was away, for the others too
            self._leases.clear()
        jobs = {name: attempt for name, attempt in jobs.items() if not (attempt and self._queue.retire(name))}
        for name, attempt in [watched for watched in self._watched if jobs.get(watched[0]) != watched[1]]:
            self._forget(name, attempt)
        self._leases = {name: lease for name, lease in self._leases.items() if name in jobs}
        waiting = [name for name, attempt in jobs.items() if not attempt or self._is_lost(name, attempt)]
        for name in waiting:
            if len(self._watched) < self._slots and not self.stopping.is_set():
                self._start(name, jobs[name] + 1)

    def _is_lost(self, name: str, attempt: int) -> bool:
        now = time.monotonic()
        if self._runner.is_running(name, attempt):
            if now - self._watched.setdefault((name, attempt), now) > _RENEWAL_SECONDS:
                self._store.put(attempt_key(name, attempt), [uuid.uuid4().bytes])
                self._watched[name, attempt] = now
            return False
        failure = self._runner.failure(name, attempt)
        if isinstance(failure, VersionError):  # an upgrade is under way, and must cost no job
            self._store.put(attempt_key(name, attempt), [_RELEASED])
            failure = None
        if failure:
            self._fail(name, failure)
        if (name, attempt) in self._watched:
            self._forget(name, attempt)
        lease = self._store.get(attempt_key(name, attempt))
        return not failure and (lease == _RELEASED or self._age(name, lease) > _LEASE_SECONDS)

    def _age(self, name: str, lease: bytes | None) -> float:
        if name not in self._leases or self._leases[name][0] != lease:
            self._leases[name] = lease, time.monotonic()
        return time.monotonic() - self._leases[name][1]

    def _start(self, name: str, attempt: int) -> None:
        if self._queue.retire(name):
            return
        try:
            Record(self._store, name).job()
        except NotFoundError:  # it is being submitted, or never was
            if self._age(name, None) > _ORPHAN_SECONDS:
                self._queue.withdraw(name)
            return
        leases = [self._store.get(attempt_key(name, past)) for past in range(1, attempt)]
        if len(leases) - leases.count(_RELEASED) >= MAX_LOSSES:
            cause = f"The job's server or Ray driver died {MAX_LOSSES} times. Their logs have the cause."
            self._fail(name, CrashError(cause))
            return
        self._runner.check_ready()
        if self._store.create(attempt_key(name, attempt), uuid.uuid4().bytes):
            self._runner.start(name, attempt)
            self._watched[name, attempt] = time.monotonic()
            log.info("A job started", extra={"operation": name, "attempt": attempt})

    def _fail(self, name: str, failure: Exception) -> None:
        try:
            Record(self._store, name).finish(failure)
        except NotFoundError:
            self._queue.withdraw(name)
        self._queue.retire(name)

    def _forget(self, name: str, attempt: int) -> None:
        del self._watched[name, attempt]
        self._runner.stop(name, attempt)
