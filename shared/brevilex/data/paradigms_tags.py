"""The tags that name a slot of a paradigm."""

import re
import unicodedata

import polars as pl

from brevilex.data.cells import SAMPLE_ROWS

PARTS_OF_SPEECH = (
    *("V", "N", "PROPN", "ADJ", "PRO", "CLF", "ART", "DET", "ADV", "AUX", "ADP", "COMP", "CONJ", "NUM"),
    *("PART", "INTJ"),
)
_SPELLED_OUT = {
    **dict.fromkeys(["VERB", "MAINVERB", "PLAINVERB", "PARTICIPLE", "CONVERB", "MASDAR"], "V"),
    **dict.fromkeys(["NOUN", "COMMONNOUN"], "N"),
    **{"ADJECTIVE": "ADJ", "PROPERNOUN": "PROPN", "PRONOUN": "PRO", "ADVERB": "ADV", "NUMERAL": "NUM"},
}
_TAG = re.compile(r"(?:\([^)]*\)|[^;|,])+")


def split_tags(tags: str) -> list[str]:
    return list(
        filter(None, (tag.strip().rstrip(".") for tag in _TAG.findall(unicodedata.normalize("NFKC", tags))))
    )


def slot_of(tags: str) -> str:
    """Tags without their order and letter case. A repeated tag stays: some files tell slots apart by it."""
    return ";".join(sorted(split_tags(tags.upper())))


def features_of(tags: str) -> list[str]:
    """What slots can have in common. A bracketed argument, as in `ACC(1;SG)`, also counts part by part."""
    whole = split_tags(tags.upper())
    parts = [part for tag in whole if "(" not in tag for part in re.findall(r"[^.\s]+", tag)]
    arguments = [
        f"{head}({part})"
        for tag in whole
        for head, inside in re.findall(r"([^()]*)\(([^()]*)\)", tag)
        for part in re.split("[;,]", inside)
    ]
    return sorted({*whole, *parts, *arguments})


def part_of_speech(tags: str) -> str:
    """Participles, converbs and masdars are verbs. Empty if the tags name no part of speech."""
    named = slot_of(tags).split(";")
    heads = {"V" if tag.startswith("V.") else _SPELLED_OUT.get(tag, tag) for tag in named}
    return next((part for part in PARTS_OF_SPEECH if part in heads), "")


def named_part(name: str) -> str:
    """What a column of parts of speech says, in UniMorph's abbreviation where there is one."""
    return part_of_speech(name) or name.upper()


def tag_likeness(cells: pl.Series) -> float:
    """The share of the first cells that look like tags."""
    sample = cells.head(SAMPLE_ROWS)
    return sum(";" in cell or cell in PARTS_OF_SPEECH for cell in sample) / len(sample)
