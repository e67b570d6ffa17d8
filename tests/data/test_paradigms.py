"""The reader of inflection tables."""

import json
import unicodedata

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.paradigms import read_paradigms, read_queries
from brevilex.data.paradigms_tags import features_of, part_of_speech, slot_of
from brevilex.data.sources import File, Folder

ROWS = [
    ("schön", "schöner", "ADJ;CMPR"),
    ("form", "forms", "V;PRS;3;SG"),
    ("give up", "gave up", "V;PST"),
    ("null", "nulled", "V;PST"),
]


def read(text, encoding="utf-8", literal=False, **settings):
    return read_paradigms(File("p.tsv", text.encode(encoding)), settings, literal=literal)


def lines(pattern):
    return "".join(pattern.format(*row) + "\n" for row in ROWS)


def cells(paradigms):
    return paradigms.forms.select("lexeme", "form", "slot").rows()


def test_the_worked_case(inputs):
    expected = json.loads((inputs / "expected.json").read_text("utf-8"))["paradigms.tsv"]
    with pytest.raises(InputError, match=r"paradigms\.tsv, line 11: the lemma is empty"):
        read_paradigms(inputs / "paradigms.tsv", {})
    found = read_paradigms(inputs / "paradigms.tsv", {"skip_bad_rows": True})
    forms = found.forms.with_columns(pl.col("slot").replace(found.labels))
    lemmas, observed = forms["lemma"].unique(maintain_order=True).to_list(), forms.select("lemma", "slot")
    assert lemmas == expected["lexemes"]
    assert (len(found.labels), forms["form"].count()) == (expected["n_cells"], expected["n_forms"])
    assert observed.filter(observed.is_duplicated()).unique().rows() == list(
        map(tuple, expected["overabundant"])
    )
    assert observed.filter(forms["form"].is_null()).rows() == list(map(tuple, expected["defective"]))
    unobserved = {(lemma, slot) for lemma in lemmas for slot in found.labels.values()} - set(observed.rows())
    assert unobserved == set(map(tuple, expected["unobserved"]))
    assert found.reading.merged == expected["merged_lines"]
    assert list(found.reading.rejected) == expected["rejected_lines"]


@pytest.mark.parametrize(
    "text",
    [
        lines("{0}\t{1}\t{2}"),
        lines("{0}\t{2}\t{1}"),
        lines(" {0} \t {1}\t{2} \r\n"),
        lines("{0},{1},{2}"),
        lines('{0};{1};"{2}"'),
        lines("{0}\t{1}\t{2}\tseg|ment"),
        lines("{0}\t{1}\t{2}").replace(";", "|"),
        lines("{0}\t{1}\t{2}").lower(),
        lines("{0}\t{2}\t{1}").lower(),
        unicodedata.normalize("NFD", lines("{0}\t{1}\t{2}")),
        "My verbs\n\nFeatures\tLEMMA\tNote\tForm\n" + lines("{2}\t{0}\tx\t{1}"),
    ],
)
def test_files_saved_differently_read_alike(text):
    assert cells(read(text)) == [
        ("schön", "schöner", "ADJ;CMPR"),
        ("form", "forms", "3;PRS;SG;V"),
        ("give up", "gave up", "PST;V"),
        ("null", "nulled", "PST;V"),
    ]


def test_a_form_before_its_lemma_is_recognized():
    context = Context()
    assert cells(read("goes\tgo\tV;PRS\nwent\tgo\tV;PST\n", context=context))[1] == ("go", "went", "PST;V")
    assert "column 2 as the lemma" in context.warnings[0]


def test_tags_spread_over_columns_are_refused():
    with pytest.raises(InputError, match="line 1: there are 4 columns"):
        read("walk;walked;V;PST\ntalk;talked;V;PST\n")


def test_bad_rows_are_listed_together():
    with pytest.raises(InputError, match=r"(?s)line 5: there are no tags.*line 6: .*limit of 200"):
        read(lines("{0}\t{1}\t{2}") + f"go\twent\t\ngo\t{'o' * 201}\tV;PST\n")


