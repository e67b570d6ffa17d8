"""What a report says. All text in it is plain text, and stays so."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
GRAY = "#777777"


@dataclass(frozen=True)
class Figure:
    """`draw` fills an empty matplotlib figure of `size` inches. `name` is its file's."""

    name: str
    caption: str
    draw: Callable[[Canvas], None]
    size: tuple[float, float] = (6.5, 3.8)


@dataclass(frozen=True)
class Listing:
    """The first `limit` rows of a table. A long listing scrolls and can be searched."""

    caption: str
    rows: pl.DataFrame
    limit: int = 200


class Cell(NamedTuple):
    """`kind` counts from 0 in the block's `kinds`, and gives the color."""

    text: str
    kind: int | None
    marked: bool


class AlignedRow(NamedTuple):
    label: str
    cells: Sequence[Cell]
    note: str


class AlignedGroup(NamedTuple):
    """Its rows have equally many cells, and the first is emphasized."""

    title: str
    note: str
    rows: Sequence[AlignedRow]


@dataclass(frozen=True)
class Alignments:
    """Groups of aligned sequences, which can be searched. The legend names up to six `kinds`, and `mark`."""

    caption: str
    groups: Sequence[AlignedGroup]
    kinds: Sequence[str]
    mark: str


@dataclass(frozen=True)
class Section:
    """Each block is a paragraph, a figure, a listing or alignments."""

    title: str
    blocks: Sequence[str | Figure | Listing | Alignments]


@dataclass(frozen=True)
class Report:
    """`finding` is the result in a sentence or two. `method` and `references` have one paragraph each."""

    title: str
    finding: str
    sections: Sequence[Section]
    method: Sequence[str]
    references: Sequence[str]


def show(value: object) -> str:
    """A value for people to read."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) > 9999 else str(value)
    if isinstance(value, float):
        if abs(value) >= 1000:
            return f"{value:,.0f}"
        return f"{value:.2g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, list | tuple):
        return ", ".join(map(show, value)) or "–"
    return str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
