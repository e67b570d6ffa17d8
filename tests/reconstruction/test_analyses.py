from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from brevilex import reconstruction
from brevilex.core.errors import InputError
from brevilex.data.cognates import CognateSet
from brevilex.reconstruction.artificial import PROTO, SOUND_CHANGES, artificial_family, as_table
from brevilex.reconstruction.metrics import calibration_error
from brevilex.reconstruction.taught import Taught
from tests.interfaces import same_everywhere

FAMILY = artificial_family(200, labeled=50, seed=1)
HIDDEN = as_table(FAMILY.truth[50:])


@pytest.fixture(scope="module")
def model():
    return reconstruction.train(as_table(FAMILY.sets))


def test_the_hidden_protoforms_are_recovered(model):
    right = model.predictions["protoform"] == HIDDEN[PROTO]
    assert right.mean() > 0.85
    assert (
        model.predictions["confidence"].filter(right).mean()
        > model.predictions["confidence"].filter(~right).mean()
    )
    result = reconstruction.evaluate(model, HIDDEN)
    assert result.accuracy == right.mean() > result.metrics["copy_a_reflex"][0] + 0.2


def test_proposals_stand_beside_their_glosses(model):
    assert model.languages == list(SOUND_CHANGES)
    assert model.predictions.select("id", "Gloss").rows() == HIDDEN.select("ID", "Gloss").rows()
    ranked = model.alternatives
    assert ranked.filter(rank=1).drop("rank").equals(model.predictions.drop("reflexes"))
    for _, group in ranked.group_by("id"):
        assert group["rank"].to_list() == list(range(1, group.height + 1))
        assert group["protoform"].is_unique().all() and group["confidence"].is_sorted(descending=True)
        assert group.height <= 5 and group["confidence"].sum() <= 1 + 1e-5


def test_a_saved_model_predicts_the_same_whatever_the_protoform_column_says(model, tmp_path):
    model.save(tmp_path / "model", report=False)
    misleading = HIDDEN.with_columns(pl.lit("x x").alias(PROTO))
    reordered = HIDDEN.drop(PROTO).select(reversed(HIDDEN.drop(PROTO).columns)).rename({"Island": "ISLAND"})
    for table in misleading, reordered:
        assert reconstruction.predict(tmp_path / "model", table).predictions.equals(model.predictions)


def test_unseen_sounds_and_empty_sets_are_reported(model):
    table = pl.DataFrame({"ID": ["a", "b"], "Island": ["m a t̪ a", ""], "Lakeside": ["m o t o", "?"]})
    result = reconstruction.predict(model, table)
    assert result.predictions["protoform"].to_list() == ["m a t a", None]
    assert "Island t̪ as t" in " ".join(result.warnings)
    assert "without a reflex: b" in " ".join(result.warnings)
    sparse = table.head(1).with_columns(Coastal=pl.lit(""), Highland=pl.lit(""), Valley=pl.lit(""))
    assert "spaces" not in " ".join(reconstruction.predict(model, sparse).warnings)


def test_taught_sets_are_not_scored(model):
    assert reconstruction.evaluate(model, as_table(FAMILY.truth)).sets == 150
    with pytest.raises(InputError, match="was taught every"):
        reconstruction.evaluate(model, as_table(FAMILY.truth[:50]))
    proposals = reconstruction.predict(model, as_table(FAMILY.truth[40:60]).drop(PROTO))
    assert reconstruction.evaluate(proposals, as_table(FAMILY.truth[40:60])).sets == 10


@pytest.mark.parametrize(
    "disguise",
    [
        lambda table: table.with_columns(ID=pl.format("S{}", pl.col("ID"))),
        lambda table: table.drop("ID", "Gloss").reverse(),
        lambda table: table.drop("ID", "Gloss", "Island").reverse(),
        lambda table: table.drop("ID").reverse().with_columns(pl.col("Coastal") + " a"),
        lambda table: table.drop("ID").reverse().with_columns(pl.col("Gloss").str.to_uppercase()),
    ],
)
def test_taught_sets_are_known_under_other_ids(model, disguise):
    table = disguise(as_table(FAMILY.truth[30:60]))
    assert reconstruction.evaluate(model, table, resamples=100).sets == 10
    proposals = reconstruction.predict(model, table.drop(PROTO))
    assert reconstruction.evaluate(proposals, table, resamples=100).sets == 10


def test_homophones_are_fair_tests():
    def answers(old, new):
        taught, asked = (
            [CognateSet(id_, (("m", "a"),), {"North": (("m", "o"),)}, {"Gloss": gloss})]
            for id_, gloss in (old, new)
        )
        return list(Taught.of(taught).answers(asked).values())

    assert answers(("1", "horse"), ("2", "hemp")) == answers(("馬1", ""), ("麻1", "")) == []
    assert answers(("1", "horse"), ("2", "")) == answers(("馬1", ""), ("2", "")) == [["ma"]]


