"""What the reports of `train` and `predict` say and show."""

import math
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from brevilex.reconstruction.calibration import CALIBRATION_SETS
from brevilex.reconstruction.dpd import report as neural
from brevilex.reconstruction.evaluation_report import reliability
from brevilex.reconstruction.law_reports import METHOD, alignment_sections, law_section
from brevilex.reconstruction.references import LU, PANPHON
from brevilex.results.report import Figure, Listing, Report, Section
from brevilex.stats.intervals import proportion_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from brevilex.reconstruction.model import Model
    from brevilex.reconstruction.prediction import Predictions

CHANNEL_METHOD = (
    "Candidate proto-forms are ranked by a weighted sum of log probabilities from small neural networks: of "
    "the reflexes given the proto-form, with each proto-sound yielding 0 to 3 sounds in each daughter "
    "according to its context; of the proto-form itself; and of the proto-form given the reflexes. Sounds "
    "share what is learned through their PanPhon features."
)
_NEXT = "Doubtful sets whose correspondences are common among the proposals, and rare among your own forms."
CONFIDENCE = (
    "Confidence is the estimated chance that a form is exactly right. It is calibrated on known forms that "
    "were hidden from a model, and leaves room for the true form's being none of those listed. It holds as "
    "far as the other sets resemble the known ones, and is rough with fewer than a hundred of those."
)


def of_model(model: Model) -> Report:
    finding = (
        f"Learned {model.proto} from {model.labeled:,} reconstructed sets in {len(model.languages)} daughter "
        f"language{'s' * (len(model.languages) > 1)}"
    )
    proposed = model.predictions["protoform"].count()
    finding += f", and proposed proto-forms for {proposed:,} more." if proposed else "."
    is_channel = model.model == "channel"
    if not math.isnan(model.hidden_accuracy):
        finding += f" It got {model.hidden_accuracy:.1%} of the proto-forms that were hidden from it right."
    elif proposed and is_channel:
        # The estimate is only as good as the number of forms that it was calibrated on.
        tested_on = min(model.labeled, CALIBRATION_SETS)
        low, high = proportion_interval(round(model.mean_confidence * tested_on), tested_on)
        finding += (
            f" About {model.mean_confidence:.0%} of them should be exactly right ({low:.0%} to {high:.0%})."
        )
    tests = []
    if (tested := model.cross_validation) is not None:
        right = share_with_interval(int(tested["correct"].sum()), tested.height)
        finding += f" Cross-validation gets {right} of your own right."
        wrong = (
            tested.filter(~pl.col("correct"))
            .drop("correct")
            .sort("confidence", descending=True, maintain_order=True)
        )
        caption = "Where a model that was not shown your form proposes another. Check the most confident."
        tests = [Section("Cross-validation", [reliability(tested), Listing(caption, wrong)])]
    if not math.isnan(model.dev_accuracy):
        finding += (
            f" It got {model.dev_accuracy:.1%} of the development sets right before it was tuned on them."
        )
    method = [CHANNEL_METHOD if is_channel else neural.METHOD]
    if proposed and is_channel and model.options["unlabeled"] and (rounds := model.options.get("em_rounds")):
        method.append(
            f"The networks were trained on the reconstructed sets, and then again, in {rounds} rounds of "
            "expectation maximization, on those together with the model's own proposals for the others."
        )
    return Report(
        title=f"A model of {model.proto}",
        finding=finding,
        sections=[
            *_proposal_sections(model.predictions, model.alternatives, is_channel),
            *alignment_sections(model.alignments, model.irregular),
            law_section(model.rules),
            *(
                [Section("What to reconstruct next", [Listing(_NEXT, model.next_sets, 20)])]
                if proposed
                else []
            ),
            *tests,
            *([] if model.epochs is None else [neural.training_section(model.epochs)]),
            Section(
                "Daughters", [Listing("The languages used, and the evidence for each.", model.daughters)]
            ),
        ],
        method=[
            *method,
            f"{METHOD} The rules count the proposals too; labeled_count is the support without them.",
        ],
        references=[LU, PANPHON],
    )


def of_predictions(result: Predictions) -> Report:
    is_channel = result.model == "channel"
    finding = f"Proposed proto-forms for {result.predictions['protoform'].count():,} cognate sets."
    if is_channel:
        finding += f" About {result.mean_confidence:.0%} of them should be exactly right."
    return Report(
        title=f"Proposals for {result.proto}",
        finding=finding,
        sections=[
            *_proposal_sections(result.predictions, result.alternatives, is_channel),
            *alignment_sections(result.alignments, result.irregular),
        ],
        method=[CHANNEL_METHOD if is_channel else neural.METHOD, METHOD],
        references=[LU, PANPHON],
    )


def share_with_interval(right: int, of: int) -> str:
    low, high = proportion_interval(right, of)
    return f"{right / of:.1%} (95% interval {low:.1%} to {high:.1%})"


def _proposal_sections(best: pl.DataFrame, ranked: pl.DataFrame, calibrated: bool) -> list[Section]:
    if ranked.is_empty():
        return []
    draw = partial(_draw_confidence, confidence=best["confidence"].drop_nulls())
    by_confidence = best.sort("confidence", descending=True, nulls_last=True, maintain_order=True)
    doubtful = by_confidence.drop_nulls("confidence").tail(20).reverse().select("id")
    return [
        Section(
            "Proposals",
            [
                Listing("The best form for each set, the most confident first.", by_confidence, 1000),
                CONFIDENCE if calibrated else neural.CONFIDENCE,
                Figure("confidence", "How confident the model is in its best forms.", draw, (6.5, 2.6)),
                Listing(
                    "The most doubtful sets, with any alternatives.",
                    doubtful.join(ranked, on="id", maintain_order="left_right"),
                ),
            ],
        )
    ]


def _draw_confidence(canvas: Canvas, confidence: pl.Series) -> None:
    axes = canvas.subplots()
    axes.hist(confidence.to_numpy(), bins=20, range=(0, 1), edgecolor="white")
    axes.set(xlabel="Confidence (estimated chance of being right)", ylabel="Cognate sets", xlim=(0, 1))
    axes.locator_params(axis="y", integer=True)
