"""The entry point of the Ray jobs that Brevilex submits: `VERSION STORE NAME`, of an operation or a sweep."""

import math
import sys

from brevilex.runtime.logs import log, log_as_json
from brevilex.runtime.ray_tasks import check_version, connect, run_jobs
from brevilex.runtime.records import Record
from brevilex.runtime.status import telling_obstacles
from brevilex.runtime.store import open_store
from brevilex.runtime.sweeps.plans import Plan


def main(location: str, name: str) -> None:
    store = open_store(location, patience=math.inf)
    connect()
    is_sweep = name.startswith("sweeps/")
    for record in Plan.load(store, name).run(run_jobs) if is_sweep else run_jobs([Record(store, name)]):
        log.info("A job ended", extra={"operation": record.name})


if __name__ == "__main__":
    log_as_json()
    with telling_obstacles():
        check_version(sys.argv[1])  # first, since another version may give other arguments
        main(*sys.argv[2:])
