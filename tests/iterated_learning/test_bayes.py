"""Bayesian learners against worked values and against the theorem that samplers reach the prior."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from brevilex.core.errors import InputError
from brevilex.data.sources import File
from brevilex.iterated_learning import bayes, bayes_with
from tests.interfaces import same_everywhere

COINS = "language,prior,heads,tails\nfair,1/4,0.5,0.5\nbent,3/4,0.9,0.1\n"


def test_the_naming_game():
    result = bayes()
    np.testing.assert_allclose(result.stationary["long_run"], [0.1] * 5 + [0.25] * 2)
    assert "“L6” and “L7” have the largest share, 0.250 each. Every share equals" in result.report().finding
    row = result.transitions.filter(pl.col("from") == "L2")["probability"]
    np.testing.assert_allclose(row, [0.1, 0.15, 0.05, 0.1, 0.1, 0.125, 0.375])
    np.testing.assert_allclose(bayes(exponent=2).stationary["long_run"] * 64, [2, 3, 3, 3, 3, 25, 25])
    moduli = [bayes(observations=count).second_eigenvalue for count in (1, 3, 10)]
    assert moduli == pytest.approx([0.6, 0.831127, 0.979197], abs=1e-6)


def test_map_learners_have_two_endings():
    result = bayes(learner="map")
    assert result.stationary.drop_nulls("closed_class")["language"].to_list() == ["L6", "L7"]
    assert "no unique stationary distribution" in result.report().finding


def test_map_splits_ties_that_rounding_would_break():
    result = bayes_with([0.1, 0.3], "ht", lambda side, p: p if side == "h" else 1 - p, [3, 1], learner="map")
    np.testing.assert_allclose(result.transitions["probability"], [0.95, 0.05, 0.85, 0.15])


@settings(max_examples=30)
@given(st.integers(1, 6), st.integers(1, 5), st.integers(1, 12), st.integers(0, 10**6))
def test_samplers_converge_to_the_prior(languages, kinds, observations, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((languages, kinds)) * (rng.random((languages, kinds)) < 0.7)
    weights[:, 0] += 0.1  # any language can be mistaken for any other
    prior = rng.dirichlet(np.ones(languages))
    result = bayes_with(
        range(languages),
        range(kinds),
        lambda datum, language: weights[language, datum],
        prior,
        observations=observations,
        normalize=True,
    )
    assert (result.exact, result.unique_stationary) == (True, True)
    np.testing.assert_allclose(result.stationary["long_run"], prior)


def test_simulated_transitions_have_honest_error_bars():
    exact, covered = bayes(observations=4, exponent=2), []
    for seed in range(6):
        simulated = bayes(observations=4, exponent=2, samples=20_000, seed=seed, generations=1)
        for table, column in [("transitions", "probability"), ("stationary", "long_run")]:
            ours, truth = simulated.tables[table], exact.tables[table][column]
            assert (ours["high"] - ours["low"]).max() < 0.05
            covered += list((ours["low"] <= truth) & (truth <= ours["high"]))
    assert 0.88 < np.mean(covered) < 1


def test_too_many_data_sets_are_simulated():
    weights = np.random.default_rng(0).uniform(1, 2, (3, 30))
    result = bayes_with(
        range(3), range(30), lambda d, h: weights[h, d], [1, 2, 7], observations=30, normalize=True
    )
    assert not result.exact
    np.testing.assert_allclose(result.stationary["long_run"], [0.1, 0.2, 0.7], atol=0.005)


def test_regularization():
    sampler, mean = bayes(model="regularization"), bayes(model="regularization", learner="mean")
    np.testing.assert_allclose(sampler.stationary["long_run"], stats.betabinom(10, 0.1, 0.1).pmf(range(11)))
    assert sampler.second_eigenvalue == pytest.approx(10 / 10.2)
    assert [own.stationary["long_run"][0] for own in (sampler, mean)] == pytest.approx(
        [0.384663, 0.302197], abs=1e-6
    )
    modal = bayes(model="regularization", learner="map", alpha=2).transitions.filter(pl.col("from") == "3")
    np.testing.assert_allclose(modal["probability"], stats.binom(10, 4 / 12).pmf(range(11)))
    assert bayes(model="regularization", exponent=5).closed_classes == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pragmatic": False}, [0.955, 0, 0.038, 0.007]),
        ({"turnover": False}, [0, 0.988, 0.012, 0]),
        ({}, [0.085, 0.006, 0.314, 0.596]),
    ],
)
def test_compression_and_communication(options, expected):
    np.testing.assert_allclose(bayes(model="compression", **options).types["long_run"], expected, atol=0.03)


def test_the_compression_prior_is_the_courses_table(reference_data):
    table = pl.read_csv(reference_data / "iterated-learning/models/compression_prior.csv")
    ours = bayes(model="compression", chains=2, generations=1).stationary
    assert ours["type"].equals(table["type"])
    np.testing.assert_allclose(ours["prior"].log(), table["log_prior"])


def test_python_the_command_line_and_grpc_agree(server, tmp_path):
    (path := tmp_path / "coins.csv").write_text(COINS)
    result = same_everywhere(server, tmp_path / "coins", bayes, path, observations=3, samples=5_000)
    assert result.stationary["low"][0] < 0.25 < result.stationary["high"][0]
    same_everywhere(
        server, tmp_path / "built-in", bayes, model="compression", chains=110, generations=3, turnover=False
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, {"alpha": 1}, "--alpha does not apply to the naming model"),
        (None, {"learner": "map", "exponent": 2}, "only to --learner sampler"),
        (None, {"start": "L8"}, "--start"),
        (COINS, {"model": "naming"}, "--model does not apply"),
        (COINS, {"observations": 20_000}, "too rare"),
        (COINS.replace("0.1", "0.3"), {}, "'bent' sum to 1.2"),
        (COINS.replace("1/4", "0"), {}, "line 2: the prior"),
    ],
)
def test_bad_input(text, options, message):
    with pytest.raises(InputError, match=message):
        bayes(text and File("coins.csv", text.encode()), **options)


def test_a_prior_under_another_name_is_no_observation():
    result = bayes(File("coins.csv", COINS.replace("prior", "Prior probability").encode()), normalize=True)
    np.testing.assert_allclose(result.stationary["long_run"], [0.25, 0.75])
