"""Turn glyph images into stroke sequences, for scripts that have no stroke data."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from brevilex.compression.agreement import MIN_CHARACTERS, agreement
from brevilex.compression.complexity import REFERENCES, thinned_complexity
from brevilex.compression.glyphs import GlyphSettings, Measured, measure_glyphs
from brevilex.compression.ink import Mask
from brevilex.compression.listings import long_listing
from brevilex.compression.strokes import Stroke, trace_strokes
from brevilex.core.errors import InputError
from brevilex.data.scripts import Script, Symbols, read_script
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.report import PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

ROWS, COLUMNS = 3, 6
_METHOD = (
    "Each glyph is scaled and thinned to a skeleton. Branches that run straight on through a junction are "
    "joined, and lines are cut where a pen that moves rightwards or downwards would have to turn back. A "
    "stroke is straight (→ ↘ ↓ ↙) or bent: ↴ starts rightwards, ↳ ends rightwards, and ↲ is any other. The "
    "glyph is divided at its widest gaps, and its parts are written left before right and top before bottom.",
    "This is an approximation. An image does not show where the pen was lifted or in what order it moved, "
    "and a change of writing tool or image source changes the tracing too. Compare traced scripts only with "
    "other traced scripts.",
)


@dataclass(kw_only=True, eq=False, repr=False)
class Traced(Result):
    """`learn`, `parse` and `compare` take this result as a corpus. `paths` has each stroke's points."""

    images: int
    mean_strokes: float
    strokes: pl.DataFrame
    paths: pl.DataFrame
    agreement: pl.DataFrame | None

    def report(self) -> Report:
        finding = f"{self.images:,} glyphs were traced, with {self.mean_strokes:.1f} strokes on average."
        caption = "Tracings from across the set. Each stroke's number stands near its start."
        drawing = Figure("tracings", caption, partial(_draw, result=self), (6.5, 3.8))
        sections = [Section("The tracings", [drawing, long_listing("Each glyph.", self.strokes)])]
        if self.agreement is None:
            finding += " The strokes are an approximation, unchecked against known ones."
        else:
            best = self.agreement.sort("similarity", maintain_order=True).row(-1, named=True)
            where = f" of {best['stage']}, the closest stage" if self.agreement.height > 1 else ""
            finding += (
                f" On {best['characters']:,} known characters{where}, the stroke counts correlate at "
                f"{best['count_r']:.2f}, and the sequences have a similarity of {best['similarity']:.2f} "
                f"({best['control_similarity']:.2f} against other characters)."
            )
            explanation = (
                "The counts of traced and known strokes are compared by their correlation, the share that "
                "are equal and their mean difference. Similarity is 1 minus the edit distance over the "
                "longer length, with its 95% interval. For it, the known types are translated into traced "
                "ones by a key fitted to the other half of the characters. The control takes another "
                "character with about as many strokes."
            )
            sections.insert(
                0, Section("Agreement with known strokes", [explanation, Listing("", self.agreement)])
            )
        return Report("Strokes traced from images", finding, sections, _METHOD, REFERENCES)


@analysis
def trace(images: Source, *, known: Source | None = None, **settings: Unpack[GlyphSettings]) -> Traced:
    """Trace glyph images into stroke sequences, as an approximation.

    Args:
        images: An image, a folder or a zip or tar archive of them, or a font.
        known: True strokes of at least 20 of the characters, to measure the agreement. The tracer never sees
            them.
    """

    def measure(ink: Mask) -> tuple[list[Stroke], float]:
        return trace_strokes(ink), thinned_complexity(ink)

    script = None if known is None else read_script(known, {"context": settings["context"]})
    glyphs = measure_glyphs(images, settings, measure, "Tracing")
    strokes = pl.DataFrame(
        [(g.id, g.stage, " ".join(_kinds(g)), len(_kinds(g)), g.outcome[1], g.image) for g in glyphs],
        schema={"id": str, "stage": str, "strokes": str, "count": int, "perimetric": float, "image": str},
        orient="row",
    )
    paths = [
        (glyph.image, number, " ".join(f"{x:.3f},{y:.3f}" for x, y in stroke.points.tolist()))
        for glyph in glyphs
        for number, stroke in enumerate(glyph.outcome[0], 1)
    ]
    return Traced(
        images=len(glyphs),
        mean_strokes=len(paths) / len(glyphs),
        strokes=strokes.drop("stage") if glyphs[0].stage is None else strokes,
        paths=pl.DataFrame(paths, schema=["image", "stroke", "points"], orient="row"),
        agreement=None if script is None else _agreement_table(glyphs, script),
    )


def _kinds(glyph: Measured[tuple[list[Stroke], float]]) -> Symbols:
    return tuple(stroke.kind for stroke in glyph.outcome[0])


def _agreement_table(glyphs: list[Measured[tuple[list[Stroke], float]]], script: Script) -> pl.DataFrame:
    known = dict(zip(script.ids, script.sequences, strict=True))
    stages = defaultdict(list)
    for glyph in glyphs:
        if glyph.id in known:
            stages[glyph.stage or "all"].append(glyph)
    rows = [
        {"stage": stage, **agreement(list(map(_kinds, members)), [known[g.id] for g in members])._asdict()}
        for stage, members in stages.items()
        if len(members) >= MIN_CHARACTERS
    ]
    if not rows:
        raise InputError(
            f"{script.reading.name} has fewer than {MIN_CHARACTERS} of the traced characters, such as "
            f"{glyphs[0].id!r}. --names says which part of a file's name is the character."
        )
    return pl.DataFrame(rows)


def _draw(canvas: Canvas, result: Traced) -> None:
    box = {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
    shown = np.unique(np.linspace(0, result.images - 1, ROWS * COLUMNS).astype(int))
    for place, row in enumerate(shown.tolist()):
        glyph, axes = result.strokes.row(row, named=True), canvas.add_subplot(ROWS, COLUMNS, place + 1)
        for number, text in enumerate(result.paths.filter(image=glyph["image"])["points"], 1):
            x, y = np.array([point.split(",") for point in text.split()], np.float64).T
            color = PALETTE[(number - 1) % len(PALETTE)]
            axes.plot(x, y, color=color, linewidth=1.5)
            # A little way along, since two strokes often start at one point.
            along = min(0.5, 0.15 / max(0.01, np.hypot(x[1] - x[0], y[1] - y[0])))
            at_x, at_y = (values[0] + along * (values[1] - values[0]) for values in (x, y))
            axes.text(at_x, at_y, str(number), color=color, fontsize=6, ha="center", va="center", bbox=box)
        axes.set_title(f"{glyph['id'][:10]} {glyph.get('stage', '')[:12]}", fontsize=8)
        axes.set(xlim=(-0.08, 1.08), ylim=(1.08, -0.08), aspect="equal")
        axes.set_axis_off()
