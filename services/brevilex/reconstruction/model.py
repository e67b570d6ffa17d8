"""A trained model, as `train` saves it and the other analyses load it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.cognates import Choice, Cognates, CognateSettings
from brevilex.data.sources import Source
from brevilex.neural.devices import choose_device
from brevilex.reconstruction import reports
from brevilex.reconstruction.exports import export
from brevilex.reconstruction.family import read_like_training
from brevilex.reconstruction.proposals import Engine
from brevilex.reconstruction.spelling import Spelling
from brevilex.reconstruction.taught import Taught
from brevilex.results.report import Report
from brevilex.results.result import Arrays, Json, Result

if TYPE_CHECKING:
    from brevilex.reconstruction.dpd.engine import NeuralReconstructor
    from brevilex.reconstruction.encoding import Inventory
    from brevilex.reconstruction.rules import Laws


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"The model is damaged ({error}). Train it again.") from None


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Result):
    """A trained reconstructor, with its `predictions` for the sets that had no proto-form."""

    model: str
    proto: str
    languages: list[str]
    labeled: int
    unlabeled: int
    mean_confidence: float
    dev_accuracy: float
    hidden_accuracy: float
    cv_accuracy: float
    cv_ted: float
    predictions: pl.DataFrame
    alternatives: pl.DataFrame
    next_sets: pl.DataFrame
    rules: pl.DataFrame
    irregular: pl.DataFrame
    alignments: pl.DataFrame
    daughters: pl.DataFrame
    cross_validation: pl.DataFrame | None
    epochs: pl.DataFrame | None
    neural: Json
    laws: Json
    inventory: Json
    training: Json
    parameters: Arrays

    @cached_property
    def engine(self) -> Engine:
        if self.neural is not None:
            return self.neural_engine
        from brevilex.reconstruction.reconstructor import Reconstructor

        with _loading():
            return Reconstructor.from_arrays(self._inventory(), self.parameters)

    @cached_property
    def neural_engine(self) -> NeuralReconstructor:
        choose_device("cpu")
        from brevilex.reconstruction.dpd.engine import NeuralReconstructor

        with _loading():
            return NeuralReconstructor.from_stored(self._inventory(), self.neural, self.parameters)

    def _inventory(self) -> Inventory:
        from brevilex.reconstruction.encoding import Inventory

        pairs = {language: list(map(tuple, found)) for language, found in self.inventory["pairs"].items()}
        return replace(Inventory(**self.inventory), pairs=pairs)

    @cached_property
    def sound_laws(self) -> Laws:
        from brevilex.reconstruction.rules import Laws

        with _loading():
            return Laws.from_json(self.laws)

    def read(self, source: Source, settings: CognateSettings, proto: str | None = None) -> Cognates:
        """Read more sets of this model's family."""
        with _loading():
            spaced = self.training["spaced"]
        choice = Choice(proto or self.proto, self.languages, optional=True, insists_on_proto=bool(proto))
        return read_like_training(source, *self.spelling.applied(settings, choice), spaced)

    @cached_property
    def spelling(self) -> Spelling:
        with _loading():
            return Spelling(**self.training["spelling"])

    @cached_property
    def taught(self) -> Taught:
        with _loading():
            return Taught.from_json(self.training["taught"])

    def report(self) -> Report:
        return reports.of_model(self)

    def exports(self) -> dict[str, bytes]:
        return export(self.alignments)
