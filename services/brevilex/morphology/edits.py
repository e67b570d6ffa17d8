"""Rules that turn one form into another: writing one from a pair of forms, and applying it to another form.

A rule is a run of edits, each coded as `site, rank, len(old), len(new), *old, *new`. The site is the
start of the form, its end, or a pair of sound classes. In the last case the edit applies to the
rank-th place, from the start if positive and from the end if negative, where `old` stands between
those classes. So umlaut is "the last a between consonants", an infix "the first consonant-vowel seam".
"""

import numpy as np

from brevilex.core.kernels import kernel
from brevilex.data.paradigms import MAX_FORM_LENGTH
from brevilex.morphology.forms import END, Forms, Integers, Symbols

NO_RULE = 0
"""The number and the fingerprint of the rule of a lexeme that lacks either form. It never applies."""

_AT_START, _AT_END = -1, -2
_HEADER = 4
_MAX_RULE_LENGTH = (_HEADER + 2) * (MAX_FORM_LENGTH + 1)


@kernel(inline="always")
def _is_site(
    text: Symbols, at: int, site: int, old: Symbols, old_at: int, old_length: int, classes: Integers
) -> bool:
    found = site < 0 or classes[text[at - 1]] * 3 + classes[text[at + old_length]] == site
    offset = 0
    while found and offset < old_length:
        found = text[at + offset] == old[old_at + offset]
        offset += 1
    return bool(found)


@kernel(inline="always")
def begins_with(text: Symbols, at: int, other: Symbols, other_at: int, length: int) -> bool:
    offset = 0
    while offset < length and text[at + offset] == other[other_at + offset]:
        offset += 1
    return offset == length


@kernel(inline="always")
def fingerprint(symbols: Symbols, start: int, stop: int) -> int:
    value = 1
    for at in range(start, stop):
        value = (value ^ (value >> 29) ^ (symbols[at] + 7)) * 0x2545F4914F6CDD1D
    return value


@kernel
def _align(
    forms: Forms, lexeme: int, source: int, target: int, classes: Integers, stack: Integers, rule: Symbols
) -> tuple[int, int]:
    """Write the rule for one pair of forms by recursive longest common substring.

    Returns the rule's length and the number of characters that it deletes or inserts.
    """
    text = forms.text
    begin, end = forms.start[lexeme, source], forms.stop[lexeme, source]
    stack[0, 0], stack[0, 1] = begin, end
    stack[0, 2], stack[0, 3] = forms.start[lexeme, target], forms.stop[lexeme, target]
    depth, length, changed = 1, 0, 0
    while depth:
        depth -= 1
        old, old_end, new, new_end = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        best, best_old, best_new = 0, 0, 0
        i = old
        while i + best < old_end:
            j = new
            while j + best < new_end and i + best < old_end:
                if text[i + best] == text[j + best]:
                    run = 0
                    while i + run < old_end and j + run < new_end and text[i + run] == text[j + run]:
                        run += 1
                    if run > best:
                        best, best_old, best_new = run, i, j
                j += 1
            i += 1
        if best:
            # The left remainder goes on top, so that edits come out from left to right.
            stack[depth, 0], stack[depth, 2] = best_old + best, best_new + best
            stack[depth + 1, 0], stack[depth + 1, 1] = old, best_old
            stack[depth + 1, 2], stack[depth + 1, 3] = new, best_new
            depth += 2
        elif old < old_end or new < new_end:
            old_length, new_length = old_end - old, new_end - new
            site, rank = _AT_END if old_end == end else _AT_START, 0
            if old > begin and old_end < end:
                site = classes[text[old - 1]] * 3 + classes[text[old_end]]
                before, after = 0, 0
                for at in range(begin + 1, end - old_length):
                    if _is_site(text, at, site, text, old, old_length, classes):
                        before += at <= old
                        after += at >= old
                nearer_start = before < after or (before == after and 2 * (old - begin) < end - old_end)
                rank = before if nearer_start else -after
            rule[length], rule[length + 1] = site, rank
            rule[length + 2], rule[length + 3] = old_length, new_length
            length += _HEADER
            for at in range(old, old_end):
                rule[length] = text[at]
                length += 1
            for at in range(new, new_end):
                rule[length] = text[at]
                length += 1
            changed += old_length + new_length
    return length, changed


