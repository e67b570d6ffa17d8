"""Jobs on an artificial family, with a seed that nothing was tuned to."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.cases import Job, Size
from brevilex import reconstruction
from brevilex.reconstruction.artificial import SOUND_CHANGES, artificial_family, as_table, with_questions
from brevilex.results.result import Result

SETS: dict[Size, int] = {"small": 24, "usual": 250, "large": 2500}
SEED = 2027


def _write(table: pl.DataFrame, path: Path) -> Path:
    table.write_csv(path, separator="\t")
    return path


def _reconstructed(size: Size) -> pl.DataFrame:
    return as_table(artificial_family(SETS[size], seed=SEED).truth)


def _model_and_new_sets(size: Size, folder: Path, *, neural: bool = False) -> list[Path]:
    taught = min(SETS[size], 100)
    sets = artificial_family(taught + SETS[size], seed=SEED).truth
    table = as_table(sets[:taught])
    model = reconstruction.train(table, model="gru", epochs=5) if neural else reconstruction.train(table)
    model.save(folder / "model", report=False)
    return [folder / "model", _write(as_table(sets[taught:]), folder / "new.tsv")]


def train(size: Size, folder: Path) -> Job:
    labeled = max(SETS[size] // 4, 16)
    table = as_table(artificial_family(SETS[size], labeled=labeled, seed=SEED).sets)
    return Job(f"{SETS[size]:,} sets, {labeled} reconstructed", [_write(table, folder / "sets.tsv")])


def apply_model(size: Size, folder: Path) -> Job:
    return Job(f"{SETS[size]:,} sets", _model_and_new_sets(size, folder))


def correspondences(size: Size, folder: Path) -> Job:
    return Job(f"{SETS[size]:,} sets", [_write(_reconstructed(size), folder / "sets.tsv")])


def reflexes(size: Size, folder: Path) -> Job:
    languages = list(SOUND_CHANGES)[: 1 if size == "small" else 3]
    table = with_questions(_reconstructed(size), languages)
    gaps = sum((table[language] == "?").sum() for language in languages)
    return Job(f"{gaps:,} gaps in {SETS[size]:,} sets", [_write(table, folder / "sets.tsv")])


def probe(size: Size, folder: Path) -> Job:
    return Job(f"{SETS[size]:,} sets", _model_and_new_sets(size, folder, neural=True))


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {
    reconstruction.train: train,
    reconstruction.predict: apply_model,
    reconstruction.evaluate: apply_model,
    reconstruction.correspondences: correspondences,
    reconstruction.reflexes: reflexes,
    reconstruction.probe: probe,
}
