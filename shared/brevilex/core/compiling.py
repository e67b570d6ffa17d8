"""Tell people that kernels are being compiled. Asking does not import numba."""

import functools
import logging

_underway: set[object] = set()


def is_compiling() -> bool:
    return bool(_underway)


def begin(kernel: object) -> None:
    say_once("Compiling inner loops. This takes up to half a minute, and only the first time.")
    _underway.add(kernel)


def end(kernel: object) -> None:
    _underway.discard(kernel)


@functools.cache
def say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
