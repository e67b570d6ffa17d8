"""What the store holds after races and failures, which are staged here step by step."""

import pytest

from brevilex.core.errors import CancelledError
from brevilex.runtime.records import Record
from brevilex.runtime.status import CrashError
from brevilex.runtime.store import StoreFullError, prepare_store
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
