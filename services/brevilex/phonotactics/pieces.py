"""Take a large text file a few megabytes at a time."""

import codecs
import io
from collections.abc import Iterator

import webencodings

from brevilex.core.errors import InputError
from brevilex.data.frames import ARROW_MAGIC
from brevilex.data.sources import File
from brevilex.data.workbooks import WORKBOOK_MAGIC

SIZE = 1 << 22


def opening(file: File) -> bytes:
    return next(file.blocks(100), b"")


def is_text(file: File) -> bool:
    return not opening(file).startswith((ARROW_MAGIC, *WORKBOOK_MAGIC))


def decode(file: File, encoding: str | None, size: int | None = None) -> Iterator[str]:
    """The parts of `file.text(encoding)`. Each ends at a line's end or, failing that, at a space."""
    size, text, newlines = size or SIZE, "", io.IncrementalNewlineDecoder(None, translate=True)
    try:
        codec = webencodings.Encoding(encoding or "utf-8", codecs.lookup(encoding or "utf-8"))
        for decoded in webencodings.iter_decode(file.blocks(size), codec, errors="strict")[0]:
            if "\0" in decoded or "\x1f" in decoded:
                raise ValueError
            if len(text) >= size:
                cut = text.rfind("\n") + 1 or text.rfind(" ") + 1 or len(text)
                yield text[:cut]
                text = text[cut:]
            text += newlines.decode(decoded)
    except LookupError, ValueError, TypeError:
        file.text(encoding)  # names the line and the remedy
        raise InputError(f"{file.name} cannot be read as {encoding or 'utf-8'} text.") from None
    yield text
