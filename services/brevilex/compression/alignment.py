"""Cut several scripts down to matching inventories, since the compression ratio grows with a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.scripts import Script, Stage, Symbols

MIN_CHARACTERS = 4


@dataclass(frozen=True)
class Aligned:
    """A stage's characters, in the same order as every other stage's."""

    stage: Stage
    ids: list[str]
    sequences: list[Symbols]

    @classmethod
    def of(cls, stage: Stage, ids: list[str]) -> Aligned:
        sequence_of = dict(zip(stage.script.ids, stage.script.sequences, strict=True))
        return cls(stage, ids, [sequence_of[name] for name in ids])

    def form(self, name: str) -> str:
        return self.stage.forms.get(name) or name


def align_by_id(stages: Sequence[Stage], equivalents: Script | None) -> list[Aligned]:
    own_ids = [_own_ids(stage.script.ids, equivalents) for stage in stages]
    shared = sorted(set(own_ids[0]).intersection(*own_ids[1:]))
    remedy = "Name matching characters with --equivalents or, for unrelated scripts, give --align size."
    if len(shared) < MIN_CHARACTERS:
        raise InputError(
            f"The stages share {len(shared)} characters, and at least {MIN_CHARACTERS} are needed. {remedy}"
        )
    aligned = [
        Aligned.of(stage, [own[key] for key in shared]) for stage, own in zip(stages, own_ids, strict=True)
    ]
    # Two word lists share only what they spell alike, which would pass for a finding of no difference.
    if max(map(len, own_ids)) > len(shared) and all(a.sequences == aligned[0].sequences for a in aligned):
        raise InputError(
            f"The {len(shared):,} characters or words that the stages share are written alike in all of "
            f"them, so there is nothing to compare. {remedy}"
        )
    return aligned


def align_by_size(stages: Sequence[Stage], context: Context) -> list[Aligned]:
    """As many characters of each as the smallest has, drawn and paired at random."""
    size = min(len(stage.script.ids) for stage in stages)
    if size < MIN_CHARACTERS:
        raise InputError(f"A stage has only {size} characters, and at least {MIN_CHARACTERS} are needed.")
    aligned = []
    for stage in stages:
        ids = sorted(stage.script.ids)
        drawn = context.rng("align", stage.name).permutation(len(ids))[:size]
        aligned.append(Aligned.of(stage, [ids[row] for row in drawn]))
    return aligned


def _own_ids(ids: list[str], equivalents: Script | None) -> dict[str, str]:
    """From the names that the stages share to this stage's own.

    A stage is written in whichever side of the equivalents it has more of. Each character is matched
    at most once, since a repeat would compress for free.
    """
    own = {name: name for name in ids}
    if equivalents is None:
        return own
    pairs = sorted(zip(equivalents.ids, (others[0] for others in equivalents.sequences), strict=True))
    if sum((key in own) - (other in own) for key, other in pairs) >= 0:
        return own
    key_of = {other: key for key, other in reversed(pairs) if other in own}
    renamed = {key: other for other, key in key_of.items()}
    return {name: name for name in ids if name not in key_of} | renamed
