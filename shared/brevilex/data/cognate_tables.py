"""Wide tables: a row for each cognate set, and a column for each language."""

from dataclasses import replace

import numpy as np

from brevilex.core.errors import InputError
from brevilex.data.cells import share_matching
from brevilex.data.cognate_cells import QUERY, Cell, segment_cells, spaced_columns, tidy
from brevilex.data.cognate_languages import choose_languages, is_note_title, not_languages
from brevilex.data.cognate_sets import Choice, Cognates, CognateSet, CognateSettings, Form
from brevilex.data.columns import column_key
from brevilex.data.tables import Table


def read_wide(table: Table, settings: CognateSettings, choice: Choice) -> Cognates:
    titles = [table.title(index) for index in range(len(table.cells))]
    for index, title in enumerate(titles):
        if title.casefold() in map(str.casefold, titles[:index]) and not is_note_title(title):
            raise InputError(f"{table.name} has two columns named {title!r}. Rename or remove one.")
    if "id" in table.roles and column_key(titles[table.roles["id"]]) == "no":
        # Without numbers in it, this column is Norwegian.
        table.roles = {
            role: at
            for role, at in table.roles.items()
            if role != "id" or share_matching(table.cells[at], r"\d") > 0.5
        }
    id_column = table.roles.get("id", table.roles.get("cognates"))
    columns = {
        title if title not in titles[:index] else f"{title} {index + 1}": tidy(table.cells[index])
        for index, title in enumerate(titles)
        if index != id_column
    }
    with_roles = {titles[index] for role, index in table.roles.items() if role != "proto"}
    unnamed = {title for title, given in zip(titles, table.header or (), strict=True) if not given}
    plausible = [name for name in columns if name not in with_roles | unnamed and not is_note_title(name)]
    if choice.proto is None and "proto" in table.roles and settings.get("column"):
        choice = replace(choice, proto=titles[table.roles["proto"]])
    proto, names = choose_languages(table, columns, plausible, choice)
    if choice.languages is None:
        for name, reason in not_languages({name: columns[name] for name in names}, proto).items():
            table.reading.warn(
                f"the column {name!r} is kept as a note: {reason}. --languages overrules this."
            )
            del names[name]
    for name in sorted(unnamed & columns.keys() - names.keys()):
        table.reading.warn(f"{name} has no name, so it is kept as a note.")

    spaced = spaced_columns({name: columns[name] for name in names}, settings)
    cells = [
        Cell(row, language, text, spaced[name])
        for name, language in names.items()
        for row, text in enumerate(columns[name])
        if text
    ]
    forms: list[dict[str, tuple[Form, ...]]] = [{} for _ in range(len(table))]
    asked: dict[int, list[str]] = {}
    for cell, found in zip(cells, segment_cells(table, cells, settings, choice.profile), strict=True):
        if found:
            forms[cell.row][cell.language] = found
        elif cell.text == QUERY:
            asked.setdefault(cell.row, []).append(cell.language)
    # The user's own text, not the normalized copy.
    notes = {name: table.cells[titles.index(name)] if name in titles else columns[name] for name in columns}
    notes = {name: texts for name, texts in notes.items() if name not in names}
    ancestor = names.get(proto or "")
    sets: dict[str, tuple[int, CognateSet]] = {}
    for row in np.flatnonzero(table.accepted()).tolist():
        line = int(table.lines[row])
        id_ = str(row + 1) if id_column is None else table.cells[id_column][row] or f"row {row + 1}"
        protoforms = forms[row].pop(ancestor or "", ())
        found_set = CognateSet(
            id_, protoforms, forms[row], {name: notes[name][row] for name in notes}, tuple(asked.get(row, ()))
        )
        first_line, first = sets.setdefault(id_, (line, found_set))
        if first_line != line and first == found_set:
            table.reading.merged.append(line)
        elif first_line != line:
            table.reading.reject(line, f"the ID {id_!r} belongs to a different set on line {first_line}")
    daughters = [language for language in names.values() if language != ancestor]
    mostly_spaced = 2 * sum(cell.spaced for cell in cells) > len(cells)
    return Cognates([one for _, one in sets.values()], ancestor, daughters, mostly_spaced, table.reading)
