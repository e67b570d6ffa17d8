"""Does information content track frequency better than length does?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.lexicons import LAYOUT, read_lexicon
from brevilex.data.numbers import read_numbers
from brevilex.data.segments import Spelling, segment
from brevilex.data.settings import LexiconSettings
from brevilex.data.sources import File, Source, load_file
from brevilex.data.tables import Layout, read_table
from brevilex.neural.devices import Device, choose_device
from brevilex.phonotactics import relations, study_report
from brevilex.phonotactics.information import Estimator, Forms
from brevilex.phonotactics.inputs import listed_spellings, side_settings, word_table
from brevilex.phonotactics.neighborhoods import density
from brevilex.phonotactics.training import EPOCHS, ORDER, Epochs, Kind, Order
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Result
from brevilex.sequences.packed import pack
from brevilex.stats.correlation import pearson, ranks, residuals, spearman
from brevilex.stats.intervals import CONFIDENCE

MIN_WORDS = 20
STEM_LENGTH = 4
_SHUFFLES, _RETRAINED_SHUFFLES = 20, 3
_PRESETS: dict[str | None, dict[str, Any]] = {
    None: {"order": ORDER, "folds": 10, "resamples": 1000, "confidence": CONFIDENCE},
    "published": {"order": 3, "folds": 0, "resamples": 2500, "confidence": 0.99},
}
_SURPRISAL = Layout(
    {
        "word": LAYOUT.roles["word"],
        "surprisal": ["trigram_bits", "model_bits", "bigram_bits", "surprisal", "mean_surprisal", "bits"],
    },
    textual=("word",),
)


@dataclass(kw_only=True, eq=False, repr=False)
class Study(Result):
    """`correlations` (with frequency) and `in_context` (with surprisal) have a row for each lexicon.

    `lengths` has one for each word length in it, and `inversions` the words where length misleads most.
    """

    lexicons: int
    pic_beats_length: int
    mean_rho_length: float
    mean_rho_pic: float
    mean_rho_pic_resid: float
    mean_rho_density: float
    order: int | None
    folds: int
    resamples: int
    confidence: float
    correlations: pl.DataFrame
    in_context: pl.DataFrame | None
    lengths: pl.DataFrame
    inversions: pl.DataFrame
    words: pl.DataFrame

    def report(self) -> Report:
        return study_report.of_study(self)


@analysis
def analyze(
    lexicons: Source | Sequence[Source],
    *,
    preset: Literal["published"] | None = None,
    order: Order | None = None,
    top: Annotated[int, Range(MIN_WORDS, 10**9)] = 25_000,
    folds: Annotated[int, Range(0, 1000)] | None = None,
    end_marker: bool = True,
    resamples: Annotated[int, Range(0, 1_000_000)] | None = None,
    confidence: Annotated[float, Range(0.5, 0.999)] | None = None,
    surprisal: Source | Sequence[Source] | None = None,
    surprisal_column: str | None = None,
    weights: Literal["types", "tokens"] = "types",
    monomorphemic: Source | Sequence[Source] | None = None,
    stem_length: Annotated[int, Range(1, 100)] | None = None,
    model: Kind = "ngram",
    epochs: Epochs | None = None,
    device: Device = "auto",
    **settings: Unpack[LexiconSettings],
) -> Study:
    """Correlate word frequency with length, phonological information content (PIC) and neighbourhood density.

    Args:
        lexicons: Frequency lists, one for each language. Transcriptions are modelled if there are any,
            unless --notation is orthography.
        preset: `published` repeats Meylan and Griffiths (2017): order 3, in sample, and 99% intervals from
            2,500 resamples. Options that are given override it.
        order: The longest n-gram of the model. 5 by default.
        top: How many of the most frequent words to train on and analyse. Ties keep the file's order.
        folds: Score each word with a model of the other folds. 10 by default; 0 scores in sample.
        end_marker: Count the bits of the word's end.
        resamples: Bootstrap resamples of the words, for intervals. 1,000 by default; 0 gives none.
        confidence: The level of the intervals. 0.95 by default.
        surprisal: Also correlate with surprisal in context: for each lexicon in turn, a result of `surprisal`
            or a table of words and their surprisal.
        surprisal_column: Its column, such as bigram_bits. By default the longest context.
        weights: `tokens` trains on each word as often as it occurs. That is circular: frequent words become
            probable because they are frequent.
        monomorphemic: For each lexicon in turn, a list of the only words to train on and analyse.
        stem_length: Keep words that share so many first symbols in one fold, so that none is scored by a
            model of its own inflections.
        model: An n-gram model, or a small recurrent network for each fold, which needs the `neural` extra.
        epochs: For `rnn`: passes over the lexicon, 10 by default.
        device: For `rnn`: where to train.
    """
    given: dict[str, Any] = {"order": order, "folds": folds, "resamples": resamples, "confidence": confidence}
    chosen = _PRESETS[preset] | {name: value for name, value in given.items() if value is not None}
    recurrent, tokens, context = model == "rnn", weights == "tokens", settings["context"]
    refuse_options("1 leaves nothing to train on. Give 2 or more, or 0 to score in sample", folds=folds == 1)
    refuse_options(
        "is the level of the intervals, and --resamples 0 gives none",
        confidence=confidence and resamples == 0,
    )
    refuse_options(
        "chooses the folds, and there are none in sample", stem_length=stem_length and not chosen["folds"]
    )
    refuse_options("names a column of --surprisal", surprisal_column=surprisal_column and not surprisal)
    if recurrent:
        refuse_options("applies to --model ngram", order=order, weights=tokens, preset=preset)
    else:
        refuse_options("applies to --model rnn", epochs=epochs, device=device == "cuda")
    place = choose_device(device) if recurrent else None
    estimator = Estimator(chosen["order"], epochs or EPOCHS, place, chosen["folds"], end_marker)
    bootstrap = relations.Bootstrap(chosen["resamples"], chosen["confidence"], context)

    files = _files(lexicons)
    frequent = {}
    sides = (_one_each(monomorphemic, files, "monomorphemic"), _one_each(surprisal, files, "surprisal"))
    for file, only, surprisals in zip(files, *sides, strict=True):
        entries, spelling = _most_frequent(file, only, top, settings)
        if surprisals:
            entries = _with_surprisal(entries, file.name, surprisals, surprisal_column, settings)
        frequent[file.stem] = entries, spelling.notation
    if tokens:
        context.warn(study_report.CIRCULARITY)

    def measure(name: str) -> tuple[pl.DataFrame, dict[str, Any], dict[str, Any]]:
        entries, notation = frequent[name]
        # Homophones are one form, or each would be held out beside its twin.
        distinct = entries["form"].unique(maintain_order=True)
        form_of = entries["form"].replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
        sequences, alphabet = pack(distinct, spaced=notation != "orthography")
        forms = Forms(name, sequences, len(alphabet), estimator, context)
        frequency = entries["frequency"].to_numpy()
        pic, controls = _information(forms, form_of, frequency, stem_length, tokens)
        words = entries.select(pl.lit(name).alias("lexicon"), pl.exclude("form", "key")).with_columns(
            length=sequences.lengths[form_of], pic_bits=pic, neighbors=density(sequences)[form_of]
        )
        row = {"lexicon": name, **bootstrap.relate(words, "frequency", name), **controls}
        in_context = {"lexicon": name}
        if surprisal:
            in_context |= bootstrap.relate(words.drop_nulls("surprisal"), "surprisal", f"{name} in context")
        return words, row | {"mean_pic_bits": pic.mean(), "notation": notation}, in_context

    tables, rows, in_context = zip(*context.map(measure, list(frequent), "Lexicons"), strict=True)
    words, correlations = pl.concat(tables), pl.DataFrame(rows)
    means = {
        name: correlations[f"rho_{name}"].to_numpy().mean()
        for name in ("length", "pic", "pic_resid", "density")
    }
    return Study(
        lexicons=len(files),
        pic_beats_length=int((correlations["difference"].to_numpy() < 0).sum()),
        **{f"mean_rho_{name}": mean for name, mean in means.items()},
        order=None if recurrent else estimator.order,
        folds=estimator.folds,
        resamples=bootstrap.resamples,
        confidence=bootstrap.confidence,
        correlations=correlations,
        in_context=pl.DataFrame(in_context) if surprisal else None,
        lengths=relations.within_lengths(words),
        inversions=relations.inversions(words),
        words=words,
    )


def _files(sources: Source | Sequence[Source]) -> list[File]:
    assert isinstance(sources, list)
    return [load_file(word_table(source)) for source in sources]


def _one_each(
    sources: Source | Sequence[Source] | None, lexicons: list[File], option: str
) -> Sequence[File | None]:
    if sources is None:
        return [None] * len(lexicons)
    if len(files := _files(sources)) != len(lexicons):
        raise InputError(f"Give --{option} once for each of the {len(lexicons)} lexicons, in their order.")
    return files


def _keys(words: pl.Series, settings: LexiconSettings) -> pl.Series:
    """Spellings by which words are found in the other files."""
    spelling = Spelling(
        "orthography", lowercase=settings.get("lowercase", False), language=settings.get("language")
    )
    return segment(words, spelling).forms


def _most_frequent(
    file: File, only: File | None, top: int, settings: LexiconSettings
) -> tuple[pl.DataFrame, Spelling]:
    lexicon, name = read_lexicon(file, settings), file.name
    if lexicon.frequencies is None:
        raise InputError(f"{name} has no frequency column. Add one, or choose with --column frequency=NAME.")
    entries = pl.DataFrame({"word": lexicon.words, "form": lexicon.forms, "frequency": lexicon.frequencies})
    if only:
        listed = _keys(listed_spellings(only, settings), settings)
        entries = entries.filter(_keys(entries["word"], settings).is_in(listed.implode()))
        name = f"{name}, kept to the words of {only.name},"
    entries = entries.sort("frequency", descending=True, maintain_order=True).head(top)
    if (forms := entries["form"].n_unique()) < MIN_WORDS:
        raise InputError(f"{name} has {forms} different forms. A correlation needs at least {MIN_WORDS}.")
    if entries["frequency"].n_unique() == 1:
        raise InputError(f"{name}: all words have the same frequency, so nothing can correlate with it.")
    return entries, lexicon.spelling


def _with_surprisal(
    entries: pl.DataFrame, name: str, file: File, column: str | None, settings: LexiconSettings
) -> pl.DataFrame:
    side = side_settings(settings)
    table = read_table(file, _SURPRISAL, {**side, "column": [f"surprisal={column}"] if column else []})
    if table.header is None and len(table.cells) == 2 and not table.roles:
        table.roles = {"word": 0, "surprisal": 1}
    if not table.roles.keys() >= {"word", "surprisal"}:
        raise InputError(
            f"{file.name} needs a column named word, and one named surprisal or in --surprisal-column."
        )
    keys = _keys(table.require("word"), settings)
    values = read_numbers(table, table.roles["surprisal"], {}, optional=True)
    table.reject(~keys.is_first_distinct(), "{} is repeated", keys)
    table.reject(values < 0, "{} is negative, and surprisal never is", table.require("surprisal"))
    table.reading.finish(side)
    known = pl.DataFrame({"key": keys, "surprisal": values}).filter(table.accepted() & ~np.isnan(values))
    entries = entries.with_columns(key=_keys(entries["word"], settings))
    entries = entries.join(known, on="key", how="left", maintain_order="left")
    if (found := entries["surprisal"].count()) < MIN_WORDS:
        raise InputError(
            f"{file.name} has {found} of the words of {name}. A correlation needs at least {MIN_WORDS}."
        )
    if found < len(entries):
        settings["context"].warn(
            f"{file.name} has a surprisal for {found:,} of the {len(entries):,} words of {name}."
        )
    return entries


def _information(
    forms: Forms,
    form_of: NDArray[np.int64],
    frequency: NDArray[np.float64],
    stem_length: int | None,
    tokens: bool,
) -> tuple[NDArray[np.float64], dict[str, float]]:
    """Each word's PIC, and `rho_pic_resid` under the two controls."""
    length, stems = forms.sequences.lengths[form_of], forms.stems(stem_length)
    if not stems.any():
        raise InputError(
            f"--stem-length {stem_length}: all words of {forms.name} begin alike, so there is one fold."
        )

    def bits(stems: NDArray[np.int64], frequency: NDArray[np.float64]) -> NDArray[np.float64]:
        return forms.bits(stems, _occurrences(frequency, form_of, forms.name) if tokens else None)[form_of]

    pic, rng = bits(stems, frequency), forms.context.rng("shuffle")
    if tokens:  # the model learns the shuffled frequencies, and the control shows how much that alone gives
        shuffles = (frequency[order] for order in relations.shuffles_within(length, _RETRAINED_SHUFFLES, rng))
        shuffled = [spearman(each, residuals(bits(stems, each), length)) for each in shuffles]
    else:
        rank, beyond = ranks(frequency), ranks(residuals(pic, length))
        shuffled = [
            pearson(rank[order], beyond) for order in relations.shuffles_within(length, _SHUFFLES, rng)
        ]
    by_stem = math.nan
    if forms.estimator.folds and forms.estimator.device is None and not stem_length:
        by_stem = spearman(frequency, residuals(bits(forms.stems(STEM_LENGTH), frequency), length))
    return pic, {"rho_pic_resid_shuffled": float(np.mean(shuffled)), "rho_pic_resid_by_stem": by_stem}


def _occurrences(frequency: NDArray[np.float64], form_of: NDArray[np.int64], name: str) -> NDArray[np.int64]:
    """Each form's count. Frequencies that are no counts are scaled so that the rarest word occurs once."""
    if frequency.min() <= 0 or frequency.max() > 2**40 * min(frequency.min(), 1):
        raise InputError(f"--weights tokens needs frequencies in {name} that are above 0, and no logarithms.")
    scale = frequency.min() if (frequency % 1).any() else 1
    return np.bincount(form_of, frequency / scale).round().astype(np.int64)
