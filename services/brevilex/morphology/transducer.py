"""A log-linear transducer that reads a lemma and writes a form by copying, deleting and inserting symbols.

Each choice sums hashed weights. Every fact about the lemma and the output so far has weights alone, with
each single tag and with all the tags, so that slots share what they have in common.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.morphology.forms import END, GAP, VOWEL, Floats, Integers, Singles, Symbols
from brevilex.morphology.reductions import argmax, sum_of

STOP, COPY, DELETE, INSERT = range(4)
"""Kinds of action. `INSERT + symbol` is the action that inserts a symbol."""
BEAM = 5

_FACTS = 40
_DROPOUT = 0.3
_RATE = 0.06
_BLOCK_COST, _GAP_COST = 2.5, 0.3

# The fields of a state. Those from _OUTPUT to _VOWELS hold a byte for each of the latest symbols.
_READ, _LAST, _OUTPUT, _SKELETON, _VOWELS, _RUN, _RUN_SKELETON, _EDITS, _DROPPED, _IN_WORD = range(10)
_STATE = 10


class Examples(NamedTuple):
    """Rows of a lemma, its tags and the actions that write its form, each a slice of a flat array."""

    lemmas: Symbols
    lemma_start: Integers
    tags: Symbols
    tag_start: Integers
    actions: Symbols
    action_start: Integers


@kernel
def align(
    lemmas: Symbols, lemma_start: Integers, forms: Symbols, form_start: Integers, rarity: Floats
) -> tuple[Symbols, Integers]:
    """The actions for each pair, copying rare symbols and long blocks, and deleting before inserting."""
    actions = np.empty(len(lemmas) + len(forms) + len(lemma_start), np.int32)
    start = np.zeros(len(lemma_start), np.int64)
    for row in range(len(start) - 1):
        lemma, form = (
            lemmas[lemma_start[row] : lemma_start[row + 1]],
            forms[form_start[row] : form_start[row + 1]],
        )
        width = len(form) + 1
        # For each pair of prefixes: the best score if both end in a copy, the copy before that one, and
        # the best score and last copy if anything may follow.
        cells = (len(lemma) + 1) * width
        copied, loose = np.full(cells, -1e9), np.full(cells, -1e9)
        before, loose_end = np.zeros(cells, np.int64), np.zeros(cells, np.int64)
        best, last = 0.0, 0
        for i in range(1, len(lemma) + 1):
            for j in range(1, width):
                here, diagonal = i * width + j, (i - 1) * width + j - 1
                if lemma[i - 1] == form[j - 1]:
                    score = -0.01 * (i + j) - _BLOCK_COST * (here != width + 1)
                    if loose[diagonal] - _BLOCK_COST > score:
                        score, before[here] = loose[diagonal] - _BLOCK_COST, loose_end[diagonal]
                    if copied[diagonal] > score:
                        score, before[here] = copied[diagonal], diagonal
                    copied[here] = score + rarity[lemma[i - 1]]
                    if copied[here] > best:
                        best, last = copied[here], here
                loose[here], loose_end[here] = copied[here], here
                for earlier in (here - width, here - 1):
                    if loose[earlier] - _GAP_COST > loose[here]:
                        loose[here], loose_end[here] = loose[earlier] - _GAP_COST, loose_end[earlier]
        partner = np.full(len(lemma), -1)
        while last:
            partner[last // width - 1], last = last % width - 1, before[last]
        at, written = start[row], 0
        for i in range(len(lemma) + 1):
            until = partner[i] if i < len(lemma) else len(form)
            while written < until:
                actions[at], at, written = INSERT + form[written], at + 1, written + 1
            actions[at] = STOP if i == len(lemma) else DELETE if until < 0 else COPY
            at, written = at + 1, written + (until >= 0)
        start[row + 1] = at
    return actions[: start[-1]], start


@kernel(inline="always")
def _mix(key: int, value: int) -> int:
    key = (key ^ (value + 0x632BE59BD9B4E019)) * 0x2545F4914F6CDD1D
    return key ^ (key >> 32)


@kernel
def _advance(state: Integers, action: int, lemma: Symbols, classes: Integers) -> None:
    symbol = action - INSERT if action >= INSERT else lemma[state[_READ]]
    sound, byte = classes[symbol], symbol % 255 + 1
    if action == COPY:
        state[_RUN] = state[_RUN_SKELETON] = 0
    else:
        state[_RUN] = _mix(state[_RUN], action)
        state[_RUN_SKELETON] = _mix(
            state[_RUN_SKELETON], -1 if action >= INSERT and sound == VOWEL else action
        )
        state[_EDITS] = _mix(state[_EDITS], action)
    if action == DELETE:
        state[_DROPPED] += state[_DROPPED] == state[_READ]
    else:
        state[_OUTPUT] = state[_OUTPUT] << 8 | byte
        state[_SKELETON] = state[_SKELETON] << 8 | (0 if sound == VOWEL else byte)
        state[_VOWELS] = state[_VOWELS] << 8 | byte if sound == VOWEL else state[_VOWELS]
        state[_IN_WORD] = 0 if sound == GAP else state[_IN_WORD] + 1
    state[_READ] += action < INSERT
    state[_LAST] = action


@kernel
def _span(lemma: Symbols, start: int, stop: int) -> int:
    key = 0
    for at in range(start, stop):
        key = _mix(key, lemma[at] if 0 <= at < len(lemma) else END)
    return key


@kernel
def _observe(state: Integers, lemma: Symbols, classes: Integers, facts: Integers) -> None:
    at, length, output, vowels = state[_READ], len(lemma), state[_OUTPUT], state[_VOWELS]
    pattern = syllables = next_vowel = 0
    word_end, words = length, 0
    for position in range(length - 1, -1, -1):
        sound = classes[lemma[position]]
        pattern = _mix(pattern, lemma[position] if sound == VOWEL else -sound)
        if position >= at:
            syllables = 0 if sound == GAP else syllables + (sound == VOWEL)
            next_vowel = lemma[position] if sound == VOWEL else next_vowel
            word_end, words = (position, words + 1) if sound == GAP else (word_end, words)
    left, here = min(word_end - at, 9), _span(lemma, at, at + 1)
    place = _mix(min(left, 5), at == 0)
    run, near = _mix(state[_RUN], place), _mix(min(state[_LAST], INSERT), min(left, 1) + 2 * (at == 0))
    # A particle dropped from the front may come back as a word of its own.
    particle = lemma[state[_IN_WORD]] if state[_IN_WORD] < state[_DROPPED] else -min(state[_DROPPED], 1)
    found = (
        run,
        _mix(run, _mix(min(words, 2), min(at, 9))),
        _mix(state[_RUN], here),
        _mix(state[_RUN], _span(lemma, at, at + 2)),
        _mix(state[_RUN], _span(lemma, at, at + 3)),
        _mix(state[_RUN], _span(lemma, at, at + 5)),
        _mix(run, _span(lemma, at - 1, at)),
        _mix(run, _span(lemma, at - 1, at + 1)),
        _mix(run, _span(lemma, at - 2, at + 1)),
        _mix(run, _span(lemma, at - 3, at + 1)),
        _mix(run, _span(lemma, at - 4, at + 1)),
        _mix(state[_RUN], _span(lemma, at - 1, at + 2)),
        _mix(state[_RUN], _span(lemma, at - 2, at + 3)),
        _mix(state[_RUN], _span(lemma, at, word_end + 1)),
        _mix(state[_RUN], _span(lemma, -1, at + 1)),
        _mix(state[_RUN], _mix(pattern, at)),
        _mix(state[_RUN], _mix(_span(lemma, 0, length), at)),
        _mix(state[_RUN], _mix(here, _mix(syllables, min(words, 1)))),
        _mix(run, _span(lemma, word_end - 1, word_end)),
        _mix(run, _span(lemma, word_end - 2, word_end)),
        _mix(run, _span(lemma, word_end - 3, word_end)),
        _mix(run, _span(lemma, length - 4, length)),
        _mix(run, _span(lemma, 0, 2)),
        _mix(run, _span(lemma, 0, 4)),
        _mix(run, next_vowel),
        _mix(state[_EDITS], place),
        _mix(state[_EDITS], _mix(here, min(state[_LAST], INSERT))),
        _mix(_mix(state[_RUN_SKELETON], place), vowels & 0xFF),
        _mix(_mix(state[_RUN_SKELETON], place), state[_SKELETON] >> 8 & 0xFF),
        _mix(state[_RUN_SKELETON], place),
        _mix(near, vowels & 0xFF),
        _mix(near, vowels & 0xFFFF),
        _mix(near, _mix(vowels & 0xFF, output & 0xFF)),
        _mix(near, output & 0xFF),
        _mix(near, output & 0xFFFF),
        _mix(near, output & 0xFFFFFF),
        _mix(near, output & 0xFFFFFFFFFF),
        _mix(near, state[_SKELETON] & 0xFFFFFF),
        _mix(near, _mix(particle, state[_IN_WORD] == 0)),
        _mix(near, here),
    )
    for number in range(_FACTS):
        facts[number] = _mix(found[number], number)


@kernel(fastmath=True)
def _predict(
    weights: Singles, facts: Integers, tags: Symbols, scale: float, rows: Integers, logs: Singles
) -> None:
    """Add up the scores of one choice in `logs`, normalize them, and note in `rows` where its weights lie."""
    size, row = len(logs), 0
    for fact in facts:
        for tag in tags:
            rows[row] = (_mix(fact, tag * 2 + (size == INSERT + 1)) & 0xFFFFFFFF) * (
                len(weights) - size
            ) >> 32
            row += 1
    for first in rows[:row]:
        block = weights[first : first + size]
        for option in range(size):
            logs[option] += block[option]
    logs *= np.float32(scale)
    logs -= logs[argmax(logs)]
    logs -= np.log(sum_of(np.exp(logs)))


@kernel
def _open_options(state: Integers, length: int, of_kind: bool, logs: Singles) -> None:
    logs.fill(0)
    if of_kind and state[_READ] < length:
        logs[STOP] = -1e4
    elif of_kind:
        logs[COPY] = logs[DELETE] = -1e4


@kernel
def follow(
    weights: Singles,
    energy: Singles,
    examples: Examples,
    visits: Integers,
    classes: Integers,
    rng: np.random.Generator,
) -> Floats:
    """The log-probability of each visited row's actions. Given `energy`, learn from them by AdaGrad."""
    learning = len(energy) > 0
    state, facts = np.empty(_STATE, np.int64), np.empty(_FACTS, np.int64)
    most_tags = 0
    for row in visits:
        most_tags = max(most_tags, examples.tag_start[row + 1] - examples.tag_start[row])
    rows = np.empty(_FACTS * most_tags, np.int64)
    kinds, symbols = np.empty(INSERT + 1, np.float32), np.empty(max(len(classes), INSERT + 2), np.float32)
    totals = np.zeros(len(visits))
    for visit, row in enumerate(visits):
        lemma = examples.lemmas[examples.lemma_start[row] : examples.lemma_start[row + 1]]
        tags = examples.tags[examples.tag_start[row] : examples.tag_start[row + 1]]
        state.fill(0)
        for action in examples.actions[examples.action_start[row] : examples.action_start[row + 1]]:
            _observe(state, lemma, classes, facts)
            kept = 0
            for fact in facts:
                facts[kept] = fact
                kept += not learning or rng.random() > _DROPOUT
            for stage in range(1 + (action >= INSERT)):
                logs, truth = (symbols, action - INSERT) if stage else (kinds, min(action, INSERT))
                _open_options(state, len(lemma), stage == 0, logs)
                _predict(weights, facts[:kept], tags, 1.0 if learning else 1 - _DROPOUT, rows, logs)
                totals[visit] += logs[truth]
                for option in range(len(logs) if learning else 0):
                    slope = np.exp(logs[option]) - (option == truth)
                    if abs(slope) > 0.01:
                        for first in rows[: kept * len(tags)]:
                            energy[first + option] += slope * slope
                            weights[first + option] -= _RATE * slope / np.sqrt(1 + energy[first + option])
            if action != STOP:
                _advance(state, action, lemma, classes)
    return totals


