"""What kind of quantifier a truth table is. Every model counts equally.

Each function takes truth tables as (quantifier, model) and gives a value for each quantifier.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.iterated_learning.networks.models import Floats, Truths, members

Degrees = NDArray[np.float64]


class Monotonicity(NamedTuple):
    """The four ways of being monotone. The degree of monotonicity is the largest."""

    up: Degrees
    down: Degrees
    negation_up: Degrees
    negation_down: Degrees


def measure(confidences: Degrees) -> dict[str, Degrees]:
    """Every measure, from confidences in "true". A plain truth table has only 0 and 1."""
    tables = confidences > 0.5
    variants, distance = monotonicity(tables), proper_noun_distance(tables)
    return {
        "monotonicity": np.max(variants, axis=0),
        "quantity": quantity(tables),
        "proper_noun": (distance == 0).astype(np.float64),
        "degenerate": (tables.all(axis=1) | ~tables.any(axis=1)).astype(np.float64),
        "threshold": is_threshold(confidence_by_size(confidences)).astype(np.float64),
        **variants._asdict(),
        "proper_noun_distance": distance.astype(np.float64),
    }


def confidences_from(log_odds: Floats) -> Degrees:
    """In float64, because float32 rounds a confident network's outputs to 1, where they cannot rise."""
    odds_against = np.negative(log_odds, dtype=np.float64)
    with np.errstate(over="ignore"):
        np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.asarray(np.reciprocal(odds_against, out=odds_against))


def confidence_by_size(confidences: Degrees) -> Degrees:
    """The mean confidence in models with 0, 1, 2… members."""
    of_size = _of_size(confidences.shape[1])
    return np.asarray(confidences @ of_size.astype(np.float64) / of_size.sum(axis=0))


def is_threshold(by_size: Degrees) -> Truths:
    """Confidence strictly rises or falls with size; or jumps once between 0 and 1, as "at least 3" does."""
    steps = np.diff(by_size, axis=1)
    strict = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    return np.asarray(strict | ((np.count_nonzero(steps, axis=1) == 1) & (np.abs(steps).max(axis=1) == 1)))


def monotonicity(tables: Truths) -> Monotonicity:
    by_model = np.ascontiguousarray(tables.T)
    # Reversing the models complements each one, which turns supermodels into submodels.
    return Monotonicity(
        _upward(by_model), _upward(by_model[::-1]), _upward(~by_model), _upward(~by_model[::-1])
    )


def quantity(tables: Truths) -> Degrees:
    """The share of a quantifier's entropy that the number of members explains."""
    of_size = _of_size(tables.shape[1])
    true = _count_true(tables, of_size)
    remaining = _total_entropy(true, of_size.sum(axis=0)).sum(axis=1)
    return _explained(remaining, _total_entropy(true.sum(axis=1), len(of_size)))


def proper_noun_distance(tables: Truths) -> NDArray[np.int64]:
    """In how many models a quantifier differs from the nearest "member i is in B", or its negation."""
    models = tables.shape[1]
    differing = tables.sum(axis=1, keepdims=True) + models // 2 - 2 * _count_true(tables, _members(tables))
    distances: NDArray[np.int64] = np.minimum(differing, models - differing).min(axis=1)
    return distances


def _upward(by_model: Truths) -> Degrees:
    """The share of entropy explained by whether some submodel is true, for tables as (model, quantifier)."""
    models, count = by_model.shape
    reached = by_model.copy()
    for member in range(models.bit_length() - 1):
        pairs = reached.reshape(-1, 2, count << member)
        pairs[:, 1] |= pairs[:, 0]
    true = by_model.sum(axis=0, dtype=np.int32)
    # A model that is not reached is false, so only the reached ones leave any uncertainty.
    return _explained(_total_entropy(true, reached.sum(axis=0, dtype=np.int32)), _total_entropy(true, models))


@cache
def _of_size(models: int) -> Truths:
    return np.asarray(np.bitwise_count(np.arange(models))[:, None] == np.arange(models.bit_length()))


def _members(tables: Truths) -> Truths:
    return members(tables.shape[1].bit_length() - 1)


def _count_true(tables: Truths, groups: Truths) -> NDArray[np.int64]:
    # float32 goes through BLAS, and counts exactly up to 2**24.
    return (tables.astype(np.float32) @ groups.astype(np.float32)).astype(np.int64)


def _total_entropy(true: NDArray[np.integer], models: NDArray[np.integer] | int) -> Degrees:
    """The entropy of the truth value within a group of models, times the size of the group."""
    kinds = (true, models - true)
    return np.asarray(sum(count * np.log(np.maximum(models, 1) / np.maximum(count, 1)) for count in kinds))


def _explained(remaining: Degrees, entropy: Degrees) -> Degrees:
    """1 for a constant quantifier, by the published convention."""
    unexplained = np.divide(remaining, entropy, out=np.zeros_like(entropy), where=entropy > 0)
    return np.asarray(np.maximum(1 - unexplained, 0))  # rounding can leave -1e-16
