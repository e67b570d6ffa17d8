import lzma
import math
import random
import re
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from brevilex import phonotactics
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from brevilex.phonotactics import pieces
from brevilex.stats.correlation import spearman

_rng = random.Random(0)
VOCABULARY = [a + b for a in "ptkmn" for b in ("a", "ie", "uoa", "ée")]
LINES = [_rng.choices(VOCABULARY, [1 / n for n in range(1, 21)], k=_rng.randint(1, 9)) for _ in range(300)]
TEXT = File("text.txt", "\n".join(" ".join(line).capitalize() + "." for line in LINES).encode())


def means(pairs):
    bits = defaultdict(list)
    for word, value in pairs:
        bits[word].append(value)
    return {word: np.mean(values) for word, values in bits.items()}


def column(result, name):
    return dict(result.words.select("word", name).rows())


def ngram_file(orders, joint=" "):
    padded = [["<s>", *line, "</s>"] for line in LINES]
    grams = Counter(tuple(p[i : i + n]) for p in padded for n in orders for i in range(len(p) - n + 1))
    return File("counts.tsv", "".join(f"{joint.join(gram)}\t{n}\n" for gram, n in grams.items()).encode())


@pytest.mark.parametrize(("name", "order"), [("bigram_bits", 2), ("trigram_bits", 3)])
def test_unsmoothed_is_the_plain_proportion(name, order):
    padded = [["<s>"] * (order - 1) + line for line in LINES]
    grams = [tuple(p[i : i + order]) for p in padded for i in range(len(p) - order + 1)]
    joint, contexts = Counter(grams), Counter(gram[:-1] for gram in grams)
    expected = means((gram[-1], -math.log2(joint[gram] / contexts[gram[:-1]])) for gram in grams)
    assert column(phonotactics.surprisal(TEXT, smoothing="none"), name) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "order"), [("bigram_bits", 2), ("trigram_bits", 3)])
def test_folds_equal_models_trained_apart_and_read_by_kenlm(older_python, name, order):
    lines = [list(line) for line in dict.fromkeys(map(tuple, LINES))]  # `train` counts a sequence once
    total = Counter()
    for fold in range(2):
        rest = [" ".join(line) for line in lines[1 - fold :: 2]]
        arpa = phonotactics.train(rest, order=order, notation="segments").exports()["model.arpa"]
        held_out = File("text", "\n".join(map(" ".join, lines[fold::2])).encode())
        words = phonotactics.surprisal(held_out, language_model=File("lm", arpa)).words
        total.update(dict(zip(words["word"], words["model_bits"] * words["frequency"], strict=True)))
    words = phonotactics.surprisal(File("text", "\n".join(map(" ".join, lines)).encode()), folds=2).words
    assert (words[name] * words["frequency"]).to_list() == pytest.approx(
        [total[w] for w in words["word"]], rel=1e-5
    )


def test_a_language_model_scores_counts_as_it_scores_text(older_python):
    known = [" ".join(line) for line in LINES if "nuoa" not in line]
    model = File("lm", phonotactics.train(known, order=3, notation="segments").exports()["model.arpa"])
    text, counts = (phonotactics.surprisal(f, language_model=model) for f in (TEXT, ngram_file([2, 3])))
    assert column(text, "model_bits") == pytest.approx(column(counts, "model_bits"))
    assert column(text, "model_bits")["nuoa"] is None
    with pytest.raises(InputError, match=r"KenLM cannot use text\.txt"):
        phonotactics.surprisal(TEXT, language_model=TEXT)


@pytest.mark.parametrize("options", [{"folds": 0}, {"smoothing": "none"}])
def test_counts_give_what_their_text_gives(options):
    expected = phonotactics.surprisal(TEXT, **options)
    for file, name in ((ngram_file([1, 2, 3]), "trigram_bits"), (ngram_file([2], "\t"), "bigram_bits")):
        result = phonotactics.surprisal(file, **options)
        assert (result.format, result.tokens) == ("counts", sum(map(len, LINES)))
        assert column(result, name) == pytest.approx(column(expected, name))


