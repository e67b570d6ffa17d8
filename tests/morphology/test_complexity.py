import re
import subprocess
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest

from brevilex.core.errors import InputError
from brevilex.morphology import artificial_system, complexity, entropy
from brevilex.morphology.estimation import Plan
from brevilex.morphology.intervals import missed_exception, ratio_of_sums
from tests.interfaces import same_everywhere

SMALL = artificial_system(lexemes=40, slots=3).forms


def as_nouns(forms):
    return forms.with_columns(pl.col("tags").str.replace("V", "N"))


def test_size_counts_distinct_forms():
    tags = ["V;NFIN", "V;3", "V.PTCP;PRS", "V;PST", "V.PTCP;PST"]
    verbs = [["walk", "walks", "walking", "walked", "walked"], ["eat", "eats", "eating", "ate", "eaten"]]
    rows = [
        (x + verb[0], x + form, tag)
        for x in "bcdfghjklm"
        for verb in verbs
        for form, tag in zip(verb, tags, strict=True)
    ]
    result = complexity(rows, folds=2)
    found = result.systems.row(0, named=True)
    assert (found["slots"], found["e_complexity"], found["tested"]) == (5, 4.5, 20)
    assert found["i_complexity"] == pytest.approx(result.lexemes["bits"].sum() / 70)
    assert ratio_of_sums(np.array([1.0, 6.0]), np.array([3, 4]), 0)[0] == 1


def coverage(bits, further, size):
    """How often the interval from a sample of the lexemes holds the figure for all of them."""
    samples = np.random.default_rng(0).integers(len(bits), size=(300, size))
    found = [ratio_of_sums(bits[s], further[s], missed_exception(bits[s], further[s])) for s in samples]
    return np.mean([low <= bits.sum() / further.sum() <= high for _, low, high in found])


@pytest.mark.parametrize("size", [30, 200, 1000])
@pytest.mark.parametrize("tail", [1.3, 2, 3])
def test_intervals_cover_the_truth_of_heavy_tailed_costs(tail, size):
    pareto = ((np.arange(20_000) + 0.5) / 20_000) ** (-1 / tail) - 1
    assert coverage(2 * pareto, np.full(len(pareto), 10), size) >= 0.95


@pytest.mark.parametrize(("name", "outlier"), [("lat.N", "Singular"), ("kat.N", "პირველიპირი")])
def test_intervals_cover_real_systems_that_one_lexeme_dominates(reference_data, name, outlier):
    result = complexity(reference_data / "morphology" / "unimorph" / f"{name}.tsv.xz")
    bits, further = result.lexemes["bits"].to_numpy(), result.lexemes["forms"].to_numpy() - 1
    assert all(coverage(bits, further, size) >= 0.92 for size in (30, 200, 1000))
    assert outlier in result.warnings[-1]


def test_intervals_hold_a_known_entropy_and_are_narrow_without_exceptions():
    regular, irregular = (artificial_system(lexemes=400, slots=3, suppletive=share) for share in (0, 0.01))
    found = complexity([regular.forms, irregular.forms], folds=3).systems
    assert found["bits_high"][0] - found["bits_low"][0] < 0.4
    assert found["bits_low"][1] < irregular.bits_per_paradigm < found["bits_high"][1]


def test_equal_costs_give_the_poisson_interval():
    # Five events of one cost in a great many lexemes: Garwood's limits for a count of 5.
    bits = np.zeros(10**6)
    bits[:5] = 100
    _, low, high = ratio_of_sums(bits, np.ones(10**6, int), 100)
    assert (low * 10**4, high * 10**4) == pytest.approx((1.623, 11.668), rel=0.01)


@pytest.mark.parametrize("share", [0.8, 0.5])
def test_incomplete_paradigms_give_the_same_entropy(share):
    forms = artificial_system(lexemes=400, slots=8, classes=4).forms.sample(fraction=share, seed=0)
    found = complexity(forms, root="V;NFIN", folds=3).systems.row(0, named=True)
    assert found["tested"] + found["without_root"] + found["left_out"] == forms["lemma"].n_unique()
    assert found["incomplete"] > 300 and found["left_out"] < 25
    assert found["bits_per_paradigm"] == pytest.approx(2.05, abs=0.12)