def test_a_taught_set_is_known_when_one_language_has_gone_and_another_come():
    old = CognateSet("1", (("m", "a"),), {"North": (("m", "o"),), "East": (("m", "e"),)})
    new = CognateSet("2", (), {"North": (("m", "o"),), "West": (("m", "u"),)})
    assert Taught.of([old]).answers([new]) == {"2": ["ma"]}


@pytest.mark.parametrize("spelling", ["profile", "notation"])
def test_later_files_are_cut_into_sounds_as_the_training_file_was(spelling, tmp_path):
    def written(sets):
        forms = pl.col(PROTO, *SOUND_CHANGES)
        return as_table(sets).with_columns(forms.str.replace_all(" ", "").str.replace_all("a", "aː"))

    letters = sorted(set("".join(written(FAMILY.truth).drop("ID", "Gloss").unpivot()["value"].drop_nulls())))
    profile = pl.DataFrame({"Grapheme": [*letters, "aː"], "IPA": [*letters, "ɑ"]})
    given = {"profile": profile} if spelling == "profile" else {"notation": "orthography"}
    reconstruction.train(written(FAMILY.truth[:40]), **given).save(tmp_path / "model", report=False)
    gold = written(FAMILY.truth[30:60])
    proposals = reconstruction.predict(tmp_path / "model", gold)
    assert proposals.predictions.equals(reconstruction.predict(tmp_path / "model", gold, **given).predictions)
    proposals.save(tmp_path / "proposals", report=False)
    direct, later = (reconstruction.evaluate(tmp_path / name, gold) for name in ("model", "proposals"))
    assert later.comparisons.equals(direct.comparisons)
    assert direct.sets == 20 and direct.accuracy > 0.5
    assert ("ɑ" if spelling == "profile" else "a ː") in " ".join(direct.comparisons["gold"])


def test_evaluate_finds_the_ancestor_that_it_is_given_or_refuses(model):
    gold = HIDDEN.head(5)
    assert reconstruction.evaluate(model, gold.rename({PROTO: "Old Tongue (1990)"}), proto="Old").sets == 5
    with pytest.raises(InputError, match="no language 'Elvish'"):
        reconstruction.evaluate(model, gold, proto="Elvish")


def test_hidden_labels_do_not_return_as_dev():
    table = as_table(FAMILY.truth[:20])
    with pytest.raises(InputError, match="no reconstructed set that training lacks"):
        reconstruction.train(table, label_share=0.5, dev=table.drop("ID", "Gloss").reverse())


def test_labeled_sets_alone_teach_nothing_of_a_language_that_they_lack():
    table = pl.DataFrame(
        {"Proto": ["m a", "t a", "", ""], "North": ["m a", "t a", "m a", ""], "South": ["", "", "m o", "t o"]}
    )
    alone = reconstruction.train(table, unlabeled=False)
    assert (alone.languages, alone.predictions["protoform"].to_list()) == (["North"], ["m a", None])
    with pytest.raises(InputError, match="--em-rounds does not apply"):
        reconstruction.train(table, unlabeled=False, em_rounds=5)


def test_dev_is_measured_before_it_tunes():
    table, dev = as_table(FAMILY.sets[:25]), as_table(FAMILY.truth[100:])
    plain, tuned = reconstruction.train(table), reconstruction.train(table, dev=dev)
    assert tuned.dev_accuracy == reconstruction.evaluate(plain, dev).accuracy

    def log_likelihood(model):
        ranked = reconstruction.predict(model, dev, alternatives=30).alternatives
        return ranked.join(dev, left_on=["id", "protoform"], right_on=["ID", PROTO])["confidence"].log().sum()

    assert log_likelihood(tuned) > log_likelihood(plain)


def test_the_smallest_family(inputs):
    model = reconstruction.train(inputs / "protoforms.tsv")
    assert (model.proto, model.labeled, model.predictions["CONCEPT"].to_list()) == ("Old", 2, ["road"])
    assert "Only 2 of the sets" in " ".join(model.warnings)


def test_refusals(model):
    with pytest.raises(InputError, match="by hand"):
        reconstruction.train(as_table(FAMILY.sets[50:]))
    with pytest.raises(InputError, match="no form in the model's languages"):
        reconstruction.predict(model, pl.DataFrame({"ID": ["1"], "Elvish": ["m a"]}))
    with pytest.raises(InputError, match="101 languages, which is over the limit of 100"):
        reconstruction.train(pl.DataFrame({"Proto": ["m a"]} | {f"L{n}": ["m a"] for n in range(101)}))
    cut = model.parameters | {"before_em.0.direct.inputs": model.parameters["before_em.0.direct.inputs"][:5]}
    with pytest.raises(InputError, match="damaged"):
        reconstruction.predict(replace(model, parameters=cut), HIDDEN)


