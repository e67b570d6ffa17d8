import gzip
import io
import json
import subprocess
import sys
import unicodedata
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex.core.errors import InputError
from brevilex.data.cognate_exports import cldf_dataset, lingpy_word_list
from brevilex.data.cognates import Choice, read_cognates
from brevilex.data.sources import File, Folder, load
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


def test_cldf_columns_are_found_by_their_meaning(inputs):
    expected = json.loads((inputs / "expected.json").read_text("utf-8"))[
        "cldf_renamed/Wordlist-metadata.json"
    ]
    cognates = read_cognates(inputs / "cldf_renamed", {}, Choice(optional=True))
    found = [(one.id, list(form)) for one in cognates.sets for (form,) in one.reflexes.values()]
    assert found == list(zip(expected["cognate_set_ids"], expected["segments"], strict=True))
    assert (cognates.languages, cognates.reading.format) == (expected["languages"], expected["read_as"])


WORDS = pl.DataFrame(
    [
        ("eye 1", 'the "eye",\tleft', "Proto-X", "m a t a", "m a t a", None),
        ("eye 1", 'the "eye",\tleft', "Upper Bái", "m a ʔ", "m a ʔ -", None),
        ("0", None, "Proto-X", "l i", "l i", "proposed"),
        ("0", None, "Upper Bái", "r i", "r i", None),
    ],
    ["id", "gloss", "language", "form", "alignment", "note"],
    orient="row",
)
EXPORTED = [
    {"Proto-X": [list("mata")], "Upper Bái": [list("maʔ")]},
    {"Proto-X": [list("li")], "Upper Bái": [list("ri")]},
]


@pytest.fixture(scope="module")
def cldf():
    return cldf_dataset(WORDS)


def read_dataset(files, **options):
    return read_cognates(Folder("data", files), options, Choice())


def test_exports_are_valid_and_read_back(cldf, tmp_path):
    for name, data in cldf.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-m", "pycldf", "validate", tmp_path / "Wordlist-metadata.json"]
    validated = subprocess.run(command, capture_output=True, text=True)
    assert (validated.returncode, validated.stdout + validated.stderr) == (0, "")
    assert list(words(read_dataset(cldf)).values()) == EXPORTED
    assert list(words(read(lingpy_word_list(WORDS).decode())).values()) == EXPORTED


def test_cldf_tables_may_be_packed(cldf):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("forms.csv", cldf["forms.csv"])
    files = {name: data for name, data in cldf.items() if name not in ("forms.csv", "cognates.csv")}
    files |= {"forms.csv.zip": archive.getvalue(), "cognates.csv.gz": gzip.compress(cldf["cognates.csv"])}
    assert (
        read_dataset({f"cldf/{name}": data for name, data in files.items()}).sets == read_dataset(cldf).sets
    )


def test_cldf_tables_may_have_been_edited(cldf):
    header, rest = cldf["forms.csv"].split(b"\n", 1)
    edited = header.lower().replace(b",", b", ") + b"\n  \n" + rest
    assert read_dataset(cldf | {"forms.csv": edited}).sets == read_dataset(cldf).sets
    with pytest.raises(InputError, match="with ',' between them, and is: ID;"):
        read_dataset(cldf | {"forms.csv": header.replace(b",", b";")})
    renumbered = read_dataset(cldf | {"languages.csv": b"ID,Name\n1,Proto-X\n2.0,Upper\n"})
    assert "lacks the IDs 2" in renumbered.reading.warnings[0]


def test_a_lexibank_table_of_forms_alone():
    text = "Language_ID,Segments,Cognacy,Partial_Cognacy\nProto,m a,,{0}\nNorth,m o,,{0}\n"
    assert words(read(text.format(7))) == {"7": {"Proto": [list("ma")], "North": [list("mo")]}}
    with pytest.raises(InputError, match="without cognate judgments"):
        read(text.format(""))


def test_cldf_slices_put_the_parts_of_a_word_in_different_sets(cldf):
    judgments = "ID,Form_ID,Cognateset_ID,Segment_Slice\n1,1,a,1:2\n2,1,b,3 4\n3,2,a,\n4,3,0,\n5,4,0,\n"
    metadata = cldf["Wordlist-metadata.json"].replace(b'"Alignment"', b'"Segment_Slice"')
    cldf = cldf | {"Wordlist-metadata.json": metadata.replace(b"#alignment", b"#segmentSlice")}
    cognates = read_dataset(cldf | {"cognates.csv": judgments.encode()})
    assert words(cognates) == {
        "a": {"Proto-X": [list("ma")], "Upper Bái": [list("maʔ")]},
        "b": {"Proto-X": [list("ta")]},
        "0": EXPORTED[1],
    }
    assert cognates.reading.used == 4
    with pytest.raises(
        InputError, match=r"(?s)cognates.csv, line 7: '2:5' is no range.*line 8: .*no form '9'"
    ):
        read_dataset(cldf | {"cognates.csv": f"{judgments}6,1,c,2:5\n7,9,c,\n".encode()})


@pytest.mark.parametrize("key", ["url", "tableSchema", "dialect"])
def test_cldf_reads_nothing_outside_its_folder(inputs, tmp_path, key):
    files = dict(load(inputs / "cldf_renamed").files)
    metadata = json.loads(files["Wordlist-metadata.json"])
    # A file that would serve, if the reference were followed.
    outside = tmp_path / "outside"
    outside.write_bytes(
        files["words.csv"] if key == "url" else json.dumps(metadata["tables"][0].get(key, {})).encode()
    )
    for reference in str(outside), outside.as_uri():
        metadata["tables"][0][key] = reference
        with pytest.raises(InputError, match=r"not in its folder|not followed"):
            read_dataset(files | {"Wordlist-metadata.json": json.dumps(metadata).encode()})


@settings(max_examples=150)
@given(st.data())
def test_damaged_cldf_raises_only_input_errors(cldf, data):
    name = data.draw(
        st.sampled_from(["Wordlist-metadata.json", "forms.csv", "cognates.csv", "languages.csv"])
    )
    if name.endswith(".json"):
        node = metadata = json.loads(cldf[name])
        while True:
            key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
            if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
                break
            node = node[key]
        node[key] = data.draw(st.sampled_from([None, 7, "", "x", [], {}, [7], True]))
        damaged = json.dumps(metadata).encode()
    else:
        at = data.draw(st.integers(0, len(cldf[name])))
        damaged = (
            cldf[name][:at]
            + data.draw(st.sampled_from([b",", b'"', b"\n", b"\xff", b""]))
            + cldf[name][at + 1 :]
        )
    try:
        assert read_dataset(cldf | {name: damaged}).reading.used == 4
    except InputError as error:
        assert str(error)


def test_upstream_cldf_agrees_with_its_lingpy_version(reference_data):
    folder = reference_data / "reconstruction"
    ours, theirs = (
        read_cognates(folder / name, {"skip_bad_rows": True}, Choice("ProtoBurmish"))
        for name in ("cldf/hillburmish", "lingpy/hillburmish.tsv.gz")
    )
    labeled = [
        {one.id: set(one.protoforms) for one in read.sets if one.protoforms} for read in (ours, theirs)
    ]
    assert labeled[0] == labeled[1] and len(labeled[0]) > 250
    with pytest.raises(InputError, match="no cognate judgments"):
        read_cognates(folder / "cldf/wangbai", {}, Choice())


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
