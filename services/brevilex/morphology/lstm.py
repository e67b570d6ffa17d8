"""Cotterell et al. (2019): one attention LSTM for all pairs of slots, and a tree per shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.paradigms_tags import features_of
from brevilex.morphology.estimation import Task
from brevilex.morphology.forms import Floats, Integers, Singles
from brevilex.morphology.shapes import Shape, ShapeModel, leaders_of, shapes_of
from brevilex.morphology.systems import System
from brevilex.morphology.trees import Tree, cheapest_tree
from brevilex.neural.batches import sorted_batches
from brevilex.neural.recurrent import EncoderDecoder
from brevilex.neural.training import Schedule, fit
from brevilex.sequences.packed import Packed

EMBEDDING, HIDDEN, BATCH, DROPOUT = 300, 100, 80, 0.3
PURPLE_PARADIGMS = 600
GREEN_PAIRS = 60_000
DEVELOPMENT_PARADIGMS = 50
MAX_PAIRS = 20_000_000
_DEVELOPMENT_PAIRS = 2000
"""Enough to choose the best epoch. The trees are chosen on all pairs."""
_UNTRIED_BITS = 1000.0


class _Pairs:
    """Writes rows of (lexeme, source column, target column) as the network's sequences.

    A source that is its own target stands for the dummy slot, which holds the empty string.
    """

    def __init__(self, system: System, training: Integers) -> None:
        self.system, self.shapes = system, shapes_of(system.identities)
        self.shape_model = ShapeModel([self.shapes[lexeme] for lexeme in training])
        numbers: dict[object, int] = {}

        def number(token: object) -> int:
            return numbers.setdefault(token, len(system.alphabet) + len(numbers))

        # Shapes seen once share a symbol with those never seen, which is thereby trained.
        counts = self.shape_model.counts
        self.shape_symbols = [number(shape if counts[shape] > 1 else "rare shape") for shape in self.shapes]
        self.dummy = [number("dummy")]
        tags = [
            [*features_of(system.slots[slot]), int((system.slot_of_column[:column] == slot).sum())]
            for column, slot in enumerate(system.slot_of_column)
        ]
        self.tags = {
            side: [[number((side, tag)) for tag in column if tag] for column in tags]
            for side in ("in", "out")
        }
        self.symbols = len(system.alphabet) + len(numbers)

    def among(self, lexemes: Integers, most: int | None, rng: np.random.Generator) -> Integers:
        """The n² pairs of each paradigm's n distinct forms, or a sample without replacement."""
        leaders = [leaders_of(self.shapes[lexeme]) for lexeme in lexemes]
        sizes = np.array(list(map(len, leaders)))
        starts, total = np.cumulative_sum(sizes**2, include_initial=True), int((sizes**2).sum())
        if min(total, most or total) > MAX_PAIRS:
            raise InputError(
                f"{self.system.name} has {total:,} pairs of forms for the LSTM, over the limit of "
                f"{MAX_PAIRS:,}. Try --regime green or --model rules."
            )
        chosen = rng.choice(total, most, replace=False) if most and total > most else np.arange(total)
        row = np.searchsorted(starts, chosen, side="right") - 1
        columns, first = np.concatenate(leaders), (np.cumsum(sizes) - sizes)[row]
        source, target = np.divmod(chosen - starts[row], sizes[row])
        return np.column_stack([lexemes[row], columns[first + source], columns[first + target]])

    def lengths(self, pairs: Integers) -> Integers:
        _, start, stop = self.system.forms
        return np.asarray((stop - start)[pairs[:, 0], pairs[:, 2]])

    def bits(self, network: EncoderDecoder, pairs: Integers) -> torch.Tensor:
        sources = [
            (
                self.dummy
                if source == target
                else self.system.symbols(lexeme, source) + self.tags["in"][source]
            )
            + [self.shape_symbols[lexeme], *self.tags["out"][target]]
            for lexeme, source, target in pairs.tolist()
        ]
        targets = [self.system.symbols(lexeme, target) for lexeme, _, target in pairs.tolist()]
        return network.bits(Packed.of(sources), Packed.of(targets), np.arange(len(pairs))).sum(dim=1)

    @torch.no_grad()
    def score(self, network: EncoderDecoder, pairs: Integers, context: Context) -> Floats:
        bits = np.zeros(len(pairs))
        for rows in sorted_batches(self.lengths(pairs), 2048):
            context.check_cancelled()
            bits[rows] = self.bits(network, pairs[rows]).cpu().numpy()
        return bits