def test_all_interfaces_agree(server, tmp_path):
    sets, gold = tmp_path / "sets.tsv", tmp_path / "gold.tsv"
    as_table(FAMILY.sets[20:130]).write_csv(sets, separator="\t")
    HIDDEN.write_csv(gold, separator="\t")
    model, predictions = tmp_path / "model", tmp_path / "predictions"
    same_everywhere(
        server, model, reconstruction.train, sets, em_rounds=1, languages=["Coastal", "Highland", "Valley"]
    )
    same_everywhere(server, predictions, reconstruction.predict, model, gold, alternatives=2)
    scored = same_everywhere(server, tmp_path / "scores", reconstruction.evaluate, predictions, gold)
    assert scored.metrics.equals(reconstruction.evaluate(predictions / "predictions.tsv", gold).metrics)


def irregular_family(size, labeled):
    """Random vowel changes make many proposals wrong, which EM alone would talk itself out of seeing."""
    rng = np.random.default_rng(0)

    def blur(form):
        return tuple(
            str(rng.choice(list("aeiou"))) if s in "aeiou" and rng.random() < 0.4 else s for s in form
        )

    truth = [
        replace(one, reflexes={name: (blur(form),) for name, (form,) in one.reflexes.items()})
        for one in artificial_family(size, attested=0.4, seed=3).truth
    ]
    return truth[:labeled] + [replace(one, protoforms=()) for one in truth[labeled:]], truth[labeled:]


def test_confidence_is_calibrated_where_much_is_irregular():
    sets, hidden = irregular_family(360, labeled=110)
    model = reconstruction.train(as_table(sets))
    scored = reconstruction.evaluate(model, as_table(hidden))
    assert 0.2 < scored.accuracy < 0.7
    assert model.mean_confidence == pytest.approx(scored.accuracy, abs=0.1)
    assert scored.calibration_error < 0.12


def test_em_alone_does_not_raise_confidence():
    """Its networks learn their own guesses by heart, and then propose few others."""
    table = as_table(irregular_family(150, labeled=30)[0])
    before, after = (reconstruction.train(table, em_rounds=rounds).mean_confidence for rounds in (0, 3))
    assert after == pytest.approx(before, abs=0.025)


def test_calibration_error():
    assert calibration_error([0.95, 1, 0.2, 0.25], [1, 0, 0, 0]) == pytest.approx((0.475 + 0.225) / 2)


def test_cross_validation_hides_the_label_that_it_tests():
    sets = FAMILY.truth[:24]
    unique = replace(sets[0], protoforms=(("ʘ", *sets[0].protoforms[0]),))
    model = reconstruction.train(as_table([unique, *sets[1:]]), folds=2)
    tested = model.cross_validation
    assert tested["id"].to_list() == [one.id for one in sets]
    assert "ʘ" in tested["gold"][0] and "ʘ" not in tested["prediction"][0]
    assert model.cv_accuracy == (tested["gold"] == tested["prediction"]).mean() > 0
    assert "Cross-validation gets" in model.report().finding
    with pytest.raises(InputError, match="--folds must be 0, or from 2 to"):
        reconstruction.train(as_table(sets), folds=25)


def test_the_next_sets_teach_what_the_labels_lack():
    def has_p(one):
        return "p" in one.protoforms[0]

    labeled = [one for one in FAMILY.truth if not has_p(one)][:100]
    rest = [one for one in FAMILY.truth if one not in labeled]
    model = reconstruction.train(
        as_table(labeled + [replace(one, protoforms=()) for one in rest]), em_rounds=0
    )
    assert model.next_sets["id"][0] in {one.id for one in rest if has_p(one)}
    assert model.next_sets["priority"].is_sorted(descending=True) and model.next_sets["id"].is_unique().all()


def test_a_loan_is_pointed_out_and_proposals_are_marked_in_exports(model):
    words = {"Coastal": "m a t a", "Highland": "m a d a", "Island": "m a t a", "Lakeside": "m o l o"}
    result = reconstruction.predict(model, pl.DataFrame([words]))
    assert result.irregular.select("language", "expected", "irregular").rows() == [
        ("Lakeside", "m o t o", "*t > l, not t")
    ]
    exported = pl.read_csv(model.exports()["wordlist.tsv"], separator="\t").filter(DOCULECT=PROTO)
    assert (
        exported["NOTE"].str.starts_with("proposed").fill_null(False).to_list() == [False] * 50 + [True] * 150
    )
