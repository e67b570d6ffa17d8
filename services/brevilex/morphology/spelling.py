"""Evidence for spelling out, symbol by symbol, a form that no rule proposed.

Several experts predict the next symbol: pointers into strings that might be copied, n-grams of the slot
and of the lexeme's earlier forms, the shortlisted proposals, and the alternations seen in training.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.data.paradigms import MAX_FORM_LENGTH
from brevilex.morphology.analogy import SHORTLIST, Ballot
from brevilex.morphology.forms import END, VOWEL, Floats, Forms, Integers, Singles, Symbols
from brevilex.morphology.mixer import Choices
from brevilex.morphology.reductions import argmax, sum_of
from brevilex.morphology.rules import Proposals

_OFFERED = 7
"""Symbols that the mixer weighs one by one. The others share "none of these"."""
_CONTEXT_LENGTH = 6
_SOURCES = 6
"""Strings to copy from: the two best proposals, two parents, the root and the last form spelled out."""
_EXPERTS = _SOURCES + 4
_SLOT_NGRAM, _OWN_NGRAM, _PROPOSED, _ALTERNATION = range(_SOURCES, _EXPERTS)

# Features: a blend of the experts, two per expert, three about the symbol, and the situation.
_SYMBOL = 1 + 2 * _EXPERTS
_SITUATION = _SYMBOL + 3
_FEATURES = _SITUATION + 2 * _SOURCES + 6


class Spellings(NamedTuple):
    """One lexeme's choices of symbols."""

    choices: Choices
    slot: Integers
    """[choice]: the slot being spelled."""
    residual_bits: Floats
    """[choice]: the cost of picking the symbol from within "none of these"."""


class _Pointers(NamedTuple):
    """For each source: its symbols, and a belief about which of them is copied next."""

    symbols: Symbols
    length: Integers
    belief: Floats
    run: Floats
    """Symbols copied since the last error."""
    errors: Floats


@kernel
def count_alternations(forms: Forms, parents: Integers, symbols: int) -> NDArray[np.int32]:
    """[a, b]: in how many lexemes a form first differs from its parent by having b for a, or a for b."""
    counts = np.zeros((symbols, symbols), np.int32)
    last_counted = np.zeros((symbols, symbols), np.int32)
    text = forms.text
    for lexeme in range(len(forms.start)):
        for slot in range(1, len(parents)):
            here, there = forms.start[lexeme, slot], forms.start[lexeme, parents[slot, 0]]
            if text[here] == END or text[there] == END:
                continue
            while text[here] == text[there] and text[here] != END:
                here, there = here + 1, there + 1
            a, b = text[here], text[there]
            if a != b and last_counted[a, b] <= lexeme:
                last_counted[a, b] = last_counted[b, a] = lexeme + 1
                counts[a, b] += 1
                counts[b, a] += 1
    return counts


@kernel
def _corpus(text: Symbols, starts: Integers, stops: Integers, left_out: int) -> Symbols:
    """Forms in a row, with END before, between and after them."""
    corpus = np.zeros(1 + sum(stops - starts + 1), np.int32)
    length = 1
    for form in range(len(starts)):
        if form != left_out and stops[form] > starts[form]:
            for at in range(starts[form], stops[form] + 1):
                corpus[length] = text[at]
                length += 1
    return corpus[:length]


@kernel
def _predict_ngram(corpus: Symbols, written: Symbols, distribution: Floats) -> int:
    """Predict the symbol after `written` by Witten-Bell interpolation. Returns the longest context found."""
    counts = np.zeros((_CONTEXT_LENGTH + 1, len(distribution)))
    for position in range(1, len(corpus)):
        matched = 0
        while matched < _CONTEXT_LENGTH:
            wanted = written[len(written) - 1 - matched] if matched < len(written) else END
            if corpus[position - 1 - matched] != wanted:
                break
            matched = _CONTEXT_LENGTH if wanted == END else matched + 1
        counts[matched, corpus[position]] += 1
    longest = 0
    distribution.fill(1 / len(distribution))
    for matched in range(_CONTEXT_LENGTH + 1):
        total, backoff = 0.0, 0.0
        for count in counts[matched]:
            total += count
            backoff += 2 * (count > 0)
        if total:
            longest = matched
            for symbol in range(len(distribution)):
                distribution[symbol] = (counts[matched, symbol] + backoff * distribution[symbol]) / (
                    total + backoff
                )
    return longest


