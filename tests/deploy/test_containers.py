"""No pod can run beside a bare API server, so each container's command runs here, and gets real requests."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import pytest
import yaml

from brevilex import compression, iterated_learning, morphology, phonotactics, reconstruction
from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.client import Client
from tests.cluster.parts import http_get
from tests.deploy.containers import Machine, Node, is_serving
from tests.deploy.image import PATH, instructions
from tests.deploy.kubernetes import ROOT, SERVICES, spare_port
from tests.interfaces import brevilex, eventually

WORDS = ["ab", "abb", "ba", "cab"]
AB_BITS = 3.86356  # under a bigram model of WORDS
SYSTEMS = "system\te_complexity\ti_complexity\n" + "".join(f"s{n}\t{n}\t{1 / n:.3f}\n" for n in range(2, 14))
COGNATES = "id\tProto\tNorth\tSouth\n" + "".join(
    f"{a}{b}{v}\t{a} {v} {b} a\t{a} {v} {b}\t{a} {v} {b} o\n" for a in "ptk" for b in "mnl" for v in "iu"
)
REQUESTS = {
    "compression": (compression.learn, "\n".join(WORDS), {}),
    "iterated-learning": (
        iterated_learning.quantifiers,
        None,
        {"trials": 2, "generations": 2, "bottleneck": 20},
    ),
    "morphology": (morphology.tradeoff, SYSTEMS, {"permutations": 100}),
    "phonotactics": (phonotactics.train, "\n".join(WORDS), {"order": 2}),
    "reconstruction": (reconstruction.train, COGNATES, {"proto": "Proto", "em_rounds": 1}),
}


@pytest.fixture(scope="module")
def node(kubernetes, program, tmp_path_factory):
    """The chart's defaults. The services start before their store is up, as they would in a cluster."""
    program("minio")
    release = kubernetes.release("containers")
    release.apply({})
    with Node(tmp_path_factory.mktemp("node"), release) as node:
        for name in [*SERVICES, "store"]:
            node.start_pod(name)
        for name in node.pods:
            node.pass_probes(name)
        yield node


def sign_in(node, monkeypatch):
    (node.folder / "ca.crt").write_text(node.secrets["lab-brevilex-tls"]["ca.crt"])
    monkeypatch.setenv("BREVILEX_CA_FILE", str(node.folder / "ca.crt"))
    monkeypatch.setenv("BREVILEX_TOKEN", node.secrets["lab-brevilex-auth"]["token"])


def address(node, service):
    return f"127.0.0.1:{node.resolve(f'lab-brevilex-{service}', 50051)}"


def metrics(port):
    return http_get(f"http://127.0.0.1:{port}/metrics").data.decode()


def check_scores(server, wait=eventually):
    with Client(server) as client:
        job = client.submit(phonotactics.train, WORDS, order=2)
        wait(lambda: client.job(job).done)  # a client would wait without limit for a Ray that has died
        scores = client.run(phonotactics.score, client.result(job), ["ab"]).scores
    assert scores["pic_bits"].to_list() == pytest.approx([AB_BITS], abs=1e-5)


@pytest.mark.parametrize("service", SERVICES)
def test_each_service_gives_the_local_result(node, service, monkeypatch, tmp_path):
    function, text, options = REQUESTS[service]
    paths = [tmp_path / "input.tsv"] if text else []
    for path in paths:
        path.write_text(text)
    expected = function(*paths, **options).as_folder().files
    sign_in(node, monkeypatch)
    with Client(address(node, service)) as client:
        assert client.run(function, *paths, **options).as_folder().files == expected
    assert 'code="OK"' in metrics(node.port(service, "metrics"))


def test_the_services_want_the_token_and_share_one_store(node, monkeypatch):
    sign_in(node, monkeypatch)
    check_scores(address(node, "phonotactics"))
    assert "phonotactics train" in brevilex("jobs", "list", "--server", address(node, "morphology")).stdout
    monkeypatch.setenv("BREVILEX_TOKEN", "another")
    with pytest.raises((InputError, ServerError), match="token"):
        check_scores(address(node, "phonotactics"))


