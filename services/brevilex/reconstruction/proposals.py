"""A reconstructor's ranked proto-forms for a user's sets, and their form as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.parameters import Range
from brevilex.data.cognates import CognateSet, Form

if TYPE_CHECKING:
    from brevilex.reconstruction.dpd.engine import NeuralReconstructor
    from brevilex.reconstruction.reconstructor import Reconstructor

type Engine = "Reconstructor | NeuralReconstructor"
Alternatives = Annotated[int, Range(1, 30)]
ALTERNATIVES = 5
Ranking = list[tuple[Form, float]]
"""One set's proto-forms with their confidence, best first. It is empty if the set has no reflex."""

_OWN_COLUMNS = ("id", "rank", "protoform", "confidence", "reflexes")


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def rank(engine: Engine, sets: Sequence[CognateSet], context: Context) -> list[Ranking]:
    from brevilex.reconstruction.reconstructor import Reconstructor

    rankings: list[Ranking] = [[] for _ in sets]
    if empty := [one.id for one in sets if not one.reflexes]:
        context.warn(f"No proto-form can be proposed for a set without a reflex: {listed(empty)}.")
    indices = [index for index, one in enumerate(sets) if one.reflexes]
    if not indices:
        return rankings
    attested, inventory = [sets[index] for index in indices], engine.inventory
    if not isinstance(engine, Reconstructor):
        if unseen := sorted({sound for _, sound in inventory.stand_ins(attested)}):
            context.warn(f"Some daughters have sounds that they lacked in training: {listed(unseen)}.")
        for index, proposal in zip(indices, engine.propose(attested), strict=True):
            rankings[index].append(proposal)
        return rankings
    if stand_ins := inventory.stand_ins(attested):
        changes = [f"{language} {sound} as {known}" for (language, sound), known in stand_ins.items()]
        context.warn(f"Sounds unseen in training were read as the nearest known ones: {listed(changes)}.")
    candidates = engine.candidates(inventory.encode_reflexes(attested), context, "Reconstructing")
    forms = inventory.spell(candidates.words)
    confidence = engine.calibration.confidence(engine.judged(candidates))
    for word in np.argsort(-engine.posterior(candidates), kind="stable").tolist():
        rankings[indices[candidates.words.sets[word]]].append((forms[word], float(confidence[word])))
    return rankings


def tabulate(
    sets: Sequence[CognateSet], rankings: Sequence[Ranking], alternatives: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each set's best form, and its first `alternatives` forms, both with the user's glosses and notes."""
    titles = list(dict.fromkeys(title for one in sets for title in one.notes))
    names = [f"{title} (input)" if title.casefold() in _OWN_COLUMNS else title for title in titles]
    schema: dict[str, Any] = {
        "id": pl.String,
        "rank": pl.Int64,
        "protoform": pl.String,
        "confidence": pl.Float64,
    }
    schema |= dict.fromkeys([*names, "reflexes"], pl.String)
    rows = []
    for one, ranking in zip(sets, rankings, strict=True):
        beside = *(one.notes.get(title) or None for title in titles), _spell_out(one.reflexes) or None
        proposals = [(" ".join(form), round(share, 6)) for form, share in ranking[:alternatives]]
        rows += [
            (one.id, place, *found, *beside) for place, found in enumerate(proposals or [(None, None)], 1)
        ]
    table = pl.DataFrame(rows, schema, orient="row")
    return table.filter(rank=1).drop("rank"), table.drop_nulls("protoform").drop("reflexes")


def as_proposed(
    sets: Sequence[CognateSet], rankings: Sequence[Ranking]
) -> tuple[list[CognateSet], dict[str, float]]:
    """The sets with their best form in place of any other, and by ID the confidence in it."""
    best = [(one, ranking[0]) for one, ranking in zip(sets, rankings, strict=True) if ranking]
    proposed = [replace(one, protoforms=(form,)) for one, (form, _) in best]
    return proposed, {one.id: round(confidence, 6) for one, (_, confidence) in best}


def mean_confidence(rankings: Sequence[Ranking]) -> float:
    best = [ranking[0][1] for ranking in rankings if ranking]
    return sum(best) / len(best) if best else float("nan")


def _spell_out(reflexes: Mapping[str, Sequence[Form]]) -> str:
    return "; ".join(f"{name} {', '.join(map(''.join, forms))}" for name, forms in sorted(reflexes.items()))
