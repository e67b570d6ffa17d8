"""The meanings in a table of chains: their features and names."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.chain_columns import LANGUAGE, find_column
from brevilex.data.numbers import read_numbers
from brevilex.data.segments import normalize
from brevilex.data.settings import ChainSettings
from brevilex.data.tables import Table, column_key, is_numeric

_NO_FEATURES = {
    *("", "participant", "participantid", "subject", "subjectid", "condition", "experiment", "trial"),
    *("order", "rt", "time", "timestamp", "date", "correct", "score", "note", "notes", "comment", "comments"),
}
_FEATURE = re.compile(r"(.+?)(?::(categorical|numeric)|:(circular)(?::(\d+\.?\d*))?)?", re.DOTALL)


@dataclass(frozen=True)
class Feature:
    """`values` has one for each meaning: a number, or the code of a category."""

    name: str
    kind: Literal["categorical", "numeric", "circular"]
    values: NDArray[np.float64]
    period: float = 360


def named_feature(table: Table, text: str, settings: ChainSettings) -> tuple[int, Feature]:
    parts = _FEATURE.fullmatch(text)
    if parts is None or float(parts[4] or 1) == 0:
        raise InputError(
            f"--feature {text}: write NAME, NAME:numeric, NAME:circular or NAME:circular:PERIOD."
        )
    index = find_column(table, parts[1])
    if parts[2] != "numeric" and not parts[3]:
        return index, _categorical(table, index, stated=bool(parts[2]))
    values = np.nan_to_num(read_numbers(table, index, settings))
    if parts[3]:
        period = float(parts[4] or 360)
        if not parts[4] and np.ptp(values) <= 24:
            table.reading.warn(
                f"{table.title(index)} is read as degrees, but spans only {np.ptp(values):.3g}. Give another "
                f"period as in --feature {table.title(index)}:circular:6.283185, for radians."
            )
        return index, Feature(table.title(index), "circular", values % period, period)
    return index, Feature(table.title(index), "numeric", values)


def _categorical(table: Table, index: int, stated: bool = False) -> Feature:
    cells, name = normalize(table.cells[index]), table.title(index)
    table.reject(cells == "", f"{name} is empty")
    levels = cells.unique()
    if not stated and len(levels) > 2 and is_numeric(cells):
        table.reading.warn(
            f"the numbers in {name} are read as categories. If some are nearer than others, give "
            f"--feature {name}:numeric or {name}:circular."
        )
    if levels.str.to_lowercase().n_unique() < len(levels):
        table.reading.warn(f"{name} has categories that differ only in case. They are kept apart.")
    return Feature(name, "categorical", cells.rank("dense").to_numpy().astype(np.float64))


def evident_features(table: Table, rows: pl.DataFrame, taken: set[int]) -> dict[int, Feature]:
    """The other columns that vary within a language, without those that only number or name its rows."""
    shared, unique = [], []
    for index, name in enumerate(table.header or []):
        if index in taken or column_key(name) in _NO_FEATURES:
            continue
        by_language = rows.with_columns(cell=table.cells[index]).group_by(LANGUAGE)
        counts = by_language.agg(values=pl.col("cell").n_unique(), rows=pl.len())
        if (counts["values"] == counts["rows"]).all():
            unique.append(index)
        elif (counts["values"] > 1).any():
            shared.append(index)
    chosen = shared or ([] if "meaning" in table.roles else unique[:1])
    if chosen:
        table.reading.warn(
            f"the features of a meaning are taken to be {', '.join(map(table.title, chosen))}. "
            "Name them with --feature to choose."
        )
    if "form" in table.roles and "generation" not in table.roles:
        for index in filter(lambda index: is_numeric(table.cells[index]), chosen):
            raise InputError(
                f"{table.name}: {table.title(index)} could be the generation or a feature. "
                "Give --generation, or name each feature with --feature."
            )
    return {index: _categorical(table, index) for index in chosen}


def require_recurring(table: Table, productions: pl.DataFrame, features: list[Feature]) -> None:
    """A column such as a reaction time, taken for a feature, gives each generation meanings of its own."""
    usable = productions.filter(table.accepted()[productions["row"].to_numpy()])
    by_chain = usable.with_columns(size=pl.col("meaning").n_unique().over(LANGUAGE)).group_by("chain")
    if by_chain.agg(new=pl.col("meaning").n_unique() > pl.col("size").max())["new"].any():
        raise InputError(
            f"{table.name}: with the features {', '.join(item.name for item in features)}, the generations "
            "of a chain have different meanings. Name each feature with --feature."
        )


def meaning_names(table: Table, rows: pl.DataFrame, needed: bool) -> pl.Series | None:
    names = table.get("meaning")
    if names is not None and needed:
        table.reject(names == "", "the meaning is empty")
    if names is None and needed:
        table.reading.warn("no column names the meanings, so every generation must list them in one order.")
        return rows.select(pl.int_range(1, pl.len() + 1).over(LANGUAGE).cast(pl.String)).to_series()
    return None if names is None else normalize(names)


def number_meanings(
    rows: pl.DataFrame, features: list[NDArray[np.float64]], names: pl.Series | None
) -> tuple[pl.Series, NDArray[np.intp]]:
    """Each row's meaning, and a row for each meaning. Names count only where the features are too few."""

    def number(columns: list[NDArray[np.float64]]) -> tuple[pl.Series, NDArray[np.intp]]:
        _, first, meaning = np.unique(np.stack(columns, 1), axis=0, return_index=True, return_inverse=True)
        return pl.Series(meaning.astype(np.int64)), first

    if features:
        meaning, first = number(features)
        if names is None:
            return meaning, first
        named = rows.select(*LANGUAGE, meaning=meaning, name=names).unique()
        if not named.drop("name").is_duplicated().any():
            return meaning, first
    assert names is not None
    return number([*features, names.rank("dense").to_numpy().astype(np.float64)])
