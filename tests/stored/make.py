"""Store each result that the current format lacks: `python -m tests.stored.make`. All data are invented."""

import importlib
import pkgutil
import random
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import polars as pl

from benchmarks import cases
from brevilex import phonotactics, reconstruction
from brevilex.data.sources import RESULT_FORMAT
from brevilex.results.analysis import describe
from tests.interfaces import brevilex
from tests.stored import NEW_SETS

FOLDER = Path(__file__).parent / f"format-{RESULT_FORMAT}"
SETS = pl.DataFrame(
    {
        "Proto-X": ["pa", "pi", "ka", "ki", "ap", "ik", "ak", None],
        "North": ["fa", "fi", "ka", "ki", "af", "ik", "ak", "if"],
        "South": ["pa", "pi", "ha", "hi", "ap", "ih", "ah", "ip"],
    }
)


def words(_language, count):
    rng, made = random.Random(0), {}
    while len(made) < count:
        made["".join(rng.choices("ptkmnaiu", k=rng.randint(3, 9)))] = None
    return list(made)


def frequency_list(language, count):
    return pl.DataFrame(
        {"word": words(language, count), "frequency": [10**6 // (1 + n) for n in range(count)]}
    )


def keep(name, make):
    if not (FOLDER / name).exists():
        make().save(FOLDER / name, report=False)
    return FOLDER / name


def models():
    """Each has its predictions beside it."""
    for suffix, options in {"": {}, "-rnn": {"model": "rnn", "epochs": 2, "folds": 2}}.items():
        model = keep(f"phonotactics-train{suffix}", partial(phonotactics.train, words("", 40), **options))
        score = partial(phonotactics.score, model, ["pat", "mnik"], positional=True, per_symbol=True)
        keep(f"phonotactics-score{suffix}", score)
    neural = {"strategy": "supervised", "epochs": 30}
    kinds = {"": {"em_rounds": 0}} | {
        f"-{name}": {"model": name, **neural} for name in ("gru", "transformer")
    }
    for suffix, options in kinds.items():
        model = keep(f"reconstruction-train{suffix}", partial(reconstruction.train, SETS, folds=0, **options))
        keep(f"reconstruction-predict{suffix}", partial(reconstruction.predict, model, NEW_SETS))


def small_job(function, make):
    with tempfile.TemporaryDirectory() as folder:
        job = make("small", Path(folder))
        return function(*job.inputs, **job.options)


@mock.patch("benchmarks.cases.compression.words", words)
@mock.patch("benchmarks.cases.phonotactics.frequency_list", frequency_list)
def analyses():
    for module in pkgutil.iter_modules(cases.__path__):
        for function, make in importlib.import_module(f"{cases.__name__}.{module.name}").CASES.items():
            keep(describe(function).command.replace(" ", "-"), partial(small_job, function, make))


def sweep():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words.txt").write_text("pat\ntap\napt\n")
        Path(folder, "s.yaml").write_text(
            "command: phonotactics train\noptions: {lexicon: words.txt}\ngrid: {order: [1, 2]}\n"
        )
        brevilex("sweep", "s.yaml", "--no-report", "--out", FOLDER / "sweep", cwd=folder)


if __name__ == "__main__":
    models()
    analyses()
    if not (FOLDER / "sweep").exists():
        sweep()
