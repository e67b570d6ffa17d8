"""Read a sweep's YAML or TOML file, and expand its grid."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from brevilex.core.errors import InputError, suggest
from brevilex.data.sources import File, load_file, user_path
from brevilex.results.analysis import Parameter
from brevilex.runtime.methods import Method

MAX_RUNS = 10_000
_MAX_CHARACTERS = 2**20
_KEYS = ("command", "options", "grid", "gpus")
_GPUS = Parameter("gpus", float, "", None)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Spec:
    """`options` and `grid` hold values as they are written. `arguments` checks and loads them."""

    file: File
    folder: Path
    method: Method
    options: Mapping[str, Any]
    grid: Mapping[str, list[Any]]
    gpus: float | None

    def points(self) -> Iterator[dict[str, Any]]:
        """The last axis changes fastest."""
        return (
            dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())
        )

    def argument(self, name: str, value: Any) -> Any:
        """An input's path counts from the spec's folder."""
        parameter = self.method.analysis.parameters[name]

        def located(path: str) -> str | Path:
            # Only a dataset's name may pass as it is: a namesake in the working folder is another file.
            beside = self.folder / user_path(path)
            return beside if beside.exists() or user_path(path).exists() else path

        if parameter.kind is File and value is not None:
            value = list(map(located, value)) if isinstance(value, list) else located(value)
        return parameter.check(value)

    def input_paths(self) -> Iterator[Path]:
        for name, values in [*self.grid.items(), *((name, [value]) for name, value in self.options.items())]:
            if self.method.analysis.parameters[name].kind is File:
                for value in values:
                    paths = value if isinstance(value, list) else [value]
                    yield from filter(Path.exists, (self.folder / user_path(path) for path in paths))


class _TextLoader(yaml.BaseLoader):
    """Every value stays text until its option's type is known: to YAML, `no` is false and `1e-3` is text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_spec(path: Path) -> Spec:
    file = load_file(path)
    document = _parse(file)
    try:
        if not isinstance(document, dict) or not isinstance(document.get("command"), str):
            raise InputError("it needs a line such as `command: phonotactics train`.")
        for key in document.keys() - set(_KEYS):
            raise InputError(f"{key!r} is unknown. {suggest(key, _KEYS)}")
        method = Method.named(" ".join(document["command"].replace("_", "-").split()))
        options = {item.name: _typed(item, value) for item, value in _section(document, "options", method)}
        grid = {item.name: _axis(item, values) for item, values in _section(document, "grid", method)}
        for name in options.keys() & grid.keys():
            raise InputError(f"{name} is in both options and grid.")
        if "threads" in grid:
            raise InputError("results do not depend on threads, so it belongs in options.")
        if (runs := math.prod(map(len, grid.values()))) > MAX_RUNS:
            raise InputError(f"the grid has {runs:,} runs, over the limit of {MAX_RUNS:,}.")
        gpus = _GPUS.check(_typed(_GPUS, document.get("gpus")))
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return Spec(file, user_path(path).parent, method, options, grid, gpus)


def _parse(file: File) -> Any:
    if len(text := file.text()) > _MAX_CHARACTERS:
        raise InputError(f"{file.name} is over the limit of 1 MiB for a sweep's spec.")
    try:
        if file.name.lower().endswith(".toml") or re.search(r"^command\s*=", text, re.MULTILINE):
            return tomllib.loads(text)
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        place = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{file.name}{place}: {error.problem}.{_invisible_cause(text)}") from None
    except (tomllib.TOMLDecodeError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file.name}: {error}.{_invisible_cause(text)}") from None


def _invisible_cause(text: str) -> str:
    if not (found := re.search("[\t\xa0]", text)):
        return ""
    line, kind = text.count("\n", 0, found.start()) + 1, "tab" if found[0] == "\t" else "no-break space"
    return f" Line {line} has a {kind}: use plain spaces."


def _section(document: Mapping[str, Any], key: str, method: Method) -> list[tuple[Parameter, Any]]:
    if not isinstance(section := document.get(key) or {}, dict):
        raise InputError(f"{key} must map the names of options to their values.")
    parameters = method.analysis.parameters
    named = {name.lstrip("-").replace("-", "_").lower(): value for name, value in section.items()}
    if len(named) < len(section):
        raise InputError(f"{key} gives an option twice, in two spellings.")
    for name in named.keys() - parameters.keys():
        raise InputError(f"{name} does not apply to {method.analysis.command}. {suggest(name, parameters)}")
    return [(parameters[name], value) for name, value in named.items()]


def _axis(parameter: Parameter, values: Any) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{parameter.name} needs a list in the grid, such as [1, 2], or belongs in options.")
    typed = [_typed(parameter, value) for value in values]
    if len(set(map(repr, typed))) < len(typed):
        raise InputError(f"the grid repeats a value of {parameter.name}.")
    return typed


def _typed(parameter: Parameter, value: Any, *, in_list: bool = False) -> Any:
    if isinstance(value, list) and parameter.repeated and not in_list:
        return [_typed(parameter, item, in_list=True) for item in value]
    if isinstance(value, list | dict):
        raise InputError(
            f"{parameter.name} takes a single value here. To try several, list them in the grid."
        )
    if parameter.kind is File:
        return str(value)
    if value is None or parameter.kind is str or not isinstance(value, str):
        return value
    if value in ("", "null", "~"):
        return None
    try:
        return _TRUTHS[value.lower()] if parameter.kind is bool else parameter.kind(value)
    except KeyError, ValueError:
        return value  # the parameter's own check says what it should be
