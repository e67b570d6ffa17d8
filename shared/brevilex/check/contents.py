"""Each kind's reader, and what it read as a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from brevilex.check.kinds import Kind
from brevilex.data import chains
from brevilex.data.cognates import Choice, read_cognates
from brevilex.data.lexicons import read_lexicon
from brevilex.data.paradigms import read_paradigms
from brevilex.data.reading import Reading
from brevilex.data.scripts import read_script
from brevilex.data.segments import SPACE
from brevilex.data.sources import Source


@dataclass(frozen=True)
class Contents:
    """`entries` starts with a column that names each, and has its symbols, spaced, in `segments`."""

    reading: Reading
    entries: pl.DataFrame
    counts: Mapping[str, int]
    """What the file holds, by its name in the singular."""
    notation: str
    languages: list[str] = field(default_factory=list)


def _spaced(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(" ", SPACE, literal=True).str.split("").list.join(" ")


def _lexicon(source: Source, settings: Any) -> Contents:
    # An analysis asks which of several languages is meant; here all are shown.
    lexicon = read_lexicon(source, settings | {"language": settings["language"] or "all"})
    notation = lexicon.spelling.notation
    entries = pl.DataFrame(
        {
            "word": lexicon.words,
            "segments": _spaced(lexicon.forms) if notation == "orthography" else lexicon.forms,
        }
    ).with_columns(frequency=pl.lit(None, pl.Float64) if lexicon.frequencies is None else lexicon.frequencies)
    counts = {"word": len(entries), "distinct form": len(lexicon.distinct_forms())}
    if lexicon.languages is not None:
        entries = entries.with_columns(language=lexicon.languages)
    return Contents(lexicon.reading, entries, counts, notation, list(lexicon.language_names))


def _cognates(source: Source, settings: Any) -> Contents:
    cognates = read_cognates(source, settings, Choice(proto=settings["proto"], needs_ancestor=False))
    rows = [
        (found.id, language, " ".join(form))
        for found in cognates.sets
        for language, forms in [(cognates.proto, found.protoforms), *found.reflexes.items()]
        for form in forms
    ]
    entries = pl.DataFrame(rows, dict.fromkeys(("id", "language", "segments"), pl.String), orient="row")
    counts = {
        "cognate set": len(cognates.sets),
        "labeled set": sum(bool(found.protoforms) for found in cognates.sets),
        "form": len(entries),
    }
    languages = [*filter(None, [cognates.proto]), *cognates.languages]
    notation = settings.get("notation") or ("segments" if cognates.spaced else "ipa")
    return Contents(cognates.reading, entries, counts, notation, languages)


def _paradigms(source: Source, settings: Any) -> Contents:
    paradigms = read_paradigms(source, settings)
    forms = paradigms.forms
    segments = forms["form"] if paradigms.spaced else _spaced(forms["form"])
    entries = forms.select(
        "lemma", "form", tags=pl.col("slot").replace(paradigms.labels), pos="pos", segments=segments
    )
    cells = forms.group_by("pos", "lexeme", "slot").agg(pl.col("form").count())["form"]
    # A noun does not lack the slots of verbs.
    systems = forms.group_by("pos").agg(pl.col("lexeme", "slot").n_unique().cast(pl.Int64))
    counts = {
        "lexeme": int(systems["lexeme"].sum()),
        "slot": int(systems["slot"].sum()),
        "form": forms["form"].count(),
        "overabundant cell": int((cells > 1).sum()),
        "defective cell": int((cells == 0).sum()),
        "unobserved cell": int((systems["lexeme"] * systems["slot"]).sum()) - len(cells),
    }
    return Contents(paradigms.reading, entries, counts, "segments" if paradigms.spaced else "orthography")


def _script(source: Source, settings: Any) -> Contents:
    script = read_script(source, settings)
    entries = pl.DataFrame({"id": script.ids, "segments": list(map(" ".join, script.sequences))})
    return Contents(script.reading, entries, {"character": len(entries)}, script.notation)


def _chains(source: Source, settings: Any) -> Contents:
    read = chains.read_chains(source, settings, chains.Choice(features=settings["feature"] or ()))
    notation, forms = read.spelling.notation, read.productions["form"]
    entries = read.productions.select(
        "form",
        "chain",
        "generation",
        "meaning",
        segments=_spaced(forms) if notation == "orthography" else forms,
    )
    counts = {
        "chain": entries["chain"].n_unique(),
        "generation": entries["generation"].n_unique(),
        "meaning": entries["meaning"].n_unique(),
        "feature": len(read.features),
        "form": forms.count(),
    }
    return Contents(read.reading, entries, counts, notation)


READERS: dict[Kind, Callable[[Source, Any], Contents]] = {
    "lexicon": _lexicon,
    "cognates": _cognates,
    "paradigms": _paradigms,
    "script": _script,
    "chains": _chains,
}
