"""Interpolated modified Kneser-Ney estimates (Chen & Goodman 1998), as KenLM's lmplz makes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.sequences.packed import Packed
from brevilex.sequences.trie import END, START, UNKNOWN, Nodes, Trie

Counts = NDArray[np.int64]
Floats = NDArray[np.float64]
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Estimate:
    """Each node's `probability` after its parent and, below the top order, its `backoff` weight.

    `discounts` has a row for each order; `fell_back` marks those that the counts could not estimate.
    """

    probability: NDArray[np.float64]
    backoff: NDArray[np.float64]
    discounts: NDArray[np.float64]
    fell_back: NDArray[np.bool_]


def estimate(trie: Trie, counts: NDArray[np.int64], *, lmplz_input: Packed | None = None) -> Estimate:
    """Estimate from how often each node was the longest n-gram at its position.

    Nodes that were never counted get the probability that backing off would give them, so one trie
    serves every fold of a cross-validation. With `lmplz_input`, the sequences in their file's order,
    discounts have lmplz's dependence on that order.
    """
    adjusted = _adjusted_counts(counts, trie.suffix, trie.bounds[2], trie.bounds[-2])
    tallied = adjusted if lmplz_input is None else _with_raw_counts(trie, counts, adjusted, lmplz_input)

    probability, backoff = np.empty(len(counts)), np.ones(len(adjusted))
    discounts = np.empty((trie.order, 3))
    fell_back = np.zeros(trie.order, dtype=np.bool_)
    for order in range(1, trie.order + 1):
        level = trie.level(order)
        own, tally = (counts, counts) if order == trie.order else (adjusted, tallied)
        if order == 1:
            probability[0] = 1 / (np.count_nonzero(own[level]) + 1)  # seen symbols, and the unknown one
        for candidate in (_discounts(tally[level]), FALLBACK_DISCOUNTS):
            if candidate is not None:
                nodes = (trie.parent, trie.suffix, own, probability, backoff)
                all_possible = _interpolate(nodes, level.start, level.stop, np.array([0, *candidate]))
                if all_possible or lmplz_input is not None:
                    break
        discounts[order - 1], fell_back[order - 1] = candidate, candidate is FALLBACK_DISCOUNTS
    return Estimate(probability, backoff, discounts, fell_back)


@kernel
def _adjusted_counts(counts: Counts, suffix: Nodes, first_bigram: int, first_longest: int) -> Counts:
    """Of the nodes below the top order, which keeps its own."""
    adjusted = counts[:first_longest].copy()
    for node in range(len(counts) - 1, first_bigram - 1, -1):
        adjusted[suffix[node]] += (adjusted[node] if node < first_longest else counts[node]) > 0
    return adjusted


@kernel
def _interpolate(
    nodes: tuple[Nodes, Nodes, Counts, Floats, Floats], first: int, end: int, discounts: Floats
) -> bool:
    """Fill in one order. False if a discount of 0 leaves some context nothing for unseen symbols."""
    parent, suffix, counts, probability, backoff = nodes
    all_possible = True
    while first < end:
        stop, total, spare = first, 0.0, 0.0
        while stop < end and parent[stop] == parent[first]:
            total, spare = total + counts[stop], spare + discounts[min(counts[stop], 3)]
            stop += 1
        weight = spare / total if total else 1.0
        backoff[parent[first]] = weight
        all_possible &= weight > 0
        for node in range(first, stop):
            own = (counts[node] - discounts[min(counts[node], 3)]) / max(total, 1.0)
            probability[node] = own + weight * probability[suffix[node]]
        first = stop
    return all_possible


def _discounts(counts: Counts) -> tuple[float, ...] | None:
    times = [int(np.count_nonzero(counts == count)) for count in range(5)]
    if not all(times[1:4]):
        return None
    # In whole numbers until the last step, so that a discount of exactly 0 is not lost to rounding.
    scale = times[1] + 2 * times[2]
    discounts = tuple(
        (k * times[k] * scale - (k + 1) * times[1] * times[k + 1]) / (times[k] * scale) for k in (1, 2, 3)
    )
    return discounts if min(discounts) >= 0 else None


def _with_raw_counts(
    trie: Trie, counts: NDArray[np.int64], adjusted: NDArray[np.int64], sequences: Packed
) -> NDArray[np.int64]:
    """lmplz tallies the suffixes of the last n-gram in its sort order by raw count, not adjusted count."""
    size = trie.alphabet_size
    rank = np.full(size + 3, -4)
    seen, first_position = np.unique(sequences.symbols, return_index=True)
    rank[seen] = first_position
    rank[[size + UNKNOWN, size + START, size + END]] = -3, -2, -1
    raw, first_symbol = counts.copy(), trie.symbol.copy()
    for order in range(trie.order, 1, -1):
        np.add.at(raw, trie.suffix[trie.level(order)], raw[trie.level(order)])
    tallied, node = adjusted.copy(), 0
    for order in range(1, trie.order):
        level = trie.level(order)
        if order > 1:
            first_symbol[level] = first_symbol[trie.parent[level]]
        longer = level.start + np.flatnonzero((trie.suffix[level] == node) & (raw[level] > 0))
        if not len(longer):
            break
        node = longer[np.argmax(rank[first_symbol[longer]])]
        tallied[node] = raw[node]
    return tallied
