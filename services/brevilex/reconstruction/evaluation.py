"""Score predicted proto-forms against known ones, or compare systems by the scores of their runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Unpack

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.cognates import Choice, Cognates, CognateSet, CognateSettings, Form, read_cognates
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import Folder, Source
from brevilex.reconstruction import evaluation_report, run_report
from brevilex.reconstruction import runs as repeated
from brevilex.reconstruction.metrics import METRICS, Comparison, calibration_error, central_reflex, nearest
from brevilex.reconstruction.model import Model
from brevilex.reconstruction.prediction import Predictions
from brevilex.reconstruction.proposals import listed, rank
from brevilex.reconstruction.spelling import Spelling
from brevilex.reconstruction.taught import untaught
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Result
from brevilex.stats.intervals import percentile_interval, proportion_interval

RESAMPLES = 2000
_BLOCK_SETS = 20_000

_PREDICTED = "predict|protoform"
_GOLD = "gold|truth|proto|reconstruct"


class EvaluationSettings(CognateSettings, NumberSettings, total=False):
    pass


class _Pair(NamedTuple):
    truth: CognateSet
    prediction: Form
    confidence: float | None


@dataclass(kw_only=True, eq=False, repr=False)
class Evaluation(Result):
    """`metrics` has each measure with its 95% interval and, as a control, its value for copying a reflex.

    A comparison of runs has only `runs`, `systems` and `tests`.
    """

    sets: int = 0
    runs: int = 0
    accuracy: float = np.nan
    ted: float = np.nan
    ter: float = np.nan
    fer: float = np.nan
    bcfs: float = np.nan
    calibration_error: float = np.nan
    metrics: pl.DataFrame | None = None
    comparisons: pl.DataFrame | None = None
    confusions: pl.DataFrame | None = None
    tests: pl.DataFrame | None = None
    systems: pl.DataFrame | None = None

    def report(self) -> Report:
        if self.tests is not None and self.systems is not None:
            return run_report.of_runs(self.runs, self.systems, self.tests)
        return evaluation_report.of_evaluation(self)


@analysis
def evaluate(
    predictions: Source,
    gold: Source | None = None,
    *,
    proto: str | None = None,
    system: Sequence[str] = (),
    within: Sequence[str] = (),
    baseline: Sequence[str] = (),
    resamples: Annotated[int, Range(100, 100_000)] | None = None,
    **settings: Unpack[EvaluationSettings],
) -> Evaluation:
    """Measure accuracy, token and feature error, and B-cubed F; or compare systems over their runs.

    Args:
        predictions: A model, a result of `predict`, or a table with the columns id and protoform. Or a table
            with a row of scores for each run, to compare systems. Given a model or a result, the sets that it
            was taught are left out.
        gold: Cognate sets with their true proto-forms. Not needed if the table has the columns gold and
            prediction.
        proto: The name of the true proto-forms' column or language, where it is not recognized.
        system: For runs, a column that names the system. By default system, model, method, architecture and
            strategy. Repeats.
        within: For runs, a column within whose values to compare. By default all others, but for scores,
            columns named like run, seed or split, and those with mostly different values. Repeats.
        baseline: For runs, a system to test the others against. By default the best is tested against each.
            Repeats.
        resamples: Bootstrap resamples: by default 2,000 of sets, or 9,999 of runs.
    """
    context = settings["context"]
    is_table = gold is None and not isinstance(predictions, Folder)
    if is_table and (system or within or baseline or repeated.holds_runs(predictions, settings)):
        if proto or settings.get("notation"):
            raise InputError("--proto and --notation do not apply to a table of runs.")
        scores = repeated.read_runs(predictions, system, within, settings)
        tests = repeated.compare(scores, baseline, resamples or repeated.RESAMPLES, context)
        return Evaluation(runs=scores.count, tests=tests, systems=repeated.summarize(scores))
    if system or within or baseline or settings.get("decimal"):
        raise InputError(
            "--system, --within, --baseline and --decimal apply only to a table of runs, without GOLD."
        )
    if not isinstance(predictions, Folder):
        pairs = _pair_table(predictions, gold, proto, settings)
    elif gold is None:
        raise InputError(
            f"GOLD is missing: name the file of true proto-forms to compare {predictions.name} with."
        )
    elif "parameters.safetensors" in predictions.files:
        pairs = _predict(Model.load(predictions), gold, proto, settings)
    else:
        made = Predictions.load(predictions)
        forms = {
            id_: (tuple((form or "").split()), confidence)
            for id_, form, confidence in made.predictions.select("id", "protoform", "confidence").rows()
        }
        choice = Choice(proto or made.proto, optional=proto is None, proto_pattern=_GOLD)
        truth = read_cognates(gold, *Spelling(**made.spelling).applied(settings, choice))
        pairs = _pair(truth, forms, settings, made.taught)
    return _score(pairs, resamples or RESAMPLES, context)


def _scorable(truth: Cognates, taught: Mapping[str, Sequence[str]], context: Context) -> list[CognateSet]:
    name, sets = truth.reading.name, [one for one in truth.sets if one.protoforms]
    if not sets:
        raise InputError(f"{name} has no proto-form to compare with. Name their column with --proto.")
    if unlabeled := [one.id for one in truth.sets if not one.protoforms]:
        context.warn(f"{name}: sets without a proto-form are not scored: {listed(unlabeled)}.")
    new = untaught(sets, taught)
    if not new:
        raise InputError(f"The model was taught every proto-form in {name}. Score it on others.")
    if left_out := len(sets) - len(new):
        context.warn(
            f"{name}: left out {left_out:,} of {len(sets):,} sets, whose proto-forms the model was taught."
        )
    return new


def _pair(
    truth: Cognates,
    forms: dict[str, tuple[Form, float | None]],
    settings: CognateSettings,
    taught: Mapping[str, Sequence[str]],
) -> list[_Pair]:
    name, context = truth.reading.name, settings["context"]
    sets = _scorable(truth, taught, context)
    if missing := [one.id for one in sets if one.id not in forms]:
        message = f"{name}: {len(missing):,} of {len(sets):,} sets have no prediction ({listed(missing)})"
        if len(missing) == len(sets):
            raise InputError(f"{message}. Sets are matched by their IDs.")
        if not settings.get("skip_bad_rows"):
            raise InputError(f"{message}. To score only the others, give --skip-bad-rows.")
        context.warn(f"{message}, and are not scored.")
    if surplus := sorted(forms.keys() - {one.id for one in truth.sets}):
        context.warn(f"Predictions for sets that {name} lacks are not scored: {listed(surplus)}.")
    return [_Pair(one, *forms[one.id]) for one in sets if one.id in forms]


def _pair_table(
    table: Source, gold: Source | None, proto: str | None, settings: CognateSettings
) -> list[_Pair]:
    # Where one table has both, a column named protoform is the truth.
    choice = Choice(languages=(), proto_pattern="predict" if gold is None else _PREDICTED, optional=True)
    read = read_cognates(table, settings, choice)
    if read.proto is None:
        raise InputError(
            f"{read.reading.name} needs one column named prediction, or, if GOLD is given, protoform."
        )
    truth = read_cognates(gold or table, settings, Choice(proto, None if gold else (), proto_pattern=_GOLD))
    if gold is None and truth.proto == read.proto:
        raise InputError(f"--proto {proto} would compare the predictions with themselves.")
    return _pair(truth, {one.id: (next(iter(one.protoforms), ()), None) for one in read.sets}, settings, {})


def _predict(model: Model, gold: Source, proto: str | None, settings: CognateSettings) -> list[_Pair]:
    context, truth = settings["context"], model.read(gold, settings, proto)
    sets = _scorable(truth, model.taught.answers(truth.sets), context)
    rankings = rank(model.engine, sets, context)
    return [
        _Pair(one, *(ranking[0] if ranking else ((), None)))
        for one, ranking in zip(sets, rankings, strict=True)
    ]


def _compare(sets: Sequence[CognateSet], predicted: Sequence[Form]) -> Comparison:
    """Of several accepted proto-forms, the nearest counts."""
    pairs = zip(sets, predicted, strict=True)
    return Comparison([nearest(one.protoforms, [form]) for one, form in pairs], predicted)


def _score(pairs: Sequence[_Pair], resamples: int, context: Context) -> Evaluation:
    sets, predicted = [pair.truth for pair in pairs], [pair.prediction for pair in pairs]
    comparison, count, rng = _compare(sets, predicted), len(sets), context.rng("bootstrap")
    if recut := int((comparison.correct & (comparison.token_distances > 0)).sum()):
        context.warn(
            f"{recut:,} right forms are cut into sounds unlike the true ones, which counts as edits."
        )
    values, resampled = comparison.metrics(), np.empty((resamples, len(METRICS)))
    with context.progress("Resampling", resamples) as advance:
        step = max(1, _BLOCK_SETS // count)
        for first in range(0, resamples, step):
            block = resampled[first : first + step]
            block[:] = comparison.resampled(len(block), rng)
            advance(len(block))
    # Repeated sets agree with themselves, which lifts every resample's B-cubed score.
    bcfs = METRICS.index("bcfs")
    resampled[:, bcfs] = (resampled[:, bcfs] - resampled[:, bcfs].mean() + values[bcfs]).clip(0, 1)
    intervals = [percentile_interval(column if count > 1 else []) for column in resampled.T]
    intervals[METRICS.index("accuracy")] = proportion_interval(int(comparison.correct.sum()), count)

    copies = list(map(central_reflex, sets))
    control = _compare(sets, copies).metrics() if any(copies) else np.full(len(METRICS), np.nan)
    mistakes = [
        (*column, times) for column, times in comparison.columns.most_common() if len(set(column)) > 1
    ]
    accuracy, ted, ter, fer, bcfs_value = values.tolist()
    confidence = pl.Series([pair.confidence for pair in pairs], dtype=pl.Float64).round(6)
    rated = confidence.is_not_null().to_numpy()
    return Evaluation(
        sets=count,
        calibration_error=calibration_error(confidence.drop_nulls(), comparison.correct[rated])
        if rated.any()
        else np.nan,
        accuracy=accuracy,
        ted=ted,
        ter=ter,
        fer=fer,
        bcfs=bcfs_value,
        metrics=pl.DataFrame(
            {
                "metric": METRICS,
                "value": values,
                "low": [interval.low for interval in intervals],
                "high": [interval.high for interval in intervals],
                "copy_a_reflex": control,
            }
        ).fill_nan(None),
        comparisons=pl.DataFrame(
            {
                "id": [one.id for one in sets],
                "gold": [" ".join(form) for form in comparison.gold],
                "prediction": pl.Series([" ".join(form) or None for form in predicted], dtype=pl.String),
                "confidence": confidence,
                "correct": comparison.correct,
                "token_distance": comparison.token_distances,
                "feature_distance": comparison.feature_distances,
            }
        ),
        confusions=pl.DataFrame(
            mistakes, {"gold": pl.String, "prediction": pl.String, "count": pl.Int64}, orient="row"
        ),
    )