@kernel
def search(
    weights: Singles, lemma: Symbols, tags: Symbols, classes: Integers, longest: int
) -> NDArray[np.int32]:
    """The likeliest runs of at most `longest` actions, by beam search, padded with STOP."""
    facts, rows = np.empty(_FACTS, np.int64), np.empty(_FACTS * len(tags), np.int64)
    kinds, symbols = np.empty(INSERT + 1, np.float32), np.empty(max(len(classes), INSERT + 2), np.float32)
    states, paths, scores = np.zeros((1, _STATE), np.int64), np.zeros((1, longest), np.int32), np.zeros(1)
    for step in range(longest):
        options = np.full((len(scores), INSERT + len(classes)), -1e9)
        for rank in range(len(scores)):
            if step and paths[rank, step - 1] == STOP:
                options[rank, STOP] = scores[rank]
                continue
            _observe(states[rank], lemma, classes, facts)
            _open_options(states[rank], len(lemma), True, kinds)
            _predict(weights, facts, tags, 1 - _DROPOUT, rows, kinds)
            for kind in range(INSERT):
                options[rank, kind] = scores[rank] + kinds[kind]
            if kinds[INSERT] > -9:
                _open_options(states[rank], len(lemma), False, symbols)
                _predict(weights, facts, tags, 1 - _DROPOUT, rows, symbols)
                # The first and last numbers stand for no symbol that could be written.
                for symbol in range(1, len(classes) - 1):
                    options[rank, INSERT + symbol] = scores[rank] + kinds[INSERT] + symbols[symbol]
        flat = options.ravel()
        best = flat[argmax(flat)]
        following, longer, scores = (
            np.empty((BEAM, _STATE), np.int64),
            np.empty((BEAM, longest), np.int32),
            np.empty(BEAM),
        )
        kept = running = 0
        while kept < BEAM:
            choice = argmax(flat)
            if flat[choice] <= best - 12:
                break
            rank, action = divmod(choice, options.shape[1])
            for field in range(_STATE):
                following[kept, field] = states[rank, field]
            for earlier in range(longest):
                longer[kept, earlier] = action if earlier == step else paths[rank, earlier]
            if action != STOP:
                _advance(following[kept], action, lemma, classes)
                running += 1
            scores[kept], flat[choice] = flat[choice], -1e9
            kept += 1
        states, paths, scores = following[:kept], longer[:kept], scores[:kept]
        if not running:
            break
    return paths
