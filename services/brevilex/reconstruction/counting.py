"""Sound correspondences without context, P(chunk | proto-sound, language), learned by counting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from brevilex.data.cognates import CognateSet
from brevilex.reconstruction.encoding import (
    ANY_TRIPLE,
    NOTHING,
    OTHER_PAIR,
    Floats,
    Inventory,
    Words,
)
from brevilex.reconstruction.lattice import explain_reflexes
from brevilex.reconstruction.phonology import distances

# How many observations the phonetic expectation is worth.
PRIOR_STRENGTH = 2.0


def phonetic_expectation(inventory: Inventory) -> Floats:
    """(proto-sound, chunk): before any data, a sound most likely stays itself or something like it."""
    expected = np.zeros((inventory.boundary, len(inventory.chunks)))
    numbers = inventory.chunk_numbers
    for language, counts in inventory.sound_counts.items():
        frequency = np.array(list(counts.values())) / sum(counts.values())
        single = np.sqrt(frequency) * (np.exp(-0.8 * distances(inventory.proto_sounds, list(counts))) + 1e-4)
        single /= single.sum(axis=1, keepdims=True)
        column = {sound: index for index, sound in enumerate(counts)}
        expected[:, [numbers[language, (sound,)] for sound in counts]] = 0.8 * single
        unlisted = np.ones(inventory.boundary)
        for pair in inventory.pairs[language]:
            # One half of a pair continues the proto-sound, and the other is inserted.
            left, right = (column[sound] for sound in pair)
            either_way = (single[:, left] * frequency[right] + frequency[left] * single[:, right]) / 2
            expected[:, numbers[language, pair]] = 0.04 * either_way
            unlisted -= either_way
        expected[:, numbers[language, OTHER_PAIR]] = 0.04 * unlisted.clip(0) + 0.004
        expected[:, numbers[language, ANY_TRIPLE]] = 0.001
        expected[:, numbers[language, NOTHING]] = 0.155
    return expected.astype(np.float32)


@dataclass(frozen=True)
class Correspondences:
    inventory: Inventory
    table: Floats
    """(proto-sound, chunk), summing to 1 within each language."""

    def __post_init__(self) -> None:
        if self.table.shape != (self.inventory.boundary, len(self.inventory.chunks)):
            raise ValueError("the correspondences do not fit the inventory")

    @cached_property
    def odds(self) -> Floats:
        """(chunk, proto-sound), against chance."""
        return np.ascontiguousarray((self.table * self.inventory.rarity).T)

    @cached_property
    def _log_table(self) -> Floats:
        return np.log(self.table)

    def logits(self, words: Words) -> Floats:
        """A row of log probabilities for every sound of the words."""
        return self._log_table[words.sounds[words.positions(with_end=False)]]


def learn_correspondences(sets: Sequence[CognateSet]) -> Correspondences:
    """Count in the labeled sets. The others only add their sounds to the inventory.

    Recounting with reconstructed forms would let early mistakes confirm themselves, and lowers accuracy.
    """
    labeled = [one for one in sets if one.protoforms]
    inventory = Inventory.of(sets)
    # Of all pairs of neighbors, keep those that some proto-sound is seen to yield.
    attested = _align(inventory, labeled)[1].max(axis=0) > 0.7
    pairs = {
        language: [pair for pair in pairs if attested[inventory.chunk_numbers[language, pair]]]
        for language, pairs in inventory.pairs.items()
    }
    inventory = replace(inventory, pairs=pairs)
    return Correspondences(inventory, _align(inventory, labeled)[0])


def _align(inventory: Inventory, labeled: Sequence[CognateSet]) -> tuple[Floats, Floats]:
    """A few passes of EM over the hidden alignments. Gives the table, and the expected counts behind it."""
    words, reflexes = inventory.encode_protoforms(labeled), inventory.encode_reflexes(labeled)
    sounds, starts = words.sounds[words.positions(with_end=False)], inventory.language_starts
    table = expectation = phonetic_expectation(inventory)
    for _ in range(5):
        counts = np.zeros_like(table)
        explain_reflexes(words, reflexes, sounds, table, inventory.rarity, counts)
        smoothed = counts + np.float32(PRIOR_STRENGTH) * expectation
        table = smoothed / np.repeat(np.add.reduceat(smoothed, starts[:-1], axis=1), np.diff(starts), axis=1)
    return table, counts
