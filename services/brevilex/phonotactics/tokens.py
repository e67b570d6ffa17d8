"""What counts as a word of a corpus."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError, refuse_options
from brevilex.data.segments import lowercase

MAX_TOKENS = 400_000_000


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


class Numbering:
    """Words are numbered as they first appear."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._numbers: dict[str, int] = {}
        self._tokens = 0

    def number(self, tokens: pl.Series) -> NDArray[np.int32]:
        self._tokens += len(tokens)
        if self._tokens > MAX_TOKENS:
            raise InputError(f"The corpus is over the limit of {MAX_TOKENS:,} words.")
        distinct, known = tokens.unique(maintain_order=True), self._numbers
        numbers = [known.setdefault(word, len(known)) for word in self._tokenizer.fold(distinct).to_list()]
        return tokens.replace_strict(distinct, pl.Series(numbers, dtype=pl.Int32)).to_numpy().astype(np.int32)

    @property
    def vocabulary(self) -> pl.Series:
        return pl.Series("word", list(self._numbers), dtype=pl.String)
