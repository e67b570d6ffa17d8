"""Score words with a trained model."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.data.lexicons import Lexicon, read_queries
from brevilex.data.plain_words import plain_words
from brevilex.data.segments import Spelling
from brevilex.data.settings import FileSettings
from brevilex.data.sources import Source
from brevilex.phonotactics import reports
from brevilex.phonotactics.inputs import word_table
from brevilex.phonotactics.model import Model, open_model
from brevilex.results.analysis import analysis
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Result
from brevilex.sequences.packed import Packed

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_STATUS_NAMES = ["ok", "empty", "unknown_segment"]
_STATUSES = pl.Series("status", _STATUS_NAMES, dtype=pl.Enum(_STATUS_NAMES))
_NONE_UNKNOWN = pl.Series("unknown", [None], dtype=pl.String)


@dataclass(kw_only=True, eq=False, repr=False)
class Scores(Result):
    """`scores` has a row for each row of the input, and `symbols` one for each of their symbols."""

    words: int
    in_training: int
    with_unknown_symbols: int
    mean_pic_bits: float
    mean_held_out_bits: float
    scores: pl.DataFrame
    symbols: pl.DataFrame | None

    def report(self) -> Report:
        return _report(self)


@analysis
def score(
    model: Source,
    words: Source,
    *,
    end_marker: bool = True,
    per_symbol: bool = False,
    positional: bool = False,
    **settings: Unpack[FileSettings],
) -> Scores:
    """Give each word's phonological information content (PIC), in bits.

    `pic_bits` flatters words that the model was trained on. To compare them with other words or with
    nonwords, use `held_out_bits`, which scores each as if it had been left out of training.

    Args:
        model: The result of `train`.
        words: A list or table of words, which are read as the model's lexicon was.
        end_marker: Count the bits of the word's end. Only then do all words' probabilities add up to 1.
        per_symbol: Add a table with each symbol's bits.
        positional: Add the positional unigram and bigram scores of Vitevitch and Luce (2004).
    """
    trained = open_model(model)
    words, spelling = word_table(words), Spelling(**trained.spelling)
    queries = plain_words(words, settings, spelling) or read_queries(
        words, settings, spelling, trained.alphabet
    )
    return score_queries(
        trained,
        queries,
        settings["context"],
        end_marker=end_marker,
        per_symbol=per_symbol,
        positional=positional,
    )


def score_queries(
    model: Model,
    queries: Lexicon,
    context: Context,
    *,
    end_marker: bool = True,
    per_symbol: bool = False,
    positional: bool = False,
) -> Scores:
    from brevilex.sequences.ngram import word_bits
    from brevilex.sequences.positional import positional_scores

    sequences = model.pack(queries.forms)
    bits, unseen_bits = model.symbol_bits(sequences, context)
    length, rows = sequences.lengths, model.lexicon_rows(sequences)
    empty, seen = length == 0, rows >= 0
    plain = word_bits(bits, sequences, end_marker=end_marker)
    unseen = plain if unseen_bits is bits else word_bits(unseen_bits, sequences, end_marker=end_marker)
    left_out = model.lexicon["bits"][rows] - (0 if end_marker else model.lexicon["end_bits"][rows])
    held_out = np.where(seen, left_out, unseen)
    strange_rows, unknown = _unknown_symbols(queries.forms, sequences, model, context)
    status = empty.astype(np.uint32)
    status[strange_rows] = _STATUS_NAMES.index("unknown_segment")
    words = len(empty) - int(np.count_nonzero(empty))

    def numbers(name: str, values: NDArray[np.float64]) -> pl.Series:
        column = pl.Series(name, values)
        return column if words == len(empty) else column.scatter(empty.nonzero()[0], None)

    def mean(values: NDArray[np.float64]) -> float:
        return float(values.sum(where=~empty)) / words if words else math.nan

    columns = [
        queries.words.alias("word"),
        numbers("pic_bits", plain),
        numbers("held_out_bits", held_out),
        pl.Series("in_training", seen),
        pl.Series("length", length),
        numbers("bits_per_symbol", plain / np.maximum(length + end_marker, 1)),
        _STATUSES.gather(status) if status.any() else _STATUSES.new_from_index(0, len(status)),
        unknown,
    ]
    if model.spaced:
        columns.append(queries.forms.alias("segments"))
    if positional:
        scored = positional_scores(sequences, len(model.alphabet), model.positional)
        columns += [numbers(f"positional_{kind}", values) for kind, values in scored.items()]
    return Scores(
        words=words,
        in_training=int(np.count_nonzero(seen)),
        with_unknown_symbols=len(strange_rows),
        mean_pic_bits=mean(plain),
        mean_held_out_bits=mean(held_out),
        scores=pl.DataFrame(columns),
        symbols=_symbol_table(sequences, model.alphabet, bits, end_marker) if per_symbol else None,
    )


def _unknown_symbols(
    forms: pl.Series, sequences: Packed, model: Model, context: Context
) -> tuple[NDArray[np.int64], pl.Series]:
    """The rows with symbols outside the model's alphabet, and a column that names those symbols."""
    named = _NONE_UNKNOWN.new_from_index(0, len(forms))
    positions = (sequences.symbols == len(model.alphabet)).nonzero()[0]
    if not len(positions):
        return positions, named
    rows = np.unique(np.searchsorted(sequences.offsets, positions, side="right") - 1)
    split = forms.gather(rows).str.extract_all("[^ ]+" if model.spaced else "(?s).")
    strangers = split.list.filter(~pl.element().is_in(model.alphabet)).list.unique(maintain_order=True)
    distinct = strangers.explode().unique(maintain_order=True)
    context.warn(
        f"{len(rows):,} of the words have symbols that the model has never seen: "
        f"{' '.join(distinct.head(20))}{' …' * (len(distinct) > 20)}. All such symbols score alike, as <unk>."
    )
    return rows, named.scatter(rows, strangers.list.join(" "))


