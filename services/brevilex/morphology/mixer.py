"""A small network that turns the evidence for each option of a choice into probabilities summing to one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.morphology.forms import Floats, Integers, Singles

_UNITS = 32
_BATCH = 32
_EPOCHS = 8
_MIN_STEPS, _MAX_STEPS = 120, 3000
_LEARNING_RATE = 0.01
_PRIOR_PRECISION = 2.5
_FEATURE_SCALE = np.float32(1 / 3)
# A network has a row of weights for each feature, and then these two.
_BIAS, _OUTPUT = -2, -1
# Unit 0 is linear and the others are rectified.
_FLOOR = np.array([-1e30] + [0] * (_UNITS - 1), np.float32)


class Choices(NamedTuple):
    """Choices among options, of which the last always stands for "none of these"."""

    evidence: Singles
    """[option, feature]. Feature 0 is a log-probability, which an untrained mixer takes as it is."""
    first: Integers
    """[choice]: its first option, and finally the number of options."""
    chosen: Integers
    """[choice]: the option that came true, counted from the first."""

    def select(self, keep: NDArray[np.bool_]) -> Choices:
        sizes = np.diff(self.first)
        return Choices(self.evidence[np.repeat(keep, sizes)], _starts(sizes[keep]), self.chosen[keep])

    @staticmethod
    def join(parts: Sequence[Choices]) -> Choices:
        return Choices(
            np.concatenate([part.evidence for part in parts]),
            _starts(np.concatenate([np.diff(part.first) for part in parts])),
            np.concatenate([part.chosen for part in parts]),
        )


def _starts(sizes: Integers) -> Integers:
    return np.cumulative_sum(sizes, include_initial=True)


class Mixer(NamedTuple):
    """Two networks of one hidden layer: the first scores options, the second "none of these"."""

    center: Singles
    """[network, feature]"""
    weights: Singles
    """[network, row, unit]"""

    def bits(self, choices: Choices) -> Floats:
        """The cost of each outcome."""
        return np.asarray(_log_probabilities(self, choices) / -np.log(2))


def fit_mixer(choices: Choices, importance: Floats, rng: np.random.Generator) -> Mixer:
    """Minimize the cost of the outcomes, each counted `importance` times."""
    count, features = len(choices.chosen), choices.evidence.shape[1]
    mixer = Mixer(np.zeros((2, features), np.float32), np.zeros((2, features + 2, _UNITS), np.float32))
    if count == 0:
        return mixer
    last = choices.evidence[choices.first[1:] - 1].sum(axis=0, dtype=float)
    others = choices.evidence.sum(axis=0, dtype=float) - last
    mixer.center[:] = others / max(1, len(choices.evidence) - count), last / count
    mixer.weights[:, :features, 1:] = rng.normal(0, features**-0.5, (2, features, _UNITS - 1))
    mixer.weights[:, _OUTPUT, 0] = 1
    draws = _BATCH * int(np.clip(_EPOCHS * count // _BATCH, _MIN_STEPS, _MAX_STEPS))
    visits = rng.permuted(np.tile(np.arange(count), (draws // count + 1, 1)), axis=1).ravel()[:draws]
    _train(mixer, choices, importance, visits, _PRIOR_PRECISION / count)
    return mixer


@kernel(fastmath=True)
def _forward(mixer: Mixer, evidence: Singles, first: int, size: int, hidden: Singles, logs: Floats) -> None:
    """Fill in the hidden layer and the log-probability of each option of one choice."""
    center, weights = mixer
    highest = -1e30
    for option in range(size):
        network = int(option == size - 1)
        for unit in range(_UNITS):
            hidden[option, unit] = weights[network, _BIAS, unit]
        for feature in range(evidence.shape[1]):
            value = (evidence[first + option, feature] - center[network, feature]) * _FEATURE_SCALE
            for unit in range(_UNITS):
                hidden[option, unit] += value * weights[network, feature, unit]
        score = evidence[first + option, 0]
        for unit in range(_UNITS):
            hidden[option, unit] = max(hidden[option, unit], _FLOOR[unit])
            score += hidden[option, unit] * weights[network, _OUTPUT, unit]
        logs[option] = score
        highest = max(highest, logs[option])
    total = 0.0
    for option in range(size):
        total += np.exp(logs[option] - highest)
    for option in range(size):
        logs[option] = logs[option] - highest - np.log(total)


@kernel
def _scratch(first: Integers) -> tuple[Singles, Floats]:
    most = 1
    for choice in range(len(first) - 1):
        most = max(most, first[choice + 1] - first[choice])
    return np.empty((most, _UNITS), np.float32), np.empty(most)


@kernel
def _log_probabilities(mixer: Mixer, choices: Choices) -> Floats:
    hidden, logs = _scratch(choices.first)
    outcome = np.empty(len(choices.chosen))
    for choice in range(len(outcome)):
        first = choices.first[choice]
        _forward(mixer, choices.evidence, first, choices.first[choice + 1] - first, hidden, logs)
        outcome[choice] = logs[choices.chosen[choice]]
    return outcome


@kernel(fastmath=True)
def _add_gradient(
    mixer: Mixer, evidence: Singles, network: int, hidden: Singles, error: np.float32, gradient: Singles
) -> None:
    """Add one option's share of the gradient. Its hidden layer is overwritten with the layer's error."""
    center, weights = mixer
    for unit in range(_UNITS):
        gradient[network, _OUTPUT, unit] += error * hidden[unit]
        hidden[unit] = error * weights[network, _OUTPUT, unit] * np.float32(hidden[unit] > _FLOOR[unit])
        gradient[network, _BIAS, unit] += hidden[unit]
    for feature in range(len(evidence)):
        value = (evidence[feature] - center[network, feature]) * _FEATURE_SCALE
        for unit in range(_UNITS):
            gradient[network, feature, unit] += value * hidden[unit]


@kernel(fastmath=True)
def _train(mixer: Mixer, choices: Choices, importance: Floats, visits: Integers, decay: float) -> None:
    """Adam, with a Gaussian prior on the weights and a rate that falls to zero."""
    gradient = np.zeros(mixer.weights.shape, np.float32)
    weights, slopes = mixer.weights.reshape(-1), gradient.reshape(-1)
    momentum, energy = np.zeros(len(weights), np.float32), np.zeros(len(weights), np.float32)
    hidden, logs = _scratch(choices.first)
    steps = len(visits) // _BATCH
    for step in range(steps):
        for choice in visits[step * _BATCH : (step + 1) * _BATCH]:
            first = choices.first[choice]
            size = choices.first[choice + 1] - first
            _forward(mixer, choices.evidence, first, size, hidden, logs)
            for option in range(size):
                error = (np.exp(logs[option]) - (option == choices.chosen[choice])) * importance[choice]
                if abs(error) > 1e-4:
                    evidence, network = choices.evidence[first + option], int(option == size - 1)
                    _add_gradient(
                        mixer, evidence, network, hidden[option], np.float32(error / _BATCH), gradient
                    )
        rate = np.float32(_LEARNING_RATE * (1 - step / steps) * np.sqrt(1 - 0.99 ** (step + 1)))
        for index in range(len(weights)):
            slope = slopes[index] + np.float32(decay) * weights[index]
            momentum[index] += np.float32(0.1) * (slope - momentum[index])
            energy[index] += np.float32(0.01) * (slope * slope + np.float32(1e-12) - energy[index])
            moved = weights[index] - rate * momentum[index] / np.sqrt(energy[index])
            # Weights that decayed into denormal numbers would slow every later step.
            weights[index] = moved if abs(moved) > 1e-10 else np.float32(1e-10)
            slopes[index] = 0
