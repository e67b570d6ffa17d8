"""What sounds are made of, from PanPhon's feature table."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FEATURES = 24
_TONE_LETTERS = "˩˨˧˦˥"
_PITCH = {mark: level for marks in (_TONE_LETTERS, "¹²³⁴⁵", "12345") for level, mark in enumerate(marks)}
# Letters in common use that PanPhon lacks, each with a near neighbor that it knows.
_TO_PANPHON = str.maketrans("gɿʅʮʯȶȡȵȴᴀᴇɚɝʦʣʧʤ", "ɡɨɨʉʉcɟɲʎaeəɜszʃʒ", _TONE_LETTERS)
# PanPhon's features, in its order.
_NAMES = re.findall(
    r"\w+",
    "syl son cons cont delrel lat nas strid voi sg cg ant cor distr lab hi lo back round velaric tense long",
)
_VALUES = {"+": 1, "0": 0, "-": -1}
_VOWEL_CLASSES = {
    "V": "",
    "front vowel": "-back -lo",
    "back vowel": "+back",
    "high vowel": "+hi",
    "non-high vowel": "-hi",
    "low vowel": "+lo",
    "rounded vowel": "+round",
    "long vowel": "+long",
    "nasal vowel": "+nas",
}
_CONSONANT_CLASSES = {
    "C": "",
    "voiced": "+voi",
    "voiceless": "-voi",
    "aspirate": "+sg",
    "sonorant": "+son +voi",
    "obstruent": "-son",
    "voiced obstruent": "-son +voi",
    "nasal": "+nas",
    "stop": "-son -cont",
    "fricative": "-son +cont",
    "glide": "-cons +voi",
    "liquid": "+son +cons +voi -nas",
    "labial": "+lab",
    "coronal": "+cor",
    "velar": "-cor -lab +hi +back",
}


@cache
def _feature_table() -> dict[str, str]:
    """Each segment's row, still as text: a job needs few of the thousands."""
    # PanPhon's own loader imports pandas, and decodes this file with the system's encoding.
    path = Path(str(distribution("panphon").locate_file("panphon/data/ipa_all.csv")))
    _, *rows = unicodedata.normalize("NFD", path.read_text(encoding="utf-8")).splitlines()
    return {segment: values for segment, _, values in (row.partition(",") for row in rows)}


@cache
def _features(segment: str) -> tuple[int, ...]:
    return tuple(_VALUES[value] for value in _feature_table()[segment].split(","))


@cache
def _longest_segment() -> int:
    return max(map(len, _feature_table()))


def panphon_features(text: str) -> NDArray[np.float64]:
    """One row per segment, found as PanPhon does: longest match first, skipping what it does not know."""
    table, rest, rows = _feature_table(), unicodedata.normalize("NFD", text), []
    while rest:
        size = next((size for size in range(_longest_segment(), 0, -1) if rest[:size] in table), 1)
        if rest[:size] in table:
            rows.append(_features(rest[:size]))
        rest = rest[size:]
    return np.array(rows, dtype=np.float64).reshape(-1, FEATURES)


@cache
def _parts(sound: str) -> NDArray[np.float64]:
    """Features of a sound's parts: several for a diphthong, none for a tone or a boundary."""
    return panphon_features(sound.lower().translate(_TO_PANPHON))


@cache
def traits(sound: str) -> tuple[str, ...]:
    """Named properties through which what is learned about one sound carries over to similar ones."""
    parts = _parts(sound)
    found = [f"letter {letter}" for letter in dict.fromkeys(unicodedata.normalize("NFD", sound))]
    if len(parts):
        found += [f"begins {feature}" for feature in np.flatnonzero(parts[0] > 0)]
        found += [f"ends {feature}" for feature in np.flatnonzero(parts[-1] > 0)]
    else:
        found.append("suprasegmental")
    if pitches := [_PITCH[mark] for mark in sound if mark in _PITCH]:
        found += [f"from {pitches[0]}", f"to {pitches[-1]}", f"slope {np.sign(pitches[-1] - pitches[0])}"]
    return tuple(found)


@cache
def is_tone(sound: str) -> bool:
    """Tone letters, numbers and names, as against letters that PanPhon lacks, and boundaries."""
    kinds = {unicodedata.category(mark) for mark in sound}
    return not len(_parts(sound)) and bool(kinds & {"Sk", "Nd", "No", "Lo"}) and not kinds & {"Ll", "Lu"}


@cache
def natural_classes(sound: str, part: int) -> tuple[str, ...]:
    """The classes of a sound's first (0) or last (-1) part. A sound with a syllabic part is a vowel."""
    parts = _parts(sound)
    if not len(parts):
        return ()
    has = {
        f"{'+' if value > 0 else '-'}{name}"
        for name, value in zip(_NAMES, parts[part], strict=False)
        if value
    }
    is_vowel = (parts[:, _NAMES.index("syl")] > 0).any()
    classes = _VOWEL_CLASSES if is_vowel else _CONSONANT_CLASSES
    return tuple(name for name, features in classes.items() if has.issuperset(features.split()))


def distances(first: Sequence[str], second: Sequence[str]) -> NDArray[np.float64]:
    """About the number of features in which each pair of sounds differs. Tones are a class apart."""

    def profile(sounds: Sequence[str]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        parts = [_parts(sound) for sound in sounds]
        means = [rows.mean(axis=0) if len(rows) else np.zeros(FEATURES) for rows in parts]
        return np.reshape(means, (-1, FEATURES)), np.array([len(rows) > 0 for rows in parts], dtype=bool)

    (left, left_is_segment), (right, right_is_segment) = profile(first), profile(second)
    differing = np.abs(left[:, None] - right).sum(axis=2) / 2
    differing[~left_is_segment[:, None] & ~right_is_segment] = 2
    differing[left_is_segment[:, None] != right_is_segment] = FEATURES / 2
    return np.where(np.array(first)[:, None] == np.array(second), 0.0, differing + 1)
