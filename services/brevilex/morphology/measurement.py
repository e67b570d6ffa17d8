"""Measure a list of systems, and tabulate what was found."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.paradigms_tags import part_of_speech
from brevilex.morphology.estimation import (
    Estimator,
    Plan,
    Split,
    Task,
    estimate_by_rules,
    fixed_split,
    matched_complexity,
)
from brevilex.morphology.forms import Floats
from brevilex.morphology.intervals import missed_exception, ratio_of_sums
from brevilex.morphology.results import ComplexityResult
from brevilex.morphology.roots import cheapest_slot
from brevilex.morphology.systems import MIN_LEXEMES, System, find_slot
from brevilex.morphology.trees import Tree

_SYSTEMS_NAMED = 5
_OUTLIER_BITS, _OUTLIER_SHARE = 200, 0.15
_CAVEATS = {
    "left_out": (pl.col("left_out") > 0, "Lexemes with too few of the usual slots were left out"),
    "rare_slots": (pl.col("rare_slots") > 0, "Slots that few lexemes have were left out"),
    "without_root": (
        pl.col("without_root") > 0,
        "Lexemes that lack the root were learned from, but not tested",
    ),
    "incomplete": (
        pl.col("filled") < 0.9,
        "Many paradigms are incomplete, and size and bits count only the forms that are given",
    ),
    "tested": (pl.col("tested") < 100, "Few lexemes were tested, so the estimate is a loose upper bound"),
}


def measure_systems(
    systems: Sequence[System],
    root_tags: str | None,
    plan: Plan | None,
    context: Context,
    estimator: Estimator = estimate_by_rules,
) -> ComplexityResult:
    """Cross-validate by the plan, or without one use the fixed split.

    The rules' random streams do not depend on a system's name or place, so its figures are the same in
    any company.
    """
    named = _named_roots(systems, root_tags, context)
    roots = context.map(partial(_root, plan), list(zip(systems, named, strict=True)), "Choosing roots")
    splits = [_splits(system, root, plan, context) for system, root in zip(systems, roots, strict=True)]
    tasks = [
        Task(system, roots[number], split, number, fold)
        for number, system in enumerate(systems)
        for fold, split in enumerate(splits[number])
    ]
    score, by_rules = partial(estimator, context=context), estimator is estimate_by_rules
    scores = iter(context.map(score, tasks, "Predicting held-out lexemes", portable=by_rules))
    matched: Sequence[float | None] = [None] * len(systems)
    if plan and by_rules:
        matched = context.map(partial(matched_complexity, context=context), systems, "Matching sizes")

    rows, lexemes, edges = [], [], []
    for system, root, folds, i_matched in zip(systems, roots, splits, matched, strict=True):
        bits, trees = zip(*(next(scores) for _ in folds), strict=True)
        lexemes.append(_lexeme_table(system, root, folds, np.concatenate(bits)))
        rows.append(_system_row(system, root, folds, lexemes[-1]) | {"i_matched": i_matched})
        edges.append(_tree_table(system, trees[0]))
    table = pl.DataFrame(rows, schema_overrides={"i_matched": pl.Float64, "pos": pl.String}).fill_nan(None)
    _warn_of_limits(table, context)
    _warn_of_outliers(lexemes, context)
    means = table.select(pl.col("i_complexity", "bits_per_paradigm").log().mean().exp().fill_null(np.nan))
    return ComplexityResult(
        system_count=len(systems),
        i_geometric_mean=means["i_complexity"].item(),
        bits_geometric_mean=means["bits_per_paradigm"].item(),
        systems=table,
        lexemes=pl.concat(lexemes),
        trees=pl.concat(edges),
    )


def _root(plan: Plan | None, choice: tuple[System, int | None]) -> int:
    system, named = choice
    if named is not None:
        return named
    split = fixed_split(len(system.lemmas))
    visible = None if plan else np.concatenate([split.development, split.training])
    return cheapest_slot(system.first_forms.select(visible), system.alphabet)


def _splits(system: System, root: int, plan: Plan | None, context: Context) -> list[Split]:
    if plan is None:
        return [fixed_split(len(system.lemmas))]
    rooted = system.forms.filled[:, root]
    if rooted.sum() < MIN_LEXEMES:
        raise InputError(
            f"In {system.name}, {rooted.sum()} lexemes have the root {system.slots[root]!r}, and at least "
            f"{MIN_LEXEMES} must. Add lexemes, or name a fuller slot with --root."
        )
    return plan.splits(np.flatnonzero(rooted), np.flatnonzero(~rooted), context.rng("folds"))


def _warn_of_limits(table: pl.DataFrame, context: Context) -> None:
    """One warning of each kind, however many systems it concerns."""
    for column, (applies, message) in _CAVEATS.items():
        counts = (
            table.filter(applies)
            .select(column, "system")
            .sort(column, "system", descending=[column != "tested", False])
        )
        if len(counts):
            named = ", ".join(f"{count:,} in {name}" for count, name in counts.head(_SYSTEMS_NAMED).rows())
            more = f" and others; see the column {column}" if len(counts) > _SYSTEMS_NAMED else ""
            context.warn(f"{message}: {named}{more}.")


def _warn_of_outliers(tables: Sequence[pl.DataFrame], context: Context) -> None:
    """Each table has a system's lexemes, the costliest first."""
    outliers = []
    for table in tables:
        bits = table["bits"].to_numpy()
        if bits[0] > max(_OUTLIER_BITS, _OUTLIER_SHARE * bits.sum()):
            outliers.append(f"{table['lemma'][0]!r} has {bits[0] / bits.sum():.0%} in {table['system'][0]}")
    if outliers:
        context.warn(
            "One lexeme has much of its system's bits, so check it for errors in the data: "
            f"{', '.join(outliers[:_SYSTEMS_NAMED])}{' and others' * (len(outliers) > _SYSTEMS_NAMED)}."
        )


