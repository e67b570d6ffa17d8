"""Cognate sets as arrays.

Each proto-sound yields a *chunk* of 0 to 3 sounds in each daughter. A daughter's chunks are nothing, every
sound it has, some pairs, and two catch-alls for all other pairs and for triples.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.cognates import CognateSet, Form
from brevilex.reconstruction.phonology import distances

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]

MAX_CELLS = 5_000_000
LONGEST_CHUNK = 3
NOTHING: Form = ()
# No sound is the empty string, so these cannot be mistaken for real chunks.
OTHER_PAIR: Form = ("", "")
ANY_TRIPLE: Form = ("", "", "")


class Reflexes(NamedTuple):
    """The daughter forms of some sets. Every array begins with the axes (set, reflex)."""

    lengths: Indices
    """0 where a set has fewer reflexes than the widest."""
    shares: Floats
    """Variants in one language divide one vote between them."""
    chunks: Indices
    """(set, reflex, start, size): the chunk that spells this stretch, or -1 past the end."""

    def take(self, sets: slice) -> Reflexes:
        return Reflexes(self.lengths[sets], self.shares[sets], self.chunks[sets])

    def trust(self) -> Floats:
        """The weight of one daughter in each set. Sisters are not independent witnesses."""
        trust: Floats = 1 / (self.shares.sum(axis=1) + 1.5)
        return trust

    def mirrored(self) -> Reflexes:
        """Read from right to left."""
        start, size = np.indices(self.chunks.shape[2:])
        source = self.lengths[:, :, None, None] - start - size
        chunks = np.take_along_axis(self.chunks, source.clip(0), axis=2)
        return self._replace(chunks=np.where(source >= 0, chunks, np.int32(-1)))


class Words(NamedTuple):
    """Proto-forms, attested or proposed, each belonging to a set."""

    sets: Indices
    lengths: Indices
    sounds: Indices
    """(word, position), padded with at least one boundary."""

    def take(self, words: slice | NDArray[np.integer]) -> Words:
        return Words(self.sets[words], self.lengths[words], self.sounds[words])

    def mirrored(self) -> Words:
        source = self.lengths[:, None] - 1 - np.arange(self.sounds.shape[1])
        return self._replace(sounds=np.take_along_axis(self.sounds, source.clip(-1), axis=1))

    def positions(self, *, with_end: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The word and the position of every sound, word by word."""
        word, position = np.nonzero(np.arange(self.sounds.shape[1]) < self.lengths[:, None] + with_end)
        return word, position


