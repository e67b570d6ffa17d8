"""What `check` found, and its report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from brevilex.check.inventory import RARE_COUNT, RARE_SHARE
from brevilex.results.report import PALETTE, Figure, Listing, Report, Section
from brevilex.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

DRAWN_SYMBOLS = 40
_IS_DOUBTFUL = pl.col("rare") | pl.col("looks_like").is_not_null()
_KINDS = {
    "lexicon": "a lexicon",
    "cognates": "cognate sets",
    "paradigms": "paradigms",
    "script": "a script",
    "chains": "transmission chains",
}


@dataclass(kw_only=True, eq=False, repr=False)
class Findings(Result):
    """`problems` has a row for each line that was rejected or merged, and `inventory` one for each symbol."""

    kind: str
    format: str
    columns: list[str]
    notation: str
    rows: int
    used: int
    merged: int
    rejected: int
    contents: list[str]
    languages: list[str]
    symbols: int
    commonest_symbols: list[str]
    rare_symbols: list[str]
    look_alikes: list[str]
    entries: pl.DataFrame
    problems: pl.DataFrame
    inventory: pl.DataFrame

    def report(self) -> Report:
        name = self.inputs[0]["name"] if self.inputs else "The file"
        finding = (
            f"{name} was read as {_KINDS[self.kind]}. "
            f"Rows: {self.used:,} used, {self.merged:,} merged and {self.rejected:,} rejected."
        )
        if self.rejected and self.used and self.options.get("skip_bad_rows"):
            finding += " With --skip-bad-rows, an analysis leaves the rejected rows out."
        elif self.rejected:
            finding += " An analysis will stop at the rejected rows."
        understood = [
            f"{title}: {', '.join(filter(None, values))}."
            for title, values in (
                ("Format", [self.format]),
                ("Columns", self.columns),
                ("Notation", [self.notation]),
                ("Contents", self.contents),
                ("Languages", self.languages),
            )
            if any(values)
        ]
        sections = [Section("What was understood", [" ".join(understood)])]
        if self.problems.height:
            sections.append(Section("Problems", [Listing("Rejected and merged rows.", self.problems, 2000)]))
        if self.entries.height:
            sections.append(Section("Entries", [Listing("As an analysis gets them.", self.entries)]))
        if self.inventory.height:
            sections.append(Section("Symbols", self._symbol_blocks()))
        method = [
            "The file was read as the analyses read it. Every data row is used, merged with an earlier one "
            "that it repeats, or rejected. Titles, comments, empty rows and the header are no data rows.",
            f"A symbol is rare if it occurs at most {RARE_COUNT} times and is less than {RARE_SHARE:.1%} "
            "of all symbols. Look-alikes are different code points with nearly the same shape. Both are kept "
            "as they are, so correct the file if they are slips.",
        ]
        return Report("Reading check", finding, sections, method, [])

    def _symbol_blocks(self) -> list[str | Figure | Listing]:
        doubtful = self.inventory.filter(_IS_DOUBTFUL)
        caption = "How often each symbol occurs. Of a long inventory, the commonest and the rarest are shown."
        return [
            Figure("symbols", caption, self._draw_symbols, (6.5, 2.8)),
            Listing("Rare and look-alike symbols.", doubtful)
            if doubtful.height
            else "No symbol is rare or looks like another.",
            Listing("The whole inventory.", self.inventory, 1000),
        ]

    def _draw_symbols(self, canvas: Canvas) -> None:
        shown, half = self.inventory, DRAWN_SYMBOLS // 2
        places = list(range(min(shown.height, DRAWN_SYMBOLS)))
        if shown.height > DRAWN_SYMBOLS:
            shown = pl.concat([shown.head(half), shown.tail(half)])
            places = [place + 2 * (place >= half) for place in places]
        shown = shown.with_columns(place=pl.Series(places), odd=_IS_DOUBTFUL)
        axes = canvas.subplots()
        for odd, label in enumerate(("Usual", "Rare or look-alike")):
            if (part := shown.filter(pl.col("odd") == bool(odd))).height:
                axes.bar(part["place"], part["count"], color=PALETTE[odd], label=label)
        labels = shown["symbol"].str.head(6)
        axes.set_xticks(places, labels, fontsize=8, rotation=90 * labels.str.contains(r"[!-~]{2}").any())
        axes.set(xlabel="Symbol", ylabel="Occurrences", xlim=(-1, places[-1] + 1))
        if shown["count"][0] >= 100:
            axes.set(yscale="log", ylim=(0.7, None), ylabel="Occurrences (log scale)")
        else:
            axes.locator_params(axis="y", integer=True)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="y", which="minor", labelleft=False)
        axes.legend()
