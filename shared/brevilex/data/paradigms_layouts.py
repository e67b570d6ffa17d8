"""Which columns of an inflection table hold what: a row per form, or a row per lexeme or class."""

import re
from dataclasses import replace

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import SAMPLE_ROWS
from brevilex.data.paradigms_tags import tag_likeness
from brevilex.data.tables import Layout, Table, column_key

_LEMMA_NAMES = ["lemma", "lexeme", "lemmas", "headword", "citation form", "lexeme id"]
_CLASS_NAMES = ["class", "inflection class", "declension", "conjugation", "type", "ic"]
_REQUIRED = ("lemma", "form", "tags")

LONG = Layout(
    {
        "lemma": _LEMMA_NAMES,
        "form": [
            *("form", "phon_form", "orth_form", "inflected form", "word form", "forms", "inflection"),
            *("inflected", "word"),
        ],
        "tags": ["tags", "features", "tag", "msd", "feats", "cell", "slot", "unimorph"],
        "pos": ["pos", "part of speech", "upos"],
        "weight": [],
    },
    least_named=2,
    # Tags are full of semicolons, so that separator is tried last.
    separators=("tab", "comma", "semicolon"),
    hash_is_data=True,
)
WIDE = replace(
    LONG,
    roles={
        "lemma": [*_LEMMA_NAMES, *_CLASS_NAMES, "verb", "noun", "word", "name", "id", "gloss", "meaning"],
        "pos": LONG.roles["pos"],
        "weight": ["weight", "type frequency", "frequency", "freq", "count", "members", "lexemes", "size"],
    },
    wide=True,
)
_NOT_SLOTS = {
    *map(column_key, WIDE.roles["lemma"]),
    *("", "variants", "translation", "english", "note", "notes", "comment", "comments", "source", "example"),
    *("remark", "remarks", "sources", "examples", "reference", "references", "page", "definition", "speaker"),
    *("gender", "genus", "animacy", "nounclass"),
}
_SLOT_NAME = re.compile(r"(?i)\w[;.]\w|\b[123]|\b(inf|sg|sing|nom|pres|prs)")


def is_wide(table: Table) -> bool:
    """Whether a table that was read as `LONG` has a column for each slot."""
    if "tags" in table.roles or "form" in table.roles or len(table.cells) < 3:
        return False
    if max(map(tag_likeness, table.cells[1:])) > 0.5 or len(table) < 2:
        return False
    first = table.cells[0].head(SAMPLE_ROWS)
    corner = column_key(table.header[0] if table.header else first[0])
    headed = corner in _NOT_SLOTS or bool(_SLOT_NAME.search(first[0]))
    return first.n_unique() > 0.8 * len(first) and (headed or len(table.cells) > 3)


def assign_long_columns(
    table: Table, required: tuple[str, ...] = _REQUIRED, *, lemma_first: bool = False
) -> None:
    """Without usual names, the tags are known by their look, and the lemma mostly comes before the form."""
    if "weight" in table.roles:
        raise InputError(f"--column weight does not apply to {table.name}, which has a row for each form.")
    _prefer_filled_forms(table)
    missing = [role for role in required if role not in table.roles]
    free = [index for index in range(len(table.cells)) if index not in table.roles.values()]
    if len(table.cells) < len(required):
        raise InputError(
            f"{table.name}, line {table.lines[0]}: a row needs {len(required)} cells "
            f"({', '.join(required)}), and has {len(table.cells)}. Separate them by tabs, or name the "
            "separator with --separator."
        )
    if not missing or len(free) < len(missing) or (table.header and len(free) > len(missing)):
        return
    free, unused = free[: len(missing)], free[len(missing) :]
    if "tags" in missing:
        table.roles["tags"] = max(reversed(free), key=lambda index: tag_likeness(table.cells[index]))
        missing.remove("tags")
        free.remove(table.roles["tags"])
    if (
        len(free) == 2
        and not lemma_first
        and table.cells[free[0]].n_unique() > 1.5 * table.cells[free[1]].n_unique()
    ):
        free.reverse()
        table.reading.warn(f"read {table.title(free[0])} as the lemma, because its values repeat the most.")
    table.roles |= dict(zip(missing, free, strict=True))
    tags = table.require("tags")
    if unused and (
        not tags.str.contains("[;|]").any()
        or max(tag_likeness(table.cells[index]) for index in unused) > tag_likeness(tags)
    ):
        raise InputError(
            f"{table.name}, line {table.lines[0]}: there are {len(table.cells)} columns, and it is unclear "
            "which has the tags. Keep all the tags in one cell, and name the columns, as in "
            "--column lemma=1 --column form=2 --column tags=3."
        )
    if unused:
        table.reading.warn(f"did not use {', '.join(map(table.title, unused))}.")


def _prefer_filled_forms(table: Table) -> None:
    """A Paralex table may leave `phon_form` empty and give only the spelling."""
    if "form" in table.roles and "orth_form" in (table.header or []) and (table.require("form") == "").all():
        table.roles["form"] = (table.header or []).index("orth_form")


def slot_columns(table: Table) -> list[int]:
    """Those of a table that was read as `WIDE`. This also settles which column names the rows."""
    header = table.header or []
    if "lemma" not in table.roles:
        table.roles["lemma"] = 0
        if header[0] and not _SLOT_NAME.search(header[0]):
            table.reading.warn(
                f"read {header[0]!r} as the names of the rows. If it is a slot, add a column named lemma."
            )
    unnamed = [index for index in range(1, len(header)) if not header[index]]
    if unnamed:
        raise InputError(f"{table.name}: {table.title(unnamed[0])} has no name. Give it its slot's tags.")
    slots = [
        index
        for index, name in enumerate(header)
        if (index not in table.roles.values() and column_key(name) not in _NOT_SLOTS)
        or (index == table.roles["lemma"] == 0 and _SLOT_NAME.search(name))
    ]
    if unused := [
        name for at, name in enumerate(header) if name and at not in {*slots, *table.roles.values()}
    ]:
        table.reading.warn(f"did not use {', '.join(unused)}.")
    if len(slots) < 2:
        raise InputError(f"{table.name}: a table with a column for each slot needs at least two of them.")
    return slots


def holds_exponents(table: Table, slots: list[int]) -> bool:
    """Whether the rows of a wide table are inflection classes. Whole words seldom repeat down a column."""
    name = column_key(table.title(table.roles["lemma"]))
    if name in map(column_key, _CLASS_NAMES):
        return True
    columns = [table.cells[index].filter(table.cells[index].str.contains(r"^[^#?]")) for index in slots]
    # A few columns of labels, such as genders, say nothing of what the others hold.
    varied = [column for column in columns if 2 * column.n_unique() > len(column)]
    if len(varied) >= max(2, len(columns) / 2):
        columns = varied
    cells = pl.concat(columns)
    distinct = sum(column.n_unique() for column in columns) > 0.8 * len(cells)
    affixes = 2 * cells.str.contains(r"^-.|.-$").sum() > len(cells)
    is_long = cells.str.len_chars().sum() >= 3.5 * len(cells)
    return affixes or not (distinct and (is_long or name in map(column_key, _LEMMA_NAMES)))
