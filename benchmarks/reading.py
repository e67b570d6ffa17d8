"""How fast lexicons are read: `python -m benchmarks.reading`. It needs no reference data."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import cpu_seconds, peak_megabytes
from brevilex.data.lexicons import read_lexicon

LINES = 1_000_000
LETTERS = list("abcdefghijklmnoprstuvyzčėšž")
SOUNDS = [*"ptkbdɡmnŋszʃʒlraeiouəɛɔ", "t͡ʃ", "pʰ", "aː", "iː", "ã", "ɛ̃"]


def made_up(symbols: list[str], count: int, rng: np.random.Generator, between: str = "") -> pl.Series:
    """Words of 4 to 12 symbols."""
    picks = pl.Series(symbols).gather(rng.integers(len(symbols), size=12 * count))
    words = pl.DataFrame({"word": picks.reshape((count, 12)).arr.to_list(), "n": rng.integers(4, 13, count)})
    return words.select(pl.col("word").list.head("n").list.join(between)).to_series()


def write_lexicons(folder: Path) -> None:
    rng = np.random.default_rng(0)
    words, counts = made_up(LETTERS, LINES, rng), 10**8 // np.arange(1, LINES + 1)
    counted = pl.DataFrame({"word": words, "count": counts})
    counted.write_csv(folder / "word count", separator=" ", include_header=False)
    counted.with_columns(pl.col("count") / 7).write_csv(folder / "quoted CSV", quote_style="non_numeric")
    spaced = pl.DataFrame({"word": words, "ipa": made_up(SOUNDS, LINES, rng, " ")})
    spaced.write_csv(folder / "WikiPron", separator="\t", include_header=False)
    counted.with_columns(ipa="/ˈ" + made_up(SOUNDS, LINES, rng) + "/").write_csv(
        folder / "raw IPA", separator="\t"
    )


def measure(path: Path) -> None:
    seconds, lexicon = cpu_seconds(lambda: read_lexicon(path, {}))
    print(f"{path.name}: {lexicon.reading.rows:,} rows, {seconds:.2f} CPU s, {peak_megabytes():.0f} MB")


def in_own_process(*arguments: str | Path) -> None:
    """So that each peak of memory is one file's."""
    subprocess.run([sys.executable, "-m", "benchmarks.reading", *arguments], check=True)


def main(arguments: list[str]) -> None:
    if arguments:
        {"write": write_lexicons, "measure": measure}[arguments[0]](Path(arguments[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        in_own_process("write", folder)
        for path in sorted(Path(folder).iterdir()):
            in_own_process("measure", path)


if __name__ == "__main__":
    main(sys.argv[1:])
