"""Iterated learning by Bayesian agents, for a built-in model or a user's own."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl

from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.segments import normalize as normalize_text
from brevilex.data.settings import NumberSettings
from brevilex.data.sources import Source
from brevilex.data.tables import Layout, read_table
from brevilex.iterated_learning.bayesian.results import Bayes
from brevilex.iterated_learning.matrices import Numbers, check_totals, finish_whole, read_amounts
from brevilex.results.analysis import analysis

MOST_LANGUAGES = 1_000
_LAYOUT = Layout(
    {
        "language": ["language", "hypothesis", "grammar", "name"],
        "prior": ["prior", "priors", "priorprobability", "priorprob", "priorweight"],
    },
    wide=True,
    hash_is_data=True,
)
_READING = ("encoding", "separator", "header", "sheet", "column", "skip_bad_rows", "decimal")


@analysis
def bayes(
    languages: Source | None = None,
    *,
    model: Literal["naming", "regularization", "compression"] | None = None,
    observations: Annotated[int, Range(1, 100_000)] | None = None,
    learner: Literal["sampler", "map", "mean"] = "sampler",
    exponent: Annotated[float, Range(0.001, 1_000_000)] | None = None,
    start: str | None = None,
    generations: Annotated[int, Range(1, 10_000)] = 100,
    samples: Annotated[int, Range(1_000, 10_000_000)] | None = None,
    normalize: bool = False,
    alpha: Annotated[float, Range(0.000001, 1_000_000)] | None = None,
    pragmatic: bool | None = None,
    turnover: bool | None = None,
    chains: Annotated[int, Range(2, 100_000)] | None = None,
    **settings: Unpack[NumberSettings],
) -> Bayes:
    """Find what generations of Bayesian learners make of a language, and set it beside their prior.

    Args:
        languages: Your own model: a row for each language, with its name, its prior, and a column for
            each possible observation with the chance that the language produces it.
        model: A built-in model instead: the naming game with seven languages (the default), the
            regularization of two variants, or compression with communication.
        observations: How many a learner sees. 1 by default; 10 for regularization and 20 for compression.
        learner: Sample from the posterior, take its maximum or, in regularization, take its mean.
        exponent: A sampler raises the posterior to this power: 1 by default, and nearer MAP as it grows.
        start: The language of generation 0, "uniform" or "prior". By default the first language; an even
            split in regularization, and a holistic language in compression.
        generations: How far to follow the trajectory.
        samples: Simulate the transitions from this many data sets. By default they are exact where
            feasible, and otherwise come from 100,000.
        normalize: The likelihoods are counts or weights: divide each row by its sum.
        alpha: Regularization's prior is Beta(alpha, alpha). 0.1 by default.
        pragmatic: In compression, speakers avoid signals that a listener gets wrong. On by default.
        turnover: In compression, new agents replace the old in each generation. On by default.
        chains: How many chains of the compression model to simulate. 1,000 by default.
    """
    from brevilex.iterated_learning.bayesian import communication, models, outcomes
    from brevilex.iterated_learning.bayesian.learners import Learners
    from brevilex.iterated_learning.markov_chains.structure import Chain

    context, kind = settings["context"], "own" if languages is not None else model or "naming"
    for flag, given, kinds in [
        ("--model", model is not None, ["naming", "regularization", "compression"]),
        ("--learner map", learner == "map", ["own", "naming", "regularization"]),
        ("--learner mean", learner == "mean", ["regularization"]),
        ("--exponent", exponent is not None, ["own", "naming", "regularization"]),
        ("--samples", samples is not None, ["own", "naming"]),
        ("--normalize", normalize, ["own"]),
        ("--alpha", alpha is not None, ["regularization"]),
        ("--pragmatic", pragmatic is not None, ["compression"]),
        ("--turnover", turnover is not None, ["compression"]),
        ("--chains", chains is not None, ["compression"]),
        *((f"--{name.replace('_', '-')}", bool(settings.get(name)), ["own"]) for name in _READING),
        ("--no-header", settings.get("header") is False, ["own"]),
    ]:
        if given and kind not in kinds:
            subject = "a table of languages" if kind == "own" else f"the {kind} model"
            raise InputError(f"{flag} does not apply to {subject}.")
    if exponent is not None and learner != "sampler":
        raise InputError("--exponent applies only to --learner sampler.")
    power = math.inf if learner == "map" else exponent or 1.0
    seen = observations or {"regularization": 10, "compression": 20}.get(kind, 1)

    def scenario(names: list[str], prior: Numbers, usual_start: str) -> outcomes.Scenario:
        return outcomes.Scenario(kind, names, prior, seen, start or usual_start, generations)

    if kind == "compression":
        names = [" ".join(signals) for signals in communication.LANGUAGES]
        setting = scenario(names, communication.prior(), communication.HOLISTIC_START)
        return outcomes.of_communication(
            setting, chains or 1_000, pragmatic is not False, turnover is not False, context
        )
    if kind == "regularization":
        if seen > MOST_LANGUAGES:
            raise InputError(f"--observations may be at most {MOST_LANGUAGES:,} in the regularization model.")
        prior, transitions = models.regularization(seen, alpha or 0.1, power, learner == "mean")
        setting = scenario([str(count) for count in range(seen + 1)], prior, str(seen // 2))
        return outcomes.of_chain(setting, Chain(transitions, context), [], context)
    names, prior, likelihood = (
        models.naming_game() if languages is None else _read(languages, normalize, settings)
    )
    learners = Learners(likelihood, prior, seen, power)
    return outcomes.of_learners(scenario(names, prior, names[0]), learners, samples, context)


def bayes_with[Language, Observation](
    languages: Iterable[Language],
    data: Iterable[Observation],
    likelihood: Callable[[Observation, Language], float],
    prior: Callable[[Language], float] | Mapping[Language, float] | Iterable[float] | None = None,
    **options: Any,
) -> Bayes:
    """Run `bayes` on Python objects. Only Python offers this.

    Args:
        languages: Any objects. Tables call each by its `str`.
        data: Every observation that is possible.
        likelihood: The chance of an observation, given a language.
        prior: Weights, as a function, a dict or a list. Uniform by default.
        options: Those of `bayes`.
    """
    candidates, possible = list(languages), list(data)
    if callable(prior):
        weights = [prior(language) for language in candidates]
    elif isinstance(prior, Mapping):
        weights = [prior.get(language, 0) for language in candidates]
    else:
        weights = [1] * len(candidates) if prior is None else list(prior)
    if len(weights) != len(candidates):
        raise InputError(f"The prior has {len(weights):,} weights for {len(candidates):,} languages.")
    columns = {"language": list(map(str, candidates)), "prior": [str(weight) for weight in weights]}
    for number, observation in enumerate(possible, 1):
        chances = [likelihood(observation, language) for language in candidates]
        columns[f"observation {number}"] = [str(chance * 1) for chance in chances]  # True is 1
    return bayes(pl.DataFrame(columns), **options)


def _read(source: Source, any_total: bool, settings: NumberSettings) -> tuple[list[str], Numbers, Numbers]:
    table = read_table(source, _LAYOUT, settings)
    if len(table) > MOST_LANGUAGES:
        raise InputError(f"{table.name} is over the limit of {MOST_LANGUAGES:,} languages.")
    if table.header and not table.header[0]:
        table.roles.setdefault("language", 0)
    names = normalize_text(table.require("language"))
    table.reject((names == "") | ~names.is_first_distinct(), "the name {} is empty or repeated", names)
    prior = np.ones(len(table))
    if "prior" in table.roles:
        prior = read_amounts(table, table.roles["prior"], settings)
        table.reject(~(prior > 0), "the prior must be above 0; leave out a language that cannot be learned")
    else:
        table.reading.warn("there is no column `prior`, so all languages are equally likely.")
    columns = [at for at, name in enumerate(table.header or []) if name and at not in table.roles.values()]
    if not columns:
        raise InputError(f"{table.name} needs a column for each possible observation.")
    likelihood = np.nan_to_num(np.stack([read_amounts(table, at, settings) for at in columns], axis=1))
    totals = likelihood.sum(axis=1)
    if not table.reading.rejected:
        check_totals(totals, names.to_list(), table, any_total)
    finish_whole(table, settings)
    return names.to_list(), prior / prior.sum(), likelihood / totals[:, None]
