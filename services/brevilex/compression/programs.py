"""Programs as s-expressions: reading them, and putting abstractions back in."""

import json
import re
from collections.abc import Iterator, Mapping

from brevilex.core.errors import InputError
from brevilex.data.sources import Frame, Source, load_file

type Term = str | tuple["Term", ...]
"""A leaf, or a function with its arguments. `((f a) b)` is read as `(f a b)`, as Stitch reads it."""

MAX_LEAVES = 1_000_000
MAX_DEPTH = 200
MAX_BYTES = 50 * 2**20
_TOKEN = re.compile(r"[()]|[^\s()]+")


def read_programs(source: Source, encoding: str | None) -> list[Term]:
    """A JSON list of strings, or text in which programs follow each other and `;` starts a comment."""
    file = load_file(source)
    if len(file.unpacked().data) > MAX_BYTES:
        raise InputError(f"{file.name} is over the size limit for programs, {MAX_BYTES >> 20} MiB unpacked.")
    if isinstance(file, Frame):
        if file.frame.width != 1:
            raise InputError(f"{file.name} must be one column or list of programs.")
        entries = file.frame.to_series().fill_null("").to_list()
    elif (text := file.text(encoding)).lstrip()[:1] in ("[", "{"):
        entries = _json_entries(file.name, text)
    else:
        entries = None
    if entries is None:
        programs = _parse(re.sub(r"(?m)(^|\s);.*", "", text), f"{file.name}, line {{}}", as_lines=True)
    else:
        programs = []
        for number, entry in enumerate(entries, 1):
            if len(found := _parse(entry, f"{file.name}, program {number}")) != 1:
                raise InputError(f"{file.name}, program {number}: this is {len(found)} expressions, not one.")
            programs += found
    if not programs:
        raise InputError(f"{file.name} has no programs.")
    if (count := sum(1 for program in programs for _ in leaves(program))) > MAX_LEAVES:
        raise InputError(f"{file.name} has {count:,} symbols; the limit is {MAX_LEAVES:,}.")
    return programs


def _json_entries(name: str, text: str) -> list[str]:
    try:
        entries = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except RecursionError, ValueError:
        entries = None
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise InputError(f'{name} must be a JSON list of programs as text, such as ["(f a b)", "(f a c)"].')
    return entries


def _parse(text: str, place: str, *, as_lines: bool = False, holes: bool = False) -> list[Term]:
    """`place` names the text in messages; if `as_lines`, it ends in `{}` for the line."""
    stack: list[list[Term]] = [[]]
    opened = 0

    def fault(line: int, cause: str) -> InputError:
        return InputError(f"{place.removesuffix('{}') + str(line) if as_lines else place}: {cause}.")

    for line, content in enumerate(text.split("\n"), 1):
        for token in _TOKEN.findall(content):
            if token == "(":
                opened = line if len(stack) == 1 else opened
                stack.append([])
                if len(stack) > MAX_DEPTH and not holes:
                    raise fault(line, f"this is nested more than {MAX_DEPTH} deep, which is the limit")
            elif token == ")":
                if len(stack) == 1 or not stack[-1]:
                    raise fault(line, "a bracket closes nothing" if len(stack) == 1 else "() is empty")
                function, *arguments = stack.pop()
                stack[-1].append(_applied(function, arguments))
            elif as_lines and len(stack) == 1 and token != content.strip():
                raise fault(line, f"{token[:40]!r} stands outside brackets")
            elif not token.isprintable() or (token[0] == "#" and not holes):
                raise fault(line, f"{token[:40]!r} cannot be a symbol; # marks a hole, and ; a comment")
            else:
                stack[-1].append(token)
    if len(stack) > 1:
        raise fault(opened, "a bracket is never closed")
    return stack[0]


def term_of(text: str) -> Term:
    """One expression of Stitch's output."""
    return _parse(text, "Stitch's output", holes=True)[0]


def _applied(function: Term, arguments: list[Term]) -> Term:
    if not arguments:
        return function
    return (function, *arguments) if isinstance(function, str) else (*function, *arguments)


def text_of(term: Term) -> str:
    return term if isinstance(term, str) else f"({' '.join([text_of(part) for part in term])})"


def leaves(term: Term) -> Iterator[str]:
    waiting = [term]
    while waiting:
        if isinstance(part := waiting.pop(), str):
            yield part
        else:
            waiting += part[::-1]


def substitute(term: Term, replacements: Mapping[str, Term]) -> Term:
    if isinstance(term, str):
        return replacements.get(term, term)
    function, *arguments = [substitute(part, replacements) for part in term]
    return _applied(function, arguments)


def inline(term: Term, abstractions: Mapping[str, tuple[int, Term]]) -> Term:
    """Replace each abstraction, given by its arity and its body. No variable is shifted.

    The outermost goes first, since a body may give another abstraction only some of its arguments.
    """
    while True:
        function, *arguments = (term,) if isinstance(term, str) else term
        if function not in abstractions or len(arguments) < abstractions[str(function)][0]:
            return _applied(function, [inline(argument, abstractions) for argument in arguments])
        arity, body = abstractions[str(function)]
        filled = substitute(body, {f"#{hole}": arguments[hole] for hole in range(arity)})
        term = _applied(filled, arguments[arity:])
