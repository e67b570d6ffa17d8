"""The five measures by which the literature compares reconstructions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein

from brevilex.data.cognates import CognateSet, Form
from brevilex.reconstruction.phonology import panphon_features

METRICS = ("accuracy", "ted", "ter", "fer", "bcfs")
GAP = "-"


def token_distance(gold: Form, predicted: Form) -> int:
    # rapidfuzz compares hashes of longer strings, and a hash could equal a single letter's code.
    numbers = {sound: number for number, sound in enumerate(gold + predicted)}
    return Levenshtein.distance([numbers[s] for s in gold], [numbers[s] for s in predicted])


def nearest(forms: Sequence[Form], others: Sequence[Form]) -> Form:
    return min(forms, key=lambda form: sum(token_distance(form, other) for other in others), default=())


def central_reflex(one: CognateSet) -> Form:
    """The control for any prediction: the reflex that is nearest to its sisters."""
    reflexes = [form for _, forms in sorted(one.reflexes.items()) for form in forms]
    return nearest(reflexes, reflexes)


def calibration_bins(confidence: ArrayLike, correct: ArrayLike) -> tuple[NDArray[np.float64], ...]:
    """The size, mean confidence and accuracy of each tenth of the scale that is in use."""
    confidence, correct = np.asarray(confidence, np.float64), np.asarray(correct, np.float64)
    _, bins, sizes = np.unique(
        np.minimum(confidence * 10, 9).astype(int), return_inverse=True, return_counts=True
    )
    return sizes.astype(np.float64), np.bincount(bins, confidence) / sizes, np.bincount(bins, correct) / sizes


def calibration_error(confidence: ArrayLike, correct: ArrayLike) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over ten bins."""
    sizes, claimed, achieved = calibration_bins(confidence, correct)
    return float(np.average(np.abs(claimed - achieved), weights=sizes))


def feature_distance(gold: Form, predicted: Form) -> float:
    """PanPhon's feature edit distance between the joined forms."""
    first, second = panphon_features("".join(gold)), panphon_features("".join(predicted))
    substitutions = np.abs(first[:, None] - second).mean(axis=2) / 2
    deletions, insertions = (np.where(rows == 0, 0.5, 1).mean(axis=1) for rows in (first, second))
    inserted = np.concatenate([[0], np.cumsum(insertions)])
    costs = inserted
    for deletion, substitution in zip(deletions, substitutions, strict=True):
        reached = costs + deletion
        reached[1:] = np.minimum(reached[1:], costs[:-1] + substitution)
        costs = np.minimum.accumulate(reached - inserted) + inserted
    return float(costs[-1])


def align(gold: Form, predicted: Form) -> list[tuple[str, str]]:
    """Needleman-Wunsch columns. Ties are broken as in LingPy, on which published B-cubed scores depend."""
    predicted = predicted or ("?",)
    scores = [[-i - j for j in range(len(predicted) + 1)] for i in range(len(gold) + 1)]

    def diagonal(i: int, j: int) -> int:
        return scores[i - 1][j - 1] + (1 if gold[i - 1] == predicted[j - 1] else -1)

    for i in range(1, len(gold) + 1):
        for j in range(1, len(predicted) + 1):
            scores[i][j] = max(diagonal(i, j), scores[i - 1][j] - 1, scores[i][j - 1] - 1)
    columns = []
    i, j = len(gold), len(predicted)
    while i or j:
        if j and scores[i][j] == scores[i][j - 1] - 1:
            columns.append((GAP, predicted[j := j - 1]))
        elif i and j and scores[i][j] == diagonal(i, j):
            columns.append((gold[i := i - 1], predicted[j := j - 1]))
        else:
            columns.append((gold[i := i - 1], GAP))
    return columns[::-1]


class Comparison:
    """Gold and predicted forms, reduced to counts from which any resample's metrics follow quickly."""

    def __init__(self, gold: Sequence[Form], predicted: Sequence[Form]) -> None:
        self.gold, pairs = gold, list(zip(gold, predicted, strict=True))
        self.correct = np.array(["".join(truth) == "".join(guess) for truth, guess in pairs])
        self.token_distances = np.array([token_distance(*pair) for pair in pairs])
        self.feature_distances = np.array([feature_distance(*pair) for pair in pairs])
        self._tokens = np.array([len(form) for form in gold])
        self._segments = np.array([len(panphon_features("".join(form))) for form in gold])
        alignments = [align(*pair) for pair in pairs]
        self.columns = Counter(column for alignment in alignments for column in alignment)
        numbers = {column: number for number, column in enumerate(self.columns)}
        self._column_kinds = np.array([numbers[column] for alignment in alignments for column in alignment])
        self._column_sets = np.repeat(np.arange(len(pairs)), [len(alignment) for alignment in alignments])
        self._sides = [np.unique(side, return_inverse=True)[1] for side in zip(*self.columns, strict=True)]

    def metrics(self) -> NDArray[np.float64]:
        """In the order of `METRICS`. FER is NaN without IPA."""
        return np.asarray(self.weighted(np.ones((1, len(self.correct))))[0])

    def weighted(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The metrics for each row of `weights`, which says how often each set counts."""
        columns = _sums_by(self._column_kinds, weights[:, self._column_sets])
        precision, recall = (
            (columns**2 / _sums_by(side, columns)[:, side].clip(1e-9)).sum(axis=1) / columns.sum(axis=1)
            for side in self._sides
        )
        sets, edits, segments = weights.sum(axis=1), weights @ self.token_distances, weights @ self._segments
        return np.column_stack(
            [
                weights @ self.correct / sets,
                edits / sets,
                edits / (weights @ self._tokens),
                weights @ self.feature_distances / np.where(segments, segments, np.nan),
                2 * precision * recall / (precision + recall),
            ]
        )

    def resampled(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        sets = len(self.correct)
        draws = rng.integers(sets, size=(count, sets))
        return self.weighted(np.array([np.bincount(drawn, minlength=sets) for drawn in draws], float))


def _sums_by(groups: NDArray[np.intp], rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([np.bincount(groups, row) for row in rows], float)
