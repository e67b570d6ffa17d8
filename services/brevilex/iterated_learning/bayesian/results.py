"""What `bayes` returns, and what its report says."""

from dataclasses import dataclass

import polars as pl

from brevilex.iterated_learning.markov_chains import reports
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Result

_CONVERGENCE = (
    "Griffiths, T. L. & Kalish, M. L. (2007). Language evolution by iterated learning with Bayesian agents. "
    "Cognitive Science 31(3), 441–480."
)
_REFERENCES = {
    "regularization": "Reali, F. & Griffiths, T. L. (2009). The evolution of frequency distributions: "
    "relating regularization to inductive biases through iterated learning. Cognition 111(3), 317–328.",
    "compression": "Kirby, S., Tamariz, M., Cornish, H. & Smith, K. (2015). Compression and communication "
    "in the cultural evolution of linguistic structure. Cognition 141, 87–102.",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Bayes(Result):
    """`low` and `high` bound 95% intervals for simulation error, and are empty for exact values.

    The compression model has no transition matrix, so no classes, period or eigenvalue.
    """

    model: str
    exact: bool
    observations: int
    start: str
    distance_from_prior: float
    closed_classes: int | None
    unique_stationary: bool | None
    period: int | None
    second_eigenvalue: float
    half_life: float

    stationary: pl.DataFrame
    """Each language's prior, and its long-run share from the start."""
    types: pl.DataFrame | None
    """The same for each type of language, in the compression model."""
    trajectory: pl.DataFrame
    """The probability of each language, or type, in each generation."""
    transitions: pl.DataFrame | None
    """The chance that a speaker of one language is followed by a speaker of another."""

    def report(self) -> Report:
        outcome = self.stationary if self.types is None else self.types
        noun = {"regularization": "count", "compression": "type"}.get(self.model, "language")
        low, high = outcome.sort("long_run")["low", "high"].row(-1)
        interval = "" if low is None else f" (95% interval {low:.3f}–{high:.3f})"
        span = "In the long run" if self.types is None else "In the second half of the generations"
        comparison = f"The total variation distance from the prior is {self.distance_from_prior:.3f}."
        if self.exact and self.distance_from_prior < 1e-9:
            comparison = "Every share equals the prior."
        finding = f"{span}, {reports.leaders_in_words(outcome, noun)}{interval}. {comparison}"
        if self.closed_classes and self.period:
            settling = reports.long_run_in_words(self.closed_classes, self.period, self.half_life)
            finding = f"{settling} {finding}"
        certainty = "The values are exact." if self.exact else "With 95% intervals for simulation error."
        cut = f" The {reports.BARS_DRAWN} likeliest are shown." * (outcome.height > reports.BARS_DRAWN)
        bars = Figure(
            "stationary",
            f"The prior is the control: lone samplers converge to it. {certainty}{cut}",
            lambda canvas: reports.draw_bars(
                canvas.subplots(), outcome, {"prior": "Prior", "long_run": span}, noun.capitalize()
            ),
        )
        lines = Figure(
            "trajectory",
            f"From {self.start}; the seven likeliest at most. {certainty}",
            lambda canvas: reports.draw_lines(canvas, self.trajectory),
        )
        filled = outcome.select(column for column in outcome if column.null_count() < len(column))
        return Report(
            title="Iterated Bayesian learning",
            finding=finding,
            sections=[
                Section("Beside the prior", [bars, Listing(f"From {self.start}.", filled)]),
                Section("Over the generations", [lines]),
            ],
            method=self._method(),
            references=[
                _REFERENCES.get(self.model, _CONVERGENCE),
                *[reports.REFERENCE] * (self.types is None),
            ],
        )

    def _method(self) -> list[str]:
        options = self.options
        if self.model == "compression":
            manner = "literally" if options["pragmatic"] is False else "pragmatically"
            return [
                f"In each generation two agents learn from {self.observations:,} pairs drawn from the last "
                f"one's speech, then speak 20 rounds, {manner}. "
                f"They are {'kept' if options['turnover'] is False else 'replaced'} afterwards. The prior "
                "favors short grammars. Shares are posterior mass, with Student's intervals over chains."
            ]
        choice = {
            "sampler": f"samples from the posterior raised to the power {options['exponent'] or 1:g}",
            "map": "takes the most probable language, splitting ties evenly",
            "mean": "takes the posterior mean",
        }[options["learner"]]
        source = (
            "Transitions are summed over all possible data."
            if self.exact
            else "Transitions come from simulated data sets, with jackknife intervals over 20 batches."
        )
        return [
            f"Each learner sees {self.observations:,} independent observations and {choice}. {source}",
            reports.METHOD,
        ]
