"""Calls into the C library that Python's `os` lacks, on every build or only on some."""

import ctypes
import os

_LIBRARY = ctypes.CDLL(None, use_errno=True)
_SET_DUMPABLE = 4
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # the same on every architecture
_CLOSE_ON_EXEC = 1


def call(name: str, *arguments: int | bytes | None, path: str | None = None) -> int:
    """Call a function. If it fails, raise an OSError that names `path`, or else the function."""
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := getattr(_LIBRARY, name)(*wide)) < 0:
        cause = os.strerror(code := ctypes.get_errno())
        raise OSError(code, cause, path) if path else OSError(code, f"{name}: {cause}")
    return int(result)


def pidfd_open(pid: int) -> int:
    """A descriptor for the process, which becomes readable when that ends."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def pidfd_send_signal(pidfd: int, number: int) -> None:
    call("syscall", _PIDFD_SEND_SIGNAL, pidfd, number, None, 0)


def memory_file(name: str) -> int:
    return call("memfd_create", name.encode(), _CLOSE_ON_EXEC)


def hide_memory() -> None:
    """Keep the same user's other processes out of our memory and of /proc/PID/fd."""
    call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)
