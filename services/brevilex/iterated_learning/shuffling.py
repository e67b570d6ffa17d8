"""Random orders. numpy's own shuffle would take a sixth of a neural chain's time, and more of Mantel's."""

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel


@kernel
def orders_from(uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
    """A permutation for each row of numbers from [0, 1), by Fisher and Yates's shuffle."""
    orders = np.zeros(uniforms.shape, np.int64)
    for row in range(len(orders)):
        for position in range(len(orders[row])):
            other = int(uniforms[row, position] * (position + 1))
            orders[row, position] = orders[row, other]
            orders[row, other] = position
    return orders
