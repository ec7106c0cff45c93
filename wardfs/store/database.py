"""The ward's SQLite file: opening it, transactions, and its failures as our errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wardfs.errors import DiskFull, StoreBroken, WardError
from wardfs.store.schema import APPLICATION_ID, FORMAT, STEPS


class Database:
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        address = f"{file.as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            self._sql = sqlite3.connect(address, uri=True, isolation_level=None, timeout=1)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        try:
            self._prepare(create)
        except WardError:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        if create:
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
        if found < FORMAT:
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            try:
                self._sql.executescript(f"BEGIN; {''.join(STEPS[found:])} {stamp} COMMIT;")
            except sqlite3.Error as error:
                raise self._failure(error) from error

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

    def close(self) -> None:
        self._sql.close()
