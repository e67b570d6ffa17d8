"""One stage's part of a table that holds several."""

from dataclasses import replace

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.script_columns import LAYOUT
from brevilex.data.tables import Table, column_key

STAGES_LAYOUT = replace(
    LAYOUT,
    roles={**LAYOUT.roles, "stage": ["stage", "script", "era", "period"], "complexity": ["perimetric"]},
)


def rows_of(table: Table, wanted: pl.Series) -> Table:
    lines = table.lines[wanted.to_numpy()]
    faults = table.reading.rejected
    rejected = {line: faults[line] for line in lines.tolist() if line in faults}
    reading = replace(
        table.reading, rows=len(lines), rejected=rejected, merged=[], warnings=[*table.reading.warnings]
    )
    cells = [column.filter(wanted) for column in table.cells]
    return replace(table, cells=cells, lines=lines, reading=reading, roles=dict(table.roles))


def forms_of(table: Table, stage: str) -> dict[str, str]:
    """A column named after the stage, as `traditional` is beside `traditional_strokes`."""
    ids, titles = table.get("id"), [column_key(title) for title in table.header or ()]
    if (
        ids is None
        or column_key(stage) not in titles
        or titles.index(column_key(stage)) in table.roles.values()
    ):
        return {}
    return dict(zip(ids, table.cells[titles.index(column_key(stage))], strict=True))


def complexities_of(table: Table) -> dict[str, float]:
    ids, cells = table.get("id"), table.get("complexity")
    if ids is None or cells is None:
        return {}
    values = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    if (bad := ~values.is_finite().fill_null(False)).any():
        row = bad.arg_true()[0]
        raise InputError(f"{table.name}, line {table.lines[row]}: {cells[row][:60]!r} is no complexity.")
    return dict(zip(ids, values, strict=True))
