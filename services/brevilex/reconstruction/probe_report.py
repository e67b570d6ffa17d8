"""The report of `probe`."""

from functools import partial
from typing import TYPE_CHECKING

from brevilex.reconstruction.clustering import ALPHA, UNTRAINED_TABLES
from brevilex.reconstruction.references import LU
from brevilex.results.report import PALETTE, Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.reconstruction.probing import Probe

_BY_CHANCE = "#bbbbbb"
_METHOD = (
    "The reflex network reads a proto-form's symbols, not the bridge's vectors, and decodes greedily. Sounds "
    "are clustered by average linkage on the cosine distances of their centered embeddings. A join's "
    "strength is its mean cosine times the square root of the number of pairs that it joins. Its p is the "
    f"share of {UNTRAINED_TABLES} tables of untrained embeddings whose strongest join is as strong."
)


def of_probe(probe: Probe) -> Report:
    sounds, findings, sections = f"the {probe.sounds.height} sounds of {probe.language}", [], []
    if probe.conditions is not None:
        shares = [
            f"{row['accuracy']:.1%} from a {row['condition']}"
            for row in probe.conditions.filter(probe.conditions["sets"] > 0).rows(named=True)
        ]
        findings.append(f"Reflexes predicted exactly: {', '.join(shares)}.")
        caption = "Reflexes predicted from each kind of proto-form, with 95% intervals over sets."
        sections.append(Section("Reflexes", [Listing(caption, probe.conditions)]))
    if probe.groups:
        findings.append(
            f"In the tree of {sounds}, {probe.groups} of {probe.clusters.height} joins are closer than "
            "an untrained network would have them."
        )
        caption = "Sounds that the network treats alike join early. Read nothing into the gray joins."
        size = (6.5, 1.2 + 0.16 * probe.sounds.height)
        tree = Figure("dendrogram", caption, partial(_draw_tree, probe=probe), size)
        sections.append(Section("Sounds", [tree, Listing("The groups beyond chance.", probe.groupings)]))
    else:
        findings.append(
            f"No group among {sounds} can be told from those of an untrained network, so no tree is drawn. "
            "Longer training, or more sets, may bring some out."
        )
    return Report("Inside a neural model", " ".join(findings), sections, [_METHOD], [LU])


def _draw_tree(canvas: Canvas, probe: Probe) -> None:
    from matplotlib.lines import Line2D
    from scipy.cluster.hierarchy import dendrogram

    axes, learned = canvas.subplots(), (probe.clusters["p"] <= ALPHA).to_list()
    dendrogram(
        probe.clusters.drop("p").to_numpy(),
        labels=probe.sounds["sound"].to_list(),
        orientation="right",
        leaf_font_size=8,
        link_color_func=lambda join: PALETTE[0] if learned[join - probe.sounds.height] else _BY_CHANCE,
        ax=axes,
    )
    axes.set(xlabel="Cosine distance", ylabel=f"Sounds of {probe.language}")
    legend = {f"Beyond chance (p ≤ {ALPHA})": PALETTE[0], "Not told from chance": _BY_CHANCE}
    handles = [Line2D([], [], color=color, label=label) for label, color in legend.items()]
    canvas.legend(handles=handles, loc="outside upper center", ncols=2)
