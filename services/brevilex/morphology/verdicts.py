"""What the Pareto test and its controls, taken together, allow one to conclude."""

from collections.abc import Mapping
from typing import Any, Literal

SIGNIFICANCE = 0.05
FURTHER_CONTROLS = {
    "p_matched": "at matched size",
    "p_within_family": "within families",
    "p_within_genus": "within genera",
    "p_one_per_genus": "with one system per genus",
}


def failed_controls(test: Mapping[str, Any]) -> list[str]:
    """The further controls that were run and are not significant. The others are None or NaN."""
    return [name for name in FURTHER_CONTROLS if test[name] is not None and test[name] >= SIGNIFICANCE]


def verdict(test: Mapping[str, Any]) -> Literal["none", "division", "fragile", "uncontrolled", "supported"]:
    """The slope decides, because a small area does not say which way bits per paradigm move.

    Permuting bits per paradigm, and permuting within groups, have too little power to count against it.
    """
    if test["p"] >= SIGNIFICANCE:
        return "none"
    if not test["slope_high"] < 0:
        return "division" if test["p_paradigm"] >= SIGNIFICANCE else "fragile"
    failed = {"p_matched", "p_one_per_genus"} & set(failed_controls(test))
    if failed or test["slope_high_genera"] >= 0:
        return "fragile"
    # Too few genera give no slope, and a falling one over systems may then be one inheritance, counted often.
    return "supported" if test["slope_high_genera"] < 0 else "uncontrolled"
