"""The result of an analysis, and its form as files."""

import functools
import io
import json
import math
import os
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.sources import RESULT_FILE, RESULT_FORMAT, Folder, Source, checksums, load
from brevilex.results.folders import CHECKSUMS_FILE, write_folder
from brevilex.results.report import Report

type Arrays = Annotated[dict[str, NDArray[Any]], "safetensors"]
"""A field kept as `NAME.safetensors`."""
type Json = Annotated[Any, "json"]
"""A field kept as `NAME.json`."""
Storage = Literal["summary", "tsv", "safetensors", "json"]

_COLUMN_TYPES = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "integer32": pl.Int32(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
}
_KIND_NAMES = {type(dtype): name for name, dtype in _COLUMN_TYPES.items()}


@dataclass(kw_only=True, eq=False, repr=False)
class Result(ABC):
    """A subclass declares its tables, `Arrays` and `Json` as fields. Its other fields are the summary.

    Everything shown or saved is a function of the fields, so a loaded result equals a fresh one.
    """

    command: str = ""
    version: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for name, table in self.tables.items():
            if not all(map(_is_stored_as_is, table.dtypes)):
                setattr(self, name, table.cast(_schema(_kinds(table))))
        for name, value in self.summary.items():
            if isinstance(value, np.generic):
                setattr(self, name, value.item())

    @abstractmethod
    def report(self) -> Report:
        """The finding, figures, controls and method. Figures are drawn only when they are shown."""

    def exports(self) -> dict[str, bytes]:
        """Further files of the folder, for other tools."""
        return {}

    @classmethod
    def stored_as(cls, storage: Storage) -> list[str]:
        return [name for name, kind in _storage(cls).items() if kind == storage]

    @property
    def summary(self) -> dict[str, Any]:
        return self._values("summary")

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: table for name, table in self._values("tsv").items() if table is not None}

    def _values(self, storage: Storage) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.stored_as(storage)}

    def to_json(self) -> str:
        stored = [
            f"{name}.{kind}"
            for name, kind in _storage(type(self)).items()
            if kind != "summary" and getattr(self, name) is not None
        ]
        record = {
            "format": RESULT_FORMAT,
            **{name: getattr(self, name) for name in ("command", "version", "options", "inputs")},
            "summary": _without_nan(self.summary),
            "warnings": self.warnings,
            "tables": {name: _kinds(table) for name, table in self.tables.items()},
            "files": stored,
        }
        return json.dumps(record, ensure_ascii=False, indent=2, allow_nan=False) + "\n"

    def as_folder(self) -> Folder:
        """The result's data, without report or exports."""
        return self._folder

    @functools.cached_property
    def _folder(self) -> Folder:
        files = {RESULT_FILE: self.to_json().encode()}
        for name, table in self.tables.items():
            table.write_csv(stream := io.BytesIO(), separator="\t")
            files[f"{name}.tsv"] = stream.getvalue()
        for name, arrays in self._values("safetensors").items():
            contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
            files[f"{name}.safetensors"] = safetensors.numpy.save(contiguous)
        for name, value in self._values("json").items():
            if value is not None:
                files[f"{name}.json"] = json.dumps(value, ensure_ascii=False).encode()
        return Folder(self.command, files)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__dict__.pop("_folder", None)
        super().__setattr__(name, value)

    def to_files(self, *, report: bool = True, xlsx: bool = False) -> dict[str, bytes]:
        files = {**self.as_folder().files, **self.exports()}
        if report:
            from brevilex.results.render import report_files

            files |= report_files(self)
        if xlsx:
            from brevilex.results.workbook import workbook

            files["results.xlsx"] = workbook(self.summary, self.tables)
        return {**files, CHECKSUMS_FILE: checksums(files)}

    def save(self, folder: str | os.PathLike[str], *, report: bool = True, xlsx: bool = False) -> Path:
        """Write the folder whole or not at all. Only an untouched earlier result is replaced."""
        inputs = [source["sha256"] for source in self.inputs]
        return write_folder(Path(folder), self.to_files(report=report, xlsx=xlsx), inputs)

    @classmethod
    def load(cls, source: Source) -> Self:
        """Read a saved result of this kind."""
        folder = load(source)
        if not isinstance(folder, Folder) or RESULT_FILE not in folder.files:
            raise InputError(f"{folder.name} is not a result. Name a folder that --out wrote.")
        folder = Folder.read(folder.name, folder.files, folder.files.__getitem__)  # refuses a newer format
        try:
            return cls._from_files(folder.name, folder.files)
        except InputError:
            raise
        except (
            KeyError,
            ValueError,
            TypeError,
            pl.exceptions.PolarsError,
            safetensors.SafetensorError,
        ) as error:
            raise InputError(f"{folder.name} is damaged or incomplete ({error!r}).") from None

    @classmethod
    def _from_files(cls, name: str, files: Mapping[str, bytes]) -> Self:
        record = json.loads(files[RESULT_FILE])
        values = {key: record[key] for key in ("command", "version", "options", "inputs", "warnings")}
        if record["summary"].keys() != set(cls.stored_as("summary")):
            raise InputError(f"{name} is a result of `{record['command']}`, which cannot be used here.")
        hints = typing.get_type_hints(cls)
        for key, value in record["summary"].items():
            values[key] = math.nan if value is None and hints[key] is float else value
        for key, storage in _storage(cls).items():
            if storage == "summary":
                continue
            if f"{key}.{storage}" not in record["files"]:
                values[key] = None
            elif storage == "tsv":
                schema = _schema(record["tables"][key])
                values[key] = pl.read_csv(files[f"{key}.tsv"], separator="\t", schema=schema)
            else:
                read = json.loads if storage == "json" else safetensors.numpy.load
                values[key] = read(files[f"{key}.{storage}"])
        return cls(**values)

    def __repr__(self) -> str:
        tables = ", ".join(f"{name} ({table.height:,} rows)" for name, table in self.tables.items())
        return f"<{type(self).__name__}: {self.report().finding} Tables: {tables or 'none'}>"

    def _repr_html_(self) -> str:
        from brevilex.results.render import notebook_html

        return notebook_html(self)


