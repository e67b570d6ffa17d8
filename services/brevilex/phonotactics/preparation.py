"""Turn raw text or counts into a frequency list fit for the study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack, cast

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.lexicons import read_lexicon
from brevilex.data.settings import LexiconSettings, NumberSettings
from brevilex.data.sources import File, Source, load_file
from brevilex.phonotactics import programs
from brevilex.phonotactics.corpora import Format, read_text, recognize
from brevilex.phonotactics.inputs import listed_spellings
from brevilex.phonotactics.tokens import Tokenizer
from brevilex.results.analysis import analysis
from brevilex.results.report import PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

LONGEST_WORD = 100


@dataclass(kw_only=True, eq=False, repr=False)
class Prepared(Result):
    """`words` is the frequency list. `dropped` has every other word, with the reason."""

    format: str
    tokens: float
    types: int
    kept: int
    token_share: float
    words: pl.DataFrame
    dropped: pl.DataFrame

    def report(self) -> Report:
        return _report(self)


@analysis
def prepare(
    corpus: Source | Sequence[Source],
    *,
    format: Format | None = None,
    lowercase: bool = True,
    language: str | None = None,
    joiners: str = "",
    dictionary: str | None = None,
    word_list: Source | None = None,
    top: Annotated[int, Range(1, 10**9)] | None = None,
    voice: str | None = None,
    **settings: Unpack[NumberSettings],
) -> Prepared:
    """Make a frequency list from raw text or counts: lower-cased, filtered and, on request, transcribed.

    The result can be given to the other commands as a lexicon.

    Args:
        corpus: Files of running text, or of words with counts. Their counts are added.
        format: Which of the two they are. By default, a file is counts if most lines begin or end with a
            number other than their own.
        lowercase: Count `The` as `the`.
        language: The rule for lower case, where tr and az have their own. By default that of the
            dictionary or the voice.
        joiners: Which of ' - and · may stand inside a word. By default words are runs of letters, so
            `don't` is two.
        dictionary: Keep the words that this aspell dictionary, such as en or pt_BR, accepts in lower case
            or, in German, with a capital.
        word_list: Keep the words in this list.
        top: Keep only so many of the most frequent words, after filtering.
        voice: Add transcriptions by this espeak-ng voice, such as en-us or de, without stress.
    """
    context = settings["context"]
    dictionary = None if dictionary is None else programs.installed_dictionary(dictionary)
    voice = None if voice is None else programs.installed_voice(voice)
    implied = (dictionary or voice or "")[:3].rstrip("-_") if lowercase else ""
    tokenizer = Tokenizer(lowercase, language or (implied if implied in ("tr", "az") else None), joiners)
    assert isinstance(corpus, list)
    files = [load_file(source) for source in corpus]
    format = format or recognize(files, settings)
    words = counted = _count(files, format, tokenizer, settings)
    dropped = []

    def keep(wanted: pl.Series, reason: str) -> pl.DataFrame:
        dropped.append(words.filter(~wanted).select("word", "frequency", reason=pl.lit(reason)))
        if not wanted.any():
            raise InputError(f"No word is left: the last {len(words):,} were dropped as {reason}.")
        return words.filter(wanted)

    words = keep(tokenizer.is_word(words["word"]), "not only letters")
    words = keep(words["word"].str.len_chars() <= LONGEST_WORD, f"over {LONGEST_WORD} characters")
    if word_list is not None:
        listed = tokenizer.fold(listed_spellings(word_list, settings))
        words = keep(words["word"].is_in(listed.implode()), "not in the word list")
    if dictionary:
        accepted = programs.spelled_right(words["word"].to_list(), dictionary, context)
        words = keep(pl.Series(accepted), "not in the dictionary")
    if top:
        words = keep(pl.int_range(len(words), eager=True) < top, "too rare")
    if voice:
        words = words.with_columns(
            segments=pl.Series(programs.transcribe(words["word"].to_list(), voice, context))
        )
        words = keep(words["segments"] != "", "not transcribed")
        context.warn(
            "espeak-ng guesses by rule. It reads lone letters and abbreviations by the letters' names, and "
            "cannot supply the vowels that Hebrew and Arabic leave out. Check a sample."
        )
    tokens = float(counted["frequency"].sum())
    return Prepared(
        format=format,
        tokens=tokens,
        types=len(counted),
        kept=len(words),
        token_share=float(words["frequency"].sum()) / (tokens or 1),
        words=words,
        dropped=pl.concat(dropped).sort("frequency", descending=True, maintain_order=True),
    )


def _count(files: list[File], format: Format, tokenizer: Tokenizer, settings: NumberSettings) -> pl.DataFrame:
    """The most frequent first. Ties keep the order of the input."""
    if format == "text":
        text = read_text(files, tokenizer, settings)
        table = pl.DataFrame({"word": text.vocabulary, "frequency": text.frequencies()})
    else:
        parts = []
        for file in files:
            entries = read_lexicon(file, cast(LexiconSettings, {**settings, "notation": "orthography"}))
            if entries.frequencies is None:
                raise InputError(
                    f"{file.name} has no counts. Give --column frequency=NAME, or --format text."
                )
            parts.append(
                pl.DataFrame({"word": tokenizer.fold(entries.forms), "frequency": entries.frequencies})
            )
        table = pl.concat(parts).group_by("word", maintain_order=True).sum()
        if (table["frequency"] % 1 == 0).all() and table["frequency"].abs().sum() < 2**53:
            table = table.cast({"frequency": pl.Int64})
    return table.sort("frequency", descending=True, maintain_order=True)


def _report(result: Prepared) -> Report:
    reasons = result.dropped.group_by("reason", maintain_order=True).agg(
        words=pl.len(), tokens=pl.sum("frequency")
    )
    options = result.options
    steps = [
        f"The input was read as {result.format}{', and lower-cased' * options['lowercase']}.",
        f"aspell checked the words against its dictionary {options['dictionary']}."
        * bool(options["dictionary"]),
        f"espeak-ng transcribed them with its voice {options['voice']}, less stress."
        * bool(options["voice"]),
    ]
    figure = Figure(
        "frequencies",
        "Frequency against rank. In a natural text the line is nearly straight.",
        partial(_draw_ranks, frequencies=result.words["frequency"]),
    )
    return Report(
        title="A frequency list",
        finding=(
            f"{result.kept:,} of {result.types:,} different words were kept. They make up "
            f"{result.token_share:.1%} of the {result.tokens:,.0f} tokens."
        ),
        sections=[
            Section("Kept", [figure, Listing("The most frequent first.", result.words)]),
            Section(
                "Dropped",
                [
                    Listing("Why words were dropped.", reasons),
                    Listing(
                        "The most frequent first. Ordinary words here mean a wrong filter.", result.dropped
                    ),
                ],
            ),
        ],
        method=[" ".join(filter(None, steps))],
        references=[],
    )


def _draw_ranks(canvas: Canvas, frequencies: pl.Series) -> None:
    axes, ranks = canvas.subplots(), np.unique(np.geomspace(1, len(frequencies), 300).round().astype(int))
    axes.plot(ranks, frequencies.to_numpy()[ranks - 1], color=PALETTE[0])
    axes.set(
        xscale="log", yscale="log" if frequencies[0] > 0 else "linear", xlabel="Rank", ylabel="Frequency"
    )
    for axis in (axes.xaxis, axes.yaxis):  # the usual labels of a logarithmic axis need math text
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter("")
