"""After each fault, a job gives the files of an undisturbed local run."""

import gzip
import hashlib
import json
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest

from brevilex import phonotactics
from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.client import Client
from brevilex.v1.store_pb2 import UploadRequest
from tests.cluster.following import ENDLESS, files_of, metric, until_done, until_running
from tests.cluster.parts import S3_SECRET
from tests.interfaces import BREVILEX, eventually, running_server, serving

Code = grpc.StatusCode


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_job_outlives_its_service(bucket, study, ending):
    with running_server(bucket, "phonotactics") as (address, process), Client(address) as client:
        until_running(client, name := study.submit(client))
        workers = psutil.Process(process.pid).children()
        getattr(process, ending)()
        assert (process.wait() == 0) == (ending == "terminate")
    eventually(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))
    with (
        running_server(bucket, "phonotactics", stderr=subprocess.PIPE) as (address, process),
        Client(address) as client,
    ):
        assert files_of(client, name) == study.files
        assert json.loads(process.stderr.readline())["attempt"] == 2


def test_the_store_is_away_for_ten_seconds(minio, bucket, study, tmp_path):
    with (
        (tmp_path / "log").open("w") as log,
        running_server(bucket, "phonotactics", stderr=log) as (address, _),
        Client(address) as client,
    ):
        until_running(client, name := study.submit(client))
        minio.kill()
        back = threading.Timer(10, minio.start)
        back.start()
        try:
            assert client.result(name).as_folder().files == study.files
        finally:
            back.join()
    assert S3_SECRET not in (tmp_path / "log").read_text()
    assert (tmp_path / "log").read_text().count("A job started") == 1


def test_a_client_is_cut_off_mid_upload(bucket, study):
    data, cut = study.path.read_bytes(), threading.Event()

    def half():
        yield UploadRequest(file_id=hashlib.sha256(data).hexdigest(), size=len(data), chunk=data[:9000])
        cut.wait()

    flags = "phonotactics", "--metrics-listen", "127.0.0.1:0"
    with running_server(bucket, *flags) as (address, process), Client(address) as client:
        with grpc.insecure_channel(address) as channel:
            rpc = channel.stream_unary("/brevilex.v1.StoreService/Upload", UploadRequest.SerializeToString)
            upload = rpc.future(half())
            grpc.channel_ready_future(channel).result(60)
            time.sleep(0.5)
            assert not upload.done()
        cut.set()
        eventually(lambda: metric(process, "brevilex_rpc_seconds_count", method="StoreService/Upload"))
        assert not list(client.store.items())
        assert files_of(client, study.submit(client)) == study.files


def test_racing_submissions_make_one_operation(bucket, study):
    with (
        running_server(bucket, "phonotactics") as (first, _),
        running_server(bucket, "phonotactics") as (second, _),
        ThreadPoolExecutor(8) as pool,
        Client(second) as client,
    ):
        together = threading.Barrier(8)

        def submit(address):
            with Client(address) as racer:
                together.wait()
                return study.submit(racer, request_id="thesis/../ʃ")

        (name,) = set(pool.map(submit, [first, second] * 4))
        assert files_of(client, name) == study.files
        assert study.submit(client, request_id="thesis/../ʃ") == name
        with pytest.raises(InputError, match="a different request"):
            study.submit(client, request_id="thesis/../ʃ", seed=1)
        assert [operation.name for operation in client.jobs()] == [name]


def test_a_job_that_crashes_or_runs_out_of_memory_fails_alone(tmp_path, study):
    (huge := tmp_path / "huge.txt.gz").write_bytes(gzip.compress(b"pat\n" * 2**18) * 1000)
    flags = "phonotactics", "--memory", 1200
    with running_server(tmp_path / "store", *flags) as (address, process), Client(address) as client:
        until_running(client, doomed := study.submit(client, **ENDLESS))
        (worker,) = psutil.Process(process.pid).children()
        until_running(client, bystander := study.submit(client))
        worker.send_signal(signal.SIGSEGV)
        error = until_done(client, doomed).error
        assert error.code == Code.INTERNAL.value[0]
        assert "crashed (Segmentation fault" in error.message
        error = until_done(client, client.submit(phonotactics.train, huge)).error
        assert error.code == Code.RESOURCE_EXHAUSTED.value[0]
        assert "ran out of memory" in error.message
        assert files_of(client, bystander) == study.files


@pytest.fixture
def small_disk(tmp_path, program):
    """Goes before a command, which then finds a disk of 1 MiB at `tmp_path / "disk"`."""
    (disk := tmp_path / "disk").mkdir()
    mount = [program("unshare"), "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', disk]
    if subprocess.run([*mount, "true"]).returncode:
        pytest.skip("needs the right to mount a small disk in a namespace")
    return mount


def test_a_full_disk_stops_a_sweep(tmp_path, study, small_disk):
    spec = {"command": "phonotactics train", "options": {"lexicon": str(study.path)}}
    (tmp_path / "sweep.yaml").write_text(json.dumps(spec | {"grid": {"seed": list(range(20))}}))
    sweep = [BREVILEX, "sweep", "sweep.yaml", "--store", "disk", "--jobs", "1"]
    done = subprocess.run([*small_disk, *sweep], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert "disk: The store is full" in done.stderr.splitlines()[-1]


def test_a_full_disk_damages_nothing(tmp_path, study, small_disk):
    serve = [BREVILEX, "serve", "phonotactics", "--listen", "127.0.0.1:0", "--store", tmp_path / "disk"]
    rng = random.Random(0)
    words = ["".join(rng.choices("ptkmnaiu", k=12)) for _ in range(100_000)]
    with serving([*small_disk, *serve]) as (address, _), Client(address) as client:
        until_done(client, earlier := study.submit(client))
        with pytest.raises(ServerError, match="The store is full"):
            client.run(phonotactics.train, words)  # the upload does not fit
        with pytest.raises(ServerError, match="The store is full"):
            client.run(phonotactics.train, words[:20_000], order=9)  # the model does not
        assert files_of(client, earlier) == study.files
        assert client.run(phonotactics.train, ["pat", "tap"]).forms == 2
