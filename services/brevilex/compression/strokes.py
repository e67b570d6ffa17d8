"""From a glyph's ink to typed strokes in an order of writing, by geometry alone.

The skeleton is cut into branches at its junctions. Branches that continue each other are joined into lines.
The pen is taken to move rightwards or downwards, so a line is cut at each corner where it would turn back.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.compression.ink import Mask, fit

Pixel = tuple[int, int]
Points = NDArray[np.float64]
"""Rows of x, y; y grows downwards."""
End = tuple[int, int]
"""A branch's number, and 0 for its start or -1 for its end."""

SIDE = 128
# In pixels of a glyph of that size.
SPUR = 5
REACH = 14
TOLERANCE = 4.0
HOOK = 13
OVERLAP = 8
# In degrees.
CONTINUATION = 42
CORNER = 52
# Each straight type, by the greatest angle from the horizontal, clockwise, that it has.
_STRAIGHT = {22: "→", 72: "↘", 106: "↓", 180: "↙"}
_BACKWARD = -32
# Strokes that no gap parts are written from the top, with this much regard for the left.
LEAN = 0.3
# More strokes than this are noise or a whole page, and not worth the recursion.
MAX_CUT = 200


class Stroke(NamedTuple):
    kind: str
    points: Points


def trace_strokes(ink: Mask) -> list[Stroke]:
    """The points are in a square of side 1."""
    from brevilex.compression.pixels import thin

    scaled = fit(ink, SIDE)
    skeleton = thin(scaled)
    pen = min(SIDE / 8, np.count_nonzero(scaled) / np.count_nonzero(skeleton))
    strokes = [stroke for line in _lines(list(_branches(skeleton)), pen) for stroke in _cut(line)]
    center = np.array(scaled.shape[::-1]) / 2
    strokes = strokes or [Stroke("↘", np.array([center, center]))]
    return [Stroke(kind, (points - center) / SIDE + 0.5) for kind, points in _in_order(strokes)]


def _branches(skeleton: Mask) -> Iterator[list[Pixel]]:
    """The runs of pixels between ends and junctions, and closed loops."""
    pixels = dict.fromkeys((x, y) for y, x in np.argwhere(skeleton).tolist())
    steps = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
    neighbors = {
        # A diagonal step beside two straight ones would make a false junction.
        (x, y): [
            (x + dx, y + dy)
            for dx, dy in steps
            if (x + dx, y + dy) in pixels
            and not (dx and dy and ((x + dx, y) in pixels or (x, y + dy) in pixels))
        ]
        for x, y in pixels
    }
    is_node = {pixel: len(around) != 2 for pixel, around in neighbors.items()}
    dots = [pixel for pixel, around in neighbors.items() if not around]
    yield from ([(x, y), (x + 1, y + 1)] for x, y in dots)
    for start in sorted(pixels, key=lambda pixel: not is_node[pixel]):
        while neighbors[start]:
            branch = [start]
            while len(branch) == 1 or not (is_node[branch[-1]] or branch[-1] == start):
                following = neighbors[branch[-1]].pop()
                neighbors[following].remove(branch[-1])
                branch.append(following)
            yield branch


