"""One server as an operator runs it: TLS, a token, a bounded queue, health, metrics and logs."""

import json
import subprocess
import time

import grpc
import pytest
import trustme
from google.longrunning import operations_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc

from brevilex import phonotactics
from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.client import Client
from brevilex.v1 import jobs_pb2, phonotactics_pb2, store_pb2
from brevilex.v1.common_pb2 import Input
from tests.cluster.following import ENDLESS, metric, until_running
from tests.cluster.parts import free_port, http_get
from tests.interfaces import brevilex, eventually, running_server

TOKEN = "token-of-the-tests"
Code = grpc.StatusCode


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("service"), trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    flags = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem", "--jobs", 1, "--queue", 2]
    flags += ["--health-listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        patch.setenv("BREVILEX_TOKEN", TOKEN)
        patch.setenv("BREVILEX_CA_FILE", str(folder / "ca.pem"))
        with running_server(folder / "store", "phonotactics", *flags, stderr=log) as (address, process):
            process.address, process.folder = address, folder
            yield process


@pytest.fixture
def client(service):
    with Client(service.address) as connected:
        yield connected
        for operation in connected.jobs():
            connected.cancel(operation.name)


def secure_channel(service):
    roots = grpc.ssl_channel_credentials((service.folder / "ca.pem").read_bytes())
    return grpc.secure_channel(service.address, roots)


def code_of(channel, path, header=None, request=b""):
    metadata = [("authorization", header)] if header else []
    call = channel.stream_stream(path)(iter([request]), metadata=metadata, timeout=60)
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


def test_every_rpc_needs_tls_and_the_token(service):
    schemas = [module.DESCRIPTOR for module in (store_pb2, jobs_pb2, phonotactics_pb2, health_pb2)]
    paths = [
        f"/{described.full_name}/{method.name}"
        for schema in [*schemas, operations_pb2.Operation.DESCRIPTOR.file]
        for described in schema.services_by_name.values()
        for method in described.methods
    ]
    reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    with secure_channel(service) as channel:
        for header in (None, "Bearer wrong", f"Bearer {TOKEN}x", TOKEN):
            assert {code_of(channel, path, header) for path in [*paths, reflection]} == {Code.UNAUTHENTICATED}
        assert code_of(channel, reflection, f"Bearer {TOKEN}") == Code.OK
    with grpc.insecure_channel(service.address) as channel:
        assert code_of(channel, reflection, f"Bearer {TOKEN}") == Code.UNAVAILABLE
    with grpc.insecure_channel(service.ports["health"]) as channel:
        served = {path for path in [*paths, reflection] if "Watch" not in path}
        served = {path for path in served if code_of(channel, path) != Code.UNIMPLEMENTED}
        assert "/grpc.health.v1.Health/Check" in served
        assert all(path.startswith("/grpc.health.") for path in served)
    assert metric(service, "brevilex_rpc_total", method="other", code="UNAUTHENTICATED") > len(paths)


def test_beyond_loopback_a_token_alone_is_refused(service, tmp_path):
    assert "--tls-cert" in brevilex("serve", "--listen", "0.0.0.0:0", "--store", tmp_path, status=1).stderr


def test_a_full_queue_refuses_jobs_and_nothing_else(service, client, study):
    model = phonotactics.train(["pat", "tap"])
    names = [study.submit(client, **ENDLESS, request_id=f"queued {number}") for number in range(2)]
    until_running(client, names[0])
    with secure_channel(service) as channel:
        request = phonotactics_pb2.PhonotacticsTrainRequest(lexicon=Input(text="pat")).SerializeToString()
        refusal = code_of(channel, "/brevilex.v1.PhonotacticsService/Train", f"Bearer {TOKEN}", request)
    assert refusal == Code.RESOURCE_EXHAUSTED
    assert study.submit(client, **ENDLESS, request_id="queued 1") == names[1]
    assert (metric(service, "brevilex_jobs", state="running"), metric(service, "brevilex_queue_depth")) == (
        1,
        1,
    )
    with pytest.raises(InputError, match="needs"):
        client.store.delete(next(item.id for item in client.store.items() if item.name == "list.txt"))
    with secure_channel(service) as busy, grpc.insecure_channel(service.ports["health"]) as channel:
        wait = busy.unary_unary("/google.longrunning.Operations/WaitOperation")
        request = operations_pb2.WaitOperationRequest(name=names[0]).SerializeToString()
        waiters = [wait.future(request, metadata=[("authorization", f"Bearer {TOKEN}")]) for _ in range(200)]
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=10)
        assert health.status == health.SERVING
        assert client.run(phonotactics.score, model, ["pa"]).words == 1
        assert not all(waiter.done() for waiter in waiters)


