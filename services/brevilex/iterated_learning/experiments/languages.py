"""The measures of one generation's language. One that is undefined gets a reason instead of a value."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from brevilex.core.context import Context
from brevilex.data.chains import Feature
from brevilex.iterated_learning.experiments.distances import (
    Form,
    Scaling,
    feature_distances,
    form_distances,
    paired_distances,
)
from brevilex.iterated_learning.experiments.mantel import mantel_p, mantel_z
from brevilex.iterated_learning.matrices import Numbers
from brevilex.stats.correlation import pearson, spearman

Measured = dict[str, float | str]
"""Each measure's value, or the reason why it has none."""


@dataclass(frozen=True)
class Language:
    """By meaning, in rising order, without the meanings whose form is missing."""

    forms: dict[int, Form]
    seen: dict[int, bool | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurer:
    """`distances` between all meanings take the place of `features`."""

    features: Sequence[Feature]
    distances: Numbers | None
    scaling: Scaling
    permutations: int
    context: Context

    def measure(self, language: Language, previous: Language | None, stream: str) -> Measured:
        forms = list(language.forms.values())
        return {
            "items": len(forms),
            "expressivity": len(set(forms)),
            "communicative_cost": max(math.log2(len(forms)) - entropy(forms), 0.0),
            "positional_disentanglement": self._disentanglement(language),
            **self._transmission(language, previous),
            **self._structure(language, stream),
        }

    def z_by_feature(self, language: Language) -> list[float]:
        """Mantel's z if meanings differed only in each feature; NaN where it is undefined."""
        items = np.array(list(language.forms))
        if len(items) < 4:
            return [math.nan] * len(self.features)
        forms = form_distances(list(language.forms.values()), self.scaling)
        return [mantel_z(forms, feature_distances([feature], items)) for feature in self.features]

    def _transmission(self, language: Language, previous: Language | None) -> Measured:
        shared = [meaning for meaning in language.forms if previous and meaning in previous.forms]
        if previous is None or not shared:
            reason = (
                "the previous generation has none of these meanings" if previous else "no previous generation"
            )
            return dict.fromkeys(["error", "variation_of_information"], reason)
        before, after = ([own.forms[meaning] for meaning in shared] for own in (previous, language))
        errors = paired_distances(before, after, self.scaling)
        variation = 2 * entropy(zip(before, after, strict=True)) - entropy(before) - entropy(after)
        measured: Measured = {"error": errors.mean(), "variation_of_information": max(variation, 0.0)}
        marks = [language.seen.get(meaning) for meaning in shared]
        if any(mark is not None for mark in marks):
            for name, wanted in [("seen", True), ("unseen", False)]:
                own = errors[[mark is wanted for mark in marks]]
                measured[f"error_{name}"] = own.mean() if len(own) else f"no item is {name}"
        return measured

    def _structure(self, language: Language, stream: str) -> Measured:
        names = ["pearson_r", "mantel_z", "topographic_similarity", *["mantel_p"] * bool(self.permutations)]
        items = np.array(list(language.forms))
        if not self.features and self.distances is None:
            return dict.fromkeys(names, "the meanings have neither features nor distances")
        if len(items) < 3:
            return dict.fromkeys(names, "fewer than 3 forms")
        forms = form_distances(list(language.forms.values()), self.scaling)
        meanings = (
            feature_distances(self.features, items)
            if self.distances is None
            else self.distances[np.ix_(items, items)]
        )
        pairs = np.triu_indices(len(items), 1)
        # Sums that differ only by rounding must share a rank.
        apart = (meanings[pairs] / (meanings.max() or 1)).round(12)
        if not forms.any():
            return dict.fromkeys(names, "all forms are the same")
        for kind, values in [("forms", forms[pairs]), ("meanings", apart)]:
            if not np.ptp(values):
                return dict.fromkeys(names, f"all {kind} are equally far apart")
        z = mantel_z(forms, meanings) if len(items) > 3 else math.nan
        no_z = "every order of the items gives the same r" if len(items) > 3 else "fewer than 4 forms"
        measured: Measured = {
            "pearson_r": pearson(forms[pairs], meanings[pairs]),
            "mantel_z": no_z if math.isnan(z) else z,
            "topographic_similarity": spearman(forms[pairs], apart),
        }
        if self.permutations:
            measured["mantel_p"] = mantel_p(forms, meanings, self.permutations, self.context, stream)
        return measured

    def _disentanglement(self, language: Language) -> float | str:
        if len(self.features) < 2:
            return "fewer than 2 features"
        if len(set(map(len, language.forms.values()))) > 1:
            return "the forms differ in length"
        features = [feature.values[list(language.forms)].tolist() for feature in self.features]
        if any(len(set(own)) == len(own) for own in features):
            return "a feature has no value twice"  # it would predict every symbol, whatever the forms
        entropies, gaps = list(map(entropy, features)), []
        for symbols in zip(*language.forms.values(), strict=True):
            if len(set(symbols)) > 1:
                joint = [entropy(zip(own, symbols, strict=True)) for own in features]
                # The symbols' own entropy is in both mutual informations, and cancels.
                *_, second, best = np.sort(np.subtract(entropies, joint))
                gaps.append((best - second) / entropy(symbols))
        return float(np.mean(gaps)) if gaps else "all forms are the same"


def entropy(values: Iterable[Hashable]) -> float:
    """In bits. The same counts give the same value in any order."""
    counts = Counter(values)
    total = counts.total()
    return math.fsum(count / total * math.log2(total / count) for count in counts.values())
