"""How a file's forms were cut into sounds, kept so that the files that follow it are cut the same way."""

from dataclasses import dataclass, replace

from brevilex.data.cognates import Choice, Cognates, CognateSettings
from brevilex.data.profiles import Profile
from brevilex.data.settings import Notation


@dataclass(frozen=True)
class Spelling:
    notation: Notation | None = None
    profile: Profile | None = None

    def applied(self, settings: CognateSettings, choice: Choice) -> tuple[CognateSettings, Choice]:
        """The arguments for reading cognates in this spelling, unless the settings name another."""
        if settings.get("notation") or settings.get("profile") is not None:
            return settings, choice
        return {**settings, "notation": self.notation}, replace(choice, profile=self.profile)

    def as_used(self, read: Cognates, settings: CognateSettings) -> Spelling:
        """This spelling, or the one by which the settings overruled it."""
        return Spelling(None if read.profile else settings.get("notation") or self.notation, read.profile)
