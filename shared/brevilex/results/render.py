"""Reports as self-contained HTML."""

import base64
import functools
import html
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from brevilex.results.figures import draw
from brevilex.results.report import Alignments, Figure, Listing, show

if TYPE_CHECKING:
    from brevilex.results.result import Result


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("brevilex.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"show": show, "base64": lambda data: base64.b64encode(data).decode()}
    environment.tests |= {
        "alignments": lambda block: isinstance(block, Alignments),
        "figure": lambda block: isinstance(block, Figure),
        "listing": lambda block: isinstance(block, Listing),
    }
    return environment


def report_files(result: Result, formats: Sequence[str] = ("svg", "pdf")) -> dict[str, bytes]:
    report = result.report()
    figures = [block for section in report.sections for block in section.blocks if isinstance(block, Figure)]
    files = {
        f"figures/{figure.name}.{format}": image
        for figure in figures
        for format, image in draw(figure, formats).items()
    }
    page = _templates().get_template("report.html").render(report=report, result=result, files=files)
    return {**files, "report.html": page.encode()}


def notebook_html(result: Result) -> str:
    """In a frame, so that the report's style leaves the notebook alone."""
    page = html.escape(report_files(result, ["svg"])["report.html"].decode())
    return (
        f'<iframe sandbox="allow-scripts" style="width:100%;height:40rem;border:0" srcdoc="{page}"></iframe>'
    )


class Link(NamedTuple):
    address: str
    title: str
    command: str
    note: str
    finding: str


def index_page(title: str, links: Sequence[Link]) -> bytes:
    return _templates().get_template("index.html").render(title=title, links=links).encode()
