"""Features such as a noun's gender, which belong to the lexeme but may be written as tags or as a slot."""

import re
from dataclasses import replace

import polars as pl

from brevilex.core.context import Context
from brevilex.data.paradigms import Paradigms
from brevilex.data.paradigms_tags import slot_of, split_tags

_CATEGORIES = {"gender": "MASC|FEM|NEUT", "animacy": "ANIM|INAN|HUM|NHUM"}
_CONSTANT_SHARE = 0.8
_LEXEMES_PER_LABEL = 5
_DISTINCT_SHARE = 0.7


def without_label_slots(paradigms: Paradigms, context: Context) -> Paradigms:
    """Drop a slot that has a few labels, such as genders or classes, where the others have whole words.

    It would be the cheapest root, and every lexeme would then pay for spelling its stem.
    """
    if paradigms.exponents:
        return paradigms
    slots = paradigms.forms.drop_nulls("form").group_by("pos", "slot")
    counts = slots.agg(rows=pl.len(), kinds=pl.n_unique("form"))
    are_words = (pl.col("kinds") > _DISTINCT_SHARE * pl.col("rows")).mean().over("pos") >= 0.5
    labels = counts.filter(are_words, pl.col("kinds") * _LEXEMES_PER_LABEL <= pl.col("rows"))
    if labels.is_empty():
        return paradigms
    names = ", ".join(sorted({repr(paradigms.labels[slot]) for slot in labels["slot"]}))
    context.warn(
        f"{paradigms.reading.name}: did not use {names}, where many lexemes have the same entry. That is a "
        "label, such as a gender or a class, and not a form."
    )
    return replace(
        paradigms, forms=paradigms.forms.join(labels, on=["pos", "slot"], how="anti", maintain_order="left")
    )


def without_lexical_tags(paradigms: Paradigms, context: Context) -> Paradigms:
    """Drop the gender or animacy of nouns if it differs between lexemes, but seldom within one.

    It would split each slot into several.
    """
    is_noun = pl.col("pos").is_in(["N", "PROPN"])
    for category, values in _CATEGORIES.items():
        is_value = re.compile(rf"({values})([+/]({values}))*", re.IGNORECASE).fullmatch
        forms, labels = paradigms.forms, paradigms.labels
        value_of = {slot: ";".join(filter(is_value, split_tags(slot))) for slot in labels}
        marked = forms.filter(is_noun).select("lexeme", value=pl.col("slot").replace_strict(value_of))
        marked = marked.filter(pl.col("value") != "").unique()
        constant = marked["lexeme"].is_unique().sum()
        if marked["value"].n_unique() < 2 or constant < _CONSTANT_SHARE * marked["lexeme"].n_unique():
            continue
        bare = {
            slot: ";".join(tag for tag in split_tags(labels[slot]) if not is_value(tag)) or "N"
            for slot in sorted(labels)
        }
        renamed = pl.col("slot").replace_strict({slot: slot_of(tags) for slot, tags in bare.items()})
        forms = forms.with_columns(slot=pl.when(is_noun).then(renamed).otherwise("slot"))
        paradigms = replace(
            paradigms,
            forms=forms.unique(["lexeme", "pos", "slot", "form"], keep="first", maintain_order=True),
            labels={slot_of(tags): tags for tags in bare.values()} | labels,
        )
        context.warn(
            f"{paradigms.reading.name}: the {category} of nouns belongs to the lexeme, so its tags were not "
            "used to tell slots apart."
        )
    return paradigms
