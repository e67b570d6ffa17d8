"""How well traced strokes agree with known ones, which are written in another alphabet."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from brevilex.data.scripts import Symbols
from brevilex.stats.correlation import pearson
from brevilex.stats.intervals import mean_interval

MIN_CHARACTERS = 20


class Agreement(NamedTuple):
    characters: int
    count_r: float
    count_exact: float
    count_error: float
    similarity: float
    similarity_low: float
    similarity_high: float
    control_similarity: float


def agreement(traced: list[Symbols], known: list[Symbols]) -> Agreement:
    """Similarity is 1 minus the edit distance over the longer length.

    Each half of the characters is translated by a key fitted to the other half. The control sets each
    tracing against another character with about as many strokes.
    """
    order = sorted(range(len(known)), key=lambda row: len(known[row]))
    traced, known = [traced[row] for row in order], [known[row] for row in order]
    keys = [_key(traced[1 - half :: 2], known[1 - half :: 2]) for half in (0, 1)]
    translated = [[keys[row % 2].get(symbol, "") for symbol in strokes] for row, strokes in enumerate(known)]
    others = translated[1:] + translated[-2:-1]
    similarities = list(map(Levenshtein.normalized_similarity, traced, translated, strict=True))
    counts, true_counts = np.array(list(map(len, traced))), np.array(list(map(len, known)))
    return Agreement(
        len(known),
        pearson(counts, true_counts),
        float(np.mean(counts == true_counts)),
        float(np.mean(counts - true_counts)),
        float(np.mean(similarities)),
        *mean_interval(similarities),
        float(np.mean(list(map(Levenshtein.normalized_similarity, traced, others, strict=True)))),
    )


def _key(traced: list[Symbols], known: list[Symbols]) -> dict[str, str]:
    """For each known type, the traced type whose count it raises most, by least squares."""
    (kinds, outputs), (types, inputs) = _counts(traced), _counts(known)
    effects = np.linalg.lstsq(inputs, outputs)[0].round(9)
    return {symbol: kinds[best] for symbol, best in zip(types, effects.argmax(axis=1), strict=True)}


def _counts(sequences: list[Symbols]) -> tuple[list[str], NDArray[np.float64]]:
    alphabet = sorted({symbol for sequence in sequences for symbol in sequence})
    return alphabet, np.array(
        [[counts[s] for s in alphabet] for counts in map(Counter, sequences)], np.float64
    )
