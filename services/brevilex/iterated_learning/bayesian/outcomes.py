"""Turn a transition matrix, or simulated chains, into the result of `bayes`."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.iterated_learning.bayesian import communication
from brevilex.iterated_learning.bayesian.learners import BATCHES, Learners, by_row
from brevilex.iterated_learning.bayesian.results import Bayes
from brevilex.iterated_learning.markov_chains.analysis import MOST_ROWS, starting_at
from brevilex.iterated_learning.markov_chains.reduction import TOO_RARE
from brevilex.iterated_learning.markov_chains.structure import Chain
from brevilex.iterated_learning.matrices import Numbers
from brevilex.stats.intervals import mean_interval, student_factor


@dataclass(frozen=True)
class Scenario:
    model: str
    names: list[str]
    prior: Numbers
    observations: int
    start: str
    generations: int

    def __post_init__(self) -> None:
        self.initial()
        if len(self.names) * self.generations > MOST_ROWS and self.model != "compression":
            raise InputError(f"--generations times the number of languages may be at most {MOST_ROWS:,}.")

    def initial(self) -> Numbers:
        from_prior = self.start == "prior" and "prior" not in self.names
        return self.prior if from_prior else starting_at(self.start, self.names)


def of_learners(scenario: Scenario, learners: Learners, samples: int | None, context: Context) -> Bayes:
    if samples is None and learners.enumerable:
        chain, replicas = Chain(learners.exact(context), context), []
    else:
        batches = learners.simulated(samples or 100_000, context)
        chain = Chain(by_row(batches.sum(axis=0)), context)
        replicas = [by_row(np.delete(batches, batch, axis=0).sum(axis=0)) for batch in range(BATCHES)]
        if learners.exponent != 1 or chain.second_modulus.value > 1 - 100 / (samples or 100_000):
            context.warn(
                "The transitions are simulated, so moves that are rarer than the data sets drawn are missed. "
                "Classes, the rate and the long run can depend on them: check with more --samples."
            )
    if learners.exponent < math.inf and chain.class_count > 1:
        # Short of MAP, a learner can move between any languages that share an observation.
        shared = learners.likelihood > 0
        if Chain(by_row((shared @ shared.T).astype(np.float64)), context).class_count < chain.class_count:
            raise InputError(f"{TOO_RARE} Lower --observations or --exponent.")
    return of_chain(scenario, chain, replicas, context)


def of_chain(scenario: Scenario, chain: Chain, replicas: list[Numbers], context: Context) -> Bayes:
    """`replicas` are the estimates of a simulated matrix that each leave one batch out."""
    start, names, length = scenario.initial(), pl.Series(scenario.names), scenario.generations + 1

    def outcomes(own: Chain) -> tuple[Numbers, Numbers]:
        return own.long_run(start), np.concatenate(list(own.walk(start, scenario.generations)))

    long_run, path = outcomes(chain)
    others = [outcomes(Chain(replica, context)) for replica in replicas]
    return Bayes(
        model=scenario.model,
        exact=not replicas,
        observations=scenario.observations,
        start=scenario.start,
        distance_from_prior=np.abs(long_run - scenario.prior).sum() / 2,
        closed_classes=chain.class_count,
        unique_stationary=chain.class_count == 1,
        period=int(chain.periods.max()),
        second_eigenvalue=chain.second_modulus.value,
        half_life=chain.half_life,
        stationary=pl.DataFrame(
            {
                "language": names,
                "prior": scenario.prior,
                **_jackknife("long_run", long_run, [other[0] for other in others]),
                "closed_class": pl.Series(chain.classes + 1).replace(0, None),
                "stationary": chain.stationary,
            }
        ).fill_nan(None),
        types=None,
        trajectory=pl.DataFrame(
            {
                "generation": np.repeat(np.arange(length), len(names)),
                "language": pl.concat([names] * length),
                **_jackknife("probability", path, [other[1] for other in others]),
            }
        ).fill_nan(None),
        transitions=pl.DataFrame(
            {
                "from": names.gather(np.repeat(np.arange(len(names)), len(names))),
                "to": pl.concat([names] * len(names)),
                **_jackknife(
                    "probability", chain.transitions.toarray().ravel(), [item.ravel() for item in replicas]
                ),
            }
        ).fill_nan(None),
    )


def of_communication(
    scenario: Scenario, chains: int, pragmatic: bool, turnover: bool, context: Context
) -> Bayes:
    generations, types = scenario.generations, communication.TYPES
    if chains * generations > 10 * MOST_ROWS:
        raise InputError(f"--chains times --generations may be at most {10 * MOST_ROWS:,}.")
    by_type, late = communication.simulate(
        scenario.initial(), scenario.observations, generations, chains, pragmatic, turnover, context
    )
    kinds = np.array([communication.language_type(signals) for signals in communication.LANGUAGES])
    return Bayes(
        model=scenario.model,
        exact=False,
        observations=scenario.observations,
        start=scenario.start,
        distance_from_prior=np.abs(late.mean(axis=0) - scenario.prior).sum() / 2,
        closed_classes=None,
        unique_stationary=None,
        period=None,
        second_eigenvalue=math.nan,
        half_life=math.nan,
        stationary=pl.DataFrame(
            {
                "language": scenario.names,
                "prior": scenario.prior,
                **_over_chains("long_run", late),
                "type": kinds,
            }
        ),
        types=pl.DataFrame(
            {
                "type": types,
                "prior": [scenario.prior[kinds == name].sum() for name in types],
                **_over_chains("long_run", by_type[:, generations // 2 :].mean(axis=1)),
            }
        ),
        trajectory=pl.DataFrame(
            {
                "generation": np.repeat(np.arange(generations) + 1, len(types)),
                "type": types * generations,
                **_over_chains("probability", by_type.reshape(chains, -1)),
            }
        ),
        transitions=None,
    )


def _jackknife(name: str, values: Numbers, replicas: list[Numbers]) -> dict[str, Numbers]:
    margin: float | Numbers = math.nan
    if replicas:
        freedom = len(replicas) - 1
        margin = student_factor(freedom) * math.sqrt(freedom) * np.std(replicas, axis=0)
    return {name: values, "low": np.clip(values - margin, 0, 1), "high": np.clip(values + margin, 0, 1)}


def _over_chains(name: str, by_chain: Numbers) -> dict[str, Numbers]:
    low, high = np.clip([mean_interval(values) for values in by_chain.T], 0, 1).T
    return {name: by_chain.mean(axis=0), "low": low, "high": high}
