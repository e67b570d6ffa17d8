"""The minimum of a smooth function of a few numbers. Importing SciPy's takes longer than a small job."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Point = NDArray[np.float64]

_MOST_STEPS = 200
_NUDGE = 1e-5
_SHORTEST_STEP = 1e-8


def minimize(loss: Callable[[Point], float], start: Point) -> Point:
    """By BFGS, with numerical slopes and steps of at most 1 in each number."""
    identity = np.eye(len(start))

    def slope_at(point: Point) -> Point:
        return np.array([(loss(point + by) - loss(point - by)) / (2 * _NUDGE) for by in _NUDGE * identity])

    point, slope, inverse_hessian = start, slope_at(start), identity
    for _ in range(_MOST_STEPS):
        step, height = -inverse_hessian @ slope, loss(point)
        step /= max(1, np.abs(step).max())
        while np.abs(step).max() >= _SHORTEST_STEP and loss(point + step) > height + step @ slope / 10:
            step /= 2
        if np.abs(step).max() < _SHORTEST_STEP:
            break
        point = point + step
        change = slope_at(point) - slope
        slope = slope + change
        if (curvature := step @ change) > 0:
            turn = identity - np.outer(step, change) / curvature
            inverse_hessian = turn @ inverse_hessian @ turn.T + np.outer(step, step) / curvature
    return point
