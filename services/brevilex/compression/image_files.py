"""The images in a file, a folder or an archive, and what their names say."""

import io
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath

from brevilex.compression.ink import FORMATS
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import MAX_BYTES, File, Folder

MAX_GLYPHS = 100_000
_IMAGE_NAME = re.compile(r"(?i).*\.(png|jpe?g|tiff?|gif|bmp|webp|p[bgp]m)")


def composed(text: str) -> str:
    """In NFC, but for the compatibility ideographs, which that would replace by their twins."""
    return re.sub(
        "[^\uf900-\ufaff\U0002f800-\U0002fa1f]+", lambda run: unicodedata.normalize("NFC", run[0]), text
    )


def image_files(loaded: File | Folder, context: Context) -> dict[str, bytes]:
    files = dict(loaded.files) if isinstance(loaded, Folder) else _unpack(loaded.unpacked())
    if files is None:
        assert isinstance(loaded, File)
        return {loaded.name: loaded.unpacked().data}
    # macOS decomposes the letters of file names, and leaves hidden files in archives.
    visible = {
        composed(name.encode(errors="replace").decode()): data
        for name, data in files.items()
        if not re.search(r"(^|/)\.[^/]", name)
    }
    images = {name: visible[name] for name in sorted(visible) if _IMAGE_NAME.fullmatch(name)}
    if not images:
        raise InputError(f"{loaded.name} has no images. The formats are {', '.join(FORMATS)}.")
    if others := sorted(visible.keys() - images.keys()):
        context.warn(
            f"{loaded.name}: left out {len(others):,} of the files as not images ({', '.join(others[:5])})."
        )
    return images


def _unpack(file: File) -> dict[str, bytes] | None:
    """None if this is no zip or tar archive."""

    def members() -> Iterator[tuple[str, int, Callable[[], bytes]]]:
        if is_zip:
            zipped = zipfile.ZipFile(io.BytesIO(file.data))
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield _zipped_name(entry), entry.file_size, partial(zipped.read, entry)
        else:
            for member in tarfile.TarFile(fileobj=io.BytesIO(file.data), encoding="utf-8"):
                if member.isfile():
                    yield member.name, member.size, partial(stored, member)

    def stored(member: tarfile.TarInfo) -> bytes:
        return file.data[member.offset_data : member.offset_data + member.size]

    if not (is_zip := file.data.startswith(b"PK\3\4")) and file.data[257:262] != b"ustar":
        return None
    files: dict[str, bytes] = {}
    total = 0
    try:
        for name, size, read in members():
            if (total := total + size) > MAX_BYTES or len(files) == MAX_GLYPHS:
                raise InputError(
                    f"{file.name} is over the limit of {MAX_GLYPHS:,} files or {MAX_BYTES >> 20:,} MiB."
                )
            files[name.removeprefix("./")] = read()
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
        OSError,
        UnicodeError,
    ) as error:
        raise InputError(f"{file.name} is a damaged archive: {error}.") from None
    return files


def _zipped_name(entry: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 names without the flag that says so."""
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def identify(names: list[str], pattern: str | None) -> dict[str, tuple[str, str | None]]:
    """Each image's character and stage."""
    paths = {name: PurePosixPath(name) for name in names}
    if pattern is None:
        has_stages = len({path.parent for path in paths.values()}) > 1
        return {
            name: (path.stem, path.parent.name or "." if has_stages else None) for name, path in paths.items()
        }
    fields = {"{id}": "(?P<id>[^/]+?)", "{stage}": "(?P<stage>[^/]+?)", "*": "[^/]*?"}
    parts = re.split(r"(\{id\}|\{stage\}|\*)", pattern)
    if parts.count("{id}") != 1 or parts.count("{stage}") > 1 or len(parts) > 11:
        raise InputError(
            "--names needs {id} once. It may have {stage} once, and * for anything, five in all."
        )
    expression = re.compile(f"(?:.*/)?{''.join(fields.get(part) or re.escape(part) for part in parts)}")
    identities = {}
    for name, path in paths.items():
        if not (found := expression.fullmatch(name.removesuffix(path.suffix)) or expression.fullmatch(name)):
            raise InputError(f"--names: {name} does not fit {pattern}.")
        identities[name] = found["id"], found.groupdict().get("stage")
    return identities
