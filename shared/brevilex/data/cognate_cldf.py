"""CLDF Wordlists, as word lists with their cognate judgments."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cldf import CldfDataset, Row
from brevilex.data.cognate_lists import Judgments, parse_judgments
from brevilex.data.cognate_sets import Choice, CognateSettings
from brevilex.data.columns import column_key
from brevilex.data.reading import Reading
from brevilex.data.settings import refuse_settings
from brevilex.data.sources import Folder
from brevilex.data.tables import Table

Judged = dict[int, list[tuple[list[str], str]]]
"""By a form's line, each set that it is in, with the segments that belong there."""

# Lexibank's own columns for cognate IDs, which have no CLDF property.
_COGNACY_COLUMNS = ("Partial_Cognacy", "Cognacy")
_ROLES = {
    "language": "Language",
    "segments": "Segments",
    "form": "Form",
    "gloss": "Concept",
    "note": "Comment",
}


def read_cldf(folder: Folder, settings: CognateSettings, choice: Choice) -> tuple[Table, Judgments]:
    """The forms as a word list, with a row for each of their cognate judgments."""
    refuse_settings(settings, folder.name, "CLDF", "encoding", "separator", "header", "sheet", "column")
    dataset = CldfDataset.find(folder)
    name, forms = dataset.rows("FormTable", "id", "languageReference", "form")
    if not forms:
        raise InputError(f"{name or dataset.name} has no forms.")
    reading = Reading(name, "CLDF Wordlist", len(forms))
    languages, concepts = dataset.names("LanguageTable"), dataset.names("ParameterTable")
    unlisted = {form["languageReference"] for form in forms.values()} - languages.keys() - {""}
    if languages and unlisted:
        reading.warn(f"the table of languages lacks the IDs {', '.join(sorted(unlisted)[:10])}.")
    if len({column_key(title) for title in languages.values()}) < len(languages):
        languages = {}
    # Options may call a language by its ID as well as by its name.
    asked = {
        part.strip() for text in (choice.proto or "", *(choice.languages or ())) for part in text.split(",")
    }
    languages = {id_: title for id_, title in languages.items() if id_ not in asked - {*languages.values()}}

    judged, reading.beside = _cognate_table(dataset, forms, settings)
    if not judged:
        judged = _cognates_among_forms(forms, reading)
    lines, judgments, rows = [], [], []
    for line, form in forms.items():
        language, concept = form["languageReference"], form.get("parameterReference", "")
        for ids, segments in judged.get(line) or [([""], form.get("segments", ""))]:
            lines.append(line)
            judgments.append(ids)
            rows.append(
                [
                    languages.get(language, language),
                    segments,
                    form["form"],
                    concepts.get(concept, concept),
                    form.get("comment", ""),
                ]
            )
    cells = [pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)]
    roles = {role: at for at, role in enumerate(_ROLES) if role == "language" or (cells[at] != "").any()}
    if not roles.keys() & {"segments", "form"}:
        raise InputError(f"{name} has no forms.")
    reading.titles, reading.roles = list(_ROLES.values()), roles
    return Table(name, reading.titles, cells, np.array(lines), reading, roles), judgments


def _cognate_table(
    dataset: CldfDataset, forms: Mapping[int, Row], settings: CognateSettings
) -> tuple[Judged, Reading]:
    name, rows = dataset.rows("CognateTable", "formReference", "cognatesetReference")
    reading, lines = Reading(name, "CLDF", len(rows)), {form["id"]: line for line, form in forms.items()}
    if rows and len(lines) < len(forms):
        line = next(line for line, form in forms.items() if lines[form["id"]] != line)
        raise InputError(f"{dataset.name}: the form ID {forms[line]['id']!r} of line {line} is used twice.")
    judged: Judged = {}
    for line, row in rows.items():
        if row["formReference"] not in lines:
            reading.reject(line, f"there is no form {row['formReference']!r}")
            continue
        form_line = lines[row["formReference"]]
        segments = _slice(forms[form_line].get("segments", "").split(), row.get("segmentSlice", ""))
        if segments is None:
            reading.reject(line, f"{row['segmentSlice']!r} is no range of its form's segments")
        else:
            judged.setdefault(form_line, []).append(([row["cognatesetReference"]], " ".join(segments)))
    if doubtful := sum(row.get("doubt", row.get("Doubt")) in ("true", "yes") for row in rows.values()):
        reading.warn(f"{doubtful:,} judgments are marked as doubtful, and count like the others.")
    reading.finish(settings)
    return judged, reading


def _slice(segments: list[str], ranges: str) -> list[str] | None:
    """CLDF counts from 1 and includes both ends, as in `1:3 5`."""
    chosen = []
    for part in ranges.split():
        found = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= len(segments):
            return None
        chosen += segments[int(found[1]) - 1 : int(found[2] or found[1])]
    return chosen or segments


def _cognates_among_forms(forms: Mapping[int, Row], reading: Reading) -> Judged:
    for column in "cognatesetReference", *_COGNACY_COLUMNS:
        written = [form.get(column, "") for form in forms.values()]
        if any(written):
            is_lexibank = column in _COGNACY_COLUMNS
            ids = (
                parse_judgments(pl.Series(written))
                if is_lexibank
                else [id_.split() or [""] for id_ in written]
            )
            return {
                line: [(found, form.get("segments", ""))]
                for (line, form), found in zip(forms.items(), ids, strict=True)
            }
    raise InputError(
        f"{reading.name} has no cognate judgments: the dataset has neither a CognateTable nor cognate IDs "
        "among its forms."
    )
