"""Runs KenLM in an older Python, which may lack numpy, on the files that `kenlm_scores` put in a folder."""

import json
import sys
from array import array
from math import nan
from pathlib import Path

if __name__ == "__main__":
    import kenlm

    folder = Path(sys.argv[1])
    model, words = kenlm.Model(str(folder / "model")), json.loads((folder / "words.json").read_bytes())
    symbols = memoryview((folder / "symbols").read_bytes()).cast("i")
    offsets = memoryview((folder / "offsets").read_bytes()).cast("q")
    opens = (folder / "opens").read_bytes()
    with (folder / "log10").open("wb") as scores:
        for first, stop, opening in zip(offsets[:-1], offsets[1:], opens, strict=True):
            line = " ".join([words[symbol] for symbol in symbols[first:stop]])
            steps = model.full_scores(line, bos=bool(opening), eos=False)
            array("f", [nan if unknown else score for score, _, unknown in steps]).tofile(scores)
