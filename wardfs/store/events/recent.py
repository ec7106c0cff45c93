"""The events since a time, and what stood before them."""

from collections.abc import Iterator

from wardfs import paths
from wardfs.store.database import Database
from wardfs.store.events.ledger import Event, Ledger

_PAGE = 200


def first_since(ledger: Ledger, moment: int) -> Iterator[int]:
    """Go back a page at a time. The last number given is the oldest event that is that recent.

    A clock may have been set back, so the search ends only at a whole page of older events.
    """
    first = before = ledger.head() + 1
    yield first
    while page := ledger.newest(None, before, _PAGE):
        if not (recent := [each["seq"] for each in page if each.get("time", 0) >= moment]):
            return
        first, before = recent[-1], page[-1]["seq"]
        yield first


def pages(ledger: Ledger, span: range) -> Iterator[list[Event]]:
    """The events with those numbers, oldest first."""
    for start in span[::_PAGE]:
        yield ledger.newest(None, min(start + _PAGE, span.stop), _PAGE, start - 1)[::-1]


def repeated_since(db: Database, moment: int) -> list[int]:
    """The first events of the floods that were still going on at that time."""
    return [seq for (seq,) in db.rows("SELECT seq FROM repeats WHERE last >= ?", moment)]


def version_before(db: Database, path: str, seq: int) -> tuple[int, int | None]:
    """A file's last version before an event, or 0, and when that was deleted, if it ever was."""
    query = "SELECT number, removed FROM versions WHERE path = ? AND seq < ? ORDER BY number DESC"
    row = db.row(f"{query} LIMIT 1", paths.encode(path), seq)
    return (row[0], row[1]) if row else (0, None)
