"""Write what later versions are held to: `python -m tests.runtime.stored.make [store] [schemas]`.

The store of a released format is never made again. The schemas are, at each release.
"""

import importlib
import pkgutil
import shutil
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

import brevilex.v1
from brevilex.data.sources import File
from brevilex.runtime.contents import Contents
from brevilex.runtime.formats import FORMAT
from brevilex.runtime.store import prepare_store
from brevilex.runtime.worker import run_job
from tests.runtime.replicas import Replica

HERE = Path(__file__).parent
RELEASED_SCHEMAS = HERE / "released.binpb"


def store():
    """A job that succeeded, one that failed, and one that is still queued."""
    shutil.rmtree(folder := HERE / f"format-{FORMAT}", ignore_errors=True)
    replica = Replica(keys := prepare_store(str(folder)))
    words = Contents(keys).add_input(File("words.txt", b"ab\nabb\nba\ncab\n"))
    for lexicon in (words, {"name": "empty.txt", "text": ""}):
        run_job(keys.location, name := replica.train(lexicon, order=2), 1, node="node")
        replica.queue.retire(name)
    replica.train(words, order=3, run={"request_id": "queued"})


def current_schemas():
    files = {}

    def add(schema):
        for imported in schema.dependencies:
            add(imported)
        files[schema.name] = schema

    for module in pkgutil.iter_modules(brevilex.v1.__path__):
        add(importlib.import_module(f"brevilex.v1.{module.name}").DESCRIPTOR)
    described = FileDescriptorSet()
    for schema in files.values():
        schema.CopyToProto(described.file.add())
    return described.SerializeToString(deterministic=True)


def schemas():
    RELEASED_SCHEMAS.write_bytes(current_schemas())


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"store": store, "schemas": schemas}[part]()
