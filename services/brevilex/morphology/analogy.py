"""Evidence for each proposed form: the votes of training lexemes, by how much they resemble this one."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.morphology.forms import CONSONANT, GAP, VOWEL, Forms, Integers, Singles
from brevilex.morphology.mixer import Choices
from brevilex.morphology.rules import PARENTS, Proposals, Rules

SHORTLIST = 10
"""Proposals kept for a cell. Any other string can still be spelled out."""

_KEYS = 5
_ENDING, _BEGINNING, _VOWELS, _CONSONANTS, _SKELETON = range(_KEYS)

# A view sorts the voters into levels of resemblance. Every parent is seen through the first three views,
# and the first parent also through the other keys, the root's ending and recent agreement.
_TRUSTED_ENDING, _PLAIN_ENDING, _AGREEMENT = range(3)
_COMMON_VIEWS = 3
_ROOT_ENDING = _COMMON_VIEWS + _KEYS - 1
_RECENT_AGREEMENT = _ROOT_ENDING + 1
_VIEWS = _RECENT_AGREEMENT + 1
_LEVELS = 9
_SMOOTHING = 1.5
_TRUST = np.maximum(0.15 ** np.arange(64), 1e-4 / np.arange(1, 65)).astype(np.float32)
"""The weight of a voter, by how many more of this lexeme's forms it has missed than the best voter."""

# Features: a blend of the parents, a block per parent, the first parent's further views, the situation.
_PER_PARENT = _COMMON_VIEWS + 4
_FURTHER_VIEWS = 1 + PARENTS * _PER_PARENT
_SITUATION = _FURTHER_VIEWS + _VIEWS - _COMMON_VIEWS
_FEATURES = _SITUATION + 8


class Ballot(NamedTuple):
    """One lexeme's choices among proposals, one for each slot but the root.

    A slot that the lexeme lacks has a single option, which is therefore free.
    """

    choices: Choices
    shortlist: Integers
    """[slot, place]: the proposals offered, the likeliest first, or -1."""


class _Record(NamedTuple):
    """[training lexeme]: how often it has mispredicted this lexeme, in all and lately."""

    misses: NDArray[np.int32]
    recent_misses: Singles


@kernel
def similarity_keys(forms: Forms, classes: Integers) -> Integers:
    """[slot, key, lexeme]: up to eight symbols in the bytes of a number, the most telling lowest.

    Two forms resemble each other by the number of low bytes that their keys share. The skeleton has a
    byte for each run of consonants or vowels.
    """
    lexemes, slots = forms.start.shape
    keys = np.zeros((slots, _KEYS, lexemes), np.int64)
    for lexeme in range(lexemes):
        for slot in range(slots):
            start, stop = forms.start[lexeme, slot], forms.stop[lexeme, slot]
            ending = beginning = vowels = consonants = skeleton = 0
            previous = GAP
            for offset in range(stop - start):
                symbol = forms.text[start + offset]
                byte, sound = symbol % 255 + 1, classes[symbol]
                ending = ending << 8 | byte
                beginning = beginning << 8 | (forms.text[stop - 1 - offset] % 255 + 1)
                if sound != CONSONANT:
                    vowels = vowels << 8 | byte
                if sound != VOWEL:
                    consonants = consonants << 8 | byte
                skeleton = skeleton + 4 if sound == previous != GAP else skeleton << 8 | (sound + 1)
                previous = sound
            keys[slot, _ENDING, lexeme], keys[slot, _BEGINNING, lexeme] = ending, beginning
            keys[slot, _VOWELS, lexeme], keys[slot, _CONSONANTS, lexeme] = vowels, consonants
            keys[slot, _SKELETON, lexeme] = skeleton
    return keys


@kernel(inline="always")
def _shared(key: int, other: int) -> int:
    return int(trailing_zeros(key ^ other) >> 3)


