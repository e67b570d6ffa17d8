"""Jobs and shards as Ray tasks. This joins a running cluster, and never starts one."""

import io
import itertools
import math
import os
import pickle
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.logs import log, log_as_json
from brevilex.runtime.records import Record
from brevilex.runtime.status import OBSTACLES, VERSION, CrashError, ExhaustedError, VersionError
from brevilex.runtime.store import NotFoundError

try:
    import ray
    import ray.cloudpickle
    import ray.exceptions
except ImportError:
    raise InputError("This needs Ray. Install it with `pip install '.[ray]'` in Brevilex's folder.") from None


RETRIES = 3
_TASK_SECONDS = 1.0  # a task costs some milliseconds, and a new worker a second or two
# What a job can bring about. Any other error is the cluster's, and must not end the job.
_OWN_FAULTS = (
    ray.exceptions.RayTaskError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
)


def connect(address: str = "auto") -> None:
    try:
        ray.init(address=address, logging_level="error", ignore_reinit_error=True)
    except ConnectionError:
        raise ServerError(f"No Ray cluster was found at {address!r}. Brevilex starts none.") from None


def check_version(submitted_by: str) -> None:
    if submitted_by != VERSION:
        raise VersionError(f"A Ray node runs Brevilex {VERSION}, and was given work by {submitted_by}.")


def _run_checked[Outcome](submitted_by: str, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    check_version(submitted_by)
    return function(*arguments)


def run_jobs(records: Sequence[Record]) -> Iterator[Record]:
    """Run each job as a task, and yield it when it has ended. Ray runs it again if its node dies."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    # A task that asks for more cores than any node has would wait for ever.
    most_cpus = int(max(node.get("CPU", 0) for node in nodes)) or math.inf
    # With no core to spare, a job that waited for its shards would only let a further job into memory.
    spread = len(records) == 1 or len(records) < sum(node.get("CPU", 0) for node in nodes)
    # A process that has used CUDA keeps that GPU and its memory, so it must not be given another job.
    on_cpu, on_gpu = ray.remote(_run_checked), ray.remote(max_calls=1)(_run_checked)
    tasks, warned = {}, False
    for record in records:
        job = record.job()
        if job.gpus and not warned and not any(node.get("GPU") for node in nodes):
            log.warning("Waiting for a node with a GPU", extra={"operation": record.name})
            warned = True
        cpus, task = int(min(job.cpus, most_cpus)), on_gpu if job.gpus else on_cpu
        placed = task.options(name=record.name, num_cpus=cpus, num_gpus=job.gpus, max_retries=RETRIES)
        arguments = record.store.location, record.name, cpus, spread and not job.gpus
        tasks[placed.remote(VERSION, _run_job, *arguments)] = record
    while tasks:
        for ended in ray.wait(list(tasks), timeout=1)[0]:
            record = tasks.pop(ended)
            try:
                ray.get(ended)
            except _OWN_FAULTS as error:
                if isinstance(cause := getattr(error, "cause", None), OBSTACLES):
                    raise cause from None
                log.error("A task failed", exc_info=error, extra={"operation": record.name})
                record.finish(_cause(error))
            except ray.exceptions.RayError as error:
                raise ServerError(f"Ray failed ({type(error).__name__}). Finished runs are kept.") from error
            yield record


def _cause(error: Exception) -> Exception:
    if isinstance(error, ray.exceptions.OutOfMemoryError):
        return ExhaustedError("Ray ended the job because its node ran out of memory.")
    if isinstance(error, ray.exceptions.RayTaskError):
        if isinstance(error.cause, NotFoundError):
            return CrashError("A Ray node cannot see the store. Use s3://, or a folder that all nodes share.")
        if isinstance(error.cause, InputError | ServerError):
            return CrashError(f"On a Ray node: {error.cause}")
        return CrashError(
            f"The job failed on Ray with {type(error.cause).__name__}. Ray's log has the details."
        )
    return CrashError(f"The job's process or node died {RETRIES + 1} times ({type(error).__name__}).")


def _run_job(location: str, name: str, threads: int, spread: bool) -> None:
    from brevilex.runtime.worker import run_job

    log_as_json()
    gpu_ids = [str(gpu) for gpu in ray.get_gpu_ids()]
    if not gpu_ids:  # Ray leaves the node's GPUs in view, and `device: auto` would take another job's
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    node = ray.get_runtime_context().get_node_id()
    run_job(location, name, threads, cluster=RayCluster() if spread else None, node=node, gpu_ids=gpu_ids)


class RayCluster:
    """A context's `Cluster`. Work that is over within a few seconds stays here."""

    def map[Shard, Outcome](
        self, function: Callable[[Shard], Outcome], shards: Sequence[Shard], advance: Callable[[int], None]
    ) -> list[Outcome]:
        outcomes: list[Outcome] = []
        fastest, packed = math.inf, None
        for shard in shards:
            start = time.perf_counter()
            outcomes.append(function(shard))
            fastest = min(fastest, time.perf_counter() - start)  # the first may have compiled a kernel
            advance(1)
            if len(outcomes) == 2 and fastest * (len(shards) - 2) > 2 * _TASK_SECONDS:
                packed = _pack(function)
            if packed:
                return outcomes + _spread(packed, shards[2:], math.ceil(_TASK_SECONDS / fastest), advance)
        return outcomes


def _spread(function: bytes, shards: Sequence[Any], size: int, advance: Callable[[int], None]) -> list[Any]:
    shared, task = ray.put(function), ray.remote(max_retries=RETRIES)(_run_checked)
    firsts = range(0, len(shards), size)
    batches = [task.remote(VERSION, _run_shards, shared, shards[first : first + size]) for first in firsts]
    outcomes: dict[Any, list[Any]] = {}
    waiting = batches
    try:
        while waiting:
            ended, waiting = ray.wait(waiting, timeout=5)
            outcomes |= {batch: pickle.loads(ray.get(batch)) for batch in ended}
            advance(sum(len(outcomes[batch]) for batch in ended))
    except _OWN_FAULTS as error:
        raise getattr(error, "cause", None) or _cause(error) from error
    except ray.exceptions.RayError as error:  # no outcome is recorded, so the job runs again
        raise SystemExit(f"Ray failed ({type(error).__name__}).") from error
    finally:
        for batch in waiting:
            ray.cancel(batch)
    return list(itertools.chain.from_iterable(outcomes[batch] for batch in batches))


def _run_shards(function: bytes, shards: Sequence[Any]) -> bytes:
    """Pickled here, because Ray would make the arrays read-only, and kernels would compile anew."""
    from threadpoolctl import threadpool_limits

    run = pickle.loads(function)
    with threadpool_limits(limits=1, user_api="blas"):
        return pickle.dumps([run(shard) for shard in shards])


class _Pickler(ray.cloudpickle.CloudPickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """A kernel goes by name, so that the other side loads it from its cache."""
        source = getattr(value, "py_func", None) if callable(value) else None
        if source and getattr(sys.modules.get(source.__module__), source.__qualname__, None) is value:
            return pkgutil.resolve_name, (f"{source.__module__}:{source.__qualname__}",)
        return super().reducer_override(value)


def _pack(function: Callable[..., Any]) -> bytes | None:
    """None if the function holds something that cannot travel, such as a lock."""
    try:
        _Pickler(stream := io.BytesIO()).dump(function)
    except TypeError, pickle.PicklingError:
        return None
    return stream.getvalue()
