"""Reading scripts, in the forms in which people have them."""

import gzip
import json
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brevilex.core.errors import InputError
from brevilex.data import scripts
from brevilex.data.scripts import read_script, read_stages
from brevilex.data.sources import File

STROKES = {"十": "jf", "木": "jfsl", "一": "j", "林": "jfskjfsl"}
RECORDS = [{"id": name, "strokes": list(strokes)} for name, strokes in STROKES.items()]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def read(text, **settings):
    return read_script(File("script.txt", text if isinstance(text, bytes) else text.encode()), settings)


def table(separator, between, header=""):
    return header + "".join(f"{name}{separator}{between.join(cell)}\n" for name, cell in STROKES.items())


def content(script):
    return [(name, " ".join(symbols)) for name, symbols in zip(script.ids, script.sequences, strict=True)]


EXPECTED = [(name, " ".join(strokes)) for name, strokes in STROKES.items()]


@pytest.mark.parametrize(
    "text",
    [
        JSON_LINES,
        f"```json\n{JSON_LINES}```\n",
        gzip.compress(JSON_LINES.encode()),
        JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        JSON_LINES.replace('"id"', '"Character"').encode("utf-8-sig"),
        json.dumps(STROKES, ensure_ascii=False),
        json.dumps(STROKES, indent=2),
        json.dumps({name: list(strokes) for name, strokes in STROKES.items()}, indent=2),
        json.dumps({name: {"strokes": strokes} for name, strokes in STROKES.items()}),
        json.dumps(RECORDS, indent=1),
        table("\t", " "),
        table("\t", ""),
        table("\t", ", "),
        table("\t", "-"),
        "".join(f"{strokes}\t{name}\n" for name, strokes in STROKES.items()),
        table(" ", " "),
        table(" ", ""),
        table(",", " ", "id,strokes\n"),
        table(";", "", "Stroke orders of 2024\n\nCHARACTER;Stroke Order\n;\n"),
    ],
)
def test_every_form_gives_the_same_script(text):
    assert content(read(text)) == EXPECTED


@pytest.mark.parametrize(
    "source",
    [
        STROKES,
        RECORDS,
        list(STROKES.items()),
        {name: list(strokes) for name, strokes in STROKES.items()},
        pl.DataFrame({"id": [1, 2, 3, 4], "character": list(STROKES), "strokes": list(STROKES.values())}),
    ],
)
def test_objects_in_memory(source):
    assert content(read_script(source, {})) == EXPECTED


def test_ideographic_descriptions(inputs):
    path = inputs / "glyphs_ids.txt"
    with pytest.raises(InputError, match=r"glyphs_ids.txt, line 9: '林' .* lacks an operand"):
        read_script(path, {})
    script = read_script(path, {"skip_bad_rows": True})
    components = {
        f"U+{ord(name):04X}": [f"U+{ord(part):04X}" if len(part) == 1 else None for part in parts]
        for name, parts in zip(script.ids, script.sequences, strict=True)
    }
    expected = json.loads((inputs / "expected.json").read_text("utf-8"))["glyphs_ids.txt"]
    assert components == expected["components"]
    assert list(script.reading.rejected) == expected["rejected_lines"]
    assert script.sequences[6][1] != script.sequences[7][0]
    assert "U+2F47 as 日" in script.reading.warnings[0]


def test_nested_descriptions_and_named_components():
    script = read("森\t⿱木⿰木木[GTK]\n街\t⿲彳&CDP-8B7C;{12}\n木\t木\n")
    assert script.sequences == [("木",) * 3, ("彳", "&CDP-8B7C;", "{12}"), ("木",)]


def test_a_word_list_is_its_own_identifiers():
    script = read(f"word\nnull\ncafé\n{unicodedata.normalize('NFD', 'café')}\n")
    assert content(script) == [("null", "n u l l"), ("café", "c a f é")]
    assert script.reading.merged == [4]


def test_long_stroke_names_and_the_five_stroke_code():
    assert read("十\theng shu\n一\theng\n木\theng shu pie na\n").sequences[:2] == [("heng", "shu"), ("heng",)]
    assert read("木\t1234\n十\t12\n林\t12341234\n").sequences[1] == ("1", "2")


