"""Look inside a neural model: what its reflex network makes of proto-forms, and how it groups sounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, suggest
from brevilex.data.cognates import CognateSet, CognateSettings
from brevilex.data.sources import Source
from brevilex.reconstruction import probe_report
from brevilex.reconstruction.clustering import cluster
from brevilex.reconstruction.model import Model
from brevilex.reconstruction.taught import untaught
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Result
from brevilex.stats.intervals import percentile_interval, proportion_interval

if TYPE_CHECKING:
    from brevilex.reconstruction.dpd.engine import NeuralReconstructor

CONDITIONS = ("true proto-form", "right proposal", "wrong proposal")
_RESAMPLES = 1000


@dataclass(kw_only=True, eq=False, repr=False)
class Probe(Result):
    """The first four columns of `clusters` are SciPy's linkage matrix over the rows of `sounds`.

    `groups` counts the joins that untrained embeddings would hardly give.
    """

    language: str
    groups: int
    reflexes_from_truth: float
    reflexes_from_right: float
    reflexes_from_wrong: float
    conditions: pl.DataFrame | None
    groupings: pl.DataFrame
    sounds: pl.DataFrame
    clusters: pl.DataFrame

    def report(self) -> Report:
        return probe_report.of_probe(self)


@analysis
def probe(
    model: Source,
    cognates: Source | None = None,
    *,
    language: str | None = None,
    **settings: Unpack[CognateSettings],
) -> Probe:
    """Find the groups of sounds that a neural model has learned, and test its reflex network.

    Args:
        model: The folder that `train --model gru` or `transformer` wrote.
        cognates: Held-out sets with their true proto-forms, for a model with a `dpd` strategy.
        language: Whose sounds to cluster. The ancestor's by default.
    """
    trained = Model.load(model)
    if trained.neural is None:
        raise InputError("probe looks inside a neural model. Train one with --model gru or transformer.")
    engine = trained.neural_engine
    inventories = {trained.proto: engine.inventory.proto_sounds, **engine.inventory.sound_counts}
    language = trained.proto if language is None else language
    if language not in inventories:
        raise InputError(f"--language: the model has no {language!r}. {suggest(language, inventories)}")
    sounds = sorted(inventories[language])
    if len(sounds) < 2:
        raise InputError(f"{language} has one sound, so there is nothing to cluster.")

    conditions, shares = None, [np.nan] * len(CONDITIONS)
    if cognates is not None:
        if not engine.network.settings.uses("dpd"):
            raise InputError("Only a dpd strategy trains a reflex network. Give no sets to probe this model.")
        sets = trained.read(cognates, settings).sets
        sets = [one for one in untaught(sets, trained.taught.answers(sets)) if one.reflexes]
        if not sets:
            raise InputError("No set has a proto-form that the model was not taught, and a reflex.")
        conditions = _conditions(engine, sets, settings["context"].rng("probe"))
        shares = conditions["accuracy"].to_list()

    vectors = engine.network.embed.weight[engine.network.vocabulary.encode(tuple(sounds))].detach().numpy()
    clusters, groupings = cluster(sounds, vectors, settings["context"].rng("untrained"))
    return Probe(
        groups=groupings.height,
        groupings=groupings,
        language=language,
        reflexes_from_truth=shares[0],
        reflexes_from_right=shares[1],
        reflexes_from_wrong=shares[2],
        conditions=conditions,
        sounds=pl.DataFrame({"sound": sounds}),
        clusters=clusters,
    )


def _conditions(
    engine: NeuralReconstructor, sets: Sequence[CognateSet], rng: np.random.Generator
) -> pl.DataFrame:
    vocabulary = engine.network.vocabulary
    asked = [(row, name) for row, one in enumerate(sets) for name in one.reflexes]
    rows, languages = (
        np.array([row for row, _ in asked]),
        [vocabulary.languages.index(name) for _, name in asked],
    )

    def right_reflexes(protoforms: Sequence[tuple[str, ...]]) -> NDArray[Any]:
        found = engine.network.descend([vocabulary.encode(protoforms[row]) for row in rows], languages)
        pairs = zip(asked, found, strict=True)
        right = [vocabulary.spell(word) in sets[row].reflexes[name] for (row, name), word in pairs]
        return np.bincount(rows, right)

    proposals = [form for form, _ in engine.propose(sets)]
    is_right = np.array([one.accepts(form) for one, form in zip(sets, proposals, strict=True)])
    from_truth, from_proposal = right_reflexes([one.protoforms[0] for one in sets]), right_reflexes(proposals)
    groups = (from_truth, np.ones_like(is_right)), (from_proposal, is_right), (from_proposal, ~is_right)
    table = []
    for condition, (counts, chosen) in zip(CONDITIONS, groups, strict=True):
        right, tried = counts[chosen], np.bincount(rows)[chosen]
        draws = (rng.integers(len(right), size=len(right)) for _ in range(_RESAMPLES if len(right) else 0))
        interval = percentile_interval([right[draw].sum() / tried[draw].sum() for draw in draws])
        accuracy = right.sum() / tried.sum() if len(right) else np.nan
        if accuracy in (0, 1):  # every resample is then the same
            interval = proportion_interval(round(accuracy) * len(right), len(right))
        table.append((condition, len(right), int(tried.sum()), float(accuracy), *interval))
    return pl.DataFrame(table, ["condition", "sets", "reflexes", "accuracy", "low", "high"], orient="row")
