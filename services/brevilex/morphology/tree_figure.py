"""Draw the tree of a system's slots as an outline."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from brevilex.results.report import GRAY, PALETTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MOST_EDGES = 39


class Line(NamedTuple):
    label: str
    depth: int
    parent_line: int
    bits: float


def outline(edges: pl.DataFrame, root: str) -> list[Line]:
    """The slots, depth first. In a large tree those on the cheapest edges are merged with their parents."""
    parent_of = dict(edges.select("slot", "parent").rows())
    bits = dict(
        edges.sort("bits", "slot", descending=[True, False]).select("slot", "bits").rows()[:MOST_EDGES]
    )
    bits[root] = 0.0
    children, merged = defaultdict(list), defaultdict[str, int](int)
    for slot, parent in parent_of.items():
        while parent not in bits:
            parent = parent_of[parent]
        if slot in bits:
            children[parent].append(slot)
        else:
            merged[parent] += 1
    lines: list[Line] = []
    waiting = [(root, 0, 0)]
    while waiting:
        slot, depth, above = waiting.pop()
        waiting += [(child, depth + 1, len(lines)) for child in reversed(children[slot])]
        lines.append(
            Line(slot[:50] + (f" and {merged[slot]} more" if merged[slot] else ""), depth, above, bits[slot])
        )
    return lines


def draw_tree(lines: list[Line], canvas: Canvas) -> None:
    tree, costs = canvas.subplots(1, 2, sharey=True, width_ratios=[3, 1])
    for row, line in enumerate(lines):
        if row:
            tree.plot(
                [line.depth - 1, line.depth - 1, line.depth], [line.parent_line, row, row], color=GRAY, lw=0.8
            )
        tree.annotate(
            line.label, (line.depth, row), (5, 0), textcoords="offset points", va="center", fontsize=7
        )
    depths = [line.depth for line in lines]
    tree.plot(depths, range(len(lines)), "o", color=PALETTE[0], markersize=3.5)
    tree.set(xlim=(-0.3, 2 * max(*depths, 5)), ylim=(len(lines) - 0.4, -0.6))
    tree.set_axis_off()
    costs.barh(range(len(lines)), [line.bits for line in lines], color=PALETTE[0], height=0.6)
    costs.set(xlabel="Bits from the parent", yticks=[], xlim=(0, None))
