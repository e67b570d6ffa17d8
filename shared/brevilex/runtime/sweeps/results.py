"""A sweep's result and its report."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from brevilex.results.report import PALETTE, Figure, Listing, Report, Section, show
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_PANELS = 6
_MARKERS = "os^D"


@dataclass(kw_only=True, eq=False, repr=False)
class Sweep(Result):
    """`runs` has a row for each run: its place in the grid, its status, and its summary or its error."""

    analysis: str
    axes: list[str]
    succeeded: int
    failed: int
    runs: pl.DataFrame

    def failures(self) -> list[str]:
        failed = self.runs.filter(pl.col("status") != "succeeded").iter_rows(named=True)
        return [
            f"Run {row['run']} ({_place(row, self.axes) or self.analysis}): {row['error']}" for row in failed
        ]

    def report(self) -> Report:
        finding = f"{self.succeeded:,} of {self.runs.height:,} runs of {self.analysis} succeeded."
        sections = [Section("Failed runs", self.failures()[:200])] if self.failed else []
        if measures := self._varying_measures():
            values = self.runs[measures[0]]
            finding += f" Across them, {measures[0]} runs from {show(values.min())} to {show(values.max())}."
            caption = "Each point is one run. Bars are its own intervals, where the analysis gives them."
            size = (6.5, 0.8 + 2.3 * math.ceil(len(measures) / 2))
            sections.append(Section("Across the grid", [Figure("sweep", caption, self._draw, size)]))
        sections.append(Section("Runs", [Listing("Each run's whole result is in runs/NUMBER.", self.runs)]))
        method = (
            f"brevilex {self.analysis} was run once for each combination of {show(self.axes)}. Runs share "
            "a seed unless the grid varies it, and no correction is made for comparing many runs."
        )
        return Report(f"Sweep of {self.analysis}", finding, sections, [method], [])

    def _varying_measures(self) -> list[str]:
        varying = [
            column.name
            for column in self.runs.drop("run", *self.axes)
            if column.dtype.is_numeric()
            and column.drop_nulls().n_unique() > 1
            and not column.name.endswith(("_low", "_high"))
            and column.name.removeprefix("result_") not in self.axes
        ]
        return sorted(varying, key=lambda name: self.runs[name].dtype.is_integer())[:_PANELS]  # counts last

    def _draw(self, canvas: Canvas) -> None:
        measures = self._varying_measures()
        columns = min(2, len(measures))
        for index, measure in enumerate(measures):
            self._draw_panel(
                canvas.add_subplot(math.ceil(len(measures) / columns), columns, index + 1), measure
            )
        handles, labels = canvas.axes[0].get_legend_handles_labels()
        if 1 < len(labels) <= len(PALETTE) * 2:
            canvas.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)

    def _draw_panel(self, axes: Axes, measure: str) -> None:
        along, *others = self.axes
        numeric = self.runs[along].dtype.is_numeric() and not self.runs[along].has_nulls()
        runs = self.runs.sort(along, maintain_order=True) if numeric else self.runs
        groups = runs.partition_by(others) if others else [runs]
        for index, group in enumerate(groups):
            x = group[along].to_list() if numeric else [show(value) for value in group[along]]
            color, marker = PALETTE[index % len(PALETTE)], _MARKERS[index // len(PALETTE) % len(_MARKERS)]
            line, label = "-" if numeric else "", _place(group.row(0, named=True), others)
            axes.plot(x, group[measure].to_numpy(), marker + line, color=color, markersize=4, label=label)
            if {f"{measure}_low", f"{measure}_high"} <= set(group.columns):
                low, high = (group[f"{measure}_{end}"].cast(pl.Float64).to_numpy() for end in ("low", "high"))
                axes.vlines(x, low, high, color=color, linewidth=1)
        axes.set(xlabel=along, ylabel=measure)
        if numeric and self.runs[along].dtype.is_integer():
            axes.locator_params("x", integer=True)
        if self.runs[measure].dtype.is_integer():
            axes.locator_params("y", integer=True)


def _place(row: dict[str, object], axes: list[str]) -> str:
    return ", ".join(f"{name} {'default' if row[name] is None else row[name]}" for name in axes)
