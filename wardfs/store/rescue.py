"""Saves an open store whose files are deleted, moved, replaced or overwritten.

SQLite goes on writing to a file that has lost its name, and reports success. So the names are
looked at before and after each commit, and the open connection is copied to them if need be:

1. Whatever else stands at a name is set aside. Closing the old connection might delete it.
2. The copy is made, synced and named `rescue.db`. From then on, the next start would finish.
3. What is left of the old files goes, the copy takes their place, and the connection moves to it.
"""

import errno
import logging
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from wardfs import disk
from wardfs.errors import DiskFull, StoreBroken, Unwritable, WardError
from wardfs.messages.history import RESCUED
from wardfs.store import failures, rescue_files
from wardfs.store.database import connect
from wardfs.store.events.ledger import Entry
from wardfs.store.failures import WAY_BACK, Unsaved
from wardfs.store.rescue_files import COPY, DRAFT, INDEX, LOG, SQLITES
from wardfs.store.snapshot import DATABASE, KEY
from wardfs.store.store import Store

log = logging.getLogger(__name__)

EVENT = "rescue"

_GONE, _REPLACED, _OVERWRITTEN = "deleted or moved", "replaced", "overwritten"
_TRIES = 8  # an `rm` that is still at work takes what has just been saved
_FULL_LOG = 1000 * 4096  # bytes, at which a commit makes SQLite run a checkpoint
_TOLD_FOR = 7 * 24 * 3600 * 10**9
_NO_VERDICT = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)
_GAPS = (
    "SELECT 1 FROM (SELECT count(*) AS n, max(seq) AS last FROM events) WHERE n != last",
    "SELECT 1 FROM versions GROUP BY path HAVING count(*) != max(number)",
    "SELECT 1 FROM surfaces WHERE (path, version) NOT IN (SELECT path, number FROM versions)",
    "SELECT 1 FROM contents WHERE base NOT IN (SELECT id FROM contents)",
    *(
        f"SELECT 1 FROM {table} WHERE content > 0 AND content NOT IN (SELECT id FROM contents)"
        for table in ("versions", "surfaces", "proposed_edits")
    ),
)


class _Stamp(NamedTuple):
    inode: tuple[int, int]
    text: tuple[int, int]  # its size and time


