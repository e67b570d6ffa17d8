"""Small input files for the manual: real word frequencies, and invented ratings and text."""

from itertools import product

import numpy as np
import polars as pl

STIMULI = ("window", "garden", "pencil", "elephant", "umbrella", "mountain")
ITEMS = ("ground", "depth", "blick", "wug", "bnick", "ftrzg")
_LANGUAGES = {"english": "en", "german": "de", "czech": "cs"}
_WORDS, _WORDS_IN_LINE = 25_000, 20
_ONSETS = ("pr", "st", "bl", "sn", "thr", "tw", "dw", "shr", "vl", "bn", "zm", "tl")
_RIMES = ("eb", "oin", "osh", "ulm", "afe")


def examples() -> dict[str, bytes]:
    lexicons = {name: frequency_list(code) for name, code in _LANGUAGES.items()}
    english, rng = lexicons["english"], np.random.default_rng(0)
    files = {f"{name}.tsv": table.write_csv(separator="\t") for name, table in lexicons.items()}
    files |= {
        "stimuli.txt": "\n".join([*STIMULI, ""]),
        "items.txt": "\n".join([*ITEMS, ""]),
        "invented-ratings.csv": _invented_ratings(english["word"], rng).write_csv(),
        "invented-text.txt": invented_text(english.head(5000), 50_000, rng),
    }
    return {name: text.encode() for name, text in files.items()}


def frequency_list(language: str, size: int = _WORDS) -> pl.DataFrame:
    """wordfreq's commonest words that are all letters, with their occurrences in a billion."""
    import wordfreq

    bands = wordfreq.get_frequency_list(language, "small" if size <= _WORDS else "best")
    counts = [round(wordfreq.cB_to_freq(-band) * 1e9) for band in range(len(bands))]
    table = pl.DataFrame({"word": pl.Series(bands, dtype=pl.List(pl.String)), "frequency": counts})
    table = table.explode("word", empty_as_null=False)
    return table.filter(pl.col("word").str.contains(r"^\p{L}+$")).head(size)


def invented_text(lexicon: pl.DataFrame, tokens: int, rng: np.random.Generator) -> str:
    """Words drawn independently by their frequencies, so that a context tells nothing."""
    counts = lexicon["frequency"].to_numpy()
    drawn = lexicon["word"].gather(rng.choice(len(counts), tokens, p=counts / counts.sum()))
    lines = drawn.reshape((-1, _WORDS_IN_LINE)).arr.join(" ")
    return "\n".join([*lines, ""])


def _invented_ratings(words: pl.Series, rng: np.random.Generator) -> pl.DataFrame:
    """From 1 to 7: noise, and more for a nonword whose onset begins many words."""
    appeal = {onset: 2 + np.log10(1 + int(words.str.starts_with(onset).sum())) for onset in _ONSETS}
    rows = [
        (onset + rime, round(float(np.clip(rng.normal(appeal[onset], 0.7), 1, 7)), 1))
        for onset, rime in product(_ONSETS, _RIMES)
        if onset + rime not in words
    ]
    return pl.DataFrame(rows, ["word", "rating"], orient="row")
