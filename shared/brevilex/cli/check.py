"""`brevilex check`: the one command whose exit status depends on its result."""

import functools
import sys
from typing import Any

from cyclopts import App

from brevilex.check import check
from brevilex.cli.commands import command_of
from brevilex.results.analysis import describe


def make_app() -> App:
    described = describe(check)
    write_findings = command_of(described)

    @functools.wraps(write_findings)
    def command(*positional: Any, **named: Any) -> None:
        findings = write_findings(*positional, **named)
        if findings is not None and findings.rejected:
            sys.stdout.flush()
            sys.exit(1)

    return App(help=described.description, default_command=command, version_flags=[])
