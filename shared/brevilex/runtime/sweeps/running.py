"""Store a sweep's runs as jobs, run those that have not succeeded, and gather them all."""

import contextlib
import hashlib
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import File, Folder, user_path
from brevilex.results.analysis import version
from brevilex.results.folders import check_replaceable
from brevilex.runtime.contents import Contents
from brevilex.runtime.execution import Executor
from brevilex.runtime.ray_jobs import RayJobs
from brevilex.runtime.records import Record
from brevilex.runtime.store import StoreFullError, open_store, prepare_store
from brevilex.runtime.sweeps.gathering import StoredFiles, gather
from brevilex.runtime.sweeps.plans import PATIENCE_SECONDS, Plan
from brevilex.runtime.sweeps.results import Sweep
from brevilex.runtime.sweeps.runners import on_local_cores, through_jobs_api
from brevilex.runtime.sweeps.specs import Spec, read_spec
from brevilex.v1.common_pb2 import Input
from brevilex.v1.jobs_pb2 import StoredJob


def run_sweep(
    spec: str | Path,
    *,
    store: str,
    out: Path | None = None,
    ray: str | None = None,
    jobs: int | None = None,
    report: bool = True,
    context: Context | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> tuple[Sweep, Mapping[str, bytes]]:
    """The gathered result, and its folder's files. The arguments are those of `brevilex sweep`.

    `out` is only checked here. `write_folder` writes the files.
    """
    context, described = context or Context(), read_spec(Path(spec))
    if jobs is not None and (ray or jobs < 1):
        raise InputError("--jobs takes 1 or more, and only for local cores: Ray places runs by itself.")
    arguments = _checked(described)
    if out is not None:  # before the work is done, not after
        check_replaceable(out)
        _check_spares_inputs(out, described)
    keys = open_store(prepare_store(store).location, patience=PATIENCE_SECONDS)
    contents = Contents(keys)
    try:
        runs = [(Record(keys, name), job) for name, job in _jobs(described, arguments, contents)]
        plan = Plan(keys, [run for run, _ in runs])
        with plan.held():
            left = [(run, job) for run, job in runs if not _is_whole(run, contents)]
            for run, job in left:
                run.replace(job)
            if len(left) < len(runs):
                say(f"{len(runs) - len(left):,} of {len(runs):,} runs are already in {keys.location}.")
            ended = _run(plan, ray, jobs, context, say)
            with context.progress("Runs", len(left)) as advance, contextlib.closing(ended):
                for _ in ended:
                    advance(1)
            result, file_ids = gather(described, plan.runs, contents, report=report)
            say(f"The sweep is stored as {contents.add_folder(file_ids, f'sweep {described.file.name}')}.")
    except StoreFullError as error:
        raise StoreFullError(f"{keys.location}: {error} The same command then resumes the sweep.") from None
    return result, StoredFiles(contents, file_ids)


def _run(
    plan: Plan, ray: str | None, jobs: int | None, context: Context, say: Callable[[str], None]
) -> Generator[object]:
    """Yields once for each run that ends."""
    if ray is None:
        return plan.run(partial(on_local_cores, jobs=jobs, context=context))
    if ray != "auto":
        return through_jobs_api(plan, RayJobs(ray, plan.store.location), context, say)
    from brevilex.runtime.ray_tasks import connect, run_jobs

    connect()
    return plan.run(run_jobs)


def _check_spares_inputs(out: Path, spec: Spec) -> None:
    for path in spec.input_paths():
        if path.resolve().is_relative_to(user_path(out).resolve()):
            raise InputError(f"{out} holds an input of this sweep, which would be lost. Name a new folder.")


def _checked(spec: Spec) -> dict[str, Any]:
    """Each option's checked value, or for an axis each of its values by `repr`. Inputs are read once."""
    try:
        return {
            name: {repr(value): spec.argument(name, value) for value in spec.grid[name]}
            if name in spec.grid
            else spec.argument(name, spec.options.get(name))
            for name in spec.method.analysis.parameters
        }
    except InputError as error:
        raise InputError(f"{spec.file.name}: {error}") from None


def _jobs(spec: Spec, arguments: Mapping[str, Any], contents: Contents) -> Iterator[tuple[str, StoredJob]]:
    """A run is named by its options, its inputs' content and the version, so any sweep can reuse it."""
    sent: dict[tuple[str, str], Input] = {}

    def send(source: File | Folder) -> Input:
        if (source.name, source.sha256) not in sent:
            sent[source.name, source.sha256] = contents.add_input(source)
        return sent[source.name, source.sha256]

    executor = Executor(contents)
    for point in spec.points():
        chosen = {name: arguments[name][repr(value)] for name, value in point.items()}
        request = spec.method.to_request({**arguments, **chosen}, send)
        if spec.gpus is not None:
            request.run.gpus = spec.gpus
        job = executor.job(spec.method, request)
        request.run.ClearField("threads")
        request.run.ClearField("gpus")
        identity = f"{version()} {job.command} ".encode() + request.SerializeToString(deterministic=True)
        yield f"runs/{hashlib.sha256(identity).hexdigest()[:32]}", job


def _is_whole(run: Record, contents: Contents) -> bool:
    """Whether a run succeeded, and nobody has deleted its result since, even in part."""
    result = run.result()
    file_ids = [result.folder_id, *(file.file_id for file in result.files)]
    return bool(result.folder_id) and all(map(contents.has, file_ids))