def _named_roots(systems: Sequence[System], tags: str | None, context: Context) -> list[int | None]:
    """The slot that the user named, for each system of its part of speech."""
    if tags is None:
        return [None] * len(systems)
    concerned = [system.pos == part_of_speech(tags) or tags in system.slots for system in systems]
    roots = [
        find_slot(system, tags, "--root") if applies or not any(concerned) else None
        for system, applies in zip(systems, concerned, strict=True)
    ]
    if others := [system.name for system, root in zip(systems, roots, strict=True) if root is None]:
        context.warn(f"--root is of another part of speech than {', '.join(others)}, where it was not used.")
    return roots


def _tree_table(system: System, tree: Tree) -> pl.DataFrame:
    children = np.flatnonzero(tree.parent >= 0)
    return pl.DataFrame(
        {
            "system": system.name,
            "parent": [system.slots[slot] for slot in tree.parent[children]],
            "slot": [system.slots[slot] for slot in children],
            "bits": tree.bits[children],
        }
    )


def _lexeme_table(system: System, root: int, splits: Sequence[Split], bits: Floats) -> pl.DataFrame:
    tested = np.concatenate([split.test for split in splits])
    predicted = system.forms.filled[tested] & (np.arange(bits.shape[1]) != root)
    costliest = np.where(predicted, bits, -1).argmax(axis=1)
    return pl.DataFrame(
        {
            "system": system.name,
            "lemma": [system.lemmas[lexeme] for lexeme in tested],
            "forms": system.sizes[tested],
            "bits": bits.sum(axis=1),
            "costliest_slot": [system.slots[slot] for slot in system.slot_of_column[costliest]],
            "costliest_form": [system.form(*cell) for cell in zip(tested, costliest, strict=True)],
            "costliest_bits": bits[np.arange(len(bits)), costliest],
        }
    ).sort("bits", "lemma", descending=[True, False])


def _system_row(
    system: System, root: int, splits: Sequence[Split], tested: pl.DataFrame
) -> dict[str, object]:
    bits, sizes = tested["bits"].to_numpy(), tested["forms"].to_numpy()
    missed = missed_exception(bits, sizes - 1)
    per_form, per_paradigm = (
        ratio_of_sums(bits, units, missed) for units in (sizes - 1, np.ones_like(sizes))
    )
    filled = system.first_forms.filled
    return {
        "system": system.name,
        "slots": len(system.slots),
        "e_complexity": system.sizes.mean(),
        "i_complexity": per_form[0],
        "bits_per_paradigm": per_paradigm[0],
        "i_low": per_form[1],
        "i_high": per_form[2],
        "bits_low": per_paradigm[1],
        "bits_high": per_paradigm[2],
        "pos": system.pos or None,
        "root": system.slots[root],
        "lexemes": len(system.lemmas),
        "incomplete": int((~filled).any(axis=1).sum()),
        "filled": filled.mean(),
        "without_root": int((~filled[:, root]).sum()),
        "left_out": system.left_out,
        "rare_slots": system.rare_slots,
        "overabundant": system.overabundant,
        "training": len(splits[0].training),
        "tested": len(tested),
    }
