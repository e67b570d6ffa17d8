"""Read a file as an analysis would, and account for it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Unpack

import polars as pl

from brevilex.check.contents import READERS, Contents
from brevilex.check.findings import Findings
from brevilex.check.inventory import inventory, look_alikes
from brevilex.check.kinds import Kind, recognize_kind
from brevilex.core.errors import InputError
from brevilex.core.parameters import Setting
from brevilex.data.reading import NoUsableRowError, Reading
from brevilex.data.segments import describe
from brevilex.data.settings import NumberSettings, VariantSettings, WordSettings
from brevilex.data.sources import File, Source, load
from brevilex.results.analysis import analysis
from brevilex.results.report import counted

LISTED_SYMBOLS = 100

_WORD_OPTIONS = ("notation", "decimal", "lowercase", "language", "keep_stress")
# Those that only some kinds have.
_OPTIONS: dict[Kind, tuple[str, ...]] = {
    "lexicon": (*_WORD_OPTIONS, "variants", "profile"),
    "cognates": ("notation", "profile", "proto"),
    "paradigms": (),
    "script": ("notation",),
    "chains": (*_WORD_OPTIONS, "profile", "feature"),
}


class CheckSettings(NumberSettings, WordSettings, VariantSettings, total=False):
    notation: Annotated[
        Literal["orthography", "ipa", "segments", "ids"] | None,
        Setting(
            "Symbols are characters, IPA segments, whatever spaces separate, or the components of an "
            "ideographic description sequence; recognized by default."
        ),
    ]


@analysis
def check(
    file: Source,
    *,
    kind: Kind | None = None,
    proto: str | None = None,
    feature: Sequence[str] = (),
    **settings: Unpack[CheckSettings],
) -> Findings:
    """Show how a file is read: its format, columns, entries and symbols, and every problem with its line.

    The command writes its findings in any case, and exits with status 1 if a row was rejected.

    Args:
        file: A lexicon, cognate sets, paradigms, a script or transmission chains.
        kind: What the file holds; recognized by default.
        proto: For cognate sets, the ancestor's name.
        feature: For chains, a column that describes the meanings. Repeats.
    """
    source = load(file)
    source = source.unpacked() if isinstance(source, File) else source
    kind = kind or ("cognates" if proto else "chains" if feature else recognize_kind(source, settings))
    options: dict[str, Any] = {**settings, "proto": proto, "feature": feature, "skip_bad_rows": True}
    _refuse_inapplicable(options, kind, source.name)
    try:
        contents = READERS[kind](source, options)
    except NoUsableRowError as error:
        assert error.reading
        settings["context"].warn(str(error))
        contents = Contents(error.reading, pl.DataFrame(schema={"segments": pl.String}), {}, "")

    reading, entries = contents.reading, contents.entries
    symbols = inventory(entries["segments"].str.extract_all("[^ ]+"))
    symbols = symbols.with_columns(example=entries[:, 0].gather(symbols["entry"])).drop("entry")
    alike = look_alikes(symbols["symbol"])[:LISTED_SYMBOLS]
    problems = _problems(reading)
    return Findings(
        kind=kind,
        format=reading.format,
        columns=_columns(reading),
        notation=contents.notation,
        rows=reading.used + problems.height,
        used=reading.used,
        merged=len(reading.merged),
        rejected=problems.height - len(reading.merged),
        contents=[counted(count, name) for name, count in contents.counts.items()],
        languages=contents.languages,
        symbols=symbols.height,
        commonest_symbols=symbols["symbol"].head(LISTED_SYMBOLS).to_list(),
        rare_symbols=symbols.filter("rare")["symbol"].tail(LISTED_SYMBOLS).to_list(),
        look_alikes=[" and ".join(map(describe, group[:10])) for group in alike],
        entries=entries,
        problems=problems,
        inventory=symbols,
    )


def _refuse_inapplicable(options: dict[str, Any], kind: Kind, name: str) -> None:
    others = {option for names in _OPTIONS.values() for option in names} - {*_OPTIONS[kind]}
    given = [
        f"--{key}" for key in sorted(others) if options[key] or (key == "variants" and options[key] is False)
    ]
    if options["notation"] == ("ipa" if kind == "script" else "ids"):
        given.append(f"--notation {options['notation']}")
    if given:
        flag = given[0].replace("_", "-")
        raise InputError(f"{flag} does not apply to {name}, which is read with --kind {kind}.")


def _columns(reading: Reading) -> list[str]:
    """Each column's title, with its role where that is not the title itself."""
    role_at = {index: role for role, index in reading.roles.items()}
    return [
        title if role_at.get(index, title) == title else f"{title} ({role_at[index]})"
        for index, title in enumerate(reading.titles)
    ]


def _problems(reading: Reading) -> pl.DataFrame:
    rejected = [(line, "rejected", cause) for line, cause in sorted(reading.rejected.items())]
    if other := reading.beside:
        rejected += [
            (line, "rejected", f"in {other.name}: {cause}") for line, cause in other.rejected.items()
        ]
    merged = [(line, "merged", "repeats an earlier row") for line in reading.merged]
    schema = {"line": pl.Int64, "status": pl.String, "cause": pl.String}
    return pl.DataFrame(rejected + merged, schema, orient="row")