def test_the_jobs_commands(service, client, study, tmp_path):
    def run(*words, **options):
        return brevilex(*words, "--server", service.address, **options)

    phonotactics.train(["pat", "tap"]).save(tmp_path / "model", report=False)
    quick = "phonotactics", "score", tmp_path / "model", "-", "--no-report"
    job = run(*quick, "--detach", input="pa\n").stdout.strip()
    assert "succeeded" in run("jobs", "watch", job).stdout
    run("jobs", "fetch", job, "--out", tmp_path / "remote")
    expected = phonotactics.score(tmp_path / "model", ["pa"]).scores
    assert phonotactics.Scores.load(tmp_path / "remote").scores.equals(expected)

    until_running(client, endless := study.submit(client, **ENDLESS))
    assert json.loads(run("jobs", "show", endless, "--json").stdout)["state"] == "running"
    assert "cancelled" in run("jobs", "cancel", endless).stdout
    last_two = run("jobs", "list").stdout.splitlines()[-2:]
    assert [line.split()[2:4] for line in last_two] == [["score", "succeeded"], ["analyze", "cancelled"]]
    with pytest.raises(ServerError, match="cancelled"):
        client.result(endless)

    entries = [json.loads(line) for line in (service.folder / "log").read_text().splitlines()]
    about = [entry["message"] for entry in entries if entry.get("operation") == f"operations/{job}"]
    assert sorted(about) == ["A job ended", "A job started", "A job was accepted"]
    written = [path.read_bytes() for path in service.folder.rglob("*") if path.is_file()]
    assert TOKEN.encode() not in b"".join([*written, http_get(f"http://{service.ports['metrics']}").data])


def test_prometheus_scrapes_a_job_in_training(service, client, study, program, tmp_path):
    pytest.importorskip("torch")
    name = client.submit(phonotactics.train, study.path, model="rnn", epochs=1000, folds=2)
    target = {"job_name": "brevilex", "static_configs": [{"targets": [service.ports["metrics"]]}]}
    (tmp_path / "config").write_text(
        json.dumps({"global": {"scrape_interval": "2s"}, "scrape_configs": [target]})
    )
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={tmp_path / 'config'}", f"--storage.tsdb.path={tmp_path / 'data'}"]

    def query(expression):
        answer = http_get(f"http://{address}/api/v1/query", fields={"query": expression})
        return answer and [float(series["value"][1]) for series in answer.json()["data"]["result"]]

    with subprocess.Popen([program("prometheus"), *flags, f"--web.listen-address={address}"]) as prometheus:
        try:
            training = '{command="phonotactics train"}'
            assert 0 < eventually(lambda: query(f"brevilex_training_loss{training}"))[0] < 1000
            assert 0 < query(f"brevilex_job_progress_ratio{training}")[0] < 1
            assert (
                abs(query(f"brevilex_job_last_heartbeat_timestamp_seconds{training}")[0] - time.time()) < 60
            )
            assert query('brevilex_jobs{state="running"}') == [1]
            assert query('brevilex_rpc_seconds_count{method="JobService/Submit"}')[0] >= 1
            exposed = http_get(f"http://{service.ports['metrics']}").data
            subprocess.run([program("promtool"), "check", "metrics"], input=exposed, check=True)
            assert name.removeprefix("operations/").encode() not in exposed
            client.cancel(name)
            cancelled = 'brevilex_jobs_finished_total{command="phonotactics train",outcome="cancelled"}'
            eventually(lambda: query(cancelled) == [1])
        finally:
            prometheus.kill()
