"""Words as symbols: characters, IPA segments, or whatever the user separated with spaces."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import with_rows
from brevilex.data.profiles import Profile, apply_profile
from brevilex.data.reading import name_lines
from brevilex.data.settings import Notation
from brevilex.data.tables import SPREADSHEET_ERROR, Table

SPACE = "␣"
"""The symbol for a space inside a spelling."""

MAX_ALPHABET = 100_000
SHOWN_SYMBOLS = 10

_BATCH = 20_000
_INVISIBLE = "[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_SAFE = r"!-~\xa1-\xac\xae-\u02ff\u0400-\u0482\u05d0-\u05ea\u4e00-\u9fff\uac00-\ud7a3"
_TURKIC = ("tr", "tur", "turkish", "az", "aze", "azerbaijani")
_TIE = "\u0361"
_REPAIRS = {
    "g": "ɡ",
    ":": "ː",
    "\u035c": _TIE,
    **{old: _TIE.join(new) for old, new in zip("ʦʣʧʤʨʥ", ["ts", "dz", "tʃ", "dʒ", "tɕ", "dʑ"], strict=True)},
}
_PROSODY = r"[ˈˌ.‿|‖]"
_REPAIRABLE = rf"[{''.join(_REPAIRS)}ĝğġģǧǵḡ]|{_PROSODY}|^[/\[]"
_VOWELS = "aeiouyæøœɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᴀᴇɿʅ"
_BASE = r"[\p{L}--\p{Lm}]"
_MODIFIER = rf"[[\p{{Lm}}\p{{M}}˔˕˞˭]--[ˈˌꜛꜜ{_TIE}]]"
_TONE = r"[˥-˩꜀-꜖]+(?:[ˀ⁻]?[˥-˩꜀-꜖]+)*ˀ?|[⁰¹²³⁴-⁹]+(?:[ˀ⁻][⁰¹²³⁴-⁹]+)*|[0-9]+|[₀-₉]+"
_SOUND = rf"{_MODIFIER}*{_BASE}{_MODIFIER}*(?:{_TIE}{_MODIFIER}*{_BASE}{_MODIFIER}*)*"
_LANGUAGE_FLAG = r"\([a-zɡ]{2,3}(?:-[a-zɡ]+)*\)"  # eSpeak marks a switch of language so
_SEGMENT = rf"{_LANGUAGE_FLAG}|{_TONE}|{_SOUND}|\S\p{{M}}*"
_USUAL = rf"^(?:{_TONE}|(?:{_SOUND}){{1,3}}|{_PROSODY}|[ꜛꜜ+])$"


@dataclass(frozen=True)
class Spelling:
    """How cells become symbols. A model keeps it, so that new words are read as its lexicon was.

    Attributes:
        spaced: IPA whose segments the user has separated already.
        profile: An orthography profile, which turns spellings into the `segments` notation.
    """

    notation: Notation
    spaced: bool = False
    lowercase: bool = False
    language: str | None = None
    keep_stress: bool = False
    profile: Profile | None = None

    def __post_init__(self) -> None:
        """A model's folder may have been edited."""
        texts = [self.language or "", *dict(self.profile or {}).values()]
        if self.notation not in get_args(Notation) or not all(isinstance(text, str) for text in texts):
            raise ValueError("its spelling cannot be read")
        if self.profile is not None and (not isinstance(self.profile, Mapping) or "" in self.profile):
            raise ValueError("its profile cannot be read")


@dataclass(frozen=True)
class Segmented:
    """Normalized `forms`. In orthography each character is a symbol; otherwise spaces separate them."""

    forms: pl.Series
    replaced: dict[str, int] = field(default_factory=dict)
    marks_set_aside: int = 0
    unlisted: pl.Series | None = None
    """Each cell's characters that the profile lacks."""


def normalize(cells: pl.Series, space: str = " ") -> pl.Series:
    """NFC, with no invisible characters, and with `space` for each run of white space inside."""
    # Few cells need it, and finding them costs less than rewriting all.
    unsafe = f"[^{_SAFE} ]|  |^ | $" if space == " " else f"[^{_SAFE}]"
    suspect = cells.str.contains(unsafe).arg_true().to_numpy()
    if not len(suspect):
        return cells
    tidy = (
        cells.gather(suspect).str.replace_all(_INVISIBLE, "").str.strip_chars().str.replace_all(r"\s+", space)
    )
    return with_rows(cells, suspect, tidy.str.normalize("NFC"))


def lowercase(cells: pl.Series, language: str | None) -> pl.Series:
    if language and language.lower().replace("_", "-").split("-")[0] in _TURKIC:
        cells = cells.str.replace_many(["I", "İ"], ["ı", "i"])
    return cells.str.to_lowercase().str.normalize("NFC")


