"""The sequences of a lexicon that are nearest to a query, by edit distance.

Two sequences are at least as far apart as one has symbols that the other lacks. That bound takes a few
vector instructions, and rules out most of a lexicon. The rest are measured exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.sequences.packed import Packed

Integers = NDArray[np.int64]
Symbols = NDArray[np.int32]
_FARTHEST = 254
"""Bounds are bytes, so larger ones are cut to this."""
_LANES = 64


class Shelves(NamedTuple):
    """A lexicon by rising length, where length `n` begins at `starts[n]`. `rows` are the original places."""

    symbols: Symbols
    offsets: Integers
    bags: Integers
    starts: Integers
    rows: Integers

    @classmethod
    def of(cls, lexicon: Packed) -> Shelves:
        rows = np.argsort(lexicon.lengths, kind="stable")
        ordered = lexicon.take(rows)
        starts = np.r_[0, np.bincount(ordered.lengths).cumsum()]
        return cls(ordered.symbols, ordered.offsets, _bags(ordered.symbols, ordered.offsets), starts, rows)


def nearest(
    queries: Packed, lexicon: Shelves, count: int, radius: int
) -> tuple[NDArray[np.float64], Integers]:
    """Each query's mean distance to its `count` nearest other sequences, or NaN if there are fewer;
    and rows of query, sequence and distance for all that are from 2 to `radius` edits away.
    """
    width = 1 + int(queries.symbols.max(initial=0))
    matches = np.zeros((queries.lengths.max() // 64 + 1, width + 1), dtype=np.int64)
    totals = np.empty(len(queries))
    pairs = np.empty((3, len(queries) * len(lexicon.rows) if radius > 1 else 0), dtype=np.int64)
    bags = _bags(queries.symbols, queries.offsets)
    found = _search(queries.symbols, queries.offsets, bags, lexicon, count, radius, matches, totals, pairs)
    return totals / max(count, 1), pairs[:, :found].copy()


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_: Any, value: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@kernel
def _bags(symbols: Symbols, offsets: Integers) -> Integers:
    """For each of 32 classes of symbols, a bit for having one and a bit for having two."""
    bags = np.zeros(len(offsets) - 1, dtype=np.int64)
    for index in range(len(bags)):
        for place in range(offsets[index], offsets[index + 1]):
            bit = 1 << (symbols[place] & 31)
            bags[index] |= bit | (bags[index] & bit) << 32
    return bags


@kernel
def _bound(bag: int, others: Integers, longer_by: int, bounds: NDArray[np.uint8]) -> None:
    """Fill in the least distance to each of some sequences of one length."""
    insertions, deletions = max(longer_by, 0), max(-longer_by, 0)
    for place in range(len(others)):
        least = max(_ones(bag & ~others[place]) + insertions, _ones(others[place] & ~bag) + deletions)
        bounds[place] = min(least, _FARTHEST)


@kernel
def _select(bounds: NDArray[np.uint8], wanted: int, marks: Integers, chosen: Integers) -> int:
    """Fill in the places that have this bound, and count them. Most are passed over eight at a time."""
    flags, count, bound = marks.view(np.uint8), 0, np.uint8(wanted)
    marks[len(bounds) // 8] = 0
    for place in range(len(bounds)):
        flags[place] = bounds[place] == bound
    for group in range(len(bounds) // 8 + 1):
        if marks[group]:
            for place in range(8 * group, 8 * group + 8):
                chosen[count] = place
                count += flags[place]
    return count


@kernel
def _measure(matches: Integers, length: int, shelf: Symbols, chosen: Integers, work: Integers) -> Integers:
    """The query's distance to some rows of a shelf, by Myers's (1999) bit-vector algorithm.

    `matches` marks where the query has each symbol, 64 places to a row; its last column is for all others.
    The innermost loops run over the chosen rows, so that they become vector instructions.
    """
    distances: Integers = work[0]
    equals, rises, falls, carries = work[1], work[2], work[3], work[4:]
    lanes, other = (len(chosen) + 31) & -32, matches.shape[1] - 1
    distances[:] = shelf.shape[1]
    carries[: shelf.shape[1]] = 1
    for block in range((length + 63) >> 6):
        rises[:], falls[:] = -1, 0
        for place in range(shelf.shape[1]):
            for lane in range(len(chosen)):
                symbol = min(shelf[np.uint64(chosen[lane]), place], other)
                equals[lane] = matches[block, np.uint64(symbol)]  # unsigned indices need no check for a sign
            for lane in range(lanes):
                carry, rise, fall = carries[place, lane], rises[lane], falls[lane]
                vertical, equal = equals[lane] | fall, equals[lane] | carry >> 1
                horizontal = (((equal & rise) + rise) ^ rise) | equal
                up, down = fall | ~(horizontal | rise), rise & horizontal
                carries[place, lane] = (up < 0) + 2 * (down < 0)
                up, down = up << 1 | carry & 1, down << 1 | carry >> 1
                rises[lane], falls[lane] = down | ~(vertical | up), up & vertical
        unused = max(64 * (block + 1) - length, 0)
        for lane in range(lanes):
            distances[lane] += _ones(rises[lane] << unused) - _ones(falls[lane] << unused)
    return distances[: len(chosen)]


@kernel
def _search(
    queries: Symbols,
    query_offsets: Integers,
    query_bags: Integers,
    lexicon: Shelves,
    count: int,
    radius: int,
    matches: Integers,
    totals: NDArray[np.float64],
    pairs: Integers,
) -> int:
    """Measure sequences by rising bound, until `count` of them are no farther than any that are left."""
    symbols, offsets, bags, starts, rows = lexicon
    longest, found = len(starts) - 2, 0
    bounds, marks = np.empty(len(rows), dtype=np.uint8), np.empty(len(rows) // 8 + 1, dtype=np.int64)
    chosen, work = np.empty(len(rows) + 8, dtype=np.int64), np.zeros((4 + longest, _LANES), dtype=np.int64)
    for query in range(len(totals)):
        word = queries[query_offsets[query] : query_offsets[query + 1]]
        for place in range(len(word)):
            matches[place >> 6, word[place]] |= 1 << (place & 63)
        tally, settled = np.zeros(max(longest, len(word), _FARTHEST) + 1, dtype=np.int64), 0
        for level in range(_FARTHEST + 1):
            settled += tally[level] * (level > 0)
            if settled >= count and level > radius:
                break
            reach = level if level < _FARTHEST else len(tally)
            for length in range(max(len(word) - reach, 0), min(len(word) + reach, longest) + 1):
                first, stop = starts[length], starts[length + 1]
                if abs(length - len(word)) >= level:  # newly within reach
                    _bound(query_bags[query], bags[first:stop], length - len(word), bounds[first:stop])
                shelf = symbols[offsets[first] : offsets[stop]].reshape((stop - first, length))
                candidates, done = _select(bounds[first:stop], level, marks, chosen), 0
                while done < candidates and (settled < count or level <= radius):
                    some = chosen[done : min(done + _LANES, candidates)]
                    for lane, distance in enumerate(_measure(matches, len(word), shelf, some, work)):
                        tally[distance] += 1
                        settled += 0 < distance <= level
                        if 1 < distance <= radius:
                            pairs[0, found], pairs[1, found] = query, rows[first + some[lane]]
                            pairs[2, found] = distance
                            found += 1
                    done += _LANES
        totals[query] = _sum_of_least(tally, count)
        for place in range(len(word)):
            matches[place >> 6, word[place]] = 0
    return found


@kernel
def _sum_of_least(tally: Integers, count: int) -> float:
    total = 0.0
    for distance in range(1, len(tally)):
        total, count = total + distance * min(tally[distance], count), count - tally[distance]
        if count <= 0:
            return total
    return np.nan
