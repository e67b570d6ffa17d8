"""The order in which slots are predicted, and the earlier slots from which each is predicted."""

import numpy as np

from brevilex.core.context import Context
from brevilex.morphology.edits import NO_RULE, fingerprint_rules
from brevilex.morphology.forms import Floats, Forms, Integers, Singles
from brevilex.morphology.rules import PARENTS
from brevilex.morphology.trees import Tree, cheapest_tree

_CANDIDATES = 8
"""Parents are ranked beyond those that are heard, to stand in for the ones that a lexeme lacks."""
_ALIGNMENTS = 600_000
"""About how many pairs of forms are aligned to compare all pairs of slots."""
_MIN_CLASSES = 40
_BITS_PER_NOVEL_CHARACTER = 1.5
_BITS_PER_MISSING_PARENT = 0.5


def rule_tree(training: Forms, root: int, classes: Integers, context: Context) -> Tree:
    """The tree whose edges' rules are cheapest to name."""
    costs, weights = _pair_costs(training, root, classes, context)
    return cheapest_tree(_mean_costs(costs, weights), root)


def order_slots(training: Forms, root: int, classes: Integers, context: Context) -> tuple[Integers, Integers]:
    """The slots in order of prediction, and for each position the positions of its parents, or -1.

    The order follows `rule_tree`, cheap edges first and sparse slots last. Each further parent is the one
    that most helps the lexemes that the parents so far serve badly. The root is always among them.
    """
    costs, weights = _pair_costs(training, root, classes, context)
    mean_costs = _mean_costs(costs, weights)
    tree = cheapest_tree(mean_costs, root)
    priority = tree.bits + 1000 * (training.filled.mean(axis=0) < 0.5)
    ranked = PARENTS if training.filled.all() else _CANDIDATES - 1

    order = [root]
    parents = np.full((len(costs), _CANDIDATES), -1)
    for position in range(1, len(costs)):
        priority[order[-1]] = np.inf
        slot = int(np.where(np.isin(tree.parent, order), priority, np.inf).argmin())
        options, shares = costs[slot, order], weights[slot] / max(1, weights[slot].sum())
        served = np.full(len(shares), np.inf)
        for rank in range(min(ranked, position)):
            # Where no parent helps further, the second term prefers one that is good by itself.
            totals = np.minimum(options, served) @ shares + 0.05 * mean_costs[slot, order]
            totals[parents[position, :rank]] = np.inf
            parents[position, rank] = totals.argmin()
            served = np.minimum(served, options[parents[position, rank]])
        if 0 not in parents[position]:
            parents[position, ranked] = 0
        order.append(slot)
    return np.array(order), parents


def _mean_costs(costs: Singles, weights: Floats) -> Floats:
    return np.array([row @ weight / max(1, weight.sum()) for row, weight in zip(costs, weights, strict=True)])


def _pair_costs(training: Forms, root: int, classes: Integers, context: Context) -> tuple[Singles, Floats]:
    """Bits as [slot, parent, class], and as [slot, class] the lexemes that have the slot and the root."""
    slots = training.start.shape[1]
    sample, sizes = _class_representatives(
        training.select(np.flatnonzero(training.filled[:, root])), root, classes
    )
    costs = np.zeros((slots, slots, len(sizes)), np.float32)
    for slot in range(1, slots):
        context.check_cancelled()
        costs[slot, :slot] = costs[:slot, slot] = _rule_costs(sample, slot, sizes, classes)
    for options in costs:
        # A lexeme that lacks a parent falls back on the root.
        np.copyto(options, np.nan_to_num(options[root]) + _BITS_PER_MISSING_PARENT, where=np.isnan(options))
    return costs, sample.filled.T * sizes


def _class_representatives(training: Forms, root: int, classes: Integers) -> tuple[Forms, Floats]:
    """One lexeme of each inflection class and the class's size, from as many lexemes as is affordable."""
    slots = training.start.shape[1]
    fingerprints, _ = fingerprint_rules(training, np.arange(slots), root, classes)
    inflection = (fingerprints * (2 * np.arange(slots)[:, None] + 1)).sum(axis=0)
    affordable = max(_MIN_CLASSES, 2 * _ALIGNMENTS // slots**2)
    first_members = np.sort(np.unique(inflection, return_index=True)[1])
    if len(first_members) > affordable:
        inflection = inflection[: first_members[affordable]]
    _, members, _, sizes = np.unique_all(inflection)
    return training.select(lexemes=members), sizes.astype(float)


def _rule_costs(sample: Forms, slot: int, sizes: Floats, classes: Integers) -> Floats:
    """[lower slot, lexeme]: bits for its rule between that slot and this, given the others' rules, or NaN."""
    fingerprints, changed = fingerprint_rules(sample, np.arange(slot), slot, classes)
    paired = fingerprints != NO_RULE
    rule = np.unique_inverse(fingerprints + np.arange(slot)[:, None]).inverse_indices
    others = np.bincount(rule.ravel(), np.tile(sizes, slot))[rule] - 1
    novelty = np.where(others == 0, 2 + _BITS_PER_NOVEL_CHARACTER * changed, 0)
    bits = np.log2(np.maximum(paired @ sizes, 1)[:, None] / np.maximum(others, 0.5)) + novelty
    return np.where(paired, bits, np.nan)
