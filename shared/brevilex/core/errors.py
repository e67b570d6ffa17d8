"""The ways in which an analysis stops without it being a bug."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's data or options cannot be used. The message names the cause and the remedy."""


class CancelledError(Exception):
    """The user stopped the run."""


class ServerError(Exception):
    """A remote call failed for a reason other than its input."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Finish a message about an unknown name with the nearest valid one, or with all of them."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(wrong, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}."


def refuse_options(reason: str, **given: object) -> None:
    """Stop at the first option that was given, where none applies."""
    for name, is_given in given.items():
        if is_given:
            raise InputError(f"--{name.replace('_', '-')} {reason}.")
