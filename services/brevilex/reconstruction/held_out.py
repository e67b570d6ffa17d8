"""Test on the user's own labels, by hiding some of them from a new model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.data.cognates import CognateSet
from brevilex.reconstruction.calibration import CALIBRATION_SETS, Calibration, Trial
from brevilex.reconstruction.fitting import fit
from brevilex.reconstruction.proposals import Ranking, rank
from brevilex.reconstruction.reconstructor import Candidates, Reconstructor

CALIBRATION_FOLDS = 5
# Unlabeled sets on which the models from before and after EM are compared.
_COMPARED_SETS = 128


def mark_correct(model: Reconstructor, found: Candidates, sets: Sequence[CognateSet]) -> NDArray[np.bool_]:
    forms = zip(model.inventory.spell(found.words), found.words.sets, strict=True)
    return np.array([sets[owner].accepts(form) for form, owner in forms])


def calibrated(model: Reconstructor, sets: Sequence[CognateSet], context: Context) -> Reconstructor:
    calibration = Calibration.fit(
        [trial for _, trial in trials(sets, model.weights, CALIBRATION_FOLDS, context)]
    )
    if model.before_em:
        unlabeled = [one for one in sets if not one.protoforms]
        drawn = context.rng("compared").permutation(len(unlabeled))[:_COMPARED_SETS]
        reflexes = model.inventory.encode_reflexes([unlabeled[index] for index in drawn])
        before, after = (
            stage.judged(stage.candidates(reflexes, context, "Calibrating"))
            for stage in (Reconstructor(model.before_em, model.weights), model)
        )
        calibration = calibration.after_em(len(unlabeled), before, after)
    return replace(model, calibration=calibration)


def trials(
    sets: Sequence[CognateSet], weights: Sequence[float], most: int, context: Context
) -> Iterator[tuple[list[CognateSet], Trial]]:
    """Up to `most` fifths of the labeled sets, each tried on one quick model of the others."""
    tested = 0
    for fold in _folds(sets, CALIBRATION_FOLDS, context)[:most]:
        if tested >= CALIBRATION_SETS:
            return
        hidden = fold[:CALIBRATION_SETS]
        tested += len(hidden)
        model, held = fit(_hide(sets, hidden), 0, context, panel=1), [sets[index] for index in hidden]
        found = model.candidates(model.inventory.encode_reflexes(held), context, "Calibrating")
        yield held, Trial(found.words.sets, found.evidence @ weights, mark_correct(model, found, held))


def cross_validate(
    sets: Sequence[CognateSet], folds: int, em_rounds: int, context: Context
) -> list[tuple[CognateSet, Ranking]]:
    """Each labeled set, as the whole procedure reconstructs it when its fold is among the unlabeled."""
    rankings: dict[int, Ranking] = {}
    with context.progress("Cross-validating", folds) as advance:
        for hidden in _folds(sets, folds, context):
            shown = _hide(sets, hidden)
            model = calibrated(fit(shown, em_rounds, context), shown, context)
            rankings.update(
                zip(hidden, rank(model, [shown[index] for index in hidden], context), strict=True)
            )
            advance(1)
    return [(sets[index], rankings[index]) for index in sorted(rankings)]


def _folds(sets: Sequence[CognateSet], count: int, context: Context) -> list[list[int]]:
    """The labeled sets' indices, dealt at random. A single one cannot be spared."""
    labeled = context.rng("folds").permutation([at for at, one in enumerate(sets) if one.protoforms]).tolist()
    return [labeled[fold::count] for fold in range(min(count, len(labeled))) if len(labeled) > 1]


def _hide(sets: Sequence[CognateSet], indices: Sequence[int]) -> list[CognateSet]:
    hidden = set(indices)
    return [replace(one, protoforms=()) if index in hidden else one for index, one in enumerate(sets)]
