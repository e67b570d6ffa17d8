"""Draw figures in the house style, the same on every run."""

import functools
import io
import logging
import re
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure as Canvas

from brevilex.results.report import PALETTE, Figure

# For scripts that matplotlib's own font lacks, where the system has them.
_FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"),
    *("Noto Sans", "Arial Unicode MS", "Segoe UI", "Nirmala UI"),
)
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MISSING = r"Glyph (\d+) .* missing from"
_drawing = threading.Lock()  # matplotlib's settings are global


@functools.cache
def _style() -> Any:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": [
            "DejaVu Sans",
            *(font for font in _FALLBACK_FONTS if font in installed),
            "sans-serif",
        ],
        "font.size": 9,
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a user's $ is a dollar sign
        "text.usetex": False,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",  # the viewer's fonts cover more scripts than ours
        "svg.hashsalt": "brevilex",
    }


def draw(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    images = {}
    with _drawing, matplotlib.rc_context(_style()), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING)
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        for format in formats:
            canvas.savefig(stream := io.BytesIO(), format=format, dpi=200, metadata=_UNDATED[format])
            canvas.set_layout_engine("none")  # one layout serves every format
            images[format] = stream.getvalue()
    missing = {chr(int(found[1])) for item in caught if (found := re.match(_MISSING, str(item.message)))}
    if missing and "pdf" in formats:
        logging.getLogger(__name__).warning(
            "figures/%s.pdf has boxes for %s, for want of a font. The SVG file keeps them as text.",
            figure.name,
            " ".join(sorted(missing)[:10]),
        )
    return images
