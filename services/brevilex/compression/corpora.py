"""What the analyses do to a corpus before they search it."""

from dataclasses import replace

import numpy as np

from brevilex.compression.lattice import MAX_SYMBOLS
from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.scripts import Script, Symbols

# A smaller search is mostly Python, and threads only wait for each other.
_SYMBOLS_PER_THREAD = 5_000


def require_parts(script: Script) -> None:
    if all(len(sequence) == 1 for sequence in script.sequences):
        raise InputError(
            f"{script.reading.name}: every sequence is a single symbol, so there are no parts to find. "
            "Give each character's strokes in a second column, or choose another --notation."
        )


def with_useful_threads(context: Context, corpora: list[list[Symbols]]) -> Context:
    """Only as many searches at once as gain time, and as the limit on one corpus allows."""
    largest = max(sum(map(len, corpus)) for corpus in corpora)
    most = 1 + min(largest // _SYMBOLS_PER_THREAD, MAX_SYMBOLS // largest // 2)
    return replace(context, threads=min(context.threads, most))


def shuffled(sequences: list[Symbols], rng: np.random.Generator) -> list[Symbols]:
    """Each sequence's symbols in random order. Sorting keeps this independent of the order of the rows."""
    return [tuple(symbols[place] for place in rng.permutation(len(symbols))) for symbols in sorted(sequences)]
