"""A store in an S3 bucket. The endpoint and the credentials come from the environment alone."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, cast
from urllib.parse import urlsplit

import minio
import minio.error
import minio.helpers
import urllib3

from brevilex.core.errors import InputError
from brevilex.runtime.store import CHUNK_BYTES, StoreError, StoreFullError, checked_key

_RANGE_BYTES = 8 * CHUNK_BYTES
_FULL = {"XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded"}
_PASSING = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted"}


class S3Store:
    def __init__(self, location: str, patience: float) -> None:
        self.location, self._patience = location.rstrip("/"), patience
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        self._prefix = f"{checked_key(prefix)}/" if prefix else ""
        endpoint = urlsplit(os.environ.get("BREVILEX_S3_ENDPOINT") or "https://s3.amazonaws.com")
        keys = [os.environ.get(name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
        if not all(keys) or "@" in self._bucket + endpoint.netloc:
            raise InputError("Give an S3 store's credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        if endpoint.scheme not in ("http", "https") or not endpoint.netloc or endpoint.path.strip("/"):
            raise InputError(
                "BREVILEX_S3_ENDPOINT must be a URL with no path, such as https://s3.example.org."
            )
        self._host = endpoint.netloc
        self._http = urllib3.PoolManager(
            maxsize=16, retries=False, timeout=urllib3.Timeout(connect=5, read=60)
        )
        try:
            minio.helpers.check_bucket_name(self._bucket)
            self._client = minio.Minio(
                endpoint=self._host,
                access_key=keys[0],
                secret_key=keys[1],
                session_token=os.environ.get("AWS_SESSION_TOKEN") or None,
                secure=endpoint.scheme == "https",
                region=os.environ.get("AWS_REGION") or None,
                http_client=self._http,
            )
        except ValueError as error:
            raise InputError(f"Cannot use {location} as the store: {error}.") from None

    def prepare(self) -> None:
        def make() -> None:
            try:
                if not self._client.bucket_exists(bucket_name=self._bucket):
                    self._client.make_bucket(bucket_name=self._bucket)
            except minio.S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":  # another replica was first
                    raise

        self._patiently(make)

    def size(self, key: str) -> int | None:
        name = self._name(key)
        return self._found(lambda: self._client.stat_object(bucket_name=self._bucket, object_name=name).size)

    def get(self, key: str) -> bytes | None:
        return self._found(partial(self._read, key, 0, 0))

    def chunks(self, key: str) -> Iterator[bytes]:
        for offset in range(0, self.size(key) or 0, _RANGE_BYTES):
            data = self._patiently(partial(self._read, key, offset, _RANGE_BYTES))
            yield from (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))

    def put(self, key: str, chunks: Iterable[bytes]) -> None:
        name = self._name(key)
        # Held here until it is whole, so that it can be sent again.
        with tempfile.SpooledTemporaryFile(_RANGE_BYTES) as spool:
            try:
                length = sum(map(spool.write, chunks))
            except OSError as error:
                raise StoreFullError(
                    f"The temporary folder cannot hold the file: {error.strerror}."
                ) from None

            def send() -> None:
                spool.seek(0)
                self._client.put_object(
                    bucket_name=self._bucket, object_name=name, data=cast(BinaryIO, spool), length=length
                )

            self._patiently(send)

    def create(self, key: str, data: bytes) -> bool:
        name, tries = self._name(key), 0

        def send() -> bool:
            nonlocal tries
            tries += 1
            # put_object would turn the condition into metadata, and overwrite.
            url = self._client.presigned_put_object(bucket_name=self._bucket, object_name=name)
            headers = {"If-None-Match": "*", "Connection": "close"}
            response = self._http.request("PUT", url, body=data, headers=headers, redirect=False)
            if response.status in (200, 412):
                return response.status == 200
            if b"<Code>" in response.data:
                raise minio.S3Error.fromxml(response)
            raise minio.error.ServerError("The write failed", response.status)

        # A try whose answer was lost may have been the one that won.
        return self._patiently(send) or (tries > 1 and self.get(key) == data)

    def names(self, prefix: str) -> list[str]:
        under = f"{self._name(prefix)}/"
        return sorted({name.removeprefix(under).rstrip("/") for name in self._list(under, recursive=False)})

    def delete(self, key: str) -> None:
        for name in [*self._list(f"{self._name(key)}/", recursive=True), self._name(key)]:
            self._patiently(partial(self._client.remove_object, bucket_name=self._bucket, object_name=name))

    def _name(self, key: str) -> str:
        return self._prefix + checked_key(key)

    def _list(self, prefix: str, *, recursive: bool) -> list[str]:
        listing = partial(self._client.list_objects, bucket_name=self._bucket, prefix=prefix)
        return self._patiently(lambda: [str(item.object_name) for item in listing(recursive=recursive)])

    def _read(self, key: str, offset: int, length: int) -> bytes:
        response = self._client.get_object(
            bucket_name=self._bucket, object_name=self._name(key), offset=offset, length=length
        )
        try:
            return response.read()
        finally:
            response.release_conn()

    def _found[Outcome](self, request: Callable[[], Outcome]) -> Outcome | None:
        def find() -> Outcome | None:
            try:
                return request()
            except minio.S3Error as error:
                if error.code == "NoSuchKey":
                    return None
                raise

        return self._patiently(find)

    def _patiently[Outcome](self, request: Callable[[], Outcome]) -> Outcome:
        """The libraries' messages are dropped, since they can hold a signed URL."""
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                return request()
            except minio.S3Error as error:
                if error.code in _FULL:
                    raise StoreFullError from None
                cause = str(error.code)
                if error.response.status < 500 and cause not in _PASSING:
                    raise StoreError(f"The store {self.location} refused a request: {cause}.") from None
            except (urllib3.exceptions.HTTPError, minio.error.MinioException) as error:
                cause = type(error).__name__
            if time.monotonic() > deadline:
                raise StoreError(f"The store at {self._host} does not answer ({cause}).")
            time.sleep(pause)
            pause = min(2 * pause, 2)
