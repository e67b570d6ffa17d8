"""Confidence intervals."""

import functools
import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float


def percentile_interval(resampled: ArrayLike, confidence: float = CONFIDENCE) -> Interval:
    """From a statistic's values in bootstrap resamples, leaving out those where it is undefined."""
    values = np.asarray(resampled, dtype=np.float64)
    values = values[~np.isnan(values)]
    if not len(values):
        return Interval(math.nan, math.nan)
    return Interval(*np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist())


def mean_interval(sample: ArrayLike, confidence: float = CONFIDENCE) -> Interval:
    """Student's interval for the mean of independent values; undefined for fewer than two."""
    values = np.asarray(sample, dtype=np.float64)
    if len(values) < 2:
        return Interval(math.nan, math.nan)
    margin = student_factor(len(values) - 1, confidence) * values.std(ddof=1) / math.sqrt(len(values))
    return Interval(float(values.mean() - margin), float(values.mean() + margin))


@functools.lru_cache
def student_factor(freedom: int, confidence: float = CONFIDENCE) -> float:
    """The standard errors on each side of Student's interval. Importing scipy takes a quarter of a second.

    With t = √freedom tan(angle), the density is a power of cos(angle). Its integral is concave, so Newton's
    method climbs to the answer from 0.
    """
    nodes, weights = np.polynomial.legendre.leggauss(40)
    whole = math.sqrt(math.pi) / 2 * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    angle = 0.0
    for _ in range(50):
        covered = angle / 2 * weights @ np.cos(angle / 2 * (nodes + 1)) ** (freedom - 1)
        angle += (confidence * whole - covered) / math.cos(angle) ** (freedom - 1)
    return math.sqrt(freedom) * math.tan(angle)


def proportion_interval(successes: int, trials: int, confidence: float = CONFIDENCE) -> Interval:
    """Wilson's interval, which stays honest near 0 and 1."""
    if not trials:
        return Interval(math.nan, math.nan)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    center = (successes + z * z / 2) / (trials + z * z)
    margin = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    return Interval(max(center - margin, 0.0), min(center + margin, 1.0))
