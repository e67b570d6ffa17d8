"""The report of a comparison of systems over runs."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.reconstruction.evaluation_report import METRIC_NAMES
from brevilex.reconstruction.references import LU
from brevilex.results.report import Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


SHOWN_CONDITIONS = 4
SHOWN_SYSTEMS = 30


def of_runs(runs: int, systems: pl.DataFrame, tests: pl.DataFrame) -> Report:
    condition, metric = tests.row(0)[:2]
    best, first = (
        systems.filter(condition=condition, metric=metric).row(0, named=True),
        tests.filter(metric=metric),
    )
    conditions = first["condition"].unique(maintain_order=True)
    finding = f"Compared {systems['system'].n_unique()} systems over {runs:,} runs"
    if len(conditions) > 1:
        finding += f" in {len(conditions)} conditions."
    else:
        finding += f". {best['system']} has the best mean {metric}, {best['mean']:.4g}."
    finding += (
        f" On {metric}, {first['better'].sum()} of {first.height} comparisons pass both tests at the 1% "
        "level."
    )
    figures = []
    for number, name in enumerate(conditions.head(SHOWN_CONDITIONS), 1):
        rows = systems.filter(condition=name, metric=metric).head(SHOWN_SYSTEMS)
        caption = f"Mean {metric} over runs, with Student's 95% interval. Condition: {name}."
        figures.append(
            Figure(
                f"systems-{number}",
                caption,
                partial(_draw_systems, rows=rows),
                (6.5, 0.8 + 0.22 * rows.height),
            )
        )
    return Report(
        title="Systems compared over runs",
        finding=finding,
        sections=[
            Section(
                "Tests",
                [Listing("Each system's mean less the baseline's, with its 99% interval.", tests, 1500)],
            ),
            Section("Systems", [*figures, Listing("Means, with their 95% intervals.", systems, 1500)]),
        ],
        method=[
            "A system is better than a baseline if a one-sided Wilcoxon rank-sum test gives p < 0.01 and "
            "the 99% bootstrap interval (BCa) of the difference in means excludes 0. Runs count as "
            "independent and unpaired. As in Lu et al., there is no correction for ties, for making many "
            "comparisons, or for choosing the best system after the fact. Runs on one test set show how "
            "much training varies, not how much another test set would."
        ],
        references=[LU],
    )


def _draw_systems(canvas: Canvas, rows: pl.DataFrame) -> None:
    axes, rows = canvas.subplots(), rows.reverse()
    axes.plot(rows["mean"], rows["system"].to_list(), "o")
    axes.hlines(rows["system"].to_list(), rows["low"].to_numpy(), rows["high"].to_numpy())
    axes.set_xlabel(METRIC_NAMES[rows["metric"][0]])