@kernel
def _point_at(pointers: _Pointers, source: int, text: Symbols, start: int) -> None:
    length = 0
    while length == 0 or text[start + length - 1] != END:
        pointers.symbols[source, length] = text[start + length]
        pointers.belief[source, length] = 0.9 if length == 0 else 0.05 * 0.5**length + 0.004
        length += 1
    pointers.length[source], pointers.run[source], pointers.errors[source] = length, 0, 0


@kernel
def _advance(pointers: _Pointers, experts: Floats, symbol: int) -> None:
    """Update the beliefs: the symbol was copied, substituted or inserted, and positions may be skipped."""
    belief = pointers.belief
    for source in range(_SOURCES):
        copied = experts[source, symbol] > 0.3
        pointers.run[source] = pointers.run[source] + 1 if copied else 0
        pointers.errors[source] += not copied
        length = pointers.length[source]
        total = moved = skipped = 0.0
        for position in range(length):
            here = belief[source, position]
            arrived = moved + 0.004 * here
            moved = here * (1.0 if pointers.symbols[source, position] == symbol else 0.004)
            belief[source, position] = arrived + skipped
            skipped = 0.5 * skipped + 0.02 * arrived
            total += belief[source, position]
        # A jump to anywhere lets a pointer follow reduplication and particles that move.
        for position in range(length):
            belief[source, position] = 0.99 * belief[source, position] / total + 0.01 / length


@kernel
def _predict_copies(
    pointers: _Pointers, alternations: NDArray[np.int32], experts: Floats
) -> tuple[int, float]:
    """Fill in the pointers' predictions and the alternations of the symbol that the first one expects.

    Returns that symbol, and how much of the first source is left to copy.
    """
    symbols = experts.shape[1]
    remaining = 0.0
    for source in range(_SOURCES):
        for position in range(pointers.length[source]):
            experts[source, pointers.symbols[source, position]] += pointers.belief[source, position]
            if source == 0:
                remaining += pointers.belief[0, position] * (pointers.length[0] - position)
    expected = argmax(experts[0])
    total = sum_of(alternations[expected]) + 0.5
    for symbol in range(symbols):
        experts[_ALTERNATION, symbol] = (alternations[expected, symbol] + 0.5 / symbols) / total
    return expected, remaining


@kernel
def _offer(
    experts: Floats, may_end: bool, expected: int, classes: Integers, actual: int, evidence: Singles
) -> tuple[int, float]:
    """Describe the likeliest symbols and the rest. Returns the actual symbol's place and residual bits."""
    symbols, offered = len(classes), len(evidence) - 1
    blend = np.empty(symbols)
    for symbol in range(symbols):
        blend[symbol] = 2 * experts[_SLOT_NGRAM, symbol] + 2 * experts[0, symbol]
        for expert in range(_EXPERTS):
            blend[symbol] += experts[expert, symbol]
    blend[END] *= may_end
    total = sum_of(blend)
    chosen, residual_bits = offered, 0.0
    for place in range(offered + 1):
        best = argmax(blend)
        mass = 0.0
        for symbol in range(symbols):
            if symbol == best or (place == offered and blend[symbol] > 0):
                mass += blend[symbol]
                for expert in range(_EXPERTS):
                    evidence[place, 1 + expert] += experts[expert, symbol]
        evidence[place, 0] = np.log(mass / total)
        for expert in range(_EXPERTS):
            share = evidence[place, 1 + expert]
            evidence[place, 1 + expert] = np.log(share + 1e-3)
            evidence[place, 1 + _EXPERTS + expert] = 5 * share
        evidence[place, _SYMBOL] = 3 * (best == END)
        evidence[place, _SYMBOL + 1] = 3 * (classes[best] == VOWEL)
        evidence[place, _SYMBOL + 2] = 3 * (classes[best] == classes[expected])
        if place < offered:
            blend[best] = 0
            chosen = place if best == actual else chosen
        elif chosen == offered:
            residual_bits = np.log2(mass / blend[actual])
    return chosen, residual_bits


