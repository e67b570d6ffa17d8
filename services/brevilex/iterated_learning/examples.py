"""Example inputs. The chains, the word orders and the grammars are invented."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

_FEATURES = {
    "shape": ("circle", "square", "triangle"),
    "color": ("black", "blue", "red"),
    "motion": ("bounce", "slide", "spiral"),
}
_SYLLABLES = [consonant + vowel for consonant, vowel in product("hklmnpw", "aeiou")]
_RECALL, _SLIP = 0.7, 0.03

_WORD_ORDERS = b"""\
from,SOV,SVO,VSO
SOV,0.90,0.09,0.01
SVO,0.02,0.93,0.05
VSO,0.01,0.14,0.85
"""
_GRAMMARS = b"""\
language,prior,verb object,object verb
verb-first,0.45,0.95,0.05
verb-last,0.35,0.05,0.95
free,0.20,0.5,0.5
"""


def examples() -> dict[str, bytes]:
    chains = invented_chains(np.random.default_rng(0), chains=8, generations=10)
    return {
        "chains.csv": chains.write_csv().encode(),
        "word-orders.csv": _WORD_ORDERS,
        "grammars.csv": _GRAMMARS,
        "quantifiers.csv": _quantifiers(model_size=6).write_csv().encode(),
    }


def invented_chains(
    rng: np.random.Generator, chains: int, generations: int, features: Mapping[str, Sequence[str]] = _FEATURES
) -> pl.DataFrame:
    """Learners who see half of a language, recall much of that, and make up the rest by analogy."""
    meanings = np.array(list(product(*features.values())))
    rows = [
        (chain + 1, generation, *meaning, "".join(_SYLLABLES[at] for at in word), mark)
        for chain in range(chains)
        for generation, (words, seen) in enumerate(_transmit(rng, meanings, generations))
        for meaning, word, mark in zip(meanings.tolist(), words, seen, strict=True)
    ]
    schema = {"chain": int, "generation": int, **dict.fromkeys(features, str), "form": str, "seen": int}
    return pl.DataFrame(rows, schema, orient="row")


def _transmit(
    rng: np.random.Generator, meanings: np.ndarray, generations: int
) -> Iterator[tuple[np.ndarray, Sequence[int | None]]]:
    """A word has a syllable for each feature, which a learner borrows from a meaning that shares it."""
    count = len(meanings)
    words = rng.integers(len(_SYLLABLES), size=meanings.shape)
    alike = meanings[:, None] == meanings
    yield words, [None] * count
    for _ in range(generations):
        seen = rng.permutation(count) < count // 2
        source = ((alike + rng.random(alike.shape)) * seen[:, None]).argmax(axis=1)
        recalled = seen & (rng.random(count) < _RECALL)
        words = np.where(recalled[:, None], words, np.take_along_axis(words, source, axis=0))
        slips = rng.random(words.shape) < _SLIP
        words[slips] = rng.integers(len(_SYLLABLES), size=slips.sum())
        yield words, seen.astype(int).tolist()


def _quantifiers(model_size: int) -> pl.DataFrame:
    models = np.arange(2**model_size)
    size = np.bitwise_count(models)
    truths = {
        "all": size == model_size,
        "most": 2 * size > model_size,
        "exactly three": size == 3,
        "an even number": size % 2 == 0,
        "John": models % 2 == 1,
    }
    bits = [f"{model:0{model_size}b}" for model in models]
    return pl.DataFrame({"model": bits, **{name: holds.astype(int) for name, holds in truths.items()}})
