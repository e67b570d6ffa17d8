"""A font's glyphs as images."""

import io

from brevilex.compression.image_files import composed
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import File

FONT_STARTS = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF")
FONT_PIXELS = 300
MAX_UNCHOSEN_LETTERS = 5000


def draw_font(file: File, text: str | None, face: int | None, context: Context) -> dict[str, bytes]:
    """An image, light on dark, of each character of the text, or else of each of the font's letters."""
    from fontTools.ttLib import TTFont
    from PIL import Image, ImageDraw, ImageFont

    try:
        font = ImageFont.truetype(
            io.BytesIO(file.data), FONT_PIXELS, face or 0, layout_engine=ImageFont.Layout.BASIC
        )
        mapped = TTFont(io.BytesIO(file.data), fontNumber=face or 0, lazy=True).getBestCmap() or {}
    except Exception as error:  # fontTools raises all kinds
        raise InputError(f"{file.name} is a damaged font, or has no face {face or 0} ({error}).") from None
    if file.data.startswith(b"ttcf") and face is None:
        context.warn(f"{file.name}: drew {font.getname()[0]}; --face chooses another of its faces.")
    if text is not None:
        characters = list(dict.fromkeys("".join(composed(text).split())))
    else:
        characters = [chr(point) for point in sorted(mapped) if chr(point).isalpha()]
        if len(characters) > MAX_UNCHOSEN_LETTERS:
            raise InputError(f"{file.name} has {len(characters):,} letters. Choose some with --characters.")
    if not characters:
        raise InputError(f"There is nothing to draw from {file.name}. Name some --characters.")
    if missing := [character for character in characters if ord(character) not in mapped]:
        raise InputError(f"{file.name} lacks {len(missing):,} of the characters: {' '.join(missing[:20])}")
    images = {}
    for character in characters:
        context.check_cancelled()
        try:
            left, top, right, bottom = map(int, font.getbbox(character))
            image = Image.new("1", (right - left + 4, bottom - top + 4))
            ImageDraw.Draw(image).text((2 - left, 2 - top), character, 1, font)
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{file.name}: {character} cannot be drawn ({error}).") from None
        image.save(stream := io.BytesIO(), "PNG", compress_level=1)
        images[character] = stream.getvalue()
    return images
