"""An analysis is one typed, documented function. Every interface is derived from it."""

import functools
import importlib.metadata
import inspect
import math
import numbers
import os
import re
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType, NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

import docstring_parser
import numpy as np
from threadpoolctl import ThreadpoolController

from brevilex.core.context import Context, usable_cores
from brevilex.core.errors import InputError, suggest
from brevilex.core.parameters import Range, Setting
from brevilex.data import word_frequencies
from brevilex.data.catalog import catalog
from brevilex.data.rows import is_number
from brevilex.data.sources import File, Source, load, load_all
from brevilex.results.result import Result

REQUIRED: Any = inspect.Parameter.empty
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Parameter:
    """`kind` is bool, int, float, str, or `File` for an input. A `repeated` one takes a list of them."""

    name: str
    kind: type
    help: str
    default: Any
    positional: bool = False
    repeated: bool = False
    shared: bool = False
    choices: tuple[Any, ...] = ()
    limits: Range | None = None

    @property
    def flag(self) -> str:
        return self.name.upper() if self.positional else "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> Any:
        """The value as plain data, with inputs loaded."""
        if value is None:
            if self.default is REQUIRED:
                raise InputError(f"{self.flag} is missing.")
            value = self.default
        if value is None:
            return None
        if self.kind is File and not self.repeated:
            return load(value, self.name)
        if self.kind is File:
            if not (sources := _several_sources(value)):
                raise InputError(f"{self.flag} is missing.")
            return load_all(sources, self.name)
        if self.repeated:
            single = isinstance(value, str) or not isinstance(value, Iterable)
            return [self._check_one(item) for item in ([value] if single else value)]
        return self._check_one(value)

    def _check_one(self, value: Any) -> Any:
        accepted: Any = {bool: bool | np.bool_, int: numbers.Integral, float: numbers.Real, str: str}[
            self.kind
        ]
        if not isinstance(value, accepted) or (isinstance(value, bool) and self.kind is not bool):
            raise InputError(f"{self.flag} must be {_KIND_NAMES[self.kind]}, not {value!r}.")
        value = self.kind(value)
        if self.choices and value not in self.choices:
            raise InputError(
                f"{self.flag}: {value!r} is unknown. {suggest(str(value), map(str, self.choices))}"
            )
        if (self.limits and value not in self.limits) or (self.kind is float and not math.isfinite(value)):
            raise InputError(f"{self.flag} must be {self.limits or 'finite'}, not {value}.")
        return value


def _several_sources(value: Any) -> list[Any]:
    """A list of sources is several, and so is a dict that names them. A list of rows is one."""
    if isinstance(value, Mapping) and value and all(map(_is_table, value.values())):
        return [replace(load(source), name=str(name)) for name, source in value.items()]
    if not isinstance(value, list | tuple | Iterator):
        return [value]
    items = list(value)
    first = items[0] if items else None
    is_record = isinstance(first, dict) and all(
        isinstance(i, dict) and i.keys() == first.keys() for i in items
    )
    is_row = isinstance(first, tuple) or (
        isinstance(first, list) and any(is_number(str(cell)) for cell in first[:3])
    )
    return [items] if is_row or (is_record and len(items) > len(items[0])) else items


def _is_table(value: Any) -> bool:
    if isinstance(value, str):
        is_dataset = value.startswith(word_frequencies.PREFIX) or value in catalog()
        return is_dataset or os.path.isfile(value)  # noqa: PTH113 (Path fails on a long cell)
    return isinstance(value, os.PathLike | File | Mapping) or hasattr(value, "columns")


