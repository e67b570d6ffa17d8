"""Running text and n-gram counts, as numbered words."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import webencodings
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.lexicons import LAYOUT
from brevilex.data.numbers import read_numbers
from brevilex.data.rows import is_number, read_rows
from brevilex.data.segments import lowercase, normalize
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import File, Frame
from brevilex.data.tables import Layout, column_key, is_numeric, read_table
from brevilex.phonotactics.inputs import refuse_options
from brevilex.sequences.packed import Packed

Format = Literal["text", "counts"]
MAX_TOKENS = 400_000_000
LONGEST_LINE = 5000
"""Words. A longer line is cut, or a text without line breaks would be one fold."""
_PIECE_BYTES = 1 << 22
_BINARY = (b"ARROW1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COUNTS = Layout(
    {
        "ngram": ["ngram", "ngrams", "trigram", "bigram", "gram", "phrase", "words"],
        "count": ["count", "frequency", "freq", "counts", "matchcount", "n"],
    },
    textual=("ngram",),
    hash_is_data=True,
)


@dataclass(frozen=True)
class Tokenizer:
    """A word is a run of letters, in which single `joiners` may stand."""

    lowercase: bool
    language: str | None
    joiners: str

    def __post_init__(self) -> None:
        if self.language and not re.fullmatch(r"[a-z]{2,3}([-_]\w+)*", self.language.lower()):
            raise InputError(f"--language takes a code such as tr or tur, not {self.language!r}.")
        refuse_options("only chooses the rule for lower case", language=self.language and not self.lowercase)
        if set(self.joiners) - set("'’-·"):
            raise InputError(f"--joiners takes some of ' - and ·, not {self.joiners!r}.")

    @property
    def pattern(self) -> str:
        inner = "\u200c\u200d" + self.joiners.replace("’", "'").replace("'", "'’").replace("-", r"\-")
        return rf"\p{{L}}[\p{{L}}\p{{M}}]*(?:[{inner}][\p{{L}}\p{{M}}]+)*"

    def fold(self, words: pl.Series) -> pl.Series:
        """Normalised words as they are counted."""
        words = words.str.replace_all("’", "'", literal=True)
        return lowercase(words, self.language) if self.lowercase else words

    def is_word(self, tokens: pl.Series) -> pl.Series:
        return tokens.str.contains(f"^{self.pattern}$")


@dataclass(frozen=True)
class Corpus:
    """Lines of text, or n-grams that each stand for `counts` occurrences of their last word.

    Of n-grams, `opens` marks those that begin a sentence, and `closes` those that predict its end instead.
    """

    vocabulary: pl.Series
    sequences: Packed
    counts: NDArray[np.int64] | None = None
    opens: NDArray[np.bool_] | None = None
    closes: NDArray[np.bool_] | None = None
    order: int = 3

    def frequencies(self) -> NDArray[np.int64]:
        symbols, size = self.sequences.symbols, len(self.vocabulary)
        if self.counts is None or self.closes is None:
            return np.bincount(symbols, minlength=size)
        last = symbols[self.sequences.offsets[1:] - 1]
        return np.bincount(last, self.counts * ~self.closes, size).astype(np.int64)


class _Numbering:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._numbers: dict[str, int] = {}

    def number(self, tokens: pl.Series) -> NDArray[np.int32]:
        distinct, known = tokens.unique(maintain_order=True), self._numbers
        numbers = [known.setdefault(word, len(known)) for word in self._tokenizer.fold(distinct).to_list()]
        return tokens.replace_strict(distinct, pl.Series(numbers, dtype=pl.Int32)).to_numpy().astype(np.int32)

    @property
    def vocabulary(self) -> pl.Series:
        return pl.Series("word", list(self._numbers), dtype=pl.String)


def recognize(files: Sequence[File], settings: NumberSettings) -> Format:
    formats: dict[Format, str] = {}
    for file in files:
        lines = next(_pieces(file, settings, 1 << 16)).head(300).to_list()
        formats["counts" if _are_counts(lines) else "text"] = file.name
    if len(formats) > 1:
        raise InputError(
            f"{formats['text']} looks like text and {formats['counts']} like counts. Give --format."
        )
    return next(iter(formats))


def _are_counts(lines: Sequence[str]) -> bool:
    """Most lines have few words and a number at one end or, under a header of words, a number anywhere."""
    rows = [row for line in lines if (row := re.findall(r'[^\s,;|"\x1f]+', line)) and row[0][0] != "#"]
    if not rows:
        return False
    # Sentences are often numbered in turn, and those numbers are no counts.
    numbered = len(rows) >= 10 and all(row[0] == str(line) for line, row in enumerate(rows, 1))
    header, *body = rows
    names_words = set(map(column_key, header)) & {*LAYOUT.keys["word"], *_COUNTS.keys["ngram"]}
    if names_words and body and not numbered:
        counted = [row for row in body if any(map(is_number, row))]
        if 10 * len(counted) >= 9 * len(body):
            return True
    ends = (row[1:][-2:] if numbered else [row[0], *row[-2:]] for row in rows if 1 < len(row) < 20)
    return 2 * sum(any(map(is_number, cells)) for cells in ends) >= len(rows)


def _pieces(file: File, settings: NumberSettings, size: int = _PIECE_BYTES) -> Iterator[pl.Series]:
    """The lines, a few megabytes at a time. A piece ends at a line's end or, failing that, at a space."""
    data, encoding = file.unpacked().data, settings.get("encoding")
    if isinstance(file, Frame) or data.startswith(_BINARY):
        rows = read_rows(file, settings, ("none",), lambda _: 0, False)
        yield rows.text[int(bool(rows.header)) :]
        return
    blocks, rest = (data[first : first + size] for first in range(0, len(data), size)), ""
    try:
        codec = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
        for decoded in webencodings.iter_decode(blocks, codec, errors="strict")[0]:
            if "\0" in decoded:
                raise ValueError
            text = rest + decoded.replace("\r", "\n")
            cut = text.rfind("\n") + 1 or text.rfind(" ") + 1 or len(text)
            if len(data) > size:
                yield pl.Series([text[:cut]]).str.split("\n")[0]
            rest = text[cut:] if len(data) > size else text
    except (LookupError, ValueError, TypeError):
        file.text(encoding)  # names the line and the remedy
        raise InputError(f"{file.name} cannot be read as {encoding or 'utf-8'} text.") from None
    yield pl.Series([rest]).str.split("\n")[0]


