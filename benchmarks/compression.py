"""Library learning: quality and cost on simplified Chinese, beside Stitch and byte-pair encoding.

Name sections to run only those: images, stages, peers, scale, learning, seeds, programs.
"""

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import wordfreq

from benchmarks.measuring import cpu_seconds, peak_megabytes, reference_data
from benchmarks.older_peers import in_older_python, stitch_length
from brevilex import compression
from brevilex.compression.lattice import build_lattice
from brevilex.compression.search import learn_library
from brevilex.core.context import Context
from brevilex.data.scripts import Symbols, read_script
from brevilex.stats.correlation import pearson

SEEDS = 5
PERMUTATIONS = 39
ERAS = ["Oracle", "Bronze", "Seal", "Traditional", "Simplified"]


def brevilex_length(sequences: list[Symbols], templates: bool = False) -> int:
    context = Context(threads=1)
    return learn_library(
        build_lattice(sequences, context), context.rng("library"), context, templates=templates
    ).description_length


def byte_pair_length(sequences: list[Symbols]) -> int:
    """Merge until no pair repeats, as Re-Pair does. Merges used once are written out, which favours it."""
    from tokenizers import Tokenizer, models, trainers

    assert all(len(symbol) == 1 for sequence in sequences for symbol in sequence)
    words = ["".join(sequence) for sequence in sequences]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.train_from_iterator(
        words, trainers.BpeTrainer(vocab_size=10**6, min_frequency=2, show_progress=False)
    )
    bodies = {"".join(pair): pair for pair in reversed(json.loads(tokenizer.to_str())["model"]["merges"])}
    uses = Counter(token for word in words for token in tokenizer.encode(word).tokens)
    for rule in sorted(bodies, key=len, reverse=True):
        if uses[rule]:
            uses.update(bodies[rule])
    return uses.total() - sum(uses[rule] == 1 for rule in bodies)


def timed(label: str, sequences: list[Symbols], peers: tuple[str, ...] = ()) -> None:
    brevilex_length(sequences[:200], templates=True)  # loads or compiles the kernels
    runs = {
        "plain": partial(cpu_seconds, partial(brevilex_length, sequences), 3 if len(sequences) < 1000 else 1),
        "templates": partial(cpu_seconds, partial(brevilex_length, sequences, templates=True)),
        "tokenizers": partial(cpu_seconds, partial(byte_pair_length, sequences)),
        "stitch_core": partial(in_older_python, stitch_length, sequences),
    }
    for name in "plain", "templates", *peers:
        seconds, length = runs[name]()
        print(
            f"{label:22} {name:12} length {length:7,} {seconds:7.3f} CPU s, {peak_megabytes():.0f} MB so far"
        )


def learning(folder: Path) -> None:
    corpus = folder / "simplified.jsonl.gz"
    for options in {}, {"templates": False}, {"objective": "bits", "shuffles": 0}:
        learn = partial(compression.learn, corpus, radicals=folder / "radicals201.tsv", threads=1, **options)
        seconds, result = cpu_seconds(learn)
        print(options, f"{seconds:.1f} CPU s", result.summary, result.span_scores.rows(), sep="\n")
        print(result.radical_scores.rows())
    other = compression.learn(folder / "simplified_cjklib.jsonl.gz", shuffles=0)
    print(f"cjklib: F1 {other.span_f1:.1f}, {other.span_f1_with_root:.1f} with root")
    script = read_script(corpus, {})
    rows = list(zip(script.ids, map(" ".join, script.sequences), strict=True))
    library = compression.learn([row for number, row in enumerate(rows) if number % 10], shuffles=0)
    print("Every tenth character held out:", compression.parse(library, rows[::10]).summary)


def seeds(folder: Path) -> None:
    learn = partial(compression.learn, folder / "simplified.jsonl.gz", radicals=folder / "radicals201.tsv")
    runs = pl.DataFrame([learn(shuffles=0, seed=seed).summary for seed in range(SEEDS)])
    for figure in runs.select("description_length", "span_f1", "radicals_found", "library_precision"):
        print(f"{figure.name}: {figure.min():g} to {figure.max():g}")


def peers(folder: Path) -> None:
    sequences = read_script(folder / "simplified.jsonl.gz", {}).sequences
    timed("all characters", sequences, ("tokenizers",))
    timed("every 13th character", sequences[::13], ("tokenizers", "stitch_core"))


def scale(folder: Path) -> None:
    words = [tuple(word) for word in wordfreq.top_n_list("en", 100_000)]
    timed("10,000 English words", words[::10])
    timed("100,000 English words", words)


def stages(folder: Path) -> None:
    order = ["traditional", "simplified"]
    seconds, result = cpu_seconds(
        partial(
            compression.compare, folder / "pairs.tsv.gz", order=order, permutations=PERMUTATIONS, threads=1
        )
    )
    print(
        f"{seconds:.0f} CPU s",
        result.summary,
        *result.stages.to_dicts(),
        *result.contrasts.to_dicts(),
        sep="\n",
    )
    print(*result.components.drop("source", "target").head(30).rows(), sep="\n")


def images(folder: Path) -> None:
    glyphs, known = folder / "han2022_glyphs.tar.gz", compression.chinese_strokes()
    seconds, traced = cpu_seconds(
        partial(compression.trace, glyphs, names="{id}_{stage}_*", known=known, threads=1)
    )
    published = pl.read_csv(folder / "han2022_complexity_change.csv.gz", columns=["image_path", "complexity"])
    both = traced.strokes.join(published.unique("image_path"), left_on="image", right_on="image_path")
    print(f"Traced in {seconds:.0f} CPU s", *traced.agreement.to_dicts(), sep="\n")
    ours, theirs = both["perimetric"].to_numpy(), both["complexity"].to_numpy()
    # The thinning was chosen on a seventh of the images. Which is not on record, so leave out each in turn,
    # and then the seventh that adds most to the correlation.
    rest = [
        pearson(np.delete(ours, slice(k, None, 7)), np.delete(theirs, slice(k, None, 7))) for k in range(7)
    ]
    a, b = ((values - values.mean()) / values.std() for values in (ours, theirs))
    worst = np.argsort(a * b - pearson(a, b) * (a * a + b * b) / 2)[: 6 * len(a) // 7]
    print(f"Han et al., {both.height} images: r = {pearson(ours, theirs):.3f}")
    print(f"Six sevenths: {min(rest):.3f} to {max(rest):.3f}; at worst {pearson(a[worst], b[worst]):.3f}")
    print(both.group_by("stage").agg(pl.mean("perimetric", "complexity")).rows())
    result = compression.compare(traced, order=ERAS, permutations=PERMUTATIONS, threads=1)
    print(result.summary, *result.stages.to_dicts(), *result.contrasts.to_dicts(), sep="\n")


def programs(folder: Path) -> None:
    for corpus in sorted((folder / "stitch").glob("*.json")):
        print(corpus.stem, compression.abstract(corpus, shuffles=0).summary)


if __name__ == "__main__":
    for section in images, stages, peers, scale, learning, seeds, programs:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section(reference_data() / "compression")
