"""From the rows of a file to inflection systems: tables of lexemes by slots."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.core.errors import InputError, suggest
from brevilex.data.paradigms import Paradigms
from brevilex.data.paradigms_tags import slot_of
from brevilex.morphology.forms import Floats, Forms, Integers, check_alphabet, pack_forms
from brevilex.morphology.lexical_features import without_label_slots, without_lexical_tags

MIN_LEXEMES = 20
MAX_SLOTS = 1000
MAX_COLUMNS = 1500
MAX_CELLS = 5_000_000
RARE = 0.1
"""A slot is left out if it has less than this share of the lexemes of the fullest slot."""


@dataclass(frozen=True)
class System:
    """One part of speech of one language. Lexemes are in the order of their SHA-256 digests.

    `forms` has a column for each slot, with a cell's first form in code-point order. After those come
    columns for the second and further forms of cells. What a lexeme lacks is the empty string.
    """

    name: str
    pos: str
    slots: list[str]
    slot_of_column: Integers
    lemmas: list[str]
    forms: Forms
    identities: Integers
    """[lexeme, column]: the same number for the same string, or -1."""
    weights: Floats
    alphabet: list[str]
    spaced: bool
    left_out: int
    """Lexemes of the file that are not in the system."""
    rare_slots: int
    """Slots of the file that are not in the system."""
    overabundant: int
    """Cells with several forms."""

    @property
    def sizes(self) -> Integers:
        """[lexeme]: its number of distinct forms."""
        return np.asarray((np.diff(np.sort(self.identities), prepend=-1) > 0).sum(axis=1))

    @property
    def first_forms(self) -> Forms:
        return self.forms.select(slots=np.arange(len(self.slots)))

    def symbols(self, lexeme: int, column: int) -> list[int]:
        text, start, stop = self.forms
        symbols: list[int] = text[start[lexeme, column] : stop[lexeme, column]].tolist()
        return symbols

    def form(self, lexeme: int, column: int) -> str:
        return (" " * self.spaced).join(self.alphabet[symbol] for symbol in self.symbols(lexeme, column))

    def with_slots(self, slots: Integers) -> System:
        slots = np.sort(slots)
        columns = np.flatnonzero(np.isin(self.slot_of_column, slots))
        return replace(
            self,
            slots=[self.slots[slot] for slot in slots],
            slot_of_column=np.searchsorted(slots, self.slot_of_column[columns]),
            forms=self.forms.select(slots=columns),
            identities=self.identities[:, columns],
        )


class _UnmeasurableError(InputError):
    """A part of speech that has nothing to measure. The file's other parts may."""


def find_systems(
    paradigms: Paradigms,
    name: str,
    context: Context,
    *,
    fixed: bool = False,
    fewest: int = MIN_LEXEMES,
    keep_rare: bool = False,
) -> list[System]:
    """A system for each part of speech or, if `fixed`, only the complete paradigms of the commonest one."""
    if not fixed:
        paradigms = without_label_slots(without_lexical_tags(paradigms, context), context)
    parts = [] if fixed else sorted(paradigms.forms["pos"].unique())
    groups = {name: paradigms.forms}
    if len(parts) > 1:
        groups = {f"{name}.{part or 'other'}": paradigms.forms.filter(pos=part) for part in parts}
    systems, faults = [], {}
    for title, rows in groups.items():
        try:
            systems.append(_system(title, rows, paradigms, fewest, 0 if keep_rare else RARE, fixed=fixed))
        except _UnmeasurableError as fault:
            faults[title] = str(fault)
    if not systems:
        raise InputError(f"{paradigms.reading.name} has nothing to measure. {' '.join(faults.values())}")
    if len(faults) > 2:
        context.warn(f"Left out {'; '.join(faults)}: none has {fewest} lexemes that inflect.")
    else:
        for message in faults.values():
            context.warn(f"{message} It was left out.")
    return systems


def _complete_paradigms(rows: pl.DataFrame) -> pl.DataFrame:
    cells = rows.filter(variant=0).sort("slot")
    filled = Counter(map(tuple, cells.group_by("lexeme").agg("slot")["slot"].to_list()))
    slots = max(filled, key=lambda group: (len(group) > 1, filled[group], len(group), group), default=())
    cells = cells.filter(pl.col("slot").is_in(slots))
    return cells.filter(pl.len().over("lexeme") == len(slots))


