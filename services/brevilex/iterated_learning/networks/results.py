"""What a simulation of quantifiers returns, and what its report says."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.iterated_learning.networks.models import Truths
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Arrays, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MEASURES = {
    "monotonicity": "Monotonicity",
    "quantity": "Quantity",
    "proper_noun": "Proper-noun-like share",
    "degenerate": "Degenerate share",
    "threshold": "Threshold share",
    "change": "Change from the parent",
}
"""The columns that have intervals, and their titles."""
DETAILS = ("up", "down", "negation_up", "negation_down", "proper_noun_distance")
BINS = 20

REFERENCE = (
    "Carcassi, F., Steinert-Threlkeld, S. & Szymanik, J. (2021). Monotone quantifiers emerge via "
    "iterated learning. Cognitive Science 45(8), e13027."
)
DEFINITIONS = (
    "Upward monotonicity is the share of a quantifier's entropy that is explained by whether it holds of "
    "some submodel; downward uses supermodels. Monotonicity is the largest of these for the quantifier and "
    "its negation. Quantity is the share explained by the number of members in B. A threshold quantifier's "
    "mean confidence strictly rises or falls with that number, or jumps once between 0 and 1."
)

_TRIALS_DRAWN = 10
_POINTS_DRAWN = 500
CURVES_DRAWN = 200
_PANELS_DRAWN = 9
_CONTROLS = (
    "Untrained networks show what the network's shape gives without any learning, and random truth tables "
    "what chance gives. A degenerate quantifier is always true or always false. It scores 1 on monotonicity "
    "and quantity by convention, so read both beside the degenerate share. A proper-noun-like quantifier, "
    "which asks about a single member, is also perfectly monotone, but scores low on quantity."
)
_OPTIMIZERS = {
    "adam": "Adam at rate 0.001",
    "sgd": "gradient descent at rate 0.1",
    "momentum": "gradient descent at rate 0.1 with momentum 0.9",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Quantifiers(Result):
    """Means from `first_averaged_generation` on. `_low` and `_high` bound 95% intervals over trials."""

    monotonicity: float
    monotonicity_low: float
    monotonicity_high: float
    quantity: float
    quantity_low: float
    quantity_high: float
    proper_noun: float
    proper_noun_low: float
    proper_noun_high: float
    degenerate: float
    degenerate_low: float
    degenerate_high: float
    threshold: float
    threshold_low: float
    threshold_high: float
    change: float
    change_low: float
    change_high: float
    up: float
    down: float
    negation_up: float
    negation_down: float
    proper_noun_distance: float
    monotonicity_nondegenerate: float
    monotonicity_untrained: float
    monotonicity_random: float
    first_averaged_generation: int
    device: str

    controls: pl.DataFrame
    """Means and intervals of the evolved quantifiers, untrained networks and random truth tables."""
    generations: pl.DataFrame
    """The population's means in each trial and generation."""
    trials: pl.DataFrame
    """Each trial's means over the averaged generations."""
    trajectory: pl.DataFrame
    """Each generation's means and intervals over trials."""
    distribution: pl.DataFrame
    """The share of each generation's agents in each bin of monotonicity."""
    confidence: pl.DataFrame
    """Each agent of the last generation: its mean confidence in models of each size."""
    agents: pl.DataFrame | None
    """With `save_quantifiers`: every agent's parent and measures."""
    evolved: Arrays
    """With `save_quantifiers`: `truth_tables` as packed bits, `parents` and `last_confidences`."""

    def truth_tables(self, generation: int = -1) -> Truths:
        """A generation's quantifiers as (trial, agent, model). Bit i of a model says if member i is in B."""
        if not self.evolved:
            raise InputError("This run kept no quantifiers. Run it again with --save-quantifiers.")
        packed = self.evolved["truth_tables"][:, generation]
        bits = np.unpackbits(packed, axis=-1, count=2 ** self.options["model_size"], bitorder="little")
        return bits.astype(np.bool_)

    def report(self) -> Report:
        span = f"generations {self.first_averaged_generation} to {self.trajectory.height - 1}"
        beside_controls = pl.DataFrame(
            {"quantifiers": row["quantifiers"], **{name: _with_interval(row, name) for name in MEASURES}}
            for row in self.controls.iter_rows(named=True)
        )
        trajectories = Figure(
            "trajectories",
            "Means over trials, with 95% intervals for each generation. Thin lines are single trials, "
            f"{_TRIALS_DRAWN} at most. The shaded generations are the ones averaged."
            + " Only evenly spaced generations are drawn."
            * (self.trajectory.height > _POINTS_DRAWN),
            self._draw_trajectories,
            size=(6.5, 6.5),
        )
        distribution = Figure(
            "distribution",
            "The share of each generation's agents at each degree of monotonicity, over all trials. "
            "Degenerate quantifiers are in the top row.",
            self._draw_distribution,
        )
        confidence = Figure(
            "confidence",
            f"Each agent of the last generation, from {_TRIALS_DRAWN} trials at most. A threshold "
            "quantifier gives a step, and a proper-noun-like one a straight line.",
            lambda canvas: draw_confidence(canvas, self.confidence.filter(pl.col("trial") <= _TRIALS_DRAWN)),
        )
        variants = self.controls.select("quantifiers", *DETAILS, "degenerate")
        return Report(
            title="Quantifiers under iterated learning",
            finding=self._finding(span),
            sections=[
                Section("Over the generations", [trajectories, distribution]),
                Section("Confidence by set size", [confidence]),
                Section(
                    "Beside the controls",
                    [
                        _CONTROLS,
                        Listing("Means, with 95% intervals over trials.", beside_controls),
                        Listing(
                            "The four kinds of monotonicity, and the distance in models to a proper noun.",
                            variants,
                        ),
                    ],
                ),
                Section("Trial by trial", [Listing(f"Means over {span}.", self.trials.drop(DETAILS))]),
            ],
            method=self._method(),
            references=[REFERENCE],
        )

    def _finding(self, span: str) -> str:
        mean = _with_interval(self.summary, "monotonicity", "95% interval ")
        finding = (
            f"Over {span}, mean monotonicity is {mean}, against {self.monotonicity_untrained:.3f} for "
            f"untrained networks and {self.monotonicity_random:.3f} for random truth tables. Of the "
            f"quantifiers, {self.proper_noun:.1%} are proper-noun-like and {self.degenerate:.1%} degenerate"
        )
        if 0.001 <= self.degenerate < 1:
            return (
                f"{finding}; without the degenerate ones the mean is {self.monotonicity_nondegenerate:.3f}."
            )
        return f"{finding}."

    def _draw_trajectories(self, canvas: Canvas) -> None:
        stride, last = math.ceil(self.trajectory.height / _POINTS_DRAWN), self.trajectory.height - 1
        drawn = pl.col("generation") % stride == 0
        means = self.trajectory.filter(drawn)
        singles = self.generations.filter(drawn, pl.col("trial") <= _TRIALS_DRAWN)
        generation = means["generation"]
        controls = self.controls.rows_by_key("quantifiers", named=True, unique=True)
        panels = canvas.subplots(3, 2, sharex=True, sharey=True, squeeze=False)
        for axes, (name, title) in zip(panels.flat, MEASURES.items(), strict=True):
            axes.axvspan(self.first_averaged_generation, last, color="#f3f3f3", linewidth=0)
            by_trial = singles[name].to_numpy().reshape(-1, len(generation)).T
            axes.plot(generation, by_trial, color=GRAY, linewidth=0.3, alpha=0.4)
            low, high = means[f"{name}_low"].to_numpy(), means[f"{name}_high"].to_numpy()
            axes.fill_between(generation, low, high, color=PALETTE[0], alpha=0.3, linewidth=0, zorder=2)
            axes.plot(generation, means[name], color=PALETTE[0], linewidth=1.2, label="Mean of trials")
            if name != "change":  # the controls have no parents
                untrained, random = controls["untrained"][name], controls["random"][name]
                axes.axhline(untrained, color=PALETTE[1], ls="--", lw=1, label="Untrained networks")
                axes.axhline(random, color=PALETTE[2], ls=":", lw=1.2, label="Random truth tables")
            axes.set(ylabel=title, xlim=(0, last), ylim=(-0.03, 1.03))
            axes.locator_params(axis="x", integer=True, nbins=6)
        for axes in panels[-1]:
            axes.set_xlabel("Generation")
        canvas.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper left", ncols=3)

    def _draw_distribution(self, canvas: Canvas) -> None:
        shares = self.distribution["share"].to_numpy().reshape(-1, BINS).T
        axes, extent = canvas.subplots(), (-0.5, shares.shape[1] - 0.5, 0, 1)
        image = axes.imshow(
            shares,
            cmap="Blues",
            vmin=0,
            origin="lower",
            aspect="auto",
            extent=extent,
            interpolation="nearest",
        )
        axes.set(xlabel="Generation", ylabel="Monotonicity")
        axes.locator_params(axis="x", integer=True)
        canvas.colorbar(image, label="Share of agents")

    def _method(self) -> list[str]:
        options = self.options
        shuffling = ", and the members of each are then permuted" if options["shuffle"] else ""
        scale = "uniform between 0 and 1" if options["scale_init"] == "uniform" else "at 1"
        network = options.get("network") or (
            f"a network with two layers of {options['hidden']} rectified units and batch norm, whose scale "
            f"starts {scale}"
        )
        return [
            f"A model says which of {options['model_size']} members of a set A are in B, and a quantifier is "
            f"a truth table over all {2 ** options['model_size']:,} models. An agent is {network}. A "
            f"generation has {options['population']:,} agents, and generation 0 is untrained.",
            f"Each new agent picks a parent at random. The parent labels {options['bottleneck']:,} models, "
            f"drawn with replacement{shuffling}. The agent learns them for {options['epochs']:,} epochs by "
            f"{_OPTIMIZERS[options['optimizer']]}, in batches of 32. A last partial batch is dropped unless "
            "it is the only one. Batch norm always uses the models at hand: the batch in training, the "
            "sample in labeling, and all models in measuring.",
            f"{DEFINITIONS} Change is the mean absolute difference from the parent's confidences. "
            "Intervals are Student's, cut off at 0 and 1, with the trial as the unit "
            f"(n = {self.trials.height:,}).",
        ]


