"""The models that judge a proto-form y for reflexes x.

- the channel, P(x | y), which corrects the correspondences for each proto-sound's context;
- the prior, P(y);
- the direct model, P(y | x), which reads each reflex where the correspondences say it has got to.

The last two come in a left-to-right and a right-to-left version, which make different mistakes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from brevilex.core.kernels import kernel
from brevilex.reconstruction.counting import Correspondences
from brevilex.reconstruction.encoding import Floats, Indices, Inventory, Reflexes, Words
from brevilex.reconstruction.lattice import advance, at_start, explain_reflexes
from brevilex.reconstruction.network import WIDTH, Bags, Batch, Network, train_network
from brevilex.reconstruction.symbols import AROUND, BEFORE, HISTORY_SLOTS, REFLEX_SLOTS, Layout

_BACKWARD = "backward_"
EXPERTS = ("channel", "direct", "backward_direct", "prior", "backward_prior")
_REFLEX_DROPOUT = 0.3
_NO_COUNTS = np.zeros((0, 0), np.float32)

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Experts:
    correspondences: Correspondences
    networks: Mapping[str, Network]
    """By the names in `EXPERTS`."""

    def fit(self, layouts: Mapping[str, Layout]) -> bool:
        """Whether all parameters have the shapes that the layouts call for."""
        for name, network in self.networks.items():
            inputs, outcomes, groups = layouts[name.removeprefix(_BACKWARD)]
            shapes = network.inputs.shape, network.outputs.shape, network.groups.tolist()
            if shapes != ((inputs.size, WIDTH), (outcomes.size, WIDTH), groups.tolist()):
                return False
        return True

    def next_sounds(self, prefixes: Words, reflexes: Reflexes, progress: Floats) -> tuple[Floats, Floats]:
        """The prior's and the direct model's log probabilities of what follows each prefix."""
        inventory = self.correspondences.inventory
        history = _history(inventory, prefixes, np.arange(len(prefixes.sets)), prefixes.lengths)
        direct = _direct_inputs(inventory, history, reflexes, prefixes.sets, progress.argmax(axis=2))
        return np.log(self.networks["prior"].predict(history)), np.log(
            self.networks["direct"].predict(direct)
        )


def judge(panel: Sequence[Experts], words: Words, reflexes: Reflexes) -> NDArray[np.float64]:
    """(word, expert): the panel's mean log scores."""
    correspondences = panel[0].correspondences
    inventory, scores = correspondences.inventory, np.zeros((len(words.sets), len(EXPERTS)))

    context, offsets = _context(inventory, words), correspondences.logits(words)
    rows = np.arange(len(offsets), dtype=np.int32)
    for experts in panel:
        emissions = experts.networks["channel"].predict(context, offsets)
        log_odds = explain_reflexes(words, reflexes, rows, emissions, inventory.rarity, _NO_COUNTS)
        scores[:, EXPERTS.index("channel")] += log_odds

    for direction in "", _BACKWARD:
        if direction:
            words, reflexes = words.mirrored(), reflexes.mirrored()
        word, position = words.positions(with_end=True)
        history = _history(inventory, words, word, position)
        reached = _reached(words, reflexes, correspondences.odds)[word, position]
        direct = _direct_inputs(inventory, history, reflexes, words.sets[word], reached)
        for name, inputs in (direction + "prior", history), (direction + "direct", direct):
            for experts in panel:
                chosen = experts.networks[name].predict(inputs)[
                    np.arange(len(word)), words.sounds[word, position]
                ]
                scores[:, EXPERTS.index(name)] += np.bincount(word, np.log(chosen))
    return scores / len(panel)


@dataclass(frozen=True)
class Examples:
    """Proto-forms with their reflexes, from which training batches are made."""

    correspondences: Correspondences
    layouts: Mapping[str, Layout]
    words: Words
    reflexes: Reflexes

    @property
    def inventory(self) -> Inventory:
        return self.correspondences.inventory

    def train(self, expert: str, draws: Iterable[Positions], steps: int, rng: np.random.Generator) -> Network:
        """Train one expert from scratch, on `steps` draws of indices into `words`."""
        if expert.startswith(_BACKWARD):
            mirrored = replace(self, words=self.words.mirrored(), reflexes=self.reflexes.mirrored())
            return mirrored.train(expert.removeprefix(_BACKWARD), draws, steps, rng)
        if expert == "direct":
            reached = _reached(self.words, self.reflexes, self.correspondences.odds)
            batches = (self._direct_batch(reached, drawn, rng) for drawn in draws)
        else:
            make_batch = self._channel_batch if expert == "channel" else self._prior_batch
            batches = (make_batch(drawn, rng) for drawn in draws)
        return train_network(*self.layouts[expert], batches, steps, rng)

    def _channel_batch(self, drawn: Positions, rng: np.random.Generator) -> Batch:
        words = self.words.take(drawn)

        def observe(emissions: Floats) -> Floats:
            counts, rows = np.zeros_like(emissions), np.arange(len(emissions), dtype=np.int32)
            explain_reflexes(words, self.reflexes, rows, emissions, self.inventory.rarity, counts)
            return counts

        inputs = _drop_far_context(_context(self.inventory, words), 0.2, rng)
        return Batch(inputs, observe, self.correspondences.logits(words))

    def _prior_batch(self, drawn: Positions, rng: np.random.Generator) -> Batch:
        words = self.words.take(drawn)
        word, position = words.positions(with_end=True)
        counts = np.eye(self.inventory.boundary + 1, dtype=np.float32)[words.sounds[word, position]]
        return Batch(
            _drop_far_context(_history(self.inventory, words, word, position), 0.15, rng), lambda _: counts
        )

    def _direct_batch(self, reached: NDArray[np.int8], drawn: Positions, rng: np.random.Generator) -> Batch:
        history, observe, _ = self._prior_batch(drawn, rng)
        word, position = self.words.take(drawn).positions(with_end=True)
        sets, reached = self.words.sets[drawn[word]], reached[drawn[word], position]
        kept = rng.random(reached.shape) >= _REFLEX_DROPOUT
        return Batch(_direct_inputs(self.inventory, history, self.reflexes, sets, reached, kept), observe)


