"""The report of `tradeoff`."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from brevilex.morphology.complexity_report import COTTERELL
from brevilex.morphology.pareto import MIN_SYSTEMS, REPEATS, frontier
from brevilex.morphology.results import TradeoffResult
from brevilex.morphology.verdicts import FURTHER_CONTROLS, failed_controls
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_NAMES = {"V": "verbal ", "N": "nominal ", "ADJ": "adjectival ", "all": ""}
_VERDICTS = {
    "none": "No trade-off is found in {}",
    "division": "The trade-off in {} can be explained by dividing by size",
    "fragile": "The controls disagree on the trade-off in {}",
    "uncontrolled": "There may be a trade-off in {}",
    "supported": "The controls support a trade-off in {}",
}
_NEEDS_GROUPS = "needs {} from --groups, and enough systems"
_CONTROLS = {
    "p": ("Classic test: permute bits per form", ""),
    "p_paradigm": ("Permute bits per paradigm, then divide by size", ""),
    "p_matched": (
        "Bits per form on four slots of every system",
        "needs i_matched, from cross-validated complexity",
    ),
    "p_within_family": ("Permute within families", _NEEDS_GROUPS.format("families")),
    "p_within_genus": ("Permute within genera", _NEEDS_GROUPS.format("genera")),
    "p_one_per_genus": (f"One system per genus (median of {REPEATS} draws)", _NEEDS_GROUPS.format("genera")),
}


def tradeoff_report(result: TradeoffResult) -> Report:
    tests = result.tests.rows(named=True)
    return Report(
        "Does paradigm size trade off against irregularity?",
        " ".join(map(_verdict, tests)),
        [_section(result, number, test) for number, test in enumerate(tests, 1)],
        [
            "The frontier at a size is the highest irregularity among systems of at least that size. The "
            "classic test asks whether the area under it is smaller than when irregularities are dealt out "
            "at random. With few systems every arrangement is tried; otherwise p is (count + 1) / "
            "(permutations + 1).",
            "Bits per form are bits per paradigm divided by size minus one, and that division alone "
            "empties the upper right of the plot. One control therefore deals out bits per paradigm, "
            "taken as i × (e − 1), and divides afterwards. It can also be significant when bits per "
            "paradigm rise with size, so read it with the slope. Related languages are not independent, "
            "which the grouped tests allow for; with small groups they have little power.",
            "That control often misses a real trade-off, so the slope decides. A trade-off is supported if "
            "the classic test is significant, the slope's interval is below 0 over systems and over genera, "
            "and neither the matched-size test nor the test on one system per genus fails.",
        ],
        [COTTERELL],
    )


def _systems(test: Mapping[str, Any]) -> str:
    return f"{test['systems']} {_NAMES.get(test['pos'], test['pos'] + ' ')}systems"


def _verdict(test: Mapping[str, Any]) -> str:
    text = (
        f"{_VERDICTS[test['verdict']].format(_systems(test))} (area {test['area']:.2f}, classic p = "
        f"{show(test['p'])}, permuting bits per paradigm p = {show(test['p_paradigm'])})."
    )
    if test["slope"] is not None:
        low, high = test["slope_low"], test["slope_high"]
        trend = (
            "fewer bits" if high < 0 else "more bits" if low > 0 else "neither clearly more nor fewer bits"
        )
        slope = f"slope {test['slope']:.2f}, 95% interval {low:.2f} to {high:.2f}"
        text += f" Larger paradigms cost {trend} in all ({slope})."
    if test["verdict"] != "none":
        if test["slope_high_genera"] is not None and test["slope_high"] < 0 <= test["slope_high_genera"]:
            text += " Over genera the slope is not clearly negative."
        if failed := failed_controls(test):
            text += f" The test is not significant {' or '.join(FURTHER_CONTROLS[name] for name in failed)}."
        if test["verdict"] == "uncontrolled":
            text += (
                " Common descent could explain this: ruling it out needs systems of at least "
                f"{MIN_SYSTEMS} genera, named with --groups."
            )
        elif test["p_one_per_genus"] is None and test["p_within_family"] is None:
            text += " Relatedness was not controlled."
    return text


def _section(result: TradeoffResult, number: int, test: Mapping[str, Any]) -> Section:
    points, nulls = (
        table.filter(pl.col("pos") == test["pos"]) for table in (result.points, result.null_areas)
    )
    controls = pl.DataFrame(
        [(name, test[key], need if test[key] is None else "") for key, (name, need) in _CONTROLS.items()],
        {"test": pl.String, "p": pl.Float64, "note": pl.String},
        orient="row",
    )
    if (controls["note"] == "").all():
        controls = controls.drop("note")
    reading = (
        "With bits per paradigm shuffled, so that no trade-off exists, the classic test is still "
        f"significant in {test['false_alarm_rate']:.0%} of {REPEATS} draws."
    )
    if test["slope"] is not None:
        reading += (
            f" The slope of log bits per paradigm on log (size − 1) is {test['slope']:.2f} ± "
            f"{test['slope_se']:.2f} (standard error): 1 means that every form costs alike, 0 that a "
            "paradigm costs the same at any size, and a negative slope that larger paradigms cost less."
        )
    return Section(
        _systems(test),
        [
            Figure(
                f"frontier-{number}",
                "The systems and their Pareto frontier. Systems are named where there is room.",
                partial(_draw_frontier, points),
            ),
            Listing("The classic test and its controls.", controls),
            reading,
            Figure(
                f"null-{number}",
                "Areas under each permutation scheme. The line is the observed area.",
                partial(_draw_nulls, nulls, test["area"]),
                (6.5, 2.6),
            ),
        ],
    )


def _draw_frontier(points: pl.DataFrame, canvas: Canvas) -> None:
    axes = canvas.subplots()
    sizes, irregularity = points["e_complexity"].to_numpy(), points["i_complexity"].to_numpy()
    edges, heights = np.concatenate([[0], sizes]), frontier(irregularity)
    axes.stairs(heights, edges, fill=True, color=PALETTE[0], alpha=0.15)
    axes.stairs(heights, edges, baseline=None, color=PALETTE[0])
    axes.plot(sizes, irregularity, "o", color=PALETTE[0], markersize=4, clip_on=False)
    axes.margins(0.08)
    axes.set(xlabel="Distinct forms per lexeme", ylabel="Bits per form", xlim=(0, None), ylim=(0, None))
    # Labels are placed, the frontier's first, wherever a box of their size is free.
    width, height = 0.012 * axes.get_xlim()[1], 0.028 * axes.get_ylim()[1]
    taken: list[tuple[float, float, float]] = []
    ranked = points.sort("on_frontier", "i_complexity", descending=True, maintain_order=True)
    for name, x, y in ranked.select("system", "e_complexity", "i_complexity").rows():
        length = width * len(name := name[:30])
        for left, middle in product((x + width / 2, x - width / 2 - length), (y, y + height, y - height)):
            covered = (abs(irregularity - middle) < 0.7 * height) & (sizes > left) & (sizes < left + length)
            clashes = any(a < left + length and left < b and abs(c - middle) < height for a, b, c in taken)
            if left > 0 and middle > height / 2 and not clashes and not covered.any():
                axes.text(left, middle, name, fontsize=6.5, va="center")
                taken.append((left, left + length, middle))
                break


def _draw_nulls(nulls: pl.DataFrame, area: float, canvas: Canvas) -> None:
    titles = {"classic": "Permuting bits per form", "paradigm": "Permuting bits per paradigm"}
    for axes, (column, title) in zip(canvas.subplots(1, 2), titles.items(), strict=True):
        # Rounding keeps areas that differ only by floating-point error in one bin.
        axes.hist(nulls[column].round(9), bins=40, color=GRAY)
        axes.axvline(area, color=PALETTE[1])
        axes.set(title=title, xlabel="Area under the frontier (bits)", ylabel="Permutations")
