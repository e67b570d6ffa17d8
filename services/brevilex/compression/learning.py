"""Learn a script's library, and set it beside its controls."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl

from brevilex.compression import reports, spans
from brevilex.compression.corpora import require_parts, shuffled, with_useful_threads
from brevilex.compression.hierarchy import Hierarchy, rows_of
from brevilex.compression.lattice import MAX_SEQUENCE_LENGTH, Lattice, build_lattice
from brevilex.compression.library import Library, size
from brevilex.compression.radicals import recall_radicals
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.parameters import Range
from brevilex.data.scripts import Script, ScriptSettings, Symbols, read_script
from brevilex.data.sources import Source
from brevilex.results.analysis import analysis
from brevilex.results.graphml import graphml
from brevilex.results.report import Report
from brevilex.results.result import Json, Result

if TYPE_CHECKING:
    import networkx as nx

EXAMPLES = 4


@dataclass(kw_only=True, eq=False, repr=False)
class LearnedLibrary(Result):
    """`library` has the rules, and `parses` the characters written with them.

    Span figures are percentages, and need known spans in the corpus. Radical figures need `radicals`.
    """

    description_length: int
    raw_length: int
    ratio: float
    shuffled_ratio: float | None
    bits: float
    characters: int
    alphabet_size: int
    notation: str
    rules: int
    templates: int
    break_even_rules: int
    span_f1: float | None = None
    span_f1_with_root: float | None = None
    library_precision: float | None = None
    radicals_found: int | None = None
    library: pl.DataFrame
    parses: pl.DataFrame
    lengths: pl.DataFrame
    curve: pl.DataFrame
    span_scores: pl.DataFrame | None = None
    radical_scores: pl.DataFrame | None = None
    radicals: pl.DataFrame | None = None
    grammar: Json

    @cached_property
    def hierarchy(self) -> Hierarchy:
        try:
            library = Library.from_json(self.grammar)
            if (len(library.rules), len(library.parses)) != (self.library.height, self.parses.height):
                raise ValueError("it does not fit the tables")
        except ValueError as error:
            raise InputError(f"The library's grammar.json is damaged ({error}). Learn it again.") from None
        return Hierarchy.of(library, self.library)

    def graph(self) -> nx.DiGraph[str]:
        """An edge leads from each rule to each symbol of its body. Rules carry their row of `library`."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.hierarchy.nodes(self.library).items())
        graph.add_edges_from(self.hierarchy.edges())
        return graph

    def tree(self, character: str) -> str:
        """A character's parse down to the alphabet, drawn with lines."""
        (row,) = rows_of([character], self.parses["id"].to_list(), "tree()")
        return self.hierarchy.outline(character, self.hierarchy.library.parses[row])

    def exports(self) -> dict[str, bytes]:
        return {"library.graphml": graphml(self.hierarchy.nodes(self.library), self.hierarchy.edges())}

    def report(self) -> Report:
        return reports.of_library(self)


@analysis
def learn(
    corpus: Source,
    *,
    templates: bool = True,
    objective: Literal["symbols", "bits"] = "symbols",
    radicals: Source | None = None,
    radical_column: str | None = None,
    shuffles: Annotated[int, Range(0, 100)] = 1,
    show: Sequence[str] = (),
    **settings: Unpack[ScriptSettings],
) -> LearnedLibrary:
    """Find the library of parts that describes a script most briefly.

    Args:
        corpus: Characters with their strokes or components, or a list of words.
        templates: Allow rules with holes, such as a part written three times or an enclosure.
        objective: What to minimize: the number of symbols written, or their length in bits.
        radicals: Known radicals with their strokes, to look for in the library. The learner never sees them.
        radical_column: The column of the radicals that has their strokes, if its name is unusual.
        shuffles: Control runs, with the symbols of each character in random order. 0 skips the control,
            which takes longer than the corpus itself.
        show: A character whose parse tree the report should draw. Repeats.
    """
    from brevilex.compression.rewriting import size_curve
    from brevilex.compression.search import learn_library

    context = settings["context"]
    if radical_column is not None and radicals is None:
        raise InputError("--radical-column names a column of --radicals. Give both, or neither.")
    script = read_script(corpus, settings, max_length=MAX_SEQUENCE_LENGTH)
    require_parts(script)
    rows_of(show, script.ids, "--show")
    known = None if radicals is None else _read_radicals(radicals, radical_column, script, settings)

    lattice = build_lattice(script.sequences, context)

    def search(run: int) -> tuple[Library | None, dict[str, Any]]:
        """Run 0 is on the corpus itself. Of the controls, only the lengths are kept."""
        sequences = shuffled(script.sequences, context.rng("shuffle", run)) if run else script.sequences
        library = learn_library(
            build_lattice(sequences, context) if run else lattice,
            context.rng("library"),
            context,
            f"Shuffled control {run}" if run else "Learning the library",
            templates=templates,
            bits=objective == "bits",
        )
        library.verify(sequences)
        return None if run else library, _lengths(
            f"shuffled {run}" if run else "original", library, sequences
        )

    runs = with_useful_threads(context, [script.sequences]).map(search, range(1 + shuffles))
    library, lengths = runs[0][0], [row for _, row in runs]
    assert library is not None
    rules = _rule_table(library, script, known)
    hierarchy = Hierarchy.of(library, rules)

    return LearnedLibrary(
        description_length=library.description_length,
        raw_length=lengths[0]["raw_length"],
        ratio=lengths[0]["ratio"],
        shuffled_ratio=float(np.mean([row["ratio"] for row in lengths[1:]])) if shuffles else None,
        bits=library.bits,
        characters=len(script.ids),
        alphabet_size=len(library.alphabet),
        notation=script.notation,
        rules=len(library.rules),
        templates=len(library.arities),
        break_even_rules=sum(saving == 0 for saving in library.savings.values()),
        library=rules,
        parses=hierarchy.parse_table(script.ids),
        lengths=pl.DataFrame(lengths),
        curve=size_curve(library, lattice, context),
        grammar=library.to_json(),
        **(_span_fields(library, script, context) if any(script.spans) else {}),
        **(_radical_fields(library, lattice, known) if known else {}),
    )


