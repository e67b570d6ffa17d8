"""The n-grams of a set of sequences, as a trie with suffix links.

Symbols `0 … size - 1` are the alphabet's; the next three are unknown, end and start. Node 0 is the
empty n-gram. Nodes are sorted by order, then by symbols, so that symbol `s` is node `s + 1`, a node's
children are neighbours, and the trie does not depend on the order of the sequences.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.sequences.packed import Packed

Nodes = NDArray[np.int32]
UNKNOWN, END, START = range(3)
"""Added to the alphabet's size."""


@dataclass(frozen=True)
class Trie:
    """For each node, its last `symbol`, and the nodes without its last (`parent`) and first (`suffix`).

    N-grams of order `n` are the nodes from `bounds[n]` up to `bounds[n + 1]`.
    """

    symbol: Nodes
    parent: Nodes
    suffix: Nodes
    bounds: NDArray[np.int64]

    @property
    def order(self) -> int:
        return len(self.bounds) - 2

    @property
    def alphabet_size(self) -> int:
        return int(self.bounds[2]) - 4

    def level(self, order: int) -> slice:
        return slice(int(self.bounds[order]), int(self.bounds[order + 1]))


def build_trie(sequences: Packed, alphabet_size: int, order: int) -> tuple[Trie, Nodes]:
    """Also gives the longest n-gram that ends at each symbol, and at each sequence's end.

    Each order takes one counting sort of the positions, so memory is a few numbers for each.
    """
    visits = np.insert(sequences.symbols, sequences.offsets[1:], alphabet_size + END)
    visits += 1
    openings = sequences.offsets[:-1] + np.arange(len(sequences))
    bounds = [0, 1, alphabet_size + START + 2]
    # Pages that are never written cost no memory.
    symbol, parent, suffix = np.zeros((3, bounds[2] + (order - 1) * len(visits)), dtype=np.int32)
    symbol[: bounds[2]] = np.arange(-1, bounds[2] - 1)
    positions, _ = _sorted_by(visits, np.arange(len(visits), dtype=np.int32), 1, bounds[2])
    for _ in range(order - 1):
        contexts = np.roll(visits, 1)
        contexts[openings] = alphabet_size + START + 1
        positions, stops = _sorted_by(contexts, positions, *bounds[-2:])
        del contexts  # before the new nodes take its place
        bounds.append(_add_order(positions, stops, visits, symbol, parent, suffix, *bounds[-2:]))
    return Trie(symbol[: bounds[-1]], parent[: bounds[-1]], suffix[: bounds[-1]], np.array(bounds)), visits


@kernel
def _sorted_by(nodes: Nodes, positions: Nodes, first: int, stop: int) -> tuple[Nodes, Nodes]:
    """The positions whose node is `first` or later, stably sorted by it; and where each node's run stops."""
    stops = np.zeros(stop - first + 1, dtype=np.int32)
    for node in nodes:
        if node >= first:
            stops[node - first + 1] += 1
    for place in range(1, len(stops)):
        stops[place] += stops[place - 1]
    ordered = np.empty(stops[-1], dtype=np.int32)
    for position in positions:
        place = nodes[position] - first
        if place >= 0:
            ordered[stops[place]] = position
            stops[place] += 1
    return ordered, stops


@kernel
def _add_order(
    positions: Nodes,
    stops: Nodes,
    visits: Nodes,
    symbol: Nodes,
    parent: Nodes,
    suffix: Nodes,
    first: int,
    count: int,
) -> int:
    """Lengthen the visits' n-grams by one. The positions are sorted by context, and then by visit."""
    place = 0
    for context in range(first, count):
        shorter = -1
        while place < stops[context - first]:
            position = positions[place]
            if visits[position] != shorter:
                shorter = visits[position]
                symbol[count], parent[count], suffix[count] = symbol[shorter], context, shorter
                count += 1
            visits[position] = count - 1
            place += 1
    return count
