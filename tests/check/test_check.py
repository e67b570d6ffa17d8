import json

import grpc
import polars as pl
import pytest

from brevilex.check import check
from brevilex.core.errors import InputError
from brevilex.data.cognate_exports import cldf_dataset
from brevilex.data.sources import File, Folder
from brevilex.v1.check_pb2 import CheckRequest, CheckResponse
from brevilex.v1.common_pb2 import Input
from tests.interfaces import brevilex, same_everywhere


@pytest.mark.parametrize(
    ("name", "kind", "counts", "contents"),
    [
        ("counts.tsv", "lexicon", (6, 1, 0), ["6 words", "5 distinct forms"]),
        ("missing_lookalikes.csv", "lexicon", (7, 0, 1), ["7 words"]),
        ("variants.tsv", "lexicon", (6, 0, 0), ["7 words"]),
        ("protoforms.tsv", "cognates", (8, 0, 0), ["3 cognate sets", "8 forms"]),
        ("cldf_renamed/Wordlist-metadata.json", "cognates", (3, 0, 0), ["2 cognate sets", "3 forms"]),
        ("paradigms.tsv", "paradigms", (7, 1, 1), ["4 lexemes", "1 defective cell", "2 unobserved cells"]),
        ("glyphs_ids.txt", "script", (8, 0, 1), ["8 characters"]),
    ],
)
def test_every_row_is_accounted_for(inputs, name, kind, counts, contents):
    found = check(inputs / name)
    assert (found.kind, (found.used, found.merged, found.rejected)) == (kind, counts)
    assert set(contents) <= set(found.contents)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("morphology/raw/tgl.xz", "paradigms"),
        ("morphology/classes/russian.txt", "paradigms"),
        ("morphology/classes/fur.txt", "paradigms"),
        ("reconstruction/wikihan/dev.tsv", "cognates"),
        ("reconstruction/st2022/bantubvd/training-0.10.tsv", "cognates"),
        ("phonotactics/lexicons/uci_english_onsets.csv", "lexicon"),
        ("phonotactics/human/daland-scores.csv", "lexicon"),
        ("phonotactics/human/albright_cleaned_metric_output.csv", "lexicon"),
        ("phonotactics/human/scholes_cleaned_metric_output.csv", "lexicon"),
        ("phonotactics/human/FLP.pseudowords.csv.xz", "lexicon"),
        ("morphology/conll2017/navajo-dev.xz", "paradigms"),
        ("reconstruction/list2022/Burmish.sets.tsv", "cognates"),
        ("compression/simplified_cjklib.jsonl.gz", "script"),
        ("compression/cnchar_stroke_order_traditional.json", "script"),
        ("iterated-learning/beckner2017/Supplemental_Data_Size12.txt", "chains"),
    ],
)
def test_kinds_of_public_files(reference_data, name, kind):
    found = check(reference_data / name)
    assert found.kind == kind
    assert found.used > 0


def test_what_could_be_several_kinds_is_asked_about():
    table = File("t.csv", b"x,y,z\nka,ki,ku\nta,ti,tu\n")
    with pytest.raises(InputError, match="--kind"):
        check(table)
    assert check(table, proto="x").contents[:2] == ["2 cognate sets", "2 labeled sets"]


def test_an_option_of_another_kind_is_refused(inputs):
    with pytest.raises(InputError, match="--keep-stress does not apply"):
        check(inputs / "paradigms.tsv", keep_stress=True)
    with pytest.raises(InputError, match="--notation ids does not apply"):
        check(inputs / "counts.tsv", notation="ids")


def test_rare_and_look_alike_symbols():
    words = [f"{a}{b}{c}{d}a" for a in "ptk" for b in "aiue" for c in "mnlrs" for d in "ptkmnlrs"]
    found = check([*words, "p\u0430ta"])
    assert (found.rare_symbols, found.look_alikes) == (["\u0430"], ["a [U+0061] and \u0430 [U+0430]"])
    last = found.inventory.row(-1, named=True)
    assert (last["name"], last["count"], last["example"]) == ("CYRILLIC SMALL LETTER A", 1, "p\u0430ta")
    assert not check(["pʰ a", "ph a", "h a"], notation="segments").look_alikes


def test_every_problem_is_listed_even_if_no_row_is_left():
    found = check(File("t.csv", ("word,count\n" + "a,-1\n" * 70).encode()))
    assert (found.used, list(found.problems["line"])) == (0, list(range(2, 72)))
    assert b"is negative" in found.to_files()["report.html"]


def test_a_bad_row_among_cldf_judgments_is_a_problem():
    columns = ("id", "gloss", "language", "form", "alignment", "note")
    files = cldf_dataset(pl.DataFrame([("a", "eye", "North", "m a", "m a", "")], columns, orient="row"))
    found = check(Folder("data", files | {"cognates.csv": b"Form_ID,Cognateset_ID\n1,a\n9,a\n"}))
    assert (found.rows, found.used, found.rejected) == (2, 1, 1)
    assert found.problems.rows() == [(3, "rejected", "in cognates.csv: there is no form '9'")]


def test_findings_are_written_before_the_status_says_that_rows_were_rejected(inputs, tmp_path, server):
    arguments = ["check", "-", "--json", "--no-report", "--out", tmp_path / "out"]
    for more in ([], ["--server", server]):
        done = brevilex(*arguments, *more, input=(inputs / "counts_bad.tsv").read_text(), status=1)
        assert json.loads(done.stdout)["summary"]["rejected"] == 3
        assert all(f"line {line}:" in done.stderr for line in (2, 4, 5))
        assert (tmp_path / "out/entries.tsv").read_text() == "word\tsegments\tfrequency\nto\tt o\t900.0\n"


def test_the_same_everywhere(inputs, server, tmp_path):
    (profile := tmp_path / "profile.tsv").write_text("Grapheme\tIPA\nau\tɔ\n", encoding="utf-8")
    found = same_everywhere(server, tmp_path / "out", check, inputs / "variants.tsv", profile=profile)
    assert found.entries["segments"][-1] == "k ɔ n"


def test_a_server_takes_a_dataset_name_for_text(server):
    with grpc.insecure_channel(server) as channel:
        call = channel.unary_unary(
            "/brevilex.v1.CheckService/Check", CheckRequest.SerializeToString, CheckResponse.FromString
        )
        assert call(CheckRequest(file=Input(name="wordfreq:en", text="wordfreq:en"))).rows == 1


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("lemma,nom,gen,dat\nrosa,rosa,rosae,rosae\nvia,via,viae,viae\n", "paradigms"),
        ("word,gen,count\nhund,m,4\nkatze,f,7\n", "lexicon"),
        ("gen,item,word\n0,x,ka\n1,x,NA\n", "chains"),
    ],
)
def test_gen_is_a_generation_only_above_numbers(text, kind):
    found = check(File("t.csv", text.encode()))
    assert (found.kind, found.used) == (kind, 2)
