import json
import subprocess
from pathlib import Path

import polars as pl
import pytest

from brevilex import phonotactics
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from brevilex.runtime.client import Client
from brevilex.runtime.contents import Contents
from brevilex.runtime.store import prepare_store
from brevilex.runtime.sweeps.results import Sweep
from brevilex.runtime.sweeps.running import run_sweep
from brevilex.runtime.sweeps.specs import MAX_RUNS, read_spec
from tests.interfaces import BREVILEX, brevilex, eventually, made_up_frequencies, running_server

TRAIN = "command: phonotactics train\n"


def test_a_sweep_gathers_its_runs_and_names_the_failed(tmp_path):
    (tmp_path / "good.txt").write_text(made_up_frequencies(500))
    (tmp_path / "bad.txt").write_text("")
    (tmp_path / "sweep.yaml").write_text(TRAIN + "grid:\n  order: [1, 3]\n  lexicon: [good.txt, bad.txt]\n")
    sweep = "sweep", tmp_path / "sweep.yaml", "--store", tmp_path / "store", "--out", tmp_path / "out"
    assert "Run 4 (order 3, lexicon bad.txt): bad.txt" in brevilex(*sweep, status=1).stderr
    runs = Sweep.load(tmp_path / "out").runs
    assert runs["status"].to_list() == ["succeeded", "failed"] * 2
    models = [phonotactics.train(tmp_path / "good.txt", order=order) for order in (1, 3)]
    assert runs["mean_pic_bits"].drop_nulls().to_list() == [model.mean_pic_bits for model in models]
    assert phonotactics.Model.load(tmp_path / "out/runs/3").as_folder().files == models[1].as_folder().files
    assert "2 of 4 runs" in (tmp_path / "out/report.html").read_text("utf-8")

    (tmp_path / "bad.txt").write_text("pat\ntap\n")
    assert "2 of 4 runs are already" in brevilex(*sweep, "--no-report").stderr
    assert Sweep.load(tmp_path / "out").failed == 0

    # A deletion that was cut short has taken one file of a run.
    (tmp_path / "store/files" / File("", (tmp_path / "out/runs/3/result.json").read_bytes()).sha256).unlink()
    assert "3 of 4 runs are already" in brevilex(*sweep, "--no-report").stderr


def test_the_finding_names_a_measure_rather_than_a_count():
    runs = pl.DataFrame({"run": [1, 2], "order": [1, 2], "forms": [8, 9], "bits": [2.5, 3.5]})
    sweep = Sweep(analysis="a", axes=["order"], succeeded=2, failed=0, runs=runs)
    assert "bits runs from 2.5" in sweep.report().finding


def test_a_killed_sweep_resumes_without_redoing_runs(tmp_path):
    (tmp_path / "list.txt").write_text(made_up_frequencies(2000))
    options = {"lexicons": "list.txt", "folds": 0, "resamples": 5000}
    spec = {"command": "phonotactics analyze", "options": options, "grid": {"seed": [0, 1, 2, 3]}}
    (tmp_path / "sweep.yaml").write_text(json.dumps(spec))
    with subprocess.Popen([BREVILEX, "sweep", "sweep.yaml", "--jobs", "1"], cwd=tmp_path) as process:
        finals = eventually(lambda: list(tmp_path.glob("brevilex-store/runs/*/final")))
        process.kill()
    assert len(list(tmp_path.glob("brevilex-store/runs/*/final"))) < 4
    written = [final.stat().st_mtime_ns for final in finals]
    _, files = run_sweep(tmp_path / "sweep.yaml", store=str(tmp_path / "brevilex-store"), report=False)
    assert [final.stat().st_mtime_ns for final in finals] == written
    local = phonotactics.analyze(tmp_path / "list.txt", folds=0, resamples=5000, seed=3)
    assert files["runs/4/correlations.tsv"] == local.as_folder().files["correlations.tsv"]
    assert pl.read_csv(files["runs.tsv"], separator="\t")["seed"].to_list() == [0, 1, 2, 3]


def test_what_a_running_sweep_needs_cannot_be_deleted(tmp_path):
    (tmp_path / "words.txt").write_text("pat\ntap\n")
    (tmp_path / "sweep.yaml").write_text(TRAIN + "options: {lexicon: words.txt}\ngrid: {order: [1, 2]}")
    store, kept = str(tmp_path / "store"), set()
    with running_server(store, "phonotactics") as (address, _), Client(address) as client:

        def try_to_delete_all(*_):
            for item in client.store.items():
                with pytest.raises(InputError, match="a sweep needs it"):
                    client.store.delete(item.id)
                kept.add(item.id)

        context = Context(on_progress=try_to_delete_all)
        sweep, _ = run_sweep(tmp_path / "sweep.yaml", store=store, jobs=1, report=False, context=context)
        assert (sweep.succeeded, len(kept)) == (2, 3)
        for item in client.store.items():
            client.store.delete(item.id)
    assert not list(tmp_path.glob("store/files/*"))


