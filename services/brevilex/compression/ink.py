"""Which pixels of an image are the glyph."""

import io
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Shades = NDArray[np.uint8]
Polarity = Literal["dark", "light", "opaque"]

FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "BMP", "WEBP", "PPM")
MAX_PIXELS = 25_000_000
# The share of an image's border that the ground has where there is a margin.
MARGIN = 0.9
# A narrower range of shades, out of 256, is one tone.
ONE_TONE = 32
# The gap between two tones, in standard deviations. Halving mere grain gives 2.7, and a gradient 3.5.
DISTINCT = 4
# The share of its outline that a mark has against its ground, and not against the edge of a cut-out.
ENCLOSED = 0.75
# The share of its convex hull that a shard or a card fills, and that strokes do not. With their
# openings filled in, heavy strokes come closer.
SOLID, VERY_SOLID = 0.7, 0.9
# The least and the most of a shard that a glyph on it covers.
MARKED = (0.01, 0.25)


class BadImageError(ValueError):
    """Why an image cannot be used."""


class Ink(NamedTuple):
    mask: Mask
    polarity: Polarity
    is_doubtful: bool = False
    """Whether the image could as well be the negative of another glyph."""


def find_ink(data: bytes, given: Polarity | None) -> Ink:
    shade, opaque = _decode(data)
    is_cut_out = not opaque.all()
    if not opaque.any() or not (is_cut_out or np.ptp(shade)):
        raise BadImageError("it is blank")
    if is_cut_out and (given == "opaque" or np.ptp(shade[opaque]) < ONE_TONE):
        return Ink(opaque, "opaque")
    if given == "opaque":
        raise BadImageError("--ink opaque needs a transparent background, and it has none")
    if given is not None:
        return Ink(opaque & (_dark(shade, opaque) == (given == "dark")), given)
    return _on_cut_out(shade, opaque) if is_cut_out else _on_page(shade)


def _on_page(shade: Shades) -> Ink:
    """The ground has most of the border and most of the area; where these disagree, the clearer decides."""
    dark, border = _dark(shade, np.ones(shade.shape, bool)), np.ones(shade.shape, bool)
    border[1:-1, 1:-1] = False
    is_dark = dark[border].mean() + dark.mean() <= 1
    ink: Mask = dark == is_dark
    is_doubtful = bool(ink.mean() > 0.5 or ink[border].mean() > 1 - MARGIN)
    if not is_doubtful and _is_marked_shard(shade, ink):
        raise BadImageError(
            "it seems to show a glyph on a shard that lies on a page; crop it or make the page transparent, "
            "or give --ink if the whole shape is the glyph"
        )
    return Ink(ink, "dark" if is_dark else "light", is_doubtful)


def _is_marked_shard(shade: Shades, shape: Mask) -> bool:
    box = _box(shape)
    if shape[box].mean() < SOLID / 2:  # Not even a diamond, as for most glyphs.
        return False
    from brevilex.compression.pixels import patches

    outside = patches(~np.pad(shape[box], 1)) == 1
    shade, whole = shade[box], ~outside[1:-1, 1:-1]
    mark = _mark(shade, whole) if np.ptp(shade[whole]) >= ONE_TONE else None
    if mark is None or not MARKED[0] <= mark.mask[whole].mean() <= MARKED[1]:
        return False
    # The openings of a heavy 田 are marks too, but each is a blob, while a glyph's strokes branch.
    numbers = patches(mark.mask)
    largest = numbers == np.bincount(numbers[mark.mask]).argmax()
    return _solidity(largest) < SOLID and _solidity(whole) >= VERY_SOLID


def _on_cut_out(shade: Shades, opaque: Mask) -> Ink:
    """What is opaque is either strokes in several tones, or a shard with a glyph on it."""
    mark, is_solid = _mark(shade, opaque), _solidity(opaque) >= SOLID
    if is_solid and mark is not None:
        return mark
    # A mark that fills most of the strokes is their core, within a fringe.
    if not is_solid and (mark is None or mark.is_doubtful):
        return Ink(opaque, "opaque")
    raise BadImageError(
        "the cut-out shape may be the glyph (give --ink opaque), or have a glyph on it (--ink dark or light)"
    )


