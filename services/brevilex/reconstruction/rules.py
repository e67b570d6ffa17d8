"""Sound laws: for each proto-sound and daughter, conditioned changes in order, then a default."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.data.cognates import Form
from brevilex.reconstruction.alignment import Aligned
from brevilex.reconstruction.environments import NEIGHBORS, Term, environments

LEAST_SUPPORT = 3
# A correspondence is irregular if its rule has this many examples, and it has one, or a twentieth as many.
FIRM_SUPPORT = 5
RARE = 1 / 20
# Of a Dirichlet prior on outcomes. A small one expects sound laws to have few exceptions.
_CONCENTRATION = 0.1
# Of conditions that fit equally well, these nats choose the one that a linguist would write.
_FOR_A_CHANGE, _FOR_A_NEIGHBOR, _PER_TERM = 1.0, 1.5, 0.7


@dataclass(frozen=True)
class Rule:
    terms: tuple[Term, ...]
    outcomes: Mapping[Form, int]
    """How often each chunk was seen where this rule applies, the commonest first."""

    @cached_property
    def outcome(self) -> Form:
        return next(iter(self.outcomes))

    def surprise(self, chunk: Form) -> float:
        """For an irregular chunk, the bits by which it is rarer than the regular one; otherwise 0."""
        regular, seen = self.outcomes[self.outcome], max(self.outcomes.get(chunk, 0), 1)
        return (
            math.log2(regular / seen) if regular >= FIRM_SUPPORT and seen <= max(1, RARE * regular) else 0.0
        )


@dataclass(frozen=True)
class Laws:
    rules: Mapping[tuple[str, str], Sequence[Rule]]
    """By language and proto-sound. The first that fits applies, and the last has no condition."""

    def rule(self, language: str, sound: str, environment: frozenset[Term]) -> Rule | None:
        for rule in self.rules.get((language, sound), ()):
            if environment.issuperset(rule.terms):
                return rule
        return None

    def to_json(self) -> Any:
        return [
            [*key, [[rule.terms, list(rule.outcomes.items())] for rule in rules]]
            for key, rules in self.rules.items()
        ]

    @classmethod
    def from_json(cls, stored: Any) -> Laws:
        def rule(terms: Any, outcomes: Any) -> Rule:
            if not outcomes:
                raise ValueError("a rule has no outcome")
            counts = {tuple(map(str, chunk)): int(count) for chunk, count in outcomes}
            return Rule(tuple(Term(*term) for term in terms), counts)

        return cls({(language, sound): [rule(*one) for one in rules] for language, sound, rules in stored})


class _Case(NamedTuple):
    environment: frozenset[Term]
    chunk: Form


def find_laws(aligned: Sequence[Aligned], context: Context) -> Laws:
    cases: dict[tuple[str, str], list[_Case]] = {}
    for one in aligned:
        for position, environment in enumerate(environments(one.protoform)):
            # Variants that agree on a sound are one piece of evidence.
            for language, chunk in dict.fromkeys(
                (word.language, word.cut[position]) for word in one.descents
            ):
                cases.setdefault((language, one.protoform[position]), []).append(_Case(environment, chunk))
    keys = sorted(cases)
    rules = context.map(lambda key: _decision_list(key[1], cases[key]), keys, "Finding sound laws")
    return Laws(dict(zip(keys, rules, strict=True)))


def _decision_list(sound: str, cases: Sequence[_Case]) -> list[Rule]:
    """Split off the best-supported condition, again and again, while one pays for its complexity."""
    # A tie goes to the sound's staying as it is.
    chunks = sorted({case.chunk for case in cases}, key=lambda chunk: (chunk != (sound,), chunk))
    numbers = {chunk: number for number, chunk in enumerate(chunks)}
    outcomes = np.array([numbers[case.chunk] for case in cases])

    def rule(terms: tuple[Term, ...], where: NDArray[np.bool_]) -> Rule:
        counts = Counter(np.sort(outcomes[where]).tolist()).most_common()
        return Rule(terms, {chunks[number]: count for number, count in counts})

    everywhere = np.ones(len(cases), bool)
    if len(chunks) == 1 or np.sort(np.bincount(outcomes))[-2] < LEAST_SUPPORT:
        return [rule((), everywhere)]
    conditions, holds = _conditions(cases)
    unchanged = numbers.get((sound,), -1)
    costs = np.array([_cost(terms) for terms in conditions]) + math.log(max(len(conditions), 1)) / 2

    def grow(only_changes: bool) -> tuple[float, list[Rule]]:
        rules, left, total = [], everywhere.copy(), 0.0
        while (gains := _gains(holds[:, left], outcomes[left], costs, unchanged, only_changes)).max(
            initial=0
        ) > 0:
            best = int(gains.argmax())
            rules.append(rule(conditions[best], left & holds[best]))
            left &= ~holds[best]
            total += gains[best]
        return total, [*rules, rule((), left)]

    # Greed may first split off where a sound stays, and leave a conditioned change to look like the default.
    greedy = grow(False)
    if any(found.outcome == (sound,) for found in greedy[1][:-1]):
        return max(grow(True), greedy, key=lambda grown: grown[0])[1]
    return greedy[1]


def _conditions(cases: Sequence[_Case]) -> tuple[list[tuple[Term, ...]], NDArray[np.bool_]]:
    """Single terms and pairs of neighboring classes, and (condition, case): where each holds."""
    where: dict[Term, list[int]] = {}
    for index, case in enumerate(cases):
        for term in case.environment:
            where.setdefault(term, []).append(index)
    terms = sorted(term for term, indices in where.items() if len(indices) >= LEAST_SUPPORT)
    holds = np.zeros((len(terms), len(cases)), bool)
    for row, term in zip(holds, terms, strict=True):
        row[where[term]] = True
    before, after = (
        [at for at, term in enumerate(terms) if term.place == place and term.is_class] for place in NEIGHBORS
    )
    conditions: list[tuple[Term, ...]] = [(term,) for term in terms]
    conditions += [(terms[left], terms[right]) for left in before for right in after]
    holds = np.vstack([holds, (holds[before][:, None] & holds[after]).reshape(-1, len(cases))])
    common = np.flatnonzero(holds.sum(axis=1) >= LEAST_SUPPORT)
    return [conditions[at] for at in common], holds[common]


def _cost(terms: tuple[Term, ...]) -> float:
    # V, C and # are cheapest. A sound is a little cheaper than a class that fits alike, since it claims less.
    return sum(
        _PER_TERM * ((1 if len(term.name) == 1 else 2.1) if term.is_class else 2)
        + _FOR_A_NEIGHBOR * (term.place not in NEIGHBORS)
        for term in terms
    )


def _gains(
    holds: NDArray[np.bool_],
    outcomes: NDArray[np.intp],
    costs: NDArray[np.float64],
    unchanged: int,
    only_changes: bool,
) -> NDArray[np.float64]:
    """Each condition's log Bayes factor against no split, less its cost; or 0 if it makes no law."""
    kinds, totals = np.unique(outcomes, return_counts=True)
    inside = np.column_stack([holds[:, outcomes == kind].sum(axis=1) for kind in kinds])
    outside = totals - inside

    # The logs of rising factorials, which make up the Dirichlet-multinomial likelihood.
    of_kind, of_all = (
        np.log(np.append(1, prior + np.arange(len(outcomes)))).cumsum()
        for prior in (_CONCENTRATION, _CONCENTRATION * len(kinds))
    )

    def evidence(counts: NDArray[np.intp]) -> Any:
        return of_kind[counts].sum(axis=-1) - of_all[counts.sum(axis=-1)]

    gain = evidence(inside) + evidence(outside) - evidence(totals) - costs
    changes = kinds[inside.argmax(axis=1)] != unchanged
    is_law = (inside.max(axis=1) >= LEAST_SUPPORT) & (2 * inside.max(axis=1) > inside.sum(axis=1))
    differs = (inside.argmax(axis=1) != outside.argmax(axis=1)) & outside.any(axis=1)
    return np.where(is_law & differs & (changes | (not only_changes)), gain + _FOR_A_CHANGE * changes, 0)
