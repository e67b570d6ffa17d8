"""The sheets of a workbook as rows of text."""

import io
import re
import zipfile
from typing import TYPE_CHECKING

from brevilex.core.errors import InputError, suggest
from brevilex.data.frames import cell_text
from brevilex.data.sources import MAX_BYTES, File

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_SHEET_CELLS = 20_000_000
Sheet = list[list[str]]

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,4})(\d{1,9})"[^<>]*(?<!/)>')


def read_sheets(file: File, sheet: str | None) -> dict[str, Sheet]:
    """The sheet named or else all that have cells. Hidden ones count only if there is no other."""
    import python_calamine

    try:
        is_ods = file.data.startswith(b"PK") and _check_archive(file)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{file.name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        visible = python_calamine.SheetVisibleEnum.Visible
        shown = [item.name for item in book.sheets_metadata if item.visible == visible] or book.sheet_names
        sheets = {
            name: _cells(file, book.get_sheet_by_name(name, load_merged_cells=not is_ods), merged=not is_ods)
            for name in ([sheet] if sheet else shown)
        }
    except InputError, KeyboardInterrupt, SystemExit, MemoryError:
        raise
    except BaseException as error:  # zipfile raises many kinds, and a panic of the parser is no Exception
        raise InputError(f"{file.name} is not a workbook that can be read: {error}.") from None
    return {name: rows for name, rows in sheets.items() if rows}


def _check_archive(file: File) -> bool:
    """Refuse what would not fit in memory, before the parser tries. Say whether it is OpenDocument."""
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    names = archive.namelist()
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{file.name} is over the size limit of {MAX_BYTES >> 20:,} MiB unpacked.")
    if "word/document.xml" in names:
        raise InputError(f"{file.name} is a Word document. Copy its table into a spreadsheet or a text file.")
    if "content.xml" not in names and "[Content_Types].xml" not in names:
        raise InputError(f"{file.name} is a zip archive. Unpack it, and name the file that you want.")
    for name in (name for name in names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        column, row = b"A", 0
        for found in _FILLED_CELL.finditer(archive.read(name)):
            if (len(found[1]), found[1]) > (len(column), column):
                column = found[1]
            row = max(row, int(found[2]))
        width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(column)))
        _check_extent(file, row, width)
    return "content.xml" in names


def _check_extent(file: File, height: int, width: int) -> None:
    if height * width > MAX_SHEET_CELLS:
        raise InputError(
            f"{file.name} has a sheet that reaches row {height:,} and column {width:,}, over the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Look for a stray cell there."
        )


def _cells(file: File, sheet: CalamineSheet, *, merged: bool) -> Sheet:
    _check_extent(file, *(sheet.end or (0, 0)))
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    room = MAX_SHEET_CELLS
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merged else []:
        if top >= len(rows) or left >= len(rows[top]) or not (text := rows[top][left]):
            continue
        for row in rows[top : bottom + 1]:
            if (room := room - len(row)) < 0:
                raise InputError(f"{file.name} is over the limit of {MAX_SHEET_CELLS:,} merged cells.")
            # A merged cell stands for each cell that it covers, unless it is alone in its row, as a title is.
            if any(row[:left]) or any(row[right + 1 :]):
                row[left : right + 1] = [text] * len(row[left : right + 1])
    return rows
