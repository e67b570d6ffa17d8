"""Draw new forms from a model, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.phonotactics.model import Model
from brevilex.phonotactics.patterns import Pattern
from brevilex.sequences.packed import Packed

_BATCH_CELLS = 1 << 20
_LARGEST_BATCH = 4096
_COLDEST, _HOTTEST = 0.5, 6.0
PATIENCE = 40
"""Batches in a row that bring nothing of use, before a search gives up."""


@dataclass
class Urn:
    """Forms of some rising `lengths` that fit a pattern, and are neither in the model's lexicon nor `taken`.

    Symbols are drawn among those allowed, and a form is then kept in proportion to the probability that this
    left out. Otherwise words would break off anywhere. Once `widened`, each draw has its own temperature.
    """

    model: Model
    pattern: Pattern
    lengths: list[int]
    taken: set[str]
    context: Context
    widened: bool = False
    draws: int = 0

    def batches(self) -> Iterator[pl.DataFrame]:
        """Endless tables of `form`, `pic_bits` and `held_out_bits`, in random order."""
        from brevilex.sequences.ngram import word_bits

        rng, masks = self.context.rng("draws", *self.lengths), self.pattern.masks(self.lengths)
        size = min(_LARGEST_BATCH, _BATCH_CELLS // masks.shape[2] + 1)
        chances = np.ones(len(self.lengths))
        while True:
            self.context.check_cancelled()
            choice = np.sort(rng.choice(len(chances), size, p=chances / chances.sum()))[::-1]
            written, weights = self._write(masks, choice, rng)
            weights /= chances[choice]
            # Lengths that the model favours get more of the next batch.
            chances[:] = np.bincount(choice, weights, len(chances))
            chances += (chances.max() or 1) / 1000
            self.draws += size
            forms = self._spell(written)
            new = self._is_new(forms) & (weights > 0)
            if not new.any():
                yield pl.DataFrame(
                    schema={"form": pl.String, "pic_bits": pl.Float64, "held_out_bits": pl.Float64}
                )
                continue
            ceiling = np.quantile(weights[new], 0.7 if self.widened else 0.99)
            kept = np.flatnonzero(new & (rng.random(size) * ceiling < weights))
            forms = forms.gather(rng.permutation(kept)).unique(maintain_order=True)
            sequences = self.model.pack(forms)
            plain, held_out = (
                word_bits(bits, sequences) for bits in self.model.symbol_bits(sequences, self.context)
            )
            yield pl.DataFrame({"form": forms, "pic_bits": plain, "held_out_bits": held_out})

    def _write(
        self, masks: NDArray[np.bool_], choice: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[Packed, NDArray[np.float64]]:
        """The lengths chosen fall, so the forms still being written are always the first."""
        lengths, size = np.array(self.lengths)[choice], len(choice)
        written, weights = np.zeros((size, lengths[0] + 1), dtype=np.int32), np.ones(size)
        sharpness = np.exp(-rng.uniform(np.log(_COLDEST), np.log(_HOTTEST), (size, 1)))
        state: Any = None
        for place in range(written.shape[1]):
            rows = slice(np.count_nonzero(lengths >= place))
            chances, state = self.model.engine.next_probabilities(written[rows, :place], state)
            if self.widened:
                chances = chances ** sharpness[rows]
                chances /= chances.sum(axis=1, keepdims=True)
            running = (chances * masks[choice[rows], place]).cumsum(axis=1)
            weights[rows] *= running[:, -1]
            passed = running <= rng.random((len(running), 1)) * running[:, -1:]
            written[rows, place] = passed[:, :-1].sum(axis=1)
        inside = np.arange(written.shape[1]) < lengths[:, None]
        return Packed(written[inside], np.r_[0, lengths.cumsum()]), weights

    def _spell(self, written: Packed) -> pl.Series:
        names = [*self.model.alphabet, "", ""]
        symbols, join = [names[symbol] for symbol in written.symbols.tolist()], (" " * self.model.spaced).join
        return pl.Series([join(symbols[a:b]) for a, b in pairwise(written.offsets.tolist())])

    def _is_new(self, forms: pl.Series) -> NDArray[np.bool_]:
        """In spelling, `london` is as real as `London`. A form must also read back as itself."""
        variants = [forms]
        if not self.model.spaced:
            variants += [forms.str.to_lowercase(), forms.str.to_titlecase(), forms.str.to_uppercase()]
        new: NDArray[np.bool_] = (forms.str.normalize("NFC") == forms).to_numpy().copy()
        for variant in variants:
            new &= self.model.lexicon_rows(self.model.pack(variant)) < 0
        new &= np.array([identity(form, self.model) not in self.taken for form in forms.to_list()])
        return new


def identity(form: str, model: Model) -> str:
    """Forms with the same identity are the same word."""
    return form if model.spaced else form.lower()
