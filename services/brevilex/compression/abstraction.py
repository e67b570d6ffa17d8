"""Library learning over programs, through Stitch."""

import json
import re
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np
import polars as pl

from brevilex.compression.listings import long_listing
from brevilex.compression.programs import Term, inline, leaves, read_programs, substitute, term_of, text_of
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.older_python import ScriptError, run_script
from brevilex.core.parameters import Range, Settings
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

WORKER = Path(__file__).with_name("stitch_worker.py")
_BINDING = re.compile(r"lam|lambda|\$\d+")
_REFERENCE = (
    "Bowers, Olausson, Wong, Grand, Tenenbaum, Ellis & Solar-Lezama (2023). Top-down synthesis for library "
    "learning. POPL 2023."
)
_METHOD = (
    "Stitch adds the one abstraction that compresses most, rewrites the programs, and repeats; nothing in it "
    "is random. Its own cost is 100 for a leaf and 1 for an application, and its ratio leaves the library "
    "out. The description length counts the leaves and holes of the abstractions and the rewritten "
    "programs. The control shuffles the leaves that are arguments within each program. Unless they bind "
    "variables, the programs were expanded again and compared with the input."
)


@dataclass(kw_only=True, eq=False, repr=False)
class Abstractions(Result):
    """`ratio` counts the library, and `stitch_ratio` does not."""

    description_length: int
    raw_length: int
    ratio: float
    shuffled_ratio: float | None
    cost_before: int
    cost_after: int
    stitch_ratio: float
    programs: int
    rules: int
    library: pl.DataFrame
    parses: pl.DataFrame
    curve: pl.DataFrame

    def report(self) -> Report:
        finding = (
            f"{self.rules:,} abstractions write {self.programs:,} programs in {self.description_length:,} "
            f"symbols instead of {self.raw_length:,}, a ratio of {self.ratio:.2f}"
        ) + ("." if self.shuffled_ratio is None else f" ({self.shuffled_ratio:.2f} when shuffled).")
        blocks: list[Figure | Listing] = [
            Figure(
                "cost",
                "Stitch's cost of the programs, without the library.",
                partial(_draw, curve=self.curve),
                (6.5, 3),
            ),
            long_listing("The abstractions, in the order found. #0, #1… are holes.", self.library),
            long_listing("The programs, rewritten.", self.parses),
        ]
        return Report(
            "Abstractions in programs", finding, [Section("The library", blocks)], [_METHOD], [_REFERENCE]
        )


@analysis
def abstract(
    programs: Source,
    *,
    iterations: Annotated[int, Range(1, 100_000)] = 10,
    max_arity: Annotated[int, Range(0, 8)] = 3,
    shuffles: Annotated[int, Range(0, 100)] = 1,
    time_limit: Annotated[float, Range(0.001, 10**6)] = 600,
    encoding: str | None = None,
    **settings: Unpack[Settings],
) -> Abstractions:
    """Learn a library of functions from programs written as s-expressions, with Stitch.

    Args:
        programs: A JSON list of programs, or a text file of them.
        iterations: The most abstractions to learn.
        max_arity: The most arguments that one may take.
        shuffles: Control runs, with the arguments within each program in random order. 0 skips the control.
        time_limit: Seconds after which a run of Stitch is given up.
        encoding: For text that is neither UTF-8 nor UTF-16, such as cp1252.
    """
    context, terms = settings["context"], read_programs(programs, encoding)
    symbols = {leaf for term in terms for leaf in leaves(term)}
    prefix = "fn_"
    while any(symbol.startswith(prefix) for symbol in symbols):
        prefix = f"f{prefix}"
    options = {"iterations": iterations, "max_arity": max_arity, "abstraction_prefix": prefix}
    found = _run_stitch(terms, options, time_limit, context, "Running Stitch")
    if not any(map(_BINDING.fullmatch, symbols)):
        _verify(found, terms)
    controls = {}
    for run in range(1, shuffles + 1):
        rng, label = context.rng("shuffle", run), f"Shuffled control {run}"
        shuffled = [_shuffled(term, rng) for term in terms]
        controls[f"shuffled {run}"] = _run_stitch(shuffled, options, time_limit, context, label)
    raw_length = sum(1 for term in terms for _ in leaves(term))
    ratios = [raw_length / _description_length(control) for control in controls.values()]
    library = [(a["name"], a["body"], a["arity"], a["num_uses"], a["utility"]) for a in found["abstractions"]]
    return Abstractions(
        description_length=_description_length(found),
        raw_length=raw_length,
        ratio=raw_length / _description_length(found),
        shuffled_ratio=float(np.mean(ratios)) if shuffles else None,
        cost_before=found["original_cost"],
        cost_after=found["final_cost"],
        stitch_ratio=found["original_cost"] / found["final_cost"],
        programs=len(terms),
        rules=len(library),
        library=pl.DataFrame(
            library,
            schema={"rule": str, "body": str, "arity": int, "uses": int, "utility": int},
            orient="row",
        ),
        parses=pl.DataFrame({"id": range(1, len(terms) + 1), "parse": found["rewritten"]}),
        curve=pl.DataFrame(
            {"corpus": name, "rules": count, "cost": cost}
            for name, run in {"original": found, **controls}.items()
            for count, cost in enumerate(
                [run["original_cost"], *(a["final_cost"] for a in run["abstractions"])]
            )
        ),
    )


