"""Each page's `sh` and `python` blocks run in order, and a `text` block after one is part of its output."""

import contextlib
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.interfaces import BREVILEX, brevilex

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?P<excused><!-- not run: [^\n]+ -->\n+)?```(?P<language>sh|python)\n(?P<code>.*?)^```\n"
    r"(\n*```text\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
ADDRESS = "127.0.0.1:50051"


def blocks_of(page):
    return [block for block in BLOCK.finditer(page.read_text("utf-8")) if not block["excused"]]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return Path(brevilex("examples", cwd=tmp_path_factory.mktemp("manual")).stdout.strip())


def output_of(language, code, namespace):
    if language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, namespace)
        return printed.getvalue()
    path = os.pathsep.join([str(Path(BREVILEX).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env={**os.environ, "PATH": path},
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    return done.stdout


def reading(line):
    return NUMBER.sub("#", line).split(), [float(number.replace(",", "")) for number in NUMBER.findall(line)]


def assert_among(shown, output):
    """Numbers may be a little off, since another kind of processor rounds differently."""
    lines = map(reading, output.splitlines())
    for line in filter(str.strip, shown.splitlines()):
        words, numbers = reading(line)
        close = pytest.approx(numbers, rel=0.02, abs=0.02)
        assert any(found[0] == words and found[1] == close for found in lines), f"{line}\nis not in\n{output}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.stem)
def test_the_examples_run_as_shown(page, examples, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "examples"))
    monkeypatch.setenv("BREVILEX_MIRROR", str(tmp_path))
    namespace = {}
    for block in blocks_of(page):
        code = block["code"]
        if ADDRESS in code:
            code = code.replace(ADDRESS, request.getfixturevalue("server"))
        for tool in {"grpcurl", "helm", "jq"} & set(re.findall(r"\w+", code)):
            request.getfixturevalue("program")(tool)
        assert_among(block["shown"] or "", output_of(block["language"], code, namespace))


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
