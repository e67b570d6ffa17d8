"""The report of predictions scored against known proto-forms."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.reconstruction.metrics import calibration_bins
from brevilex.reconstruction.references import LIST, LU, PANPHON
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section
from brevilex.stats.intervals import proportion_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.reconstruction.evaluation import Evaluation

METRIC_NAMES = {
    "accuracy": "Exact matches (accuracy) ↑",
    "ted": "Edits per form (TED) ↓",
    "ter": "Edits per sound (TER) ↓",
    "fer": "Feature edits per segment (FER) ↓",
    "bcfs": "B-cubed F score ↑",
    "ned": "Normalized edit distance ↓",
}


def of_evaluation(result: Evaluation) -> Report:
    assert result.metrics is not None and result.comparisons is not None and result.confusions is not None
    accuracy = result.metrics.row(0, named=True)
    finding = (
        f"{result.accuracy:.1%} of {result.sets:,} proto-forms are exactly right (95% interval "
        f"{accuracy['low']:.1%} to {accuracy['high']:.1%}), and a prediction is {result.ted:.2f} edits from "
        "the truth on average."
    )
    caption = "Each measure with its 95% interval. Arrows point to the better end."
    if accuracy["copy_a_reflex"] is not None:
        finding += f" Copying each set's most central reflex gets {accuracy['copy_a_reflex']:.1%} right."
        caption += " The control copies the reflex that is nearest to its sisters."
    wrong = result.comparisons.filter(~pl.col("correct")).drop("correct")
    errors = [
        Listing("The commonest confusions of sounds. A dash is a gap.", result.confusions, 15),
        Listing(
            "Wrong forms, worst first.", wrong.sort("token_distance", descending=True, maintain_order=True)
        ),
    ]
    figure = Figure("metrics", caption, partial(_draw_metrics, metrics=result.metrics), (6.5, 2.9))
    calibration = []
    if result.comparisons["confidence"].count():
        error = (
            f"The expected calibration error is {result.calibration_error:.3f}: that is the mean gap between "
            "confidence and accuracy in ten bins. Chance alone makes it about 0.05 on a few hundred sets, "
            "and more on fewer."
        )
        calibration = [Section("Confidence", [error, reliability(result.comparisons)])]
    return Report(
        title="Reconstructions against known proto-forms",
        finding=finding,
        sections=[
            Section("Measures", [figure, Listing("The same in numbers.", result.metrics)]),
            *calibration,
            *([Section("Errors", errors)] if wrong.height else []),
        ],
        method=[
            "Accuracy is the share of exact matches. Token edit distance (TED) is the mean Levenshtein "
            "distance over sounds, and token error rate (TER) its sum over the summed true lengths. Feature "
            "error rate (FER) is PanPhon's feature edit distance per true segment; as in published work, it "
            "skips symbols that PanPhon lacks, such as tone numbers and the ASCII letter g. B-cubed F (BCFS) "
            "measures how consistently the aligned sounds correspond, so renaming a sound costs nothing.",
            "The interval of accuracy is Wilson's. The others are percentiles of a bootstrap over sets, "
            "corrected for its bias in the case of B-cubed F. They cover the choice of test sets, not the "
            "choice of training sets or of the seed.",
        ],
        references=[LU, LIST, PANPHON],
    )


def reliability(tested: pl.DataFrame) -> Figure:
    """Of a table with the columns `confidence` and `correct`."""
    caption = "Confidence against accuracy, with 95% intervals. Calibrated confidence lies on the diagonal."
    return Figure(
        "calibration", caption, partial(_draw_reliability, tested=tested.drop_nulls("confidence")), (6.5, 3.4)
    )


def _draw_reliability(canvas: Canvas, tested: pl.DataFrame) -> None:
    axes = canvas.subplots()
    sizes, claimed, achieved = calibration_bins(tested["confidence"], tested["correct"])
    lows, highs = zip(
        *(proportion_interval(round(n * share), int(n)) for n, share in zip(sizes, achieved, strict=True)),
        strict=True,
    )
    axes.plot([0, 1], [0, 1], "--", color=GRAY)
    axes.vlines(claimed, lows, highs, color=PALETTE[0])
    axes.plot(claimed, achieved, "o", color=PALETTE[0], clip_on=False)
    axes.set(
        xlabel="Confidence (estimated chance of being right)",
        ylabel="Share exactly right",
        xlim=(0, 1),
        ylim=(0, 1),
    )


def _draw_metrics(canvas: Canvas, metrics: pl.DataFrame) -> None:
    rows = metrics.drop_nulls("value").rows()
    for axes, (metric, value, low, high, control) in zip(canvas.subplots(1, len(rows)), rows, strict=True):
        handles = [axes.bar(0, value, color=PALETTE[0], label="Predictions")]
        if low is not None:
            axes.vlines(0, low, high, color="black")
        if control is not None:
            handles.append(axes.bar(1, control, color=GRAY, label="Copying a reflex"))
        axes.set(ylabel=METRIC_NAMES[metric], ylim=(0, None), xticks=[])
    canvas.legend(handles=handles, loc="outside lower center", ncols=2)
