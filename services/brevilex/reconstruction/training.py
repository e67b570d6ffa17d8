"""Train a model on cognate sets, some of which have a proto-form."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.cognates import Choice, Cognates, CognateSet, CognateSettings, read_cognates
from brevilex.data.sources import Source
from brevilex.neural.devices import Device, choose_device
from brevilex.reconstruction.dpd.settings import Preset, Strategy, preset_settings
from brevilex.reconstruction.family import FEW_LABELS, read_like_training, usable_sets
from brevilex.reconstruction.metrics import nearest, token_distance
from brevilex.reconstruction.model import Model
from brevilex.reconstruction.proposals import (
    ALTERNATIVES,
    Alternatives,
    Engine,
    Ranking,
    as_proposed,
    mean_confidence,
    rank,
    tabulate,
)
from brevilex.reconstruction.spelling import Spelling
from brevilex.reconstruction.taught import Taught, untaught
from brevilex.results.analysis import analysis

if TYPE_CHECKING:
    from brevilex.reconstruction.reconstructor import Reconstructor

EM_ROUNDS = 3


@analysis
def train(
    cognates: Source,
    *,
    proto: str | None = None,
    languages: Sequence[str] = (),
    dev: Source | None = None,
    model: Literal["channel", "gru", "transformer"] = "channel",
    em_rounds: Annotated[int, Range(0, 20)] = EM_ROUNDS,
    alternatives: Alternatives = ALTERNATIVES,
    folds: Annotated[int, Range(0, 100)] = 0,
    label_share: Annotated[float, Range(0, 1)] = 1,
    unlabeled: bool = True,
    strategy: Strategy | None = None,
    preset: Preset | None = None,
    epochs: Annotated[int, Range(1, 10_000)] | None = None,
    device: Device | None = None,
    **settings: Unpack[CognateSettings],
) -> Model:
    """Learn from the sets that have a proto-form, and propose one for each of the others.

    Args:
        cognates: A table with a row per set and a column per language, a LingPy word list or a CLDF Wordlist.
        proto: The ancestor's name, or its beginning. Not needed if it starts with Proto or its forms with *.
        languages: The daughters to use. By default, all that are not glosses or notes. Repeats.
        dev: More reconstructed sets, on which to measure accuracy and then tune the channel's six weights, or
            by which to choose a network's best epoch. Sets that COGNATES has too are left out.
        model: The noisy channel, which is the best and the fastest, or a network of Lu et al. (2024).
        em_rounds: Rounds of learning from the sets without a proto-form. With 0, only the others teach.
        alternatives: How many ranked forms to list for each set. A network has only one.
        folds: Estimate accuracy by cross-validation on your own proto-forms. Each fold costs one more run.
        label_share: Show the model only this share of the proto-forms, and measure its accuracy on the rest,
            as `hidden_accuracy`.
        unlabeled: Learn from the sets without a proto-form too.
        strategy: How a network uses the unlabeled sets: reflex prediction (dpd), the Pi-model (pim) and
            bootstrapping (bst). All three by default.
        preset: A network's size and training: small by default, or the published settings of DPD-PiM-BST on
            WikiHan.
        epochs: Stretch or squeeze the preset's schedule to this many epochs.
        device: Where a network trains; a GPU by default, if there is one.
    """
    foreign: dict[str, object] = {"strategy": strategy, "preset": preset, "epochs": epochs, "device": device}
    if model != "channel":
        foreign = {
            "em-rounds": em_rounds != EM_ROUNDS,
            "alternatives": alternatives != ALTERNATIVES,
            "folds": folds,
        }
        choose_device(device or "auto")
    for name in filter(foreign.get, foreign):
        raise InputError(f"--{name} does not apply to --model {model}.")
    if not unlabeled and em_rounds not in (0, EM_ROUNDS):
        raise InputError("--em-rounds does not apply with --no-unlabeled.")
    context = settings["context"]
    read = read_cognates(cognates, settings, Choice(proto, languages or None))
    read, hidden = _hide_labels(read, label_share, context)
    sets = usable_sets(read, context)
    labeled = [one for one in sets if one.protoforms]
    if len(labeled) < FEW_LABELS:
        context.warn(
            f"Only {len(labeled)} of the sets have a proto-form. A sound that is in none of those is never "
            "proposed, and confidence is rough."
        )
    sets = sets if unlabeled else labeled
    if folds == 1 or folds > len(labeled):
        raise InputError(
            f"--folds must be 0, or from 2 to the number of reconstructed sets, {len(labeled):,}."
        )
    used = [language for language in read.languages if any(language in one.reflexes for one in sets)]
    development = []
    if dev is not None:
        like_training = read_like_training(
            dev, settings, Choice(read.proto, used, optional=True, profile=read.profile), read.spaced
        )
        development = _development_sets(like_training, [*labeled, *hidden.values()], context)

    from brevilex.reconstruction import explanation
    from brevilex.reconstruction.alignment import align_sets
    from brevilex.reconstruction.fitting import fit
    from brevilex.reconstruction.held_out import calibrated, cross_validate
    from brevilex.reconstruction.priorities import next_sets
    from brevilex.reconstruction.rules import find_laws

    engine: Engine
    dev_accuracy, course, neural = np.nan, None, None
    if model == "channel":
        engine = fit(sets, em_rounds, context)
        if development:
            engine, dev_accuracy = _tune(engine, development, context)
        engine = calibrated(engine, sets, context)
    else:
        from brevilex.reconstruction.dpd.engine import fit_network

        plan = preset_settings(model, strategy or "dpd-pim-bst", preset or "small")
        engine, course = fit_network(
            sets, development, plan.lasting(epochs or plan.epochs), device or "auto", context
        )
        neural = engine.to_json()
    # With --no-unlabeled, the model knows no language that only the unlabeled sets have.
    open_sets = [
        replace(one, reflexes={name: forms for name, forms in one.reflexes.items() if name in used})
        for one in read.sets
        if not one.protoforms
    ]
    rankings = rank(engine, open_sets, context)
    best, ranked = tabulate(open_sets, rankings, alternatives)
    proposed, confidence = as_proposed(open_sets, rankings)
    order = {one.id: index for index, one in enumerate(read.sets)}
    aligned = align_sets(engine.correspondences, sorted(labeled + proposed, key=lambda one: order[one.id]))
    laws = find_laws(aligned, context)
    alignments = explanation.alignment_table(aligned, laws, read.proto or "", confidence)
    tested = _tabulate_tests(cross_validate(sets, folds, em_rounds, context)) if folds else None
    return Model(
        model=model,
        proto=read.proto or "",
        languages=used,
        labeled=len(labeled),
        unlabeled=len(open_sets),
        mean_confidence=mean_confidence(rankings),
        dev_accuracy=dev_accuracy,
        hidden_accuracy=_accuracy([hidden.get(one.id) for one in open_sets], rankings),
        cv_accuracy=np.nan if tested is None else tested["correct"].to_numpy().mean(),
        cv_ted=np.nan if tested is None else tested["token_distance"].to_numpy().mean(),
        predictions=best,
        alternatives=ranked,
        next_sets=next_sets(aligned, confidence),
        rules=explanation.rule_table(aligned, laws, confidence),
        irregular=explanation.irregular_table(alignments, read.proto or ""),
        alignments=alignments,
        cross_validation=tested,
        epochs=course,
        neural=neural,
        laws=laws.to_json(),
        daughters=_daughters(used, sets, engine),
        inventory=asdict(engine.inventory),
        training={
            "spaced": read.spaced,
            "spelling": asdict(Spelling().as_used(read, settings)),
            "taught": Taught.of(labeled, development).to_json(),
        },
        parameters=engine.to_arrays(),
    )


def _hide_labels(read: Cognates, share: float, context: Context) -> tuple[Cognates, dict[str, CognateSet]]:
    """For one seed, a smaller share's labels are among a larger one's."""
    labeled = [one for one in read.sets if one.protoforms and one.reflexes]
    order = context.rng("labels").permutation(len(labeled))
    hidden = {labeled[index].id: labeled[index] for index in order[max(1, round(share * len(labeled))) :]}
    return replace(
        read, sets=[replace(one, protoforms=()) if one.id in hidden else one for one in read.sets]
    ), hidden


def _daughters(languages: Sequence[str], sets: Sequence[CognateSet], engine: Engine) -> pl.DataFrame:
    rows = []
    for name in languages:
        labeled = [bool(one.protoforms) for one in sets if name in one.reflexes]
        rows.append((name, len(labeled), sum(labeled), len(engine.inventory.sound_counts[name])))
    return pl.DataFrame(rows, ["language", "sets", "labeled_sets", "sounds"], orient="row")


def _accuracy(truths: Sequence[CognateSet | None], rankings: Sequence[Ranking]) -> float:
    right = [one.accepts(ranking[0][0]) for one, ranking in zip(truths, rankings, strict=True) if one]
    return sum(right) / len(right) if right else np.nan


def _tabulate_tests(tested: Sequence[tuple[CognateSet, Ranking]]) -> pl.DataFrame:
    rows = []
    for one, ((form, confidence), *_) in tested:
        gold = nearest(one.protoforms, [form])
        forms = " ".join(gold), " ".join(form)
        rows.append((one.id, *forms, round(confidence, 6), one.accepts(form), token_distance(gold, form)))
    return pl.DataFrame(
        rows, ["id", "gold", "prediction", "confidence", "correct", "token_distance"], orient="row"
    )


def _development_sets(read: Cognates, training: Sequence[CognateSet], context: Context) -> list[CognateSet]:
    """None of the `training` sets, whose hidden labels must not tune the model either."""
    sets = [one for one in untaught(read.sets, Taught.of(training).answers(read.sets)) if one.reflexes]
    if not sets:
        raise InputError(f"--dev: {read.reading.name} has no reconstructed set that training lacks.")
    if left_out := len(read.sets) - len(sets):
        context.warn(
            f"{read.reading.name}: left out {left_out:,} of {len(read.sets):,} sets, which are training sets "
            "too, or lack a proto-form or a reflex."
        )
    return sets


def _tune(engine: Reconstructor, sets: Sequence[CognateSet], context: Context) -> tuple[Reconstructor, float]:
    """The tuned engine, and the accuracy before tuning, which tuning has therefore not flattered."""
    from brevilex.reconstruction.fitting import tune_weights
    from brevilex.reconstruction.held_out import mark_correct
    from brevilex.reconstruction.search import best_of_each_set

    found = engine.candidates(engine.inventory.encode_reflexes(sets), context, "Tuning")
    correct = mark_correct(engine, found, sets)
    if not correct.any():
        context.warn("No proto-form of --dev is among the candidates, so the weights were not tuned.")
        return engine, 0.0
    accuracy = correct[best_of_each_set(found.words.sets, engine.posterior(found), 1)].mean()
    return tune_weights(engine, found, correct), float(accuracy)
