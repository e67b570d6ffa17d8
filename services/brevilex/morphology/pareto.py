"""The Pareto test of a trade-off between paradigm size and irregularity, and its controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from brevilex.core.context import Context
from brevilex.morphology.forms import Floats, Integers
from brevilex.morphology.verdicts import SIGNIFICANCE
from brevilex.stats.intervals import student_factor
from brevilex.stats.permutation import PermutationTest, permutation_test

MIN_SYSTEMS = 3
REPEATS = 200
"""Draws in the controls that repeat the whole test."""
_PERMUTATIONS_PER_REPEAT = 1000


def frontier(irregularity: Floats) -> Floats:
    """For systems sorted by size, the largest irregularity at that size or above, along the last axis."""
    return np.flip(np.maximum.accumulate(np.flip(irregularity, -1), axis=-1), -1)


def pareto_area(sizes: Floats, irregularity: Floats) -> Floats:
    """The area under the frontier from size 0, for ascending sizes."""
    return np.asarray((frontier(irregularity) * np.diff(sizes, prepend=0)).sum(axis=-1))


def _permuted_areas(sizes: Floats, values: Floats, divisors: Floats, orders: Integers) -> Floats:
    return pareto_area(sizes, values[orders] / divisors)


class Slope(NamedTuple):
    """A least-squares slope with its standard error and interval; undefined by default."""

    slope: float = math.nan
    slope_se: float = math.nan
    slope_low: float = math.nan
    slope_high: float = math.nan


@dataclass(frozen=True)
class Typology:
    """Systems in ascending order of size, and the tests that can be run on them."""

    sizes: Floats
    irregularity: Floats
    permutations: int
    context: Context

    @property
    def bits_per_paradigm(self) -> Floats:
        return self.irregularity * (self.sizes - 1)

    def subset(self, systems: Integers) -> Typology:
        return replace(self, sizes=self.sizes[systems], irregularity=self.irregularity[systems])

    def classic_test(self, stream: str = "classic", groups: Sequence[str] | None = None) -> PermutationTest:
        """Is the area smaller than when bits per form are dealt out at random, within groups if given?"""
        return self._test(self.irregularity, np.ones_like(self.sizes), stream, groups)

    def paradigm_test(self) -> PermutationTest:
        """The same, dealing out bits per paradigm and only then dividing by the number of forms."""
        return self._test(self.bits_per_paradigm, self.sizes - 1, "paradigm", None)

    def one_per_group(self, groups: Sequence[str]) -> float:
        """The median p of the classic test on one random system from each group."""
        members = [np.flatnonzero(np.array(groups) == group) for group in sorted(set(groups))]
        if len(members) < MIN_SYSTEMS:
            return math.nan
        rng = self.context.rng("one per group")
        draws = np.sort([rng.choice(group, REPEATS) for group in members], axis=0).T
        return float(np.median(self._repeat([self.subset(draw) for draw in draws], "one per group")))

    def false_alarm_rate(self) -> float:
        """How often the classic test is significant when bits per paradigm have nothing to do with size."""
        rng = self.context.rng("false alarms")
        shuffled = [rng.permutation(self.bits_per_paradigm) / (self.sizes - 1) for _ in range(REPEATS)]
        p = self._repeat([replace(self, irregularity=values) for values in shuffled], "false alarms")
        return float(np.mean(p < SIGNIFICANCE))

    def slope(self) -> Slope:
        """The slope of log bits per paradigm on log further forms.

        Systems that cost nothing have no logarithm, and are left out.
        """
        costly = self.irregularity > 0
        x, y = np.log(self.sizes[costly] - 1), np.log(self.bits_per_paradigm[costly])
        if len(x) < MIN_SYSTEMS or not np.ptp(x):
            return Slope()
        coefficients, covariance = np.polyfit(x, y, 1, cov=True)
        slope, error = float(coefficients[0]), math.sqrt(covariance[0, 0])
        margin = error * student_factor(len(x) - 2, 1 - SIGNIFICANCE)
        return Slope(slope, error, slope - margin, slope + margin)

    def group_means(self, groups: Sequence[str]) -> Typology:
        """One system for each group, with the geometric means of those of its members that cost anything."""
        costly = self.irregularity > 0
        _, _, group, counts = np.unique_all(np.array(groups)[costly])
        further, irregularity = (
            np.exp(np.bincount(group, np.log(values[costly])) / counts)
            for values in (self.sizes - 1, self.irregularity)
        )
        return replace(self, sizes=further + 1, irregularity=irregularity).subset(np.argsort(further))

    def _test(
        self, values: Floats, divisors: Floats, stream: str, groups: Sequence[str] | None
    ) -> PermutationTest:
        return permutation_test(
            partial(_permuted_areas, self.sizes, values, divisors),
            len(self.sizes),
            alternative="less",
            context=self.context,
            stream=stream,
            permutations=self.permutations,
            groups=groups,
        )

    def _repeat(self, typologies: Sequence[Typology], stream: str) -> Floats:
        def p_value(draw: int) -> float:
            quick = replace(typologies[draw], permutations=_PERMUTATIONS_PER_REPEAT)
            return quick.classic_test(f"{stream} {draw}").p

        return np.array(self.context.map(p_value, range(len(typologies))))
