import math

import numpy as np
import polars as pl
import pytest

from brevilex.core.errors import InputError
from brevilex.morphology import artificial_system, entropy
from tests.interfaces import same_everywhere

CLASSES = {"class": ["I", "II", "III"], "sg": ["-a", "-a", "-us"], "pl": ["-ae", "-i", "-i"]}


def pairs(result):
    return {(a, b): bits for a, b, bits in result.pairs.select("predictor", "predicted", "entropy").rows()}


@pytest.mark.parametrize(("name", "expected"), [("mgreek", 0.664), ("burmeso", 0), ("russian", 0.538)])
def test_the_worked_class_tables(reference_data, name, expected):
    result = entropy(reference_data / "morphology" / "classes" / f"{name}.txt")
    assert round(result.mean_conditional_entropy, 3) == expected
    assert name != "mgreek" or round(result.mean_cell_entropy, 3) == 1.621


def test_classes_count_by_their_weights():
    assert pairs(entropy(CLASSES)) == pytest.approx({("sg", "pl"): 2 / 3, ("pl", "sg"): 2 / 3})
    weighted = entropy(CLASSES | {"count": [1, 1, 2]})
    assert pairs(weighted) == pytest.approx({("sg", "pl"): 0.5, ("pl", "sg"): 0.75 * math.log2(3) - 0.5})
    assert weighted.best_predictor == "sg"


def test_shuffling_destroys_implications():
    table = {"class": list("ABCDEFGHIJKL"), "sg": list("aeiu" * 3), "pl": list("ptkm" * 3)}
    result = entropy(table)
    assert (result.mean_conditional_entropy, result.mean_unconditioned, result.p_shuffled) == (0, 2, 1 / 101)
    assert result.mean_shuffled > 0.8


def test_forms_give_the_entropy_of_their_classes():
    forms = artificial_system(slots=3, classes=4).forms
    suffixes = forms.filter(tags="V;SLOT1")["form"].str.slice(8)
    shares = suffixes.unique_counts().to_numpy() / len(suffixes)
    truth = -(shares * np.log2(shares)).sum()
    result = entropy(forms)
    assert pairs(result)["V;NFIN", "V;SLOT1"] == pytest.approx(truth)
    assert pairs(result)["V;SLOT1", "V;NFIN"] == pairs(result)["V;SLOT2", "V;SLOT1"] == 0
    assert result.cells["entropy"].to_list() == pytest.approx([truth, truth, 0])
    assert result.conditional_low <= truth / 3 <= result.conditional_high


def test_a_conditioned_alternation_is_free_and_free_variation_is_not():
    stems = artificial_system(lexemes=200).forms["lemma"].unique()
    rows = [(stem, stem, "N;SG") for stem in stems]
    rows += [(stem, stem + ("m" if stem[-1] in "ei" else "k"), "N;PL") for stem in stems]
    rows += [(stem, stem + suffix, "N;DU") for stem in stems[:50] for suffix in "xy"]
    found = pairs(entropy(rows))
    assert (found["N;SG", "N;PL"], found["N;SG", "N;DU"]) == (0, pytest.approx(1))


def test_pairs_that_few_lexemes_share_are_told():
    forms = artificial_system(lexemes=200, slots=6).forms
    assert not entropy(forms).warnings
    assert "typical pair" in entropy(forms.sample(fraction=0.5, seed=0)).warnings[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": ["sg"]}, "at least two"),
        ({"cells": ["sg,plu"]}, "Did you mean 'pl'"),
        ({"pos": "V"}, "--pos"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        entropy(CLASSES, **options)


def test_french_is_close_to_qumin_through_all_interfaces(reference_data, server, tmp_path):
    package = reference_data / "morphology" / "paralex" / "vlexique"
    qumin = pl.read_csv(package / "qumin_4.0_entropies_8cells.csv").filter(measure="cond_entropy")
    cells = qumin["predictor"].unique().sort().to_list()
    result = same_everywhere(server, tmp_path / "out", entropy, package, cells=cells)
    both = result.pairs.join(qumin, on=["predictor", "predicted"])
    assert len(both) == 56 and np.corrcoef(both["entropy"], both["value"])[0, 1] > 0.8
    assert result.mean_conditional_entropy == pytest.approx(0.1403, abs=0.05)
