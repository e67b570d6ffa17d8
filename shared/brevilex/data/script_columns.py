"""Which columns of a table hold a script's identifiers and sequences."""

import re

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import most
from brevilex.data.script_symbols import OPERATOR
from brevilex.data.settings import FileSettings
from brevilex.data.tables import Layout, Table, column_key

SURE_ROWS = 30

LAYOUT = Layout(
    {
        "id": ["character", "char", "glyph", "hanzi", "kanji", "radical", "sign", "word", "id", "name"],
        "strokes": [
            *("strokeorder", "strokesequence", "sequence", "strokes", "symbols", "segments"),
            *("ids", "decomposition", "components"),
        ],
        "spans": ["spans"],
    },
    separators=("tab", "semicolon", "comma"),
)
_STAGE_TITLE = re.compile(r"(?i)(.+?)[_ .-]+strokes|strokes[_ .(-]+(.+?)\)?")


def titles_of(table: Table) -> list[str]:
    return table.header or [column[0] for column in table.cells]


def stage_columns(table: Table) -> dict[str, int]:
    matches = map(_STAGE_TITLE.fullmatch, titles_of(table))
    return {match[1] or match[2]: index for index, match in enumerate(matches) if match}


def ids_and_cells(table: Table, settings: FileSettings) -> tuple[pl.Series, pl.Series]:
    """The identifiers and the sequences. They are one object in a plain list of words."""
    free = [index for index in range(len(table.cells)) if index not in table.roles.values()]
    if "strokes" not in table.roles:
        described = [index for index in free if most(table.cells[index].str.contains(OPERATOR))]
        if described:
            table.roles["strokes"] = described[0]
        elif table.header is None and len(table.cells) == 2 and free:
            # The sequences come second, unless that column has only single characters.
            table.roles["strokes"] = free[-1 if (table.cells[free[-1]].str.len_chars() > 1).any() else 0]
        elif len(table.cells) == 1:
            return _split_single_column(table, settings)
        elif [column_key(title) for title in table.header or ()] in (
            ["word", "frequency"],
            ["word", "count"],
        ):
            table.roles["strokes"] = table.roles.pop("id")
    cells = table.require("strokes")
    if "id" not in table.roles and column_key(table.title(table.roles["strokes"])) in LAYOUT.roles["id"]:
        return cells, cells  # Words name themselves; the count or gloss beside them does not.
    if "id" not in table.roles and (staged := _STAGE_TITLE.fullmatch(table.title(table.roles["strokes"]))):
        for index in free:
            if table.title(index) == (staged[1] or staged[2]):
                table.roles["id"] = index
    if "id" not in table.roles:
        # In the usual IDS tables the code point comes first, then the character, then its description.
        before = [index for index in free if index < table.roles["strokes"]]
        others = before[::-1] or [index for index in free if index != table.roles["strokes"]]
        if not others or (table.header and len(others) > 1):
            return (table.require("id") if others else cells), cells
        table.roles["id"] = others[0]
    return table.require("id"), cells


def _split_single_column(table: Table, settings: FileSettings) -> tuple[pl.Series, pl.Series]:
    """Lines such as `木 j f s l` begin with a name that is no symbol of any sequence."""
    (cells,) = table.cells
    table.reject(cells.str.contains("\t", literal=True), "{} has a tab, unlike the other rows", cells)
    parts = cells.str.extract_groups(r"^(\S*)\s*(.*)$").struct.unnest().fill_null("")
    names, rest = parts.get_columns()
    if table.header or settings.get("separator") == "none" or table.reading.format == "frame":
        return cells, cells
    symbols = rest.str.extract_all(r"\S+").explode().drop_nulls()
    own = ~names.is_in(symbols.implode()) & names.is_first_distinct() & (rest != "")
    if 10 * own.sum() < 8 * len(cells):
        return cells, cells
    if len(cells) < SURE_ROWS and not (
        most(names.str.contains("[^ -~]")) and rest.str.join("").item().isascii()
    ):
        raise InputError(
            f"{table.name}, line {table.lines[0]}: {names[0]!r} may be a name or the first symbol. "
            "Put a tab after each name, or give --separator none if there are no names."
        )
    table.reading.warn("each line's first item was read as its name; --separator none makes it a symbol.")
    return names, rest
