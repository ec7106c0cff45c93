"""Calls into the C library that Python's `os` lacks."""

import ctypes
import os

_LIBRARY = ctypes.CDLL(None, use_errno=True)
_SET_DUMPABLE = 4


def call(name: str, *arguments: int | bytes | None, path: str | None = None) -> int:
    """Call a function. If it fails, raise an OSError that names `path`, or else the function."""
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := getattr(_LIBRARY, name)(*wide)) < 0:
        cause = os.strerror(code := ctypes.get_errno())
        raise OSError(code, cause, path) if path else OSError(code, f"{name}: {cause}")
    return int(result)


def hide_memory() -> None:
    """Keep the same user's other processes out of our memory and of /proc/PID/fd."""
    call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
