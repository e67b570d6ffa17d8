"""What `markov` returns, and what its report says."""

from dataclasses import dataclass

import polars as pl

from brevilex.iterated_learning.markov_chains import reports
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class Markov(Result):
    """`period` is the longest of any closed class. `half_life` is NaN if the start is never forgotten."""

    states: int
    closed_classes: int
    unique_stationary: bool
    period: int
    second_eigenvalue: float
    half_life: float
    start: str

    stationary: pl.DataFrame
    """Each state's closed class, its probability within that class, and its long-run share from the start."""
    classes: pl.DataFrame
    """Each closed class's size and period, and the chance of ending in it from the start."""
    absorption: pl.DataFrame | None
    """For each transient state, the chance of ending in each closed class."""
    trajectory: pl.DataFrame
    """The probability of each state at each step."""
    convergence: pl.DataFrame
    """The total variation distance from the long run at each step."""

    def report(self) -> Report:
        trajectory = Figure(
            "trajectory",
            f"From {self.start}; the seven likeliest states at most. The values are exact.",
            lambda canvas: reports.draw_lines(canvas, self.trajectory),
        )
        bars = {"last_step": f"At step {self.convergence.height - 1}", "long_run": "In the long run"}
        long_run = Figure(
            "stationary",
            f"From {self.start}; the {reports.BARS_DRAWN} likeliest states at most.",
            lambda canvas: reports.draw_bars(canvas.subplots(), self.stationary, bars, "State"),
        )
        endings = [Listing("A chain that enters a closed class never leaves it.", self.classes)]
        if self.absorption is not None and self.closed_classes > 1 and self.absorption.height:
            endings.append(Listing("The chance of ending in each class.", self.absorption))
        settling = reports.long_run_in_words(self.closed_classes, self.period, self.half_life)
        leaders = reports.leaders_in_words(self.stationary, "state")
        return Report(
            title="A Markov chain",
            finding=f"{settling} In the long run from “{self.start}”, {leaders}.",
            sections=[
                Section("Step by step", [trajectory]),
                Section(
                    "The long run", [long_run, Listing("A transient state has no class.", self.stationary)]
                ),
                Section("Closed classes", endings),
            ],
            method=[reports.METHOD],
            references=[reports.REFERENCE],
        )
