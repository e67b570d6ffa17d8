"""Every version opens the stores of earlier ones, spares those of later ones, and keeps the schemas."""

import shutil
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from brevilex import phonotactics
from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.client import Client
from brevilex.runtime.formats import FORMAT, FormatError
from brevilex.runtime.store import prepare_store
from brevilex.runtime.sweeps.plans import needed_items, running_sweeps
from tests.interfaces import brevilex, running_server
from tests.runtime.stored.make import HERE, RELEASED_SCHEMAS, current_schemas

NEWER = b"brevilex %d\n\xff and anything at all" % (FORMAT + 1)
REFUSAL = f"has format {FORMAT + 1}.*Upgrade Brevilex"


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(HERE / "format-1", tmp_path / "store")


def test_a_server_opens_a_store_of_format_1(store):
    with running_server(store, "phonotactics") as (address, _), Client(address) as client:
        finished, failed, queued = (operation.name for operation in client.jobs())
        with pytest.raises(InputError, match=r"empty\.txt"):
            client.result(failed)
        model, later = client.result(finished), client.result(queued)
        assert (later.forms, later.options["order"]) == (4, 3)
        scores = client.run(phonotactics.score, model, ["ab"]).scores
        assert scores["pic_bits"][0] == pytest.approx(3.86356, abs=1e-5)
        items = sorted(client.store.items(), key=lambda item: item.create_time.ToNanoseconds())
        assert [item.kind for item in items][:3] == ["dataset", "model", "model"]
        assert model.as_folder().files.items() <= client.store.download_folder(items[1].id).items()
        rows = brevilex("jobs", "list", "--server", address).stdout.splitlines()[1:]
        assert [row.split()[3] for row in rows] == ["succeeded", "failed", "succeeded"]
        client.delete_job(queued)
        assert not list((store / "requests").iterdir())


def test_records_of_a_newer_format_are_refused_and_kept(store):
    finished, _, queued = sorted((store / "operations").iterdir())
    item, other_item = sorted((store / "items").iterdir())
    for path in (finished / "final", queued / "job", item):
        path.write_bytes(NEWER)
    before = {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}
    with running_server(store, "phonotactics") as (address, _), Client(address) as client:
        assert client.run(phonotactics.train, ["pat", "tap"]).forms == 2
        for job in (finished, queued):
            for ask in (client.result, client.cancel, client.delete_job):
                with pytest.raises(ServerError, match=REFUSAL):
                    ask(f"operations/{job.name}")
        for kept in (item, other_item):
            with pytest.raises(ServerError, match=REFUSAL):
                client.store.delete(kept.name)
        assert [found.id for found in client.store.items() if found.kind == "unreadable"] == [item.name]
        listed = brevilex("jobs", "list", "--server", address)
    assert listed.stdout.count("unreadable") == 2
    assert "Upgrade Brevilex" in listed.stderr
    assert {path: path.read_bytes() for path in before} == before
    assert [entry.suffix for entry in (store / "queue").glob(f"{queued.name}.*")] == [".0"]


def test_a_sweep_or_a_store_of_a_newer_format(store):
    keys = prepare_store(str(store))
    keys.put("running-sweeps/a", [NEWER])
    assert not list(running_sweeps(keys))
    with pytest.raises(FormatError, match=REFUSAL):
        needed_items(keys)
    keys.put("format", [NEWER])
    with pytest.raises(FormatError, match=REFUSAL):
        prepare_store(str(store))


def test_the_released_schemas_still_hold(program, tmp_path):
    def breaks(schemas):
        (tmp_path / "current.binpb").write_bytes(schemas)
        command = [program("buf"), "breaking", "current.binpb", "--against", RELEASED_SCHEMAS]
        done = subprocess.run([*command, "--path", "brevilex"], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert breaks(current_schemas()) == ""
    renumbered = FileDescriptorSet.FromString(current_schemas())
    common = next(schema for schema in renumbered.file if schema.name.endswith("v1/common.proto"))
    common.message_type[0].field[0].number = 99
    assert 'field "1" with name "name" on message "Input" was deleted' in breaks(
        renumbered.SerializeToString()
    )
