"""What the morphology analyses return."""

from dataclasses import dataclass

import polars as pl

from brevilex.results.graphml import graphml
from brevilex.results.report import Report
from brevilex.results.result import Result


@dataclass(kw_only=True, eq=False, repr=False)
class ComplexityResult(Result):
    """`systems` has each system's size and irregularity, `lexemes` the cost of each lexeme tested, and
    `trees` the slot that best predicts each slot.
    """

    system_count: int
    i_geometric_mean: float
    bits_geometric_mean: float
    systems: pl.DataFrame
    lexemes: pl.DataFrame
    trees: pl.DataFrame

    def exports(self) -> dict[str, bytes]:
        """Each tree as GraphML, numbered like the rows of `systems` if there are several."""
        files = {}
        for number, tree in enumerate(self.trees.partition_by("system"), 1):
            slots = dict.fromkeys([*tree["parent"], *tree["slot"]])
            nodes = {slot: {"label": slot, "system": tree["system"][0]} for slot in slots}
            edges = tree.select("parent", "slot", "bits").rows()
            name = f"tree-{number}.graphml" if self.system_count > 1 else "tree.graphml"
            files[name] = graphml(nodes, [(parent, slot, {"weight": bits}) for parent, slot, bits in edges])
        return files

    def report(self) -> Report:
        from brevilex.morphology.complexity_report import complexity_report

        return complexity_report(self)


@dataclass(kw_only=True, eq=False, repr=False)
class TradeoffResult(Result):
    """`tests` has a row for each part of speech, and the summary repeats the first of them."""

    pos: str
    area: float
    p: float
    p_paradigm: float
    verdict: str
    tests: pl.DataFrame
    points: pl.DataFrame
    null_areas: pl.DataFrame

    def report(self) -> Report:
        from brevilex.morphology.tradeoff_report import tradeoff_report

        return tradeoff_report(self)


@dataclass(kw_only=True, eq=False, repr=False)
class EntropyResult(Result):
    """`cells` has the best predictors first, and `pairs` the entropy of each cell given each other."""

    system: str
    holds: str
    lexemes: int
    mean_cell_entropy: float
    mean_conditional_entropy: float
    conditional_low: float
    conditional_high: float
    mean_unconditioned: float
    mean_shuffled: float
    p_shuffled: float
    best_predictor: str
    cells: pl.DataFrame
    pairs: pl.DataFrame

    def report(self) -> Report:
        from brevilex.morphology.entropy_report import entropy_report

        return entropy_report(self)


@dataclass(kw_only=True, eq=False, repr=False)
class InflectionResult(Result):
    """`forms` has a row for each row of the query. Accuracy is over those whose form the query gave."""

    training_forms: int
    checked: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    copy_accuracy: float
    forms: pl.DataFrame

    def report(self) -> Report:
        from brevilex.morphology.inflect_report import inflect_report

        return inflect_report(self)
