"""Sequences near others, found by hashes: those one edit away, and those that begin alike."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.sequences.lookup import find_all, hash_table
from brevilex.sequences.packed import Packed

Integers = NDArray[np.int64]
Symbols = NDArray[np.int32]
_BLOCK_PAIRS = 1 << 20


@kernel(inline="always")
def _mix(value: int, more: int) -> int:
    value = (value + more + 1) * 0x2545F4914F6CDD1D
    return value ^ ((value >> 29) & 0x7FFFFFFFF)


@kernel
def _edit_keys(word: Symbols, gap_kind: int, tails: Integers, keys: Integers) -> int:
    """Hash what stands on both sides of each symbol and of each gap. Returns the number of keys.

    Two symbols with the same sides are a substitution (kind 0). A gap with the sides of a symbol is an
    insertion: one party gives its gaps kind 1 and its symbols kind 2, and the other the reverse.
    """
    tails[len(word)] = 2
    for place in range(len(word) - 1, -1, -1):
        tails[place] = _mix(tails[place + 1], word[place])
    head, count = 1, 0
    for place in range(len(word) + 1):
        sides = _mix(head, -9)
        keys[count] = _mix(sides ^ tails[place], gap_kind)
        count += 1
        if place < len(word):
            keys[count] = _mix(sides ^ tails[place + 1], 0)
            keys[count + 1] = _mix(sides ^ tails[place + 1], 3 - gap_kind)
            count += 1 if place and word[place] == word[place - 1] else 2  # a doubled symbol drops one way
            head = _mix(head, word[place])
    return count


@kernel
def _index(symbols: Symbols, offsets: Integers) -> tuple[Symbols, Integers, Symbols]:
    """A chained hash table: each slot's first entry, the entries' keys, and their next entry and owner."""
    keys = np.empty(3 * len(symbols) + len(offsets), dtype=np.int64)
    links, tails = np.empty((len(keys), 2), dtype=np.int32), np.empty(len(symbols) + 1, dtype=np.int64)
    count, size = 0, 4
    for index in range(len(offsets) - 1):
        added = _edit_keys(symbols[offsets[index] : offsets[index + 1]], 1, tails, keys[count:])
        links[count : count + added, 1] = index
        count += added
    while size < 2 * count:
        size *= 2
    heads = np.full(size, -1, dtype=np.int32)
    for entry in range(count):
        slot = (keys[entry] >> 32) & (size - 1)
        links[entry, 0], heads[slot] = heads[slot], entry
    return heads, keys, links


@kernel
def _probe(
    index: tuple[Symbols, Integers, Symbols],
    symbols: Symbols,
    offsets: Integers,
    twins: Symbols,
    query: int,
    pairs: Integers,
) -> tuple[int, int]:
    """Fill in the pairs of whole queries until a block is full. Returns the next query and the count."""
    heads, keys, links = index
    own, tails = np.empty(3 * len(symbols) + 2, dtype=np.int64), np.empty(len(symbols) + 1, dtype=np.int64)
    count = 0
    while query < len(twins) and count < _BLOCK_PAIRS:
        for key in own[: _edit_keys(symbols[offsets[query] : offsets[query + 1]], 2, tails, own)]:
            entry = heads[(key >> 32) & (len(heads) - 1)]
            while entry >= 0:
                if keys[entry] == key and links[entry, 1] != twins[query]:
                    pairs[0, count], pairs[1, count] = query, links[entry, 1]
                    count += 1
                entry = links[entry, 0]
        query += 1
    return query, count


def one_edit_apart(queries: Packed, lexicon: Packed, twins: Symbols) -> Iterator[Integers]:
    """Blocks of two rows, of queries and of their neighbours, in the order of the queries.

    The lexicon's sequences are distinct, and `twins` has the one that equals each query, or -1. Equal
    64-bit hashes count as equal sequences.
    """
    index, query = _index(lexicon.symbols, lexicon.offsets), 0
    while query < len(queries):
        pairs = np.empty((2, _BLOCK_PAIRS + len(lexicon)), dtype=np.int64)
        query, count = _probe(index, queries.symbols, queries.offsets, twins, query, pairs)
        yield pairs[:, :count]


@kernel
def _prefix_hashes(symbols: Symbols, offsets: Integers) -> Integers:
    hashes = np.empty(len(symbols), dtype=np.int64)
    for index in range(len(offsets) - 1):
        value = 1
        for place in range(offsets[index], offsets[index + 1]):
            hashes[place] = value = _mix(value, symbols[place])
    return hashes


def cohort_sizes(queries: Packed, lexicon: Packed) -> Integers:
    """At each symbol of the queries, how many of the lexicon's sequences begin as the query has so far."""
    prefixes, sizes = np.unique(_prefix_hashes(lexicon.symbols, lexicon.offsets), return_counts=True)
    found = np.empty(len(queries.symbols), dtype=np.int32)
    find_all(hash_table(prefixes), prefixes, _prefix_hashes(queries.symbols, queries.offsets), found)
    return np.append(sizes, 0)[found]
