"""The learner's network, with hand-written gradients, compiled for the processor.

    model as ±1 → linear → ReLU → linear → ReLU → batch norm → linear → log-odds of "true"

A network is one float32 matrix with a column for each hidden unit; `layers` names its rows. One
network and one batch fit in the first-level cache, so networks are trained one after another.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brevilex.core.kernels import kernel
from brevilex.iterated_learning.lanes import (
    LANES,
    load,
    spread,
    square_root,
    store,
    total,
    where_positive,
)
from brevilex.iterated_learning.networks.chain import BATCH, Optimizer, ScaleInit
from brevilex.iterated_learning.networks.models import Floats, Models, Truths, members

NORM_EPSILON = 1e-5
ADAM_RATE, ADAM_MEAN_DECAY, ADAM_SQUARE_DECAY, ADAM_EPSILON = 0.001, 0.9, 0.999, 1e-8
SGD_RATE, SGD_MOMENTUM = 0.1, 0.9
_VECTOR_ROWS = 6

# A call would count references to every array that it is passed, which costs as much as the arithmetic.
_inlined = kernel(forceinline=True)


class Layers(NamedTuple):
    """Views of a network, or of its gradient. Weights are (input, unit); the rest are single rows."""

    first_weights: Floats
    second_weights: Floats
    first_bias: Floats
    second_bias: Floats
    scale: Floats
    shift: Floats
    output_weights: Floats
    output_bias: Floats  # only its first column is used


class _Batch(NamedTuple):
    """What the forward pass leaves for the backward pass, with a row for each example."""

    inputs: Floats
    first: Floats
    second: Floats
    normalized: Floats
    inverse_deviation: Floats  # a single row
    log_odds: Floats


@dataclass(frozen=True)
class CompiledLearner:
    """The network of Carcassi, Steinert-Threlkeld & Szymanik (2021), as a chain's `Learner`."""

    optimizer: Optimizer = "adam"
    scale_init: ScaleInit = "uniform"
    model_size: int = 10
    hidden: int = 16

    def newborn(self, rng: np.random.Generator, count: int) -> Floats:
        low, span = self._initial_range
        return low + span * rng.random((count, *low.shape), dtype=np.float32)

    def train(self, networks: Floats, models: Models, labels: Truths, orders: Iterable[Models]) -> None:
        batch_size = min(BATCH, models.shape[1])
        moments = np.zeros((2, *networks.shape), np.float32)
        adam = self.optimizer == "adam"
        momentum = SGD_MOMENTUM if self.optimizer == "momentum" else 0.0
        for epoch, order in enumerate(orders):
            _train_epoch(
                networks, moments, self._signs, models, labels, order, batch_size, epoch, adam, momentum
            )

    def respond(self, networks: Floats, models: Models) -> Floats:
        return _respond(networks, self._signs, models)

    @cached_property
    def _signs(self) -> Floats:
        """Each model as the network's input, padded to one `Lanes`."""
        signs = np.zeros((2**self.model_size, LANES), np.float32)
        signs[:, : self.model_size] = np.where(members(self.model_size), 1, -1)
        return signs

    @cached_property
    def _initial_range(self) -> tuple[Floats, Floats]:
        """Each parameter's lowest initial value, and the width of its uniform distribution.

        Units that only pad a layer to whole `Lanes` start at zero, where they get no gradient.
        """
        width = math.ceil(self.hidden / LANES) * LANES
        low, high = np.zeros((2, self.model_size + width + _VECTOR_ROWS, width), np.float32)
        bounds = layers(high)
        bounds.first_weights[:] = bounds.first_bias[:] = self.model_size**-0.5
        bounds.second_weights[: self.hidden] = bounds.second_bias[:] = self.hidden**-0.5
        bounds.output_weights[:] = bounds.output_bias[0, 0] = self.hidden**-0.5
        low[:] = -high
        bounds.scale[:] = 1
        layers(low).scale[:] = self.scale_init == "ones"
        low[:, self.hidden :] = high[:, self.hidden :] = 0
        return low, high - low


@kernel
def layers(network: Floats) -> Layers:
    end = len(network) - _VECTOR_ROWS
    model_size = end - network.shape[1]
    return Layers(
        network[:model_size],
        network[model_size:end],
        network[end : end + 1],
        network[end + 1 : end + 2],
        network[end + 2 : end + 3],
        network[end + 3 : end + 4],
        network[end + 4 : end + 5],
        network[end + 5 :],
    )


