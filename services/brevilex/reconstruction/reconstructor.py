"""A trained reconstructor: experts, and how much each one's opinion counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.reconstruction.calibration import Calibration, Judged, log_softmax_by_set
from brevilex.reconstruction.counting import Correspondences
from brevilex.reconstruction.encoding import Inventory, Reflexes, Words
from brevilex.reconstruction.experts import EXPERTS, Experts, judge
from brevilex.reconstruction.network import Network
from brevilex.reconstruction.search import propose
from brevilex.reconstruction.symbols import layouts

EVIDENCE = (*EXPERTS, "length")
# Fitted by conditional likelihood on WikiHan and Romance development data, and rounded.
DEFAULT_WEIGHTS = (1.2, 0.15, 0.14, 0.16, 0.2, 0.0)

_SETS_PER_SHARD = 64
_WORDS_PER_BATCH = 128


class Candidates(NamedTuple):
    """Proposed proto-forms, set by set."""

    words: Words
    evidence: NDArray[np.float64]
    """(word, kind), in the order of `EVIDENCE`."""
    evidence_before_em: NDArray[np.float64]


@dataclass(frozen=True)
class Reconstructor:
    panel: Sequence[Experts]
    """Their scores are averaged. The last, which is the best trained, proposes the candidates."""
    weights: Sequence[float] = DEFAULT_WEIGHTS
    before_em: Sequence[Experts] = ()
    """If EM trained the panel, the experts that saw only the labeled sets."""
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def inventory(self) -> Inventory:
        return self.correspondences.inventory

    @property
    def correspondences(self) -> Correspondences:
        return self.panel[0].correspondences

    def candidates(self, reflexes: Reflexes, context: Context, label: str) -> Candidates:
        def run(first: int) -> Candidates:
            shard = reflexes.take(slice(first, first + _SETS_PER_SHARD))
            words = propose(self.panel[-1], shard)
            evidence = _evidence(self.panel, words, shard)
            earlier = _evidence(self.before_em, words, shard) if self.before_em else evidence
            return Candidates(words._replace(sets=words.sets + np.int32(first)), evidence, earlier)

        shards = context.map(run, range(0, len(reflexes.lengths), _SETS_PER_SHARD), label)
        words, evidence, earlier = zip(*shards, strict=True)
        return Candidates(self.inventory.join(words), np.vstack(evidence), np.vstack(earlier))

    def judged(self, candidates: Candidates) -> Judged:
        words, evidence, earlier = candidates
        return Judged(words.sets, evidence @ self.weights, earlier @ self.weights)

    def posterior(self, candidates: Candidates, sharpness: float = 1.0) -> NDArray[np.float64]:
        """Each candidate's probability among those of its set."""
        scores = (candidates.evidence * self.weights).sum(axis=1)
        return np.exp(log_softmax_by_set(sharpness * scores, candidates.words.sets))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"weights": np.array(self.weights), "correspondences": self.correspondences.table}
        calibration = self.calibration
        arrays["calibration"] = np.array(
            [*calibration.coefficients, calibration.usual_score, calibration.unlabeled]
        )
        for group, members in ("panel", self.panel), ("before_em", self.before_em):
            for index, experts in enumerate(members):
                for name, network in experts.networks.items():
                    arrays |= {
                        f"{group}.{index}.{name}.{part}": array for part, array in vars(network).items()
                    }
        return arrays

    @classmethod
    def from_arrays(cls, inventory: Inventory, arrays: Mapping[str, NDArray[Any]]) -> Reconstructor:
        """Kernels do not check their indices, so every shape is checked here."""
        correspondences = Correspondences(inventory, arrays["correspondences"])

        def members(group: str) -> list[Experts]:
            indices = sorted({int(key.split(".")[1]) for key in arrays if key.startswith(f"{group}.")})
            return [
                Experts(correspondences, {name: network(f"{group}.{index}.{name}") for name in EXPERTS})
                for index in indices
            ]

        def network(name: str) -> Network:
            return Network(*(arrays[f"{name}.{part.name}"] for part in fields(Network)))

        panel, before_em = members("panel"), members("before_em")
        *coefficients, usual_score, unlabeled = arrays["calibration"].tolist()
        expected = layouts(inventory)
        sizes = arrays["weights"].shape, len(coefficients)
        if (
            not panel
            or sizes != ((len(EVIDENCE),), len(Calibration.coefficients))
            or not all(experts.fit(expected) for experts in panel + before_em)
        ):
            raise ValueError("the parameters do not fit the inventory")
        return cls(
            panel, arrays["weights"].tolist(), before_em, Calibration(coefficients, usual_score, unlabeled)
        )


def _evidence(panel: Sequence[Experts], words: Words, reflexes: Reflexes) -> NDArray[np.float64]:
    batches = (
        words.take(slice(at, at + _WORDS_PER_BATCH)) for at in range(0, len(words.sets), _WORDS_PER_BATCH)
    )
    scores = np.vstack([judge(panel, batch, reflexes) for batch in batches])
    scores[:, EXPERTS.index("channel")] *= reflexes.trust()[words.sets]
    return np.column_stack([scores, words.lengths])
