"""Tell from its content what kind of data a file holds."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from brevilex.core.errors import InputError
from brevilex.data.cells import is_number
from brevilex.data.columns import LANGUAGE_NAMES, SIDE_NAMES, column_key
from brevilex.data.lexicons import LAYOUT as LEXICON
from brevilex.data.lines import HEADER_DEPTH
from brevilex.data.markup import holds_json_objects
from brevilex.data.rows import read_rows
from brevilex.data.settings import FileSettings
from brevilex.data.sources import File, Folder

Kind = Literal["lexicon", "cognates", "paradigms", "script", "chains"]
Sample = Sequence[Sequence[str]]

_LEXICON_NAMES = "|".join(column_key(name) for names in LEXICON.roles.values() for name in names)
_FORM_NAMES = "tokens|segments|ipa|form|word|value|counterpart"
# A header shows a kind if it has a different column for each pattern of one of its entries.
_HEADERS: list[tuple[Kind, Sequence[str]]] = [
    ("chains", ["gen|generation|iteration", ".+"]),
    ("chains", [r"(g|gen|generation)\d+"] * 2),
    ("chains", ["(diffusion|transmission)?chain(id)?", r".*\d", r".*\d"]),
    ("chains", [r"(form|word|signal|label)0", r"(form|word|signal|label)1"]),
    ("cognates", ["cogids?|cognate(set)?s?(id)?|cognacy", ".+"]),
    ("cognates", ["doculect|taxon|taxa|languageid", _FORM_NAMES]),
    ("cognates", ["proto.*|reconstruct.*", ".+"]),
    ("paradigms", ["lemma|lexeme", "tags|features|feats|msd|cell|slot|unimorph", ".*form|inflected|word"]),
    ("script", [".*strokes|strokeorder|strokesequence|ids|decomposition|components", ".+"]),
    ("script", ["character|char|glyph|hanzi|kanji|sign", "sequence|symbols"]),
    ("lexicon", [_LEXICON_NAMES] * 2),
    ("lexicon", ["|".join(LANGUAGE_NAMES), _FORM_NAMES]),
]
_GRAMMEMES = (
    "(?:[123]?(?:sg|pl|du)|[123][sdp]|nom|acc|gen|dat|abl|loc|ins|voc|prs|pst|pres|past|fut|inf|ptcp|singular"
    "|plural|(?:nomin|accus|d|abl|loc|voc|imper|indic)ative|genitive|infinitive|present|future|participle)"
)
_CELL_NAME = re.compile(rf"(?:^|[\W_]){_GRAMMEMES}(?:$|[\W_]|{_GRAMMEMES}$)", re.IGNORECASE)
_TAGS = re.compile(r"[A-Z0-9][^\s;]*(;[^;]+)+")
_DESCRIPTION = re.compile("[\u2ff0-\u2fff]")
_IDEOGRAPH = re.compile("[\u2e80-\u2fdf\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_STROKES = re.compile("[a-z]+|[\u31c0-\u31ef一丨丿丶乙乛亅㇀ ]+")


def recognize_kind(source: File | Folder, settings: FileSettings) -> Kind:
    if isinstance(source, Folder):
        return _folder_kind(source)
    file = source.unpacked()
    is_json = holds_json_objects(file.data)
    try:
        rows = read_rows(file, settings, LEXICON.separators, _usual_names, wide=is_json)
    except InputError:
        if is_json:  # the reader of scripts rejects a damaged line alone
            return "script"
        raise
    sample = list(rows.sample().values())
    if is_json:
        counted = all(len(row) == 2 and is_number(row[1]) for row in sample)
        return _header_kind(sample) or ("lexicon" if counted else "script")
    if kind := _header_kind(sample) or _content_kind([row for row in sample if not row[0].startswith("#")]):
        return kind
    raise InputError(
        f"{file.name} has several columns of words, and their names do not say what they are. "
        "Give --kind lexicon, cognates, paradigms, script or chains."
    )


def _folder_kind(folder: Folder) -> Kind:
    descriptions = [data for name, data in folder.files.items() if name.lower().endswith(".json")]
    tables = [data[:500].lower() for name, data in folder.files.items() if name.lower().endswith(".csv")]
    if any(b"cldf.clld.org" in data for data in descriptions) or any(b"language_id" in top for top in tables):
        return "cognates"
    if any(b'"resources"' in data for data in descriptions) or any(b"lexeme" in top for top in tables):
        return "paradigms"
    raise InputError(f"{folder.name} is a folder, and no CLDF or Paralex dataset. Name a file.")


def _usual_names(row: Sequence[str]) -> int:
    patterns = "|".join(
        pattern for _, patterns in _HEADERS for pattern in patterns if not re.match(pattern, "?1")
    )
    return len({key for key in map(column_key, row[:100]) if re.fullmatch(patterns, key)})


def _header_kind(sample: Sample) -> Kind | None:
    for index, row in enumerate(sample[:HEADER_DEPTH]):
        if column_key(row[0]) == "cogid" and len(row) > 2:  # its languages may have numbers for names
            return "cognates"
        # A row with a number is data, and so is one below rows as wide as itself.
        if any(map(is_number, row)) or sum(len(above) == len(row) for above in sample[:index]) > 3:
            continue
        # Above words, `gen` is a genitive or a gender.
        below = sample[index + 1 :]
        keys = [
            key
            for at, key in enumerate(map(column_key, row))
            if key and (key != "gen" or any(re.search(r"\d", "".join(cells[at : at + 1])) for cells in below))
        ]
        if kind := next((kind for kind, patterns in _HEADERS if _names_all(keys, patterns)), None):
            return kind
    return None


def _names_all(keys: Sequence[str], patterns: Sequence[str]) -> bool:
    free = list(keys)
    for pattern in patterns:
        if (found := next((key for key in free if re.fullmatch(pattern, key)), None)) is None:
            return False
        free.remove(found)
    return True


def _content_kind(sample: Sample) -> Kind | None:
    def most(shows: Callable[[Sequence[str]], object]) -> bool:
        return 2 * sum(bool(shows(row)) for row in sample) > len(sample)

    if most(lambda row: any(map(_DESCRIPTION.search, row))):
        return "script"
    if most(lambda row: len(row) > 2 and any(map(_TAGS.fullmatch, row))):
        return "paradigms"
    if most(lambda row: len(row) > 1 and _IDEOGRAPH.fullmatch(row[0]) and _STROKES.fullmatch(row[1])):
        return "script"
    widest = max((sum(map(bool, row)) for row in sample), default=0)
    header = next((row for row in sample if sum(map(bool, row)) >= widest - 1), [])
    slots = sum(bool(_CELL_NAME.search(cell) or _TAGS.fullmatch(cell)) for cell in header)
    if slots > 1 and 3 * slots >= len(header) > 2:
        return "paradigms"
    if not most(lambda row: sum(bool(cell) and not is_number(cell) for cell in row) > 2):
        return "lexicon"
    keys = [column_key(cell) for cell in header]
    if any(re.fullmatch(_LEXICON_NAMES, key) for key in keys[1:]):
        return "lexicon"
    # Languages are named with a capital. A class table leaves its first column unnamed.
    names = [cell for cell, key in zip(header, keys, strict=True) if cell and key not in SIDE_NAMES]
    if header[0] and keys[0] not in ("lemma", "lexeme", "class"):
        if len(names) > 2 and all(name[0].isupper() for name in names[1:]):
            return "cognates"
        if re.fullmatch(_LEXICON_NAMES, keys[0]):
            return "lexicon"
    return "cognates" if most(lambda row: any(cell.startswith("*") for cell in row)) else None
