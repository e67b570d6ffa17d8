"""Run a sweep's unfinished runs on local cores, or through Ray's Jobs API."""

import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence

from brevilex.core.context import Context, usable_cores
from brevilex.core.errors import CancelledError, ServerError
from brevilex.runtime.dispatcher import MAX_LOSSES
from brevilex.runtime.processes import Processes
from brevilex.runtime.ray_jobs import RayAwayError, RayJobs
from brevilex.runtime.records import Record
from brevilex.runtime.status import OBSTACLES
from brevilex.runtime.sweeps.plans import PATIENCE_SECONDS, Plan


def on_local_cores(runs: Sequence[Record], jobs: int | None, context: Context) -> Iterator[Record]:
    cpus = runs[0].job().cpus
    slots = min(jobs or max(1, usable_cores() // cpus), len(runs))
    wake = threading.Event()
    processes = Processes(runs[0].store.location, [], wake.set, threads=max(1, usable_cores() // slots))
    waiting = list(reversed(runs))
    running: list[Record] = []
    try:
        while waiting or running:
            wake.clear()
            context.check_cancelled()
            for run in [run for run in running if not processes.is_running(run.name, 1)]:
                if isinstance(failure := processes.failure(run.name, 1), OBSTACLES):
                    raise failure
                if failure:
                    run.finish(failure)
                processes.stop(run.name, 1)
                running.remove(run)
                yield run
            while waiting and len(running) < slots:
                running.append(waiting.pop())
                processes.start(running[-1].name, 1)
            if running:
                wake.wait(0.2)
    finally:
        processes.close()


def through_jobs_api(
    plan: Plan, ray: RayJobs, context: Context, say: Callable[[str], None]
) -> Generator[None]:
    """Submit a driver, or join the one at work, and submit another if Ray loses it."""
    total, counted, losses = len(left := plan.unfinished()), 0, 0
    if not left:
        return
    ray.check_ready()
    attempt = plan.latest_driver()
    submitted, away_since = False, None
    try:
        while True:
            context.check_cancelled()
            try:
                if not ray.is_running(plan.name, attempt):
                    if not plan.unfinished():
                        return
                    if submitted and (obstacle := ray.failure(plan.name, attempt)):
                        raise obstacle
                    if (losses := losses + submitted) >= MAX_LOSSES:
                        raise ServerError(f"The sweep's driver died {losses} times. Ray's job logs say why.")
                    attempt, submitted = uuid.uuid4().int % 10**9, False
                    plan.note_driver(attempt)
                    ray.start(plan.name, attempt)
                    submitted = True
                    say("Ray is running the sweep. It goes on even if this machine is cut off.")
                away_since = None
            except RayAwayError:
                if time.monotonic() - (away_since := away_since or time.monotonic()) > PATIENCE_SECONDS:
                    raise
            progress = plan.progress()
            while progress.total and counted < total - (progress.total - progress.done):
                counted, losses = counted + 1, 0
                yield None
            context.cancelled.wait(1)
    except CancelledError, KeyboardInterrupt, GeneratorExit:
        ray.stop_now(plan.name, attempt)
        raise