@dataclass(frozen=True)
class LstmEstimator:
    regime: Literal["purple", "green"]
    epochs: int
    device: torch.device

    def __call__(self, task: Task, context: Context) -> tuple[Floats, Tree | None]:
        """The cost of a lexeme's shape is in the column of its root."""
        training, test, development = task.split
        if not len(development):
            development, training = np.split(training, [min(DEVELOPMENT_PARADIGMS, len(training) // 8)])
        development, purple = development[:DEVELOPMENT_PARADIGMS], self.regime == "purple"
        training = training[:PURPLE_PARADIGMS] if purple else training
        pairs, rng = _Pairs(task.system, training), context.rng("pairs", task.fold)
        examples = pairs.among(training, None if purple else GREEN_PAIRS, rng)
        watched, tried = (pairs.among(development, most, rng) for most in (_DEVELOPMENT_PAIRS, None))
        network = EncoderDecoder(pairs.symbols, EMBEDDING, HIDDEN, DROPOUT).to(self.device)
        fit(
            network,
            lambda rows: pairs.bits(network, examples[rows]).mean(),
            pairs.lengths(examples),
            Schedule(self.epochs, BATCH, "adadelta", rate=1.0, decay=False),
            context,
            name=f"LSTM {task.number + 1} fold {task.fold + 1}",
            development_loss=lambda: float(pairs.score(network, watched, context).mean()),
        )
        weights = _EdgeWeights(pairs.shapes, tried, pairs.score(network, tried, context))
        shapes = [pairs.shapes[lexeme] for lexeme in test]
        trees = {shape: weights.tree(shape, task.root) for shape in dict.fromkeys(shapes)}
        edges = [
            (row, shape[parent], shape[column])
            for row, shape in enumerate(shapes)
            for column, parent in enumerate(trees[shape].parent)
            if parent >= 0 and shape[parent] != shape[column]
        ]
        rows, sources, targets = np.array(edges, np.int64).reshape(-1, 3).T
        bits = np.zeros((len(test), len(shapes[0])))
        bits[rows, targets] = pairs.score(network, np.column_stack([test[rows], sources, targets]), context)
        shape_bits = {shape: pairs.shape_model.bits(shape) for shape in trees}
        bits[:, task.root] = [shape_bits[shape] for shape in shapes]
        return bits, None if task.fold else weights.pooled_tree(len(task.system.slots), task.root)


class _EdgeWeights:
    """The mean cost of each form given each other, in the development paradigms."""

    def __init__(self, shapes: list[Shape], pairs: Integers, bits: Floats) -> None:
        self.columns = len(shapes[0])
        # For each shape, its number of paradigms and their total costs as [target, source].
        self.totals: dict[Shape, tuple[int, Singles]] = {}
        for lexeme in np.unique(pairs[:, 0]):
            own, shape = pairs[:, 0] == lexeme, shapes[lexeme]
            costs = np.zeros((self.columns, self.columns), np.float32)
            costs[pairs[own, 2], pairs[own, 1]] = bits[own]
            np.fill_diagonal(costs, 0)
            count, total = self.totals.get(shape, (0, 0))
            self.totals[shape] = count + 1, total + costs[np.ix_(shape, shape)]

    def _mean(self, shapes: Iterable[Shape], *, copies: bool) -> Floats:
        sums, counts = np.zeros((2, self.columns, self.columns))
        for shape in shapes:
            leader, (count, total) = np.array(shape), self.totals[shape]
            counted = np.outer(leader >= 0, leader >= 0) & (copies | (leader[:, None] != leader))
            sums += total * counted
            counts += count * counted
        return np.where(counts > 0, sums / np.maximum(counts, 1), _UNTRIED_BITS)

    def tree(self, shape: Shape, root: int) -> Tree:
        """A shape that no development paradigm has takes the means of all. Empty columns have no parent."""
        means = self._mean([shape] if shape in self.totals else self.totals, copies=False)
        leaders = np.array(leaders_of(shape))
        among = cheapest_tree(means[np.ix_(leaders, leaders)], leaders.tolist().index(shape[root]))
        tree = Tree(np.array(shape), np.zeros(len(shape)))
        tree.parent[leaders] = np.where(among.parent < 0, -1, leaders[among.parent])
        tree.bits[leaders] = among.bits
        return tree

    def pooled_tree(self, slots: int, root: int) -> Tree:
        """One tree for all shapes, to be shown. A copy counts as 0 bits."""
        return cheapest_tree(self._mean(self.totals, copies=True)[:slots, :slots], root)
