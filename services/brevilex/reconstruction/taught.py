"""Knowing a model's training sets again in another file, so that it is never scored on them.

IDs change when a table is sorted or exported, so the words count too. But homophones have the same words,
and are fair tests: they differ in their glosses, or in IDs that are names and not serial numbers.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from brevilex.data.cognates import CognateSet


class _Record(NamedTuple):
    id: str
    id_is_name: bool
    gloss: str | None
    protoforms: list[str]
    reflexes: list[str]
    """Each as language and form, with a tab between."""

    def clues(self) -> list[str]:
        """Two records of one set share at least one of these."""
        return [f"id {self.id}", *([f"gloss {self.gloss}"] if self.gloss else []), *self.reflexes]

    def is_same_word(self, other: _Record, languages: set[str]) -> bool:
        """Given that their proto-forms agree. Only the `languages` that both files have are compared."""
        if self.id == other.id or (self.gloss and self.gloss == other.gloss):
            return True
        if (self.gloss and other.gloss) or (self.id_is_name and other.id_is_name):
            return False
        ours, theirs = (
            {word for word in one.reflexes if _language(word) in languages} for one in (self, other)
        )
        # Reflexes and variants may have been added or left out.
        return ours <= theirs or theirs <= ours


@dataclass(frozen=True)
class Taught:
    records: Sequence[_Record]

    @classmethod
    def of(cls, *files: Sequence[CognateSet]) -> Taught:
        return cls([record for sets in files for record in _records(sets)])

    @classmethod
    def from_json(cls, stored: Iterable[Mapping[str, Any]]) -> Taught:
        return cls([_Record(**record) for record in stored])

    def to_json(self) -> list[dict[str, Any]]:
        return [record._asdict() for record in self.records]

    def answers(self, sets: Sequence[CognateSet]) -> dict[str, list[str]]:
        """By ID, the proto-forms of the taught sets that each of these may be."""
        by_key: dict[str, list[_Record]] = {}
        for record in self.records:
            for key in record.clues():
                by_key.setdefault(key, []).append(record)
        languages = {_language(word) for record in self.records for word in record.reflexes}
        languages &= {name for one in sets for name in one.reflexes}
        answers = {}
        for new in _records(sets):
            similar = {id(old): old for key in new.clues() for old in by_key.get(key, ())}
            if forms := {
                form
                for old in similar.values()
                if old.is_same_word(new, languages)
                for form in old.protoforms
            }:
                answers[new.id] = sorted(forms)
        return answers


def untaught(sets: Sequence[CognateSet], answers: Mapping[str, Sequence[str]]) -> list[CognateSet]:
    """The sets with a proto-form that is not among the `Taught.answers`."""
    return [
        one
        for one in sets
        if one.protoforms and not any(one.accepts((form,)) for form in answers.get(one.id, ()))
    ]


def _language(reflex: str) -> str:
    return reflex.partition("\t")[0]


def _records(sets: Sequence[CognateSet]) -> list[_Record]:
    stems = {re.sub(r"[\W\d_]", "", one.id) for one in sets} - {""}
    return [
        _Record(
            one.id,
            2 * len(stems) > len(sets),
            one.gloss and one.gloss.casefold(),
            ["".join(form) for form in one.protoforms],
            [f"{name}\t{''.join(form)}" for name, forms in sorted(one.reflexes.items()) for form in forms],
        )
        for one in sets
    ]