def _usual_slots(rows: pl.DataFrame, rare: float) -> pl.DataFrame:
    lexemes = (pl.col("variant") == 0).sum().over("slot")
    return rows.filter(lexemes >= rare * lexemes.max())


def _system(
    name: str, listed: pl.DataFrame, paradigms: Paradigms, fewest: int, rare: float, *, fixed: bool
) -> System:
    rows = listed.drop_nulls("form").with_columns(identity=pl.col("form").rank("dense").cast(pl.Int64))
    rows = rows.sort("identity").with_columns(
        variant=pl.int_range(pl.len()).over("lexeme", "slot"), variants=pl.len().over("lexeme", "slot")
    )
    rows = _complete_paradigms(rows) if fixed else _usual_slots(rows, rare)
    rows = rows.filter((pl.col("variant") == 0).sum().over("lexeme") > 1)
    lexemes = sorted(rows["lexeme"].unique(), key=lambda lexeme: hashlib.sha256(lexeme.encode()).digest())
    if len(lexemes) < fewest:
        need = "fill the commonest set of two slots or more" if fixed else "have forms in two slots or more"
        raise _UnmeasurableError(
            f"In {name}, {len(lexemes)} of {listed['lexeme'].n_unique():,} lexemes {need}, and at least "
            f"{fewest} must."
        )
    slots = sorted(rows["slot"].unique())
    rows = rows.with_columns(
        row=pl.col("lexeme").cast(pl.Enum(lexemes)).to_physical().cast(pl.Int64),
        slot=pl.col("slot").cast(pl.Enum(slots)).to_physical().cast(pl.Int64),
    )
    columns, column = np.unique_inverse((rows["variant"] * len(slots) + rows["slot"]).to_numpy())
    _check_size(name, len(lexemes), len(slots), len(columns))
    identities = np.full((len(lexemes), len(columns)), -1)
    identities[rows["row"].to_numpy(), column] = rows["identity"].to_numpy()
    source = np.zeros(identities.shape, np.int64)
    source[rows["row"].to_numpy(), column] = np.arange(len(rows)) + 1
    cells = pl.concat([pl.Series("form", [""]), rows["form"]]).gather(source.ravel())
    forms, alphabet = pack_forms(cells, len(columns), spaced=paradigms.spaced)
    check_alphabet(name, alphabet)
    by_lexeme = rows.group_by("row").agg(pl.first("lemma"), pl.max("weight")).sort("row")
    system = System(
        name,
        rows["pos"].mode().sort()[0],
        [paradigms.labels[slot] for slot in slots],
        columns % len(slots),
        by_lexeme["lemma"].to_list(),
        forms,
        identities,
        by_lexeme["weight"].to_numpy(),
        alphabet,
        paradigms.spaced,
        left_out=listed["lexeme"].n_unique() - len(lexemes),
        rare_slots=listed.drop_nulls("form")["slot"].n_unique() - len(slots),
        overabundant=len(rows.filter(pl.col("variants") > 1, variant=0)),
    )
    if system.sizes.max() == 1 and not paradigms.exponents:
        raise _UnmeasurableError(f"No lexeme of {name} has two different forms.")
    return system


def _check_size(name: str, lexemes: int, slots: int, columns: int) -> None:
    if slots > MAX_SLOTS or columns > MAX_COLUMNS or lexemes * columns > MAX_CELLS:
        raise InputError(
            f"{name} has {lexemes:,} lexemes and {slots:,} slots, or {columns:,} with variants. The limits "
            f"are {MAX_SLOTS:,} slots, {MAX_COLUMNS:,} with variants, and {MAX_CELLS:,} cells in a system."
        )


def find_slot(system: System, tags: str, option: str) -> int:
    """The slot that the user names, in any order of its tags."""
    alike = [slot for slot in system.slots if slot == tags] or [
        slot for slot in system.slots if slot_of(slot) == slot_of(tags)
    ]
    if not alike:
        raise InputError(f"{option}: {system.name} has no slot {tags!r}. {suggest(tags, system.slots)}")
    return system.slots.index(alike[0])
