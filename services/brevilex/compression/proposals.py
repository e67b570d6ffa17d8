"""Templates worth trying, read off the current parses."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from brevilex.compression.grammar import Grammar
from brevilex.compression.library import Parse, Use
from brevilex.compression.matching import Pattern
from brevilex.compression.sightings import COLUMNS, ELEMENTS, KEY, SIZE, TURN, WIDTH, Views, sight

# Sightings in one round. A large corpus is sampled, as any template worth much is common.
BUDGET = 60_000
RARE_USES = 6


class Proposal(NamedTuple):
    pattern: Pattern
    saving: float
    uses: int


def propose(grammar: Grammar, rng: np.random.Generator) -> list[Proposal]:
    """New templates that would at least break even, by estimate, the best first."""
    views = _views(grammar)
    order = rng.permutation(np.flatnonzero(views.size))
    rows, gains = np.empty((BUDGET, COLUMNS), np.int64), np.empty(BUDGET)
    if not (found := sight(grammar.windows, views, order, rng.random(len(order)), rows, gains)):
        return []
    share_read = (rows[-1, TURN] + 1) / len(order) if found == BUDGET else 1

    # A template counts once in each window, at its best.
    ranks = np.argsort(rows[:found, KEY], kind="stable")
    keys, turns = rows[ranks, KEY], rows[ranks, TURN]
    is_new = np.append(True, keys[1:] != keys[:-1])
    visits = np.flatnonzero(is_new | np.append(True, turns[1:] != turns[:-1]))
    template, weights = is_new.cumsum()[visits] - 1, grammar.windows.weight[order[turns[visits]]]
    uses = np.bincount(template, weights)
    mean_gains = np.bincount(template, weights * np.maximum.reduceat(gains[ranks], visits)) / uses
    sizes = np.minimum.reduceat(rows[ranks, SIZE], np.flatnonzero(is_new))
    # The first sighting proves nothing about the part of the corpus that was not read.
    savings = mean_gains * (1 + (uses - 1) / share_read) - sizes

    firsts, worthy = ranks[is_new], np.flatnonzero((uses > 1) & (savings >= 0))
    worthy = worthy[np.lexsort((firsts[worthy], -savings[worthy]))]
    proposals = (
        Proposal(tuple(row[ELEMENTS:][: row[WIDTH]]), savings[index], int(uses[index]))
        for index, row in zip(worthy.tolist(), rows[firsts[worthy]].tolist(), strict=True)
    )
    present = grammar.templates
    return [proposal for proposal in proposals if proposal.pattern not in present]


def _views(grammar: Grammar) -> Views:
    parses, piece_count = grammar.parse(), grammar.lattice.piece_count
    first, length, size = np.zeros((3, len(grammar.windows.start)), np.int64)
    first[parses.windows] = parses.counts.cumsum() - parses.counts
    length[parses.windows] = size[parses.windows] = parses.counts

    nested = grammar.nested_templates(parses, np.arange(len(grammar.prices)))
    flat = [_written_out(grammar, parse) for parse in nested.values()]
    holed = parses.windows[list(nested)]
    length[holed] = list(map(len, flat))
    first[holed] = len(parses.choices) + length[holed].cumsum() - length[holed]

    uses = grammar.uses(parses)[:piece_count]
    credit = np.where(uses <= RARE_USES, size[:piece_count] / np.maximum(1, uses), 0)
    pieces = np.append(parses.choices, np.fromiter(chain.from_iterable(flat), np.int64))
    return Views(pieces, first, length, size, credit)


def _written_out(grammar: Grammar, parse: Parse) -> list[int]:
    pieces: list[int] = []
    for item in parse:
        if isinstance(item, Use):
            for element in grammar.patterns[item.rule - grammar.lattice.piece_count]:
                pieces += [element] if element >= 0 else _written_out(grammar, item.arguments[~element])
        else:
            pieces.append(item)
    return pieces
