"""Artificial inflection systems, whose true complexity is known."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import polars as pl

ROOT_TAGS = "V;NFIN"
_STEM_SYLLABLES = 4
_SYLLABLES = ["".join(sounds) for sounds in itertools.product("ptkbdgmnslr", "aeiou")]


@dataclass(frozen=True)
class ArtificialSystem:
    """`forms` has the columns lemma, form and tags."""

    forms: pl.DataFrame
    bits_per_paradigm: float
    """The entropy of a paradigm given its root, the form tagged `V;NFIN`."""
    i_complexity: float


def artificial_system(
    *, lexemes: int = 1000, slots: int = 5, classes: int = 2, suppletive: float = 0, seed: int = 0
) -> ArtificialSystem:
    """Random stems, each in one of several equally likely inflection classes.

    The root is the bare stem, which says nothing about the class. Every other slot adds a suffix that is
    unique to the slot and the class. With the chance `suppletive`, a lexeme adds them to another random stem.
    """
    rng = np.random.default_rng(seed)
    stems = _distinct_words(lexemes, _STEM_SYLLABLES, rng)
    suffixes = np.reshape(_distinct_words(classes * (slots - 1), 2, rng), (classes, slots - 1))
    endings = [suffixes[rng.integers(classes)].tolist() for _ in stems]
    bases = np.where(rng.random(lexemes) < suppletive, _distinct_words(lexemes, _STEM_SYLLABLES, rng), stems)
    tags = [ROOT_TAGS, *(f"V;SLOT{slot}" for slot in range(1, slots))]
    rows = [
        (stem, form, tag)
        for stem, base, own in zip(stems, bases.tolist(), endings, strict=True)
        for form, tag in zip([stem, *(base + ending for ending in own)], tags, strict=True)
    ]
    bits = math.log2(classes) + suppletive * _STEM_SYLLABLES * math.log2(len(_SYLLABLES))
    bits -= sum(chance * math.log2(chance) for chance in (suppletive, 1 - suppletive) if chance)
    return ArtificialSystem(
        pl.DataFrame(rows, ["lemma", "form", "tags"], orient="row"), bits, bits / (slots - 1)
    )


def _distinct_words(count: int, syllables: int, rng: np.random.Generator) -> list[str]:
    numbers = rng.choice(len(_SYLLABLES) ** syllables, count, replace=False)
    digits = np.transpose(np.unravel_index(numbers, (len(_SYLLABLES),) * syllables))
    return ["".join(_SYLLABLES[digit] for digit in word) for word in digits]
