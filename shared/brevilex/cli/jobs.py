"""`brevilex jobs`: a server's long runs."""

import json as json_format
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from google.longrunning.operations_pb2 import Operation
from google.protobuf.timestamp_pb2 import Timestamp

from brevilex.cli.terminal import print_result, print_rows, run_with_progress
from brevilex.core.errors import InputError
from brevilex.data.sources import Folder
from brevilex.results import report
from brevilex.results.folders import check_replaceable, write_folder
from brevilex.runtime.client import Client
from brevilex.runtime.options import DEFAULT_ADDRESS
from brevilex.runtime.records import state_of
from brevilex.v1.common_pb2 import Progress

Address = Annotated[str, Parameter(help="The Brevilex server, as HOST:PORT.")]
AsJson = Annotated[bool, Parameter(help="Print JSON.", negative=False)]
Job = Annotated[str, Parameter(help="The id that --detach or `jobs list` printed.")]
_LISTED = ("id", "command", "state", "created", "step", "done", "total")


def make_app() -> App:
    app = App(help="List, follow, cancel and fetch a server's jobs.", version_flags=[])
    app.command(list_jobs, name="list")
    for command in (show, watch, cancel, fetch, delete):
        app.command(command)
    return app


def list_jobs(*, server: Address = DEFAULT_ADDRESS, json: AsJson = False) -> None:
    """List the jobs, oldest first."""
    with Client(server) as client:
        rows = [_described(operation) for operation in client.jobs()]
    shown = rows if json else [{key: row[key] for key in _LISTED} for row in rows]
    print_rows(shown, as_json=json, empty="The server has no jobs.")
    if unreadable := [row["error"] for row in rows if row["state"] == "unreadable"]:
        print(
            f"Warning: the server cannot read {len(unreadable):,} of these. {unreadable[0]}", file=sys.stderr
        )


def show(job: Job, /, *, server: Address = DEFAULT_ADDRESS, json: AsJson = False) -> None:
    """Show a job's state and progress, or why it failed."""
    with Client(server) as client:
        described = _described(client.job(_name(job)))
    if json:
        print(json_format.dumps(described, ensure_ascii=False, indent=2))
    else:
        print("\n".join(f"{key}: {report.show(item)}" for key, item in described.items() if item is not None))


def watch(job: Job, /, *, server: Address = DEFAULT_ADDRESS) -> None:
    """Follow a job until it ends. Ctrl-C leaves it running."""
    _wait(job, server)
    print(f"{job} succeeded.")


def cancel(*jobs: Job, server: Address = DEFAULT_ADDRESS) -> None:
    """Stop jobs. One that has ended stays as it is."""
    with Client(server) as client:
        for job in _some(jobs):
            client.cancel(_name(job))
            print(f"{job}: {state_of(client.job(_name(job)))}")


def fetch(
    job: Job, /, *, out: Path | None = None, server: Address = DEFAULT_ADDRESS, json: AsJson = False
) -> None:
    """Get a job's result, waiting for it if need be.

    Args:
        out: Write the result to this folder. Otherwise only a summary is printed.
    """
    if out is not None:
        check_replaceable(out)
    operation = _wait(job, server)
    with Client(server) as client:
        analysis, files = client.fetch(operation, whole=out is not None)
    result = analysis.result_type.load(Folder(analysis.command, files))
    folder = write_folder(out, files) if out is not None else None
    print_result(result, folder, as_json=json, has_report="report.html" in files)


def delete(*jobs: Job, server: Address = DEFAULT_ADDRESS) -> None:
    """Delete finished jobs. Their results stay until `brevilex store delete`."""
    with Client(server) as client:
        for job in _some(jobs):
            client.delete_job(_name(job))


def moment(time: Timestamp) -> str | None:
    return f"{time.ToDatetime():%Y-%m-%dT%H:%M:%SZ}" if time.seconds else None


def _wait(job: str, server: str) -> Operation:
    with Client(server) as client:
        if state_of(client.job(_name(job))) == "queued":
            print("The job is waiting to start.", file=sys.stderr)
        return run_with_progress(lambda context: client.wait(_name(job), context))


def _some(jobs: tuple[str, ...]) -> tuple[str, ...]:
    if not jobs:
        raise InputError("Name a job. `brevilex jobs list` shows their ids.")
    return jobs


def _name(job: str) -> str:
    return f"operations/{job.removeprefix('operations/')}"


def _described(operation: Operation) -> Mapping[str, object]:
    progress = Progress.FromString(operation.metadata.value)
    stepping = bool(progress.step) and not operation.done
    return {
        "id": operation.name.removeprefix("operations/"),
        "command": progress.command,
        "state": state_of(operation),
        "created": moment(progress.create_time),
        "started": moment(progress.start_time),
        "ended": moment(progress.end_time),
        **{key: getattr(progress, key) if stepping else None for key in ("step", "done", "total")},
        "heartbeat": moment(progress.heartbeat_time),
        "loss": progress.loss if progress.HasField("loss") and math.isfinite(progress.loss) else None,
        "node": progress.node or None,
        "error": operation.error.message or None,
    }
