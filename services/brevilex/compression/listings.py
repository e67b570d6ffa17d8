"""Tables for the reports."""

import polars as pl

from brevilex.results.report import Listing

# What a cell takes in a page, besides its text.
MARKUP_BYTES = 22


def long_listing(caption: str, rows: pl.DataFrame, kilobytes: int = 600) -> Listing:
    """As many rows to search as keep the page quick to open."""
    sizes = rows.select(pl.sum_horizontal(pl.all().cast(str).str.len_bytes().fill_null(0) + MARKUP_BYTES))
    return Listing(caption, rows, max(1, int((sizes.to_series().cum_sum() <= 1000 * kilobytes).sum())))
