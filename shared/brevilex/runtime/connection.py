"""A client's channel to a server: calls by their descriptors, retries, and errors in plain words."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor

from brevilex.core.errors import InputError, ServerError
from brevilex.runtime import security
from brevilex.runtime.methods import call_kind

_ANSWER_SECONDS = 60
_PATIENCE_SECONDS = 300
_RETRY_SECONDS = 0.25
_AWAY = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        self._metadata = [("authorization", f"Bearer {token}")] if (token := security.token()) else []
        self._channel = security.open_channel(address)

    def close(self) -> None:
        self._channel.close()

    def rpc(self, method: MethodDescriptor, request: Any, timeout: float | None = _ANSWER_SECONDS) -> Any:
        """The bare call, for use within `patiently`."""
        return getattr(self._channel, call_kind(method))(
            f"/{method.containing_service.full_name}/{method.name}",
            lambda message: message.SerializeToString(),
            message_factory.GetMessageClass(method.output_type).FromString,
        )(request, metadata=self._metadata, timeout=timeout)

    def ask(self, method: MethodDescriptor, request: Any, timeout: float | None = _ANSWER_SECONDS) -> Any:
        """Call once."""
        return self.patiently(lambda: self.rpc(method, request, timeout), seconds=0)

    def patiently[Answer](self, call: Callable[[], Answer], seconds: float = _PATIENCE_SECONDS) -> Answer:
        """Outlast a restart of the server or its store."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return call()
            except grpc.RpcError as error:
                # A server that shuts down cancels the calls that it cannot finish.
                if error.code() not in (*_AWAY, grpc.StatusCode.CANCELLED) or time.monotonic() >= deadline:
                    raise self.error(error.code(), error.details() or "") from None
            time.sleep(_RETRY_SECONDS)

    def pages(self, method: MethodDescriptor, request: Any) -> Iterator[Any]:
        yield (page := self.ask(method, request))
        while page.next_page_token:
            request.page_token = page.next_page_token
            yield (page := self.ask(method, request))

    def error(self, code: grpc.StatusCode, message: str) -> Exception:
        if code in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND):
            return InputError(message)
        if code is grpc.StatusCode.UNIMPLEMENTED:
            return ServerError(f"The server at {self.address} does not offer this analysis.")
        if code in _AWAY and not message.startswith("The store"):
            return ServerError(
                f"No usable server at {self.address}. Is `brevilex serve` running, and if it uses TLS, "
                f"is BREVILEX_CA_FILE set? ({message})"
            )
        return ServerError(f"{self.address}: {message}")
