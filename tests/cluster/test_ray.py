"""Jobs, sweeps and shards on a real cluster of a head and two worker nodes."""

import json
import shutil
import subprocess
import sys

import pytest

from brevilex import phonotactics
from brevilex.runtime import ray_jobs
from brevilex.runtime.client import Client
from brevilex.runtime.records import Record
from brevilex.runtime.status import VersionError
from brevilex.runtime.store import prepare_store
from brevilex.runtime.sweeps.running import run_sweep
from tests.cluster.following import files_of, until_running
from tests.cluster.parts import RAY_TOKEN, S3_SECRET
from tests.interfaces import BREVILEX, brevilex, eventually, running_server
from tests.runtime.replicas import Replica

PERMUTATIONS = """
import pathlib, time, numpy as np, pytest, ray
from brevilex.core.context import Context
from brevilex.runtime import ray_tasks
from brevilex.runtime.ray_tasks import RayCluster, connect
from brevilex.runtime.status import VersionError
from brevilex.stats.permutation import permutation_test
from brevilex.stats.rivals import bootstrap

def test(context, folder):
    def statistic(orders):
        while folder and ray.get_runtime_context().get_task_id() and len(list(folder.iterdir())) < 2:
            (folder / ray.get_runtime_context().get_node_id()).touch()  # and wait for the other node
            time.sleep(0.1)
        time.sleep(0.1 if folder else 0)
        return orders @ np.sin(np.arange(12))
    found = permutation_test(
        statistic, 12, alternative="less", context=context, stream="", permutations=15_000
    )
    return found.p, found.null_sd, found.null_sample.tolist()

connect()
assert test(Context(cluster=RayCluster()), pathlib.Path.cwd()) == test(Context(), None)

ray_tasks._TASK_SECONDS = 1e-4  # so that a small bootstrap is sent out too
sent, spread = [], ray_tasks._spread
ray_tasks._spread = lambda *arguments: sent.append(1) or spread(*arguments)
columns = np.random.default_rng(0).normal(size=(3, 500))
here, there = (bootstrap(*columns, 2000, Context(cluster=cluster)) for cluster in (None, RayCluster()))
assert sent and np.array_equal(here, there)

ray_tasks.VERSION = "0.0.0"
with pytest.raises(VersionError, match="given work by 0.0.0"):
    bootstrap(*columns, 2000, Context(cluster=RayCluster()))
"""


def test_permutations_and_bootstraps_spread_over_both_nodes(ray, tmp_path):
    subprocess.run(
        [sys.executable, "-c", PERMUTATIONS], cwd=tmp_path, env=ray.environment, check=True, timeout=300
    )
    assert len(list(tmp_path.iterdir())) == 2


def test_a_job_on_ray_goes_on_without_its_service(ray, bucket, study):
    flags = "phonotactics", "--ray", ray.address
    with running_server(bucket, *flags) as (address, process), Client(address) as client:
        until_running(client, name := study.submit(client))
        process.kill()
    with running_server(bucket, *flags) as (address, _), Client(address) as client:
        assert files_of(client, name) == study.files
    records = ray.get("jobs/")
    (job,) = [job for job in records.json() if name in job["entrypoint"]]
    said = records.data + ray.get(f"jobs/{job['submission_id']}/logs").data
    assert S3_SECRET.encode() not in said
    assert RAY_TOKEN.encode() not in said


def test_another_version_on_ray_stops_a_sweep_and_holds_a_job(ray, bucket, study, tmp_path, monkeypatch):
    store, version = prepare_store(bucket), ray_jobs.VERSION
    monkeypatch.setattr(ray_jobs, "VERSION", "0.0.0")
    (tmp_path / "sweep.yaml").write_text(f"command: phonotactics train\noptions: {{lexicon: {study.path}}}")
    replica = Replica(store, ray_jobs.RayJobs(ray.address, bucket))
    job = Record(store, replica.train({"text": "pat\ntap"}))
    replica.dispatcher.start()
    try:
        with pytest.raises(VersionError):
            run_sweep(tmp_path / "sweep.yaml", store=bucket, ray=ray.address)
        eventually(lambda: isinstance(replica.dispatcher.trouble, VersionError))
        assert job.progress().state == "queued"
        monkeypatch.setattr(ray_jobs, "VERSION", version)
        monkeypatch.setattr(ray_jobs, "_REFUSAL_SECONDS", 0)
        assert eventually(job.final).HasField("response")
    finally:
        replica.dispatcher.stop()


