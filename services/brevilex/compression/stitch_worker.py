"""Runs Stitch in an older Python, on the arguments of `stitch_core.compress` in a folder's request.json."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    import stitch_core

    folder = Path(sys.argv[1])
    found = stitch_core.compress(**json.loads((folder / "request.json").read_bytes()))
    (folder / "result.json").write_text(json.dumps(found.json), "ascii")
