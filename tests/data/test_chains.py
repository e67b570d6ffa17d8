"""Transmission chains, as experimenters save them."""

import pytest

from brevilex.core.errors import InputError
from brevilex.data.chains import Choice, read_chains
from brevilex.data.sources import File

LONG = """chain,generation,participant,shape,color,word,seen
A,0,p0,dot,red,aa,
A,0,p0,dot,blue,ab,
A,0,p0,bar,red,ba,
A,0,p0,bar,blue,na,
A,1,p1,bar,blue,NA,0
A,1,p1,dot,red,aa,1
A,1,p1,dot,blue,ab,1
A,1,p1,bar,red,bb,0
"""
WIDE = """Chain;Shape;Color;Form.0;Seen.1;Form.1
A;dot;red;aa;yes;aa
A;dot;blue;ab;yes;ab
A;bar;red;ba;no;bb
A;bar;blue;na;no;
"""


def read(text, settings=None, **choice):
    return read_chains(File("chains.csv", text.encode()), settings or {}, Choice(**choice))


def rows(chains):
    return chains.productions.sort("generation", "meaning").select("generation", "form", "seen").rows()


def test_long_and_wide_tables_are_the_same_without_options():
    long, wide = read(LONG), read(WIDE)
    assert rows(long) == rows(wide)
    assert rows(long)[:2] == [(0, "na", None), (0, "ba", None)]
    assert rows(long)[4:] == [(1, None, False), (1, "bb", False), (1, "ab", True), (1, "aa", True)]
    assert [feature.name for feature in long.features] == ["shape", "color"]
    assert (long.reading.used, wide.reading.used) == (8, 4)


def test_columns_of_any_name_can_be_chosen():
    renamed = LONG.replace("chain,generation", "line,step").replace("word", "said")
    chosen = read(renamed, chain="line", generation="step", form="said", features=["shape", "color"])
    assert rows(chosen) == rows(read(LONG))
    assert rows(read(WIDE.replace("Form", "Said"), form="Said")) == rows(chosen)


def test_na_can_be_a_word():
    assert (1, "NA", False) in rows(read(LONG, missing=""))


@pytest.mark.parametrize("mark", ["?", "-", "—", "n/a", "NULL"])
def test_other_marks_of_a_missing_form(mark):
    assert rows(read(LONG.replace("NA", mark))) == rows(read(LONG))
    assert (1, mark, False) in rows(read(LONG.replace("NA", mark), missing=""))


def test_dots_and_dashes_can_be_the_signals():
    assert read("meaning,form\nx,-\ny,.-\nz,NA\n").productions["form"].to_list() == ["-", ".-", None]


def test_a_color_code_starts_no_comment():
    assert read("color,gen0,gen1\n# pilot\n#ff0000,a,b\nblack,c,c\n").productions.height == 4


def test_the_forms_can_be_chosen_from_two_columns():
    both = LONG.replace("participant", "response")
    assert rows(read(both, {"column": ["form=word"]})) == rows(read(both, form="word")) == rows(read(LONG))


def test_a_profile_gives_the_symbols():
    table, profile = "meaning,form\nx,sha\ny,sa\n", {"sh": "ʃ", "s": "s", "a": "a"}
    assert read(table, {"profile": profile}).productions["form"].to_list() == ["ʃ a", "s a"]


def test_radians_and_capitals_are_pointed_out():
    warnings = read("angle,word\n0.5,ka\n6.1,Ka\n", features=["angle:circular"]).reading.warnings
    assert "only in case" in warnings[0]
    assert "read as degrees" in warnings[1]


def test_spaces_separate_tokens():
    chains = read("meaning,form\nx,12 5 7\ny,12 6\n")
    assert (chains.spelling.notation, chains.names) == ("segments", ["x", "y"])


def test_numeric_and_circular_features():
    chains = read("size,hour,word\n2.5,13,a\n1,3,b\n", features=["size:numeric", "hour:circular:12"])
    assert [(item.kind, item.values.tolist()) for item in chains.features] == [
        ("numeric", [1, 2.5]),
        ("circular", [3, 1]),
    ]


def test_a_repeated_row_is_merged():
    chains = read(LONG + "A,1,p1,dot,red,aa,1\n")
    assert (rows(chains), chains.reading.merged) == (rows(read(LONG)), [10])


def test_bad_rows_can_be_skipped():
    chains = read(LONG + "A,last,p2,dot,green,aa,1\n", {"skip_bad_rows": True})
    assert (chains.productions.height, list(chains.reading.rejected)) == (8, [10])
    assert len(chains.features[0].values) == 4


@pytest.mark.parametrize(
    ("text", "choice", "message"),
    [
        (LONG + "A,1,p1,dot,red,zz,1\n", {}, "line 10: line 7 gives this meaning the form 'aa'"),
        (LONG.replace("A,1,p1,dot,red", "A,1.5,p1,dot,red"), {}, "line 7: the generation '1.5'"),
        (LONG.replace("bb,0", "bb,maybe"), {}, "line 9: seen: 'maybe' is not 0 or 1"),
        (LONG.replace("seen", "sure").replace(",\n", ",5\n"), {}, "Name each feature"),
        (LONG.replace("generation", "step"), {}, "step could be the generation or a feature"),
        (LONG.replace("word", "said"), {}, "Name it with --column form"),
        (LONG.replace("participant", "response"), {}, "both word and response could hold the forms"),
        (WIDE.replace("Form.0", "Initial"), {}, "Initial could be generation 0"),
        ("item,form,form.1,form.2\nx,a,b,c\n", {}, "form could be generation 0"),
        (LONG, {"features": ["shap"]}, "Did you mean 'shape'"),
        (LONG, {"features": ["shape:numeric", "color"]}, "'dot' is not a number"),
        (LONG, {"features": ["word"]}, "another role"),
        ("meaning,form\nx,NA\n", {}, "no forms"),
    ],
)
def test_faults_are_named(text, choice, message):
    with pytest.raises(InputError, match=message):
        read(text, **choice)
