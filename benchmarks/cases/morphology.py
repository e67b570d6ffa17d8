"""Jobs for the morphology service, on artificial systems from a seed that no test uses."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import Job, Size
from brevilex.morphology import artificial_system, complexity, entropy, inflect, tradeoff
from brevilex.results.result import Result

_SEED = 1905
_LEXEMES_AND_SLOTS = {"small": (24, 3), "usual": (1000, 20), "large": (10_000, 20)}


def _written(rows: pl.DataFrame, path: Path) -> Path:
    rows.write_csv(path, separator="\t")
    return path


def _forms(lexemes: int, slots: int) -> pl.DataFrame:
    return artificial_system(lexemes=lexemes, slots=slots, classes=6, suppletive=0.02, seed=_SEED).forms


def _paradigms(size: Size, folder: Path) -> Job:
    lexemes, slots = _LEXEMES_AND_SLOTS[size]
    return Job(
        f"{lexemes:,} lexemes of {slots} slots", [_written(_forms(lexemes, slots), folder / "verbs.tsv")]
    )


def _one_of_several_files(size: Size, folder: Path) -> Job:
    job = _paradigms(size, folder)
    return Job(job.about, [[folder / "verbs.tsv"]])


def _typology(size: Size, folder: Path) -> Job:
    systems, rng = {"small": 12, "usual": 60, "large": 600}[size], np.random.default_rng(_SEED)
    further, bits = np.exp(rng.uniform(0.5, 4.5, systems)), rng.lognormal(1, 0.6, systems)
    genus = rng.integers(systems // 2, size=systems)
    points = pl.DataFrame(
        {
            "system": [f"language {number}" for number in range(systems)],
            "e_complexity": 1 + further,
            "i_complexity": bits / further,
            "i_matched": bits / 3 * rng.lognormal(0, 0.3, systems),
            "family": genus // 3,
            "genus": genus,
        }
    )
    options = {"permutations": 500} if size == "small" else {}
    return Job(f"{systems} systems", [_written(points, folder / "systems.tsv")], options)


def _scattered_cells(size: Size, folder: Path) -> Job:
    known = {"small": 40, "usual": 1000, "large": 10_000}[size]
    forms = _forms(known, 3 if size == "small" else 20).sample(known + known // 5, shuffle=True, seed=_SEED)
    files = [_written(forms[:known], folder / "known.tsv"), _written(forms[known:], folder / "query.tsv")]
    return Job(f"{known:,} forms to learn from, {known // 5:,} to predict", files)


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {
    complexity: _one_of_several_files,
    tradeoff: _typology,
    entropy: _paradigms,
    inflect: _scattered_cells,
}
