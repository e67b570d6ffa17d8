"""The report of `complexity`."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.morphology.results import ComplexityResult
from brevilex.morphology.tree_figure import MOST_EDGES, draw_tree, outline
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COTTERELL = (
    "Cotterell, R., Kirov, C., Hulden, M. & Eisner, J. (2019). On the complexity and typology of "
    "inflectional morphological systems. Transactions of the Association for Computational Linguistics 7, "
    "327–342."
)
_SYSTEMS_DRAWN = 100
_LEXEMES_LISTED = 200
_TREES_DRAWN = 6


def complexity_report(result: ComplexityResult) -> Report:
    systems = result.systems
    drawn = systems.drop_nulls("i_complexity").head(_SYSTEMS_DRAWN).sort("i_complexity", "system")
    estimates = Figure(
        "complexity",
        "Irregularity per form and per paradigm, with 95% intervals over lexemes. Bits per form fall "
        "whenever regular slots are added, so compare systems of different sizes by bits per paradigm too."
        + (f" The first {_SYSTEMS_DRAWN} systems are drawn." if len(systems) > _SYSTEMS_DRAWN else ""),
        partial(_draw_estimates, drawn),
        (6.5, 1.1 + 0.16 * len(drawn)),
    )
    shown = (
        "system",
        "lexemes",
        "slots",
        "e_complexity",
        "i_complexity",
        "bits_per_paradigm",
        "i_matched",
        "root",
    )
    per_system = max(3, min(20, _LEXEMES_LISTED // len(systems)))
    costliest = result.lexemes.group_by("system", maintain_order=True).head(per_system)
    return Report(
        "Inflectional complexity",
        _finding(result),
        [
            Section("Size and irregularity", [estimates, Listing("The systems.", systems.select(shown))]),
            Section(
                "The most irregular lexemes",
                [
                    "A few lexemes carry much of the cost. Errors in the data show up here too.",
                    Listing(f"The {per_system} costliest lexemes of each system.", costliest),
                ],
            ),
            _trees(result),
        ],
        _method(result),
        [COTTERELL],
    )


def _finding(result: ComplexityResult) -> str:
    systems = result.systems
    if len(systems) > 1:
        sizes = systems["e_complexity"].to_numpy()
        return (
            f"The {len(systems)} systems have from {sizes.min():.1f} to {sizes.max():.1f} distinct forms "
            f"per lexeme. Given one form, the rest of a paradigm costs {show(result.bits_geometric_mean)} "
            f"bits, or {show(result.i_geometric_mean)} bits per form (geometric means)."
        )
    row = systems.row(0, named=True)
    return (
        f"A lexeme of {row['system']} has {row['e_complexity']:.1f} distinct forms in {row['slots']} slots. "
        f"Given its {row['root']} form, the rest costs {show(row['bits_per_paradigm'])} bits, or "
        f"{show(row['i_complexity'])} bits per form (95% interval {show(row['i_low'])} to "
        f"{show(row['i_high'])})."
    )


def _trees(result: ComplexityResult) -> Section:
    weights = (
        "the LSTM's mean cost on development lexemes"
        if _is_lstm(result)
        else "the cost of naming a lexeme's rule without looking at its forms"
    )
    blocks: list[str | Figure | Listing] = [
        f"The Chu-Liu-Edmonds tree of the first fold. An edge weighs {weights}, for that pair alone. Slots "
        f"joined by cheap edges predict each other. Up to {_TREES_DRAWN} trees are drawn, with their "
        f"{MOST_EDGES} costliest edges; the result's GraphML files and its table of trees have them all."
    ]
    for number, (name, root) in enumerate(result.systems.select("system", "root").rows()[:_TREES_DRAWN], 1):
        lines = outline(result.trees.filter(system=name), root)
        size = (6.5, 0.7 + 0.16 * len(lines))
        blocks.append(Figure(f"tree-{number}", f"The tree of {name}.", partial(draw_tree, lines), size))
    return Section("Which slot predicts which", blocks)


def _is_lstm(result: ComplexityResult) -> bool:
    return result.options.get("model") == "lstm"


def _method(result: ComplexityResult) -> list[str]:
    if result.options.get("split") == "fixed":
        protocol = (
            "A system is the commonest set of slots, with the lexemes that fill them all and one form in "
            "each cell. Lexemes were sorted by the SHA-256 digest of the lemma. The first fifth (at most "
            "200) were tested, the next eighth (at most 100) were development data, and up to 600 more "
            "were learned from."
        )
    else:
        protocol = (
            "Every lexeme that has the root was scored once, by cross-validation; the others were only "
            "learned from. Incomplete paradigms pay for the forms that they have, and a cell with several "
            "forms for each. Which cells are filled, and by how many forms, is given."
        )
    if _is_lstm(result):
        model = (
            "One attention LSTM, trained on pairs of forms, predicts a form from another, their tags and "
            "the paradigm's shape. A paradigm pays for its shape, and for each distinct form given its "
            "parent in that shape's tree."
        )
    else:
        model = (
            "Slots are predicted in turn. Edit rules from the training lexemes propose forms; a small "
            "network weighs them by the votes of lexemes that look alike and have inflected alike so far; a "
            "form that no rule proposes is spelled out character by character. The control i_matched "
            "repeats a cross-validated measurement on 8 random draws of 4 slots and at most 200 lexemes."
        )
    return [
        "E-complexity is the mean number of distinct forms of a lexeme. Bits per paradigm are the "
        "cross-entropy of held-out paradigms given their root form, and i-complexity divides them by the "
        "number of distinct forms other than the root.",
        protocol,
        model,
        "Cross-entropy is an upper bound on entropy, and is looser with fewer training lexemes. The "
        "intervals cover the sampling of lexemes, but not that gap. They reach far upwards, because one "
        "irregular or garbled lexeme that the sample missed can cost as much as all the others. Figures "
        "depend on the root and on the spelling.",
    ]


def _draw_estimates(systems: pl.DataFrame, canvas: Canvas) -> None:
    panels = canvas.subplots(1, 2, sharey=True)
    measures = (("i_complexity", "i", "Bits per form"), ("bits_per_paradigm", "bits", "Bits per paradigm"))
    for axes, (column, prefix, label) in zip(panels, measures, strict=True):
        values, low, high = (systems[name].to_numpy() for name in (column, f"{prefix}_low", f"{prefix}_high"))
        axes.hlines(range(len(systems)), low, high, color=GRAY, linewidth=1)
        axes.plot(values, range(len(systems)), "o", color=PALETTE[0], markersize=4)
        if len(values) and 0 < 30 * values.min() < values.max():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            label += " (log scale)"
        else:
            axes.set_xlim(left=0)
        axes.set_xlabel(label)
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(systems)), systems["system"])
    panels[0].set_ylim(-0.7, len(systems) - 0.3)
