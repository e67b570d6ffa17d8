"""Scripts in JSON: a damaged entry is one bad row, and a character listed twice is noticed."""

import json
import re
from typing import Any

import numpy as np

from brevilex.core.errors import InputError
from brevilex.data.frames import cell_text
from brevilex.data.markup import inside_fences
from brevilex.data.reading import BadCellError, Reading
from brevilex.data.script_columns import LAYOUT
from brevilex.data.settings import FileSettings, refuse_settings
from brevilex.data.sources import File, load_file
from brevilex.data.tables import Layout, Table, column_key, read_table


def json_table(file: File, layout: Layout, settings: FileSettings) -> tuple[Table, bool]:
    """JSON as a table, and whether its sequences are lists. Columns are then found as in any other."""
    refuse_settings(settings, file.name, "JSON", "separator", "header", "sheet")
    text, prose = inside_fences(file.text(settings.get("encoding")))
    name, records = _json_records(file.name, text)
    rows, faults = {}, {}
    for line, record in records.items():
        try:
            rows[line] = _json_row(record)
        except BadCellError as error:
            faults[line] = str(error)
    if not rows:
        Reading(name, "json", len(records), rejected=faults).finish(settings)
        raise InputError(f"{file.name} has no data rows.")
    frame = File(name, load_file(list(rows.values())).data)
    table = read_table(frame, layout, {"column": settings.get("column", ())})
    table.lines = np.array(list(rows))[table.lines - 1]
    faults |= dict.fromkeys(rows.keys() - set(table.lines.tolist()), "the entry is empty")
    table.reading = Reading(name, "json", len(records), rejected=faults)
    if prose:
        table.reading.warn("the text around the code block is no data.")
    key = table.title(table.roles["strokes"]) if "strokes" in table.roles else None
    return table, all(isinstance(records[line].get(key, []), list) for line in rows) and key is not None


def _json_records(name: str, text: str) -> tuple[str, dict[int, Any]]:
    """The entries of JSON Lines, a list of objects, or cnchar's one object from characters to strokes."""
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    openings = "".join(line[0] for line in lines.values())
    if (
        len(lines) > 1
        and openings[0] == "{"
        and 2 * openings.count("{") >= len(lines)
        and openings[-1] != "}"
    ):
        return name, {number: _decoded(line) for number, line in lines.items()}
    objects: list[list[tuple[str, Any]]] = []

    def keep_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        objects.append(pairs)  # A dict alone would lose a character that is listed twice.
        return dict(pairs)

    document = _decoded(text, object_pairs_hook=keep_pairs)
    if isinstance(document, json.JSONDecodeError):
        raise InputError(
            f"{name}, line {document.lineno}: this is not JSON ({document.msg}, column {document.colno})."
        )
    if isinstance(document, dict):
        is_record = "id" in document and any(column_key(key) in LAYOUT.roles["strokes"] for key in document)
        document = (
            [document]
            if is_record
            else [
                {"id": key, **value} if isinstance(value, dict) else {"id": key, "strokes": value}
                for key, value in objects[-1]
            ]
        )
    return f"{name} (counting entries as lines)", dict(enumerate(document, 1))


def _decoded(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        return error
    except RecursionError, ValueError:
        return json.JSONDecodeError("too deeply nested or too long a number", text, 0)


def _json_row(record: Any) -> dict[str, str]:
    if isinstance(record, json.JSONDecodeError):
        raise BadCellError(f"this is not JSON ({record.msg}, column {record.colno})")
    if not isinstance(record, dict) or not record:
        raise BadCellError('this is not an object such as {"id": "十", "strokes": ["j", "f"]}')
    row = {}
    for key, value in record.items():
        if column_key(key) == "spans" and isinstance(value, list):
            if not all(
                isinstance(span, list) and [type(end) for end in span[:2]] == [int, int] for span in value
            ):
                raise BadCellError("each span must be [start, end] or [start, end, label]")
            value = [f"{span[0]}-{span[1]}" for span in value]
        elif (
            column_key(key) in LAYOUT.roles["strokes"]
            and isinstance(value, list)
            and not all(type(symbol) in (str, int) and len(str(symbol).split()) == 1 for symbol in value)
        ):
            raise BadCellError(f"each of {key} must be a name or number without spaces")
        row[key] = cell_text(value)
    if re.search("[\ud800-\udfff]", "".join([*row, *row.values()])):
        raise BadCellError("there is half of a surrogate pair, which is no character")
    return row
