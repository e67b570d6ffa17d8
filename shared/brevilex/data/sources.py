"""Inputs, whatever they were given as, held in memory and named by their content."""

import bz2
import codecs
import difflib
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl
import webencodings

from brevilex.core.errors import InputError
from brevilex.data import word_frequencies
from brevilex.data.catalog import catalog, fetch
from brevilex.data.frames import text_frame
from brevilex.data.packages import named_files

MAX_BYTES = 2**30
MAX_FOLDER_FILES = 100_000
RESULT_FILE = "result.json"
RESULT_FORMAT = 1

_UNPACKERS: dict[re.Pattern[bytes], Callable[[io.BytesIO], io.BufferedIOBase]] = {
    re.compile(b"\x1f\x8b"): lambda stream: gzip.GzipFile(fileobj=stream),
    re.compile(b"\xfd7zXZ"): lzma.LZMAFile,
    re.compile(b"BZh[1-9]1AY"): bz2.BZ2File,
}
_SUFFIXES = re.compile(r"(\.(txt|tsv|csv|tab|dict|jsonl?|xlsx?|ods))?(\.(gz|xz|bz2))?$", re.IGNORECASE)


def _too_large(name: str, state: str = "") -> InputError:
    return InputError(f"{name} is over the size limit of {MAX_BYTES >> 20:,} MiB{state}.")


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def stem(self) -> str:
        """What tables call this input."""
        return _SUFFIXES.sub("", self.name) or self.name

    def unpacked(self) -> File:
        packed = any(magic.match(self.data) for magic in _UNPACKERS)
        return File(self.name, b"".join(self.blocks(MAX_BYTES + 1))) if packed else self

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked content, a part at a time."""
        packed = io.BytesIO(self.data)
        stream = next(
            (unpack(packed) for magic, unpack in _UNPACKERS.items() if magic.match(self.data)), packed
        )
        try:
            while block := stream.read(size):
                if stream.tell() > MAX_BYTES:
                    raise _too_large(self.name, " when unpacked")
                yield block
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"{self.name} is a damaged compressed file: {error}.") from None

    def text(self, encoding: str | None = None) -> str:
        """The unpacked text, with every kind of line ending made a newline."""
        try:
            "a".encode(encoding := encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(
                f"--encoding: {encoding!r} is unknown. Try cp1252, cp1251, gbk or mac-roman."
            ) from None
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        try:
            text: str = webencodings.decode(self.unpacked().data, codec, errors="strict")[0]
        except UnicodeDecodeError as error:
            line = len(error.object[: error.start + 1].splitlines())
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding} text. Save the file as UTF-8, "
                "or name its encoding, as in --encoding cp1252."
            ) from None
        for control in filter(text.__contains__, "\0\x1f"):
            line = text.count("\n", 0, text.index(control)) + 1
            raise InputError(
                f"{self.name}, line {line}: U+{ord(control):04X} is a control character, so this is not "
                "plain text. For UTF-16 without a byte-order mark, give --encoding utf-16le."
            )
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@dataclass(frozen=True)
class Frame(File):
    """Data from memory: an Arrow file, to be hashed and sent like any other, and the frame that it holds."""

    frame: pl.DataFrame = field(repr=False, compare=False)


@dataclass(frozen=True)
class Folder:
    name: str
    files: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def read(cls, name: str, members: Iterable[str], read: Callable[[str], bytes]) -> Folder:
        """Of a result, only its data is read: not its report, figures or exports."""
        members = sorted(members)
        if RESULT_FILE in members:
            try:
                record = json.loads(read(RESULT_FILE))
                is_newer = record["format"] > RESULT_FORMAT
                listed = set() if is_newer else {RESULT_FILE, *record["files"]}
            except ValueError, KeyError, TypeError, RecursionError:
                raise InputError(f"{name}: {RESULT_FILE} is damaged, or not from Brevilex.") from None
            if is_newer:
                raise InputError(
                    f"{name} has format {record['format']}, and this version reads up to format "
                    f"{RESULT_FORMAT}. Upgrade Brevilex to open it."
                )
            members = [member for member in members if member in listed]
        files, size = {}, 0
        for member in members:
            files[member] = read(member)
            if (size := size + len(files[member])) > MAX_BYTES:
                raise _too_large(name)
        return cls(name, files)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(checksums(self.files)).hexdigest()


def checksums(files: Mapping[str, bytes]) -> bytes:
    """A listing that `sha256sum --check` reads."""
    return "".join(f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files)).encode()


@runtime_checkable
class Storable(Protocol):
    """An earlier result, such as a model."""

    def as_folder(self) -> Folder: ...


type Source = str | os.PathLike[str] | File | Folder | Storable | Iterable[Any] | pl.DataFrame
"""A path (`-` is standard input), a public dataset's name, an earlier result, or a list, dict or frame."""


