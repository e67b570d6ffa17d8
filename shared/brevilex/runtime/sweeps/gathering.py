"""Gather a sweep's runs into one table and one folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from brevilex.data.sources import RESULT_FILE
from brevilex.results.analysis import version
from brevilex.results.folders import CHECKSUMS_FILE
from brevilex.runtime.contents import Contents, listing
from brevilex.runtime.records import Record, state_of
from brevilex.runtime.sweeps.results import Sweep
from brevilex.runtime.sweeps.specs import Spec

_SHOWN_WARNINGS = 20


class StoredFiles(Mapping[str, bytes]):
    """Read one at a time, since a sweep's models together may not fit in memory."""

    def __init__(self, contents: Contents, file_ids: Mapping[str, str]) -> None:
        self._contents, self._file_ids = contents, file_ids

    def __getitem__(self, name: str) -> bytes:
        return self._contents.read(self._file_ids[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._file_ids)

    def __len__(self) -> int:
        return len(self._file_ids)


def gather(
    spec: Spec, runs: Sequence[Record], contents: Contents, *, report: bool
) -> tuple[Sweep, dict[str, str]]:
    """The result, and the name and id of each file in its folder."""
    taken = {"run", "status", "error", *spec.grid}
    measures = {
        name: f"result_{name}" if name in taken else name
        for name in spec.method.analysis.result_type.stored_as("summary")
    }
    rows: list[dict[str, Any]] = []
    file_ids: dict[str, str] = {}
    warned: dict[str, list[str]] = {}
    for number, (point, run) in enumerate(zip(spec.points(), runs, strict=True), 1):
        operation, summary = run.operation(), {}
        if operation.HasField("response"):
            files = run.result().files
            file_ids |= {f"runs/{number}/{file.name}": file.file_id for file in files}
            record = json.loads(contents.read(file_ids[f"runs/{number}/{RESULT_FILE}"]))
            summary = record["summary"]
            for warning in record["warnings"]:
                warned.setdefault(warning, []).append(str(number))
        rows.append(
            {
                "run": number,
                **{name: _cell(value) for name, value in point.items()},
                "status": state_of(operation),
                **{column: _cell(summary.get(name)) for name, column in measures.items()},
                "error": operation.error.message or None,
            }
        )
    warnings = [f"Run {', '.join(numbers)}: {warning}" for warning, numbers in warned.items()]
    if len(warnings) > _SHOWN_WARNINGS:
        warnings[_SHOWN_WARNINGS:] = ["There are more warnings in the runs' own result.json files."]
    succeeded = sum(row["status"] == "succeeded" for row in rows)
    result = Sweep(
        command="sweep",
        version=version(),
        options={**spec.options},
        inputs=[{"role": "spec", "name": spec.file.name, "sha256": spec.file.sha256}],
        warnings=warnings,
        analysis=spec.method.analysis.command,
        axes=list(spec.grid),
        succeeded=succeeded,
        failed=len(rows) - succeeded,
        runs=pl.DataFrame(rows, infer_schema_length=None, strict=False),
    )
    own = result.to_files(report=report)
    file_ids |= {name: contents.add(data) for name, data in own.items() if name != CHECKSUMS_FILE}
    return result, {**file_ids, CHECKSUMS_FILE: contents.add(listing(file_ids))}


def _cell(value: Any) -> Any:
    return " ".join(map(str, value)) if isinstance(value, list) else value
