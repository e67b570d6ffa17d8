"""Iterated learning: the published grid, the speed-up on two cores, and cost beside the peers.

`python -m benchmarks.iterated_learning [grid|cores|agent|mantel|markov|triangles]` runs one part, or all.
"""

import sys
import tarfile
import time
from functools import partial
from itertools import islice, product

import numpy as np
import polars as pl

from benchmarks.measuring import cpu_seconds, peak_megabytes, reference_data
from brevilex import iterated_learning
from brevilex.core.context import Context
from brevilex.iterated_learning.networks.chain import Transmission, transmit
from brevilex.stats.intervals import mean_interval

CELLS = list(product((4, 8), (200, 512, 715, 1024)))


def grid() -> None:
    """Each cell beside an independent implementation, and the largest gap in standard errors."""
    known = pl.read_csv(reference_data() / "iterated-learning/models/quantifier_grid.csv")
    iterated_learning.quantifiers(trials=2, generations=1)  # compiles the kernels, or loads them
    for scale_init, shuffle in product(("uniform", "ones"), (False, True)):
        total = 0.0
        for epochs, bottleneck in CELLS:
            cell = {"epochs": epochs, "bottleneck": bottleneck}
            seconds, result = cpu_seconds(
                partial(
                    iterated_learning.quantifiers, **cell, shuffle=shuffle, scale_init=scale_init, threads=1
                )
            )
            total += seconds
            row = known.filter(bn_scale_init=scale_init, shuffled=int(shuffle), **cell).row(0, named=True)
            # The published shares cover every generation; the degrees, the last two thirds.
            shares = result.generations.group_by("trial").agg(pl.col("proper_noun", "degenerate").mean())
            figures, gaps = [], []
            for ours in [*result.trials["monotonicity", "quantity"], *shares.drop("trial")]:
                error = np.hypot(ours.std(), row[f"{ours.name}_sd"]) / len(ours) ** 0.5
                gaps.append(abs(ours.mean() - row[ours.name]) / max(error, 1e-4))
                figures.append(f"{ours.name} {ours.mean():.3f} ± {ours.std():.3f} ({row[ours.name]:.3f})")
            print(
                f"{scale_init} {'shuffled' if shuffle else 'plain'} {epochs}/{bottleneck}: "
                f"{', '.join(figures)}, "
                f"threshold {result.threshold:.3f}; gap {max(gaps):.1f} s.e.; {seconds / 60:.3f} ms an agent",
                flush=True,
            )
        print(f"The variant: {total:.0f} CPU s, peak {peak_megabytes():.0f} MB", flush=True)


def cores() -> None:
    """The grid's eight cells at a tenth of their generations, by the clock. It needs an idle machine."""

    def wall_seconds(threads: int) -> float:
        start = time.perf_counter()
        for epochs, bottleneck in CELLS:
            iterated_learning.quantifiers(
                epochs=epochs, bottleneck=bottleneck, generations=30, threads=threads
            )
        return time.perf_counter() - start

    iterated_learning.quantifiers(trials=2, generations=1)
    one, two = wall_seconds(1), wall_seconds(2)
    print(f"One thread {one:.1f} s, two threads {two:.1f} s: {one / two:.2f} times the speed")


def agent() -> None:
    import torch

    from tests.iterated_learning.plain_torch import TorchLearner

    for backend, generations in [("compiled", 100), ("torch", 5)]:
        run = partial(iterated_learning.quantifiers, backend=backend, threads=1)
        run(trials=2, generations=1)
        seconds, _ = cpu_seconds(partial(run, generations=generations))
        print(f"{backend}, 8/512: {1000 * seconds / (200 * generations):.3f} ms an agent, measures included")
    chain = transmit(TorchLearner(), Transmission(512, 8, shuffle=False), [np.random.default_rng(0)])
    next(chain)
    seconds, _ = cpu_seconds(lambda: list(islice(chain, 1)), repeats=3)
    print(f"Plain torch {torch.__version__}, one agent at a time: {100 * seconds:.1f} ms, no measures")


