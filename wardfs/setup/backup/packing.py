"""Copies files that may be changing into a backup.

They go in by the time of their last change, so the busy ones are at the end. To catch up, the
archive is cut back to the first file that has changed since, and written on from there.
"""

import errno
import os
import stat
import tarfile
from contextlib import suppress
from typing import IO

from wardfs import paths
from wardfs.errors import BadInput
from wardfs.setup import transfer
from wardfs.setup.backup import archive
from wardfs.setup.transfer import OnBytes
from wardfs.store.files.vault import Vault, stamp_of

Scan = dict[str, os.stat_result]

UNREADABLE = "this user may not read it"
_LONGEST_PATH = 3500  # bytes: room is left for the folder that it is recovered in
_CHANGED = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO, errno.EISDIR)
_KINDS = {
    stat.S_IFREG: tarfile.REGTYPE,
    stat.S_IFDIR: tarfile.DIRTYPE,
    stat.S_IFLNK: tarfile.SYMTYPE,
    stat.S_IFIFO: tarfile.FIFOTYPE,
}


class Packer:
    """Writes the state folder to a backup. It follows no link, whatever the familiar does."""

    def __init__(self, state: Vault, out: IO[bytes]) -> None:
        self._state = state
        self._out = out
        self._written: list[tuple[str, os.stat_result, int]] = []  # with the offset of each
        self._inodes: dict[tuple[int, int], tuple[str, int]] = {}  # its first name, and offset
        self.missed: set[str] = set()  # gone, or something else, by the time it was opened
        self.left_out: dict[str, str] = {}

    def scan(self) -> Scan:
        found: Scan = {}
        self.left_out = {}
        for tree in archive.TREES:
            if (top := self._state.lstat(tree)) is None:
                continue
            found[tree] = top
            for path, its in self._state.walk(tree, found.__contains__):
                if why := self._unfit(path, its):
                    self.left_out[path] = why
                else:
                    found[path] = its
        return found

    def catch_up(self, scan: Scan, on_bytes: OnBytes) -> None:
        keep = 0
        for path, found, offset in self._written:
            if path in self.missed or not is_same(found, scan.get(path)):
                self._out.truncate(self._out.seek(offset))
                self._inodes = {k: first for k, first in self._inodes.items() if first[1] < offset}
                break
            keep += 1
        del self._written[keep:]
        self.missed = set()
        done = {path for path, _, _ in self._written}
        on_bytes(sum(transfer.weight(scan[path]) for path in done))
        for path in sorted(scan.keys() - done, key=lambda each: _order(each, scan[each])):
            self._written.append((path, scan[path], self._out.tell()))
            self._add(path, scan[path], on_bytes)

    def _unfit(self, path: str, found: os.stat_result) -> str | None:
        if stat.S_IFMT(found.st_mode) not in _KINDS:
            return "it is a socket or a device"
        try:
            paths.checked(path.partition("/")[2])
        except BadInput:
            return "a ward cannot have that name"
        if len(paths.encode(path)) > _LONGEST_PATH:
            return "its path is too long"
        wanted = {stat.S_IFREG: os.R_OK, stat.S_IFDIR: os.R_OK | os.X_OK}
        if access := wanted.get(stat.S_IFMT(found.st_mode)):
            with suppress(OSError), self._state.pinned(path) as name:
                return None if os.access(name, access) else UNREADABLE
        return None

    def _add(self, path: str, found: os.stat_result, on_bytes: OnBytes) -> None:
        member = archive.describe(path, _KINDS[stat.S_IFMT(found.st_mode)], found)
        inode, start = (found.st_dev, found.st_ino), self._out.tell()
        try:
            if member.isreg() and found.st_nlink > 1 and inode in self._inodes:
                member.type, member.linkname = tarfile.LNKTYPE, self._inodes[inode][0]
            elif member.issym():
                with self._state.at(path) as (folder, name):
                    member.linkname = paths.decode(os.readlink(name, dir_fd=folder))
            elif member.isdir():
                with suppress(OSError), self._state.opened(path, os.O_RDONLY) as descriptor:
                    archive.add_xattrs(member, descriptor)
            if member.isreg():
                self.add_file(member, self._state.open(path, os.O_RDONLY), on_bytes)
                if found.st_nlink > 1:
                    self._inodes[inode] = path, start
            else:
                self._out.write(archive.header(member))
        except OSError as error:
            if error.errno not in _CHANGED:
                raise
            self._out.truncate(self._out.seek(start))
            self.missed.add(path)
        on_bytes(4096)

    def add_file(self, member: tarfile.TarInfo, descriptor: int, on_bytes: OnBytes) -> None:
        """Write an open file to the backup, and close the descriptor."""
        out, start, copied = self._out, self._out.tell(), 0
        if not stat.S_ISREG((found := os.fstat(descriptor)).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "not a regular file", member.name)
        with open(descriptor, "rb") as source:
            with suppress(OSError):  # a filesystem that has none
                archive.add_xattrs(member, descriptor)
            archive.set_size(member, found.st_size)
            out.write(archive.header(member))
            for chunk in archive.chunks(source, found.st_size):
                copied += out.write(chunk)
                on_bytes(len(chunk))
        out.write(archive.padding(copied))
        if copied != found.st_size:
            archive.set_size(member, copied)
            out.seek(start)
            out.write(archive.header(member))
            out.seek(0, os.SEEK_END)


def is_same(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    return one is not None and other is not None and stamp_of(one) == stamp_of(other)


def _order(path: str, found: os.stat_result) -> tuple[bool, int, str]:
    """A sort key. Folders go last: any temp file changes one, and they are cheap to write again."""
    return stat.S_ISDIR(found.st_mode), found.st_ctime_ns, path
