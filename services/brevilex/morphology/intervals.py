"""Intervals for costs that a few irregular lexemes dominate."""

import math
from statistics import NormalDist

import numpy as np

from brevilex.morphology.forms import Floats, Integers
from brevilex.stats.intervals import CONFIDENCE

_TAIL_LEXEMES = 40
_LEAST_BITS, _LEAST_BITS_PER_FORM = 30.0, 5.0


def missed_exception(bits: Floats, further_forms: Integers) -> float:
    """The cost to assume for a lexeme that the sample missed: all of its costliest exceptions in one.

    The costliest lexeme seen will not do. In real files the costs have so heavy a tail that one lexeme in
    a thousand can outweigh the rest, and cost twenty times as much as the next. A sample without any
    exception shows no tail, and gets a cost that grows with the size of a paradigm.
    """
    usual = float(np.median(bits))
    excess = np.maximum(np.sort(bits)[-_TAIL_LEXEMES:] - usual, 0).sum()
    return max(usual + float(excess), _LEAST_BITS, _LEAST_BITS_PER_FORM * float(further_forms.mean()))


def ratio_of_sums(bits: Floats, units: Integers, missed: float) -> tuple[float, float, float]:
    """Bits per unit over lexemes, and the ends of a gamma interval (Fay & Feuer 1997).

    A sample's variance says nothing of the exceptions that it missed. So the upper end allows for one
    more lexeme, which costs `missed`.
    """
    if not units.sum():
        return math.nan, math.nan, math.nan
    total, count = float(bits.sum()), int(units.sum())
    variance = float(np.square(bits - total / count * units).sum())
    low = _gamma_quantile(total, variance, (1 - CONFIDENCE) / 2)
    high = _gamma_quantile(total + missed, variance + missed**2, (1 + CONFIDENCE) / 2)
    return total / count, low / count, high / count


def _gamma_quantile(mean: float, variance: float, level: float) -> float:
    """By Wilson and Hilferty's cube root, since importing scipy would take a good part of a small job."""
    spread = math.sqrt(variance) / (3 * mean) if mean else 0.0
    return mean * max(0.0, 1 - spread**2 + spread * NormalDist().inv_cdf(level)) ** 3
