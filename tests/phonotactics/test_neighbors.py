import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from brevilex import phonotactics
from brevilex.core.errors import InputError
from brevilex.phonotactics import neighborhoods


def edits(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


@settings(max_examples=60)
@given(
    st.dictionaries(st.text("abc", min_size=1, max_size=6), st.integers(1, 9), min_size=1, max_size=60),
    st.booleans(),
    st.none() | st.lists(st.text("abcx", min_size=1, max_size=7), min_size=1),
    st.integers(1, 3),
)
def test_equal_to_brute_force(lexicon, large, words, distance):
    lexicon |= {a + b + c: 5 for a in "abc" for b in "abc" for c in "abc" if large}
    table = {"word": list(lexicon), "count": list(lexicon.values())}
    result = phonotactics.neighbors(table, words, distance=distance)
    assert result.neighborhoods["word"].to_list() == (words or list(lexicon))
    for number, row in enumerate(result.neighborhoods.iter_rows(named=True), 1):
        word = row["word"]
        others = {other: edits(word, other) for other in lexicon if other != word}
        near = {other: steps for other, steps in others.items() if steps <= distance}
        listed = result.pairs.filter(row=number).select("neighbor", "distance", "frequency").rows()
        assert sorted(listed) == sorted((other, steps, lexicon[other]) for other, steps in near.items())
        assert (row["neighbors"], row["in_lexicon"]) == (len(near), word in lexicon)
        assert row["coltheart_n"] == sum(len(o) == len(word) and n == 1 for o, n in near.items())
        assert row["higher_frequency_neighbors"] == sum(lexicon[o] > lexicon.get(word, 0) for o in near)
        assert row["mean_neighbor_frequency"] == pytest.approx(
            np.mean([lexicon[o] for o in near]) if near else None
        )
        assert row["old20"] == pytest.approx(
            np.mean(sorted(others.values())[:20]) if len(others) >= 20 else None
        )
        starts = [word[:n] for n in range(1, len(word) + 1)]
        sizes = [sum(other.startswith(start) for other in lexicon) for start in starts]
        assert result.cohorts.filter(row=number)["size"].to_list() == sizes
        unique = [len(start) for start in starts if not any(other.startswith(start) for other in others)]
        assert row["uniqueness_point"] == min(unique, default=len(word) + 1)


@pytest.mark.parametrize(("symbols", "longest"), [(2, 140), (70, 12), (3000, 4), (40, 600)])
def test_long_words_and_large_alphabets(monkeypatch, symbols, longest):
    monkeypatch.setattr(neighborhoods, "_BLOCK_COMPARISONS", 200)
    rng = np.random.default_rng(0)
    stems = ["".join(map(chr, 0x4E00 + rng.integers(symbols, size=n))) for n in rng.integers(2, longest, 30)]
    words = list(dict.fromkeys(form for stem in stems for form in (stem, stem[1:], "a" + stem[:-1] + "b")))
    queries = [*words, "c" * 900]
    table = phonotactics.neighbors(words, queries, distance=3).neighborhoods
    others = [np.sort(row[row > 0]) for row in cdist(queries, words, scorer=Levenshtein.distance)]
    assert table["old20"].to_list() == pytest.approx([row[:20].mean() for row in others])
    assert table["neighbors"].to_list() == [(row <= 3).sum() for row in others]


def test_phones_are_symbols_and_homophones_one_form():
    lexicon = [("chip", "t͡ʃ ɪ p", 4), ("ship", "ʃ ɪ p", 9), ("see", "s iː", 2), ("sea", "s iː", 3)]
    table = dict(zip(("word", "ipa", "count"), map(list, zip(*lexicon, strict=True)), strict=True))
    result = phonotactics.neighbors(table, ["t͡ʃiː", "", "ʃɪp"], old20=False)
    assert result.pairs.select("row", "neighbor", "frequency").rows() == [(1, "see / sea", 5), (3, "chip", 4)]
    assert result.neighborhoods["coltheart_n"].to_list() == [1, None, 1]


def test_millions_of_pairs_are_counted_but_not_listed():
    result = phonotactics.neighbors([chr(0x4E00 + n) for n in range(2300)], old20=False)
    assert (result.mean_neighbors, result.pairs) == (2299, None)
    assert "Name fewer words" in result.warnings[-1]


def test_too_many_comparisons_are_refused(monkeypatch):
    monkeypatch.setattr(neighborhoods, "MAX_COMPARISONS", 3)
    with pytest.raises(InputError, match="--no-old20"):
        phonotactics.neighbors(["pat", "tap"])


def test_a_prepared_list_can_be_the_words():
    result = phonotactics.neighbors(["pat", "bat"], phonotactics.prepare({"Cat": 2}), old20=False)
    assert result.neighborhoods.select("word", "neighbors").rows() == [("cat", 2)]
