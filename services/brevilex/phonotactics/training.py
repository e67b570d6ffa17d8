"""Train a model of a lexicon's word forms."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError, refuse_options
from brevilex.core.parameters import Range
from brevilex.data.lexicons import Lexicon, read_lexicon
from brevilex.data.settings import LexiconSettings
from brevilex.data.sources import Source
from brevilex.neural.devices import Device, choose_device
from brevilex.phonotactics import reports
from brevilex.phonotactics.inputs import word_table
from brevilex.phonotactics.model import Bits, Model
from brevilex.results.analysis import analysis
from brevilex.results.result import Arrays
from brevilex.sequences.packed import Packed, pack

Order = Annotated[int, Range(1, 12)]
Epochs = Annotated[int, Range(1, 1_000_000)]
Kind = Literal["ngram", "rnn"]
ORDER, EPOCHS, NETWORKS = 5, 10, 5


@analysis
def train(
    lexicon: Source,
    *,
    model: Kind = "ngram",
    order: Order = ORDER,
    estimator: Literal["kneser-ney", "lmplz"] = "kneser-ney",
    epochs: Epochs | None = None,
    folds: Annotated[int, Range(2, 20)] | None = None,
    device: Device = "auto",
    positional_weights: Literal["types", "log-frequency"] = "types",
    **settings: Unpack[LexiconSettings],
) -> Model:
    """Train a model of word forms. Each distinct form counts once, whatever its frequency.

    Args:
        lexicon: A word list, or a table with words or transcriptions.
        model: An n-gram model, or small recurrent networks, which need the `neural` extra and minutes.
        order: The longest n-gram. Each symbol is predicted from up to one fewer before it.
        estimator: Interpolated modified Kneser-Ney. `lmplz` repeats KenLM's variant of it, whose
            discounts depend on the order of the lines.
        epochs: For `rnn`: passes over the lexicon, 10 by default.
        folds: For `rnn`: how many networks, each trained without one fold of the lexicon. 5 by default.
        device: For `rnn`: where to train.
        positional_weights: What a word counts for in the positional scores. Vitevitch and Luce take the
            logarithm of its frequency, which must be a count.
    """
    from brevilex.sequences.lookup import sequence_hashes
    from brevilex.sequences.ngram import end_bits, word_bits

    if model == "rnn":
        refuse_options("applies to --model ngram", order=order != ORDER, estimator=estimator == "lmplz")
    else:
        refuse_options("applies to --model rnn", epochs=epochs, folds=folds, device=device == "cuda")
    weighted, context = positional_weights == "log-frequency", settings["context"]
    refuse_options("applies where frequencies are read", decimal=settings.get("decimal") and not weighted)
    entries = read_lexicon(word_table(lexicon), settings, frequencies=weighted)
    forms = entries.distinct_forms()
    if len(forms) < 2:
        raise InputError(
            f"{entries.reading.name}: a model needs at least two different forms, to hold one out."
        )
    sequences, alphabet = pack(forms, spaced=entries.spelling.notation != "orthography")
    positional = _positional(entries, sequences, alphabet, weighted)
    if model == "rnn":
        plain, held_out, fields = _train_networks(
            sequences, len(alphabet), folds or NETWORKS, epochs or EPOCHS, device, context
        )
    else:
        plain, held_out, fields = _train_ngrams(sequences, len(alphabet), order, estimator, context)

    plain_bits, held_out_bits = word_bits(plain, sequences), word_bits(held_out, sequences)
    bits = pl.DataFrame({"form": forms, "pic_bits": plain_bits, "held_out_bits": held_out_bits})
    return Model(
        forms=len(forms),
        symbols=len(alphabet),
        notation=entries.spelling.notation,
        mean_pic_bits=plain_bits.mean(),
        mean_held_out_bits=held_out_bits.mean(),
        histogram=reports.histogram({"in_sample": plain_bits, "held_out": held_out_bits}),
        least_typical=bits.top_k(20, by=["held_out_bits", "form"]).sort(
            "held_out_bits", "form", descending=True
        ),
        lexicon={
            "hashes": sequence_hashes(sequences.symbols, sequences.offsets),
            "bits": held_out_bits,
            "end_bits": end_bits(held_out, sequences),
        },
        alphabet=alphabet,
        spelling=asdict(entries.spelling),
        positional=positional,
        **fields,
    )


def _positional(entries: Lexicon, distinct: Packed, alphabet: list[str], weighted: bool) -> Arrays:
    from brevilex.sequences.positional import positional_shares

    if not weighted:
        return positional_shares(distinct, len(alphabet), None)
    if entries.frequencies is None or entries.frequencies.min() < 1 or entries.frequencies.max() == 1:
        raise InputError(
            f"--positional-weights log-frequency needs counts in {entries.reading.name}: all at least 1, "
            "and some above it."
        )
    words, _ = pack(entries.forms, spaced=entries.spelling.notation != "orthography", alphabet=alphabet)
    return positional_shares(words, len(alphabet), np.log(entries.frequencies))


def _train_ngrams(
    sequences: Packed, alphabet_size: int, order: int, estimator: str, context: Context
) -> tuple[Bits, Bits, dict[str, Any]]:
    """The plain and the held-out surprisal at each position, and the model's own fields."""
    from brevilex.sequences.held_out import leave_one_out_bits
    from brevilex.sequences.kneser_ney import FALLBACK_DISCOUNTS, estimate
    from brevilex.sequences.ngram import NgramModel
    from brevilex.sequences.trie import build_trie

    with context.progress("Training", 3) as advance:
        trie, visits = build_trie(sequences, alphabet_size, order)
        advance(1)
        counts = np.bincount(visits, minlength=len(trie.symbol))
        fitted = estimate(trie, counts, lmplz_input=sequences if estimator == "lmplz" else None)
        engine = NgramModel.of(trie, fitted)
        advance(1)
        held_out = leave_one_out_bits(trie, visits, sequences, fitted)

    fallback_orders = (np.flatnonzero(fitted.fell_back) + 1).tolist()
    if fallback_orders and (order == 1 or fallback_orders != [1]):  # a small alphabet has no rare symbols
        context.warn(
            f"Too few rare n-grams to estimate discounts at order {', '.join(map(str, fallback_orders))}, so "
            f"the fallback {FALLBACK_DISCOUNTS} was used. That is usual in a small lexicon."
        )
    discounts = {
        "order": range(1, order + 1),
        "ngrams": np.diff(trie.bounds)[1:],
        **{f"discount_{count}": fitted.discounts[:, count - 1] for count in (1, 2, 3)},
        "fallback": fitted.fell_back,
    }
    fields = {
        "order": order,
        "fallback_orders": fallback_orders,
        "discounts": pl.DataFrame(discounts),
        "ngrams": engine.to_arrays(),
    }
    return engine.bits.take(visits), held_out, fields


def _train_networks(
    sequences: Packed, alphabet_size: int, folds: int, epochs: int, device: Device, context: Context
) -> tuple[Bits, Bits, dict[str, Any]]:
    place = choose_device(device)
    from brevilex.phonotactics.networks import train_committee

    dealt = context.rng("folds").permutation(len(sequences)) % folds
    committee, held_out, histories = train_committee(sequences, alphabet_size, dealt, epochs, place, context)
    rows = [
        (network, epoch, *losses)
        for network, history in enumerate(histories, 1)
        for epoch, losses in enumerate(zip(history.training, history.development, strict=True), 1)
    ]
    losses = pl.DataFrame(rows, ["network", "epoch", "training_bits", "development_bits"], orient="row")
    fields = {"device": place.type, "losses": losses.fill_nan(None), "networks": committee.to_arrays()}
    return committee.symbol_bits(sequences, context)[0], held_out, fields
