"""Watches the ledger's chain for a break, cheaply enough to do so whenever health is asked for.

Each hash takes in the one before it, so one signature vouches for a whole page of events. An event
is looked at once, and again only after another program has written to the database.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from blake3 import blake3

from wardfs.errors import WardError
from wardfs.store.database import Database
from wardfs.store.events.ledger import Ledger

_PAGE = 500
_LAST_BREAK = "ledger_break"  # in `meta`, so that the next daemon looks there first


class Chain:
    def __init__(self, db: Database, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger
        self.broken_at: int | None = None  # the first event that is known to be wrong or missing
        self._checked = 0  # the last event that has been looked at
        self._head = 0  # the last that has been known to exist
        self._foreign_writes: int | None = None

    def note_break(self, seq: int) -> None:
        if self.broken_at is None or seq < self.broken_at:
            self.broken_at = seq
            with suppress(WardError), self._db.transaction():
                self._db.rows("REPLACE INTO meta VALUES (?, ?)", _LAST_BREAK, str(seq))

    def check(self, most: int) -> Iterator[None]:
        """Look at about so many more events, a page a step."""
        head = self._ledger.head()
        if (foreign_writes := self._db.value("PRAGMA data_version")) != self._foreign_writes:
            self._foreign_writes, self._checked = foreign_writes, 0
            query = "SELECT CAST(value AS INTEGER) FROM meta WHERE key = ?"
            last = self._db.value(query, _LAST_BREAK)
            self.broken_at = last if last and not self._ledger.vouched(last) else None
            if head < self._head:
                self.note_break(head + 1)
        self._head = max(head, self._head)
        for _ in range(0, most, _PAGE):
            if self.broken_at or self._checked >= head:
                return
            page = range(self._checked + 1, min(self._checked + _PAGE, head) + 1)
            if not self._is_whole(page):
                self.note_break(next((n for n in page if not self._ledger.vouched(n)), page[0]))
            self._checked = page[-1]
            yield

    def _is_whole(self, page: range) -> bool:
        rows = self._db.rows(
            "SELECT CAST(ifnull(body, '') AS BLOB), CAST(ifnull(hash, '') AS BLOB) FROM events "
            "WHERE seq BETWEEN ? AND ? ORDER BY seq",
            *(page[0], page[-1]),
        )
        links = pairwise(rows)
        return (
            len(rows) == len(page)
            and all(blake3(earlier + body).digest() == own for (_, earlier), (body, own) in links)
            and all(self._ledger.vouched(seq) for seq in {page[0], page[-1]})
        )