@kernel
def _count_votes(
    rules: Rules,
    of_rule: NDArray[np.int32],
    known: Integers,
    own: Integers,
    record: _Record,
    slot: int,
    rank: int,
    edge: int,
    left_out: int,
    votes: Singles,
) -> None:
    """Fill `votes[option, view, level]` for one parent.

    A training lexeme votes for what its rule makes of this lexeme. If no other shares its rule it also
    votes for "none of these", because the neighbors of an exception are often exceptions.
    """
    parent, followed, users = rules.parents[slot, edge], rules.of_lexeme[slot, edge], rules.users
    own_rule = followed[left_out] if left_out >= 0 else -1
    misses, recent_misses = record
    none = len(votes) - 1
    votes.fill(0)
    fewest = slot
    for voter in range(len(followed)):
        if of_rule[followed[voter]] >= 0 and voter != left_out:
            fewest = min(fewest, misses[voter])
    for voter in range(len(followed)):
        rule = followed[voter]
        option = of_rule[rule]
        if option < 0 or voter == left_out:
            continue
        extra = misses[voter] - fewest
        trust = _TRUST[min(extra, len(_TRUST) - 1)]
        ending = _shared(own[parent, _ENDING], known[parent, _ENDING, voter])
        alone = users[rule] - (rule == own_rule) == 1
        while True:
            votes[option, _TRUSTED_ENDING, ending] += trust
            votes[option, _PLAIN_ENDING, ending] += 1
            votes[option, _AGREEMENT, max(0, _LEVELS - 1 - extra)] += 1
            if rank == 0:
                for key in range(1, _KEYS):
                    level = _shared(own[parent, key], known[parent, key, voter])
                    votes[option, _COMMON_VIEWS + key - 1, level] += trust
                votes[option, _ROOT_ENDING, _shared(own[0, _ENDING], known[0, _ENDING, voter])] += trust
                votes[option, _RECENT_AGREEMENT, max(0, _LEVELS - 1 - int(4 * recent_misses[voter]))] += 1
            if option == none or not alone:
                break
            option = none


@kernel
def _summarize_votes(votes: Singles, rank: int, totals: Singles, features: Singles) -> None:
    """Write one parent's features for every option, and add its share to the blend in feature 0."""
    none = len(votes) - 1
    views = _VIEWS if rank == 0 else _COMMON_VIEWS
    block = 1 + rank * _PER_PARENT
    totals.fill(0)
    for option in range(none):
        for view in range(views):
            for level in range(_LEVELS):
                totals[view, level] += votes[option, view, level]
    for option in range(none + 1):
        for view in range(views):
            # Each level of resemblance is smoothed towards the less similar lexemes.
            share = 0.5 if option == none else 0.01
            for level in range(_LEVELS):
                share = (votes[option, view, level] + _SMOOTHING * share) / (totals[view, level] + _SMOOTHING)
            column = block + view if view < _COMMON_VIEWS else _FURTHER_VIEWS + view - _COMMON_VIEWS
            features[option, column] = np.log(np.float32(share + 1e-5))
            if view == _TRUSTED_ENDING:
                features[option, 0] += share * (0.55 if rank == 0 else 0.45 / (PARENTS - 1))
        trusted, voters, longest_ending, best_agreement = 0.0, 0.0, -1, -1
        for level in range(_LEVELS):
            trusted += votes[option, _TRUSTED_ENDING, level]
            voters += votes[option, _PLAIN_ENDING, level]
            longest_ending = level if votes[option, _PLAIN_ENDING, level] else longest_ending
            best_agreement = level if votes[option, _AGREEMENT, level] else best_agreement
        column = block + _COMMON_VIEWS
        features[option, column] = np.log(np.float32(trusted + 0.02))
        features[option, column + 1] = np.log(np.float32(voters + 0.2))
        features[option, column + 2] = longest_ending
        features[option, column + 3] = 0.5 * best_agreement


