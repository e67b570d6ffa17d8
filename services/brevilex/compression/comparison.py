"""Compare the stages of a script, or several scripts, on matching inventories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.compression import changes, comparison_report
from brevilex.compression.alignment import Aligned, align_by_id, align_by_size
from brevilex.compression.corpora import require_parts, shuffled, with_useful_threads
from brevilex.compression.lattice import MAX_SEQUENCE_LENGTH, build_lattice
from brevilex.compression.library import Library
from brevilex.core.context import Context
from brevilex.core.errors import InputError, suggest
from brevilex.core.parameters import Range
from brevilex.data.scripts import MAX_STAGES, ScriptSettings, Stage, Symbols, read_script, read_stages
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.report import Report
from brevilex.results.result import Result
from brevilex.stats.intervals import mean_interval
from brevilex.stats.permutation import Orders, permutation_test

Floats = NDArray[np.float64]
MEASURES = ("description_length", "ratio")


@dataclass(kw_only=True, eq=False, repr=False)
class Comparison(Result):
    """`contrasts` sets each stage against the one before it, and the last against the first."""

    characters: int
    inconsistent_components: int
    stages: pl.DataFrame
    contrasts: pl.DataFrame
    components: pl.DataFrame

    def report(self) -> Report:
        return comparison_report.of_comparison(self)


@analysis
def compare(
    stages: Sequence[Source],
    *,
    order: Sequence[str] = (),
    align: Literal["id", "size"] = "id",
    equivalents: Source | None = None,
    templates: bool = False,
    subsamples: Annotated[int, Range(2, 1000)] = 20,
    permutations: Annotated[int, Range(0, 100_000)] = 99,
    **settings: Unpack[ScriptSettings],
) -> Comparison:
    """Ask whether a script grew shorter, or more systematic, from stage to stage.

    Args:
        stages: A file for each stage or script, a table of several, or a result of `trace`.
        order: The stages to compare, the oldest first; by default all, as they were given. Repeats.
        align: Keep the characters that all stages have, or draw equally many from unrelated scripts.
        equivalents: Two columns of matching characters, such as OpenCC's STCharacters.txt. The first
            candidate counts.
        templates: Allow rules with holes. That is slower, and the test learns hundreds of libraries.
        subsamples: Random halves of the characters, for the intervals.
        permutations: Random exchanges between two stages, for the paired test. 0 skips it.
    """
    context = settings["context"]
    if equivalents is not None and align == "size":
        raise InputError("--equivalents does not apply to --align size, which matches no characters.")
    read = [s for source in stages for s in read_stages(source, settings, max_length=MAX_SEQUENCE_LENGTH)]
    chosen = _in_order(read, order)
    if align == "size":
        aligned = align_by_size(chosen, context)
    else:
        matching = None
        if equivalents is not None:
            matching = read_script(equivalents, {"notation": "segments", "context": context})
        aligned = align_by_id(chosen, matching)
    _warn_of_mismatches(aligned, context)

    corpora = [stage.sequences for stage in aligned]
    learner = _Learner(with_useful_threads(context, corpora), templates)
    controls = [shuffled(corpus, context.rng("shuffle", 1)) for corpus in corpora]
    libraries = learner.context.map(learner.library, corpora + controls, "Learning the libraries")
    values = np.array(
        [
            _measures(corpus, library.description_length)
            for corpus, library in zip(corpora + controls, libraries, strict=True)
        ]
    )
    estimates = values[: len(aligned)]
    halves = learner.halves(corpora, subsamples)
    halves *= estimates / halves.mean(axis=0)

    steps = list(pairwise(range(len(aligned))))
    contrasts = [
        {
            "earlier": aligned[a].stage.name,
            "later": aligned[b].stage.name,
            "changed": sum(old != new for old, new in zip(corpora[a], corpora[b], strict=True))
            if align == "id"
            else None,
            **_with_intervals("{}_change", estimates[b] - estimates[a], halves[:, b] - halves[:, a]),
            **learner.paired_tests(aligned[a], aligned[b], permutations),
        }
        for a, b in steps + [(0, len(aligned) - 1)] * (len(steps) > 1)
    ]
    components = []
    for step in steps if align == "id" else []:
        longer, shorter = sorted(step, key=lambda index: -sum(map(len, corpora[index])))
        components += changes.inconsistent_components(libraries[longer], aligned[longer], aligned[shorter])
    return Comparison(
        characters=len(corpora[0]),
        inconsistent_components=len({row[:3] for row in components}),
        stages=pl.DataFrame(
            {
                "stage": stage.stage.name,
                "raw_length": sum(map(len, stage.sequences)),
                **_with_intervals("{}", estimates[index], halves[:, index]),
                "shuffled_ratio": values[len(aligned) + index, 1],
                "rules": len(libraries[index].rules),
                **(_perimetric(stage) if all(other.stage.complexities for other in aligned) else {}),
            }
            for index, stage in enumerate(aligned)
        ),
        contrasts=pl.DataFrame(contrasts, schema_overrides={"changed": pl.Int64}),
        components=pl.DataFrame(components, schema=changes.SCHEMA, orient="row"),
    )


def _in_order(stages: list[Stage], order: Sequence[str]) -> list[Stage]:
    named = {stage.name: stage for stage in stages}
    if len(named) < len(stages) or len(set(order)) < len(order):
        raise InputError(f"Two stages have the same name: {', '.join(order or [s.name for s in stages])}.")
    for name in order:
        if name not in named:
            raise InputError(f"--order: there is no stage {name!r}. {suggest(name, named)}")
    chosen = [named[name] for name in order or named]
    if not 2 <= len(chosen) <= MAX_STAGES:
        raise InputError(
            f"A comparison takes 2 to {MAX_STAGES} stages, not {len(chosen)}. Give a file for each, or a "
            "table with a `stage` column or with a column NAME_strokes for each."
        )
    for stage in chosen:
        require_parts(stage.script)
    return chosen


def _warn_of_mismatches(aligned: list[Aligned], context: Context) -> None:
    for stage in aligned:
        if left_out := sorted(set(stage.stage.script.ids) - set(stage.ids)):
            context.warn(
                f"{stage.stage.name}: {len(left_out):,} of {len(stage.stage.script.ids):,} characters were "
                f"left out, to match the other stages ({', '.join(left_out[:5])})."
            )
    alphabets = [{symbol for sequence in stage.sequences for symbol in sequence} for stage in aligned]
    if 2 * len(set.intersection(*alphabets)) < len(set.union(*alphabets)):
        context.warn(
            "The stages are written in different alphabets. Lengths and ratios depend on how finely an "
            "alphabet divides characters, so read each ratio beside its shuffled control."
        )


def _measures(corpus: list[Symbols], description_length: int) -> tuple[float, float]:
    return description_length, sum(map(len, corpus)) / description_length


def _with_intervals(column: str, estimates: Floats, halves: Floats) -> dict[str, Any]:
    """Halves drawn without replacement vary about as much as whole samples of a larger inventory would."""
    row: dict[str, Any] = {}
    for measure, estimate, values in zip(MEASURES, estimates.tolist(), halves.T, strict=True):
        of_mean = mean_interval(values)
        margin, name = math.sqrt(len(values)) * (of_mean.high - of_mean.low) / 2, column.format(measure)
        row[name] = round(estimate) if measure == "description_length" else estimate
        row |= {f"{name}_low": estimate - margin, f"{name}_high": estimate + margin}
    return row


def _perimetric(aligned: Aligned) -> dict[str, float]:
    values = [aligned.stage.complexities[name] for name in aligned.ids]
    low, high = mean_interval(values)
    return {"perimetric": float(np.mean(values)), "perimetric_low": low, "perimetric_high": high}


@dataclass(frozen=True)
class _Learner:
    """Every search starts from one random stream, so each measure is a function of its corpus alone."""

    context: Context
    templates: bool

    def library(self, corpus: list[Symbols]) -> Library:
        from brevilex.compression.search import learn_library

        lattice, quiet = build_lattice(corpus, self.context), replace(self.context, on_progress=None)
        library = learn_library(lattice, self.context.rng("library"), quiet, templates=self.templates)
        library.verify(corpus)
        return library

    def quickly(self, corpus: list[Symbols]) -> tuple[float, float]:
        from brevilex.compression.search import quick_length

        lattice, rng = build_lattice(corpus, self.context), self.context.rng("library")
        return _measures(corpus, quick_length(lattice, rng, self.context, templates=self.templates))

    def halves(self, corpora: list[list[Symbols]], count: int) -> Floats:
        """The measures by subsample and stage. All stages keep the same characters."""

        def measure(index: int) -> list[tuple[float, float]]:
            rows = self.context.rng("half", index).permutation(len(corpora[0]))[::2].tolist()
            return [self.quickly([corpus[row] for row in rows]) for corpus in corpora]

        return np.array(self.context.map(measure, range(count), "Subsampling"), np.float64)

    def paired_tests(self, earlier: Aligned, later: Aligned, permutations: int) -> dict[str, float]:
        """Each character's two forms change stages at random, and both libraries are learned again."""
        if not permutations:
            return {f"{measure}_p": math.nan for measure in MEASURES}
        pairs = list(zip(earlier.sequences, later.sequences, strict=True))
        same = [old for old, new in pairs if old == new]
        forms = [form for pair in pairs if pair[0] != pair[1] for form in pair]
        known: dict[bytes, Floats] = {}  # Both tests draw the same orders.
        with self.context.progress(
            f"{earlier.stage.name} against {later.stage.name}", permutations + 1
        ) as advance:

            def gaps(order: Orders) -> Floats:
                # An exchange and its opposite give the same gap.
                if (key := np.packbits((order ^ order[:1]) % 2).tobytes()) not in known:
                    sides = [same + [forms[item] for item in order[side::2].tolist()] for side in (0, 1)]
                    known[key] = np.abs(np.subtract(self.quickly(sides[0]), self.quickly(sides[1])))
                    advance(1)
                return known[key]

            def p(measure: int) -> float:
                return permutation_test(
                    lambda orders: np.array([gaps(order)[measure] for order in orders]),
                    len(forms),
                    alternative="greater",
                    context=self.context,
                    stream="exchange",
                    permutations=permutations,
                    groups=[item // 2 for item in range(len(forms))],
                    block_size=10,
                ).p

            return {f"{measure}_p": p(index) for index, measure in enumerate(MEASURES)}
