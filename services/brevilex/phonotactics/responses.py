"""Do the scores predict what people make of words and nonwords?"""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.columns import SIDE_NAMES, chosen_columns
from brevilex.data.lexicon_columns import drop_total
from brevilex.data.lexicons import LAYOUT, read_queries
from brevilex.data.numbers import read_numbers
from brevilex.data.segments import Spelling
from brevilex.data.settings import LexiconSettings, NumberSettings
from brevilex.data.sources import Source, load
from brevilex.data.tables import Layout, column_key, is_numeric, read_table
from brevilex.phonotactics import reports
from brevilex.phonotactics.inputs import side_settings
from brevilex.phonotactics.model import open_model
from brevilex.phonotactics.scoring import score_queries
from brevilex.results.analysis import analysis
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, show
from brevilex.results.result import Result
from brevilex.stats.correlation import pearson, residuals
from brevilex.stats.intervals import CONFIDENCE, percentile_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

Floats = NDArray[np.float64]
MIN_ITEMS = 8
_POSITIONAL = ("positional_unigram", "positional_bigram")
_RATINGS = ("response", "rating", "meanrating", "likertrating", "wordlikeness", "acceptability", "judgment")
_LAYOUT = Layout(
    {
        "word": LAYOUT.roles["word"],
        "transcription": LAYOUT.roles["transcription"],
        "response": [*_RATINGS, "rt", "meanrt", "rtms", "reactiontime", "responsetime", "latency"],
    },
    textual=("word", "transcription"),
)
_MISSING = r"(?i)^(na|n/a|nan|null|[-–—.])$"


@dataclass(kw_only=True, eq=False, repr=False)
class Behavior(Result):
    """`predictors` relates each score to the responses. `scores` has each item's mean response and scores."""

    items: int
    response: str
    rho_pic: float
    rho_length: float
    partial_rho_pic: float
    r2_length: float
    r2_both: float
    predictors: pl.DataFrame
    scores: pl.DataFrame

    def report(self) -> Report:
        return _report(self)


@analysis
def behavior(
    model: Source,
    responses: Source,
    *,
    end_marker: bool = True,
    held_out: bool = True,
    resamples: Annotated[int, Range(0, 1_000_000)] = 1000,
    confidence: Annotated[float, Range(0.5, 0.999)] = CONFIDENCE,
    **settings: Unpack[NumberSettings],
) -> Behavior:
    """Relate information content and the positional scores to ratings or response times, at equal length.

    Args:
        model: The result of `train`.
        responses: A table of items, each with a rating or a time. An item's rows are averaged.
        end_marker: Count the bits of the word's end. Leave it out for onsets.
        held_out: Score items that the model was trained on as if it had not been. Otherwise use `pic_bits`.
        resamples: Bootstrap resamples of the items, for intervals. 0 gives none.
        confidence: The level of the intervals.
    """
    refuse_options(
        "is the level of intervals, and --resamples 0 gives none",
        confidence=not resamples and confidence != CONFIDENCE,
    )
    context, trained = settings["context"], open_model(model)
    trials, name, title = _read_trials(responses, settings)
    stimuli = load(trials.drop("response"), name)
    # Rows were checked above, and here they must stay in step with their responses.
    queries = read_queries(
        stimuli,
        {**side_settings(settings), "skip_bad_rows": False},
        Spelling(**trained.spelling),
        trained.alphabet,
    )
    scores = score_queries(trained, queries, context, end_marker=end_marker, positional=True).scores
    scores = scores.with_columns(form=queries.forms, response=trials["response"]).filter(pl.col("length") > 0)
    items = (
        scores.group_by("form", maintain_order=True)
        .agg(
            pl.first("word"),
            pl.mean("response"),
            pl.len().alias("responses"),
            pl.col("length", "in_training", "pic_bits", "held_out_bits", *_POSITIONAL, "unknown").first(),
        )
        .drop("form")
    )
    if len(items) < MIN_ITEMS or items["response"].n_unique() == 1:
        raise InputError(
            f"{name} needs at least {MIN_ITEMS} items whose responses differ. It has {len(items)} items."
        )
    if 2 * items["unknown"].count() > len(items):
        raise InputError(
            f"Most items of {name} have symbols that the model has never seen, such as "
            f"{items['unknown'].drop_nulls()[0]}. Write them as its lexicon is written "
            f"({trained.notation}), or choose the column with --column transcription=NAME."
        )
    if 0.1 < items["in_training"].sum() / len(items) < 0.9:
        context.warn(
            "Only some items are in the model's lexicon. If others are nonwords, analyse the two kinds apart."
        )

    predictors = ("held_out_bits" if held_out else "pic_bits", *_POSITIONAL)
    rows = [_relate(items, predictor, resamples, confidence, context) for predictor in predictors]
    return Behavior(
        items=len(items),
        response=title,
        rho_pic=rows[0]["rho"],
        rho_length=rows[0]["rho_length"],
        partial_rho_pic=rows[0]["partial_rho"],
        r2_length=rows[0]["r2_length"],
        r2_both=rows[0]["r2_both"],
        predictors=pl.DataFrame(rows),
        scores=items,
    )


