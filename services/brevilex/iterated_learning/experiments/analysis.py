"""Measure the languages of a transmission experiment."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.chains import Chains, Choice, read_chains
from brevilex.data.settings import ChainSettings
from brevilex.data.sources import Source
from brevilex.iterated_learning.experiments.results import Measures
from brevilex.results.analysis import analysis

if TYPE_CHECKING:
    from brevilex.iterated_learning.experiments.languages import Language, Measured, Measurer

Key = tuple[str, int]
"""A chain and a generation."""

MOST_ITEMS = 3_000
MOST_LANGUAGES = 100_000
_FEW_CHAINS = 8
_COLUMNS = {
    "chain": pl.String,
    "generation": pl.Int64,
    **dict.fromkeys(["error", "pearson_r", "mantel_z", "mantel_p"], pl.Float64),
    **dict.fromkeys(["items", "expressivity"], pl.Int64),
    **dict.fromkeys(
        ["communicative_cost", "variation_of_information", "error_seen", "error_unseen"], pl.Float64
    ),
    **dict.fromkeys(["topographic_similarity", "positional_disentanglement"], pl.Float64),
    "undefined": pl.String,
}
_NO_TREND = ("chain", "generation", "mantel_p", "items", "undefined")


@analysis
def measure(
    chains: Source,
    *,
    chain: str | None = None,
    generation: str | None = None,
    form: str | None = None,
    feature: Sequence[str] = (),
    distances: Source | None = None,
    scaling: Literal["longer", "mean", "raw"] = "longer",
    permutations: Annotated[int, Range(0, 10_000_000)] = 10_000,
    trend_from: Annotated[int, Range(0, 1_000_000_000)] = 1,
    missing: str = "NA",
    **settings: Unpack[ChainSettings],
) -> Measures:
    """Measure the learnability, expressivity and structure of languages along transmission chains.

    Args:
        chains: A row for each chain, generation and meaning; or a column of forms for each generation.
        chain: The column that names the chain, unless it is called chain, lineage, family or run.
        generation: The column that numbers the generation, unless it is called generation, gen, iteration
            or round.
        form: The column of forms, unless it is called form, word, signal, label, message or response. In a
            wide table, what the names of those columns start with.
        feature: A column that describes the meanings: NAME for categories, NAME:numeric, NAME:circular for
            degrees, or NAME:circular:PERIOD. Repeats. By default, the remaining columns as categories.
        distances: A square matrix of distances between the meanings, instead of features.
        scaling: Divide an edit distance by the longer length, by the mean length as EGG does, or not at all.
        permutations: Random orders for each p-value; 0 gives none. Mantel's z is exact without them.
        trend_from: The first generation in trends. Generation 0 is usually the experimenter's.
        missing: What stands for no form, beside an empty cell. With NA, so do marks such as ? and -.
            Give "" if one of these is a word.
    """
    from brevilex.iterated_learning.experiments import trends
    from brevilex.iterated_learning.experiments.distances import read_distances
    from brevilex.iterated_learning.experiments.languages import Measurer

    context = settings["context"]
    if feature and distances is not None:
        raise InputError("--feature does not apply with --distances.")
    data = read_chains(
        chains, settings, Choice(chain, generation, form, feature, missing, distances is not None)
    )
    languages = _languages(data)
    matrix = None if distances is None else read_distances(distances, data.names, settings)
    measurer = Measurer(data.features, matrix, scaling, permutations, context)
    # Simulations often keep only every tenth generation, say.
    step = int(np.gcd.reduce(np.diff(data.productions["generation"].unique().sort().to_numpy()))) or 1
    if step > 1:
        context.warn(f"The generations are {step:,} apart, so `error` is the change over {step:,} of them.")

    previous = {(name, number): languages.get((name, number - step)) for name, number in languages}
    _warn_of_new_meanings(languages, previous, context)

    def measure_one(key: Key) -> dict[str, Any]:
        measured = measurer.measure(languages[key], previous[key], f"Mantel {key}")
        return {"chain": key[0], "generation": key[1], **_with_reasons(measured)}

    table = pl.DataFrame(context.map(measure_one, list(languages), "Languages"), _COLUMNS)
    names = [name for name in _COLUMNS if name not in _NO_TREND and table[name].is_not_null().any()]
    found = trends.trends(table.filter(pl.col("generation") >= trend_from), names, permutations, context)
    slopes = found.fill_null(math.nan).rows_by_key("measure", named=True, unique=True)
    final = table.group_by("chain", maintain_order=True).last()["mantel_z"]
    if 1 < len(final) < _FEW_CHAINS:
        context.warn(
            f"With only {len(final)} chains, the bootstrap intervals in `trajectory` are too narrow."
        )
    summary: dict[str, Any] = {
        f"{name}_{part}": slopes.get(name, {}).get(part, math.nan)
        for name in ("error", "mantel_z")
        for part in ("slope", "slope_low", "slope_high")
    }
    return Measures(
        chains=len(final),
        languages=table.height,
        features=[f"{item.name}:{item.kind}" for item in data.features],
        final_mantel_z=float(np.mean(final.drop_nulls().to_list() or math.nan)),
        **summary,
        measures=table,
        trends=found,
        trajectory=trends.trajectory(table, names, context),
        feature_structure=_feature_structure(languages, measurer) if len(data.features) > 1 else None,
    )


def _feature_structure(languages: Mapping[Key, Language], measurer: Measurer) -> pl.DataFrame:
    found = measurer.context.map(measurer.z_by_feature, list(languages.values()), "Features")
    rows = [
        (*key, feature.name, z)
        for key, scores in zip(languages, found, strict=True)
        for feature, z in zip(measurer.features, scores, strict=True)
    ]
    schema = {"chain": str, "generation": int, "feature": str, "mantel_z": float}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def _warn_of_new_meanings(
    languages: Mapping[Key, Language], previous: Mapping[Key, Language | None], context: Context
) -> None:
    renewed = sum(
        2 * len(before.forms.keys() & languages[key].forms.keys()) < len(languages[key].forms)
        for key, before in previous.items()
        if before
    )
    if renewed:
        context.warn(
            f"In {renewed:,} of {len(languages):,} languages, most meanings have no form in the generation "
            "before. `error` covers only those that do, and is empty if there are none."
        )


def _languages(data: Chains) -> dict[Key, Language]:
    """In the order of the file's chains, and then by generation."""
    from brevilex.iterated_learning.experiments.languages import Language

    chain_order = pl.col("chain").cast(pl.Enum(data.productions["chain"].unique(maintain_order=True)))
    produced = data.productions.drop_nulls("form").sort(chain_order, "generation", "meaning")
    grouped = produced.group_by("chain", "generation", maintain_order=True).agg("meaning", "form", "seen")
    if grouped.height > MOST_LANGUAGES or (grouped["form"].list.len() > MOST_ITEMS).any():
        raise InputError(
            f"{data.reading.name} is over the limit of {MOST_LANGUAGES:,} languages or "
            f"{MOST_ITEMS:,} meanings in one."
        )
    spelled = data.spelling.notation == "orthography"
    return {
        (chain, generation): Language(
            {
                meaning: form if spelled else tuple(form.split())
                for meaning, form in zip(meanings, forms, strict=True)
            },
            dict(zip(meanings, seen, strict=True)),
        )
        for chain, generation, meanings, forms, seen in grouped.iter_rows()
    }


def _with_reasons(measured: Measured) -> dict[str, Any]:
    values: dict[str, Any] = {}
    by_reason: dict[str, list[str]] = {}
    for name, value in measured.items():
        if isinstance(value, str):
            by_reason.setdefault(value, []).append(name)
        else:
            values[name] = value
    reasons = "; ".join(f"{', '.join(names)}: {reason}" for reason, names in by_reason.items())
    return values | {"undefined": reasons or None}