def _read_radicals(source: Source, column: str | None, script: Script, settings: ScriptSettings) -> Script:
    """The options that describe the corpus's file say nothing about this one."""
    radicals = read_script(
        source,
        {
            "column": [] if column is None else [f"strokes={column}"],
            "skip_bad_rows": settings.get("skip_bad_rows", False),
            "context": settings["context"],
        },
    )
    alphabet = {symbol for sequence in script.sequences for symbol in sequence}
    foreign = [
        name
        for name, strokes in zip(radicals.ids, radicals.sequences, strict=True)
        if set(strokes) - alphabet
    ]
    problem = (
        f"{radicals.reading.name}: {len(foreign):,} of {len(radicals.ids):,} radicals have symbols that the "
        f"corpus lacks ({', '.join(foreign[:5])}), so they cannot be found."
    )
    if len(foreign) == len(radicals.ids):
        raise InputError(f"{problem} Write them as the corpus is written, or choose with --radical-column.")
    if foreign:
        settings["context"].warn(problem)
    return radicals


def _lengths(corpus: str, library: Library, sequences: list[Symbols]) -> dict[str, Any]:
    raw_length = sum(map(len, sequences))
    return {
        "corpus": corpus,
        "raw_length": raw_length,
        "in_characters": sum(map(size, library.parses)),
        "in_library": sum(map(size, library.bodies)),
        "description_length": library.description_length,
        "ratio": raw_length / library.description_length,
        "bits": library.bits,
        "rules": len(library.rules),
    }


def _rule_table(library: Library, script: Script, radicals: Script | None) -> pl.DataFrame:
    spelled: dict[Symbols, dict[str, None]] = defaultdict(dict)
    for source in filter(None, [radicals, script]):
        for name, sequence in zip(source.ids, source.sequences, strict=True):
            spelled[sequence][name] = None
    users: dict[int, list[str]] = defaultdict(list)
    for name, parse in zip(script.ids, library.parses, strict=True):
        for rule in library.rules_within(parse):
            users[rule].append(name)

    def spells(flat: tuple[int, ...]) -> str:
        """An enclosure spells what it is without its content."""
        fixed = tuple(library.alphabet[symbol] for symbol in flat if symbol >= 0)
        return " ".join(spelled.get(fixed, ())) if len(flat) - len(fixed) <= 1 else ""

    rows = [
        (
            library.names[rule],
            library.spell(library.body(rule)),
            library.spell(library.flatten((rule,))),
            spells(library.flatten((rule,))),
            int(library.uses[rule]),
            library.savings[rule],
            len(users[rule]),
            " ".join(users[rule][:: max(1, -(-len(users[rule]) // EXAMPLES))]),
        )
        for rule in library.rules
    ]
    schema = dict.fromkeys(["rule", "body", "expansion", "spells"], str)
    counts = dict.fromkeys(["uses", "saving", "characters"], int)
    return pl.DataFrame(rows, schema={**schema, **counts, "examples": str}, orient="row")


def _span_fields(library: Library, script: Script, context: Context) -> dict[str, Any]:
    counts = spans.span_counts(library, script.spans)
    intervals = spans.f1_intervals(counts, context)
    scores = [
        {
            "method": method,
            "f1": spans.f1(rows),
            "f1_low": intervals[method].low,
            "f1_high": intervals[method].high,
            "f1_with_root": spans.f1(rows, with_root=True),
            "characters": len(rows),
        }
        for method, rows in counts.items()
    ]
    return {
        "span_f1": scores[0]["f1"],
        "span_f1_with_root": scores[0]["f1_with_root"],
        "library_precision": spans.library_precision(library, script.spans),
        "span_scores": pl.DataFrame(scores),
    }


def _radical_fields(library: Library, lattice: Lattice, radicals: Script) -> dict[str, Any]:
    recall = recall_radicals(library, lattice, radicals.sequences)
    return {
        "radicals_found": recall.counts["learned"],
        "radical_scores": pl.DataFrame(
            {"method": list(recall.counts), "found": [float(count) for count in recall.counts.values()]}
        ),
        "radicals": pl.DataFrame(
            {
                "radical": radicals.ids,
                "strokes": [" ".join(sequence) for sequence in radicals.sequences],
                "found": [symbol is not None for symbol in recall.symbols],
                "rule": [None if symbol is None else library.names[symbol] for symbol in recall.symbols],
            }
        ),
    }