@dataclass(frozen=True)
class Inventory:
    """Numbers the proto-sounds and the daughters' chunks."""

    proto_sounds: Sequence[str]
    sound_counts: Mapping[str, Mapping[str, int]]
    """How often each daughter uses each of its sounds."""
    pairs: Mapping[str, Sequence[Form]]

    @classmethod
    def of(cls, sets: Sequence[CognateSet]) -> Inventory:
        """All sounds of the sets, and every pair of neighbors in a labeled one."""
        counts: dict[str, Counter[str]] = {}
        pairs: dict[str, set[Form]] = {}
        for cognates in sets:
            for language, forms in cognates.reflexes.items():
                for form in forms:
                    counts.setdefault(language, Counter()).update(form)
                    if cognates.protoforms:
                        pairs.setdefault(language, set()).update(
                            form[i : i + 2] for i in range(len(form) - 1)
                        )
        return cls(
            sorted({sound for cognates in sets for form in cognates.protoforms for sound in form}),
            {language: dict(sorted(counts[language].items())) for language in sorted(counts)},
            {language: sorted(pairs.get(language, ())) for language in sorted(counts)},
        )

    @property
    def boundary(self) -> int:
        """The symbol before and after a proto-form."""
        return len(self.proto_sounds)

    @cached_property
    def chunks(self) -> list[tuple[str, Form]]:
        """Every language's chunks, language by language."""
        return [
            (language, chunk)
            for language, counts in self.sound_counts.items()
            for chunk in (NOTHING, *zip(counts), *self.pairs[language], OTHER_PAIR, ANY_TRIPLE)
        ]

    @cached_property
    def chunk_numbers(self) -> dict[tuple[str, Form], int]:
        return {chunk: number for number, chunk in enumerate(self.chunks)}

    @cached_property
    def sound_numbers(self) -> Indices:
        """Numbers the chunks again, counting only the empty ones and the single sounds."""
        return np.cumsum([len(chunk) < 2 for _, chunk in self.chunks], dtype=np.int32) - np.int32(1)

    @cached_property
    def language_starts(self) -> Indices:
        """Where each language's chunks begin, and where the last one's end."""
        starts = [self.chunk_numbers[language, NOTHING] for language in self.sound_counts]
        return np.array([*starts, len(self.chunks)], dtype=np.int32)

    @cached_property
    def rarity(self) -> Floats:
        """One over the probability of a chunk's sounds, drawn by their frequency alone.

        Multiplying by it turns likelihoods into odds against chance, which are comparable between
        proto-forms that explain different amounts of a reflex. A catch-all draws its sounds by their
        frequency, so for it the two cancel.
        """
        totals = {language: sum(counts.values()) for language, counts in self.sound_counts.items()}
        return np.array(
            [
                np.prod([totals[language] / self.sound_counts[language][sound] for sound in chunk if sound])
                for language, chunk in self.chunks
            ],
            dtype=np.float32,
        )

    def stand_ins(self, sets: Sequence[CognateSet]) -> dict[tuple[str, str], str]:
        """For each (language, sound) that training never met, that language's most similar sound."""
        met = {(name, s) for one in sets for name, forms in one.reflexes.items() for f in forms for s in f}
        nearest = {}
        for language, sound in sorted(met):
            counts = self.sound_counts[language]
            if sound not in counts:
                commonest_first = sorted(counts, key=lambda known: -counts[known])
                nearest[language, sound] = commonest_first[distances([sound], commonest_first).argmin()]
        return nearest

    def encode_reflexes(self, sets: Sequence[CognateSet]) -> Reflexes:
        stand_ins, numbers = self.stand_ins(sets), self.chunk_numbers
        rows = [
            [(name, form, len(forms)) for name, forms in sorted(one.reflexes.items()) for form in forms]
            for one in sets
        ]
        shape = len(rows), max(map(len, rows))
        longest = max(len(form) for row in rows for _, form, _ in row)
        if shape[0] * shape[1] * longest > MAX_CELLS:
            raise InputError(
                f"{shape[0]:,} sets × {shape[1]:,} reflexes in the largest × {longest} sounds in the longest "
                f"is over the limit of {MAX_CELLS:,}. Use fewer sets or languages."
            )
        lengths, shares = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        chunks = np.full((*shape, longest + 1, LONGEST_CHUNK + 1), -1, np.int32)
        for index, row in enumerate(rows):
            for reflex, (language, written, variants) in enumerate(row):
                form = tuple(stand_ins.get((language, sound), sound) for sound in written)
                size, other_pair = len(form), numbers[language, OTHER_PAIR]
                lengths[index, reflex], shares[index, reflex] = size, 1 / variants
                spelling = chunks[index, reflex]
                spelling[: size + 1, 0] = numbers[language, NOTHING]
                spelling[:size, 1] = [numbers[language, (sound,)] for sound in form]
                spelling[: size - 1, 2] = [
                    numbers.get((language, form[start : start + 2]), other_pair) for start in range(size - 1)
                ]
                spelling[: max(size - 2, 0), 3] = numbers[language, ANY_TRIPLE]
        return Reflexes(lengths, shares, chunks)

    def encode_protoforms(self, sets: Sequence[CognateSet]) -> Words:
        numbers = {sound: number for number, sound in enumerate(self.proto_sounds)}
        forms = [form for cognates in sets for form in cognates.protoforms]
        owners = np.repeat(np.arange(len(sets), dtype=np.int32), [len(one.protoforms) for one in sets])
        lengths = np.array([len(form) for form in forms], np.int32)
        words = Words(owners, lengths, np.full((len(forms), lengths.max() + 1), self.boundary, np.int32))
        words.sounds[words.positions(with_end=False)] = [numbers[sound] for form in forms for sound in form]
        return words

    def join(self, groups: Sequence[Words]) -> Words:
        lengths = np.concatenate([group.lengths for group in groups])
        longest = lengths.max()
        sounds = np.full((len(lengths), longest + 1), self.boundary, np.int32)
        start = 0
        for group in groups:
            kept = group.sounds[:, :longest]
            sounds[start : start + len(kept), : kept.shape[1]] = kept
            start += len(kept)
        return Words(np.concatenate([group.sets for group in groups]), lengths, sounds)

    def spell(self, words: Words) -> list[Form]:
        return [
            tuple(self.proto_sounds[sound] for sound in sounds[:length])
            for sounds, length in zip(words.sounds.tolist(), words.lengths.tolist(), strict=True)
        ]