def _lines(branches: list[list[Pixel]], pen: float) -> Iterator[Points]:
    """Drop the skeleton's spurs, merge junctions within a pen's width, and join what runs straight on."""
    degree: dict[Pixel, int] = defaultdict(int)
    for branch in branches:
        degree[branch[0]] += 1
        degree[branch[-1]] += 1
    junctions = {pixel: {pixel} for pixel in degree}
    kept = []
    for branch in branches:
        inner_ends = (degree[branch[0]] > 2) + (degree[branch[-1]] > 2)
        if inner_ends == 2 and len(branch) <= pen + 2:
            merged = junctions[branch[0]] | junctions[branch[-1]]
            junctions |= dict.fromkeys(merged, merged)
        elif inner_ends != 1 or len(branch) > SPUR + pen / 2:
            kept.append(np.array(branch, np.float64))
    meeting: dict[Pixel, list[End]] = defaultdict(list)
    for number, points in enumerate(kept):
        for side in 0, -1:
            meeting[min(junctions[tuple(points[side].astype(int).tolist())])].append((number, side))

    def outward(end: End) -> Points:
        points = kept[end[0]][:: -1 if end[1] else 1][:REACH]
        direction: Points = points[-1] - points[len(points) // 4]
        return direction

    partner: dict[End, End] = {}
    for ends in meeting.values():
        for turn, a, b in sorted((_turn(-outward(a), outward(b)), a, b) for a, b in combinations(ends, 2)):
            if (turn < CONTINUATION or len(ends) == 2) and a not in partner and b not in partner:
                partner |= {a: b, b: a}

    waiting = set(range(len(kept)))
    for start in sorted(
        ((n, side) for n in waiting for side in (0, -1)), key=lambda end: (end in partner, end)
    ):
        parts, end = [], start
        while end[0] in waiting:
            waiting.remove(end[0])
            parts.append(kept[end[0]][:: -1 if end[1] else 1])
            end = partner.get((end[0], ~end[1]), end)
        if parts:
            line = np.concatenate(parts)
            # A closed line has no start of its own.
            yield _from_top_left(line) if start in partner else line


def _from_top_left(loop: Points) -> Points:
    top_left = int(loop.sum(axis=1).argmin())
    return np.concatenate([loop[top_left:], loop[: top_left + 1]])


def _simplified(line: Points) -> Points:
    """Douglas and Peucker's polygon."""
    places, kept, waiting = line @ (1, 1j), [0], [len(line) - 1]
    while waiting:
        offsets = places[kept[-1] : waiting[-1] + 1] - places[kept[-1]]
        chord = offsets[-1]
        distances = abs(offsets - chord * (offsets / (chord or 1)).real.clip(0, 1)).round(9)
        if distances.max() > TOLERANCE:
            waiting.append(kept[-1] + int(distances.argmax()))
        else:
            kept.append(waiting.pop())
    return line[kept]


def _cut(line: Points) -> Iterator[Stroke]:
    points = _simplified(line)
    sides = np.diff(points, axis=0)
    corners = [
        place
        for place in range(1, len(sides))
        if _turn(sides[place - 1], sides[place]) > CORNER
        # A round line turns back gradually.
        or (
            _is_forward(sides[place - 1]) != _is_forward(sides[place])
            and _turn(sides[0], sides[place]) > CORNER
        )
    ]
    limbs = [points[start : end + 1] for start, end in pairwise([0, *corners, len(sides)])]
    # Hooks and serifs are no strokes of their own.
    limbs = [limb for limb in limbs if math.dist(limb[0], limb[-1]) >= HOOK] or [points[[0, -1]]]
    for is_forward, run in groupby(limbs, lambda limb: _is_forward(limb[-1] - limb[0])):
        step = 1 if is_forward else -1
        joined = [limb[::step] for limb in run][::step]
        first, last = (_direction(limb[-1] - limb[0]) for limb in (joined[0], joined[-1]))
        kind = first if len(joined) == 1 else "↴" if first == "→" else "↳" if last in "→↘" else "↲"
        yield Stroke(kind, np.concatenate(joined))


def _angle(vector: Points) -> float:
    return math.degrees(math.atan2(vector[1], vector[0]))


def _turn(before: Points, after: Points) -> float:
    return abs((_angle(after) - _angle(before) + 180) % 360 - 180)


def _is_forward(vector: Points) -> bool:
    return _BACKWARD <= _angle(vector) < _BACKWARD + 180


def _direction(vector: Points) -> str:
    return next(kind for limit, kind in _STRAIGHT.items() if _angle(vector) <= limit)


def _in_order(strokes: list[Stroke]) -> list[Stroke]:
    """Cut at the widest gap, left before right and top before bottom, which keeps each part together."""
    if len(strokes) < 2:
        return strokes
    low = np.array([stroke.points.min(axis=0) for stroke in strokes])
    high = np.array([stroke.points.max(axis=0) for stroke in strokes])
    cuts = []
    for axis in 0, 1:
        order = np.argsort(low[:, axis] + high[:, axis], kind="stable")
        gaps = (
            np.minimum.accumulate(low[order[::-1], axis])[::-1][1:]
            - np.maximum.accumulate(high[order, axis])[:-1]
        )
        cuts.append((float(gaps.max()), int(gaps.argmax()) + 1, order.tolist()))
    gap, count, rows = max(cuts)
    if gap < -OVERLAP or len(strokes) > MAX_CUT:
        return sorted(strokes, key=lambda stroke: stroke.points[0] @ (LEAN, 1))
    return [
        stroke
        for side in (rows[:count], rows[count:])
        for stroke in _in_order([strokes[row] for row in side])
    ]
