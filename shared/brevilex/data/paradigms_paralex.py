"""Paralex packages: find the table of forms, and the parts of speech of lexemes or cells."""

import json
import re
from typing import NamedTuple

from brevilex.core.errors import InputError
from brevilex.data.packages import PACKINGS
from brevilex.data.segments import normalize
from brevilex.data.sources import File, Folder
from brevilex.data.tables import Layout, read_table

_TABLE_NAME = r"(?i)(^|[/_.-]){}\.[ct]sv(\.(gz|xz|bz2))?$"


class Package(NamedTuple):
    """Sounds and their features are not needed, and not read."""

    forms: File
    part_of_lexeme: dict[str, str]
    part_of_cell: dict[str, str]


def open_package(folder: Folder) -> Package:
    paths = _described_tables(folder)
    forms = _table(folder, paths, "forms") or _table(folder, paths, "paradigms")
    if forms is None:
        raise InputError(
            f"{folder.name} is no Paralex package: it has no table of forms. Name the package's metadata "
            "file, or a file of paradigms."
        )
    return Package(forms, *(_parts(_table(folder, paths, f"{key}s"), key) for key in ("lexeme", "cell")))


def _described_tables(folder: Folder) -> dict[str, list[str]]:
    """The files of each table by the package's metadata, if it has any."""
    described = [name for name in folder.files if name.lower().endswith(".json") and "/" not in name]
    described = [name for name in described if name.lower().endswith("package.json")] or described
    if len(described) > 1:
        raise InputError(f"{folder.name} has several packages: {', '.join(described)}. Name one of them.")
    if not described:
        return {}
    text = File(described[0], folder.files[described[0]]).text()
    try:
        return {
            str(table["name"]): list(map(str, path if isinstance(path, list) else [path]))
            for table in json.loads(text)["resources"]
            if (path := table.get("path"))
        }
    except (ValueError, RecursionError) as error:
        raise InputError(f"{described[0]} is not valid JSON: {error}.") from None
    except KeyError, TypeError, AttributeError:
        raise InputError(
            f"{described[0]} is not the metadata of a Paralex package: it needs a list of resources, "
            "each with a name and a path."
        ) from None


def _table(folder: Folder, paths: dict[str, list[str]], name: str) -> File | None:
    if not paths:
        found = [member for member in folder.files if re.search(_TABLE_NAME.format(name), member)]
        if len(found) > 1:
            raise InputError(f"{folder.name} has several tables of {name}: {', '.join(found)}. Name one.")
        return File(found[0], folder.files[found[0]]) if found else None
    parts = []
    for path in paths.get(name, []):
        path = path.removeprefix("./")
        member = next((path + suffix for suffix in PACKINGS if path + suffix in folder.files), None)
        if member is None:
            raise InputError(
                f"{folder.name} lacks {path}, which its metadata names. If that file is compressed, unpack "
                "it or name the package's folder."
            )
        parts.append(File(member, folder.files[member]))
    if len(parts) < 2:
        return parts[0] if parts else None
    joined = "".join(part.text().rstrip("\n") + "\n" for part in parts)
    return File(" + ".join(part.name for part in parts), joined.encode())


def _parts(file: File | None, key: str) -> dict[str, str]:
    if file is None:
        return {}
    table = read_table(file, Layout({"id": [f"{key}_id"], "pos": ["POS"]}), {"header": True})
    names, parts = table.get("id"), table.get("pos")
    if names is None or parts is None:
        return {}
    # A cell may serve several parts of speech, and then says nothing.
    return {
        name: part for name, part in zip(normalize(names), parts, strict=True) if part and ";" not in part
    }
