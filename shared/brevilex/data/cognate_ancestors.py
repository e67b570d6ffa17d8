"""Other columns that hold an ancestor. Used as a daughter, one would give the answer away."""

import re
from typing import NamedTuple

import polars as pl

from brevilex.data.cells import share_matching
from brevilex.data.columns import column_key

# Also *Germanic, Pre-Latin, Common Slavic, and abbreviations such as PGmc and POc.
# But Pre-Angkorian Khmer and Common Czech are attested, and POL is Polish.
_RECONSTRUCTION = re.compile(
    r"(?i:(?<![a-z])(proto|reconstr|rekonstr|ancest|etymon)|^(\*|(truth|answer)\b))"
    r"|(?i:^(pre-\w+|common[\W_]\w+(ic|ance))( ?\(.*)?$)"
    r"|^(P[A-Z]{1,3}[a-z]{1,4}|PIE|PMP)$"
)
# A gold standard, or the old name of Nanai.
_GOLD = re.compile(r"gold(?![a-z])", re.IGNORECASE)
_NOTATION = re.compile(
    r"(?i)[\W_](ipa|orthograph\w*|spelling|phone[mt]ic|trans(crip|litera)tion|segments|tokens|forms?)\W*$"
)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_AGES = {"archaic": 1, "old": 1, "ancient": 2, "classical": 2, "middle": 3, "medieval": 3}
_STAGES = re.compile(rf"(?:{'|'.join(_AGES)}|common|early|late|vulgar)*")
# The families whose ancestor is attested under another name.
_ATTESTED = {"protoromance": "latin", "protoindoaryan": "sanskrit", "protosinitic": "chinese"}


class _Name(NamedTuple):
    """`Middle Chinese (Baxter)` is the middle stage of Chinese."""

    stage: str
    language: str

    @property
    def age(self) -> int:
        """Larger if later, and 0 if the stage does not say."""
        return max((age for stage, age in _AGES.items() if stage in self.stage), default=0)


def has_asterisks(forms: pl.Series) -> bool:
    return share_matching(forms, r"^[\[/]?\*") > 0.5


def why_ancestral(name: str, forms: pl.Series, ancestor: str, answers: pl.Series) -> str | None:
    """What shows that a language is no daughter of the `ancestor`, whose forms are the `answers`."""
    if _RECONSTRUCTION.search(name):
        return "its name is that of a reconstruction"
    if has_asterisks(forms):
        return "its forms have asterisks"
    if _GOLD.match(name) and _mostly_shared(forms, answers):
        return f"most of its forms are those of {ancestor}"
    if _is_version(name, ancestor):
        return f"by its name it is another version of {ancestor}"
    return None


def _mostly_shared(*columns: pl.Series) -> bool:
    first, second = (set(cells.str.replace_all(r"[*\s]", "")) - {""} for cells in columns)
    return 2 * len(first & second) > min(len(first), len(second))


def _is_version(name: str, ancestor: str) -> bool:
    own, theirs = _parse(name), _parse(ancestor)
    if own.stage == "common" and theirs.language == f"proto{own.language}":
        return True
    if not own.language or own.language != _ATTESTED.get(theirs.language, theirs.language):
        return False
    if own.language in ("latin", "sanskrit"):  # dead at any stage
        return True
    if own.stage:  # Middle Dutch is a daughter of Old Dutch
        return not 0 < theirs.age < own.age and own.stage != "common"
    # So is Dutch, and Arabic (Cairo) is one of Arabic.
    return column_key(_NOTATION.sub("", name)) == column_key(_NOTATION.sub("", ancestor))


def _parse(name: str) -> _Name:
    key = column_key(_NOTATION.sub("", _BRACKETED.sub("", name)))
    language = _STAGES.sub("", key, count=1)
    return _Name(key.removesuffix(language), language)
