import numpy as np
import pytest
import scipy.stats

from brevilex import phonotactics
from brevilex.core.errors import InputError
from tests.interfaces import made_up_frequencies, same_everywhere

_rng = np.random.default_rng(0)
WORDS = made_up_frequencies(1500).split()[::2]
UNRELATED = dict(zip(WORDS, (10**5 // _rng.permutation(np.arange(1, len(WORDS) + 1))).tolist(), strict=True))


def first(table):
    return table.row(0, named=True)


def test_density_and_surprisal_against_scipy():
    surprisal = {word: len(word) + _rng.random() * 9 for word in WORDS[100:]}
    study = phonotactics.analyze([UNRELATED], surprisal=[surprisal], resamples=50)
    words = study.words
    near = dict(phonotactics.neighbors(WORDS, old20=False).neighborhoods.select("word", "neighbors").rows())
    assert words["neighbors"].to_list() == [near[word] for word in words["word"]]
    assert dict(words.drop_nulls().select("word", "surprisal").rows()) == surprisal
    for row, table, target in (
        (first(study.correlations), words, "frequency"),
        (first(study.in_context), words.drop_nulls(), "surprisal"),
    ):
        for name, column in (("length", "length"), ("pic", "pic_bits"), ("density", "neighbors")):
            assert row[f"rho_{name}"] == pytest.approx(scipy.stats.spearmanr(table[target], table[column])[0])
            assert row[f"rho_{name}_low"] < row[f"rho_{name}"] < row[f"rho_{name}_high"]
    assert "surprisal in context" in study.report().sections[1].title


@pytest.mark.parametrize(
    ("pic", "length", "verdict"),
    [(-0.4, -0.1, "Information content is"), (-0.1, -0.4, "Length is"), (-0.1, 0.5, "Neither is")],
)
def test_a_weaker_correlation_is_never_called_the_better_guide(pic, length, verdict):
    study = phonotactics.analyze([UNRELATED], top=30, resamples=0)
    gap = pic - length
    study.correlations = study.correlations.with_columns(
        rho_pic=pic, rho_length=length, difference_low=gap - 0.05, difference_high=gap + 0.05
    )
    assert verdict in study.report().finding


def test_token_weights_make_an_effect_from_nothing_and_the_control_shows_it():
    types, tokens = (
        phonotactics.analyze([UNRELATED], weights=w, folds=0, resamples=0) for w in ("types", "tokens")
    )
    assert abs(types.mean_rho_pic_resid) < 0.08
    assert tokens.mean_rho_pic_resid < -0.2
    assert first(tokens.correlations)["rho_pic_resid_shuffled"] == pytest.approx(
        tokens.mean_rho_pic_resid, abs=0.1
    )
    assert "circular" in tokens.warnings[-1]


def test_both_controls_remove_an_effect_of_inflection():
    stems = list(dict.fromkeys("".join(_rng.choice(list("bdfgklmnprstaeiou"), 6)) for _ in range(900)))
    # Only frequent stems are attested with every ending.
    lexicon = {
        stem + ending: 10**6 // (rank + 1) + _rng.random()
        for rank, stem in enumerate(stems)
        for ending in (["a", "e", "i", "o"] if rank < 200 else [_rng.choice(list("aeio"))])
    }
    plain = first(phonotactics.analyze([lexicon], resamples=0).correlations)
    by_stem = phonotactics.analyze([lexicon], stem_length=4, resamples=0).mean_rho_pic_resid
    listed = phonotactics.analyze([lexicon], monomorphemic=[[stem + "a" for stem in stems]], resamples=0)
    assert plain["rho_pic_resid"] < -0.6
    assert by_stem == pytest.approx(plain["rho_pic_resid_by_stem"])
    assert max(abs(by_stem), abs(listed.mean_rho_pic_resid)) < 0.15
    assert listed.words["word"].str.ends_with("a").all()


def test_inversions():
    lexicon = {word + "a": count for word, count in UNRELATED.items()} | {"xyzq": 5}
    inverted = phonotactics.analyze([lexicon], resamples=0).inversions
    assert (first(inverted)["word"], first(inverted)["kind"]) == ("xyzq", "short but improbable")


def test_given_options_override_the_preset():
    study = phonotactics.analyze([UNRELATED], preset="published", order=5, top=50)
    assert (study.order, study.folds, study.resamples, study.confidence) == (5, 0, 2500, 0.99)


def test_the_recurrent_model_learns_and_holds_out(tmp_path):
    pytest.importorskip("torch", reason="needs torch, from the `neural` extra")
    forms = ["".join(c + v for c in _rng.choice(list("ptkmnsl"), 4)) for v in "aiu" * 200]  # vowel harmony
    words = list(dict.fromkeys(forms))
    model = phonotactics.train(words[50:], model="rnn", epochs=8, folds=2, device="cpu")
    scores = phonotactics.score(model.save(tmp_path / "model", report=False), words[:50])
    assert scores.mean_pic_bits == pytest.approx(np.log2(3 * 7**4), abs=1)
    assert (
        scores.mean_pic_bits
        < phonotactics.score(phonotactics.train(words[50:], order=2), words[:50]).mean_pic_bits - 3
    )
    assert scores.mean_held_out_bits == pytest.approx(model.mean_held_out_bits, abs=0.3)
    assert phonotactics.sample(model, length=8).nonwords["nonword"].str.contains("^(.[aiu])+$").mean() > 0.8
    study = phonotactics.analyze(
        [dict(zip(words, range(9999, 0, -9), strict=False))], model="rnn", epochs=2, folds=2, resamples=0
    )
    assert (study.order, abs(study.mean_rho_pic) < 0.15) == (None, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stem_length": 3, "folds": 0}, "none in sample"),
        ({"model": "rnn", "order": 3}, "applies to --model ngram"),
        ({"epochs": 3}, "applies to --model rnn"),
        ({"surprisal": [{"pa": 1}, {"ta": 2}]}, "once for each"),
        ({"surprisal": [{"zz": 1}]}, "has 0 of the words"),
        ({"monomorphemic": [WORDS[:3]]}, "has 3 different forms"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        phonotactics.analyze([UNRELATED], **options)


def test_each_command_gives_the_same_everywhere(server, tmp_path):
    drawn = _rng.choice(WORDS[:80], (200, 8), p=np.arange(80) / sum(range(80)))
    text, ratings, items = (tmp_path / name for name in ("text.txt", "ratings.csv", "items.txt"))
    text.write_text("\n".join(map(" ".join, drawn)))
    ratings.write_text(
        "\n".join(["word,rating", *(f"{word},{n % 7}" for n, word in enumerate(WORDS[80:110]))])
    )
    items.write_text("pakami\nnatuk")

    def same(function, *paths, **options):
        return same_everywhere(server, tmp_path / function.__name__, function, *paths, **options)

    assert same(phonotactics.prepare, text, top=70).kept == 70
    assert same(phonotactics.surprisal, text).tokens == 1600
    lexicon = tmp_path / "prepare"
    assert same(phonotactics.neighbors, lexicon, items, distance=2).words == 2
    assert (
        same(phonotactics.analyze, lexicon, surprisal=tmp_path / "surprisal", resamples=20).in_context[
            "words"
        ][0]
        == 70
    )
    model = phonotactics.train(lexicon, order=2).save(tmp_path / "model", report=False)
    assert same(phonotactics.sample, model, match=items, count=3).count == 6
    assert same(phonotactics.behavior, model, ratings, resamples=20).items == 30
