"""Jobs on wordfreq's lists of languages that the service was not developed on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import Job, Size
from brevilex import phonotactics
from brevilex.phonotactics.examples import frequency_list, invented_text
from brevilex.results.result import Result

LANGUAGES = ("fi", "hu", "uk", "ca", "nb", "mk", "sl", "lv", "id", "tr")
FEW = 40


def _scaled(size: Size, usual: int, small: int = FEW) -> int:
    return {"small": small, "usual": usual, "large": 10 * usual}[size]


def _written(table: pl.DataFrame, path: Path) -> Path:
    table.write_csv(path, separator="\t")
    return path


def _lexicon(folder: Path, words: int, language: str = "fi") -> Path:
    return _written(frequency_list(language, words), folder / f"{language}.tsv")


def _model(size: Size, folder: Path) -> Path:
    """Of the first 25,000 Finnish words. A small job has a small one, to keep beside its result."""
    lexicon = frequency_list("fi", 200 if size == "small" else 25_000)
    return phonotactics.train(lexicon).save(folder / "model", report=False)


def _text(size: Size, folder: Path) -> Job:
    tokens = _scaled(size, 1_000_000, 800)
    lexicon = frequency_list("uk", FEW if size == "small" else 300_000)
    (folder / "text.txt").write_text(invented_text(lexicon, tokens, np.random.default_rng(1)), "utf-8")
    return Job(f"{tokens:,} tokens", [folder / "text.txt"])


def _whole_lexicon(usual: int) -> Callable[[Size, Path], Job]:
    def job(size: Size, folder: Path) -> Job:
        words = _scaled(size, usual)
        return Job(f"{words:,} words", [_lexicon(folder, words)])

    return job


def _analyze(size: Size, folder: Path) -> Job:
    words, languages = FEW if size == "small" else 25_000, LANGUAGES[: _scaled(size, 1, 1)]
    return Job(f"{len(languages)} × {words:,} words", [[_lexicon(folder, words, code) for code in languages]])


def _score(size: Size, folder: Path) -> Job:
    words = _scaled(size, 50_000)
    return Job(f"{words:,} words", [_model(size, folder), _lexicon(folder, words)])


def _sample(size: Size, folder: Path) -> Job:
    count = _scaled(size, 2000, 20)
    return Job(f"{count:,} nonwords", [_model(size, folder)], {"count": count})


def _behavior(size: Size, folder: Path) -> Job:
    """Invented times, five for each item."""
    items = frequency_list("fi", _scaled(size, 2000)).select("word")
    trials = pl.concat([items] * (1 if size == "small" else 5))
    noise = np.random.default_rng(1).normal(0, 80, len(trials))
    trials = trials.with_columns(rt=(500 + 15 * pl.col("word").str.len_chars() + noise).round())
    return Job(f"{len(items):,} items", [_model(size, folder), _written(trials, folder / "trials.tsv")])


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {
    phonotactics.analyze: _analyze,
    phonotactics.behavior: _behavior,
    phonotactics.neighbors: _whole_lexicon(10_000),
    phonotactics.prepare: _text,
    phonotactics.sample: _sample,
    phonotactics.score: _score,
    phonotactics.surprisal: _text,
    phonotactics.train: _whole_lexicon(50_000),
}
