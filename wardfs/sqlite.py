"""What the ward's store and the mesh share of SQLite: queries, transactions and failures."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wardfs.errors import WardError

FAILURES = (sqlite3.Error, UnicodeDecodeError)  # SQLite's own message may quote damaged bytes


class SqliteFile(ABC):
    _sql: sqlite3.Connection

    @abstractmethod
    def failure(self, cause: Exception) -> WardError:
        """The error to raise in place of SQLite's."""

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._sql.execute(query, values).fetchall()
        except FAILURES as error:
            raise self.failure(error) from error

    def row(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0] if found else None

    def value(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0][0] if found else None

    @contextmanager
    def _outermost(self, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        self.rows(begin)
        try:
            yield
            self.rows("COMMIT")
        except BaseException:
            self._roll_back()
            raise

    def _roll_back(self) -> None:
        if self._sql.in_transaction:
            self.rows("ROLLBACK")

    def close(self) -> None:
        self._sql.close()
