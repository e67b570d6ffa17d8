"""Measure the conditional entropies of a file's systems, and tabulate them."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError, suggest
from brevilex.data.paradigms_tags import named_part, slot_of
from brevilex.morphology.patterns import cell_entropies, conditional_entropies, shuffled_means
from brevilex.morphology.results import EntropyResult
from brevilex.morphology.systems import System, find_slot
from brevilex.stats.intervals import mean_interval

MAX_COMPARISONS = 500_000_000
"""Lexemes times pairs of slots."""
_MAX_SHUFFLED = 1_000_000
_FEW_LEXEMES = 100


def measure_entropies(
    system: System, cells: Sequence[str], context: Context, *, exponents: bool
) -> EntropyResult:
    if cells:
        chosen = {find_slot(system, tags, "--cells") for tags in _listed(cells, system)}
        if len(chosen) < 2:
            raise InputError("--cells needs at least two different slots.")
        system = system.with_slots(np.array(sorted(chosen)))
    comparisons = len(system.lemmas) * system.identities.shape[1] ** 2
    if comparisons > MAX_COMPARISONS:
        raise InputError(
            f"{system.name} has {comparisons:,} pairs of forms, over the limit of {MAX_COMPARISONS:,}. "
            "Choose slots with --cells."
        )
    if system.left_out:
        context.warn(f"Left out {system.left_out:,} lexemes of {system.name} with fewer than two cells.")
    if system.rare_slots:
        context.warn(f"Left out {system.rare_slots:,} slots of {system.name} that few lexemes have.")
    rows = conditional_entropies(system, context, exponents=exponents)
    pairs = pl.concat(
        pl.DataFrame(
            {
                "predictor": slot,
                "predicted": system.slots,
                "entropy": row.bits,
                "unconditioned": row.unconditioned,
                "lexemes": row.lexemes,
            }
        )
        for slot, row in zip(system.slots, rows, strict=True)
    ).filter(pl.col("lexemes") > 0)
    if pairs.is_empty():
        raise InputError(f"No lexeme of {system.name} has forms in two of the chosen slots.")
    table = pl.DataFrame({"cell": system.slots, "entropy": cell_entropies(system, exponents=exponents)})
    for role, name in (("predictor", "as_predictor"), ("predicted", "as_predicted")):
        means = pairs.group_by(cell=role).agg(pl.mean("entropy").alias(name))
        table = table.join(means, on="cell", how="left")

    low = high = shuffled = p = math.nan
    mean = float(pairs["entropy"].to_numpy().mean())
    if not exponents:
        shares = sum(row.by_lexeme for row in rows) * len(system.lemmas) / len(pairs)
        low, high = mean_interval(shares)
        if (usual := np.median(pairs["lexemes"].to_numpy())) < _FEW_LEXEMES:
            context.warn(
                f"A typical pair of cells in {system.name} has only {usual:.0f} lexemes, so the "
                "entropies are too low."
            )
    elif not system.overabundant and system.forms.filled.all() and comparisons <= _MAX_SHUFFLED:
        null = shuffled_means(system, context)
        shuffled, p = float(null.mean()), float((1 + (null <= mean + 1e-12).sum()) / (1 + len(null)))
    table = table.fill_nan(None).sort(pl.col("as_predictor").round(12), "cell", nulls_last=True)
    return EntropyResult(
        system=system.name,
        holds="exponents" if exponents else "forms",
        lexemes=len(system.lemmas),
        mean_cell_entropy=float(table["entropy"].drop_nulls().to_numpy().mean()),
        mean_conditional_entropy=mean,
        conditional_low=max(low, 0.0),
        conditional_high=high,
        mean_unconditioned=float(pairs["unconditioned"].to_numpy().mean()),
        mean_shuffled=shuffled,
        p_shuffled=p,
        best_predictor=table["cell"][0],
        cells=table,
        pairs=pairs,
    )


def _listed(cells: Sequence[str], system: System) -> list[str]:
    """A comma separates slots, unless it separates the tags of one."""
    known = set(map(slot_of, system.slots))
    return [
        tags.strip() for cell in cells for tags in ([cell] if slot_of(cell) in known else cell.split(","))
    ]


def chosen_system(systems: Sequence[System], pos: str | None, context: Context) -> System:
    """That of the part of speech, or else the one with the most lexemes."""
    parts = [system.pos or "other" for system in systems]
    if pos is not None:
        for part, system in zip(parts, systems, strict=True):
            if part.upper() == named_part(pos):
                return system
        raise InputError(f"--pos: there is no system of {pos!r}. {suggest(pos, parts)}")
    largest = max(systems, key=lambda system: len(system.lemmas))
    if len(systems) > 1:
        context.warn(f"Only {largest.name} was measured. Choose among {', '.join(parts)} with --pos.")
    return largest
