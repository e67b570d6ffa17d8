"""Run each service's demo, and link the reports from one page."""

import importlib
import logging
import multiprocessing
import signal
import sys
from collections import Counter
from pathlib import Path

from brevilex.core.context import Context, usable_cores
from brevilex.core.services import service_modules
from brevilex.data.sources import checksums
from brevilex.results.folders import CHECKSUMS_FILE, check_replaceable, write_folder
from brevilex.results.render import Link, index_page


def run_demo(out: Path) -> None:
    check_replaceable(out)
    print("Running the five services. The first time, each also compiles its inner loops.", file=sys.stderr)
    services = service_modules()
    files: dict[str, bytes] = {}
    links: list[Link] = []
    # In processes, since numba compiles one kernel at a time in each.
    with multiprocessing.get_context("spawn").Pool(min(usable_cores(), len(services)), _be_quiet) as pool:
        for service, made in zip(services, pool.imap(_demo_of, services.values()), strict=True):
            print(f"Finished {service}", file=sys.stderr)
            files |= made[0]
            links += made[1]
    files["index.html"] = index_page("Brevilex demo", links)
    folder = write_folder(out, {**files, CHECKSUMS_FILE: checksums(files)})
    print(folder.resolve() / "index.html")


def _be_quiet() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable(logging.WARNING)


def _demo_of(module: str) -> tuple[dict[str, bytes], list[Link]]:
    files: dict[str, bytes] = {}
    links = []
    runs: Counter[str] = Counter()
    for note, result in importlib.import_module(f"{module}.demo").demo(Context()):
        runs[folder := result.command.replace(" ", "-")] += 1
        folder += f"-{runs[folder]}" if runs[folder] > 1 else ""
        files |= {f"{folder}/{name}": data for name, data in result.to_files().items()}
        report = result.report()
        links.append(Link(f"{folder}/report.html", report.title, result.command, note, report.finding))
    return files, links
