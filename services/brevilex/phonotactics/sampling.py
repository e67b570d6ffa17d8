"""Make nonwords for an experiment."""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.lexicons import read_queries
from brevilex.data.segments import Spelling
from brevilex.data.settings import FileSettings
from brevilex.data.sources import Source
from brevilex.phonotactics import reports
from brevilex.phonotactics.drawing import PATIENCE, Urn, identity
from brevilex.phonotactics.inputs import side_settings, word_table
from brevilex.phonotactics.model import open_model
from brevilex.phonotactics.patterns import Pattern
from brevilex.phonotactics.scoring import score_queries
from brevilex.results.analysis import analysis
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, counted
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MAX_LENGTH, MAX_NONWORDS = 40, 1_000_000
COUNT, TOLERANCE = 20, 1.0
Length = Annotated[int, Range(1, MAX_LENGTH)]
BitCount = Annotated[float, Range(0, 1000)]


@dataclass(kw_only=True, eq=False, repr=False)
class Sample(Result):
    """`nonwords` has a row for each. `histogram` sets their held-out bits beside the lexicon's."""

    count: int
    draws: int
    widened: bool
    mean_held_out_bits: float
    mean_difference_bits: float
    nonwords: pl.DataFrame
    histogram: pl.DataFrame

    def report(self) -> Report:
        return _report(self)


@analysis
def sample(
    model: Source,
    *,
    count: Annotated[int, Range(1, MAX_NONWORDS)] | None = None,
    length: Length | None = None,
    min_length: Length | None = None,
    max_length: Length | None = None,
    pattern: str | None = None,
    vowels: str | None = None,
    min_bits: BitCount | None = None,
    max_bits: BitCount | None = None,
    match: Source | None = None,
    tolerance: BitCount | None = None,
    exclude: Source | None = None,
    **settings: Unpack[FileSettings],
) -> Sample:
    """Make distinct nonwords, none of which is in the model's lexicon.

    Args:
        model: The result of `train`.
        count: How many: 20 by default or, with --match, 1 for each word.
        length: The number of symbols.
        min_length: The fewest symbols.
        max_length: The most symbols.
        pattern: Such as `CVC`, `st*` or `[pb]?V*`. C is a consonant, V a vowel, ? any symbol, one * any run
            of symbols, and square brackets hold a choice. Put spaces between phones, and write ARPAbet's V
            as `[V]`.
        vowels: What V stands for. By default the vowels of IPA, ARPAbet, Latin (with y), Greek and Cyrillic.
        min_bits: The least information content, on the scale of `held_out_bits`.
        max_bits: The most information content.
        match: Real words. Each gets nonwords of its length and held-out bits. Reading options describe it.
        tolerance: How many bits a nonword may differ from its word. 1 by default.
        exclude: A list of further real words, such as a full dictionary.
    """
    context, trained = settings["context"], open_model(model)
    spelling, shape = Spelling(**trained.spelling), Pattern(pattern, vowels, trained)
    refuse_options(
        "cannot be given with --length", min_length=length and min_length, max_length=length and max_length
    )
    taken: set[str] = set()
    if exclude is not None:
        listed = read_queries(word_table(exclude), side_settings(settings), spelling, trained.alphabet)
        taken |= {identity(form, trained) for form in listed.forms}

    if match is None:
        reading = {
            name: settings.get(name) not in (None, [])
            for name in ("encoding", "separator", "header", "sheet", "column")
        }
        refuse_options("applies to --match", tolerance=tolerance is not None, **reading)
        allowed = range(length or min_length or 1, (length or max_length or MAX_LENGTH) + 1)
        if not (lengths := list(filter(shape.fits, allowed))):
            fitting = f" and fits --pattern {pattern!r}" if pattern else ""
            raise InputError(f"No form has from {allowed.start} to {allowed.stop - 1} symbols{fitting}.")
        low, high = min_bits or 0.0, math.inf if max_bits is None else max_bits
        if low > high:
            raise InputError("--min-bits is above --max-bits.")
        urns = [Urn(trained, shape, lengths, taken, context)]
        with context.progress("Drawing", count or COUNT) as advance:
            table = _draw(urns[0], count or COUNT, low, high, advance)
    else:
        fixed = {
            "length": length,
            "min_length": min_length,
            "max_length": max_length,
            "min_bits": min_bits,
            "max_bits": max_bits,
        }
        refuse_options("is set by each word of --match", **{k: v is not None for k, v in fixed.items()})
        queries = read_queries(word_table(match), settings, spelling, trained.alphabet)
        taken |= {identity(form, trained) for form in queries.forms}
        targets = _targets(score_queries(trained, queries, context).scores, shape, count or 1)
        groups = targets.partition_by("length")
        urns = [Urn(trained, shape, [group["length"][0]], taken, context) for group in groups]
        limit = TOLERANCE if tolerance is None else tolerance
        matched = context.map(lambda n: _match(urns[n], groups[n], limit), range(len(groups)), "Matching")
        table = _all_matched(pl.concat(matched).sort("row", maintain_order=True), limit)

    bits = table["held_out_bits"].to_numpy()
    table = table.with_columns(length=trained.pack(table["form"]).lengths)
    return Sample(
        count=len(table),
        draws=sum(urn.draws for urn in urns),
        widened=any(urn.widened for urn in urns),
        mean_held_out_bits=bits.mean(),
        mean_difference_bits=math.nan if match is None else table["difference_bits"].to_numpy().mean(),
        nonwords=table.rename({"form": "nonword"}),
        histogram=reports.histogram({"lexicon": trained.lexicon["bits"], "nonwords": bits}),
    )


