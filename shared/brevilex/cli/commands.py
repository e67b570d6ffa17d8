"""Derive a command from an analysis's signature and docstring."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias, ModuleType
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import cyclopts

from brevilex.cli.terminal import print_result, run_with_progress
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Settings
from brevilex.data.sources import File, Folder
from brevilex.results.analysis import REQUIRED, Analysis, Parameter, analyses_of
from brevilex.results.folders import check_replaceable, write_folder
from brevilex.results.result import Result

if TYPE_CHECKING:
    from brevilex.v1.common_pb2 import RunOptions

_GROUPS = {name: cyclopts.Group.create_ordered(name) for name in ("Inputs", "Options", "Reading", "Running")}
_OUTPUT = (
    Parameter("out", str, "Write the result to this folder. Otherwise only a summary is printed.", None),
    Parameter("json", bool, "Print result.json in place of the summary.", False),
    Parameter("report", bool, "Write report.html and the figures.", True),
    Parameter("xlsx", bool, "Write the tables as a workbook too.", False),
    Parameter("server", str, "Run on the Brevilex server at HOST:PORT.", None),
    Parameter("detach", bool, "With --server: print the job's id, and leave it running.", False),
    Parameter("request_id", str, "With --server: any text. Repeating it gives the same job.", None),
)
_GPUS = Parameter("gpus", float, "With a --server that uses Ray: reserve a GPU, or a share of one.", None)


@dataclass(frozen=True)
class _Output:
    out: str | None = None
    json: bool = False
    report: bool = True
    xlsx: bool = False
    server: str | None = None
    detach: bool = False
    request_id: str | None = None
    gpus: float | None = None

    def check(self) -> None:
        for name in ("detach", "request_id", "gpus"):
            if self.server is None and getattr(self, name) != getattr(_Output, name):
                raise InputError(f"--{name.replace('_', '-')} applies only with --server.")
        if self.detach and (self.out is not None or self.json):
            raise InputError("--detach gives no result yet. Get it later with `brevilex jobs fetch`.")
        if self.xlsx and self.out is None and not self.detach:
            raise InputError("--xlsx adds a file to the result folder. Name the folder with --out.")

    def run_options(self) -> RunOptions:
        from brevilex.v1.common_pb2 import RunOptions

        report = self.report and (self.out is not None or self.detach)
        return RunOptions(report=report, xlsx=self.xlsx, request_id=self.request_id, gpus=self.gpus)


def add_commands(app: cyclopts.App, service: ModuleType) -> None:
    for analysis in analyses_of(service):
        app.command(command_of(analysis), name=analysis.name, help=analysis.description)


def command_of(analysis: Analysis) -> Any:
    running = (*_OUTPUT, _GPUS) if "device" in analysis.parameters else _OUTPUT
    declared = [_declare(parameter, _group(parameter)) for parameter in analysis.parameters.values()]
    declared += [_declare(parameter, "Running") for parameter in running]
    signature = inspect.Signature(declared)

    def command(*positional: Any, **named: Any) -> Result | None:
        given = dict(signature.bind(*positional, **named).arguments)
        output = _Output(
            **{option.name: given.pop(option.name) for option in running if option.name in given}
        )
        return _run(analysis, given, output)

    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    return command


def _group(parameter: Parameter) -> str:
    if parameter.shared:
        return "Running" if parameter.name in Settings.__annotations__ else "Reading"
    return "Inputs" if parameter.positional else "Options"


def _declare(parameter: Parameter, group: str) -> inspect.Parameter:
    kind: Any = str if parameter.kind is File else parameter.kind
    place: Any = inspect.Parameter.POSITIONAL_ONLY if parameter.positional else inspect.Parameter.KEYWORD_ONLY
    if parameter.repeated:
        kind = GenericAlias(list, kind)
    choices = f" One of: {', '.join(map(str, parameter.choices))}." if parameter.choices else ""
    limits = f" {str(parameter.limits).capitalize()}." if parameter.limits and not parameter.shared else ""
    has_default = parameter.default not in (REQUIRED, None, ()) and parameter.default is not False
    options = cyclopts.Parameter(
        help=parameter.help + choices + limits,
        group=_GROUPS[group],
        negative=None if kind is bool and parameter.default is not False else False,
        show_default=has_default,
        json_list=False,
        converter=_whole_numbers if parameter.kind is int else None,
    )
    return inspect.Parameter(
        parameter.name, place, default=parameter.default, annotation=Annotated[kind, options]
    )


def _run(analysis: Analysis, given: dict[str, Any], output: _Output) -> Result | None:
    output.check()
    saving = output.out is not None
    if output.detach and output.server is not None:
        from brevilex.runtime.client import Client

        with Client(output.server) as client:
            name = client.detach(analysis, analysis.bind((), given), output.run_options())
        print(name.removeprefix("operations/"))
        return None

    def compute(context: Context) -> tuple[Result, Mapping[str, bytes]]:
        arguments = analysis.bind((), given)
        if output.out is not None:  # before the work is done, not after
            check_replaceable(Path(output.out), [source["sha256"] for source in analysis.inputs(arguments)])
        if output.server is None:
            result = analysis.run(arguments, context)
            return result, result.to_files(report=output.report, xlsx=output.xlsx) if saving else {}

        from brevilex.runtime.client import Client

        with Client(output.server) as client:
            files = client.call(analysis, arguments, context, output.run_options(), whole=saving)
        return analysis.result_type.load(Folder(analysis.command, files)), files

    result, files = run_with_progress(compute)
    folder = write_folder(Path(output.out), files) if output.out is not None else None
    print_result(result, folder, as_json=output.json, has_report="report.html" in files)
    return result


def _whole_numbers(kind: Any, tokens: Sequence[cyclopts.Token]) -> int | list[int]:
    """cyclopts would round 2.7."""
    if not all(re.fullmatch(r"[-+]?\d+(_\d+)*", token.value) for token in tokens):
        raise ValueError("It must be a whole number.")
    numbers = [int(token.value) for token in tokens]
    return numbers if get_origin(kind) is list else numbers[0]
