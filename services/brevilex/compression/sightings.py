"""The templates that would shorten each parse.

A view is a parse as a row of pieces. Any stretch of it becomes a template once some of its pieces are
made holes. A plain library hides such stretches inside its rarer rules, so each of those is also opened
up, with a credit for the share of its body that would no longer be needed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.compression.lattice import MAX_SEQUENCE_LENGTH, Ints, Windows
from brevilex.compression.library import MAX_HOLES
from brevilex.core.kernels import kernel

LONGEST_VIEW = 12
# In a longer stretch, only a single hole between two symbols is tried.
LONGEST_STRETCH = 7
LONGEST_UNIT = 3
# What a place of a stretch is: part of the template, of an argument, or of a unit that repeats.
FIXED, ARGUMENT, REPEATED = range(3)
# The columns of a sighting. From ELEMENTS on it has its pattern, whose key is a hash.
KEY, TURN, SIZE, WIDTH, ELEMENTS = range(5)
COLUMNS = ELEMENTS + LONGEST_VIEW

Floats = NDArray[np.float64]


class Views(NamedTuple):
    """For each window, its view is `pieces[first:][:length]`, and its parse has `size` symbols."""

    pieces: Ints
    first: Ints
    length: Ints
    size: Ints
    credit: Floats
    """Above 0 for the rules to open up."""


@kernel(forceinline=True)
def _equal(view: Ints, here: int, there: int, length: int) -> bool:
    matching = 0
    while matching < length and view[here + matching] == view[there + matching]:
        matching += 1
    return matching == length


@kernel(forceinline=True)
def _mark_unit(view: Ints, start: int, end: int, unit: int, unit_length: int, marks: Ints) -> int:
    """Mark the copies of `view[unit:][:unit_length]`, and count them. Only its first copy stands for it."""
    place, copies = start, 0
    while place < end:
        if unit_length and place + unit_length <= end and _equal(view, place, unit, unit_length):
            if place < unit:
                return 0
            for _ in range(unit_length):
                marks[place] = REPEATED
                place += 1
            copies += 1
        else:
            marks[place] = FIXED
            place += 1
    return copies


@kernel(forceinline=True)
def _write(windows: Windows, work: Ints, start: int, end: int, unit_length: int, row: Ints) -> int:
    """Write the template of a marked stretch into a row. Returns its gain: 0 if it is of no use."""
    view, positions, marks, begins, lengths = work[0], work[1], work[2], work[3], work[4]
    place, gain, holes, key, size, width = start, end - start - 1, 0, 0, 0, 0
    while place < end:
        length = unit_length if marks[place] == REPEATED else 1
        while marks[place] != REPEATED and place + length < end and marks[place + length] == marks[place]:
            length += 1
        if marks[place] == FIXED:
            position = positions[place]
            entry = windows.first[position] + positions[place + length] - position - 1
            if entry >= windows.first[position + 1]:  # The run occurs only once.
                return 0
            element, size = np.int64(windows.pieces[entry]), size + length
        else:
            hole = 0
            while hole < holes and not (
                lengths[hole] == length and _equal(view, place, begins[hole], length)
            ):
                hole += 1
            if hole == MAX_HOLES:
                return 0
            if hole == holes:
                begins[hole], lengths[hole], holes, gain = place, length, holes + 1, gain - length
            element, size = np.int64(~hole), size + 1
        row[ELEMENTS + width] = element
        key = int((key ^ (element + MAX_HOLES + 1)) * 0x2545F4914F6CDD1D)
        place, width = place + length, width + 1
    row[KEY], row[SIZE], row[WIDTH] = key, size, width
    return gain if holes else 0


@kernel(forceinline=True)
def _read_stretch(
    windows: Windows, work: Ints, start: int, end: int, base: float, rows: Ints, gains: Floats, found: int
) -> int:
    """Try each unit that repeats, or none, with each way to make arguments of the other inner places."""
    view, marks, length = work[0], work[2], end - start
    for unit_length in range(min(LONGEST_UNIT, length // 2) + 1):
        for unit in range(start, end - 2 * unit_length + 1 if unit_length else start + 1):
            copies = _mark_unit(view, start, end, unit, unit_length, marks)
            free = length - copies * unit_length
            is_long = free > LONGEST_STRETCH - 2 * unit_length
            if unit_length and (copies < 2 or is_long):
                continue
            choices = 1 << (free - int(marks[start] == FIXED) - int(marks[end - 1] == FIXED))
            for choice in range(choices - 1 if is_long else 0, choices):
                bits = choice
                for place in range(start + 1, end - 1):
                    if marks[place] != REPEATED:
                        marks[place], bits = ARGUMENT if bits & 1 else FIXED, bits >> 1
                if found == len(rows):
                    return found
                gain = _write(windows, work, start, end, unit_length, rows[found])
                if gain > 0 and base + gain > 0:
                    gains[found] = base + gain
                    found += 1
    return found


@kernel
def sight(windows: Windows, views: Views, order: Ints, draws: Floats, rows: Ints, gains: Floats) -> int:
    """Read the windows in order until the rows are full. Returns the number of sightings.

    Of a long view, a window's draw chooses the part that is read.
    """
    work = np.empty((5, MAX_SEQUENCE_LENGTH + 1), np.int64)
    view, positions, found = work[0], work[1], 0
    for turn in range(len(order)):
        window, before = order[turn], found
        plain = views.pieces[views.first[window] :][: views.length[window]]
        for opened in range(-1, len(plain)):
            credit = views.credit[plain[opened]] if opened >= 0 else 0.0
            if opened >= 0 and not credit:
                continue
            length = len(plain) + (views.length[plain[opened]] - 1 if opened >= 0 else 0)
            base = views.size[window] - length + credit
            at = -int(draws[turn] * max(0, length - LONGEST_VIEW + 1))
            positions[0] = windows.start[window]
            for place in range(len(plain)):
                for part in range(views.length[plain[place]] if place == opened else 1):
                    piece = (
                        views.pieces[views.first[plain[place]] + part] if place == opened else plain[place]
                    )
                    view[max(at, 0)] = piece
                    positions[max(at + 1, 0)] = positions[max(at, 0)] + windows.length[piece]
                    at += 1
            for start in range(min(length, LONGEST_VIEW)):
                for end in range(start + 3, min(length, LONGEST_VIEW) + 1):
                    found = _read_stretch(windows, work, start, end, base, rows, gains, found)
        for sighting in range(before, found):
            rows[sighting, TURN] = turn
        if found == len(rows):
            break
    return found
