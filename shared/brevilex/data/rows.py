"""The rows of a file, whether it is text, JSON, a workbook or a data frame."""

import io
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cells import is_number
from brevilex.data.delimited import text_rows
from brevilex.data.frames import ARROW_MAGIC, UNNAMED
from brevilex.data.lines import CELL_BREAK, HEADER_DEPTH, NO_BREAK, RoleCounter, Rows, joined, numbered
from brevilex.data.markup import inside_fences, json_value
from brevilex.data.settings import FileSettings, Separator, refuse_settings
from brevilex.data.sources import File, Frame, load_file
from brevilex.data.workbooks import WORKBOOK_MAGIC, read_sheets

__all__ = ["is_number", "read_rows"]

_DOCUMENTS = {
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a Rich Text document",
    b"<?xml": "an XML document",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"version https://git-lfs": "a Git LFS pointer",
}


def read_rows(
    file: File, settings: FileSettings, separators: Sequence[Separator], roles_in: RoleCounter, wide: bool
) -> Rows:
    file = file.unpacked()
    if file.data.startswith(ARROW_MAGIC):
        refuse_settings(settings, file.name, "a data frame", "encoding", "separator", "sheet")
        return _frame_rows(file, roles_in, wide)
    if file.data.startswith(WORKBOOK_MAGIC):
        refuse_settings(settings, file.name, "a workbook", "encoding", "separator")
        return _workbook_rows(file, settings.get("sheet"), roles_in)
    refuse_settings(settings, file.name, "a text file", "sheet")
    for magic, kind in _DOCUMENTS.items():
        if file.data.startswith(magic):
            raise InputError(f"{file.name} is {kind}. Save its table as a text file or a workbook.")
    if file.data[257:262] == b"ustar" and b"\0" in file.data[:257]:
        raise InputError(f"{file.name} is a tar archive. Unpack it, and name the file that you want.")
    text, prose = inside_fences(file.text(settings.get("encoding")))
    separator = settings.get("separator")
    if not separator and (value := json_value(file.name, text)) is not None:
        rows = _frame_rows(load_file(value, file.name), roles_in, wide)
    else:
        rows = text_rows(file.name, text, separator, separators, roles_in)
    return replace(rows, notes=[*rows.notes, "the text around the code block is no data."]) if prose else rows


def _workbook_rows(file: File, sheet: str | None, roles_in: RoleCounter) -> Rows:
    tables = read_sheets(file, sheet)
    headed = [name for name, rows in tables.items() if any(roles_in(row) > 1 for row in rows[:HEADER_DEPTH])]
    candidates = headed or list(tables)
    if len(candidates) > 1:
        raise InputError(f"{file.name} has several sheets. Choose one with --sheet: {', '.join(candidates)}.")
    return numbered(joined(tables[candidates[0]] if candidates else []), "workbook")


def _frame_rows(file: File, roles_in: RoleCounter, wide: bool) -> Rows:
    try:
        frame = file.frame if isinstance(file, Frame) else pl.read_ipc(io.BytesIO(file.data))
        if frame.dtypes == [pl.String, pl.List(pl.String)] and frame.columns[0].startswith(UNNAMED):
            keys, lists = frame.get_columns()
            if lists.list.len().n_unique() == 1 and (wide or len(keys) == 1 or roles_in(keys.to_list())):
                frame = pl.DataFrame(dict(zip(keys, lists, strict=True)))
        frame = frame.with_columns(pl.col(pl.List(pl.String)).list.join(" ")).cast(pl.String).fill_null("")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.name} is not a data frame that can be read: {error}.") from None
    if not frame.width:
        return numbered(joined([]), "frame", header=False)
    text, mark = frame.to_series(), NO_BREAK
    if frame.width > 1:
        if any(column.str.contains(CELL_BREAK, literal=True).any() for column in frame):
            raise InputError(f"{file.name} has the control character U+001F in a cell.")
        text, mark = frame.select(pl.concat_str(pl.all(), separator=CELL_BREAK)).to_series(), CELL_BREAK
    if frame.columns[0].startswith(UNNAMED):
        return numbered(text, "frame", mark, header=False)
    return numbered(pl.concat([joined([frame.columns]), text.alias("")]), "frame", mark, header=True)
