"""What the report of `compare` says and shows."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from brevilex.compression.listings import long_listing
from brevilex.compression.reports import REFERENCE
from brevilex.results.report import GRAY, Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.compression.comparison import Comparison

SIGNIFICANCE = 0.05
_PANELS = {
    "description_length": "description length (symbols)",
    "ratio": "compression ratio",
    "perimetric": "mean perimetric complexity",
}
_METHOD = (
    "Each stage has its own library, learned from it alone. The description length counts the "
    "symbols in its rules and rewritten characters. The ratio, raw length over description length, measures "
    "how systematically parts are reused. It grows with a corpus, so all stages have equally many "
    "characters.",
    "Intervals come from random halves of the characters, the same for each stage, drawn without replacement "
    "because duplicates compress for free. The halves' values are scaled to the whole, and the interval is "
    "the estimate plus or minus Student's t times their standard deviation.",
    "The paired test exchanges each character's two forms between two stages at random, and learns both "
    "libraries again. p is two-sided, at least 1 / (permutations + 1), and not corrected for the number of "
    "contrasts. Halves and exchanges use a shorter search, as does the observed value that they are set "
    "against.",
)


def of_comparison(result: Comparison) -> Report:
    stages, contrasts = result.stages, result.contrasts
    digits = {"description_length": 0, "ratio": 2, "perimetric": 1}
    measures = {m: _with_interval(stages, m, digits[m]) for m in digits if m in stages.columns}
    changes = contrasts.select("earlier", "later").to_dict()
    for measure, name in ("description_length", "length"), ("ratio", "ratio"):
        changes[f"{name} change"] = _with_interval(contrasts, f"{measure}_change", digits[measure])
        changes[f"p ({name})"] = contrasts[f"{measure}_p"]
    values = stages.select("stage", "raw_length", "shuffled_ratio").with_columns(**measures)
    drawing = partial(_draw, stages=stages, is_history=result.options.get("align") != "size")
    sections = [
        Section(
            "The stages",
            [
                Figure("stages", "Each stage, with 95% intervals.", drawing, (7, 3)),
                Listing("The same figures.", values),
            ],
        ),
        Section(
            "Changes",
            [Listing("The later stage minus the earlier, with 95% intervals.", pl.DataFrame(changes))],
        ),
    ]
    if result.inconsistent_components:
        explanation = (
            f"{result.inconsistent_components:,} parts of a longer stage have more than one outcome in the "
            "shorter stage next to it. A change counts where the rest of the character stayed as it was, "
            "and only if it occurs twice. Exceptions are the characters without the part's commonest outcome."
        )
        first = ["spells", "examples", "characters", "exceptions", "kept"]
        outcomes = result.components.select(*first, pl.exclude(first))
        listing = long_listing("A row for each outcome, the most exceptions first.", outcomes)
        sections.append(Section("Parts that changed inconsistently", [explanation, listing]))
    return Report("Stages of a script", _finding(result), sections, _METHOD, [REFERENCE])


def _with_interval(rows: pl.DataFrame, column: str, digits: int) -> pl.Series:
    """`4.50 (4.46 to 4.54)`, from a column and those named after it with `_low` and `_high`."""
    return pl.Series(
        [
            f"{value:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
            for value, low, high in rows.select(column, f"{column}_low", f"{column}_high").iter_rows()
        ]
    )


def _finding(result: Comparison) -> str:
    first, last = result.stages.row(0, named=True), result.stages.row(-1, named=True)
    contrast = result.contrasts.row(-1, named=True)
    length = _verdict(contrast, "description_length", "longer", "shorter", "not clearly longer or shorter")
    finding = (
        f"With {result.characters:,} sequences each, {last['stage']} is "
        f"{length} than {first['stage']} "
        f"({last['description_length']:,} symbols against {first['description_length']:,}"
        f"{_p(contrast['description_length_p'])}) and "
        f"{_verdict(contrast, 'ratio', 'more', 'less', 'not clearly more or less')} systematic "
        f"(a ratio of {last['ratio']:.2f} against {first['ratio']:.2f}{_p(contrast['ratio_p'])})."
    )
    # Longer sequences and a smaller alphabet raise the ratio too, and shuffling leaves them as they are.
    gains = [stage["ratio"] / stage["shuffled_ratio"] for stage in (last, first)]
    finding += f" The ratios are {gains[0]:.2f} and {gains[1]:.2f} times those of the shuffled controls."
    if result.stages.height > 2:
        falls = int((result.stages["description_length"].diff() < 0).sum())
        finding += f" The description length falls at {falls} of {result.stages.height - 1} steps."
    return finding


def _verdict(contrast: dict[str, Any], measure: str, above: str, below: str, unclear: str) -> str:
    """Clear only if the interval and the test, where there is one, agree."""
    if contrast[f"{measure}_p"] > SIGNIFICANCE:
        return unclear
    return (
        above
        if contrast[f"{measure}_change_low"] > 0
        else below
        if contrast[f"{measure}_change_high"] < 0
        else unclear
    )


def _p(p: float) -> str:
    return "" if math.isnan(p) else f", p = {p:.2g}"


def _draw(canvas: Canvas, stages: pl.DataFrame, is_history: bool) -> None:
    measures, places = [measure for measure in _PANELS if measure in stages.columns], range(stages.height)
    for axes, measure in zip(canvas.subplots(1, len(measures)), measures, strict=True):
        axes.plot(places, stages[measure], "o-" if is_history else "o", markersize=4)
        axes.vlines(places, stages[f"{measure}_low"], stages[f"{measure}_high"])
        if measure == "ratio":
            axes.plot(places, stages["shuffled_ratio"], "x", color=GRAY, label="shuffled")
            canvas.legend(loc="outside upper right")
        axes.set_xticks(places, [name[:24] for name in stages["stage"]], rotation=35, ha="right")
        axes.set(ylabel=_PANELS[measure], xlim=(-0.5, stages.height - 0.5))
