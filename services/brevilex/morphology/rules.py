"""The rules that training lexemes follow from slot to slot, and the forms that they propose for a lexeme."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.data.paradigms import MAX_FORM_LENGTH
from brevilex.morphology.edits import (
    NO_RULE,
    apply_rule,
    begins_with,
    fingerprint,
    fingerprint_rules,
    with_room,
    write_rules,
)
from brevilex.morphology.forms import END, Forms, Integers, Symbols

PARENTS = 4
"""How many earlier forms of a lexeme propose each of its forms."""


class Rules(NamedTuple):
    """The distinct rules from each slot's parents into the slot."""

    parents: Integers
    """[slot, rank]: the earlier slots that predict a slot, the best first, or -1."""
    first: Integers
    """[slot, rank]: the first rule of this pair of slots..."""
    last: Integers
    """...and one past its last."""
    of_lexeme: NDArray[np.int32]
    """[slot, rank, training lexeme]: the rule that the lexeme follows."""
    users: Integers
    """[rule]: how many training lexemes follow it."""
    code: Symbols
    code_start: Integers


class Proposals(NamedTuple):
    """The distinct strings that the rules make of one lexeme's forms, slot by slot."""

    text: Symbols
    start: Integers
    """[proposal]: where it begins in `text`. Each is followed by END."""
    first: Integers
    """[slot]: its first proposal."""
    of_rule: NDArray[np.int32]
    """[rule]: its output, counted from the slot's first proposal, or -1 if it does not apply."""
    correct: Integers
    """[slot]: the proposal that is the lexeme's form, counted likewise, or -1."""
    heard: Integers
    """[slot, PARENTS]: the ranks of the best parents that the lexeme has, the last one repeated if they
    are too few. All are -1 if it lacks the slot."""


def learn_rules(training: Forms, parents: Integers, classes: Integers) -> Rules:
    first, last = np.zeros_like(parents), np.zeros_like(parents)
    of_lexeme = np.zeros((*parents.shape, len(training.start)), np.int32)
    users, examples = [np.zeros(1, np.int64)], []
    total = NO_RULE + 1
    for slot, rank in np.argwhere(parents >= 0):
        parent = parents[slot, rank]
        fingerprints, _ = fingerprint_rules(training, np.array([parent]), slot, classes)
        paired = np.flatnonzero(fingerprints[0] != NO_RULE)
        _, example, rule, count = np.unique_all(fingerprints[0, paired])
        first[slot, rank], last[slot, rank] = total, total + len(count)
        of_lexeme[slot, rank, paired] = total + rule
        total += len(count)
        users.append(count)
        examples.append(np.column_stack(np.broadcast_arrays(paired[example], parent, slot)))
    code, code_start = write_rules(training, np.concatenate(examples), classes)
    return Rules(parents, first, last, of_lexeme, np.concatenate(users), code, np.append(0, code_start))


@kernel
def propose(rules: Rules, forms: Forms, left_out: int, classes: Integers) -> Proposals:
    """Apply every rule to one lexeme's forms, except rules known only from the training lexeme `left_out`."""
    slots, ranks = rules.parents.shape
    source, code, code_start = forms.text, rules.code, rules.code_start
    text = np.empty(4 * MAX_FORM_LENGTH * slots, np.int32)
    start = np.zeros(len(rules.users) + 1, np.int64)
    fingerprints = np.empty(len(rules.users), np.int64)
    first = np.zeros(slots + 1, np.int64)
    of_rule = np.full(len(rules.users), -1, np.int32)
    correct = np.full(slots, -1, np.int64)
    heard = np.full((slots, PARENTS), -1, np.int64)
    count = 0
    for slot in range(1, slots):
        needed = start[count] + (2 * MAX_FORM_LENGTH + 1) * (max(rules.last[slot]) - rules.first[slot, 0])
        if needed > len(text):
            text = with_room(text, needed)
        found = 0
        for rank in range(ranks if forms.stop[0, slot] > forms.start[0, slot] else 0):
            parent = rules.parents[slot, rank]
            begin, end = forms.start[0, parent], forms.stop[0, parent]
            if parent < 0 or begin == end or found == PARENTS:
                continue
            heard[slot, found:] = rank
            found += 1
            own = rules.of_lexeme[slot, rank, left_out] if left_out >= 0 else -1
            for rule in range(rules.first[slot, rank], rules.last[slot, rank]):
                if rule == own and rules.users[rule] == 1:
                    continue
                edit, code_stop = code_start[rule], code_start[rule + 1]
                stop = apply_rule(code, edit, code_stop, source, begin, end, classes, text, start[count])
                if stop <= start[count]:
                    continue
                fingerprints[count] = fingerprint(text, start[count], stop)
                same = first[slot]
                while fingerprints[same] != fingerprints[count]:
                    same += 1
                of_rule[rule] = same - first[slot]
                if same == count:
                    length, actual = stop - start[count], forms.start[0, slot]
                    if length == forms.stop[0, slot] - actual and begins_with(
                        source, actual, text, start[count], length
                    ):
                        correct[slot] = of_rule[rule]
                    text[stop] = END
                    count += 1
                    start[count] = stop + 1
        first[slot + 1] = count
    return Proposals(text, start, first, of_rule, correct, heard)
