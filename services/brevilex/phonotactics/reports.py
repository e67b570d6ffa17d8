"""The wording and the figures that several reports share."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.results.report import GRAY, PALETTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

REFERENCES = (
    "Meylan, S. C. & Griffiths, T. L. (2017). Word forms - not just their lengths - are optimized for "
    "efficient communication. arXiv:1703.01694.",
    "Chen, S. F. & Goodman, J. (1998). An empirical study of smoothing techniques for language modeling. "
    "Harvard University, TR-10-98.",
)
POSITIONAL_REFERENCE = (
    "Vitevitch, M. S. & Luce, P. A. (2004). A web-based interface to calculate phonotactic probability for "
    "words and nonwords in English. Behavior Research Methods, Instruments, & Computers 36, 481-487."
)
PIC = (
    "A word's phonological information content (PIC) is the negative base-2 logarithm of its probability "
    "under a model of symbols: n-grams with interpolated modified Kneser-Ney smoothing or, on request, small "
    "LSTM networks."
)
HELD_OUT = (
    "Each distinct form counts once in training. A held-out score comes from a model that has not seen the "
    "word. An n-gram model has the word's own counts taken out, and keeps its discounts. A recurrent model "
    "has a network for each fold: a training word is scored by the one that left it out, and any other word "
    "by all in turn, with the bits averaged."
)


def histogram(groups: dict[str, NDArray[np.float64]]) -> pl.DataFrame:
    """How many words of each group have from `low` to `high` bits."""
    pooled = np.concatenate([[0], *groups.values()])
    pooled = pooled[np.isfinite(pooled)]
    # A few very long words would squeeze the rest into a corner.
    most = np.quantile(pooled[:: len(pooled) // 20_000 + 1], 0.999, method="higher")
    bins, span = min(60, 10 + len(pooled) // 20), (0, int(most) + 1)
    counts = {name: np.histogram(bits, bins, span)[0] for name, bits in groups.items()}
    edges = np.linspace(*span, bins + 1)
    return pl.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})


def draw_histogram(canvas: Canvas, table: pl.DataFrame, labels: list[str], unit: str = "Words") -> None:
    axes = canvas.subplots()
    edges = [*table["low"], table["high"][-1]]
    for counts, label, color in zip(table.drop("low", "high"), labels, PALETTE, strict=False):
        axes.stairs(counts.to_numpy(), edges, label=label, color=color, fill=True, alpha=0.55)
    axes.legend()
    axes.locator_params(axis="y", integer=table.dtypes[-1].is_integer())
    axes.set(xlabel="Information content (bits)", ylabel=unit)


def draw_by_length(canvas: Canvas, words: pl.DataFrame, column: str, label: str) -> None:
    """The mean at each length, in a band that holds the middle half of the words."""
    axes, value = canvas.subplots(), pl.col(column)
    groups = words.group_by("length").agg(
        mean=value.mean(), low=value.quantile(0.25), high=value.quantile(0.75)
    )
    length, mean, low, high = (each.to_numpy() for each in groups.sort("length"))
    axes.fill_between(length, low, high, color=GRAY, alpha=0.25, linewidth=0)
    axes.plot(length, mean, "o-", color=PALETTE[0], markersize=4)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Word length (symbols)", ylabel=label)
