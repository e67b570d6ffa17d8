"""For pairs of forms: the rule that relates each pair, and the rules that could have."""

import numpy as np

from brevilex.core.kernels import kernel
from brevilex.data.paradigms import MAX_FORM_LENGTH
from brevilex.morphology.edits import (
    apply_rule,
    begins_with,
    edited_edges,
    fingerprint,
    fingerprint_rules,
    write_rules,
)
from brevilex.morphology.forms import END, Forms, Integers, Symbols

_CONTEXT_DEPTH = 2


def alternations(pairs: Forms, classes: Integers) -> tuple[Integers, Integers]:
    """[pair]: a hash of the set of rules that could apply to its first form, and the rule that does."""
    _, firsts = np.unique(fingerprint_rules(pairs, np.array([0]), 1, classes)[0][0], return_index=True)
    examples = np.column_stack([firsts, np.zeros_like(firsts), np.ones_like(firsts)])
    code, code_start = write_rules(pairs, examples, classes)
    rules = _widest_rules(pairs, firsts, code, code_start, classes)
    return _applicable_rules(pairs, rules, np.unique(rules), code, code_start, classes), rules


@kernel
def _widest_rules(
    pairs: Forms, models: Integers, code: Symbols, code_start: Integers, classes: Integers
) -> Integers:
    """[pair]: of the rules that turn its first form into its second, the one that does so for most pairs.

    The same change can be written in several ways, and the choice among those is no uncertainty. `models`
    has the pair from which each rule was written.
    """
    text, start, stop = pairs
    # A rule always adds and removes the same symbols, so few pairs need be tried.
    balance = np.zeros(len(start), np.int64)
    for pair in range(len(start)):
        for side in range(2):
            for at in range(start[pair, side], stop[pair, side]):
                balance[pair] += (2 * side - 1) * (text[at] + 1) ** 3
    widest, reach = np.zeros(len(start), np.int64), np.zeros(len(start), np.int64)
    served = np.zeros(len(start), np.int64)
    output = np.empty(2 * MAX_FORM_LENGTH + 1, np.int32)
    for rule in range(len(models)):
        edit, code_stop, wanted, count = code_start[rule], code_start[rule + 1], balance[models[rule]], 0
        for pair in range(len(start)):
            if balance[pair] == wanted:
                length = apply_rule(
                    code, edit, code_stop, text, start[pair, 0], stop[pair, 0], classes, output, 0
                )
                if length == stop[pair, 1] - start[pair, 1] and begins_with(
                    text, start[pair, 1], output, 0, length
                ):
                    served[count] = pair
                    count += 1
        for pair in served[:count]:
            if count > reach[pair]:
                widest[pair], reach[pair] = rule, count
    return widest


@kernel
def _applicable_rules(
    pairs: Forms, rule_of: Integers, used: Integers, code: Symbols, code_start: Integers, classes: Integers
) -> Integers:
    """[pair]: a hash of the set of `used` rules that could apply to its first form.

    Besides fitting the form, a rule needs each of the symbols next to its edit at either edge to be one
    that some user of the rule has there.
    """
    text, start, stop = pairs
    sets = np.zeros(len(rule_of), np.int64)
    users, candidates = np.empty(len(rule_of), np.int64), np.empty(len(rule_of), np.int64)
    seen = np.empty(len(classes), np.bool_)
    output = np.empty(2 * MAX_FORM_LENGTH + 1, np.int32)
    for rule in used:
        edit, code_stop = code_start[rule], code_start[rule + 1]
        leading, trailing = edited_edges(code, edit, code_stop)
        # A rule that touches neither edge is tied to the ending.
        edited = (leading, max(trailing, 0) if leading < 0 else trailing)
        user_count, count = 0, len(sets)
        for pair in range(len(sets)):
            candidates[pair] = users[user_count] = pair
            user_count += rule_of[pair] == rule
        for side in range(2):
            for offset in range(edited[side], edited[side] + _CONTEXT_DEPTH if edited[side] >= 0 else -1):
                seen.fill(False)
                for pair in users[:user_count]:
                    seen[_neighbor(text, start[pair, 0], stop[pair, 0], offset, side == 1)] = True
                kept = 0
                for pair in candidates[:count]:
                    candidates[kept] = pair
                    kept += seen[_neighbor(text, start[pair, 0], stop[pair, 0], offset, side == 1)]
                count = kept
        mark = fingerprint(code, edit, code_stop)
        for pair in candidates[:count]:
            if (
                apply_rule(code, edit, code_stop, text, start[pair, 0], stop[pair, 0], classes, output, 0)
                >= 0
            ):
                sets[pair] += mark ^ (mark >> 31)
    return sets


@kernel(inline="always")
def _neighbor(text: Symbols, begin: int, end: int, offset: int, from_end: bool) -> int:
    if offset >= end - begin:
        return END
    return int(text[end - 1 - offset] if from_end else text[begin + offset])
