"""The recurrent estimator: one small LSTM for each fold of the lexicon. Importing this loads torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.neural.batches import Rows
from brevilex.neural.recurrent import LanguageModel, symbol_bits
from brevilex.neural.training import History, Schedule, fit
from brevilex.sequences.packed import Packed

Bits = NDArray[np.float64]
EMBEDDING, HIDDEN, DROPOUT = 32, 128, 0.1
_RATE = 0.01
_DEVELOPMENT_SHARE = 20  # one form in so many chooses the epoch


def _network(alphabet_size: int) -> LanguageModel:
    return LanguageModel(alphabet_size + 1, EMBEDDING, HIDDEN, DROPOUT)  # the unknown symbol is the last


def _bits(network: LanguageModel, sequences: Packed, context: Context) -> Bits:
    return symbol_bits(network, partial(network.bits, sequences), sequences, context)


@dataclass(frozen=True)
class Committee:
    """The networks' predictions of each symbol are averaged."""

    networks: list[LanguageModel]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        each = [network.to_arrays() for network in self.networks]
        return {name: np.stack([arrays[name] for arrays in each]) for name in each[0]}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], alphabet_size: int) -> Committee:
        networks = []
        for index in range(len(arrays["predict.bias"])):
            networks.append(_network(alphabet_size).eval())
            networks[-1].load_arrays({name: array[index] for name, array in arrays.items()})
        if not networks:
            raise ValueError("there is no network")
        return cls(networks)

    def symbol_bits(self, sequences: Packed, context: Context) -> tuple[Bits, Bits]:
        """The committee's surprisal, and the mean of its members', which is on the held-out scale."""
        each = np.array([_bits(network, sequences, context) for network in self.networks])
        return np.log2(len(each)) - np.logaddexp2.reduce(-each, axis=0), each.mean(axis=0)

    @torch.no_grad()
    def next_probabilities(self, written: NDArray[np.int32], state: Any) -> tuple[Bits, Any]:
        """As `NgramModel.next_probabilities`, given the state from a call on these rows, or on more."""
        first = self.networks[0]
        last = written[:, -1:] if written.shape[1] else np.full((len(written), 1), first.boundary)
        previous = torch.tensor(last, dtype=torch.int64, device=first.device)
        states: list[Any] = [None] * len(self.networks)
        if state:
            states = [tuple(part[:, : len(written)].contiguous() for part in own) for own in state]
        steps = [network.step(previous, own) for network, own in zip(self.networks, states, strict=True)]
        mean = torch.stack([logits[:, 0].double().softmax(-1) for logits, _ in steps]).mean(0)
        return mean.cpu().numpy(), [own for _, own in steps]


def train_committee(
    sequences: Packed,
    alphabet_size: int,
    folds: Rows | None,
    epochs: int,
    device: torch.device,
    context: Context,
    name: str = "Training",
) -> tuple[Committee, Bits, list[History]]:
    """Also gives each position's surprisal, held out if there are folds."""
    everything = np.arange(len(sequences))
    parts = [everything] if folds is None else [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def train_without(index: int) -> tuple[LanguageModel, History]:
        label = f"{name}, network {index + 1} of {len(parts)}"
        rest = everything if folds is None else np.setdiff1d(everything, parts[index])
        rest = context.rng("development", index).permutation(rest)
        development, training = map(sequences.take, np.split(rest, [len(rest) // _DEVELOPMENT_SHARE]))
        network = _network(alphabet_size).to(device)

        def development_loss() -> float:
            return float(_bits(network, development, context).sum() / len(development))

        history = fit(
            network,
            lambda rows: network.bits(training, rows).sum() / len(rows),
            training.lengths,
            Schedule(epochs, batch_size=min(64, 4 + len(training) // 50), rate=_RATE),
            context,
            name=label,
            development_loss=development_loss if len(development) else None,
        )
        return network, history

    trained = context.map(train_without, range(len(parts)))
    bits = np.empty(len(sequences.symbols) + len(sequences))
    for (network, _), rows in zip(trained, parts, strict=True):
        own = np.repeat(np.isin(everything, rows), sequences.lengths + 1)
        bits[own] = _bits(network, sequences.take(rows), context)
    return Committee([network for network, _ in trained]), bits, [history for _, history in trained]
