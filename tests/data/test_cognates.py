import json
import unicodedata

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex.core.errors import InputError
from brevilex.data.cognates import Choice, read_cognates
from brevilex.data.sources import File
from brevilex.data.variants import split_variants
from brevilex.reconstruction.artificial import SOUND_CHANGES, artificial_family, as_table

CLEAN = (
    "ID\tGloss\tProto-X\tNorth\tSouth\n"
    "1\teye\t*mata\tmata\tmáka\n"
    "2\tfive\t*lima\trima ~ ima\t\n"
    "3\troad\t\tara (old)\tt͡ʃala\n"
)


def read(text, proto=None, languages=None, **options):
    return read_cognates(File("sets.tsv", text.encode()), options, Choice(proto, languages))


def words(cognates):
    return {
        one.id: {
            language: [list(form) for form in forms]
            for language, forms in {cognates.proto: one.protoforms, **one.reflexes}.items()
            if forms
        }
        for one in cognates.sets
    }


def test_word_list(inputs):
    expected = json.loads((inputs / "expected.json").read_text("utf-8"))["protoforms.tsv"]
    cognates = read_cognates(inputs / "protoforms.tsv", {}, Choice("Old"))
    assert words(cognates) == expected["cognate_sets"]
    assert [one.id for one in cognates.sets if one.protoforms] == expected["labelled"]
    assert [one.notes["CONCEPT"] for one in cognates.sets] == ["eye", "five", "road"]


def test_dictionary_cells(inputs):
    expected = json.loads((inputs / "expected.json").read_text("utf-8"))["variants.tsv"]["forms"]
    rows = pl.read_csv(inputs / "variants.tsv", separator="\t").rows()
    assert {language: split_variants(cell) for language, _, cell in rows} == expected
    assert split_variants("/kuri/, [kuli]") == ["kuri", "kuli"]
    assert split_variants("/kuri/ [rare]") == ["kuri"]
    assert split_variants("a/b/c") == ["a", "b", "c"]
    assert split_variants("m á/a / * m u", spaced=True) == ["m a", "m u"]


def test_raw_ipa_is_segmented():
    assert words(read(CLEAN)) == {
        "1": {"Proto-X": [list("mata")], "North": [list("mata")], "South": [list("máka")]},
        "2": {"Proto-X": [list("lima")], "North": [list("rima"), list("ima")]},
        "3": {"North": [list("ara")], "South": [["t͡ʃ", "a", "l", "a"]]},
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Cognates of X\t\t\t\t\n\n" + CLEAN,
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("\t\t", "\t?\t").replace("\t\n", "\tNA\n"),
        CLEAN + CLEAN.splitlines()[1],
    ],
)
def test_other_ways_of_saving(text):
    assert read(text).sets == read(CLEAN).sets


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_a_family_survives_both_layouts(seed, spaced):
    sets = artificial_family(25, labeled=10, seed=seed).sets
    table = as_table(sets)
    if not spaced:
        table = table.with_columns(pl.exclude("Gloss").str.replace_all(" ", ""))
    assert read_cognates(table, {}, Choice()).sets == sets
    long = table.unpivot(index=["ID", "Gloss"], variable_name="Doculect", value_name="IPA").rename(
        {"ID": "COGID"}
    )
    assert sorted(read_cognates(long, {}, Choice()).sets, key=lambda one: int(one.id)) == sets


GLOSSES = (
    "eye five road water stone fire dog louse name tongue night bone ear tree leaf sun moon star fish bird"
)


@pytest.mark.parametrize("spaced", [True, False])
@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("English", GLOSSES.split()),
        ("Meaning (German)", GLOSSES.split()),
        ("Jelentés", GLOSSES.split()),
        ("Checked", ["see Smith", *[""] * 19]),
        ("Card", [str(number * 7) for number in range(20)]),
        ("字", list("目五路水石火犬虱名舌夜骨耳木葉日月星魚鳥")),
    ],
)
def test_glosses_and_notes_are_not_languages(title, cells, spaced):
    table = as_table(artificial_family(20, labeled=10).sets).drop("Gloss")
    if not spaced:
        table = table.with_columns(pl.all().str.replace_all(" ", ""))
    cognates = read_cognates(table.insert_column(1, pl.Series(title, cells)), {}, Choice())
    assert cognates.languages == list(SOUND_CHANGES)
    assert [one.notes[title] for one in cognates.sets] == cells


def test_a_language_may_be_called_english():
    table = as_table(artificial_family(20).sets).rename({"Valley": "English"})
    assert "English" in read_cognates(table, {}, Choice()).languages


