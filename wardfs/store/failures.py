"""What a failure of SQLite or of the disk means, in our errors."""

import errno
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wardfs import disk
from wardfs.errors import DiskFull, StoreBroken, StoreReadOnly, Unwritable, WardError

log = logging.getLogger(__name__)

# What the store's code raises when a column holds something of another type.
NONSENSE = (TypeError, ValueError, KeyError, AttributeError, OverflowError, RecursionError)
WAY_BACK = (
    "Check the disk, or put back a backup of that folder. Your files are also in the `vault` "
    "folder beside it, from which the owner can make a new store with `wardfs rebuild`."
)

_ROOM = 1 << 20
_OF_THE_DISK = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_NOT_ALLOWED = (errno.EROFS, errno.EACCES, errno.EPERM)


class Unsaved(Unwritable):
    """The open store has lost its files, and only the daemon still holds it."""


def is_the_disks(error: Exception) -> bool:
    return code_of(error) in (*_OF_THE_DISK, sqlite3.SQLITE_FULL)


def has_room(file: Path, wanted: int = _ROOM) -> bool:
    try:
        space = os.statvfs(file.parent)
    except OSError:
        return True
    has_inodes = space.f_favail > 0 or not space.f_files
    return has_inodes and space.f_bavail * space.f_frsize >= wanted


def explain(file: Path, cause: Exception | str) -> WardError:
    code, number = code_of(cause), getattr(cause, "errno", None)
    if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT):
        return _full(file)
    if code == sqlite3.SQLITE_BUSY:
        return Unwritable(f"The store {file} is locked by another program. End that, and retry.")
    is_missing = code == sqlite3.SQLITE_CANTOPEN and not os.path.lexists(file)
    if code == sqlite3.SQLITE_CORRUPT and (failed := _probe(file.parent)):
        return explain(file, failed)  # SQLite takes a read that fails for damage
    if is_missing or not (number or code in _OF_THE_DISK):
        why = "it is missing" if is_missing else cause
        return StoreBroken(f"The store {file} cannot be used: {why}. {WAY_BACK}")
    if code == sqlite3.SQLITE_READONLY or number in _NOT_ALLOWED or _is_locked(file):
        return StoreReadOnly(
            f"The store {file} is read-only, so no guarded file can change. "
            "Make its disk and its folder writable, then unmount the ward and mount it again."
        )
    if code and not has_room(file):  # SQLite says "full" for only some of its writes
        return _full(file)
    return Unwritable(
        f"The disk that holds {file} has failed: {getattr(cause, 'strerror', cause)}. "
        "Copy the ward's files out, and check the disk."
    )


def _full(file: Path) -> DiskFull:
    return DiskFull(f"The disk that holds {file} is full. Free some space, and retry.")


def code_of(cause: Exception | str) -> int:
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF


def _probe(folder: Path) -> OSError | None:
    try:
        disk.sync_folder(folder)
    except OSError as error:
        return error
    return None


def _is_locked(file: Path) -> bool:
    refused = (each for each in (file, file.parent) if os.path.lexists(each))
    return not all(os.access(each, os.W_OK, effective_ids=True) for each in refused)


@contextmanager
def logged(failure: str) -> Iterator[None]:
    """Log a failure, and go on: with a full disk a ward still mounts, serves and stops."""
    try:
        yield
    except (WardError, OSError) as error:
        log.error("%s: %s", failure, error)
