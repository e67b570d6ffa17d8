"""How predictable each word is in its contexts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import File, Source, load_file
from brevilex.phonotactics import reports
from brevilex.phonotactics.corpora import Corpus, Format, read_text, recognize
from brevilex.phonotactics.ngram_counts import read_ngrams
from brevilex.phonotactics.tokens import Tokenizer
from brevilex.results.analysis import analysis
from brevilex.results.report import Figure, Listing, Report, Section, show
from brevilex.results.result import Result
from brevilex.stats.correlation import spearman
from brevilex.stats.intervals import percentile_interval

FOLDS, RELIABLE_COUNT, TOP, RESAMPLES = 5, 10, 25_000, 500
_SMALL_CORPUS = 10_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class Surprisal(Result):
    """`words` has each word's mean bits and their standard error. `correlations` relates them to length."""

    format: str
    tokens: int
    types: int
    folds: int
    mean_bits: float
    words: pl.DataFrame
    correlations: pl.DataFrame

    def report(self) -> Report:
        return _report(self)


@analysis
def surprisal(
    corpus: Source | Sequence[Source],
    *,
    format: Format | None = None,
    smoothing: Literal["kneser-ney", "none"] = "kneser-ney",
    folds: Annotated[int, Range(0, 100)] | None = None,
    language_model: Source | None = None,
    lowercase: bool = True,
    language: str | None = None,
    joiners: str = "",
    **settings: Unpack[NumberSettings],
) -> Surprisal:
    """Give each word's mean surprisal after the one and the two words before it, in bits.

    Args:
        corpus: Files of running text with a sentence or paragraph on each line, or of n-grams with counts.
        format: Which of the two they are; recognised by default.
        smoothing: `none` takes plain proportions in sample, as the original study did, and needs a huge
            corpus.
        folds: Score each part of the corpus with a model of the others. 5 by default; 0 scores in sample.
        language_model: An ARPA or binary KenLM model to score with, in place of models of the corpus. It
            needs `kenlm` in the Python that BREVILEX_OLDER_PYTHON names.
        lowercase: Count `The` as `the`.
        language: The rule for lower case, where tr and az have their own.
        joiners: Which of ' - and · may stand inside a word. By default words are runs of letters, so
            `don't` is two.
    """
    context, smoothed = settings["context"], smoothing != "none"
    if language_model is not None:
        refuse_options("does not apply to --language-model", folds=folds is not None, smoothing=not smoothed)
    refuse_options("needs smoothing, or unseen n-grams are impossible", folds=folds and not smoothed)
    refuse_options("1 leaves nothing to train on. Give 2 or more, or 0", folds=folds == 1)
    if folds is None:
        folds = FOLDS if smoothed and language_model is None else 0
    tokenizer = Tokenizer(lowercase, language, joiners)
    assert isinstance(corpus, list)
    files = [load_file(source) for source in corpus]
    format = format or recognize(files, settings)
    reader = partial(read_text, sentences=True) if format == "text" else read_ngrams
    read = reader(files, tokenizer, settings)
    frequency = read.frequencies()

    if language_model is None:
        from brevilex.phonotactics.contexts import moments

        if (lines := len(read.sequences)) < folds and format == "text":
            raise InputError(
                f"{folds} folds need as many lines, and the text has {lines}. Put a sentence on each."
            )
        sums = moments(read, smoothed, folds, context)
    else:
        sums = {"model": _model_moments(load_file(language_model), read, context)}
    if not smoothed and frequency.sum() < _SMALL_CORPUS:
        context.warn(
            "In a corpus this small most contexts occur once, so unsmoothed surprisal is near 0 for rare "
            "words."
        )

    columns = {"word": read.vocabulary, "frequency": frequency, "length": read.vocabulary.str.len_chars()}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name, (total, squares) in sums.items():
            variance = np.maximum(squares - total**2 / frequency, 0) / np.where(
                frequency > 1, frequency - 1, np.nan
            )
            columns |= {f"{name}_bits": total / frequency + 0.0, f"{name}_se": np.sqrt(variance / frequency)}
    words = pl.DataFrame(columns, nan_to_null=True).filter(tokenizer.is_word(read.vocabulary), frequency > 0)
    words = words.sort("frequency", "word", descending=[True, False])
    scored = words.drop_nulls(main := f"{list(sums)[-1]}_bits")
    if scored.is_empty():
        raise InputError(
            "No word could be scored. Check that the inputs are of one language, and alike in case."
        )
    if len(scored) < len(words):
        context.warn(
            f"{len(words) - len(scored):,} words are not in the language model, and have no surprisal."
        )
    return Surprisal(
        format=format,
        tokens=int(words["frequency"].sum()),
        types=len(words),
        folds=folds,
        mean_bits=np.average(scored[main].to_numpy(), weights=scored["frequency"].to_numpy()),
        words=words,
        correlations=pl.DataFrame([_correlations(scored, name, context) for name in sums]),
    )


