"""The words that a word could be mistaken for."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.lexicons import Lexicon, read_lexicon, read_queries
from brevilex.data.settings import LexiconSettings
from brevilex.data.sources import Source
from brevilex.phonotactics.inputs import side_settings, word_table
from brevilex.phonotactics.reports import draw_by_length
from brevilex.results.analysis import analysis
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Result
from brevilex.sequences.packed import Packed, pack

Integers = NDArray[np.int64]
MAX_COMPARISONS = 25 * 10**10
MAX_PAIRS = 5_000_000
NEAREST = 20
_BLOCK_COMPARISONS = 1 << 22


@dataclass(kw_only=True, eq=False, repr=False)
class Neighbors(Result):
    """`neighborhoods` has a row for each word, `pairs` for each neighbour, `cohorts` for each position."""

    words: int
    lexicon_forms: int
    without_neighbors: int
    mean_neighbors: float
    mean_old20: float
    neighborhoods: pl.DataFrame
    pairs: pl.DataFrame | None
    cohorts: pl.DataFrame

    def report(self) -> Report:
        return _report(self)


@analysis
def neighbors(
    lexicon: Source,
    words: Source | None = None,
    *,
    distance: Annotated[int, Range(1, 3)] = 1,
    old20: bool = True,
    **settings: Unpack[LexiconSettings],
) -> Neighbors:
    """Find each word's neighbours, with Coltheart's N, OLD20, its cohorts and its uniqueness point.

    Args:
        lexicon: A word list, with frequencies if the neighbours' are wanted. Reading options describe it.
        words: The words or nonwords to describe. By default, those of the lexicon.
        distance: How many insertions, deletions and substitutions away a neighbour may be.
        old20: Give the mean distance to the 20 nearest words, which takes most of the time in a large job.
    """
    from brevilex.sequences.neighbors import cohort_sizes

    context = settings["context"]
    entries = read_lexicon(word_table(lexicon), settings)
    known, spaced = _distinct(entries), entries.spelling.notation != "orthography"
    sequences, alphabet = pack(known["form"], spaced=spaced)
    asked = entries
    if words is not None:
        asked = read_queries(word_table(words), side_settings(settings), entries.spelling, alphabet)
    if asked is entries and len(known) == len(entries.forms):
        queries, twins = sequences, np.arange(len(known), dtype=np.int32)
    else:
        queries = pack(asked.forms, spaced=spaced, alphabet=alphabet)[0]
        rows = asked.forms.replace_strict(known["form"], pl.int_range(len(known), eager=True), default=-1)
        twins = rows.to_numpy().astype(np.int32)
    if (old20 or distance > 1) and len(queries) * len(known) > MAX_COMPARISONS:
        raise InputError(
            f"{len(queries):,} words against {len(known):,} are over the limit of {MAX_COMPARISONS:,} "
            "comparisons. Name fewer words, or give --no-old20 at --distance 1, which has no limit."
        )
    if strange := int(np.count_nonzero(queries.symbols == len(alphabet))):
        context.warn(f"{strange:,} symbols in the words are in no word of the lexicon, and match nothing.")

    frequencies = known["frequency"].to_numpy() if "frequency" in known else None
    tally = _Tally(queries, sequences, twins, frequencies)
    mean_distances = tally.search(distance, old20, context)
    length, sizes = queries.lengths, cohort_sizes(queries, sequences)
    owner = np.repeat(np.arange(len(queries)), length)
    rivals_remain = sizes > np.repeat(twins >= 0, length)
    measures: dict[str, Any] = {
        "neighbors": tally.neighbors,
        "coltheart_n": tally.substitutions,
        **({"old20": mean_distances} if old20 else {}),
        "uniqueness_point": np.bincount(owner[rivals_remain], minlength=len(queries)) + 1,
        **tally.frequency_columns(),
    }
    table = pl.DataFrame(
        {"word": asked.words, "in_lexicon": twins >= 0, "length": length, **measures}, nan_to_null=True
    )
    if not length.all():
        table = table.with_columns(pl.when(pl.col("length") > 0).then(pl.col(list(measures))))
    if spaced:
        table = table.with_columns(segments=asked.forms)
    counts = tally.neighbors[length > 0]
    position = np.arange(len(owner)) - np.repeat(queries.offsets[:-1] - 1, length)
    return Neighbors(
        words=len(counts),
        lexicon_forms=len(known),
        without_neighbors=int(np.count_nonzero(counts == 0)),
        mean_neighbors=counts.mean() if len(counts) else math.nan,
        mean_old20=mean_distances[length > 0].mean() if len(counts) else math.nan,
        neighborhoods=table,
        pairs=tally.pair_table(asked.words, known, context),
        cohorts=pl.DataFrame({"row": owner + 1, "position": position, "size": sizes}),
    )


def density(sequences: Packed) -> Integers:
    """How many of these distinct sequences are one edit away from each."""
    from brevilex.sequences.neighbors import one_edit_apart

    counts = np.zeros(len(sequences), dtype=np.int64)
    for query, _ in one_edit_apart(sequences, sequences, np.arange(len(sequences), dtype=np.int32)):
        counts += np.bincount(query, minlength=len(counts))
    return counts


def _distinct(entries: Lexicon) -> pl.DataFrame:
    """Homophones are one form, with their frequencies added."""
    table = pl.DataFrame({"form": entries.forms, "word": entries.words})
    if entries.frequencies is not None:
        table = table.with_columns(frequency=entries.frequencies)
    if not entries.transcribed:
        return table
    return table.group_by("form", maintain_order=True).agg(
        pl.col("word").str.join(" / "), pl.col("^frequency$").sum()
    )


class _Tally:
    """Sums over each query's neighbours, and the pairs themselves for as long as they are few enough."""

    def __init__(
        self,
        queries: Packed,
        lexicon: Packed,
        twins: NDArray[np.int32],
        frequencies: NDArray[np.float64] | None,
    ) -> None:
        self._queries, self._lexicon, self._twins, self._frequencies = queries, lexicon, twins, frequencies
        self._lengths = queries.lengths, lexicon.lengths
        self.neighbors, self.substitutions, self._commoner = np.zeros((3, len(queries)), dtype=np.int64)
        self._frequency = np.zeros(len(queries))
        self._pairs, self._found = [np.empty((3, 0), dtype=np.int64)], 0

    def search(self, distance: int, old20: bool, context: Context) -> NDArray[np.float64]:
        """Tally all neighbours. Returns OLD20."""
        from brevilex.sequences.nearest import Shelves, nearest
        from brevilex.sequences.neighbors import one_edit_apart

        for query, entry in one_edit_apart(self._queries, self._lexicon, self._twins):
            context.check_cancelled()
            self._add(np.array([query, entry, np.ones_like(query)]))
        means = np.full(len(self._queries), np.nan)
        if not old20 and distance == 1:
            return means
        shelves, size = Shelves.of(self._lexicon), 1 + _BLOCK_COMPARISONS // len(self._lexicon)
        blocks = np.split(np.arange(len(means)), np.arange(size, len(means), size))

        def compare(rows: Integers) -> tuple[NDArray[np.float64], Integers]:
            return nearest(self._queries.take(rows), shelves, NEAREST * old20, distance)

        with context.progress("Comparing", len(means)) as advance:
            for first in range(0, len(blocks), 16):  # so that few blocks of pairs are held at once
                some = blocks[first : first + 16]
                for rows, (mean, pairs) in zip(some, context.map(compare, some), strict=True):
                    pairs[0] = rows[pairs[0]]
                    self._add(pairs)
                    means[rows] = mean if old20 else np.nan
                    advance(len(rows))
        if old20 and np.isnan(means).any():
            context.warn(f"OLD20 is left empty where the lexicon has fewer than {NEAREST} other forms.")
        return means

    def _add(self, pairs: Integers) -> None:
        pairs = pairs.compress(self._lengths[0][pairs[0]] > 0, axis=1)  # an empty row is no word
        query, entry, distance = pairs
        np.add.at(self.neighbors, query, 1)
        substituted = (distance == 1) & (self._lengths[0][query] == self._lengths[1][entry])
        np.add.at(self.substitutions, query[substituted], 1)
        if self._frequencies is not None:
            theirs, twin = self._frequencies[entry], self._twins[query]
            np.add.at(self._frequency, query, theirs)
            np.add.at(self._commoner, query[(twin < 0) | (theirs > self._frequencies[twin])], 1)
        self._found += len(query)
        self._pairs.append(pairs)
        if self._found > MAX_PAIRS:
            self._pairs.clear()

    def frequency_columns(self) -> dict[str, Any]:
        if self._frequencies is None:
            return {}
        return {
            "frequency": np.where(self._twins >= 0, self._frequencies[self._twins], np.nan),
            "mean_neighbor_frequency": self._frequency / np.where(self.neighbors, self.neighbors, np.nan),
            "higher_frequency_neighbors": self._commoner,
        }

    def pair_table(self, words: pl.Series, known: pl.DataFrame, context: Context) -> pl.DataFrame | None:
        if self._found > MAX_PAIRS:
            context.warn(
                f"The {self._found:,} pairs of neighbours are counted, but over the {MAX_PAIRS:,} that are "
                "listed. Name fewer words to have the list."
            )
            return None
        pairs = np.hstack(self._pairs)
        query, entry, distance = pairs[:, np.argsort((pairs[0] * 4 + pairs[2]) * len(known) + pairs[1])]
        theirs = known.select(pl.col("word").alias("neighbor"), pl.col("^frequency$"))[entry]
        return pl.DataFrame({"row": query + 1, "word": words.gather(query), "distance": distance}).hstack(
            theirs
        )


