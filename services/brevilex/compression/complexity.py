"""Perimetric complexity: a glyph's squared perimeter over its ink, scaled so that a disc has 1."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.compression.glyphs import GlyphSettings, measure_glyphs
from brevilex.compression.ink import Mask, fit
from brevilex.compression.listings import long_listing
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Arrays, Result
from brevilex.stats.intervals import mean_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

SIDE = 300
THUMBNAIL_SIDE = 64
EXAMPLES = 8
REFERENCES = (
    "Han, Kelly, Winters & Kemp (2022). Simplification is not dominant in the evolution of Chinese "
    "characters. Open Mind 6.",
    "Pelli, Burns, Farell & Moore-Page (2006). Feature detection and letter identification. Vision "
    "Research 46.",
)


def pelli_complexity(ink: Mask) -> float:
    """The perimeter is a third of the outline, thickened to three pixels, which evens out its slopes."""
    padded = np.pad(ink, 3)
    tall = padded | np.roll(padded, 1, 0) | np.roll(padded, -1, 0)
    outline = (tall | np.roll(tall, 1, 1) | np.roll(tall, -1, 1)) & ~padded
    thick = np.any([np.roll(outline, step, axis) for step in (1, -1) for axis in (0, 1)], axis=0)
    return float((np.count_nonzero(thick) / 3) ** 2 / (4 * math.pi * np.count_nonzero(ink)))


def thinned_complexity(ink: Mask) -> float:
    """Of the glyph's skeleton at a standard size, so that neither pen nor resolution matters."""
    from brevilex.compression.pixels import thin

    for _ in range(2):
        ink = thin(fit(ink, SIDE))
    return pelli_complexity(ink)


@dataclass(kw_only=True, eq=False, repr=False)
class Perimetric(Result):
    """`stages` has the mean of each stage, if the images have stages."""

    images: int
    mean_complexity: float
    mean_complexity_low: float
    mean_complexity_high: float
    glyphs: pl.DataFrame
    stages: pl.DataFrame | None
    examples: Arrays

    def report(self) -> Report:
        finding = f"The perimetric complexity is {self.mean_complexity:.1f}."
        if self.images > 1:
            finding = (
                f"The mean perimetric complexity of {self.images:,} glyphs is {self.mean_complexity:.1f} "
                f"(95% interval {self.mean_complexity_low:.1f} to {self.mean_complexity_high:.1f})."
            )
        if self.stages is not None:
            ranked = self.stages.sort("mean_complexity").select("stage", "mean_complexity")
            (simplest, least), (richest, most) = ranked.row(0), ranked.row(-1)
            if simplest != richest:
                finding += f" The means run from {least:.1f} ({simplest}) to {most:.1f} ({richest})."
        caption = "What was taken for ink, from the simplest glyph to the most complex."
        blocks: list[Figure | Listing] = [
            Figure("examples", caption, partial(_draw_examples, result=self), (6.5, 1.3)),
            Figure(
                "complexity",
                "The glyphs' complexities."
                + ("" if self.stages is None else " A box has the middle half of a stage, and its median."),
                partial(_draw_spread, glyphs=self.glyphs),
                (6.5, 2.8),
            ),
            *([] if self.stages is None else [Listing("Means, with 95% intervals.", self.stages)]),
            long_listing("Each glyph.", self.glyphs),
        ]
        method = (
            "Perimetric complexity is P² / (4πA), for perimeter P and ink area A: 1 for a disc and 1.27 "
            "for a square. Ink is told from ground by transparency or by Otsu's threshold, and P is "
            "estimated after Pelli et al. "
        ) + (
            f"After Han et al., each glyph is first cropped, scaled to {SIDE} pixels and thinned to a "
            "skeleton, twice over. The measure then mostly follows the length of the lines, and rough "
            "edges raise it."
            if self.options.get("thin", True)
            else "The images are measured as they are, so a thinner pen gives a higher value."
        )
        return Report("Perimetric complexity", finding, [Section("The glyphs", blocks)], [method], REFERENCES)


@analysis
def perimetric(images: Source, *, thin: bool = True, **settings: Unpack[GlyphSettings]) -> Perimetric:
    """Measure the visual complexity of glyphs.

    Args:
        images: An image, a folder or a zip or tar archive of them, or a font.
        thin: Scale each glyph and thin it to a skeleton first, as Han et al. (2022) do. Without that, a
            thinner pen gives a higher value, and a square has 1.29.
    """

    def measure(ink: Mask) -> tuple[float, NDArray[np.uint8]]:
        small = fit(ink, THUMBNAIL_SIDE)
        margins = [(gap // 2, gap - gap // 2) for gap in max(small.shape) - np.array(small.shape)]
        thumbnail = np.packbits(np.pad(small, margins), axis=1)
        return thinned_complexity(ink) if thin else pelli_complexity(ink), thumbnail

    measured = measure_glyphs(images, settings, measure, "Measuring")
    glyphs = pl.DataFrame(
        [(glyph.image, glyph.outcome[0], glyph.id, glyph.stage) for glyph in measured],
        schema={"image": str, "complexity": float, "id": str, "stage": str},
        orient="row",
    )
    values = glyphs["complexity"].to_numpy()
    shown = values.argsort(kind="stable")[np.unique(np.linspace(0, len(values) - 1, EXAMPLES).astype(int))]
    stages = [
        (stage, rows.height, rows["complexity"].mean(), *mean_interval(rows["complexity"]))
        for (stage,), rows in glyphs.drop_nulls("stage").group_by("stage", maintain_order=True)
    ]
    columns, interval = (
        ["stage", "images", "mean_complexity", "mean_complexity_low", "mean_complexity_high"],
        mean_interval(values),
    )
    return Perimetric(
        images=len(values),
        mean_complexity=values.mean(),
        mean_complexity_low=interval.low,
        mean_complexity_high=interval.high,
        glyphs=glyphs if stages else glyphs.drop("stage"),
        stages=pl.DataFrame(stages, schema=columns, orient="row") if stages else None,
        examples={"rows": shown, "ink": np.array([measured[row].outcome[1] for row in shown])},
    )


def _draw_examples(canvas: Canvas, result: Perimetric) -> None:
    for place, (row, ink) in enumerate(
        zip(result.examples["rows"].tolist(), result.examples["ink"], strict=True)
    ):
        axes = canvas.add_subplot(1, EXAMPLES, place + 1)
        axes.imshow(np.unpackbits(ink, axis=1), cmap="gray_r", vmin=0, vmax=1)
        axes.set_title(f"{result.glyphs['id'][row][:10]}\n{result.glyphs['complexity'][row]:.1f}", fontsize=8)
        axes.set_axis_off()


def _draw_spread(canvas: Canvas, glyphs: pl.DataFrame) -> None:
    axes = canvas.subplots()
    axes.set_xlabel("perimetric complexity (a disc has 1)")
    if "stage" not in glyphs.columns:
        axes.hist(glyphs["complexity"], bins=30)
        axes.set_ylabel("number of glyphs")
        return
    stages = glyphs.group_by("stage", maintain_order=True).agg("complexity").head(20)
    axes.boxplot(
        stages["complexity"].to_list(), orientation="horizontal", tick_labels=stages["stage"].to_list()
    )
    axes.invert_yaxis()
