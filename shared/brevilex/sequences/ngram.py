"""An n-gram model that scores new sequences, and its stored forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.sequences import lookup
from brevilex.sequences.kneser_ney import Estimate
from brevilex.sequences.packed import Packed
from brevilex.sequences.trie import END, START, Nodes, Trie

Bits = NDArray[np.float64]
_ARPA_NEVER = -99.0


@dataclass(frozen=True)
class NgramModel:
    """For each node of the trie, the `bits` of its last symbol, and those of backing off from it."""

    trie: Trie
    bits: Bits
    backoff_bits: Bits

    @classmethod
    def of(cls, trie: Trie, estimate: Estimate) -> NgramModel:
        backoff = np.pad(estimate.backoff, (0, len(trie.symbol) - len(estimate.backoff)), constant_values=1)
        with np.errstate(divide="ignore"):
            return cls(trie, -np.log2(estimate.probability), -np.log2(backoff))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {**vars(self.trie), "bits": self.bits, "backoff_bits": self.backoff_bits}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> NgramModel:
        """Raises ValueError or KeyError for a damaged model, since compiled loops check no index."""
        links = [np.require(arrays[name], np.int32, ("C", "W")) for name in ("symbol", "parent", "suffix")]
        weights = [np.require(arrays[name], np.float64, ("C", "W")) for name in ("bits", "backoff_bits")]
        trie = Trie(links[0], links[1], links[2], np.array(arrays["bounds"], dtype=np.int64))
        if trie.bounds.ndim != 1 or trie.order < 1 or trie.alphabet_size < 0:
            raise ValueError("the orders are missing")
        if (
            any(array.shape != (trie.bounds[-1],) for array in links + weights)
            or np.diff(trie.bounds).min() < 0
        ):
            raise ValueError("the arrays differ in length")
        earlier = np.arange(len(trie.symbol) - 1)
        if any(link.min() < 0 or (link[1:] > earlier).any() for link in links[1:]):
            raise ValueError("a link leads nowhere")
        unigrams = trie.level(1)
        if trie.parent[unigrams].any() or not np.array_equal(
            trie.symbol[unigrams], earlier[: unigrams.stop - 1]
        ):
            raise ValueError("a unigram is missing")
        if trie.symbol[1:].min() < 0 or trie.symbol.max() > trie.alphabet_size + START:
            raise ValueError("a symbol is outside the alphabet")
        if not trie.parent[unigrams.stop :].all():
            raise ValueError("a unigram is repeated")
        return cls(trie, *weights)

    def symbol_bits(self, sequences: Packed) -> Bits:
        """The surprisal of each symbol, and after each sequence that of its end."""
        size = self.trie.alphabet_size
        bits = np.empty(len(sequences.symbols) + len(sequences))
        if len(sequences):
            model = (*self._table, self.bits, self.backoff_bits)
            marks = (self.trie.order, size + START, size + END)
            lookup.backoff_bits(sequences.symbols, sequences.offsets, model, marks, bits)
        return bits

    def next_probabilities(self, written: Nodes, state: None = None) -> tuple[Bits, None]:
        """After each row of `written`, the probability of each symbol, the unknown one and the end."""
        trie = self.trie
        start = np.full((len(written), 1), trie.alphabet_size + START, dtype=np.int32)
        history = np.hstack([start, written])[:, max(0, written.shape[1] + 2 - trie.order) :]
        bits = _next_bits(history.copy(), trie.symbol, self._first_child, self.bits, self.backoff_bits)
        return np.exp2(-bits[:, : trie.alphabet_size + START]), None

    @cached_property
    def _first_child(self) -> NDArray[np.int64]:
        return np.cumsum(np.r_[1, np.bincount(self.trie.parent[1:], minlength=len(self.bits))])

    @cached_property
    def _table(self) -> tuple[Nodes, NDArray[np.int64]]:
        hashes = lookup.ngram_hashes(self.trie.parent, self.trie.symbol)
        return lookup.hash_table(hashes), hashes

    def to_arpa(self, alphabet: Sequence[str]) -> bytes:
        trie = self.trie
        names = pl.Series([*alphabet, "<unk>", "</s>", "<s>"])
        probability, backoff = (
            np.maximum(bits * -np.log10(2), _ARPA_NEVER).astype(np.float32) + 0
            for bits in (self.bits, self.backoff_bits)
        )
        probability[trie.alphabet_size + START + 1] = 0
        # KenLM loads no model without bigrams, so a unigram model declares none.
        orders = range(1, max(trie.order, 2) + 1)
        sizes = [*np.diff(trie.bounds), 0]
        parts = ["\\data\\\n", *(f"ngram {order}={sizes[order]}\n" for order in orders)]
        grams = names
        for order in orders:
            parts.append(f"\n\\{order}-grams:\n")
            if not sizes[order]:
                continue
            level = trie.level(order)
            if order > 1:
                contexts = grams.gather(trie.parent[level] - trie.level(order - 1).start)
                grams = contexts + " " + names.gather(trie.symbol[level])
            rows = pl.DataFrame({"probability": probability[level], "gram": grams})
            if order < orders[-1]:
                rows = rows.with_columns(backoff=backoff[level])
            parts.append(rows.write_csv(separator="\t", include_header=False, quote_style="never"))
        return "".join([*parts, "\n\\end\\\n"]).encode()


@kernel
def _next_bits(
    histories: Nodes, symbol: Nodes, first_child: NDArray[np.int64], bits: Bits, backoff_bits: Bits
) -> Bits:
    rows, longest = histories.shape
    result = np.zeros((rows, first_child[1] - 1))
    for row in range(rows):
        for length in range(longest + 1):
            node = 0
            for wanted in histories[row, longest - length :]:
                node, stop = first_child[node], first_child[node + 1]
                while node < stop and symbol[node] < wanted:  # `np.searchsorted` would import scipy
                    node += 1
                if node == stop or symbol[node] != wanted:
                    node = -1
                    break
            if node < 0:
                break
            for column in range(result.shape[1]):
                result[row, column] += backoff_bits[node]
            for child in range(first_child[node], first_child[node + 1]):
                result[row, symbol[child]] = bits[child]
    return result


def word_bits(symbol_bits: Bits, sequences: Packed, *, end_marker: bool = True) -> Bits:
    """Add up the bits of each sequence's positions."""
    total: Bits = np.add.reduceat(symbol_bits, sequences.offsets[:-1] + np.arange(len(sequences)))
    return total if end_marker else total - end_bits(symbol_bits, sequences)


def end_bits(symbol_bits: Bits, sequences: Packed) -> Bits:
    """The bits of each sequence's end."""
    return np.take(symbol_bits, sequences.offsets[1:] + np.arange(len(sequences)))


@kernel
def with_ends(
    symbols: Nodes, offsets: NDArray[np.int64], end: int
) -> tuple[Nodes, Nodes, NDArray[np.uint32]]:
    """For each value of `symbol_bits`: its sequence and its position there, both from 1, and its symbol."""
    size = len(symbols) + len(offsets) - 1
    rows, positions, shown = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint32)
    for index in range(len(offsets) - 1):
        first, stop = offsets[index], offsets[index + 1]
        for position in range(first, stop + 1):
            rows[position + index], positions[position + index] = index + 1, position - first + 1
            shown[position + index] = symbols[position] if position < stop else end
    return rows, positions, shown
