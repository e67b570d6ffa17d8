"""A tree of sounds by their embeddings, and which of its joins training has made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

ALPHA = 0.05
UNTRAINED_TABLES = 999


def cluster(
    sounds: Sequence[str], vectors: NDArray[Any], rng: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every join with its p, and the groups with a p of at most `ALPHA`.

    Embeddings start as standard normal vectors, and those also make a tree. Each join is compared with the
    strongest one of each such tree, so that an untrained network shows any group at all with chance `ALPHA`.
    """
    tree, strengths = _tree(vectors)
    by_chance = np.array(
        [_tree(rng.standard_normal(vectors.shape))[1].max() for _ in range(UNTRAINED_TABLES)]
    )
    # Two centered vectors are always opposite, give or take a rounding error.
    p = (1 + (by_chance >= strengths[:, None] - 1e-9).sum(axis=1)) / (1 + UNTRAINED_TABLES)
    members = list(sounds)
    for first, second in tree[:, :2].astype(int):
        members.append(f"{members[first]} {members[second]}")
    clusters = pl.DataFrame(tree, ["first", "second", "distance", "sounds"], orient="row").with_columns(
        pl.col("first", "second", "sounds").cast(pl.Int64), p=p
    )
    groups = clusters.select(members=pl.Series(members[len(sounds) :]), distance="distance", p="p")
    return clusters, groups.filter(pl.col("p") <= ALPHA)


def _tree(vectors: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """SciPy's linkage matrix, and each join's mean cosine in units of its standard error."""
    from scipy.cluster.hierarchy import linkage

    # A drift that all sounds share groups none of them.
    tree = linkage(vectors - vectors.mean(axis=0, dtype=np.float64), "average", "cosine")
    sizes = np.append(np.ones(len(vectors)), tree[:, 3])
    pairs = sizes[tree[:, :2].astype(int)].prod(axis=1)
    return tree, (1 - tree[:, 2]) * np.sqrt(pairs * vectors.shape[1])
