"""Pair each analysis with its RPC, and map parameters and results to fields by name."""

import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.longrunning import operations_pb2
from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet

from brevilex.core.errors import InputError, suggest
from brevilex.core.services import import_service
from brevilex.data.sources import File, Folder
from brevilex.results.analysis import Analysis, analyses_of, version
from brevilex.results.result import Result
from brevilex.v1.common_pb2 import Input, ResultFolder

ALWAYS_OFFERED = "check"
_INLINE_TABLE_BYTES = 2**19
_RUNTIME_FIELDS = ("report", "xlsx", "request_id", "gpus")


def _camel_case(name: str) -> str:
    return name.title().replace("-", "")


@dataclass(frozen=True)
class Method:
    analysis: Analysis
    descriptor: MethodDescriptor

    @classmethod
    def of(cls, analysis: Analysis) -> Method:
        schema = importlib.import_module(f"brevilex.v1.{analysis.service.replace('-', '_')}_pb2")
        service = schema.DESCRIPTOR.services_by_name[f"{_camel_case(analysis.service)}Service"]
        return cls(analysis, service.methods_by_name[_camel_case(analysis.name)])

    @classmethod
    def named(cls, command: str) -> Method:
        """From a command such as `phonotactics train`."""
        methods = {method.analysis.command: method for method in methods_of(command.partition(" ")[0])}
        if command not in methods:
            raise InputError(f"There is no command {command!r}. {suggest(command, methods)}")
        return methods[command]

    @property
    def is_long(self) -> bool:
        return bool(self.descriptor.output_type.full_name == "google.longrunning.Operation")

    @property
    def request_type(self) -> Any:
        return message_factory.GetMessageClass(self.descriptor.input_type)

    @property
    def response_type(self) -> Any:
        """What the call, or its operation, ends with."""
        response = self.descriptor.output_type
        if self.is_long:
            info = self.descriptor.GetOptions().Extensions[operations_pb2.operation_info]
            response = self.descriptor.containing_service.file.message_types_by_name[info.response_type]
        return message_factory.GetMessageClass(response)

    def to_request(self, arguments: Mapping[str, Any], send: Callable[[File | Folder], Input]) -> Any:
        request = self.request_type()
        for name, value in arguments.items():
            parameter = self.analysis.parameters[name]
            if value is None:
                continue
            holder = next(part for part in _parts(request) if name in part.DESCRIPTOR.fields_by_name)
            if parameter.repeated:
                getattr(holder, name).extend(map(send, value) if parameter.kind is File else value)
            elif parameter.kind is File:
                getattr(holder, name).CopyFrom(send(value))
            else:
                try:
                    setattr(holder, name, value)
                except ValueError:
                    raise InputError(f"{parameter.flag} is too large: {value}.") from None
        return request

    def to_arguments(self, request: Any, fetch: Callable[[Input, str], File | Folder]) -> dict[str, Any]:
        """Checked arguments, exactly as a local call would get them."""
        given = {}
        for part in _parts(request):
            if len(UnknownFieldSet(part)):  # to pass over an option would be to answer another question
                raise InputError(
                    f"The request has an option that {self.analysis.command} lacks in Brevilex {version()}. "
                    "Upgrade the server."
                )
            for field, value in part.ListFields():
                if field.message_type is Input.DESCRIPTOR:
                    fetched = [fetch(item, field.name) for item in (value if field.is_repeated else [value])]
                    given[field.name] = fetched if field.is_repeated else fetched[0]
                elif not field.message_type and field.name not in _RUNTIME_FIELDS:
                    given[field.name] = list(value) if field.is_repeated else value
        return self.analysis.bind((), given)

    def to_response(self, result: Result, folder: ResultFolder) -> Any:
        """The summary as typed fields, and small tables as typed rows."""
        response = self.response_type(**result.summary)
        response.result.CopyFrom(folder)
        sizes = {file.name: file.size for file in folder.files}
        room = _INLINE_TABLE_BYTES
        for name, table in result.tables.items():
            field = response.DESCRIPTOR.fields_by_name.get(name)
            if field is None:
                continue
            # A number takes up to 10 bytes in a message, however short it is as text.
            size = sizes[f"{name}.tsv"] + 10 * table.height * table.width
            if size > room:
                response.result.omitted_tables.append(name)
                continue
            room -= size
            # Columns named by the user, such as languages, have no field; the TSV file has them.
            typed = [column for column in table.columns if column in field.message_type.fields_by_name]
            for row in table.rows(named=True):
                getattr(response, name).add(**{column: row[column] for column in typed})
        return response


@functools.cache
def methods_of(service: str) -> list[Method]:
    module = (
        importlib.import_module("brevilex.check") if service == ALWAYS_OFFERED else import_service(service)
    )
    return [Method.of(analysis) for analysis in analyses_of(module)]


def inputs_of(request: Any) -> Iterator[Input]:
    for part in _parts(request):
        for field, value in part.ListFields():
            if field.message_type is Input.DESCRIPTOR:
                yield from value if field.is_repeated else [value]


def call_kind(method: MethodDescriptor) -> str:
    """As gRPC's functions name it, such as `unary_stream`."""
    return "_".join(
        "stream" if flag else "unary" for flag in (method.client_streaming, method.server_streaming)
    )


def _parts(request: Any) -> Iterator[Any]:
    """The request and the shared messages in it, any of which may hold a parameter."""
    yield request
    yield request.run
    if "reading" in request.DESCRIPTOR.fields_by_name:
        yield request.reading
