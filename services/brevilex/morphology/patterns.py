"""In-sample entropies of the slots of a system, alone and given one another."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from brevilex.core.context import Context
from brevilex.morphology.alternations import alternations
from brevilex.morphology.forms import Floats, Forms, Integers, sound_classes
from brevilex.morphology.systems import System

SHUFFLES = 100


class Row(NamedTuple):
    """What one slot says about each slot. Pairs that no lexeme has, and the slot itself, are NaN."""

    bits: Floats
    unconditioned: Floats
    """The entropy if the predictor's shape or exponent is not looked at."""
    lexemes: Integers
    by_lexeme: Floats
    """[lexeme]: its surprisal, summed over the predicted slots."""


def surprisal(outcomes: Integers, weights: Floats, given: Integers | None = None) -> Floats:
    """Bits for each row's outcome, by its weighted frequency among the rows with the same `given`."""
    group = np.zeros(len(outcomes), np.int64) if given is None else np.unique_inverse(given).inverse_indices
    cell = np.unique_inverse(group * (outcomes.max() + 1) + outcomes).inverse_indices
    return np.log2(np.bincount(group, weights)[group] / np.bincount(cell, weights)[cell])


def _entropy(outcomes: Integers, weights: Floats) -> float:
    totals = np.bincount(outcomes, weights)
    shares = totals[totals > 0] / totals.sum()
    return float(shares @ np.log2(1 / shares))


def _combinations(system: System, *slots: int) -> tuple[Integers, list[Integers], Floats]:
    """Each lexeme with each choice of one column per slot. A lexeme's choices share its weight."""
    lexemes = np.arange(len(system.lemmas))
    chosen: list[Integers] = []
    for slot in slots:
        columns = np.flatnonzero(system.slot_of_column == slot)
        rows, picks = np.nonzero(system.identities[lexemes[:, None], columns] >= 0)
        lexemes, chosen = lexemes[rows], [*(earlier[rows] for earlier in chosen), columns[picks]]
    return lexemes, chosen, system.weights[lexemes] / np.bincount(lexemes)[lexemes]


def cell_entropies(system: System, *, exponents: bool) -> Floats:
    """[slot]: the entropy of its exponent. That of a whole form is what remains without the stem."""
    identities = system.identities if exponents else _remainders(system)
    entropies = []
    for slot in range(len(system.slots)):
        lexemes, (columns,), weights = _combinations(system, slot)
        entropies.append(_entropy(identities[lexemes, columns], weights) if len(lexemes) else np.nan)
    return np.array(entropies)


def _remainders(system: System) -> Integers:
    """[lexeme, column]: a number for the form, with a blank for each stretch that all its forms share."""
    text = "".join(map(chr, system.forms.text.tolist()))
    numbers: dict[str, int] = {}
    remainders = []
    for starts, stops in zip(system.forms.start.tolist(), system.forms.stop.tolist(), strict=True):
        forms = [text[start:stop] for start, stop in zip(starts, stops, strict=True)]
        stem = reduce(_common, sorted(set(forms) - {""}, key=lambda form: (len(form), form)) or [""])
        remainders.append([numbers.setdefault(_without(stem, form), len(numbers)) for form in forms])
    return np.array(remainders)


def _common(stem: str, form: str) -> str:
    if stem in form:
        return stem
    return "".join(
        stem[block.a : block.a + block.size] for block in LCSseq.opcodes(stem, form).as_matching_blocks()
    )


def _without(stem: str, form: str) -> str:
    if stem in form:
        return form.replace(stem, "\0", 1)
    steps = LCSseq.opcodes(stem, form)
    return "".join("\0" if step.tag == "equal" else form[step.dest_start : step.dest_end] for step in steps)


def conditional_entropies(system: System, context: Context, *, exponents: bool) -> list[Row]:
    """A row for each predictor."""
    classes = None if exponents else sound_classes(system.forms.text, system.alphabet)
    return context.map(partial(_row, system, classes, context), range(len(system.slots)), "Comparing slots")


def _row(system: System, classes: Integers | None, context: Context, source: int) -> Row:
    count = len(system.slots)
    row = Row(
        np.full(count, np.nan),
        np.full(count, np.nan),
        np.zeros(count, np.int64),
        np.zeros(len(system.lemmas)),
    )
    for target in range(count):
        context.check_cancelled()
        lexemes, columns, weights = _combinations(system, source, target)
        if target == source or not len(lexemes):
            continue
        cells = (lexemes[:, None], np.column_stack(columns))
        if classes is None:
            given, outcomes = system.identities[cells].T
        else:
            text, start, stop = system.forms
            given, outcomes = alternations(Forms(text, start[cells], stop[cells]), classes)
        bits = weights * surprisal(outcomes, weights, given) / weights.sum()
        row.bits[target], row.unconditioned[target] = bits.sum(), _entropy(outcomes, weights)
        row.lexemes[target] = np.count_nonzero(np.bincount(lexemes))
        row.by_lexeme[:] += np.bincount(lexemes, bits, len(row.by_lexeme))
    return row


def shuffled_means(system: System, context: Context) -> Floats:
    """Mean conditional entropies with each column shuffled. Every cell must have one exponent."""
    slots = len(system.slots)
    weights = np.repeat(system.weights, slots)
    means = np.zeros(SHUFFLES)
    for draw in range(SHUFFLES):
        context.check_cancelled()
        table = context.rng("shuffle", draw).permuted(system.identities, axis=0)
        for source in range(slots):
            given = table[:, [source]] * slots + np.arange(slots)
            means[draw] += weights @ surprisal(table.ravel(), weights, given.ravel())
    return means / float(system.weights.sum() * slots * (slots - 1))
