"""Datasets, models and results: files named by their SHA-256, and a record of each item."""

import functools
import hashlib
import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from brevilex.core.errors import InputError
from brevilex.data.sources import MAX_BYTES, RESULT_FILE, File, Folder
from brevilex.runtime.formats import FormatError, stamped
from brevilex.runtime.store import NotFoundError, Store, StoreFullError, read_record
from brevilex.v1.common_pb2 import Input
from brevilex.v1.store_pb2 import Item

_LISTING_LINE = re.compile(r"([0-9a-f]{64})  ([^\n]+)")
_NAME_LENGTH = 200
_RECORD_BYTES = 2**24
_WRITES_AT_ONCE = 8  # a write mostly waits, for the disk or for S3


class Contents:
    """A folder is a file that lists names and ids."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Quick calls ask for the same model again and again. That it still exists is checked once a second.
        self._cached_folder = functools.lru_cache(maxsize=2)(self._read_folder)
        self._cached_size = functools.lru_cache(maxsize=8)(lambda file_id, second: self.size(file_id))

    def has(self, file_id: str) -> bool:
        return self._store.size(_key(file_id)) is not None

    def size(self, file_id: str) -> int:
        if (size := self._store.size(_key(file_id))) is None:
            raise _missing(file_id)
        return size

    def chunks(self, file_id: str) -> Iterator[bytes]:
        self.size(file_id)
        return self._store.chunks(_key(file_id))

    def read(self, file_id: str) -> bytes:
        if (data := self._store.get(_key(file_id))) is None:
            raise _missing(file_id)
        return data

    def read_folder(self, folder_id: str, name: str) -> Folder:
        self._cached_size(folder_id, int(time.monotonic()))
        return self._cached_folder(folder_id, name)

    def members(self, folder_id: str) -> dict[str, str]:
        return parse_listing(self.read(folder_id), folder_id)

    def add(self, data: bytes) -> str:
        file_id = hashlib.sha256(data).hexdigest()
        if not self.has(file_id):
            self._store.put(_key(file_id), [data])
        return file_id

    def receive(self, file_id: str, size: int, chunks: Iterable[bytes], name: str) -> None:
        """A cancelled upload can look like a finished one, so only size and hash say that it is whole."""
        if size > MAX_BYTES:
            raise InputError(f"The upload is over the size limit of {MAX_BYTES >> 20:,} MiB.")

        def verified() -> Iterator[bytes]:
            digest, received = hashlib.sha256(), 0
            for chunk in chunks:
                if (received := received + len(chunk)) > size:
                    break
                digest.update(chunk)
                yield chunk
            if (received, digest.hexdigest()) != (size, file_id):
                raise InputError(
                    "The upload does not have the size and SHA-256 that its first message declared."
                )

        self._store.put(_key(file_id), verified())
        self._record(Item(id=file_id, kind="dataset", name=name[:_NAME_LENGTH], size=size))

    def add_folder(self, file_ids: Mapping[str, str], name: str) -> str:
        """A sweep's may have any number of files. A client's is bounded by the size of a message."""
        for member, file_id in file_ids.items():
            if re.search(r"[\n\0]|^[A-Za-z]:[/\\]", member) or {"", ".", ".."} & {
                *re.split(r"[/\\]", member)
            }:
                raise InputError(f"{member[:80]!r} cannot be the name of a file within a folder.")
            _key(file_id)
        folder_id = hashlib.sha256(listed := listing(file_ids)).hexdigest()
        size = sum(map(self.size, file_ids.values()))
        if not (self.has(folder_id) and self._store.size(_key(folder_id, "items"))):
            self.add(listed)
            kind = self._kind(file_ids.get(RESULT_FILE))
            self._record(Item(id=folder_id, kind=kind, name=name[:_NAME_LENGTH], folder=True, size=size))
        return folder_id

    def add_files(self, files: Mapping[str, bytes], file_ids: Mapping[str, str], name: str) -> str:
        """Store a folder. If it does not fit, take back its files, which nobody could list or delete."""
        added = []

        def add(member: str) -> None:
            if not self.has(file_id := file_ids[member]):
                self._store.put(_key(file_id), [files[member]])
                added.append(file_id)

        try:
            with ThreadPoolExecutor(_WRITES_AT_ONCE) as pool:
                list(pool.map(add, file_ids))
            return self.add_folder(file_ids, name)
        except StoreFullError:
            for file_id in added:
                self._store.delete(_key(file_id))
            raise

    def add_input(self, source: File | Folder) -> Input:
        if isinstance(source, Folder):
            folder_id = self.add_files(source.files, ids_of(source.files), source.name)
            return Input(name=source.name, folder_id=folder_id)
        item = Item(id=self.add(source.data), kind="dataset", name=source.name, size=len(source.data))
        self._record(item)
        return Input(name=source.name, file_id=item.id)

    def absorb(self, file_ids: Iterable[str]) -> None:
        """Files that were uploaded without a name, as parts of a folder, are no items of their own."""
        for file_id in file_ids:
            if (item := self._listed(file_id)) and not item.name and not item.folder:
                self._store.delete(_key(file_id, "items"))

    def item(self, item_id: str) -> Item | None:
        record = read_record(self._store, _key(item_id, "items"))
        return Item.FromString(record) if record else None

    def items(self, first: str = "") -> Iterator[Item]:
        return filter(None, (self._listed(name) for name in self._store.names("items") if name >= first))

    def delete(self, item_id: str, needed: Iterable[str]) -> None:
        """Delete an item's files, except those of other items and the `needed` ones."""
        if not (item := self.item(item_id)):
            raise NotFoundError(f"The server has no dataset, model or result with the id {item_id}.")
        files = self._files(item) - set(needed)
        seen = {item_id}
        # Jobs store results while the others are read. An unreadable item, which may hold anything, raises.
        while others := set(self._store.names("items")) - seen:
            seen |= others
            for other in filter(None, map(self.item, others)):
                files -= self._files(other)
        # The listing and the record go last, so that a deletion that is cut short can be repeated.
        for file_id in sorted(files, key=lambda file_id: file_id == item_id):
            self._store.delete(_key(file_id))
        self._store.delete(_key(item_id, "items"))
        self._cached_size.cache_clear()

    def _listed(self, item_id: str) -> Item | None:
        try:
            return self.item(item_id)
        except FormatError as error:
            return Item(id=item_id, kind="unreadable", name=str(error))

    def _files(self, item: Item) -> set[str]:
        return {item.id, *(self.members(item.id).values() if item.folder and self.has(item.id) else ())}

    def _record(self, item: Item) -> None:
        item.create_time.GetCurrentTime()
        self._store.create(_key(item.id, "items"), stamped(item.SerializeToString()))

    def _kind(self, record_id: str | None) -> str:
        if record_id is None or self.size(record_id) > _RECORD_BYTES:
            return "dataset"
        try:
            return "model" if json.loads(self.read(record_id))["command"].endswith(" train") else "result"
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            return "dataset"

    def _read_folder(self, folder_id: str, name: str) -> Folder:
        file_ids = self.members(folder_id)
        return Folder.read(name, file_ids, lambda member: self.read(file_ids[member]))


def ids_of(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def listing(file_ids: Mapping[str, str]) -> bytes:
    return "".join(f"{file_ids[name]}  {name}\n" for name in sorted(file_ids)).encode()


def parse_listing(data: bytes, folder_id: str) -> dict[str, str]:
    """Each file's name and id."""
    lines = [_LISTING_LINE.fullmatch(line) for line in data.decode(errors="replace").split("\n")[:-1]]
    if not all(lines) or data[-1:] not in b"\n":
        raise InputError(f"{folder_id} is the id of a file, not of a folder.")
    return {line[2]: line[1] for line in lines if line}


def _missing(file_id: str) -> NotFoundError:
    return NotFoundError(f"The store has nothing with the id {file_id}. It was deleted, or never uploaded.")


def _key(file_id: str, prefix: str = "files") -> str:
    if not re.fullmatch("[0-9a-f]{64}", file_id):
        raise InputError(f"{file_id[:80]!r} is no id. An id is a SHA-256 in lower-case hexadecimal.")
    return f"{prefix}/{file_id}"
