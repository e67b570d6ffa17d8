import math
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs torch, from the `neural` extra")

import torch

from brevilex import reconstruction
from brevilex.core.context import Context
from brevilex.core.errors import CancelledError, InputError
from brevilex.neural import training
from brevilex.neural.devices import choose_device
from brevilex.reconstruction.artificial import artificial_family, as_table
from brevilex.reconstruction.dpd import losses
from brevilex.reconstruction.dpd.network import D2P, DpdNetwork, scored
from brevilex.reconstruction.dpd.settings import Strategy, preset_settings
from brevilex.reconstruction.dpd.training import Lesson, train_network
from brevilex.reconstruction.dpd.vocabulary import Vocabulary
from tests.interfaces import same_everywhere
from tests.neural.test_networks import Remembered

CPU = choose_device("cpu")
FAMILY = artificial_family()
FEW = FAMILY.sets[60:90]  # half of them labeled
both_architectures = pytest.mark.parametrize("architecture", ["gru", "transformer"])


def untrained(architecture, strategy, **changes):
    settings = replace(preset_settings(architecture, strategy, "small"), **changes)
    network = DpdNetwork(Vocabulary.of(FEW), settings, longest=12)
    network.initialize(np.random.default_rng(0))
    network.seed(np.random.default_rng(0))
    return network


def test_losses_equal_worked_values():
    logits, words, rows = (
        torch.tensor([[[0.0, 1.0, 3.0, 2.0]] * 3]),
        torch.tensor([[3, 0, 0]]),
        torch.tensor([True]),
    )
    log_total = math.log(1 + math.e + math.e**3 + math.e**2)
    assert losses.cross_entropy(logits, words).item() == pytest.approx(log_total - 1)
    # The two rivals of symbol 3 have logits 3 and 1, and so shares of 0.88 and 0.12.
    for uniform, rival in ((0.87, 3), (0.89, 1)):
        loss = losses.cringe(logits, words, rows, 2, torch.full((1, 3), uniform))
        assert loss.item() == pytest.approx(math.log(1 + math.exp(2 - rival)))
    assert losses.cringe(logits, words, ~rows, 2, torch.zeros(1, 3)).item() == 0
    certain = torch.tensor([[[99.0, 0, 0, 0]] * 3])
    assert losses.inconsistency(certain, certain.flip(2), words).item() == pytest.approx(2 * 2 / 4)
    assert losses.bridge_distance(certain, certain.flip(2), words).item() == pytest.approx(1)


@both_architectures
def test_writing_step_by_step_equals_following(architecture):
    network = untrained(architecture, "supervised").eval()
    sets = [network.vocabulary.reflexes(one) for one in FEW[:6]]
    words, logs = network.write(D2P, network.read_reflexes(sets))
    for row, one in enumerate(sets):  # alone, so that padding would show too
        logits, _ = network.follow(D2P, network.read_reflexes([one]), words[[row]])
        logits[..., 1], logits[0, 0, 0] = -math.inf, -math.inf
        steps = logits.log_softmax(-1).gather(2, words[[row], :, None])[..., 0]
        assert steps[scored(words[[row]])].sum().item() == pytest.approx(logs[row].item(), abs=1e-3)


@both_architectures
@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_unlabeled_sets_teach_the_reconstruction_network(architecture, strategy):
    network = untrained(architecture, strategy, bootstrap_start=0, bootstrap_threshold=-math.inf)
    lesson = Lesson(network, FEW)
    lesson.begin_epoch(0, np.random.default_rng(0))
    loss = lesson.loss(np.arange(15, 30))
    assert loss.requires_grad == (strategy != "supervised")
    if loss.requires_grad:
        loss.backward()
        gradients = [weights.grad for weights in network.cores[D2P].parameters() if weights.grad is not None]
        assert sum(gradient.abs().sum() for gradient in gradients) > 0


