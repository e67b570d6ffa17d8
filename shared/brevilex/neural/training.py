"""The training loop. A run that resumes from a checkpoint ends exactly as an undisturbed one."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.neural.batches import Rows, shuffled_batches
from brevilex.neural.networks import Network

CHECKPOINT_SECONDS = 5
"""The least time between checkpoints after the first. They are written when an epoch ends."""
_LARGEST_GRADIENT = 5.0


@dataclass(frozen=True)
class Schedule:
    """The rate rises for `warmup` epochs and then, with `decay`, falls linearly to 0."""

    epochs: int
    batch_size: int = 64
    optimizer: Literal["adam", "adadelta"] = "adam"
    rate: float = 0.003
    decay: bool = True
    warmup: float = 0

    def rate_at(self, epoch: float) -> float:
        if epoch < self.warmup:
            return self.rate * epoch / self.warmup
        return self.rate * (self.epochs - epoch) / (self.epochs - self.warmup) if self.decay else self.rate


@dataclass
class History:
    """For each epoch, the mean training loss, and the development loss or NaN."""

    training: list[float] = field(default_factory=list)
    development: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """From 1. The last, if there is no development loss."""
        return (
            len(self.training)
            if np.isnan(self.development).all()
            else int(np.nanargmin(self.development)) + 1
        )


def fit(
    network: Network,
    loss_of: Callable[[Rows], torch.Tensor],
    lengths: Rows,
    schedule: Schedule,
    context: Context,
    *,
    name: str,
    development_loss: Callable[[], float] | None = None,
    before_epoch: Callable[[int, np.random.Generator], None] | None = None,
) -> History:
    """Initialize and train a network, and leave it with the weights of its best epoch.

    Args:
        network: Already on its device.
        loss_of: The mean loss of the examples with these numbers.
        lengths: Each example's length. A batch has examples of similar length.
        schedule: How long and how fast.
        context: Gives the seed, and takes progress, the loss and checkpoints.
        name: Names the progress bar, the random streams and the checkpoint. Unique within a run.
        development_loss: Chooses the best epoch.
        before_epoch: Told the epoch, from 0, and its random stream. What it changes belongs in the
            network's buffers, which checkpoints keep.
    """
    network.initialize(context.rng(name))
    optimizers: dict[str, Any] = {"adam": torch.optim.Adam, "adadelta": torch.optim.Adadelta}
    optimizer = optimizers[schedule.optimizer](network.parameters(), lr=schedule.rate, foreach=True)
    history, best = History(), network.to_arrays()
    if context.checkpoints and (saved := context.checkpoints.load(name)):
        history, best = _restore(saved, network, optimizer)
    steps, saved_at = math.ceil(len(lengths) / schedule.batch_size), -math.inf

    with context.progress(name, schedule.epochs * steps) as advance:
        advance(len(history.training) * steps)
        for epoch in range(len(history.training), schedule.epochs):
            rng, total = context.rng(name, epoch), 0.0
            if before_epoch:
                network.eval()
                before_epoch(epoch, rng)
            network.train()
            network.seed(rng)
            for step, rows in enumerate(shuffled_batches(lengths, schedule.batch_size, rng), epoch * steps):
                optimizer.param_groups[0]["lr"] = schedule.rate_at(step / steps)
                total += _descend(loss_of(rows), network, optimizer) * len(rows)
                advance(1)
            network.eval()
            with torch.no_grad():
                history.development.append(development_loss() if development_loss else math.nan)
            history.training.append(total / len(lengths))
            if not math.isfinite(total):
                raise InputError(f"{name}: the loss became infinite or undefined in epoch {epoch + 1}.")
            if history.best_epoch == epoch + 1:
                best = network.to_arrays()
            if context.checkpoints and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                context.checkpoints.save(name, _checkpoint(network, optimizer, history, best))
                saved_at = time.monotonic()
            if context.on_metric:
                context.on_metric("loss", history.training[-1])
    network.load_arrays(best)
    network.eval()
    return history


def _descend(loss: torch.Tensor, network: Network, optimizer: torch.optim.Optimizer) -> float:
    if not loss.requires_grad:  # the batch had nothing to learn from
        return 0.0
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT, foreach=True)
    optimizer.step()
    return loss.item()


def _checkpoint(
    network: Network, optimizer: torch.optim.Optimizer, history: History, best: dict[str, NDArray[Any]]
) -> bytes:
    arrays = {"history": np.array([history.training, history.development])}
    arrays |= {f"latest/{key}": array for key, array in network.to_arrays().items()}
    arrays |= {f"best/{key}": array for key, array in best.items()}
    for index, state in optimizer.state_dict()["state"].items():
        arrays |= {f"optimizer/{index}/{key}": tensor.cpu().numpy() for key, tensor in state.items()}
    return safetensors.numpy.save(arrays)


def _restore(
    saved: bytes, network: Network, optimizer: torch.optim.Optimizer
) -> tuple[History, dict[str, NDArray[Any]]]:
    arrays = safetensors.numpy.load(saved)

    def under(prefix: str) -> dict[str, NDArray[Any]]:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    network.load_arrays(under("latest/"))
    state: dict[int, dict[str, torch.Tensor]] = {}
    for path, array in under("optimizer/").items():
        index, key = path.split("/")
        state.setdefault(int(index), {})[key] = torch.tensor(array)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return History(*arrays["history"].tolist()), under("best/")
