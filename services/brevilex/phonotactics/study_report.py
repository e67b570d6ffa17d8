"""What the report of `analyze` says and shows."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from brevilex.phonotactics.reports import PIC, REFERENCES
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.phonotactics.study import Study

CIRCULARITY = (
    "Token weighting is circular: the model is taught the frequencies that its scores are then correlated "
    "with, so frequent words look probable whatever their form. rho_pic_resid_shuffled is the effect that "
    "this gives for frequencies dealt at random. Draw conclusions from type weights."
)
_SHOWN_GROUP = 100
_SHOWN_LEXICONS = 60
# The panel, column, label, colour and marker.
_MARKS = (
    (0, "rho_length", "Length", PALETTE[1], "s"),
    (0, "rho_pic", "Information content", PALETTE[0], "o"),
    (0, "rho_density", "Neighbourhood density", PALETTE[3], "^"),
    (1, "rho_pic_resid", "Information content beyond length", PALETTE[2], "D"),
    (1, "rho_pic_resid_by_stem", "The same, with folds by stem", PALETTE[4], "v"),
    (1, "rho_pic_resid_shuffled", "Shuffled control", GRAY, "x"),
)


def of_study(study: Study) -> Report:
    level = f"{100 * study.confidence:g}%"
    bars = f" Bars are {level} bootstrap intervals." if study.resamples else ""
    blocks = _comparison(
        study.correlations,
        "correlations",
        "frequency",
        "Further left, frequent words are more reliably short or probable; further right, they have more "
        f"neighbours. The control shuffles frequencies among words of one length.{bars}",
    )
    sections = [
        Section(
            "Which tracks frequency better?",
            [CIRCULARITY, *blocks] if study.options["weights"] == "tokens" else blocks,
        )
    ]
    if study.in_context is not None:
        caption = f"Further right, words that surprise in context are more reliably long or improbable.{bars}"
        sections.append(
            Section(
                "Which tracks surprisal in context better?",
                _comparison(study.in_context, "in_context", "surprisal", caption),
            )
        )
    within = Figure(
        "within_lengths",
        "Below zero, the more frequent of two equally long words tends to have the more probable form. "
        f"Lengths with at least {_SHOWN_GROUP} words, or 10 in a small lexicon.",
        partial(_draw_within_lengths, lengths=study.lengths),
    )
    inverted = Listing(
        "percentile_gap is a word's percentile in information content less that in length.",
        study.inversions,
        limit=20 * _SHOWN_LEXICONS,
    )
    return Report(
        title="Frequency, length and information content",
        finding=_study_finding(study, level)
        + _context_finding(study.in_context)
        + " The model is token-weighted, which is circular." * (study.options["weights"] == "tokens"),
        sections=[
            *sections,
            Section("Among words of one length", [within]),
            Section("Where length and information part", [inverted]),
        ],
        method=_method(study),
        references=REFERENCES,
    )


def _comparison(table: pl.DataFrame, name: str, target: str, caption: str) -> list[Figure | Listing]:
    shown = table.head(_SHOWN_LEXICONS)
    part = f" The first {len(shown)} lexicons." if len(shown) < len(table) else ""
    columns = [
        "lexicon",
        "words",
        "rho_length",
        "rho_pic",
        "rho_density",
        "rho_pic_resid",
        "difference",
        "difference_p",
    ]
    return [
        Figure(
            name,
            caption + part,
            partial(_draw_correlations, table=shown, target=target),
            size=(6.5, 1.9 + 0.3 * len(shown)),
        ),
        Listing(f"Spearman correlations with {target}.", table.select(columns)),
    ]


def _method(study: Study) -> list[str]:
    options = study.options
    model = "is recurrent" if study.order is None else f"has order {study.order}"
    scoring = f"in {study.folds}-fold cross-validation" if study.folds else "in sample"
    if options["stem_length"]:
        scoring += f", with words that share their first {options['stem_length']} symbols in one fold"
    listed = " among those listed as monomorphemic" * any(
        source["role"] == "monomorphemic" for source in study.inputs
    )
    return [
        f"{PIC} The model {model}, and counts each "
        f"{'token' if options['weights'] == 'tokens' else 'distinct form'} once. It was trained on the most "
        f"frequent words{listed}, at most {options['top']:,}, and scored them {scoring}, "
        f"{'with' if options['end_marker'] else 'without'} the end of the word. Density is the number of "
        "these words' forms that are one edit away.",
        "rho_pic_resid is the semi-partial correlation: Spearman's rho between frequency and what a "
        "least-squares line on length leaves of PIC. The intervals and the test of the difference resample "
        "words and keep the model fixed. They treat words as independent, which inflected forms of one "
        "stem are not. rho_pic_resid_by_stem keeps words that share their first four symbols in one fold, "
        "so the distance between the two is what such relatives contribute.",
    ]


def _study_finding(study: Study, level: str) -> str:
    table = study.correlations
    rhos = (
        f"{show(study.mean_rho_pic)} with information content and {show(study.mean_rho_length)} with length"
    )
    if study.lexicons > 1:
        clear = (table["difference_high"].to_numpy() < 0).sum()
        tested = f" (in {clear} the {level} interval excludes a tie)" if study.resamples else ""
        return (
            f"Information content tracks frequency better than length in {study.pic_beats_length} of "
            f"{study.lexicons} lexicons{tested}. On average, frequency correlates {rhos}."
        )
    row = table.row(0, named=True)
    finding = f"In the {row['words']:,} most frequent words of {row['lexicon']}, frequency correlates {rhos}."
    if np.isnan(row["difference_low"]):
        return finding
    verdict = "Neither is clearly the better guide"
    if row["difference_high"] < 0 and row["rho_pic"] < -abs(row["rho_length"]):
        verdict = "Information content is the better guide"
    elif row["difference_low"] > 0 and row["rho_length"] < -abs(row["rho_pic"]):
        verdict = "Length is the better guide"
    return (
        f"{finding} {verdict} to which words are rare: the difference is {show(row['difference'])} "
        f"({level} interval {show(row['difference_low'])} to {show(row['difference_high'])})."
    )


def _context_finding(table: pl.DataFrame | None) -> str:
    if table is None:
        return ""
    pic, length = (show(float(table[name].to_numpy().mean())) for name in ("rho_pic", "rho_length"))
    subject = "On average, surprisal" if len(table) > 1 else "Surprisal"
    return f" {subject} in context correlates {pic} with information content and {length} with length."


def _draw_correlations(canvas: Canvas, table: pl.DataFrame, target: str) -> None:
    panels = canvas.subplots(1, 2, sharey=True)
    table = table.sort(pl.col("rho_pic").abs())
    rows = np.arange(len(table))
    for panel, column, label, color, marker in _MARKS:
        if column in table and table[column].is_not_nan().any():
            panels[panel].plot(
                table[column].to_numpy(), rows, marker, color=color, label=label, markersize=4.5
            )
        if f"{column}_low" in table:
            ends = (table[f"{column}_{end}"].to_numpy() for end in ("low", "high"))
            panels[panel].hlines(rows, *ends, color=color)
    for axes in panels:
        axes.axvline(0, color=GRAY, linewidth=0.6)
        axes.locator_params(axis="x", nbins=5)
        axes.set(xlabel=f"Spearman's ρ with {target}", ylim=(-0.7, len(table) - 0.3))
        axes.legend(*axes.get_legend_handles_labels(), loc="lower center", bbox_to_anchor=(0.5, 1))
    panels[0].set_yticks(rows, [name[-28:] for name in table["lexicon"]])


def _draw_within_lengths(canvas: Canvas, lengths: pl.DataFrame) -> None:
    axes = canvas.subplots()
    words = pl.col("words")
    enough = pl.when(words.sum().over("lexicon") > 20 * _SHOWN_GROUP).then(_SHOWN_GROUP).otherwise(10)
    shown = lengths.filter(words >= enough, pl.col("rho_pic").is_not_nan())
    lexicons = shown.partition_by("lexicon")
    few = len(lexicons) <= len(PALETTE)
    style: dict[str, Any] = {"marker": "o", "markersize": 3} if few else {"color": GRAY, "linewidth": 0.6}
    lines = [axes.plot(*lexicon.select("length", "rho_pic").to_numpy().T, **style)[0] for lexicon in lexicons]
    if few:
        axes.legend(lines, [lexicon["lexicon"][0][-28:] for lexicon in lexicons])
    else:
        mean = shown.group_by("length").agg(pl.mean("rho_pic")).sort("length")
        (average,) = axes.plot(*mean.to_numpy().T, color=PALETTE[0], linewidth=2)
        axes.legend([lines[0], average], ["One lexicon", "Mean"])
    axes.axhline(0, color=GRAY, linewidth=0.6)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="Word length (symbols)", ylabel="Spearman's ρ of information content with frequency")
