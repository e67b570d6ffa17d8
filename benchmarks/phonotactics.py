"""Phonotactics beside its peers, in CPU seconds with the kernels cached. Name parts to run only those."""

import lzma
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from benchmarks.measuring import cpu_seconds, peak_megabytes, reference_data
from benchmarks.older_peers import in_older_python, kenlm_scores
from brevilex import phonotactics
from brevilex.phonotactics.examples import invented_text
from brevilex.phonotactics.model import _opened
from brevilex.stats.intervals import mean_interval

DATA = reference_data() / "phonotactics"


def lines(name: str) -> list[str]:
    return lzma.decompress((DATA / "frequency" / name).read_bytes()).decode().split("\n")[:-1]


def accepted(language: str) -> list[str]:
    rows = zip(lines(f"{language}_50k.txt.xz"), lines(f"aspell_mask/{language}.txt.xz"), strict=True)
    return [line for line, flag in rows if flag == "1"]


def words_of(rows: list[str]) -> list[str]:
    return [row.split(" ")[0] for row in rows]


def scoring(folder: Path) -> None:
    words = words_of(lines("lt_full.txt.xz"))
    seconds, model = cpu_seconds(lambda: phonotactics.train(words), 3)
    print(f"train {len(words):,} words, held-out scores included: {seconds:.2f} s")
    model.save(folder / "model", report=False)
    arpa = str(folder / "model/model.arpa")

    def ours(per_symbol: bool) -> phonotactics.Scores:
        _opened.cache_clear()
        return phonotactics.score(folder / "model", words, per_symbol=per_symbol)

    for per_symbol in (True, False):
        our_seconds, result = cpu_seconds(partial(ours, per_symbol), 5)
        their_seconds, expected = in_older_python(kenlm_scores, arpa, words, per_symbol, repeats=3)
        print(
            f"load and score{', per symbol' * per_symbol}: {our_seconds:.3f} s; kenlm {their_seconds:.3f} s; "
            f"{their_seconds / our_seconds:.1f} times faster"
        )
    # kenlm is given the words as they are, and we normalise them.
    comparable = (result.scores["length"] == result.scores["word"].str.len_chars()).to_numpy()
    errors = np.abs(result.scores["pic_bits"].to_numpy() * np.log10(2) + expected)[comparable]
    print(f"  largest difference over {len(errors):,} words: {errors.max():.1e} in log10")


def neighbors(_: Path) -> None:
    words = words_of(accepted("en"))[:25_000]
    seconds, result = cpu_seconds(lambda: phonotactics.neighbors(words, old20=False), 5)

    def theirs() -> list[int]:
        near = partial(
            process.cdist, choices=words, scorer=Levenshtein.distance, score_cutoff=1, dtype=np.uint8
        )
        blocks = (near(words[first : first + 2500]) for first in range(0, len(words), 2500))
        return np.concatenate([np.count_nonzero(block == 1, axis=1) for block in blocks]).tolist()

    their_seconds, expected = cpu_seconds(theirs)
    assert result.neighborhoods["neighbors"].to_list() == expected
    print(
        f"neighbours: {seconds:.3f} s; cdist {their_seconds:.2f} s; {their_seconds / seconds:.0f} times "
        "faster"
    )
    seconds, result = cpu_seconds(lambda: phonotactics.neighbors(words), 3)
    their_seconds, distances = cpu_seconds(
        lambda: process.cdist(words, words, scorer=Levenshtein.distance, dtype=np.uint8)
    )
    nearest = np.sort(distances[::50], axis=1)[:, 1:21]
    assert np.allclose(result.neighborhoods["old20"][::50].to_numpy(), nearest.mean(axis=1))
    print(
        f"  with OLD20: {seconds:.2f} s; cdist's distances alone {their_seconds:.2f} s; "
        f"{their_seconds / seconds:.1f} times faster"
    )


