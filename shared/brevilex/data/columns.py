"""Give a table's columns their roles, by usual name or by the user's choice."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from brevilex.core.errors import InputError, suggest
from brevilex.data.cells import is_numeric
from brevilex.data.settings import FileSettings, Separator

LANGUAGE_NAMES = ("language", "languageid", "languagename", "lang", "doculect", "variety", "dialect")
GLOSS_NAMES = ("gloss", "concept", "meaning", "translation", "definition", "english", "parameterid")
SIDE_NAMES = {
    *LANGUAGE_NAMES,
    *GLOSS_NAMES,
    *("id", "pos", "category", "note", "notes", "comment", "comments", "source", "speaker", "condition"),
    *("rating", "length"),
}
"""Columns that often stand beside the data."""
RAW_NAMES = ("value", "counterpart")
"""CLDF's and LingPy's names for a cell as the dictionary has it."""


@dataclass(frozen=True)
class Layout:
    """What a reader expects of a table.

    Attributes:
        roles: Each role's usual column names, best first. Case, accents and punctuation are ignored.
        textual: Roles that a column of numbers never has, unless the user chooses it.
        wide: There is always a header, and it has names of the user's own, such as languages.
        least_named: How many roles a row must name to be taken for the header.
        separators: Those to try, in order.
        hash_is_data: A line that starts with `#` and looks like the others is a row, not a comment.
        keep_blank: Blank rows among the data are kept.
    """

    roles: Mapping[str, Sequence[str]]
    textual: Sequence[str] = ()
    wide: bool = False
    least_named: int = 1
    separators: Sequence[Separator] = ("tab", "semicolon", "comma", "space")
    hash_is_data: bool = False
    keep_blank: bool = False

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        return {role: [column_key(name) for name in names] for role, names in self.roles.items()}


def column_key(name: str) -> str:
    """A column's name without what people vary: `Word_Form (IPA)` is `wordformipa`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def chosen_columns(layout: Layout, settings: FileSettings) -> dict[str, str]:
    chosen = {}
    for choice in settings.get("column", ()):
        role, _, name = (part.strip() for part in choice.partition("="))
        if role.lower() not in layout.roles or not name:
            raise InputError(f"--column {choice}: write ROLE=NAME. The roles are: {', '.join(layout.roles)}.")
        chosen[role.lower()] = name
    return chosen


def assign_roles(
    file: str, header: list[str], cells: Sequence[pl.Series], layout: Layout, chosen: Mapping[str, str]
) -> dict[str, int]:
    keys = [column_key(name) for name in header]
    roles = {}
    for role, name in chosen.items():
        if name in header or column_key(name) in filter(None, keys):
            roles[role] = header.index(name) if name in header else keys.index(column_key(name))
        elif name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(cells):
            roles[role] = int(name) - 1
        else:
            numbers = map(str, range(1, len(cells) + 1))
            raise InputError(f"{file} has no column {name!r}. {suggest(name, header or numbers)}")
    for role, names in layout.keys.items() if header else ():
        free = {index: key for index, key in enumerate(keys) if index not in roles.values()}
        if role in layout.textual:
            free = {index: key for index, key in free.items() if not is_numeric(cells[index])}
        best = next((name for name in names if name in free.values()), None)
        if role in roles or best is None:
            continue
        found = [index for index, key in free.items() if key == best]
        if any(not cells[index].equals(cells[found[0]]) for index in found[1:]):
            raise InputError(
                f"{file} has {len(found)} columns named {header[found[0]]!r}. "
                f"Choose one by its number, as in --column {role}={found[0] + 1}."
            )
        roles[role] = found[0]
    return roles