@kernel
def weigh_symbols(
    forms: Forms,
    training: Forms,
    left_out: int,
    parents: Integers,
    proposals: Proposals,
    ballot: Ballot,
    alternations: NDArray[np.int32],
    classes: Integers,
) -> Spellings:
    """Gather the evidence for each symbol of those forms of one lexeme that were not on the shortlist.

    A form may not end where it would be empty or equal a shortlisted proposal, so no probability is lost
    on strings that are never spelled.
    """
    text, start, stop = forms.text, forms.start[0], forms.stop[0]
    unproposed = np.zeros(len(parents), np.bool_)
    steps = 0
    for slot in range(1, len(parents)):
        none = ballot.choices.first[slot] - ballot.choices.first[slot - 1] - 1
        unproposed[slot] = ballot.choices.chosen[slot - 1] == none and stop[slot] > start[slot]
        steps += unproposed[slot] * (stop[slot] - start[slot] + 1)
    # Even with END ruled out a symbol is left over, so "none of these" is never an empty promise.
    options = min(_OFFERED, len(classes) - 2) + 1
    evidence = np.zeros((steps * options, _FEATURES), np.float32)
    chosen, slot_of, residual_bits = np.zeros(steps, np.int64), np.zeros(steps, np.int64), np.zeros(steps)

    longest = (_SOURCES, 2 * MAX_FORM_LENGTH + 1)
    pointers = _Pointers(
        np.empty(longest, np.int32),
        np.zeros(_SOURCES, np.int64),
        np.empty(longest),
        np.zeros(_SOURCES),
        np.zeros(_SOURCES),
    )
    experts = np.empty((_EXPERTS, len(classes)))
    step = last_spelled = 0
    for slot in range(1, len(parents)):
        if not unproposed[slot]:
            continue
        in_slot = _corpus(
            training.text, training.start[:, slot].copy(), training.stop[:, slot].copy(), left_out
        )
        in_paradigm = _corpus(text, start[:slot], stop[:slot], slot)
        shortlist, heard = ballot.shortlist[slot], proposals.heard[slot]
        parent, second = parents[slot, heard[0]], parents[slot, heard[1]]
        for source, earlier in enumerate((parent, parent, parent, second, 0, last_spelled)):
            if source < 2 and shortlist[source] >= 0:
                _point_at(pointers, source, proposals.text, proposals.start[shortlist[source]])
            else:
                _point_at(pointers, source, text, start[earlier])
        on_track = shortlist >= 0

        for done in range(stop[slot] - start[slot] + 1):
            written, actual = text[start[slot] : start[slot] + done], text[start[slot] + done]
            experts.fill(0)
            slot_match = _predict_ngram(in_slot, written, experts[_SLOT_NGRAM])
            own_match = _predict_ngram(in_paradigm, written, experts[_OWN_NGRAM])
            expected, remaining = _predict_copies(pointers, alternations, experts)
            may_end, tracked = done > 0, 0
            for place in range(SHORTLIST):
                if on_track[place]:
                    symbol = proposals.text[proposals.start[shortlist[place]] + done]
                    experts[_PROPOSED, symbol] += 0.5 / (1 + place)
                    may_end &= symbol != END
                    tracked += 1
                    on_track[place] = symbol == actual
            rows = evidence[step * options : (step + 1) * options]
            chosen[step], residual_bits[step] = _offer(experts, may_end, expected, classes, actual, rows)
            for row in rows:
                row[_SITUATION] = 3 * (classes[expected] == VOWEL)
                row[_SITUATION + 1] = 3 * np.log1p(tracked)
                row[_SITUATION + 2] = 3 * np.log(remaining)
                row[_SITUATION + 3] = 3 * np.log1p(done)
                row[_SITUATION + 4], row[_SITUATION + 5] = slot_match, own_match
                for source in range(_SOURCES):
                    row[_SITUATION + 6 + 2 * source] = 2 * np.log1p(pointers.run[source])
                    row[_SITUATION + 7 + 2 * source] = 3 * np.log1p(pointers.errors[source])
            _advance(pointers, experts, actual)
            slot_of[step] = slot
            step += 1
        last_spelled = slot
    return Spellings(Choices(evidence, np.arange(steps + 1) * options, chosen), slot_of, residual_bits)
