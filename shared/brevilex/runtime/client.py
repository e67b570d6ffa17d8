"""Run analyses on a server, and get what a local run would give."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, cast

from google.longrunning import operations_pb2
from google.longrunning.operations_pb2 import Operation
from google.protobuf.duration_pb2 import Duration

from brevilex.core.context import Context
from brevilex.core.errors import CancelledError, InputError, ServerError
from brevilex.data.sources import File, Folder
from brevilex.results.analysis import Analysis, describe
from brevilex.results.result import Result
from brevilex.runtime.connection import Connection
from brevilex.runtime.methods import Method
from brevilex.runtime.remote_store import RemoteStore
from brevilex.runtime.status import RelayedError
from brevilex.v1 import jobs_pb2
from brevilex.v1.common_pb2 import Input, Progress, RunOptions

_INLINE_BYTES = 2**13
_INLINE_FILES = 100
_POLL_SECONDS = 0.25
_JOBS = jobs_pb2.DESCRIPTOR.services_by_name["JobService"].methods_by_name
_OPERATIONS = Operation.DESCRIPTOR.file.services_by_name["Operations"].methods_by_name


class Client:
    """A connection to `brevilex serve`, with BREVILEX_TOKEN and BREVILEX_CA_FILE if they are set.

    >>> with Client("127.0.0.1:50051") as client:
    ...     model = client.run(phonotactics.train, "english.txt", order=3)
    """

    def __init__(self, address: str) -> None:
        self._server = Connection(address)
        self.store = RemoteStore(self._server)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def run[**Arguments, Outcome: Result](
        self,
        function: Callable[Arguments, Outcome],
        /,
        *positional: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Outcome:
        """Call an analysis with its usual arguments. Files are read here and sent."""
        analysis = describe(function)
        context = cast(Context | None, named.pop("context", None)) or Context()
        named.setdefault("seed", context.seed)
        files = self.call(analysis, analysis.bind(positional, named), context, RunOptions())
        return cast(Outcome, analysis.result_type.load(Folder(analysis.command, files)))

    def submit(
        self,
        function: Callable[..., Result],
        /,
        *positional: Any,
        request_id: str | None = None,
        gpus: float | None = None,
        **named: Any,
    ) -> str:
        """Start an analysis as a job, and return the job's name at once."""
        analysis, run = describe(function), RunOptions(request_id=request_id, gpus=gpus)
        return self.detach(analysis, analysis.bind(positional, named), run)

    def result(self, name: str, context: Context | None = None) -> Result:
        """Wait for a job, and load its result."""
        analysis, files = self.fetch(self.wait(name, context or Context()))
        return analysis.result_type.load(Folder(analysis.command, files))

    def call(
        self,
        analysis: Analysis,
        arguments: Mapping[str, Any],
        context: Context,
        run: RunOptions,
        *,
        whole: bool = False,
    ) -> Mapping[str, bytes]:
        """The files of the result's data or, if `whole`, of its whole folder."""
        method = Method.of(analysis)
        request = self._request(method, arguments, run)
        context.check_cancelled()
        if not (method.is_long or run.request_id):
            response = self._server.ask(method.descriptor, request, timeout=None)
            return self.store.download_result(response.result, whole=whole)
        operation = self._server.ask(method.descriptor, request) if method.is_long else self._submit(request)
        try:
            operation = self._follow(operation, context)
        except KeyboardInterrupt, CancelledError:
            with contextlib.suppress(ServerError, InputError):
                self.cancel(operation.name)
            raise
        return self.fetch(operation, whole=whole)[1]

    def detach(self, analysis: Analysis, arguments: Mapping[str, Any], run: RunOptions) -> str:
        method = Method.of(analysis)
        return str(self._submit(self._request(method, arguments, run)).name)

    def job(self, name: str) -> Operation:
        return self._server.ask(_OPERATIONS["GetOperation"], operations_pb2.GetOperationRequest(name=name))

    def jobs(self) -> Iterator[Operation]:
        """Oldest first."""
        for page in self._server.pages(_OPERATIONS["ListOperations"], operations_pb2.ListOperationsRequest()):
            yield from page.operations

    def wait(self, name: str, context: Context) -> Operation:
        """Follow a job to its end, and raise its error if it has one. Stopping here leaves it running."""
        return self._follow(self.job(name), context)

    def fetch(self, operation: Operation, *, whole: bool = False) -> tuple[Analysis, Mapping[str, bytes]]:
        """The analysis and the files of a job that has succeeded."""
        method = Method.named(Progress.FromString(operation.metadata.value).command)
        response = method.response_type.FromString(operation.response.value)
        return method.analysis, self.store.download_result(response.result, whole=whole)

    def cancel(self, name: str) -> None:
        self._server.ask(_OPERATIONS["CancelOperation"], operations_pb2.CancelOperationRequest(name=name))

    def delete_job(self, name: str) -> None:
        self._server.ask(_OPERATIONS["DeleteOperation"], operations_pb2.DeleteOperationRequest(name=name))

    def _request(self, method: Method, arguments: Mapping[str, Any], run: RunOptions) -> Any:
        few = len(method.analysis.inputs(arguments)) <= _INLINE_FILES

        def send(source: File | Folder) -> Input:
            if few and isinstance(source, File) and len(source.data) <= _INLINE_BYTES:
                return Input(name=source.name, data=source.data)
            return self.store.upload(source)

        request = method.to_request(arguments, send)
        request.run.MergeFrom(run)
        return request

    def _submit(self, request: Any) -> Operation:
        submission = jobs_pb2.SubmitRequest()
        submission.request.Pack(request)
        return self._server.ask(_JOBS["Submit"], submission)

    def _follow(self, operation: Operation, context: Context) -> Operation:
        timeout = Duration(nanos=int(_POLL_SECONDS * 1e9))
        request = operations_pb2.WaitOperationRequest(name=operation.name, timeout=timeout)

        def ask() -> Operation:
            context.check_cancelled()
            return self._server.rpc(_OPERATIONS["WaitOperation"], request)

        progress = Progress()
        while not operation.done:
            before, progress = progress, Progress.FromString(operation.metadata.value)
            if context.on_progress and before.step not in ("", progress.step):  # it ended between two looks
                context.on_progress(before.step, before.total, before.total)
            if context.on_progress and progress.step:
                context.on_progress(progress.step, progress.done, progress.total)
            asked = time.monotonic()
            try:
                operation = self._server.patiently(ask)
            except ServerError as error:
                raise ServerError(
                    f"{error} The job is kept: see `brevilex jobs show {request.name}`."
                ) from None
            if not operation.done:  # a busy server answers without waiting
                context.cancelled.wait(asked + _POLL_SECONDS - time.monotonic())
        if operation.HasField("error"):
            raise self._server.error(RelayedError(operation.error).code, operation.error.message)
        return operation
