import itertools
import re
import subprocess
import sys

import numpy as np
import pytest

from brevilex import phonotactics
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.sequences.packed import Packed
from tests.interfaces import made_up_frequencies

WORDS = made_up_frequencies(1500).split()[::2]


@pytest.fixture(scope="module")
def model():
    return phonotactics.train(WORDS, order=3)


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 4}, {"model": "rnn", "epochs": 1, "folds": 2}])
def test_drawing_and_scoring_use_one_distribution(options):
    if "model" in options:
        pytest.importorskip("torch", reason="needs torch, from the `neural` extra")
    model = phonotactics.train(WORDS[:200], **options)
    written = np.random.default_rng(0).integers(model.symbols, size=(30, 6), dtype=np.int32)
    steps, state = [], None
    for place in range(7):
        chances, state = model.engine.next_probabilities(written[:, :place], state)
        assert chances.sum(axis=1) == pytest.approx(1)
        steps.append(chances[np.arange(30), written[:, place] if place < 6 else -1])
    bits, _ = model.symbol_bits(Packed.of(written.tolist()), Context())
    assert -np.log2(steps).T.ravel() == pytest.approx(bits, abs=1e-4)


def test_a_small_job_does_not_wait_for_scipy(model, tmp_path):
    phonotactics.sample(model)  # fills the cache, since compiling does import it
    job = "import sys; from brevilex.phonotactics import sample; sample(sys.argv[1]); print(*sys.modules)"
    folder = model.save(tmp_path / "model", report=False)
    modules = subprocess.check_output([sys.executable, "-c", job, folder], text=True).split()
    assert "numba" in modules
    assert "scipy.linalg" not in modules


def test_a_fixed_length_keeps_the_odds_of_the_endings():
    model = phonotactics.train([word + "a" for word in WORDS], order=2)
    nonwords = phonotactics.sample(model, length=6, count=300).nonwords["nonword"]
    assert nonwords.str.ends_with("a").mean() > 0.97


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, ".+"),
        ({"length": 3}, "..."),
        ({"pattern": "CVCV"}, "([ptkmn][aiu]){2}"),
        ({"pattern": "CVCV", "vowels": "amn"}, "([ptkiu][amn]){2}"),
        ({"pattern": "[pt]a*?n", "min_length": 5, "max_length": 6}, "[pt]a..?.n"),
        ({"min_bits": 40, "max_bits": 41}, ".+"),
    ],
)
def test_requests_are_met(model, options, shape):
    barred = phonotactics.sample(model, count=5, **options).nonwords["nonword"]
    table = phonotactics.sample(model, count=40, exclude=barred, **options).nonwords
    assert len(set(table["nonword"]) - {*WORDS, *barred}) == len(table) == 40
    assert all(re.fullmatch(shape, nonword) for nonword in table["nonword"])
    bits = phonotactics.score(model, table["nonword"]).scores["held_out_bits"]
    assert bits.to_list() == pytest.approx(table["held_out_bits"].to_list())
    assert bits.is_between(options.get("min_bits", 0), options.get("max_bits", 999)).all()


def test_the_last_possible_nonwords_are_found_and_no_more(model):
    left = {"".join(form) for form in itertools.product("ptkmn", "aiu", "ptkmn")} - set(WORDS)
    assert set(phonotactics.sample(model, pattern="CVC", count=len(left)).nonwords["nonword"]) == left
    with pytest.raises(InputError, match=f"Only {len(left)} of"):
        phonotactics.sample(model, pattern="CVC", count=len(left) + 1)


def test_a_word_in_another_case_is_no_nonword():
    model = phonotactics.train(["Pa", "ap", "pp"], order=1)
    assert phonotactics.sample(model, pattern="[pa][pa]", count=1).nonwords["nonword"].to_list() == ["aa"]


def test_phones_in_a_pattern():
    model = phonotactics.train(["S T AA1 P", "V AE1 T", "Y AA1 T", "P AE1 S"], order=2)
    nonwords = phonotactics.sample(model, pattern="[V Y] V C", count=15).nonwords["nonword"]
    assert nonwords.str.contains("^[VY] A[AE]1 [STPVY]$").all()


def test_matching_uses_held_out_bits(model):
    words = [word for word in WORDS if len(word) > 4][:30]
    table = phonotactics.sample(model, match=words, count=2, tolerance=0.3).nonwords
    assert table["matched_word"].to_list() == np.repeat(words, 2).tolist()
    assert len(set(table["nonword"]) - set(WORDS)) == 60
    real, made = (
        phonotactics.score(model, table[name].to_list()).scores for name in ("matched_word", "nonword")
    )
    assert real["length"].equals(made["length"])
    assert (real["held_out_bits"] - made["held_out_bits"]).abs().max() <= 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"length": 8, "max_bits": 2}, "had from"),
        ({"length": 4, "pattern": "CVC"}, "fits --pattern"),
        ({"pattern": "xa"}, "no symbol 'x'"),
        ({"pattern": "cvc"}, "in capitals"),
        ({"pattern": "[pa"}, "bracket"),
        ({"pattern": "*a*"}, "at most one"),
        ({"min_bits": 9, "max_bits": 8}, "above"),
        ({"match": ["pat"], "length": 3}, "set by each word"),
        ({"match": ["pat"], "tolerance": 0, "count": 50}, "Raise --tolerance"),
        ({"match": ["pax"]}, "never seen x"),
        ({"tolerance": 1}, "applies to --match"),
    ],
)
def test_an_impossible_request_is_explained(model, options, cause):
    with pytest.raises(InputError, match=cause):
        phonotactics.sample(model, **options)