@kernel
def weigh_proposals(
    rules: Rules, known: Integers, own: Integers, proposals: Proposals, left_out: int
) -> Ballot:
    """Gather the evidence for a lexeme, slot by slot, looking only at the slots before.

    `known` and `own` are the similarity keys of the training lexemes and, as [slot, key], of this one.
    """
    slots, _, lexemes = known.shape
    of_rule, of_lexeme = proposals.of_rule, rules.of_lexeme
    most = 1
    for slot in range(slots):
        most = max(most, proposals.first[slot + 1] - proposals.first[slot] + 1)
    votes, totals = np.empty((most, _VIEWS, _LEVELS), np.float32), np.empty((_VIEWS, _LEVELS), np.float32)
    features = np.empty((most, _SITUATION), np.float32)
    evidence = np.empty((slots * (SHORTLIST + 1), _FEATURES), np.float32)
    first, chosen = np.zeros(slots, np.int64), np.zeros(slots - 1, np.int64)
    shortlist = np.full((slots, SHORTLIST), -1, np.int64)
    misses, recent_misses = np.zeros(lexemes, np.int32), np.zeros(lexemes, np.float32)
    record = _Record(misses, recent_misses)
    surprise = np.zeros(slots)
    spelled, total_surprise, recent_surprise = 0.0, 0.0, 0.0

    for slot in range(1, slots):
        heard = proposals.heard[slot]
        if heard[0] < 0:
            first[slot] = first[slot - 1] + 1
            evidence[first[slot - 1]].fill(0)
            continue
        none = proposals.first[slot + 1] - proposals.first[slot]
        features[: none + 1].fill(0)
        for rank in range(PARENTS):
            _count_votes(
                rules, of_rule, known, own, record, slot, rank, heard[rank], left_out, votes[: none + 1]
            )
            _summarize_votes(votes[: none + 1], rank, totals, features)

        top, offered = first[slot - 1], min(none, SHORTLIST)
        first[slot] = top + offered + 1
        for place in range(offered + 1):
            option = none
            if place < offered:
                option = 0
                for rival in range(none):
                    option = rival if features[rival, 0] > features[option, 0] else option
                shortlist[slot, place] = proposals.first[slot] + option
            row = top + place
            for feature in range(_SITUATION):
                evidence[row, feature] = features[option, feature]
            evidence[row, 0] = np.log(features[option, 0] + 1e-4)
            features[option, 0] = -1
            evidence[row, _SITUATION] = 2 * np.log1p(spelled)
            evidence[row, _SITUATION + 1] = 2 * np.log1p(total_surprise)
            evidence[row, _SITUATION + 2] = 2 * np.log1p(recent_surprise)
            evidence[row, _SITUATION + 3] = 0.5 * surprise[rules.parents[slot, heard[0]]]
            evidence[row, _SITUATION + 4] = np.log(slot)
            evidence[row, _SITUATION + 5] = 2 * np.log1p(none)
            evidence[row, _SITUATION + 6] = evidence[top, 0]
            evidence[row, _SITUATION + 7] = 3 * (place == 0)

        # Only now is the slot's form revealed.
        correct = proposals.correct[slot]
        place = 0
        while place < offered and shortlist[slot, place] != proposals.first[slot] + correct:
            place += 1
        chosen[slot - 1] = place
        surprise[slot] = 10.0 if place == offered else max(0.0, -evidence[top + place, 0])
        spelled += place == offered
        total_surprise += surprise[slot]
        recent_surprise = 0.7 * recent_surprise + surprise[slot]
        if none > 1 or place == offered:
            for voter in range(lexemes):
                option = of_rule[of_lexeme[slot, heard[0], voter]]
                missed = option >= 0 and option != correct
                misses[voter] += missed
                # The tiny term keeps the average clear of slow denormal numbers.
                recent_misses[voter] = np.float32(0.8) * recent_misses[voter] + np.float32(missed + 1e-9)
    return Ballot(Choices(evidence[: first[-1]], first, chosen), shortlist)