@kernel
def fingerprint_rules(
    forms: Forms, sources: Integers, target: int, classes: Integers
) -> tuple[Integers, Integers]:
    """[source, lexeme]: a hash of the rule into the target slot, and how many characters it changes."""
    fingerprints = np.full((len(sources), len(forms.start)), NO_RULE, np.int64)
    changed = np.zeros_like(fingerprints)
    stack = np.empty((MAX_FORM_LENGTH + 2, 4), np.int64)
    rule = np.empty(_MAX_RULE_LENGTH, np.int32)
    for lexeme in range(len(forms.start)):
        for row, source in enumerate(sources):
            if forms.text[forms.start[lexeme, source]] != END != forms.text[forms.start[lexeme, target]]:
                length, changed[row, lexeme] = _align(forms, lexeme, source, target, classes, stack, rule)
                fingerprints[row, lexeme] = fingerprint(rule, 0, length)
    return fingerprints, changed


@kernel
def with_room(buffer: Symbols, needed: int) -> Symbols:
    larger = np.empty(2 * needed, np.int32)
    for at in range(len(buffer)):
        larger[at] = buffer[at]
    return larger


@kernel
def write_rules(forms: Forms, examples: Integers, classes: Integers) -> tuple[Symbols, Integers]:
    stack = np.empty((MAX_FORM_LENGTH + 2, 4), np.int64)
    code = np.empty(0, np.int32)
    start = np.zeros(len(examples) + 1, np.int64)
    for index in range(len(examples)):
        if start[index] + _MAX_RULE_LENGTH > len(code):
            code = with_room(code, start[index] + _MAX_RULE_LENGTH)
        lexeme, source, target = examples[index]
        length, _ = _align(forms, lexeme, source, target, classes, stack, code[start[index] :])
        start[index + 1] = start[index] + length
    return code[: start[-1]], start


@kernel(inline="always")
def apply_rule(
    code: Symbols,
    edit: int,
    code_stop: int,
    text: Symbols,
    begin: int,
    end: int,
    classes: Integers,
    out: Symbols,
    written: int,
) -> int:
    """Write the rule's output at `out[written:]`. Returns where it stops, or -1 if it does not apply."""
    copied = begin
    while edit < code_stop:
        site, rank, old_length, new_length = code[edit], code[edit + 1], code[edit + 2], code[edit + 3]
        old = edit + _HEADER
        if site < 0:
            at = begin if site == _AT_START else end - old_length
            applies = end - begin >= old_length and _is_site(text, at, site, code, old, old_length, classes)
        else:
            step, wanted = (1, rank) if rank > 0 else (-1, -rank)
            at = begin if rank > 0 else end - old_length
            while wanted and begin < at + step < end - old_length:
                at += step
                wanted -= _is_site(text, at, site, code, old, old_length, classes)
            applies = wanted == 0
        if not applies or at < copied:
            return -1
        for position in range(copied, at):
            out[written] = text[position]
            written += 1
        edit = old + old_length + new_length
        for position in range(old + old_length, edit):
            out[written] = code[position]
            written += 1
        copied = at + old_length
    for position in range(copied, end):
        out[written] = text[position]
        written += 1
    return written


@kernel
def edited_edges(code: Symbols, edit: int, code_stop: int) -> tuple[int, int]:
    """How many symbols a rule deletes at the start of a form and at its end, or -1 where it has no edit."""
    leading = trailing = -1
    while edit < code_stop:
        leading = code[edit + 2] if code[edit] == _AT_START else leading
        trailing = code[edit + 2] if code[edit] == _AT_END else trailing
        edit += _HEADER + code[edit + 2] + code[edit + 3]
    return leading, trailing
