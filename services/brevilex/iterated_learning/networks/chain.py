"""Transmission: who learns what from whom, whatever the learner is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from brevilex.iterated_learning.networks.models import Floats, Models, Truths, permute_members

Optimizer = Literal["adam", "sgd", "momentum"]
ScaleInit = Literal["uniform", "ones"]

BATCH = 32


class Learner(Protocol):
    """A kind of network. Every array has one entry per agent along its first axis."""

    @property
    def model_size(self) -> int: ...

    def newborn(self, rng: np.random.Generator, count: int) -> Floats:
        """The parameters of untrained networks."""

    def train(self, networks: Floats, models: Models, labels: Truths, orders: Iterable[Models]) -> None:
        """Fit networks in place. `orders` gives, for each epoch, each agent's order of its examples."""

    def respond(self, networks: Floats, models: Models) -> Floats:
        """Each network's log-odds of "true" for its own row of models, taken as one batch."""


@dataclass(frozen=True)
class Transmission:
    """What a generation gets from the one before."""

    bottleneck: int
    epochs: int
    shuffle: bool
    population: int = 10


class Generation(NamedTuple):
    log_odds: Floats
    """Of "true", as (trial, agent, model)."""
    parents: NDArray[np.int64]
    """Each agent's parent within its trial, as (trial, agent); -1 in generation 0."""


def transmit(
    learner: Learner,
    transmission: Transmission,
    trials: Sequence[np.random.Generator],
    check_cancelled: Callable[[], None] = lambda: None,
) -> Iterator[Generation]:
    """Yield each generation, from the untrained one on, without end.

    The trials advance together, so that a learner can train all their agents as one batch. Each
    draws only from its own random stream, so its chain is the same in any company.
    """
    from brevilex.iterated_learning.shuffling import orders_from

    population, size = transmission.population, learner.model_size
    sample = (population, transmission.bottleneck)
    first_of_trial = np.repeat(np.arange(len(trials)) * population, population)

    def draw[Drawn: np.generic](for_trial: Callable[[np.random.Generator], NDArray[Drawn]]) -> NDArray[Drawn]:
        return np.concatenate([for_trial(rng) for rng in trials])

    def orders() -> Iterator[Models]:
        for _ in range(transmission.epochs):
            check_cancelled()
            yield orders_from(draw(lambda rng: rng.random(sample)))

    networks = draw(lambda rng: learner.newborn(rng, population))
    every_model = np.tile(np.arange(2**size), (len(networks), 1))
    parents = np.full(len(networks), -1)
    while True:
        log_odds = learner.respond(networks, every_model)
        yield Generation(log_odds.reshape(len(trials), population, -1), parents.reshape(len(trials), -1))
        parents = draw(lambda rng: rng.integers(population, size=population))
        models = draw(lambda rng: rng.integers(2**size, size=sample))
        # As published, a parent normalizes over the sample that it labels, not over all models.
        labels = learner.respond(networks[first_of_trial + parents], models) > 0
        if transmission.shuffle:
            by_trial = zip(np.split(models, len(trials)), trials, strict=True)
            models = np.concatenate([permute_members(own, size, rng) for own, rng in by_trial])
        networks = draw(lambda rng: learner.newborn(rng, population))
        learner.train(networks, models, labels, orders())
