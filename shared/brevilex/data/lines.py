"""A file's rows before they are cut into cells, each with its line number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from brevilex.data.cells import SAMPLE_ROWS

CELL_BREAK = "\x1f"
NO_BREAK = "\ud800"  # can be in no text
HEADER_DEPTH = 30

RoleCounter = Callable[[Sequence[str]], int]
"""How many roles a row would name if it were the header."""


@dataclass(frozen=True)
class Rows:
    """`text` has each row's cells with `mark` between them. A frame knows if it has a `header`."""

    text: pl.Series
    lines: pl.Series
    format: str
    mark: str = CELL_BREAK
    header: bool | None = None
    notes: Sequence[str] = ()

    def sample(self) -> dict[int, list[str]]:
        """The trimmed cells of the first rows that are not blank, by their place."""
        top = enumerate(self.text.head(20 * SAMPLE_ROWS).to_list())
        filled = [(index, row) for index, row in top if row.replace(self.mark, "").strip()][:SAMPLE_ROWS]
        return {index: [cell.strip() for cell in row.split(self.mark)] for index, row in filled}


def numbered(text: pl.Series, format: str, mark: str = CELL_BREAK, header: bool | None = None) -> Rows:
    first = 0 if header else 1  # a frame's header is no row
    return Rows(text, pl.int_range(first, len(text) + first, eager=True), format, mark, header)


def joined(rows: Iterable[Iterable[str]]) -> pl.Series:
    return pl.Series([CELL_BREAK.join(row) for row in rows], dtype=pl.String)
