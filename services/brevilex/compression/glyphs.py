"""Apply a measure to each glyph of an image, a folder, an archive or a font."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

from brevilex.compression.fonts import FONT_STARTS, draw_font
from brevilex.compression.image_files import identify, image_files
from brevilex.compression.ink import BadImageError, Mask, Polarity, find_ink
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range, Setting, Settings
from brevilex.data.sources import File, Source, load

SHOWN_PROBLEMS = 20
# The share of the images, and their least number, that settle the polarity of the doubtful ones.
MAJORITY, MIN_MAJORITY = 0.75, 3
_DOUBT = "it has no margin or much ink, so it could be its own negative; give --ink dark or --ink light"


class GlyphSettings(Settings, total=False):
    ink: Annotated[
        Polarity | None,
        Setting(
            "Whether the ink is darker or lighter than its ground, or all that is not transparent. By "
            "default it is recognized in each image, and an ambiguous one is refused."
        ),
    ]
    names: Annotated[
        str | None,
        Setting(
            "How file names give the character and its stage, such as {id}_{stage}_*. By default a file's "
            "name is the character, and its folder the stage."
        ),
    ]
    characters: Annotated[
        str | None, Setting("Of a font, the characters to draw; by default all its letters.")
    ]
    face: Annotated[int | None, Range(0, 1000), Setting("Of a font collection, the face's number, from 0.")]
    skip_bad_images: Annotated[
        bool, Setting("Leave out blank, damaged or ambiguous images, instead of stopping.", False)
    ]


@dataclass(frozen=True)
class Measured[Outcome]:
    image: str
    id: str
    stage: str | None
    outcome: Outcome


class _Trial[Outcome](NamedTuple):
    outcome: Outcome
    polarity: Polarity
    is_doubtful: bool


def measure_glyphs[Outcome](
    source: Source, settings: GlyphSettings, measure: Callable[[Mask], Outcome], label: str
) -> list[Measured[Outcome]]:
    """Apply `measure` to the ink of each glyph."""
    loaded, context = load(source), settings["context"]
    is_font = isinstance(loaded, File) and loaded.data.startswith(FONT_STARTS)
    for option in ("ink", "names") if is_font else ("characters", "face"):
        if settings.get(option) is not None:
            raise InputError(
                f"--{option} does not apply to {loaded.name}, which is {'a' if is_font else 'not a'} font."
            )
    if isinstance(loaded, File) and is_font:
        images = draw_font(loaded, settings.get("characters"), settings.get("face"), context)
        identities: dict[str, tuple[str, str | None]] = {name: (name, None) for name in images}
    else:
        images = image_files(loaded, context)
        identities = identify(list(images), settings.get("names"))

    problems: dict[str, str] = {}

    def attempt(given: Polarity | None, name: str) -> _Trial[Outcome] | None:
        try:
            ink = find_ink(images[name], given)
        except BadImageError as error:
            problems[name] = str(error)
            return None
        return _Trial(measure(ink.mask), ink.polarity, ink.is_doubtful)

    def attempts(given: Polarity | None, names: list[str]) -> dict[str, _Trial[Outcome]]:
        trials = context.map(partial(attempt, given), names, label)
        return {name: trial for name, trial in zip(names, trials, strict=True) if trial is not None}

    trials = attempts("light" if is_font else settings.get("ink"), list(images))
    # A closely cropped 口 or H looks like its own negative; only the other images can tell.
    usual = _usual_polarity([trial.polarity for trial in trials.values()])
    odd = [name for name, trial in trials.items() if trial.is_doubtful and trial.polarity != usual]
    if usual is None:
        problems |= dict.fromkeys(odd, _DOUBT)
    elif odd:
        trials |= attempts(usual, odd)
        context.warn(
            f"{loaded.name}: the ink of {len(odd):,} unclear images ({', '.join(odd[:5])}) was taken to "
            f"be {usual}, as in most others."
        )
    if problems:
        lines = [f"\n  {name}: {problems[name]}" for name in sorted(problems)[:SHOWN_PROBLEMS]]
        listing = (
            f"{loaded.name}: {len(problems):,} of {len(images):,} images cannot be used:{''.join(lines)}"
        )
        if len(problems) == len(images):
            raise InputError(listing)
        if not settings.get("skip_bad_images"):
            raise InputError(f"{listing}\nCorrect them, or leave them out with --skip-bad-images.")
        context.warn(listing)
    return [
        Measured(name, *identities[name], trials[name].outcome) for name in images if name not in problems
    ]


def _usual_polarity(polarities: list[Polarity]) -> Polarity | None:
    counts = Counter(polarity for polarity in polarities if polarity != "opaque")
    least = max(MIN_MAJORITY, MAJORITY * counts.total())
    return next((polarity for polarity, count in counts.items() if count >= least), None)
