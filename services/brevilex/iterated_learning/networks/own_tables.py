"""Measure quantifiers that a user gives as truth tables."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.numbers import read_numbers
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Layout, Table, read_table
from brevilex.iterated_learning.matrices import finish_whole
from brevilex.iterated_learning.networks.results import CURVES_DRAWN, DEFINITIONS, REFERENCE, draw_confidence
from brevilex.results.analysis import analysis
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.results.result import Result

_LAYOUT = Layout({"model": ["model", "bits"]}, wide=True)
_WORDS = {**dict.fromkeys(["true", "t", "yes"], "1"), **dict.fromkeys(["false", "f", "no"], "0")}
_RANDOM_TABLES = 100


@dataclass(kw_only=True, eq=False, repr=False)
class TruthTables(Result):
    """Means over the quantifiers given. They are exact, so they have no intervals."""

    model_size: int
    monotonicity: float
    quantity: float
    degenerate: float
    monotonicity_random: float
    quantity_random: float

    quantifiers: pl.DataFrame
    """Each quantifier's measures."""
    confidence: pl.DataFrame
    """Each quantifier's mean confidence in models of each size."""

    def report(self) -> Report:
        figure = Figure(
            "confidence",
            "For a table of 0 and 1, the share of the models of each size in which it holds."
            + f" The first {CURVES_DRAWN} are drawn." * (self.quantifiers.height > CURVES_DRAWN),
            lambda canvas: draw_confidence(canvas, self.confidence),
        )
        return Report(
            title="Measures of quantifiers",
            finding=(
                f"Mean monotonicity is {self.monotonicity:.3f} and quantity {self.quantity:.3f}, against "
                f"{self.monotonicity_random:.3f} and {self.quantity_random:.3f} for random truth tables. Of "
                f"{self.quantifiers.height:,} quantifiers, {self.degenerate:.1%} are degenerate."
            ),
            sections=[
                Section("Quantifier by quantifier", [Listing("The measures are exact.", self.quantifiers)]),
                Section("Confidence by set size", [figure]),
            ],
            method=[
                f"All {2**self.model_size:,} models count equally, and a confidence above 0.5 is true. "
                f"{DEFINITIONS} A degenerate quantifier is constant, and scores 1 on monotonicity and "
                f"quantity by convention. The control is {_RANDOM_TABLES} tables of fair coin flips."
            ],
            references=[REFERENCE],
        )


@analysis
def truth_tables(tables: Source, **settings: Unpack[NumberSettings]) -> TruthTables:
    """Measure the monotonicity and quantity of your own quantifiers.

    Args:
        tables: A row for each model and a column for each quantifier, with truth values or confidences.
            A column `model` gives each row's members as bits, such as 0110; or the first columns do.
    """
    from brevilex.iterated_learning.networks.measures import confidence_by_size, measure

    names, confidences = _read(tables, settings)
    measured, by_size = measure(confidences), confidence_by_size(confidences)
    flips = settings["context"].rng("random tables").random((_RANDOM_TABLES, confidences.shape[1]))
    random = measure(flips.round())
    sizes = by_size.shape[1]
    return TruthTables(
        model_size=sizes - 1,
        monotonicity=measured["monotonicity"].mean(),
        quantity=measured["quantity"].mean(),
        degenerate=measured["degenerate"].mean(),
        monotonicity_random=random["monotonicity"].mean(),
        quantity_random=random["quantity"].mean(),
        quantifiers=pl.DataFrame({"quantifier": names, **measured}).with_columns(
            pl.col("proper_noun", "degenerate", "threshold", "proper_noun_distance").cast(pl.Int64)
        ),
        confidence=pl.DataFrame(
            {
                "quantifier": [name for name in names for _ in range(sizes)],
                "size": np.tile(np.arange(sizes), len(names)),
                "confidence": by_size.ravel(),
            }
        ),
    )


def _read(source: Source, settings: NumberSettings) -> tuple[list[str], NDArray[np.float64]]:
    table = read_table(source, _LAYOUT, settings)
    size = len(table).bit_length() - 1
    if len(table) != 2**size or not 1 <= size <= 16:
        raise InputError(
            f"{table.name} has {len(table):,} rows under its header. It needs one for each model: "
            "2, 4, 8 and so on, up to 65,536."
        )
    unnamed = {index for index, name in enumerate(table.header or []) if not name}
    if 0 in unnamed and table.cells[0].str.contains("^[01 ]+$").all():  # R and pandas leave row names unnamed
        table.roles.setdefault("model", 0)
    columns = [index for index in range(len(table.cells)) if index not in {*table.roles.values(), *unnamed}]
    if not columns:
        raise InputError(f"{table.name} has no column for a quantifier.")
    values = np.stack([_confidences(table, index, settings) for index in columns])
    if (bits := table.get("model")) is not None:
        # A spreadsheet drops leading zeros, which changes no model.
        models = bits.str.replace_all(" ", "").str.to_integer(base=2, strict=False).fill_null(-1).to_numpy()
        table.reject((models < 0) | (models >= 2**size), f"{{}} is not a model of {size} bits", bits)
        table.reject(~pl.Series(models).is_first_distinct(), "the model {} is repeated", bits)
    else:
        models = 2 ** np.arange(len(values[:size])) @ (values[:size] == 1)
        if len(columns) > size and np.isin(values[:size], (0, 1)).all() and len(set(models)) == len(table):
            table.reading.warn(f"read {', '.join(map(table.title, columns[:size]))} as a model's members.")
            columns, values = columns[size:], values[size:]
        else:
            models = np.arange(len(table))
            table.reading.warn(
                "no column gives the models, so the rows are taken as 0…00, 0…01, 0…10 and on."
            )
    finish_whole(table, settings)
    return [table.title(index) for index in columns], np.ascontiguousarray(values[:, np.argsort(models)])


def _confidences(table: Table, index: int, settings: NumberSettings) -> NDArray[np.float64]:
    table.cells[index] = table.cells[index].str.to_lowercase().replace(_WORDS)
    values = read_numbers(table, index, settings)
    table.reject(
        (values < 0) | (values > 1), f"{table.title(index)}: {{}} is not from 0 to 1", table.cells[index]
    )
    return values
