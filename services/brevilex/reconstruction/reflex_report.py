"""The report of `reflexes`."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.reconstruction.proposals import listed
from brevilex.reconstruction.references import PANPHON
from brevilex.reconstruction.reports import CHANNEL_METHOD, CONFIDENCE, share_with_interval
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section
from brevilex.stats.intervals import proportion_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.reconstruction.reflex_prediction import Reflexes


def of_reflexes(result: Reflexes) -> Report:
    languages = listed(result.languages["language"].to_list())
    finding = f"Predicted {result.predicted:,} missing forms in {languages}."
    sections = [
        Section("Predictions", [Listing("The best form for each gap.", result.reflexes, 1000), CONFIDENCE]),
        Section("Alternatives", [Listing("Ranked forms for each gap.", result.alternatives)]),
    ]
    if result.held_out:
        right = share_with_interval(int(result.languages["right"].sum()), result.held_out)
        finding += (
            f" Of {result.held_out:,} known forms that were held out, "
            f"{right} are predicted exactly; "
            f"copying the most central of their cognates gets {result.copy_a_sister:.1%}."
        )
        tested = result.languages.filter(pl.col("held_out") > 0)
        caption = (
            "Accuracy on a fifth of each language's forms, with 95% intervals. The finished models also "
            "learn from those."
        )
        figure = Figure(
            "held-out", caption, partial(_draw_held_out, tested=tested), (6.5, 1.2 + 0.3 * tested.height)
        )
        sections.append(Section("Held-out forms", [figure, Listing("The same in counts.", result.languages)]))
    own = (
        "Each wanted language takes the ancestor's place in a model of its own, and the set's other forms, "
        "with its proto-form if it has one, take that of the reflexes."
    )
    return Report("Missing reflexes", finding, sections, [own, CHANNEL_METHOD], [PANPHON])


def _draw_held_out(canvas: Canvas, tested: pl.DataFrame) -> None:
    axes, tested = canvas.subplots(), tested.reverse()
    names, sizes = tested["language"].to_list(), tested["held_out"]
    axes.plot(tested["right_by_copying"] / sizes, names, "x", color=GRAY, label="Copying", clip_on=False)
    axes.plot(tested["right"] / sizes, names, "o", color=PALETTE[0], label="Model", clip_on=False)
    lows, highs = zip(*map(proportion_interval, tested["right"], sizes, strict=True), strict=True)
    axes.hlines(names, lows, highs, color=PALETTE[0])
    axes.set(xlabel="Share exactly right", xlim=(0, 1))
    canvas.legend(loc="outside upper center", ncols=2)
