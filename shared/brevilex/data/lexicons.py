"""Lexicons: words, with or without transcriptions and frequencies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.cells import with_rows
from brevilex.data.lexicon_columns import (
    LAYOUT,
    choose_language,
    drop_total,
    is_logarithm,
    read_frequencies,
    read_words,
)
from brevilex.data.lexicon_forms import (
    check_alphabet,
    join_known,
    read_forms,
    recognize_spelling,
    separate_variants,
    words_and_cells,
)
from brevilex.data.reading import Reading, name_lines
from brevilex.data.segments import Spelling, lowercase, normalize
from brevilex.data.settings import FileSettings, LexiconSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Table

__all__ = ["LAYOUT", "Lexicon", "read_lexicon", "read_queries"]

MAX_WORD_LENGTH = 1000
_QUERY_LAYOUT = replace(LAYOUT, keep_blank=True)


@dataclass(frozen=True)
class Lexicon:
    """Entries in the file's order: `words` as the user spelled them, and their normalized `forms`."""

    words: pl.Series
    forms: pl.Series
    frequencies: NDArray[np.float64] | None
    spelling: Spelling
    reading: Reading
    transcribed: bool = False
    languages: pl.Series | None = None
    """Each entry's, if the table has such a column."""
    language_names: Sequence[str] = ()
    """Also those whose rows gave no entry."""

    def distinct_forms(self) -> pl.Series:
        """Homophones share a form."""
        return self.forms.unique(maintain_order=True) if self.transcribed else self.forms


def read_lexicon(source: Source, settings: LexiconSettings, *, frequencies: bool = True) -> Lexicon:
    """Rows with the same word and form are merged, and their frequencies added."""
    table = read_words(source, LAYOUT, settings)
    drop_total(table, settings)
    languages = choose_language(table, settings)
    spelling = recognize_spelling(table, settings)
    words, cells = words_and_cells(table, spelling, settings)
    transcribed = words is not cells
    table.reject_long(cells, MAX_WORD_LENGTH, "word")

    by_form, rows = table, None
    if variants := separate_variants(table, cells, spelling, settings):
        cells, rows = variants
        words = words.gather(rows) if transcribed else cells
        by_form = replace(table, lines=table.lines[rows])
    forms = read_forms(by_form, cells, spelling)
    by_form.reject(forms == "", "the transcription is empty" if transcribed else "the word is empty")
    entries = pl.DataFrame({"word": words, "form": forms, "line": by_form.lines})
    if transcribed:
        keys = normalize(words)
        entries = entries.with_columns(
            key=lowercase(keys, settings.get("language")) if settings.get("lowercase") else keys
        )
    if languages is not None:
        entries = entries.with_columns(language=languages if rows is None else languages.gather(rows))
    if frequencies and (counts := read_frequencies(table, settings)) is not None:
        entries = entries.with_columns(frequency=counts if rows is None else _shares(table, counts, rows))
    if table.reading.rejected:
        entries = entries.filter(by_form.accepted())

    entries = _merge_repeats(table, entries)
    check_alphabet(table.name, entries["form"], spelling)
    table.reading.finish(settings)
    if entries.is_empty():
        raise InputError(f"{table.name} has no forms: its cells are empty, or marks such as ? and -.")
    totals = entries["frequency"].to_numpy() if "frequency" in entries else None
    lexicon = Lexicon(entries["word"], entries["form"], totals, spelling, table.reading, transcribed)
    if languages is None:
        return lexicon
    names = list(filter(None, languages.unique(maintain_order=True)))
    return replace(lexicon, languages=entries["language"], language_names=names)


def _shares(table: Table, counts: NDArray[np.float64], rows: NDArray[np.int64]) -> NDArray[np.float64]:
    """Variants share their row's frequency, so that the total stays the file's."""
    variants = np.bincount(rows, minlength=len(table))
    if is_logarithm(table):
        table.reject(variants > 1, "there are variants, and a log frequency cannot be shared between them")
    elif (variants > 1).any():
        lines = name_lines(table.lines[variants > 1][:6].tolist())
        table.reading.warn(f"shared a row's frequency equally between its variants ({lines}).")
    return counts[rows] / variants[rows]


def _merge_repeats(table: Table, entries: pl.DataFrame) -> pl.DataFrame:
    """A row is merged if it adds no entry."""
    identity = ["key", "form"] if "key" in entries else ["form"]
    # Sorting hashes finds the few rows that may repeat, for much less than grouping them all.
    hashes = entries.select(identity).hash_rows()
    in_order = np.sort(hashes.to_numpy())
    suspects = (
        hashes.is_in(pl.Series(in_order[1:][in_order[1:] == in_order[:-1]]).implode()).arg_true().to_numpy()
    )
    if not len(suspects):
        return entries
    groups = entries[suspects].select(
        pl.col("^frequency$").sum().over(identity), first=pl.struct(identity).is_first_distinct()
    )
    first = np.ones(len(entries), dtype=bool)
    first[suspects] = groups["first"].to_numpy()
    if "frequency" in entries and is_logarithm(table):
        for line, word in entries.filter(~first).select("line", "word").iter_rows():
            table.reading.reject(line, f"{word[:60]!r} is repeated, and log frequencies cannot be added")
        return entries.filter(first)
    if "frequency" in entries:
        entries = entries.with_columns(with_rows(entries["frequency"], suspects, groups["frequency"]))
    lines = entries["line"]
    repeats = lines.filter(~first).unique(maintain_order=True)
    table.reading.merged = repeats.filter(~np.isin(repeats, lines.filter(first))).to_list()
    return entries.filter(first)


def read_queries(
    source: Source, settings: FileSettings, spelling: Spelling, alphabet: Collection[str]
) -> Lexicon:
    """Words to look up in a model: every row in order, blank and repeated ones too."""
    table = read_words(source, _QUERY_LAYOUT, settings)
    words, cells = words_and_cells(table, spelling, settings)
    table.reject_long(cells, MAX_WORD_LENGTH, "word")
    forms = read_forms(table, cells, spelling)
    if spelling.notation == "ipa" and spelling.spaced:
        loose = ~normalize(cells).str.contains(" ", literal=True)
        if loose.any():
            forms = join_known(forms, alphabet).zip_with(loose, forms)
    elif spelling.notation == "segments" and not spelling.profile and all(len(s) == 1 for s in alphabet):
        forms = forms.zip_with(forms.str.contains(" "), forms.str.extract_all(r".\p{M}*").list.join(" "))
    table.reading.finish(settings)
    if table.reading.rejected:
        words, forms = words.filter(table.accepted()), forms.filter(table.accepted())
    return Lexicon(words, forms, None, spelling, table.reading)
