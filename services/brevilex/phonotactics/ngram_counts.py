"""Read files of n-grams and their counts into a corpus, a piece at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import SAMPLE_ROWS, is_numeric
from brevilex.data.numbers import read_numbers
from brevilex.data.reading import Reading
from brevilex.data.segments import normalize
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import File
from brevilex.data.tables import Layout, Table, read_table
from brevilex.phonotactics import pieces
from brevilex.phonotactics.corpora import NGRAM_NAMES, Corpus
from brevilex.phonotactics.tokens import Numbering, Tokenizer
from brevilex.sequences.packed import Packed

_LAYOUT = Layout(
    {"ngram": NGRAM_NAMES, "count": ["count", "frequency", "freq", "counts", "matchcount", "n"]},
    textual=("ngram",),
    hash_is_data=True,
)
_START, _END = r"^(?:<[sS]> )+", r"(?: </[sS]>)+$"


def read_ngrams(files: Sequence[File], tokenizer: Tokenizer, settings: NumberSettings) -> Corpus:
    """Of a file with several orders, the longest n-grams count, and the shorter ones that open a sentence."""
    numbering = Numbering(tokenizer)
    rows = pl.concat([_read_file(file, numbering, settings) for file in files])
    order = rows.select(pl.max("size")).item()
    if order < 2:
        raise InputError(
            f"{files[0].name} counts single words. Surprisal needs text, or bigrams or trigrams."
        )
    counted = (pl.col("size") == order) | pl.col("opens")
    if shorter := rows.select((~counted).sum()).item():
        settings["context"].warn(f"The {order}-grams were used, and {shorter:,} shorter n-grams were not.")
    rows = rows.filter(counted, "predicts", pl.col("count") > 0)
    if rows.is_empty():
        raise InputError(f"{files[0].name} has no n-gram with a count above 0.")
    offsets = np.r_[0, rows["words"].list.len().to_numpy().cumsum(dtype=np.int64)]
    sequences = Packed(rows["words"].explode().to_numpy(writable=True), offsets)
    counts, opens, closes = (rows[name].to_numpy() for name in ("count", "opens", "closes"))
    return Corpus(numbering.vocabulary, sequences, counts, opens, closes, order)


def _read_file(file: File, numbering: Numbering, settings: NumberSettings) -> pl.DataFrame:
    reading, parts = Reading(file.name, "counts"), []
    for table, repeated, before in _tables(file, settings):
        settings["context"].check_cancelled()
        columns, shift = _word_columns(table), before - repeated
        rows = _rows(table, columns, numbering, settings)
        parts.append(rows.filter(pl.col("line") > repeated).with_columns(pl.col("line") + shift))
        table.keep(table.lines > repeated)
        reading.rows += len(table)
        reading.rejected |= {line + shift: cause for line, cause in table.reading.rejected.items()}
        reading.warnings += table.reading.warnings
    rows = pl.concat(parts)
    # A stray longer row would pass for the file's order, and displace all the others.
    rows_of = np.bincount(rows["size"].to_numpy(), minlength=1)
    order = int(np.flatnonzero(rows_of >= rows_of.max() / 20)[-1])
    for line, size in rows.filter(pl.col("size") > order).select("line", "size").iter_rows():
        reading.reject(line, f"there are {size} words, where the other n-grams have {order}")
    reading.finish(settings)
    # The same words stand at every position of n-grams, and in no column of tags.
    first, last = pl.col("words").list.first(), pl.col("words").list.last()
    if len(columns) > 1 and len(rows) >= 100 and rows.select(first.is_in(last.implode()).mean()).item() < 0.1:
        raise InputError(
            f"{file.name}: {table.title(columns[0])} and {table.title(columns[-1])} have few words in "
            "common. Remove any columns of tags or notes, or put each n-gram in one column."
        )
    return rows.filter(pl.col("size") <= order).drop("line")


def _tables(file: File, settings: NumberSettings) -> Iterator[tuple[Table, int, int]]:
    """Each piece as a table, with how many of its lines are repeated, and how many the earlier pieces have.

    Every piece begins with the file's first lines, so that all are recognised alike.
    """
    if not pieces.is_text(file) or pieces.opening(file).lstrip().startswith((b"[", b"{")):
        yield _table(file, settings), 0, 0
        return
    head, before, decoded = "", 0, settings.copy()
    for piece in pieces.decode(file, decoded.pop("encoding", None)):
        yield _table(File(file.name, (head + piece).encode()), decoded), head.count("\n"), before
        head = head or "\n".join([*piece.split("\n", 5 * SAMPLE_ROWS)[:-1], ""])
        before += piece.count("\n")


def _table(file: File, settings: NumberSettings) -> Table:
    table = read_table(file, _LAYOUT, settings)
    if table.reading.format == "none" and not settings.get("separator"):
        spaced: NumberSettings = {**settings, "separator": "space"}  # as `uniq -c` writes
        table = read_table(file, _LAYOUT, spaced)
    numeric = [index for index, cells in enumerate(table.cells) if is_numeric(cells)]
    if "count" not in table.roles and len(numeric) == 1:
        table.roles["count"] = numeric[0]
    table.require("count")
    return table


def _word_columns(table: Table) -> list[int]:
    """The words may share a column, or have one each."""
    texts = [index for index, cells in enumerate(table.cells) if not is_numeric(cells)]
    if "ngram" not in table.roles and (columns := [n for n in texts if n != table.roles["count"]]):
        return columns
    table.require("ngram")
    return [table.roles["ngram"]]


def _rows(table: Table, columns: list[int], numbering: Numbering, settings: NumberSettings) -> pl.DataFrame:
    """The good rows. `size` counts the marks for a sentence's start and end, which `words` leaves out."""
    grams = normalize(pl.select(pl.concat_str([table.cells[n] for n in columns], separator=" ")).to_series())
    counts = read_numbers(table, table.roles["count"], settings)
    table.reject(grams == "", "the n-gram is empty")
    unfit = (counts < 0) | (counts % 1 > 0) | (counts > 2**48)
    table.reject(unfit, "{} is no count of occurrences", table.require("count"))
    gram = pl.col("gram")
    rows = (
        pl.DataFrame({"gram": grams, "count": counts, "line": table.lines})
        .filter(table.accepted())
        .select(
            "line",
            pl.col("count").cast(pl.Int64),
            size=gram.str.count_matches(" ", literal=True) + 1,
            opens=gram.str.contains(_START),
            closes=gram.str.contains(_END),
            predicts=~gram.str.contains(r"(?i)<s>$|</s> |^(<s> )+</s>$"),
            words=gram.str.replace(_START, "").str.replace(_END, "").str.split(" "),
        )
    )
    numbers = pl.Series(numbering.number(rows["words"].explode(empty_as_null=False)))
    lengths = rows["words"].list.len()
    numbered = pl.DataFrame({"row": np.repeat(np.arange(len(rows)), lengths), "words": numbers})
    return rows.with_columns(numbered.set_sorted("row").group_by("row", maintain_order=True).all()["words"])
