"""Templates, the bit objective, the library's views and held-out parsing."""

import json
import random
from itertools import product

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex import compression
from brevilex.compression.lattice import build_lattice
from brevilex.compression.library import Library
from brevilex.compression.matching import END, START, find_matches
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from tests.compression.notation import Expander
from tests.interfaces import same_everywhere


def generated(seed, count=300):
    rng = random.Random(seed)
    parts = ["".join(rng.choices("abcdefgh", k=rng.randint(3, 5))) for _ in range(30)]
    frames = ["{0}{1}", "{0}{1}", "{0}{0}{0}", "xy{0}z", "xy{0}{1}z", "{1}xy{0}z", "p{0}q{1}r"]
    return sorted({rng.choice(frames).format(*rng.sample(parts, 2)) for _ in range(count)})


def learn(words, **options):
    characters = {f"c{number}": " ".join(word) for number, word in enumerate(words)}
    return compression.learn(characters, shuffles=0, notation="segments", **options)


def check_output(result, words):
    bodies = dict(result.library.select("rule", "body").iter_rows())
    assert ["".join(Expander(bodies)(parse)[0]) for parse in result.parses["parse"]] == words
    assert result.description_length == len(" ".join([*bodies.values(), *result.parses["parse"]]).split())


@pytest.mark.parametrize("seed", range(3))
def test_the_templates_of_a_generated_script_are_found(seed):
    words = generated(seed)
    result, plain = learn(words), learn(words, templates=False)
    check_output(result, words)
    assert {"#0 #0 #0", "x y #0 z", "p #0 q #1 r"} <= set(result.library["expansion"])
    assert result.description_length < 0.92 * plain.description_length
    assert plain.templates == 0


def test_an_enclosure_leaves_the_ties_between_plain_rules_as_they_were():
    # xyz is as short as (xy)z or x(yz). The first part is the commoner, but mostly within the template.
    words = [f"xy{inner}z" for inner in "abcdefghijkl"] + [f"{a}xy{a.upper()}" for a in "mnop"]
    words += (
        [f"{a}yz{a.upper()}" for a in "qrstuvw"]
        + [f"{a}xyz" for a in "0123456789"]
        + ["x+", "x-", "x*", "x/"]
    )
    parts = learn(words).library
    name_of = dict(parts.select("expansion", "rule").iter_rows())
    assert "x y #0 z" in name_of
    assert parts.filter(expansion="x y z")["body"].item() == f"{name_of['x y']} z"


def test_a_hole_costs_one_symbol():
    result = learn([letter * 3 for letter in "abcde"])
    assert result.library.select("rule", "body", "uses", "saving").rows() == [("T1", "#0 #0 #0", 5, 2)]
    assert (result.parses["parse"][0], result.description_length) == ("(T1 a)", 3 + 5 * 2)
    assert result.curve.rows() == [(0, 15, 0), (1, 13, 3)]
    assert result.tree("c1") == "c1\n└─ T1\n   ├─ b\n   ├─ b\n   └─ b"
    assert result.parses["tree"][1] == "(T1 b b b)"


@settings(max_examples=20)
@given(
    st.lists(st.text("a(#]", min_size=2, max_size=5), min_size=1, max_size=10),
    st.sampled_from(["symbols", "bits"]),
)
def test_any_symbols_expand_exactly_and_parse_again(parts, objective):
    words = [frame.format(part) for part in parts for frame in ("x{0}{0}{0}", "x{0}y")]
    result = learn(words, objective=objective)
    check_output(result, words)
    again = compression.parse(result, {f"c{n}": " ".join(word) for n, word in enumerate(words)})
    assert again.description_length <= result.lengths["in_characters"][0]
    assert objective == "bits" or result.curve["description_length"][-1] == result.description_length


@pytest.mark.parametrize("pattern", ["a0b", "000", "0a0", "a0b1a", "010", "a01b0"])
def test_matches_are_those_of_brute_force(pattern):
    text = "".join(random.Random(1).choices("ab", k=16))
    lattice = build_lattice([tuple(text)], Context())
    numbered = tuple(~int(mark) if mark.isdigit() else lattice.find((mark,)) for mark in pattern)
    substrings = {text[i:j] for i in range(16) for j in range(i + 1, 17)}
    fillings = product(substrings, repeat=1 + ("1" in pattern))
    filled = ["".join(given[int(m)] if m.isdigit() else m for m in pattern) for given in fillings]
    expected = [[i, i + len(form)] for form in filled for i in range(16) if text.startswith(form, i)]
    assert sorted(find_matches(lattice, numbered, 10_000)[:, [START, END]].tolist()) == sorted(expected)
    assert find_matches(lattice, numbered, len(expected) - 1) is None


def test_the_bit_objective_saves_bits():
    words = ["".join(strokes) for strokes in list(compression.chinese_strokes().values())[::13]]
    in_symbols, in_bits = (learn(words, templates=False, objective=o) for o in ("symbols", "bits"))
    assert in_bits.bits < 0.96 * in_symbols.bits
    assert in_bits.description_length > in_symbols.description_length


def test_the_saved_graph_is_the_hierarchy(tmp_path):
    result = learn(generated(0, 80))
    graph = nx.read_graphml(result.save(tmp_path / "out", report=False) / "library.graphml")
    assert nx.is_directed_acyclic_graph(graph)
    assert dict(graph.nodes(data=True)) == dict(result.graph().nodes(data=True))
    assert list(graph.edges(data=True)) == list(result.graph().edges(data=True))
    for rule, body, uses in result.library.select("rule", "body", "uses").iter_rows():
        assert set(graph[rule]) == {s.strip("()[]") for s in body.split() if s[0] != "#"}
        assert graph.nodes[rule]["uses"] == uses


def test_a_control_character_leaves_the_graph_readable():
    graph = nx.parse_graphml(learn(["a\x01bc", "a\x01bd", "xa\x01b"]).exports()["library.graphml"])
    assert set(graph["R1"]) == {"a", r"\x01", "b"}


def test_new_characters_through_every_interface(server, tmp_path):
    library = compression.learn([f"un{stem}ing" for stem in ("do", "ty", "pack", "roll", "lock", "wrap")])
    library.save(tmp_path / "library", report=False)
    (tmp_path / "new.txt").write_text("unzipping\nundoing\ndog\n")
    result = same_everywhere(
        server, tmp_path / "out", compression.parse, tmp_path / "library", tmp_path / "new.txt"
    )
    assert result.parses["parse"].to_list() == ["(T1 [z i p p])", "(T1 [d o])", "d o g"]
    assert (result.description_length, result.raw_length, result.seen) == (11, 19, 1)
    assert "never met (z)" in result.warnings[0]
    with pytest.raises(InputError, match="never met"):
        compression.parse(library, ["αβ", "βα"])
    with pytest.raises(InputError, match="--show: the corpus has no 'cat'"):
        compression.parse(library, ["dog", "do"], show="cat")


@pytest.mark.parametrize(
    "bodies",
    ["[[1, 0]]", "[[0, 7]]", "[[0]]", "[[-1, -2]]", "[[0, -2, 0]]", '[["a", 0]]', "[[[0, [[0]]], 0]]", "3"],
)
def test_a_damaged_grammar_is_refused(bodies):
    with pytest.raises(ValueError):
        Library.from_json({"alphabet": ["a"], "bodies": json.loads(bodies), "parses": [[0]]})