def test_a_training_sweep_takes_both_gpus_and_outlives_a_node(ray, bucket, study, tmp_path):
    pytest.importorskip("torch")
    options = {"model": "rnn", "folds": 2, "epochs": 12}
    spec = {"command": "phonotactics train", "options": {"lexicon": str(study.path), **options}}
    (tmp_path / "sweep.yaml").write_text(json.dumps(spec | {"grid": {"seed": [0, 1]}, "gpus": 0.6}))
    submit = [shutil.which("ray", path=ray.environment["PATH"]), "job", "submit", "--no-wait"]
    submit += ["--address", ray.address, "--submission-id", "training", "--"]
    sweep = ["brevilex", "sweep", tmp_path / "sweep.yaml", "--store", bucket, "--no-report"]
    store = prepare_store(bucket)
    environment = {**ray.environment, "RAY_ADDRESS": ray.address}
    subprocess.run([*submit, *sweep, "--out", tmp_path / "out"], env=environment, check=True)

    eventually(lambda: len(store.names("runs")) == 2)
    runs = [Record(store, f"runs/{name}") for name in store.names("runs")]
    eventually(lambda: all(run.progress().node for run in runs))
    placed = [run.progress() for run in runs]
    victim = max(runs, key=lambda run: run.progress().start_time.ToNanoseconds())
    eventually(lambda: store.names(f"{victim.name}/checkpoints"))
    ray.replace_node(killed := victim.progress().node)
    assert len({progress.node for progress in placed}) == 2
    assert [list(progress.gpu_ids) for progress in placed] == [["0"], ["0"]]

    expected = [phonotactics.train(study.path, seed=seed, **options).as_folder().files for seed in (0, 1)]
    eventually(lambda: ray.get("jobs/training").json()["status"] not in ("PENDING", "RUNNING"))
    logs = ray.get("jobs/training/logs").json()["logs"]
    assert ray.get("jobs/training").json()["status"] == "SUCCEEDED", logs
    assert victim.progress().node != killed
    assert "resumes from its checkpoint" in logs
    for number, files in enumerate(expected, 1):
        assert {name: (tmp_path / f"out/runs/{number}" / name).read_bytes() for name in files} == files


def test_a_job_and_a_sweep_outlive_the_head(ray, bucket, study, tmp_path):
    spec = {"command": "phonotactics analyze", "options": {"lexicons": str(study.path), **study.options}}
    (tmp_path / "sweep.yaml").write_text(json.dumps(spec | {"grid": {"seed": [1, 0]}}))
    sweep = ["sweep", tmp_path / "sweep.yaml", "--no-report", "--out"]
    on_ray = [BREVILEX, *sweep, tmp_path / "ray", "--store", bucket, "--ray", ray.address]
    with (
        running_server(bucket, "phonotactics", "--ray", ray.address) as (address, _),
        Client(address) as client,
        subprocess.Popen(on_ray) as sweeping,
    ):
        try:
            eventually(lambda: any("sweeps/" in job["entrypoint"] for job in ray.get("jobs/").json()))
            name, store = study.submit(client), prepare_store(bucket)
            eventually(lambda: any(name in job["entrypoint"] for job in ray.get("jobs/").json()))
            records = [Record(store, name), *(Record(store, f"runs/{run}") for run in store.names("runs"))]
            eventually(lambda: any(record.progress().state == "running" for record in records))
            ray.restart()
            assert files_of(client, name) == study.files
            assert sweeping.wait(300) == 0
        finally:
            sweeping.kill()
    resubmitted = " ".join(job["entrypoint"] for job in ray.get("jobs/").json())
    assert name in resubmitted
    assert "sweeps/" in resubmitted
    brevilex(*sweep, tmp_path / "local", "--store", tmp_path / "store")
    assert (tmp_path / "ray/checksums.sha256").read_text() == (
        tmp_path / "local/checksums.sha256"
    ).read_text()