@kernel
def _matrix(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line, so that no `Lanes` straddles two."""
    memory = np.zeros(rows * columns + LANES, np.float32)
    start = -(np.int64(memory.ctypes.data) // 4) % LANES
    return memory[start : start + rows * columns].reshape(rows, columns)


@kernel
def _new_batch(size: int, width: int) -> _Batch:
    return _Batch(
        _matrix(size, LANES),
        _matrix(size, width),
        _matrix(size, width),
        _matrix(size, width),
        _matrix(1, width),
        np.empty(size, np.float32),
    )


@_inlined
def _multiply(left: Floats, right: Floats, product: Floats) -> None:
    """`product = left @ right`, four rows at a time so that four sums are in flight."""
    last = len(product) - 1
    for unit in range(0, product.shape[1], LANES):
        for a in range(0, len(product), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            sum_a = sum_b = sum_c = sum_d = spread(0)
            for term in range(len(right)):
                factor = load(right, term, unit)
                sum_a += spread(left[a, term]) * factor
                sum_b += spread(left[b, term]) * factor
                sum_c += spread(left[c, term]) * factor
                sum_d += spread(left[d, term]) * factor
            store(product, a, unit, sum_a)
            store(product, b, unit, sum_b)
            store(product, c, unit, sum_c)
            store(product, d, unit, sum_d)


@_inlined
def _layer(inputs: Floats, weights: Floats, bias: Floats, outputs: Floats) -> None:
    _multiply(inputs, weights, outputs)
    for unit in range(0, outputs.shape[1], LANES):
        offset = load(bias, 0, unit)
        for example in range(len(outputs)):
            drive = load(outputs, example, unit) + offset
            store(outputs, example, unit, where_positive(drive, drive))


@_inlined
def _forward(network: Layers, batch: _Batch) -> None:
    _layer(batch.inputs, network.first_weights, network.first_bias, batch.first)
    _layer(batch.first, network.second_weights, network.second_bias, batch.second)
    size, width = batch.second.shape
    batch.log_odds[:] = network.output_bias[0, 0]
    for unit in range(0, width, LANES):
        mean = variance = spread(0)
        for example in range(size):
            mean += load(batch.second, example, unit)
        mean = mean / spread(size)
        for example in range(size):
            centered = load(batch.second, example, unit) - mean
            variance += centered * centered
        inverse_deviation = spread(1) / square_root(variance / spread(size) + spread(NORM_EPSILON))
        store(batch.inverse_deviation, 0, unit, inverse_deviation)
        scale, shift = load(network.scale, 0, unit), load(network.shift, 0, unit)
        weights = load(network.output_weights, 0, unit)
        for example in range(size):
            normalized = (load(batch.second, example, unit) - mean) * inverse_deviation
            store(batch.normalized, example, unit, normalized)
            batch.log_odds[example] += total((normalized * scale + shift) * weights)


@_inlined
def _layer_gradient(inputs: Floats, outputs: Floats, blame: Floats, weights: Floats, bias: Floats) -> None:
    """Pass `blame`, the loss's gradient by a layer's outputs, back through its ReLU and to its parameters."""
    for unit in range(0, blame.shape[1], LANES):
        summed = spread(0)
        for example in range(len(blame)):
            passed = where_positive(load(outputs, example, unit), load(blame, example, unit))
            store(blame, example, unit, passed)
            summed += passed
        store(bias, 0, unit, summed)
    _multiply(inputs.T, blame, weights)


@_inlined
def _backward(network: Layers, batch: _Batch, errors: Floats, gradient: Layers, transposed: Floats) -> None:
    """Fill `gradient` from `errors`, the loss's gradient by the log-odds. Uses up the batch."""
    size, width = batch.second.shape
    error_sum = np.float32(0)
    for error in errors:  # with `.sum()`, loading this would import scipy
        error_sum += error
    gradient.output_bias[0, 0] = error_sum
    second_blame = batch.normalized
    for unit in range(0, width, LANES):
        # With a single output, these two sums are all that batch norm's gradient needs.
        plain, weighted = spread(error_sum), spread(0)
        for example in range(size):
            weighted += spread(errors[example]) * load(batch.normalized, example, unit)
        scale, shift = load(network.scale, 0, unit), load(network.shift, 0, unit)
        weights = load(network.output_weights, 0, unit)
        store(gradient.output_weights, 0, unit, scale * weighted + shift * plain)
        store(gradient.scale, 0, unit, weights * weighted)
        store(gradient.shift, 0, unit, weights * plain)
        gain = weights * scale * load(batch.inverse_deviation, 0, unit)
        plain, weighted = plain / spread(size), weighted / spread(size)
        for example in range(size):
            residual = spread(errors[example]) - plain - load(batch.normalized, example, unit) * weighted
            store(second_blame, example, unit, gain * residual)
    _layer_gradient(batch.first, batch.second, second_blame, gradient.second_weights, gradient.second_bias)
    for row in range(width):
        for column in range(width):
            transposed[row, column] = network.second_weights[column, row]
    first_blame = batch.second
    _multiply(second_blame, transposed, first_blame)
    _layer_gradient(batch.inputs, batch.first, first_blame, gradient.first_weights, gradient.first_bias)


@_inlined
def _adam_step(network: Floats, gradient: Floats, means: Floats, squares: Floats, step: int) -> None:
    rate = spread(ADAM_RATE / (1 - ADAM_MEAN_DECAY**step))
    unbias = spread(1 / math.sqrt(1 - ADAM_SQUARE_DECAY**step))
    for unit in range(0, network.shape[1], LANES):
        for row in range(len(network)):
            slope = load(gradient, row, unit)
            mean = spread(ADAM_MEAN_DECAY) * load(means, row, unit) + spread(1 - ADAM_MEAN_DECAY) * slope
            square = spread(ADAM_SQUARE_DECAY) * load(squares, row, unit)
            square += spread(1 - ADAM_SQUARE_DECAY) * slope * slope
            store(means, row, unit, mean)
            store(squares, row, unit, square)
            change = rate * mean / (square_root(square) * unbias + spread(ADAM_EPSILON))
            store(network, row, unit, load(network, row, unit) - change)


@_inlined
def _sgd_step(network: Floats, gradient: Floats, velocities: Floats, momentum: float) -> None:
    for unit in range(0, network.shape[1], LANES):
        for row in range(len(network)):
            velocity = spread(momentum) * load(velocities, row, unit) + load(gradient, row, unit)
            store(velocities, row, unit, velocity)
            store(network, row, unit, load(network, row, unit) - spread(SGD_RATE) * velocity)


@kernel
def _train_epoch(
    networks: Floats,
    moments: Floats,
    signs: Floats,
    models: Models,
    labels: Truths,
    order: Models,
    batch_size: int,
    epoch: int,
    adam: bool,
    momentum: float,
) -> None:
    count, rows, width = networks.shape
    batch = _new_batch(batch_size, width)
    gradient, transposed = _matrix(rows, width), _matrix(width, width)
    gradient_layers = layers(gradient)
    errors = np.empty(batch_size, np.float32)
    batches = order.shape[1] // batch_size  # as published, a last partial batch is dropped
    for agent in range(count):
        network, means, squares = networks[agent], moments[0, agent], moments[1, agent]
        network_layers = layers(network)
        for index in range(batches):
            examples = order[agent, index * batch_size : (index + 1) * batch_size]
            for row in range(batch_size):
                store(batch.inputs, row, 0, load(signs, models[agent, examples[row]], 0))
            _forward(network_layers, batch)
            for row in range(batch_size):
                confidence = np.float32(1) / (np.float32(1) + np.exp(-batch.log_odds[row]))
                errors[row] = (confidence - np.float32(labels[agent, examples[row]])) / np.float32(batch_size)
            _backward(network_layers, batch, errors, gradient_layers, transposed)
            if adam:
                _adam_step(network, gradient, means, squares, epoch * batches + index + 1)
            else:
                _sgd_step(network, gradient, means, momentum)


@kernel
def _respond(networks: Floats, signs: Floats, models: Models) -> Floats:
    log_odds = np.empty(models.shape, np.float32)
    batch = _new_batch(models.shape[1], networks.shape[2])
    for agent in range(len(networks)):
        for row in range(models.shape[1]):
            store(batch.inputs, row, 0, load(signs, models[agent, row], 0))
        _forward(layers(networks[agent]), batch)
        for row in range(models.shape[1]):
            log_odds[agent, row] = batch.log_odds[row]
    return log_odds