def _read_trials(source: Source, settings: NumberSettings) -> tuple[pl.DataFrame, str, str]:
    """A row for each line, empty unless it has a response; the file's name and the response's."""
    table = read_table(source, _LAYOUT, settings)
    drop_total(table, cast(LexiconSettings, settings))
    free = [index for index in range(len(table.cells)) if index not in table.roles.values()]
    numeric = [index for index in free if is_numeric(table.cells[index])]
    texts = [index for index in free if index not in numeric]
    rivals = [title for title in table.header or [] if column_key(title) in _LAYOUT.keys["response"]]
    if len(rivals) > 1 and "response" not in chosen_columns(_LAYOUT, settings):
        raise InputError(
            f"{table.name} has several columns of responses: {', '.join(rivals)}. "
            "Choose one with --column response=NAME."
        )
    if len(numeric) == 1 and column_key(table.title(numeric[0])) not in SIDE_NAMES:
        table.roles.setdefault("response", numeric[0])
    if not table.roles.keys() & {"word", "transcription"} and len(texts) == 1:
        table.roles["word"] = texts[0]
    table.require("transcription" if "transcription" in table.roles else "word")
    cells, index = table.require("response"), table.roles["response"]
    table.cells[index] = cells.str.replace(_MISSING, "")
    values = read_numbers(table, index, settings, optional=True)
    named = {role: table.require(role) for role in ("word", "transcription") if role in table.roles}
    table.reject(list(named.values())[-1] == "", "the item is empty")
    if missing := int((table.cells[index] == "").sum()):
        table.reading.warn(f"left out {missing:,} rows without a response.")
    table.reading.finish(settings)
    trials = pl.DataFrame(named).with_columns(response=values, line=table.lines)
    trials = trials.filter(table.accepted() & ~np.isnan(values))
    if trials.is_empty():
        raise InputError(f"{table.name} has no responses in {table.title(index)}.")
    # With a row for each line, the reader of the items names a bad one by its line in the file.
    lines = pl.DataFrame({"line": np.arange(1, table.lines.max() + 1)})
    return (
        lines.join(trials, on="line", how="left", maintain_order="left").drop("line"),
        table.name,
        table.title(index),
    )


