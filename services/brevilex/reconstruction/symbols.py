"""What each kind of network reads and predicts, described so that similar sounds share what is learned."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from brevilex.reconstruction.encoding import Indices, Inventory
from brevilex.reconstruction.network import Bundle, Description, Symbols
from brevilex.reconstruction.phonology import traits

# The proto-sounds that a network sees, as offsets from the current position. All also see the first sound,
# and the channel sees the last.
AROUND = np.array([0, -2, -1, 1, 2])
BEFORE = np.array([-1, -2, -3, -4])
HISTORY_SLOTS = len(BEFORE) + 1
REFLEX_SLOTS = 6

_TRAIT_WEIGHT = 0.5


class Layout(NamedTuple):
    inputs: Symbols
    outcomes: Symbols
    groups: Indices
    """Where each softmax begins among the outcomes, and where the last one ends."""


def layouts(inventory: Inventory) -> dict[str, Layout]:
    sounds = [*inventory.proto_sounds, ""]
    history = _in_slots(sounds, HISTORY_SLOTS)
    next_sound = Symbols.describing(_in_slots(sounds, 1)), np.array([0, len(sounds)], np.int32)
    return {
        "channel": Layout(
            Symbols.describing(_in_slots(sounds, len(AROUND) + 2)),
            Symbols.describing(_chunks(inventory)),
            inventory.language_starts,
        ),
        "prior": Layout(Symbols.describing(history), *next_sound),
        "direct": Layout(Symbols.describing(history + _reflex_sounds(inventory)), *next_sound),
    }


def _in_slots(sounds: Sequence[str], slots: int) -> list[Description]:
    return [{(slot, traits(sound)): _TRAIT_WEIGHT} for slot in range(slots) for sound in sounds]


def _shared(role: Hashable, sound: str, weight: float) -> dict[Bundle, float]:
    return {(role, (f"is {sound}",)): weight, (role, traits(sound)): weight * _TRAIT_WEIGHT}


def _chunks(inventory: Inventory) -> list[Description]:
    """A chunk shares with the similar ones of its own language, and with those of all."""
    described: list[Description] = []
    for language, chunk in inventory.chunks:
        description: dict[Bundle, float] = {("size", (str(len(chunk)),)): 0.5}
        for sound in chunk:
            description |= _shared("any", sound, 0.5 / len(chunk))
            description |= _shared(("in", language), sound, 0.5 / len(chunk))
        described.append(description)
    return described


def _reflex_sounds(inventory: Inventory) -> list[Description]:
    return [
        _shared(("reflex", slot), "".join(chunk), 0.7)
        for _, chunk in inventory.chunks
        if len(chunk) < 2
        for slot in range(REFLEX_SLOTS)
    ]
