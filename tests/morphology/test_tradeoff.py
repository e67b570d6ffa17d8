import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from brevilex.morphology import tradeoff
from brevilex.morphology.demo import demo
from brevilex.morphology.pareto import Typology, pareto_area
from tests.interfaces import same_everywhere

POINTS = {"e_complexity": [2, 4, 10, 20], "i_complexity": [3, 1, 2, 0.5]}


def test_the_worked_example():
    result = tradeoff(POINTS)
    assert (result.area, result.p) == (27, 4 / 24)
    assert result.points["on_frontier"].to_list() == [True, False, True, True]


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(0, 9)), min_size=1, max_size=10))
def test_the_area_counts_the_dominated_unit_squares(points):
    squares = {(x, y) for size, height in points for x in range(size) for y in range(height)}
    assert pareto_area(*np.array(sorted(points, key=lambda point: point[0]), float).T) == len(squares)


@pytest.mark.parametrize(
    "text",
    ["2\t3\n4\t1\n10\t2\n20\t0.5\n", "My study\n\nI-Complexity;E complexity\n0,5;20\n\n3;2\n2;10\n1;4\n"],
)
def test_tables_saved_differently_give_the_same(text):
    assert tradeoff(File("points.csv", text.encode())).area == 27


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("purple", [("N", 74.94, 0.035, 0.07), ("V", 166.67, 0.050, 0.04)]),
        ("green", [("N", 78.25, 0.045, 0.31), ("V", 190.61, 0.015, 0.12)]),
    ],
)
def test_the_published_points(reference_data, scheme, expected):
    points = reference_data / "morphology" / "published" / "cotterell2019_figure2.tsv"
    tests = tradeoff(points, column=[f"i=i_{scheme}"], permutations=100_000).tests
    for test, (pos, area, p, within_genus) in zip(tests.rows(named=True), expected, strict=True):
        assert (test["pos"], round(test["area"], 2)) == (pos, area)
        assert test["p"] == pytest.approx(p, abs=0.003)
        assert test["p_within_genus"] == pytest.approx(within_genus, abs=0.01)


def test_the_controls_on_the_baseline_through_all_interfaces(reference_data, server, tmp_path):
    table = reference_data / "morphology" / "baseline_estimates.tsv"
    columns = ["i=i_history", "matched=i_four_cells"]
    result = same_everywhere(server, tmp_path / "out", tradeoff, table, column=columns, pos="v")
    expected = {
        "p": (0.030, 0.006),
        "p_within_family": (0.005, 0.003),
        "p_within_genus": (0.89, 0.02),
        "p_one_per_genus": (0.02, 0.01),
        "p_paradigm": (0.67, 0.02),
        "p_matched": (0.14, 0.02),
        "slope": (0.00, 0.006),
        "slope_se": (0.19, 0.006),
        "false_alarm_rate": (0.82, 0.08),
    }
    for name, (value, margin) in expected.items():
        assert result.tests[name].item() == pytest.approx(value, abs=margin), name


@pytest.mark.parametrize(("slope", "trend"), [(-1, "cost fewer bits"), (0, "neither"), (1, "cost more bits")])
def test_the_verdict_follows_how_bits_per_paradigm_change_with_size(slope, trend):
    rng = np.random.default_rng(0)
    further = np.exp(rng.uniform(0.5, 4.5, 40))
    bits = further**slope * rng.lognormal(0, 0.4, 40)
    result = tradeoff({"e": 1 + further, "i": bits / further}, permutations=1000)
    assert trend in result.report().finding
    assert (result.p < 0.05) == (slope < 1)


def simulated(seed, slope, genera=40, relatives=1):
    """Genera whose bits per paradigm are a power of their size, each with nearly identical languages."""
    rng = np.random.default_rng(seed)
    further = np.exp(rng.uniform(0.5, 4.5, genera))
    bits = further**slope * rng.lognormal(0, 0.6, genera)
    further, bits = (
        np.repeat(v, relatives) * rng.lognormal(0, 0.01, genera * relatives) for v in (further, bits)
    )
    return {"e": 1 + further, "i": bits / further, "genus": np.repeat(np.arange(genera), relatives)}