def mantel() -> None:
    from skbio.stats.distance import DistanceMatrix
    from skbio.stats.distance import mantel as peer

    from brevilex.iterated_learning.experiments.distances import form_distances
    from brevilex.iterated_learning.experiments.mantel import mantel_p

    rng = np.random.default_rng(0)
    for items, repeats in [(48, 7), (500, 2)]:
        words = ["".join(rng.choice(list("ptkaiu"), rng.integers(3, 9))) for _ in range(items)]
        forms, points = form_distances(words, "longer"), rng.random((items, 3))
        meanings = np.linalg.norm(points[:, None] - points, axis=2)
        ours, p = cpu_seconds(partial(mantel_p, forms, meanings, 10_000, Context(threads=1), "test"), repeats)
        pair = DistanceMatrix(forms), DistanceMatrix(meanings)
        theirs, found = cpu_seconds(partial(peer, *pair, permutations=10_000, alternative="greater"), repeats)
        print(
            f"Mantel, {items} items: {1000 * ours:.1f} ms (p = {p:.3f}); scikit-bio {1000 * theirs:.1f} ms "
            f"(p = {found[1]:.3f}); {theirs / ours:.1f} times as fast"
        )


def markov() -> None:
    states, rng = np.arange(100_000), np.random.default_rng(0)
    neighbors = {
        "a walk on a line": np.clip(states + np.array([[-1], [1]]), 0, states[-1]),
        "three random successors": np.vstack(
            [np.roll(states, 1), rng.integers(len(states), size=(2, len(states)))]
        ),
    }
    for name, targets in neighbors.items():
        moves = pl.DataFrame({"from": np.tile(states, len(targets)), "to": targets.ravel()})
        counts = moves.group_by("from", "to", maintain_order=True).len("count")
        seconds, result = cpu_seconds(partial(iterated_learning.markov, counts, normalize=True, threads=1))
        print(f"100,000 states, {name}: {seconds:.1f} CPU s, |λ₂| = {result.second_eigenvalue:.12f}")


def triangles() -> None:
    """What the words encode in Carr et al. (2017), on the triangles that were new in each generation."""
    rows = []
    with tarfile.open(reference_data() / "iterated-learning/carr2017/experiments_1_3.tar.gz") as archive:
        for member in archive:
            if member.isfile() and member.name.endswith("d"):
                *_, chain, generation = member.name.removesuffix("d").split("/")
                for line in archive.extractfile(member):
                    word, *corners = line.decode().split("\t")[:4]
                    shape = _triangle(np.array([corner.split(",") for corner in corners], float))
                    rows.append({"chain": chain, "generation": generation, "word": word, **shape})
    features = ["thinness:numeric", "area:numeric", "x:numeric", "y:numeric", "direction:circular"]
    scores = iterated_learning.measure(rows, feature=features, permutations=0).feature_structure
    late = scores.filter(pl.col("generation") > 5).group_by("feature", "chain", maintain_order=True).mean()
    for (feature,), own in late.group_by("feature", maintain_order=True):
        z, (low, high) = own["mantel_z"].mean(), mean_interval(own["mantel_z"])
        print(f"{feature}, generations 6 to 10 of {own.height} chains: z = {z:.1f} ({low:.1f} to {high:.1f})")


def _triangle(corners: np.ndarray) -> dict[str, float]:
    """Thinness is 0 if the sides are equal. The direction is from the center to the first corner."""
    sides, center = corners - np.roll(corners, 1, axis=0), corners.mean(axis=0)
    area, perimeter = abs(np.linalg.det(sides[:2])) / 2, np.linalg.norm(sides, axis=1).sum()
    return {
        "thinness": 1 - area * 12 * 3**0.5 / perimeter**2,
        "area": area,
        "x": center[0],
        "y": center[1],
        "direction": np.degrees(np.arctan2(*(corners[0] - center))),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, grid, agent, mantel, markov, triangles)}
    for name in sys.argv[1:] or parts:
        parts[name]()