def looks_spaced(cells: pl.Series) -> bool:
    """Whether spaces in a column separate symbols, not the words or syllables of a phrase."""
    sample = cells.gather_every(len(cells) // 2000 + 1)
    # Each of these becomes one letter: an ARPAbet phone, a tone, a sound with its marks.
    sample = sample.str.replace_all(rf"\b[A-Z]{{2}}[0-2]?\b|{_TONE}|{_SOUND}", "x")
    words = [cell.split() for cell in sample if len(cell) > 1]
    pieces = [piece for word in words if len(word) > 1 for piece in word]
    return 3 * sum(len(word) > 1 for word in words) >= len(words) > 0 and (
        5 * sum(len(piece) == 1 for piece in pieces) >= 2 * len(pieces)
    )


def segment(cells: pl.Series, spelling: Spelling) -> Segmented:
    """No symbol is dropped unless it is counted in `marks_set_aside`."""
    cells = normalize(cells, SPACE if spelling.notation == "orthography" else " ")
    if spelling.lowercase:
        cells = lowercase(cells, spelling.language)
    if spelling.profile is not None:
        forms, unlisted, silent = apply_profile(cells, spelling.profile, SPACE)
        return Segmented(forms.zip_with(cells != "", cells), marks_set_aside=silent, unlisted=unlisted)
    if spelling.notation != "ipa":
        return Segmented(cells)

    if not spelling.spaced:
        return _segment_ipa(cells, spelling)
    # Most cells that their makers segmented need no repair.
    rows = cells.str.contains(_REPAIRABLE).arg_true().to_numpy()
    repaired = _segment_ipa(cells.gather(rows), spelling)
    return replace(repaired, forms=with_rows(cells, rows, repaired.forms))


def _segment_ipa(cells: pl.Series, spelling: Spelling) -> Segmented:
    enclosed = cells.str.contains(r"^(?:/[^/]*/|\[[^\[\]]*\])$")
    text = cells.str.slice(1).str.head(-1).zip_with(enclosed, cells) if enclosed.any() else cells
    text = text.str.normalize("NFD")
    found = text.str.extract_many(list(_REPAIRS)).explode(empty_as_null=False)
    replaced = {old: count for old in _REPAIRS if (count := int((found == old).sum()))}
    text = text.str.replace_many(_REPAIRS) if replaced else text
    set_aside = 0 if spelling.keep_stress else int(text.str.count_matches(_PROSODY).sum())
    text = text.str.replace_many(
        {mark: f" {mark} " if spelling.keep_stress else " " for mark in _PROSODY[1:-1]}
    )
    if not spelling.spaced:
        # A raised nasal belongs to the consonant after it, if there is one.
        text = text.str.replace_all(rf"([ᵐᶬⁿᶯᶮᵑᶰ][{_BASE}--[{_VOWELS}]])", " $1")
    pieces = text.str.extract_all(r"\S+" if spelling.spaced else _SEGMENT)
    return Segmented(pieces.list.join(" ").str.normalize("NFC"), replaced, set_aside)


def segment_column(table: Table, cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Segment a column of a table, and note in its reading what was replaced, set aside or unusual."""
    odd = cells.str.contains_any(["\n", "#"])
    if odd.any():
        table.reject(cells.str.contains("\n"), "{} runs over several lines; check its quotation marks", cells)
        table.reject(cells.str.contains(SPREADSHEET_ERROR), "{} is a spreadsheet's error message", cells)
    segmented = segment(cells, spelling)
    if segmented.replaced:
        changes = [
            f"{describe(old)} as {_shown(_REPAIRS[old])} ({n:,})" for old, n in segmented.replaced.items()
        ]
        table.reading.warn(f"read {', '.join(changes)}.")
    if segmented.marks_set_aside:
        marks = "graphemes that the profile makes silent" if spelling.profile else "stress and syllable marks"
        table.reading.warn(f"set aside {segmented.marks_set_aside:,} {marks}.")
    if segmented.unlisted is not None:
        for symbol in list(dict.fromkeys(segmented.unlisted.str.join("").item()))[:SHOWN_SYMBOLS]:
            rows = segmented.unlisted.str.contains(symbol, literal=True)
            _warn_of_symbol(table, symbol, rows, "is not in the profile")
    if spelling.notation == "ipa":
        distinct = alphabet_of(table.name, segmented.forms)
        unusual = distinct.filter(~distinct.str.contains(_USUAL) | distinct.str.contains("[A-Z]"))
        padded = " " + segmented.forms + " " if len(unusual) else segmented.forms
        for symbol in unusual.head(SHOWN_SYMBOLS):
            hint = " Write ˈ for stress and ʼ for an ejective." if symbol in "'’" else ""
            rows = padded.str.contains(f" {symbol} ", literal=True)
            _warn_of_symbol(table, symbol, rows, "is no IPA segment", hint)
    return segmented.forms


def alphabet_of(name: str, forms: pl.Series, between: str = " ") -> pl.Series:
    """The distinct symbols, in the order of their first use."""
    symbols = pl.Series([""])
    for start in range(0, len(forms), _BATCH):
        more = forms.slice(start, _BATCH).str.split(between).explode(empty_as_null=False)
        symbols = symbols.append(more.filter(~more.is_in(symbols.implode())).unique(maintain_order=True))
        if len(symbols) - 1 > MAX_ALPHABET:
            raise InputError(
                f"{name} is over the alphabet limit of {MAX_ALPHABET:,} different symbols. "
                "If spaces in it separate words and not symbols, give --notation orthography."
            )
    return symbols[1:]


def _warn_of_symbol(table: Table, symbol: str, rows: pl.Series, fault: str, hint: str = "") -> None:
    lines = name_lines(np.unique(table.lines[rows.to_numpy()])[:6].tolist())
    table.reading.warn(f"{describe(symbol)} {fault}, and stays one symbol ({lines}).{hint}")


def describe(symbol: str) -> str:
    """A symbol with its code points, which tell look-alikes apart."""
    return f"{_shown(symbol)} [{code_points(symbol)}]"


def code_points(symbol: str) -> str:
    return " ".join(f"U+{ord(character):04X}" for character in symbol)


def _shown(symbol: str) -> str:
    return f"◌{symbol}" if unicodedata.combining(symbol[0]) else symbol