def test_named_languages_overrule_recognition():
    assert read(CLEAN, languages=["south,gloss"]).languages == ["South", "Gloss"]


@pytest.mark.parametrize("layout", ["wide", "long"])
@pytest.mark.parametrize(
    ("ancestor", "other", "star", "is_daughter"),
    [
        ("Latin", "Proto-Romance", "", False),
        ("Proto-Romance", "Latin", "", False),
        ("Latin", "Vulgar Latin", "", False),
        ("Latin", "Latin (orthography)", "", False),
        ("Middle Chinese", "OldChinese", "", False),
        ("Proto-X", "PGmc", "", False),
        ("Proto-X", "Smith 1990", "*", False),
        ("Proto-Indo-European", "Latin", "", True),
        ("Proto-Japanese", "Old Japanese", "", True),
        ("Old English", "English", "", True),
        ("Proto-X", "POL", "", True),
        ("Proto-Bantu", "Common Bantu", "", False),
        ("Arabic", "Arabic (IPA)", "", False),
        ("Arabic", "Arabic (Cairo)", "", True),
        ("Old Dutch", "Middle Dutch", "", True),
        ("Proto-X", "Common", "", True),
        ("Proto-Slavic", "Common Czech", "", True),
        ("Proto-Khmer", "Pre-Angkorian Khmer", "", True),
    ],
)
def test_a_second_ancestor_is_no_daughter(ancestor, other, star, is_daughter, layout):
    table = pl.DataFrame({"COGID": ["1"], ancestor: ["mata"], other: [f"{star}mata"], "North": ["maka"]})
    if layout == "long":
        table = table.unpivot(index="COGID", variable_name="Doculect", value_name="IPA")
    cognates = read_cognates(table, {}, Choice(None if ancestor.startswith("Proto") else ancestor))
    assert cognates.proto == ancestor
    assert list(cognates.sets[0].reflexes) == cognates.languages == [other] * is_daughter + ["North"]
    assert any("give the answer away" in text for text in cognates.reading.warnings) != is_daughter
    assert read_cognates(table, {}, Choice(ancestor, [other, "North"])).languages == [other, "North"]


def test_gold_is_a_language_unless_it_copies_the_ancestor():
    text = "Proto-Tungusic,Gold,Evenki\n*tuŋa,{},tunŋa\n*xolsa,{},ollo\n*ilan,ilan,ilan\n"
    assert read(text.format("tojŋa", "xolto")).languages == ["Gold", "Evenki"]
    assert read(text.format("t u ŋ a", "x o l s a")).languages == ["Evenki"]


def test_reconstructions_are_daughters_where_there_are_no_others():
    text = "PIE,Proto-Germanic,Proto-Celtic\n*newos,*niwjaz,*nowjos\n"
    assert read(text, "PIE").languages == ["Proto-Germanic", "Proto-Celtic"]


def test_capitalized_nouns_are_no_prose():
    rows = ["Proto-Germanic,Gothic,Old English,German,Finnish", "*stainaz,stains,stān,Stein,Kivi"]
    rows += ["*dagaz,dags,dæġ,Tag,Päivä", "*wulfaz,wulfs,wulf,Wolf,Susi", "*fiskaz,fisks,fisċ,Fisch,Kala"]
    assert read("\n".join(rows)).languages == ["Gothic", "Old English", "German"]


def test_a_profile_cuts_the_forms_that_have_no_spaces():
    text = "Proto,North,South\n*shanga,sha ~ nga,s h a\n"
    cognates = read(text, profile={"sh": "ʃ", "ng": "ŋ", "a": "a"})
    expected = {"Proto": [list("ʃaŋa")], "North": [list("ʃa"), list("ŋa")], "South": [list("sha")]}
    assert words(cognates) == {"1": expected}
    assert (
        read_cognates(File("more.csv", text.encode()), {}, Choice(profile=cognates.profile)).sets
        == cognates.sets
    )


def test_morphemes_have_their_own_sets():
    cognates = read("DOCULECT\tTOKENS\tCOGIDS\nOld\tm a\t1\nNorth\tm a + k u\t1 2\nSouth\tk o\t0\n", "Old")
    assert words(cognates) == {
        "1": {"Old": [["m", "a"]], "North": [["m", "a"]]},
        "2": {"North": [["k", "u"]]},
        "row 3": {"South": [["k", "o"]]},
    }