def draw_confidence(canvas: Canvas, confidence: pl.DataFrame) -> None:
    """From a table that lists each quantifier's sizes in turn."""
    sizes = confidence["size"].unique().sort()
    curves = confidence["confidence"].to_numpy().reshape(-1, len(sizes))[:CURVES_DRAWN]
    if "quantifier" in confidence.columns and len(curves) <= _PANELS_DRAWN:
        # Tables of 0 and 1 would hide one another on shared axes.
        columns = math.ceil(len(curves) ** 0.5)
        for place, curve in enumerate(curves):
            axes = canvas.add_subplot(math.ceil(len(curves) / columns), columns, place + 1)
            axes.plot(sizes, curve, marker="o", markersize=3)
            axes.set_title(confidence["quantifier"][place * len(sizes)][:20], fontsize="medium")
    else:
        opacity = max(0.2, len(curves) ** -0.5)
        canvas.subplots().plot(sizes, curves.T, color=PALETTE[0], linewidth=0.6, alpha=opacity)
    for axes in canvas.axes:
        axes.set_ylim(-0.05, 1.05)
        axes.locator_params(axis="x", integer=True)
    canvas.supxlabel("Members of A that are in B", fontsize="medium")
    canvas.supylabel('Mean confidence in "true"', fontsize="medium")


def _with_interval(values: dict[str, Any], name: str, label: str = "") -> str:
    mean, low, high = values[name], values[f"{name}_low"], values[f"{name}_high"]
    if mean is None:
        return "–"
    return f"{mean:.3f}" if low is None or math.isnan(low) else f"{mean:.3f} ({label}{low:.3f}–{high:.3f})"
