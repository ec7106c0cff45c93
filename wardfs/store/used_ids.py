"""The ids of the deferred requests that a ward has taken, so that each works once.

An id is forgotten once it has expired. The latest such expiry is kept as a floor, so that setting
the clock back brings no request to life again.
"""

from wardfs.messages.once import Once
from wardfs.store.database import Database

_PREFIX, _AFTER = "used:", "used;"  # of the rows in `meta`
_FLOOR = "used_through"


class UsedIds:
    def __init__(self, db: Database) -> None:
        self._db = db

    def has(self, once: Once) -> bool:
        return self._db.row("SELECT 1 FROM meta WHERE key = ?", _PREFIX + once.id) is not None

    def has_expired(self, once: Once, now: int) -> bool:
        """Whether it is too late for a request. `now` is in seconds."""
        floor = self._db.value("SELECT value FROM meta WHERE key = ?", _FLOOR)
        return once.expires < now or once.expires <= int(floor or 0)

    def add(self, once: Once, now: int) -> None:
        expired = "FROM meta WHERE key > ? AND key < ? AND CAST(value AS INTEGER) < ?"
        span = _PREFIX, _AFTER, now
        with self._db.transaction():
            if floor := self._db.value(f"SELECT max(CAST(value AS INTEGER)) {expired}", *span):
                self._db.rows("REPLACE INTO meta VALUES (?, ?)", _FLOOR, str(floor))
                self._db.rows(f"DELETE {expired}", *span)
            self._db.rows("INSERT INTO meta VALUES (?, ?)", _PREFIX + once.id, str(once.expires))
