"""A table as columns of text, with an account of every one of its rows."""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.cells import SAMPLE_ROWS, is_number, is_numeric
from brevilex.data.columns import Layout, assign_roles, chosen_columns, column_key
from brevilex.data.headers import find_header
from brevilex.data.lines import HEADER_DEPTH, NO_BREAK, Rows
from brevilex.data.reading import Reading
from brevilex.data.rows import read_rows
from brevilex.data.settings import FileSettings
from brevilex.data.sources import Source, load_file

__all__ = ["SPREADSHEET_ERROR", "Layout", "Table", "column_key", "is_numeric", "read_table"]

MAX_COLUMNS = 20_000
MAX_CELLS = 100_000_000
SPREADSHEET_ERROR = r"^#(NAME\?|N/A|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!)$"

_UNIT_LABEL = re.compile(r"\(.*\)|[-–—]|units?", re.IGNORECASE)


@dataclass
class Table:
    """Data rows as columns of trimmed text, where an empty cell is `""`.

    A reader checks the cells, calls `reject` on bad rows, and ends with `reading.finish`.
    """

    name: str
    header: list[str] | None
    cells: list[pl.Series]
    lines: NDArray[np.int64]
    reading: Reading
    roles: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def get(self, role: str) -> pl.Series | None:
        return self.cells[self.roles[role]] if role in self.roles else None

    def require(self, role: str) -> pl.Series:
        if role not in self.roles:
            found = f"The columns are: {', '.join(self.header)}" if self.header else "There is no header"
            raise InputError(f"{self.name} has no {role} column. {found}. Choose with --column {role}=NAME.")
        return self.cells[self.roles[role]]

    def title(self, index: int) -> str:
        return self.header[index] if self.header and self.header[index] else f"column {index + 1}"

    def reject(self, bad: pl.Series | NDArray[np.bool_], cause: str, cells: pl.Series | None = None) -> None:
        """Reject the rows marked. `{}` in the cause stands for the row's value in `cells`."""
        if not bad.any():
            return
        rows = np.flatnonzero(np.asarray(bad))
        values = [""] * len(rows) if cells is None else cells.gather(rows).to_list()
        for line, value in zip(self.lines[rows].tolist(), values, strict=True):
            self.reading.reject(line, cause.replace("{}", repr(value[:60])))

    def reject_long(self, cells: pl.Series, limit: int, what: str) -> None:
        if (cells.str.len_bytes().to_numpy() > limit).any():  # quicker to count than characters
            cause = f"{{}}… is over the {what} length limit of {limit:,} characters"
            self.reject(cells.str.len_chars() > limit, cause, cells)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        """Take the other rows for no data. The caller says why, in a warning."""
        for line in self.lines[~rows].tolist():
            self.reading.rejected.pop(line, None)
        self.cells, self.lines = [cells.filter(rows) for cells in self.cells], self.lines[rows]
        self.reading.rows = len(self.lines)

    def accepted(self) -> NDArray[np.bool_]:
        return ~np.isin(self.lines, list(self.reading.rejected))


def read_table(source: Source, layout: Layout, settings: FileSettings) -> Table:
    file = load_file(source)
    chosen = chosen_columns(layout, settings)
    role_of = {key: role for role, keys in layout.keys.items() for key in keys}
    role_of |= {column_key(name): role for role, name in chosen.items() if not name.isdecimal()}

    def roles_in(row: Sequence[str]) -> int:
        return len({role_of[key] for key in map(column_key, row) if key in role_of})

    rows = read_rows(file, settings, layout.separators, roles_in, layout.wide)
    reading = Reading(file.name, rows.format)
    for note in rows.notes:
        reading.warn(note)
    sample = rows.sample()
    if rows.header is not None and settings.get("header") not in (None, rows.header):
        raise InputError(f"--header does not apply to {file.name}, whose format says what the header is.")
    if layout.wide and settings.get("header") is False:
        raise InputError(f"--no-header does not apply: {file.name} needs a header that names its columns.")
    wanted = rows.header if rows.header is not None else settings.get("header")
    if wanted is False or not sample:
        at = None
    elif rows.header:
        at = 0
    else:
        named = {index: roles_in(row) for index, row in list(sample.items())[:HEADER_DEPTH]}
        at, certain = find_header(sample, named, layout, bool(wanted or layout.wide), file.name)
        above = [row for index, row in sample.items() if index < (at or 0) and not row[0].startswith("#")]
        if above:
            reading.warn(
                f"what stands above the header, from {' '.join(above[0]).strip()[:60]!r} on, is no data."
            )
        if at is not None and not certain:
            shown = ", ".join(filter(None, sample[at]))
            reading.warn(
                f"line {rows.lines[at]} ({shown}) was read as the header; --no-header makes it data."
            )
    header = None if at is None else sample.get(at, [""])
    table = _cut_cells(rows, 0 if at is None else at + 1, header, list(sample.values()), layout, reading)
    if header and rows.format != "frame":
        _drop_units(table)
    table.roles = reading.roles = assign_roles(file.name, table.header or [], table.cells, layout, chosen)
    reading.titles = [table.title(index) for index in range(len(table.cells))]
    return table


