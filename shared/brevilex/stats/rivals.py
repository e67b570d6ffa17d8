"""Which of two predictors tracks a target better: rank correlations, with a paired bootstrap.

A resample is a weight for each item, so that ranks come from one pass over a sorted order.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brevilex.core.context import Context
from brevilex.core.kernels import kernel

Floats = NDArray[np.float64]
Order = NDArray[np.int64]

STATISTICS = ("x", "y", "x_resid", "y_resid", "x_partial", "difference")
"""Spearman's rho with the target: of each predictor; of what a line on the other leaves of it; of `x`
with the ranks of `y` partialled out of both sides; and the first minus the second."""
_BLOCK_ITEMS = 5_000_000


def compare(target: ArrayLike, x: ArrayLike, y: ArrayLike) -> Floats:
    """The `STATISTICS` of the data itself."""
    columns, orders = _sorted_columns(target, x, y)
    return np.asarray(_statistics(columns, orders, np.ones((1, columns.shape[1]), dtype=np.uint8))[0])


def bootstrap(
    target: ArrayLike, x: ArrayLike, y: ArrayLike, resamples: int, context: Context, label: str | None = None
) -> Floats:
    """The `STATISTICS` of each resample of the items."""
    columns, orders = _sorted_columns(target, x, y)
    items = columns.shape[1]
    block = max(1, min(250, _BLOCK_ITEMS // items))

    def run(first: int) -> Floats:
        rng = context.rng("bootstrap", first)
        weights = np.empty((min(block, resamples - first), items), dtype=np.uint8)
        for row in weights:
            row[:] = np.bincount(rng.integers(items, size=items), minlength=items)
        return _statistics(columns, orders, weights)

    blocks = context.map(run, range(0, resamples, block), label, portable=True)
    return np.concatenate([np.empty((0, len(STATISTICS))), *blocks])


def _sorted_columns(target: ArrayLike, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Order]:
    """Rows for the three variables, and the orders of these and of the two residuals."""
    columns = np.array([target, x, y], dtype=np.float64)
    slopes = _slopes(columns, np.ones(columns.shape[1], dtype=np.uint8))
    residual = [columns[1] - slopes[0] * columns[2], columns[2] - slopes[1] * columns[1]]
    return columns, np.argsort([*columns, *residual], axis=1)


@kernel
def _slopes(columns: Floats, weights: NDArray[np.uint8]) -> tuple[float, float]:
    """Of x on y, and of y on x."""
    sum_x = sum_y = xx = yy = xy = 0.0
    for item in range(len(weights)):
        x, y = columns[1, item] - columns[1, 0], columns[2, item] - columns[2, 0]
        weight = float(weights[item])
        sum_x, sum_y = sum_x + weight * x, sum_y + weight * y
        xx, yy, xy = xx + weight * x * x, yy + weight * y * y, xy + weight * x * y
    n = len(weights)
    xx, yy, xy = xx - sum_x * sum_x / n, yy - sum_y * sum_y / n, xy - sum_x * sum_y / n
    return xy / yy if yy > 0 else 0.0, xy / xx if xx > 0 else 0.0


@kernel
def _rank(ascending: Floats, order: Order, weights: NDArray[np.uint8], ranks: Floats) -> float:
    """Fill in ranks that are centred on 0, and return their sum of squares."""
    n = len(order)
    below, squares, first = -n / 2, 0.0, 0
    while first < n:
        stop, tied = first + 1, int(weights[order[first]])
        while stop < n and ascending[stop] == ascending[first]:
            tied += int(weights[order[stop]])
            stop += 1
        rank = below + tied / 2
        for place in range(first, stop):
            ranks[order[place]] = rank
        below, squares, first = below + tied, squares + tied * rank * rank, stop
    return squares


@kernel(fastmath={"reassoc"})
def _product(a: Floats, b: Floats, weights: NDArray[np.uint8]) -> float:
    total = 0.0
    for item in range(len(weights)):
        total += weights[item] * a[item] * b[item]
    return total


@kernel
def _sort_residuals(y: Floats, x: Floats, slope: float, order: Order, ascending: Floats) -> None:
    """Insertion sort, since the order for a nearby slope is nearly right; then Shell's gaps if it is not."""
    n = len(order)
    for place in range(n):
        ascending[place] = y[order[place]] - slope * x[order[place]]
    gap, allowance = 1, 100 * n
    while gap:
        for place in range(gap, n):
            value, item = ascending[place], order[place]
            while place >= gap and ascending[place - gap] > value:
                ascending[place], order[place] = ascending[place - gap], order[place - gap]
                place, allowance = place - gap, allowance - 1
            ascending[place], order[place] = value, item
            if allowance < 0:
                break
        if allowance < 0:
            gap, allowance = n, 1 << 62
        gap = 1 if gap == 2 else gap * 5 // 11


@kernel
def _statistics(columns: Floats, orders: Order, weights: NDArray[np.uint8]) -> Floats:
    resamples, n = weights.shape
    result, slopes = np.empty((resamples, 6)), np.empty((2, resamples))
    ranks, ascending = np.empty((3, n)), np.empty((3, n))
    target_ranks, spread = np.empty((resamples, n)), np.empty(resamples)
    for column in range(3):
        for place in range(n):
            ascending[column, place] = columns[column, orders[column, place]]
    for sample in range(resamples):
        weight, target = weights[sample], target_ranks[sample]
        spread[sample] = _rank(ascending[0], orders[0], weight, target)
        spread_x = _rank(ascending[1], orders[1], weight, ranks[1])
        spread_y = _rank(ascending[2], orders[2], weight, ranks[2])
        x = _product(target, ranks[1], weight) / np.sqrt(spread[sample] * spread_x)
        y = _product(target, ranks[2], weight) / np.sqrt(spread[sample] * spread_y)
        mutual = _product(ranks[1], ranks[2], weight) / np.sqrt(spread_x * spread_y)
        unexplained = (1 - y * y) * (1 - mutual * mutual)
        result[sample, 0], result[sample, 1], result[sample, 5] = x, y, x - y
        result[sample, 4] = (x - y * mutual) / np.sqrt(unexplained) if unexplained > 1e-12 else np.nan
        slopes[0, sample], slopes[1, sample] = _slopes(columns, weight)
    for side in range(2):
        order = orders[3 + side].copy()
        for _ in range(resamples):  # by rising slope, so that each order is close to the last
            sample = 0
            for other in range(resamples):  # with `np.argmin`, loading this would import scipy
                sample = other if slopes[side, other] < slopes[side, sample] else sample
            _sort_residuals(columns[1 + side], columns[2 - side], slopes[side, sample], order, ascending[0])
            slopes[side, sample] = np.inf
            squares = _rank(ascending[0], order, weights[sample], ranks[0])
            together = _product(target_ranks[sample], ranks[0], weights[sample])
            result[sample, 2 + side] = together / np.sqrt(spread[sample] * squares)
    return result
