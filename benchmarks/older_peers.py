"""The peers that have no build for our Python. Each is timed inside the older one, without its start-up."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import cpu_seconds


def kenlm_scores(arpa: str, words: list[str], per_symbol: bool) -> list:
    import kenlm

    quiet = kenlm.Config()
    quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model = kenlm.Model(arpa, quiet)
    if per_symbol:
        return [[step[0] for step in model.full_scores(" ".join(word))] for word in words]
    return [model.score(" ".join(word)) for word in words]


def stitch_length(sequences: list[list[str]]) -> int:
    """Run to convergence. `list` and holes are not counted, which favours Stitch."""
    import stitch_core

    programs = [f"(list {' '.join(sequence)})" for sequence in sequences]
    found = stitch_core.compress(programs, iterations=100_000, max_arity=2, threads=1)
    text = " ".join([*found.rewritten, *(abstraction.body for abstraction in found.abstractions)])
    return sum(leaf != "list" and leaf[0] != "#" for leaf in re.findall(r"[^\s()]+", text))


def in_older_python(peer: Any, *arguments: object, repeats: int = 1) -> tuple[float, Any]:
    """As `cpu_seconds` of one of the functions above."""
    command = [os.environ["BREVILEX_OLDER_PYTHON"], "-m", __name__, peer.__name__, str(repeats)]
    request, root = json.dumps(arguments).encode(), Path(__file__).parents[1]
    seconds, outcome = json.loads(subprocess.check_output(command, input=request, cwd=root).splitlines()[-1])
    return seconds, outcome


if __name__ == "__main__":
    work = partial(globals()[sys.argv[1]], *json.load(sys.stdin))
    print(json.dumps(cpu_seconds(work, int(sys.argv[2]))))