@pytest.mark.parametrize("given", ["options: {model: out}", "grid: {model: [out/result.json]}"])
def test_a_sweep_does_not_write_over_its_input(tmp_path, given):
    phonotactics.train(["pat", "tap"]).save(tmp_path / "out", report=False)
    (tmp_path / "sweep.yaml").write_text(f"command: phonotactics sample\n{given}")
    with pytest.raises(InputError, match="holds an input"):
        run_sweep(tmp_path / "sweep.yaml", store=str(tmp_path / "store"), out=tmp_path / "out")
    assert phonotactics.Model.load(tmp_path / "out").forms == 2


def test_a_missing_input_is_not_taken_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text("pat\ntap\n")
    Path("study").mkdir()
    Path("study/sweep.yaml").write_text(TRAIN + "options: {lexicon: words.txt}")
    with pytest.raises(InputError, match=r"Cannot read study.words\.txt"):
        run_sweep("study/sweep.yaml", store="store")


def test_the_largest_sweep_can_be_stored(tmp_path):
    contents = Contents(prepare_store(str(tmp_path)))
    names = (f"runs/{run}/{table}.tsv" for run in range(MAX_RUNS) for table in range(11))
    file_ids = dict.fromkeys(names, contents.add(b"x"))
    assert contents.members(contents.add_folder(file_ids, "sweep")) == file_ids


def test_yaml_and_toml_give_the_same_values(tmp_path):
    yaml = TRAIN + "options: {language: no, lowercase: yes}\ngrid: {order: [2, 010]}\ngpus: 5e-1"
    toml = 'command = "phonotactics train"\ngpus = 0.5\ngrid.order = [2, 10]\n[options]\nlanguage = "no"\n'
    (tmp_path / "a.yml").write_text(yaml.replace("\n", "\r\n"), "utf-16")
    (tmp_path / "b.toml").write_text(toml + "lowercase = true", "utf-8-sig")
    for spec in map(read_spec, tmp_path.iterdir()):
        assert (spec.options, spec.gpus) == ({"language": "no", "lowercase": True}, 0.5)
        assert list(spec.points()) == [{"order": 2}, {"order": 10}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a line such as"),
        ("command: phonotactics trian", "Did you mean 'phonotactics train'"),
        (TRAIN + "grids: {}", "Did you mean 'grid'"),
        (TRAIN + "grid:\n  order: [1]\n  order: [2]", "line 4: order is given twice"),
        (TRAIN + "grid:\n\torder: [1]", "Line 3 has a tab"),
        (TRAIN + "gpus:\xa01\ngrid: {}", "Line 2 has a no-break space"),
        (TRAIN + "grid: {oder: [1]}", "Did you mean 'order'"),
        (TRAIN + "grid: {order: 3}", "needs a list"),
        (TRAIN + "grid: {order: [3, 3]}", "repeats"),
        (TRAIN + "options: {order: [2, 3]}", "list them in the grid"),
        (TRAIN + "options: {order: 2}\ngrid: {order: [3]}", "in both"),
        (TRAIN + "options: {lexicon: sweep.yaml}\ngrid: {order: [2, 2.5]}", "whole number"),
        (TRAIN + "options: {lexicon: absent.txt}", "absent.txt"),
        (TRAIN + "options: {lexicon: sweep.yaml}\ngpus: 3", "gpus must be"),
        ("command: iterated-learning quantifiers\noptions: {device: cpu}\ngpus: 1", "does not apply"),
        (TRAIN + f"grid: {{seed: {list(range(1001))}, order: {list(range(1, 11))}}}", "over the limit"),
    ],
    ids=range(16),
)
def test_a_faulty_spec_is_refused_before_any_run(tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        run_sweep(tmp_path / "sweep.yaml", store=str(tmp_path / "store"))
    assert not (tmp_path / "store/runs").exists()


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("deploy/sweeps/*")), ids=lambda path: path.name
)
def test_the_examples_have_valid_options(path):
    spec = read_spec(path)
    values = [*spec.options.items(), *((name, value) for name in spec.grid for value in spec.grid[name])]
    # Loading an input could fetch a public dataset.
    options = [
        (name, value) for name, value in values if spec.method.analysis.parameters[name].kind is not File
    ]
    assert all(spec.argument(name, value) is not None for name, value in options)