def test_variants_and_marks_are_resolved_and_reported_unless_literal():
    text = "gomle\tgomlet/gomla\tV;PST\nand/or\tand/ors\tN;PL\nawrath\t*awrathed\tV;PST\ngo\t?\tV;PST\n"
    context = Context()
    assert read(text, context=context).forms["form"].to_list() == [
        "gomlet",
        "gomla",
        "and/ors",
        "awrathed",
        None,
    ]
    assert "(line 1)" in context.warnings[0] and "(line 3)" in context.warnings[1]
    assert cells(read(text, literal=True)) == [tuple(line.split("\t")) for line in text.splitlines()]


def test_tag_syntax():
    assert slot_of("v; pst;") == slot_of("PST|V") == slot_of("V,PST")
    assert slot_of("V;PRF;PRF") != slot_of("V;PRF")
    assert slot_of("V;NOM(1;SG);ACC(2;PL)") != slot_of("V;NOM(1;PL);ACC(2;SG)")
    tags = ["V.PTCP;PST", "PST;V.CVB", "V.MSDR;NEUT", "N;(non)NOM", "NOM;ADJ", "NOM;SG"]
    assert list(map(part_of_speech, tags)) == ["V", "V", "V", "N", "ADJ", ""]


def test_upstream_files(reference_data):
    raw = reference_data / "morphology" / "raw"
    merged = {name: len(read_paradigms(raw / f"{name}.xz", {}).reading.merged) for name in ("ang", "tgl")}
    assert merged == {"ang": 836, "tgl": 328}
    turkish = read_paradigms(raw / "tur.sigmorphon2023.head", {})
    assert turkish.forms.select("lemma", "form").row(0) == ("acıktırmak", "yaptırıyor olmayacağız")
    assert len(read_paradigms(raw / "khk.segmentations.head", {}).labels) == 7


def test_every_upstream_file_is_accounted_for(reference_data):
    for path in sorted((reference_data / "morphology" / "raw").iterdir()):
        found = read_paradigms(path, {})
        assert found.forms["line"].n_unique() == found.reading.used, path.name
        assert "" not in found.forms["pos"] and not found.exponents, path.name


def test_slots_share_features():
    assert features_of("v;acc(1;sg)") == ["ACC(1)", "ACC(1;SG)", "ACC(SG)", "V"]
    assert features_of("prs.1sg") == ["1SG", "PRS", "PRS.1SG"]


FORMS = "lexeme,cell,phon_form,orth_form\na,n.sg,tʰ a,tha\na,n.pl,#DEF#,#DEF#\nb,n.sg,u,oo\n".encode()
RESOURCES = [{"name": "forms", "path": "x.csv"}, {"name": "lexemes", "path": "y.csv"}]
PACKAGE = {
    "p.package.json": json.dumps({"resources": RESOURCES}).encode(),
    "x.csv": FORMS,
    "y.csv": b"lexeme_id,POS\na,adjective\nb,verb\n",
}


def test_a_paralex_package():
    found = read_paradigms(Folder("p", PACKAGE), {})
    assert found.spaced
    assert found.forms.select("form", "pos").rows() == [("tʰ a", "ADJ"), (None, "ADJ"), ("u", "V")]
    spelled = read_paradigms(Folder("p", PACKAGE), {"column": ["form=orth_form"]})
    assert not spelled.spaced and spelled.forms["form"].to_list() == ["tha", None, "oo"]
    for bare in (File("x.csv", FORMS), Folder("p", {"p_forms.csv": FORMS})):
        assert cells(read_paradigms(bare, {})) == cells(found)
        assert set(read_paradigms(bare, {}).forms["pos"]) == {""}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": b"x"}, "no Paralex package"),
        ({"p.package.json": b"[]"}, "not the metadata"),
        ({"p.package.json": PACKAGE["p.package.json"]}, "lacks x.csv"),
    ],
)
def test_broken_packages(files, message):
    with pytest.raises(InputError, match=message):
        read_paradigms(Folder("p", files), {})


def test_published_packages_with_and_without_features(reference_data):
    french, georgian = (
        read_paradigms(reference_data / "morphology" / "paralex" / name, {})
        for name in ("vlexique", "georgian")
    )
    assert (len(french.forms), french.forms["form"].null_count(), len(french.labels)) == (51_000, 318, 51)
    assert georgian.reading.rows == 21_054 and georgian.spaced
    assert set(french.forms["pos"]) == set(georgian.forms["pos"]) == {"V"}