def _draw(urn: Urn, count: int, low: float, high: float, advance: Callable[[int], None]) -> pl.DataFrame:
    kept, found, idle, least, most = [], 0, 0, math.inf, -math.inf
    for batch in urn.batches():
        bits = batch["held_out_bits"].to_numpy()
        least, most = bits.min(initial=least), bits.max(initial=most)
        kept.append(batch.filter((low <= bits) & (bits <= high)).head(count - found))
        urn.taken.update(identity(form, urn.model) for form in kept[-1]["form"])
        advance(len(kept[-1]))
        if (found := found + len(kept[-1])) == count:
            break
        # A trickle that would take thousands of batches to fill the request counts as nothing.
        idle = 0 if 2000 * len(kept[-1]) >= count - found else idle + 1
        urn.widened |= idle >= 3
        if idle >= PATIENCE:
            seen = (
                f"The new forms of this length and pattern had from {least:.1f} to {most:.1f} bits."
                if least <= most
                else "Every form of this length and pattern that was drawn is a real word."
            )
            raise InputError(
                f"Only {found:,} of {count:,} nonwords were found in {urn.draws:,} draws. {seen} "
                "Ask for fewer, or loosen the length, the pattern or the range of bits."
            )
    return pl.concat(kept)


def _targets(scores: pl.DataFrame, shape: Pattern, count: int) -> pl.DataFrame:
    scores = scores.with_row_index("row", 1).filter(pl.col("length") > 0)
    if not 0 < len(scores) * count <= MAX_NONWORDS:
        raise InputError(f"--match and --count must ask for from 1 to {MAX_NONWORDS:,} nonwords.")
    for word, length, unknown in scores.select("word", "length", "unknown").iter_rows():
        if unknown:
            raise InputError(
                f"--match: the model has never seen {unknown} in {word!r}, so its bits mean little."
            )
        if length > MAX_LENGTH or not shape.fits(length):
            cause = f"the limit is {MAX_LENGTH}" if length > MAX_LENGTH else "--pattern has no such length"
            raise InputError(f"--match: {word!r} has {length} symbols, and {cause}.")
    targets = scores.select("row", "length", matched_word="word", matched_bits="held_out_bits")
    return targets[np.repeat(np.arange(len(targets)), count)]