def test_the_manuals_clients_work_without_the_package(node, program, monkeypatch, tmp_path):
    program("grpcurl"), program("jq")
    _, _, section = (ROOT / "docs/grpc.md").read_text().partition("## A client from the schemas")
    generate, python, shell = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    shutil.copytree(ROOT / "protos", tmp_path / "protos", ignore=shutil.ignore_patterns("*.py*"))
    (tmp_path / "words.txt").write_text("\n".join(WORDS))
    sign_in(node, monkeypatch)
    environment = {**os.environ, "PATH": PATH, "SERVER": address(node, "phonotactics")}

    def run(*command, **variables):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return {word: float(bits) for word, bits in map(str.split, done.stdout.splitlines())}

    run("bash", "-ec", generate)
    # -S leaves out the editable installation.
    alone = f"{python}\nimport importlib.util\nassert not importlib.util.find_spec('brevilex.runtime')"
    scores = run(sys.executable, "-S", "-c", alone, PYTHONPATH=sysconfig.get_path("purelib"))
    assert list(scores) == WORDS
    assert scores["ab"] == pytest.approx(AB_BITS, abs=1e-5)
    assert len((tmp_path / "scores.tsv").read_text().splitlines()) == 1 + len(WORDS)
    assert run("bash", "-ec", shell) == {"ab": scores["ab"]}


def test_a_service_leaves_within_its_grace_period(node):
    assert node.terminate("compression") == 0
    secrets = [value for secret in node.secrets.values() for value in secret.values()]
    assert not [name for name in node.pods if any(secret in node.log(name) for secret in secrets)]


def test_a_service_sends_its_jobs_to_the_ray_cluster(kubernetes, program, monkeypatch, tmp_path):
    program("minio")
    release = kubernetes.release("ray")
    release.apply({"ray": {"enabled": True, "workers": {"gpu": {"enabled": True}}}})
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as sockets, Node(tmp_path, release) as node:
        head, cluster = node.container("ray-head"), node.objects["RayCluster", "ray"]["spec"]
        # Bound to loopback, `ray start` joins no cluster. The head gets a core and stands in for the workers.
        for worker in map(node.container, ["ray-cpu", "ray-gpu"]):
            assert all(worker[key] == head[key] for key in ("command", "env", "volumeMounts"))
        parameters = cluster["headGroupSpec"]["rayStartParams"] | {
            "num-cpus": 1,
            "port": node.port("ray-head", "gcs-server"),
            "dashboard-port": node.port("ray-head", "dashboard"),
            "dashboard-agent-listen-port": spare_port(),
            "ray-client-server-port": spare_port(),
            "min-worker-port": 0,
            "max-worker-port": 0,
            "object-store-memory": 10**8,
            "temp-dir": sockets,
        }
        # The command and the variables that the operator would make.
        flags = " ".join(f"--{name} {value}" for name, value in parameters.items())
        script = f"{' '.join(head['command'])} && exec ray start --head --block {flags}"
        token = node.secrets[cluster["authOptions"]["secretName"]]["auth_token"]
        node.start_pod("ray-head", ["bash", "-c", script], RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token)
        for name in ("store", "phonotactics"):
            node.start_pod(name)
            node.pass_probes(name)
        node.wait("ray-head", lambda: "Ray runtime started" in node.log("ray-head"))

        sign_in(node, monkeypatch)
        check_scores(address(node, "phonotactics"), partial(node.wait, "ray-head"))
        url = f"http://127.0.0.1:{node.port('ray-head', 'dashboard')}/api/jobs/"
        assert http_get(url) is None
        jobs = http_get(url, headers={"Authorization": f"Bearer {token}"}).json()
        assert [job for job in jobs if "s3://brevilex" in job["entrypoint"]]


def test_the_compose_files_containers_work_together(program, monkeypatch, tmp_path):
    program("minio")
    monkeypatch.setenv("BREVILEX_TOKEN", "a-token")
    monkeypatch.setenv("BREVILEX_STORE_PASSWORD", "a-password")
    command = [program("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    services = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert all(Path(item["source"]).is_file() for item in services["prometheus"]["volumes"][:2])
    (scrape,) = yaml.safe_load((ROOT / "deploy/prometheus.yaml").read_text())["scrape_configs"]
    host, port = scrape["static_configs"][0]["targets"][0].split(":")
    with Machine(tmp_path) as machine:
        for name in ("store", "brevilex"):
            service = services[name]
            entrypoint = service.get("entrypoint") or json.loads(*instructions("ENTRYPOINT"))
            mounts = [mount.split(":")[0] for mount in service["tmpfs"]]
            mounts += [volume["target"] for volume in service.get("volumes", [])]
            machine.start(name, entrypoint + service["command"], service["environment"], mounts)
        machine.wait("brevilex", lambda: is_serving(machine.ports["brevilex", 50052]))
        check_scores(f"127.0.0.1:{machine.ports['brevilex', services['brevilex']['ports'][0]['target']]}")
        assert "brevilex_queue_depth" in metrics(machine.resolve(host, int(port)))
