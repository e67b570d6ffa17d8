"""What a released version stored opens whole, and its models predict what they did."""

import json
import shutil

import pytest
from polars.testing import assert_frame_equal

from brevilex import phonotactics, reconstruction
from brevilex.core.errors import InputError
from brevilex.data.sources import RESULT_FORMAT, Folder
from tests.interfaces import brevilex
from tests.stored import FOLDERS, NEW_SETS, RESULT_TYPES, label, opened, record_of


def stored(command):
    return [folder for folder in FOLDERS if record_of(folder)["command"] == command]


def test_every_analysis_has_a_result_of_the_current_format():
    records = map(record_of, FOLDERS)
    assert {
        record["command"] for record in records if record["format"] == RESULT_FORMAT
    } == RESULT_TYPES.keys()


@pytest.mark.parametrize("folder", FOLDERS, ids=label)
def test_a_result_opens_whole(folder):
    files = dict(opened(folder).as_folder().files)
    assert json.loads(files.pop("result.json")) == record_of(folder)
    assert files == {name: (folder / name).read_bytes() for name in record_of(folder)["files"]}


@pytest.mark.parametrize("model", stored("phonotactics train"), ids=label)
def test_a_model_of_word_forms_gives_the_same_scores(model):
    if "rnn" in model.name:
        pytest.importorskip("torch", reason="needs torch, from the `neural` extra")
    then = opened(model.with_name(model.name.replace("train", "score")))
    now = phonotactics.score(model, then.scores["word"].to_list(), positional=True, per_symbol=True)
    for name, table in then.tables.items():
        assert_frame_equal(now.tables[name], table, abs_tol=1e-4)


@pytest.mark.parametrize("model", stored("reconstruction train"), ids=label)
def test_a_reconstructor_proposes_the_same_forms(model):
    if record_of(model)["options"]["model"] != "channel":
        pytest.importorskip("torch", reason="needs torch, from the `neural` extra")
    then = opened(model.with_name(model.name.replace("train", "predict")))
    assert_frame_equal(reconstruction.predict(model, NEW_SETS).predictions, then.predictions, abs_tol=1e-3)


def test_a_newer_format_is_refused_whatever_its_layout(tmp_path):
    newer = json.dumps({"format": RESULT_FORMAT + 1}).encode()
    refusal = f"has format {RESULT_FORMAT + 1}, and this version reads up to format {RESULT_FORMAT}. Upgrade"
    with pytest.raises(InputError, match=refusal):
        phonotactics.Model.load(Folder("from a server", {"result.json": newer}))
    model = shutil.copytree(stored("phonotactics train")[0], tmp_path / "model")
    (model / "result.json").write_bytes(newer)
    assert refusal in brevilex("phonotactics", "score", model, "-", input="pat", status=1).stderr
