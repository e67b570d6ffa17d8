"""The analyses of the morphology service."""

from collections.abc import Sequence
from typing import Annotated, Literal, Unpack

from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.paradigms import Paradigms, read_paradigms, read_queries
from brevilex.data.settings import FileSettings, NumberSettings
from brevilex.data.sources import File, Frame, Source, load
from brevilex.morphology.results import ComplexityResult, EntropyResult, InflectionResult, TradeoffResult
from brevilex.neural.devices import Device, choose_device
from brevilex.results.analysis import analysis

_FOLDS = 5
_TRAINING = 2000
_EPOCHS = 20


@analysis
def complexity(
    paradigms: Source | Sequence[Source],
    *,
    split: Literal["folds", "fixed"] = "folds",
    root: str | None = None,
    folds: Annotated[int | None, Range(2, 20)] = None,
    training: Annotated[int | None, Range(10, 20_000)] = None,
    model: Literal["rules", "lstm"] = "rules",
    regime: Literal["green", "purple"] | None = None,
    epochs: Annotated[int | None, Range(1, 1000)] = None,
    device: Device | None = None,
    **settings: Unpack[FileSettings],
) -> ComplexityResult:
    """Measure how large and how irregular inflection systems are.

    Size (e-complexity) is the mean number of distinct forms of a lexeme. Irregularity (i-complexity) is
    the cost in bits of predicting a new lexeme's paradigm from one of its forms, per further form.

    Args:
        paradigms: UniMorph files, Paralex packages, or tables with a row per lexeme and a column per slot.
        split: `folds` cross-validates over all lexemes, and measures each part of speech apart. `fixed`
            is for comparing estimators. It tests up to 200 lexemes chosen by a hash, reads tags literally
            and keeps only complete paradigms.
        root: The tags of the form from which the others are predicted, such as "V;NFIN". By default,
            the slot whose forms are cheapest to spell, of those at least 80% as full as the fullest.
        folds: The number of folds; 5 by default.
        training: The most lexemes to learn from in a fold; 2,000 by default. Lower it to give languages
            equal data.
        model: `lstm` is the method of Cotterell et al. (2019). It needs the `neural` extra, is far slower,
            and gives a looser bound.
        regime: The LSTM learns from 60,000 pairs of forms (`green`, the default) or from all pairs in 600
            paradigms (`purple`).
        epochs: The LSTM's passes over its pairs; 20 by default.
        device: Where the LSTM runs; on a GPU if there is one, by default.
    """
    from brevilex.morphology.estimation import Estimator, Plan, estimate_by_rules
    from brevilex.morphology.measurement import measure_systems
    from brevilex.morphology.systems import find_systems

    context, fixed = settings["context"], split == "fixed"
    if fixed:
        refuse_options(
            "does not apply to --split fixed, which has its own training set", folds=folds, training=training
        )
    estimator: Estimator = estimate_by_rules
    if model == "lstm":
        processor = choose_device(device or "auto")
        from brevilex.morphology.lstm import LstmEstimator

        estimator = LstmEstimator(regime or "green", epochs or _EPOCHS, processor)
    else:
        refuse_options("does not apply to --model rules", regime=regime, epochs=epochs, device=device)
    assert isinstance(paradigms, list)
    systems = []
    with context.progress("Reading paradigms", len(paradigms)) as advance:
        for source in paradigms:
            read = read_paradigms(source, settings, literal=fixed)
            systems += find_systems(_whole_forms(read), _name(source), context, fixed=fixed)
            advance(1)
    plan = None if fixed else Plan(folds or _FOLDS, training or _TRAINING)
    return measure_systems(systems, root, plan, context, estimator)


@analysis
def tradeoff(
    systems: Source,
    *,
    groups: Source | None = None,
    pos: str | None = None,
    permutations: Annotated[int, Range(100, 1_000_000_000)] = 10_000,
    **settings: Unpack[NumberSettings],
) -> TradeoffResult:
    """Test whether large paradigms are more regular, with controls for the test's known bias.

    Parts of speech are tested apart. The summary is that of the one with the most systems.

    Args:
        systems: A result of `complexity`, or a table with the columns e_complexity and i_complexity
            and, if known, system, pos, family, genus and i_matched.
        groups: A table of system (or language), family and genus, for the tests within groups. The name
            `deu` stands for both `deu.N` and `deu.V`. Without 3 genera no trade-off counts as supported.
        pos: Test only this part of speech, such as V or N.
        permutations: The number of random permutations in each test. Memory does not grow with it.
    """
    from brevilex.morphology.controls import run_tests
    from brevilex.morphology.typology_table import read_typology

    return run_tests(read_typology(systems, groups, pos, settings), permutations, settings["context"])


@analysis
def entropy(
    paradigms: Source,
    *,
    cells: Sequence[str] = (),
    pos: str | None = None,
    holds: Literal["forms", "exponents"] | None = None,
    **settings: Unpack[NumberSettings],
) -> EntropyResult:
    """Measure how well each cell of a paradigm predicts each other, and find the best predictors.

    Args:
        paradigms: A table with a row per inflection class and a column per cell, or whole forms in any
            layout that `complexity` reads.
        cells: The tags of the cells to compare; all by default. Repeats, or is separated by commas.
        pos: The part of speech, such as V or N. By default, the one with the most lexemes.
        holds: Whether the cells hold whole forms or the exponents of classes; recognized by default.
    """
    from brevilex.morphology.predictability import chosen_system, measure_entropies
    from brevilex.morphology.systems import find_systems

    context = settings["context"]
    read = read_paradigms(paradigms, settings, exponents=None if holds is None else holds == "exponents")
    if "weight" not in read.reading.roles:
        refuse_options("does not apply to a table without weights", decimal=settings.get("decimal"))
    systems = find_systems(read, _name(paradigms), context, fewest=2, keep_rare=read.exponents or bool(cells))
    return measure_entropies(chosen_system(systems, pos, context), cells, context, exponents=read.exponents)


@analysis
def inflect(training: Source, query: Source, **settings: Unpack[FileSettings]) -> InflectionResult:
    """Learn to inflect from examples, and predict the forms of new lemmas and tags.

    Args:
        training: Lemmas, forms and tags. The cells may be scattered. The reading options apply to this file.
        query: Rows of a lemma and tags, with the form empty or left out. Forms that are given are used
            only to measure accuracy.
    """
    from brevilex.morphology.queries import answer_queries

    context = settings["context"]
    known = _whole_forms(read_paradigms(training, settings))
    query_settings: FileSettings = {"context": context, "skip_bad_rows": settings.get("skip_bad_rows", False)}
    if not isinstance(query, Frame):
        query_settings["encoding"] = settings.get("encoding")
    return answer_queries(known, read_queries(query, query_settings), context)


def _name(source: Source) -> str:
    loaded = load(source)
    return (
        loaded.stem
        if isinstance(loaded, File)
        else loaded.name.removesuffix(".json").removesuffix(".package")
    )


def _whole_forms(paradigms: Paradigms) -> Paradigms:
    if paradigms.exponents:
        raise InputError(
            f"{paradigms.reading.name} looks like a table of inflection classes, not of whole words. "
            "Measure it with `morphology entropy`."
        )
    return paradigms
