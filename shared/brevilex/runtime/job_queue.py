"""The unfinished jobs, as the store holds them.

`queue/ID.0` holds the command of an unfinished job. `queue/ID.N` claims its Nth attempt: only one replica
can create it, and while the attempt lives it is rewritten as a lease.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from brevilex.runtime.formats import FormatError
from brevilex.runtime.logs import log
from brevilex.runtime.metrics import Metrics
from brevilex.runtime.records import Record, state_of
from brevilex.runtime.store import NotFoundError, Store, StoreFullError
from brevilex.v1.common_pb2 import Progress


class Queue:
    """The unfinished jobs of some commands."""

    def __init__(self, store: Store, commands: Collection[str], metrics: Metrics) -> None:
        self.store, self._commands, self._metrics = store, commands, metrics
        self._command_of: dict[str, str] = {}

    def add(self, name: str, command: str) -> None:
        if self.store.size(attempt_key(name, 0)) is None:  # even a write that is refused needs room
            self.store.create(attempt_key(name, 0), command.encode())

    def withdraw(self, name: str) -> None:
        """Drop an entry that has no job, unless a repeated request brings the job just then."""
        self.store.delete(attempt_key(name, 0))
        with suppress(NotFoundError):
            self.add(name, Record(self.store, name).job().command)

    def scan(self, *, every_command: bool = False) -> dict[str, int]:
        """Each job's latest attempt, oldest job first."""
        attempts = defaultdict(list)
        for entry in self.store.names("queue"):
            job_id, _, attempt = entry.partition(".")
            if attempt.isdecimal():
                attempts[f"operations/{job_id}"].append(int(attempt))
        for name in [name for name in attempts if 0 not in attempts[name]]:
            if self.store.size(attempt_key(name, 0)) is None:  # the claims of a job that has ended
                for number in attempts[name]:
                    self.store.delete(attempt_key(name, number))
            del attempts[name]
        known = self._command_of
        self._command_of = known = {name: known.get(name) or self._command(name) for name in attempts}
        return {
            name: max(attempts[name]) for name in attempts if every_command or known[name] in self._commands
        }

    def progress(self) -> Iterator[Progress]:
        for name in self.scan():
            with suppress(NotFoundError, FormatError):
                yield Record(self.store, name).progress()

    def needed_items(self) -> dict[str, str]:
        """The stored inputs of unfinished jobs, each with the reason to keep it."""
        needed: dict[str, str] = {}
        for name in self.scan(every_command=True):
            with suppress(NotFoundError):
                if not (record := Record(self.store, name)).final():
                    reason = f"{name} needs it. Let that job finish, or cancel it first."
                    needed |= dict.fromkeys(record.job().input_ids, reason)
        return needed

    def retire(self, name: str) -> bool:
        """Take a job off the queue if it has ended. One replica counts it."""
        if not (final := Record(self.store, name).final()):
            return False
        if command := self._command(name):
            self.store.delete(attempt_key(name, 0))
            try:
                first = self.store.create(f"{name}/counted", uuid.uuid4().bytes)
            except StoreFullError:
                first = True
            if first:
                self._metrics.count_job(command, outcome := state_of(final))
                about = {"operation": name, "command": command, "outcome": outcome}
                log.info("A job ended", extra={**about, "error": final.error.message})
        return True

    def _command(self, name: str) -> str:
        return (self.store.get(attempt_key(name, 0)) or b"").decode()


def attempt_key(name: str, attempt: int) -> str:
    return f"queue/{name.removeprefix('operations/')}.{attempt}"
