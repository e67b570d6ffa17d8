"""`brevilex datasets`: the catalog of public data."""

import json as json_format
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from rich import box
from rich.console import Console
from rich.table import Table

from brevilex.core.errors import InputError
from brevilex.data import word_frequencies
from brevilex.data.catalog import CACHE_VARIABLE, MIRROR_VARIABLE, Dataset, catalog, fetch, find_dataset
from brevilex.data.sources import user_path


def list_datasets(*, json: Annotated[bool, Parameter(negative=False)] = False) -> None:
    """List the datasets, with their licenses and what to cite.

    Args:
        json: Print the whole catalog as JSON, with each file's SHA-256.
    """
    datasets = catalog().values()
    if json:
        entries = [asdict(dataset) | {"cached": dataset.is_cached()} for dataset in datasets]
        print(json_format.dumps(entries, ensure_ascii=False, indent=2))
        return
    citations = [*dict.fromkeys(dataset.citation for dataset in datasets), word_frequencies.CITATION]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("name", "kind", "about", "MB", "license", "cite", "cached"):
        table.add_column(title, no_wrap=title == "name")
    for item in datasets:
        size, mark = f"{item.size / 1e6:.1f}", f"[{citations.index(item.citation) + 1}]"
        table.add_row(item.name, item.kind, item.about, size, item.license, mark, "yes" * item.is_cached())
    name, mark = f"{word_frequencies.PREFIX}LANG", f"[{len(citations)}]"
    table.add_row(name, "lexicon", word_frequencies.ABOUT, "", word_frequencies.LICENSE, mark, "yes")
    Console(markup=False, highlight=False, width=None if Console().is_terminal else 140).print(table)
    for number, citation in enumerate(citations, 1):
        print(f"[{number}] {citation}")


def get(name: str, /, *more: str, out: Path | None = None) -> None:
    """Fetch datasets into the cache, and show where they are, their licenses and what to cite.

    Args:
        name: A name from `brevilex datasets list`.
        more: Further names.
        out: Also copy each dataset into this folder.
    """
    names = [name, *more]
    for listed in names:
        if listed.startswith(word_frequencies.PREFIX):
            raise InputError(f"{listed} comes with Brevilex. Give that name in place of a file.")
    for dataset in [find_dataset(listed) for listed in names]:
        path = fetch(dataset, announce=False)
        print(f"{dataset.name}: {dataset.about}\n{dataset.terms}")
        print(f"File: {path if out is None else _copy(dataset, user_path(out) / dataset.name)}")


def _copy(dataset: Dataset, folder: Path) -> Path:
    copies = {path: folder / path.name for path in dataset.paths()}
    try:
        for path, copy in copies.items():
            if copy.exists() and copy.read_bytes() != path.read_bytes():
                raise InputError(f"{copy} exists, with other content. Name another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, copy in copies.items():
            shutil.copyfile(path, copy)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None
    return next(iter(copies.values()))


def make_app() -> App:
    app = App(
        help="List and fetch public datasets. Any command takes a dataset's name in place of a file.\n\n"
        f"{MIRROR_VARIABLE} names a mirror, by address or folder, and {CACHE_VARIABLE} the cache's folder.",
        version_flags=[],
    )
    app.command(list_datasets, name="list")
    app.command(get)
    return app
