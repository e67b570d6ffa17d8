"""Long runs as google.longrunning operations, kept in the store."""

import hashlib
import re
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from google.longrunning import operations_pb2
from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from brevilex.core.errors import CancelledError, InputError
from brevilex.runtime.dispatcher import Dispatcher
from brevilex.runtime.formats import FormatError, stamped
from brevilex.runtime.job_queue import Queue
from brevilex.runtime.logs import log
from brevilex.runtime.records import Record
from brevilex.runtime.status import OBSTACLES, ExhaustedError, status_of
from brevilex.runtime.store import NotFoundError, StoreFullError, read_record
from brevilex.v1.common_pb2 import Progress
from brevilex.v1.jobs_pb2 import StoredJob

_LONGEST_WAIT_SECONDS = 30
_WAITING_CALLS = 32
_PAGE_SIZE = 100
_PAGE_BYTES = 2**21


class Jobs:
    """Beside `submit`, its methods are those of the Operations service."""

    def __init__(self, queue: Queue, dispatcher: Dispatcher, most_unfinished: int) -> None:
        self._store, self._queue, self._dispatcher = queue.store, queue, dispatcher
        self._most_unfinished = most_unfinished
        self._submitting = threading.Lock()
        self._waiting = threading.BoundedSemaphore(_WAITING_CALLS)

    def submit(self, job: StoredJob, request_id: str) -> Operation:
        """Each step can be repeated, so a repeated request finishes what a dead replica began."""
        name = f"operations/{time.time_ns():016x}{uuid.uuid4().hex[:16]}"  # sorts by age
        claim = f"requests/{hashlib.sha256(request_id.encode()).hexdigest()}" if request_id else None
        record = Record(self._store, self._name_for(claim, job, name) if claim else name)
        with self._submitting:
            if not record.exists():
                self._accept(record, job, claim)
        operation = record.operation()
        if claim and not operation.done:  # its entry may have been withdrawn just before the job came
            self._queue.add(record.name, job.command)
        self._dispatcher.wake.set()
        return operation

    def get_operation(self, request: operations_pb2.GetOperationRequest) -> Operation:
        return self._record(request.name).operation()

    def wait_operation(self, request: operations_pb2.WaitOperationRequest) -> Operation:
        record, seconds = self._record(request.name), float(_LONGEST_WAIT_SECONDS)
        if request.HasField("timeout"):
            seconds = min(seconds, request.timeout.ToNanoseconds() / 1e9)
        deadline = time.monotonic() + seconds
        # Waiting is best effort: it must not take every thread from the other calls.
        if self._waiting.acquire(blocking=False):
            try:
                while (left := deadline - time.monotonic()) > 0 and not self._dispatcher.stopping.is_set():
                    round_ended = self._dispatcher.round_ended  # before the look, or its news could be missed
                    if final := record.final():
                        return final
                    if not record.exists():
                        break
                    round_ended.wait(min(left, 1))
            finally:
                self._waiting.release()
        operation = record.operation()
        if not operation.done and isinstance(trouble := self._dispatcher.trouble, OBSTACLES):
            raise type(trouble)(f"{record.name} is held up. {trouble}")
        return operation

    def list_operations(self, request: operations_pb2.ListOperationsRequest) -> Any:
        if request.filter or request.page_size < 0:
            raise InputError("ListOperations takes no filter, and no negative page size.")
        page, size = operations_pb2.ListOperationsResponse(), 0
        for key in (key for key in self._store.names("operations") if key >= request.page_token):
            if len(page.operations) >= (request.page_size or _PAGE_SIZE) or size > _PAGE_BYTES:
                page.next_page_token = key
                break
            with suppress(NotFoundError):
                page.operations.append(self._listed(f"operations/{key}"))
                size += page.operations[-1].ByteSize()
        return page

    def cancel_operation(self, request: operations_pb2.CancelOperationRequest) -> Empty:
        self._record(request.name).finish(CancelledError())
        self._queue.retire(request.name)
        self._dispatcher.wake.set()
        return Empty()

    def delete_operation(self, request: operations_pb2.DeleteOperationRequest) -> Empty:
        if not self._record(request.name).operation().done:
            raise InputError(f"{request.name} has not finished. Cancel it first.")
        self._queue.retire(request.name)
        if claim := read_record(self._store, f"{request.name}/request-id"):
            self._store.delete(claim.decode())
        self._store.delete(f"{request.name}/job")
        self._store.delete(request.name)
        return Empty()

    def _name_for(self, claim: str, job: StoredJob, fresh_name: str) -> str:
        digest = hashlib.sha256(job.command.encode() + job.request).hexdigest()
        if self._store.size(claim) is None:
            self._store.create(claim, stamped(f"{fresh_name} {digest}".encode()))
        name, _, first_digest = (read_record(self._store, claim) or b"").decode().partition(" ")
        if first_digest != digest:
            raise InputError(f"This request id belongs to {name}, a different request.")
        return name

    def _accept(self, record: Record, job: StoredJob, claim: str | None) -> None:
        if len(self._queue.scan().keys() - {record.name}) >= self._most_unfinished:
            raise ExhaustedError(
                f"The queue is at its limit of {self._most_unfinished} unfinished jobs. Try later."
            )
        if claim:
            self._store.put(f"{record.name}/request-id", [stamped(claim.encode())])
        self._queue.add(record.name, job.command)  # first, so that no job exists outside the queue
        try:
            if record.create(job):
                log.info("A job was accepted", extra={"operation": record.name, "command": job.command})
        except StoreFullError:
            if not claim:  # or another replica may be storing this very job, and count on the entry
                self._queue.withdraw(record.name)
            raise

    def _listed(self, name: str) -> Operation:
        try:
            return Record(self._store, name).operation()
        except FormatError as error:
            code, message = status_of(error)
            operation = Operation(name=name, done=True, error={"code": code.value[0], "message": message})
            operation.metadata.Pack(Progress(state="unreadable"))
            return operation

    def _record(self, name: str) -> Record:
        if not re.fullmatch("operations/[0-9a-f]{32}", name):
            raise NotFoundError(f"There is no job {name[:80]!r}.")
        return Record(self._store, name)
