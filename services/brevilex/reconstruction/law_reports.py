"""The parts of reports that show alignments, correspondences and sound laws."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.reconstruction.alignment_view import aligned_sets
from brevilex.reconstruction.references import PANPHON
from brevilex.results.report import GRAY, PALETTE, Figure, Listing, Report, Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.reconstruction.sound_changes import SoundChanges

METHOD = (
    "Each reflex is aligned with its proto-form by the most probable cut into 0 to 3 sounds for each "
    "proto-sound, under correspondences that are counted by expectation maximization. A condition becomes "
    "a rule if it changes the usual outcome, has three or more examples, and has a Bayes factor that "
    "exceeds a cost for its complexity. Conditions refer to the proto-form, so a rule is the net effect of "
    "all changes, not one historical step. A correspondence is irregular if its rule has five or more "
    "examples, and it has only one, or at most a twentieth as many."
)


def of_sound_changes(result: SoundChanges) -> Report:
    reflexes = result.alignments.filter(pl.col("language") != result.proto).height
    caption = (
        "The share of each daughter's correspondences that follow the rules. The control gives each "
        "proto-sound its commonest outcome, whatever the context. Both are measured on the sets that gave "
        "the rules."
    )
    draw = partial(_draw_regularity, rules=result.rules, counts=result.counts)
    height = 1.2 + 0.3 * result.rules["language"].n_unique()
    return Report(
        title=f"Sound changes from {result.proto}",
        finding=(
            f"In {result.sets:,} sets, {result.regularity:.1%} of the correspondences follow "
            f"{result.rules.height:,} rules, of which {result.conditioned:,} have a condition. Without "
            f"conditions, {result.regularity_without_context:.1%} would. {result.irregular.height:,} of "
            f"{reflexes:,} reflexes are irregular."
        ),
        sections=[
            law_section(result.rules),
            Section("Regularity", [Figure("regularity", caption, draw, (6.5, height))]),
            *alignment_sections(result.alignments, result.irregular),
        ],
        method=[METHOD],
        references=[PANPHON],
    )


def law_section(rules: pl.DataFrame) -> Section:
    condition = (
        pl.when(pl.col("context") != "elsewhere").then(" / " + pl.col("context")).otherwise(pl.lit(""))
    )
    # No language's name starts with a space, so this title cannot clash with one.
    table = (
        rules.select(
            "language",
            cell=pl.format("{}{} ({})", "reflex", condition, "count"),
            **{" *": "*" + pl.col("proto")},
        )
        .group_by(" *", "language", maintain_order=True)
        .agg(pl.col("cell").str.replace_all(" ", "\u00a0").str.join("; "))
        .pivot("language", index=" *", values="cell")
        .sort(" *")
    )
    changes = rules.filter((pl.col("proto") != pl.col("reflex")) | (pl.col("context") != "elsewhere"))
    return Section(
        "Correspondences",
        [
            Listing(
                "Each proto-sound's regular reflexes, with their counts. The first that fits applies. _ is "
                "the sound's place, # an edge of the word, V a vowel, C a consonant, and … any stretch.",
                table,
                400,
            ),
            Listing(
                "The changes, with examples and exceptions.", changes.drop("proto", "reflex", "context"), 1000
            ),
        ],
    )


def alignment_sections(alignments: pl.DataFrame, irregular: pl.DataFrame) -> list[Section]:
    if alignments.is_empty():
        return []
    caption = "Each proto-form above its reflexes."
    if "confidence" in alignments and alignments["confidence"].has_nulls():
        alignments = alignments.sort(pl.col("confidence").max().over("id").is_null(), maintain_order=True)
    doubts = Listing(
        "Reflexes that break a well-attested rule, the most surprising first. Look here for loans, slips, "
        "wrong proto-forms and conditions that the rules cannot state.",
        irregular,
    )
    return [
        Section("Aligned sets", [aligned_sets(alignments, caption)]),
        Section(
            "Irregular reflexes", [doubts if irregular.height else "No reflex breaks a well-attested rule."]
        ),
    ]


def _draw_regularity(canvas: Canvas, rules: pl.DataFrame, counts: pl.DataFrame) -> None:
    def by_language(table: pl.DataFrame) -> pl.DataFrame:
        return table.group_by("language").agg(pl.col("count").sum()).sort("language", descending=True)

    axes, totals = canvas.subplots(), by_language(counts)
    for label, table, marker, color in (
        ("Without conditions", counts.unique(["language", "proto"], keep="first"), "x", GRAY),
        ("With conditions", rules, "o", PALETTE[0]),
    ):
        shares = by_language(table)["count"] / totals["count"]
        axes.plot(shares, totals["language"].to_list(), marker, color=color, label=label, clip_on=False)
    axes.set(xlabel="Share of correspondences that follow the rules", xlim=(None, 1))
    axes.grid(axis="y", alpha=0.3)
    canvas.legend(loc="outside upper center", ncols=2)