def read_text(files: Sequence[File], tokenizer: Tokenizer, settings: NumberSettings) -> Corpus:
    """Each line is a sentence or a paragraph. Only the words' numbers are kept."""
    names = ("separator", "header", "sheet", "column", "decimal")
    for_tables = {name: settings.get(name) not in (None, []) for name in names}
    refuse_options("applies to counts, and the input is read as text", **for_tables)
    context: Context = settings["context"]
    numbering, symbols, lengths, tokens = _Numbering(tokenizer), [], [], 0
    for file in files:
        before = tokens
        for lines in _pieces(file, settings):
            context.check_cancelled()
            split = normalize(lines).str.extract_all(tokenizer.pattern)
            sizes = split.list.len().to_numpy()
            if not sizes.any():
                continue
            symbols.append(numbering.number(split.explode(empty_as_null=False)))
            lengths.append(sizes[sizes > 0])
            if (tokens := tokens + len(symbols[-1])) > MAX_TOKENS:
                raise InputError(f"The text is over the limit of {MAX_TOKENS:,} words.")
        if tokens == before:
            raise InputError(f"{file.name} has no words.")
    offsets = np.r_[0, np.concatenate(lengths).cumsum(dtype=np.int64)]
    long = np.flatnonzero(np.diff(offsets) > LONGEST_LINE)
    cuts = [np.arange(offsets[line], offsets[line + 1], LONGEST_LINE)[1:] for line in long]
    return Corpus(
        numbering.vocabulary, Packed(np.concatenate(symbols), np.sort(np.concatenate([offsets, *cuts])))
    )


