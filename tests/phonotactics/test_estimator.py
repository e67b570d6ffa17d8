"""The estimator against KenLM's output, a textbook implementation and its own definition."""

import gzip
import itertools
import math
import subprocess
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brevilex import phonotactics
from brevilex.sequences.held_out import cross_validated_bits, leave_one_out_bits
from brevilex.sequences.kneser_ney import estimate
from brevilex.sequences.ngram import NgramModel, word_bits
from brevilex.sequences.packed import Packed
from brevilex.sequences.trie import build_trie

GOLDEN = {"toy_o2": 2, "en2000_o5": 5, "cs500_o4": 4, "deu_ipa_o3": 3, "es300_o5_quirk": 5}
LOG10 = -math.log10(2)
SIZE = 4
words = st.lists(st.integers(0, SIZE - 1), min_size=1, max_size=7)
lexicons = st.lists(words, min_size=2, max_size=40)
orders = st.integers(1, 5)


def fit(lexicon, order):
    trie, visits = build_trie(Packed.of(lexicon), SIZE, order)
    return trie, visits, estimate(trie, np.bincount(visits, minlength=len(trie.symbol)))


def textbook_bits(lexicon, order, discounts, word):
    """Interpolated Kneser-Ney, straight from its definition."""
    framed = [("<s>", *entry, "</s>") for entry in lexicon]
    raw = Counter(
        entry[start : end + 1]
        for entry in framed
        for end in range(1, len(entry))
        for start in range(max(0, end - order + 1), end + 1)
    )
    adjusted = {
        gram: count if len(gram) == order or gram[0] == "<s>" else sum(other[1:] == gram for other in raw)
        for gram, count in raw.items()
    }

    def probability(context, symbol):
        lower = probability(context[1:], symbol) if context else 1 / (sum(len(g) == 1 for g in raw) + 1)
        counts = {gram[-1]: count for gram, count in adjusted.items() if gram[:-1] == context}
        taken = {key: discounts[len(context)][min(count, 3) - 1] for key, count in counts.items()}
        if not sum(taken.values()):
            return lower
        return (counts.get(symbol, 0) - taken.get(symbol, 0) + sum(taken.values()) * lower) / sum(
            counts.values()
        )

    word = ("<s>", *word, "</s>")
    return -sum(math.log2(probability(word[max(0, i - order + 1) : i], word[i])) for i in range(1, len(word)))


def test_worked_example():
    model = phonotactics.train(["ab", "abb", "ba", "cab"], order=2)
    assert model.discounts.row(0)[2:] == pytest.approx((1 / 3, 0, 3, False))
    assert model.fallback_orders == [2]
    bits = phonotactics.score(model, ["ab", "ax"]).scores["pic_bits"]
    assert list(bits * LOG10) == pytest.approx([-1.163047, -2.087095], abs=1e-6)


@pytest.mark.parametrize("name", GOLDEN)
def test_agrees_with_lmplz(reference_data, name):
    golden = reference_data / "phonotactics/golden"
    model = phonotactics.train(golden / f"{name}.train.txt", order=GOLDEN[name], estimator="lmplz")
    expected = pl.read_csv(golden / f"{name}.scores.tsv", separator="\t", quote_char=None).drop_nulls()
    for end_marker, column in ((False, "log10_without_end"), (True, "log10_with_end")):
        result = phonotactics.score(model, expected["symbols"], end_marker=end_marker, per_symbol=True)
        assert list(result.scores["pic_bits"] * LOG10) == pytest.approx(list(expected[column]), abs=1e-4)
    assert list(result.scores["in_training"]) == list(expected["in_train"] == 1)
    per_symbol = [float(value) for cell in expected["log10_per_symbol"] for value in cell.split()]
    assert list(result.symbols["bits"] * LOG10) == pytest.approx(per_symbol, abs=1e-4)

    def entries(arpa):
        rows = [line.split("\t") for line in arpa.decode().split("\n") if "\t" in line]
        return {(row[1], index): float(row[index]) for row in rows for index in range(0, len(row), 2)}

    (path,) = golden.glob(f"{name}.arpa*")
    theirs = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    assert entries(model.exports()["model.arpa"]) == pytest.approx(entries(theirs), abs=1e-4)


