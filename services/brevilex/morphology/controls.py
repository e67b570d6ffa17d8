"""Run the Pareto test and every control that the data allow, for each part of speech."""

from typing import Any

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.morphology.pareto import MIN_SYSTEMS, Typology, frontier
from brevilex.morphology.results import TradeoffResult
from brevilex.morphology.typology_table import GROUPINGS
from brevilex.morphology.verdicts import FURTHER_CONTROLS, verdict


def run_tests(points: pl.DataFrame, permutations: int, context: Context) -> TradeoffResult:
    """`points` are in ascending order of size."""
    parts = sorted(points.partition_by("pos"), key=lambda part: (-len(part), part["pos"][0]))
    if not parts or len(parts[0]) < MIN_SYSTEMS:
        most = len(parts[0]) if parts else 0
        raise InputError(
            f"The test needs at least {MIN_SYSTEMS} systems of one part of speech, and there are {most}."
        )
    rows, tested, nulls = [], [], []
    with context.progress("Permuting", len(parts)) as advance:
        for part in parts:
            pos = part["pos"][0]
            if len(part) < MIN_SYSTEMS:
                context.warn(f"Left out {', '.join(part['system'])}: too few systems are marked {pos}.")
                continue
            typology = _typology(part, "i_complexity", permutations, context)
            classic, control = typology.classic_test(), typology.paradigm_test()
            rows.append(
                {
                    "pos": pos,
                    "systems": len(part),
                    "area": classic.observed,
                    "p": classic.p,
                    "exact": classic.exact,
                    "p_paradigm": control.p,
                    "false_alarm_rate": typology.false_alarm_rate(),
                    **typology.slope()._asdict(),
                    **_optional_controls(part, typology),
                }
            )
            rows[-1]["verdict"] = verdict(rows[-1])
            on_frontier = typology.irregularity == frontier(typology.irregularity)
            tested.append(
                part.with_columns(bits_per_paradigm=typology.bits_per_paradigm, on_frontier=on_frontier)
            )
            nulls.append(
                pl.DataFrame({"pos": pos, "classic": classic.null_sample, "paradigm": control.null_sample})
            )
            advance(1)
    tests = pl.DataFrame(rows).fill_nan(None)
    return TradeoffResult(
        **{key: rows[0][key] for key in ("pos", "area", "p", "p_paradigm", "verdict")},
        tests=tests,
        points=pl.concat(tested).select("system", "pos", pl.exclude("system", "pos")),
        null_areas=pl.concat(nulls),
    )


def _typology(part: pl.DataFrame, column: str, permutations: int, context: Context) -> Typology:
    return Typology(part["e_complexity"].to_numpy(), part[column].to_numpy(), permutations, context)


def _optional_controls(part: pl.DataFrame, typology: Typology) -> dict[str, Any]:
    """The controls that need further columns. Those that cannot be run are NaN."""
    context, pos = typology.context, part["pos"][0]
    controls = dict.fromkeys([*FURTHER_CONTROLS, "slope_high_genera"], np.nan)
    matched = part.drop_nulls("i_matched")
    if len(matched) >= MIN_SYSTEMS:
        controls["p_matched"] = (
            _typology(matched, "i_matched", typology.permutations, context).classic_test().p
        )
        if len(matched) < len(part):
            context.warn(
                f"The matched-size test of {pos} has only the {len(matched)} systems with an i_matched."
            )
    for grouping in GROUPINGS:
        unknown = part.filter(pl.col(grouping).is_null())["system"]
        if len(unknown) == len(part):
            continue
        if len(unknown):
            context.warn(
                f"No {grouping} is given for {', '.join(unknown)}; each counts as a {grouping} of its own."
            )
        groups = [group.casefold() if group else f"\0{row}" for row, group in enumerate(part[grouping])]
        if len(set(groups)) < len(groups):
            controls[f"p_within_{grouping}"] = typology.classic_test(grouping, groups).p
        if grouping == "genus":
            controls["p_one_per_genus"] = typology.one_per_group(groups)
            named = np.flatnonzero(part[grouping].is_not_null())
            means = typology.subset(named).group_means([groups[row] for row in named])
            controls["slope_high_genera"] = means.slope().slope_high
    return controls
