"""A library that can still change: prices for the pieces of a lattice and for some templates."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from brevilex.compression import parsing
from brevilex.compression.lattice import Ints, Lattice
from brevilex.compression.library import Library, Parse, Use
from brevilex.compression.matching import (
    ARGUMENTS,
    COLUMNS,
    END,
    START,
    TEMPLATE,
    Matches,
    Pattern,
    Rows,
    find_matches,
)
from brevilex.compression.parsing import ABSENT
from brevilex.compression.tariffs import SYMBOL
from brevilex.core.context import Context

# Windows per kernel call: a fraction of a second, even for the longest sequences.
CHUNK = 2048


class Parses(NamedTuple):
    """The parses of some windows, end to end."""

    windows: Ints
    choices: Ints
    counts: Ints
    prices: Ints


class Grammar:
    """Template number t is the symbol `lattice.piece_count + t`."""

    def __init__(self, lattice: Lattice, context: Context) -> None:
        self.lattice, self.context = lattice, context
        self.prices = np.full(lattice.piece_count, ABSENT, np.int64)
        self.prices[: len(lattice.alphabet)] = SYMBOL
        self.windows = lattice.windows
        self.patterns: list[Pattern] = []
        self.matches = Matches(np.zeros_like(lattice.windows.first), np.empty((0, COLUMNS), np.int32))
        self._found: dict[Pattern, Rows] = {}

    @property
    def templates(self) -> dict[Pattern, int]:
        """Those in the library, with their prices."""
        prices = self.prices[self.lattice.piece_count :].tolist()
        return {
            pattern: price for pattern, price in zip(self.patterns, prices, strict=True) if price != ABSENT
        }

    def set_templates(self, templates: Mapping[Pattern, int], max_matches: int) -> None:
        """Take the templates in turn, leaving out each whose matches would exceed the limit."""
        if not templates and not self.patterns:
            return
        known, self._found = self._found, {}
        for pattern in templates:
            self.context.check_cancelled()
            rows = known[pattern] if pattern in known else find_matches(self.lattice, pattern, max_matches)
            if rows is not None and len(rows) <= max_matches:
                rows[:, TEMPLATE] = self.lattice.piece_count + len(self._found)
                self._found[pattern] = rows
                max_matches -= len(rows)
        self.patterns = list(self._found)
        base = self.lattice.windows
        self.prices = np.append(self.prices[: base.piece_count], _ints([templates[p] for p in self.patterns]))
        rows = np.concatenate([self.matches.rows[:0], *self._found.values()])
        starting = np.bincount(rows[:, START], minlength=len(base.first) - 1)
        self.matches = Matches(np.append(0, starting.cumsum()), rows[rows[:, START].argsort(kind="stable")])
        owners, parts = (
            _ints([(t, piece) for t, pattern in enumerate(self.patterns) for piece in pattern if piece >= 0])
            .reshape(-1, 2)
            .T
        )
        self.windows = base._replace(
            start=np.append(base.start, base.start[parts]),
            length=np.append(base.length, base.length[parts]),
            weight=np.append(base.weight, np.ones_like(parts)),
            owner=np.append(base.owner, base.piece_count + owners),
        )

    def rules(self) -> Ints:
        """Templates included."""
        return np.flatnonzero(self.prices != ABSENT)[len(self.lattice.alphabet) :]

    def written_windows(self) -> Ints:
        """The bodies of the rules, the sequences, and the fixed parts of the templates."""
        rules, piece_count = self.rules(), self.lattice.piece_count
        owners = self.windows.owner[piece_count:]
        others = piece_count + np.flatnonzero((owners < 0) | (self.prices[owners] != ABSENT))
        return np.append(rules[rules < piece_count], others)

    def chunks(self, windows: Ints) -> Iterator[Ints]:
        for start in range(0, max(len(windows), 1), CHUNK):
            self.context.check_cancelled()
            yield windows[start : start + CHUNK]

    def parse(self, windows: Ints | None = None) -> Parses:
        """By default, all that is written."""
        windows = self.written_windows() if windows is None else windows
        parts = [parsing.parse(self.windows, self.matches, self.prices, c) for c in self.chunks(windows)]
        return Parses(windows, *map(np.concatenate, zip(*parts, strict=True)))

    def symbols(self, parses: Parses) -> Ints:
        symbols, matched = parses.choices.copy(), parses.choices < 0
        symbols[matched] = self.matches.rows[~symbols[matched], TEMPLATE]
        return symbols

    def uses(self, parses: Parses, *, through_templates: bool = False) -> Ints:
        """With `through_templates`, a template's body counts once for each use of the template."""
        weights, owners = self.windows.weight[parses.windows], self.windows.owner[parses.windows]
        if through_templates:
            weights = np.where(owners >= self.lattice.piece_count, self.uses(parses)[owners], weights)
        weights = np.repeat(weights, parses.counts)
        return np.bincount(self.symbols(parses), weights, len(self.prices)).astype(np.int64)

    def holes(self) -> Ints:
        """Those written in the templates' bodies, by number."""
        return _ints([~element for pattern in self.templates for element in pattern if element < 0])

    def _nested(self, choices: Ints, length: int, numbers: Ints) -> Parse:
        waiting = iter(choices.tolist())

        def stretch(remaining: int) -> Parse:
            items: list[int | Use] = []
            while remaining:
                if (choice := next(waiting)) >= 0:
                    items.append(int(numbers[choice]))
                    remaining -= self.windows.length[choice]
                    continue
                row = self.matches.rows[~choice].tolist()
                bounds = zip(row[ARGUMENTS::2], row[ARGUMENTS + 1 :: 2], strict=True)
                arguments = tuple(stretch(end - start) for start, end in bounds if end)
                items.append(Use(int(numbers[row[TEMPLATE]]), arguments))
                remaining -= row[END] - row[START]
            return tuple(items)

        return stretch(length)

    def nested_templates(self, parses: Parses, numbers: Ints) -> dict[int, Parse]:
        """Those of the parses that use a template, by their place. Each symbol is given its number."""
        ends, lengths = parses.counts.cumsum(), self.windows.length[parses.windows]
        places = np.unique(ends.searchsorted(np.flatnonzero(parses.choices < 0), "right")).tolist()
        return {
            at: self._nested(parses.choices[ends[at] - parses.counts[at] : ends[at]], lengths[at], numbers)
            for at in places
        }

    def nested_all(self, parses: Parses, numbers: Ints) -> list[Parse]:
        flat, nested = numbers[self.symbols(parses)].tolist(), self.nested_templates(parses, numbers)
        bounds = pairwise([0, *parses.counts.cumsum().tolist()])
        return [nested.get(place) or tuple(flat[start:end]) for place, (start, end) in enumerate(bounds)]

    def library(self) -> Library:
        parses, rules, alphabet = self.parse(), self.rules(), self.lattice.alphabet
        rules = rules[np.argsort(-self.uses(parses)[rules], kind="stable")]
        numbers = np.arange(len(self.prices))
        numbers[rules] = len(alphabet) + np.arange(len(rules))
        parse_of = dict(zip(parses.windows.tolist(), self.nested_all(parses, numbers), strict=True))

        def body(rule: int) -> Parse:
            if rule < self.lattice.piece_count:
                return parse_of[rule]
            parts = (parse_of[window] for window in np.flatnonzero(self.windows.owner == rule).tolist())
            pattern = self.patterns[rule - self.lattice.piece_count]
            return tuple(chain.from_iterable(next(parts) if item >= 0 else (item,) for item in pattern))

        sequences = self.lattice.sequence_windows.tolist()
        return Library(alphabet, list(map(body, rules.tolist())), [parse_of[window] for window in sequences])


def _ints(values: list[int] | list[tuple[int, int]]) -> Ints:
    return np.array(values, np.int64)
