"""Turn plain functions into a gRPC service, whose errors become status codes and whose calls are counted."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import grpc
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from brevilex.runtime.methods import call_kind
from brevilex.runtime.metrics import Metrics
from brevilex.runtime.status import status_of

Handler = Callable[[Any, grpc.ServicerContext], Any]


def handlers_of(service: ServiceDescriptor, servicer: object) -> dict[str, Handler]:
    """The servicer has a method such as `get_operation(request)` for each RPC."""

    def handler(name: str) -> Handler:
        answer = getattr(servicer, re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
        return lambda request, _: answer(request)

    return {name: handler(name) for name in service.methods_by_name}


def add_service(
    server: grpc.Server, service: ServiceDescriptor, handlers: Mapping[str, Handler], metrics: Metrics
) -> None:
    methods = {name: _rpc(service.methods_by_name[name], handlers[name], metrics) for name in handlers}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, methods)])


def _rpc(method: MethodDescriptor, handler: Handler, metrics: Metrics) -> Any:
    label = f"{method.containing_service.name}/{method.name}"

    @contextlib.contextmanager
    def guarded(call: grpc.ServicerContext) -> Iterator[None]:
        start, code = time.perf_counter(), grpc.StatusCode.OK
        try:
            yield
        except GeneratorExit:
            code = grpc.StatusCode.CANCELLED
            raise
        except BaseException as error:  # a panic in a compiled library is no Exception
            code, message = status_of(error)
            call.abort(code, message)
        finally:
            metrics.count_call(label, code.name, time.perf_counter() - start)

    def answer(request: Any, call: grpc.ServicerContext) -> Any:
        with guarded(call):
            return handler(request, call)

    def stream(request: Any, call: grpc.ServicerContext) -> Iterator[Any]:
        with guarded(call):
            yield from handler(request, call)

    return getattr(grpc, f"{call_kind(method)}_rpc_method_handler")(
        stream if method.server_streaming else answer,
        message_factory.GetMessageClass(method.input_type).FromString,
        lambda response: response.SerializeToString(),
    )
