"""The account of a reading: every row is used, merged or rejected."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from brevilex.core.errors import InputError
from brevilex.data.settings import FileSettings

SHOWN_PROBLEMS = 50


class BadCellError(ValueError):
    """Why a row is rejected."""


class NoUsableRowError(InputError):
    """Carries the `reading`, so that every problem can still be listed."""

    def __init__(self, message: str, reading: Reading | None = None) -> None:
        super().__init__(message)
        self.reading = reading


@dataclass
class Reading:
    name: str
    format: str
    rows: int = 0
    merged: list[int] = field(default_factory=list)
    """Lines that repeat an earlier one."""
    rejected: dict[int, str] = field(default_factory=dict)
    """Each bad line's first fault."""
    warnings: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    roles: dict[str, int] = field(default_factory=dict)
    """Each role's place among the columns' `titles`."""
    beside: Reading | None = None
    """That of a second table which the rows depend on, as CLDF's forms do on its cognate judgments."""

    @property
    def used(self) -> int:
        return self.rows - len(self.merged) - len(self.rejected)

    def reject(self, line: int, cause: str) -> None:
        self.rejected.setdefault(line, cause)

    def warn(self, message: str) -> None:
        self.warnings.append(f"{self.name}: {message}")

    def finish(self, settings: FileSettings) -> None:
        """Stop with all the problems at once or, if bad rows may be skipped, pass them on as a warning."""
        if self.rejected:
            bad = sorted(self.rejected)
            problems = [f"  {self.name}, line {line}: {self.rejected[line]}" for line in bad[:SHOWN_PROBLEMS]]
            if len(bad) > SHOWN_PROBLEMS:
                problems.append(f"  and {len(bad) - SHOWN_PROBLEMS:,} more")
            listing = "\n".join(problems)
            count = f"{len(bad):,} of {self.rows:,} rows"
            if not self.used:
                raise NoUsableRowError(f"{self.name} has no row that can be used:\n{listing}", self)
            if not settings.get("skip_bad_rows"):
                raise InputError(
                    f"{self.name}: {count} cannot be used:\n{listing}\n"
                    "Correct them, or leave them out with --skip-bad-rows."
                )
            self.warn(f"left out {count}:\n{listing}")
        if self.merged:
            count = f"{len(self.merged):,} of {self.rows:,} rows"
            self.warn(f"merged {count}, as repeats of earlier ones ({name_lines(self.merged)}).")
        if "context" in settings:
            for message in self.warnings:
                settings["context"].warn(message)


def name_lines(lines: Iterable[int]) -> str:
    """`line 4`, or `lines 4, 9, 12, …`."""
    lines = list(lines)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:5]))}{', …' * (len(lines) > 5)}"
