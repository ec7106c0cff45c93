"""Keeps the vault's plain files equal to what is committed.

The vault follows the database and is never ahead of it. A path stays *unsettled* from its commit
until its vault file is on disk, so that recovery knows which differences a crash can explain.
"""

import itertools
import logging
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from wardfs import meanwhile, paths
from wardfs.store.catalog import Surface
from wardfs.store.database import Database
from wardfs.store.files.vault import Stamp, Vault, is_kind, stamp_of
from wardfs.store.permit import Move
from wardfs.text import Bytes

log = logging.getLogger(__name__)


class Mirror:
    def __init__(self, db: Database, vault: Vault, folder: Path) -> None:
        self._db = db
        self._vault = vault
        self._spool = folder / "spool"
        self._serial = itertools.count()
        self._stamps: dict[str, Stamp] = {}
        self.unsettled: set[str] = set()
        self.behind: set[str] = set()  # committed, but the vault could not take it yet
        self._spool.mkdir(mode=0o700, exist_ok=True)
        for leftover in self._spool.iterdir():
            leftover.unlink()

    def is_untouched(self, path: str) -> bool:
        """Is this still the very file that we last wrote or checked?"""
        if path in self.behind:
            return True
        try:
            found = self._vault.lstat(path)
        except PermissionError:
            return False
        return found is not None and stamp_of(found) == self._stamps.get(path)

    def accept(self, path: str, found: os.stat_result) -> None:
        self._stamps[path] = stamp_of(found)

    def forget(self, path: str) -> None:
        self._stamps.pop(path, None)

    def inode(self, path: str) -> int:
        return self._stamps[path][0] if path in self._stamps else 0

    def announce(self, path: str, version: int) -> None:
        """Note, inside the commit, that the vault may lag behind as far as this version."""
        self._db.rows("INSERT OR IGNORE INTO unsettled VALUES (?, ?)", paths.encode(path), version)

    def announce_move(self, move: Move) -> None:
        if (found := self._vault.lstat(move.source)) is not None:
            names = paths.encode(move.source), paths.encode(move.target)
            self._db.rows(
                "INSERT INTO unsettled_moves VALUES (?, ?, ?, ?)",
                *(*names, move.exchange, str(stamp_of(found))),
            )

    def prepare(self, data: Bytes, *, is_link: bool = False) -> Path:
        """Write a new vault file to the side, so that a full disk stops a commit beforehand."""
        spooled = self._spool / str(next(self._serial))
        try:
            if is_link:
                os.symlink(bytes(data), spooled)
            else:
                meanwhile.aside(len(data), partial(spooled.write_bytes, data))
        except OSError:
            spooled.unlink(missing_ok=True)
            raise
        return spooled

    def install(self, surface: Surface, spooled: Path, *, has_xattrs: bool = False) -> None:
        """Put a spooled file in place, as a new inode that no older descriptor or link reaches."""
        path = surface.path
        if not (has_xattrs or surface.is_link):
            self._copy_xattrs(path, spooled)
        _set_metadata(spooled, surface)
        self.make_folders(path, surface.uid, surface.gid)
        with self.writable_folder(path) as (folder, name):
            os.rename(spooled, name, dst_dir_fd=folder)
            self.accept(path, os.lstat(name, dir_fd=folder))

    def write(self, surface: Surface, data: Bytes) -> None:
        self.install(surface, self.prepare(data, is_link=surface.is_link))

    def append(self, surface: Surface, data: bytes) -> bool:
        """Append to a vault file. False if it must be written whole instead."""
        if surface.path in self.behind or not surface.mode & stat.S_IWUSR:
            return False
        with self._vault.opened(surface.path, os.O_WRONLY | os.O_APPEND) as descriptor:
            found = os.fstat(descriptor)
            if found.st_nlink != 1 or found.st_size != surface.size - len(data):
                return False
            if os.write(descriptor, data) != len(data):
                return False
            os.utime(descriptor, ns=(surface.atime, surface.mtime))
            self.accept(surface.path, os.fstat(descriptor))
        return True

    def restat(self, surface: Surface) -> None:
        with self._vault.pinned(surface.path) as file:
            _set_metadata(file, surface)
            self.accept(surface.path, os.stat(file))

    def prepare_xattr(self, path: str, spooled: Path, name: bytes, value: bytes | None) -> None:
        """Give a spooled file the attributes of the vault's, with one of them set or removed."""
        self._copy_xattrs(path, spooled)
        if value is None:
            os.removexattr(spooled, name)
        else:
            os.setxattr(spooled, name, value)

    def _copy_xattrs(self, path: str, spooled: Path) -> None:
        with suppress(OSError), self._vault.pinned(path) as old:
            for attribute in set(os.listxattr(old)) - {"security.capability"}:
                with suppress(OSError):
                    os.setxattr(spooled, attribute, os.getxattr(old, attribute))

    def move(self, source: str, target: str, exchange: bool) -> None:
        try:
            self._vault.rename(source, target, exchange=exchange)
        except OSError as error:
            # The surfaces are written under their new names all the same.
            log.warning("The free files of %r stay there, not at %r: %s", source, target, error)

    def sync_names(self, *names: str) -> None:
        """Put these, and the way to them, on disk."""
        for each in {"", *names}.union(*map(paths.folders_of, names)):
            found = self._vault.lstat(each)
            if found and (stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode)):
                with suppress(PermissionError):
                    self._vault.sync(each)

    def remove(self, path: str, *, is_link: bool | None = None) -> None:
        """Remove a file or a symlink. Give its kind if a free file may have taken its place."""
        self.forget(path)
        found, kinds = self._vault.lstat(path), (False, True) if is_link is None else (is_link,)
        if found is not None and any(is_kind(found, is_link=each) for each in kinds):
            with self.writable_folder(path) as (folder, name):
                os.unlink(name, dir_fd=folder)

    def remove_folder(self, path: str) -> None:
        with self.writable_folder(path) as (folder, name):
            os.rmdir(name, dir_fd=folder)

    def make_folders(self, path: str, uid: int, gid: int) -> None:
        for each in reversed(list(paths.folders_of(path))):
            if self._vault.lstat(each) is None:
                with self.writable_folder(each) as (folder, name):
                    os.mkdir(name, 0o755, dir_fd=folder)
                    with suppress(PermissionError):
                        os.chown(name, uid, gid, dir_fd=folder, follow_symlinks=False)

    def set_aside(self, path: str) -> Path | None:
        """Take what stands at `path`, or in the way to it, out of the vault, and keep it."""
        for each in (*reversed(list(paths.folders_of(path))), path):
            found = self._vault.lstat(each)
            if found is not None and (each == path or not stat.S_ISDIR(found.st_mode)):
                with self.writable_folder(each) as (folder, name):
                    kept = new_box(self._spool.parent) / os.fsdecode(name)
                    os.rename(name, kept, src_dir_fd=folder)
                return kept
        return None

    @contextmanager
    def following(self, path: str) -> Iterator[None]:
        """Catch up later with a vault that fails here: the commit stands whatever happens."""
        self.unsettled.add(path)
        try:
            yield
        except OSError as error:
            if path not in self.behind:
                log.warning("%r is committed, but its vault file is behind: %s", path, error)
            self.behind.add(path)
        else:
            self.behind.discard(path)

    def settle(self) -> None:
        written = self.unsettled - self.behind
        if not written:
            return
        names = written.union([""], *map(paths.folders_of, written))
        try:
            with meanwhile.reads_served():
                meanwhile.aside(meanwhile.LARGE, lambda: list(map(self._vault.sync, names)))
        except OSError:
            self.behind |= written  # a second sync would succeed, with the pages lost
            raise
        with self._db.transaction():
            for path in written:
                self._db.rows("DELETE FROM unsettled WHERE path = ?", paths.encode(path))
            self._db.rows("DELETE FROM unsettled_moves")
        self.unsettled -= written

    @contextmanager
    def writable_folder(self, path: str) -> Iterator[tuple[int, bytes]]:
        """Open a file's folder, writable for now: writing the file here means replacing it."""
        with self._vault.at(path) as (folder, name):
            mode = stat.S_IMODE(os.fstat(folder).st_mode)
            if mode & stat.S_IWUSR:
                yield folder, name
                return
            os.chmod(".", mode | stat.S_IWUSR, dir_fd=folder)
            try:
                yield folder, name
            finally:
                os.chmod(".", mode, dir_fd=folder)


def new_box(state: Path) -> Path:
    """Make a folder for files that are set aside, named after this moment."""
    (aside := state / "set-aside").mkdir(0o700, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=aside))


def _set_metadata(file: Path | str, surface: Surface) -> None:
    follows = not surface.is_link  # only a file is ever given by its name in /proc
    with suppress(PermissionError):
        os.chown(file, surface.uid, surface.gid, follow_symlinks=follows)
    if follows:
        os.chmod(file, surface.mode)
    os.utime(file, ns=(surface.atime, surface.mtime), follow_symlinks=follows)
