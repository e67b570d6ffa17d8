"""Mantel's test of the agreement between two symmetric matrices of distances."""

import math

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.kernels import kernel
from brevilex.iterated_learning.lanes import LANES, load, spread, total, transpose_tile
from brevilex.iterated_learning.matrices import Numbers
from brevilex.iterated_learning.shuffling import orders_from
from brevilex.stats.permutation import Orders, permutation_test


def mantel_z(first: Numbers, second: Numbers) -> float:
    """Against all orders of at least four items, from the exact variance. NaN if no order differs."""
    n, left, right = len(first), _centered(first), _centered(second)
    a, b = np.vdot(left, left), np.vdot(right, right)
    a_rows, b_rows = (np.square(matrix.sum(axis=1)).sum() for matrix in (left, right))
    pairs = 2 * a * b / math.perm(n, 2)
    triples = 4 * (a_rows - a) * (b_rows - b) / math.perm(n, 3)
    variance = pairs + triples + (2 * a - 4 * a_rows) * (2 * b - 4 * b_rows) / math.perm(n, 4)
    return float(np.vdot(left, right) / math.sqrt(variance)) if variance > 1e-10 * pairs else math.nan


def mantel_p(first: Numbers, second: Numbers, permutations: int, context: Context, stream: str) -> float:
    """The chance of at least this much agreement when the items are reordered."""
    size, padding = len(first), (0, -len(first) % LANES)
    # At unit length no sum exceeds 1, which bounds the rounding error.
    upper, other = (
        part / (np.linalg.norm(part) or 1) for part in (np.triu(_centered(first)), _centered(second))
    )
    strips = np.pad(upper, (padding, (0, 0))).reshape(-1, LANES, size).transpose(0, 2, 1)
    rough = [_aligned(part) for part in (strips, np.pad(other, padding))]
    observed = _products(upper, other, np.arange(size)[None])[0]

    def statistic(orders: Orders) -> Numbers:
        """Only a sum that float32 leaves in doubt is worked out in full."""
        sums = _rough_products(rough[0], rough[1], orders, _aligned(np.zeros((len(rough[1]), LANES))))
        doubtful = np.abs(sums - observed) < (size + 16) * 2.0**-24
        sums[doubtful] = _products(upper, other, orders[doubtful])
        return sums + 0.01  # ties are judged by relative size, which fails around zero

    return permutation_test(
        statistic,
        size,
        alternative="greater",
        context=context,
        stream=stream,
        permutations=permutations,
        block_size=int(np.clip(2**28 // size**2, 16, 2_000)),
        shuffle=orders_from,
    ).p


def _aligned(values: Numbers) -> NDArray[np.float32]:
    """A copy that starts on a cache line, so that no load straddles two."""
    memory = np.empty(values.size + LANES, np.float32)
    copy = memory[-(memory.ctypes.data // 4) % LANES :][: values.size].reshape(values.shape)
    copy[:] = values
    return copy


def _centered(distances: Numbers) -> Numbers:
    centered = distances - distances.sum() / math.perm(len(distances), 2)
    np.fill_diagonal(centered, 0)
    return np.asarray(centered)


@kernel(fastmath={"reassoc", "contract"})
def _products(upper: Numbers, other: Numbers, orders: Orders) -> Numbers:
    totals = np.zeros(len(orders))
    for draw, order in enumerate(orders):
        summed = 0.0
        for row in range(len(order)):
            for column in range(row + 1, len(order)):
                summed += upper[row, column] * other[order[row], order[column]]
        totals[draw] = summed
    return totals


@kernel
def _rough_products(
    strips: NDArray[np.float32], other: NDArray[np.float32], orders: Orders, columns: NDArray[np.float32]
) -> Numbers:
    """In float32, sixteen rows at a time. Once they are transposed, one load fetches a column of all."""
    totals, size = np.zeros(len(orders)), orders.shape[1]
    rows = np.zeros(LANES, np.intp)
    for strip in range(len(strips)):
        weights, top = strips[strip], strip * LANES
        for draw in range(len(orders)):
            for lane in range(LANES):
                rows[lane] = orders[draw, min(top + lane, size - 1)]
            chosen = to_fixed_tuple(rows, LANES)
            for column in range(0, other.shape[1], LANES):
                transpose_tile(other, chosen, column, columns)
            sums = spread(0)
            for column in range(top + 1, size):
                sums += load(weights, column, 0) * load(columns, orders[draw, column], 0)
            totals[draw] += total(sums)
    return totals
