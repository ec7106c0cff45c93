"""The ward's SQLite file: opening it, transactions, and its failures as our errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wardfs.errors import DiskFull, StoreBroken, WardError
from wardfs.store.schema import APPLICATION_ID, FORMAT, STEPS

_INCREMENTAL = 2
_PATIENCE = 1  # seconds


class Database:
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        address = f"{file.as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            self._sql = sqlite3.connect(address, uri=True, isolation_level=None, timeout=_PATIENCE)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        try:
            self._prepare(create)
        except WardError:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        if create:
            self.rows(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
            self.rows("PRAGMA journal_mode = WAL")
        elif self.value("PRAGMA application_id") != APPLICATION_ID:
            raise self._failure("it is not a wardfs store")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise StoreBroken(
                f"The store {self.file} has format {found}, and this wardfs reads format "
                f"{FORMAT}. Upgrade wardfs; nothing was changed."
            )
        # FULL puts each transaction on disk before it returns, so the vault can follow at once.
        self.rows("PRAGMA synchronous = FULL")
        self.rows(f"PRAGMA journal_size_limit = {8 << 20}")
        self.rows("PRAGMA secure_delete = ON")
        if found < FORMAT:
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            self.script("".join(STEPS[found:]) + stamp)
        if self.value("PRAGMA auto_vacuum") != _INCREMENTAL:
            # A format 1 file cannot shrink until it is rebuilt. With no room, that is put off.
            with suppress(DiskFull):
                self.rows(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                self.rows("VACUUM")

    def _failure(self, cause: sqlite3.Error | str) -> WardError:
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return DiskFull(f"The disk that holds {self.file} is full. Free some space, and retry.")
        return StoreBroken(
            f"The store {self.file} cannot be used: {cause}. Check the disk, or put back a backup "
            "of that folder. Your files are also in the `vault` folder beside it."
        )

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._sql.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def row(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0] if found else None

    def value(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0][0] if found else None

    def insert(self, query: str, *values: object) -> int:
        self.rows(query, *values)
        return int(self.value("SELECT last_insert_rowid()"))

    def script(self, statements: str) -> None:
        """A transaction of its own."""
        try:
            self._sql.executescript(f"BEGIN IMMEDIATE; {statements} COMMIT;")
        except sqlite3.Error as error:
            self._sql.rollback()
            raise self._failure(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction is part of the outer one."""
        if self._sql.in_transaction:
            yield
            return
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        finally:
            self._sql.rollback()

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def shrink(self, pages: int) -> bool:
        """Give back up to so many free pages. False if there were none to give."""
        before = self.size()
        self.script(f"PRAGMA incremental_vacuum({pages});")  # `execute` would stop after one
        return self.size() < before

    def checkpoint(self) -> bool:
        """Empty the write-ahead log. False if a reader in another process still needs it."""
        self.rows("PRAGMA busy_timeout = 0")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.rows(f"PRAGMA busy_timeout = {_PATIENCE * 1000}")

    def close(self) -> None:
        self._sql.close()
