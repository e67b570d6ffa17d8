"""The files that a dataset's metadata names: CLDF's is CSVW, and Paralex's a Frictionless data package."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

MAX_METADATA_BYTES = 2**24
PACKINGS = ("", ".gz", ".xz", ".bz2")
"""What may follow the name that the metadata gives a file."""


def named_files(metadata: bytes) -> list[str]:
    """Relative paths within the metadata's own folder. There are none if this is some other JSON file."""
    if len(metadata) > MAX_METADATA_BYTES:
        return []
    try:
        description = json.loads(metadata)
    except ValueError, RecursionError:
        return []
    tables = _records(description, "tables") + _records(description, "resources")
    names = [name for table in tables for name in _texts(table, "url", "path", "tableSchema", "schema")]
    if not names:
        return []
    names += [*_texts(description, "dc:source"), "sources.bib"]
    inside = [PurePosixPath(name).as_posix() for name in names if _stays_inside(name)]
    return list(dict.fromkeys(name + packing for name in inside for packing in (*PACKINGS, ".zip")))


def _records(description: Any, key: str) -> list[dict[str, Any]]:
    found = description.get(key) if isinstance(description, dict) else None
    return [record for record in found if isinstance(record, dict)] if isinstance(found, list) else []


def _texts(record: dict[str, Any], *keys: str) -> Iterator[str]:
    for value in map(record.get, keys):
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # knows both kinds of slash
    return name.isprintable() and ":" not in name and not path.anchor and ".." not in path.parts
