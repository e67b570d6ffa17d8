"""A file's symbols, and those among them that may be slips of the keyboard."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from brevilex.data.segments import code_points

RARE_COUNT = 2
RARE_SHARE = 0.001

# Each group's members look like its first. Compatibility forms, such as full-width letters, need no entry.
_ALIKE = (
    *("aа", "cсϲ", "eе", "iі", "jј", "oоο", "pр", "sѕ", "xх", "yу", "gɡ", "hһ", "lӏǀ|", "vν", "ɑα", "əǝә"),
    *("ɛεє", "ɣγ", "ɸφϕф", "θѳ", "ʒӡȝ", "ʃ∫", "ɪɩι", "ʊυ", "øØ∅", "βꞵß", "χꭓ", "ʔɁɂ?", "ǃ!", "ðđ"),
    *("ː:꞉∶：", "'’ʼ‘ʻˈ`´′ꞌʹ", "-‐‑–—−", "AАΑ", "BВΒ", "CС", "EЕΕ", "HНΗ", "KКΚ", "MМΜ", "OОΟ", "PРΡ"),
    *("TТΤ", "XХΧ", "\u0327\u0326", "\u0325\u030a", "\u0361\u035c", "يیى", "كک"),
)
_PLAIN = {ord(member): group[0] for group in _ALIKE for member in group}


def inventory(symbols: pl.Series) -> pl.DataFrame:
    """A row for each symbol, commonest first, from a column with a list of symbols for each entry."""
    uses = pl.DataFrame({"symbol": symbols}).with_row_index("entry").explode("symbol", empty_as_null=False)
    counts = uses.drop_nulls().group_by("symbol").agg(count=pl.len(), entry=pl.col("entry").min())
    counts = counts.sort("count", "symbol", descending=[True, False])
    names: list[str] = counts["symbol"].to_list()
    rare = (pl.col("count") <= RARE_COUNT) & (pl.col("count") < RARE_SHARE * pl.col("count").sum())
    twins = {symbol: group for group in look_alikes(names) for symbol in group}
    return counts.with_columns(
        code_points=pl.Series(list(map(code_points, names)), dtype=pl.String),
        name=pl.Series(
            [" + ".join(unicodedata.name(c, "?") for c in name) for name in names], dtype=pl.String
        ),
        rare=rare,
        looks_like=pl.Series(
            [
                " ".join(other for other in twins.get(name, ())[:10] if other != name) or None
                for name in names
            ],
            dtype=pl.String,
        ),
    )


def look_alikes(symbols: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for symbol in symbols:
        outline = "".join(map(_outline, unicodedata.normalize("NFD", symbol)))
        groups[re.sub("([\u0300-\u036f])\\1+", r"\1", outline)].append(symbol)  # a mark typed twice
    return [group for group in groups.values() if len(group) > 1]


def _outline(character: str) -> str:
    """A raised letter is no look-alike of a plain one: `pʰ` and `ph` differ to the eye."""
    if ord(character) not in _PLAIN and not unicodedata.decomposition(character).startswith("<su"):
        character = unicodedata.normalize("NFKD", character)
    return character.translate(_PLAIN)
