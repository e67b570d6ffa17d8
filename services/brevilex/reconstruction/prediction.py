"""Reconstruct more cognate sets with a trained model."""

from dataclasses import asdict, dataclass
from typing import Unpack

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cognates import CognateSettings
from brevilex.data.sources import Source
from brevilex.reconstruction import reports
from brevilex.reconstruction.exports import export
from brevilex.reconstruction.model import Model
from brevilex.reconstruction.proposals import (
    ALTERNATIVES,
    Alternatives,
    as_proposed,
    mean_confidence,
    rank,
    tabulate,
)
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Json, Result


@dataclass(kw_only=True, eq=False, repr=False)
class Predictions(Result):
    """`predictions` has each set's best form, in the order of the input.

    `taught` has, by ID, the proto-forms that the model was shown for a set. `evaluate` does not score those,
    and reads the true forms by the `spelling` of these sets.
    """

    model: str
    proto: str
    sets: int
    mean_confidence: float
    predictions: pl.DataFrame
    alternatives: pl.DataFrame
    irregular: pl.DataFrame
    alignments: pl.DataFrame
    taught: Json
    spelling: Json

    def report(self) -> Report:
        return reports.of_predictions(self)

    def exports(self) -> dict[str, bytes]:
        return export(self.alignments)


@analysis
def predict(
    model: Source,
    cognates: Source,
    *,
    alternatives: Alternatives = ALTERNATIVES,
    **settings: Unpack[CognateSettings],
) -> Predictions:
    """Propose a proto-form for every set. Proto-forms already in the file play no part.

    Args:
        model: The folder that `train` wrote.
        cognates: Sets with reflexes in any of the model's languages.
        alternatives: How many ranked forms to list for each set.
    """
    trained = Model.load(model)
    if trained.neural is not None and alternatives not in (1, ALTERNATIVES):
        raise InputError(f"--alternatives does not apply to a {trained.model} model, which has one proposal.")
    read = trained.read(cognates, settings)
    sets = read.sets

    from brevilex.reconstruction.alignment import align_sets
    from brevilex.reconstruction.explanation import alignment_table, irregular_table

    rankings = rank(trained.engine, sets, settings["context"])
    best, ranked = tabulate(sets, rankings, alternatives)
    proposed, confidence = as_proposed(sets, rankings)
    aligned = align_sets(trained.engine.correspondences, proposed)
    alignments = alignment_table(aligned, trained.sound_laws, trained.proto, confidence)
    return Predictions(
        model=trained.model,
        proto=trained.proto,
        sets=len(sets),
        mean_confidence=mean_confidence(rankings),
        predictions=best,
        alternatives=ranked,
        irregular=irregular_table(alignments, trained.proto),
        alignments=alignments,
        taught=trained.taught.answers(sets),
        spelling=asdict(trained.spelling.as_used(read, settings)),
    )
