"""Orthography profiles, in the format of the segments package: a table from graphemes to sounds."""

import re
from collections.abc import Mapping

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.reading import SHOWN_PROBLEMS
from brevilex.data.sources import Source
from brevilex.data.tables import Layout, read_table

Profile = Mapping[str, str]
"""Each grapheme's symbols, separated by spaces. `^` and `$` tie a grapheme to an end of the word."""

MAX_GRAPHEMES = 100_000
MAX_GRAPHEME_LENGTH = 100
LAYOUT = Layout(
    {"grapheme": ["grapheme", "graphemes"], "sounds": ["ipa", "mapping", "segments", "phoneme", "phonemes"]},
    separators=("tab", "comma", "semicolon"),
    hash_is_data=True,
)
_START, _END = "\0", "\x1f"  # no text file has these


def read_profile(source: Source) -> dict[str, str]:
    table = read_table(source, LAYOUT, {})
    if table.header is None and table.reading.format == "frame" and len(table.cells) <= 2:
        table.roles |= {"grapheme": 0, "sounds": len(table.cells) - 1}
    if "grapheme" not in table.roles:
        raise InputError(f"{table.name} is no orthography profile: it needs the columns Grapheme and IPA.")
    if len(table) > MAX_GRAPHEMES:
        raise InputError(f"{table.name} is over the limit of {MAX_GRAPHEMES:,} graphemes in a profile.")
    graphemes = table.require("grapheme").str.normalize("NFC")
    if "sounds" in table.roles:
        # NULL is silence, and in `á/a` the sound is a.
        sounds = table.require("sounds").str.replace("^NULL$", "").str.replace_all(r"\S+/(\S)", "$1")
    else:
        sounds = graphemes.str.replace_all(r"^\^|\$$", "")
    sounds = sounds.str.normalize("NFC").str.replace_all(r"\s+", " ")
    table.reject(graphemes == "", "the grapheme is empty")
    for cells in (graphemes, sounds):
        table.reject_long(cells, MAX_GRAPHEME_LENGTH, "cell")
    profile: dict[str, str] = {}
    for line, grapheme, sound in zip(table.lines.tolist(), graphemes, sounds, strict=True):
        if profile.setdefault(grapheme, sound) != sound:
            table.reading.reject(line, f"{grapheme!r} is {sound!r} here, and {profile[grapheme]!r} above")
    if problems := sorted(table.reading.rejected.items())[:SHOWN_PROBLEMS]:
        raise InputError("\n".join(f"{table.name}, line {line}: {cause}." for line, cause in problems))
    return profile


def apply_profile(cells: pl.Series, profile: Profile, space: str) -> tuple[pl.Series, pl.Series, int]:
    """The forms; what each has that the profile lacks, which stays; and how many graphemes were silent.

    From left to right, the longest grapheme wins. The segments package gives the same result, but takes time
    exponential in the number of digraphs, and so never finishes an `aaaa…` of a subtitle list.
    """
    anchored = {re.sub(r"\$$", _END, re.sub(r"^\^", _START, key)): sounds for key, sounds in profile.items()}
    known = {_START: "", _END: "", " ": space} | anchored
    longest_first = sorted(known, key=len, reverse=True)
    text = _START + cells + _END
    unknown = text.str.replace_many(longest_first, [""] * len(known), leftmost=True)
    strangers = sorted(set(unknown.str.join("").item()))
    symbols = [f"{known[key]} " for key in longest_first] + [f"{stranger} " for stranger in strangers]
    forms = text.str.replace_many(longest_first + strangers, symbols, leftmost=True)
    silent = {key for key, sounds in anchored.items() if not sounds and key.strip(_START + _END)}
    silenced = 0
    if silent:
        marks = [_START * (key in silent) for key in longest_first]
        marked = text.str.replace_many(longest_first, marks, leftmost=True)
        silenced = int(marked.str.count_matches(_START, literal=True).sum())
    return forms.str.replace_all("  +", " ").str.strip_chars(" "), unknown, silenced