def test_counts_are_cross_validated_too():
    held_out = phonotactics.surprisal(ngram_file([2, 3])).mean_bits
    assert held_out == pytest.approx(phonotactics.surprisal(TEXT).mean_bits, abs=0.1)
    assert held_out > phonotactics.surprisal(TEXT, folds=0).mean_bits + 0.5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_pieces_of_any_size_give_the_same_text(monkeypatch, encoding):
    expected = phonotactics.surprisal(TEXT).words
    monkeypatch.setattr(pieces, "SIZE", 501)
    saved = File("text", lzma.compress(TEXT.data.decode().replace("\n", "\r\n").encode(encoding)))
    assert phonotactics.surprisal(saved).words.equals(expected)


@pytest.mark.parametrize("header", ["", "ngram\tcount\n"])
def test_counts_in_pieces_are_read_and_numbered_as_a_whole(monkeypatch, header):
    good = (header + ngram_file([1, 2, 3]).data.decode()).splitlines()
    expected = phonotactics.surprisal(File("counts", "\n".join(good).encode())).words
    lines = [*good[:3], "pa ta ka\t-1", *good[3:], "pa ta ka\tmany", "pa ta ka ma\t1"]
    monkeypatch.setattr(pieces, "SIZE", 3001)
    result = phonotactics.surprisal(File("counts", "\r\n".join(lines).encode("utf-16")), skip_bad_rows=True)
    assert result.words.equals(expected)
    assert f"3 of {len(lines) - bool(header):,} rows" in result.warnings[0]
    assert re.findall(r"line (\d+)", result.warnings[0]) == ["4", str(len(lines) - 1), str(len(lines))]


def test_the_novels(reference_data):
    folder = reference_data / "phonotactics"
    plain = phonotactics.surprisal(folder / "text/en_novels.txt.xz", smoothing="none")
    the = plain.words.row(0, named=True)
    assert (plain.tokens, the["word"], the["frequency"]) == (551_473, "the", 28_106)
    assert the["trigram_bits"] == pytest.approx(1.4357, abs=1e-4)
    smoothed = phonotactics.surprisal(folder / "text/en_novels.txt.xz").words.filter(
        pl.col("frequency") >= 10
    )
    assert spearman(smoothed["trigram_bits"], smoothed["length"]) == pytest.approx(0.369, abs=0.03)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"pa ta\nka \xe9", {}, "line 2: this is not utf-8"),
        (b"... !", {}, "no words"),
        (b"pa ta ka", {}, "5 folds need"),
        (b"pa\t3\nta\t2", {}, "single words"),
        (b"pa ta\t3\nta ka\t-2\nka pa\t1", {}, "line 2: '-2' is no count"),
        (b"pa ta\t3\n" * 30 + b"a b c\t1", {}, "line 31: there are 3 words, where the other n-grams have 2"),
        (b"pa\nta\nka ta\n\nma\n" * 9, {}, "27 of the 45 words are alone on their lines"),
        (b"pa ta\t-1\nta ka\t-2", {}, "no row that can be used"),
        (b"pa ta", {"smoothing": "none", "folds": 5}, "needs smoothing"),
        (b"pa ta", {"separator": "tab"}, "applies to counts"),
    ],
)
def test_refusals(content, options, cause):
    with pytest.raises(InputError, match=cause):
        phonotactics.surprisal(File("corpus", content), **options)


def test_text_is_counted_by_locale():
    text = File("text", "KIR, kır; KİR 12 don’t cafe\u0301 Café".encode())
    assert column(phonotactics.prepare(text, language="tr", joiners="'"), "frequency") == {
        "kır": 2,
        "café": 2,
        "kir": 1,
        "don't": 1,
    }
    kept = phonotactics.prepare({"The": 2, "the": 3, "a1": 9, "of": 4, "teh": 1}, word_list=["THE", "of"])
    assert kept.words.rows() == [("the", 5), ("of", 4)]
    assert kept.dropped["reason"].to_list() == ["not only letters", "not in the word list"]


