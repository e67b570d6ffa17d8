"""What `measure` returns, and what its report says."""

import math
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, counted, show
from brevilex.results.result import Result
from brevilex.stats.intervals import mean_interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas
    from matplotlib.lines import Line2D

_LABELS = {
    "error": "Transmission error\n(edit distance)",
    "mantel_z": "Structure (Mantel z)",
    "expressivity": "Distinct forms",
    "communicative_cost": "Communicative cost\n(bits)",
    "variation_of_information": "Variation of\ninformation (bits)",
    "topographic_similarity": "Topographic\nsimilarity (Spearman)",
    "positional_disentanglement": "Positional\ndisentanglement",
}
"""The measures that are drawn, and their axes' labels."""

_CHAINS_DRAWN = 30
_MARKERS_DRAWN = 50
_SCALINGS = {"longer": ", divided by the longer length", "mean": ", divided by the mean length", "raw": ""}


@dataclass(kw_only=True, eq=False, repr=False)
class Measures(Result):
    """A slope is the mean change from one generation to the next, with a 95% interval over chains."""

    chains: int
    languages: int
    features: list[str]
    final_mantel_z: float
    error_slope: float
    error_slope_low: float
    error_slope_high: float
    mantel_z_slope: float
    mantel_z_slope_low: float
    mantel_z_slope_high: float

    measures: pl.DataFrame
    """A row for each chain and generation. `undefined` says why a cell is empty."""
    trends: pl.DataFrame
    """Each measure's slope and Page's L."""
    trajectory: pl.DataFrame
    """Each measure's mean in each generation, with a bootstrap interval over chains."""
    feature_structure: pl.DataFrame | None
    """Where there are several features: each language's Mantel z for each of them alone."""

    def report(self) -> Report:
        drawn = [name for name in _LABELS if name in self.trajectory["measure"]]
        figure = Figure(
            "trajectories",
            f"Means with 95% bootstrap intervals over chains, and {_CHAINS_DRAWN} single chains at most. "
            "Chance is the control for structure: the same forms, given to meanings at random.",
            lambda canvas: self._draw(canvas, drawn),
            size=(6.5, 0.3 + 2 * math.ceil(len(drawn) / 2)),
        )
        gaps = (
            self.measures.drop_nulls("undefined").group_by("undefined", maintain_order=True).len("languages")
        )
        slopes = self.trends.drop_nulls("slope").select("measure", "^slope.*$", "chains", "page_p")
        trends = Listing("The change in a generation, its 95% interval, and the p of Page's test.", slopes)
        main = self.measures.select(*self.measures.columns[:8], "communicative_cost")
        meanings = f"summed over {', '.join(self.features)}" if self.features else "as given, if at all"
        return Report(
            title="Languages along transmission chains",
            finding=self._finding(),
            sections=[
                Section("Over the generations", [figure, trends] if slopes.height else [figure]),
                *self._by_feature(),
                Section("Language by language", [Listing("The table `measures` has further columns.", main)]),
                *[Section("Undefined values", [Listing("They are left out of every mean.", gaps)])]
                * bool(gaps.height),
            ],
            method=[
                f"The distance between forms is Levenshtein's{_SCALINGS[self.options['scaling']]}. The "
                f"distance between meanings is {meanings}. Error is the mean distance from the previous "
                "generation's form. Structure is Pearson's r between the two sets of distances; its z is "
                "exact over all orders of the items, and its p is one-sided. Missing forms are left out.",
                f"Trends start at generation {self.options['trend_from']}. Each chain has a slope, and "
                "the interval is Student's over chains. Page's test is two-sided. It takes generations to be "
                "exchangeable, so chains that drift can pass it; the slope's interval allows for that.",
            ],
            references=[
                "Kirby, S., Cornish, H. & Smith, K. (2008). Cumulative cultural evolution in the laboratory. "
                "PNAS 105(31), 10681–10686."
            ],
        )

    def _finding(self) -> str:
        sentences = [f"Measured {counted(self.languages, 'language')} in {counted(self.chains, 'chain')}."]
        if not math.isnan(self.final_mantel_z):
            lacking = self.measures.group_by("chain").last()["mantel_z"].null_count()
            without = f", without {counted(lacking, 'chain')} where it is undefined" * bool(lacking)
            sentences.append(
                f"Structure (Mantel z) ends at a mean of {self.final_mantel_z:.2f}{without}; chance is 0."
            )
        for name, title in [("mantel_z", "Structure"), ("error", "Transmission error")]:
            slope, low, high = (self.summary[f"{name}_slope{end}"] for end in ("", "_low", "_high"))
            if not math.isnan(slope):
                change = f"{'rises' if slope > 0 else 'falls'} by {show(abs(slope))}"
                ends = " to ".join(map(show, sorted([abs(low), abs(high)])))
                if not low * high > 0:
                    change, ends = f"changes by {show(slope)}", f"{show(low)} to {show(high)}: no clear trend"
                interval = "" if math.isnan(low) else f" (95% interval {ends})"
                sentences.append(f"{title} {change} a generation{interval}.")
        return " ".join(sentences)

    def _by_feature(self) -> list[Section]:
        if self.feature_structure is None or self.feature_structure["mantel_z"].is_null().all():
            return []
        scores = self.feature_structure.drop_nulls()
        figure = Figure(
            "features",
            f"Mantel z for each feature alone, for {len(PALETTE)} features at most: means with Student's 95% "
            "intervals over chains. A feature that goes with an encoded one scores too.",
            lambda canvas: _draw_features(canvas, scores),
            size=(6.5, 3.5),
        )
        return [Section("What the forms encode", [figure])]

    def _draw(self, canvas: Canvas, names: list[str]) -> None:
        singles = self.measures.partition_by("chain")[:_CHAINS_DRAWN]
        entries = {}
        for place, name in enumerate(names, 1):
            axes = canvas.add_subplot(math.ceil(len(names) / 2), 2, place)
            # One line with gaps draws far faster than a line for each chain.
            points = np.vstack([[*own["generation", name].to_numpy(), [np.nan] * 2] for own in singles])
            marker = "." if self.languages == self.chains else ""
            (entries["Single chains"],) = axes.plot(*points.T, color=GRAY, lw=0.4, marker=marker, alpha=0.6)
            means = self.trajectory.filter(measure=name)
            entries["Mean of chains"] = _draw_means(axes, means.drop("measure", "chains"), PALETTE[0])
            if name in ("mantel_z", "topographic_similarity"):
                entries["Chance"] = axes.axhline(0, color=PALETTE[1], ls="--", lw=1)
            axes.set_ylabel(_LABELS[name])
        canvas.legend(entries.values(), entries, loc="outside upper left", ncols=3)


