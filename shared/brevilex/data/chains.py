"""Transmission chains: a form for each meaning in each generation, from a long or a wide table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.data.chain_columns import LANGUAGE, Choice, open_table, require_clear_forms
from brevilex.data.chain_meanings import (
    Feature,
    evident_features,
    meaning_names,
    named_feature,
    number_meanings,
    require_recurring,
)
from brevilex.data.profiles import read_profile
from brevilex.data.reading import Reading
from brevilex.data.segments import Spelling, looks_spaced, normalize, segment_column
from brevilex.data.settings import ChainSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Table
from brevilex.data.variants import EXPORTED_BLANKS, NO_FORM

__all__ = ["Chains", "Choice", "Feature", "read_chains"]

MAX_FORM_LENGTH = 1_000
_SEEN = {
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "seen"], True),
    **dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "unseen"], False),
}


@dataclass(frozen=True)
class Chains:
    """`productions` has `chain`, `generation`, `meaning`, `form` and `seen`; the last two may be null.

    `meaning` indexes the features' values and `names`. Unless the notation is orthography, spaces
    separate a form's symbols.
    """

    productions: pl.DataFrame
    features: list[Feature]
    names: list[str]
    spelling: Spelling
    reading: Reading


def read_chains(source: Source, settings: ChainSettings, choice: Choice | None = None) -> Chains:
    choice = choice or Choice()
    table, form_columns, seen_columns = open_table(source, settings, choice)
    cells = pl.concat([table.cells[index] for index in form_columns.values()])
    blanks = _marks_of_missing(cells, choice)
    spelling = _spelling(table, cells.filter(~cells.is_in(blanks)), settings)
    chain = table.get("chain")
    chain = pl.repeat("1", len(table), eager=True) if chain is None else normalize(chain)
    table.reject(chain == "", "the chain is empty")
    rows = pl.DataFrame({"row": np.arange(len(table)), "chain": chain, "generation": _generations(table)})
    taken = {*table.roles.values(), *form_columns.values(), *seen_columns.values()}
    if choice.features:
        features = dict(named_feature(table, text, settings) for text in choice.features)
        if len(features) < len(choice.features) or features.keys() & (taken - {table.roles.get("meaning")}):
            raise InputError("--feature names a column twice, or one that has another role.")
    else:
        features = {} if choice.by_name else evident_features(table, rows, taken)
    if not choice.form:
        require_clear_forms(table, form_columns, {*features} if choice.features else set(), settings)
    parts = [
        rows.with_columns(
            generation=pl.col("generation") + offset,
            form=_forms(table, index, spelling, blanks),
            seen=_seen(table, seen_columns.get(offset)),
        )
        for offset, index in form_columns.items()
    ]
    names = meaning_names(table, rows, needed=not features)
    meaning, first_rows = number_meanings(rows, [feature.values for feature in features.values()], names)
    productions = pl.concat(part.with_columns(meaning=meaning) for part in parts).sort(
        "row", maintain_order=True
    )
    if features and not choice.features:
        require_recurring(table, productions, list(features.values()))
    productions = _without_repeats(table, productions)
    if lacking := productions["form"].null_count():
        table.reading.warn(f"{lacking:,} forms are missing, and their meanings are left out there.")
    table.reading.finish(settings)
    if lacking == productions.height:
        raise InputError(f"{table.name} has no forms.")
    # A rejected row must leave no meaning behind, where it would stretch a feature's range.
    first_rows = first_rows[productions["meaning"].unique().sort().to_numpy()]
    return Chains(
        productions.drop("row").with_columns(pl.col("meaning").rank("dense").cast(pl.Int64) - 1),
        [Feature(item.name, item.kind, item.values[first_rows], item.period) for item in features.values()],
        [] if names is None else names.gather(first_rows).to_list(),
        spelling,
        table.reading,
    )


def _spelling(table: Table, cells: pl.Series, settings: ChainSettings) -> Spelling:
    profile = settings.get("profile")
    if profile is not None and settings.get("notation"):
        raise InputError("--notation has no use, since --profile says what the symbols are.")
    spaced = profile is None and looks_spaced(cells)
    notation = settings.get("notation") or ("segments" if spaced or profile is not None else "orthography")
    lowercase, keep_stress = settings.get("lowercase", False), settings.get("keep_stress", False)
    if settings.get("language") and not lowercase:
        raise InputError("--language applies only with --lowercase.")
    if keep_stress and notation != "ipa":
        raise InputError("--keep-stress applies only with --notation ipa.")
    if not lowercase and cells.str.to_lowercase().n_unique() < cells.n_unique():
        table.reading.warn("some forms differ only in case, and are kept apart. --lowercase joins them.")
    graphemes = None if profile is None else read_profile(profile)
    return Spelling(notation, spaced, lowercase, settings.get("language"), keep_stress, graphemes)


def _marks_of_missing(cells: pl.Series, choice: Choice) -> list[str]:
    if choice.missing != Choice.missing:
        return ["", "N/A", "#N/A", "NaN", choice.missing]
    marks = cells.filter(cells.str.contains(f"^(?:{NO_FORM.pattern})$"))
    # Where signals are drawn with dots and dashes, those are forms.
    written = 2 * cells.str.contains(r"[\p{L}\d]").sum() > (cells != "").sum()
    return ["", *EXPORTED_BLANKS, *(marks.unique() if written else [])]


def _forms(table: Table, index: int, spelling: Spelling, blanks: list[str]) -> pl.Series:
    cells = table.cells[index]
    table.reject(cells.str.len_chars() > MAX_FORM_LENGTH, f"{{}}… is over {MAX_FORM_LENGTH:,} long", cells)
    return segment_column(table, cells.set(cells.is_in(blanks), ""), spelling).replace("", None)


def _generations(table: Table) -> pl.Series:
    cells = table.get("generation")
    if cells is None:
        return pl.zeros(len(table), pl.Int64, eager=True)
    numbers = cells.str.extract(r"(?i)^(?:g|gen|generation)?[ ._]?([0-9]{1,9})(?:[.,]0{1,2})?$")
    table.reject(numbers.is_null(), "the generation {} is not a whole number from 0", cells)
    return numbers.cast(pl.Int64).fill_null(0)


def _seen(table: Table, index: int | None) -> pl.Series:
    if index is None:
        return pl.repeat(None, len(table), dtype=pl.Boolean, eager=True)
    cells = table.cells[index]
    seen = cells.str.to_lowercase().replace_strict(_SEEN, default=None, return_dtype=pl.Boolean)
    blank = cells.is_in(["", "-", *EXPORTED_BLANKS])
    table.reject(seen.is_null() & ~blank, f"{table.title(index)}: {{}} is not 0 or 1", cells)
    return seen


def _without_repeats(table: Table, productions: pl.DataFrame) -> pl.DataFrame:
    def accepted(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(table.accepted()[frame["row"].to_numpy()])

    key = [*LANGUAGE, "meaning"]
    marked = accepted(productions).with_columns(
        first_row=pl.col("row").first().over(key), first_form=pl.col("form").first().over(key)
    )
    repeats = marked.filter(pl.col("row") != pl.col("first_row"))
    conflicts = repeats.filter(pl.col("form").ne_missing(pl.col("first_form")))
    for row, first_row, form in conflicts.select("row", "first_row", "first_form").iter_rows():
        table.reading.reject(
            int(table.lines[row]),
            f"line {table.lines[first_row]} gives this meaning the form {form or ''!r} in the same chain and "
            "generation; if they are two meanings, give every --feature, or --column meaning=NAME; "
            "otherwise check --chain and --generation",
        )
    table.reading.merged += table.lines[accepted(repeats)["row"].unique().sort().to_numpy()].tolist()
    return accepted(marked.filter(pl.col("row") == pl.col("first_row"))).select(productions.columns)
