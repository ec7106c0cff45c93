"""The ward's SQLite file: opening it, transactions, and its failures as our errors."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from wardfs import meanwhile
from wardfs.errors import DiskFull, NewerStore, StoreBroken, Unwritable, WardError
from wardfs.sqlite import FAILURES, SqliteFile
from wardfs.store import failures
from wardfs.store.schema import APPLICATION_ID, FORMAT, STEPS

_INCREMENTAL = 2
_SERIALIZED = 3  # threads may share a connection
_INNER = nullcontext()
_PATIENCE = 1  # seconds


def connect(file: Path, patience: float, *, create: bool = False) -> sqlite3.Connection:
    """Open the file, even on a full or read-only disk.

    That forbids the log and its index, which SQLite makes even to read. An exclusive connection
    needs no index file. An immutable one needs neither, but would miss the commits in a log.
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
                sql = sqlite3.connect(
                    address,
                    timeout=patience,
                    uri=True,
                    isolation_level=None,
                    check_same_thread=False,
                )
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


class Database(SqliteFile):
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        # Either may raise to fail the write. The second is told whether it was committed.
        self.before_write: Callable[[], None] = lambda: None
        self.after_write: Callable[[bool], None] = lambda is_committed: None
        self._changes = 0  # SQLite's count, when `after_write` was last called
        self._unsynced = 0  # bytes of text that the open transaction has added
        self._trouble: WardError | None = None
        try:
            self._sql = connect(file, _PATIENCE, create=create)
        except FAILURES as error:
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

    def files(self) -> list[str]:
        """The names of the files that this connection has open."""
        suffixes = [""]
        if self.value("PRAGMA journal_mode") == "wal":
            is_shared = self.value("PRAGMA locking_mode") == "normal"
            suffixes += ["-wal", "-shm"] if is_shared else ["-wal"]
        return [self.file.name + each for each in suffixes]

    def copy_to(self, file: Path) -> None:
        """Copy all that is committed, even if the open files have lost their names."""
        with closing(sqlite3.connect(file)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            self._sql.backup(target)

    def reopen(self) -> None:
        """Move to the file that has taken the name. The old one is let go only then."""
        new = Database(self.file)
        self._sql, new._sql, self._changes = new._sql, self._sql, new._changes
        new.close()

    def obstacle(self) -> str | None:
        """Why no write can be made now, if `before_write` knows."""
        try:
            self.before_write()
        except WardError as error:
            return str(error)
        return None

    def failure(self, cause: Exception | str) -> WardError:
        error = failures.explain(self.file, cause)
        if self.damage() is None:  # damage does not go by itself
            self._trouble = copy(error)  # without the traceback, and all that its frames hold
        return error

    def damage(self) -> str | None:
        """The damage that any use of it has met so far."""
        return str(self._trouble) if isinstance(self._trouble, StoreBroken) else None

    def trouble(self) -> str | None:
        """The last failure, unless a write that is tried now shows it to be over."""
        if obstacle := self.obstacle():
            return obstacle
        if self._trouble and self.damage() is None and failures.has_room(self.file):
            with suppress(WardError):
                self.script(f"PRAGMA user_version = {FORMAT};")
                self._trouble = None
        return str(self._trouble) if self._trouble else None

    def rows(self, query: str, *values: object) -> list[Any]:
        if self._unsynced and query == "COMMIT":
            size, self._unsynced = self._unsynced, 0
            found = meanwhile.aside(size, partial(super().rows, query))
        else:
            found = super().rows(query, *values)
        has_written = not self._sql.in_transaction and self._sql.total_changes != self._changes
        if has_written and meanwhile.changing() is None:  # else it is the interrupted work's
            self._note_write(is_committed=True)
        return found

    def insert(self, query: str, *values: object, size: int = 0) -> int:
        """Add a row, and return its id. One of a large `size` is written and synced aside."""
        size = size if sqlite3.threadsafety == _SERIALIZED else 0  # a read may need the store
        try:
            with self.transaction():
                self._unsynced += size
                execute = partial(self._sql.execute, query, values)
                return meanwhile.aside(size, execute).lastrowid or 0
        except FAILURES as error:
            raise self.failure(error) from error

    def _note_write(self, *, is_committed: bool) -> None:
        self._changes = self._sql.total_changes
        self.after_write(is_committed)

    def script(self, statements: str) -> None:
        """Run several statements, in a transaction of their own."""
        self.before_write()
        try:
            self._sql.executescript(f"BEGIN IMMEDIATE; {statements} COMMIT;")
        except FAILURES as error:
            self._roll_back()
            raise self.failure(error) from error
        self._note_write(is_committed=True)

    def transaction(self) -> AbstractContextManager[None]:
        """Commit all or nothing. An inner transaction is part of the outer one."""
        if self._sql.in_transaction:
            return _INNER
        self.before_write()
        return self._outermost()

    def _roll_back(self) -> None:
        self._note_write(is_committed=False)
        super()._roll_back()

    def first_flaw(self) -> str | None:
        said: str = self.value("PRAGMA integrity_check(1)")
        return None if said == "ok" else said.splitlines()[-1]

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def shrink(self, pages: int) -> bool:
        """Give back up to so many free pages. False if there were none to give."""
        before = self.size()
        self.script(f"PRAGMA incremental_vacuum({pages});")  # `execute` would stop after one
        return self.size() < before

    def checkpoint(self) -> bool:
        """Empty the write-ahead log. False if a reader in another process still needs it."""
        self.before_write()
        self.rows("PRAGMA busy_timeout = 0")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._note_write(is_committed=False)
            self.rows(f"PRAGMA busy_timeout = {_PATIENCE * 1000}")
