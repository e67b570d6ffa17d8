"""The forms in the cells of a cognate table, cut into sounds."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from brevilex.data.cognate_sets import MAX_FORM_LENGTH, CognateSettings, Form
from brevilex.data.profiles import Profile
from brevilex.data.reading import name_lines
from brevilex.data.segments import Spelling, looks_spaced, normalize, segment_column
from brevilex.data.tables import SPREADSHEET_ERROR, Table
from brevilex.data.variants import EXPORTED_BLANKS, has_note, split_variants, with_optional_sounds

MAX_CELL_LENGTH = 10_000
QUERY = "?"

_BRACKET = re.compile(r"[()\[\]{}]")
_ERROR = re.compile(SPREADSHEET_ERROR)


class Cell(NamedTuple):
    row: int
    language: str
    text: str
    spaced: bool


def tidy(cells: pl.Series) -> pl.Series:
    """Normalized cells, in which a line break separates variants."""
    return normalize(cells.str.head(MAX_CELL_LENGTH).str.replace_all(r"\s*\n\s*", "; "))


def first_forms(cells: Iterable[str]) -> pl.Series:
    return pl.Series([next(iter(split_variants(cell, spaced=True)), "") for cell in cells], dtype=pl.String)


def spaced_columns(columns: Mapping[str, pl.Series], settings: CognateSettings) -> dict[str, bool]:
    if notation := settings.get("notation"):
        return dict.fromkeys(columns, notation == "segments")
    return {
        name: looks_spaced(first_forms(cells.filter(cells != "").head(500)))
        for name, cells in columns.items()
    }


def segment_cells(
    table: Table, cells: Sequence[Cell], settings: CognateSettings, profile: Profile | None
) -> list[tuple[Form, ...]]:
    """Each cell's distinct forms. Rows with a form that cannot be used are rejected."""
    variants = [
        (index, text, cell.spaced)
        for index, cell in enumerate(cells)
        for reading in with_optional_sounds(cell.text, spaced=cell.spaced)
        for text in split_variants(reading, spaced=cell.spaced)
    ]
    # Among segmented forms, a long unbroken one that is nowhere a sound was left unsegmented.
    sounds = {sound for _, text, spaced in variants if spaced and " " in text for sound in text.split()}
    overlooked = {
        text
        for _, text, spaced in variants
        if spaced and not settings.get("notation") and " " not in text and text not in sounds
        if sum(unicodedata.category(letter) in ("Ll", "Lu") for letter in text) > 2
    }
    raw = [(index, text) for index, text, spaced in variants if not spaced or text in overlooked]
    lines = table.lines[[cells[index].row for index, _ in raw]]
    by_letter = settings.get("notation") == "orthography"
    spelling = Spelling("segments", profile=profile) if profile else Spelling("ipa")
    spelling = Spelling("orthography") if by_letter else spelling
    texts = pl.Series([text for _, text in raw], dtype=pl.String)
    segmented = dict(zip(texts, segment_column(replace(table, lines=lines), texts, spelling), strict=True))

    forms: list[dict[Form, None]] = [{} for _ in cells]
    for index, text, spaced in variants:
        if spaced and text not in overlooked:
            form = tuple(text.split())
        else:
            form = tuple(segmented[text] if by_letter else segmented[text].split())
        cell = cells[index]
        if len(form) > MAX_FORM_LENGTH:
            cause = f"{cell.language}: {text[:60]!r} is over the limit of {MAX_FORM_LENGTH} sounds"
            table.reading.reject(int(table.lines[cell.row]), cause)
        elif _BRACKET.search(text) or _ERROR.search(cell.text):
            cause = f"{cell.language}: {cell.text[:60]!r} has an unmatched bracket or is a spreadsheet error"
            table.reading.reject(int(table.lines[cell.row]), cause)
        elif form:
            forms[index][form] = None
    for what, marked in (
        (
            "set aside notes in brackets",
            [cell for cell in cells if has_note(with_optional_sounds(cell.text, spaced=cell.spaced)[0])],
        ),
        (
            "read a form with and without its sounds in brackets",
            [cell for cell in cells if len(with_optional_sounds(cell.text, spaced=cell.spaced)) > 1],
        ),
        ("read NA and the like as no form", [cell for cell in cells if cell.text in EXPORTED_BLANKS]),
        ("segmented forms that had no spaces", [cells[index] for index, _ in raw if cells[index].spaced]),
    ):
        if marked:
            table.reading.warn(f"{what} ({name_lines(sorted({int(table.lines[c.row]) for c in marked}))}).")
    return [tuple(found) for found in forms]
