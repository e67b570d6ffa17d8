"""The report of `entropy`."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from brevilex.morphology.results import EntropyResult
from brevilex.results.report import Figure, Listing, Report, Section, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_ACKERMAN = (
    "Ackerman, F. & Malouf, R. (2013). Morphological organization: The low conditional entropy conjecture. "
    "Language 89(3), 429–464."
)
_LABELED_SLOTS = 60
_METHODS = {
    "exponents": [
        "Each row of the table is an inflection class, and each cell an exponent, compared as it is written. "
        "Classes count equally unless the table has weights. The figures are exact for the table, and say "
        "nothing of classes that it omits."
    ],
    "forms": [
        "For each pair of slots, an edit rule leads from a lexeme's first form to its second. Lexemes are "
        "grouped by the set of rules that could apply to their first form, and the conditional entropy is "
        "that of the rule within these groups. A cell's own entropy is that of what remains of its forms "
        "without each lexeme's stem. Several forms in a cell share the lexeme's weight.",
        "Rules and groups come from the lexemes that are measured, so the figures are too low in small "
        "samples; the interval covers only the sampling of lexemes, given the rules. The complexity command "
        "gives a held-out upper bound.",
    ],
}


def entropy_report(result: EntropyResult) -> Report:
    unit = "classes" if result.holds == "exponents" else "lexemes"
    low, high = result.conditional_low, result.conditional_high
    interval = "" if math.isnan(high) else f" (95% interval {show(low)} to {show(high)})"
    finding = (
        f"In {result.lexemes:,} {unit} of {result.system}, one cell leaves "
        f"{show(result.mean_conditional_entropy)} bits of doubt about another on average{interval}; a cell "
        f"alone has {show(result.mean_cell_entropy)}. The best predictor is {result.best_predictor}, which "
        f"leaves {show(result.cells['as_predictor'][0])}."
    )
    control = f"Without looking at the predictor, the mean would be {show(result.mean_unconditioned)} bits."
    if not math.isnan(result.mean_shuffled):
        control += (
            " With each cell's exponents dealt out to the classes at random, it is "
            f"{show(result.mean_shuffled)} bits (p = {show(result.p_shuffled)})."
        )
    side = min(9.0, 4 + 0.1 * len(result.cells))
    heat_map = Figure(
        "entropies",
        "The entropy of each column's cell given the row's. The best predictors are at the top. White marks "
        "a cell with itself, and a pair that no lexeme has."
        + (" Only some cells are named." if len(result.cells) > _LABELED_SLOTS else ""),
        partial(_draw_heat_map, result.cells["cell"].to_list(), result.pairs),
        (side + 1, side),
    )
    return Report(
        "Predictability between cells",
        finding,
        [
            Section("Conditional entropies", [heat_map, control]),
            Section(
                "The best predicting cells",
                [
                    Listing(
                        "Each cell's own entropy, and its means as predictor and as predicted.", result.cells
                    )
                ],
            ),
        ],
        _METHODS[result.holds],
        [_ACKERMAN],
    )


def _draw_heat_map(cells: list[str], pairs: pl.DataFrame, canvas: Canvas) -> None:
    matrix = np.full((len(cells), len(cells)), np.nan)
    rows, columns = (
        pairs[role].cast(pl.Enum(cells)).to_physical().to_numpy() for role in ("predictor", "predicted")
    )
    matrix[rows, columns] = pairs["entropy"].to_numpy()
    axes = canvas.subplots()
    image = axes.imshow(
        matrix, cmap="viridis", vmin=0, vmax=max(np.nanmax(matrix), 0.01), interpolation="none"
    )
    canvas.colorbar(image, label="Conditional entropy (bits)", shrink=0.7)
    step = math.ceil(len(cells) / _LABELED_SLOTS)
    places, names = (
        range(0, len(cells), step),
        [name if len(name) <= 40 else f"{name[:22]}…{name[-17:]}" for name in cells[::step]],
    )
    size = 8 if len(cells) <= 25 else 6
    axes.set_xticks(places, names, rotation=90, fontsize=size)
    axes.set_yticks(places, names, fontsize=size)
    axes.set(xlabel="Predicted cell", ylabel="Predicting cell")
