"""Predict missing daughter forms, by putting the wanted language in the ancestor's place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.cognates import Choice, Cognates, CognateSet, CognateSettings, Form, read_cognates
from brevilex.data.sources import Source
from brevilex.reconstruction import reflex_report
from brevilex.reconstruction.family import FEW_LABELS, check_limits, read_like_training
from brevilex.reconstruction.metrics import central_reflex
from brevilex.reconstruction.proposals import ALTERNATIVES, Alternatives, Ranking, listed, rank
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Result

if TYPE_CHECKING:
    from brevilex.reconstruction.reconstructor import Reconstructor

PANEL = 2


@dataclass(kw_only=True, eq=False, repr=False)
class Reflexes(Result):
    """`reflexes` has the best form for each gap. `languages` has the accuracy on known forms held out."""

    predicted: int
    held_out: int
    held_out_accuracy: float
    copy_a_sister: float
    reflexes: pl.DataFrame
    alternatives: pl.DataFrame
    languages: pl.DataFrame

    def report(self) -> Report:
        return reflex_report.of_reflexes(self)


@analysis
def reflexes(
    training: Source,
    query: Source | None = None,
    *,
    proto: str | None = None,
    languages: Sequence[str] = (),
    all_missing: bool = False,
    alternatives: Alternatives = ALTERNATIVES,
    **settings: Unpack[CognateSettings],
) -> Reflexes:
    """Predict missing daughter forms from the proto-form, the sisters, or both.

    Args:
        training: Cognate sets to learn from. They need no proto-forms.
        query: Sets in which ? marks each form to predict. By default, the training sets.
        proto: The ancestor's name, where there is one and it is not recognized.
        languages: The daughters to use. By default, all that are not glosses or notes. Repeats.
        all_missing: Predict every daughter form that a set lacks, marked or not.
        alternatives: How many ranked forms to list for each.
    """
    context = settings["context"]
    asked = known = read_cognates(training, settings, Choice(proto, languages or None, needs_ancestor=False))
    if query is not None:
        choice = Choice(known.proto, known.languages, optional=True, profile=known.profile)
        asked = read_like_training(query, settings, choice, known.spaced, proto_suffices=True)
    lessons = [_words(one, known.proto) for one in known.sets]
    questions = [_words(one, known.proto) for one in asked.sets]
    gaps = _gaps(asked, known.proto, known.languages if all_missing else ())
    tasks = {
        language: _task(language, lessons, [(asked.sets[at].id, questions[at]) for at in rows])
        for language, rows in gaps.items()
    }
    for language, sets in tasks.items():
        check_limits(known.reading.name, sets)
        if (taught := sum(bool(one.protoforms) for one in sets)) < FEW_LABELS:
            context.warn(
                f"Only {taught} training sets have {language} beside a language that the query gives."
            )
    tasks = {language: sets for language, sets in tasks.items() if any(one.protoforms for one in sets)}
    if not tasks:
        raise InputError(
            f"{known.reading.name} has no set with both a wanted language and one that the query gives."
        )

    models, tests = _learn(tasks, context)
    rankings: dict[tuple[str, str], Ranking] = {}
    for language, model in models.items():
        answerable = [one for one in tasks[language] if not one.protoforms]
        ids = [(one.id, language) for one in answerable]
        rankings.update(zip(ids, rank(model, answerable, context), strict=True))
    rows, unanswered = [], []
    for at, language in sorted(
        ((at, name) for name, found in gaps.items() for at in found), key=lambda gap: gap[0]
    ):
        one = asked.sets[at]
        ranking = [
            (" ".join(form), round(chance, 6)) for form, chance in rankings.get((one.id, language), [])
        ]
        unanswered += [] if ranking else [f"{one.id} in {language}"]
        answers: Sequence[tuple[object, object]] = ranking[:alternatives] or [(None, None)]
        for place, answer in enumerate(answers, 1):
            rows.append((one.id, language, place, *answer, one.gloss))
    if unanswered:
        context.warn(f"There is nothing to predict these from: {listed(unanswered)}.")
    schema = {"id": str, "language": str, "rank": int, "form": str, "confidence": float, "gloss": str}
    table, held_out = pl.DataFrame(rows, schema, orient="row"), int(tests["held_out"].sum())
    shares = {
        name: int(tests[name].sum()) / held_out if held_out else np.nan
        for name in ("right", "right_by_copying")
    }
    return Reflexes(
        predicted=table.filter(rank=1)["form"].count(),
        held_out=held_out,
        held_out_accuracy=shares["right"],
        copy_a_sister=shares["right_by_copying"],
        reflexes=table.filter(rank=1).drop("rank"),
        alternatives=table.drop_nulls("form"),
        languages=tests,
    )


_Words = Mapping[str, tuple[Form, ...]]


def _words(one: CognateSet, proto: str | None) -> _Words:
    return {**one.reflexes, proto: one.protoforms} if proto and one.protoforms else one.reflexes


def _gaps(query: Cognates, proto: str | None, always: Sequence[str]) -> dict[str, list[int]]:
    """By language, the sets in which its form is wanted."""
    gaps: dict[str, list[int]] = {}
    for index, one in enumerate(query.sets):
        # Where the training sets have no ancestor, one that is recognized in the query is nothing to them.
        wanted = [proto if name == query.proto else name for name in dict.fromkeys([*always, *one.asked])]
        for language in wanted:
            if language and language not in _words(one, proto):
                gaps.setdefault(language, []).append(index)
    if not gaps:
        raise InputError(
            f"{query.reading.name} asks for no form. Write ? in the cells to predict, or give --all-missing."
        )
    return gaps


def _task(
    language: str, lessons: Sequence[_Words], questions: Sequence[tuple[str, _Words]]
) -> list[CognateSet]:
    """Labeled with the language's forms, then the questions. A language that none of those has is no use."""
    given = {name for _, words in questions for name in words}
    taught = [
        CognateSet("", words[language], {name: forms for name, forms in words.items() if name in given})
        for words in lessons
        if language in words
    ]
    return [one for one in taught + [CognateSet(id_, (), words) for id_, words in questions] if one.reflexes]


def _learn(
    tasks: Mapping[str, Sequence[CognateSet]], context: Context
) -> tuple[dict[str, Reconstructor], pl.DataFrame]:
    """A model for each language, calibrated together on a fifth of each one's forms, and the counts there."""
    from brevilex.reconstruction.calibration import Calibration
    from brevilex.reconstruction.fitting import fit
    from brevilex.reconstruction.held_out import trials
    from brevilex.reconstruction.search import best_of_each_set

    models, tried, rows = {}, [], []
    with context.progress("Languages", len(tasks)) as advance:
        for language, sets in tasks.items():
            models[language] = fit(sets, 0, context, panel=PANEL)
            held_out = right = by_copying = 0
            for held, trial in trials(sets, models[language].weights, 1, context):
                tried.append(trial)
                held_out = len(held)
                right = int(trial.correct[best_of_each_set(trial.sets, trial.scores, 1)].sum())
                by_copying = sum(one.accepts(central_reflex(one)) for one in held)
            rows.append((language, sum(bool(one.protoforms) for one in sets), held_out, right, by_copying))
            advance(1)
    calibration = Calibration.fit(tried)
    table = pl.DataFrame(
        rows, ["language", "training_sets", "held_out", "right", "right_by_copying"], orient="row"
    )
    return {language: replace(model, calibration=calibration) for language, model in models.items()}, table