@pytest.mark.parametrize("language", ["en", "de"])
def test_aspell_gives_the_reference_filter(program, reference_data, language):
    program("aspell")
    lists = reference_data / "phonotactics/frequency"
    lines, mask = (
        lzma.decompress((lists / name).read_bytes()).decode().split("\n")[:8000]
        for name in (f"{language}_50k.txt.xz", f"aspell_mask/{language}.txt.xz")
    )
    counts = File("counts", "\n".join([*lines, "привет 9", "theя 9"]).encode())
    expected = [line.split()[0] for line, flag in zip(lines, mask, strict=True) if flag == "1"]
    assert phonotactics.prepare(counts, dictionary=language).words["word"].to_list() == expected


def test_espeak_transcribes_a_lexicon_for_the_other_commands(program):
    program("espeak-ng")
    english = phonotactics.prepare({"church": 3, "hello": 2, "[[h@l]]": 1}, voice="en-US")
    assert english.words["segments"].to_list() == ["tʃ ɜː tʃ", "h ə l oʊ"]
    assert phonotactics.train(english).alphabet == sorted(["tʃ", "ɜː", "h", "ə", "l", "oʊ"])
    assert phonotactics.prepare({"team": 1}, voice="de").words["segments"].to_list() == ["t iː m"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dictionary": "tlh"}, "apt install aspell-tlh"),
        ({"dictionary": "--version"}, "takes a code"),
        ({"voice": "en-uss"}, "Did you mean 'en-us'.*apt install espeak-ng-data"),
        ({"voice": "gmw/en"}, "no voice"),
    ],
)
def test_only_listed_names_reach_the_programs(program, options, cause):
    program("aspell"), program("espeak-ng")
    with pytest.raises(InputError, match=cause):
        phonotactics.prepare(TEXT, **options)


@pytest.mark.parametrize(("option", "package"), [("dictionary", "aspell"), ("voice", "espeak-ng")])
def test_a_missing_program_is_named(monkeypatch, tmp_path, option, package):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=f"apt install {package}"):
        phonotactics.prepare(TEXT, **{option: "en"})


@pytest.mark.parametrize("further", [3, 30])
def test_a_table_with_its_counts_in_the_middle_is_no_text(further):
    rows = [("word", "freq"), *zip(VOCABULARY, range(20, 0, -1), strict=True)]
    table = File("list.csv", "".join(f"{word},{count}{',note' * further}\n" for word, count in rows).encode())
    assert phonotactics.prepare(table).words.rows() == rows[1:]


def test_the_numbers_of_sentences_are_no_counts():
    numbered = File("text", "".join(f"{n}\t{' '.join(line)}\n" for n, line in enumerate(LINES, 1)).encode())
    assert phonotactics.surprisal(numbered).words.equals(phonotactics.surprisal(TEXT).words)


@pytest.mark.parametrize("layout", ["{0} {1}\n", "{1:>7} {0}\n"])
def test_a_space_may_stand_between_ngram_and_count(layout):
    tabbed = ngram_file([2, 3])
    spaced = "".join(layout.format(*row.split("\t")) for row in tabbed.data.decode().splitlines())
    assert phonotactics.surprisal(File("counts", spaced.encode())).words.equals(
        phonotactics.surprisal(tabbed).words
    )


def test_a_column_of_tags_is_no_word_of_the_ngram():
    tagged = "w1\tw2\tcount\tpos\n" + ngram_file([2], "\t").data.decode().replace("\n", "\tN\n")
    with pytest.raises(InputError, match="w1 and pos have few words in common"):
        phonotactics.surprisal(File("counts", tagged.encode()))
