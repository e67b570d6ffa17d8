"""Stationary and absorption probabilities, by taking states out of a chain until one is left of each class.

This is the method of Grassmann, Taksar & Heyman (1985). It never subtracts, so it stays accurate where
moves are as rare as 1e-200, as between languages that are learned from much data.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import gmres

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.iterated_learning.matrices import Numbers

States = NDArray[np.int64]

_DENSE_STATES = 2_500
_BLOCK = 128
_MOST_MOVES = 3_000_000
_MOST_STEPS = 3_000
_NEVER = 1e-280
TOO_RARE = "Some moves of this chain are too rare, below 1e-280, for its long run to be computed."
_TOO_SLOW = (
    "This chain is too densely connected to solve directly, and mixes too slowly to solve by iteration."
)


class _Removal(NamedTuple):
    """States that are taken out together."""

    removed: States
    kept: States
    inward: Any  # (removed, kept): the visits that follow a step from each kept state
    onward: Any  # (removed, kept): the chance of coming out at each kept state


class Reduction:
    """`classes` has each state's closed class, or -1 for a transient state."""

    def __init__(self, transitions: Any, classes: States, context: Context) -> None:
        self._classes, self._count, self._context = classes, int(classes.max()) + 1, context
        self._removals: list[_Removal] = []
        moves, states = _off_diagonal(transitions), np.arange(len(classes))
        while len(states) > _DENSE_STATES and moves.nnz < _MOST_MOVES and (moves.sum(axis=1) > _NEVER).any():
            context.check_cancelled()
            moves, states = self._remove_unconnected(moves, states)
        if len(states) <= _DENSE_STATES:
            dense = moves.toarray()
            while (dense.sum(axis=1) > _NEVER).any():
                context.check_cancelled()
                dense, states = self._remove_block(dense, states)
            moves = sparse.csr_array(dense.shape)
        # What is left is one state of each class, unless the moves grew too many.
        self._states, self._leaving = states, moves.sum(axis=1)
        stuck = self._leaving <= _NEVER
        if (classes[states[stuck]] < 0).any() or (np.bincount(classes[states[stuck]]) > 1).any():
            raise InputError(TOO_RARE)
        self._leaving[stuck] = 1
        self._jumps = sparse.diags_array(~stuck / self._leaving) @ moves + sparse.diags_array(stuck * 1.0)

    def stationary(self) -> Numbers:
        """Each state's probability within its own closed class."""
        weights = np.zeros(len(self._classes))
        weights[self._states] = self._settled_jumps() / self._leaving
        weights = self._by_class(weights)
        for removal in reversed(self._removals):
            weights[removal.removed] = found = removal.inward @ weights[removal.kept]
            if found.max() > 1e6:
                weights = self._by_class(weights)
        return self._by_class(weights)

    def absorption(self) -> Numbers:
        """The chance of ending in each closed class, as (state, class)."""
        chances = np.zeros((len(self._classes), self._count))
        transient, system, exits = self._transient_system()
        closed = self._states[~transient]
        chances[closed, self._classes[closed]] = 1
        if transient.any():
            for group in range(self._count):
                chances[self._states[transient], group] = self._solve(system, exits @ chances[closed, group])
        for removal in reversed(self._removals):
            chances[removal.removed] = removal.onward @ chances[removal.kept]
        return _summing_to_one(chances)

    def absorption_from(self, start: Numbers) -> Numbers:
        mass = start.copy()
        for removal in self._removals:
            mass[removal.kept] += mass[removal.removed] @ removal.onward
        transient, system, exits = self._transient_system()
        closed = self._states[~transient]
        if transient.any():
            mass[closed] += self._solve(system.T, mass[self._states[transient]]) @ exits
        return _summing_to_one(np.bincount(self._classes[closed], mass[closed]).astype(np.float64))

    def _remove_unconnected(self, moves: Any, states: States) -> tuple[Any, States]:
        """Take out each state that adds fewer moves than any of its neighbors would."""
        leaving, (source, target) = moves.sum(axis=1), moves.tocoo().coords
        added = np.diff(moves.indptr) * np.bincount(target, minlength=len(states))
        cost = added + self._context.rng("ties", len(states)).random(len(states))
        cost[leaving <= _NEVER] = np.inf
        chosen = cost <= 4 * np.median(cost[leaving > _NEVER]) + 1
        chosen[np.where(cost[source] > cost[target], source, target)] = False
        removed = np.flatnonzero(chosen)
        removed = removed[: max(1, int(np.searchsorted(added[removed].cumsum(), _MOST_MOVES)))]
        kept = np.delete(np.arange(len(states)), removed)
        scale, rows = sparse.diags_array(1 / leaving[removed]), moves[kept]
        inward, onward = rows[:, removed], scale @ moves[removed][:, kept]
        self._removals.append(_Removal(states[removed], states[kept], scale @ inward.T, onward))
        return _off_diagonal(rows[:, kept] + inward @ onward), states[kept]

    def _remove_block(self, moves: Numbers, states: States) -> tuple[Numbers, States]:
        """Take out the states that are left soonest, so that those that remain keep the largest moves."""
        leaving = moves.sum(axis=1)
        block, others = np.split(np.argsort(-leaving, kind="stable"), [_BLOCK])
        exits, least = moves[np.ix_(block, others)].sum(axis=1), leaving[others].max(initial=0) / 1000
        chosen, visits = _visits(moves[np.ix_(block, block)], exits, max(least, _NEVER))
        removed = block[chosen]
        kept = np.delete(np.arange(len(states)), removed)
        entering, onward = moves[np.ix_(kept, removed)], visits @ moves[np.ix_(removed, kept)]
        self._removals.append(_Removal(states[removed], states[kept], (entering @ visits).T, onward))
        moves = moves[kept].take(kept, axis=1)
        moves += entering @ onward
        np.fill_diagonal(moves, 0)  # a return is no move
        return moves, states[kept]

    def _settled_jumps(self) -> Numbers:
        """Iterate from two far-apart starts until they agree, which a small step alone would not show."""
        classes = self._classes[self._states]
        groups, firsts = np.unique(classes, return_index=True)
        spread = np.zeros((len(classes), 2))
        spread[firsts[groups >= 0], 0] = 1
        spread[:, 1] = (classes >= 0) / np.bincount(classes + 1)[classes + 1]
        for _ in range(_MOST_STEPS):
            if np.abs(spread[:, 0] - spread[:, 1]).sum() < 1e-12 * self._count:
                return spread[:, 0]
            self._context.check_cancelled()
            spread = 0.2 * spread + 0.8 * (self._jumps.T @ spread)  # staying put breaks any period
        raise InputError(_TOO_SLOW)

    def _transient_system(self) -> tuple[NDArray[np.bool_], Any, Any]:
        transient = self._classes[self._states] < 0
        rows = self._jumps.tocsr()[transient]
        return transient, sparse.eye_array(rows.shape[0]) - rows[:, transient], rows[:, ~transient]

    def _solve(self, system: Any, given: Numbers) -> Numbers:
        self._context.check_cancelled()
        solution, failed = gmres(system, given, rtol=1e-11, restart=60, maxiter=20)
        if failed:
            raise InputError(_TOO_SLOW)
        return np.asarray(np.maximum(solution, 0))

    def _by_class(self, weights: Numbers) -> Numbers:
        totals = np.bincount(self._classes + 1, weights)
        totals[0] = 1
        return np.asarray(weights / totals[self._classes + 1])


def _summing_to_one(chances: Numbers) -> Numbers:
    if not np.allclose(chances.sum(axis=-1), 1, rtol=0, atol=1e-7):
        raise InputError(_TOO_SLOW)
    return chances


def _off_diagonal(matrix: Any) -> Any:
    return sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal()))


def _visits(moves: Numbers, exits: Numbers, least: float) -> tuple[NDArray[np.bool_], Numbers]:
    """Choose states in turn while one's chance of leaving is above `least`, by Gauss and Jordan's method.

    Also gives the expected visits from each chosen state to each, before the chain is outside them all.
    """
    size = len(moves)
    rows, chosen = np.column_stack([moves, exits, np.eye(size)]), np.zeros(size, np.bool_)
    while (leaving := rows[:, : size + 1].sum(axis=1) * ~chosen).max() > least:
        state = leaving.argmax()
        rows[state] /= leaving[state]
        rows += np.outer(rows[:, state], rows[state])
        rows[:, state], chosen[state] = 0, True
        np.fill_diagonal(rows[:, :size], 0)
    return chosen, rows[:, size + 1 :][np.ix_(chosen, chosen)]
