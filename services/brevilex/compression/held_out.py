"""Write new characters with a learned library."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from brevilex.compression import spans
from brevilex.compression.corpora import shuffled
from brevilex.compression.hierarchy import Hierarchy, rows_of
from brevilex.compression.lattice import MAX_SEQUENCE_LENGTH
from brevilex.compression.learning import LearnedLibrary
from brevilex.compression.library import Library, size
from brevilex.compression.reports import REFERENCE, counted
from brevilex.core.errors import InputError
from brevilex.data.scripts import ScriptSettings, read_script
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.report import GRAY, PALETTE, Figure, Report, Section
from brevilex.results.result import Json, Result
from brevilex.stats.intervals import percentile_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

RESAMPLES = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class Parsed(Result):
    """`description_length` counts the new parses alone: the library is already paid for."""

    description_length: int
    raw_length: int
    ratio: float
    ratio_low: float
    ratio_high: float
    shuffled_ratio: float
    training_ratio: float
    characters: int
    seen: int
    span_f1: float | None
    parses: pl.DataFrame
    grammar: Json

    def report(self) -> Report:
        library = Library.from_json(self.grammar)
        hierarchy = Hierarchy(library, dict(zip(library.rules, self.grammar["spelled"], strict=True)))
        finding = (
            f"The library writes {counted(self.parses)} in {self.description_length:,} symbols "
            f"instead of {self.raw_length:,}, a ratio of {self.ratio:.2f} (95% interval "
            f"{self.ratio_low:.2f} to {self.ratio_high:.2f}; {self.shuffled_ratio:.2f} when shuffled)."
        )
        caption = "Raw length over parsed length. The rules are not counted. The line is a 95% interval."
        sections = [
            Section("Compression", [Figure("ratio", caption, partial(_draw, result=self), (6.5, 1.9))]),
            hierarchy.section(self.parses, self.options.get("show") or ()),
        ]
        method = (
            "Each character has its shortest parse in symbols under the library, which is left as it is. A "
            "symbol that the library never met costs one, like any other. The control has each character's "
            f"symbols in random order. The interval is from {RESAMPLES:,} resamples of the new characters."
        )
        return Report("New characters under a library", finding, sections, [method], [REFERENCE])


@analysis
def parse(
    library: Source, corpus: Source, *, show: Sequence[str] = (), **settings: Unpack[ScriptSettings]
) -> Parsed:
    """Write new characters with a learned library, which gives a held-out description length.

    Args:
        library: A result of `learn`.
        corpus: Characters or words, written as the library's corpus was.
        show: A character whose parse tree the report should draw. Repeats.
    """
    from brevilex.compression.rewriting import rewrite

    context, learned = settings["context"], LearnedLibrary.load(library)
    trained = learned.hierarchy.library
    settings["notation"] = settings.get("notation") or learned.options.get("notation")
    script = read_script(corpus, settings, max_length=MAX_SEQUENCE_LENGTH)
    rows_of(show, script.ids, "--show")
    symbols = {symbol for sequence in script.sequences for symbol in sequence}
    if unknown := sorted(symbols - set(trained.alphabet)):
        problem = f"{script.reading.name} has symbols that the library never met ({', '.join(unknown[:8])})."
        if len(unknown) == len(symbols):
            raise InputError(f"{problem} Write it as the library's corpus was, or give --notation.")
        context.warn(problem)
    training = set(map(trained.expand, trained.parses))
    if seen := sum(sequence in training for sequence in script.sequences):
        context.warn(f"{seen:,} of the sequences were in the library's corpus, so they are not held out.")

    rewritten = rewrite(trained, script.sequences, context)
    control = rewrite(trained, shuffled(script.sequences, context.rng("shuffle")), context)
    lengths = np.array(sorted(zip(map(len, script.sequences), map(size, rewritten.parses), strict=True)))
    kinds, counts = np.unique(lengths, axis=0, return_counts=True)
    totals = context.rng("resample").multinomial(len(lengths), counts / len(lengths), RESAMPLES) @ kinds
    interval, (raw_length, length) = percentile_interval(totals[:, 0] / totals[:, 1]), lengths.sum(axis=0)
    hierarchy = Hierarchy.of(rewritten, learned.library)
    return Parsed(
        description_length=length,
        raw_length=raw_length,
        ratio=raw_length / length,
        ratio_low=interval.low,
        ratio_high=interval.high,
        shuffled_ratio=raw_length / sum(map(size, control.parses)),
        training_ratio=learned.raw_length / sum(map(size, trained.parses)),
        characters=len(script.ids),
        seen=seen,
        span_f1=spans.f1(spans.span_counts(rewritten, script.spans)["learned"])
        if any(script.spans)
        else None,
        parses=hierarchy.parse_table(script.ids),
        grammar={**rewritten.to_json(), "spelled": list(hierarchy.spelled.values())},
    )


def _draw(canvas: Canvas, result: Parsed) -> None:
    axes = canvas.subplots()
    names = ["new characters, shuffled", "new characters", "the library's own corpus"]
    axes.barh(
        names, [result.shuffled_ratio, result.ratio, result.training_ratio], color=[GRAY, PALETTE[0], GRAY]
    )
    axes.hlines(1, result.ratio_low, result.ratio_high, color="black")
    axes.set_xlabel("compression ratio")