@dataclass(frozen=True)
class Analysis:
    function: Callable[..., Result]
    service: str
    name: str
    description: str
    parameters: Mapping[str, Parameter]
    result_type: type[Result]

    @property
    def command(self) -> str:
        return self.name if self.name == self.service else f"{self.service} {self.name}"

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's checked value."""
        places = [name for name, parameter in self.parameters.items() if parameter.positional]
        if len(positional) > len(places) or named.keys() & places[: len(positional)]:
            raise InputError(f"{self.command} takes {', '.join(places) or 'nothing'} by position, once each.")
        given = dict(zip(places, positional, strict=False)) | dict(named)
        for name in given.keys() - self.parameters.keys():
            raise InputError(f"{name} does not apply to {self.command}. {suggest(name, self.parameters)}")
        # Options come first, so that a mistyped one is refused before a large file is read.
        in_turn = sorted(self.parameters.values(), key=lambda parameter: parameter.kind is File)
        checked = {parameter.name: parameter.check(given.get(parameter.name)) for parameter in in_turn}
        return {name: checked[name] for name in self.parameters}

    def run(self, arguments: Mapping[str, Any], context: Context | None = None) -> Result:
        """Run on bound arguments, and record in the result how it was made."""
        threads = arguments["threads"] or (context.threads if context else usable_cores())
        context = (context or Context()).for_run(seed=arguments["seed"], threads=threads)
        # Sums inside BLAS depend on its number of threads.
        with _thread_pools().limit(limits=1, user_api="blas"):
            result = self.function(**arguments, context=context)
        result.command, result.version, result.warnings = self.command, version(), list(context.warnings)
        result.inputs = self.inputs(arguments)
        recorded = [
            name for name, item in self.parameters.items() if item.kind is not File and name != "threads"
        ]
        result.options = {name: arguments[name] for name in recorded}
        return result

    def inputs(self, arguments: Mapping[str, Any]) -> list[dict[str, str]]:
        return [
            {"role": name, "name": source.name, "sha256": source.sha256}
            for name, value in arguments.items()
            if self.parameters[name].kind is File and value
            for source in (value if self.parameters[name].repeated else [value])
        ]


_thread_pools = functools.cache(ThreadpoolController)


@functools.cache
def version() -> str:
    return importlib.metadata.version("brevilex")


def analysis[**Arguments, Outcome: Result](
    function: Callable[Arguments, Outcome],
) -> Callable[Arguments, Outcome]:
    """Make a function an analysis: it gets checked arguments, loaded inputs and `settings["context"]`."""
    package = function.__module__.split(".")[1]
    documentation = docstring_parser.parse(inspect.getdoc(function) or "")
    helps = {item.arg_name: " ".join((item.description or "").split()) for item in documentation.params}
    hints = typing.get_type_hints(function, include_extras=True)
    parameters: dict[str, Parameter] = {}
    for name, declared in inspect.signature(function).parameters.items():
        if declared.kind is declared.VAR_KEYWORD:
            shared = typing.get_type_hints(get_args(hints[name])[0], include_extras=True)
            parameters |= {key: _parameter(key, hint) for key, hint in shared.items() if key != "context"}
        else:
            positional = declared.kind is not declared.KEYWORD_ONLY
            parameters[name] = _parameter(name, hints[name], helps[name], declared.default, positional)
    described = Analysis(
        function,
        package.replace("_", "-"),
        function.__name__.replace("_", "-"),
        re.sub(r"(?<!\n)\n(?!\n)", " ", (documentation.description or "").strip()),
        parameters,
        hints["return"],
    )

    @functools.wraps(function)
    def run(*positional: Any, context: Context | None = None, **named: Any) -> Any:
        named.setdefault("seed", context.seed if context else None)
        return described.run(described.bind(positional, named), context)

    settings = "".join(f"    {item.name}: {item.help}\n" for item in parameters.values() if item.shared)
    run.__doc__ = f"{inspect.getdoc(function)}\n\nSettings:\n{settings}"
    run.analysis = described  # type: ignore[attr-defined]
    return run  # type: ignore[return-value]


def describe(function: Callable[..., Result]) -> Analysis:
    described: Analysis = function.analysis  # type: ignore[attr-defined]
    return described


def analyses_of(service: ModuleType) -> list[Analysis]:
    members = [getattr(service, name) for name in service.__all__]
    return [describe(member) for member in members if hasattr(member, "analysis")]


def _parameter(
    name: str, hint: Any, help: str = "", default: Any = None, positional: bool = False
) -> Parameter:
    notes: list[Any] = []
    repeated, kind, choices = False, hint, ()
    while kind not in (bool, int, float, str, File):
        origin, inner = get_origin(kind), get_args(kind)
        if kind is Source or (origin is UnionType and Source in inner):
            repeated, kind = repeated or Sequence[Source] in inner, File
        elif origin is Annotated:
            kind, notes = inner[0], [*notes, *inner[1:]]
        elif origin is UnionType:
            (kind,) = set(inner) - {NoneType}
        elif origin is Sequence:
            repeated, kind = True, inner[0]
        elif origin is Literal:
            kind, choices = type(inner[0]), inner
        else:
            raise TypeError(f"{name}: {hint} is no type for a parameter of an analysis")
    limits = next((note for note in notes if isinstance(note, Range)), None)
    if setting := next((note for note in notes if isinstance(note, Setting)), None):
        help, default = setting.help, setting.default
    return Parameter(name, kind, help, default, positional, repeated, bool(setting), choices, limits)
