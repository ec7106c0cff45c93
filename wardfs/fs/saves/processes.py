"""What /proc says of a writer that FUSE does not: whether it holds a lock, and how it is dying.

Each answer only chooses when a save is judged, or tightens its verdict. For a process that the
daemon may not look into, or cannot see, there are no locks and no deaths.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice

from wardfs.fs.callers import read_text, status_of

_MOST_DESCRIPTORS = 1024
_MOST_PROCESSES = 4096
_PF_SIGNALED = 0x400
_FLAGS, _EXIT_CODE = 6, 49  # fields of /proc/PID/stat, counted from the one after the name
_SIGNAL = 0x7F


def locking_descriptors(pid: int, inode: int) -> set[str]:
    """The descriptors by which the process has a lock of any kind on the file.

    /proc/locks would be simpler, but each look at it waits some ten milliseconds.
    """
    numbers = _names(f"/proc/{pid}/fdinfo")[:_MOST_DESCRIPTORS]
    return {number for number in numbers if is_locking(pid, number, inode)}


def is_locking(pid: int, descriptor: str, inode: int) -> bool:
    said = read_text(f"/proc/{pid}/fdinfo/{descriptor}")
    return "lock:" in said and re.search(rf"(?m)^lock:.* \w+:\w+:{inode} ", said) is not None


def is_being_killed(opener: int) -> bool:
    """During a `flush`: is a signal ending the process that opened the file, or a descendant?

    A flush does not say whose it is, and a shell opens the file that its command writes. If the
    opener is gone, its children are orphans, and could be any process.
    """
    if not opener:
        return False
    has_ended = status_of(opener).get("State", "Z")[0] == "Z"
    everyone = (int(name) for name in (_names("/proc") if has_ended else ()) if name.isdigit())
    suspects = islice(everyone if has_ended else _family(opener), _MOST_PROCESSES)
    return any(_is_closing_all(pid) and _was_signalled(pid) for pid in suspects)


def _family(pid: int) -> Iterator[int]:
    waiting = [pid]
    while waiting:
        yield (pid := waiting.pop())
        for thread in _names(f"/proc/{pid}/task"):
            waiting += map(int, read_text(f"/proc/{pid}/task/{thread}/children", 1 << 16).split())


def _is_closing_all(pid: int) -> bool:
    """Has every thread let go of its descriptors, while one has not finished closing them?

    Only then is `stat` safe to read. It waits for an exec, which may be waiting for this daemon.
    """
    if status_of(pid).get("FDSize") != "0":
        return False
    threads = [status_of(int(thread)) for thread in _names(f"/proc/{pid}/task")]
    is_alive = any(each.get("State", "Z")[0] not in "ZX" for each in threads)
    return is_alive and all(each.get("FDSize", "0") == "0" for each in threads)


def _was_signalled(pid: int) -> bool:
    """Did a signal end it? The exit code is exact. Another thread's `exit` sets the flag too."""
    fields = read_text(f"/proc/{pid}/stat", 4096).rpartition(")")[2].split()
    if len(fields) <= _EXIT_CODE:
        return False
    try:
        os.readlink(f"/proc/{pid}/ns/user")  # it takes the same right as seeing the exit code
    except OSError:
        return bool(int(fields[_FLAGS]) & _PF_SIGNALED)
    return bool(int(fields[_EXIT_CODE]) & _SIGNAL)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
