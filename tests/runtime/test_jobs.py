"""What the store holds after races and failures, which are staged here step by step."""

import pytest
from google.longrunning.operations_pb2 import DeleteOperationRequest
from google.protobuf.empty_pb2 import Empty

from brevilex.core import compiling, kernels
from brevilex.core.errors import CancelledError
from brevilex.runtime import records
from brevilex.runtime.contents import Contents, ids_of
from brevilex.runtime.execution import Executor
from brevilex.runtime.records import Record
from brevilex.runtime.status import CrashError
from brevilex.runtime.store import StoreFullError, prepare_store
from brevilex.runtime.worker import run_job
from tests.interfaces import eventually
from tests.runtime.replicas import Replica

WORDS, SAME = {"text": "pat"}, {"request_id": "same"}


@pytest.fixture
def replicas(tmp_path):
    return [Replica(prepare_store(str(tmp_path))) for _ in range(2)]


def before_the_job_is_stored(replica, happening):
    create = replica.queue.store.create

    def create_late(key, data):
        if key.endswith("/job"):
            happening(key.removesuffix("/job"))
        return create(key, data)

    replica.queue.store.create = create_late


def test_a_replica_that_finds_the_store_full_strands_no_rivals_job(replicas):
    first, second = replicas
    accepted = []

    def lose_the_last_room(_):
        accepted.append(second.train(WORDS, run=SAME))
        raise StoreFullError

    before_the_job_is_stored(first, lose_the_last_room)
    with pytest.raises(StoreFullError):
        first.train(WORDS, run=SAME)
    assert list(second.queue.scan()) == accepted


def test_an_entry_withdrawn_as_its_job_comes_is_put_back(replicas):
    first, second = replicas
    before_the_job_is_stored(first, second.queue.withdraw)
    name = first.train(WORDS, run=SAME)
    assert list(second.queue.scan()) == [name]
    second.queue.withdraw(name)
    assert list(second.queue.scan()) == [name]


@pytest.mark.parametrize("ending", [CrashError("It crashed."), CancelledError()])
def test_a_job_that_ends_badly_leaves_no_checkpoint(replicas, ending):
    record = Record(replicas[0].queue.store, replicas[0].train(WORDS))
    record.save("network", b"weights")
    assert record.load("network") == b"weights"
    record.finish(ending)
    assert record.load("network") is None
    record.save("network", b"from a process that has not heard yet")
    assert record.load("network") is None
    replicas[0].jobs.delete_operation(DeleteOperationRequest(name=record.name))
    record.save("network", b"from a process that has still not heard")
    assert record.load("network") is None


def test_another_version_does_not_resume_from_a_checkpoint(replicas, monkeypatch):
    record = Record(replicas[0].queue.store, replicas[0].train(WORDS))
    record.save("network", b"weights")
    monkeypatch.setattr(records, "VERSION", "99")
    assert record.load("network") is None


def test_a_deletion_spares_a_result_that_is_stored_meanwhile(tmp_path):
    store, rival = prepare_store(str(tmp_path)), Contents(prepare_store(str(tmp_path)))
    old, other, new = {"a": b"shared"}, {"b": b"other"}, {"c": b"shared"}
    old_id, other_id = (rival.add_files(files, ids_of(files), "") for files in (old, other))
    get = store.get

    def get_slowly(key):
        if key == f"items/{other_id}":
            rival.add_files(new, ids_of(new), "")
        return get(key)

    store.get = get_slowly
    Contents(store).delete(old_id, [])
    assert (rival.has(old_id), rival.read(ids_of(new)["c"])) == (False, b"shared")


def test_hidden_files_in_a_folder_are_no_keys(tmp_path):
    contents = Contents(prepare_store(str(tmp_path)))
    folder_id = contents.add_folder({"a": contents.add(b"x")}, "")
    (tmp_path / "items/.DS_Store").touch()
    assert [item.id for item in contents.items()] == [folder_id]


def test_a_job_shows_that_it_compiles_and_then_its_step_again(replicas, monkeypatch, tmp_path):
    def end_once_shown(kernel, end=compiling.end):
        eventually(lambda: record.progress().step == "Compiling inner loops", seconds=30)
        end(kernel)

    def compile_and_look(_, method, request, context, keep):
        for step in ("Counting", "Scoring"):
            context.on_progress(step, 0, 1)
            kernels.kernel(lambda value: value)(next(types))
            eventually(lambda step=step: record.progress().step == step, seconds=30)
        return Empty()

    monkeypatch.setattr(compiling, "end", end_once_shown)
    monkeypatch.setattr(Executor, "run", compile_and_look)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "kernels"))
    types = iter([1, 1.5, 1j, True])  # each needs compiling
    for _ in range(2):
        record = Record(replicas[0].queue.store, replicas[0].train(WORDS))
        run_job(record.store.location, record.name, 1)
        assert record.final().HasField("response")
