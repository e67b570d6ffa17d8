import itertools
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs torch, from the `neural` extra")

import torch

from brevilex.core.context import Context
from brevilex.core.errors import CancelledError, InputError
from brevilex.neural import training
from brevilex.neural.devices import choose_device
from brevilex.neural.recurrent import EncoderDecoder, LanguageModel, symbol_bits
from brevilex.neural.training import Schedule, fit
from brevilex.sequences.ngram import word_bits
from brevilex.sequences.packed import Packed

DEVICE = choose_device("auto")


def random_words(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.integers(4, size=rng.integers(1, 6)).tolist() for _ in range(count)]


class Remembered(dict):
    load, save = dict.get, dict.__setitem__

    def __bool__(self):
        return True


def test_all_sequences_have_probability_one():
    network = LanguageModel(2, 4, 8).to(DEVICE)
    network.initialize(np.random.default_rng(0))
    with torch.no_grad():
        network.predict.bias[network.boundary] += 2.5
    words = Packed.of([word for length in range(9) for word in itertools.product([0, 1], repeat=length)])
    bits = word_bits(symbol_bits(network, partial(network.bits, words), words, Context()), words)
    assert np.exp2(-bits).sum() == pytest.approx(1, abs=1e-4)


def test_a_score_does_not_depend_on_its_batch():
    network = EncoderDecoder(4, 8, 9).to(DEVICE).eval()
    sources, targets = Packed.of([[], *random_words(7)]), Packed.of(random_words(8, seed=1))
    alone = [network.bits(sources, targets, np.array([row])).sum().item() for row in range(8)]
    assert network.bits(sources, targets, np.arange(8)).sum(1).tolist() == pytest.approx(alone, abs=1e-4)


def test_an_encoder_decoder_learns_to_reverse():
    words = random_words(700)
    sources, targets = Packed.of(words[:600]), Packed.of([word[::-1] for word in words[:600]])
    network = EncoderDecoder(4, 16, 32).to(DEVICE)
    schedule = Schedule(epochs=12, batch_size=32, rate=0.02)
    fit(
        network,
        lambda rows: network.bits(sources, targets, rows).mean(),
        sources.lengths,
        schedule,
        Context(),
        name="x",
    )
    written = network.greedy(Packed.of(words[600:]), longest=10)
    assert sum(target == word[::-1] for target, word in zip(written, words[600:], strict=True)) >= 90


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
def test_resuming_ends_as_an_undisturbed_run(monkeypatch, optimizer):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    words, losses = Packed.of(random_words(100)), []

    def train(context):
        network = LanguageModel(4, 4, 8, dropout=0.3)
        schedule = Schedule(epochs=4, batch_size=16, optimizer=optimizer)
        history = fit(
            network, lambda rows: network.bits(words, rows).mean(), words.lengths, schedule, context, name="x"
        )
        return history.training, {name: array.tolist() for name, array in network.to_arrays().items()}

    def stop_after_two(_, loss):
        losses.append(loss)
        if len(losses) == 2:
            raise CancelledError

    context = Context(checkpoints=Remembered(), on_metric=stop_after_two)
    with pytest.raises(CancelledError):
        train(context)
    assert train(context) == train(Context())
    assert len(losses) == 4
    assert train(replace(context, seed=1, checkpoints=None)) != train(Context())


def test_the_best_epoch_is_kept():
    words, network, snapshots = Packed.of(random_words(20)), LanguageModel(4, 4, 8), []

    def development_loss():
        snapshots.append(network.to_arrays()["predict.bias"])
        return [3.0, 1.0, 2.0, 2.0][len(snapshots) - 1]

    loss, schedule = lambda rows: network.bits(words, rows).mean(), Schedule(epochs=4)
    history = fit(
        network, loss, words.lengths, schedule, Context(), name="x", development_loss=development_loss
    )
    assert (history.best_epoch, len(history.training)) == (2, 4)
    assert np.array_equal(network.to_arrays()["predict.bias"], snapshots[1])


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no GPU"):
        choose_device("cuda")
