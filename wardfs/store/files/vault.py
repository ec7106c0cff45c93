"""The folder of plain files behind the mount.

Every path is walked from the vault's own descriptor, one folder at a time and never through a
link, so nothing that is planted in the vault can lead the daemon out of it.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from wardfs import disk, libc, meanwhile, paths

_STEP = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_RENAME_EXCHANGE = 2
_IS_UTF8 = sys.getfilesystemencoding() == "utf-8"

Stamp = tuple[int, int, int, int]


def stamp_of(found: os.stat_result) -> Stamp:
    """A mark that changes whenever the file does: ctime cannot be set back, as mtime can."""
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def is_kind(found: os.stat_result, *, is_link: bool) -> bool:
    """Is it a symlink or else a regular file, as a surface should be?"""
    return stat.S_ISLNK(found.st_mode) if is_link else stat.S_ISREG(found.st_mode)


class Vault:
    def __init__(self, location: Path) -> None:
        self.location = location
        self._top = os.open(location, _STEP)

    def reopen(self) -> bool:
        """Move to the folder that is now at `location`, or make it. False if it is the same."""
        was = os.fstat(self._top)
        if not os.path.lexists(self.location):
            self.location.mkdir(stat.S_IMODE(was.st_mode))
            with suppress(PermissionError):
                os.chown(self.location, was.st_uid, was.st_gid)
        elif os.path.samestat(os.lstat(self.location), was):
            return False
        old, self._top = self._top, os.open(self.location, _STEP)
        os.close(old)
        return True

    def close(self) -> None:
        os.close(self._top)

    def _enter(self, path: str) -> tuple[int, bytes]:
        *folders, name = paths.encode(path).split(b"/")
        folder = top = self._top
        for step in folders:
            outer = folder
            try:
                folder = os.open(step, _STEP, dir_fd=outer)
            finally:
                if outer != top:
                    os.close(outer)
        return folder, name or b"."

    @contextmanager
    def at(self, path: str) -> Iterator[tuple[int, bytes]]:
        """The descriptor of the folder that holds `path`, and the name in it."""
        folder, name = self._enter(path)
        try:
            yield folder, name
        finally:
            if folder != self._top:
                os.close(folder)

    def open(self, path: str, flags: int, mode: int = 0o600) -> int:
        folder, name = self._enter(path)
        try:
            # O_NONBLOCK: a FIFO put in a file's place must not stall the daemon.
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode, dir_fd=folder)
        finally:
            if folder != self._top:
                os.close(folder)

    def opened(self, path: str, flags: int) -> AbstractContextManager[int]:
        return disk.closed_after(self.open(path, flags))

    @contextmanager
    def pinned(self, path: str) -> Iterator[str]:
        """A name for exactly this inode, for the calls that take no folder descriptor."""
        with self.opened(path, os.O_PATH) as descriptor:
            yield f"/proc/self/fd/{descriptor}"

    def lstat(self, path: str) -> os.stat_result | None:
        folder = self._top
        try:
            folder, name = self._enter(path)
            return os.lstat(name, dir_fd=folder)
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise
        finally:
            if folder != self._top:
                os.close(folder)

    def read(self, path: str, limit: int, *, is_link: bool = False) -> bytes:
        """Read at most `limit` bytes of a file, or with `is_link` of a symlink's target.

        A file's access time is left alone where that is allowed.
        """
        if is_link:
            with self.at(path) as (folder, name):
                return os.readlink(name, dir_fd=folder)[:limit]
        try:
            descriptor = self.open(path, os.O_RDONLY | os.O_NOATIME)
        except PermissionError:
            descriptor = self.open(path, os.O_RDONLY)
        with disk.closed_after(descriptor):
            found = os.fstat(descriptor)
            if not stat.S_ISREG(found.st_mode):
                raise OSError(errno.EINVAL, "not a regular file", path)
            data, wanted = b"", min(limit, found.st_size)
            while (left := wanted - len(data)) and (
                more := meanwhile.aside(left, partial(os.read, descriptor, left))
            ):
                data += more
            return data

    def names(self, folder: str) -> list[str]:
        try:
            descriptor = self.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            if error.errno in _ABSENT:
                return []
            raise
        with disk.closed_after(descriptor):
            names = os.listdir(descriptor)
        return names if _IS_UTF8 else [paths.decode(os.fsencode(name)) for name in names]

    def walk(
        self, top: str, descend: Callable[[str], bool], skip: Callable[[str], object] | None = None
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Everything below `top`, entering only the folders that `descend` accepts."""
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            for name in sorted(self.names(folder)):
                path = paths.join(folder, name)
                if not (skip and skip(path)) and (found := self.lstat(path)) is not None:
                    yield path, found
                    if stat.S_ISDIR(found.st_mode) and descend(path):
                        waiting.append(path)

    def rename(self, source: str, target: str, *, exchange: bool = False) -> None:
        with self.at(source) as (old_folder, old), self.at(target) as (new_folder, new):
            if not exchange:
                os.rename(old, new, src_dir_fd=old_folder, dst_dir_fd=new_folder)
            else:
                names = (old_folder, old, new_folder, new)
                libc.call("renameat2", *names, _RENAME_EXCHANGE, path=source)

    def sync(self, path: str) -> None:
        try:
            with self.opened(path, os.O_RDONLY) as descriptor:
                os.fsync(descriptor)
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
