"""The report of `inflect`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brevilex.morphology.results import InflectionResult
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def inflect_report(result: InflectionResult) -> Report:
    forms = result.forms
    finding = f"Inflected {len(forms):,} rows after learning from {result.training_forms:,} forms."
    control = "The query gave no forms to check against. To measure accuracy, include some known forms in it."
    if result.checked:
        finding += (
            f" Of the {result.checked:,} that could be checked, {result.accuracy:.1%} are exactly right "
            f"(95% interval {result.accuracy_low:.1%} to {result.accuracy_high:.1%})."
        )
        control = f"Leaving every lemma unchanged would get {result.copy_accuracy:.1%} right."
    if attested := forms["attested"].sum():
        control += f" {attested:,} rows are in the training data, and were looked up but not checked."
    figure = Figure(
        "confidence",
        "Confidence ranks the forms, but overstates the chance that they are right.",
        partial(_draw_confidence, forms),
        (6.5, 2.6),
    )
    listing = Listing("The forms, the least certain first.", forms.sort("confidence", maintain_order=True))
    return Report(
        "Inflected forms",
        finding,
        [Section("Predictions", [figure, control, listing])],
        [
            "Two log-linear transducers, one reading from each end, turn a lemma into a form by copying, "
            "deleting and inserting characters. Their weights are shared between slots through the tags. "
            "Each proposes forms by beam search, and the form with the best mean score is chosen. Confidence "
            "is its share among the proposals."
        ],
        [],
    )


def _draw_confidence(forms: pl.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    correct = pl.col("correct")
    kinds = {
        "right": (correct, PALETTE[0]),
        "wrong": (~correct, PALETTE[1]),
        "unchecked": (correct.is_null(), GRAY),
    }
    edges, below = np.linspace(0, 1, 21), np.zeros(20)
    for label, (members, color) in kinds.items():
        counts = np.histogram(forms.filter(members)["confidence"].to_numpy(), edges)[0]
        if counts.any():
            axes.bar(edges[:-1], counts, 0.048, below, align="edge", color=color, label=label)
            below = below + counts
    axes.legend(loc="upper left")
    axes.set(xlabel="Confidence (share among the candidates)", ylabel="Forms", xlim=(0, 1))
