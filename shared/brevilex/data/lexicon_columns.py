"""Which columns of a table hold a lexicon's words, transcriptions, frequencies and languages."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, suggest
from brevilex.data.cells import SAMPLE_ROWS, is_numeric, most, sample_of
from brevilex.data.columns import LANGUAGE_NAMES, RAW_NAMES, SIDE_NAMES, Layout, column_key
from brevilex.data.numbers import read_numbers
from brevilex.data.reading import Reading
from brevilex.data.segments import looks_spaced
from brevilex.data.settings import FileSettings, LexiconSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Table, read_table

STRAY_ROWS = 10
"""Fewer rows than this in another language are loans or slips, not a second lexicon."""

LAYOUT = Layout(
    {
        "word": [
            *("word", "words", "wordform", "orthography", "ortho", "spelling", "form", "nonword", "nonwords"),
            *("pseudoword", "stimulus", "stimuli", "token", "item", "headword", "lemma", "term", "entry"),
            *("lexeme", "nonce", "type", "wort", "mot", "palabra", "parola", "palavra", "слово"),
        ],
        "transcription": [
            *("segments", "symbols", "ipa", "transcription", "pronunciation", "phonemes", "phones"),
            *("phonology", "phonetic", "phon", "arpabet", "api", "lautschrift"),
        ],
        "frequency": [
            *("frequency", "count", "freq", "counts", "frequencies", "freqcount", "wordcount"),
            *("wordfrequency", "occurrences", "häufigkeit", "fréquence", "frecuencia", "частота"),
        ],
    },
    textual=("word", "transcription"),
    hash_is_data=True,
)
_CMUDICT_ENTRY = r"^\S+ +[A-Z]{1,2}[0-2]?( [A-Z]{1,2}[0-2]?)*( +#.*)?$"
_ARPABET = r"^[A-Z]{1,2}[0-2]?( [A-Z]{1,2}[0-2]?)*$"
_BULLET = "[•◦▪‣●]"
_WORD_AND_IPA = r"^([^/\[\]]*[^/\[\] ,;]) +(/[^/]+/|\[[^\[\]]*[ɐ-˿æðøŋœθ][^\[\]]*\])$"
_TOTALS = ("total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal", "итого", "合计")


def read_words(source: Source, layout: Layout, settings: FileSettings) -> Table:
    table = read_table(source, layout, settings)
    if table.reading.format != "frame":
        _drop_list_marks(table)
    if table.header is None and table.reading.format == "none":
        _split_single_column(table, settings)
    free = [index for index in range(len(table.cells)) if index not in table.roles.values()]
    texts = [index for index in free if not is_numeric(table.cells[index])]
    if table.header is None and len(texts) + len(table.roles.keys() - {"frequency"}) <= 2:
        wanted = [role for role in ("word", "transcription") if role not in table.roles]
        guessed = dict(zip(wanted, texts or free[: not table.roles], strict=False))
        # A second column may as well hold glosses or parts of speech.
        second = guessed.get("transcription")
        asked_for = settings.get("notation") in ("ipa", "segments")
        if second is not None and not asked_for and not _looks_transcribed(table.cells[second]):
            table.reading.warn(
                f"column {second + 1} is not used; --column transcription={second + 1} reads it."
            )
            del guessed["transcription"]
        table.roles |= guessed
    elif not table.roles.keys() & {"word", "transcription"}:
        keys = {index: column_key(table.title(index)) for index in texts}
        raw = [index for index in texts if keys[index] in RAW_NAMES]
        found = raw or [index for index in texts if keys[index] not in SIDE_NAMES] or texts
        if len(found) == 1:
            table.roles["word"] = found[0]
    if "transcription" not in table.roles:
        table.require("word")
    return table


def _drop_list_marks(table: Table) -> None:
    """The bullets of a word processor's list, and the colons of `the: 30`."""
    first = table.cells[0]
    sample = sample_of(first)
    if len(sample) < 2:
        return

    def all_have(pattern: str) -> bool:
        return all(re.search(pattern, cell) for cell in sample)

    if len(table.cells) > 1 and not table.roles and all_have(f"^{_BULLET}$"):
        if table.header is None:
            del table.cells[0], table.reading.titles[-1]
            table.reading.warn("set aside the bullets of the list.")
    elif all_have(rf"^{_BULLET} *\S|^[-–*] \S\S"):
        table.cells[0] = first.str.replace(f"^(?:{_BULLET} *|[-–*] +)", "")
        table.reading.warn("set aside the bullets of the list.")
    elif table.reading.format == "space" and all_have(".:$"):
        table.cells[0] = first.str.strip_suffix(":")
        table.reading.warn("set aside the colon after each word.")


