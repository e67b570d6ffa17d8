"""What a report says of a neural model."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.results.report import PALETTE, Figure, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

METHOD = (
    "An encoder-decoder reads a set's reflexes and writes its proto-form greedily. With dpd, a second one "
    "must predict the reflexes back from that proposal. With pim, two perturbed copies of a set must give "
    "the same proposal. With bst, the most confident proposals become labels."
)
CONFIDENCE = "Confidence is the network's own probability. It is not calibrated, and is usually far too high."


def training_section(epochs: pl.DataFrame) -> Section:
    kept = epochs.filter("kept").row(0, named=True)
    caption = f"Training, on {kept['device']}. The weights of epoch {kept['epoch']} were kept."
    return Section("Training", [Figure("training", caption, partial(_draw, epochs=epochs), (6.5, 2.8))])


def _draw(canvas: Canvas, epochs: pl.DataFrame) -> None:
    measures = {"loss": "Training loss", "dev_ted": "Edit distance on --dev (sounds)"}
    shown = [column for column in measures if epochs[column].is_not_nan().any()]
    for axes, column in zip(canvas.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        axes.plot(epochs["epoch"], epochs[column], ".-", color=PALETTE[0], markersize=3)
        axes.set(xlabel="Epoch", ylabel=measures[column])
