"""Small questions about cells and columns of text, which every reader asks."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

SAMPLE_ROWS = 200
"""Guesses about a table are made from this many of its first rows."""

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’ \xa0\u202f]*(e[-+]?\d+)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def sample_of(cells: pl.Series) -> list[str]:
    """The first filled cells. A list is quicker to search than so short a column."""
    return list(filter(None, cells.head(SAMPLE_ROWS).to_list()))


def is_numeric(cells: pl.Series) -> bool:
    sample = sample_of(cells)
    return 2 * sum(map(is_number, sample)) > len(sample)


def most(marks: pl.Series) -> bool:
    return 2 * marks.sum() > len(marks)


def share_matching(cells: pl.Series, pattern: str) -> float:
    """Of the filled cells, those that match."""
    return int(cells.str.contains(pattern).sum()) / max(int((cells != "").sum()), 1)


def with_rows(cells: pl.Series, rows: NDArray[np.integer], others: pl.Series) -> pl.Series:
    """The cells, with others in the given rows. For text this is faster than `scatter`."""
    source = np.arange(len(cells), dtype=np.uint32)
    source[rows] = np.arange(len(cells), len(cells) + len(rows))
    return pl.concat([cells, others], rechunk=True).gather(source)
