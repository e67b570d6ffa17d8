"""The tables of a CLDF dataset. pycldf interprets the metadata, but opens nothing outside the folder."""

import csv
import io
import json
import posixpath
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from brevilex.core.errors import InputError
from brevilex.data.columns import column_key
from brevilex.data.packages import PACKINGS
from brevilex.data.sources import MAX_BYTES, File, Folder

Row = dict[str, str]
"""Cells by their column's CLDF property or, where it has none, by its name."""


@dataclass(frozen=True)
class CldfDataset:
    folder: Folder
    name: str
    described: Any
    """A `pycldf.Dataset`."""

    @classmethod
    def find(cls, folder: Folder) -> CldfDataset:
        from csvw import TableGroup
        from pycldf import Dataset

        found = [
            name
            for name, data in folder.files.items()
            if name.lower().endswith(".json") and b"#FormTable" in data and b"tableSchema" in data
        ]
        if len(found) != 1:
            raise InputError(
                f"{folder.name} is a folder with {len(found) or 'no'} CLDF Wordlists. Name a table, or a "
                "Wordlist's metadata file."
            )
        name = found[0]

        def self_contained(node: dict[str, Any]) -> dict[str, Any]:
            # These are the two references that the library would follow while it parses.
            for key in "tableSchema", "dialect":
                if not isinstance(node.get(key) or {}, dict) or node.get(key) == "":
                    raise InputError(
                        f"{name}: the {key} is a reference, which is not followed. Write it out."
                    )
            return node

        try:
            with warnings.catch_warnings(action="ignore"):
                metadata = json.loads(File(name, folder.files[name]).text(), object_hook=self_contained)
                return cls(folder, name, Dataset(TableGroup.fromvalue(metadata)))
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError, AssertionError, RecursionError) as error:
            raise InputError(f"{name} is not valid CLDF metadata: {error}.") from None

    def names(self, component: str) -> dict[str, str]:
        rows = self.rows(component, "id")[1].values()
        return {row["id"]: row.get("name") or row["id"] for row in rows}

    def rows(self, component: str, *required: str) -> tuple[str, dict[int, Row]]:
        """A table's name and its rows by line, or nothing if the dataset lacks that component."""
        from csvw.dsv import Dialect, UnicodeReaderWithLineNumber

        if (table := self.described.get(component)) is None:
            return "", {}
        dialect = table.dialect or self.described.tablegroup.dialect or Dialect()
        file = self._file(str(table.url))
        columns = {column.header: column for column in table.tableSchema.columns if not column.virtual}
        try:
            lines = io.StringIO(file.text(dialect.python_encoding))
            with UnicodeReaderWithLineNumber(lines, dialect=dialect) as reader:
                rows = {line: cells for line, cells in reader if any(map(str.strip, cells))}
        except (csv.Error, TypeError) as error:
            raise InputError(f"{file.name} cannot be read as {self.name} describes it: {error}.") from None
        header: Sequence[str] = rows.pop(min(rows)) if dialect.header and rows else list(columns)
        # An editor may have changed the case or spacing of the header, but an exact title wins.
        places = {column_key(title): at for at, title in enumerate(header)}
        places |= {title: at for at, title in enumerate(header)}
        known = [
            (at, column)
            for title, column in columns.items()
            if (at := places.get(title, places.get(column_key(title)))) is not None
        ]
        keys = [
            str(column.propertyUrl or "").partition("terms.rdf#")[2] or column.header for _, column in known
        ]
        if missing := [key for key in required if key not in keys]:
            raise InputError(
                f"{file.name} has no column that {self.name} marks as {missing[0]}. Its first row must name "
                f"the columns, with {dialect.delimiter!r} between them, and is: {' | '.join(header)[:200]}"
            )
        spellings = [(column.inherit_null(), column.inherit("separator")) for _, column in known]
        read: dict[int, Row] = {}
        for line, cells in rows.items():
            if len(cells) != len(header):
                raise InputError(
                    f"{file.name}, line {line}: there are {len(cells)} cells, not {len(header)}."
                )
            read[line] = {
                key: "" if cells[at].strip() in nulls else cells[at].replace(separator or " ", " ").strip()
                for key, (at, _), (nulls, separator) in zip(keys, known, spellings, strict=True)
            }
        return file.name, read

    def _file(self, url: str) -> File:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), url))
        for name in (path + packing for packing in PACKINGS):
            if name in self.folder.files:
                return File(name, self.folder.files[name])
        if f"{path}.zip" not in self.folder.files:
            raise InputError(f"{self.name} lists {url}, which is not in its folder. Nothing else is read.")
        try:
            with zipfile.ZipFile(io.BytesIO(self.folder.files[f"{path}.zip"])) as archive:
                member = archive.getinfo(posixpath.basename(path))
                if member.file_size > MAX_BYTES:
                    raise InputError(
                        f"{path}.zip is over the size limit of {MAX_BYTES >> 20:,} MiB unpacked."
                    )
                return File(path, archive.read(member))
        except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, EOFError) as error:
            raise InputError(f"{path}.zip is a damaged archive: {error}.") from None
