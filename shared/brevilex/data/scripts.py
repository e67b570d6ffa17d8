"""Scripts: characters as sequences of strokes, components or letters."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Annotated

from brevilex.core.errors import InputError
from brevilex.core.parameters import Setting
from brevilex.data.markup import holds_json_objects
from brevilex.data.reading import BadCellError, Reading
from brevilex.data.script_columns import LAYOUT, ids_and_cells, stage_columns, titles_of
from brevilex.data.script_json import json_table
from brevilex.data.script_stages import STAGES_LAYOUT, complexities_of, forms_of, rows_of
from brevilex.data.script_symbols import SPLITTERS, ScriptNotation, Span, Symbols, prepare_cells, read_spans
from brevilex.data.settings import FileSettings
from brevilex.data.sources import File, Folder, Source, load
from brevilex.data.tables import Layout, Table, column_key, read_table

__all__ = ["MAX_STAGES", "Script", "ScriptSettings", "Span", "Stage", "Symbols", "read_script", "read_stages"]

MAX_CHARACTERS = 500_000
MAX_BYTES = 50 * 2**20
MAX_STAGES = 50
TRACED_FILE = "strokes.tsv"
"""The table that stands for a result of `compression trace`."""


class ScriptSettings(FileSettings, total=False):
    notation: Annotated[
        ScriptNotation | None,
        Setting(
            "A sequence's symbols are its characters, whatever spaces separate, or the components of an "
            "ideographic description sequence; recognized by default."
        ),
    ]


@dataclass(frozen=True)
class Script:
    """Characters in the file's order. `spans` are known components: neither one symbol nor the whole."""

    ids: list[str]
    sequences: list[Symbols]
    spans: list[frozenset[Span]]
    notation: ScriptNotation
    reading: Reading


@dataclass(frozen=True)
class Stage:
    """One of several scripts. The table may add each character's own form and its perimetric complexity."""

    name: str
    script: Script
    forms: dict[str, str]
    complexities: dict[str, float]


def read_script(source: Source, settings: ScriptSettings, *, max_length: int | None = None) -> Script:
    """Identifiers are never normalized: NFC would merge compatibility ideographs with their twins."""
    table, listed = _script_table(source, LAYOUT, settings)
    if "strokes" not in table.roles and len(staged := stage_columns(table)) > 1:
        titles = ", ".join(titles_of(table)[index] for index in staged.values())
        raise InputError(
            f"{table.name} has the strokes of several stages ({titles}). "
            "Choose one with --column strokes=NAME, or give the file to `compression compare`."
        )
    ids, keys = table.get("id"), [column_key(title) for title in table.header or ()]
    stages: list[str] = list(dict.fromkeys(table.cells[keys.index("stage")])) if "stage" in keys else []
    if len(stages) > 1 and ids is not None and ids.is_duplicated().any():
        raise InputError(
            f"{table.name} has the characters of several stages ({', '.join(stages[:5])}). "
            "Keep the rows of one stage, or give it to `compression compare`."
        )
    return _script_of(table, listed, settings, max_length)


def read_stages(source: Source, settings: ScriptSettings, *, max_length: int | None = None) -> list[Stage]:
    """A table holds several stages if it has a `stage` column, or a column `NAME_strokes` for each."""
    table, listed = _script_table(source, STAGES_LAYOUT, settings)
    parts: dict[str, Table] = {}
    if "strokes" not in table.roles and len(staged := stage_columns(table)) > 1:
        if table.header is None:
            table, listed = _script_table(source, STAGES_LAYOUT, {**settings, "header": True})
        for index in sorted(set(range(len(table.cells))) - set(staged.values()))[:1]:
            table.roles.setdefault("id", index)
        table.require("id")
        for name, index in staged.items():
            parts[name] = rows_of(table, table.cells[index] != "")
            parts[name].roles = {"id": table.roles["id"], "strokes": index}
    elif (names := table.get("stage")) is not None:
        table.reject(names == "", "the stage is empty")
        replace(table.reading, warnings=[]).finish(settings)
        if names.n_unique() > MAX_STAGES:
            raise InputError(f"{table.name} has {names.n_unique():,} stages; the limit is {MAX_STAGES}.")
        parts = {name: rows_of(table, names == name) for name in names.unique(maintain_order=True) if name}
    else:
        parts[_script_file(source).stem] = table
    return [
        Stage(
            name, _script_of(part, listed, settings, max_length), forms_of(part, name), complexities_of(part)
        )
        for name, part in parts.items()
        if len(part)
    ]


