"""Cognate sets as numbers. Only what the training sets show is in the vocabulary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brevilex.data.cognates import CognateSet, Form
from brevilex.sequences.packed import Packed

BOUNDARY, UNKNOWN = 0, 1
Reflex = tuple[int, list[int]]
"""A daughter's number and its word."""


@dataclass(frozen=True)
class Vocabulary:
    """After the two marks come the proto-sounds, the other sounds, and a symbol for each daughter."""

    proto_sounds: list[str]
    other_sounds: list[str]
    languages: list[str]

    @classmethod
    def of(cls, sets: Sequence[CognateSet]) -> Vocabulary:
        proto = {sound for one in sets for form in one.protoforms for sound in form}
        attested = {
            sound for one in sets for forms in one.reflexes.values() for form in forms for sound in form
        }
        return cls(
            sorted(proto), sorted(attested - proto), sorted({name for one in sets for name in one.reflexes})
        )

    @property
    def proto_symbols(self) -> int:
        return 2 + len(self.proto_sounds)

    @property
    def first_language(self) -> int:
        return self.proto_symbols + len(self.other_sounds)

    @cached_property
    def _names(self) -> list[str]:
        return ["", "?", *self.proto_sounds, *self.other_sounds]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {sound: number for number, sound in enumerate(self._names) if number > UNKNOWN}

    def encode(self, form: Form) -> list[int]:
        return [self._numbers.get(sound, UNKNOWN) for sound in form]

    def spell(self, symbols: Iterable[int]) -> Form:
        return tuple(self._names[symbol] for symbol in symbols if symbol != BOUNDARY)

    def reflexes(self, one: CognateSet) -> list[Reflex]:
        return [
            (number, self.encode(form))
            for number, language in enumerate(self.languages)
            for form in one.reflexes.get(language, ())
        ]

    def sources(self, sets: Sequence[Sequence[Reflex]]) -> tuple[Packed, Packed, Packed]:
        """Each set's reflexes in a row, each between its daughter's symbol and a boundary.

        Gives the symbols, their daughters, and their places within their own reflex.
        """
        words = [[self.first_language + language, *word, BOUNDARY] for one in sets for language, word in one]
        flat = Packed.of(words)
        offsets = flat.offsets[np.cumsum([0, *map(len, sets)])]
        starts = np.repeat(flat.offsets[:-1], flat.lengths)
        languages, places = flat.symbols[starts] - self.first_language, np.arange(len(starts)) - starts
        return (
            Packed(flat.symbols, offsets),
            Packed(languages, offsets),
            Packed(places.astype(np.int32), offsets),
        )
