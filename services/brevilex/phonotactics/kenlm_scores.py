"""Score words under a user's KenLM model, in a process of its own: KenLM trusts a binary file's offsets."""

import json
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.core.older_python import ScriptError, run_script
from brevilex.data.sources import File
from brevilex.phonotactics.corpora import Corpus


def token_bits(model: File, corpus: Corpus, context: Context) -> NDArray[np.float32]:
    """The surprisal of each word of each sequence; NaN for one that the model does not know."""
    sequences = corpus.sequences
    opens = np.ones(len(sequences), dtype=np.bool_) if corpus.opens is None else corpus.opens
    with tempfile.TemporaryDirectory() as scratch:
        folder, data = Path(scratch), model.unpacked().data
        is_binary = data.startswith(b"mmap lm ")
        (folder / "model").write_bytes(data if is_binary else model.text().encode())
        (folder / "words.json").write_text(json.dumps(corpus.vocabulary.to_list()), "ascii")
        np.asarray(sequences.symbols, np.int32).tofile(folder / "symbols")
        np.asarray(sequences.offsets, np.int64).tofile(folder / "offsets")
        opens.tofile(folder / "opens")
        try:
            run_script(Path(__file__).with_name("kenlm_worker.py"), folder, "kenlm", context)
        except ScriptError as error:
            cause = error.output.rpartition("\n")[2].replace(str(folder / "model"), model.name)
            cause = cause.rpartition("threw ")[2][:300]
            raise InputError(f"KenLM cannot use {model.name} as an ARPA or binary model. {cause}") from None
        return np.fromfile(folder / "log10", np.float32) / np.float32(-np.log10(2))
