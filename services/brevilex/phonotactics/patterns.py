"""Which symbols a nonword may have at each position."""

import re
import unicodedata

import numpy as np
import polars as pl
from numpy.typing import NDArray

from brevilex.core.errors import InputError
from brevilex.data.segments import Spelling, segment
from brevilex.phonotactics.model import Model

Mask = NDArray[np.bool_]
_VOWELS = "aeiouyæøœıɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻᴀᴇɿʅаеиоуыэюяєіαεηιουω"
_GLIDES = ("Y", "й", "Й", "ў", "Ў")  # ARPAbet's Y, and letters that only look like a vowel with a mark


class Pattern:
    """`C` is a consonant, `V` a vowel, `?` any symbol, `*` any run of them, and `[…]` one of those listed."""

    def __init__(self, text: str | None, vowels: str | None, model: Model) -> None:
        self._model, alphabet = model, model.alphabet
        # Subtitle lists and the like have digits and punctuation, which no stimulus should.
        self._any = np.array([model.spaced or unicodedata.category(s)[0] in "LM" for s in alphabet])
        vowel = self._listed(vowels) if vowels else np.array([_is_vowel(symbol) for symbol in alphabet])
        letter = np.array([any(unicodedata.category(c) in ("Ll", "Lu", "Lo") for c in s) for s in alphabet])
        if text and set(text.replace(" ", "")) == {"c", "v"}:
            raise InputError(f"--pattern {text!r}: write C for a consonant and V for a vowel, in capitals.")
        tokens = self._tokens(text or "*")
        if tokens.count("*") > 1 or not tokens:
            raise InputError(f"--pattern {text!r} must have some symbol, and at most one *.")
        if not {"C", "V"} & set(tokens) and vowels:
            raise InputError("--vowels says what C and V mean in --pattern, which has neither.")
        if {"C", "V"} & set(tokens) and not vowel.any():
            raise InputError("--pattern: no symbol of the model is known as a vowel. List them in --vowels.")
        classes = {"C": letter & ~vowel, "V": vowel, "?": self._any}
        self._run = tokens.index("*") if "*" in tokens else None
        self._slots = [
            classes[token] if token in classes else self._listed(token.removeprefix("[").removesuffix("]"))
            for token in tokens
            if token != "*"
        ]

    def fits(self, length: int) -> bool:
        return length == len(self._slots) or (self._run is not None and length > len(self._slots))

    def masks(self, lengths: list[int]) -> Mask:
        """For each length and position: the symbols allowed, then the unknown one, then the end."""
        masks = np.zeros((len(lengths), max(lengths) + 1, len(self._any) + 2), dtype=np.bool_)
        for mask, length in zip(masks, lengths, strict=True):
            run = [self._any] * (length - len(self._slots))
            mask[:length, :-2] = [*self._slots[: self._run or 0], *run, *self._slots[self._run or 0 :]]
            mask[length:, -1] = True
        return masks

    def _tokens(self, text: str) -> list[str]:
        pieces = re.findall(r"\[[^\[\]]*\]|[?*]|[^\s\[\]?*]+|\S", text)
        if "[" in pieces or "]" in pieces:
            raise InputError(f"--pattern {text!r} has a square bracket without its partner.")
        tokens = []
        for piece in pieces:
            is_symbol = piece in self._model.alphabet and self._model.spaced
            is_classes = not piece.strip("CV")
            if piece[0] in "[?*" or is_symbol:
                tokens.append(piece)
            elif self._model.spelling["notation"] == "segments" and not is_classes:
                tokens += self._symbols(piece)
            else:
                for part in re.findall("[CV]|[^CV]+", piece):
                    tokens += [part] if part in "CV" else self._symbols(part)
        return tokens

    def _symbols(self, text: str) -> list[str]:
        """Read as the model's lexicon was."""
        spelling, symbols = Spelling(**self._model.spelling), []
        for form in segment(pl.Series(text.split(), dtype=pl.String), spelling).forms:
            pieces = form.split() if self._model.spaced else form
            for piece in pieces:
                symbols += [piece] if piece in self._model.alphabet else list(piece)
                if piece not in self._model.alphabet and not set(piece) <= set(self._model.alphabet):
                    shown = " ".join(self._model.alphabet[:100])
                    raise InputError(f"The model has no symbol {piece!r}. Its symbols are: {shown}")
        return symbols

    def _listed(self, text: str) -> Mask:
        symbols = set(self._symbols(text))
        if not symbols:
            raise InputError("A list of symbols in --pattern or --vowels is empty.")
        return np.array([symbol in symbols for symbol in self._model.alphabet])


def _is_vowel(symbol: str) -> bool:
    return symbol not in _GLIDES and unicodedata.normalize("NFD", symbol)[0].lower() in _VOWELS
