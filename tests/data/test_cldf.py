import gzip
import io
import json
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex.core.errors import InputError
from brevilex.data.cognate_exports import cldf_dataset, lingpy_word_list
from brevilex.data.cognates import Choice, read_cognates
from brevilex.data.sources import Folder, load
from tests.data.test_cognates import read, words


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
