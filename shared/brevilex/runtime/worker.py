"""Run a stored job. As a program, this is the process in which a server or a sweep runs its jobs."""

import contextlib
import copy
import gc
import importlib
import json
import math
import os
import queue
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from brevilex.core.compiling import is_compiling
from brevilex.core.context import Cluster, Context
from brevilex.runtime.contents import Contents
from brevilex.runtime.execution import Executor
from brevilex.runtime.heartbeat import heartbeat
from brevilex.runtime.logs import log, log_as_json, log_as_text
from brevilex.runtime.methods import Method, methods_of
from brevilex.runtime.records import Record
from brevilex.runtime.status import OBSTACLES, telling_obstacles
from brevilex.runtime.store import SCRATCH, NotFoundError, open_store
from brevilex.v1.common_pb2 import Progress


def run_job(
    location: str,
    name: str,
    threads: int,
    *,
    cluster: Cluster | None = None,
    node: str = socket.gethostname(),
    gpu_ids: Sequence[str] = (),
) -> None:
    """Leave the outcome in the store, however long the store is away."""
    record = Record(open_store(location, patience=math.inf), name)
    if record.final():
        return
    job = record.job()
    progress = Progress(
        command=job.command, state="running", create_time=job.create_time, node=node, gpu_ids=gpu_ids
    )
    progress.start_time.GetCurrentTime()

    def on_progress(step: str, done: int, total: int) -> None:
        if step != progress.step:  # a message keeps every text that it was ever given
            progress.step = step
        progress.done, progress.total = done, total

    def on_metric(metric: str, value: float) -> None:
        if metric == "loss":
            progress.loss = value

    context = Context(
        threads=threads, on_progress=on_progress, on_metric=on_metric, checkpoints=record, cluster=cluster
    )

    def beat() -> None:
        if record.has_ended():
            context.cancelled.set()
        elif is_compiling():  # on a copy, so that the step shows again afterwards
            shown = copy.copy(progress)
            shown.step, shown.done, shown.total = "Compiling inner loops", 0, 1
            record.report(shown)
        else:
            record.report(progress)

    try:
        with heartbeat(beat):
            method = Method.named(job.command)
            request = method.request_type.FromString(job.request)
            executor = Executor(Contents(record.store))
            outcome = executor.run(method, request, context, keep=not name.startswith(SCRATCH))
    except (KeyboardInterrupt, SystemExit, *OBSTACLES):  # by the first two, Ray takes its worker away
        raise
    except BaseException as error:  # a panic in a compiled library is no Exception
        outcome = error
    if record.exists():  # it may have been cancelled and deleted meanwhile
        record.finish(outcome, progress)


def main(location: str, *services: str) -> None:
    """Take a job from each line of standard input, answer each with a line, and end with the input."""
    gc.set_threshold(100_000)  # or it would walk the imported libraries again and again
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(OSError):  # short of memory, Linux then ends a job rather than the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    answers = os.dup(1)
    os.dup2(2, 1)  # what a library prints is no answer
    if services:
        log_as_json()
    else:  # a sweep names none, and writes to a person's terminal
        log_as_text()
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            orders.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    for service in services:  # imported before the first job comes
        methods_of(service)
    importlib.import_module("brevilex.core.kernels")
    while True:
        name, threads = json.loads(orders.get())
        try:
            with telling_obstacles():
                run_job(location, name, threads)
        except NotFoundError:
            log.info("The job was deleted before it started", extra={"operation": name})
        os.write(answers, b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
