"""Find n-grams and whole sequences by their 64-bit hashes.

As in KenLM, equal hashes count as equal sequences: a look-up errs about once in 10^18. A hash needs
no earlier look-up's answer, so the processor can wait for many at once.
"""

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel

Hashes = NDArray[np.int64]
Floats = NDArray[np.float64]
Symbols = NDArray[np.int32]
Indices = NDArray[np.int64]

_MULTIPLIER = 0x2545F4914F6CDD1D
_BATCH = 1024


@kernel
def sequence_hashes(symbols: Symbols, offsets: Indices) -> Hashes:
    """Models store these, so they must never change."""
    hashes = np.empty(len(offsets) - 1, dtype=np.int64)
    for index in range(len(hashes)):
        value = 1
        for position in range(offsets[index], offsets[index + 1]):
            value = (value + symbols[position] + 1) * _MULTIPLIER
            value ^= (value >> 29) & 0x7FFFFFFFF
        hashes[index] = value
    return hashes


@kernel
def ngram_hashes(parent: Symbols, symbol: Symbols) -> Hashes:
    """Of each node of a trie: a polynomial, so that a running value gives that of any stretch."""
    hashes = np.zeros(len(parent), dtype=np.int64)
    for node in range(1, len(parent)):
        hashes[node] = (hashes[parent[node]] + symbol[node] + 1) * _MULTIPLIER
    return hashes


@kernel(inline="always")
def _home(table: Symbols, key: int) -> int:
    return (key >> 32) & (len(table) - 1)


@kernel(inline="always")
def _find(table: Symbols, hashes: Hashes, key: int) -> int:
    slot = _home(table, key)
    while table[slot] >= 0 and hashes[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return int(table[slot])


@kernel
def hash_table(hashes: Hashes) -> Symbols:
    """Each slot has an index into `hashes`, or -1."""
    size = 4
    while size < 4 * len(hashes):
        size *= 2
    table = np.full(size, -1, dtype=np.int32)
    for index in range(len(hashes)):
        slot = _home(table, hashes[index])
        while table[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        table[slot] = index
    return table


@kernel
def find_all(table: Symbols, hashes: Hashes, keys: Hashes, found: Symbols) -> None:
    """Fill in each key's index, or -1. Passes without branches settle most keys first."""
    for place in range(len(keys)):
        found[place] = table[_home(table, keys[place])]
    unsettled, count = np.empty(len(keys) + 1, dtype=np.int32), 0
    for place in range(len(keys)):
        unsettled[count] = place
        count += (found[place] >= 0) & (hashes[found[place]] != keys[place])
    for place in unsettled[:count]:
        found[place] = _find(table, hashes, keys[place])


@kernel
def backoff_bits(
    symbols: Symbols,
    offsets: Indices,
    model: tuple[Symbols, Hashes, Floats, Floats],
    marks: tuple[int, int, int],
    bits: Floats,
) -> None:
    """Fill in the surprisal of each symbol and each end. Every unigram must be in the table."""
    table, hashes, node_bits, node_backoff = model
    order, start, end = marks
    room = _BATCH + 2
    for index in range(len(offsets) - 1):  # with `np.diff` or `.max()`, loading this would import scipy
        room = max(room, _BATCH + 2 + offsets[index + 1] - offsets[index])
    power = np.ones(order + 1, dtype=np.int64)
    for length in range(order):
        power[length + 1] = power[length] * _MULTIPLIER
    running, keys = np.zeros(2 * room, dtype=np.int64), np.empty(room, dtype=np.int64)
    ends, lengths, found = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.int32)
    index = done = 0
    while index < len(offsets) - 1:
        count = at = value = 0
        while count < _BATCH and index < len(offsets) - 1:
            first, stop = offsets[index], offsets[index + 1]
            at, value = at + 1, (value + start + 1) * _MULTIPLIER
            running[at] = value
            for position in range(first, stop + 1):
                at, value = (
                    at + 1,
                    (value + (symbols[position] if position < stop else end) + 1) * _MULTIPLIER,
                )
                length = min(order, position - first + 2)
                running[at], ends[count], lengths[count] = value, at, length
                keys[count] = value - running[at - length] * power[length]
                count += 1
            index += 1
        find_all(table, hashes, keys[:count], found)
        for place in range(count):
            node, total = int(found[place]), 0.0
            at, length = ends[place], lengths[place]
            while node < 0:
                length -= 1
                before = running[at - 1 - length] * power[length]
                context = _find(table, hashes, running[at - 1] - before)
                if context >= 0:
                    total += node_backoff[context]
                node = _find(table, hashes, running[at] - running[at - length] * power[length])
            bits[done + place] = total + node_bits[node]
        done += count
