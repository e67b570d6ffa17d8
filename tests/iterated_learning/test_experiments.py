"""The measures of experiments against worked values, enumeration, scipy and published data."""

import json
import tarfile
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.iterated_learning import measure
from brevilex.iterated_learning.experiments import mantel
from tests.interfaces import same_everywhere


def chain(*generations):
    return [
        {"generation": number, "shape": "oobb"[item], "color": "rgrg"[item], "form": form}
        for number, forms in enumerate(generations)
        for item, form in enumerate(forms.split())
    ]


def test_worked_values():
    table = measure(chain("aa ab ba bb", "aa ab bb ba", "aa aa b b")).measures
    np.testing.assert_allclose(
        table["pearson_r", "mantel_z", "mantel_p"][:2], [[1, 2**0.5, 1 / 3], [-0.5, -(0.5**0.5), 1]]
    )
    assert table["error"].to_list() == [None, 0.25, 0.375]
    assert table["variation_of_information"].to_list() == [None, 0, 1]
    assert table["expressivity", "communicative_cost"].rows() == [(4, 0), (4, 0), (2, 1)]
    assert table["positional_disentanglement"].to_list() == [1, 0.5, None]


def test_undefined_values_come_with_their_reason():
    result = measure(chain("a a a a", "a b c d", "NA NA ab b", "a a a b"))
    reasons = [
        "all forms are the same",
        "all forms are equally far apart",
        "fewer than 3 forms",
        "the same r",
    ]
    assert all(reason in text for reason, text in zip(reasons, result.measures["undefined"], strict=True))
    assert result.measures["mantel_z"].null_count() == 4
    assert result.measures["mantel_p"].to_list() == [None, None, None, 1]
    assert result.measures["error"][2] == 1
    assert b"all forms are the same" in result.to_files()["report.html"]


def test_each_feature_has_its_own_structure():
    table = measure(chain("aa aa bb bb", "a b a b", "a a a a", "a b c NA")).feature_structure
    assert table["feature"][:2].to_list() == ["shape", "color"]
    high, low = 2**0.5, -(0.5**0.5)
    np.testing.assert_allclose(table["mantel_z"], [high, low, low, high, *[np.nan] * 4])


def test_features_whose_names_start_alike_are_all_in_the_legend():
    stem = "property_of_the_stimulus_"
    rows = {f"{stem}shape": list("aabb"), f"{stem}color": list("xyxy"), "form": ["aa", "ab", "ba", "bb"]}
    page = measure(rows).report()
    (figure,) = next(part.blocks for part in page.sections if part.title == "What the forms encode")
    figure.draw(canvas := Figure(layout="constrained"))
    assert [text.get_text()[-5:] for text in canvas.legends[0].texts] == ["shape", "color"]


def test_variants_are_no_option():
    with pytest.raises(InputError, match="variants"):
        measure(chain("a b c d"), variants=True)


def test_the_finding_names_the_direction_and_what_was_left_out():
    endings = {"A": "aa ab ba bb", "B": "aa ab ba bb", "C": "b b b b"}
    rows = [
        row | {"chain": name}
        for name, end in endings.items()
        for row in chain("x y z w", "c c c c", end, end)
    ]
    finding = measure(rows, permutations=0).report().finding
    assert "mean of 1.41, without 1 chain where it is undefined" in finding
    assert "Transmission error falls by 0.500 a generation" in finding


def test_new_meanings_in_each_generation_are_pointed_out():
    rows = {"generation": [0, 0, 0, 1, 1, 1], "size": [1, 2, 3, 3, 4, 5], "form": list("abccde")}
    result = measure(rows, feature=["size:numeric"])
    assert "In 1 of 2 languages, most meanings have no form" in result.warnings[0]


def test_continuous_features_give_no_disentanglement():
    rows = {"x": [1, 2, 3, 4], "y": [5, 7, 6, 8], "form": ["aa", "ab", "ba", "bb"]}
    row = measure(rows, feature=["x:numeric", "y:numeric"]).measures.row(0, named=True)
    assert row["positional_disentanglement"] is None
    assert "no value twice" in row["undefined"]


def test_tokens_and_topographic_similarity():
    rows = {"size": [1, 2, 4, 8], "message": ["10 11", "10 12 11", "3 12", "3 4 5 6"]}
    result = measure(rows, feature=["size:numeric"], scaling="mean").measures
    forms = [1 / 2.5, 2 / 2, 4 / 3, 2 / 2.5, 4 / 3.5, 3 / 3]
    assert result["topographic_similarity"][0] == pytest.approx(stats.spearmanr(forms, [1, 3, 7, 2, 6, 4])[0])


@settings(max_examples=20)
@given(st.integers(4, 6), st.integers(0, 10**6))
def test_z_and_p_are_those_of_every_order(size, seed):
    upper = np.triu(np.random.default_rng(seed).integers(1, 5, (2, size, size)), 1)
    first, second = (upper + upper.transpose(0, 2, 1)).astype(float)
    sums = np.array([np.vdot(first, second[np.ix_(order, order)]) for order in permutations(range(size))])
    z = (sums[0] - sums.mean()) / sums.std() if sums.std() else np.nan
    assert mantel.mantel_z(first, second) == pytest.approx(z, nan_ok=True)
    assert mantel.mantel_p(first, second, 1000, Context(), "") == pytest.approx((sums >= sums[0]).mean())


