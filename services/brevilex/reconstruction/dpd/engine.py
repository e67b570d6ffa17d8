"""A trained network as the engine of a model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.data.cognates import CognateSet, Form
from brevilex.neural.devices import Device, choose_device
from brevilex.reconstruction.counting import Correspondences, learn_correspondences
from brevilex.reconstruction.dpd.network import DpdNetwork
from brevilex.reconstruction.dpd.settings import Settings
from brevilex.reconstruction.dpd.training import train_network
from brevilex.reconstruction.dpd.vocabulary import Vocabulary
from brevilex.reconstruction.encoding import Inventory


@dataclass(frozen=True)
class NeuralReconstructor:
    """The `correspondences` only align the network's proposals with their reflexes."""

    network: DpdNetwork
    correspondences: Correspondences

    @property
    def inventory(self) -> Inventory:
        return self.correspondences.inventory

    def propose(self, sets: Sequence[CognateSet]) -> list[tuple[Form, float]]:
        """Each set's greedy proto-form, and its probability under the network."""
        vocabulary = self.network.vocabulary
        found = self.network.reconstruct([vocabulary.reflexes(one) for one in sets])
        return [(vocabulary.spell(word), math.exp(log)) for word, log in found]

    def to_json(self) -> dict[str, Any]:
        network = self.network
        return {
            "vocabulary": asdict(network.vocabulary),
            "settings": asdict(network.settings),
            "longest": network.longest,
        }

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"correspondences": self.correspondences.table, **self.network.to_arrays()}

    @classmethod
    def from_stored(
        cls, inventory: Inventory, stored: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
    ) -> NeuralReconstructor:
        weights = dict(arrays)
        correspondences = Correspondences(inventory, weights.pop("correspondences"))
        network = DpdNetwork(
            Vocabulary(**stored["vocabulary"]), Settings(**stored["settings"]), stored["longest"]
        )
        network.load_arrays(weights)
        return cls(network.eval(), correspondences)


def fit_network(
    sets: Sequence[CognateSet],
    dev: Sequence[CognateSet],
    settings: Settings,
    device: Device,
    context: Context,
) -> tuple[NeuralReconstructor, pl.DataFrame]:
    """The engine, and the course of its training."""
    network, history = train_network(sets, dev, settings, choose_device(device), context)
    epoch = range(1, len(history.training) + 1)
    course = pl.DataFrame({"epoch": epoch, "loss": history.training, "dev_ted": history.development})
    course = course.with_columns(
        kept=pl.col("epoch") == history.best_epoch, device=pl.lit(network.device.type)
    )
    return NeuralReconstructor(network.cpu(), learn_correspondences(sets)), course