def _mark(shade: Shades, shape: Mask) -> Ink | None:
    """The tone of a shape that its other tone surrounds, if there are two."""
    dark = shape & _dark(shade, shape)
    light = shape & ~dark
    spread = np.sqrt(sum(shade[tone].var() * tone[shape].mean() for tone in (dark, light)))
    shared = (_outline(dark) + _outline(light) - _outline(shape)) / 2
    inner = min(dark, light, key=_outline)
    if shade[light].mean() - shade[dark].mean() < DISTINCT * spread or shared < ENCLOSED * _outline(inner):
        return None
    return Ink(inner, "dark" if inner is dark else "light", bool(inner[shape].mean() > 0.5))


def _dark(shade: Shades, shape: Mask) -> Mask:
    """By Otsu's threshold, which leaves the most variance between the two tones."""
    counts = np.bincount(shade[shape])
    below, sums = counts.cumsum(dtype=float), (counts * np.arange(len(counts))).cumsum(dtype=float)
    between = (sums * below[-1] - sums[-1] * below) ** 2 / np.maximum(1, below * (below[-1] - below))
    dark: Mask = shade <= (between.argmax() if between.any() else len(counts) - 1)
    return dark


def _outline(shape: Mask) -> int:
    """In sides of pixels."""
    return sum(int(np.count_nonzero(np.diff(np.pad(shape, 1), axis=axis))) for axis in (0, 1))


def _solidity(shape: Mask) -> float:
    """The share of its convex hull that a shape fills. The hull joins its farthest points, by direction."""
    rows = np.flatnonzero(shape.any(axis=1))
    first, last = shape[rows].argmax(axis=1), shape.shape[1] - 1 - shape[rows, ::-1].argmax(axis=1)
    ends = np.append(first + 1j * rows, last + 1j * rows)
    directions = np.exp(1j * np.radians(np.arange(360)))
    hull = ends[(ends / directions[:, None]).real.argmax(axis=1)] + directions / 2
    return float(2 * shape.sum() / (np.roll(hull, 1).conj() * hull).imag.sum())


def _box(shape: Mask) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(shape.any(axis=1)), np.flatnonzero(shape.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def fit(ink: Mask, side: int) -> Mask:
    """Cropped, scaled so that its longer side has `side` pixels, and given a margin. Thin lines survive."""
    from PIL import Image

    cropped = ink[_box(ink)]
    scale = side / max(cropped.shape)
    height, width = (max(1, round(length * scale)) for length in cropped.shape)
    scaled = Image.fromarray(cropped.astype(np.float32)).resize((width, height), Image.Resampling.BILINEAR)
    cover = np.asarray(scaled)
    return np.pad(cover >= 0.45 * min(scale, cover.max()), 2)


def _decode(data: bytes) -> tuple[Shades, Mask]:
    """Each pixel's lightness, and whether it is opaque."""
    from PIL import Image, ImageOps

    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise BadImageError(f"it is over the limit of {MAX_PIXELS:,} pixels")
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise BadImageError("it has several frames; save each glyph as its own image")
        image = ImageOps.exif_transpose(image)
        if image.mode[0] in "IF":  # Converting would clip these to 255.
            values = np.nan_to_num(np.asarray(image, np.float64))
            values = 255 * (values - values.min()) / (np.ptp(values) or 1)
            return values.astype(np.uint8), np.ones(values.shape, bool)
        if not image.has_transparency_data:
            return np.asarray(image.convert("L")), np.ones(image.size[::-1], bool)
        shade, alpha = map(np.asarray, image.convert("RGBA").convert("LA").split())
    except BadImageError:
        raise
    except OSError, ValueError, SyntaxError, EOFError, TypeError, Image.DecompressionBombError:
        raise BadImageError(f"it is damaged, or in none of the formats {', '.join(FORMATS)}") from None
    return shade, alpha > alpha.max() // 2
