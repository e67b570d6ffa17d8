"""The one small network behind every neural part: summed embeddings, a ReLU, and a softmax per group."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from brevilex.core.kernels import kernel
from brevilex.reconstruction.encoding import Floats, Indices

Bundle = tuple[Hashable, tuple[str, ...]]
"""Named traits in some role, such as a sound's features in one slot."""
Description = Mapping[Bundle, float]
"""What a symbol shares with others, as weighted bundles."""

WIDTH = 128
DROPOUT = 0.35
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.3


class Bags(NamedTuple):
    """Weighted selections of a table's rows, one per line. A weight of 0 pads."""

    rows: Indices
    weights: Floats

    @classmethod
    def of(cls, lines: Sequence[Mapping[Any, float]]) -> tuple[Bags, list[Any]]:
        """Numbers the keys as they appear, and lists them in that order."""
        numbers: dict[Hashable, int] = {}
        sizes = np.array([len(line) for line in lines])
        filled = np.arange(sizes.max()) < sizes[:, None]
        bags = cls(np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32))
        bags.rows[filled] = [numbers.setdefault(key, len(numbers)) for line in lines for key in line]
        bags.weights[filled] = [weight for line in lines for weight in line.values()]
        return bags, list(numbers)


class Symbols(NamedTuple):
    """A symbol's embedding is a vector of its own plus those of its traits.

    Many daughters have the same sound, so summing its traits once, as a bundle, saves most of the work.
    """

    bundles: Bags
    traits: Bags

    @classmethod
    def describing(cls, symbols: Sequence[Description]) -> Symbols:
        bags, bundles = Bags.of(symbols)
        return cls(bags, Bags.of([{(role, name): 1.0 for name in names} for role, names in bundles])[0])

    @property
    def size(self) -> int:
        return len(self.bundles.rows)


class Batch(NamedTuple):
    inputs: Bags
    observe: Callable[[Floats], Floats]
    """Given the predicted distributions, how often each outcome occurred, or is expected to have."""
    offsets: Floats | None = None
    """Added to the logits."""


@dataclass(frozen=True)
class Network:
    inputs: Floats
    """(input symbol, hidden unit)"""
    outputs: Floats
    """(outcome, hidden unit)"""
    groups: Indices
    """Where each softmax begins among the outcomes, and where the last one ends."""

    def hidden(self, inputs: Bags) -> Floats:
        hidden = _sum_rows(self.inputs, inputs)
        np.maximum(hidden, 0, out=hidden)
        hidden[:, 0] = 1  # the outcomes' bias
        return hidden

    def distributions(self, hidden: Floats, offsets: Floats | None = None) -> Floats:
        logits = hidden @ self.outputs.T
        if offsets is not None:
            logits += offsets
        _subtract_maxima(logits, self.groups)
        np.exp(logits, out=logits)
        _normalize(logits, self.groups)
        return logits

    def predict(self, inputs: Bags, offsets: Floats | None = None) -> Floats:
        return self.distributions(self.hidden(inputs), offsets)

    def gradients(self, batch: Batch, kept_units: Floats) -> tuple[Floats, Floats]:
        """Of the summed negative log likelihood, by `inputs` and by `outputs`, under a dropout mask."""
        hidden = self.hidden(batch.inputs) * kept_units
        by_logit = self.distributions(hidden, batch.offsets)
        _softmax_gradient(by_logit, batch.observe(by_logit), self.groups)
        by_hidden = by_logit @ self.outputs
        by_hidden *= kept_units * (hidden > 0)
        by_hidden[:, 0] = 0
        return _spread_rows(by_hidden, batch.inputs, len(self.inputs)), by_logit.T @ hidden


class _Vectors:
    """Trained by AdamW."""

    def __init__(self, count: int, spread: float, rng: np.random.Generator) -> None:
        self.values = rng.standard_normal((count, WIDTH), np.float32) * np.float32(spread)
        self.mean, self.square = np.zeros((2, count * WIDTH), np.float32)

    def update(self, gradient: Floats, step: int, rate: float) -> None:
        _adamw(self.values.ravel(), gradient.ravel(), self.mean, self.square, step, rate)


class _Embedding:
    def __init__(self, symbols: Symbols, spread: float, rng: np.random.Generator) -> None:
        self.symbols = symbols
        self.own = _Vectors(symbols.size, spread, rng)
        self.traits = _Vectors(int(symbols.traits.rows.max()) + 1, spread, rng)

    def table(self) -> Floats:
        table = _sum_rows(_sum_rows(self.traits.values, self.symbols.traits), self.symbols.bundles)
        table += self.own.values
        return table

    def update(self, by_symbol: Floats, step: int, rate: float) -> None:
        bundles, traits = self.symbols
        by_bundle = _spread_rows(by_symbol, bundles, len(traits.rows))
        self.traits.update(_spread_rows(by_bundle, traits, len(self.traits.values)), step, rate)
        self.own.update(by_symbol, step, rate)


