"""A copy of a store: taken by another process while the daemon writes, and checked on arrival."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import zstandard

from wardfs import paths
from wardfs.errors import DiskFull, Refused, StoreBroken
from wardfs.store.database import connect
from wardfs.store.modes import LINK_MODE
from wardfs.store.schema import APPLICATION_ID, FORMAT, STEPS

DATABASE = "store.db"
KEY = "ledger.key"

_PATHS = ("surfaces", "versions", "tensions", "peaks", "proposed_edits", "proposals")
_MODES = ("surfaces", "versions", "proposed_edits")


class PruneUnfinished(Refused):
    """The store still holds text that is to be erased."""


class Snapshot:
    """The store at one instant, as a reader of its log sees it. It holds no writer up."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def take(self) -> set[str]:
        """Move on to the present. Returns the paths that are guarded then."""
        self._sql.rollback()
        self._sql.execute("BEGIN")
        return {paths.decode(path) for (path,) in self._sql.execute("SELECT path FROM surfaces")}

    def save(self, file: Path) -> None:
        if self._sql.execute("SELECT 1 FROM meta WHERE key = 'unerased'").fetchall():
            raise PruneUnfinished(
                "No backup was made: a prune has not finished, and its text would be copied too. "
                "Wait for it, or run it again."
            )
        with closing(sqlite3.connect(file)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            self._sql.backup(copy)


@contextmanager
def _connected(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect(file, patience=30)) as sql:
            yield sql
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise DiskFull("The disk is full. Free some space.") from error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise Refused(
                "The store is locked, as it is by a daemon that started on a full disk. "
                "Unmount the ward, and try again."
            ) from error
        raise StoreBroken(f"The store cannot be copied or read: {error}.") from error


@contextmanager
def of(folder: Path) -> Iterator[Snapshot]:
    with _connected(folder / DATABASE) as sql:
        yield Snapshot(sql)


def admit(folder: Path, owner: tuple[int, int] | None) -> None:
    """Make a stranger's database safe to open as a `Store`, and fit for its new place."""
    with _connected(folder / DATABASE) as sql:
        found = _check_shape(sql)
        _check_paths(sql)
        _check_sizes(sql)
        sql.execute("PRAGMA journal_mode = WAL")
        sql.execute("BEGIN")
        # They tell of the old vault. The new one is brought up to the database as a whole.
        sql.execute("DELETE FROM unsettled")
        sql.execute("DELETE FROM unsettled_moves")
        for table in _MODES:
            is_odd = f"mode & ~{0o1777} AND mode != {LINK_MODE}"
            sql.execute(f"UPDATE {table} SET mode = mode & {0o1777} WHERE {is_odd}")
        if owner:
            sql.execute("UPDATE surfaces SET uid = ?, gid = ?", owner)
        if found >= 2:  # the time spent in a backup is no part of a veto window
            sql.execute("UPDATE windows SET boot = ''")
        sql.execute("COMMIT")


def _check_shape(sql: sqlite3.Connection) -> int:
    """Require exactly our tables: a trigger or a view could undo any check that follows."""
    (found,) = sql.execute("PRAGMA user_version").fetchone()
    if sql.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,) or found < 1:
        raise StoreBroken("Its database is not a wardfs store.")
    if found > FORMAT:
        raise StoreBroken(
            f"Its store has format {found}, and this wardfs reads format {FORMAT}. Upgrade wardfs."
        )
    query = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript("".join(STEPS[:found]))
        if sql.execute(query).fetchall() != model.execute(query).fetchall():
            raise StoreBroken(f"The tables of its store are not those of format {found}.")
    if (said := sql.execute("PRAGMA integrity_check(1)").fetchone()) != ("ok",):
        raise StoreBroken(f"Its store is damaged: {said[0]}.")
    return int(found)


def _check_paths(sql: sqlite3.Connection) -> None:
    for table in _PATHS:
        for (path,) in sql.execute(f"SELECT DISTINCT path FROM {table}"):
            if path or table != "proposals":  # a proposal may be for the top folder
                paths.checked(paths.decode(path))
    for (move,) in sql.execute("SELECT move FROM proposals WHERE move IS NOT NULL"):
        for path in json.loads(move)[:2]:
            paths.checked(path)


def _check_sizes(sql: sqlite3.Connection) -> None:
    """Refuse a version too large for memory: a little Zstandard can stand for very much."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    query = "SELECT head, tail, packed, substr(data, 1, 18) FROM contents"
    for head, tail, packed, start in sql.execute(query):
        try:
            length = zstandard.frame_content_size(start) if packed else 0
        except zstandard.ZstdError:
            continue  # it cannot be unpacked either, which `verify` reports
        if min(head, tail) < 0 or head + tail + length > memory // 4:
            raise StoreBroken("Its store holds a version that is too large for this machine.")