def test_line_order_matters_only_to_lmplz(reference_data):
    lines = (reference_data / "phonotactics/golden/es300_o5_quirk.train.txt").read_text("utf-8").splitlines()

    def same(estimator):
        first, second = (phonotactics.train(order, estimator=estimator) for order in (lines, lines[::-1]))
        return first.exports() == second.exports()

    assert same("kneser-ney")
    assert not same("lmplz")


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_kenlm_scores_the_arpa_file_alike(older_python, tmp_path, order):
    rng = np.random.default_rng(0)
    sample = [" ".join(rng.choice(["a", "t͡ʃ", "iː", "k", "#", '"'], rng.integers(1, 9))) for _ in range(400)]
    model = phonotactics.train(sample[:300], order=order, notation="segments")
    arpa = model.save(tmp_path / "model", report=False) / "model.arpa"
    queries = [*sample[200:], "a ʒ k"]
    script = "import kenlm, sys; print(*map(kenlm.Model(sys.argv[1]).score, sys.argv[2:]))"
    theirs = subprocess.check_output([older_python, "-c", script, arpa, *queries]).split()
    ours = phonotactics.score(tmp_path / "model", queries).scores["pic_bits"] * LOG10
    assert list(ours) == pytest.approx(list(map(float, theirs)), abs=1e-4)


@given(lexicons, orders, st.lists(st.integers(0, SIZE), max_size=7))
def test_equals_the_definition(lexicon, order, query):
    trie, _, fitted = fit(lexicon, order)
    bits = NgramModel.of(trie, fitted).symbol_bits(Packed.of([query]))
    assert bits.sum() == pytest.approx(textbook_bits(lexicon, order, fitted.discounts, query))


@given(lexicons, orders, st.lists(st.integers(0, SIZE), max_size=5))
def test_next_symbols_have_probability_one(lexicon, order, prefix):
    trie, _, fitted = fit(lexicon, order)
    model = NgramModel.of(trie, fitted)
    following = [[symbol] for symbol in {*itertools.chain(*lexicon), SIZE}] + [[]]
    bits = np.array([model.symbol_bits(Packed.of([prefix + rest]))[len(prefix)] for rest in following])
    assert np.isfinite(bits).all()
    assert np.exp2(-bits).sum() == pytest.approx(1)


@given(lexicons, orders)
def test_folds_equal_training_without_them(lexicon, order):
    trie, visits, _ = fit(lexicon, order)
    packed = Packed.of(lexicon)
    bits = word_bits(cross_validated_bits(trie, visits, packed.lengths, np.arange(len(lexicon)) % 2), packed)
    rest, _, fitted = fit(lexicon[1::2], order)
    held_out = Packed.of(lexicon[::2])
    assert bits[::2] == pytest.approx(word_bits(NgramModel.of(rest, fitted).symbol_bits(held_out), held_out))


@given(lexicons, orders)
def test_leaving_one_out_equals_the_definition(lexicon, order):
    trie, visits, fitted = fit(lexicon, order)
    bits = word_bits(leave_one_out_bits(trie, visits, Packed.of(lexicon), fitted), Packed.of(lexicon))
    assert bits[-1] == pytest.approx(textbook_bits(lexicon[:-1], order, fitted.discounts, lexicon[-1]))


def test_an_alphabet_of_thousands():
    rng = np.random.default_rng(0)
    lexicon = ["".join(map(chr, 0x4E00 + rng.integers(7000, size=6))) for _ in range(3000)]
    model = phonotactics.train(lexicon)
    assert model.symbols > 6000
    scores = phonotactics.score(model, lexicon).scores
    assert scores["in_training"].all()
    assert scores["pic_bits"].mean() == pytest.approx(model.mean_pic_bits)
    assert scores["held_out_bits"].mean() == pytest.approx(model.mean_held_out_bits)