def train_network(
    inputs: Symbols,
    outcomes: Symbols,
    groups: Indices,
    batches: Iterable[Batch],
    steps: int,
    rng: np.random.Generator,
) -> Network:
    """Fit a network from scratch."""
    first, last = _Embedding(inputs, 0.1, rng), _Embedding(outcomes, 0.02, rng)
    for step, batch in enumerate(batches, 1):
        kept = rng.random((len(batch.inputs.rows), WIDTH), np.float32) >= DROPOUT
        kept_units = kept * np.float32(1 / (1 - DROPOUT))
        kept_units[:, 0] = 1
        by_input, by_outcome = Network(first.table(), last.table(), groups).gradients(batch, kept_units)
        rate = LEARNING_RATE * min(step / 10, 1, 1.5 * (steps + 1 - step) / steps)
        first.update(by_input, step, rate)
        last.update(by_outcome, step, rate)
    return Network(first.table(), last.table(), groups)


@kernel(fastmath=True)
def _sum_rows(table: Floats, bags: Bags) -> Floats:
    """A constant width and unsigned rows make this twice as fast."""
    sums = np.zeros((len(bags.rows), WIDTH), np.float32)
    for line in range(len(bags.rows)):
        for slot in range(bags.rows.shape[1]):
            row, weight = np.uint32(bags.rows[line, slot]), bags.weights[line, slot]
            if weight != 0:
                for unit in range(WIDTH):
                    sums[line, unit] += weight * table[row, unit]
    return sums


@kernel(fastmath=True)
def _spread_rows(by_sum: Floats, bags: Bags, table_rows: int) -> Floats:
    """The gradient of `_sum_rows` by its table."""
    by_row = np.zeros((table_rows, WIDTH), np.float32)
    for line in range(len(bags.rows)):
        for slot in range(bags.rows.shape[1]):
            row, weight = np.uint32(bags.rows[line, slot]), bags.weights[line, slot]
            if weight != 0:
                for unit in range(WIDTH):
                    by_row[row, unit] += weight * by_sum[line, unit]
    return by_row


@kernel(fastmath=True)
def _subtract_maxima(logits: Floats, groups: Indices) -> None:
    for line in range(len(logits)):
        for group in range(len(groups) - 1):
            values = logits[line, groups[group] : groups[group + 1]]
            highest = values[0]
            for outcome in range(len(values)):
                highest = max(highest, values[outcome])
            # The floor keeps logarithms finite and later arithmetic clear of slow denormal numbers.
            for outcome in range(len(values)):
                values[outcome] = max(values[outcome] - highest, np.float32(-25))


@kernel(fastmath=True)
def _total(values: Floats) -> np.float32:
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index]
    return total


@kernel(fastmath=True)
def _normalize(weights: Floats, groups: Indices) -> None:
    for line in range(len(weights)):
        for group in range(len(groups) - 1):
            values = weights[line, groups[group] : groups[group + 1]]
            scale = np.float32(1) / _total(values)
            for outcome in range(len(values)):
                values[outcome] *= scale


@kernel(fastmath=True)
def _softmax_gradient(distributions: Floats, counts: Floats, groups: Indices) -> None:
    """Overwrite the distributions with the gradient of the negative log likelihood by the logits."""
    for line in range(len(counts)):
        for group in range(len(groups) - 1):
            values = distributions[line, groups[group] : groups[group + 1]]
            observed = counts[line, groups[group] : groups[group + 1]]
            total = _total(observed)
            for outcome in range(len(values)):
                difference = total * values[outcome] - observed[outcome]
                values[outcome] = difference if abs(difference) > np.float32(1e-12) else np.float32(0)


@kernel(fastmath=True)
def _adamw(values: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float) -> None:
    shrink = np.float32(1 - rate * WEIGHT_DECAY)
    size = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    # The tiny constants stop the moments of rarely seen symbols from decaying into denormal numbers.
    for index in range(len(values)):
        slope = gradient[index]
        mean[index] = np.float32(0.9) * mean[index] + np.float32(0.1) * slope + np.float32(1e-20)
        square[index] = np.float32(0.99) * square[index] + np.float32(0.01) * slope * slope + np.float32(1e-8)
        values[index] = shrink * values[index] - size * mean[index] / np.sqrt(square[index])
