"""Checking a dictionary of made-up words, with unsegmented IPA and counts."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import Job, Size
from benchmarks.reading import LETTERS, SOUNDS, made_up
from brevilex.check import check
from brevilex.results.result import Result


def _dictionary(size: Size, folder: Path) -> Job:
    rows = {"small": 40, "usual": 50_000, "large": 500_000}[size]
    rng = np.random.default_rng(1)
    columns = {"word": made_up(LETTERS, rows, rng), "ipa": "/ˈ" + made_up(SOUNDS, rows, rng) + "/"}
    table = pl.DataFrame(columns).with_columns(count=10**7 // np.arange(1, rows + 1))
    table.write_csv(folder / "dictionary.csv")
    return Job(f"{rows:,} words in IPA", [folder / "dictionary.csv"])


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {check: _dictionary}
