"""Aligned cognate sets as a block of a report, with each sound colored by its class."""

from functools import lru_cache
from typing import Any

import polars as pl

from brevilex.reconstruction.metrics import GAP
from brevilex.reconstruction.phonology import natural_classes
from brevilex.results.report import AlignedGroup, AlignedRow, Alignments, Cell

SHOWN_SETS = 300
SHOWN_WORDS = 4000

# The first class that a sound has gives its color.
_CLASSES = ("V", "nasal", "stop", "fricative", "C")
_LEGEND = ("vowel", "nasal", "stop or affricate", "fricative", "other consonant", "tone or other")


def aligned_sets(alignments: pl.DataFrame, caption: str) -> Alignments:
    ids = alignments["id"].head(SHOWN_WORDS).unique(maintain_order=True).head(SHOWN_SETS)
    shown = alignments.filter(pl.col("id").is_in(ids.implode()))
    if shown.height < alignments.height:
        caption += f" The first {len(ids):,} of {alignments['id'].n_unique():,}; alignments.tsv has all."
    groups = [_group(words.rows(named=True)) for words in shown.partition_by("id")]
    return Alignments(caption, groups, _LEGEND, "irregular")


def _group(words: list[dict[str, Any]]) -> AlignedGroup:
    first, confidence = words[0], words[0].get("confidence")
    notes = first["gloss"], None if confidence is None else f"proposed, {confidence:.0%} sure"
    return AlignedGroup(first["id"], " · ".join(filter(None, notes)), list(map(_row, words)))


def _row(word: dict[str, Any]) -> AlignedRow:
    marked = (word["irregular_columns"] or "").split()
    cells = [
        Cell(sound, _kind(sound), str(column) in marked)
        for column, sound in enumerate(word["alignment"].split(), 1)
    ]
    return AlignedRow(word["language"], cells, word["irregular"] or "")


@lru_cache(10_000)
def _kind(sound: str) -> int | None:
    if sound == GAP:
        return None
    classes = natural_classes(sound, 0)
    return next((kind for kind, name in enumerate(_CLASSES) if name in classes), len(_CLASSES))
