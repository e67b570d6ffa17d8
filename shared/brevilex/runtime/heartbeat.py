"""Give signs of life from a thread of their own."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from brevilex.runtime.store import StoreError

_LONGEST_PAUSE_SECONDS = 5


@contextlib.contextmanager
def heartbeat(beat: Callable[[], None]) -> Iterator[None]:
    """It beats often at first, for the progress bar of a short job."""
    ended, start = threading.Event(), time.monotonic()

    def repeat() -> None:
        while not ended.wait(min(0.1 + (time.monotonic() - start) / 20, _LONGEST_PAUSE_SECONDS)):
            with contextlib.suppress(StoreError):
                beat()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