def _draw_features(canvas: Canvas, scores: pl.DataFrame) -> None:
    axes, lines, names = canvas.subplots(), [], []
    for own, color in zip(scores.partition_by("feature"), PALETTE, strict=False):
        by_generation = own.group_by("generation").agg("mantel_z").sort("generation")
        means = [(number, np.mean(z), *mean_interval(z)) for number, z in by_generation.iter_rows()]
        lines.append(_draw_means(axes, pl.DataFrame(means, orient="row"), color))
        names.append(textwrap.fill(own["feature"][0], 25, max_lines=3))
    axes.axhline(0, color=GRAY, ls="--", lw=1)
    axes.set_ylabel(_LABELS["mantel_z"])
    canvas.legend(lines, names, loc="outside upper left", ncols=3)


def _draw_means(axes: Axes, means: pl.DataFrame, color: str) -> Line2D:
    """From the columns generation, mean, low and high."""
    generation, mean, low, high = means.to_numpy().T
    if len(generation) == 1:
        axes.vlines(generation, low, high, color=color)
    axes.fill_between(generation, low, high, color=color, alpha=0.2, linewidth=0)
    axes.set_xlabel("Generation")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    marker = "." if len(generation) <= _MARKERS_DRAWN else ""
    return axes.plot(generation, mean, color=color, lw=1.4, marker=marker)[0]
