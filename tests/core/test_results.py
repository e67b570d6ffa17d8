import hashlib
import json
from pathlib import Path

import polars as pl
import pytest
import python_calamine

from brevilex import phonotactics
from brevilex.core.errors import InputError
from brevilex.results.figures import draw
from brevilex.results.report import Figure

AWKWARD = ["=ku", "-ing", "null", 'a"b', "a\\b", "<script>document.title='run'</script>", "$x^$", "007", ""]


@pytest.fixture(scope="module")
def model():
    return phonotactics.train(["pat", "tap", "apt"], order=2)


@pytest.fixture(scope="module")
def scores(model):
    return phonotactics.score(model, AWKWARD)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_saved_result_loads_whole(scores, tmp_path):
    folder = scores.save(tmp_path / "deep/out")
    loaded = phonotactics.Scores.load(folder)
    assert loaded.scores.equals(scores.scores)
    assert list(loaded.scores["word"]) == AWKWARD
    assert loaded.to_files() == contents(folder)
    assert {"report.html", "figures/scores.svg", "figures/scores.pdf"} < contents(folder).keys()


def test_the_record_names_options_and_inputs(inputs):
    path = inputs / "tiny_lexicon.txt"
    record = json.loads(phonotactics.train(path, order=3, seed=7).to_json())
    assert (record["format"], record["command"]) == (1, "phonotactics train")
    assert record["options"].items() >= {"order": 3, "seed": 7, "estimator": "kneser-ney"}.items()
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert record["inputs"] == [{"role": "lexicon", "name": path.name, "sha256": digest}]


def test_text_stays_text_in_a_workbook(scores, tmp_path):
    folder = scores.save(tmp_path / "out", report=False, xlsx=True)
    book = python_calamine.CalamineWorkbook.from_path(folder / "results.xlsx")
    assert [row[0] for row in book.get_sheet_by_name("scores", load_merged_cells=False).to_python()] == [
        "word",
        *AWKWARD,
    ]


def test_an_earlier_result_is_replaced_entirely(scores, tmp_path):
    phonotactics.train(["ka", "ki"]).save(tmp_path)
    (tmp_path / ".DS_Store").touch()
    scores.save(tmp_path, report=False)
    assert contents(tmp_path) == scores.to_files(report=False)


@pytest.mark.parametrize("name", ["notes.txt", "figures/mine.svg", "scores.tsv"])
def test_the_users_own_files_are_never_replaced(scores, tmp_path, name):
    scores.save(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=Path(name).name):
        scores.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing_move", range(0, 12, 2))
def test_an_interrupted_save_leaves_the_earlier_result(scores, tmp_path, monkeypatch, failing_move):
    before = contents(phonotactics.train(["ka", "ki"]).save(tmp_path, report=False))
    moves, rename = iter(range(100)), Path.rename

    def interrupted(origin, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return rename(origin, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        scores.save(tmp_path, report=False, xlsx=True)
    assert contents(tmp_path) == before


def test_a_result_never_replaces_its_own_input(model, scores, tmp_path):
    with pytest.raises(InputError, match="an input of this run"):
        scores.save(model.save(tmp_path, report=False))
    with pytest.raises(InputError, match="an input of this run"):
        phonotactics.train(tmp_path / "least_typical.tsv").save(tmp_path)


def test_the_wrong_kind_of_result_is_named(scores, tmp_path):
    with pytest.raises(InputError, match="result of `phonotactics score`"):
        phonotactics.score(scores, ["pat"])
    with pytest.raises(InputError, match="not a result"):
        phonotactics.score(tmp_path, ["pat"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": 0}, "--order must be from 1 to 12"),
        ({"order": 2.5}, "whole number"),
        ({"estimator": "lmpz"}, "Did you mean 'lmplz'"),
        ({"top": 30}, "does not apply"),
        ({"sheet": "A"}, "does not apply"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        phonotactics.train(pl.DataFrame({"word": ["pat"]}), **options)


def test_a_glyph_that_no_font_has_is_reported(caplog):
    figure = Figure("signs", "", lambda canvas: canvas.suptitle("a\U0010fffd"))
    assert "\U0010fffd" in draw(figure, ["svg", "pdf"])["svg"].decode()
    assert "figures/signs.pdf has boxes for \U0010fffd," in caplog.text


def test_a_single_form_cannot_be_held_out():
    with pytest.raises(InputError, match="at least two different forms"):
        phonotactics.train(["pat", "pat"])
