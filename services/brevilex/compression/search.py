"""The search for the library with the shortest description.

Each round adds many promising rules at once and then prunes those that do not pay, so any earlier
choice can be undone. Growth adds the best candidates. Exploration also adds and drops rules that
break even, which walks across the wide plateaus of the objective. Templates then compete with the plain
rules on the same terms. Completion settles the remaining ties in one way for every seed: a part is
named whenever naming it costs nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.compression import parsing
from brevilex.compression.grammar import Grammar, Parses
from brevilex.compression.lattice import Ints, Lattice
from brevilex.compression.library import MAX_HOLES, Library, entropy_bits
from brevilex.compression.matching import Pattern
from brevilex.compression.parsing import ABSENT
from brevilex.compression.proposals import propose
from brevilex.compression.tariffs import BitCount, SymbolCount, Tariff
from brevilex.core.context import Context

EXPLORATION_ROUNDS = 80
QUICK_ROUNDS = 3
TEMPLATE_ROUNDS = 30
BIT_ROUNDS = 40
COMPLETION_ROUNDS = 6
# Template rounds in a row that may be idle, and the share of the length that a round must save not to be.
# A large or random corpus yields a symbol or two by coincidence in almost every round.
PATIENCE = 5
LEAST_GAIN = 1e-4
TEMPLATES_PER_ROUND = 100
LONG_PIECE = 12
# Look-ups after which pruning pauses, so that Ctrl-C is heard.
PRUNE_BUDGET = 100_000_000
# A lattice with more entries than this gets fewer rounds, in proportion, which bounds the time.
FULL_EFFORT_ENTRIES = 2_000_000


def learn_library(
    lattice: Lattice,
    rng: np.random.Generator,
    context: Context,
    label: str = "Learning the library",
    *,
    templates: bool = False,
    bits: bool = False,
) -> Library:
    search = _Search(lattice, rng, context)
    effort = min(1, FULL_EFFORT_ENTRIES / len(lattice.windows.pieces))
    steps: list[Callable[[], None]] = [search.grow, *[search.explore] * round(effort * EXPLORATION_ROUNDS)]
    if templates:
        steps += [search.try_templates] * round(effort * TEMPLATE_ROUNDS)
    if bits:
        steps += [search.count_bits, *[search.explore] * round(effort * BIT_ROUNDS)]
    else:
        steps += [search.complete] * round(effort * COMPLETION_ROUNDS)
    with context.progress(label, len(steps)) as advance:
        for step in steps:
            step()
            advance(1)
    return search.finish()


def quick_length(lattice: Lattice, rng: np.random.Generator, context: Context, *, templates: bool) -> int:
    """The description length after a short search, for statistics that need hundreds of them."""
    search = _Search(lattice, rng, context)
    search.grow()
    for _ in range(QUICK_ROUNDS):
        search.explore()
    for _ in range(QUICK_ROUNDS if templates else 0):
        search.try_templates()
    return round(search.best.length)


class _Candidates(NamedTuple):
    pieces: Ints
    savings: Ints
    uses: Ints


class _State(NamedTuple):
    length: float
    rules: int
    prices: Ints
    templates: dict[Pattern, int]


class _Search:
    def __init__(self, lattice: Lattice, rng: np.random.Generator, context: Context) -> None:
        self.lattice, self.rng, self.grammar = lattice, rng, Grammar(lattice, context)
        self.tariff: Tariff = SymbolCount()
        self.length = float(lattice.windows.length[lattice.sequence_windows].sum())
        self.best = _State(self.length, 0, self.grammar.prices.copy(), {})
        self.idle_rounds = 0
        self.max_matches = 100_000 + 2 * len(lattice.windows.first)  # bounds the cost of a round

    def grow(self) -> None:
        """Add the candidates within half of the best one, for as long as that helps."""
        while len((candidates := self._candidates()).pieces):
            before = self.best.length
            self._add(candidates, 2 * candidates.savings >= candidates.savings.max())
            self._prune(drop_ties=0.5)
            self._remember()
            if self.best.length == before or candidates.savings.max() <= 2:
                return

    def explore(self) -> None:
        candidates = self._candidates()
        self._add(candidates, self.rng.random(len(candidates.pieces)) < 0.7)
        self._prune(drop_ties=0.5)
        self._remember()

    def try_templates(self) -> None:
        if self.idle_rounds == PATIENCE:
            return
        before, templates = self.best.length, self.grammar.templates
        proposals = propose(self.grammar, self.rng)
        tried = [p for p in proposals if self.rng.random() < 0.7][:TEMPLATES_PER_ROUND]
        prices = self.tariff.prices(np.array([p.uses for p in tried], np.int64))
        templates |= {proposal.pattern: price for proposal, price in zip(tried, prices.tolist(), strict=True)}
        self.grammar.set_templates(templates, self.max_matches)
        self._prune(drop_ties=0.5, templates_last=True)
        self.grammar.set_templates(self.grammar.templates, self.max_matches)
        self._remember()
        for _ in range(QUICK_ROUNDS):
            self.explore()
        has_gained = self.best.length < before * (1 - LEAST_GAIN)
        self.idle_rounds = 0 if has_gained else self.idle_rounds + 1 if proposals else PATIENCE

    def count_bits(self) -> None:
        """Go on from the best library, with bits as the objective."""
        self._restore()
        self.tariff = BitCount(1, 1)
        self.best = self.best._replace(length=entropy_bits(self._reprice(self.grammar.parse())))

    def complete(self) -> None:
        self._restore()
        candidates = self._candidates()
        self._add(candidates, np.ones(len(candidates.pieces), bool))
        self._prune(drop_ties=0)
        self._remember()

    def finish(self) -> Library:
        """The best library met, pruned until removing any one rule would not shorten it."""
        self._restore()
        while self._prune(drop_ties=0):
            pass
        if self.grammar.templates and isinstance(self.tariff, SymbolCount):
            # A template takes uses from the rules in its body, which must not tip the ties between parses.
            present = np.flatnonzero(self.grammar.prices != ABSENT)
            uses = self.grammar.uses(self.grammar.parse(), through_templates=True)
            self.grammar.prices[present] = self.tariff.prices(uses[present])
        return self.grammar.library()

    def _candidates(self) -> _Candidates:
        """Absent pieces that would at least break even, by estimate."""
        grammar, tariff, lengths = self.grammar, self.tariff, self.lattice.windows.length
        hoped = tariff.sizes(self.lattice.occurrences)
        tally = np.zeros((3, self.lattice.piece_count), np.int64)
        for chunk in grammar.chunks(grammar.written_windows()):
            parsing.tally_gains(
                grammar.windows, grammar.matches, grammar.prices, tariff.shift, chunk, hoped, tally
            )
        gains, uses, _ = tally
        pieces = np.flatnonzero((uses >= 2) & (gains >= 2))
        gains[pieces] -= uses[pieces] * (tariff.sizes(uses[pieces]) - hoped[pieces]) + tariff.end_size
        # A long repeat makes all its substrings look good, so each place offers only its best. Long
        # bodies are slow to parse: these pieces first compete by their gains alone.
        long, short = pieces[lengths[pieces] > LONG_PIECE], pieces[lengths[pieces] <= LONG_PIECE]
        pieces = np.concatenate([short, long[self._best_of_place(long, gains[long])]])
        savings = gains[pieces] - (grammar.parse(pieces).prices >> tariff.shift)
        offered = (savings >= 0) & self._best_of_place(pieces, savings)
        return _Candidates(pieces[offered], savings[offered], uses[pieces[offered]])

    def _best_of_place(self, pieces: Ints, scores: Ints) -> NDArray[np.bool_]:
        """Mark the highest score among pieces that first occur at one position; chance settles ties."""
        places, jittered = self.lattice.windows.start[pieces], scores + self.rng.random(len(pieces))
        highest = np.full(len(self.lattice.windows.first), -np.inf)
        np.maximum.at(highest, places, jittered)
        best: NDArray[np.bool_] = jittered == highest[places]
        return best

    def _add(self, candidates: _Candidates, wanted: NDArray[np.bool_]) -> None:
        self.grammar.prices[candidates.pieces[wanted]] = self.tariff.prices(candidates.uses[wanted])

    def _reprice(self, parses: Parses) -> Ints:
        """Price each symbol by its uses. Returns the uses, and then the counts of the holes and end marks."""
        grammar, piece_count = self.grammar, self.lattice.piece_count
        uses, present = grammar.uses(parses), np.flatnonzero(grammar.prices != ABSENT)
        arities = np.array([-min(pattern) for pattern in grammar.patterns], np.int64)
        ends = len(self.lattice.sequence_windows) + len(grammar.rules()) + int(arities @ uses[piece_count:])
        counts = np.concatenate([uses, np.bincount(grammar.holes(), minlength=MAX_HOLES), [ends]])
        if isinstance(self.tariff, BitCount):
            self.tariff = BitCount(int(counts.sum()), ends)
        grammar.prices[present] = self.tariff.prices(uses[present])
        templates = present[present >= piece_count]
        grammar.prices[templates] += arities[templates - piece_count] * self.tariff.end_size
        return counts

    def _body_sizes(self, parses: Parses, hole_counts: Ints) -> Ints:
        grammar, owners = self.grammar, self.grammar.windows.owner[parses.windows]
        sizes = np.full(len(grammar.prices), self.tariff.end_size)
        np.add.at(sizes, owners[owners >= 0], parses.prices[owners >= 0] >> self.tariff.shift)
        hole_sizes = self.tariff.sizes(hole_counts).tolist()
        for symbol, pattern in enumerate(grammar.patterns, self.lattice.piece_count):
            sizes[symbol] += sum(hole_sizes[~element] for element in pattern if element < 0)
        return sizes

    def _prune(self, drop_ties: float, templates_last: bool = False) -> int:
        """Try to remove each rule, the least used first, and count the removals.

        `drop_ties` is the chance that a rule is removed when it exactly breaks even. If it is 0, templates
        are held to a higher standard: they must pay. `templates_last` lets them first displace plain rules.
        """
        grammar, in_bits = self.grammar, isinstance(self.tariff, BitCount)
        parses = grammar.parse()
        counts = self._reprice(parses)
        rules = self.rng.permutation(grammar.rules())
        is_template = rules >= self.lattice.piece_count
        # Of two rules that can replace each other the commoner then survives, which saves bits.
        order = np.argsort(counts[rules] + (is_template & templates_last) * (1 << 40), kind="stable")
        drops_tie = (self.rng.random(len(rules)) < drop_ties) | (is_template[order] & (drop_ties == 0))
        rules, tolerance = rules[order], np.where(drops_tie, 0, -1)
        self.length, done = float(counts[:-1].sum()), 0
        while done < len(rules):
            parses = grammar.parse() if done or in_bits else parses
            tried, growth = parsing.prune(
                grammar.windows,
                grammar.matches,
                grammar.prices,
                self.tariff.shift,
                (parses.windows, grammar.symbols(parses), parses.counts, parses.prices >> self.tariff.shift),
                self._body_sizes(parses, counts[-1 - MAX_HOLES : -1]),
                rules[done:],
                tolerance[done:],
                PRUNE_BUDGET,
            )
            done, self.length = done + tried, self.length + growth
        if in_bits:
            # The code itself changes with the library, so the pruning's own account is only an estimate.
            self.length = entropy_bits(self._reprice(grammar.parse()))
        return len(rules) - len(grammar.rules())

    def _remember(self) -> None:
        """A shorter description is better; at equal length, the library that names more parts."""
        prices, templates = self.grammar.prices[: self.lattice.piece_count], self.grammar.templates
        rules = len(self.grammar.rules()) - len(templates)
        if (-self.length, rules) >= (-self.best.length, self.best.rules):
            self.best = _State(self.length, rules, prices.copy(), templates)

    def _restore(self) -> None:
        self.grammar.set_templates(self.best.templates, self.max_matches)
        self.grammar.prices[: self.lattice.piece_count] = self.best.prices
