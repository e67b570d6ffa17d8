"""Every part that a library could name, and where it occurs.

A rule pays only if its expansion occurs twice, so the candidates are the repeated substrings of the
corpus. Numbering them once turns a library into a mask over numbers, and parsing into array look-ups.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.scripts import Symbols

Ints = NDArray[np.int64]

MAX_SEQUENCE_LENGTH = 128
MAX_SYMBOLS = 2_000_000
MAX_OCCURRENCES = 15_000_000


class Windows(NamedTuple):
    """What the kernels see of a lattice.

    The distinct sequences are laid end to end. A window is a stretch of that text: first come the
    single symbols, then the repeated substrings by length (together, the pieces), then the sequences.
    A grammar adds the fixed parts of its templates.
    """

    first: Ints
    """For each position of the text, where its entries begin in `pieces`."""
    pieces: NDArray[np.int32]
    """`pieces[first[position] + n - 1]` is the piece of n symbols that starts at that position."""
    start: Ints
    """Each window's position; for a piece, that of its first occurrence."""
    length: Ints
    weight: Ints
    """How often a window's parse is written: once for a rule, once per character for a sequence."""
    owner: Ints
    """The rule or template in whose body a window is written; -1 for a sequence."""
    piece_count: int


@dataclass(frozen=True)
class Lattice:
    alphabet: list[str]
    windows: Windows
    occurrences: Ints
    """How often each piece occurs in the corpus, overlaps included."""
    keys: Ints
    """The sorted keys of the pieces, for `find`."""
    sequence_windows: Ints
    """The window of each input sequence."""

    @property
    def piece_count(self) -> int:
        return len(self.keys)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.alphabet)}

    def find(self, symbols: Symbols) -> int | None:
        """The number of a single symbol or repeated substring; None for any other string."""
        piece = -1
        for symbol in symbols:
            if symbol not in self._numbers:
                return None
            key = (piece + 1) * len(self.alphabet) + self._numbers[symbol]
            piece = int(self.keys.searchsorted(key))
            if piece == self.piece_count or self.keys[piece] != key:
                return None
        return piece

    @cached_property
    def sequence_ends(self) -> Ints:
        """For each position of the text, where its sequence ends."""
        lengths = self.windows.length[self.piece_count :]
        return np.repeat(np.cumsum(lengths), lengths)

    @cached_property
    def _positions_by_piece(self) -> tuple[NDArray[np.int32], Ints]:
        first, pieces = self.windows.first, self.windows.pieces
        positions = np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))
        return positions[np.argsort(pieces, kind="stable")], np.append(0, np.cumsum(np.bincount(pieces)))

    def positions_of(self, piece: int) -> NDArray[np.int32]:
        positions, bounds = self._positions_by_piece
        return positions[bounds[piece] : bounds[piece + 1]]


def build_lattice(sequences: Sequence[Symbols], context: Context) -> Lattice:
    """Index non-empty sequences. They are sorted first, so that their order never changes a result."""
    _check_size(sequences)
    copies = Counter(sequences)
    distinct = sorted(copies)
    alphabet = sorted(set(chain.from_iterable(distinct)))
    number_of = {symbol: number for number, symbol in enumerate(alphabet)}
    text = np.fromiter(map(number_of.__getitem__, chain.from_iterable(distinct)), np.int64)
    lengths = np.fromiter(map(len, distinct), np.int64)
    ends = lengths.cumsum()
    weights = np.array([copies[sequence] for sequence in distinct], np.int64)

    levels = _find_pieces(text, np.repeat(ends, lengths), np.repeat(weights, lengths), context)
    entries = np.bincount(np.concatenate([level.positions for level in levels]))
    first = np.concatenate([[0], np.cumsum(entries)])
    pieces = np.empty(first[-1], np.int32)
    for depth, level in enumerate(levels):
        pieces[first[level.positions] + depth] = level.pieces

    keys = np.concatenate([level.keys for level in levels])
    piece_lengths = np.repeat(np.arange(1, len(levels) + 1), [len(level.keys) for level in levels])
    windows = Windows(
        first,
        pieces,
        start=np.concatenate([*(level.starts for level in levels), ends - lengths]),
        length=np.concatenate([piece_lengths, lengths]),
        weight=np.concatenate([np.ones_like(keys), weights]),
        owner=np.concatenate([np.arange(len(keys)), np.full(len(distinct), -1)]),
        piece_count=len(keys),
    )
    window_of = {sequence: len(keys) + index for index, sequence in enumerate(distinct)}
    return Lattice(
        alphabet,
        windows,
        occurrences=np.concatenate([level.occurrences for level in levels]),
        keys=keys,
        sequence_windows=np.array([window_of[sequence] for sequence in sequences], np.int64),
    )


class _Level(NamedTuple):
    """The pieces of one length: three facts about each, and the piece at each position that has one."""

    keys: Ints
    starts: Ints
    occurrences: Ints
    positions: NDArray[np.int32]
    pieces: NDArray[np.int32]


def _find_pieces(text: Ints, sequence_end: Ints, weight: Ints, context: Context) -> list[_Level]:
    """Lengthen the pieces a symbol at a time, keeping those that still repeat."""
    alphabet_size = int(text.max()) + 1
    positions = np.arange(len(text))
    prefixes = np.full(len(text), -1)
    levels: list[_Level] = []
    piece_count = entry_count = 0
    while len(positions):
        context.check_cancelled()
        depth = len(levels)
        keys, first_seen, which = np.unique(
            (prefixes + 1) * alphabet_size + text[positions + depth], return_index=True, return_inverse=True
        )
        occurrences = np.bincount(which, weight[positions]).astype(np.int64)
        kept = occurrences >= (2 if depth else 1)
        starts = positions[first_seen[kept]]
        positions = positions[kept[which]]
        prefixes = (piece_count + np.cumsum(kept) - 1)[which[kept[which]]]
        levels.append(
            _Level(
                keys[kept], starts, occurrences[kept], positions.astype(np.int32), prefixes.astype(np.int32)
            )
        )
        piece_count += len(starts)
        entry_count += len(positions)
        if entry_count > MAX_OCCURRENCES:
            raise InputError(
                f"The corpus has more than {MAX_OCCURRENCES:,} occurrences of repeated substrings, which is "
                "the limit. Use fewer sequences, or split long ones that are nearly alike."
            )
        has_room = positions + depth + 1 < sequence_end[positions]
        positions, prefixes = positions[has_room], prefixes[has_room]
    return levels


def _check_size(sequences: Sequence[Symbols]) -> None:
    lengths = [len(sequence) for sequence in sequences]
    if sum(lengths) > MAX_SYMBOLS:
        raise InputError(
            f"The corpus has {sum(lengths):,} symbols; the limit is {MAX_SYMBOLS:,}. Use a sample."
        )
    if max(lengths) > MAX_SEQUENCE_LENGTH:
        raise InputError(
            f"Sequence {lengths.index(max(lengths)) + 1} has {max(lengths):,} symbols; the limit is "
            f"{MAX_SEQUENCE_LENGTH}. Split it into characters or words."
        )
