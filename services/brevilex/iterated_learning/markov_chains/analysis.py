"""The analysis of a user's transition matrix."""

from typing import Annotated, Any, Unpack

import numpy as np
import polars as pl

from brevilex.core.errors import InputError, suggest
from brevilex.core.parameters import Range
from brevilex.data.segments import normalize as normalize_text
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Layout, read_table
from brevilex.iterated_learning.markov_chains.results import Markov
from brevilex.iterated_learning.matrices import Numbers, check_totals, finish_whole, read_amounts, read_square
from brevilex.results.analysis import analysis

MOST_STATES = 1_000_000
MOST_ROWS = 1_000_000
_LAYOUT = Layout(
    {
        "from": ["from", "source", "fromstate"],
        "to": ["to", "target", "tostate", "next"],
        "probability": ["probability", "prob", "p", "weight", "count"],
    },
    least_named=2,
    hash_is_data=True,
)


@analysis
def markov(
    matrix: Source,
    *,
    start: str | None = None,
    steps: Annotated[int, Range(1, 10_000)] = 20,
    normalize: bool = False,
    **settings: Unpack[NumberSettings],
) -> Markov:
    """Find where a Markov chain goes, and how fast it forgets its start.

    Args:
        matrix: A square matrix with a row for each state that is left, or a table with the columns from,
            to and probability. An empty cell is 0, and 1/3 is a fraction. States without names are
            numbered from 1.
        start: The state at step 0, or "uniform". The first state by default.
        steps: How far to follow the trajectory.
        normalize: The numbers are counts or weights: divide each row by its sum.
    """
    from brevilex.iterated_learning.markov_chains.structure import Chain

    context = settings["context"]
    names, transitions = _read(matrix, normalize, settings)
    start = names[0] if start is None else start
    initial, chain = starting_at(start, names), Chain(transitions, context)
    long_run, states = chain.long_run(initial), pl.Series("state", names)

    followed = np.arange(len(names))
    if len(names) * (steps + 1) > MOST_ROWS:
        visits = sum(chain.walk(initial, steps), np.zeros(len(names)))
        followed = np.sort(np.argsort(-visits, kind="stable")[: min(100, MOST_ROWS // (steps + 1))])
        context.warn(f"The table `trajectory` has only the {len(followed)} states that are visited most.")
    path, distances = [], []
    for current in chain.walk(initial, steps):
        path.append(current[followed])
        distances.append(np.abs(current - long_run).sum() / 2)

    transient, absorption = np.flatnonzero(chain.classes < 0), None
    if not len(transient) or len(names) * chain.class_count <= 5 * MOST_ROWS:
        chances = chain.absorption()[transient] if len(transient) else np.empty((0, 0))
        rows, groups = np.nonzero(chances)
        absorption = pl.DataFrame(
            {
                "state": states.gather(transient[rows]),
                "closed_class": groups + 1,
                "probability": chances[rows, groups],
            }
        )
    else:
        context.warn(
            "There are too many states and classes for `absorption`; `classes` has it for the start."
        )
    return Markov(
        states=len(names),
        closed_classes=chain.class_count,
        unique_stationary=chain.class_count == 1,
        period=int(chain.periods.max()),
        second_eigenvalue=chain.second_modulus.value,
        half_life=chain.half_life,
        start=start,
        stationary=pl.DataFrame(
            {
                "state": states,
                "closed_class": pl.Series(chain.classes + 1).replace(0, None),
                "stationary": chain.stationary,
                "long_run": long_run,
                "last_step": current,
            }
        ),
        classes=pl.DataFrame(
            {
                "closed_class": np.arange(chain.class_count) + 1,
                "states": np.bincount(chain.classes + 1)[1:],
                "period": chain.periods,
                "absorption": chain.absorption_from(initial),
            }
        ),
        absorption=absorption,
        trajectory=pl.DataFrame(
            {
                "step": np.repeat(np.arange(steps + 1), len(followed)),
                "state": states.gather(np.tile(followed, steps + 1)),
                "probability": np.concatenate(path),
            }
        ),
        convergence=pl.DataFrame({"step": np.arange(steps + 1), "distance": distances}),
    )


def starting_at(start: str, names: list[str]) -> Numbers:
    name = normalize_text(pl.Series([start]))[0]
    if name in names:
        return np.eye(1, len(names), names.index(name)).ravel()
    if name == "uniform":
        return np.full(len(names), 1 / len(names))
    raise InputError(f"--start: {start!r} is unknown. {suggest(start, [*names[:30], 'uniform'])}")


def _read(source: Source, any_total: bool, settings: NumberSettings) -> tuple[list[str], Any]:
    from scipy import sparse

    table = read_table(source, _LAYOUT, settings)
    if table.roles.keys() >= {"from", "to"}:
        cells = table.require("probability")
        weights = read_amounts(table, table.roles["probability"], settings)
        ends = pl.DataFrame({role: normalize_text(table.require(role)) for role in ("from", "to")})
        table.reject((ends["from"] == "") | (ends["to"] == "") | (cells == ""), "a cell is empty")
        if not any_total:  # counts of the same move add up
            table.reject(~ends.to_struct().is_first_distinct(), "this move is given twice")
        names = pl.concat(ends.get_columns()).unique(maintain_order=True).to_list()
        if len(names) > MOST_STATES:
            raise InputError(f"{table.name} is over the limit of {MOST_STATES:,} states.")
        rows, columns = ends.select(pl.all().cast(pl.Enum(names)).to_physical()).to_numpy().T.astype(np.int32)
        transitions = sparse.csr_array((np.nan_to_num(weights), (rows, columns)), shape=(len(names),) * 2)
    else:
        square = read_square(table, settings)
        names = square.names or [str(number + 1) for number in range(len(square.values))]
        transitions = sparse.csr_array(np.nan_to_num(square.values))
    totals: Numbers = transitions.sum(axis=1)
    if not table.reading.rejected:
        transposed = np.allclose(transitions.sum(axis=0), 1, atol=0.01)
        hint = "The columns do: transpose the matrix, so that a row is the state that is left." * transposed
        check_totals(totals, names, table, any_total, hint)
    finish_whole(table, settings)
    return names, sparse.diags_array(1 / totals) @ transitions
