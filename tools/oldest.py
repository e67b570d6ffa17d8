"""Print pip constraints that hold every dependency at its lower bound."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if bound := re.match(r"([\w.-]+)(?:\[\w+\])?[>=]=([\w.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
        elif not requirement.startswith("brevilex["):
            sys.exit(f"{requirement} has no lower bound.")
