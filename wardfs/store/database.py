"""The ward's SQLite file: opening it, transactions, and its failures as our errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import copy
from pathlib import Path
from typing import Any

from wardfs.errors import DiskFull, NewerStore, StoreBroken, Unwritable, WardError
from wardfs.store import failures
from wardfs.store.schema import APPLICATION_ID, FORMAT, STEPS

_INCREMENTAL = 2
_INNER = nullcontext()
_PATIENCE = 1  # seconds
_FAILURES = (sqlite3.Error, UnicodeDecodeError)  # SQLite's own message may quote damaged bytes


def connect(file: Path, patience: float, *, create: bool = False) -> sqlite3.Connection:
    """Even to read, SQLite makes a log and an index of it. A full or read-only disk forbids that.

    An exclusive connection needs no index file. An immutable one needs neither, but would miss
    the commits that are still in a log.
    """
    log = Path(f"{file}-wal")
    ways = [(f"mode={'rwc' if create else 'rw'}", "NORMAL"), ("mode=rw", "EXCLUSIVE")]
    if not (log.exists() and log.stat().st_size):
        ways.append(("mode=ro&immutable=1", "NORMAL"))
    errors = []
    for query, locking in ways:
        address = f"{file.as_uri()}?{query}"
        try:
            with ExitStack() as undo:
                sql = sqlite3.connect(address, uri=True, isolation_level=None, timeout=patience)
                undo.callback(sql.close)
                sql.execute(f"PRAGMA locking_mode = {locking}")
                sql.execute("PRAGMA application_id").fetchall()
                undo.pop_all()
                return sql
        except sqlite3.Error as error:
            errors.append(error)
            if create or not failures.is_the_disks(error):
                break
    raise errors[0]


class Database:
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        self._trouble: WardError | None = None
        try:
            self._sql = connect(file, _PATIENCE, create=create)
        except _FAILURES as error:
            raise self.failure(error) from error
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
            raise self.failure("it is not a wardfs store")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise NewerStore(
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
            with suppress(DiskFull, Unwritable):
                self.rows(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                self.rows("VACUUM")

    def failure(self, cause: Exception | str) -> WardError:
        error = failures.explain(self.file, cause)
        if not isinstance(self._trouble, StoreBroken):  # damage does not go by itself
            self._trouble = copy(error)  # without the traceback, and all that its frames hold
        return error

    def trouble(self) -> str | None:
        """The last failure, unless a write that is tried now shows it to be over."""
        may_be_over = self._trouble and not isinstance(self._trouble, StoreBroken)
        if may_be_over and failures.has_room(self.file):
            with suppress(WardError):
                self.script(f"PRAGMA user_version = {FORMAT};")
                self._trouble = None
        return str(self._trouble) if self._trouble else None

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._sql.execute(query, values).fetchall()
        except _FAILURES as error:
            raise self.failure(error) from error

    def row(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0] if found else None

    def value(self, query: str, *values: object) -> Any:
        found = self.rows(query, *values)
        return found[0][0] if found else None

    def insert(self, query: str, *values: object) -> int:
        try:
            return self._sql.execute(query, values).lastrowid or 0
        except _FAILURES as error:
            raise self.failure(error) from error

    def script(self, statements: str) -> None:
        """A transaction of its own."""
        try:
            self._sql.executescript(f"BEGIN IMMEDIATE; {statements} COMMIT;")
        except _FAILURES as error:
            self._roll_back()
            raise self.failure(error) from error

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. An inner transaction is part of the outer one."""
        return _INNER if self._sql.in_transaction else self._outermost()

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        if self._sql.in_transaction:
            self.rows("ROLLBACK")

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
