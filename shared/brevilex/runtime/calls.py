"""Answer an analysis's RPC: with a job, here in the server, or in a process of its own."""

import functools
import math
import re
import threading
from collections.abc import Iterable
from typing import Any

import grpc
from google.longrunning.operations_pb2 import Operation
from google.protobuf.message import DecodeError

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.runtime.contents import Contents
from brevilex.runtime.execution import Executor
from brevilex.runtime.jobs import Jobs
from brevilex.runtime.methods import Method, inputs_of
from brevilex.runtime.processes import Processes
from brevilex.runtime.records import Record
from brevilex.runtime.status import ExhaustedError, RelayedError
from brevilex.runtime.store import Store, scratch_key
from brevilex.v1.common_pb2 import Input
from brevilex.v1.jobs_pb2 import SubmitRequest

SMALL_INPUT_BYTES = 2**18
_MODEL_DISCOUNT = 2**10  # a model is not parsed, and is kept for the next call
_PACKED = re.compile(b"\x1f\x8b|\xfd7zXZ|BZh|PK\x03\x04")
_LARGE_CALLS_RUNNING, _LARGE_CALLS_ADMITTED = 2, 32


class Calls:
    def __init__(
        self, methods: Iterable[Method], store: Store, jobs: Jobs, processes: Processes, *, on_ray: bool
    ) -> None:
        self._methods = {method.descriptor.input_type.full_name: method for method in methods}
        self._store, self._jobs, self._processes, self._on_ray = store, jobs, processes, on_ray
        self.contents = Contents(store)
        self._executor = Executor(self.contents)
        self._folder_weight = functools.lru_cache(maxsize=64)(self._weigh_folder)
        self._admitted = threading.BoundedSemaphore(_LARGE_CALLS_ADMITTED)
        self._running = threading.BoundedSemaphore(_LARGE_CALLS_RUNNING)

    def answer(self, method: Method, request: Any, call: grpc.ServicerContext) -> Any:
        if method.is_long:
            return self._as_job(method, request)
        if request.run.request_id or request.run.gpus:
            raise InputError(f"{method.analysis.command} takes request_id and gpus only as a submitted job.")
        context = Context()
        call.add_callback(context.cancelled.set)
        if sum(map(self._weigh, inputs_of(request))) > SMALL_INPUT_BYTES:
            return self._apart(method, request, context)
        return self._executor.run(method, request, context, keep=False)

    def submit(self, submission: SubmitRequest) -> Operation:
        """JobService's one method."""
        if not (method := self._methods.get(kind := submission.request.TypeName())):
            raise InputError(f"This server does not offer an analysis that takes {kind[:80]!r}.")
        try:
            return self._as_job(method, method.request_type.FromString(submission.request.value))
        except DecodeError:
            raise InputError(f"The request is no {kind}.") from None

    def _as_job(self, method: Method, request: Any) -> Operation:
        if request.run.gpus and not self._on_ray:
            raise InputError("gpus applies only to a server that uses Ray.")
        return self._jobs.submit(self._executor.job(method, request), request.run.request_id)

    def _apart(self, method: Method, request: Any, context: Context) -> Any:
        """Like a job it can fail only itself, but it does not queue behind jobs."""
        job, record = self._executor.job(method, request), Record(self._store, scratch_key())
        if not self._admitted.acquire(blocking=False):  # a call that waits holds one of the server's threads
            raise ExhaustedError(f"{_LARGE_CALLS_ADMITTED} calls with large inputs are waiting. Try later.")
        try:
            with self._running:
                context.check_cancelled()
                record.create(job)
                self._processes.run(record.name, context)
            operation = record.operation()
        finally:
            self._admitted.release()
            self._store.delete(record.name)
        if operation.HasField("error"):
            raise RelayedError(operation.error)
        return method.response_type.FromString(operation.response.value)

    def _weigh(self, given: Input) -> float:
        """How many bytes there are to parse. A packed file may unpack to any size."""
        if given.HasField("folder_id"):
            return self._folder_weight(given.folder_id)
        if given.HasField("file_id") and self.contents.size(given.file_id) > SMALL_INPUT_BYTES:
            return math.inf
        data = self.contents.read(given.file_id) if given.HasField("file_id") else given.data
        return math.inf if _PACKED.match(data) else len(data) + len(given.text)

    def _weigh_folder(self, folder_id: str) -> float:
        item = self.contents.item(folder_id)
        if item and item.kind == "model":
            return item.size / _MODEL_DISCOUNT
        if item and item.size > SMALL_INPUT_BYTES:
            return math.inf
        return sum(self._weigh(Input(file_id=part)) for part in self.contents.members(folder_id).values())
