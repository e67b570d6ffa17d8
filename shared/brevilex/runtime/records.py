"""What the store holds of one job: an operation, a run of a sweep, or a quick call on a large input.

Under the job's name, `job` is written before anyone is told of it, `progress` is overwritten while it runs,
and `final` is written by whichever of success, failure and cancellation comes first.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import grpc
from google.longrunning.operations_pb2 import Operation

from brevilex.runtime.formats import stamped
from brevilex.runtime.logs import log
from brevilex.runtime.status import VERSION, status_of
from brevilex.runtime.store import NotFoundError, Store, read_record
from brevilex.v1.common_pb2 import Progress, ResultFolder
from brevilex.v1.jobs_pb2 import StoredJob, StoredResponse


@dataclass(frozen=True)
class Record:
    """It also serves as the job's `Checkpoints`."""

    store: Store
    name: str

    def exists(self) -> bool:
        return self.store.size(f"{self.name}/job") is not None

    def create(self, job: StoredJob) -> bool:
        job.create_time.GetCurrentTime()
        return self.store.create(f"{self.name}/job", stamped(job.SerializeToString()))

    def job(self) -> StoredJob:
        if not (stored := read_record(self.store, f"{self.name}/job")):
            raise NotFoundError(f"There is no job {self.name}.")
        return StoredJob.FromString(stored)

    def progress(self) -> Progress:
        if stored := read_record(self.store, f"{self.name}/progress"):
            return Progress.FromString(stored)
        job = self.job()
        return Progress(command=job.command, state="queued", create_time=job.create_time)

    def report(self, progress: Progress) -> None:
        progress.heartbeat_time.GetCurrentTime()
        self.store.put(f"{self.name}/progress", [stamped(progress.SerializeToString())])

    def final(self) -> Operation | None:
        stored = read_record(self.store, f"{self.name}/final")
        return Operation.FromString(stored) if stored else None

    def has_ended(self) -> bool:
        """It may have been deleted since, too."""
        return bool(self.final()) or not self.exists()

    def result(self) -> ResultFolder:
        """Empty unless the job has succeeded."""
        return StoredResponse.FromString((self.final() or Operation()).response.value).result

    def operation(self) -> Operation:
        if not (operation := self.final()):
            operation = Operation(name=self.name)
            operation.metadata.Pack(self.progress())
        return operation

    def finish(self, outcome: Any, progress: Progress | None = None) -> None:
        """Record a response or an error, unless the job has ended already."""
        operation, progress = Operation(name=self.name, done=True), progress or self.progress()
        progress.state = "finished"
        progress.end_time.GetCurrentTime()
        operation.metadata.Pack(progress)
        if isinstance(outcome, BaseException):
            code, operation.error.message = status_of(outcome, self.name)
            operation.error.code = code.value[0]
        else:
            operation.response.Pack(outcome)
        self.store.delete(f"{self.name}/checkpoints")  # first, since they may be what fills the store
        self.store.create(f"{self.name}/final", stamped(operation.SerializeToString()))

    def replace(self, job: StoredJob) -> None:
        """Make the job ready to run, or to go on from its checkpoints if it was interrupted."""
        job.create_time.GetCurrentTime()
        self.store.put(f"{self.name}/job", [stamped(job.SerializeToString())])
        self.store.delete(f"{self.name}/final")

    def load(self, name: str) -> bytes | None:
        if checkpoint := self.store.get(self._checkpoint(name)):
            log.info("A job resumes from its checkpoint", extra={"operation": self.name})
        return checkpoint

    def save(self, name: str, data: bytes) -> None:
        self.store.put(self._checkpoint(name), [data])
        if self.has_ended():  # cancelled meanwhile
            self.store.delete(f"{self.name}/checkpoints")

    def _checkpoint(self, name: str) -> str:
        """Another version starts over, since it may train in another way."""
        return f"{self.name}/checkpoints/{hashlib.sha256(f'{VERSION} {name}'.encode()).hexdigest()}"


def state_of(operation: Operation) -> str:
    """queued, running, succeeded, failed, cancelled or unreadable."""
    if (state := Progress.FromString(operation.metadata.value).state) != "finished":
        return state
    if operation.HasField("response"):
        return "succeeded"
    return "cancelled" if operation.error.code == grpc.StatusCode.CANCELLED.value[0] else "failed"
