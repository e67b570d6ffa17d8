"""A trained model of a lexicon's word forms."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.segments import Spelling
from brevilex.data.sources import File, Folder, Source, load
from brevilex.neural.devices import choose_device
from brevilex.phonotactics import reports
from brevilex.results.report import PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Arrays, Json, Result
from brevilex.sequences.packed import Packed, pack

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.phonotactics.networks import Committee
    from brevilex.sequences.ngram import NgramModel

Bits = NDArray[np.float64]


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Result):
    """A model of word forms. `lexicon` has the hashes of its training forms, and their held-out bits.

    An n-gram model has `order`, `discounts` and `ngrams`; a recurrent one `device`, `losses` and `networks`.
    """

    forms: int
    symbols: int
    order: int | None = None
    notation: str
    mean_pic_bits: float
    mean_held_out_bits: float
    fallback_orders: list[int] = field(default_factory=list)
    device: str = "cpu"
    discounts: pl.DataFrame | None = None
    losses: pl.DataFrame | None = None
    histogram: pl.DataFrame
    least_typical: pl.DataFrame
    lexicon: Arrays
    alphabet: Json
    spelling: Json
    positional: Arrays
    ngrams: Arrays = field(default_factory=dict)
    networks: Arrays = field(default_factory=dict)

    @cached_property
    def engine(self) -> NgramModel | Committee:
        from brevilex.sequences.ngram import NgramModel

        try:
            if self.alphabet != sorted(set(self.alphabet)):
                raise ValueError("the alphabet is out of order")
            if {self.lexicon[name].shape for name in ("hashes", "bits", "end_bits")} != {(self.forms,)}:
                raise ValueError("the lexicon is another model's")
            for kind in ("unigram", "bigram"):
                if self.positional[f"{kind}_keys"].shape != self.positional[f"{kind}_shares"].shape:
                    raise ValueError("the positional shares differ in length")
            Spelling(**self.spelling)
            if self.networks:
                choose_device("cpu")
                from brevilex.phonotactics.networks import Committee

                return Committee.from_arrays(self.networks, len(self.alphabet))
            engine = NgramModel.from_arrays(self.ngrams)
            if engine.trie.alphabet_size != len(self.alphabet):
                raise ValueError("the alphabet is another model's")
        except InputError:
            raise
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(f"The model is damaged ({error}). Train it again.") from None
        return engine

    @property
    def spaced(self) -> bool:
        """Whether spaces separate the symbols of a form."""
        return bool(self.spelling["notation"] != "orthography")

    def pack(self, forms: pl.Series) -> Packed:
        return pack(forms, spaced=self.spaced, alphabet=self.alphabet)[0]

    def symbol_bits(self, sequences: Packed, context: Context) -> tuple[Bits, Bits]:
        """Each position's surprisal; and the same on the held-out scale, for forms outside the lexicon."""
        from brevilex.sequences.ngram import NgramModel

        if not isinstance(self.engine, NgramModel):
            return self.engine.symbol_bits(sequences, context)
        bits = self.engine.symbol_bits(sequences)
        return bits, bits

    def lexicon_rows(self, sequences: Packed) -> NDArray[np.int32]:
        """Where `lexicon` has each form, or -1."""
        from brevilex.sequences import lookup

        rows = np.empty(len(sequences), dtype=np.int32)
        lookup.find_all(
            *self._lexicon_table, lookup.sequence_hashes(sequences.symbols, sequences.offsets), rows
        )
        return rows

    @cached_property
    def _lexicon_table(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        from brevilex.sequences.lookup import hash_table

        hashes = np.require(self.lexicon["hashes"], np.int64, ("C", "W"))
        return hash_table(hashes), hashes

    def exports(self) -> dict[str, bytes]:
        from brevilex.sequences.ngram import NgramModel

        if not isinstance(self.engine, NgramModel):
            return {}
        return {"model.arpa": self.engine.to_arpa(self.alphabet)}

    def report(self) -> Report:
        return _report(self)


@dataclass(frozen=True)
class _ByContent:
    sha256: str
    source: File | Folder = field(compare=False)


@lru_cache(maxsize=2)
def _opened(stored: _ByContent) -> Model:
    model = Model.load(stored.source)
    _ = model.engine  # refuses a damaged model
    return model


def open_model(source: Source) -> Model:
    """A server, or a loop in a notebook, asks for the same model again and again."""
    stored = load(source)
    return _opened(_ByContent(stored.sha256, stored))


def _report(model: Model) -> Report:
    kind = "A recurrent model" if model.networks else f"An order-{model.order} model"
    details: list[str | Figure | Listing] = [f"Symbols: {' '.join(model.alphabet)}"]
    if model.discounts is not None:
        details.append(Listing("Discounts at each order.", model.discounts))
    if model.losses is not None:
        caption = "Each network's bits for a word, in training and on the forms that choose its best epoch."
        details.append(Figure("losses", caption, partial(_draw_losses, losses=model.losses)))
    return Report(
        title="A model of word forms",
        finding=(
            f"{kind} of {model.forms:,} forms, read as {model.notation} with "
            f"{model.symbols:,} symbols, needs {model.mean_held_out_bits:.1f} bits for a word that it has "
            f"not seen, and {model.mean_pic_bits:.1f} for one that it has."
        ),
        sections=[
            Section(
                "Information content",
                [
                    Figure(
                        "information",
                        "The lexicon's words, scored by the whole model and, as a control, without "
                        "themselves. The gap is what the model has memorised.",
                        partial(
                            reports.draw_histogram, table=model.histogram, labels=["In sample", "Held out"]
                        ),
                    ),
                    Listing("The least typical forms.", model.least_typical),
                ],
            ),
            Section("The model", details),
        ],
        method=[reports.PIC, reports.HELD_OUT],
        references=reports.REFERENCES,
    )


def _draw_losses(canvas: Canvas, losses: pl.DataFrame) -> None:
    axes = canvas.subplots()
    for network in losses.partition_by("network"):
        for column, color in zip(("training_bits", "development_bits"), PALETTE, strict=False):
            axes.plot(network["epoch"].to_numpy(), network[column].to_numpy(), ".-", color=color)
    axes.legend(["Training", "Development"])
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Epoch", ylabel="Mean information content of a word (bits)")
