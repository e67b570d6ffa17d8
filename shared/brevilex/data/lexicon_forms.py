"""From a lexicon's cells to its forms: their notation, their variants and their symbols."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.cells import SAMPLE_ROWS, most
from brevilex.data.columns import GLOSS_NAMES, RAW_NAMES, chosen_columns, column_key
from brevilex.data.lexicon_columns import LAYOUT
from brevilex.data.profiles import read_profile
from brevilex.data.reading import name_lines
from brevilex.data.segments import (
    Spelling,
    alphabet_of,
    looks_spaced,
    normalize,
    segment,
    segment_column,
)
from brevilex.data.settings import FileSettings, LexiconSettings
from brevilex.data.tables import SPREADSHEET_ERROR, Table
from brevilex.data.variants import (
    DICTIONARY_MARK,
    EXPORTED_BLANKS,
    NO_FORM,
    has_note,
    split_variants,
    with_optional_sounds,
)

_IPA_MARKS = r"[ˈˌːˑʰʲʷ˥-˩\u0361\u035c]|^/.+/$"
_ONE_TRANSCRIPTION = r"^(?:/[^,;~/(\[{“‘*]+/|\[[^,;~/(\[\]{“‘*]+\])$"


def recognize_spelling(table: Table, settings: LexiconSettings) -> Spelling:
    if (profile := settings.get("profile")) is not None:
        for option in ("notation", "keep_stress"):
            if settings.get(option):
                raise InputError(
                    f"--{option.replace('_', '-')} has no use, since --profile says what the symbols are."
                )
        lower, language = settings.get("lowercase", False), settings.get("language")
        return Spelling("segments", lowercase=lower, language=language, profile=read_profile(profile))
    transcription = table.get("transcription")
    cells = table.require("word") if transcription is None else transcription
    spaced = looks_spaced(cells)
    notation = settings.get("notation")
    unspaced = not cells.str.contains(" ").any() and most(cells.head(SAMPLE_ROWS).str.len_chars() > 2)
    if notation is None and transcription is None:
        sample = cells.gather_every(len(cells) // 2000 + 1)
        is_ipa = 10 * sample.str.contains(_IPA_MARKS).sum() >= len(sample)
        notation = "segments" if spaced else "ipa" if is_ipa else "orthography"
    elif notation is None:
        title = column_key(table.title(table.roles["transcription"]))
        other_alphabet = title != "ipa" and not cells.str.contains(r"[^ -~]").any()
        ready = title in ("segments", "symbols", "arpabet") or (spaced and other_alphabet)
        notation = "segments" if ready and not unspaced else "ipa"
    elif notation == "segments" and unspaced:
        raise InputError(f"{table.name} has no spaces between symbols. Give --notation ipa or orthography.")
    if (
        notation == "orthography"
        and "transcription" in chosen_columns(LAYOUT, settings)
        and "word" in table.roles
    ):
        raise InputError(
            "--notation orthography models the word column, so --column transcription has no use."
        )
    if settings.get("keep_stress") and notation != "ipa":
        raise InputError(f"--keep-stress applies to IPA, and {table.name} is read as {notation}.")
    return Spelling(
        notation,
        spaced=spaced and notation == "ipa",
        lowercase=settings.get("lowercase", False)
        and (transcription is None or "word" not in table.roles or notation == "orthography"),
        language=settings.get("language"),
        keep_stress=settings.get("keep_stress", False),
    )


def words_and_cells(table: Table, spelling: Spelling, settings: FileSettings) -> tuple[pl.Series, pl.Series]:
    """The column to show and the column to model. They are one object if there is only one."""
    words, transcription = table.get("word"), table.get("transcription")
    spelled = spelling.notation == "orthography" or (
        spelling.profile is not None and "transcription" not in chosen_columns(LAYOUT, settings)
    )
    if words is None or transcription is None or spelled:
        only = table.require("transcription") if words is None else words
        return only, only
    return words, transcription


def separate_variants(
    table: Table, cells: pl.Series, spelling: Spelling, settings: LexiconSettings
) -> tuple[pl.Series, NDArray[np.int64]] | None:
    """Each form and its row; None if every cell is one form as it stands."""
    wanted = settings.get("variants")
    # In a corpus's list `and/or`, `1,000` and `?` are words, and other alphabets use such marks as letters.
    spelled = spelling.notation == "orthography" or spelling.profile is not None
    glossed = any(column_key(name) in (*GLOSS_NAMES, *RAW_NAMES) for name in table.header or [])
    if not (spelling.notation == "ipa" or (spelled and glossed) if wanted is None else wanted):
        if wanted is None and spelled and (listed := cells.str.contains(r"[,;~/] | \(")).any():
            lines = name_lines(table.lines[listed.to_numpy()][:6].tolist())
            table.reading.warn(
                f"cells with commas or brackets are one word each ({lines}). --variants splits them."
            )
        return None
    suspect = cells.str.contains(rf"{DICTIONARY_MARK.pattern}|^(?:{NO_FORM.pattern})$") & (cells != "")
    if spelling.notation == "ipa":
        suspect = (suspect & ~cells.str.contains(_ONE_TRANSCRIPTION)) | cells.is_in(EXPORTED_BLANKS)
    rows = np.flatnonzero(suspect.to_numpy() & table.accepted())
    if not len(rows):
        return None
    spaced = spelling.spaced or not (spelled or spelling.notation == "ipa")
    found: list[list[str]] = []
    changes: dict[str, list[int]] = {}
    for line, cell in zip(table.lines[rows].tolist(), normalize(cells.gather(rows)), strict=True):
        if re.search(SPREADSHEET_ERROR, cell):
            found.append([cell])
            continue
        readings = [cell] if spelled else with_optional_sounds(cell, spaced=spaced)
        forms = list(dict.fromkeys(form for text in readings for form in split_variants(text, spaced=spaced)))
        found.append(forms)
        if not forms and not NO_FORM.fullmatch(cell) and has_note(cell) and spelled:
            table.reading.reject(line, f"{cell[:60]!r} is only a note in brackets")
        for change, made in (
            ("split cells into variants", len(forms) > len(readings)),
            ("read forms both with and without their optional sounds", len(readings) > 1),
            ("set aside notes in brackets", has_note(readings[0])),
            ("set aside the * before a form", "*" in cell and not any("*" in form for form in forms)),
            ("read ?, - and the like as no form", not forms),
        ):
            if made:
                changes.setdefault(change, []).append(line)
    for change, lines_changed in changes.items():
        table.reading.warn(f"{change}, in {len(lines_changed):,} of the rows ({name_lines(lines_changed)}).")
    split = pl.DataFrame({"row": rows, "form": pl.Series(found, dtype=pl.List(pl.String))})
    others = np.setdiff1d(np.arange(len(cells)), rows, assume_unique=True)
    whole = pl.DataFrame({"row": others, "form": cells.gather(others)})
    joined = pl.concat([whole, split.explode("form", empty_as_null=False)]).sort("row", maintain_order=True)
    return joined["form"], joined["row"].to_numpy()


def read_forms(table: Table, cells: pl.Series, spelling: Spelling) -> pl.Series:
    forms = segment_column(table, cells, spelling)
    if spelling.notation == "ipa":
        table.reject(cells.str.contains(r"^([-–—?]+|NA|N/A|TODO)$"), "{} is no transcription", cells)
        several = forms.str.contains(r"[,;~/]|\( ")
        table.reject(several, "{} has variants or an open bracket; give each form its own row", cells)
    if spelling.notation != "orthography" and forms.str.contains("<", literal=True).any():
        reserved = forms.str.contains(r"(^| )(</?s>|<unk>)( |$)")
        table.reject(reserved, "{} has <s>, </s> or <unk>, which models keep for their own use", cells)
    return forms


def check_alphabet(name: str, forms: pl.Series, spelling: Spelling) -> None:
    """IPA was checked as it was segmented, and the first 65,536 code points are within the limit."""
    if spelling.notation == "segments":
        alphabet_of(name, forms)
    elif spelling.notation == "orthography" and forms.str.contains(r"[\x{10000}-\x{10ffff}]").any():
        alphabet_of(name, forms, "")


def join_known(forms: pl.Series, alphabet: Collection[str]) -> pl.Series:
    """Segment IPA as a lexicon did by hand: `aɪ` is one symbol if it is one there."""

    plain = Spelling("ipa", keep_stress=True)
    known = pl.Series(sorted(alphabet, key=len, reverse=True), dtype=pl.String)
    padded = [f" {form.replace(' ', '  ')} " for form in segment(known, plain).forms]
    text = " " + segment(forms, plain).forms.str.replace_all(" ", "  ", literal=True) + " "
    text = text.str.replace_many(padded, [f" {symbol} " for symbol in known], leftmost=True)
    return text.str.replace_all(" +", " ").str.strip_chars()
