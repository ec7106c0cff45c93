"""The file by which others find a ward's keeper, and learn that it sleeps without waking it.

The keeper holds a lock on it. So the kernel says whether that still runs, and under which pid.
"""

import fcntl
import os
import struct
from contextlib import suppress

NAME = "keeper"

_LOCK = struct.Struct("hhqqi4x")
_WIDTH = 24  # bytes, so that one write replaces the text


class PidFile:
    def __init__(self, folder: str) -> None:
        self._folder, self._file = folder, os.path.join(folder, NAME)
        self._descriptor: int | None = None

    def write(self, asleep_at: int | None = None) -> None:
        """Say that the ward is awake, or after which event it fell asleep."""
        with suppress(OSError):  # a full disk must not stop a mount
            descriptor = self._ours() or self._make()
            os.pwrite(descriptor, f"{asleep_at or 0:<{_WIDTH}}".encode(), 0)

    def remove(self) -> None:
        with suppress(OSError):
            if self._ours():
                os.unlink(self._file)

    def _ours(self) -> int | None:
        with suppress(FileNotFoundError):
            if self._descriptor and os.path.samestat(
                os.fstat(self._descriptor), os.lstat(self._file)
            ):
                return self._descriptor
        return None

    def _make(self) -> int:
        """Make it anew, for those who may use the control socket and no others."""
        with suppress(FileNotFoundError):
            os.unlink(self._file)
        old = self._descriptor
        self._descriptor = made = os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        if old:
            os.close(old)
        fcntl.lockf(made, fcntl.LOCK_EX | fcntl.LOCK_NB)
        door = os.stat(os.path.join(self._folder, "control.sock"))
        if door.st_mode & 0o040:
            os.fchown(made, -1, door.st_gid)
            os.fchmod(made, 0o640)
        return made


def read(folder: str | os.PathLike[str]) -> tuple[int, int | None] | None:
    """The keeper's pid, which is 0 in another namespace, and the event at which it sleeps."""
    with suppress(OSError, ValueError), open(os.path.join(folder, NAME), "rb") as file:
        wanted = _LOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
        kind, *_, pid = _LOCK.unpack(fcntl.fcntl(file, fcntl.F_GETLK, wanted))
        if kind != fcntl.F_UNLCK:
            return pid, int(file.read(_WIDTH) or 0) or None
    return None
