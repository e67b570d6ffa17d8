"""What the reports of `markov` and `bayes` share."""

import math
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brevilex.results.report import GRAY, PALETTE, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

BARS_DRAWN = 30
_LETTERS_ACROSS = 70
METHOD = (
    "Closed classes and periods come from the graph of possible moves. Stationary and absorption "
    "probabilities come from state reduction, which never subtracts. The half-life is log ½ over the log of "
    "the second-largest modulus of an eigenvalue."
)
REFERENCE = (
    "Grassmann, W. K., Taksar, M. I. & Heyman, D. P. (1985). Regenerative analysis and steady state "
    "distributions for Markov chains. Operations Research 33(5), 1107–1116."
)


def long_run_in_words(closed_classes: int, period: int, half_life: float) -> str:
    if closed_classes > 1:
        return (
            f"There is no unique stationary distribution: the chain has {closed_classes:,} closed classes, "
            "each with its own, and where it ends depends on its start and on chance."
        )
    if period > 1:
        return f"There is one stationary distribution, but the chain cycles with period {period:,} for ever."
    settles = "The chain converges to one stationary distribution from any start"
    if math.isnan(half_life):
        return f"{settles}, at a rate that could not be computed."
    if not half_life:
        return f"{settles}, and soon forgets the start entirely."
    steps = f"{half_life:.2g}" if half_life < 10 else f"{half_life:,.0f}"
    return f"{settles}, and forgets the start with a half-life of {steps} step{'s' * (steps != '1')}."


def leaders_in_words(outcome: pl.DataFrame, noun: str) -> str:
    """Which rows have the largest `long_run`. The first column names them."""
    share = float(outcome["long_run"].to_numpy().max())
    first, *others = outcome.filter(pl.col("long_run") >= share * (1 - 1e-9))[:, 0]
    if not others:
        return f"the {noun} “{first}” has the largest share, {show(share)}"
    leaders = f"{len(others) + 1:,} {noun}s" if others[1:] else f"the {noun}s “{first}” and “{others[0]}”"
    return f"{leaders} have the largest share, {show(share)} each"


def draw_lines(canvas: Canvas, trajectory: pl.DataFrame) -> None:
    """From the columns time, name and probability, and perhaps `low` and `high`."""
    time, name, value = trajectory.columns[:3]
    peaks = trajectory.group_by(name, maintain_order=True).agg(pl.col(value).mean())
    shown = set(peaks.sort(value, descending=True, maintain_order=True)[name].head(len(PALETTE)))
    axes, labels, lines = canvas.subplots(), [label for label in peaks[name] if label in shown], []
    for label, color in zip(labels, PALETTE, strict=False):
        own = trajectory.filter(pl.col(name) == label)
        lines += axes.plot(own[time], own[value], color=color, linewidth=1.2)
        if "low" in own.columns and not own["low"].has_nulls():
            axes.fill_between(own[time], own["low"], own["high"], color=color, alpha=0.25, linewidth=0)
    axes.set(xlabel=time.capitalize(), ylabel="Probability", ylim=(-0.02, 1.02))
    axes.locator_params(axis="x", integer=True)
    canvas.legend(lines, [label[:25] for label in labels], loc="outside upper left", ncols=3)


def draw_bars(axes: Axes, table: pl.DataFrame, series: dict[str, str], label: str) -> None:
    """The first column names the bars. `series` has columns and their titles; the last ranks the rows."""
    ranked = table.with_row_index().sort([*series][-1], descending=True, maintain_order=True)
    shown = ranked.head(BARS_DRAWN).sort("index").drop("index")
    places = np.arange(shown.height)
    for offset, (column, title), color in zip((-0.2, 0.2), series.items(), (GRAY, PALETTE[0]), strict=True):
        axes.bar(places + offset, shown[column], 0.4, color=color, label=title)
    if "low" in shown.columns and not shown["low"].has_nulls():
        axes.vlines(places + 0.2, shown["low"], shown["high"], color="black", linewidth=1)
    names = shown[:, 0].str.head(20).to_list()
    crowded = len(names) * (max(map(len, names)) + 1) > _LETTERS_ACROSS
    axes.set_xticks(places, names, rotation=90 * crowded)
    axes.set(xlabel=label, ylabel="Probability")
    axes.figure.legend(loc="outside upper left", ncols=2)
