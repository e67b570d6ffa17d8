"""From a script's cells to its symbols and spans."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import most
from brevilex.data.reading import BadCellError, name_lines
from brevilex.data.segments import SPACE, normalize
from brevilex.data.tables import Table

ScriptNotation = Literal["orthography", "segments", "ids"]
Symbols = tuple[str, ...]
Span = tuple[int, int]

# Ideographic description characters, and how many operands each takes.
_OPERANDS = dict.fromkeys("⿰⿱⿴⿵⿶⿷⿸⿹⿺⿻\u2ffc\u2ffd\u31ef", 2) | dict.fromkeys("⿲⿳", 3)
_OPERANDS |= dict.fromkeys("\u2ffe\u2fff\u303e", 1)
OPERATOR = f"[{''.join(_OPERANDS)}]"
# Tables write a component without a code point as &CDP-8B7C; or {12}.
_IDS_TOKEN = re.compile(r"&[^;\s]+;|\{\d+\}|\S[\ufe00-\ufe0f\U000e0100-\U000e01ef]?")
_UNKNOWN_COMPONENT = re.compile("[？?①-⑳]")
_RADICAL_FORM = "[\u2e9f\u2ef3\u2f00-\u2fd5]"


def prepare_cells(
    table: Table, cells: pl.Series, given: ScriptNotation | None
) -> tuple[pl.Series, ScriptNotation]:
    """The notation, and the cells ready for its splitter."""
    cells = cells if given else _space_out(table, cells)
    notation = given or _recognize_notation(table, cells)
    cells = _fold_radicals(table, cells) if notation == "ids" else normalize(cells)
    return _split_hangul(table, cells) if notation == "orthography" and not given else cells, notation


def _space_out(table: Table, cells: pl.Series) -> pl.Series:
    """Read `h,s,p` or `h - s - p` as `h s p`."""
    several = cells.filter(cells.str.len_chars() > 1)
    for mark in ",;、，|/+-":
        symbol = rf"[^\s\{mark}]+" if mark in "|+-" else rf"[^\s{mark}]+"
        if most(several.str.contains(rf"^{symbol}(\s*{re.escape(mark)}\s*{symbol})+$")):
            table.reading.warn(
                f"{mark!r} was read as standing between symbols; --notation makes it a symbol."
            )
            return cells.str.replace_all(mark, " ", literal=True)
    return cells


def _recognize_notation(table: Table, cells: pl.Series) -> ScriptNotation:
    filled = cells.filter(cells != "")
    # The five-stroke code, which has only the digits 1 to 5, is a real notation.
    coded = most(filled.str.contains(r"^[1-5]{3,}$")) and not filled.str.contains("[06-9.,]").any()
    if most(filled.str.contains(r"^\d[\d.,]*$")) and not coded:
        line = table.lines[(cells != "").arg_true()[0]]
        raise InputError(
            f"{table.name}, line {line}: {filled[0]!r} looks like a count. Name the sequences with "
            "--column strokes=NAME, or give --notation orthography if each digit is a symbol."
        )
    several = cells.str.len_chars() > 1
    if most(cells.filter(several).str.contains(OPERATOR)):
        return "ids"
    spaced = cells.str.contains(r"\s")
    lines = table.lines[spaced.to_numpy()].tolist()
    if most(spaced.filter(several)):
        return "segments"
    if 10 * len(lines) > several.sum():
        raise InputError(
            f"{table.name}: only some sequences have spaces ({name_lines(lines)}). Give --notation segments "
            "if spaces separate symbols, or --notation orthography if each character is one."
        )
    if lines:
        table.reading.warn(f"each character is a symbol, and so is a space ({name_lines(lines)}).")
    return "orthography"


def _split_hangul(table: Table, cells: pl.Series) -> pl.Series:
    """Unicode composes each Hangul syllable from its letters, so they need no table."""
    syllables = cells.str.extract_all("[가-힣]").explode().drop_nulls().unique().to_list()
    if not syllables:
        return cells
    table.reading.warn(
        "Hangul syllables were read as their letters; --notation orthography keeps them whole."
    )
    return cells.str.replace_many(syllables, [unicodedata.normalize("NFD", text) for text in syllables])


def _fold_radicals(table: Table, cells: pl.Series) -> pl.Series:
    """Unicode has the Kangxi radicals twice: ⽇ U+2F47 is the component 日 U+65E5."""
    forms = sorted(cells.str.extract_all(_RADICAL_FORM).explode().drop_nulls().unique())
    if not forms:
        return cells
    folded = {form: unicodedata.normalize("NFKC", form) for form in forms}
    changes = [f"{form} U+{ord(form):04X} as {plain} U+{ord(plain):04X}" for form, plain in folded.items()]
    table.reading.warn(f"read the radical forms {', '.join(changes)}.")
    return cells.str.replace_many(folded)


def _components(description: str, name: str) -> Symbols:
    """The components in order, without their layout. Each unknown one gets a name of its own."""
    tokens = _IDS_TOKEN.findall(re.sub(r"\[[A-Z]+\]$", "", description))  # [GTK] lists the sources
    components: list[str] = []
    wanted = 1
    for token in tokens:
        if not wanted:
            raise BadCellError(f"has a description, {description[:60]}, that goes on after it is complete")
        wanted += _OPERANDS.get(token, 0) - 1
        if _UNKNOWN_COMPONENT.fullmatch(token):
            components.append(f"？{SPACE.join(name.split())}:{len(components) + 1}")
        elif token not in _OPERANDS:
            components.append(token)
    if wanted:
        raise BadCellError(f"has a description, {description[:60]}, that lacks an operand")
    return tuple(components)


SPLITTERS: dict[ScriptNotation, Callable[[str, str], Symbols]] = {
    "orthography": lambda cell, name: tuple(cell.replace(" ", SPACE)),
    "segments": lambda cell, name: tuple(cell.split()),
    "ids": _components,
}


def read_spans(cell: str, length: int) -> frozenset[Span]:
    """`0-2 2-5`: from zero, the end excluded. A label that is no number may follow each."""
    items = re.split(r"[\s,;()\[\]]+", cell)
    ends = [end for item in items if re.fullmatch(r"[-:\d]+", item) for end in re.split("[-:]", item)]
    if len(ends) % 2 or not all(0 < len(end) < 9 for end in ends) or (not ends and any(items)):
        raise BadCellError(f"has spans, {cell[:60]!r}, that are not pairs such as 0-2 2-5")
    spans = set(zip(map(int, ends[::2]), map(int, ends[1::2]), strict=True))
    for start, end in sorted(spans):
        if not start < end <= length:
            raise BadCellError(
                f"has {length} symbols, so {start}-{end} is no span (from 0, the end excluded)"
            )
    return frozenset((start, end) for start, end in spans if 1 < end - start < length)