def _run_stitch(
    terms: list[Term], options: dict[str, Any], seconds: float, context: Context, label: str
) -> Any:
    """On one thread: with more, Stitch settles ties by which finishes first."""
    # Stitch misses abstractions around symbols that are not ASCII, so it is given stand-ins for them.
    foreign = sorted({leaf for term in terms for leaf in leaves(term) if not leaf.isascii()})
    stand_ins = {leaf: f"{options['abstraction_prefix']}u{number}" for number, leaf in enumerate(foreign)}
    terms = [substitute(term, stand_ins) for term in terms]
    with tempfile.TemporaryDirectory() as scratch, context.progress(label, 1):
        folder, request = Path(scratch), {"programs": list(map(text_of, terms)), "threads": 1, **options}
        (folder / "request.json").write_text(json.dumps(request), "ascii")
        try:
            run_script(WORKER, folder, "stitch_core", context, seconds)
        except TimeoutError:
            raise InputError(
                f"{label}: not finished after {seconds:g} s. Lower --max-arity or --iterations, "
                "give --shuffles 0, or raise --time-limit."
            ) from None
        except ScriptError as error:
            said = error.output.rpartition("StitchException: ")[2][-300:]
            raise InputError(
                f"Stitch failed on these programs (exit status {error.status}). {said}".strip()
            ) from None
        found = json.loads((folder / "result.json").read_bytes())
    originals = {stand_in: leaf for leaf, stand_in in stand_ins.items()}
    found["rewritten"] = [text_of(substitute(term_of(text), originals)) for text in found["rewritten"]]
    for abstraction in found["abstractions"]:
        abstraction["body"] = text_of(substitute(term_of(abstraction["body"]), originals))
    return found


def _verify(found: Any, terms: list[Term]) -> None:
    abstractions = {a["name"]: (a["arity"], term_of(a["body"])) for a in found["abstractions"]}
    for number, (text, term) in enumerate(zip(found["rewritten"], terms, strict=True), 1):
        if inline(term_of(text), abstractions) != term:
            raise InputError(
                f"Stitch failed on program {number}: its rewriting does not expand to the input."
            )


def _description_length(found: Any) -> int:
    texts = [*found["rewritten"], *(abstraction["body"] for abstraction in found["abstractions"])]
    return sum(1 for text in texts for _ in leaves(term_of(text)))


def _shuffled(term: Term, rng: np.random.Generator) -> Term:
    """Functions and bound variables keep their places."""
    text, argument = text_of(term), re.compile(r"(?<= )[^\s()$][^\s()]*")
    drawn = iter(rng.permutation(argument.findall(text)).tolist())
    return term_of(argument.sub(lambda _: next(drawn), text))


def _draw(canvas: Canvas, curve: pl.DataFrame) -> None:
    axes = canvas.subplots()
    for (name,), run in curve.group_by("corpus", maintain_order=True):
        axes.plot(
            run["rules"],
            run["cost"],
            "o-",
            markersize=3,
            label={"original": "original", "shuffled 1": "shuffled"}.get(name),
            color=PALETTE[0] if name == "original" else GRAY,
        )
    axes.set(xlabel="abstractions", ylabel="Stitch's cost (100 a leaf)", ylim=0)
    axes.locator_params(axis="x", integer=True)
    axes.legend()