def test_p_for_more_items_than_one_strip():
    rng = np.random.default_rng(1)
    first, second = (np.abs(points[:, None] - points) for points in rng.random((2, 21)))
    sums = [np.vdot(first, second[np.ix_(order, order)]) for order in np.argsort(rng.random((5000, 21)))]
    expected = np.mean(sums >= np.vdot(first, second))
    assert mantel.mantel_p(first, second, 10_000, Context(), "") == pytest.approx(expected, abs=0.025)


def test_a_distance_matrix_is_matched_by_name():
    rows = {"meaning": list("wxyz"), "form": ["aa", "ab", "ba", "bb"]}
    half = {
        "name": list("xwyz"),
        "x": [0, 1, 2, 1],
        "w": [None, 0, 1, 2],
        "y": [None, None, 0, 1],
        "z": [None] * 4,
    }
    assert measure(rows, distances=pl.DataFrame(half)).measures["pearson_r"][0] == pytest.approx(1)
    with pytest.raises(InputError, match="no row for the meaning 'w'"):
        measure(rows, distances=1 - np.eye(4))
    with pytest.raises(InputError, match="similarities"):
        measure(rows, distances=np.eye(4))


def test_python_the_command_line_and_grpc_agree(server, tmp_path):
    pl.DataFrame(chain("aa ab ba bb", "aa ab bb ba", "a ab b b", "a NA b c")).write_csv(
        path := tmp_path / "chains.csv"
    )
    same_everywhere(server, tmp_path / "result", measure, path, feature=["shape", "color"], permutations=20)


@pytest.fixture(scope="module")
def data(reference_data):
    return reference_data / "iterated-learning"


def assert_table(ours, expected):
    np.testing.assert_allclose(
        ours["generation", "items", "expressivity", "error", "pearson_r", "mantel_z"],
        expected["generation", "items", "distinct", "error", "pearson_r", "mantel_z"],
        atol=1e-6,
    )


def test_beckner_2017_without_options(data):
    result = measure(data / "beckner2017/Supplemental_Data_Size12.txt", permutations=0)
    assert_table(result.measures, pl.read_csv(data / "beckner2017/expected_size12.csv"))
    means = result.trajectory.filter(measure="mantel_z")["mean"]
    np.testing.assert_allclose(means[[0, 1, 10]], [0.298, 2.090, 3.897], atol=5e-4)
    assert result.measures["error_seen"].mean() < result.measures["error_unseen"].mean()
    late = result.measures.filter(pl.col("generation") > 0).partition_by("chain")
    slopes = [stats.linregress(own["generation"], own["error"]).slope for own in late]
    interval = stats.ttest_1samp(slopes, 0).confidence_interval()
    assert (result.error_slope_low, result.error_slope_high) == pytest.approx(interval)


@pytest.mark.parametrize(("experiment", "names", "page_l"), [(1, "ABCD", 1514), (3, "IJKL", 1503)])
def test_carr_2017(data, experiment, names, page_l):
    with tarfile.open(data / "carr2017/experiments_1_3.tar.gz") as archive:
        rows = [
            {"chain": name, "generation": number, "form": line.decode().split("\t")[0]}
            for name in names
            for number in range(11)
            for line in archive.extractfile(f"experiment_{experiment}/{name}/{number}s")
        ]
    result = measure(rows, distances=data / "carr2017/triangle_dissimilarity.tsv", permutations=200)
    assert_table(result.measures, pl.read_csv(data / "carr2017/expected.csv").filter(experiment=experiment))
    trend = result.trends.filter(measure="error").row(0, named=True)
    assert (trend["page_l_falling"], trend["page_p"]) == (page_l, 2 / 201)


def test_carr_2020(data):
    chains = json.loads((data / "carr2020/exp2_chains.json").read_text())["chains"]
    generations = [(own["chain_id"], generation) for own in chains for generation in own["generations"]]
    rows = [
        {"chain": name, "generation": generation["generation_number"], "meaning": item, "label": label}
        for name, generation in generations
        for item, label in enumerate(generation["productions"])
    ]
    table = measure(rows, permutations=0).measures
    assert table["expressivity"].to_list() == [own["prod_expressivity"] for _, own in generations]
    expected = np.array([own["prod_error"] for _, own in generations], float)
    np.testing.assert_allclose(table["variation_of_information"], expected, atol=1e-12)


def test_raviv(data):
    path = data / "raviv/input_languages_big.csv"
    result = measure(path, chain="InputCondition", feature=["Shape", "Angle:circular"], permutations=0)
    expected = pl.read_csv(path)["StructureScore"].unique(maintain_order=True)
    np.testing.assert_allclose(result.measures["pearson_r"], expected, atol=1e-9)
