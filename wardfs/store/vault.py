"""The folder of plain files behind the mount.

Every path is walked from the vault's own descriptor, one folder at a time and never through a
link, so nothing that is planted in the vault can lead the daemon out of it.
"""

import ctypes
import errno
import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wardfs import paths

_STEP = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_RENAME_EXCHANGE = 2
_libc = ctypes.CDLL(None, use_errno=True)

Stamp = tuple[int, int, int, int]


def stamp_of(found: os.stat_result) -> Stamp:
    """Changes whenever the file does: ctime cannot be set back, as size and mtime can."""
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


class Vault:
    def __init__(self, location: Path) -> None:
        self.location = location
        self._top = os.open(location, _STEP)

    def close(self) -> None:
        os.close(self._top)

    @contextmanager
    def at(self, path: str) -> Iterator[tuple[int, bytes]]:
        """The descriptor of the folder that holds `path`, and the name in it."""
        *folders, name = paths.encode(path).split(b"/")
        folder = self._top
        try:
            for step in folders:
                outer, folder = folder, os.open(step, _STEP, dir_fd=folder)
                if outer != self._top:
                    os.close(outer)
            yield folder, name or b"."
        finally:
            if folder != self._top:
                os.close(folder)

    def open(self, path: str, flags: int, mode: int = 0o600) -> int:
        with self.at(path) as (folder, name):
            # O_NONBLOCK: a FIFO put in a file's place must not stall the daemon.
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=folder)

    @contextmanager
    def opened(self, path: str, flags: int) -> Iterator[int]:
        descriptor = self.open(path, flags)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def pinned(self, path: str) -> Iterator[str]:
        """A name for exactly this inode, for the calls that take no folder descriptor."""
        with self.opened(path, os.O_PATH) as descriptor:
            yield f"/proc/self/fd/{descriptor}"

    def lstat(self, path: str) -> os.stat_result | None:
        try:
            with self.at(path) as (folder, name):
                return os.lstat(name, dir_fd=folder)
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise

    def read(self, path: str, limit: int) -> bytes:
        """At most `limit` bytes, leaving the access time alone where that is allowed."""
        with self.opened(path, os.O_RDONLY) as descriptor:
            found = os.fstat(descriptor)
            if not stat.S_ISREG(found.st_mode):
                raise OSError(errno.EINVAL, "not a regular file", path)
            with suppress(PermissionError):
                fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_NOATIME)
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(min(limit, found.st_size))

    def names(self, folder: str) -> list[str]:
        try:
            with self.opened(folder, os.O_RDONLY | os.O_DIRECTORY) as descriptor:
                return [paths.decode(os.fsencode(name)) for name in os.listdir(descriptor)]
        except OSError as error:
            if error.errno in _ABSENT:
                return []
            raise

    def walk(
        self, top: str, descend: Callable[[str], bool]
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Everything below `top`, entering only the folders that `descend` accepts."""
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            for name in sorted(self.names(folder)):
                path = paths.join(folder, name)
                if (found := self.lstat(path)) is not None:
                    yield path, found
                    if stat.S_ISDIR(found.st_mode) and descend(path):
                        waiting.append(path)

    def rename(self, source: str, target: str, *, exchange: bool = False) -> None:
        with self.at(source) as (old_folder, old), self.at(target) as (new_folder, new):
            if not exchange:
                os.rename(old, new, src_dir_fd=old_folder, dst_dir_fd=new_folder)
            elif _libc.renameat2(old_folder, old, new_folder, new, _RENAME_EXCHANGE):
                raise OSError(code := ctypes.get_errno(), os.strerror(code), source)

    def sync(self, path: str) -> None:
        try:
            with self.opened(path, os.O_RDONLY) as descriptor:
                os.fsync(descriptor)
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
