"""Reports in a real browser."""

import contextlib

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from brevilex import compression, iterated_learning, morphology, phonotactics, reconstruction
from brevilex.check import check
from brevilex.data.sources import load
from brevilex.reconstruction.artificial import artificial_family, as_table
from tests.stored import FOLDERS, label, opened

MARKUP = "\"'></td><script>window.ran=1</script><img/src=picture.png>"


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)


@contextlib.contextmanager
def shown(browser, result, folder):
    """The page's own security policy is off, so that it cannot hide a request or a script."""
    (path := folder / "report.html").write_bytes(result.to_files()["report.html"])
    requests, errors = [], []
    with browser.new_page(bypass_csp=True, offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        yield page
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not errors


@pytest.mark.parametrize("folder", FOLDERS, ids=label)
def test_a_report_is_whole_and_fits_a_wide_and_a_narrow_window(browser, folder, tmp_path):
    result = opened(folder)
    with shown(browser, result, tmp_path) as page:
        assert page.text_content(".finding") == result.report().finding
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.click("details:last-of-type summary")
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def cognates():
    table = as_table(artificial_family(30).truth)
    table = table.with_columns(pl.nth(0).cast(str) + MARKUP).rename({table.columns[-1]: MARKUP})
    return reconstruction.correspondences(table)


def chains():
    rows = [
        {
            "chain": MARKUP,
            "generation": generation,
            "form": form * (generation + 1),
            "shape": shape,
            "size": size,
        }
        for generation in range(3)
        for form, shape, size in zip(["ka", "ki", "pu", "po"], "aabb", "xyxy", strict=True)
    ]
    return iterated_learning.measure(pl.DataFrame(rows), feature=["shape", "size"])


WITH_MARKUP = {
    "check": lambda: check(pl.DataFrame({"word": ["pat", MARKUP]}), kind="lexicon"),
    "compression": lambda: compression.learn(
        pl.DataFrame({"id": [MARKUP, "b", "c"], "strokes": ["abcab", "abcd", "cabc"]}), show=[MARKUP]
    ),
    "iterated-learning": chains,
    "morphology": lambda: morphology.complexity(
        [load(morphology.artificial_system(lexemes=40, slots=3).forms, MARKUP)], folds=2
    ),
    "phonotactics": lambda: phonotactics.score(phonotactics.train(["pat", "tap"]), ["pat", MARKUP]),
    "reconstruction": cognates,
}


@pytest.mark.parametrize("service", WITH_MARKUP)
def test_markup_in_the_data_stays_text(browser, service, tmp_path):
    with shown(browser, WITH_MARKUP[service](), tmp_path) as page:
        assert MARKUP in page.inner_text("body")
        assert page.evaluate("window.ran") is None
        assert page.locator("script").count() == 1
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_a_long_table_can_be_searched(browser, tmp_path):
    words = ["pa" * length for length in range(1, 30)] + ["Tap"]
    with shown(browser, phonotactics.score(phonotactics.train(["pat", "tap"]), words), tmp_path) as page:
        listing = page.locator("figure:has(input)").first
        listing.locator("input").fill("tap")
        assert listing.locator("tbody tr:visible td:first-child").all_inner_texts() == ["Tap"]
