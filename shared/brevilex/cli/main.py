"""Assemble the command. Only the service that is called is imported, so that help is instant."""

import gc
import importlib.metadata
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter

from brevilex.core.errors import CancelledError, InputError, ServerError
from brevilex.core.services import import_service, service_modules, service_summary
from brevilex.runtime.options import ServerOptions

BAD_INPUT, BAD_USAGE, INTERRUPTED = 1, 2, 130
_LAZY_COMMANDS = {
    "check": ("Show how a file is read, and every problem in it.", "brevilex.cli.check"),
    "datasets": ("List and fetch public datasets.", "brevilex.cli.datasets"),
    "jobs": ("List, follow, cancel and fetch a server's jobs.", "brevilex.cli.jobs"),
    "store": ("List, fetch and delete a server's datasets, models and results.", "brevilex.cli.store"),
    "sweep": ("Run an analysis over a grid of options, on local cores or on Ray.", "brevilex.cli.sweep"),
}


def demo(*, out: Path = Path("brevilex-demo")) -> None:
    """Run every service on example data, and write a page that links their reports.

    Args:
        out: The folder to write.
    """
    from brevilex.cli.demo import run_demo

    run_demo(out)


def examples(*, out: Path = Path("brevilex-examples")) -> None:
    """Write the small input files that the manual's examples read.

    Args:
        out: A new folder.
    """
    from brevilex.cli.examples import write_examples

    write_examples(out)


def serve(
    *services: str, options: Annotated[ServerOptions | None, Parameter(name="*", negative=False)] = None
) -> None:
    """Offer the analyses over gRPC.

    If BREVILEX_TOKEN is set, every call must bear it. Ray takes RAY_AUTH_TOKEN.
    S3 takes BREVILEX_S3_ENDPOINT, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.

    Args:
        services: The services to offer; all by default.
    """
    from brevilex.runtime.server import serve_until_stopped

    serve_until_stopped(services, options or ServerOptions())


def build_app(arguments: Sequence[str]) -> App:
    app = App(
        "brevilex",
        help="Measure how efficiency and learnability shape language.",
        help_format="plaintext",
        version=_version,
        result_action="return_value",
    )
    for name, module in service_modules().items():
        service = App(name, help=service_summary(module), group="Services", version_flags=[])
        if name in arguments[:1]:
            from brevilex.cli.commands import add_commands

            add_commands(service, import_service(name))
        app.command(service)
    for name, (summary, module) in _LAZY_COMMANDS.items():
        called = name in arguments[:1]
        app.command(
            importlib.import_module(module).make_app() if called else App(name, help=summary), name=name
        )
    app.command(demo)
    app.command(examples)
    app.command(serve)
    return app


def _version() -> str:
    return importlib.metadata.version("brevilex")


def main() -> None:
    # Left alone, the collector walks the imported libraries again and again: a third of a small job's time.
    gc.set_threshold(100_000)
    # Idle BLAS threads would spin on the cores that shards need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC would put lines of its own among the JSON logs
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        command, bound, _ = build_app(sys.argv[1:]).parse_args(print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
        gc.freeze()
    except CycloptsError as error:
        _leave(BAD_USAGE, f"Error: {error}")
    except (InputError, ServerError) as error:
        _leave(BAD_INPUT, f"Error: {error}")
    except MemoryError:
        _leave(BAD_INPUT, "Error: there is not enough memory for this run.")
    except KeyboardInterrupt, CancelledError:
        _leave(INTERRUPTED, "Stopped.")
    except BrokenPipeError:
        _leave(0, "")


def _leave(status: int, message: str) -> NoReturn:
    """Exit without waiting for threads that are still inside a compiled loop."""
    if message:
        print(message, file=sys.stderr, flush=True)
    os._exit(status)