def study(folder: Path) -> None:
    expected = pl.read_csv(DATA / "golden/expected_correlations.tsv", separator="\t")
    expected = expected.filter(order=5, scoring="10_fold", end_marker=1)
    paths = [folder / f"{language}.txt" for language in expected["lang"]]
    for path in paths:
        path.write_text("\n".join(accepted(path.stem)), "utf-8")
    phonotactics.analyze(paths[0], resamples=1)
    for resamples in (0, 2500):
        seconds, result = cpu_seconds(partial(phonotactics.analyze, paths, resamples=resamples))
        print(f"analyze {len(paths)} languages, {resamples:,} resamples: {seconds:.1f} s")
    columns = expected.columns[5:]
    error = np.abs(result.correlations[columns].to_numpy() - expected[columns].to_numpy()).max()
    print(f"  largest difference from the expected correlations: {error:.5f}")
    print(
        f"  PIC beats length in {result.pic_beats_length}; mean rho of density {result.mean_rho_density:.3f}"
    )
    preset = phonotactics.analyze(paths, preset="published", resamples=0)
    for name, found in ("defaults", result), ("preset", preset):
        for language, length, pic in found.correlations.select("lexicon", "rho_length", "rho_pic").rows():
            print(f"  {name}, {language}: length {length:.3f}, PIC {pic:.3f}")


def recurrent(_: Path) -> None:
    """Every tenth of the 10,000 most frequent words is kept from both models."""
    for language in ("en", "de", "cs"):
        words = words_of(accepted(language))[:10_000]
        training, bits = [word for rank, word in enumerate(words) if rank % 10], {}
        for kind in ("ngram", "rnn"):
            seconds, model = cpu_seconds(partial(phonotactics.train, training, model=kind))
            scores = phonotactics.score(model, words[::10])
            bits[kind] = scores.scores["pic_bits"].to_numpy()
            print(
                f"{language} {kind}: {scores.mean_pic_bits:.2f} bits, trained in {seconds:.2f} s; "
                f"held_out_bits {scores.mean_held_out_bits:.2f} for these and "
                f"{model.mean_held_out_bits:.2f} for training words"
            )
        low, high = mean_interval(bits["rnn"] - bits["ngram"])
        print(f"  rnn minus ngram, 95% interval: {low:.2f} to {high:.2f}", flush=True)


def surprisal(folder: Path) -> None:
    """Words drawn independently by their Lithuanian frequencies repeat fewer n-grams than real text does."""
    words, counts = zip(*(line.split(" ") for line in lines("lt_full.txt.xz")), strict=True)
    lexicon = pl.DataFrame({"word": words, "frequency": map(float, counts)})
    lexicon, rng = lexicon.filter(pl.col("word").str.contains(r"^\p{L}+$")), np.random.default_rng(0)
    with (folder / "text.txt").open("w", encoding="utf-8") as stream:
        stream.writelines(invented_text(lexicon, 10**6, rng) for _ in range(50))
    seconds, result = cpu_seconds(lambda: phonotactics.surprisal(folder / "text.txt"))
    print(f"surprisal of {result.tokens:,} tokens: {seconds:.0f} s")


def large_alphabet(_: Path) -> None:
    rng, chances = np.random.default_rng(0), 1 / np.arange(10, 11_182)
    drawn = 0xAC00 + rng.choice(len(chances), (100_000, 4), p=chances / chances.sum())
    words = {"".join(map(chr, row[: 2 + rank % 3])): 10**6 // (rank + 1) for rank, row in enumerate(drawn)}

    def work() -> None:
        model = phonotactics.train(words)
        phonotactics.score(model, list(words), positional=True)
        phonotactics.sample(model)
        phonotactics.neighbors(words, old20=False)
        phonotactics.analyze(words, resamples=0)

    print(f"five commands on {len(words):,} words of Hangul syllables: {cpu_seconds(work)[0]:.1f} s")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (large_alphabet, scoring, neighbors, study, recurrent, surprisal)
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
        print(f"  peak memory so far: {peak_megabytes():.0f} MB", flush=True)