def _relate(
    items: pl.DataFrame, predictor: str, resamples: int, confidence: float, context: Context
) -> dict[str, Any]:
    from brevilex.stats import rivals

    response, length = items["response"].to_numpy(), items["length"].to_numpy()
    scores = items[predictor].to_numpy().round(9)  # equal items tie, however they add up
    values = np.vstack(
        [
            rivals.compare(response, scores, length),
            rivals.bootstrap(response, scores, length, resamples, context, f"Resampling {predictor}"),
        ]
    )
    rho, rho_length, _, _, controlled, _ = values.T
    statistics = {
        "rho": rho,
        "rho_length": rho_length,
        # Where all items have one length, it is controlled already.
        "partial_rho": np.where(np.isnan(rho_length), rho, controlled),
        "advantage": np.abs(rho) - np.abs(rho_length),
    }
    row: dict[str, Any] = {"predictor": predictor} | {
        name: float(each[0]) for name, each in statistics.items()
    }
    beyond = residuals(scores, length)
    row["r2_length"] = float(np.nan_to_num(pearson(response, length))) ** 2
    row["r2_both"] = row["r2_length"] + (pearson(response, beyond) ** 2 if np.ptp(beyond) > 1e-9 else 0)
    for name, each in statistics.items():
        row[f"{name}_low"], row[f"{name}_high"] = percentile_interval(each[1:], confidence)
    return row


def _report(result: Behavior) -> Report:
    row, level = result.predictors.row(0, named=True), f"{100 * result.options['confidence']:g}%"

    def estimate(name: str) -> str:
        low, high = row[f"{name}_low"], row[f"{name}_high"]
        return show(row[name]) + (
            "" if math.isnan(low) else f" ({level} interval {show(low)} to {show(high)})"
        )

    finding = (
        f"Over {result.items:,} items, {result.response} correlates {estimate('rho')} with information "
        "content"
    )
    if math.isnan(result.rho_length):
        finding += ". The items have one length."
    else:
        finding += (
            f" and {show(result.rho_length)} with length. At equal length, its correlation with information "
            f"content is {estimate('partial_rho')}, and R² goes from {show(result.r2_length)} with length to "
            f"{show(result.r2_both)} with both."
        )
    figure = Figure(
        "responses",
        "Items, and the means of their tenths. On the right, what a line on length leaves of both.",
        partial(_draw, items=result.scores, predictor=row["predictor"], response=result.response),
    )
    caption = "Spearman's ρ with the response. advantage is how much stronger a score's is than length's."
    columns = [
        "predictor",
        "rho",
        "partial_rho",
        "partial_rho_low",
        "partial_rho_high",
        "advantage",
        "r2_both",
    ]
    return Report(
        title="Scores and behaviour",
        finding=finding,
        sections=[
            Section(
                "What predicts the responses?", [figure, Listing(caption, result.predictors.select(columns))]
            ),
            Section("Items", [Listing("In the order of the input.", result.scores, limit=1000)]),
        ],
        method=[
            f"{reports.PIC} {reports.HELD_OUT}" if result.options["held_out"] else reports.PIC,
            "More bits mean a less probable form, and a higher positional score a more probable one. The "
            "partial correlation takes the ranks of length out of both sides, and R² is that of least "
            "squares on the raw values. Intervals resample items, so they say nothing of other "
            "participants.",
        ],
        references=[*reports.REFERENCES, reports.POSITIONAL_REFERENCE],
    )


def _draw(canvas: Canvas, items: pl.DataFrame, predictor: str, response: str) -> None:
    bits, values, length = (items[name].to_numpy() for name in (predictor, "response", "length"))
    panels = [(bits, values, ""), (residuals(bits, length), residuals(values, length), " beyond length")]
    step = len(items) // 1500 + 1
    for axes, (x, y, note) in zip(canvas.subplots(1, 2), panels, strict=True):
        axes.plot(x[::step], y[::step], ".", color=GRAY, alpha=0.5 if step == 1 else 0.2, markeredgewidth=0)
        tenths = np.array_split(np.argsort(x, kind="stable"), min(10, len(x)))
        axes.plot(
            [x[rows].mean() for rows in tenths], [y[rows].mean() for rows in tenths], "o-", color=PALETTE[0]
        )
        axes.set(xlabel=f"Information content{note} (bits)", ylabel=f"{response[:40]}{note}")
