"""Where a server keeps everything, so that it holds no state itself."""

import contextlib
import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.formats import stamped, unstamped

CHUNK_BYTES = 2**20
SCRATCH = "partial"
_ABANDONED_SECONDS = 24 * 3600


class NotFoundError(InputError):
    """The store has no such file, folder or operation."""


class StoreError(ServerError):
    """The store cannot be reached or used."""


class StoreFullError(StoreError):
    def __init__(self, message: str = "The store is full. Delete what you no longer need, or enlarge it."):
        super().__init__(message)


class Store(Protocol):
    """Bytes under keys such as `a/b`. Each appears whole or not at all, and no key is another's prefix."""

    location: str

    def prepare(self) -> None: ...
    def size(self, key: str) -> int | None: ...
    def get(self, key: str) -> bytes | None: ...
    def chunks(self, key: str) -> Iterator[bytes]: ...

    def put(self, key: str, chunks: Iterable[bytes]) -> None:
        """If the chunks raise an error, nothing is written."""

    def create(self, key: str, data: bytes) -> bool:
        """Write a key unless it exists. Of several racing writers, one gets True."""

    def names(self, prefix: str) -> list[str]:
        """What lies directly under a prefix, in order."""

    def delete(self, key: str) -> None:
        """Delete a key, or all under a prefix, if there is any."""


def open_store(location: str, *, patience: float = 20) -> Store:
    """A folder, or `s3://BUCKET[/PREFIX]`. A call waits `patience` seconds for a store that is away."""
    if location.startswith("s3://"):
        from brevilex.runtime.s3 import S3Store

        return S3Store(location, patience)
    if "://" in location or not location:
        raise InputError("--store takes a folder or s3://BUCKET. An S3 URL goes in BREVILEX_S3_ENDPOINT.")
    return LocalStore(Path(location).expanduser().absolute())


def prepare_store(location: str) -> Store:
    """Open a store, make it if it is missing, and check that jobs can rely on it."""
    store = open_store(location)
    store.prepare()
    is_new, key = read_record(store, "format") is None, scratch_key()
    with contextlib.suppress(StoreFullError):  # a full store can still be read and cleared
        if is_new:
            store.create("format", stamped(b""))
        created = store.create(key, b"first"), store.create(key, b"second")
        store.delete(key)
        if created != (True, False):
            raise InputError(f"{store.location} ignores If-None-Match, so jobs could be lost or run twice.")
    return store


def read_record(store: Store, key: str) -> bytes | None:
    """What was stored `stamped`."""
    return None if (stored := store.get(key)) is None else unstamped(stored, key)


def scratch_key() -> str:
    """A new key for what is deleted again soon."""
    return f"{SCRATCH}/{uuid.uuid4().hex}"


def checked_key(key: str) -> str:
    if "\\" in key or "\0" in key or {"", ".", ".."} & set(key.split("/")):
        raise InputError(f"{key[:80]!r} cannot name anything in the store.")
    return key


class LocalStore:
    """Keys are files under one folder."""

    def __init__(self, root: Path) -> None:
        self._root, self.location = root, str(root)

    def prepare(self) -> None:
        try:
            (self._root / SCRATCH).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self._root} as the store: {error.strerror}.") from None
        for path in (self._root / SCRATCH).iterdir():
            with contextlib.suppress(OSError, StoreError):
                if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    self.delete(f"{SCRATCH}/{path.name}")

    def size(self, key: str) -> int | None:
        with _translated(), contextlib.suppress(FileNotFoundError):
            return self._path(key).stat().st_size
        return None

    def get(self, key: str) -> bytes | None:
        with _translated(), contextlib.suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def chunks(self, key: str) -> Iterator[bytes]:
        with _translated(), self._path(key).open("rb") as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")

    def put(self, key: str, chunks: Iterable[bytes]) -> None:
        with self._staged(self._path(key), chunks) as partial:
            partial.replace(self._path(key))

    def create(self, key: str, data: bytes) -> bool:
        with self._staged(self._path(key), [data]) as partial:
            try:
                os.link(partial, self._path(key))
            except FileExistsError:
                return False
        return True

    def names(self, prefix: str) -> list[str]:
        with _translated(), contextlib.suppress(FileNotFoundError):
            # NFS and the Finder leave hidden files of their own.
            return sorted(path.name for path in self._path(prefix).iterdir() if not path.name.startswith("."))
        return []

    def delete(self, key: str) -> None:
        with _translated():
            if (path := self._path(key)).is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._root / checked_key(key)

    @contextlib.contextmanager
    def _staged(self, target: Path, chunks: Iterable[bytes]) -> Iterator[Path]:
        partial = self._root / scratch_key()
        with _translated():
            try:
                with partial.open("wb") as stream:
                    stream.writelines(chunks)
                    stream.flush()
                    os.fsync(stream.fileno())
                target.parent.mkdir(parents=True, exist_ok=True)
                yield partial
            finally:
                partial.unlink(missing_ok=True)


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StoreFullError from None
        raise StoreError(f"The store cannot be used: {error.strerror}.") from None
