import polars as pl
import pytest

from brevilex import reconstruction
from brevilex.core.errors import InputError
from brevilex.reconstruction.artificial import PROTO, artificial_family, as_table, descend, with_questions
from tests.interfaces import same_everywhere

FAMILY = artificial_family(190, attested=0.9, seed=2).truth
TRAINING, QUERY = as_table(FAMILY[:150]), as_table(FAMILY[150:])
HIGHLAND = pl.Series([" ".join(descend(one.protoforms[0], "Highland")) for one in FAMILY[150:]])


def test_from_the_sisters_alone():
    result = reconstruction.reflexes(
        TRAINING.drop(PROTO), QUERY.drop(PROTO).with_columns(Highland=pl.lit("?"))
    )
    assert result.reflexes.select("id", "language").rows() == [(id_, "Highland") for id_ in QUERY["ID"]]
    assert (result.reflexes["form"] == HIGHLAND).mean() > 0.8
    assert result.held_out_accuracy > result.copy_a_sister + 0.3


def test_from_the_protoform_alone():
    result = reconstruction.reflexes(
        TRAINING, QUERY.select("ID", PROTO), languages=["Highland"], all_missing=True
    )
    assert (result.reflexes["form"] == HIGHLAND).mean() > 0.8


def test_gaps_without_evidence_are_kept_and_named():
    query = pl.DataFrame({"ID": ["a", "b"], "Island": ["?", "?"], "Lakeside": ["m o t o", ""]})
    result = reconstruction.reflexes(TRAINING, query)
    assert result.reflexes["form"].to_list() == ["m a t a", None]
    assert "b in Island" in " ".join(result.warnings)


def test_refusals():
    with pytest.raises(InputError, match="asks for no form"):
        reconstruction.reflexes(TRAINING)
    with pytest.raises(InputError, match="has no language 'Elvish'"):
        reconstruction.reflexes(TRAINING, languages=["Elvish"])


def test_all_interfaces_agree(server, tmp_path):
    sets = with_questions(TRAINING.head(30), ["Island"])
    sets.write_csv(tmp_path / "sets.tsv", separator="\t")
    result = same_everywhere(server, tmp_path / "out", reconstruction.reflexes, tmp_path / "sets.tsv")
    assert result.predicted == (sets["Island"] == "?").sum() > 0
