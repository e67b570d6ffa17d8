"""What a generation is shown, seen through a learner that only remembers."""

from itertools import islice
from math import comb

import numpy as np
from scipy.stats import chisquare

from brevilex.iterated_learning.networks.chain import Transmission, transmit
from brevilex.iterated_learning.networks.models import permute_members
from brevilex.iterated_learning.networks.network import CompiledLearner
from brevilex.iterated_learning.shuffling import orders_from


class Recorder:
    """Agent i says whether member i is in the model, whatever it is taught."""

    model_size = 10

    def newborn(self, rng, count):
        return np.arange(count)

    def train(self, networks, models, labels, orders):
        self.models, self.labels, self.orders = models, labels, list(orders)

    def respond(self, networks, models):
        return (models >> networks[:, None] & 1) - 0.5

    def parents(self):
        """For each child, the agents whose quantifier fits all its examples."""
        return [
            [agent for agent in range(10) if ((models >> agent & 1) == labels).all()]
            for models, labels in zip(self.models, self.labels, strict=True)
        ]


def test_each_child_learns_from_one_random_parent_in_a_fresh_order_each_epoch():
    recorder, parents = Recorder(), []
    for _ in islice(transmit(recorder, Transmission(100, 3, False), [np.random.default_rng(0)]), 1, 101):
        parents += [parent for (parent,) in recorder.parents()]
    assert chisquare(np.bincount(parents, minlength=10)).pvalue > 0.01
    orders = np.concatenate(recorder.orders)
    assert (np.sort(orders) == np.arange(100)).all()
    assert len(np.unique(orders, axis=0)) == 3 * 10


def test_shuffling_comes_after_labeling():
    plain, shuffled = Recorder(), Recorder()
    for recorder in (plain, shuffled):
        list(
            islice(
                transmit(recorder, Transmission(100, 1, recorder is shuffled), [np.random.default_rng(0)]), 2
            )
        )
    assert (shuffled.labels == plain.labels).all()
    assert (np.bitwise_count(shuffled.models) == np.bitwise_count(plain.models)).all()
    assert shuffled.parents() == [[]] * 10


def test_permuting_members_reaches_every_model_of_that_size_equally():
    permuted = permute_members(np.full(20_000, 0b111), 10, np.random.default_rng(0))
    models, counts = np.unique(permuted, return_counts=True)
    assert np.bitwise_count(models).tolist() == [3] * comb(10, 3)
    assert chisquare(counts).pvalue > 0.01


def test_the_recorded_parent_is_the_one_that_taught():
    recorder = Recorder()
    chain = transmit(recorder, Transmission(100, 1, False), [np.random.default_rng(0)])
    assert (next(chain).parents == -1).all()
    assert next(chain).parents.T.tolist() == recorder.parents()


def test_every_order_of_examples_is_as_likely():
    counts = np.unique(orders_from(np.random.default_rng(0).random((24_000, 4))), axis=0, return_counts=True)[
        1
    ]
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.01


def test_a_trial_is_the_same_alone_and_in_a_batch():
    def fifth_generation(*seeds):
        trials = [np.random.default_rng(seed) for seed in seeds]
        return next(islice(transmit(CompiledLearner(), Transmission(64, 2, True), trials), 5, None)).log_odds

    together = fifth_generation(0, 1, 2)
    assert (together[1] == fifth_generation(1)[0]).all()
    assert (together[1] != together[2]).any()