def _report(result: Neighbors) -> Report:
    table, distance = result.neighborhoods, result.options["distance"]
    finding = (
        f"Among {result.lexicon_forms:,} forms, a word has {result.mean_neighbors:.2f} neighbours on average "
        f"within {distance} edit{'s' * (distance > 1)}. There are none for {result.without_neighbors:,} of "
        f"the {result.words:,}."
    )
    if not math.isnan(result.mean_old20):
        finding += f" The mean distance to the {NEAREST} nearest forms (OLD20) is {result.mean_old20:.2f}."
    figure = Figure(
        "neighbors",
        "The mean at each length, in a band that holds the middle half of the words. Short words usually "
        "have more neighbours, so compare words of one length.",
        partial(
            draw_by_length,
            words=table.drop_nulls("neighbors"),
            column="neighbors",
            label="Neighbours (forms)",
        ),
    )
    sections = [Section("Neighbourhoods", [figure, Listing("In the order of the input.", table, limit=1000)])]
    if result.pairs is not None:
        sections.append(Section("Neighbours", [Listing("Nearest first.", result.pairs, limit=1000)]))
    return Report(
        title="Lexical neighbours",
        finding=finding,
        sections=sections,
        method=[
            "Distance counts insertions, deletions and substitutions of symbols. Coltheart's N counts the "
            "forms one substitution away, and OLD20 is the mean distance to the 20 nearest other forms. "
            "Homophones are one form. The counts are exact for this lexicon, and grow with its size.",
            "A cohort is the forms that begin as the word does up to a position. The uniqueness point is the "
            "first position at which no other form is left, or the length plus 1 if some always is.",
        ],
        references=[
            "Yarkoni, T., Balota, D. & Yap, M. (2008). Moving beyond Coltheart's N: a new measure of "
            "orthographic similarity. Psychonomic Bulletin & Review 15, 971-979."
        ],
    )
