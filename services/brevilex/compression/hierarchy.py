"""A library as something to read: its graph, and parse trees as text and as figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.compression.library import Library, Parse, Tree, Use, size, written
from brevilex.compression.listings import long_listing
from brevilex.core.errors import InputError
from brevilex.results.graphml import Edges, Nodes
from brevilex.results.report import GRAY, PALETTE, Figure, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MAX_SHOWN = 50
LONGEST_EXAMPLE = 16


def rows_of(wanted: Sequence[str], ids: list[str], option: str) -> list[int]:
    if len(wanted) > MAX_SHOWN:
        raise InputError(f"{option} names {len(wanted):,} characters; the limit is {MAX_SHOWN}.")
    if missing := [name for name in wanted if name not in ids]:
        raise InputError(f"{option}: the corpus has no {missing[0]!r}. Name one character at a time.")
    return [ids.index(name) for name in wanted]


@dataclass(frozen=True)
class Hierarchy:
    library: Library
    spelled: dict[int, str]
    """The first character that each rule spells, or nothing."""
    _texts: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, library: Library, rules: pl.DataFrame) -> Hierarchy:
        spelled = ((text or "").split(" ")[0] for text in rules["spells"])
        return cls(library, dict(zip(library.rules, spelled, strict=True)))

    def label(self, symbol: int, between: str = "=") -> str:
        return between.join(filter(None, [self.library.names[symbol], self.spelled.get(symbol)]))

    def nodes(self, rules: pl.DataFrame) -> Nodes:
        library = self.library
        nodes = {name: {"label": name, "kind": "symbol"} for name in library.names[: len(library.alphabet)]}
        for rule, row in zip(library.rules, rules.drop("rule").fill_null("").to_dicts(), strict=True):
            kind = "template" if rule in library.arities else "rule"
            nodes[library.names[rule]] = {"label": self.label(rule, " "), "kind": kind, **row}
        return nodes

    def edges(self) -> Edges:
        library = self.library
        return [
            (library.names[rule], library.names[part], {"weight": count})
            for rule in library.rules
            for part, count in Counter(part for part in written(library.body(rule)) if part >= 0).items()
        ]

    def bracketed(self, parse: Parse, arguments: Sequence[str] = ()) -> str:
        """`(R7=木 (R3=十 j f) s l)`."""
        texts = []
        for item in parse:
            if isinstance(item, Use):
                filled = self.bracketed(
                    self.library.body(item.rule), list(map(self.bracketed, item.arguments))
                )
                texts.append(f"({self.label(item.rule)} {filled})")
            elif item < self.library.rules.start:
                texts.append(self.library.names[item] if item >= 0 else arguments[~item])
            else:
                if item not in self._texts:
                    self._texts[item] = f"({self.label(item)} {self.bracketed(self.library.body(item))})"
                texts.append(self._texts[item])
        return " ".join(texts)

    def parse_table(self, ids: list[str]) -> pl.DataFrame:
        parses = self.library.parses
        spelled, trees = list(map(self.library.spell, parses)), list(map(self.bracketed, parses))
        return pl.DataFrame({"id": ids, "parse": spelled, "tree": trees})

    def outline(self, name: str, parse: Parse) -> str:
        def lines(trees: Sequence[Tree], indent: str) -> Iterator[str]:
            for place, tree in enumerate(trees, 1):
                is_last = place == len(trees)
                yield f"{indent}{'└─' if is_last else '├─'} {self.label(tree.symbol, ' ')}"
                yield from lines(tree.children, indent + ("   " if is_last else "│  "))

        return "\n".join([name, *lines(self.library.trees(parse), "")])

    def section(self, parses: pl.DataFrame, shown: Sequence[str]) -> Section:
        ids = parses["id"].to_list()
        figures = [
            Figure(
                f"tree_{number}",
                f"The parse tree of {ids[row]}. Rules are blue, and templates orange.",
                partial(self._draw, name=ids[row], parse=self.library.parses[row]),
                (6.5, 2.6),
            )
            for number, row in enumerate(rows_of(shown, ids, "--show") or self._examples(), 1)
        ]
        caption = "Each character, written with the library, and its whole tree. --show draws any of them."
        return Section("Parse trees", [*figures, long_listing(caption, parses, kilobytes=1100)])

    def _examples(self) -> list[int]:
        """Among the first short characters, the richest in named parts, and one with a template."""
        library = self.library

        def interest(row: int) -> tuple[int, int]:
            rules = library.rules_within(library.parses[row])
            return sum(bool(self.spelled[rule]) for rule in rules) - size(library.parses[row]), len(rules)

        short = [
            row for row, p in enumerate(library.parses[:5000]) if len(library.flatten(p)) <= LONGEST_EXAMPLE
        ]
        first = min(library.arities, default=library.rules.stop)
        holed = [row for row in short if first in written(library.parses[row])]
        return list(dict.fromkeys(max(rows, key=interest) for rows in (short, holed) if rows))

    def _draw(self, canvas: Canvas, name: str, parse: Parse) -> None:
        axes = canvas.subplots()
        axes.set_axis_off()
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}

        def place(
            label: str, color: str, span: tuple[int, int], children: Sequence[Tree]
        ) -> tuple[float, int]:
            below = [
                place(self.label(tree.symbol, " "), self._color(tree), tree.span, tree.children)
                for tree in children
            ]
            x, y = sum(span) / 2, 1 + max((height for _, height in below), default=-1)
            for child_x, child_y in below:
                axes.plot([x, child_x], [y, child_y], color=GRAY, linewidth=0.7)
            axes.text(x, y, label, color=color, ha="center", va="center", bbox=box)
            return x, y

        trees = self.library.trees(parse)
        _, height = place(name, "black", (0, trees[-1].span[1]), trees)
        axes.set(xlim=(0, trees[-1].span[1]), ylim=(-0.3, height + 0.3))

    def _color(self, tree: Tree) -> str:
        return PALETTE[1] if tree.symbol in self.library.arities else PALETTE[0] if tree.children else "black"