def load(source: Source, name: str = "data") -> File | Folder:
    """Bring a source into memory. `name` is for one that has none of its own."""
    if isinstance(source, File | Folder):
        return source
    if isinstance(source, Storable):
        return source.as_folder()
    if not isinstance(source, str | os.PathLike):
        frame = text_frame(source, name)
        frame.write_ipc(stream := io.BytesIO())
        return Frame(name, stream.getvalue(), frame)
    try:
        if source == "-":
            return File("standard input", _read(sys.stdin.buffer, "standard input"))
        path = user_path(source)
        if isinstance(source, str) and not os.path.lexists(path) and (public := _public(source)):
            return public
        if path.name == RESULT_FILE and path.is_file():
            path = path.parent
        if path.is_dir():
            return Folder.read(
                _printable(path.resolve().name), _members(path), lambda member: _read_path(path / member)
            )
        file = File(_printable(path.name), _read_path(path))
        if path.suffix.lower() == ".json" and (named := named_files(file.data)):
            return _dataset(path, named)
        return file
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror}.") from None


def load_all(sources: Sequence[Source], name: str = "data") -> list[File | Folder]:
    """Load several sources. Those with the same name are told apart by their folder, or by a number."""
    loaded = [load(source, name) for source in sources]
    for labels in ([_parent(source) for source in sources], [str(n + 1) for n in range(len(sources))]):
        uses = Counter(map(_stem, loaded))
        loaded = [
            replace(item, name=f"{label}/{item.name}") if label and uses[_stem(item)] > 1 else item
            for item, label in zip(loaded, labels, strict=True)
        ]
    return loaded


def load_file(source: Source, name: str = "data") -> File:
    loaded = load(source, name)
    if isinstance(loaded, Folder):
        raise InputError(f"{loaded.name} is a folder. Name a file.")
    return loaded


def user_path(path: str | os.PathLike[str]) -> Path:
    """`Path.expanduser` fails on a name such as Excel's `~$words.xlsx`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _public(name: str) -> File | Folder | None:
    """The dataset of this name, if the catalog has one."""
    if name.startswith(word_frequencies.PREFIX):
        return File(name, word_frequencies.frequency_table(name))
    if name in catalog():
        return replace(load(fetch(catalog()[name])), name=name)
    if re.fullmatch(r"[\w-]+", name) and (near := difflib.get_close_matches(name, catalog(), 1, 0.75)):
        raise InputError(f"Cannot read {name}: there is no such file or dataset. Did you mean {near[0]!r}?")
    return None


def _dataset(metadata: Path, named: Sequence[str]) -> Folder:
    """A dataset's metadata, with those of the files beside it that it names."""
    folder = metadata.parent
    members = {metadata.name, *(name for name in named if (folder / name).is_file())}
    return Folder.read(_printable(folder.resolve().name), members, lambda name: _read_path(folder / name))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _stem(item: File | Folder) -> str:
    return item.stem if isinstance(item, File) else item.name


def _parent(source: Source) -> str:
    return _printable(Path(source).parent.name) if isinstance(source, str | os.PathLike) else ""


def _members(folder: Path) -> list[str]:
    members: list[str] = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        inner = Path(parent).relative_to(folder)
        members += [(inner / name).as_posix() for name in names if not name.startswith(".")]
        if len(members) > MAX_FOLDER_FILES:
            raise InputError(f"{folder} is over the limit of {MAX_FOLDER_FILES:,} files.")
    return members


def _read_path(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(str(path))
    with path.open("rb") as stream:
        return _read(stream, str(path))


def _read(stream: Any, name: str) -> bytes:
    data: bytes = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(name)
    return data
