"""Thinning and connected patches.

scikit-image has both, but takes longer to import than a small job to run, and its version of Lee's
thinning scans a whole volume in every pass.
"""

import numpy as np
from numpy.typing import NDArray

from brevilex.compression.ink import Mask
from brevilex.core.kernels import kernel

# A pixel's neighbors as (row, column), clockwise from the north. Bit n of a neighborhood is the nth.
_RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))


def _groups(neighborhood: int) -> int:
    """The separate groups of ink around a pixel; 0 if its four sides all have ink."""
    ink = [neighborhood >> place % 8 & 1 for place in range(9)]
    return sum(not ink[side] and (ink[side + 1] or ink[side + 2]) for side in (0, 2, 4, 6))


_IS_SPARE = np.array([_groups(n) == 1 and n.bit_count() > 1 for n in range(256)])
_IS_NEEDED = np.array([_groups(n) != 1 for n in range(256)])


def thin(ink: Mask) -> Mask:
    """Lee, Kashyap and Chu's skeleton, which keeps every patch and every opening."""
    padded = np.ascontiguousarray(np.pad(ink, 1))
    ring = np.array(_RING) @ (padded.shape[1], 1)
    _peel(padded.reshape(-1), np.flatnonzero(padded), ring, _IS_SPARE, _IS_NEEDED)
    return padded[1:-1, 1:-1]


def patches(shape: Mask) -> NDArray[np.int32]:
    """Numbers, from 1 in reading order, for the patches whose pixels share sides; 0 elsewhere."""
    padded = -np.pad(shape, 1).astype(np.int32, order="C")
    _number(padded.reshape(-1), padded.shape[1])
    return padded[1:-1, 1:-1]


@kernel
def _neighborhood(ink: Mask, pixel: int, ring: NDArray[np.int64]) -> int:
    bits = 0
    for place in range(8):
        bits |= ink[pixel + ring[place]] << place
    return bits


@kernel
def _peel(
    ink: Mask, pixels: NDArray[np.int64], ring: NDArray[np.int64], is_spare: Mask, is_needed: Mask
) -> None:
    """From the north, south, east and west in turn, until nothing changes."""
    exposed, before, count = np.empty_like(pixels), -1, len(pixels)
    while count != before:
        for side in (0, 4, 2, 6):
            found, outward = 0, ring[side]
            for pixel in pixels[:count]:
                if not ink[pixel + outward] and ink[pixel] and is_spare[_neighborhood(ink, pixel, ring)]:
                    exposed[found] = pixel
                    found += 1
            # Each is looked at again, since two that can go singly may not both go.
            for pixel in exposed[:found]:
                ink[pixel] = is_needed[_neighborhood(ink, pixel, ring)]
        before, count = count, 0
        for pixel in pixels[:before]:
            pixels[count] = pixel
            count += ink[pixel]


@kernel
def _number(numbers: NDArray[np.int32], width: int) -> None:
    """Flood each patch of -1."""
    waiting, number = np.empty_like(numbers), 0
    for start in range(len(numbers)):
        if numbers[start] >= 0:
            continue
        number += 1
        numbers[start], waiting[0], count = number, start, 1
        while count:
            count -= 1
            pixel = waiting[count]
            for beside in (pixel - 1, pixel + 1, pixel - width, pixel + width):
                if numbers[beside] < 0:
                    numbers[beside], waiting[count] = number, beside
                    count += 1
