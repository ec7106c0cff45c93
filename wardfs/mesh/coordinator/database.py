"""The mesh's SQLite file. Threads share one connection; other processes may have their own."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wardfs import disk
from wardfs.errors import BadInput, DiskFull, StoreBroken, WardError
from wardfs.home import wait_for_lock
from wardfs.mesh.coordinator.schema import APPLICATION_ID, FORMAT, STEPS
from wardfs.sqlite import SqliteFile
from wardfs.text import visible

_PATIENCE = 30  # seconds, for another process's transaction


class MeshDatabase(SqliteFile):
    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        if not file.exists():
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            file.touch(0o600)
        try:
            self._sql = sqlite3.connect(
                file, _PATIENCE, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self.failure(error) from error
        self._sql.row_factory = sqlite3.Row
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.transaction(writes=False):
            found = self._format()
        self.rows("PRAGMA journal_mode = WAL")
        self.rows("PRAGMA synchronous = FULL")
        self.rows("PRAGMA wal_autocheckpoint = 4000")  # pages: most of them are the same few
        self.rows("PRAGMA secure_delete = ON")
        if found < FORMAT:
            with self.transaction():  # asked again, since another process may have been first
                for statement in "".join(STEPS[self._format() :]).split(";"):
                    self.rows(statement)
                self.rows(f"PRAGMA application_id = {APPLICATION_ID}")
                self.rows(f"PRAGMA user_version = {FORMAT}")

    def _format(self) -> int:
        is_empty = not self.value("SELECT count(*) FROM sqlite_master")
        if not is_empty and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise BadInput(f"{visible(str(self.file))} is not a mesh database. Name another file.")
        if (found := int(self.value("PRAGMA user_version"))) > FORMAT:
            raise StoreBroken(
                f"The mesh database {visible(str(self.file))} has format {found}, and this wardfs "
                f"reads format {FORMAT}. Upgrade wardfs; nothing was changed."
            )
        return found

    def failure(self, cause: Exception) -> WardError:
        name = visible(str(self.file))
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return DiskFull(f"The disk that holds {name} is full. Free some space, and retry.")
        return StoreBroken(
            f"The mesh database {name} cannot be used: {cause}. Check the path and the disk, "
            "or put back a backup."
        )

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return super().rows(query, *values)

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Commit all or nothing. An inner one can fail alone, and is committed with the outer."""
        begin = "BEGIN IMMEDIATE" if writes else "BEGIN"
        with self._lock, self._savepoint() if self._sql.in_transaction else self._outermost(begin):
            yield

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        self.rows("SAVEPOINT inner")
        try:
            yield
            self.rows("RELEASE inner")
        except BaseException:
            if self._sql.in_transaction:
                self.rows("ROLLBACK TO inner")
                self.rows("RELEASE inner")
            raise

    def forget_log(self) -> None:
        """Empty the log, so no file has purged text. A busy reader delays that until it wraps."""
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def role(self, name: str, patience: float = 0) -> Iterator[bool]:
        """Whether this process is the only one in that role. It ends with the process."""
        with disk.closed_after(
            os.open(f"{self.file.resolve()}.{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        ) as descriptor:
            yield wait_for_lock(descriptor, patience)

    def close(self) -> None:
        with self._lock:
            super().close()
