"""Write the files that the manual's examples read."""

import importlib
from pathlib import Path

from brevilex.core.services import service_modules
from brevilex.results.folders import write_folder


def example_files() -> dict[str, bytes]:
    modules = [importlib.import_module(f"{module}.examples") for module in service_modules().values()]
    return {name: data for module in modules for name, data in module.examples().items()}


def write_examples(out: Path) -> None:
    print(write_folder(out, example_files()).resolve())