def _model_moments(model: File, corpus: Corpus, context: Context) -> NDArray[np.float64]:
    from brevilex.phonotactics.kenlm_scores import token_bits

    symbols, bits = corpus.sequences.symbols, token_bits(model, corpus, context).astype(np.float64)
    weighted = bits
    if corpus.counts is not None and corpus.closes is not None:
        last = (corpus.sequences.offsets[1:] - 1)[~corpus.closes]
        symbols, bits, weighted = symbols[last], bits[last], bits[last] * corpus.counts[~corpus.closes]
    return np.array(
        [np.bincount(symbols, values, len(corpus.vocabulary)) for values in (weighted, weighted * bits)]
    )


def _reliable(words: pl.DataFrame) -> pl.DataFrame:
    return words.filter(pl.col("frequency") >= RELIABLE_COUNT).head(TOP)


def _correlations(words: pl.DataFrame, name: str, context: Context) -> dict[str, str | float]:
    """With length: of surprisal, of rarity as the control, and of surprisal at equal rarity."""
    from brevilex.stats import rivals

    words = _reliable(words)
    length, bits, frequency = (words[column].to_numpy() for column in ("length", f"{name}_bits", "frequency"))
    observed, resampled = np.full(6, math.nan), np.empty((0, 6))
    if len(words) > 2:
        observed = rivals.compare(length, bits, -frequency)
        resampled = rivals.bootstrap(length, bits, -frequency, RESAMPLES, context)
    row: dict[str, str | float] = {
        "measure": name,
        "words": len(words),
        "rho_rarity": spearman(bits, -frequency),
    }
    shown = {"x": "rho_length", "y": "rho_rarity_length", "x_partial": "partial_rho_length"}
    for statistic, column in shown.items():
        index = rivals.STATISTICS.index(statistic)
        row[column] = float(observed[index])
        row[f"{column}_low"], row[f"{column}_high"] = percentile_interval(resampled[:, index])
    return row


def _report(result: Surprisal) -> Report:
    row = result.correlations.row(-1, named=True)
    finding = (
        f"The {result.tokens:,} tokens have a mean {row['measure']} surprisal of {result.mean_bits:.2f} bits."
    )
    if not math.isnan(row["rho_length"]):
        finding += (
            f" Among {row['words']:,} words seen at least {RELIABLE_COUNT} times, length correlates "
            f"{show(row['rho_length'])} with surprisal (95% interval {show(row['rho_length_low'])} to "
            f"{show(row['rho_length_high'])}), and {show(row['rho_rarity_length'])} with rarity. "
            f"Among equally rare words, it correlates {show(row['partial_rho_length'])} with surprisal."
        )
    if row["measure"] == "model":
        model = "The probabilities are those of the given language model."
    elif result.options["smoothing"] == "none":
        model = "The probabilities are unsmoothed proportions in the corpus itself."
    else:
        scoring = f"in {result.folds}-fold cross-validation" if result.folds else "in sample"
        model = f"The probabilities are interpolated modified Kneser-Ney estimates, scored {scoring}."
    bits = f"{row['measure']}_bits"
    reliable = _reliable(scored := result.words.drop_nulls(bits))
    figure = Figure(
        "surprisal",
        "Mean surprisal at each word length. The band holds the middle half of the words.",
        partial(
            reports.draw_by_length,
            words=reliable if len(reliable) > 20 else scored,
            column=bits,
            label="Surprisal in context (bits)",
        ),
    )
    caption = (
        "Spearman's ρ of surprisal with rarity and with length; of rarity with length, as the control; and "
        "of surprisal with length at equal rarity."
    )
    return Report(
        title="Surprisal in context",
        finding=finding,
        sections=[
            Section(
                "Surprisal and length",
                [figure, Listing(caption, result.correlations.select(pl.exclude("^.*_(low|high)$")))],
            ),
            Section("Words", [Listing("The most frequent first.", result.words, limit=1000)]),
        ],
        method=[
            "A word's surprisal is the mean, over its occurrences, of the negative base-2 logarithm of its "
            f"probability after the words before it in the line. {model} Standard errors treat occurrences "
            "as independent, and intervals resample words; both keep the model fixed."
        ],
        references=[
            "Piantadosi, S. T., Tily, H. & Gibson, E. (2011). Word lengths are optimized for efficient "
            "communication. PNAS 108, 3526-3529.",
            *reports.REFERENCES,
        ],
    )