def _symbol_table(
    sequences: Packed, alphabet: list[str], bits: NDArray[np.float64], end_marker: bool
) -> pl.DataFrame:
    from brevilex.sequences.ngram import with_ends

    names = [*alphabet, "<unk>", "</s>"]
    rows, positions, symbols = with_ends(sequences.symbols, sequences.offsets, len(names) - 1)
    column = pl.Series(names, dtype=pl.Enum(names)).gather(pl.Series(symbols))
    table = pl.DataFrame({"row": rows, "position": positions, "symbol": column, "bits": bits})
    if end_marker and sequences.lengths.all():
        return table
    return table.filter((symbols < len(names) - 1) | ((positions > 1) & end_marker))


def _report(result: Scores) -> Report:
    scores = result.scores
    subject = "The word has an" if result.words == 1 else f"{result.words:,} words have a mean"
    finding = f"{subject} information content of {result.mean_pic_bits:.2f} bits."
    if result.in_training == result.words == 1:
        finding += (
            f" The model was trained on it; left out of training, it has {result.mean_held_out_bits:.2f}."
        )
    elif result.in_training:
        finding += (
            f" The model was trained on {result.in_training:,} of them; with each left out of training, "
            f"the mean is {result.mean_held_out_bits:.2f}."
        )
    figure = Figure(
        "scores",
        "Held-out scores, which put words in and outside the training lexicon on one scale.",
        partial(_draw_scores, scores=scores),
    )
    ending = "count" if result.options["end_marker"] else "leave out"
    return Report(
        title="Information content of words",
        finding=finding,
        sections=[Section("Scores", [figure, Listing("In the order of the input.", scores, limit=1000)])],
        method=[reports.PIC, f"Scores {ending} the end of the word. {reports.HELD_OUT}"],
        references=[*reports.REFERENCES, *[reports.POSITIONAL_REFERENCE] * result.options["positional"]],
    )


def _draw_scores(canvas: Canvas, scores: pl.DataFrame) -> None:
    bits, seen = scores["held_out_bits"].to_numpy(), scores["in_training"].to_numpy()
    table = reports.histogram({"seen": bits[seen], "unseen": bits[~seen]})
    reports.draw_histogram(canvas, table, ["In the training lexicon", "Not in it"])
