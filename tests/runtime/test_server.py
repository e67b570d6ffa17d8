"""A real server, called through the schemas alone where that is the point."""

import gzip
import hashlib
import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from brevilex import phonotactics
from brevilex.core.context import Context
from brevilex.core.errors import InputError, ServerError
from brevilex.data.sources import File
from brevilex.runtime.calls import SMALL_INPUT_BYTES
from brevilex.runtime.client import Client
from brevilex.runtime.connection import Connection
from brevilex.v1 import phonotactics_pb2, store_pb2
from brevilex.v1.common_pb2 import Input, Progress, ReadingOptions
from tests.interfaces import brevilex, eventually, made_up_frequencies, running_server, same_everywhere

Code = grpc.StatusCode


def call(address, method, request, response_type=operations_pb2.Operation):
    with grpc.insecure_channel(address) as channel:
        streaming = isinstance(request, list)
        rpc = (channel.stream_unary if streaming else channel.unary_unary)(
            f"/brevilex.v1.{method}", lambda message: message.SerializeToString(), response_type.FromString
        )
        return rpc(iter(request) if streaming else request, timeout=60)


def failure(*arguments):
    with pytest.raises(grpc.RpcError) as error:
        call(*arguments)
    return error.value.code(), error.value.details()


def operations(address):
    return operations_pb2_grpc.OperationsStub(grpc.insecure_channel(address))


def wait_until(address, name, condition):
    stub, request = operations(address), operations_pb2.GetOperationRequest(name=name)
    return eventually(lambda: condition(found := stub.GetOperation(request)) and found)


def is_running(operation):
    return Progress.FromString(operation.metadata.value).step != ""


def analyze(address, resamples):
    lexicon = Input(text=made_up_frequencies(2000))
    request = phonotactics_pb2.PhonotacticsAnalyzeRequest(lexicons=[lexicon], resamples=resamples, folds=0)
    return call(address, "PhonotacticsService/Analyze", request).name


def test_every_interface_gives_the_same(server, tmp_path, inputs):
    (tmp_path / "list.txt").write_text(made_up_frequencies(3000))
    same_everywhere(server, tmp_path / "study", phonotactics.analyze, tmp_path / "list.txt", folds=0, seed=3)
    same_everywhere(server, tmp_path / "model", phonotactics.train, inputs / "tiny_lexicon.txt", order=2)
    same_everywhere(
        server, tmp_path / "scores", phonotactics.score, tmp_path / "model", inputs / "to_score.txt"
    )


def test_a_remote_command_writes_the_local_folder(server, tmp_path, inputs):
    command = ["phonotactics", "train", inputs / "counts.tsv", "--xlsx", "--out"]
    brevilex(*command, tmp_path / "local")
    brevilex(*command, tmp_path / "remote", "--server", server)
    local, remote = ((tmp_path / name / "checksums.sha256").read_text() for name in ("local", "remote"))
    assert local == remote
    assert all(name in local for name in ("report.html", "model.arpa", "results.xlsx"))


def test_files_larger_than_a_message(server):
    rng = random.Random(0)
    words = ["".join(rng.choices("ptkaiu", k=30)) for _ in range(150_000)]
    with Client(server) as client:
        model = client.run(phonotactics.train, words[:100], order=2)
        scores = client.run(phonotactics.score, model, words).scores
    assert scores.equals(phonotactics.score(model, words).scores)


