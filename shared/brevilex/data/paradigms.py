"""Inflection tables: UniMorph and its variants, Paralex, and wide tables of lexemes or classes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.numbers import read_numbers
from brevilex.data.paradigms_layouts import (
    LONG,
    WIDE,
    assign_long_columns,
    holds_exponents,
    is_wide,
    slot_columns,
)
from brevilex.data.paradigms_paralex import Package, open_package
from brevilex.data.paradigms_tags import named_part, part_of_speech, slot_of
from brevilex.data.reading import Reading, name_lines
from brevilex.data.segments import normalize
from brevilex.data.settings import FileSettings, NumberSettings
from brevilex.data.sources import Folder, Frame, Source, load
from brevilex.data.tables import SPREADSHEET_ERROR, Table, column_key, read_table

MAX_FORM_LENGTH = 200
MAX_SLOTS = 10_000
MAX_VARIANTS = 50

_LITERAL_GAPS = ["", "-", "--"]
_NO_EXPONENT = r"^(\?*|#DEF#)$"
_GAP = r"^([-‐‑–—―−]*|\?+|#DEF#)$"
_UNOBSERVED = "#MISSING#"


@dataclass(frozen=True)
class Paradigms:
    """`forms` has a row for each distinct form of a cell, and one with no form for a defective cell.

    Its columns are `lexeme` (the lemma as compared), `lemma` (as first spelled), `slot` (the tags as
    compared), `form`, `line`, `pos` (empty if unknown) and `weight` (that of a wide table's row, or 1).
    A cell that the file never mentions is unobserved, and has no row.
    """

    forms: pl.DataFrame
    labels: dict[str, str]
    """Each slot's tags as the file usually writes them."""
    reading: Reading
    spaced: bool
    """Spaces separate the segments of a form, as in Paralex's `phon_form`."""
    exponents: bool
    """The lexemes are inflection classes, and the forms only their endings or other marks."""


def read_paradigms(
    source: Source, settings: FileSettings, *, literal: bool = False, exponents: bool | None = None
) -> Paradigms:
    """Read lemmas, forms and tags.

    With `literal`, cells are only trimmed, as published splits require: no Unicode normalization, no
    splitting of variants, tags compared as strings, and only `-`, `--` and nothing mark a gap.
    `exponents` overrules the guess at what the cells hold.
    """
    loaded = load(source)
    package = open_package(loaded) if isinstance(loaded, Folder) else Package(loaded, {}, {})
    table = read_table(package.forms, LONG, settings)
    # A dict of columns whose names are not the usual ones has come as two columns: keys and lists.
    named_lists = isinstance(loaded, Frame) and table.header is None and pl.List in loaded.frame.dtypes
    spaced = False
    if named_lists or is_wide(table):
        table = read_table(package.forms, WIDE, settings)
        slots = slot_columns(table)
        exponents = holds_exponents(table, slots) if exponents is None else exponents
        rows = _wide_rows(table, slots, settings)
    else:
        assign_long_columns(table)
        spaced = column_key(table.title(table.roles.get("form", 0))) == "phonform"
        rows = _long_rows(table).filter(pl.col("form") != _UNOBSERVED)
    rows = _checked(rows, table, literal=literal)
    rows = rows.with_columns(pos=_parts_of_speech(rows, package))
    labels = _usual_spellings(rows)

    if not (literal or exponents or spaced):
        rows = _separate_variants(rows, table.reading)
    is_gap = pl.col("form").str.contains(_NO_EXPONENT if exponents else _GAP)
    if literal:
        is_gap = pl.col("form").is_in([*_LITERAL_GAPS, "#DEF#"])
    form = pl.when(~is_gap).then("form")
    rows = rows.select("lexeme", pl.first("lemma").over("lexeme"), "slot", form, "line", "pos", "weight")
    distinct = rows.unique(["lexeme", "pos", "slot", "form"], keep="first", maintain_order=True)
    table.reading.merged = rows.join(distinct, on="line", how="anti")["line"].unique().sort().to_list()
    _check_variants(distinct, table.name, labels)
    table.reading.finish(settings)
    if distinct.is_empty():
        raise InputError(f"{table.name} has no forms.")
    return Paradigms(distinct, labels, table.reading, spaced, bool(exponents))


def read_queries(source: Source, settings: FileSettings) -> pl.DataFrame:
    """Rows to inflect, in their order: `lemma`, `lexeme`, `tags`, and `form`, which is null if left out."""
    table = read_table(source, LONG, settings)
    if len(table.cells) > 2 and (table.header is None or "form" in table.roles):
        assign_long_columns(table, lemma_first=True)
    else:
        assign_long_columns(table, ("lemma", "tags"))
    rows = _checked(_long_rows(table, needs_form=False), table, literal=False)
    table.reading.finish(settings)
    known = ~pl.col("form").str.contains(_GAP) & (pl.col("form") != "_")
    return rows.select("lemma", "lexeme", "tags", pl.when(known).then("form"))


def _long_rows(table: Table, *, needs_form: bool = True) -> pl.DataFrame:
    forms = table.require("form") if needs_form else table.get("form")
    rows = pl.DataFrame({"lemma": table.require("lemma"), "tags": table.require("tags"), "line": table.lines})
    return rows.with_columns(form=_or_empty(forms), pos=_or_empty(table.get("pos")), weight=1.0)


def _or_empty(cells: pl.Series | None) -> pl.Series | pl.Expr:
    return pl.lit("") if cells is None else cells


def _wide_rows(table: Table, slots: list[int], settings: FileSettings) -> pl.DataFrame:
    """An empty cell is unobserved."""
    names = [slot_of(table.title(index)) for index in slots]
    if repeated := [
        table.title(index) for index, name in zip(slots, names, strict=True) if names.count(name) > 1
    ]:
        raise InputError(f"{table.name} has several columns for the slot {repeated[0]!r}.")
    rows = pl.DataFrame({"lemma": table.require("lemma"), "line": table.lines})
    rows = rows.with_columns(pos=_or_empty(table.get("pos")), weight=1.0)
    if "weight" in table.roles:
        weights = read_numbers(table, table.roles["weight"], cast(NumberSettings, settings))
        table.reject(weights <= 0, "a weight must be above 0, and is {}", table.require("weight"))
        rows = rows.with_columns(weight=weights)
    cells = [rows.with_columns(tags=pl.lit(table.title(index)), form=table.cells[index]) for index in slots]
    filled = pl.concat(cells).filter(~pl.col("form").is_in(["", _UNOBSERVED]))
    table.reject(~np.isin(table.lines, filled["line"].to_numpy()), "{} has no forms", rows["lemma"])
    return filled.sort("line", maintain_order=True)


def _checked(rows: pl.DataFrame, table: Table, *, literal: bool) -> pl.DataFrame:
    """The rows that can be used, with their `lexeme` and `slot`."""
    spellings = rows["tags"].unique()
    if len(spellings) > MAX_SLOTS:
        raise InputError(
            f"{table.name} has {len(spellings):,} different sets of tags, over the limit of {MAX_SLOTS:,} "
            "slots in a file. If the wrong column was read as the tags, choose with --column tags=NAME."
        )
    rows = rows.with_columns(
        lexeme=rows["lemma"] if literal else normalize(rows["lemma"]),
        slot=_each(rows["tags"], str if literal else slot_of),
        form=rows["form"] if literal else normalize(rows["form"]),
    )
    too_long = f"{{}}… is over the limit of {MAX_FORM_LENGTH} characters"
    for column, is_bad, cause in (
        ("lemma", pl.col("lexeme") == "", "the lemma is empty"),
        ("tags", pl.col("slot") == "", "there are no tags; a row has a lemma, a form and tags"),
        ("form", pl.col("form").str.len_chars() > MAX_FORM_LENGTH, f"{too_long} in a form"),
        ("lemma", pl.col("lemma").str.len_chars() > MAX_FORM_LENGTH, f"{too_long} in a lemma"),
        ("tags", pl.col("tags").str.len_chars() > MAX_FORM_LENGTH, f"{too_long} in the tags"),
        ("form", pl.col("form").str.contains("\0", literal=True), "{} has a NUL character"),
        ("form", pl.col("form").str.contains(SPREADSHEET_ERROR), "{} is a spreadsheet's error, not a form"),
    ):
        for line, value in rows.filter(is_bad).select("line", column).iter_rows():
            table.reading.reject(line, cause.replace("{}", repr(value[:60])))
    return rows.filter(~pl.col("line").is_in(list(table.reading.rejected)))


def _each(cells: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    return cells.replace_strict({text: convert(text) for text in cells.unique()}, return_dtype=pl.String)


def _parts_of_speech(rows: pl.DataFrame, package: Package) -> pl.Series:
    """By the row's own column, or else its lexeme's or cell's in a package, or else its tags."""

    def listed(column: str, parts: Mapping[str, str]) -> pl.Series | None:
        if not parts:
            return None
        return normalize(rows[column]).replace_strict(parts, default=None, return_dtype=pl.String)

    stated = pl.coalesce(
        pl.col("pos").replace("", None),
        listed("lemma", package.part_of_lexeme),
        listed("tags", package.part_of_cell),
        _each(rows["tags"], part_of_speech),
    )
    return _each(rows.select(stated).to_series(), named_part)


def _check_variants(forms: pl.DataFrame, name: str, labels: Mapping[str, str]) -> None:
    crowded = forms.filter(pl.len().over("lexeme", "slot") > MAX_VARIANTS)
    for lemma, slot, line in crowded.select("lemma", "slot", "line").head(1).rows():
        raise InputError(
            f"{name}, line {line}: {lemma!r} is over the limit of {MAX_VARIANTS} forms in a cell "
            f"({labels[slot]}). If the columns were mistaken, name them with --column."
        )


def _usual_spellings(rows: pl.DataFrame) -> dict[str, str]:
    counts = Counter(
        {(slot, tags): count for slot, tags, count in rows.group_by("slot", "tags").len().rows()}
    )
    return dict(sorted(counts, key=lambda spelling: (counts[spelling], spelling)))


def _separate_variants(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Split `dreamed/dreamt` and drop the star of `*awrathed`, unless the lemma has the mark too."""
    form, lexeme = pl.col("form"), pl.col("lexeme")
    listed = (
        form.str.contains(r"[^,;/~] ?[,;/~] ?[^,;/~]")
        & ~lexeme.str.contains("[,;/~]")
        & ~form.str.contains(r"[(\[]")
    )
    if len(lines := rows.filter(listed)["line"].unique(maintain_order=True)):
        reading.warn(
            f"read a comma, semicolon, slash or tilde as standing between variants ({name_lines(lines)})."
        )
        marked = pl.when(listed).then(form.str.replace_all(" ?[,;/~] ?", "\0")).otherwise(form)
        rows = rows.with_columns(marked.str.split("\0")).explode("form", empty_as_null=False)
    starred = form.str.starts_with("*") & ~lexeme.str.starts_with("*")
    if len(lines := rows.filter(starred)["line"].unique(maintain_order=True)):
        reading.warn(f"set aside the * before a form ({name_lines(lines)}).")
        rows = rows.with_columns(pl.when(starred).then(form.str.strip_chars_start("* ")).otherwise(form))
    return rows
