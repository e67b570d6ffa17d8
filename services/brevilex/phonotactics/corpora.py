"""A corpus as numbered words, and running text read into one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, refuse_options
from brevilex.data.cells import is_number
from brevilex.data.lexicons import LAYOUT
from brevilex.data.rows import read_rows
from brevilex.data.segments import normalize
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import File
from brevilex.data.tables import column_key
from brevilex.phonotactics import pieces
from brevilex.phonotactics.tokens import Numbering, Tokenizer
from brevilex.sequences.packed import Packed

Format = Literal["text", "counts"]
LONGEST_LINE = 5000
"""Words. A longer line is cut, or a text without line breaks would be one fold."""
NGRAM_NAMES = ("ngram", "ngrams", "trigram", "bigram", "gram", "phrase", "words")


@dataclass(frozen=True)
class Corpus:
    """Lines of text, or n-grams that each stand for `counts` occurrences of their last word.

    Of n-grams, `opens` marks those that begin a sentence, and `closes` those that predict its end instead.
    """

    vocabulary: pl.Series
    sequences: Packed
    counts: NDArray[np.int64] | None = None
    opens: NDArray[np.bool_] | None = None
    closes: NDArray[np.bool_] | None = None
    order: int = 3

    def frequencies(self) -> NDArray[np.int64]:
        symbols, size = self.sequences.symbols, len(self.vocabulary)
        if self.counts is None or self.closes is None:
            return np.bincount(symbols, minlength=size)
        last = symbols[self.sequences.offsets[1:] - 1]
        return np.bincount(last, self.counts * ~self.closes, size).astype(np.int64)


def recognize(files: Sequence[File], settings: NumberSettings) -> Format:
    formats: dict[Format, str] = {}
    for file in files:
        lines = next(_lines(file, settings, 1 << 16)).head(300).to_list()
        formats["counts" if _are_counts(lines) else "text"] = file.name
    if len(formats) > 1:
        raise InputError(
            f"{formats['text']} looks like text and {formats['counts']} like counts. Give --format."
        )
    return next(iter(formats))


def _are_counts(lines: Sequence[str]) -> bool:
    """Most lines have few words and a number at one end or, under a header of words, a number anywhere."""
    rows = [row for line in lines if (row := re.findall(r'[^\s,;|"\x1f]+', line)) and row[0][0] != "#"]
    if not rows:
        return False
    # Sentences are often numbered in turn, and those numbers are no counts.
    numbered = len(rows) >= 10 and all(row[0] == str(line) for line, row in enumerate(rows, 1))
    header, *body = rows
    names_words = set(map(column_key, header)) & {*LAYOUT.keys["word"], *NGRAM_NAMES}
    if names_words and body and not numbered:
        counted = [row for row in body if any(map(is_number, row))]
        if 10 * len(counted) >= 9 * len(body):
            return True
    ends = (row[1:][-2:] if numbered else [row[0], *row[-2:]] for row in rows if 1 < len(row) < 20)
    return 2 * sum(any(map(is_number, cells)) for cells in ends) >= len(rows)


def _lines(file: File, settings: NumberSettings, size: int | None = None) -> Iterator[pl.Series]:
    if pieces.is_text(file):
        for piece in pieces.decode(file, settings.get("encoding"), size):
            yield pl.Series([piece]).str.split("\n")[0]
    else:
        rows = read_rows(file, settings, ("none",), lambda _: 0, False)
        yield rows.text[int(bool(rows.header)) :]


def read_text(
    files: Sequence[File], tokenizer: Tokenizer, settings: NumberSettings, *, sentences: bool = False
) -> Corpus:
    """Only the words' numbers are kept. Where contexts matter, lines must be `sentences` or paragraphs."""
    names = ("separator", "header", "sheet", "column", "decimal")
    for_tables = {name: settings.get(name) not in (None, []) for name in names}
    refuse_options("applies to counts, and the input is read as text", **for_tables)
    numbering, symbols, lengths = Numbering(tokenizer), [], []
    for file in files:
        tokens = alone = 0
        for lines in _lines(file, settings):
            settings["context"].check_cancelled()
            split = normalize(lines).str.extract_all(tokenizer.pattern)
            sizes = split.list.len().to_numpy()
            if sizes.any():
                symbols.append(numbering.number(split.explode(empty_as_null=False)))
                lengths.append(sizes[sizes > 0])
                tokens, alone = tokens + len(symbols[-1]), alone + int((sizes == 1).sum())
        if not tokens:
            raise InputError(f"{file.name} has no words.")
        if sentences and 2 * alone > tokens:
            raise InputError(
                f"{file.name}: {alone:,} of the {tokens:,} words are alone on their lines, so they have no "
                "context. Put a sentence or paragraph on each line, with spaces between the words. For a "
                "word list, use `score` or `analyze`."
            )
    offsets = np.r_[0, np.concatenate(lengths).cumsum(dtype=np.int64)]
    long = np.flatnonzero(np.diff(offsets) > LONGEST_LINE)
    cuts = [np.arange(offsets[line], offsets[line + 1], LONGEST_LINE)[1:] for line in long]
    return Corpus(
        numbering.vocabulary, Packed(np.concatenate(symbols), np.sort(np.concatenate([offsets, *cuts])))
    )
