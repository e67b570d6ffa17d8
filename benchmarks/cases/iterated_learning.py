"""The jobs of iterated learning, on generated data."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cases import Job, Size
from brevilex import iterated_learning
from brevilex.iterated_learning.examples import invented_chains
from brevilex.results.result import Result

_SEED = 2027


def measure(size: Size, folder: Path) -> Job:
    chains, generations, levels = {
        "small": (2, 3, (2, 3)),
        "usual": (16, 10, (3, 3, 3)),
        "large": (160, 10, (3, 3, 3)),
    }[size]
    features = {
        name: list("abc"[:count]) for name, count in zip(("shape", "color", "motion"), levels, strict=False)
    }
    table = invented_chains(np.random.default_rng(_SEED), chains, generations, features)
    table.write_csv(path := folder / "chains.csv")
    return Job(f"{chains} chains of {generations} generations, {np.prod(levels)} meanings", [path])


def markov(size: Size, folder: Path) -> Job:
    """Counts of moves. Each state leads to the next one and to two at random."""
    states = np.arange({"small": 6, "usual": 10_000, "large": 100_000}[size])
    rng = np.random.default_rng(_SEED)
    targets = np.concatenate([np.roll(states, -1), rng.integers(len(states), size=2 * len(states))])
    moves = {"from": np.tile(states, 3), "to": targets, "count": rng.integers(1, 50, len(targets))}
    pl.DataFrame(moves).write_csv(path := folder / "moves.csv")
    return Job(f"{len(states):,} states", [path], {"normalize": True})


def bayes(size: Size, folder: Path) -> Job:
    languages, kinds, observations = {"small": (4, 3, 3), "usual": (50, 8, 10), "large": (500, 8, 10)}[size]
    rng = np.random.default_rng(_SEED)
    likelihood = rng.dirichlet(np.ones(kinds), languages)
    table = {
        "language": [f"L{number}" for number in range(languages)],
        "prior": rng.dirichlet(np.ones(languages)),
        **{f"utterance {kind}": likelihood[:, kind] for kind in range(kinds)},
    }
    pl.DataFrame(table).write_csv(path := folder / "languages.csv")
    return Job(f"{languages} languages, {observations} observations", [path], {"observations": observations})


def quantifiers(size: Size, _folder: Path) -> Job:
    trials, generations = {"small": (2, 5), "usual": (4, 300), "large": (40, 300)}[size]
    return Job(
        f"{trials} trials of {generations} generations",
        options={"trials": trials, "generations": generations},
    )


def truth_tables(size: Size, folder: Path) -> Job:
    """Each quantifier holds for some sizes of model, chosen at random."""
    count, members = {"small": (4, 5), "usual": (100, 10), "large": (1_000, 10)}[size]
    models = np.arange(2**members)
    holds = np.random.default_rng(_SEED).integers(2, size=(count, members + 1))[:, np.bitwise_count(models)]
    table = {"model": [f"{model:0{members}b}" for model in models]}
    table |= {f"Q{number}": truths for number, truths in enumerate(holds)}
    pl.DataFrame(table).write_csv(path := folder / "quantifiers.csv")
    return Job(f"{count:,} quantifiers over {len(models):,} models", [path])


CASES: dict[Callable[..., Result], Callable[[Size, Path], Job]] = {
    iterated_learning.measure: measure,
    iterated_learning.markov: markov,
    iterated_learning.bayes: bayes,
    iterated_learning.quantifiers: quantifiers,
    iterated_learning.truth_tables: truth_tables,
}
