"""Every job that can use a GPU, twice on the GPU and then on one core. Arguments choose among them."""

import random
import sys
import time
from collections.abc import Callable
from functools import partial

from brevilex import iterated_learning, morphology, phonotactics, reconstruction
from brevilex.neural.devices import Device
from brevilex.reconstruction.artificial import artificial_family, as_table


def rnn(device: Device) -> str:
    rng = random.Random(0)
    words = ["".join(rng.choice("ptkmn") + rng.choice("aiu") for _ in range(4)) for _ in range(10_000)]
    model = phonotactics.train(words, model="rnn", device=device, threads=1)
    return f"{model.mean_held_out_bits:.4f} held-out bits"


def lstm(device: Device) -> str:
    forms = morphology.artificial_system(lexemes=1000, slots=4, classes=4).forms
    result = morphology.complexity(forms, model="lstm", split="fixed", device=device, threads=1)
    return f"{result.systems['bits_per_paradigm'][0]:.4f} bits per paradigm"


def quantifiers(device: Device) -> str:
    result = iterated_learning.quantifiers(generations=30, backend="torch", device=device, threads=1)
    return f"{result.generations['monotonicity'].mean():.4f} monotonicity"


def reconstructor(device: Device, **options: object) -> str:
    family = artificial_family(1000, labeled=300)
    model = reconstruction.train(as_table(family.sets), device=device, threads=1, **options)
    return f"{reconstruction.evaluate(model, as_table(family.truth[300:])).accuracy:.4f} accuracy"


JOBS: dict[str, Callable[[Device], str]] = {
    "rnn": rnn,
    "lstm": lstm,
    "quantifiers": quantifiers,
    "gru": partial(reconstructor, model="gru", epochs=20),
    "transformer": partial(reconstructor, model="transformer", epochs=20),
    "published": partial(reconstructor, model="transformer", preset="published", epochs=3),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        for device in ("cuda", "cuda", "cpu"):
            start = time.perf_counter()
            outcome = JOBS[name](device)
            print(f"{name} on {device}: {time.perf_counter() - start:.1f} s, {outcome}", flush=True)
