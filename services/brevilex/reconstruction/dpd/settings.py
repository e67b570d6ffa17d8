"""The eight training strategies, and the settings of the networks and their losses."""

from dataclasses import dataclass, replace
from typing import Literal

Architecture = Literal["gru", "transformer"]
Preset = Literal["small", "published"]
Strategy = Literal["supervised", "bst", "pim", "pim-bst", "dpd", "dpd-bst", "dpd-pim", "dpd-pim-bst"]


@dataclass(frozen=True)
class Settings:
    """Pairs are for the two directions: daughters to proto-form, then proto-form to daughter.

    Attributes:
        weights: Of the losses on the proto-form; on reflexes from a right prediction, from a wrong one
            (CRINGE) and from the true proto-form; and on the bridge.
        daughters: How many reflexes of a set each step predicts, drawn at random. None is all.
        least_labeled_share: Labeled sets are repeated until they are this share of an epoch.
    """

    architecture: Architecture
    strategy: Strategy = "dpd-pim-bst"
    embedding: int = 256
    hidden: tuple[int, int] = (64, 128)
    heads: int = 8
    feed_forward: int = 512
    bridge: tuple[int, int] = (1024, 512)
    dropout: tuple[float, float] = (0.17, 0.33)
    batch_size: int = 64
    rate: float = 8.5e-4
    epochs: int = 259
    warmup: float = 22
    weights: tuple[float, float, float, float, float] = (0.70, 1.32, 0.40, 0.25, 0.22)
    cringe_rivals: int = 3
    pi_scale: float = 88.7
    pi_ramp: float = 27
    bootstrap_start: float = 11
    bootstrap_threshold: float = -0.0070
    bootstrap_cap: int = 35
    daughters: int | None = None
    least_labeled_share: float = 0

    def uses(self, part: Literal["dpd", "pim", "bst"]) -> bool:
        return part in self.strategy.split("-")

    def lasting(self, epochs: int) -> Settings:
        """The same schedule, stretched or squeezed."""
        timed = {
            name: getattr(self, name) * epochs / self.epochs
            for name in ("warmup", "pi_ramp", "bootstrap_start")
        }
        return replace(self, epochs=epochs, **timed)


# The paper's settings for DPD-PiM-BST on WikiHan with 10% of the labels.
_PUBLISHED = {
    "transformer": Settings("transformer"),
    "gru": Settings(
        "gru",
        dropout=(0.25, 0.15),
        rate=8.1e-4,
        epochs=253,
        warmup=27,
        weights=(0.54, 1.47, 0.55, 0.64, 0.39),
        pi_scale=181.7,
        pi_ramp=23,
        bootstrap_start=24,
        bootstrap_threshold=-0.0053,
        bootstrap_cap=49,
    ),
}


def preset_settings(architecture: Architecture, strategy: Strategy, preset: Preset) -> Settings:
    published = replace(_PUBLISHED[architecture], strategy=strategy)
    if preset == "published":
        return published
    return replace(
        published,
        embedding=64,
        hidden=(96, 64),
        heads=4,
        feed_forward=128,
        bridge=(128, 128),
        dropout=(0.2, 0.2),
        rate=0.004,
        epochs=80,
        warmup=4,
        pi_ramp=12,
        bootstrap_start=20,
        bootstrap_threshold=-0.05,
        bootstrap_cap=50,
        daughters=3,
        least_labeled_share=0.1,
    )
