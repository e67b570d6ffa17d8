"""The information content of a study's words, from a model of those same words."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.sequences.packed import Packed

if TYPE_CHECKING:
    import torch

    from brevilex.sequences.trie import Nodes, Trie

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Estimator:
    """An n-gram model of some `order` or, with a `device`, recurrent networks."""

    order: int
    epochs: int
    device: torch.device | None
    folds: int
    end_marker: bool


@dataclass(frozen=True)
class Forms:
    """Distinct forms, the most frequent first."""

    name: str
    sequences: Packed
    alphabet_size: int
    estimator: Estimator
    context: Context

    def stems(self, length: int | None) -> Integers:
        """Numbers for the forms' first symbols, by rank. Without a length, each form is its own stem."""
        if length is None:
            return np.arange(len(self.sequences))
        numbers: dict[bytes, int] = {}
        starts = (self.sequences[index][:length].tobytes() for index in range(len(self.sequences)))
        return np.array([numbers.setdefault(start, len(numbers)) for start in starts])

    def bits(self, stems: Integers, repeats: Integers | None = None) -> NDArray[np.float64]:
        from brevilex.sequences.held_out import cross_validated_bits
        from brevilex.sequences.ngram import word_bits

        estimator, sequences = self.estimator, self.sequences
        # Dealing by rank gives every fold the same spread of frequencies.
        folds = stems % estimator.folds if estimator.folds else None
        if estimator.device is None:
            bits = cross_validated_bits(*self._trie, sequences.lengths, folds, repeats)
        else:
            from brevilex.phonotactics.networks import train_committee

            schedule = (estimator.epochs, estimator.device, self.context, f"Training {self.name}")
            bits = train_committee(sequences, self.alphabet_size, folds, *schedule)[1]
        total = word_bits(bits, sequences, end_marker=estimator.end_marker)
        return total.round(9)  # equal words tie, however they add up

    @cached_property
    def _trie(self) -> tuple[Trie, Nodes]:
        from brevilex.sequences.trie import build_trie

        return build_trie(self.sequences, self.alphabet_size, self.estimator.order)
