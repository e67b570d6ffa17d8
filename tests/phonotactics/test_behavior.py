import lzma
import math

import polars as pl
import pytest

from brevilex import phonotactics
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from tests.interfaces import made_up_frequencies


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("daland", (0.579, 0.759, 0.697)),
        ("albright", (0.214, 0.264, 0.438)),
        ("scholes", (0.834, 0.820, 0.820)),
    ],
)
def test_ratings(reference_data, name, expected):
    data = reference_data / "phonotactics"
    for order, rho in zip((2, 3, 5), expected, strict=True):
        model = phonotactics.train(data / "lexicons/uci_english.csv.xz", order=order)
        ratings = data / f"human/{name}_cleaned_metric_output.csv"
        result = phonotactics.behavior(
            model, ratings, end_marker=name != "scholes", held_out=False, resamples=0
        )
        assert result.rho_pic == pytest.approx(-rho, abs=0.01)


def test_information_alone_does_not_beat_length_in_french_lexical_decision(reference_data):
    data = reference_data / "phonotactics"
    lines, mask = (
        lzma.decompress((data / "frequency" / name).read_bytes()).decode().splitlines()
        for name in ("fr_50k.txt.xz", "aspell_mask/fr.txt.xz")
    )
    words = [line.split()[0] for line, flag in zip(lines, mask, strict=True) if flag == "1"][:25_000]
    result = phonotactics.behavior(
        phonotactics.train(words), data / "human/FLP.pseudowords.csv.xz", resamples=40
    )
    found = [result.rho_pic, result.rho_length, result.partial_rho_pic, result.r2_length, result.r2_both]
    assert found == pytest.approx([-0.033, 0.237, -0.409, 0.052, 0.207], abs=0.001)
    assert result.predictors["advantage_high"][0] < 0


def test_positional_scores_equal_the_uci_calculator(reference_data):
    data = reference_data / "phonotactics"
    ratings = data / "human/scholes_cleaned_metric_output.csv"
    model = phonotactics.train(data / "lexicons/uci_english_onsets.csv", order=2)
    ours, theirs = phonotactics.score(model, ratings, positional=True).scores, pl.read_csv(ratings)
    assert ours["positional_unigram"].to_list() == pytest.approx(theirs["pos_uni_score"].to_list())
    assert ours["positional_bigram"].to_list() == pytest.approx(theirs["pos_bi_score"].to_list())


def test_positional_scores_by_log_frequency():
    model = phonotactics.train({"pat": 1000, "pa": 10, "tap": 100}, positional_weights="log-frequency")
    scores = phonotactics.score(model, ["pap", "xatx"], positional=True).scores
    assert scores["positional_unigram"].to_list() == pytest.approx([1 + 4 / 6 + 1 + 2 / 5, 1 + 1 + 3 / 5])
    assert scores["positional_bigram"].to_list() == pytest.approx([1 + 4 / 6 + 2 / 5, 1 + 3 / 5])


def test_trials_are_averaged_and_length_is_controlled():
    words = made_up_frequencies(900).split()[::2]
    model, items = phonotactics.train(words[:300], order=2), words[300:]
    rows = [f"{w};{100 * len(w) + n % 7 + shift},5" for n, w in enumerate(items) for shift in (-9, 9)]
    trials = File("trials.csv", "\n".join(["Item;RT (ms)", *rows, f"{items[0]};NA"]).encode())
    result = phonotactics.behavior(model, trials, confidence=0.999)
    assert result.scores["response"][0] == 100 * len(items[0]) + 0.5
    assert (result.items, result.rho_pic > 0.8) == (len(items), True)
    assert result.predictors["partial_rho_low"][0] < 0 < result.predictors["partial_rho_high"][0]
    assert math.isclose(result.r2_both, result.r2_length, abs_tol=1e-4)
    with pytest.raises(InputError, match="never seen"):
        phonotactics.behavior(model, {word.upper(): len(word) for word in items})


def test_neither_a_key_press_nor_a_length_is_taken_for_the_response():
    words = made_up_frequencies(100).split()[::2]
    model, numbers = phonotactics.train(words), range(len(words))
    trials = pl.DataFrame({"word": words, "response": [n % 2 for n in numbers], "rt": numbers})
    with pytest.raises(InputError, match="several columns of responses: response, rt"):
        phonotactics.behavior(model, trials)
    assert phonotactics.behavior(model, trials, column=["response=rt"], resamples=0).response == "rt"
    with pytest.raises(InputError, match="no response column"):
        phonotactics.behavior(model, trials.select("word", length="rt"))
