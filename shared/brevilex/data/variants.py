"""The forms in a dictionary cell, such as `/kuri/, /kuli/ (rare)`."""

import re

EXPORTED_BLANKS = {"NA", "N/A", "n/a", "#N/A", "NULL", "NaN"}
NO_FORM = re.compile(r"[-–—−?∅Ø.…\s]*")

DICTIONARY_MARK = re.compile(r"[,;~/(\[{“‘*]")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|“[^”]*”|‘[^’]*’")
_ENCLOSED = re.compile(r"(^|[,;~] ?)\*?(?:/([^/]+)/|\[([^\[\]]+)\])(?= *(?:$|[,;~(\[{‘“]))")
# Up to three characters in brackets that touch a form; but (en) and (US) name a language or a region.
_SOUNDS = r"\((?![a-z]{2,3}\)|[A-Z]+\))([^\s()?,;~/\d]{1,3})\)"
_OPTIONAL = re.compile(rf"(?<=[^\s,;~/\]]){_SOUNDS}|{_SOUNDS}(?=[^\s,;~/(\[])")
_SPACED_OPTIONAL = re.compile(_SOUNDS.replace(r"\(", r"\( ?", 1).removesuffix(r"\)") + r" ?\)()")
_LEADING_LABEL = re.compile(r"(^|[,;~] ?)\([^()]*\):? +(?=[/\[])")


def split_variants(cell: str, *, spaced: bool = False) -> list[str]:
    """The forms in a cell, without asterisks and bracketed notes."""
    if cell in EXPORTED_BLANKS:
        return []
    if not DICTIONARY_MARK.search(cell):  # as most cells are
        return [] if NO_FORM.fullmatch(cell) else [" ".join(cell.split()) if spaced else cell.strip(" ")]
    cell = _unwrap(cell)
    while (bare := _BRACKETED.sub("", cell)) != cell:
        cell = bare
    forms = [form.strip(" *") for form in re.split(r"[,;~]| / " if spaced else r"[,;~/]", cell)]
    if spaced:  # in `á/a` the source has á and the sound is a
        forms = [" ".join(token.rpartition("/")[2] for token in form.split()) for form in forms]
    return [form for form in forms if not NO_FORM.fullmatch(form)]


def with_optional_sounds(cell: str, *, spaced: bool = False) -> list[str]:
    """`bʌt(ə)n` with its optional sounds, and without them. A cell that has none stays as it is."""
    if "(" not in cell:
        return [cell]
    optional = _SPACED_OPTIONAL if spaced else _OPTIONAL
    return list(dict.fromkeys([optional.sub(r"\1\2", cell), optional.sub("", cell)]))


def has_note(cell: str) -> bool:
    if not DICTIONARY_MARK.search(cell):
        return False
    return bool(_LEADING_LABEL.search(cell) or _BRACKETED.search(_unwrap(cell)))


def _unwrap(cell: str) -> str:
    """Remove the slashes or square brackets that mark a transcription, as in `(UK) /kuri/, [kuli]`."""
    return _ENCLOSED.sub(lambda found: found[1] + (found[2] or found[3]), _LEADING_LABEL.sub(r"\1", cell))