def test_class_tables_are_taken_cell_by_cell(reference_data):
    for path in (reference_data / "morphology" / "classes").glob("*.txt"):
        found = read_paradigms(path, {})
        rows = [line.split("\t")[1:] for line in path.read_text("utf-8").splitlines()[1:]]
        assert found.exponents, path.name
        written = [unicodedata.normalize("NFC", cell.strip()) for row in rows for cell in row]
        assert found.forms["form"].to_list() == written, path.name


@pytest.mark.parametrize(
    "text",
    [
        "lemma\tV;NFIN\tV;PST\ndream\tdream\tdreamed/dreamt\nbeware\tbeware\t—\nwalk\twalk\t\n",
        "My verbs\n\nVerb,gloss,V;NFIN,V;PST\n"
        "dream,a,dream,dreamed;dreamt\nbeware,b,beware,#DEF#\nwalk,c,walk,\n",
    ],
)
def test_a_wide_table_of_forms(text):
    found = read(text)
    assert not found.exponents and found.reading.used == 3
    assert found.forms["form"].to_list() == ["dream", "dreamed", "dreamt", "beware", None, "walk"]


def test_a_first_column_may_be_a_slot_and_classes_may_have_weights():
    assert len(read("infinitive\tpast\tparticiple\nsing\tsang\tsung\nwalk\twalked\twalked\n").labels) == 3
    found = read("class;count;sg;pl\nI;30;-;-s\nII;2,5;-um;-a\n")
    assert found.forms.select("form", "weight").rows() == [("-", 30), ("-s", 30), ("-um", 2.5), ("-a", 2.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(f"a\tb\tV;{n}\n" for n in range(10_001)), "limit of 10,000 slots"),
        ("".join(f"a{n // 60}\tb{n % 60}\tV;PST\n" for n in range(3600)), "limit of 50 forms in a cell"),
        ("class\tsg\tSG\nI\ta\tb\nII\tc\td\n", "several columns"),
        ("class\tsg\tpl\nI\t#NAME?\t-i\nII\t-a\t-ae\n", "line 2: .*spreadsheet's error"),
    ],
    ids=["slots", "variants", "columns", "spreadsheet"],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("pattern", ["{0}\t\t{2}", "{0}\t{2}", "{0}\t{2}\t", "{0}\t?\t{2}", "{0},_,{2}"])
def test_queries_keep_their_order_and_repeats(pattern):
    found = read_queries(File("q", 2 * lines(pattern).encode()), {})
    assert found.select("lemma", "tags", "form").rows() == 2 * [(row[0], row[2], None) for row in ROWS]


PIECES = ["a", "é", "V;PST", "lemma", "form", "class", "count", "1", "-", "#DEF#", "a/b", "*", '"', "", "sg"]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=2, max_size=5), min_size=1, max_size=5))
def test_any_table_is_accounted_for_or_refused(rows):
    try:
        found = read("\n".join(map("\t".join, rows)), skip_bad_rows=True)
    except InputError:
        return
    assert found.forms["line"].n_unique() == found.reading.used


def test_a_final_period_and_full_width_letters_make_no_new_slot():
    assert slot_of("N;NOM;SG.") == slot_of("Ｎ;ＮＯＭ；SG") == "N;NOM;SG"


def test_labels_do_not_make_whole_words_into_exponents():
    rows = [f"{x}at,{x}at,{x}ats,{'mf'[x < 'h']}" for x in "bcdfghjklm"]
    assert not read("\n".join(["lemma,sg,pl,g", *rows])).exponents
    classes = read("class,sg,pl,Gender\nI,-a,-ae,f\nII,-us,-i,m\n")
    assert classes.exponents and list(classes.labels.values()) == ["pl", "sg"]


def test_a_column_of_remarks_is_no_slot():
    table = File("nouns.csv", b"lemma,NOM.SG,GEN.SG,Remarks\nrosa,rosa,rosae,checked\nvia,via,viae,\n")
    assert sorted(read_paradigms(table, {}).labels) == ["GEN.SG", "NOM.SG"]


def test_the_tables_of_a_package_may_differ_in_unicode_form():
    forms = "lexeme,cell,phon_form\nm\u00e8s,sg,m e\nm\u00e8s,pl,m e s\n"
    files = {"forms.csv": forms.encode(), "lexemes.csv": "lexeme_id,POS\nme\u0300s,noun\n".encode()}
    assert read_paradigms(Folder("nouns", files), {}).forms["pos"].to_list() == ["N", "N"]
