"""Quantifiers, evolved by the published network or by a user's own."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, Unpack

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range, Settings
from brevilex.iterated_learning.networks.chain import BATCH, Learner, Optimizer, ScaleInit, Transmission
from brevilex.iterated_learning.networks.results import MEASURES, Quantifiers
from brevilex.neural.devices import Device, choose_device
from brevilex.results.analysis import analysis, describe

Backend = Literal["compiled", "torch"]

MOST_GENERATIONS_IN_ALL = 1_000_000
MOST_AGENTS_IN_ALL = 20_000_000
MOST_MODELS_AT_ONCE = 2**23
MOST_SAVED_BYTES = 2**28
# A standard deviation between trials. Published settings with a single outcome stay below 0.05.
_SPLIT_DEVIATION = 0.1


@dataclass(frozen=True)
class _Study:
    transmission: Transmission
    trials: int
    generations: int
    optimizer: Optimizer
    scale_init: ScaleInit
    hidden: int
    model_size: int
    save_quantifiers: bool
    backend: Backend
    device: Device | None


@analysis
def quantifiers(
    *,
    bottleneck: Annotated[int, Range(1, 100_000)] = 512,
    epochs: Annotated[int, Range(1, 10_000)] = 8,
    trials: Annotated[int, Range(1, 10_000)] = 20,
    generations: Annotated[int, Range(1, 10_000)] = 300,
    shuffle: bool = False,
    optimizer: Optimizer = "adam",
    scale_init: ScaleInit = "uniform",
    population: Annotated[int, Range(1, 1_000)] = 10,
    hidden: Annotated[int, Range(1, 256)] = 16,
    model_size: Annotated[int, Range(1, 16)] = 10,
    save_quantifiers: bool = False,
    backend: Backend = "compiled",
    device: Device | None = None,
    **settings: Unpack[Settings],
) -> Quantifiers:
    """Pass quantifiers down generations of neural networks, and measure what they become.

    Each network learns from examples labeled by one network of the generation before
    (Carcassi, Steinert-Threlkeld & Szymanik 2021). Means cover the last two thirds of the
    generations, and come with intervals over trials and with two controls.

    Args:
        bottleneck: How many labeled examples a child sees. Fewer than 32 are learned as one short batch.
        epochs: How many times a child goes through its examples.
        trials: How many independent chains to run.
        generations: How many generations learn, after the untrained generation 0.
        shuffle: Permute each example's members after labeling, so that only their number is informative.
        optimizer: Adam at rate 0.001, or gradient descent at rate 0.1, plain or with momentum 0.9.
        scale_init: How batch norm's scale starts. The published results with Adam need uniform, PyTorch's
            old default; current PyTorch uses ones.
        population: How many agents a generation has.
        hidden: How many units each of the two hidden layers has.
        model_size: How many members the set A has. A quantifier is a table over all its subsets.
        save_quantifiers: Keep every agent's truth table, parent and measures.
        backend: What trains the networks. The compiled one is the faster on a CPU; torch can use a GPU.
        device: Where the torch backend runs; a GPU if there is one, by default.
    """
    transmission = Transmission(bottleneck, epochs, shuffle, population)
    study = _Study(
        transmission,
        trials,
        generations,
        optimizer,
        scale_init,
        hidden,
        model_size,
        save_quantifiers,
        backend,
        device,
    )
    return _run(study, settings["context"])


def quantifiers_with(
    make_network: Callable[[int], Any], *, context: Context | None = None, **options: Any
) -> Quantifiers:
    """Run `quantifiers` with a torch network of your own. Only Python offers this.

    Args:
        make_network: Given the model size, builds a new `torch.nn.Module` that maps a (models, size)
            tensor of ±1 to one log-odds of "true" for each model. It has no final sigmoid.
        context: Follows and cancels the run.
        options: Those of `quantifiers`, except `hidden`, `scale_init` and `backend`.
    """
    for name in options.keys() & {"hidden", "scale_init", "backend"}:
        raise InputError(f"{name} does not apply to a network of your own.")

    def run(context: Context, **arguments: Any) -> Quantifiers:
        transmission = Transmission(*(arguments[item.name] for item in fields(Transmission)))
        study = _Study(transmission, *(arguments[item.name] for item in fields(_Study)[1:]))
        return _run(study, context, make_network)

    described = replace(describe(quantifiers), function=run)
    preset = {"backend": "torch", "seed": context.seed if context else None}
    result = described.run(described.bind((), preset | options), context)
    assert isinstance(result, Quantifiers)
    name = getattr(make_network, "__name__", type(make_network).__name__)
    result.options |= {"hidden": None, "scale_init": None, "network": f"the user's own network, {name}"}
    return result


def _run(study: _Study, context: Context, make_network: Callable[[int], Any] | None = None) -> Quantifiers:
    _check(study, context)
    from brevilex.iterated_learning.networks.network import CompiledLearner
    from brevilex.iterated_learning.networks.simulation import Plan, simulate

    compiled = CompiledLearner(study.optimizer, study.scale_init, study.model_size, study.hidden)
    learner: Learner = compiled
    plan, workers = Plan(study.trials, study.generations, study.save_quantifiers), context
    if study.backend == "torch":
        device = choose_device(study.device or "auto")
        from brevilex.iterated_learning.networks.batched import own_learner, published_learner

        if make_network is None:
            learner = published_learner(compiled, device)
        else:
            learner = own_learner(make_network, study.model_size, study.optimizer, device)
        parameters = learner.newborn(context.rng("size"), 1).size
        at_once = MOST_MODELS_AT_ONCE // max(
            _models_at_once(study), study.transmission.population * parameters
        )
        plan = replace(plan, trials_at_once=min(max(at_once, 1), study.trials), device=device.type)
        workers = replace(context, threads=1)  # batches take turns on the device
    result = simulate(learner, study.transmission, plan, workers)
    widest = max((result.trials[name] for name in MEASURES), key=lambda column: column.to_numpy().std())
    if (by_trial := widest.to_numpy()).std() > _SPLIT_DEVIATION:
        context.warn(
            f"The trials disagree: `{widest.name}` runs from {by_trial.min():.2f} to {by_trial.max():.2f}. "
            "The means may describe none of them; see the table `trials`."
        )
    return result


def _models_at_once(study: _Study) -> int:
    return study.transmission.population * max(study.transmission.bottleneck, 1 << study.model_size)


def _check(study: _Study, context: Context) -> None:
    population, bottleneck = study.transmission.population, study.transmission.bottleneck
    if study.device and study.backend != "torch":
        raise InputError("--device applies only with --backend torch.")
    generations = study.trials * study.generations
    for product, size, most in [
        ("--trials times --generations", generations, MOST_GENERATIONS_IN_ALL),
        ("--trials times --generations times --population", generations * population, MOST_AGENTS_IN_ALL),
    ]:
        if size > most:
            raise InputError(
                f"{product} may be at most {most:,}, not {size:,}. "
                "Spread the trials over several runs, each with its own --seed."
            )
    if _models_at_once(study) > MOST_MODELS_AT_ONCE:
        raise InputError(
            "--population times the larger of --bottleneck and the number of models may be at most "
            f"{MOST_MODELS_AT_ONCE:,}, not {_models_at_once(study):,}."
        )
    models = 2**study.model_size
    saved = study.trials * population * ((study.generations + 1) * (models // 8 + 128) + 4 * models)
    if study.save_quantifiers and saved > MOST_SAVED_BYTES:
        raise InputError(
            f"--save-quantifiers would keep {saved >> 20:,} MiB, and the limit is {MOST_SAVED_BYTES >> 20}. "
            "Run fewer trials or generations."
        )
    if bottleneck < BATCH:
        context.warn(
            f"A bottleneck of {bottleneck} is smaller than a batch of {BATCH}, so it is learned as one short "
            "batch. Batch norm over so few examples is noisy, in labeling as well as in learning."
        )
    if study.trials == 1:
        context.warn("A single trial gives no intervals. Raise --trials to get them.")