def _script_file(source: Source) -> File:
    loaded = load(source)
    if isinstance(loaded, Folder) and TRACED_FILE in loaded.files:
        return File(loaded.name, loaded.files[TRACED_FILE])
    if isinstance(loaded, Folder):
        raise InputError(
            f"{loaded.name} is a folder. Name a file; for images, run `compression trace` first."
        )
    return loaded


def _script_table(source: Source, layout: Layout, settings: ScriptSettings) -> tuple[Table, bool]:
    """The table, and whether its sequences were JSON lists."""
    file = _script_file(source).unpacked()
    if len(file.data) > MAX_BYTES:
        raise InputError(f"{file.name} is over the size limit for a script, {MAX_BYTES >> 20} MiB unpacked.")
    if holds_json_objects(file.data):
        table, listed = json_table(file, layout, settings)
    else:
        table, listed = read_table(file, layout, settings), False
    if len(table) > MAX_CHARACTERS:
        raise InputError(f"{table.name} has {len(table):,} rows; the limit is {MAX_CHARACTERS:,}.")
    return table, listed


def _script_of(table: Table, listed: bool, settings: ScriptSettings, max_length: int | None) -> Script:
    ids, cells = ids_and_cells(table, settings)
    alone = ids is cells
    cells, notation = prepare_cells(
        table, cells, settings.get("notation") or ("segments" if listed else None)
    )
    table.reject(cells == "", "the sequence of {} is empty", ids)
    table.reject(ids == "", "the sequence {} has no identifier", cells)
    spans = table.get("spans")

    script = Script([], [], [], notation, table.reading)
    seen: dict[str, tuple[int, Symbols, frozenset[Span]]] = {}
    span_cells = [""] * len(table) if spans is None else spans.to_list()
    for line, name, cell, span_cell in zip(table.lines.tolist(), ids, cells, span_cells, strict=True):
        if line in table.reading.rejected:
            continue
        try:
            symbols = SPLITTERS[notation](cell, name)
            if max_length and len(symbols) > max_length:
                raise BadCellError(f"has {len(symbols):,} symbols; the limit is {max_length}")
            known = read_spans(span_cell, len(symbols))
            first_line, *first = seen.setdefault(cell if alone else name, (line, symbols, known))
            if first != [symbols, known]:
                raise BadCellError(
                    f"is written differently on line {first_line}; give variants their own names"
                )
        except BadCellError as error:
            table.reading.reject(line, f"{name[:60]!r} {error}")
            continue
        if first_line == line:
            script.ids.append(name)
            script.sequences.append(symbols)
            script.spans.append(known)
        else:
            table.reading.merged.append(line)
    _warn_of_slips(script)
    table.reading.finish(settings)
    return script


def _warn_of_slips(script: Script) -> None:
    """Any text can be a symbol, so a slip of the keyboard would pass unseen."""
    counts = Counter(symbol for sequence in script.sequences for symbol in sequence)
    alike = defaultdict(list)
    for symbol in sorted(counts):
        alike[unicodedata.normalize("NFKC", symbol).casefold()].append(symbol)
    if groups := [" and ".join(group) for group in alike.values() if len(group) > 1]:
        script.reading.warn(
            f"symbols that differ only in case or form are kept apart: {', '.join(groups[:5])}."
        )
    lone = [sequence[0] for sequence in script.sequences if len(sequence) == 1]
    if joined := [s for s in lone if counts[s] == 1 < len(s) and all(letter in counts for letter in s)]:
        script.reading.warn(f"each of these has no spaces, so it is one symbol: {', '.join(joined[:5])}.")
