"""Plain text as rows: find its separator, and undo its quoting."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import SAMPLE_ROWS, is_number, with_rows
from brevilex.data.lines import CELL_BREAK, HEADER_DEPTH, RoleCounter, Rows, joined, numbered
from brevilex.data.markup import marked_up_rows
from brevilex.data.settings import Separator

_MARKS: dict[Separator, str] = {
    "tab": "\t",
    "semicolon": ";",
    "comma": ",",
    "pipe": "|",
    "space": " ",
    "none": CELL_BREAK,
}


def text_rows(
    name: str, text: str, separator: Separator | None, separators: Sequence[Separator], roles_in: RoleCounter
) -> Rows:
    if declared := re.match(r'"?sep=(.)"?[\t;,]*(?=\n)', text):  # Excel's first line
        text = text[declared.end() :]
        separator = separator or next((key for key, mark in _MARKS.items() if mark == declared[1]), None)
    lines = pl.Series([text]).str.split("\n")[0]
    sample = [line for line in lines.head(20 * SAMPLE_ROWS).to_list() if line.strip()][:SAMPLE_ROWS]
    if not separator and (marked_up := marked_up_rows(text, sample)):
        return marked_up
    if not separator and text.startswith('"') and (mark := _mark_of_r_table(sample)):
        # With a corner and tabs, it is a table like any other.
        lines = lines.str.replace_all(f'("[^"]*"|[^"{mark}]*)[{mark}]', "$1\t")
        text, separator = '""\t' + lines.str.join("\n").item(), "tab"
        lines = pl.Series([text]).str.split("\n")[0]
    separator = separator or _recognize_separator(sample, separators, roles_in)
    if separator == "space":
        if all('"' in line for line in sample):  # as R's write.table quotes
            lines = lines.str.replace_all(r'"([^"]*)"', "$1")
        return numbered(_split_at_spaces(lines, sample, roles_in), "space")
    if '"' in text and (quoted := _quoted_lines(lines, separator) or _quoted_rows(name, text, separator)):
        return quoted
    return numbered(lines, separator, _MARKS[separator])


def _mark_of_r_table(sample: Sequence[str]) -> str | None:
    """R's write.table quotes the names of rows and columns, and has no cell above the names of the rows."""
    if len(sample) < 2 or not all(line.startswith('"') for line in sample):
        return None
    header, *rows = (re.sub('"[^"]*"', '"', line) for line in sample)
    for mark in " \t,;":
        width = header.count('"')
        if header == mark.join('"' * width) and all(row.count(mark) == width for row in rows):
            return None if all(row.endswith(mark) for row in rows) else mark
    return None


def _split_sample(sample: Sequence[str], separator: Separator) -> list[list[str]]:
    if separator == "space":
        return [line.split() for line in sample]
    mark = _MARKS[separator]
    return [re.sub(r'"[^"]*"', lambda field: field[0].replace(mark, ""), line).split(mark) for line in sample]


def _recognize_separator(
    sample: Sequence[str], separators: Sequence[Separator], roles_in: RoleCounter
) -> Separator:
    """The separator under which a header appears; failing that, the first that most rows have."""
    split = {separator: _split_sample(sample, separator) for separator in separators}
    for separator, rows in split.items():
        for index, row in enumerate(rows[:HEADER_DEPTH]):
            # Spaces also stand between the words of a title.
            fits = separator != "space" or all(len(below) == len(row) for below in rows[index + 1 :][:3])
            if fits and roles_in(row) >= 2:
                return separator
    for separator, rows in split.items():
        rows = [row for row in rows if not row[0].startswith("#")] or rows
        if separator == "space":
            rows = [[re.sub(r"^(\d+)/\d+$", r"\1", cell) for cell in row] for row in rows]  # as in a matrix
            counted = [row for row in rows if len(row) > 1 and sum(not is_number(cell) for cell in row) <= 1]
            if 2 * sum(any(map(is_number, row)) for row in counted) >= max(len(rows), 1):
                return separator
        elif 2 * sum(len(row) > 1 for row in rows) >= max(len(rows), 1):
            return separator
    return "none"


def _split_at_spaces(lines: pl.Series, sample: Sequence[str], roles_in: RoleCounter) -> pl.Series:
    """Beside a single count, the rest of the line is one cell, such as `new york`."""
    rows = _split_sample(sample, "space")
    lines = lines.str.strip_chars()
    if rows and not any(roles_in(row) > 1 and len(row) > 2 for row in rows[:HEADER_DEPTH]):
        first, last = (2 * sum(is_number(row[end]) for row in rows) >= len(rows) for end in (0, -1))
        width = Counter(map(len, rows)).most_common(1)[0][0]
        inner = 2 * sum(any(map(is_number, row[1:-1])) for row in rows) >= len(rows)
        if (width == 2 or first != last) and not inner:
            cut = r"^(\S+)\s+(.*)$" if first and not last else r"^(.*\S)\s+(\S+)$"
            return lines.str.replace(cut, f"${{1}}{CELL_BREAK}${{2}}")
    return lines.str.replace_all(r"\s+", CELL_BREAK)


def _quoted_lines(lines: pl.Series, separator: Separator) -> Rows | None:
    """The quick way, if each line is a whole row. Only lines with a mark inside quotes need a parser."""
    mark = _MARKS[separator]

    def whole(inner: str) -> str:
        cell = f'(?: *"{inner}" *|[^"{mark}]*)'
        return f"^{cell}(?:[{mark}]{cell})*$"

    hard = (~lines.str.contains(whole(f'[^"{mark}]*'))).arg_true().to_numpy()
    if not lines.gather(hard).str.contains(whole('(?:[^"]|"")*')).all():
        return None
    # An odd piece lies between quotation marks, and an empty one between two of those is a doubled mark.
    parsed = [
        "".join(
            piece if place % 2 else piece.replace(mark, CELL_BREAK) or '"' * (0 < place < len(pieces) - 1)
            for place, piece in enumerate(pieces)
        )
        for pieces in (line.split('"') for line in lines.gather(hard))
    ]
    plain = lines.str.replace_many({'"': "", mark: CELL_BREAK})
    return numbered(with_rows(plain, hard, pl.Series(parsed, dtype=pl.String)), separator)


def _quoted_rows(name: str, text: str, separator: Separator) -> Rows | None:
    """Rows by RFC 4180; or None where quotation marks are only part of the words, as in many word lists."""
    mark = _MARKS[separator]
    is_csv = separator in ("comma", "semicolon")
    padding = re.compile(f'(?<=") +(?={mark}|$)', re.MULTILINE)
    reader = csv.reader(
        io.StringIO(padding.sub("", text)), delimiter=mark, skipinitialspace=True, strict=True
    )
    rows, lines = [], [1]
    try:
        for row in reader:
            spans_lines = reader.line_num > lines[-1]
            if spans_lines and not is_csv and (len(row) == 1 or any("\n" in c and mark in c for c in row)):
                return None
            rows.append(row)
            lines.append(reader.line_num + 1)
    except csv.Error as error:
        if is_csv:
            raise InputError(
                f"{name}, line {lines[-1]}: a quotation mark opens a cell that does not end ({error}). "
                'Inside a quoted cell, write a quotation mark twice: "a ""b"" c".'
            ) from None
        return None
    return Rows(joined(rows), pl.Series(lines[:-1], dtype=pl.Int64), separator)