def _drop_far_context(inputs: Bags, rate: float, rng: np.random.Generator) -> Bags:
    """Dropout of whole sounds, sparing the first slot."""
    far = inputs.weights[:, 1:]
    far *= (rng.random(far.shape) >= rate) / (1 - rate)
    return inputs


def _reached(words: Words, reflexes: Reflexes, odds: Floats) -> NDArray[np.int8]:
    """(word, position, reflex): how many of its sounds the proto-sounds before most likely explain."""
    reached = np.zeros((*words.sounds.shape, reflexes.lengths.shape[1]), np.int8)
    going, progress = np.arange(len(words.sets)), at_start(len(words.sets), reflexes)
    for position in range(words.lengths.max()):
        longer = words.lengths[going] > position
        going = going[longer]
        progress = advance(progress[longer], words.sets[going], words.sounds[going, position], reflexes, odds)
        reached[going, position + 1] = progress.argmax(axis=2)
    return reached


def _proto_inputs(inventory: Inventory, words: Words, word: Positions, seen: Positions) -> Bags:
    """The sounds at the positions `seen`, one slot per column. Beyond the word lies the boundary."""
    last = words.sounds.shape[1] - 1
    sounds = words.sounds[word[:, None], np.where(seen < 0, last, np.minimum(seen, last))]
    rows = sounds + np.arange(seen.shape[1], dtype=np.int32) * (inventory.boundary + 1)
    return Bags(np.ascontiguousarray(rows), np.ones(rows.shape, np.float32))


def _context(inventory: Inventory, words: Words) -> Bags:
    word, position = words.positions(with_end=False)
    seen: Positions = np.column_stack(
        [position[:, None] + AROUND, np.zeros_like(position), words.lengths[word] - 1]
    )
    return _proto_inputs(inventory, words, word, seen)


def _history(inventory: Inventory, words: Words, word: Positions, position: NDArray[np.integer]) -> Bags:
    seen = np.column_stack([position[:, None] + BEFORE, np.where(position > 0, 0, -1)])
    return _proto_inputs(inventory, words, word, seen)


def _direct_inputs(
    inventory: Inventory,
    history: Bags,
    reflexes: Reflexes,
    sets: Indices,
    reached: NDArray[np.integer],
    kept: NDArray[np.bool_] | None = None,
) -> Bags:
    """The history, and of each reflex the sounds around the point reached, the first and the last."""
    rows = _reflex_windows(reflexes, sets, reached.astype(np.int32), inventory.sound_numbers)
    rows += HISTORY_SLOTS * (inventory.boundary + 1)
    shares = reflexes.shares[sets] if kept is None else reflexes.shares[sets] * kept
    # Sets with few and with many reflexes should drive the network about equally hard.
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1) ** np.float32(0.6)
    return Bags(
        np.hstack([history.rows, rows.reshape(len(sets), -1)]),
        np.hstack([history.weights, np.repeat(shares, REFLEX_SLOTS, axis=1)]),
    )


@kernel
def _reflex_windows(reflexes: Reflexes, sets: Indices, reached: Indices, sound_numbers: Indices) -> Indices:
    """(prefix, reflex, slot): which of the direct model's reflex sounds is seen there."""
    rows = np.zeros((*reached.shape, REFLEX_SLOTS), np.int32)
    for prefix, owner in enumerate(sets):
        for reflex, length in enumerate(reflexes.lengths[owner]):
            if length == 0:
                break
            here = reached[prefix, reflex]
            for slot in range(REFLEX_SLOTS):
                seen = here + slot - 1 if slot < 4 else 0 if slot == 4 else length - 1
                # Beyond its ends a reflex shows its language's empty chunk.
                start, size = (seen, 1) if 0 <= seen < length else (0, 0)
                sound = sound_numbers[reflexes.chunks[owner, reflex, start, size]]
                rows[prefix, reflex, slot] = sound * REFLEX_SLOTS + slot
    return rows