def _split_single_column(table: Table, settings: FileSettings) -> None:
    """CMUdict has no separator but the first space. Other lines must not hide one."""
    (cells,) = table.cells
    if settings.get("separator"):
        return
    top = cells.head(20 * SAMPLE_ROWS).to_list()
    sample = [cell for cell in top if cell and not cell.startswith(";;;")][:SAMPLE_ROWS]

    def most_have(pattern: str) -> bool:
        # Python's patterns backtrack, and no line of these kinds is long.
        return 2 * sum(len(cell) < 500 and bool(re.search(pattern, cell)) for cell in sample) > len(sample)

    if most_have(_CMUDICT_ENTRY) and not most_have(_ARPABET):
        table.keep(~cells.str.starts_with(";;;").to_numpy())
        (cells,) = table.cells
        word, phones = cells.str.replace(" +#.*", "").str.splitn(" ", 2).struct.unnest().get_columns()
        table.cells = [word.str.replace(r"(.)\(\d+\)$", "$1"), phones.fill_null("").str.strip_chars()]
        table.roles |= {"word": 0, "transcription": 1}
        table.reading.titles = [table.title(0), table.title(1)]
        table.reading.format = "cmudict"
    elif most_have(_WORD_AND_IPA) and not table.roles:
        parts = cells.str.extract_groups(r"^([^/\[]*?) *([/\[].*)?$").struct.unnest().fill_null("")
        table.cells = [column.alias("") for column in parts]
        table.roles |= {"word": 0, "transcription": 1}
        table.reading.titles = [table.title(0), table.title(1)]
    elif most_have(r" [\d.,]+$") and not settings.get("notation"):
        raise InputError(
            f"{table.name}, line {table.lines[0]}: lines end in a number, as in {sample[0]!r}. "
            "Give --separator space if it is a frequency, or --separator none if it is a symbol."
        )
    elif most_have(r"\| *[\d.,]+$"):
        raise InputError(
            f"{table.name}, line {table.lines[0]}: lines end in a bar and a number, as in {sample[0]!r}. "
            "Give --separator pipe if it is a frequency, or --separator none if it is part of the word."
        )
    else:
        table.reject(cells.str.contains("\t", literal=True), "{} has a tab, unlike the other rows", cells)


def _looks_transcribed(cells: pl.Series) -> bool:
    return looks_spaced(cells) or bool(3 * cells.str.contains("[ɐ-˿]|^/.+/$").sum() > len(cells))


def read_frequencies(table: Table, settings: LexiconSettings) -> NDArray[np.float64] | None:
    if "frequency" not in table.roles:
        numeric = [
            index
            for index, cells in enumerate(table.cells)
            if index not in table.roles.values() and is_numeric(cells) and not _is_ranking(cells)
        ]
        if table.header:
            # A column of lengths, ratings or ranks must not pass for frequencies.
            keys = {index: column_key(table.header[index]) for index in numeric}
            numeric = [
                index for index in numeric if not re.search("ran[kg]|class|klass|band|l[ae]ng", keys[index])
            ]
            hinted = [index for index in numeric if "freq" in keys[index]]
            numeric = hinted or (numeric if not _names_usual_column(table.header) else [])
        if len(numeric) != 1:
            if numeric:
                table.reading.warn(
                    f"no frequencies were read, since each of {', '.join(map(table.title, numeric[:10]))} "
                    "could hold them. Choose with --column frequency=NAME."
                )
            return None
        table.roles["frequency"] = numeric[0]
        if table.header:
            table.reading.warn(f"the column {table.title(numeric[0])!r} was read as frequencies.")
    index = table.roles["frequency"]
    counts = read_numbers(table, index, settings)
    table.reject(
        (counts < 0) & (not is_logarithm(table)),
        f"{table.title(index)}: {{}} is negative",
        table.cells[index],
    )
    return counts


