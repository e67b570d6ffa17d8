"""From scores to the chance of being right, learned on labeled sets that were held out.

A softmax over the candidates is too sure, for two reasons. The true form may be none of them, so "none"
competes with them here. And networks that EM trained on their own guesses believe those, so the ones that
saw only the labels have their say, the more so the fewer guesses there were to learn by heart. EM also
shortens the list of candidates, which looks like certainty, so the mean confidence is set by the model from
before EM alone: that is the kind that was tested.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.reconstruction.encoding import Indices
from brevilex.reconstruction.minimizing import minimize

Scores = NDArray[np.float64]

# More held-out sets than this hardly sharpen four coefficients.
CALIBRATION_SETS = 400
# A normal prior on `Calibration.coefficients`, which matters with a few dozen labels.
USUAL_COEFFICIENTS = (0.0, -1.2, 0.8, 0.15)
_SPREAD = np.array([0.3, 1.2, 0.4, 0.1])
_USUAL_ENTROPY = 1.5
# What the finished model gains over those that were tested, in log odds against "none".
_FINISHED_MODEL_GAIN = 0.15
# What EM adds at most to the log odds of the best form being right.
_EM_GAIN = 0.3
# With this many unlabeled sets, the networks from before and after EM count the same.
_EVEN_AT = 300
# The corrections after EM that are considered, in log odds.
_CORRECTIONS = np.linspace(-4, 1, 5001)


class Trial(NamedTuple):
    """The candidates for sets whose labels a model was not shown."""

    sets: Indices
    scores: Scores
    correct: NDArray[np.bool_]


class Judged(NamedTuple):
    """Candidates' scores under a model, and under its networks from before EM."""

    sets: Indices
    scores: Scores
    before_em: Scores


def log_softmax_by_set(scores: Scores, sets: Indices) -> Scores:
    """`sets` is sorted."""
    _, starts, group = np.unique(sets, return_index=True, return_inverse=True)
    return scores - np.logaddexp.reduceat(scores, starts)[group]


@dataclass(frozen=True)
class Calibration:
    coefficients: Sequence[float] = (*USUAL_COEFFICIENTS[:3], 0.0)
    """The log of the scores' factor; then for the log odds of "none", a constant, and slopes on the
    candidates' entropy and on how far the best falls short of `usual_score`."""
    usual_score: float = 0.0
    unlabeled: float = 0
    """How many sets EM learned from."""

    @classmethod
    def fit(cls, trials: Sequence[Trial]) -> Calibration:
        if not trials:
            return cls()
        firsts = np.cumsum([0, *(trial.sets[-1] + 1 for trial in trials)])
        sets = np.concatenate([trial.sets + first for trial, first in zip(trials, firsts, strict=False)])
        scores = np.concatenate([trial.scores for trial in trials])
        correct = np.concatenate([trial.correct for trial in trials])
        usual_score, found = float(_best(scores, sets).mean()), np.bincount(sets, correct) > 0

        def loss(coefficients: Scores) -> float:
            chances = cls(coefficients.tolist(), usual_score)._chances(scores, scores, sets)
            truth = np.where(found, np.bincount(sets, chances * correct), 1 - np.bincount(sets, chances))
            strayed = (coefficients - USUAL_COEFFICIENTS) / _SPREAD
            return float(strayed @ strayed / 2 - np.log(truth.clip(1e-12)).sum())

        fitted = cls(minimize(loss, np.array(USUAL_COEFFICIENTS)).tolist(), usual_score)
        return fitted._surer(_FINISHED_MODEL_GAIN)

    def after_em(self, unlabeled: int, before: Judged, after: Judged) -> Calibration:
        """For the model that EM made, given both models' candidates for some of the `unlabeled` sets."""

        def mean_confidence(calibration: Calibration, judged: Judged) -> float:
            return float(_best(calibration.confidence(judged), judged.sets).mean())

        blended = replace(self, unlabeled=unlabeled)
        # EM gains little from a hundred sets, and several points from thousands.
        tested, gain = mean_confidence(self, before), np.exp(_EM_GAIN * blended._em_share**2)
        wanted = tested * gain / (tested * gain + 1 - tested)
        at = bisect_left(_CORRECTIONS[:-1], wanted, key=lambda by: mean_confidence(blended._surer(by), after))
        return blended._surer(_CORRECTIONS[at])

    def confidence(self, judged: Judged) -> Scores:
        """Each candidate's chance of being right. Within a set, the order is that of its scores."""
        sets, scores, before_em = judged
        chances = self._chances(before_em + (scores - before_em) * self._em_share, before_em, sets)
        confidence = np.empty_like(chances)
        confidence[np.lexsort((-scores, sets))] = chances[np.lexsort((-chances, sets))]
        return confidence

    @property
    def _em_share(self) -> float:
        return self.unlabeled / (self.unlabeled + _EVEN_AT)

    def _surer(self, log_odds: float) -> Calibration:
        log_factor, constant, *slopes = self.coefficients
        return replace(self, coefficients=(log_factor, float(constant - log_odds), *slopes))

    def _chances(self, scores: Scores, before_em: Scores, sets: Indices) -> Scores:
        log_factor, constant, by_entropy, by_shortfall = self.coefficients
        log_shares = log_softmax_by_set(before_em, sets)
        entropy = -np.bincount(sets, np.exp(log_shares) * log_shares)
        shortfall = self.usual_score - _best(before_em, sets)
        none = constant + by_entropy * (entropy - _USUAL_ENTROPY) + by_shortfall * shortfall
        return np.exp(log_softmax_by_set(np.exp(log_factor) * scores, sets) - np.logaddexp(0, none)[sets])


def _best(scores: Scores, sets: Indices) -> Scores:
    return np.maximum.reduceat(scores, np.unique(sets, return_index=True)[1])
