"""Tell people that kernels are being compiled. Listening does not import numba."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[], None]] = []


@contextmanager
def on_compiling(listener: Callable[[], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce() -> None:
    say_once("Compiling inner loops. This takes up to half a minute, and only the first time.")
    for listener in _listeners.copy():
        listener()


@functools.cache
def say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
