"""Progress bars and summaries. Standard output gets the result alone."""

import json
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

import polars as pl
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from brevilex.core.context import Context
from brevilex.results.report import show
from brevilex.results.result import Result

SHOWN_ROWS = 20
_GRACE_SECONDS = 0.5


def run_with_progress[Outcome](work: Callable[[Context], Outcome]) -> Outcome:
    """Work on another thread, since Ctrl-C cannot interrupt a compiled loop on this one."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(*columns, TimeRemainingColumn(), console=console, transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}
    lock = threading.Lock()

    def on_progress(label: str, done: int, total: int) -> None:
        with lock:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done, total=total, visible=done < total)

    context = Context(on_progress=on_progress if console.is_terminal else None)
    outcome: Future[Outcome] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(context))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        if console.is_terminal:
            bars.start()
        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], timeout=0.2).done:  # Windows delivers Ctrl-C only between waits
            pass
    except KeyboardInterrupt:
        context.cancelled.set()
        wait([outcome], timeout=_GRACE_SECONDS)  # time to cancel a remote job
        raise
    finally:
        if console.is_terminal:
            bars.stop()
    return outcome.result()


def print_result(result: Result, folder: Path | None, *, as_json: bool, has_report: bool) -> None:
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        sys.stdout.write(result.to_json())
        return
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120)
    console.print(result.report().finding, style="bold", end="\n\n")
    summary = Table(box=None, show_header=False, pad_edge=False)
    for name, value in result.summary.items():
        summary.add_row(name, Text(show(value)))
    console.print(summary)
    for name, table in list(result.tables.items())[:1]:
        console.print(_preview(name, table, console.width))
    if folder is not None:
        console.print(f"Saved: {folder / 'report.html' if has_report else folder}", soft_wrap=True)
    else:
        console.print("Add --out DIR to save the whole tables and the report.", style="dim")


def print_rows(rows: Sequence[Mapping[str, object]], *, as_json: bool, empty: str) -> None:
    """One line a row, never cut short, so that ids can be copied."""
    if as_json:
        print(json.dumps(rows, ensure_ascii=False, indent=2))
    elif not rows:
        print(empty, file=sys.stderr)
    else:
        table = Table(*rows[0], box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(show(value)) for value in row.values()))
        Console(width=10_000).print(table)


def _preview(name: str, table: pl.DataFrame, width: int) -> Table:
    """The first rows, and as many columns as fit."""
    preview = Table(box=box.SIMPLE_HEAD, pad_edge=False, caption_justify="left")
    cells: list[list[Text]] = []
    for column in table.head(SHOWN_ROWS):
        texts = [Text(show(value)) for value in column]
        width -= min(40, max([len(column.name), *(text.cell_len for text in texts)])) + 3
        if width < 0 and len(cells) > 1:
            break
        preview.add_column(Text(column.name), justify="right" if column.dtype.is_numeric() else "left")
        cells.append(texts)
    for row in zip(*cells, strict=True):
        preview.add_row(*row)
    if table.height > SHOWN_ROWS or len(cells) < table.width:
        preview.caption = f"{name}: {table.height:,} rows and {table.width} columns in all"
    return preview
