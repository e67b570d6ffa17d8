"""Other columns that hold an ancestor. Used as a daughter, one would give the answer away."""

import re

import polars as pl

from brevilex.data.cells import share_matching
from brevilex.data.columns import column_key

# Also *Germanic, Pre-Latin, Common Slavic, and abbreviations such as PGmc and POc; but POL is Polish.
_RECONSTRUCTION = re.compile(
    r"(?i:(?<![a-z])(proto|reconstr|rekonstr|ancest|etymon)|^(\*|pre-|(common|gold|truth|answer)\b))"
    r"|^(P[A-Z]+[a-z]+|PIE|PMP)$"
)
_QUALIFIER = re.compile(r"\(.*\)|\[.*\]|(?i:[\W_](ipa|orthography|spelling|segments|tokens|forms?))$")
_STAGES = re.compile(r"^(?:ancient|archaic|classical|early|late|middle|old|vulgar)*")
# The families whose ancestor is attested under another name.
_ATTESTED = {"protoromance": "latin", "protoindoaryan": "sanskrit", "protosinitic": "chinese"}


def has_asterisks(forms: pl.Series) -> bool:
    return share_matching(forms, r"^[\[/]?\*") > 0.5


def why_ancestral(name: str, forms: pl.Series, ancestor: str) -> str | None:
    """What shows that a language beside the `ancestor` is no daughter of it."""
    if _RECONSTRUCTION.search(name):
        return "its name is that of a reconstruction"
    if has_asterisks(forms):
        return "its forms have asterisks"
    stage, language = _stage_and_language(name)
    ancestors_stage, ancestors = _stage_and_language(ancestor)
    # English is a daughter of Old English, and Chinese of Proto-Sinitic. Latin is dead at any stage.
    is_old = stage or language in ("latin", "sanskrit") or (language == ancestors and not ancestors_stage)
    if is_old and language and language == _ATTESTED.get(ancestors, ancestors):
        return f"by its name it is another version of {ancestor}"
    return None


def _stage_and_language(name: str) -> tuple[str, str]:
    """`Middle Chinese (Baxter)` is the middle stage of Chinese."""
    key = column_key(_QUALIFIER.sub("", name))
    language = _STAGES.sub("", key)
    return key.removesuffix(language), language
