"""Reductions for kernels. With numba's own, loading a kernel would import scipy.linalg, which is slow."""

from typing import Any

from numpy.typing import NDArray

from brevilex.core.kernels import kernel


@kernel
def argmax(values: NDArray[Any]) -> int:
    best, highest = 0, values[0]
    for at in range(1, len(values)):
        if values[at] > highest:
            best, highest = at, values[at]
    return best


@kernel
def sum_of(values: NDArray[Any]) -> Any:
    """In the values' own precision. There must be at least one."""
    total = values[0]
    for at in range(1, len(values)):
        total += values[at]
    return total
