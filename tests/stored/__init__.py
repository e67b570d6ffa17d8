"""A small result of every analysis, as its format's first release wrote it. Add folders, but change none."""

import json
from pathlib import Path

import polars as pl

from brevilex.check import check
from brevilex.core.services import import_service, service_modules
from brevilex.results.analysis import analyses_of, describe
from brevilex.runtime.sweeps.results import Sweep

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("format-*/*/result.json"))
NEW_SETS = pl.DataFrame({"ID": ["9", "10"], "North": ["faki", "kaf"], "South": ["pahi", "hap"]})
_ANALYSES = [
    describe(check),
    *(item for name in service_modules() for item in analyses_of(import_service(name))),
]
RESULT_TYPES = {analysis.command: analysis.result_type for analysis in _ANALYSES} | {"sweep": Sweep}


def record_of(folder):
    return json.loads((folder / "result.json").read_bytes())


def opened(folder):
    return RESULT_TYPES[record_of(folder)["command"]].load(folder)


def label(folder):
    return f"{folder.parent.name}/{folder.name}"
