"""The second-largest modulus of an eigenvalue, which says how slowly a chain forgets its start."""

import math
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import ArpackError, eigs, eigsh

from brevilex.core.context import Context
from brevilex.iterated_learning.markov_chains.reduction import States

_DENSE_STATES = 1_500
_MOST_BAND_CELLS = 40_000_000
_DECAY_STEPS = 500


class Modulus(NamedTuple):
    """NaN if it could not be found."""

    value: float
    estimated: bool = False


def second_modulus(transitions: Any, components: States, closed: int, context: Context) -> Modulus:
    """For a chain with one closed component. Its eigenvalues are those of its components together."""
    sizes = np.bincount(components)
    alone = (sizes[components] == 1) & (components != closed)
    found = [Modulus(float(transitions.diagonal()[alone].max(initial=0)))]
    order, ends = np.argsort(components, kind="stable"), sizes.cumsum()
    grouped = transitions[order][:, order]
    for component in np.flatnonzero(sizes > 1):
        context.check_cancelled()
        own = slice(ends[component] - sizes[component], ends[component])
        found.append(_modulus(grouped[own, own], int(component == closed), context))
    largest = float(np.max([item.value for item in found]))
    return Modulus(min(largest, 1.0), any(item.estimated for item in found))


def _modulus(block: Any, skipped: int, context: Context) -> Modulus:
    """The largest modulus in a strongly connected block, after the `skipped` largest."""

    def pick(values: Any) -> Modulus:
        return Modulus(float(np.sort(np.abs(values))[-1 - skipped]))

    size, symmetric = block.shape[0], _symmetric_twin(block)
    if size <= _DENSE_STATES:
        return pick(
            linalg.eigvals(block.toarray()) if symmetric is None else linalg.eigvalsh(symmetric.toarray())
        )
    start = context.rng("eigenvalues").standard_normal(size)
    if symmetric is not None:
        # Searching from one end of the chain keeps neighbors near the diagonal.
        farthest = csgraph.breadth_first_order(symmetric, 0)[0][-1]
        order = csgraph.breadth_first_order(symmetric, int(farthest))[0]
        band = symmetric[order][:, order]
        width = np.abs(np.subtract(*band.tocoo().coords)).max()
        if width == 1:
            diagonals = band.diagonal(), band.diagonal(1)
            ends = [(0, 0), (size - 2, size - 1)]
            return pick(np.hstack([linalg.eigvalsh_tridiagonal(*diagonals, "i", end) for end in ends]))
        if width * size <= _MOST_BAND_CELLS:
            with suppress(ArpackError):
                near = partial(eigsh, band, v0=start, maxiter=20, tol=1e-9, return_eigenvectors=False)
                return pick(np.hstack([near(2, sigma=1 + 1e-9), near(1, sigma=-1 - 1e-9)]))
    # Where eigenvalues crowd a circle, as in most large random chains, Arnoldi's method singles out none.
    vector, growth = start, []
    for _ in range(2 * _DECAY_STEPS):
        context.check_cancelled()
        vector = (vector - skipped * vector.mean()) @ block
        growth.append(float(np.linalg.norm(vector)))
        if growth[-1] == 0:
            return Modulus(0.0)
        vector /= growth[-1]
    rate = math.exp(np.log(growth[_DECAY_STEPS:]).mean())
    if rate < 0.95:
        return Modulus(rate, estimated=True)
    with suppress(ArpackError):
        return pick(
            eigs(block, 1 + skipped, v0=start, ncv=30, maxiter=30, tol=1e-11, return_eigenvectors=False)
        )
    return Modulus(math.nan)


def _symmetric_twin(block: Any) -> Any:
    """A symmetric matrix with the same eigenvalues, if the chain is reversible.

    Rounding moves the eigenvalues of a walk with a drift by far, but never those of its twin.
    """
    forward, backward = block.sorted_indices(), block.T.tocsr().sorted_indices()
    if not (
        np.array_equal(forward.indptr, backward.indptr) and np.array_equal(forward.indices, backward.indices)
    ):
        return None
    ratios = forward.copy()
    ratios.data = np.log(forward.data) - np.log(backward.data)
    order, parents = csgraph.breadth_first_order(forward, 0)
    potential = np.zeros(len(order))
    for state, step in zip(order[1:], ratios[parents[order[1:]], order[1:]], strict=True):
        potential[state] = potential[parents[state]] + step
    source, target = ratios.tocoo().coords
    if not np.allclose(potential[target] - potential[source], ratios.data, rtol=0, atol=1e-9):
        return None
    weights = np.sqrt(forward.data) * np.sqrt(backward.data)
    return sparse.csr_array((weights, forward.indices, forward.indptr), shape=block.shape)