def test_each_form_of_a_cell_counts_and_costs():
    regular = artificial_system(lexemes=300, slots=3, classes=1).forms
    other = artificial_system(lexemes=300, slots=3, classes=4).forms.filter(tags="V;SLOT1")
    found = complexity(pl.concat([regular, other.with_columns(pl.col("form") + "x")]), folds=3).systems
    assert found.select("slots", "e_complexity", "overabundant").row(0) == (3, 4, 300)
    assert found["bits_per_paradigm"].item() == pytest.approx(2.05, abs=0.1)


def test_the_gender_of_nouns_does_not_split_their_slots():
    gender = pl.when(pl.col("lemma") < "m").then(pl.lit(";FEM")).otherwise(pl.lit(";MASC"))
    marked = complexity(as_nouns(SMALL).with_columns(pl.col("tags") + gender))
    assert marked.systems.equals(complexity(as_nouns(SMALL)).systems)
    assert "gender" in marked.warnings[0]


@pytest.mark.parametrize("labels", [["gender"], ["g"], ["g", "tone"]])
def test_a_column_of_genders_is_no_slot(labels):
    forms = artificial_system(lexemes=40, slots=2).forms
    wide = forms.with_columns(pl.col("tags").str.strip_prefix("V;")).pivot(
        "tags", index="lemma", values="form"
    )
    marked = wide.with_columns(pl.Series(name, list("mfnm" * 10)) for name in labels)
    found = complexity(marked)
    assert found.systems.drop("system").equals(complexity(wide).systems.drop("system"))
    assert re.search(f"did not use '?{labels[0]}", found.warnings[0])
    assert entropy(marked).pairs.equals(entropy(wide).pairs)


def test_indeclinable_and_suppletive_slots_are_no_labels():
    bare = SMALL.filter(tags="V;NFIN").with_columns(tags=pl.lit("V;IMP"))
    other_stems = bare.with_columns(pl.col("form").str.reverse(), tags=pl.lit("V;PST"))
    assert entropy(pl.concat([SMALL, bare, other_stems])).cells.height == 5


def test_a_small_job_loads_no_slow_library():
    job = (
        "import sys; from brevilex import morphology as m; forms = m.artificial_system(lexemes=20).forms;"
        "m.complexity(forms, folds=2).to_files(); m.entropy(forms); m.inflect(forms[1:], forms[:1]);"
        "print({'scipy.linalg', 'networkx'} & set(sys.modules))"
    )
    exec(job, {})  # Compiling does load them.
    assert subprocess.check_output([sys.executable, "-c", job], text=True).strip() == "set()"


def test_segments_cost_what_letters_do():
    spaced = SMALL.select(
        lexeme="lemma", cell="tags", phon_form=pl.col("form").str.replace_all("(.)", "${1}ʰ ")
    )
    assert complexity(spaced).lexemes["bits"].equals(complexity(SMALL).lexemes["bits"])


def test_the_tree_follows_derivation_and_is_exported():
    base = artificial_system(lexemes=100, slots=2, classes=4).forms
    derived = base.filter(tags="V;SLOT1").with_columns(pl.col("form") + "n", tags=pl.lit("V;<PL>"))
    result = complexity(pl.concat([base, derived]), root="V;SLOT1", folds=2)
    graph = nx.parse_graphml(result.to_files()["tree.graphml"])
    assert nx.is_arborescence(graph) and graph.in_degree["V;SLOT1"] == 0
    assert graph.edges["V;SLOT1", "V;<PL>"]["weight"] < 0.1 < graph.in_degree("V;NFIN", "weight")


def test_folds_test_every_lexeme_once_and_never_train_on_it():
    splits = Plan(4, 20).splits(np.arange(31), np.arange(0), np.random.default_rng(0))
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(31))
    assert all(len(set(split.training) - set(split.test)) == 20 for split in splits)


def test_a_file_is_split_by_part_of_speech_and_losses_are_told():
    adjective = pl.DataFrame({"lemma": ["a", "a"], "form": ["a", "b"], "tags": ["ADJ;SG", "ADJ;PL"]})
    result = complexity(pl.concat([SMALL, as_nouns(SMALL)[1:], adjective]), root="slot1;v")
    assert result.systems.select("pos", "lexemes", "incomplete").rows() == [("N", 40, 1), ("V", 40, 0)]
    assert result.systems["root"].to_list() == ["N;NFIN", "V;SLOT1"]
    told = " ".join(result.warnings)
    assert "not tested: 1 in paradigms.N" in told and "paradigms.ADJ" in told and "--root" in told


