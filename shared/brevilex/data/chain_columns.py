"""Which columns of a table of chains hold the forms, be it long or wide."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from brevilex.core.errors import InputError, suggest
from brevilex.data.columns import chosen_columns
from brevilex.data.settings import ChainSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Layout, Table, column_key, is_numeric, read_table

LAYOUT = Layout(
    {
        "chain": ["chain", "chainid", "diffusionchain", "transmissionchain", "lineage", "family", "run"],
        "generation": ["generation", "gen", "generationnumber", "iteration", "round"],
        "form": ["form", "word", "signal", "label", "message", "utterance", "response", "production"],
        "meaning": ["meaning", "meaningid", "item", "itemid", "stimulus", "object", "referent", "id"],
        "seen": ["seen", "trained", "intraining"],
    },
    wide=True,
    separators=("tab", "semicolon", "comma", "space"),
    hash_is_data=True,
)
LANGUAGE = ["chain", "generation"]
_FIRST_LANGUAGE = re.compile(r"(?:initial|original|input|seed|start)(?:language|form|word|label|signal)?")


@dataclass(frozen=True)
class Choice:
    """What the user says about the table. A feature is NAME, NAME:numeric or NAME:circular[:PERIOD].

    Attributes:
        missing: The text that stands for no form, beside an empty cell, `N/A` and `NaN`. `NA` brings
            the other usual marks with it.
        by_name: Meanings are told apart by name, as a matrix of distances needs, and have no features.
    """

    chain: str | None = None
    generation: str | None = None
    form: str | None = None
    features: Sequence[str] = ()
    missing: str = "NA"
    by_name: bool = False


def open_table(
    source: Source, settings: ChainSettings, choice: Choice
) -> tuple[Table, dict[int, int], dict[int, int]]:
    """The table, and its columns of forms and of seen marks by generation. A long table has only 0."""
    columns = [f"{role}={name}" for role in LANGUAGE if (name := getattr(choice, role))]
    chosen = settings | {"column": [*settings.get("column", ()), *columns]}
    layout = replace(LAYOUT, roles={**LAYOUT.roles, "form": [choice.form]}) if choice.form else LAYOUT
    table = read_table(source, layout, chosen)
    if table.header is None:
        raise InputError(f"{table.name} needs a header that names its columns.")
    if "generation" not in table.roles:
        usual = [*LAYOUT.roles["form"], "generation", "gen", "g", ""]
        forms = _numbered(table, [column_key(choice.form)] if choice.form else usual)
        if len(forms) > ("form" in table.roles):
            return table, forms, _numbered(table, LAYOUT.roles["seen"])
    if "form" not in table.roles:
        if choice.form:
            table.roles["form"] = find_column(table, choice.form)
        else:
            raise InputError(
                f"{table.name} has no column of forms. Name it with --column form=NAME, or give a column for "
                f"each generation, such as Form.0 and Form.1. The columns are: {', '.join(table.header)}."
            )
    return table, {0: table.roles["form"]}, {0: table.roles["seen"]} if "seen" in table.roles else {}


def require_clear_forms(
    table: Table, forms: dict[int, int], features: set[int], settings: ChainSettings
) -> None:
    """A second column that may hold forms must not be passed over."""
    if "form" in chosen_columns(LAYOUT, settings):
        return
    wide = table.roles.get("form") not in forms.values()
    taken = {*forms.values(), *features, *(at for role, at in table.roles.items() if role != "form")}
    for index, key in enumerate(map(column_key, table.header or [])):
        if index in taken or is_numeric(table.cells[index]):
            continue
        title, usual = table.title(index), key in LAYOUT.roles["form"]
        if wide and min(forms) == 1 and (usual or _FIRST_LANGUAGE.fullmatch(key)):
            raise InputError(
                f"{table.name}: {title} could be generation 0. If it is, name it like "
                f"{table.title(forms[1])}, with a 0. If it names the meanings, give --column meaning={title}."
            )
        if not wide and usual and not table.cells[index].equals(table.cells[forms[0]]):
            raise InputError(
                f"{table.name}: both {table.title(forms[0])} and {title} could hold the forms. "
                "Choose with --column form=NAME."
            )


def _numbered(table: Table, stems: Sequence[str]) -> dict[int, int]:
    """The columns whose name is a number after the first stem that has any, by that number."""
    keys = [column_key(name) for name in table.header or []]
    for stem in stems:
        matches = {at: re.fullmatch(rf"{stem}(?:gen|g)?([0-9]{{1,9}})", key) for at, key in enumerate(keys)}
        found = [(int(match[1]), at) for at, match in matches.items() if match]
        if len(dict(found)) < len(found):
            raise InputError(f"{table.name} has two columns {stem!r} for one generation.")
        if found:
            return dict(sorted(found))
    return {}


def find_column(table: Table, name: str) -> int:
    header = table.header or []
    for fits in (lambda title: title == name, lambda title: column_key(title) == column_key(name) != ""):
        if found := [index for index, title in enumerate(header) if fits(title)]:
            return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    raise InputError(f"{table.name} has no column {name!r}. {suggest(name, header)}")
