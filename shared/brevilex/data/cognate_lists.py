"""Word lists, as LingPy and EDICTOR keep them: a row for each word, with its cognate IDs."""

import re
import unicodedata

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cognate_cells import (
    QUERY,
    Cell,
    segment_cells,
    spaced_columns,
    tidy,
)
from brevilex.data.cognate_languages import choose_languages
from brevilex.data.cognate_sets import Choice, Cognates, CognateSet, CognateSettings, Form
from brevilex.data.columns import column_key
from brevilex.data.reading import name_lines
from brevilex.data.segments import normalize
from brevilex.data.tables import SPREADSHEET_ERROR, Table
from brevilex.data.variants import EXPORTED_BLANKS, NO_FORM

Judgments = list[list[str]]
"""Each word's cognate IDs: one for the whole of it, or one for each morpheme. An empty ID is no judgment."""


def parse_judgments(written: pl.Series) -> Judgments:
    """Several numbers are several IDs. Words marked 0 or NA are unjudged, and must not make one set."""
    judgments = []
    for text in written.str.normalize("NFKC").str.replace(r"^(\d+)\.0$", "$1"):
        ids = text.split() if all(map(str.isdecimal, text.split())) else [text]
        unjudged = text in EXPORTED_BLANKS or NO_FORM.fullmatch(text)
        judgments.append([""] if unjudged else ["" if id_ == "0" else id_ for id_ in ids])
    return judgments


def judgments_of(table: Table) -> Judgments:
    if (given := table.get("cognates")) is None or (given == "").all():
        # Lexibank's table of forms has both columns, and mostly fills one.
        keys = [column_key(title) for title in table.header or ()]
        if "partialcognacy" in keys:
            table.roles["cognates"] = keys.index("partialcognacy")
    if (written := table.get("cognates")) is None or (written == "").all():
        raise InputError(
            f"{table.name} is a word list without cognate judgments. Add a COGID column, "
            "or name yours with --column cognates=NAME. Of a CLDF dataset, name the folder."
        )
    table.reject(written.str.contains(SPREADSHEET_ERROR), "the cognate ID {} is a spreadsheet error", written)
    return parse_judgments(written)


def read_word_list(table: Table, judgments: Judgments, settings: CognateSettings, choice: Choice) -> Cognates:
    """Several rows may share a line, as when CLDF puts the parts of a word in different sets."""
    spellings: dict[str, str] = {}
    doculects = [
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().strip("."), name)
        for name in normalize(table.require("language"))
    ]
    table.reject(table.require("language") == "", "the language is empty")
    texts, *raw = [tidy(table.require(role)) for role in ("segments", "form") if role in table.roles]
    spaced = spaced_columns({"": texts}, settings)[""]
    # Asterisks often stand only in the unsegmented form.
    starred = pl.DataFrame(
        {"name": doculects, "text": texts.zip_with(texts.str.starts_with("*"), (raw or [texts])[0])}
    )
    columns = {name: rows["text"] for (name,), rows in starred.group_by("name", maintain_order=True) if name}
    proto, names = choose_languages(table, columns, list(columns), choice)
    cells = [
        Cell(row, names[name], text or (raw[0][row] if raw else ""), spaced and bool(text))
        for row, (name, text) in enumerate(zip(doculects, texts, strict=True))
        if name in names
    ]
    notes = {
        table.title(table.roles[role]): table.require(role)
        for role in ("gloss", "note")
        if role in table.roles
    }
    members: dict[str, dict[str, dict[Form, None]]] = {}
    remarks: dict[str, dict[str, dict[str, None]]] = {}
    asked: dict[str, list[str]] = {}
    unassigned, empty, adds_something = [], [], dict[int, bool]()
    for cell, forms in zip(cells, segment_cells(table, cells, settings, choice.profile), strict=True):
        line, ids = int(table.lines[cell.row]), judgments[cell.row]
        if not forms:
            if cell.text == QUERY and len(ids) == 1:
                asked.setdefault(ids[0], []).append(cell.language)
            empty.append(line)
            continue
        parts = [_morphemes(form) if len(ids) > 1 else [form] for form in forms]
        if any(len(morphemes) != len(ids) for morphemes in parts):
            table.reading.reject(
                line, f"{cell.text!r} does not have {len(ids)} morphemes, one for each cognate ID"
            )
        if line in table.reading.rejected:
            continue
        is_new = False
        for position, id_ in enumerate(ids):
            if not id_:
                unassigned.append(line)
                id_ = f"row {cell.row + 1}" + f".{position + 1}" * (len(ids) > 1)
            known = members.setdefault(id_, {}).setdefault(cell.language, {})
            is_new |= any(morphemes[position] not in known for morphemes in parts)
            known |= dict.fromkeys(morphemes[position] for morphemes in parts)
            for title, column in notes.items():
                remarks.setdefault(id_, {}).setdefault(title, {})[column[cell.row]] = None
        adds_something[line] = is_new or adds_something.get(line, False)
    rejected = table.reading.rejected
    table.reading.merged += [
        line for line, adds in adds_something.items() if not adds and line not in rejected
    ]
    if empty:
        table.reading.warn(f"{len(empty):,} rows have no form ({name_lines(empty)}).")
    if unassigned:
        table.reading.warn(f"a word with no cognate ID, or 0, is a set by itself ({name_lines(unassigned)}).")
    ancestor = names.get(proto or "")
    sets = [
        CognateSet(
            id_,
            tuple(by_language.get(ancestor or "", ())),
            {language: tuple(found) for language, found in by_language.items() if language != ancestor},
            {title: "; ".join(filter(None, found)) for title, found in remarks.get(id_, {}).items()},
            tuple(dict.fromkeys(asked.get(id_, ()))),
        )
        for id_, by_language in members.items()
    ]
    return Cognates(
        sets, ancestor, [name for name in names.values() if name != ancestor], spaced, table.reading
    )


def _morphemes(form: Form) -> list[Form]:
    return [
        sounds for part in re.split(r"(?<!\S)[+_](?!\S)", " ".join(form)) if (sounds := tuple(part.split()))
    ]
