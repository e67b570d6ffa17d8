"""The limits on a family's size, and what every analysis checks before it learns from one."""

from collections import Counter
from collections.abc import Sequence

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.cognates import Choice, Cognates, CognateSet, CognateSettings, read_cognates
from brevilex.data.sources import Source
from brevilex.reconstruction.proposals import listed

MAX_SETS = 50_000
MAX_LANGUAGES = 100
MAX_PROTO_SOUNDS = 400
MAX_DAUGHTER_SOUNDS = 10_000
FEW_LABELS = 30


def read_like_training(
    source: Source, settings: CognateSettings, choice: Choice, spaced: bool, *, proto_suffices: bool = False
) -> Cognates:
    read = read_cognates(source, settings, choice)
    name = read.reading.name
    if not any(one.reflexes or (proto_suffices and one.protoforms) for one in read.sets):
        raise InputError(f"{name} has no form in the model's languages: {', '.join(choice.languages or ())}.")
    _check_size(name, "sets", len(read.sets), MAX_SETS)
    if read.spaced != spaced:
        settings["context"].warn(
            f"Of {name} and the training data, only one has spaces between sounds. If they are cut "
            "differently, as at diphthongs and affricates, accuracy suffers."
        )
    return read


def check_limits(name: str, sets: Sequence[CognateSet]) -> None:
    proto_sounds = {sound for one in sets for form in one.protoforms for sound in form}
    sounds = {(key, s) for one in sets for key, forms in one.reflexes.items() for form in forms for s in form}
    _check_size(name, "sets", len(sets), MAX_SETS)
    _check_size(name, "languages", len({language for language, _ in sounds}), MAX_LANGUAGES)
    _check_size(name, "different proto-sounds", len(proto_sounds), MAX_PROTO_SOUNDS)
    _check_size(name, "sounds in its daughters' inventories together", len(sounds), MAX_DAUGHTER_SOUNDS)


def _check_size(name: str, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{name} has {count:,} {what}, which is over the limit of {limit:,}.")


def usable_sets(read: Cognates, context: Context) -> list[CognateSet]:
    name, sets = read.reading.name, [one for one in read.sets if one.reflexes]
    labeled = [one for one in sets if one.protoforms]
    if not sets:
        advice = " ".join(read.reading.warnings)
        raise InputError(f"{name} has no form in a daughter language. Name them with --languages. {advice}")
    if not labeled:
        raise InputError(
            f"{name} has no set with both a reflex and a form in {read.proto}, so there is nothing to "
            f"learn from. Reconstruct {FEW_LABELS} or more sets by hand, covering as many sounds as you can."
        )
    check_limits(name, sets)
    if bare := [one.id for one in read.sets if one.protoforms and not one.reflexes]:
        context.warn(f"A proto-form without a reflex teaches nothing, and was left out: {listed(bare)}.")
    taught = Counter(language for one in labeled for language in one.reflexes)
    if untaught := [language for language in read.languages if not taught[language]]:
        context.warn(f"No set with a proto-form has a reflex in {listed(untaught)}.")
    return sets
