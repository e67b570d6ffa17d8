"""The store's gRPC service."""

import itertools
from collections.abc import Callable, Iterator, Mapping

from brevilex.core.errors import InputError
from brevilex.runtime.contents import Contents
from brevilex.v1 import store_pb2

_PAGE_SIZE = 200


class Transfers:
    """Its methods are those of StoreService."""

    def __init__(self, contents: Contents, needed: Callable[[], Mapping[str, str]]) -> None:
        """`needed` gives the items that must stay, each with the reason."""
        self._contents, self._needed = contents, needed

    def upload(self, requests: Iterator[store_pb2.UploadRequest]) -> store_pb2.UploadResponse:
        first = next(requests, None)
        if first is None or not first.HasField("size"):
            raise InputError("The first message of an upload declares its file_id and size.")
        chunks = (request.chunk for request in itertools.chain([first], requests))
        self._contents.receive(first.file_id, first.size, chunks, first.name)
        return store_pb2.UploadResponse(file_id=first.file_id)

    def download(self, request: store_pb2.DownloadRequest) -> Iterator[store_pb2.DownloadResponse]:
        return (store_pb2.DownloadResponse(chunk=chunk) for chunk in self._contents.chunks(request.file_id))

    def find_missing(self, request: store_pb2.FindMissingRequest) -> store_pb2.FindMissingResponse:
        return store_pb2.FindMissingResponse(
            file_ids=itertools.filterfalse(self._contents.has, request.file_ids)
        )

    def create_folder(self, request: store_pb2.CreateFolderRequest) -> store_pb2.CreateFolderResponse:
        file_ids = {file.name: file.file_id for file in request.files}
        folder_id = self._contents.add_folder(file_ids, request.name)
        self._contents.absorb(file_ids.values())
        return store_pb2.CreateFolderResponse(folder_id=folder_id)

    def list_items(self, request: store_pb2.ListItemsRequest) -> store_pb2.ListItemsResponse:
        items = self._contents.items(request.page_token)
        page = store_pb2.ListItemsResponse(items=itertools.islice(items, _PAGE_SIZE))
        if following := next(items, None):
            page.next_page_token = following.id
        return page

    def delete_item(self, request: store_pb2.DeleteItemRequest) -> store_pb2.DeleteItemResponse:
        if reason := (needed := self._needed()).get(request.id):
            raise InputError(f"{request.id} is kept, since {reason}")
        self._contents.delete(request.id, needed)
        return store_pb2.DeleteItemResponse()