class Rescue:
    def __init__(self, store: Store, make_folder: Callable[[], None]) -> None:
        """Guards each commit from now on. `make_folder` is called before anything is saved."""
        self.has_acted = False
        self._store, self._db, self._folder = store, store.db, store.db.file.parent
        self._make_folder = make_folder
        self._files = {name: str(self._folder / name) for name in (*SQLITES, KEY)}
        self._key = (self._folder / KEY).read_bytes()
        self._mode = stat.S_IMODE(self._db.file.stat().st_mode)
        self._known = {name: self._stamp(name) for name in (*self._db.files(), KEY)}
        self._lost: dict[str, str] = {}  # name: how. These are still to be saved
        self._untold: dict[str, str] = {}
        self._set_aside: list[str] = []
        self._is_at_work = self._has_alerted = False
        self._is_ahead = False  # the database has a commit that was reported as failed
        self._is_ruined = self._has_lost_vault = False
        self._db.before_write, self._db.after_write = self.check, self._after_write

    def check(self) -> None:
        """Save what has been lost. Raises unless a commit would now outlive the daemon."""
        if self._is_at_work:
            return
        if not self._is_ruined and self._look(has_written=False):
            self._rescue()
        if self._is_ruined:
            raise StoreBroken(
                f"{self._what(self._lost)}, and too little is left to save, so no guarded file can "
                f"change. Unmount the ward. {WAY_BACK}"
            )
        if self._is_ahead:
            raise Unwritable(
                f"The store {self._db.file} was taken away during a write. It is saved now, but "
                "takes no more until you unmount the ward and mount it again."
            )

    def record_new_vault(self) -> None:
        """Put on the record that the vault has gone too, and with it the free files."""
        self._untold["vault"] = _GONE
        self._has_lost_vault = True
        self._record()

    def record_earlier(
        self, lost: dict[str, str], set_aside: list[str], *, has_lost_vault: bool
    ) -> None:
        """Put on the record what was lost, and saved again, while no daemon had the store open."""
        self._untold, self._set_aside, self._has_lost_vault = lost, set_aside, has_lost_vault
        self.has_acted = True
        self._record()

    def _after_write(self, is_committed: bool) -> None:
        if self._is_at_work:
            return
        if self._look(has_written=True, is_commit=is_committed) and is_committed:
            try:
                self.check()
            except WardError:
                self._is_ahead = True
                raise

    def _stamp(self, name: str) -> _Stamp | None:
        try:
            found = os.stat(self._files[name])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:  # a disk that fails is SQLite's to report
            return self._known.get(name)
        return _Stamp((found.st_dev, found.st_ino), (found.st_size, found.st_mtime_ns))

    def _look(self, *, has_written: bool, is_commit: bool = False) -> bool:
        """Look for files that have been lost. True if anything is still to be saved."""
        for name, known in self._known.items():
            if (now := self._stamp(name)) is None:
                self._lost.setdefault(name, _GONE)
            elif now == known:
                continue
            elif name == KEY and self._has_key():
                self._known[name] = now
            elif known is None or now.inode != known.inode:
                self._lost[name] = _REPLACED
            elif (
                name == INDEX
                or (has_written and self._may_be_ours(name, now, is_commit))
                or (name != KEY and self._is_sound(self._db.file, every_row=name == DATABASE))
            ):
                self._known[name] = now
            else:
                self._lost[name] = _OVERWRITTEN
        return bool(self._lost)

    def _may_be_ours(self, name: str, now: _Stamp, is_commit: bool) -> bool:
        """Could our own write have changed it so? Only a checkpoint reaches the database's file."""
        if name != DATABASE:
            return name == LOG
        with suppress(WardError):
            log_size = found.text[0] if (found := self._stamp(LOG)) else 0
            return now.text[0] == self._db.size() and (not is_commit or log_size >= _FULL_LOG)
        return False

    def _has_key(self) -> bool:
        with suppress(OSError):
            file = self._folder / KEY
            return file.stat().st_size == len(self._key) and file.read_bytes() == self._key
        return False

    def _is_sound(self, file: Path, *, every_row: bool) -> bool:
        """Would a new daemon find it whole, and as far on as this one is?

        Old pages under a newer log can make sound tables that lack rows: `every_row` finds that.
        """
        try:
            newest = max([self._store.ledger.head(), *(each.seq for each in self._store.catalog)])
            with closing(connect(file, patience=0)) as sql:
                (head,) = sql.execute("SELECT max(seq) FROM events").fetchone()
                said = sql.execute("PRAGMA integrity_check(1)").fetchone()
                has_gaps = every_row and any(sql.execute(each).fetchone() for each in _GAPS)
                return not has_gaps and said == ("ok",) and (head or 0) >= newest
        except (sqlite3.Error, UnicodeDecodeError, WardError) as error:
            return failures.code_of(error) in _NO_VERDICT

    def _rescue(self) -> None:
        self._is_at_work = self.has_acted = True
        try:
            cause = "its files keep being taken away"
            for _ in range(_TRIES):
                self._untold |= self._lost
                try:
                    self._save()
                    if not (self._is_ruined or self._look(has_written=True)):
                        self._record()
                except (OSError, sqlite3.Error, WardError) as error:
                    cause = str(getattr(error, "strerror", None) or error)
                    if isinstance(failures.explain(self._db.file, error), DiskFull):
                        break
                if self._is_ruined:
                    self._alert("Too little is left to save, so no guarded file can change.")
                    return
                if not self._look(has_written=True):
                    return
            self._alert(f"It could not be saved again: {cause}. Do not stop the daemon.")
            raise Unsaved(
                f"{self._what(self._lost)}, and could not be saved again: {cause}. Do not stop the "
                "daemon, which may hold the only copy. Make that folder writable, with room for "
                "the store; the daemon keeps trying, and takes writes again once it has succeeded."
            )
        finally:
            self._is_at_work = False

    def _save(self) -> None:
        folder = self._folder
        self._make_folder()
        if KEY in self._lost:
            self._put_aside([KEY])
            disk.replace(folder / DRAFT, self._key, 0o600)
            rescue_files.rename(folder, DRAFT, KEY)
            self._known[KEY] = self._stamp(KEY)
            del self._lost[KEY]
        if not self._lost:
            return
        is_suspect = _OVERWRITTEN in self._lost.values()
        if not is_suspect:
            self._put_aside(self._lost)
        try:
            self._copy(is_suspect)
        finally:
            rescue_files.remove(folder, DRAFT, f"{DRAFT}-wal", f"{DRAFT}-shm")
        if self._is_ruined:
            return
        self._look(has_written=True)  # the copy took time
        self._put_aside(name for name in SQLITES if name in self._lost)
        rescue_files.remove(folder, LOG, INDEX)
        copy = os.stat(folder / COPY)
        rescue_files.rename(folder, COPY, DATABASE)
        self._db.reopen()
        self._known = {name: self._stamp(name) for name in self._db.files()} | {
            DATABASE: _Stamp((copy.st_dev, copy.st_ino), (copy.st_size, copy.st_mtime_ns)),
            KEY: self._known[KEY],
        }
        self._lost = {name: how for name, how in self._lost.items() if name == KEY}

    def _copy(self, is_suspect: bool) -> None:
        """Copy the open store. It is suspect if another program has written into its files."""
        draft = self._folder / DRAFT
        try:
            if not failures.has_room(draft, self._db.size()):
                raise OSError(errno.ENOSPC, "its disk has no room for a copy")
            disk.replace(draft, b"", self._mode, sync=False)
            self._db.copy_to(draft)
        except (sqlite3.Error, WardError) as error:
            if not is_suspect or failures.code_of(error) in _NO_VERDICT:
                raise
            self._is_ruined = True
        self._is_ruined = self._is_ruined or (
            is_suspect and not self._is_sound(draft, every_row=True)
        )
        if not self._is_ruined:
            rescue_files.rename(self._folder, DRAFT, COPY)

    def _put_aside(self, names: Iterable[str]) -> None:
        if box := rescue_files.set_aside(self._folder, names):
            self._set_aside.append(str(box))

    def _what(self, lost: dict[str, str]) -> str:
        said = []
        for how in dict.fromkeys(lost.values()):
            *others, last = sorted(name for name in lost if lost[name] == how)
            names = f"{', '.join(others)} and {last} were" if others else f"{last} was"
            said.append(f"{names} {how}")
        return f"In {self._folder}, {'; '.join(said)} while the ward was mounted"

    def _record(self) -> None:
        reason = f"{self._what(self._untold)}. {RESCUED}."
        if self._has_lost_vault:
            reason += " It put the guarded files back, but has no copy of the free ones."
        if self._set_aside:
            reason += f" What stood in the way is in {', '.join(self._set_aside)}."
        entry = Entry(EVENT, decision="saved", reason=reason, detail={"files": self._untold})
        self._untold, self._set_aside, self._has_alerted = {}, [], False
        log.warning("%s", reason)
        try:
            with self._db.transaction():
                self._store.remember("rescued", str(self._store.ledger.append(entry)))
        except WardError as error:
            self._store.ledger.tell(entry)
            log.error("That could not be recorded: %s", error)

    def _alert(self, outcome: str) -> None:
        if not self._has_alerted:
            self._has_alerted = True
            reason = f"{self._what(self._lost)}. {outcome}"
            log.error("%s", reason)
            self._store.ledger.tell(Entry(EVENT, decision="failed", reason=reason))


def warnings(store: Store) -> list[str]:
    """What `status`, `verify` and `doctor` say for a week after a rescue."""
    seq = store.db.value("SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'rescued'")
    event = store.ledger.vouched(seq) if seq else None
    if not event or event["event"] != EVENT or store.clock() - event["time"] > _TOLD_FOR:
        return []
    return [f"{event['reason']} Find out what did that: `wardfs log --event {EVENT}` says when."]