def test_a_quick_call_on_a_large_or_packed_input_runs_apart(tmp_path):
    model = phonotactics.train(["pat", "tap"])
    packed = File("words.gz", gzip.compress(b"pat\n"))
    large = File("words.txt", b"pat\n" * (SMALL_INPUT_BYTES // 4 + 1))
    with running_server(tmp_path, "phonotactics") as (address, process), Client(address) as client:
        for words in (packed, large):
            remote = client.run(phonotactics.score, model, words)
            assert remote.as_folder().files == phonotactics.score(model, words).as_folder().files
        with pytest.raises(InputError, match="damaged compressed file"):
            client.run(phonotactics.score, model, File("cut.gz", packed.data[:-9]))
        assert (list(client.jobs()), list((tmp_path / "partial").iterdir())) == ([], [])

        (worker,) = psutil.Process(process.pid).children()
        worker.suspend()
        with ThreadPoolExecutor() as pool:
            doomed = pool.submit(client.run, phonotactics.score, model, large)
            eventually(lambda: list(tmp_path.glob("partial/*/job")))
            assert client.run(phonotactics.score, model, ["pat"]).words == 1
            worker.kill()
            with pytest.raises(ServerError, match="was killed"):
                doomed.result()
        assert client.run(phonotactics.score, model, ["pat"]).words == 1


def test_grpcurl_trains_and_scores(server, program):
    def grpcurl(method, request):
        command = [program("grpcurl"), "-plaintext", "-d", json.dumps(request), server, method]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    operation = grpcurl(
        "brevilex.v1.PhonotacticsService/Train", {"lexicon": {"text": "ab\nabb\nba\ncab"}, "order": 2}
    )
    while not operation.get("done"):
        operation = grpcurl("google.longrunning.Operations/WaitOperation", {"name": operation["name"]})
    model = {"folder_id": operation["response"]["result"]["folder_id"]}
    answer = grpcurl("brevilex.v1.PhonotacticsService/Score", {"model": model, "words": {"text": "ab"}})
    assert answer["scores"][0]["pic_bits"] == pytest.approx(3.86356, abs=1e-5)


def test_health_of_all_five_services(server):
    check = health_pb2_grpc.HealthStub(grpc.insecure_channel(server)).Check
    for name in ("Compression", "IteratedLearning", "Morphology", "Phonotactics", "Reconstruction"):
        status = check(health_pb2.HealthCheckRequest(service=f"brevilex.v1.{name}Service")).status
        assert status == health_pb2.HealthCheckResponse.SERVING


def test_bad_input_is_an_invalid_argument(server, inputs):
    request = phonotactics_pb2.PhonotacticsTrainRequest(lexicon=Input(text="ab"), order=0)
    assert failure(server, "PhonotacticsService/Train", request) == (
        Code.INVALID_ARGUMENT,
        "--order must be from 1 to 12, not 0.",
    )
    request = phonotactics_pb2.PhonotacticsScoreRequest(reading=ReadingOptions(lowercase=True))
    assert "lowercase does not apply" in failure(server, "PhonotacticsService/Score", request)[1]
    with Client(server) as client:
        with pytest.raises(InputError, match=r"counts_bad.tsv, line 4: count: '-3' is negative"):
            client.run(phonotactics.analyze, inputs / "counts_bad.tsv")
        with pytest.raises(InputError, match="cannot be used"):
            client.run(phonotactics.analyze, [[("a", "1")] * 200 + [("ʃ" * 60, "ʃ" * 60)] * 100])


def test_a_step_that_ends_between_two_looks_is_told_as_done(monkeypatch):
    looks = [operations_pb2.Operation(done=done) for done in (False, False, True)]
    for look, step in zip(looks, "abb", strict=True):
        look.metadata.Pack(Progress(step=step, total=4))
    monkeypatch.setattr(Connection, "rpc", lambda *_: looks.pop(0))
    told = []
    with Client("127.0.0.1:1") as client:
        client.wait("job", Context(on_progress=lambda *step: told.append(step)))
    assert told == [("a", 0, 4), ("a", 4, 4), ("b", 0, 4)]


def test_an_option_from_a_later_version_is_refused(server):
    request = phonotactics_pb2.PhonotacticsTrainRequest(lexicon=Input(text="ab"))
    request.reading.MergeFromString(b"\xf8\x07\x01")  # field 127
    code, message = failure(server, "PhonotacticsService/Train", request)
    assert (code, "Upgrade the server" in message) == (Code.INVALID_ARGUMENT, True)


def test_the_server_opens_no_path(server, inputs):
    path = str(inputs / "tiny_lexicon.txt")
    for lexicon in (Input(name=path), Input(file_id=path), Input(folder_id=str(inputs))):
        request = phonotactics_pb2.PhonotacticsTrainRequest(lexicon=lexicon)
        assert failure(server, "PhonotacticsService/Train", request)[0] == Code.INVALID_ARGUMENT
    with pytest.raises(grpc.RpcError) as error:
        operations(server).GetOperation(operations_pb2.GetOperationRequest(name="operations/.."))
    assert error.value.code() == Code.NOT_FOUND


@pytest.mark.parametrize("sent", [b"pa", b"pit", b"pats"])
def test_an_upload_counts_only_when_whole(server, sent):
    file_id = hashlib.sha256(b"pat").hexdigest()
    upload = [store_pb2.UploadRequest(file_id=file_id, size=3, chunk=sent)]
    assert failure(server, "StoreService/Upload", upload)[0] == Code.INVALID_ARGUMENT
    request = phonotactics_pb2.PhonotacticsTrainRequest(lexicon=Input(file_id=file_id))
    assert failure(server, "PhonotacticsService/Train", request)[0] == Code.NOT_FOUND


def test_operations_are_cancelled_listed_and_deleted(server):
    stub = operations(server)
    names = [analyze(server, 1_000_000) for _ in range(3)]
    wait_until(server, names[0], is_running)
    for name in names:
        stub.CancelOperation(operations_pb2.CancelOperationRequest(name=name))
        assert wait_until(server, name, lambda found: found.done).error.code == Code.CANCELLED.value[0]
    assert wait_until(server, analyze(server, 0), lambda found: found.done).HasField("response")
    stub.DeleteOperation(operations_pb2.DeleteOperationRequest(name=names[1]))
    listed, request = [], operations_pb2.ListOperationsRequest(page_size=2)
    while not listed or request.page_token:
        page = stub.ListOperations(request)
        listed += [operation.name for operation in page.operations]
        request.page_token = page.next_page_token
    assert [name for name in listed if name in names] == [names[0], names[2]]


def test_a_service_that_is_not_offered(tmp_path):
    with running_server(tmp_path, "morphology") as (address, _), Client(address) as client:
        with pytest.raises(ServerError, match="does not offer"):
            client.run(phonotactics.train, ["pat"])
        assert "Cannot listen" in brevilex("serve", "--listen", address, "--store", tmp_path, status=1).stderr
    with Client(address) as client, pytest.raises(ServerError, match="No usable server"):
        client.run(phonotactics.train, ["pat"])


def test_listening_beyond_loopback_is_refused(tmp_path):
    assert (
        "--allow-insecure" in brevilex("serve", "--listen", "0.0.0.0:0", "--store", tmp_path, status=1).stderr
    )