def _cut_cells(
    rows: Rows,
    start: int,
    header: list[str] | None,
    sample: list[list[str]],
    layout: Layout,
    reading: Reading,
) -> Table:
    text, lines = rows.text[start:].alias(""), rows.lines[start:]
    widths = Counter(len(row) for row in sample if not row[0].startswith("#"))
    width = len(header) if header else max(widths, key=lambda n: (widths[n], n), default=1)
    if width > MAX_COLUMNS or width * len(text) > MAX_CELLS:
        raise InputError(
            f"{reading.name} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells."
        )
    if rows.format == "none" or rows.mark == NO_BREAK:
        cells, surplus = [text.str.strip_chars()], None
    else:
        *cells, surplus = text.str.splitn(rows.mark, width + 1).struct.unnest().get_columns()
        cells = [column.fill_null("").str.strip_chars().alias("") for column in cells]
    blank = reduce(operator.and_, (column == "" for column in cells))
    if surplus is not None:
        surplus = surplus.fill_null("").str.strip_chars(f"{rows.mark} \t")
        blank &= surplus == ""
    skip = blank
    if layout.keep_blank and blank.any() and not blank.all():
        data = np.flatnonzero(~blank.to_numpy())
        position = np.arange(len(blank))
        # Under a header, blank rows above the first entry are only spacing.
        skip = pl.Series((position > data[-1]) | (position < (data[0] if header else 0)))
        skip &= rows.format != "frame"
    if rows.format != "frame":
        skip |= _not_data(cells, header, rows.format, layout)
    if skip.any():
        cells, lines = [column.filter(~skip) for column in cells], lines.filter(~skip)
        surplus = None if surplus is None else surplus.filter(~skip)
    if blank.all() or lines.is_empty():
        raise InputError(f"{reading.name} has no data rows.")

    # Spreadsheets pad a table with empty columns, on either side.
    empty = [not (header and header[index]) and (cells[index] == "").all() for index in range(width)]
    kept = [index for index in range(width) if not empty[index]] if header else _between_empty(empty)
    reading.rows = len(lines)
    table = Table(
        reading.name,
        [header[index] for index in kept] if header else None,
        [cells[index] for index in kept],
        lines.to_numpy().astype(np.int64),
        reading,
    )
    if surplus is not None:
        too_many = f"are more than {width} cells" if width > 1 else "is more than one cell"
        table.reject(surplus != "", f"there {too_many}; the rest is {{}}", surplus)
    return table


def _drop_units(table: Table) -> None:
    """Under the header may stand a row such as `(IPA)`, `(per million)`."""
    if len(table) < 2 or len(table.cells) > SAMPLE_ROWS:
        return
    first = [cells[0] for cells in table.cells]
    if any(map(is_number, first)) or not any(first):
        return
    numeric = [is_numeric(cells[1:]) for cells in table.cells]
    labels = [cell for cell, counts in zip(first, numeric, strict=True) if cell and not counts]
    units = [cell for cell, counts in zip(first, numeric, strict=True) if cell and counts]
    if units and not all(numeric) and all(map(_UNIT_LABEL.fullmatch, labels)):
        table.reading.warn(f"line {table.lines[0]} ({', '.join(units)[:60]}) was read as units, not as data.")
        table.keep(np.arange(len(table)) > 0)


def _between_empty(empty: Sequence[bool]) -> list[int]:
    used = [index for index, is_empty in enumerate(empty) if not is_empty] or [0]
    return list(range(used[0], used[-1] + 1))


def _not_data(cells: list[pl.Series], header: list[str] | None, format: str, layout: Layout) -> pl.Series:
    """Comments, rules drawn with dashes, and the header again, as where files were joined."""
    suspect = cells[0].str.contains("^(#|[-=_]{3})")
    if header:
        suspect |= cells[0] == header[0]
    if not suspect.any():
        return suspect
    first, width = pl.nth(0), len(cells)
    comment = first.str.starts_with("#") & ~first.str.contains(SPREADSHEET_ERROR)
    if layout.hash_is_data and width == 1:
        comment = first.str.starts_with("# ") & ~first.str.ends_with(" #")
    elif layout.hash_is_data:
        comment &= (first.str.starts_with("# ") & ~first.str.ends_with(" #")) | (
            (pl.nth(1) == "") if format != "space" else False
        )
        comment |= (first == "#") & (format == "space") & ~pl.nth(1).str.contains(r"^\d")
    rule = first.str.contains(r"^[-=_]{3,}$") & pl.all_horizontal(pl.all().str.strip_chars("-=_") == "")
    skipped = comment | rule
    if header and width > 1 and not all(map(is_number, filter(None, header))):
        skipped |= pl.all_horizontal(pl.nth(index) == name for index, name in enumerate(header))
    return (
        pl.DataFrame({str(index): column for index, column in enumerate(cells)}).select(skipped).to_series()
    )