def read_ngrams(files: Sequence[File], tokenizer: Tokenizer, settings: NumberSettings) -> Corpus:
    """Of a file with several orders, the longest n-grams count, and the shorter ones that open a sentence."""
    table = pl.concat([_count_table(file, settings) for file in files])
    size = pl.col("gram").str.count_matches(" ") + 1
    order = table.select(size.max()).item()
    if order < 2:
        raise InputError(
            f"{files[0].name} counts single words. Surprisal needs text, or bigrams or trigrams."
        )
    start, end = r"^(?:<[sS]> )+", r"(?: </[sS]>)+$"
    gram = pl.col("gram")
    kept = table.filter((size == order) | gram.str.contains(start), ~gram.str.contains(r"(?i)<s>$|</s> "))
    kept = kept.select(
        "count",
        opens=gram.str.contains(start),
        closes=gram.str.contains(end),
        words=(" " + gram.str.replace(start, "")).str.replace(end, "").str.extract_all("[^ ]+"),
    ).filter(pl.col("words").list.len() > 0, pl.col("count") > 0)
    if kept.is_empty():
        raise InputError(f"{files[0].name} has no n-gram with a count above 0.")
    if shorter := int(table.select(((size < order) & ~gram.str.contains(start)).sum()).item()):
        settings["context"].warn(f"The {order}-grams were used, and {shorter:,} shorter n-grams were not.")
    numbering = _Numbering(tokenizer)
    symbols = numbering.number(kept["words"].explode())
    offsets = np.r_[0, kept["words"].list.len().to_numpy().cumsum(dtype=np.int64)]
    counts, opens, closes = (kept[name].to_numpy() for name in ("count", "opens", "closes"))
    return Corpus(numbering.vocabulary, Packed(symbols, offsets), counts, opens, closes, order)


def _count_table(file: File, settings: NumberSettings) -> pl.DataFrame:
    """The words may share a column, or have one each."""
    table = read_table(file, _COUNTS, settings)
    if table.reading.format == "none" and not settings.get("separator"):
        spaced: NumberSettings = {**settings, "separator": "space"}  # as `uniq -c` writes
        table = read_table(file, _COUNTS, spaced)
    numeric = [index for index, cells in enumerate(table.cells) if is_numeric(cells)]
    if "count" not in table.roles and len(numeric) == 1:
        table.roles["count"] = numeric[0]
    table.require("count")
    texts = [index for index in range(len(table.cells)) if index not in (*numeric, table.roles["count"])]
    if "ngram" in table.roles or not texts:
        grams = table.require("ngram")
    else:
        first, last = table.cells[texts[0]], table.cells[texts[-1]]
        # The same words stand at every position of n-grams, and in no column of tags.
        if len(table) >= 100 and 10 * first.is_in(last.implode()).sum() < len(table):
            raise InputError(
                f"{file.name}: {table.title(texts[0])} and {table.title(texts[-1])} have few words in "
                "common. Remove any columns of tags or notes, or put each n-gram in one column."
            )
        grams = pl.select(pl.concat_str([table.cells[index] for index in texts], separator=" ")).to_series()
    grams, counts = normalize(grams), read_numbers(table, table.roles["count"], settings)
    table.reject(grams == "", "the n-gram is empty")
    # A stray longer row would pass for the file's order, and displace all the others.
    sizes = grams.str.count_matches(" ").to_numpy() + 1
    rows_of = np.bincount(sizes)
    order = np.flatnonzero(rows_of >= rows_of.max() / 20)[-1]
    table.reject(sizes > order, f"{{}} has more than the {order} words of the other n-grams", grams)
    unfit = (counts < 0) | (counts % 1 > 0) | (counts > 2**48)
    table.reject(unfit, "{} is no count of occurrences", table.require("count"))
    table.reading.finish(settings)
    return pl.DataFrame({"gram": grams, "count": counts}).filter(table.accepted()).cast({"count": pl.Int64})
