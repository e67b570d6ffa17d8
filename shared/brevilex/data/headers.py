"""Find a table's header among titles, comments and data."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from brevilex.core.errors import InputError
from brevilex.data.cells import is_number
from brevilex.data.columns import RAW_NAMES, SIDE_NAMES, Layout, column_key


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def find_header(
    sample: Mapping[int, list[str]], named: Mapping[int, int], layout: Layout, required: bool, name: str
) -> tuple[int | None, bool]:
    """The header's row, if any, and whether that is certain. Titles and comments may stand above it."""
    plain = {index: row for index, row in sample.items() if not row[0].startswith("#")}
    best = max(named, key=lambda index: (named[index], index in plain))
    among_data = best - 1 in plain and all(
        _filled(plain[n]) == _filled(sample[best]) for n in plain if n < best
    )
    looks_like_data = among_data or any(map(is_number, sample[best]))
    if named[best] >= max(2, layout.least_named) and (required or not looks_like_data):
        return best, True
    if not plain:
        return None, True
    width = max(Counter(map(_filled, plain.values())).items(), key=lambda item: item[::-1])[0]
    if width == 1 and not layout.wide:
        return _single_column_header(plain, named, layout, required, name), required
    if layout.wide:
        # Rows of a wide table have gaps, so its header is the first row that is about as full as any.
        widest = max(map(_filled, plain.values()))
        least = max(widest - 1, min(widest, 2))
        return next(
            index for index, row in plain.items() if _filled(row) >= least or (len(row) == 2 and not row[0])
        ), True
    # R and pandas leave the column of row numbers unnamed.
    first = next(
        index for index, row in plain.items() if _filled(row[1:]) + bool(row[0] or len(row) == width) >= width
    )
    cells, below = plain[first], [row for index, row in plain.items() if index > first]
    counted = [
        cells[column]
        for column in range(len(cells))
        if 2 * sum(is_number(row[column]) for row in below if column < len(row)) > len(below)
    ]
    above_numbers = bool(counted) and all(not cell or re.search(r"[^\W\d]", cell) for cell in counted)
    if required or (named.get(first, 0) >= layout.least_named and not any(map(is_number, cells))):
        return first, required or above_numbers or any(column_key(cell) in SIDE_NAMES for cell in cells)
    known = set(map(column_key, cells)) & {*SIDE_NAMES, *RAW_NAMES}
    if len(known) >= min(3, width):
        return first, True
    if above_numbers and (any(counted) or not cells[0]):
        is_square = {row[0] for row in below} <= set(cells)  # a matrix, with its names above and beside
        return first, is_square
    return None, True


def _single_column_header(
    plain: Mapping[int, list[str]], named: Mapping[int, int], layout: Layout, required: bool, name: str
) -> int | None:
    """`word` and `form` are words too, so they head a list only at its top, or under what must be a title."""
    for index in list(plain)[:5]:
        if named.get(index, 0) >= layout.least_named:
            lengths = [len(" ".join(plain[above]).split()) for above in plain if above < index]
            set_apart = index - 1 not in plain
            if required or min(lengths, default=3) >= 3 - set_apart:
                return index
            if set_apart and lengths == [1]:
                raise InputError(
                    f"{name}: {max(plain[index])!r}, after an empty line, could be a header or a word. "
                    "Give --header or --no-header."
                )
    return next(iter(plain)) if required else None
