"""Reading options, shared by every analysis that takes a file."""

from collections.abc import Sequence
from typing import Annotated, Literal

from brevilex.core.errors import refuse_options
from brevilex.core.parameters import Setting, Settings
from brevilex.data.sources import Source

Notation = Literal["orthography", "ipa", "segments"]
Separator = Literal["tab", "semicolon", "comma", "pipe", "space", "none"]


class FileSettings(Settings, total=False):
    encoding: Annotated[str | None, Setting("For text that is neither UTF-8 nor UTF-16, such as cp1252.")]
    separator: Annotated[Separator | None, Setting("What stands between columns; recognized by default.")]
    header: Annotated[bool | None, Setting("Whether a row names the columns; recognized by default.")]
    sheet: Annotated[str | None, Setting("The sheet of a workbook to read.")]
    column: Annotated[
        Sequence[str], Setting("ROLE=NAME or ROLE=NUMBER, for a column without a usual name. Repeats.", ())
    ]
    skip_bad_rows: Annotated[bool, Setting("Leave out bad rows, with a warning, instead of stopping.", False)]


class NumberSettings(FileSettings, total=False):
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Setting("The decimal mark, where a number such as 2,400 is unclear."),
    ]


class WordSettings(FileSettings, total=False):
    lowercase: Annotated[bool, Setting("Lower-case the spelling.", False)]
    language: Annotated[
        str | None,
        Setting(
            "The language to take from a table of several, or all. Also the rule for --lowercase, as tr."
        ),
    ]
    keep_stress: Annotated[bool, Setting("Keep stress and syllable marks as symbols.", False)]
    profile: Annotated[Source | None, Setting("An orthography profile, with the columns Grapheme and IPA.")]


class SpellingSettings(WordSettings, total=False):
    notation: Annotated[
        Notation | None,
        Setting("A word's symbols are its characters, its IPA segments, or whatever spaces separate."),
    ]


class VariantSettings(FileSettings, total=False):
    variants: Annotated[
        bool | None,
        Setting(
            "Split a cell into its variants and set notes aside; by default in IPA and glossed word lists."
        ),
    ]


class ChainSettings(SpellingSettings, NumberSettings, total=False):
    language: Annotated[str | None, Setting("The rule for --lowercase, such as tr.")]


class LexiconSettings(SpellingSettings, VariantSettings, NumberSettings, total=False):
    pass


def refuse_settings(settings: FileSettings, name: str, kind: str, *options: str) -> None:
    """For options that mean nothing to this kind of input."""
    given = {option: settings.get(option) not in (None, [], ()) for option in options}
    refuse_options(f"does not apply to {name}, which is {kind}", **given)
