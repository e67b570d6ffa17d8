"""`brevilex store`: a server's datasets, models and results."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from brevilex.cli.jobs import Address, AsJson, moment
from brevilex.cli.terminal import print_rows
from brevilex.core.errors import InputError
from brevilex.results.folders import check_replaceable, write_folder
from brevilex.runtime.client import Client
from brevilex.runtime.options import DEFAULT_ADDRESS

ItemId = Annotated[str, Parameter(help="An id that `store list` printed.")]


def make_app() -> App:
    app = App(help="List, fetch and delete a server's datasets, models and results.", version_flags=[])
    app.command(list_items, name="list")
    app.command(fetch)
    app.command(delete)
    return app


def list_items(*, server: Address = DEFAULT_ADDRESS, json: AsJson = False) -> None:
    """List what the server keeps, oldest first."""
    with Client(server) as client:
        items = sorted(client.store.items(), key=lambda item: item.create_time.ToNanoseconds())
    rows = [
        {
            "id": item.id,
            "kind": item.kind,
            "bytes": item.size,
            "created": moment(item.create_time),
            "name": item.name,
        }
        for item in items
    ]
    print_rows(rows, as_json=json, empty="The store is empty.")


def fetch(item: ItemId, /, *, out: Path, server: Address = DEFAULT_ADDRESS) -> None:
    """Download a model, a result or a sweep.

    Args:
        out: The folder to write.
    """
    check_replaceable(out)
    with Client(server) as client:
        print(f"Saved: {write_folder(out, client.store.download_folder(item))}")


def delete(*items: ItemId, server: Address = DEFAULT_ADDRESS) -> None:
    """Delete datasets, models or results for good, unless an unfinished job or sweep needs them."""
    if not items:
        raise InputError("Name what to delete. `brevilex store list` shows the ids.")
    with Client(server) as client:
        for item in items:
            client.store.delete(item)
