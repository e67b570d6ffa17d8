"""Each word's mean surprisal after the words before it, under n-gram models of the corpus itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from brevilex.core.context import Context
from brevilex.core.kernels import kernel
from brevilex.phonotactics.corpora import Corpus
from brevilex.sequences.kneser_ney import Counts, Floats, estimate
from brevilex.sequences.trie import END, Nodes, Trie, build_trie


@dataclass(frozen=True)
class _Events:
    """The longest n-gram of each prediction. Of text each is one token, in a line of `lengths`."""

    nodes: Nodes
    counts: Counts | None
    lengths: Counts

    def folds(self, folds: int, rng: np.random.Generator) -> Iterator[tuple[Nodes, Counts | None]]:
        """Lines are dealt in turn. Counts have no lines, so their occurrences are dealt at random."""
        if self.counts is None:
            fold_at = np.repeat((np.arange(len(self.lengths)) % folds).astype(np.uint8), self.lengths + 1)
            for fold in range(folds):
                yield self.nodes[fold_at == fold], None
        else:
            left = self.counts.copy()
            for fold in range(folds):
                dealt = rng.binomial(left, 1 / (folds - fold))
                left -= dealt
                yield self.nodes[dealt > 0], dealt[dealt > 0]


def moments(corpus: Corpus, smoothed: bool, folds: int, context: Context) -> dict[str, Floats]:
    """For `bigram` and `trigram`: each word's sum of bits, and of their squares."""
    order, size, sequences = min(corpus.order, 3), len(corpus.vocabulary), corpus.sequences
    with context.progress("Estimating", 1 + (order - 1) * max(folds, 1)) as advance:
        trie, visits = build_trie(sequences, size, order)
        if corpus.closes is not None:
            visits = visits[sequences.offsets[1:] + np.arange(len(sequences)) - 1 + corpus.closes]
        advance(1)
        result = {}
        for name in ("bigram", "trigram")[: order - 1][::-1]:
            if name == "bigram" and order == 3:
                visits = np.where(visits < trie.bounds[3], visits, trie.suffix[visits])
                short = slice(trie.bounds[3])
                trie = Trie(trie.symbol[short], trie.parent[short], trie.suffix[short], trie.bounds[:4])
            events = _Events(visits, corpus.counts, sequences.lengths)
            result[name] = _moments(trie, events, smoothed, folds, context.rng("folds"), advance)[:, :size]
    return dict(sorted(result.items()))


def _moments(
    trie: Trie,
    events: _Events,
    smoothed: bool,
    folds: int,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Floats:
    counts, sums = np.zeros(len(trie.symbol), dtype=np.int64), np.zeros((2, trie.alphabet_size + 3))
    _add(counts, events.nodes, events.counts, 1)
    for nodes, repeats in events.folds(folds, rng) if folds else [(events.nodes, events.counts)]:
        _add(counts, nodes, repeats, -1 if folds else 0)
        probability = estimate(trie, counts).probability if smoothed else _proportions(trie, counts)
        _sum_bits(sums, trie.symbol, probability, nodes, repeats)
        del probability  # or two would be held at once
        _add(counts, nodes, repeats, 1 if folds else 0)
        advance(1)
    return sums


def _proportions(trie: Trie, counts: Counts) -> Floats:
    """Among the words that follow a context. The original study did not count the ends of lines."""
    totals = np.zeros(trie.bounds[-2], dtype=np.int64)
    _add(totals, trie.parent, counts * (trie.symbol != trie.alphabet_size + END), 1)
    proportions: Floats = np.maximum(totals, 1, dtype=np.float64)[trie.parent]
    return np.divide(counts, proportions, out=proportions)


@kernel
def _add(counts: Counts, nodes: Nodes, repeats: Counts | None, sign: int) -> None:
    for place in range(len(nodes)):
        counts[nodes[place]] += sign if repeats is None else sign * repeats[place]


@kernel
def _sum_bits(sums: Floats, symbol: Nodes, probability: Floats, nodes: Nodes, repeats: Counts | None) -> None:
    for place in range(len(nodes)):
        bits = -np.log2(probability[nodes[place]])
        weighted = bits if repeats is None else bits * repeats[place]
        sums[0, symbol[nodes[place]]] += weighted
        sums[1, symbol[nodes[place]]] += weighted * bits
