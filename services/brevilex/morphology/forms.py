"""Paradigms packed into arrays for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.sequences.packed import pack

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Symbols = NDArray[np.int32]

END = 0
"""The symbol that follows every form."""

CONSONANT, VOWEL, GAP = 0, 1, 2
MAX_ALPHABET = 2500


class Forms(NamedTuple):
    """The form of a lexeme in a slot is `text[start[lexeme, slot] : stop[lexeme, slot]]`.

    It is empty if the lexeme has none.
    """

    text: Symbols
    start: Integers
    stop: Integers

    @property
    def filled(self) -> NDArray[np.bool_]:
        return self.stop > self.start

    def select(self, lexemes: Integers | None = None, slots: Integers | None = None) -> Forms:
        start, stop = self.start, self.stop
        if lexemes is not None:
            start, stop = start[lexemes], stop[lexemes]
        if slots is not None:
            start, stop = start.take(slots, axis=1), stop.take(slots, axis=1)
        return Forms(self.text, start, stop)

    def one_by_one(self) -> list[Forms]:
        rows = zip(self.start[:, None], self.stop[:, None], strict=True)
        return [Forms(self.text, start, stop) for start, stop in rows]

    def column(self, slot: int) -> Symbols:
        """The forms of one slot in a row, each followed by END."""
        lengths = self.stop[:, slot] - self.start[:, slot] + 1
        shifts = self.start[:, slot] - (np.cumsum(lengths) - lengths)
        return np.asarray(self.text[np.repeat(shifts, lengths) + np.arange(lengths.sum())])


def pack_forms(forms: pl.Series, slots: int, *, spaced: bool = False) -> tuple[Forms, list[str]]:
    """Number the symbols of forms listed lexeme by lexeme. The alphabet returned begins with END."""
    packed, alphabet = pack(forms + (" \0" if spaced else "\0"), spaced=spaced)
    start, stop = packed.offsets[:-1].reshape(-1, slots), packed.offsets[1:].reshape(-1, slots) - 1
    return Forms(packed.symbols, start, stop), alphabet


def check_alphabet(name: str, alphabet: Sequence[str]) -> None:
    if len(alphabet) - 1 > MAX_ALPHABET:
        raise InputError(
            f"{name} has {len(alphabet) - 1:,} distinct symbols, over the limit of {MAX_ALPHABET:,}."
        )


def sound_classes(words: Symbols, alphabet: Sequence[str]) -> Integers:
    """Split the alphabet into two classes that tend to alternate, which are mostly vowels and consonants.

    The split is the sign of the lowest eigenvector of the normalized adjacency matrix, so it needs no
    knowledge of the script. A wrong class costs bits but cannot make the model invalid.
    """
    is_gap = np.array([symbol in ("\0", " ", "-", "_", "#") for symbol in alphabet])
    adjacent = np.zeros((len(alphabet), len(alphabet)))
    np.add.at(adjacent, (words[:-1], words[1:]), 1)
    adjacent += adjacent.T
    np.fill_diagonal(adjacent, 0)
    adjacent[is_gap] = adjacent[:, is_gap] = 0
    # The constant keeps a pair of rare characters from being the best split.
    scale = (adjacent.sum(axis=1) + 5) ** -0.5
    side = np.linalg.eigh(scale[:, None] * adjacent * scale).eigenvectors[:, 0].round(9)
    vowels = min(side > 0, side < 0, key=lambda members: (members.sum(), members.argmax()))
    return np.where(is_gap, GAP, np.where(vowels, VOWEL, CONSONANT))