def test_unjudged_words_do_not_become_one_set():
    text = "DOCULECT,TOKENS,COGID\nOld,m a,1\nNorth,m a,1.0\nnorth,k u,NA\nSouth,t i,NA\n"
    assert [list(forms) for forms in words(read(text, "Old")).values()] == [
        ["Old", "North"],
        ["North"],
        ["South"],
    ]


def test_no_is_a_number_or_norwegian():
    assert read("No.,Proto,sv\n7,stainaz,steːn\n").sets[0].id == "7"
    assert read("Proto,no,sv\nstainaz,stæɪn,steːn\n").languages == ["no", "sv"]


def test_an_unsegmented_form_among_segmented_ones():
    cognates = read("ID\tProto\tNorth\n1\tm a t a\tm a t a\n2\tl i m a\trima\n3\ta i\tai\n4\tk u\tk u\n")
    assert [one.reflexes["North"] for one in cognates.sets[1:3]] == [(tuple("rima"),), (("ai",),)]


def test_bad_rows_come_together_and_all_rows_are_accounted_for():
    text = (
        CLEAN
        + f"1\teye\t*mata\tmaka\t\n5\tlong\t\t{'ta' * 21}\t\n6\tx\t\tma(ta\t#NAME?\n"
        + CLEAN.splitlines()[2]
    )
    with pytest.raises(
        InputError, match=r"(?s)sets.tsv, line 5: the ID '1'.*line 6: North.*40 sounds.*line 7"
    ):
        read(text)
    reading = read(text, skip_bad_rows=True).reading
    assert (reading.used, reading.merged, sorted(reading.rejected)) == (3, [8], [5, 6, 7])


@pytest.mark.parametrize(
    ("text", "proto", "message"),
    [
        (CLEAN.replace("*", "").replace("Proto-X", "Old"), None, "--proto. Choose from: Old, North, South"),
        (CLEAN, "Prota-X", "Did you mean 'Proto-X'"),
        (CLEAN.replace("South", "north"), None, "two columns named 'north'"),
        ("Language\tConcept\tForm\nNorth\teye\tmata\n", "Old", "without cognate judgments"),
        ("DOCULECT\tTOKENS\tCOGIDS\nOld\tm a\t1\nNorth\tm a\t1 2\n", "Old", "line 3: .* 2 morphemes"),
    ],
)
def test_refusals(text, proto, message):
    with pytest.raises(InputError, match=message):
        read(text, proto)


def test_real_tables_are_read_token_for_token(reference_data):
    path = reference_data / "reconstruction/wikihan/dev.tsv"
    header, *rows = (
        line.split("\t") for line in unicodedata.normalize("NFC", path.read_text("utf-8")).splitlines()
    )
    expected = {
        row[0]: {name: [cell.split()] for name, cell in zip(header[1:], row[1:], strict=True) if cell}
        for row in rows
    }
    assert words(read_cognates(path, {}, Choice("Middle Chinese"))) == expected


def test_sounds_in_brackets_are_optional():
    for cell in "ma(t)a", "m a (t) a":
        assert read(f"Proto,North\n{cell},{cell}\n").sets[0].protoforms == (tuple("mata"), tuple("maa"))


def test_question_marks_ask_for_forms():
    assert [one.asked for one in read(CLEAN.replace("ima\t\n", "ima\t?\n")).sets] == [(), ("South",), ()]
    assert read("DOCULECT,TOKENS,COGID\nOld,m a,1\nNorth,?,1\n", "Old").sets[0].asked == ("North",)


@pytest.mark.parametrize(
    ("name", "proto", "sets", "labeled", "daughters"),
    [
        ("cldf/meloniromance", "Latin", 5419, 5419, 5),
        ("lingpy/meloniromance.tsv.gz", "Latin", 5419, 5419, 5),
        ("romance_meloni/romance-ipa.txt.gz", "Latin", 5419, 5419, 5),
        ("romance_meloni/romance-ortography.txt.gz", "Latin", 5419, 5419, 5),
        ("wikihan/wikihan-ipa-reconstruction.tsv.gz", "Middle Chinese", 5165, 5165, 8),
        ("lingpy/wangbai.tsv.gz", None, 915, 478, 9),
        ("st2022/bantubvd/training-0.10.tsv", None, 349, 0, 10),
    ],
)
def test_upstream_files_are_read_untouched(reference_data, name, proto, sets, labeled, daughters):
    read = read_cognates(reference_data / "reconstruction" / name, {}, Choice(proto, optional=not proto))
    assert (len(read.sets), sum(bool(one.protoforms) for one in read.sets)) == (sets, labeled)
    assert len(read.languages) == daughters
