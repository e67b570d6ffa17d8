"""Permutation tests, in blocks of a fixed size."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError

Orders = NDArray[np.int64]
Values = NDArray[np.float64]

NULL_SAMPLE_SIZE = 10_000
_MOST_SHARDS = 1024
_SHOWN_FROM = 1_000_000
_TIE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class PermutationTest:
    """The outcome of a permutation test, with its evidence."""

    observed: float
    p: float
    permutations: int
    exact: bool
    """Whether every arrangement was tried once."""
    null_mean: float
    null_sd: float
    null_sample: Values
    """Evenly spaced values of the null distribution, at most `NULL_SAMPLE_SIZE`, for figures."""


class _Tally(NamedTuple):
    """What is kept of some null values. The shifts are from the observed value."""

    below: int
    above: int
    shift: float
    squared_shift: float
    sample: Values

    @classmethod
    def of(cls, parts: Iterable[_Tally]) -> _Tally:
        below, above, shift, squared_shift, samples = 0, 0, 0.0, 0.0, [np.empty(0)]
        for part in parts:
            below, above = below + part.below, above + part.above
            shift, squared_shift = shift + part.shift, squared_shift + part.squared_shift
            if len(part.sample):
                samples.append(part.sample)
        return cls(below, above, shift, squared_shift, np.concatenate(samples))


def permutation_test(
    statistic: Callable[[Orders], Values],
    size: int,
    *,
    alternative: Literal["less", "greater", "two-sided"],
    context: Context,
    stream: str,
    permutations: int = 10_000,
    groups: Sequence[Hashable] | None = None,
    block_size: int = 500,
    shuffle: Callable[[Values], Orders] | None = None,
) -> PermutationTest:
    """Compare a statistic with its values under reorderings of `size` items.

    If there are no more arrangements than `permutations`, each is tried once and p is exact. Otherwise p
    is (count + 1) / (permutations + 1), which is never zero. Values within rounding error of the observed
    one count as ties. A two-sided p is twice the smaller tail. Memory does not grow with `permutations`,
    and the result does not depend on the number of threads.

    Args:
        statistic: Maps a block of orders, each a row of item numbers, to one value per row.
            The order 0, 1, 2… gives the observed value. On a cluster, copies run on other machines.
        size: The number of items.
        alternative: The side of the null distribution that counts as extreme.
        context: Supplies the seed and the threads.
        stream: Names the test's random stream; give independent tests different names.
        permutations: The number of random orders.
        groups: A label per item. Items then change places only within their group.
        block_size: Orders per call of `statistic`. Lower it if a row needs much memory.
        shuffle: A faster shuffle than numpy's, for items without groups. It makes an order from each row
            of numbers drawn from [0, 1).
    """
    if permutations < 1:
        raise InputError(f"A permutation test needs at least 1 permutation, not {permutations}.")
    members: dict[Hashable, list[int]] = {}
    for item, label in zip(range(size), [None] * size if groups is None else groups, strict=True):
        members.setdefault(label, []).append(item)
    # 30! exceeds any feasible number of permutations, and spares computing a huge factorial.
    arrangements = math.prod(math.factorial(min(len(group), 30)) for group in members.values())
    exact = arrangements <= permutations
    total = min(arrangements, permutations)
    observed = float(statistic(np.arange(size)[None])[0])
    stride = math.ceil(total / NULL_SAMPLE_SIZE)
    shard_size = block_size * math.ceil(total / block_size / _MOST_SHARDS)

    def orders_from(first: int, count: int) -> Orders:
        rng = context.rng(stream, first)
        if shuffle and groups is None and not exact:
            return shuffle(rng.random((count, size)))
        orders = np.tile(np.arange(size), (count, 1))
        if exact:
            _arrange(orders, first + np.arange(count), list(members.values()))
        elif groups is None:
            rng.permuted(orders, axis=1, out=orders)
        else:
            for group in members.values():
                orders[:, group] = rng.permuted(orders[:, group], axis=1)
        return orders

    def run_block(first: int) -> _Tally:
        context.check_cancelled()
        values = statistic(orders_from(first, min(block_size, total - first)))
        differences = values - observed
        if np.isnan(differences).any():
            raise ValueError(f"The statistic of the permutation test {stream!r} is undefined.")
        # Scaling by the null values too catches ties with an observed value of zero.
        tolerance = _TIE_TOLERANCE * max(abs(observed), float(np.median(np.abs(values))))
        return _Tally(
            int((differences <= tolerance).sum()),
            int((differences >= -tolerance).sum()),
            differences.sum() / total,
            (differences**2).sum() / total,
            values[-first % stride :: stride].copy(),
        )

    def run_shard(first: int) -> _Tally:
        return _Tally.of(map(run_block, range(first, min(first + shard_size, total), block_size)))

    label = "Permutations" if total >= _SHOWN_FROM else None
    shards = context.map(run_shard, range(0, total, shard_size), label, portable=True)
    below, above, shift, squared_shift, sample = _Tally.of(shards)
    less, greater = ((count + (not exact)) / (total + (not exact)) for count in (below, above))
    p = {"less": less, "greater": greater, "two-sided": min(1.0, 2 * min(less, greater))}[alternative]
    null_sd = math.sqrt(max(0.0, squared_shift - shift**2))
    return PermutationTest(observed, p, total, exact, float(observed + shift), null_sd, sample)


def _arrange(orders: Orders, numbers: Orders, groups: list[list[int]]) -> None:
    """Turn each row into the arrangement of its number, whose digits drive a Fisher-Yates shuffle."""
    rows = np.arange(len(orders))
    for group in groups:
        for position, item in enumerate(group):
            numbers, digit = np.divmod(numbers, position + 1)
            other = np.take(group, digit)
            orders[rows, item], orders[rows, other] = orders[rows, other], orders[rows, item]