def test_likely_slips_are_kept_and_reported():
    script = read("十\tj f\n丁\tJ g\n干\tjjf\n士\tj f j\n")
    assert script.sequences[1:3] == [("J", "g"), ("jjf",)]
    assert [warning.split(": ")[-1] for warning in script.reading.warnings] == ["J and j.", "jjf."]


def test_spans_leave_out_single_symbols_and_the_whole():
    record = {"id": "x", "strokes": list("abcd"), "spans": [[0, 2, "a"], [0, 2], [2, 4, ""], [0, 4], [1, 2]]}
    forms = [read(json.dumps(record)), read("id,strokes,spans\nx,abcd,0-2 2-4\n"), read_script([record], {})]
    assert [script.spans for script in forms] == [[{(0, 2), (2, 4)}]] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JSON_LINES + '\n{"id": "x", "strokes": [\n', "line 6: this is not JSON"),
        (JSON_LINES + '{"id": "x"}', "line 5: the sequence of 'x' is empty"),
        (JSON_LINES + '{"strokes": "ab"}', "line 5: .* no identifier"),
        (JSON_LINES + '{"id": "x", "strokes": ["a b"]}', "line 5: .* without spaces"),
        (JSON_LINES + '{"id": "x", "strokes": [null]}', "line 5: .* name or number"),
        (JSON_LINES + '{"id": "\\ud800", "strokes": ["a"]}', "line 5: .* surrogate"),
        (JSON_LINES + '{"id": "x", "strokes": ["a"], "spans": [0, 1]}', "line 5: each span must be"),
        (JSON_LINES + '{"id": "x", "strokes": ["a"], "spans": [[0, 2]]}', "line 5: .* 0-2 is no span"),
        (JSON_LINES + '{"id": "x", "strokes": ["a"], "spans": [[-1, 1]]}', "line 5: .* not pairs"),
        (JSON_LINES + "[1]", "line 5: this is not an object"),
        ('{\n"十": "jf",\n"木" "jfsl"\n}', "line 3: this is not JSON"),
        ("// strokes\n" + JSON_LINES, "line 1: this is not JSON"),
        ('{"十": "jf", "十": "fj"}', "line 2: '十' is written differently on line 1"),
        ("明\t⿰日月月\n", "line 1: .* goes on after"),
        ("character,strokes\n木,4\n林,8\n", "line 2: '4' looks like a count"),
        ("a\tb c\nd\tef\ng\thi\n", "only some sequences have spaces"),
        ("a x y\nb x y\n", "line 1: 'a' may be a name or the first symbol"),
        ("a\tb\tc\n", "no strokes column"),
        ("id,strokes\n", "no data rows"),
    ],
)
def test_faults_name_their_place_and_cause(text, message):
    with pytest.raises(InputError, match=f"(?s)script.txt.*{message}"):
        read(text)


def test_options_choose_columns_and_are_refused_where_they_mean_nothing():
    assert content(read('{"a": "十", "b": ["j", "f"]}\n' * 2, column=["id=a", "strokes=b"])) == EXPECTED[:1]
    assert read("木\t4\n林\t80\n", notation="orthography").sequences == [("4",), ("8", "0")]
    with pytest.raises(InputError, match="--separator does not apply"):
        read(JSON_LINES, separator="tab")


def test_size_limits(monkeypatch):
    with pytest.raises(InputError, match="line 4: '林' has 8 symbols; the limit is 4"):
        read_script(STROKES, {}, max_length=4)
    monkeypatch.setattr(scripts, "MAX_CHARACTERS", 3)
    with pytest.raises(InputError, match="4 rows; the limit is 3"):
        read(JSON_LINES)
    monkeypatch.setattr(scripts, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="size limit"):
        read(JSON_LINES)


@given(st.lists(st.tuples(st.sampled_from("甲乙丙"), st.lists(st.sampled_from(["H", "SP"]), max_size=2))))
def test_every_row_is_used_merged_or_rejected(rows):
    rows = [("丁", ["H", "SP"]), *rows]
    text = "".join(json.dumps({"id": name, "strokes": strokes}) + "\n" for name, strokes in rows)
    script = read(text, skip_bad_rows=True)
    first = {}
    for name, strokes in rows:
        if strokes:
            first.setdefault(name, " ".join(strokes))
    assert content(script) == list(first.items())
    assert (script.reading.rows, script.reading.used) == (len(rows), len(first))


