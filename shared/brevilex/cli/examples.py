"""Write the files that the manual's examples read."""

import importlib
from pathlib import Path

from brevilex.core.errors import InputError
from brevilex.core.services import service_modules
from brevilex.results.folders import write_folder


def write_examples(out: Path) -> None:
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is there already. Use it, or name a new folder with --out.")
    modules = [importlib.import_module(f"{module}.examples") for module in service_modules().values()]
    files = {name: data for module in modules for name, data in module.examples().items()}
    print(write_folder(out, files).resolve())
