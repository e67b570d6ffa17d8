"""Text that is not a plain table: Markdown, Toolbox records and JSON."""

import json
import re
from itertools import pairwise
from typing import Any

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.lines import Rows, joined

NumberedRows = dict[int, list[str]]
"""Each row's cells, by its line. The first is the header."""

_FENCE = re.compile(r"^```[\w-]* *$", re.MULTILINE)
_RULE = re.compile(r"(?=.*\|)\|? *:?-+:? *(?:\| *:?-+:? *)*\|?")
_EMPHASIS = re.compile(r"^(`|\*\*|\*)(.+)\1$")
_MARKERS = {"lx": "word", "ph": "ipa", "ge": "gloss"}
_JSON_START = re.compile(r'\s*(?:\[\s*["{\[]|\{\s*")')
# Byte-order marks, comments and code fences must not make JSON pass for a table.
_JSON_OBJECTS = re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*((#|//|```).*\n\s*)*(\{\s*"|\[\s*\{)')


def inside_fences(text: str) -> tuple[str, bool]:
    """What a code block holds, on its own lines; and whether there was other text."""
    parts = _FENCE.split(text) if "```" in text else [text]
    if len(parts) == 1 or len(parts) % 2 == 0:
        return text, False
    kept = (part if index % 2 else "\n" * part.count("\n") for index, part in enumerate(parts))
    return "".join(kept), any(part.strip() for part in parts[::2])


def marked_up_rows(text: str, sample: list[str]) -> Rows | None:
    notes = []
    if table := _markdown_table(text, sample):
        (rows, prose), format = table, "markdown"
        notes = ["the text around the table is no data."] * prose
    elif records := _toolbox_records(text, sample):
        rows, format = records, "toolbox"
    else:
        return None
    return Rows(joined(rows.values()), pl.Series(list(rows)), format, header=True, notes=notes)


def _markdown_table(text: str, sample: list[str]) -> tuple[NumberedRows, bool] | None:
    """The rows of the tables, which must repeat one header; and whether there was other text."""
    if not any(_RULE.fullmatch(line.strip()) and "|" in above for above, line in pairwise(sample[:40])):
        return None
    lines = [line.strip() for line in text.split("\n")]
    rows: NumberedRows = {}
    prose = False
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if "|" not in line or not (rows or _RULE.fullmatch(below)):
            prose |= bool(line)
        elif not _RULE.fullmatch(line):
            cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line))
            rows[number] = [_EMPHASIS.sub(r"\2", cell.strip()).replace("\\|", "|") for cell in cells]
    return (rows, prose) if rows else None


def _toolbox_records(text: str, sample: list[str]) -> NumberedRows | None:
    """Each `\\lx` record's headword, pronunciation and gloss. Its other fields are not read."""
    if not any(line.startswith("\\lx ") for line in sample) or not sample[0].startswith("\\"):
        return None
    records: dict[int, dict[str, list[str]]] = {}
    fields: dict[str, list[str]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        marker, _, value = line.partition(" ")
        if marker == "\\lx":
            fields = records[number] = {}
        elif marker == "\\se":  # a subentry's pronunciation is not the headword's
            fields = {}
        if marker.startswith("\\") and marker[1:] in _MARKERS:
            fields.setdefault(marker[1:], []).append(value.strip())
    # A few pronunciations mark the exceptions, and are no column.
    used = [
        key for key in _MARKERS if key == "ge" or 2 * sum(key in r for r in records.values()) >= len(records)
    ]
    rows = {line: ["; ".join(record.get(key, [])) for key in used] for line, record in records.items()}
    return {0: [_MARKERS[key] for key in used], **rows}


def holds_json_objects(data: bytes) -> bool:
    return bool(_JSON_OBJECTS.match(data[:400].replace(b"\0", b"")))


def json_value(name: str, text: str) -> Any:
    """A JSON document's value, or a list for JSON Lines. None if the text does not start as either."""
    if not _JSON_START.match(text):
        return None
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if not error.msg.startswith("Extra data"):
                raise InputError(
                    f"{name}, line {error.lineno}: this is not valid JSON ({error.msg})."
                ) from None
        values = []
        for number, line in enumerate(text.split("\n"), 1):
            try:
                values += [json.loads(line)] if line.strip() else []
            except json.JSONDecodeError as error:
                raise InputError(f"{name}, line {number}: this is not valid JSON ({error.msg}).") from None
    except InputError:
        raise
    except RecursionError, ValueError:
        raise InputError(f"{name} is JSON that is too deeply nested, or has too long a number.") from None
    return values
