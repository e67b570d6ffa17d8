"""The one place where errors become status codes, of a call or of a process."""

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator
from typing import Any

import grpc

from brevilex.core.errors import CancelledError, InputError, ServerError
from brevilex.runtime.formats import FormatError
from brevilex.runtime.logs import log
from brevilex.runtime.store import NotFoundError, StoreError, StoreFullError

VERSION = importlib.metadata.version("brevilex")
_MESSAGE_BYTES = 7000  # gRPC may refuse a status over 8 KiB, once percent-encoded


class ExhaustedError(ServerError):
    """There is no room in the queue, or no memory for a job."""


class CrashError(ServerError):
    """A job's process died."""


class VersionError(ServerError):
    def __init__(self, message: str = f"A Ray node runs another version of Brevilex than {VERSION}.") -> None:
        super().__init__(message)


class RelayedError(Exception):
    """The error of an operation, to be passed on as it is."""

    def __init__(self, status: Any) -> None:
        super().__init__(status.message)
        self.code = next(code for code in grpc.StatusCode if code.value[0] == status.code)


OBSTACLES = (StoreFullError, VersionError)
"""What stops a run through no fault of its own. Its process records no outcome, and tells who started it."""
_EXIT_STATUSES = dict(zip((74, 78), OBSTACLES, strict=True))
_CODES = {
    FormatError: grpc.StatusCode.FAILED_PRECONDITION,
    VersionError: grpc.StatusCode.FAILED_PRECONDITION,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    ExhaustedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StoreFullError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StoreError: grpc.StatusCode.UNAVAILABLE,
    CrashError: grpc.StatusCode.INTERNAL,
}


def status_of(error: BaseException, operation: str | None = None) -> tuple[grpc.StatusCode, str]:
    """A bug's text stays in the server's log."""
    if isinstance(error, RelayedError):
        return error.code, str(error)
    for kind, code in _CODES.items():
        if isinstance(error, kind):
            return code, _shortened(str(error))
    if isinstance(error, CancelledError | grpc.RpcError):
        return grpc.StatusCode.CANCELLED, "The run was cancelled."
    log.error("A run failed", exc_info=error, extra={"operation": operation} if operation else None)
    if isinstance(error, MemoryError):
        return grpc.StatusCode.RESOURCE_EXHAUSTED, "There is too little memory for this run."
    return grpc.StatusCode.INTERNAL, f"The run failed with {type(error).__name__}. The log has the details."


@contextlib.contextmanager
def telling_obstacles() -> Iterator[None]:
    """End the process with a status that names the obstacle, since the store may have no room to."""
    try:
        yield
    except OBSTACLES as error:
        log.error("%s", error)
        os._exit(next(status for status, kind in _EXIT_STATUSES.items() if isinstance(error, kind)))


def obstacle_of(exit_status: int) -> Exception | None:
    return _EXIT_STATUSES[exit_status]() if exit_status in _EXIT_STATUSES else None


def _shortened(message: str) -> str:
    size = 0
    for index, character in enumerate(message):
        size += (
            1 if " " <= character <= "~" and character != "%" else 3 * len(character.encode(errors="replace"))
        )
        if size > _MESSAGE_BYTES:
            return message[:index] + " …"
    return message
