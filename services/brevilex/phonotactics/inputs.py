"""Inputs and options that several of the analyses take."""

import polars as pl

from brevilex.data.lexicons import read_queries
from brevilex.data.segments import Spelling
from brevilex.data.settings import FileSettings
from brevilex.data.sources import File, Folder, Source, load

_WORDS_FILE = "words.tsv"


def word_table(source: Source) -> File | Folder:
    """A result of `prepare` or `surprisal` stands for its table of words."""
    loaded = load(source)
    if isinstance(loaded, Folder) and _WORDS_FILE in loaded.files:
        return File(loaded.name, loaded.files[_WORDS_FILE])
    return loaded


def side_settings(settings: FileSettings) -> FileSettings:
    """For a further file: options that describe the main one's layout do not reach it."""
    return {"context": settings["context"], "skip_bad_rows": settings.get("skip_bad_rows", False)}


def listed_spellings(source: Source, settings: FileSettings) -> pl.Series:
    """The words of a further list, normalised as spellings are."""
    return read_queries(word_table(source), side_settings(settings), Spelling("orthography"), ()).forms