def test_bootstrapping_takes_the_most_confident():
    network = untrained(
        "transformer", "bst", bootstrap_start=0, bootstrap_threshold=-math.inf, bootstrap_cap=3
    )
    lesson = Lesson(network.eval(), FEW)
    scores = [log / (len(word) + 1) ** 0.7 for word, log in network.reconstruct(lesson.reflexes[15:])]
    lesson.begin_epoch(0, np.random.default_rng(0))
    assert set(np.flatnonzero(lesson.labels[15:, 0])) == set(np.argsort(scores)[-3:])


def test_resuming_keeps_bootstrapped_labels(monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    settings = preset_settings("transformer", "dpd-pim-bst", "small").lasting(4)
    settings, seen = replace(settings, bootstrap_threshold=-math.inf, bootstrap_cap=2), []

    def stop_after_three(_, loss):
        seen.append(loss)
        if len(seen) == 3:
            raise CancelledError

    context = Context(checkpoints=Remembered(), on_metric=stop_after_three)
    with pytest.raises(CancelledError):
        train_network(FEW, [], settings, CPU, context)
    resumed, undisturbed = (
        train_network(FEW, [], settings, CPU, c)[0].to_arrays() for c in (context, Context())
    )
    assert all(np.array_equal(resumed[name], undisturbed[name]) for name in undisturbed)


def test_hidden_labels_reach_nothing():
    def trained(mark):
        sets = [
            replace(one, protoforms=((*one.protoforms[0], f"{mark}{one.id}"),)) for one in FAMILY.truth[:20]
        ]
        return reconstruction.train(as_table(sets), model="gru", epochs=1, label_share=0.5)

    model = trained("x")
    hidden = {f"x{name}" for name in model.predictions["id"]}
    assert len(hidden) == model.labeled == 10
    assert not hidden & {
        *model.neural["vocabulary"]["proto_sounds"],
        *model.neural["vocabulary"]["other_sounds"],
    }
    assert model.hidden_accuracy == 0


def test_a_transformer_learns_a_simple_family():
    rng, sets = np.random.default_rng(0), []
    for number in range(640):
        proto = tuple(rng.choice(list(sounds)) for sounds in ("ptk", "aiu", "mnl"))
        # There are only 27 words, so it takes a gloss to tell a hidden set from a taught one.
        sets.append(
            {"Gloss": f"word {number}", "Proto": proto, "North": proto[:2], "South": ("h", *proto[1:])}
        )
    model = reconstruction.train(sets, model="transformer", strategy="dpd", epochs=16, label_share=0.5)
    assert model.hidden_accuracy > 0.95
    assert reconstruction.probe(model, sets).reflexes_from_truth > 0.9


def test_every_interface_agrees_on_a_neural_model(server, tmp_path):
    for name, sets in (("few", FEW), ("held_out", FAMILY.truth[100:110])):
        as_table(sets).write_csv(tmp_path / f"{name}.tsv", separator="\t")
    options = {"model": "transformer", "epochs": 2, "device": "cpu"}
    model = same_everywhere(server, tmp_path / "model", reconstruction.train, tmp_path / "few.tsv", **options)
    again = reconstruction.predict(tmp_path / "model", as_table(FEW[15:]))
    assert again.predictions["protoform"].equals(model.predictions["protoform"])
    probe = same_everywhere(
        server, tmp_path / "probe", reconstruction.probe, tmp_path / "model", tmp_path / "held_out.tsv"
    )
    assert probe.clusters.height == probe.sounds.height - 1
    assert probe.groups == 0 and not (tmp_path / "probe/figures/dendrogram.svg").exists()


@pytest.mark.parametrize(
    "options", [{"strategy": "dpd"}, {"device": "cpu"}, {"model": "gru", "em_rounds": 1}]
)
def test_another_models_options_are_refused(options):
    with pytest.raises(InputError, match="does not apply"):
        reconstruction.train(as_table(FEW), **options)


def test_a_network_has_no_alternatives_to_list():
    model = reconstruction.train(as_table(FEW), model="gru", epochs=1)
    with pytest.raises(InputError, match="--alternatives does not apply"):
        reconstruction.predict(model, as_table(FEW), alternatives=3)
