"""The jobs that `benchmarks.everything` times.

Each module here has `CASES`, which maps an analysis to a function. Given a size and an empty folder, that
function writes the inputs there and returns the job.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Size = Literal["small", "usual", "large"]
"""A first try, a linguist's real job, and ten times that."""


@dataclass(frozen=True)
class Job:
    """`about` is the size in a few words, such as "25,000 words". `inputs` are given by position."""

    about: str
    inputs: Sequence[Path | list[Path]] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
