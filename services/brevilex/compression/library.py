"""A learned library with the corpus rewritten in it. Every figure is counted from these two alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from brevilex.compression.lattice import MAX_SEQUENCE_LENGTH, Ints
from brevilex.data.scripts import Span, Symbols

MAX_HOLES = 3


class Use(NamedTuple):
    """A template with an argument for each of its holes."""

    rule: int
    arguments: tuple[Parse, ...]


type Parse = tuple[int | Use, ...]
"""Hole number k is written ~k, so holes are the negative numbers."""


class Tree(NamedTuple):
    symbol: int
    span: Span
    children: tuple[Tree, ...]


def written(parse: Parse) -> Iterator[int]:
    """Every symbol, rule name and hole that a parse is written with."""
    for item in parse:
        if isinstance(item, Use):
            yield item.rule
            for argument in item.arguments:
                yield from written(argument)
        else:
            yield item


def entropy_bits(counts: Ints) -> float:
    counts = counts[counts > 0]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


@dataclass(frozen=True)
class Library:
    """Symbols are numbers: first the alphabet, then the rules, the most used first.

    A template is a rule with holes in its body.
    """

    alphabet: list[str]
    bodies: list[Parse]
    parses: list[Parse]

    @property
    def rules(self) -> range:
        return range(len(self.alphabet), len(self.alphabet) + len(self.bodies))

    def body(self, rule: int) -> Parse:
        return self.bodies[rule - len(self.alphabet)]

    @cached_property
    def arities(self) -> dict[int, int]:
        """The number of arguments of each template."""
        holes = (-min(written(body)) for body in self.bodies)
        return {rule: arity for rule, arity in zip(self.rules, holes, strict=True) if arity > 0}

    @cached_property
    def names(self) -> list[str]:
        """Rules are R1, R2… and templates T1, T2…, with more letters if the alphabet has such names."""
        repeats = 1
        while any(re.fullmatch(rf"(R{{{repeats}}}|T{{{repeats}}})\d+", symbol) for symbol in self.alphabet):
            repeats += 1
        names = [re.sub(r"^#|[][()\\]", r"\\\g<0>", symbol) for symbol in self.alphabet]
        counts: Counter[str] = Counter()
        for rule in self.rules:
            letter = "T" if rule in self.arities else "R"
            counts[letter] += 1
            names.append(f"{letter * repeats}{counts[letter]}")
        return names

    def spell(self, parse: Parse) -> str:
        return " ".join(map(self._spell_item, parse))

    def _spell_item(self, item: int | Use) -> str:
        if not isinstance(item, Use):
            return self.names[item] if item >= 0 else f"#{~item}"
        arguments = (self.spell(a) if len(a) == 1 else f"[{self.spell(a)}]" for a in item.arguments)
        return f"({self.names[item.rule]} {' '.join(arguments)})"

    @cached_property
    def _flat(self) -> dict[int, tuple[int, ...]]:
        return {number: (number,) for number in range(-MAX_HOLES, len(self.alphabet))}

    def flatten(self, parse: Parse) -> tuple[int, ...]:
        """The alphabet's symbols, and the holes, that a parse stands for."""
        flat: list[int] = []
        for item in parse:
            if isinstance(item, Use):
                arguments = [self.flatten(argument) for argument in item.arguments]
                for symbol in self.flatten((item.rule,)):
                    flat += (symbol,) if symbol >= 0 else arguments[~symbol]
            else:
                if item not in self._flat:
                    self._flat[item] = self.flatten(self.body(item))
                flat += self._flat[item]
            if len(flat) > MAX_SEQUENCE_LENGTH:
                raise ValueError("an expansion is longer than any sequence")
        return tuple(flat)

    def expand(self, parse: Parse) -> Symbols:
        return tuple(self.alphabet[symbol] for symbol in self.flatten(parse))

    def verify(self, sequences: Sequence[Symbols]) -> None:
        if list(map(self.expand, self.parses)) != list(sequences):
            raise RuntimeError("The library does not expand to the corpus. Please report this bug.")

    @cached_property
    def expansions(self) -> dict[int, Symbols]:
        """What each symbol but the templates stands for."""
        symbols = range(self.rules.stop)
        return {symbol: self.expand((symbol,)) for symbol in symbols if symbol not in self.arities}

    def trees(self, parse: Parse, start: int = 0, arguments: Sequence[Parse] = ()) -> tuple[Tree, ...]:
        """A parse down to the alphabet. A template's children are its body, with the holes filled."""
        trees: list[Tree] = []
        for item in parse:
            if isinstance(item, Use) or item >= len(self.alphabet):
                rule, given = item if isinstance(item, Use) else (item, ())
                children = self.trees(self.body(rule), start, given)
                trees.append(Tree(rule, (start, children[-1].span[1]), children))
            elif item >= 0:
                trees.append(Tree(item, (start, start + 1), ()))
            else:
                trees += self.trees(arguments[~item], start)
            start = trees[-1].span[1]
        return tuple(trees)

    def nodes(self, parse: Parse) -> Iterator[tuple[int, Span]]:
        """Each use of a rule, at every depth, with the interval that it covers."""
        waiting = list(self.trees(parse))
        while waiting:
            if (tree := waiting.pop()).children:
                yield tree.symbol, tree.span
                waiting += tree.children

    @cached_property
    def _within(self) -> dict[int, frozenset[int]]:
        return dict.fromkeys(range(-MAX_HOLES, len(self.alphabet)), frozenset())

    def rules_within(self, parse: Parse) -> frozenset[int]:
        """The rules that a parse uses, at every depth."""
        symbols = set(written(parse))
        for rule in symbols:
            if rule not in self._within:
                self._within[rule] = self.rules_within(self.body(rule)) | {rule}
        return frozenset(chain.from_iterable(self._within[symbol] for symbol in symbols))

    @cached_property
    def _counts(self) -> Ints:
        symbols = np.fromiter(chain.from_iterable(map(written, self.bodies + self.parses)), np.int64)
        return np.bincount(symbols + MAX_HOLES, minlength=self.rules.stop + MAX_HOLES)

    @property
    def uses(self) -> Ints:
        """How often each symbol is written, in characters and in bodies."""
        return self._counts[MAX_HOLES:]

    @cached_property
    def savings(self) -> dict[int, int]:
        """By how much the description would grow if a rule's body were written out at each use."""
        sizes = {rule: size(self.body(rule)) for rule in self.rules}
        savings = {rule: int(self.uses[rule]) * (sizes[rule] - 1) - sizes[rule] for rule in self.rules}
        waiting = self.bodies + self.parses if self.arities else []
        while waiting:
            for use in (item for item in waiting.pop() if isinstance(item, Use)):
                waiting += use.arguments
                for hole, argument in enumerate(use.arguments):
                    copies = self.body(use.rule).count(~hole)
                    savings[use.rule] += (copies - 1) * size(argument) - copies
        return savings

    @property
    def description_length(self) -> int:
        return int(self._counts.sum())

    @property
    def bits(self) -> float:
        """The length under one code for all symbols, with an end mark for each parse, body and argument."""
        arguments = sum(int(self.uses[rule]) * arity for rule, arity in self.arities.items())
        return entropy_bits(np.append(self._counts, len(self.bodies) + len(self.parses) + arguments))

    def to_json(self) -> dict[str, Any]:
        """A template's use is `[rule, [argument, …]]`."""
        return {"alphabet": self.alphabet, "bodies": self.bodies, "parses": self.parses}

    @classmethod
    def from_json(cls, record: Any) -> Library:
        """Raises ValueError for anything that the learner cannot have written."""

        def parse_of(items: Any) -> Parse:
            return tuple(i if type(i) is int else Use(i[0], tuple(map(parse_of, i[1]))) for i in items)

        try:
            bodies, parses = ([parse_of(items) for items in record[key]] for key in ("bodies", "parses"))
            library = cls(list(record["alphabet"]), bodies, parses)
            library._check()
        except (TypeError, LookupError, RecursionError, AttributeError) as error:
            raise ValueError(type(error).__name__) from None
        return library

    def _check(self) -> None:
        def is_closed(parse: Parse) -> bool:
            return bool(parse) and all(
                len(item.arguments) == self.arities[item.rule] and all(map(is_closed, item.arguments))
                if isinstance(item, Use)
                else 0 <= item < self.rules.stop and item not in self.arities
                for item in parse
            )

        sound = all(symbol.split() == [symbol] for symbol in self.alphabet) and all(
            map(is_closed, self.parses)
        )
        for rule in self.rules:
            holes = [item for item in self.body(rule) if isinstance(item, int) and item < 0]
            fixed = tuple(item for item in self.body(rule) if item not in holes)
            distinct = list(dict.fromkeys(holes))
            sound &= distinct == [~hole for hole in range(min(len(distinct), MAX_HOLES))]
            sound &= size(self.body(rule)) > 1 and (is_closed(fixed) if fixed else holes != distinct)
        if not sound:
            raise ValueError("a rule or a parse is malformed")
        for parse in self.bodies + self.parses:
            self.flatten(parse)


def size(parse: Parse) -> int:
    return sum(1 for _ in written(parse))
