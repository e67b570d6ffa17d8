"""A server's store, as a client uses it."""

import functools
import hashlib
from collections.abc import Iterator, Mapping

from brevilex.core.errors import ServerError
from brevilex.data.sources import File, Folder
from brevilex.runtime.connection import Connection
from brevilex.runtime.contents import ids_of, parse_listing
from brevilex.runtime.store import CHUNK_BYTES
from brevilex.v1 import store_pb2
from brevilex.v1.common_pb2 import Input, ResultFolder, StoredFile

_IDS_PER_CALL = 1000
_STORE = store_pb2.DESCRIPTOR.services_by_name["StoreService"].methods_by_name


class RemoteStore:
    def __init__(self, connection: Connection) -> None:
        self._server = connection

    def items(self) -> Iterator[store_pb2.Item]:
        """The stored datasets, models and results."""
        for page in self._server.pages(_STORE["ListItems"], store_pb2.ListItemsRequest()):
            yield from page.items

    def delete(self, item_id: str) -> None:
        self._server.ask(_STORE["DeleteItem"], store_pb2.DeleteItemRequest(id=item_id), timeout=None)

    def upload(self, source: File | Folder) -> Input:
        """Send what the store lacks of an input."""
        if isinstance(source, File):
            self._upload({source.sha256: source.data}, source.name)
            return Input(name=source.name, file_id=source.sha256)
        ids = ids_of(source.files)
        self._upload({ids[name]: data for name, data in source.files.items()}, None)
        files = [StoredFile(name=name, file_id=file_id) for name, file_id in ids.items()]
        listing = store_pb2.CreateFolderRequest(files=files, name=source.name)
        created = self._server.ask(_STORE["CreateFolder"], listing, timeout=None)
        return Input(name=source.name, folder_id=created.folder_id)

    def download_folder(self, folder_id: str) -> dict[str, bytes]:
        file_ids = parse_listing(self._download(folder_id), folder_id)
        return {name: self._download(file_id) for name, file_id in file_ids.items()}

    def download_result(self, folder: ResultFolder, *, whole: bool) -> Mapping[str, bytes]:
        """The files of the result's data or, if `whole`, of its whole folder."""
        files = {file.name: file for file in folder.files}

        @functools.cache
        def read(name: str) -> bytes:
            return files[name].data if files[name].HasField("data") else self._download(files[name].file_id)

        return {name: read(name) for name in files} if whole else Folder.read("The result", files, read).files

    def _upload(self, files: Mapping[str, bytes], name: str | None) -> None:
        ids = list(files)
        for first in range(0, len(ids), _IDS_PER_CALL):
            wanted = store_pb2.FindMissingRequest(file_ids=ids[first : first + _IDS_PER_CALL])
            for file_id in self._server.ask(_STORE["FindMissing"], wanted).file_ids:
                self._server.ask(_STORE["Upload"], _chunks(file_id, files[file_id], name), timeout=None)

    def _download(self, file_id: str) -> bytes:
        request = store_pb2.DownloadRequest(file_id=file_id)
        data = self._server.patiently(
            lambda: b"".join(part.chunk for part in self._server.rpc(_STORE["Download"], request, None))
        )
        if hashlib.sha256(data).hexdigest() != file_id:
            raise ServerError(f"{self._server.address} sent a damaged file, {file_id}.")
        return data


def _chunks(file_id: str, data: bytes, name: str | None) -> Iterator[store_pb2.UploadRequest]:
    yield store_pb2.UploadRequest(file_id=file_id, size=len(data), name=name)
    for start in range(0, len(data), CHUNK_BYTES):
        yield store_pb2.UploadRequest(chunk=data[start : start + CHUNK_BYTES])
