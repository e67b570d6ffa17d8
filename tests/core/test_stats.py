import numpy as np
import pytest
import scipy.stats
from hypothesis import assume, given
from hypothesis import strategies as st

from brevilex.core.context import Context
from brevilex.stats import rivals
from brevilex.stats.correlation import spearman
from brevilex.stats.intervals import mean_interval, proportion_interval, student_factor


def scipy_statistics(target, x, y):
    def rho(a, b):
        return scipy.stats.spearmanr(a, b).statistic

    def residual(a, b):
        return a - scipy.stats.linregress(b, a).slope * b

    t, a, b = map(scipy.stats.rankdata, (target, x, y))
    partial = scipy.stats.pearsonr(residual(t, b), residual(a, b)).statistic
    plain = [rho(target, x), rho(target, y)]
    return [*plain, rho(target, residual(x, y)), rho(target, residual(y, x)), partial, plain[0] - plain[1]]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3))
def test_spearman_with_ties(pairs):
    x, y = np.array(pairs).T
    assume(np.ptp(x) and np.ptp(y))
    assert spearman(x, y) == pytest.approx(scipy.stats.spearmanr(x, y).statistic)


@pytest.mark.parametrize(("items", "noise"), [(40, 3), (3000, 3), (3000, 0.001)])
def test_weighted_bootstrap_equals_resampling(items, noise):
    rng = np.random.default_rng(0)
    y = rng.integers(1, 9, items).astype(float)
    x = 2 * y + noise * rng.normal(size=items)
    target = np.round(rng.normal(size=items) * 5 - x)
    assert rivals.compare(target, x, y) == pytest.approx(scipy_statistics(target, x, y))
    draws = Context().rng("bootstrap", 0)
    for row in rivals.bootstrap(target, x, y, 8, Context()):
        chosen = draws.integers(items, size=items)
        assert row == pytest.approx(scipy_statistics(target[chosen], x[chosen], y[chosen]))


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999])
def test_students_factor(confidence):
    freedoms = [1, 2, 3, 7, 30, 1_000, 1_000_000]
    expected = scipy.stats.t.ppf((1 + confidence) / 2, freedoms)
    assert [student_factor(freedom, confidence) for freedom in freedoms] == pytest.approx(expected)


def test_intervals():
    sample = [1.0, 4.0, 2.5, 7.0]
    assert mean_interval(sample) == pytest.approx(scipy.stats.ttest_1samp(sample, 0).confidence_interval())
    for successes in (0, 7, 20):
        wilson = scipy.stats.binomtest(successes, 20).proportion_ci(method="wilson")
        assert proportion_interval(successes, 20) == pytest.approx(wilson)
