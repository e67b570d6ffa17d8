"""Cognate sets, from a wide table, a LingPy/EDICTOR word list or a CLDF Wordlist."""

from dataclasses import replace

from brevilex.core.errors import InputError
from brevilex.data.cognate_cells import MAX_CELL_LENGTH
from brevilex.data.cognate_cldf import read_cldf
from brevilex.data.cognate_lists import judgments_of, read_word_list
from brevilex.data.cognate_sets import MAX_FORM_LENGTH, Choice, Cognates, CognateSet, CognateSettings, Form
from brevilex.data.cognate_tables import read_wide
from brevilex.data.columns import Layout
from brevilex.data.profiles import read_profile
from brevilex.data.sources import Folder, Source, load
from brevilex.data.tables import read_table

__all__ = ["MAX_FORM_LENGTH", "Choice", "CognateSet", "CognateSettings", "Cognates", "Form", "read_cognates"]

MAX_TABLE_CELLS = 3_000_000
LAYOUT = Layout(
    {
        "id": ["id", "setid", "no", "nr", "number", "index", "key"],
        "cognates": ["cogids", "cogid", "cognateset", "cognatesetid", "cognateid", "cognacy", "set"],
        "language": ["doculect", "language", "languageid", "taxon", "taxa", "variety", "lect"],
        "segments": ["tokens", "segments"],
        "form": ["ipa", "form", "word", "counterpart", "value"],
        "gloss": ["gloss", "concept", "meaning", "parameterid", "translation", "definition"],
        "note": ["note", "notes", "comment", "comments", "remarks"],
        "proto": ["protoform", "proto", "reconstruction"],
    },
    wide=True,
    separators=("tab", "semicolon", "comma"),
)


def read_cognates(source: Source, settings: CognateSettings, choice: Choice) -> Cognates:
    if (profile := settings.get("profile")) is not None:
        if settings.get("notation"):
            raise InputError("--notation has no use, since --profile says what the sounds are.")
        choice = replace(choice, profile=read_profile(profile))
    elif settings.get("notation"):
        choice = replace(choice, profile=None)
    loaded, judgments = load(source), None
    if isinstance(loaded, Folder):
        table, judgments = read_cldf(loaded, settings, choice)
    else:
        table = read_table(loaded, LAYOUT, settings)
    if table.header is None:
        raise InputError(f"{table.name} needs a header that names its languages.")
    if len(table) * len(table.cells) > MAX_TABLE_CELLS:
        raise InputError(f"{table.name} is over the limit of {MAX_TABLE_CELLS:,} cells for cognate sets.")
    for cells in table.cells:
        table.reject_long(cells, MAX_CELL_LENGTH, "cell")
    if "language" in table.roles and table.roles.keys() & {"segments", "form"}:
        cognates = read_word_list(table, judgments or judgments_of(table), settings, choice)
    else:
        cognates = read_wide(table, settings, choice)
    table.reading.finish(settings)
    return replace(cognates, spaced=True, profile=choice.profile) if choice.profile else cognates
