"""Example inputs: invented verb systems, and the endings of Latin nouns."""

import polars as pl

from brevilex.morphology.artificial import artificial_system

_LEXEMES = 150
_SUPPLETIVE = 0.02
# Name, slots, inflection classes, family and genus. Size has nothing to do with the number of classes.
_LANGUAGES = (
    ("alpha", 3, 4, "Coastal", "Bay"),
    ("beta", 4, 2, "Inland", "Lake"),
    ("gamma", 5, 8, "Coastal", "Cape"),
    ("delta", 6, 4, "Inland", "Ridge"),
    ("epsilon", 9, 2, "Coastal", "Bay"),
    ("zeta", 12, 8, "Inland", "Plain"),
    ("eta", 16, 4, "Coastal", "Marsh"),
    ("theta", 24, 2, "Inland", "Lake"),
)
_DECLENSIONS = """\
class nom.sg gen.sg dat.sg acc.sg abl.sg nom.pl gen.pl dat.pl acc.pl
rosa -a -ae -ae -am -ā -ae -ārum -īs -ās
dominus -us -ī -ō -um -ō -ī -ōrum -īs -ōs
bellum -um -ī -ō -um -ō -a -ōrum -īs -a
princeps -s -is -ī -em -e -ēs -um -ibus -ēs
urbs -s -is -ī -em -e -ēs -ium -ibus -ēs
cīvis -is -is -ī -em -e -ēs -ium -ibus -ēs
mare -e -is -ī -e -ī -ia -ium -ibus -ia
frūctus -us -ūs -uī -um -ū -ūs -uum -ibus -ūs
diēs -ēs -ēī -ēī -em -ē -ēs -ērum -ēbus -ēs
"""


def examples() -> dict[str, bytes]:
    """Each file's content, by name."""
    tables = {
        f"verbs/{name}.tsv": artificial_system(
            lexemes=_LEXEMES, slots=slots, classes=classes, suppletive=_SUPPLETIVE, seed=seed
        ).forms
        for seed, (name, slots, classes, _, _) in enumerate(_LANGUAGES)
    }
    regular = artificial_system(lexemes=100, slots=4, classes=1).forms
    harmonic = regular.with_columns(
        form=pl.when(pl.col("lemma").str.contains("[ei]$"))
        .then(pl.col("form").str.replace(r"^(.{8,})[aou]$", "${1}e"))
        .otherwise("form")
    )
    tables["known-verbs.tsv"], tables["new-verbs.tsv"] = harmonic[:320], harmonic[320:]
    files = {name: rows.write_csv(separator="\t", include_header=False) for name, rows in tables.items()}
    groups = pl.DataFrame(_LANGUAGES, ["language", "slots", "classes", "family", "genus"], orient="row")
    files["verb-families.tsv"] = groups.drop("slots", "classes").write_csv(separator="\t")
    files["latin-declensions.tsv"] = _DECLENSIONS.replace(" ", "\t")
    return {name: text.encode() for name, text in files.items()}