def test_make_me_a_hanzi_decompositions():
    entries = [
        {
            "character": "⺀",
            "definition": "ice",
            "pinyin": [],
            "decomposition": "？",
            "matches": [None, None],
        },
        {"character": "明", "decomposition": "⿰日月", "etymology": {"type": "ideographic"}, "radical": "日"},
        {"character": "森", "pinyin": ["sēn"], "decomposition": "⿱木⿰木木", "matches": [[0], [1, 0]]},
    ]
    script = read("\n".join(map(json.dumps, entries)))
    assert content(script) == [("⺀", "？⺀:1"), ("明", "日 月"), ("森", "木 木 木")]


@pytest.mark.parametrize(
    ("name", "count", "character", "sequence"),
    [
        ("makemeahanzi_dictionary.txt.gz", 9574, "侑", "亻 有"),
        ("cnchar_stroke_order_simplified.json", 6939, "十", "j f"),
        ("cnchar_stroke_order_traditional.json", 2611, "貝", "f c j j j s k"),
        ("opencc_STCharacters.txt", 4012, "㐹", "㑶 㐹"),
        ("radicals201.tsv", 201, "丨", "f"),
    ],
)
def test_upstream_files_need_no_options(reference_data, name, count, character, sequence):
    script = read_script(reference_data / "compression" / name, {})
    assert (len(script.ids), dict(content(script))[character]) == (count, sequence)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_hangul_is_read_as_letters_unless_asked_otherwise(form):
    text = unicodedata.normalize(form, "한\n가\n한글\n")
    assert [len(sequence) for sequence in read(text).sequences] == [3, 2, 6]
    assert read(text).sequences[1] == ("\u1100", "\u1161")
    assert read(text, notation="orthography").sequences[2] == ("한", "글")


WIDE = "old,new,old_strokes,New Strokes\n貝,贝,fcjjjsk,fcsk\n十,十,jf,jf\n亞,亚,jfjrjzfj,\n"
LONG = "Era;sign;strokes\nold;貝;fcjjjsk\nNew;貝;fcsk\nold;十;jf\nNew;十;jf\nold;亞;jfjrjzfj\n"


@pytest.mark.parametrize("text", [WIDE, LONG])
def test_stages_in_one_table(text):
    old, new = read_stages(File("stages.csv", text.encode()), {})
    assert (old.name, old.script.ids, new.name) == ("old", ["貝", "十", "亞"], "New")
    assert content(new.script) == [("貝", "f c s k"), ("十", "j f")]


def test_one_stage_of_a_wide_table_is_chosen_by_column():
    with pytest.raises(InputError, match="several stages"):
        read(WIDE)
    assert read(WIDE, column=["strokes=old_strokes"]).ids == ["貝", "十", "亞"]


def test_a_row_without_a_stage_is_a_fault():
    with pytest.raises(InputError, match="line 7: the stage is empty"):
        read_stages(File("stages.csv", f"{LONG};一;j\n".encode()), {})


@pytest.mark.parametrize("text", ["word,count\nwalk,3\nwalks,3\n", "pos,word,count\nV,walk,3\nV,walks,3\n"])
def test_words_beside_their_counts_name_themselves(text):
    script = read_script(File("words.csv", text.encode()), {"column": ["strokes=word"]})
    assert (script.ids, script.sequences) == (["walk", "walks"], [tuple("walk"), tuple("walks")])


def test_stages_in_rows_are_not_mixed_into_one_script():
    file = File("traced.tsv", b"id\tstage\tstrokes\nx\told\ta b\nx\tnew\ta c\ny\tnew\tb c\n")
    with pytest.raises(InputError, match=r"several stages \(old, new\)"):
        read_script(file, {"skip_bad_rows": True})


def test_a_frequency_list_is_read_as_its_words():
    script = read_script(File("words.csv", b"Word,Frequency\nwalk,12\ntalks,3\n"), {})
    assert (script.ids, script.sequences) == (["walk", "talks"], [tuple("walk"), tuple("talks")])
