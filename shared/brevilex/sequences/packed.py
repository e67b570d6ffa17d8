"""Many sequences in one flat array, as compiled loops want them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BLOCK = 1 << 14  # `take` copies its indices to 64 bits, which should stay in the cache
_FEW = 100  # forms that Python numbers in less time than polars takes to start a query


@dataclass(frozen=True)
class Packed:
    """Sequence `i` is `symbols[offsets[i]:offsets[i + 1]]`."""

    symbols: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Packed:
        symbols = np.array([symbol for sequence in sequences for symbol in sequence], dtype=np.int32)
        return cls(symbols, _offsets([len(sequence) for sequence in sequences]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self.symbols[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    def take(self, rows: NDArray[np.int64]) -> Packed:
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = _offsets(lengths)
        places = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Packed(self.symbols[places], offsets)


def pack(
    forms: pl.Series, *, spaced: bool, alphabet: Sequence[str] | None = None
) -> tuple[Packed, list[str]]:
    """Number the symbols of each form: its characters or, if `spaced`, what single spaces separate.

    Returns the sequences and their alphabet, which is sorted unless given. A symbol outside a given
    alphabet has the number `len(alphabet)`.
    """
    if spaced and alphabet is not None and len(forms) <= _FEW:
        number = {symbol: index for index, symbol in enumerate(alphabet)}
        split = [filter(None, form.split(" ")) for form in forms.to_list()]
        return Packed.of([[number.get(s, len(number)) for s in form] for form in split]), list(alphabet)
    if spaced:
        pieces = forms.str.extract_all("[^ ]+")
        flat = pieces.explode(empty_as_null=False)
        alphabet = sorted(flat.unique()) if alphabet is None else alphabet
        numbers = flat.cast(pl.Enum(alphabet), strict=False).to_physical().cast(pl.Int32)
        symbols = numbers.fill_null(len(alphabet)).to_numpy(writable=True)
        return Packed(symbols, _offsets(pieces.list.len().to_numpy())), list(alphabet)

    if len(forms) <= _FEW:
        texts = forms.to_list()
        joined, lengths = "".join(texts), np.array([len(text) for text in texts], dtype=np.int64)
    else:
        joined, lengths = forms.str.join("").item(), forms.str.len_chars().to_numpy()
    points = np.frombuffer(joined.encode("utf-32-le"), dtype=np.int32)
    if alphabet is None:
        alphabet = [chr(point) for point in np.flatnonzero(np.bincount(points)).tolist()]
    known = [ord(symbol) for symbol in alphabet]
    number_of = np.full(max(known, default=0) + 2, len(alphabet), dtype=np.int32)
    number_of[known] = np.arange(len(alphabet))
    symbols = np.empty(len(points), dtype=np.int32)
    for first in range(0, len(points), _BLOCK):
        number_of.take(points[first : first + _BLOCK], mode="clip", out=symbols[first : first + _BLOCK])
    return Packed(symbols, _offsets(lengths)), list(alphabet)


def _offsets(lengths: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
