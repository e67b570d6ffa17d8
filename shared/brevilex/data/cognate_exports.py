"""Aligned cognate sets, written for LingPy, EDICTOR and CLDF tools.

Both writers take a row for each word, with the columns `id` (its set's), `gloss`, `language`, `form`,
`alignment` and `note`.
"""

import json
import re

import polars as pl

_TERMS = "http://cldf.clld.org/v1.0/terms.rdf#"


def lingpy_word_list(words: pl.DataFrame) -> bytes:
    """LingPy needs positive numbers as cognate IDs, so the user's own stand beside them in SET_NAME."""
    ids = words["id"]
    numbers = ids if ids.str.contains(r"^[1-9][0-9]{0,8}$").all() else _numbered(ids)
    table = words.select(
        ID=pl.int_range(1, pl.len() + 1),
        DOCULECT="language",
        CONCEPT=pl.coalesce("gloss", "id"),
        IPA=pl.col("form").str.replace_all(" ", ""),
        TOKENS="form",
        COGID=numbers,
        ALIGNMENT="alignment",
        SET_NAME="id",
        NOTE="note",
    )
    # LingPy splits at tabs and knows no quoting.
    table = table.with_columns(pl.col(pl.String).str.replace_all(r"\s+", " "))
    return table.write_csv(separator="\t", quote_style="never").encode()


def cldf_dataset(words: pl.DataFrame) -> dict[str, bytes]:
    """The files of a CLDF Wordlist."""
    words = words.with_columns(gloss=pl.coalesce("gloss", "id"), row=pl.int_range(1, pl.len() + 1))
    words = words.with_columns(
        Language_ID=_identifiers(words["language"]),
        Parameter_ID=_numbered(words["gloss"]),
        Cognateset_ID=_identifiers(words["id"]),
    )
    tables = {
        "form": words.select(
            ID="row",
            Language_ID="Language_ID",
            Parameter_ID="Parameter_ID",
            Form=pl.col("form").str.replace_all(" ", ""),
            Segments="form",
            Comment="note",
        ),
        "cognate": words.select(
            ID="row", Form_ID="row", Cognateset_ID="Cognateset_ID", Alignment="alignment"
        ),
        "cognateset": words.select(ID="Cognateset_ID", Description="id"),
        "language": words.select(ID="Language_ID", Name="language"),
        "parameter": words.select(ID="Parameter_ID", Name="gloss"),
    }
    metadata = {
        "@context": "http://www.w3.org/ns/csvw",
        "dc:conformsTo": f"{_TERMS}Wordlist",
        "dc:creator": "Brevilex",
        "tables": [_described(kind, rows.columns) for kind, rows in tables.items()],
    }
    files = {"Wordlist-metadata.json": json.dumps(metadata, indent=2).encode()}
    for kind, rows in tables.items():
        files[f"{kind}s.csv"] = rows.unique("ID", maintain_order=True).write_csv().encode()
    return files


def _described(kind: str, columns: list[str]) -> dict[str, object]:
    """A table's metadata. pycldf could write it, but takes longer to import than a small job takes to run."""
    targets = {name: name.removesuffix("_ID").lower() for name in columns if name.endswith("_ID")}
    return {
        "url": f"{kind}s.csv",
        "dc:conformsTo": f"{_TERMS}{kind.title()}Table",
        "tableSchema": {
            "columns": [
                {
                    "name": name,
                    "propertyUrl": _TERMS
                    + (f"{targets[name]}Reference" if name in targets else name.lower()),
                    **({"separator": " "} if name in ("Segments", "Alignment") else {}),
                }
                for name in columns
            ],
            "primaryKey": "ID",
            "foreignKeys": [
                {
                    "columnReference": name,
                    "reference": {"resource": f"{target}s.csv", "columnReference": "ID"},
                }
                for name, target in targets.items()
            ],
        },
    }


def _numbered(names: pl.Series) -> pl.Series:
    return names.replace_strict({name: n for n, name in enumerate(names.unique(maintain_order=True), 1)})


def _identifiers(names: pl.Series) -> pl.Series:
    """The names themselves, if CLDF allows them all as IDs."""
    return (
        names if all(re.fullmatch(r"[a-zA-Z0-9_-]+", name) for name in names.unique()) else _numbered(names)
    )
