"""An artificial language family, whose proto-forms and sound changes are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from brevilex.data.cognates import CognateSet, Form

PROTO = "Proto-Artificial"
_ONSETS = "t k m n p s l r b d ɡ w h ŋ"
_VOWELS = "a i u e o"
_CODAS = "n k t s m"


@dataclass(frozen=True)
class SoundChange:
    """`sources > targets / before _ after`. Sounds are separated by spaces; `#` is an edge, `∅` a loss."""

    sources: str
    targets: str
    before: str = ""
    after: str = ""

    def apply(self, form: Form) -> Form:
        outcomes = dict(zip(self.sources.split(), self.targets.split(), strict=True))
        padded = ("#", *form, "#")
        changed = [
            outcomes.get(sound, sound)
            if (not self.before or before in self.before.split())
            and (not self.after or after in self.after.split())
            else sound
            for before, sound, after in zip(padded, form, padded[2:], strict=False)
        ]
        return tuple(sound for sound in changed if sound != "∅")


# Every daughter merges or loses something, so that none of them alone gives the proto-form away.
SOUND_CHANGES: Mapping[str, Sequence[SoundChange]] = {
    "Coastal": (
        SoundChange("k ɡ", "t͡ʃ d͡ʒ", after="i e"),
        SoundChange("e o", "i u"),
        SoundChange("h l", "∅ r"),
        SoundChange("k t", "ʔ ʔ", after="#"),
    ),
    "Highland": (
        SoundChange("p t k", "b d ɡ", before=_VOWELS, after=_VOWELS),
        SoundChange("i u e", "∅ ∅ ə", after="#"),
        SoundChange("w ŋ", "v n"),
    ),
    "Island": (
        SoundChange(_CODAS, "∅ ∅ ∅ ∅ ∅", after="#"),
        SoundChange("h s p b d ɡ", "∅ h f p t k"),
    ),
    "Lakeside": (
        SoundChange("t", "s", after="i"),
        SoundChange("a o", "o u"),
        SoundChange("m n", "ŋ ŋ", after="#"),
        SoundChange("d", "r", before=_VOWELS),
    ),
    "Valley": (
        SoundChange("p t k b d ɡ", "pʰ tʰ kʰ p t k", before="#"),
        SoundChange("a e o", "ə ə ə", after="#"),
        SoundChange("r w", "l b"),
    ),
}


@dataclass(frozen=True)
class ArtificialFamily:
    truth: Sequence[CognateSet]
    """Every set with its proto-form."""
    sets: Sequence[CognateSet]
    """The same, as a linguist would have them: only some with a proto-form."""


def artificial_family(
    size: int = 300, *, labeled: int = 75, attested: float = 0.7, seed: int = 0
) -> ArtificialFamily:
    """Random words, passed through `SOUND_CHANGES`. A daughter keeps a word with probability `attested`."""
    rng = np.random.default_rng(seed)

    def draw(sounds: str) -> str:
        choices = sounds.split()
        frequencies = 1 / np.arange(3, len(choices) + 3)
        return str(rng.choice(choices, p=frequencies / frequencies.sum()))

    truth: dict[Form, CognateSet] = {}
    while len(truth) < size:
        syllables = 2 if rng.random() < 0.75 else 3
        coda = [_CODAS] if rng.random() < 0.4 else []
        protoform = tuple(map(draw, [_ONSETS, _VOWELS] * syllables + coda))
        reflexes = {
            language: (descend(protoform, language),) for language in SOUND_CHANGES if rng.random() < attested
        }
        if len(reflexes) > 1 and protoform not in truth:
            number = len(truth) + 1
            gloss = {"Gloss": f"artificial word {number}"}
            truth[protoform] = CognateSet(str(number), (protoform,), reflexes, gloss)
    sets = list(truth.values())
    return ArtificialFamily(sets, sets[:labeled] + [replace(one, protoforms=()) for one in sets[labeled:]])


def descend(protoform: Form, language: str) -> Form:
    for change in SOUND_CHANGES[language]:
        protoform = change.apply(protoform)
    return protoform


def as_table(sets: Sequence[CognateSet]) -> pl.DataFrame:
    """A wide table, as the analyses read it."""

    def cell(forms: Sequence[Form]) -> str | None:
        return ", ".join(map(" ".join, forms)) or None

    rows = [
        {"ID": one.id, **one.notes, PROTO: cell(one.protoforms)}
        | {language: cell(one.reflexes.get(language, ())) for language in SOUND_CHANGES}
        for one in sets
    ]
    return pl.DataFrame(rows, dict.fromkeys(rows[0], pl.String))


def with_questions(table: pl.DataFrame, languages: Sequence[str]) -> pl.DataFrame:
    """A query for the forms that these languages lack."""
    return table.with_columns(pl.col(languages).fill_null("?"))
