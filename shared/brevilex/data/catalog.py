"""Public datasets by name: fetched from their makers or a mirror, checked by SHA-256, and cached."""

import functools
import importlib.resources
import logging
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from brevilex.core.errors import InputError, suggest

PUBLIC_ADDRESS = "https://raw.githubusercontent.com"
MIRROR_VARIABLE = "BREVILEX_MIRROR"
CACHE_VARIABLE = "BREVILEX_DATASETS"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Dataset:
    """`files` has the size and SHA-256 of each path in the repository. Commands open the first."""

    name: str
    kind: str
    about: str
    license: str
    citation: str
    repository: str
    commit: str
    files: Mapping[str, tuple[int, str]]

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())

    @property
    def terms(self) -> str:
        return f"License: {self.license}\nCite: {self.citation}\nSource: github.com/{self.repository}"

    def place(self, path: str) -> str:
        """The same under the public address, a mirror and the cache, so a copy of a cache is a mirror."""
        return f"{self.repository}/{self.commit}/{path}"

    def paths(self) -> list[Path]:
        return [cache_folder() / self.place(path) for path in self.files]

    def is_cached(self) -> bool:
        return all(path.is_file() for path in self.paths())


@functools.cache
def catalog() -> dict[str, Dataset]:
    entries = tomllib.loads(
        importlib.resources.files(__package__).joinpath("catalog.toml").read_text("utf-8")
    )
    return {name: Dataset(name, **entry) for name, entry in entries.items()}


def find_dataset(name: str) -> Dataset:
    if name not in catalog():
        raise InputError(f"The catalog has no dataset {name!r}. {suggest(name, catalog())}")
    return catalog()[name]


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("brevilex") / "datasets").expanduser()


def fetch(dataset: Dataset, *, announce: bool = True) -> Path:
    """The dataset's first file. A cached file is checked too, and fetched again if it has changed."""
    import pooch

    if announce and not dataset.is_cached():
        logging.getLogger(__name__).warning("Fetching %s.\n%s", dataset.name, dataset.terms)
    pooch.get_logger().setLevel(logging.WARNING)
    origin = (os.environ.get(MIRROR_VARIABLE) or PUBLIC_ADDRESS).rstrip("/")
    is_address = origin.lower().startswith(("http://", "https://"))
    download = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16) if is_address else _copy
    for (path, (_, sha256)), target in zip(dataset.files.items(), dataset.paths(), strict=True):
        address = f"{origin}/{dataset.place(path)}"
        try:
            pooch.retrieve(address, f"sha256:{sha256}", target.name, target.parent, downloader=download)
        except OSError as error:  # the errors of requests are among these
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP status {status}" if status else error.strerror or type(error).__name__
            raise InputError(
                f"Cannot fetch {dataset.name} from {_without_password(address)} into {cache_folder()}: "
                f"{cause}. Without internet, set {MIRROR_VARIABLE} to the address or folder of a mirror."
            ) from None
        except ValueError:
            raise InputError(
                f"{_without_password(address)} is not the file that the catalog lists for {dataset.name}: "
                f"its SHA-256 is not {sha256}. It was discarded."
            ) from None
    return dataset.paths()[0]


def _copy(origin: str, target: str, _: object) -> None:
    shutil.copyfile(Path(origin).expanduser(), target)


def _without_password(address: str) -> str:
    return re.sub("//[^/]*@", "//", address)
