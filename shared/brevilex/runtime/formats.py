"""Every record in a store starts with a line that gives its format, such as `brevilex 1`."""

import re

from brevilex.core.errors import ServerError

FORMAT = 1
_STAMP = re.compile(rb"brevilex (\d{1,9})\n")


class FormatError(ServerError):
    """The record at `key` cannot be read by this version, which must leave it as it is."""

    key = ""


def stamped(content: bytes) -> bytes:
    return b"brevilex %d\n%b" % (FORMAT, content)


def unstamped(stored: bytes, key: str) -> bytes:
    if not (stamp := _STAMP.match(stored)):
        error = FormatError(f"The store's record {key} is damaged, or not from Brevilex.")
    elif int(stamp[1]) > FORMAT:
        error = FormatError(
            f"The store's record {key} has format {int(stamp[1])}, and this Brevilex knows only up to format "
            f"{FORMAT}. The record is kept. Upgrade Brevilex to use it."
        )
    else:
        return stored[stamp.end() :]
    error.key = key
    raise error