@pytest.mark.parametrize(("slope", "fewest", "most"), [(0, 0, 8), (-1, 90, 100)])
def test_the_controls_tell_real_trade_offs_from_division(slope, fewest, most):
    classic = control = falling = 0
    for seed in range(100):
        points = pl.DataFrame(simulated(seed, slope)).sort("e")
        typology = Typology(points["e"].to_numpy(), points["i"].to_numpy(), 400, Context(seed, threads=1))
        classic += typology.classic_test().p < 0.05
        control += typology.paradigm_test().p < 0.05
        falling += typology.slope().slope_high < 0
    assert classic >= 90 and control <= most and fewest <= falling <= most


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (simulated(0, -1), "supported"),
        (simulated(0, 0), "division"),
        (simulated(0, 1), "none"),
        (simulated(0, -1, genera=3, relatives=12), "fragile"),
        (simulated(0, -1, genera=2, relatives=18), "uncontrolled"),
        (simulated(0, -1) | {"genus": ["x", "y"] + ["NA"] * 38}, "uncontrolled"),
        ({key: simulated(0, -1)[key] for key in "ei"}, "uncontrolled"),
    ],
)
def test_the_verdict_rests_on_the_controls(points, expected):
    assert tradeoff(points, permutations=500).verdict == expected


def test_the_demo_passes_a_result_on_and_the_control_sees_through_it(tmp_path):
    (_, measured), (_, tested) = demo(Context())
    truth = measured.systems["system"].str.slice(-1).cast(float)
    assert (measured.systems["bits_per_paradigm"] - truth).is_between(-0.05, 0.3).all()
    assert tested.p < 0.05 < tested.p_paradigm
    assert tradeoff(measured.save(tmp_path / "out", report=False)).tests.equals(tested.tests)


def test_groups_are_found_by_language_and_gaps_are_told():
    points = {"system": ["deu.N", "eng.N", "fin.N", "eus.N"], **POINTS}
    groups = pl.DataFrame({"iso": ["DEU", "eng", "fin"], "family": ["IE", "IE", "Uralic"]})
    result = tradeoff(points, groups=groups)
    # Swapping the first two irregularities raises the area from 27 to 29.
    assert result.tests["p_within_family"].item() == 1 / 2
    assert "eus.N" in result.warnings[0]


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ({"e": [2, 3], "i": [1, 2]}, {}, "at least 3 systems"),
        ({"e": [1, 3, 4, 5], "i": [1, 2, -1, "x"]}, {}, "(?s)line 1: a size.*line 3: .*negative.*line 4"),
        ({"system": ["a", "b", "c", "Mean"], **POINTS}, {}, "line 4: 'Mean' sums up"),
        (POINTS, {"pos": "V"}, "no system marked 'V'"),
        (POINTS, {"groups": {"system": ["a"], "genus": ["b"]}}, "names none of the systems"),
    ],
)
def test_refusals(points, options, message):
    with pytest.raises(InputError, match=message):
        tradeoff(points, **options)


def test_a_part_of_speech_may_be_spelled_out():
    result = tradeoff({**POINTS, "pos": ["V", "verb", "Verb", "v"]}, pos="verb")
    assert (result.pos, result.area) == ("V", 27)


def test_unknown_genera_are_not_one_genus():
    named, genera = {**POINTS, "system": list("abcd")}, ["x", "NA", "NA", "?"]
    groups = pl.DataFrame({"system": list("abcd"), "genus": genera})
    for result in (tradeoff({**named, "genus": genera}), tradeoff(named, groups=groups)):
        assert result.points["genus"].to_list() == ["x", None, None, None]
        assert result.tests["p_one_per_genus"][0] == result.p
