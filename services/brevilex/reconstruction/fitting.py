"""Fitting the model: first on the labeled sets, then by EM over the unlabeled ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.data.cognates import CognateSet
from brevilex.reconstruction.calibration import log_softmax_by_set
from brevilex.reconstruction.counting import learn_correspondences
from brevilex.reconstruction.experts import EXPERTS, Examples, Experts
from brevilex.reconstruction.network import Network
from brevilex.reconstruction.reconstructor import Candidates, Reconstructor
from brevilex.reconstruction.symbols import layouts

BATCH = 64
# Networks that saw only a few labels vary from seed to seed, so several are averaged.
FIRST_PANEL = 3
# The experts learn from guesses drawn a little more confidently than the model holds them.
SHARPNESS = 1.5
LEAST_LABELED_SHARE = 0.25
# Holds tuned weights near the defaults, which a small development set should hardly move.
WEIGHT_INERTIA = 20.0


def fit(
    sets: Sequence[CognateSet], em_rounds: int, context: Context, panel: int = FIRST_PANEL
) -> Reconstructor:
    labeled = [one for one in sets if one.protoforms]
    unlabeled = [one for one in sets if not one.protoforms]
    correspondences = learn_correspondences(sets)
    inventory = correspondences.inventory
    gold, reflexes = inventory.encode_protoforms(labeled), inventory.encode_reflexes(labeled + unlabeled)
    gold_shares = 1 / np.bincount(gold.sets)[gold.sets] / len(labeled)

    examples = Examples(correspondences, layouts(inventory), gold, reflexes)
    labels = [f"Learning from the labeled sets ({n} of {panel})" for n in range(1, panel + 1)]
    first = model = Reconstructor([_train_experts(examples, gold_shares, label, context) for label in labels])
    if not unlabeled or not em_rounds:
        return model
    rounds, unlabeled_reflexes = [], reflexes.take(slice(len(labeled), None))
    labeled_share = max(LEAST_LABELED_SHARE, len(labeled) / len(sets))
    for number in range(1, em_rounds + 1):
        label = f"Round {number} of {em_rounds}"
        found = model.candidates(unlabeled_reflexes, context, f"{label}: reconstructing")
        guesses = found.words._replace(sets=found.words.sets + np.int32(len(labeled)))
        guess_shares = model.posterior(found, SHARPNESS) / len(unlabeled)
        shares = np.concatenate([labeled_share * gold_shares, (1 - labeled_share) * guess_shares])
        examples = replace(examples, words=inventory.join([gold, guesses]))
        rounds.append(_train_experts(examples, shares, f"{label}: learning", context))
        model = Reconstructor(rounds[-1:])
    return Reconstructor(rounds[-2:], before_em=first.panel)


def tune_weights(model: Reconstructor, candidates: Candidates, correct: NDArray[np.bool_]) -> Reconstructor:
    """Weigh the experts so that the correct candidates become as likely as they can."""
    from scipy.optimize import minimize

    solvable = np.isin(candidates.words.sets, candidates.words.sets[correct])
    evidence, sets = candidates.evidence[solvable], candidates.words.sets[solvable]
    correct = correct[solvable]

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        log_posterior = log_softmax_by_set(evidence @ weights, sets)
        among_correct = log_softmax_by_set(log_posterior[correct], sets[correct])
        shares, moved = np.exp(among_correct), weights - model.weights
        value = shares @ (among_correct - log_posterior[correct]) + WEIGHT_INERTIA * moved @ moved / 2
        slope = np.exp(log_posterior) @ evidence - shares @ evidence[correct] + WEIGHT_INERTIA * moved
        return float(value), slope

    return replace(model, weights=minimize(loss, np.array(model.weights), jac=True).x.tolist())


def _train_experts(examples: Examples, shares: NDArray[np.float64], label: str, context: Context) -> Experts:
    """Train every expert on its own sample of the examples, drawn by their shares.

    The label also names the random streams, so rewording it has the effect of another seed.
    """
    steps = max(20, round(1.4 * len(np.unique(examples.words.sets)) ** 0.75))
    with context.progress(label, len(EXPERTS) * steps) as advance:

        def train(expert: str) -> Network:
            rng = context.rng(label, expert)
            used, draws = np.unique(rng.choice(len(shares), (steps, BATCH), p=shares), return_inverse=True)

            def watched() -> Iterator[NDArray[np.intp]]:
                for drawn in draws:
                    yield drawn
                    advance(1)

            return replace(examples, words=examples.words.take(used)).train(expert, watched(), steps, rng)

        return Experts(examples.correspondences, dict(zip(EXPERTS, context.map(train, EXPERTS), strict=True)))
