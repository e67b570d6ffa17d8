"""`compression compare`, on scripts with a known history and on Chinese."""

import random

import pytest

from brevilex import compression
from brevilex.core.errors import InputError
from tests.interfaces import same_everywhere

QUICK = {"subsamples": 6, "permutations": 19}


def history():
    """One part is shortened in two ways, and sometimes left alone."""
    rng = random.Random(0)
    parts = ["".join(rng.choices("abcdef", k=5)) for _ in range(12)]
    old = {f"c{i}_{j}": parts[i] + parts[j] for i in range(12) for j in range(12) if i != j}
    old |= {f"x{j}": f"xyzxzy{part}" for j, part in enumerate(parts)}
    new = old | {f"x{j}": ("xx" if j < 6 else "zz") + part for j, part in enumerate(parts[:9])}
    return old, new


def test_a_reform_through_every_interface(server, tmp_path):
    old, new = history()
    new["extra"] = "abc"
    paths = [tmp_path / "old.tsv", tmp_path / "new.tsv"]
    for path, script in zip(paths, (old, new), strict=True):
        path.write_text("".join(f"{name}\t{strokes}\n" for name, strokes in script.items()))
    result = same_everywhere(server, tmp_path / "out", compression.compare, paths, **QUICK)
    assert result.characters == len(old)
    assert any("1 of 145 characters were left out" in warning for warning in result.warnings)
    alone = compression.learn(old, templates=False)
    first = result.stages.row(0, named=True)
    assert (first["description_length"], first["ratio"]) == (alone.description_length, alone.ratio)
    assert first["shuffled_ratio"] < first["ratio_low"] < first["ratio"] < first["ratio_high"]
    assert result.components.select("component", "becomes", "characters", "exceptions").rows() == [
        ("x y z x z y", "x x", 6, 6),
        ("x y z x z y", "x y z x z y", 3, 6),
        ("x y z x z y", "z z", 3, 6),
    ]


def test_equal_stages_do_not_differ_and_scrambled_ones_do():
    old, rng = history()[0], random.Random(1)
    scrambled = {name: "".join(rng.sample(strokes, len(strokes))) for name, strokes in old.items()}
    result = compression.compare({"a": old, "b": old, "c": scrambled}, **QUICK)
    assert result.contrasts.select("earlier", "later", "ratio_p").rows() == [
        ("a", "b", 1),
        ("b", "c", 0.05),
        ("a", "c", 0.05),
    ]
    assert result.contrasts["ratio_change_high"].to_list()[0] == 0 > result.contrasts["ratio_change_high"][1]
    assert "less systematic" in result.report().finding


def test_stages_with_other_names_need_equivalents_or_equal_sizes():
    old, new = history()
    stages = {"old": {f"O{name}": strokes for name, strokes in old.items()}, "new": new}
    with pytest.raises(InputError, match="share 0 characters"):
        compression.compare(stages)
    matched = compression.compare(stages, equivalents={name: f"O{name}" for name in old}, **QUICK)
    assert matched.contrasts["changed"].to_list() == [9]
    assert "Ox0→x0" in matched.components["examples"][0]
    stages["new"] = dict(list(new.items())[:50])
    assert compression.compare(stages, align="size", subsamples=2, permutations=0).characters == 50
    with pytest.raises(InputError, match="no stage 'nw'"):
        compression.compare(stages, order=["old", "nw"])
    with pytest.raises(InputError, match="2 to 50 stages, not 1"):
        compression.compare(old)


def test_word_lists_are_not_compared_on_the_words_they_share():
    shared = ["radio", "taxi", "hotel", "bank"]
    with pytest.raises(InputError, match="4 characters or words that the stages share are written alike"):
        compression.compare([[*shared, "haus"], [*shared, "maison"]])


def test_simplified_chinese_is_shorter_but_less_systematic(reference_data):
    pairs = reference_data / "compression/pairs.tsv.gz"
    result = compression.compare(pairs, order=["traditional", "simplified"], subsamples=5, permutations=0)
    assert result.stages["raw_length"].to_list() == [82_870, 70_834]
    assert result.stages["description_length"].to_list() == pytest.approx([16_125, 15_751], abs=20)
    assert result.stages["shuffled_ratio"].to_list() == pytest.approx([2.65, 2.54], abs=0.15)
    assert "shorter than traditional" in result.report().finding
    assert " less systematic" in result.report().finding
    assert {True, False} == set(result.components.filter(spells="言")["kept"])
