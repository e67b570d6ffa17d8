import itertools
import math

import numpy as np
import pytest

from brevilex.data.cognates import CognateSet
from brevilex.reconstruction.artificial import artificial_family, descend
from brevilex.reconstruction.counting import learn_correspondences
from brevilex.reconstruction.encoding import ANY_TRIPLE, OTHER_PAIR
from brevilex.reconstruction.lattice import UNRELATED, advance, at_start, continuation_odds, explain_reflexes
from brevilex.reconstruction.network import WIDTH, Bags, Batch, Network


@pytest.fixture(scope="module")
def sets():
    """A small family, and a set with variants, a pair, a triple and a reflex too long to explain."""
    odd = {"Island": (("t", "a", "k", "a", "t"), ("a",)), "Valley": (("t", "a") * 4,)}
    return [*artificial_family(60, labeled=60).sets, CognateSet("odd", (("t", "a"),), odd)]


@pytest.fixture(scope="module")
def correspondences(sets):
    return learn_correspondences(sets)


def enumerate_cuts(correspondences, protoform, language, reflex):
    """Each cut's chunks, and its probability over that of drawing the reflex by sound frequencies."""
    inventory, counts = correspondences.inventory, correspondences.inventory.sound_counts[language]

    def by_chance(sounds):
        return math.prod(counts[sound] / sum(counts.values()) for sound in sounds)

    for sizes in itertools.product(range(4), repeat=len(protoform)):
        if sum(sizes) == len(reflex):
            probability, used = 1.0, []
            for sound, start, size in zip(protoform, itertools.accumulate([0, *sizes]), sizes, strict=False):
                chunk = reflex[start : start + size]
                if (language, chunk) not in inventory.chunk_numbers:
                    probability, chunk = (
                        probability * by_chance(chunk),
                        OTHER_PAIR if size == 2 else ANY_TRIPLE,
                    )
                used.append((inventory.proto_sounds.index(sound), inventory.chunk_numbers[language, chunk]))
                probability *= float(correspondences.table[used[-1]])
            yield used, probability / by_chance(reflex)


def test_forward_backward_equals_enumeration(sets, correspondences):
    inventory, table, chosen = correspondences.inventory, correspondences.table, sets[-6:]
    expected_odds, expected_counts = np.zeros(len(chosen)), np.zeros(table.shape)
    for index, one in enumerate(chosen):
        for language, forms in one.reflexes.items():
            for form in forms:
                cuts = list(enumerate_cuts(correspondences, one.protoforms[0], language, form))
                total = sum(odds for _, odds in cuts) + UNRELATED
                expected_odds[index] += math.log(total) / len(forms)
                for used, odds in cuts:
                    np.add.at(expected_counts, tuple(zip(*used, strict=True)), odds / total / len(forms))

    words, reflexes = inventory.encode_protoforms(chosen), inventory.encode_reflexes(chosen)
    rows, counts = words.sounds[words.positions(with_end=False)], np.zeros_like(table)
    log_odds = explain_reflexes(words, reflexes, rows, table, inventory.rarity, counts)
    assert log_odds == pytest.approx(expected_odds, rel=1e-5)
    np.testing.assert_allclose(counts, expected_counts, atol=1e-4)


def test_reading_backwards_gives_the_same_likelihood(sets, correspondences):
    inventory, table = correspondences.inventory, correspondences.table

    def log_odds(words, reflexes):
        rows = words.sounds[words.positions(with_end=False)]
        return explain_reflexes(words, reflexes, rows, table, inventory.rarity, np.zeros_like(table))

    words, reflexes = inventory.encode_protoforms(sets), inventory.encode_reflexes(sets)
    assert inventory.spell(words.mirrored()) == [one.protoforms[0][::-1] for one in sets]
    assert log_odds(words.mirrored(), reflexes.mirrored()) == pytest.approx(log_odds(words, reflexes))


def test_search_steps_multiply_to_the_likelihood(sets, correspondences):
    inventory, odds = correspondences.inventory, correspondences.odds
    for one in sets[:10]:
        words, reflexes = inventory.encode_protoforms([one]), inventory.encode_reflexes([one])
        progress, stepwise = at_start(1, reflexes), 0.0
        for sound in words.sounds[0, :-1]:
            stepwise += math.log(continuation_odds(progress, words.sets, reflexes, odds)[0, sound])
            progress = advance(progress, words.sets, np.int32([sound]), reflexes, odds)
        stepwise += math.log(continuation_odds(progress, words.sets, reflexes, odds)[0, -1])
        table = correspondences.table
        whole = explain_reflexes(
            words, reflexes, words.sounds[0], table, inventory.rarity, np.zeros_like(table)
        )
        assert stepwise == pytest.approx(whole[0], abs=0.05)


def test_correspondences_are_distributions_that_find_the_sound_changes(correspondences):
    inventory, table = correspondences.inventory, correspondences.table
    np.testing.assert_allclose(np.add.reduceat(table, inventory.language_starts[:-1], axis=1), 1, rtol=1e-5)
    for language, sound, reflex in ("Island", "p", "f"), ("Coastal", "e", "i"), ("Lakeside", "a", "o"):
        row = table[inventory.proto_sounds.index(sound)] * [name == language for name, _ in inventory.chunks]
        assert inventory.chunks[row.argmax()] == (language, (reflex,))


def test_gradients_equal_autograd():
    torch = pytest.importorskip("torch", reason="needs the neural extra")
    rng = np.random.default_rng(0)
    inputs, outputs, offsets, weights = (
        rng.standard_normal(shape, np.float32) for shape in [(9, WIDTH), (7, WIDTH), (5, 7), (5, 3)]
    )
    rows, counts = rng.integers(9, size=(5, 3), dtype=np.int32), rng.random((5, 7), np.float32)
    kept = (rng.random((5, WIDTH)) > 0.3) * np.float32(1.5)
    outputs /= 4
    network = Network(inputs, outputs, np.int32([0, 3, 7]))
    ours = network.gradients(Batch(Bags(rows, weights), lambda _: counts, offsets), kept)

    first, last = torch.tensor(inputs, requires_grad=True), torch.tensor(outputs, requires_grad=True)
    hidden = (first[torch.tensor(rows).long()] * torch.tensor(weights)[:, :, None]).sum(1).relu()
    hidden = torch.cat([torch.ones(5, 1), hidden[:, 1:]], 1) * torch.tensor(kept)
    logits = hidden @ last.T + torch.tensor(offsets)
    log_probabilities = torch.cat([part.log_softmax(1) for part in logits.split([3, 4], 1)], 1)
    (-(log_probabilities * torch.tensor(counts)).sum()).backward()
    np.testing.assert_allclose(ours[0], first.grad, atol=1e-4)
    np.testing.assert_allclose(ours[1], last.grad, atol=1e-4)


def test_sound_changes_apply_in_order_and_in_context():
    assert "".join(descend(tuple("kelot"), "Coastal")) == "t͡ʃiruʔ"
    assert "".join(descend(tuple("patiku"), "Highland")) == "padiɡ"
    assert "".join(descend(tuple("sahis"), "Island")) == "hai"
