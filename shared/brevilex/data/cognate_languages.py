"""Which columns are languages, and which language is the ancestor."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from brevilex.core.errors import InputError, suggest
from brevilex.data.cells import is_number, share_matching
from brevilex.data.cognate_ancestors import has_asterisks, why_ancestral
from brevilex.data.cognate_cells import first_forms
from brevilex.data.cognate_sets import Choice
from brevilex.data.columns import column_key
from brevilex.data.segments import looks_spaced
from brevilex.data.tables import Table

_NOTE_TITLE = re.compile(
    r"gloss|meaning|concept|translat|definition|comment|remark|annotation|semantic|etymolog|bedeutung|"
    r"significado|signification|anmerkung|confidence|^(notes?|notas?|sources?|refs?|references?|pages?|pos|"
    r"sense|sens|glosa|glose|category|class|domain|status|character|loan|borrowed|borrowing|id|释义|备注)\d*$"
)
_GLOSS_LANGUAGES = re.compile(
    r"english|eng|en|french|spanish|german|portuguese|russian|chinese|indonesian|français|español|deutsch"
)
_IPA_LETTER = r"[ɐ-˿ðŋθβχ⁰¹²³⁴-⁹]"


def is_note_title(title: str) -> bool:
    return any(
        _NOTE_TITLE.search(word) for word in (column_key(title), *re.split(r"[\W_]+", title.casefold()))
    )


def choose_languages(
    table: Table, columns: Mapping[str, pl.Series], plausible: Sequence[str], choice: Choice
) -> tuple[str | None, dict[str, str]]:
    """The ancestor as the file names it, and a map from the file's names to those the caller knows."""

    def find(wanted: str, option: str, optional: bool) -> str | None:
        key = column_key(wanted)
        found = (
            [name for name in columns if name == wanted]
            or [name for name in columns if column_key(name) == key]
            or [name for name in columns if key and not optional and column_key(name).startswith(key)]
        )
        if len(found) != 1 and not optional:
            raise InputError(f"{option}: {table.name} has no language {wanted!r}. {suggest(wanted, columns)}")
        return found[0] if len(found) == 1 else None

    may_lack_proto = choice.optional and not choice.insists_on_proto
    proto = find(choice.proto, "--proto", may_lack_proto) if choice.proto else None
    if proto is None:
        named = [name for name in plausible if re.match(choice.proto_pattern, column_key(name))]
        starred = [name for name in plausible if has_asterisks(columns[name])]
        guesses = [name for name in named or starred if name not in (choice.languages or ())]
        proto = guesses[0] if len(guesses) == 1 else None
    if proto is None and choice.needs_ancestor and not choice.optional:
        raise InputError(
            f"{table.name}: which language is the ancestor? Name it with --proto. "
            f"Choose from: {', '.join(plausible or columns)}."
        )
    names = {proto: proto} if proto else {}
    if choice.languages is None:
        reasons = {
            name: why_ancestral(name, columns[name], proto, columns[proto])
            for name in plausible
            if proto and name != proto
        }
        if len(reasons) > 1 and all(reasons.values()):
            reasons = {}  # the ancestor is reconstructed from those of its branches
        for name in plausible:
            if reason := reasons.get(name):
                table.reading.warn(
                    f"{name} is not used as a daughter, since it could give the answer away: {reason}. "
                    "--languages overrules this."
                )
            else:
                names[name] = name
        return proto, names
    for given in choice.languages:
        for wanted in [given] if given in columns or choice.optional else given.split(","):
            if (own := find(wanted.strip(), "--languages", choice.optional)) and own != proto:
                names[own] = wanted if choice.optional else own
    if choice.languages and (unused := [name for name in plausible if name not in names]):
        table.reading.warn(f"not among the languages used: {', '.join(unused)}.")
    return proto, names


def not_languages(columns: Mapping[str, pl.Series], proto: str | None) -> dict[str, str]:
    """Columns whose content gives them away as glosses or notes, each with the reason."""
    forms = {name: first_forms(cells.head(2000).to_list()) for name, cells in columns.items()}
    filled = {name: cells.filter(cells != "") for name, cells in forms.items() if (cells != "").any()}
    spaced = {name for name, cells in filled.items() if looks_spaced(cells)}
    in_ipa = {name for name, cells in filled.items() if share_matching(cells, _IPA_LETTER) > 0.05}
    prose = {
        name
        for name in filled.keys() - spaced - in_ipa
        if share_matching(filled[name], r"\w\w \w|^\p{Lu}") > 0.3
    }
    letters = {
        name: [re.sub(r"[\W\d]", "", unicodedata.normalize("NFD", form.casefold())) for form in forms[name]]
        for name in filled
    }

    def resemblance(name: str, among: Iterable[str], fewest_rows: int) -> float:
        return _resemblance(letters[name], [letters[other] for other in among if other != name], fewest_rows)

    def is_capitalized_language(name: str) -> bool:
        """As German is, in a table of nouns."""
        phrases = share_matching(filled[name], r"\w\W* ") > 0.3
        return not phrases and resemblance(name, filled.keys() - prose, 3) > 0.2

    reasons = {}
    for name in [name for name in filled if name != proto]:
        unlike_forms = name not in spaced | in_ipa
        if 2 * sum(map(is_number, filled[name])) > len(filled[name]):
            reasons[name] = "it holds numbers"
        elif unlike_forms and 2 * len(spaced) >= len(filled):
            reasons[name] = "it is not segmented like the languages"
        elif unlike_forms and 2 * len(in_ipa) >= len(filled) and _GLOSS_LANGUAGES.fullmatch(name.casefold()):
            reasons[name] = "it is not in IPA like the languages"
        elif name in prose and 2 * len(prose) < len(filled) and not is_capitalized_language(name):
            reasons[name] = "it reads like prose"
    remaining = [name for name in filled if name not in reasons]
    for name in remaining:
        if name != proto and resemblance(name, remaining, 10) < 0.06:
            reasons[name] = "its words do not resemble the others in their rows"
    return reasons


def _resemblance(words: Sequence[str], others: Sequence[Sequence[str]], fewest_rows: int) -> float:
    """How much more the words resemble those of their own row than of another. Cognates do, glosses not."""
    rows = [row for row, word in enumerate(words) if word and any(other[row] for other in others)][:300]
    if len(rows) < fewest_rows:
        return np.nan

    # Shuffled, since in a sorted list even a fixed distance can pair similar words.
    shuffled = np.random.default_rng(0).permutation(rows).tolist()
    own = [words[row] for row in shuffled]

    def similarity(compared: list[int]) -> float:
        theirs = [other[row] for other in others for row in compared]
        scores = cpdist(own * len(others), theirs, scorer=Indel.normalized_similarity, dtype=np.float64)
        filled = np.fromiter(map(bool, theirs), bool).reshape(len(others), -1)
        return float(scores.reshape(filled.shape).mean(axis=0, where=filled).mean())

    return similarity(shuffled) - similarity(shuffled[1:] + shuffled[:1])
