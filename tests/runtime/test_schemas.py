"""The hand-written schemas stay true to the functions."""

import pytest
from google.protobuf.descriptor import FieldDescriptor

from brevilex.core.services import service_modules
from brevilex.data.sources import File
from brevilex.runtime.methods import ALWAYS_OFFERED, methods_of
from brevilex.v1.common_pb2 import ReadingOptions

METHODS = [method for name in [*service_modules(), ALWAYS_OFFERED] for method in methods_of(name)]
FIELD_TYPES = {
    bool: [FieldDescriptor.TYPE_BOOL],
    int: [FieldDescriptor.TYPE_INT32, FieldDescriptor.TYPE_INT64],
    float: [FieldDescriptor.TYPE_DOUBLE],
    str: [FieldDescriptor.TYPE_STRING],
    File: [FieldDescriptor.TYPE_MESSAGE],
}
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.analysis.command)


@each_method
def test_a_field_for_each_parameter(method):
    request, parameters = method.request_type.DESCRIPTOR, method.analysis.parameters
    own = {field.name: field for field in request.fields if field.name not in ("run", "reading")}
    shared = [request.fields_by_name[name] for name in ("run", "reading") if name in request.fields_by_name]
    fields = {field.name: field for part in shared for field in part.message_type.fields} | own
    assert own.keys() <= parameters.keys()
    for name, parameter in parameters.items():
        assert fields[name].type in FIELD_TYPES[parameter.kind], name
        assert fields[name].is_repeated == parameter.repeated, name
        assert parameter.repeated or fields[name].has_presence, name
        assert parameter.help


@each_method
def test_a_field_for_each_summary_value(method):
    fields = {field.name for field in method.response_type.DESCRIPTOR.fields} - {"result"}
    assert method.response_type.DESCRIPTOR.fields_by_name["result"].number == 1  # as in StoredResponse
    result = method.analysis.result_type
    assert fields - set(result.stored_as("tsv")) == set(result.stored_as("summary"))


@each_method
def test_no_rpc_lacks_its_function(method):
    service = method.descriptor.containing_service
    offered = {other.descriptor.name for other in METHODS if other.descriptor.containing_service is service}
    assert offered == set(service.methods_by_name)


def test_every_reading_option_has_a_use():
    parameters = {name for method in METHODS for name in method.analysis.parameters}
    assert set(ReadingOptions.DESCRIPTOR.fields_by_name) <= parameters