def _names_usual_column(header: list[str]) -> bool:
    return any(column_key(name) in names for name in header for names in LAYOUT.roles.values())


def _is_ranking(cells: pl.Series) -> bool:
    """Whole numbers that rise in small steps, as line numbers and ranks do, even with rows taken out."""
    steps = cells.head(SAMPLE_ROWS).str.strip_suffix(".").cast(pl.Int64, strict=False).diff()[1:]
    return len(steps) > 1 and 10 * (steps > 0).sum() >= 9 * len(steps) and most(steps.is_between(1, 5))


def is_logarithm(table: Table) -> bool:
    """`Lg10WF` and `freqLog` are, but `blog_freq` and `Bulgarian` are not."""
    title = re.sub("(?<=[a-z])(?=[A-Z])", " ", table.title(table.roles["frequency"])).lower()
    return bool(re.search("(^|[^a-z]|freq|frequency|count)(log|lg|ln)|zipf", title))


def drop_total(table: Table, settings: LexiconSettings) -> None:
    """A spreadsheet's last row may add up the others."""
    label = next((cells[-1] for cells in table.cells if column_key(cells[-1]) in _TOTALS), None)
    if label is None or len(table) < 3:
        return
    scratch = replace(table, reading=Reading(table.name, table.reading.format))
    for index in range(len(table.cells)):
        if not is_numeric(table.cells[index]) or _is_ranking(table.cells[index]):
            continue
        numbers = read_numbers(scratch, index, settings)
        if np.isclose(numbers[-1], np.nansum(numbers[:-1])):
            table.reading.warn(f"line {table.lines[-1]} ({label}) is the sum of the rows above, not a word.")
            table.keep(np.arange(len(table)) < len(table) - 1)
            return


def choose_language(table: Table, settings: LexiconSettings) -> pl.Series | None:
    """Keep the rows of the language asked for, and give each row's language, if the table has them."""
    wanted = settings.get("language")
    keys = [column_key(table.title(index)) for index in range(len(table.cells))]
    free = [index for index in range(len(keys)) if index not in table.roles.values()]
    index = next((index for name in LANGUAGE_NAMES for index in free if keys[index] == name), None)
    if index is None:
        if wanted and wanted != "all" and not settings.get("lowercase"):
            raise InputError(
                f"{table.name} has no language column, so --language only applies with --lowercase."
            )
        if wanted and not re.fullmatch(r"[a-z]{2,3}([-_]\w+)*", wanted.lower()):
            raise InputError(f"--language takes a code such as tr or tur, not {wanted!r}.")
        return None
    table.roles["language"] = index
    folded = table.cells[index].str.normalize("NFC").str.to_lowercase()
    counts = pl.DataFrame({"key": folded, "name": table.cells[index]}).filter(pl.col("key") != "")
    counts = counts.group_by("key", maintain_order=True).agg(pl.first("name"), rows=pl.len())
    counts = counts.sort("rows", descending=True, maintain_order=True)
    listing = ", ".join(f"{name[:60]} ({rows:,})" for _, name, rows in counts.head(20).iter_rows())
    listing += ", …" * (counts.height > 20)
    if wanted and wanted != "all":
        chosen = (folded == pl.Series([wanted]).str.normalize("NFC").str.to_lowercase()).to_numpy()
        if chosen.any():
            if not chosen.all():
                table.reading.warn(f"took the {chosen.sum():,} rows of {wanted}, and no other language's.")
                table.keep(chosen)
        elif counts.height > 1 or not settings.get("lowercase"):
            raise InputError(
                f"{table.name} has no language {wanted!r}. {suggest(wanted, counts['name'].head(200))}"
            )
    elif counts.height > 1:
        if not wanted and counts["rows"][1:].sum() >= STRAY_ROWS:
            raise InputError(
                f"{table.name} has rows of {counts.height:,} languages: {listing}. "
                "Choose one with --language NAME, or pool them with --language all."
            )
        table.reading.warn(
            f"pooled the rows of {counts.height:,} languages: {listing}. --language chooses one."
        )
    return table.cells[index]
