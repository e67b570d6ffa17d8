"""The one way in which hot loops are compiled and cached."""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from brevilex.core import compiling

_IMPORT = re.compile(r"^from (brevilex[\w.]*) import \(?\s*(\w+)", re.MULTILINE)


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with numba, cached on disk and free of the GIL, so that shards can run on threads."""
    if function is None:
        return functools.partial(kernel, **options)
    # Left as a call, fast math is optimised once in a fresh process and twice in a cached caller,
    # and the first run would round differently from later ones.
    inlined = {"forceinline": bool(options.get("fastmath"))}
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **inlined, **options})(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # numba tried the installation and the user's cache folder
        compiling.say_once("No folder can keep compiled code, so each run compiles it. Set NUMBA_CACHE_DIR.")
    return compiled


@functools.cache
def _fingerprint(module: str) -> str:
    """Of a module's source, and that of all the modules of ours that it imports."""
    sources: dict[str, str] = {}
    waiting = [module]
    for name in waiting:
        if name not in sources and (path := getattr(sys.modules.get(name), "__file__", None)):
            sources[name] = Path(path).read_text("utf-8")
            for origin, member in _IMPORT.findall(sources[name]):
                waiting += [origin, f"{origin}.{member}"]
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:16]


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        """numba watches only a kernel's own file, and would keep another's old constants after an upgrade."""
        super().__init__(function)
        self._filename_base += f"-{_fingerprint(function.__module__)}"


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, target: Any) -> Any:
        """numba would first import its whole compiler, which takes longer than a small job."""
        rtsys.initialize(target)
        with self._guard_against_spurious_io_errors():
            if (found := self._load_overload(signature, target)) is not None:
                return found
        compiling.begin(self)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        compiling.end(self)
        with contextlib.suppress(OSError):  # a full disk need not stop the run
            super().save_overload(signature, compiled)