def _match(urn: Urn, targets: pl.DataFrame, tolerance: float) -> pl.DataFrame:
    """The nonwords for words of one length. Those that could not be matched are too far off, or null."""
    wanted, batches = targets["matched_bits"].to_numpy(), urn.batches()
    pool, fewest, idle = next(batches), len(wanted) + 1, 0
    while idle < PATIENCE // 4:
        pool = pl.concat([pool, *islice(batches, 4 + len(wanted) // 500)]).unique("form", maintain_order=True)
        pool = pool.sort("held_out_bits", "form")
        chosen = _nearest_free(pool["held_out_bits"].to_numpy(), wanted, tolerance)
        if not (missing := chosen.null_count()):
            break
        fewest, idle = min(fewest, missing), 0 if 50 * missing < 49 * fewest else idle + 1
        urn.widened |= idle > 0
    return pool.select(pl.all().gather(chosen)).hstack(targets)


def _nearest_free(ascending: NDArray[np.float64], wanted: NDArray[np.float64], tolerance: float) -> pl.Series:
    """For each wanted value, the nearest that no other has. The lowest choose first: they have the fewest."""
    free, values = list(range(len(ascending))), ascending.tolist()
    chosen: list[int | None] = [None] * len(wanted)
    for target in np.argsort(wanted, kind="stable").tolist():
        above = bisect(free, wanted[target], key=values.__getitem__)
        near = [(abs(values[free[n]] - wanted[target]), n) for n in (above - 1, above) if 0 <= n < len(free)]
        if near and min(near)[0] <= tolerance:
            chosen[target] = free.pop(min(near)[1])
    return pl.Series(chosen, dtype=pl.UInt32)


def _all_matched(table: pl.DataFrame, tolerance: float) -> pl.DataFrame:
    missing = table.filter(pl.col("form").is_null()).unique("row", maintain_order=True)
    if len(missing):
        named = [
            f"{word} ({bits:.1f} bits)"
            for word, bits in missing["matched_word", "matched_bits"].head(30).rows()
        ]
        raise InputError(
            f"Too few nonwords of the same length were found within {tolerance:g} bits of {len(missing):,} "
            f"of the words: {', '.join(named)}{', …' * (len(missing) > 30)}. The likeliest short forms are "
            "mostly real words. Raise --tolerance, or leave these out."
        )
    return table.with_columns(difference_bits=pl.col("held_out_bits") - pl.col("matched_bits"))


def _report(result: Sample) -> Report:
    finding = f"{counted(result.count, 'nonword')}, of {result.mean_held_out_bits:.1f} bits on average."
    caption = "The nonwords beside the lexicon's words, each of which is scored as if it were unseen."
    figures = [Figure("bits", caption, partial(_draw_shares, table=result.histogram))]
    if "matched_bits" in result.nonwords:
        furthest = np.abs(result.nonwords["difference_bits"].to_numpy()).max()
        finding += f" Each has the length of its word, and differs from it by {furthest:.2g} bits at most."
        caption = "Each nonword against its word. The line is a perfect match."
        figures.insert(0, Figure("matches", caption, partial(_draw_matches, table=result.nonwords)))
    widened = (
        " Too few fitted, so some were drawn with its probabilities flattened or sharpened." * result.widened
    )
    return Report(
        title="Nonwords",
        finding=finding,
        sections=[
            Section("The nonwords", [Listing("In the order of the result.", result.nonwords, limit=1000)]),
            Section("Information content", figures),
        ],
        method=[
            f"Forms were drawn from the model symbol by symbol.{widened} Those in its lexicon, among the "
            "matched words or in an excluded list were rejected. A word in none of these can slip through, "
            "and so can a homophone of one, so read the list before using it.",
            f"{reports.PIC} {reports.HELD_OUT}",
        ],
        references=reports.REFERENCES,
    )


def _draw_shares(canvas: Canvas, table: pl.DataFrame) -> None:
    counts = pl.col("lexicon", "nonwords")
    shares = table.with_columns(counts / counts.sum().clip(1))
    reports.draw_histogram(canvas, shares, ["The lexicon", "Nonwords"], "Share of forms")


def _draw_matches(canvas: Canvas, table: pl.DataFrame) -> None:
    axes, shown = canvas.subplots(), table.gather_every(len(table) // 2000 + 1)
    words, nonwords = shown["matched_bits"].to_numpy(), shown["held_out_bits"].to_numpy()
    axes.axline((words[0], words[0]), slope=1, color=GRAY, linewidth=0.6)
    axes.plot(words, nonwords, "o", color=PALETTE[0], markersize=3)
    axes.set(xlabel="Word (held-out bits)", ylabel="Nonword (bits)")