def test_the_root_is_free():
    system = artificial_system(lexemes=300, slots=3, classes=4)
    assert complexity(system.forms, root="V;SLOT1", folds=2).bits_geometric_mean < 0.1


def test_figures_depend_on_neither_row_order_nor_company():
    alone = complexity(SMALL).systems.drop("system")
    others = artificial_system(lexemes=30, seed=1).forms
    together = complexity([others, SMALL.sample(fraction=1, shuffle=True, seed=0)]).systems.drop("system")
    assert together[1:].equals(alone)
    assert not complexity(SMALL, seed=1).systems.drop("system").equals(alone)


def test_an_irregular_lexeme_heads_the_list():
    odd = pl.DataFrame({"lemma": "go", "form": ["go", "went", "gone"], "tags": SMALL["tags"][:3]})
    costliest = complexity(pl.concat([SMALL, odd])).lexemes.row(0, named=True)
    assert (costliest["lemma"], costliest["costliest_form"]) == ("go", "went")


def test_matched_size_gives_equal_figures_where_bits_per_form_differ():
    # One slot in two copies the root, so that most draws of four slots include a bare stem.
    def with_copies(slots):
        forms = artificial_system(lexemes=150, slots=slots).forms
        return forms.with_columns(
            form=pl.when(pl.int_range(pl.len()) % 2 == 0)
            .then(pl.col("lemma") + pl.col("tags").str.slice(6))
            .otherwise("form")
        )

    systems = complexity([with_copies(8), with_copies(32)], folds=2).systems
    assert systems["i_complexity"][0] > 3 * systems["i_complexity"][1]
    assert systems["i_matched"].to_list() == pytest.approx([1 / 3, 1 / 3], abs=0.12)


@pytest.mark.parametrize(
    ("forms", "options", "message"),
    [
        (SMALL[:57], {}, "19 of 19 lexemes .* at least 20"),
        (SMALL.filter(tags="V;NFIN"), {}, "two slots"),
        (SMALL.with_columns(form="lemma"), {}, "two different forms"),
        (SMALL, {"epochs": 3}, "--epochs does not apply"),
        ({"class": ["I", "II"], "sg": ["-a", "-us"], "pl": ["-ae", "-i"]}, {}, "morphology entropy"),
        (SMALL, {"root": "V;NFN"}, "Did you mean 'V;NFIN'"),
        (SMALL, {"split": "fixed", "folds": 3}, "--folds does not apply"),
        (artificial_system(lexemes=20, slots=1001).forms, {}, "limits are 1,000 slots"),
    ],
)
def test_refusals(forms, options, message):
    with pytest.raises(InputError, match=message):
        complexity(forms, **options)


def test_the_fixed_split_is_the_baselines_and_the_estimate_is_tighter(reference_data):
    folder = reference_data / "morphology"
    baseline = pl.read_csv(folder / "baseline_estimates.tsv", separator="\t")
    for row in baseline.filter(pl.col("system").is_in(["eng.V", "nob.N", "afb.V", "tgl.V"])).rows(named=True):
        result = complexity(folder / "unimorph" / f"{row['system']}.tsv.xz", split="fixed", root=row["root"])
        found = result.systems.row(0, named=True)
        assert [found[key] for key in ("system", "slots", "lexemes", "training", "tested")] == [
            row[key] for key in ("system", "slots", "complete", "train", "test")
        ]
        assert found["e_complexity"] == pytest.approx(row["e"], abs=1e-4)
        # The ratio is the mean number of further forms in the test set, and so identifies that set.
        further = found["bits_per_paradigm"] / found["i_complexity"]
        assert further == pytest.approx(row["bits_history"] / row["i_history"], rel=5e-4)
        assert found["i_complexity"] < 1.05 * row["i_history"]


def test_all_interfaces_agree(reference_data, server, tmp_path):
    files = [reference_data / "morphology" / "unimorph" / f"{name}.tsv.xz" for name in ("pus.N", "nav.N")]
    result = same_everywhere(server, tmp_path / "out", complexity, files, folds=3)
    assert result.systems.select("system", "tested").rows() == [("pus.N", 270), ("nav.N", 134)]
