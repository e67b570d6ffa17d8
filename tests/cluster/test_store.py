"""One contract for the folder and for S3, and what replicas share through it."""

import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from brevilex import phonotactics
from brevilex.core.errors import InputError
from brevilex.runtime.client import Client
from brevilex.runtime.contents import Contents
from brevilex.runtime.store import NotFoundError, StoreError, open_store, prepare_store
from brevilex.v1.common_pb2 import Input
from brevilex.v1.phonotactics_pb2 import PhonotacticsScoreRequest, PhonotacticsScoreResponse
from tests.interfaces import brevilex, made_up_frequencies, running_server
from tests.runtime.test_server import call


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return prepare_store(
        request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path / "store")
    )


def test_keys_are_written_listed_and_deleted(store):
    assert (store.get("a/b"), store.size("a/b"), store.names("a")) == (None, None, [])
    for key in ("a/ʃ x", "a/c/d", "a/c/e", "a/b", "ab/f"):
        store.put(key, [b"old"])
    store.put("a/b", [b"ne", b"wer"])
    store.put("a/empty", [])
    assert (store.get("a/b"), store.size("a/b"), store.get("a/empty")) == (b"newer", 5, b"")
    assert store.names("a") == ["b", "c", "empty", "ʃ x"]
    for key in ("a/c", "a/b", "a/never"):
        store.delete(key)
    assert store.names("a") == ["empty", "ʃ x"]
    store.delete("a")
    assert (store.names("a"), store.get("ab/f")) == ([], b"old")


def test_a_large_value_comes_back_in_chunks(store):
    data = random.Random(0).randbytes(9 * 2**20 + 1)
    store.put("large", [data])
    chunks = list(store.chunks("large"))
    assert b"".join(chunks) == data
    assert max(map(len, chunks)) == 2**20


def test_of_racing_creators_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        for race in range(10):
            won = list(pool.map(store.create, [f"race/{race}"] * 8, [bytes([n]) for n in range(8)]))
            assert sum(won) == 1
            assert store.get(f"race/{race}") == bytes([won.index(True)])


@pytest.mark.parametrize("sent", [b"pa", b"pit", b"pats"])
def test_an_upload_counts_only_as_declared(store, sent):
    contents, file_id = Contents(store), hashlib.sha256(b"pat").hexdigest()
    with pytest.raises(InputError, match="size and SHA-256"):
        contents.receive(file_id, 3, [sent], "words")
    assert not contents.has(file_id)
    contents.receive(file_id, 3, [b"p", b"at"], "words")
    with pytest.raises(InputError, match="size and SHA-256"):
        contents.receive(file_id, 3, [sent], "words")
    assert contents.read(file_id) == b"pat"


@pytest.mark.parametrize("name", ["../out", "a/../../out", "/out", "a\\..\\..\\out", "a//b", ""])
def test_names_stay_inside(store, name):
    with pytest.raises(InputError):
        store.put(name, [b"x"])
    contents = Contents(store)
    with pytest.raises(InputError):
        contents.add_folder({name: contents.add(b"x")}, "folder")


def test_deleting_an_item_spares_shared_files(store):
    contents = Contents(store)
    shared, own, needed = (contents.add(data) for data in (b"shared", b"own", b"needed"))
    first = contents.add_folder({"a": shared, "b": own, "c": needed}, "first")
    second = contents.add_folder({"a": shared}, "second")
    contents.read_folder(first, "cached")
    contents.delete(first, [needed])
    assert [contents.has(file_id) for file_id in (shared, own, needed)] == [True, False, True]
    assert [item.id for item in contents.items()] == [second]
    with pytest.raises(NotFoundError):
        contents.read_folder(first, "cached")


def test_wrong_credentials_are_named_at_once(bucket, monkeypatch):
    prepare_store(bucket)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(StoreError, match="SignatureDoesNotMatch"):
        open_store(bucket).get("a")


def test_a_model_is_trained_by_one_replica_served_by_another_and_deleted(bucket, tmp_path):
    (lexicon := tmp_path / "list.txt").write_text(made_up_frequencies(2000))
    with running_server(bucket, "phonotactics") as (first, _), Client(first) as client:
        model = client.run(phonotactics.train, lexicon)
    with running_server(bucket, "phonotactics") as (second, _), Client(second) as client:
        items = json.loads(brevilex("store", "list", "--json", "--server", second).stdout)
        named = [(item["kind"], item["name"]) for item in items]
        assert named == [("dataset", "list.txt"), ("model", "phonotactics train list.txt")]
        expected = phonotactics.score(model, ["pata"]).scores["pic_bits"][0]
        assert score(second, items[1]["id"]).scores[0].pic_bits == expected
        brevilex("store", "fetch", items[1]["id"], "--out", tmp_path / "model", "--server", second)
        assert phonotactics.Model.load(tmp_path / "model").as_folder().files == model.as_folder().files

        brevilex("store", "delete", *(item["id"] for item in items), "--server", second)
        client.delete_job(next(client.jobs()).name)
        assert not [*client.store.items(), *client.jobs(), *open_store(bucket).names("files")]


def score(address, folder_id):
    request = PhonotacticsScoreRequest(model=Input(folder_id=folder_id), words=Input(text="pata"))
    return call(address, "PhonotacticsService/Score", request, PhonotacticsScoreResponse)