@functools.cache
def _storage(result_type: type[Result]) -> dict[str, Storage]:
    hints = typing.get_type_hints(result_type, include_extras=True)
    storage: dict[str, Storage] = {}
    for name in [item.name for item in fields(result_type)][len(fields(Result)) :]:
        if pl.DataFrame in (hints[name], *get_args(hints[name])):
            storage[name] = "tsv"
        else:
            storage[name] = (
                "safetensors" if hints[name] == Arrays else "json" if hints[name] == Json else "summary"
            )
    return storage


def _kinds(table: pl.DataFrame) -> dict[str, str | list[str]]:
    """Each column's type or, for an enumeration, its levels."""

    def kind(dtype: pl.DataType) -> str | list[str]:
        if type(dtype) in _KIND_NAMES:
            return _KIND_NAMES[type(dtype)]
        if isinstance(dtype, pl.Enum):
            return dtype.categories.to_list()
        return "integer" if dtype.is_integer() else "number" if dtype.is_numeric() else "text"

    return dict(zip(table.columns, map(kind, table.dtypes), strict=True))


def _is_stored_as_is(dtype: pl.DataType) -> bool:
    """Comparing schemas would take a good part of a quick call."""
    return type(dtype) in _KIND_NAMES or isinstance(dtype, pl.Enum)


def _schema(kinds: Mapping[str, str | list[str]]) -> pl.Schema:
    return pl.Schema(
        {
            name: _COLUMN_TYPES[kind] if isinstance(kind, str) else pl.Enum(kind)
            for name, kind in kinds.items()
        }
    )


def _without_nan(value: Any) -> Any:
    """JSON has no word for an undefined number but null."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
