"""Inflect lemmas: a transducer reads from each end, and both judge what either wrote."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from brevilex.core.context import Context
from brevilex.data.paradigms_tags import features_of, slot_of
from brevilex.morphology.forms import Floats, Integers, Singles, check_alphabet, sound_classes
from brevilex.morphology.transducer import COPY, DELETE, INSERT, STOP, Examples, align, follow, search
from brevilex.sequences.packed import Packed, pack

MAX_EXAMPLES = 200_000
"""More training rows than this are sampled."""
_MIN_EPOCHS, _MAX_EPOCHS, _VISITS = 2, 15, 60_000
_BLOCK = 2000
_WEIGHTS_PER_ACTION, _CHEAP_WEIGHTS, _MAX_WEIGHTS = 100, 2**22, 2**25


@dataclass(frozen=True)
class _Encoding:
    """Numbers for the symbols and tags of the training rows. Frames have `lexeme`, `tags` and `form`."""

    alphabet: list[str]
    classes: Integers
    rarity: Floats
    tag_numbers: dict[str, int]

    @classmethod
    def of(cls, rows: pl.DataFrame) -> _Encoding:
        words, alphabet = pack(pl.concat([rows["lexeme"], rows["form"]]) + "\0", spaced=False)
        check_alphabet("The training file", alphabet)
        counts = np.bincount(words.symbols, minlength=len(alphabet) + 1) + 1
        tags = sorted({tag for text in rows["tags"].unique() for tag in _tag_views(text)})
        return cls(
            alphabet,
            np.append(sound_classes(words.symbols, alphabet), 0),
            np.log2(counts.sum() / counts),
            {tag: number for number, tag in enumerate(tags)},
        )

    def words(self, words: pl.Series) -> Packed:
        return pack(words, spaced=False, alphabet=self.alphabet)[0]

    def tags(self, tags: pl.Series) -> Packed:
        known = self.tag_numbers
        numbers = {text: [known[tag] for tag in _tag_views(text) if tag in known] for text in tags.unique()}
        return Packed.of([numbers[text] for text in tags])

    def examples(self, rows: pl.DataFrame) -> Examples:
        lemmas, forms, tags = self.words(rows["lexeme"]), self.words(rows["form"]), self.tags(rows["tags"])
        actions = align(lemmas.symbols, lemmas.offsets, forms.symbols, forms.offsets, self.rarity)
        return Examples(lemmas.symbols, lemmas.offsets, tags.symbols, tags.offsets, *actions)


def _tag_views(tags: str) -> list[str]:
    """What every slot shares, this slot, and each of its tags."""
    return ["", f"={slot_of(tags)}", *features_of(tags)]


def _mirrored(words: pl.Series) -> pl.Series:
    """By code point: polars would keep combining marks after their letters."""
    return pl.Series(words.name, [word[::-1] for word in words], pl.String)


@dataclass(frozen=True)
class _Reader:
    """A trained transducer for one direction."""

    encoding: _Encoding
    backward: bool
    weights: Singles
    most_inserted: int

    def propose(self, queries: pl.DataFrame) -> list[list[str]]:
        lemmas = _facing(queries, self.backward)["lexeme"]
        symbols, tags = self.encoding.words(lemmas), self.encoding.tags(queries["tags"])
        proposals = []
        for row, lemma in enumerate(lemmas):
            longest = len(lemma) + 2 * self.most_inserted + 1
            paths = search(self.weights, symbols[row], tags[row], self.encoding.classes, longest)
            forms = [self._written(lemma, path) for path in paths.tolist() if path[-1] == STOP]
            proposals.append([form[::-1] if self.backward else form for form in forms if form])
        return proposals

    def _written(self, lemma: str, actions: list[int]) -> str:
        unread, form = iter(lemma), ""
        for action in actions[: actions.index(STOP)]:
            symbol = next(unread) if action in (COPY, DELETE) else self.encoding.alphabet[action - INSERT]
            form += symbol if action != DELETE else ""
        return form

    def judge(self, rows: pl.DataFrame) -> Floats:
        examples, unused = self.encoding.examples(_facing(rows, self.backward)), np.random.default_rng(0)
        return follow(
            self.weights, self.weights[:0], examples, np.arange(len(rows)), self.encoding.classes, unused
        )


def _facing(rows: pl.DataFrame, backward: bool) -> pl.DataFrame:
    words = [name for name in ("lexeme", "form") if backward and name in rows.columns]
    return rows.with_columns(_mirrored(rows[name]) for name in words)


def _train(rows: pl.DataFrame, encoding: _Encoding, context: Context, backward: bool) -> _Reader:
    examples, rng = encoding.examples(_facing(rows, backward)), context.rng("transducer", backward)
    size = _WEIGHTS_PER_ACTION * len(examples.actions)
    # Spare room lessens collisions, while it is cheap.
    size = min(max(size, min(20 * size, _CHEAP_WEIGHTS)), _MAX_WEIGHTS)
    weights, energy = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for _ in range(int(np.clip(_VISITS // len(rows), _MIN_EPOCHS, _MAX_EPOCHS))):
        for visits in np.array_split(rng.permutation(len(rows)), len(rows) // _BLOCK + 1):
            context.check_cancelled()
            follow(weights, energy, examples, visits, encoding.classes, rng)
    inserted = np.add.reduceat(examples.actions >= INSERT, examples.action_start[:-1])
    return _Reader(encoding, backward, weights, int(inserted.max()))


def _answer(readers: list[_Reader], queries: pl.DataFrame) -> pl.DataFrame:
    proposed = zip(*(reader.propose(queries) for reader in readers), queries["lexeme"], strict=True)
    forms = pl.Series([sorted({*onward, *backward}) or [lemma] for onward, backward, lemma in proposed])
    rivals = queries.with_row_index().with_columns(form=forms).explode("form", empty_as_null=False)
    rivals = rivals.with_columns(score=np.mean([reader.judge(rivals) for reader in readers], axis=0))
    best = pl.col("score").arg_max()
    return (
        rivals.group_by("index", maintain_order=True)
        .agg(pl.col("form").get(best), confidence=1 / (pl.col("score") - pl.max("score")).exp().sum())
        .drop("index")
    )


def predict_forms(training: pl.DataFrame, queries: pl.DataFrame, context: Context) -> pl.DataFrame:
    """The best `form` for each `lexeme` and `tags`, and as `confidence` its share among the candidates."""
    training = training.sort("lexeme", "tags", "form")
    if len(training) > MAX_EXAMPLES:
        context.warn(f"Learned from a random {MAX_EXAMPLES:,} of the {len(training):,} forms.")
        training = training[context.rng("sample").choice(len(training), MAX_EXAMPLES, replace=False)]
    encoding = _Encoding.of(training)
    readers = context.map(partial(_train, training, encoding, context), [False, True], "Learning to inflect")
    blocks = list(queries.select("lexeme", "tags").iter_slices(_BLOCK // 8))
    return pl.concat(context.map(partial(_answer, readers), blocks, "Inflecting"))
