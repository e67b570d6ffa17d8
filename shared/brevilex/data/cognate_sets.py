"""What a file of cognate sets is read into."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from brevilex.core.parameters import Setting
from brevilex.data.profiles import Profile
from brevilex.data.reading import Reading
from brevilex.data.settings import FileSettings, Notation
from brevilex.data.sources import Source

Form = tuple[str, ...]
MAX_FORM_LENGTH = 40


class CognateSettings(FileSettings, total=False):
    notation: Annotated[
        Notation | None,
        Setting("A form's sounds are its characters, its IPA segments, or whatever spaces separate."),
    ]
    profile: Annotated[
        Source | None,
        Setting("An orthography profile (Grapheme, IPA) for the forms that have no spaces between sounds."),
    ]


@dataclass(frozen=True)
class CognateSet:
    """A set without `protoforms` is unlabeled. Several forms in one language are variants or synonyms."""

    id: str
    protoforms: tuple[Form, ...]
    reflexes: Mapping[str, tuple[Form, ...]]
    notes: Mapping[str, str] = field(default_factory=dict)
    asked: tuple[str, ...] = field(default=(), compare=False)
    """The languages whose form is written as a question mark."""

    @property
    def gloss(self) -> str | None:
        titles = (title for title in self.notes if re.search("gloss|concept|meaning|translat", title.lower()))
        return next((self.notes[title] for title in titles if self.notes[title]), None)

    def accepts(self, protoform: Form) -> bool:
        """Whether this is one of the set's proto-forms, however it is cut into sounds."""
        return "".join(protoform) in map("".join, self.protoforms)


@dataclass(frozen=True)
class Cognates:
    """`spaced` says whether the user or a `profile`, not the segmenter, cut most of the forms into sounds."""

    sets: Sequence[CognateSet]
    proto: str | None
    languages: Sequence[str]
    spaced: bool
    reading: Reading
    profile: Profile | None = None


@dataclass(frozen=True)
class Choice:
    """Which of a file's languages are wanted.

    Attributes:
        proto: The ancestor's name. By default it is the one that matches `proto_pattern` or has asterisks.
        languages: The daughters' names. By default, all that there are.
        optional: A name that the file lacks is no error, as when the names come from a trained model.
        insists_on_proto: The user gave `proto`, so it must be found even if `optional`.
        needs_ancestor: A file in which none can be found is an error, unless `optional`.
        profile: That of a trained model, unless the settings give a profile or a notation.
    """

    proto: str | None = None
    languages: Sequence[str] | None = None
    optional: bool = False
    insists_on_proto: bool = False
    needs_ancestor: bool = True
    proto_pattern: str = r"proto|reconstruct"
    profile: Profile | None = None
