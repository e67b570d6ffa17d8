"""What the report of `learn` says and shows."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.compression.listings import long_listing
from brevilex.compression.radicals import MOST_USED
from brevilex.compression.spans import RESAMPLES
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

    from brevilex.compression.learning import LearnedLibrary

REFERENCE = (
    "Jiang, Hofer, Mao, Wong, Tenenbaum & Levy (2024). Finding structure in logographic writing with "
    "library learning. CogSci 2024. arXiv:2405.06906."
)
_METHOD = (
    "A rule names two or more symbols, each from the alphabet or another rule; in a template some are holes. "
    "The description length is the number of symbols and holes in all rule bodies and all rewritten "
    "characters. Brackets are free. The ratio is the raw length "
    "divided by it. Every character was expanded again and compared with the input. These definitions are "
    "Brevilex's own, so the figures are not directly comparable with those of Jiang et al.",
    "A seeded local search adds and removes rules, giving each character and body its cheapest parse. It "
    "sees neither known spans nor radicals, and it does not prove that no shorter library exists. A plain "
    "rule that breaks even in symbols is kept. Libraries of almost equal length differ in detail, so try "
    "several seeds before resting a claim on one rule or on a point of F1.",
)


def of_library(result: LearnedLibrary) -> Report:
    sections = [_compression(result)]
    if result.span_scores is not None:
        sections.append(_spans(result, result.span_scores))
    if result.radicals is not None and result.radical_scores is not None:
        sections.append(_radicals(result, result.radicals, result.radical_scores))
    if result.templates:
        sections.append(_templates(result))
    if result.rules:
        sections.append(_library(result))
    sections.append(result.hierarchy.section(result.parses, result.options.get("show") or ()))
    return Report("The parts of a script", _finding(result), sections, _METHOD, [REFERENCE])


def counted(parses: pl.DataFrame) -> str:
    """Words are not characters."""
    return f"{parses.height:,} {'characters' if (parses['id'].str.len_chars() == 1).all() else 'sequences'}"


def _templates(result: LearnedLibrary) -> Section:
    templates = result.library.filter(pl.col("rule").str.starts_with("T")).sort(
        "saving", descending=True, maintain_order=True
    )
    return Section(
        "Templates",
        [
            "A template is a rule with holes: #0, #1 and #2. (T1 R5) writes T1 with R5 in its hole, and "
            "square brackets join several symbols into one argument. A template that saves only a symbol "
            "or two may be a coincidence.",
            Listing("The templates, the most useful first.", templates),
        ],
    )


def _library(result: LearnedLibrary) -> Section:
    return Section(
        "The library",
        [
            Figure(
                "library_size",
                "Description length with only the most used rules, everything being parsed again.",
                partial(_draw_curve, curve=result.curve),
                (6.5, 3),
            ),
            long_listing(
                "The rules, the most used first. A rule spells the characters that have exactly its "
                "expansion. Uses are in parses and bodies; characters contain it at any depth. The file "
                "library.graphml has the same rules as a graph.",
                result.library,
            ),
        ],
    )


def _draw_curve(canvas: Canvas, curve: pl.DataFrame) -> None:
    axes = canvas.subplots()
    axes.plot(curve["rules"], curve["description_length"], "o-", markersize=3, label="in all")
    axes.plot(curve["rules"], curve["in_library"], color=PALETTE[4], label="in the rules")
    axes.set(xlabel="rules in the library", ylabel="description length (symbols)", ylim=0)
    axes.legend()


def _finding(result: LearnedLibrary) -> str:
    holed = f" ({result.templates:,} with holes)" if result.templates else ""
    finding = (
        f"A library of {result.rules:,} rules{holed} writes {counted(result.parses)} in "
        f"{result.description_length:,} symbols instead of {result.raw_length:,}, a ratio of "
        f"{result.ratio:.2f}"
    )
    finding += "." if result.shuffled_ratio is None else f" ({result.shuffled_ratio:.2f} when shuffled)."
    if result.span_scores is not None:
        finding += (
            f" Its parts match the known components with an F1 of {result.span_f1:.1f} (best tree baseline "
            f"{max(result.span_scores['f1'][1:]):.1f})."
        )
    if result.radicals is not None and result.radical_scores is not None:
        control = dict(result.radical_scores.iter_rows())["frequency control"]
        finding += (
            f" It has {result.radicals_found:,} of {result.radicals.height:,} radicals (a library of the "
            f"commonest substrings would have {control:.0f})."
        )
    return finding


def _compression(result: LearnedLibrary) -> Section:
    return Section(
        "Compression",
        [
            f"The corpus was read as {result.notation}, in an alphabet of {result.alphabet_size:,} symbols. "
            "The ratio grows with the size of a corpus and is above 1 even for random sequences. Compare "
            "scripts only on matching characters written in one alphabet, and beside the control, in which "
            "each character's symbols are shuffled.",
            Figure(
                "description_length",
                "Symbols needed to write the corpus, without and with a library.",
                partial(_draw_lengths, lengths=result.lengths),
                (6.5, 2.2),
            ),
            Listing("Each run of the learner.", result.lengths),
        ],
    )


def _spans(result: LearnedLibrary, scores: pl.DataFrame) -> Section:
    return Section(
        "Known components",
        [
            "Each use of a rule covers a span of a character. F1 compares these with the spans in the "
            "corpus file, leaving out single symbols and whole characters; F1 with root counts the whole "
            "character as one more correct span. The baselines are binary trees that ignore the symbols. "
            "F1 depends on how finely the known spans divide characters, so name their source when citing "
            "it.",
            Figure(
                "span_f1",
                f"Span F1 without root. Lines are 95% intervals from {RESAMPLES:,} resamples of the "
                "characters, for this one library.",
                partial(_draw_f1, scores=scores),
                (6.5, 2.4),
            ),
            Listing("In percent. The random tree's score is its expected value.", scores),
            *_precision(result),
        ],
    )


def _precision(result: LearnedLibrary) -> list[str]:
    if result.library_precision is None:
        return []
    return [f"Library precision: {result.library_precision:.1f}% of the plain rules spell a known component."]


def _radicals(result: LearnedLibrary, radicals: pl.DataFrame, scores: pl.DataFrame) -> Section:
    return Section(
        "Radicals",
        [
            "A radical is found if a rule expands to exactly its strokes, or if it is a single symbol of "
            "the corpus. A larger library finds more by luck, so each control takes as many substrings of "
            "each length as the library has: the commonest, or any that repeat. Only radicals that occur "
            f"twice or are one symbol are attainable. Of the {result.rules:,} rules, "
            f"{result.break_even_rules:,} only break even; the count is also given without them, and for "
            f"the {MOST_USED} most used rules.",
            *_precision(result),
            Figure(
                "radicals",
                "Radicals found by the library and, as expected values, by the controls.",
                partial(_draw_radicals, scores=scores, total=radicals.height),
                (6.5, 2.6),
            ),
            Listing(
                "The radicals, the missing ones first.", radicals.sort("found", maintain_order=True), 1000
            ),
        ],
    )


def _bar_axes(canvas: Canvas, label: str) -> Axes:
    axes = canvas.subplots()
    axes.set_xlabel(label)
    axes.invert_yaxis()
    return axes


def _colors(methods: pl.Series) -> list[str]:
    return [PALETTE[0] if method.startswith("learned") else GRAY for method in methods]


def _draw_lengths(canvas: Canvas, lengths: pl.DataFrame) -> None:
    axes = _bar_axes(canvas, "description length (symbols)")
    runs = lengths.group_by(pl.col("corpus").str.starts_with("shuffled"), maintain_order=True).mean()
    names = ["shuffled, with library" if shuffled else "with library" for shuffled in runs["corpus"]]
    axes.bar_label(axes.barh("raw", lengths["raw_length"][0], color=GRAY), fmt="{:,.0f}", padding=3)
    axes.barh(names, runs["in_characters"], color=PALETTE[0], label="characters")
    rules = axes.barh(names, runs["in_library"], left=runs["in_characters"], color=PALETTE[4], label="rules")
    axes.bar_label(rules, [f"{total:,.0f}" for total in runs["description_length"]], padding=3)
    axes.set_xlim(0, 1.12 * lengths["raw_length"][0])
    canvas.legend(loc="outside upper right", ncols=2)


def _draw_f1(canvas: Canvas, scores: pl.DataFrame) -> None:
    axes = _bar_axes(canvas, "span F1 (%)")
    axes.barh(scores["method"], scores["f1"], color=_colors(scores["method"]))
    axes.hlines(scores["method"], scores["f1_low"], scores["f1_high"], color="black")
    for place, (score, high) in enumerate(scores.select("f1", "f1_high").iter_rows()):
        axes.text(high + 1, place, f"{score:.1f}", va="center")
    axes.set_xlim(0, 100)


def _draw_radicals(canvas: Canvas, scores: pl.DataFrame, total: int) -> None:
    axes = _bar_axes(canvas, f"radicals found, of {total:,}")
    bars = axes.barh(scores["method"], scores["found"], color=_colors(scores["method"]))
    axes.bar_label(bars, [f"{round(found, 1):g}" for found in scores["found"]], padding=3)
    axes.set_xlim(0, 1.08 * total)
